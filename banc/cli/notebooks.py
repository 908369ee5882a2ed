"""The notebooks as files: the packaged ones, and the project's own copies."""

import ast
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.files import write_whole
from banc.project import Project

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the starter files; in a clone they are at its root.
STARTER = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent


def notebook_path(project: Project, name: str) -> Path:
    """Gives the project's notebook of this name, or the packaged one if the project has none."""
    packaged, own = STARTER / "notebooks" / name, project.folder / "notebooks" / name
    if not own.is_file():
        return packaged
    if read_notebook(own)["metadata"].get("banc") != read_notebook(packaged)["metadata"]["banc"]:
        raise BancError(
            f"notebooks/{name} is from another version of banc. "
            "Run `banc init --update`, which keeps it beside the new."
        )
    return own


def read_notebook(path: Path) -> Any:
    with suppress(OSError, ValueError, LookupError, TypeError):
        notebook = json.loads(path.read_bytes())
        if isinstance(notebook["cells"], list) and isinstance(notebook["metadata"], dict):
            return notebook
    raise BancError(f"{path.name} is not a valid notebook: `banc init --update` replaces it.")


def write_notebook(path: Path, notebook: Any) -> None:
    write_whole(path, json.dumps(notebook, ensure_ascii=False, indent=1) + "\n")


def saved_values(path: Path) -> dict[str, Any]:
    """Gives the values that are written out in a notebook's parameters cell, without running it."""
    values = {}
    for cell in filter(_is_parameters, read_notebook(path)["cells"]):
        with suppress(SyntaxError):  # as for a magic; the notebook will tell
            for statement in ast.parse("".join(cell["source"])).body:
                if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                    with suppress(ValueError):  # it is computed
                        values[statement.targets[0].id] = ast.literal_eval(statement.value)
    return {name: value for name, value in values.items() if not name.startswith("_")}


def has_her_own_code(path: Path) -> bool:
    """Whether a cell of code, other than the parameters, is not one of the packaged notebook's."""
    own, packaged = (
        {"".join(cell["source"]).strip() for cell in read_notebook(each)["cells"] if _is_other_code(cell)}
        for each in (path, STARTER / "notebooks" / path.name)
    )
    return bool(own - packaged - {""})


def _is_parameters(cell: Any) -> bool:
    return "parameters" in cell["metadata"].get("tags", [])


def _is_other_code(cell: Any) -> bool:
    return cell["cell_type"] == "code" and not _is_parameters(cell)
