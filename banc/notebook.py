"""What every notebook needs: its parameters, checked, and a way to tell the command line what it found."""

import ast
import json
import os
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from IPython.core.getipython import get_ipython

from banc.config import FINDING_FILE
from banc.errors import BancError
from banc.options import refuse_unknown

_INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds
_ALIKE = 0.75

Declared = TypeVar("Declared")


def parameters(options: type[Declared]) -> Declared:
    """The notebook's parameters as they are now. Python takes a misspelt one, and a misspelt `budget` is no budget."""
    shell = get_ipython()
    assert shell
    known = [declared.name for declared in fields(options)]  # type: ignore[arg-type]
    cells: list[str] = shell.user_ns["In"]
    # Running the parameters cell again starts afresh, so a name that was corrected there is forgotten.
    full = [n for n, cell in enumerate(cells) if 2 * len(_assigned(cell) & set(known)) >= len(known)]
    first, *later = cells[max((n for n in full if not cells[n].startswith(_INJECTED)), default=0) :]
    names = _assigned(first)
    for cell in later:
        if cell.startswith(_INJECTED):
            refuse_unknown(sorted(_assigned(cell) - _assigned(first)), options)
        names |= _assigned(cell, constants_only=True)
    for name in sorted((names & shell.user_ns.keys()) - set(known)):
        if close := get_close_matches(name.lower(), known, n=1, cutoff=_ALIKE):
            raise BancError(
                f"Unknown parameter `{name}`: did you mean `{close[0]}`? "
                "Correct it or give it a clearer name, then run the parameters cell again."
            )
        if name in _assigned(first) and not name.startswith("_"):
            print(f"`{name}` is not a parameter of this notebook, and banc does not use it.")
    return options(**{name: shell.user_ns[name] for name in known if name in shell.user_ns})


def _assigned(cell: str, constants_only: bool = False) -> set[str]:
    """The names that a cell sets. Among her own work, only a value that uses no other name looks like a parameter."""
    names = set()
    with suppress(SyntaxError, ValueError):
        for statement in ast.parse(cell).body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                if not (constants_only and any(isinstance(node, ast.Name) for node in ast.walk(statement.value))):
                    names |= {target.id for target in targets if isinstance(target, ast.Name)}
    return names


def finish(status: int, message: str, **facts: Any) -> None:
    """A notebook's last line. With a status other than 0, the notebook fails with the message."""
    finding(status=status, message=message, **facts)


def finding(**facts: Any) -> None:
    """For the command that started this notebook, if one did."""
    if path := os.environ.get(FINDING_FILE):
        Path(path).write_text(json.dumps(facts, default=str), encoding="utf-8")


def refuse_unknown_parameters() -> None:
    """The first call of the notebooks of banc 0.1."""
    raise BancError("This notebook is from an earlier banc: run `banc init --update`, which keeps it beside the new.")
