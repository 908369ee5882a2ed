"""The commands that call no model and run no notebook: `check`, `init` and `forget`."""

import itertools
import os
from pathlib import Path
from typing import Any

import banc
from banc.cli.notebooks import STARTER, read_notebook, write_notebook
from banc.errors import DONE, REFUSED, BancError
from banc.files import refusing_disk_faults, write_whole
from banc.project import find_project
from banc.questions.check import check_questions, extracted_text
from banc.questions.load import load_questions


def check(file: str | None = None, documents: bool = False) -> int:
    project = find_project()
    questions = load_questions(file, project=project)
    findings = check_questions(questions, project)
    print(f"Read {project.shown(questions[0].source or Path())}.")
    print(f"{extracted_text(questions)}\n\n{findings}" if documents else findings)
    return REFUSED if findings.faults else DONE


def init(folder: str, xlsx: bool, hard: bool, update: bool) -> int:
    root = find_project().resolve(folder)
    with refusing_disk_faults(root):
        root.mkdir(parents=True, exist_ok=True)
        _keep_keys_out_of_git(root / ".gitignore")
        if not update:
            _write_questions(root, xlsx, hard)
        if not update and not os.path.lexists(root / "banc.toml"):
            write_whole(root / "banc.toml", Path(__file__).with_name("starter.toml").read_bytes())
            print("Wrote banc.toml.")
        for pattern in ("notebooks/*.ipynb", "notebooks/recipes/*.ipynb"):
            for packaged in sorted(STARTER.glob(pattern)):
                _write_notebook(root, packaged.relative_to(STARTER), update)
    return DONE


def forget(name: str, folder: str | None = None) -> int:
    banc.forget(name, folder)
    return DONE


def _keep_keys_out_of_git(path: Path) -> None:
    content = path.read_bytes() if path.exists() else b""
    if b".env" not in content.splitlines():
        with path.open("ab") as file:
            file.write(b"\n.env\n" if content else b".env\n")
        print("Listed .env in .gitignore.")


def _write_questions(root: Path, xlsx: bool, hard: bool) -> None:
    starter = STARTER / ("questions-hard.json" if hard else "questions.json")
    if own := next(root.glob("questions.*"), None):
        print(f"Kept {own.name}, and wrote no starter questions.")
        return
    target = root / ("questions.xlsx" if xlsx else "questions.json")
    if xlsx:
        from banc.questions.workbook import write_workbook  # openpyxl is slow to import

        write_workbook(load_questions(starter), target)
    else:
        write_whole(target, starter.read_bytes())
    print(f"Wrote {target.name}.")


def _write_notebook(root: Path, name: Path, update: bool) -> None:
    notebook, target = read_notebook(STARTER / name), root / name
    if os.path.lexists(target):
        if not update or _has_same_cells(target, notebook):
            print(f"Kept {name}, which {'is up to date' if update else 'exists'}.")
            return
        spare = (target.with_stem(f"{target.stem}-old{number or ''}") for number in itertools.count())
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
    return sources[0] == sources[1] and own["metadata"].get("banc") == packaged["metadata"].get("banc")
