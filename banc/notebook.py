"""What every notebook needs: its parameters, checked, and a last word that a scheduler can see."""

import ast
import json
import os
import re
from dataclasses import fields
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from banc.errors import BancError
from banc.files import FINDING_FILE
from banc.options import refuse_unknown

_INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds
_OWN = "# Parameters:"  # how the parameters cell starts
_NEXT_CELL = re.compile(f"^{_INJECTED}|from banc import .*notebook")

Declared = TypeVar("Declared")


def parameters(options: type[Declared]) -> Declared:
    """Gives what the parameters cell set when it was last run, and papermill's cell after it. Others take defaults."""
    from IPython.core.getipython import get_ipython

    shell = get_ipython()
    assert shell
    known, cells = {declared.name for declared in fields(options)}, shell.user_ns["In"]  # type: ignore[arg-type]
    counting: list[str] = []
    for cell, following in zip_longest(cells, cells[1:], fillvalue=""):
        # A kernel does not know a cell's tags. The cell is told by its first line, its names, or its place in Run All.
        named = known.intersection(re.findall(r"(?m)^#? ?(\w+) *=", cell))
        if cell.startswith(_INJECTED):
            counting.append(cell)
        elif cell.startswith(_OWN) or 2 * len(named) > len(known) or (named and _NEXT_CELL.search(following)):
            counting = [cell]
    if not counting:  # nbval keeps no history
        return options(**{name: value for name, value in shell.user_ns.items() if name in known})
    return options(**values_set("\n".join(counting), options, shell.user_ns))


def values_set(cell: str, options: Any, namespace: dict[str, Any]) -> dict[str, Any]:
    """Runs a cell apart, and gives what it assigns. Python takes a misspelt name, and `budjet` would be no budget."""
    statements = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign | ast.AnnAssign)]
    nodes = [node for statement in statements for node in ast.walk(statement)]
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    exec(cell, namespace, values := dict[str, Any]())
    refuse_unknown(sorted(name for name in assigned & values.keys() if not name.startswith("_")), options)
    return {declared.name: values[declared.name] for declared in fields(options) if declared.name in values}


def is_run_by_banc() -> bool:
    """Whether a `banc` command started this notebook, after checking the questions."""
    return FINDING_FILE in os.environ


def finish(status: int, message: str, **facts: Any) -> None:
    """Ends a notebook: it fails with the message unless the status is 0. A `banc` command is told instead."""
    if is_run_by_banc():
        finding = json.dumps({"status": status, "message": message, **facts}, default=str)
        Path(os.environ[FINDING_FILE]).write_text(finding, encoding="utf-8")
    elif status:
        raise BancError(message[:1].upper() + message[1:])
