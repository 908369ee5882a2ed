"""A run's folder: where it is, which questions it is graded against, and its copy of them."""

import hashlib
import json
import os
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from banc.calls.request import Contender
from banc.errors import BancError
from banc.files import VERSION, PathLike, digest, read_text, refusing_disk_faults, write_whole
from banc.grading.registry import RULES
from banc.grading.validation import validated
from banc.options import ReportOptions
from banc.project import Project
from banc.question import FIELD_KEYS, Database, Image, Question
from banc.questions.documents import Documents
from banc.questions.load import default_file, load_questions, reload_questions
from banc.runs.journal import journal_files
from banc.runs.jsonl import FORMAT, locked

_AS_MEASURED = Path("questions-copy", "questions.json")
_AS_LAST_USED = Path("questions-copy", "last-used.json")
_BASELINES = "baseline.json"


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
    banc: str | None  # the version that measured it


def read_questions(project: Project, source: Any) -> QuestionSet:
    questions = load_questions(source, project=project)
    file, table = questions[0].source, questions[0].table
    if isinstance(source, str | os.PathLike | None):
        return QuestionSet(questions, file, table, True)
    try:
        return QuestionSet(
            questions, file, table, file is not None and reload_questions(project, file, table) == questions
        )
    except BancError:  # they were made from it in Python
        return QuestionSet(questions, file, table, False)


def run_folder(project: Project, out: PathLike | None, asked: QuestionSet) -> Path:
    """Gives the folder to measure into: by default, one for each question file, and one for lists given in Python."""
    if out:
        refuse_other_questions(
            project, _folder(project, out), asked, "Leave `out` (--out) empty, or name another folder."
        )
        return _folder(project, out)
    if not asked.file or not asked.is_whole_file:
        return _folder(project, "results/scratch")
    usual, own = _folders_of(project, asked.file, asked.table)
    return _folder(project, own or next((folder for folder in usual if _is_free(folder, asked)), usual[-1]))


def existing_run(project: Project, folder: PathLike | None, questions: Any = None) -> Path:
    """Gives the folder that is named, or else the run of the question file, or else the only run there is."""
    runs = all_runs(project)
    if not folder:
        name = questions if isinstance(questions, str | os.PathLike) else default_file(project)
        usual, own = _folders_of(
            project, project.resolve(name), str(name) if name in project.setting("questions") else None
        )
        folder = own or (runs[0] if len(runs) == 1 else usual[0])
    if not journal_files(path := _folder(project, folder)):
        fix = (
            f"name one of {', '.join(map(project.shown, runs[-10:]))}"
            if runs
            else "measure a model first, with `banc run`"
        )
        raise BancError(f"{project.shown(path)} holds no run: {fix}.")
    return path


def all_runs(project: Project) -> list[Path]:
    return sorted({journal.parents[1] for journal in project.resolve("results").glob("*/answers/*.jsonl")})


def run_questions(project: Project, folder: Path, *, as_measured: bool = False) -> QuestionSet:
    """Gives the run's question file as it is now, if that shares a question with the run; or else the run's copy."""
    if not (measured := _measured(folder)):  # journals gathered from elsewhere
        return read_questions(project, None)
    file, table, is_whole_file, measured_by = _link(folder)
    is_followed = is_whole_file and not as_measured and (not table or table in project.setting("questions"))
    if file and is_followed and file.is_file():
        try:
            questions = reload_questions(project, file, table)
            if {each.question for each in questions} & {each.question for each in measured}:
                return QuestionSet(questions, file, table, True)
        except BancError as error:
            has_lost_a_base = any(each.database and not (file.parent / str(each.base)).exists() for each in measured)
            if measured_by == VERSION and not has_lost_a_base:
                raise
            print(error)  # the run still opens, though its database is gone or an earlier version took this file
    copy = measured if as_measured else read_copy(folder / _AS_LAST_USED) or measured
    source = file if file and file.parent.is_dir() else None  # reviews stay beside the original
    return QuestionSet([replace(question, source=source) for question in copy], file, table, False, True)


def refuse_other_questions(project: Project, folder: Path, asked: QuestionSet, fix: str) -> None:
    """Refuses questions from another source than the run's, unless one of them is in the run."""
    file, table, *_ = _link(folder)
    is_same_source = table == asked.table and (table or file == asked.file)
    if not is_same_source and not _share_one(_measured(folder), asked.questions):
        theirs, ours = (project.shown(path) if path else "a list" for path in (asked.file, file))
        raise BancError(
            f"{asked.table or theirs} shares no question with the run {project.shown(folder)}, "
            f"which was measured on {table or ours}. {fix}"
        )


def keep_as_measured(folder: Path, asked: QuestionSet, contenders: list[Contender]) -> None:
    """Writes the run's copy of the questions that are being asked, and where they come from."""
    if not asked.is_whole_file and _link(folder)[:3] == (asked.file, asked.table, True):
        return  # asking a few of the run's questions does not make them the whole run
    path = asked.file and _relative(asked.file, folder)
    link = {"format": FORMAT, "questions": path, "table": asked.table, "whole_file": asked.is_whole_file}
    with locked(folder, "questions"), refusing_disk_faults(folder):
        write_copy(_as_stored(asked, contenders), folder / _AS_MEASURED)
        write_whole(folder / "run.json", json.dumps(link | {"banc": VERSION}) + "\n")
        (folder / _AS_LAST_USED).unlink(missing_ok=True)


def keep_as_last_used(folder: Path, used: QuestionSet, contenders: list[Contender]) -> None:
    """Writes the questions as they are graded now, so that the folder gives the same scores wherever it is sent."""
    before = read_copy(folder / _AS_LAST_USED) or _measured(folder)
    held = {name for question in before for name in question.columns}  # opening a run removes nothing
    if (questions := _as_stored(used, contenders, held)) != before:
        write_copy(questions, folder / _AS_LAST_USED)


def _as_stored(asked: QuestionSet, contenders: list[Contender], held: Container[str] = ()) -> list[Question]:
    """Leaves out the analyst's unused columns, unless her code may read them or no file has them."""
    is_read = any(each.by_id for each in contenders) or any(each.type not in RULES for each in asked.questions)
    private = {name for name in asked.questions[0].unused_columns if name not in held}
    if is_read or not (private and asked.is_whole_file):
        return asked.questions
    return [
        replace(each, columns={name: value for name, value in each.columns.items() if name not in private})
        for each in asked.questions
    ]


def baseline_folders(project: Project, folder: Path, options: ReportOptions) -> list[Path]:
    """Gives the baselines that are named, or else those that the run remembers and that still exist."""
    if options.baseline is None:
        names = json.loads(read_text(folder / _BASELINES)) if (folder / _BASELINES).exists() else []
        paths = [path for name in names if (path := (folder / name).resolve()).is_dir()]
    else:
        paths = list(dict.fromkeys(project.resolve(name) for name in options.baseline if name.lower() != "none"))
        if paths == [folder]:
            raise BancError("A run cannot be its own baseline: measure again into a new folder, with --out.")
    others = [existing_run(project, path) for path in paths if path != folder]
    if options.max_drop is not None and not others:
        raise BancError("max_drop needs an earlier run to compare with: name it as the baseline (--baseline).")
    return others


def remember_baseline(project: Project, folder: Path, options: ReportOptions) -> None:
    if options.baseline is not None:
        names = [_relative(path, folder) for path in baseline_folders(project, folder, options)]
        write_whole(folder / _BASELINES, json.dumps(names) + "\n")


def _measured(folder: Path) -> list[Question]:
    return read_copy(folder / _AS_MEASURED)


def _share_one(measured: list[Question], questions: list[Question]) -> bool:
    """Whether one question is asked in both. A run with no copy of its questions may be anyone's."""
    first, second = (
        {(each.question, each.document_text, each.images) for each in side} for side in (measured, questions)
    )
    return not measured or bool(first & second)


def _folders_of(project: Project, file: Path, table: str | None) -> tuple[list[Path], Path | None]:
    """Gives the folders that this file's run may take, the plainest name first, and the one that it has, if any."""
    full = f"table/{table}" if table else project.shown(file)
    longer = full.replace("/", "-").replace(".", "-")
    usual = [
        project.resolve("results") / name
        for name in (table or file.stem, longer, f"{longer}-{digest(table or file)[:6]}")
    ]
    own = (folder for folder in usual if (link := _link(folder)).table == table and (table or link.file == file))
    return usual, next(own, None)


def _link(folder: Path) -> _Link:
    try:
        link = dict(json.loads((folder / "run.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        link = {}
    file = (folder / link["questions"]).resolve() if link.get("questions") else None
    return _Link(file, link.get("table"), link.get("whole_file", False), link.get("banc"))


def _is_free(folder: Path, asked: QuestionSet) -> bool:
    """Whether no other file has this run, unless it is these same questions under their former name."""
    file = _link(folder).file
    return (file == asked.file or not (file and file.exists())) and _share_one(_measured(folder), asked.questions)


def _folder(project: Project, name: PathLike) -> Path:
    if (folder := project.resolve(name)).is_file():
        raise BancError(f"{project.shown(folder)} is a file: name the run's folder, such as results/questions.")
    return folder


def _relative(path: Path, folder: Path) -> str:
    """Gives the path from the folder, so that a project can move. Windows has none from one drive to another."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


# The copy gets passed around, so it needs nothing, and may name nothing, outside its folder.

_SUFFIXES = {"image/png": "png", "image/jpeg": "jpg"}
_KEPT = ("prompt", "columns", "answer_columns", "id_stated", "choix_implied", "quoted")


def write_copy(questions: Sequence[Question], path: Path) -> None:
    """Writes the questions, and each of their documents once. A database is named by its digest alone."""

    @cache
    def store(content: str | bytes, suffix: str) -> str:
        data = content.encode() if isinstance(content, str) else content
        name = f"{_digest(data)}.{suffix}"
        if not (path.parent / name).exists():
            write_whole(path.parent / name, data)
        return name

    lines = []
    for question in questions:
        record = {"keys": question.as_dict(), **{name: getattr(question, name) for name in _KEPT}}
        record["database"] = question.database and question.database.digest
        record["text"] = question.document_text and store(question.document_text, "txt")
        record["images"] = [
            {
                "digest": image.digest,
                "type": image.media_type,
                "file": store(image.content, _SUFFIXES[image.media_type]),
            }
            for image in question.images
        ]
        lines.append(json.dumps(record, ensure_ascii=False))
    write_whole(path, f'{{"format": {FORMAT}, "questions": [\n' + ",\n".join(lines) + "\n]}\n")


def read_copy(path: Path) -> list[Question]:
    """Gives the questions of a copy, or none if there is no copy. They were checked when it was written."""

    @cache
    def stored(name: str) -> bytes:
        """A file is named by its content, so no name can bring in another file of this machine."""
        content = path.with_name(name).read_bytes()
        if _digest(content) != name[:32]:
            raise BancError(f"{name} was altered")
        return content

    if not path.is_file():
        return []
    try:
        copy = json.loads(path.read_bytes())
        if isinstance(copy, list):  # format 1: a question file, with its documents under their own names
            documents = Documents(path.parent)
            return [documents.attach(validated(keys, RULES.get)[0]) for keys in copy]
        if copy["format"] != FORMAT:
            raise BancError("its format is not known to this version of banc, which may need an upgrade")
        text = cache(lambda name: stored(name).decode())
        return [_restored(record, stored, text) for record in copy["questions"]]
    except (BancError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, BancError) else getattr(error, "strerror", None) or "it is damaged"
        raise BancError(
            f"{path.name}, the run's copy of its questions, cannot be read ({str(cause).rstrip('.')}): "
            f"restore the folder {path.parent.name}, or delete it and measure again, which reuses the answers."
        ) from None


def _restored(record: dict[str, Any], stored: Callable[[str], bytes], text: Callable[[str], str]) -> Question:
    kept: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items() if name in _KEPT
    }
    keys: dict[str, Any] = {key: record["keys"].get(key) for key in FIELD_KEYS}
    return Question(
        **keys,
        **kept,
        images=tuple(Image(str(each["digest"]), each["type"], stored(each["file"])) for each in record["images"]),
        document_text=record["text"] and text(record["text"]),
        database=Database(record["database"]) if record.get("database") else None,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
