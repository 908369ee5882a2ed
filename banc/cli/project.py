"""The commands that call no model and run no notebook: `check` and `init`."""

import itertools
import json
from pathlib import Path
from typing import Any

from banc import config
from banc.errors import DONE, REFUSED, BancError
from banc.files import portable, refusing_disk_faults, resolve, shown, write_whole
from banc.questions.check import check_questions, extracted_text
from banc.questions.load import default_files, load_questions

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the starter files; in a clone they are at its root.
STARTER = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent


def check(file: str | None = None, documents: bool = False) -> int:
    questions = load_questions(question_source(file))
    findings = check_questions(questions)
    print(f"{extracted_text(questions)}\n\n{findings}" if documents else findings)
    return REFUSED if findings.faults else DONE


def question_source(named: str | None) -> str:
    """Says which file is read, since a project may hold both a JSON file and a workbook."""
    if named in config.setting("questions"):
        print(f"Reading the table {named} of banc.toml.")
        return str(named)
    file, *others = [named] if named else default_files()
    print(f"Reading {portable(resolve(file))}" + "".join(f", not {other}" for other in others) + ".")
    return portable(resolve(file))


def init(folder: str, xlsx: bool, hard: bool, update: bool) -> int:
    if not update:
        _write_questions(Path(folder, "questions.xlsx" if xlsx else "questions.json"), hard)
    for packaged in sorted((STARTER / "notebooks").glob("*.ipynb")):
        _write_notebook(packaged, Path(folder, "notebooks", packaged.name), update)
    return DONE


def _write_questions(name: Path, hard: bool) -> None:
    starter, target = STARTER / ("questions-hard.json" if hard else "questions.json"), resolve(name.parent) / name.name
    if target.exists() or target.is_symlink():
        print(f"Kept {name}, which exists.")
        return
    if name.suffix == ".xlsx":
        from banc.questions.workbook import write_workbook  # openpyxl is slow to import

        with refusing_disk_faults(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_workbook(load_questions(starter), target)
    else:
        write_whole(target, starter.read_bytes())
    print(f"Wrote {name}.")


def _write_notebook(packaged: Path, name: Path, update: bool) -> None:
    notebook, target = read_notebook(packaged), resolve(name.parent) / name.name
    if target.exists() or target.is_symlink():
        if not update or _has_same_cells(target, notebook):
            print(f"Kept {name}, which {'is up to date' if update else 'exists'}.")
            return
        spare = (target.with_stem(f"{target.stem}-old{number or ''}") for number in itertools.count())
        with refusing_disk_faults(target):
            kept = target.rename(next(path for path in spare if not path.exists()))
        print(f"Yours is now {name.with_name(kept.name)}: copy your parameters and your own cells from it.")
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    write_notebook(target, notebook)
    print(f"Wrote {name}.")


def _has_same_cells(path: Path, packaged: Any) -> bool:
    try:
        own = read_notebook(path)
    except BancError:
        return False
    sources = [["".join(cell["source"]) for cell in notebook["cells"]] for notebook in (own, packaged)]
    return sources[0] == sources[1] and own["metadata"].get("banc") == packaged["metadata"]["banc"]


def read_notebook(path: Path) -> Any:
    try:
        notebook = json.loads(path.read_bytes())
        if isinstance(notebook["cells"], list) and isinstance(notebook["metadata"], dict):
            return notebook
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise BancError(f"{shown(path)} is not a valid notebook: `banc init --update` replaces it.")


def write_notebook(path: Path, notebook: Any) -> None:
    write_whole(path, json.dumps(notebook, ensure_ascii=False, indent=1) + "\n")
