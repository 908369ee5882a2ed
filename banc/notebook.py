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
# What banc notes among the notebook's variables: hers as they were, how many cells had run, and what it refused.
_EARLIER, _CELLS_RUN, _REFUSED = "_banc_earlier", "_banc_cells_run", "_banc_refused"
_PAPERMILLS = "# Parameters\n"  # how papermill starts the cell that it adds


def clear_parameters(variables: dict[str, Any], notebook: str) -> None:
    """Removes the parameters from `globals()`, so that after Run All, one whose line is gone has its default."""
    for name in [*_names(notebook), *variables.pop(_REFUSED, [])]:
        variables.pop(name, None)
    _note(variables)


def read_parameters(variables: dict[str, Any], notebook: str) -> Any:
    """Gives the parameters as they stand in `globals()`, checked. Those that a `banc` command sets win."""
    kind, names = _OPTIONS[notebook], _names(notebook)
    variables[_REFUSED] = _misspelt(variables, names)
    try:
        refuse_unknown(variables[_REFUSED], kind)
    except BancError as error:
        fix = "Correct it, then choose Run All. If it is a variable of your own, start its name with `_`."
        raise BancError(f"{error} {fix}") from None
    _note(variables)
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


def _note(variables: dict[str, Any]) -> None:
    variables[_EARLIER] = {name: value for name, value in variables.items() if not name.startswith("_")}
    variables[_CELLS_RUN] = len(variables.get("In", []))


def _misspelt(variables: dict[str, Any], names: list[str]) -> list[str]:
    """Gives the variables just set that were meant as parameters. Python takes any name, and `budjet` is no budget.

    Nothing has used such a variable, and it is spelt nearly as a parameter or is set in a cell of parameters.
    """
    earlier, cells = variables.get(_EARLIER, {}), variables.get("In", [])[variables.get(_CELLS_RUN, 0) :]
    used, beside_a_parameter = set(), set()
    for cell in cells:
        with suppress(SyntaxError):
            statements = ast.parse(cell).body
            used |= _names_in(statements, ast.Load)
            assigned = _names_in([each for each in statements if isinstance(each, ast.Assign)], ast.Store)
            if assigned.intersection(names) or cell.startswith(_PAPERMILLS):
                beside_a_parameter |= assigned
    just_set = [name for name, value in variables.items() if name not in earlier or earlier[name] is not value]
    unused = [name for name in just_set if not (name.startswith("_") or name in names or name in used)]
    return [name for name in unused if name in beside_a_parameter or get_close_matches(name, names, cutoff=0.8)]


def _names_in(statements: Sequence[ast.stmt], role: type) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, role)}


def finish(status: int, cause: str, **facts: Any) -> None:
    """Ends a notebook: it fails with the cause unless the status is 0. A `banc` command is told instead."""
    if is_run_by_banc():
        tell(status=status, cause=cause, **facts)
    elif status:
        raise BancError(cause[:1].upper() + cause[1:])
