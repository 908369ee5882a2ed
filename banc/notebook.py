"""What every notebook needs: its parameters, which are its variables, and a last word that a scheduler can see."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from banc.errors import BancError
from banc.handoff import given, is_run_by_banc, tell
from banc.options import (
    LoadNotebookOptions,
    MeasureOptions,
    ReportOptions,
    ReviewOptions,
    from_texts,
    refuse_unknown,
)
from banc.project import find_project
from banc.runs.folder import existing_run
from banc.runs.memory import recalled

_OPTIONS: dict[str, Any] = {
    "measure": MeasureOptions,
    "report": ReportOptions,
    "review": ReviewOptions,
    "load": LoadNotebookOptions,
}
# What banc notes among the notebook's variables.
_CELLS_RUN, _IS_CLEARED = "_banc_cells_run", "_banc_is_cleared"
_PAPERMILLS = "# Parameters\n"  # how papermill starts the cell that it adds


def clear_parameters(variables: dict[str, Any], notebook: str) -> None:
    """Removes the parameters from `globals()`, so that after Run All, one whose line is gone has its default."""
    for name in _names(notebook):
        variables.pop(name, None)
    variables[_CELLS_RUN], variables[_IS_CLEARED] = len(variables.get("In", [])), True


def read_parameters(variables: dict[str, Any], notebook: str) -> Any:
    """Gives the parameters as they stand in `globals()`, checked. Those that a `banc` command sets win."""
    kind, names, history = _OPTIONS[notebook], _names(notebook), variables.get("In", [])
    cells = history[variables.get(_CELLS_RUN, 0) :]
    try:
        refuse_unknown(_misspelt(cells, names, variables.get(_IS_CLEARED, False)), kind)
    except BancError as error:
        fix = "Correct it, then choose Run All. If it is a variable of your own, start its name with `_`."
        raise BancError(f"{error} {fix}") from None
    variables[_CELLS_RUN], variables[_IS_CLEARED] = len(history), False
    saved = from_texts({name: variables[name] for name in names if name in variables}, kind)
    values = saved | given()
    if kind is ReportOptions and is_run_by_banc():
        project = find_project(values.get("project"))
        folder = existing_run(project, values.get("folder"), values.get("questions"))
        memory = recalled(project, folder, saved, given())
        tell(recalled=memory)
        values |= memory
    return kind(**values)


def _names(notebook: str) -> list[str]:
    return [declared.name for declared in fields(_OPTIONS[notebook])]


def _misspelt(cells: list[str], names: list[str], is_from_the_top: bool) -> list[str]:
    """Gives the names that these cells set as if they were parameters, and never use: `budjet` is no budget.

    In the parameters cell and in papermill's, that is any unknown name. Elsewhere, it is one spelt nearly as a
    parameter; but when she runs cells out of order, only if it stands beside one.
    """
    used, suspects, is_first = set[str](), list[str](), is_from_the_top
    for cell in cells:
        with suppress(SyntaxError):
            statements = ast.parse(cell).body
            used |= _names_in(statements, ast.Load)
            assigned = _names_in([each for each in statements if isinstance(each, ast.Assign)], ast.Store)
            unknown, sets_a_parameter = sorted(assigned.difference(names)), not assigned.isdisjoint(names)
            if cell.startswith(_PAPERMILLS) or (is_first and sets_a_parameter):
                suspects, is_first = suspects + unknown, False
            elif is_from_the_top or sets_a_parameter:
                suspects += [name for name in unknown if get_close_matches(name, names, cutoff=0.8)]
    return [name for name in suspects if name not in used and not name.startswith("_")]


def _names_in(statements: Sequence[ast.stmt], role: type) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, role)}


def finish(status: int, cause: str, **facts: Any) -> None:
    """Ends a notebook: it fails with the cause unless the status is 0. A `banc` command is told instead."""
    if is_run_by_banc():
        tell(status=status, cause=cause, **facts)
    elif status:
        raise BancError(cause[:1].upper() + cause[1:])
