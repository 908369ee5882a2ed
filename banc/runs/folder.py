"""A run's folder: where it is, and which questions it is graded against."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from banc import config
from banc.errors import BancError
from banc.files import PathLike, digest, refusing_disk_faults, resolve, shown, write_whole
from banc.question import Question
from banc.questions.load import default_files, load_questions, reload_questions
from banc.runs.journal import journal_files
from banc.runs.jsonl import FORMAT, locked
from banc.runs.questions_copy import read_copy, write_copy

_AS_MEASURED = Path("questions-copy", "questions.json")
_AS_LAST_USED = Path("questions-copy", "last-used.json")


@dataclass(frozen=True)
class QuestionSet:
    questions: list[Question]
    file: Path | None  # that they came from
    table: str | None  # its name in banc.toml
    is_whole_file: bool  # as the file is now: not a part of it, and not a run's copy
    is_copy: bool = False


class _Link(NamedTuple):
    """What run.json says that the run was measured from."""

    file: Path | None
    table: str | None
    is_whole_file: bool
    format: int | None


def read_questions(source: Any) -> QuestionSet:
    questions = load_questions(source)
    file, table = questions[0].source, questions[0].table
    if isinstance(source, str | os.PathLike | None):
        return QuestionSet(questions, file, table, True)
    try:
        return QuestionSet(questions, file, table, file is not None and reload_questions(file, table) == questions)
    except BancError:  # they were made from it in Python
        return QuestionSet(questions, file, table, False)


def run_folder(out: PathLike | None, asked: QuestionSet) -> Path:
    """By default one for each question file. Questions tried from a cell never displace a file's."""
    if out:
        return _folder(out)
    if not asked.file or not asked.is_whole_file:
        return _folder("results/scratch")
    usual, own = _folders_of(asked.file, asked.table)
    return _folder(own or next((folder for folder in usual if _is_free(folder, asked)), usual[-1]))


def existing_run(folder: PathLike | None, questions: Any = None) -> Path:
    """The folder named, else that of the question file, else the only run there is."""
    runs = all_runs()
    if not folder:
        name = questions if isinstance(questions, str | os.PathLike) else default_files()[0]
        usual, own = _folders_of(resolve(name), str(name) if name in config.setting("questions") else None)
        folder = own or (runs[0] if len(runs) == 1 else usual[0])
    if not journal_files(path := _folder(folder)):
        fix = f"name one of {', '.join(map(shown, runs[-10:]))}" if runs else "measure a model first, with `banc run`"
        raise BancError(f"{shown(path)} holds no run: {fix}.")
    return path


def all_runs() -> list[Path]:
    return sorted({journal.parents[1] for journal in resolve("results").glob("*/answers/*.jsonl")})


def run_questions(folder: Path, *, as_measured: bool = False) -> QuestionSet:
    """The run's question file as it is now, while that shares a question with the run's copy; else the copy."""
    if not (folder / _AS_MEASURED).is_file():  # journals gathered from elsewhere
        return read_questions(None)
    file, table, is_whole_file, written_format = _link(folder)
    has_later_copy = (folder / _AS_LAST_USED).is_file() and not as_measured
    is_followed = file and is_whole_file and not as_measured and (not table or table in config.setting("questions"))
    if file and is_followed and file.is_file():
        try:
            questions = reload_questions(file, table)
        except BancError as error:
            if written_format == FORMAT:
                raise
            print(error)  # format 1 took some files that are refused now, and its runs still open
            questions = []
        if shares_a_question(folder, questions):
            return QuestionSet(questions, file, table, True)
    copy = read_copy(folder / (_AS_LAST_USED if has_later_copy else _AS_MEASURED))
    source = file if file and file.parent.is_dir() else None  # reviews stay beside the original
    return QuestionSet([replace(question, source=source) for question in copy], file, table, False, True)


def measured_questions(folder: Path) -> list[Question]:
    return read_copy(folder / _AS_MEASURED) if (folder / _AS_MEASURED).is_file() else []


def keep_as_measured(folder: Path, asked: QuestionSet) -> None:
    if not asked.is_whole_file and _link(folder)[:3] == (asked.file, asked.table, True):
        return  # asking a few of the run's questions does not make them the whole run
    path = asked.file and _relative(asked.file, folder)
    link = {"format": FORMAT, "questions": path, "table": asked.table, "whole_file": asked.is_whole_file}
    with locked(folder, "questions"), refusing_disk_faults(folder):
        write_copy(asked.questions, folder / _AS_MEASURED)
        write_whole(folder / "run.json", json.dumps(link) + "\n")
        (folder / _AS_LAST_USED).unlink(missing_ok=True)


def keep_as_last_used(folder: Path, questions: list[Question]) -> None:
    """So that the folder gives the same scores wherever it is sent. The copy as measured stays, for baselines."""
    copies = [path for name in (_AS_LAST_USED, _AS_MEASURED) if (path := folder / name).is_file()]
    if not copies or read_copy(copies[0]) != questions:
        write_copy(questions, folder / _AS_LAST_USED)


def shares_a_question(folder: Path, questions: list[Question]) -> bool:
    """With the run's copy. A folder that has none may be anyone's."""
    measured = {question.question for question in measured_questions(folder)}
    return not measured or any(question.question in measured for question in questions)


def _folders_of(file: Path, table: str | None) -> tuple[list[Path], Path | None]:
    """Where the run of this file or table may go, the plainest name first; and where it is, if it has begun."""
    full = f"table/{table}" if table else shown(file)
    longer = full.replace("/", "-").replace(".", "-")
    usual = [
        resolve("results") / name for name in (table or file.stem, longer, f"{longer}-{digest(table or file)[:6]}")
    ]
    own = (folder for folder in usual if (link := _link(folder)).table == table and (table or link.file == file))
    return usual, next(own, None)


def _link(folder: Path) -> _Link:
    try:
        link = dict(json.loads((folder / "run.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        link = {}
    file = (folder / link["questions"]).resolve() if link.get("questions") else None
    return _Link(file, link.get("table"), link.get("whole_file", False), link.get("format"))


def _is_free(folder: Path, asked: QuestionSet) -> bool:
    """No other file has this run, unless it is these same questions under their former name."""
    file = _link(folder).file
    return (file == asked.file or not (file and file.exists())) and shares_a_question(folder, asked.questions)


def _folder(name: PathLike) -> Path:
    if (folder := resolve(name)).is_file():
        raise BancError(f"{shown(folder)} is a file: name the run's folder, such as results/questions.")
    return folder


def _relative(path: Path, folder: Path) -> str:
    """So that a project can move as a whole. Windows has no such path from one drive to another."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
