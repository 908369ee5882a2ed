"""A run's folder: where it is, and which question file it follows."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from banc.errors import BancError
from banc.files import VERSION, PathLike, digest, read_text, refusing_disk_faults, write_whole
from banc.grading.registry import RULES
from banc.options import ReportOptions
from banc.project import Project
from banc.question import Question
from banc.questions.load import default_file, load_questions, reload_questions
from banc.runs.copies import AS_LAST_USED, AS_MEASURED, COPIES, copy_path, read_copy, relative, write_copy
from banc.runs.journal import journal_files
from banc.runs.jsonl import FORMAT, locked

_BASELINES = "baseline.json"


@dataclass(frozen=True)
class QuestionSet:
    questions: list[Question]
    file: Path | None  # that they came from
    table: str | None  # its name in banc.toml
    is_whole_file: bool = False  # as the file is now: not a part of it, and not a run's copy
    is_copy: bool = False
    is_imposed: bool = False  # she named them to grade against, so they also count for rows measured from Python


class _Link(NamedTuple):
    """What run.json says of the question file."""

    file: Path | None
    table: str | None
    is_followed: bool
    banc: str | None  # the version that measured it

    def names(self, file: Path | None, table: str | None) -> bool:
        """A table of banc.toml stays the same when it is given another file."""
        return self.table == table and (table is not None or self.file == file)


def read_questions(project: Project, source: Any) -> QuestionSet:
    questions = load_questions(source, project=project)
    file, table = questions[0].source, questions[0].table
    if isinstance(source, str | os.PathLike | None):
        return QuestionSet(questions, file, table, is_whole_file=True)
    try:
        is_whole_file = file is not None and reload_questions(project, file, table) == questions
    except BancError:  # they were made from it in Python
        is_whole_file = False
    return QuestionSet(questions, file, table, is_whole_file)


def run_folder(project: Project, out: PathLike | None, asked: QuestionSet) -> Path:
    """Gives the folder to measure into: by default, one for each question file, and one for lists given in Python."""
    if out:
        folder = _folder(project, out)
        refuse_other_questions(project, folder, asked, "Leave `out` (--out) empty, or name another folder.")
        return folder
    if not asked.file or not asked.is_whole_file:
        return _folder(project, "results/scratch")
    usual, own = _folders_of(project, asked.file, asked.table)
    return _folder(project, own or next((folder for folder in usual if _is_free(folder, asked)), usual[-1]))


def existing_run(project: Project, folder: PathLike | None, questions: Any = None) -> Path:
    """Gives the folder that is named, or else the run of the question file, or else the only run there is."""
    runs = all_runs(project)
    if not folder:
        name = questions if isinstance(questions, str | os.PathLike) else default_file(project)
        table = str(name) if name in project.setting("questions") else None
        usual, own = _folders_of(project, project.resolve(name), table)
        folder = own or (runs[0] if len(runs) == 1 else usual[0])
    path = _folder(project, folder)
    if not journal_files(path):
        names = ", ".join(map(project.shown, runs[-10:]))
        fix = f"name one of {names}" if runs else "measure a model first, or give your project's folder as `project`"
        raise BancError(f"{project.shown(path)} holds no run: {fix}.")
    return path


def all_runs(project: Project) -> list[Path]:
    return sorted({journal.parents[1] for journal in project.resolve("results").glob("*/answers/*.jsonl")})


def shared_questions(project: Project, folder: Path, *, as_measured: bool = False) -> QuestionSet | None:
    """Gives the run's question file as it is now, if that shares a question with the run, or else the run's copy.

    A run that was measured from Python alone has none, unless its last report was given some.
    """
    file, table, is_followed, measured_by = _link(folder)
    last_used = [] if as_measured else read_copy(folder, AS_LAST_USED, file)
    measured = read_copy(folder, AS_MEASURED, file) if is_followed else []
    if not measured:
        return QuestionSet(last_used, None, None, is_copy=True, is_imposed=True) if last_used else None
    if file and file.is_file() and not as_measured and (not table or table in project.setting("questions")):
        try:
            questions = reload_questions(project, file, table)
            if {each.question for each in questions} & {each.question for each in measured}:
                return QuestionSet(questions, file, table, is_whole_file=True)
        except BancError as error:
            has_lost_a_base = any(each.database and not (file.parent / str(each.base)).exists() for each in measured)
            if measured_by == VERSION and not has_lost_a_base:
                raise
            print(error)  # the run still opens, though its database is gone or an earlier version took this file
    return QuestionSet(last_used or measured, file, table, is_copy=True)


def refuse_other_questions(project: Project, folder: Path, asked: QuestionSet, fix: str) -> None:
    """Refuses to mix a file with questions from elsewhere, unless one question is in both."""
    link = _link(folder)
    file, table, is_followed, _banc = link
    is_same_file = is_followed and link.names(asked.file, asked.table)
    are_both_from_python = not is_followed and not asked.is_whole_file
    if not (is_same_file or are_both_from_python or _holds_one_of(folder, asked.questions)):
        given, measured = (project.shown(path) if path else "the table given" for path in (asked.file, file))
        raise BancError(
            f"{asked.table or given} shares no question with the run {project.shown(folder)}, "
            f"which was measured on {table or measured}. {fix}"
        )


def keep_as_measured(project: Project, folder: Path, asked: QuestionSet, are_columns_read: bool) -> str | None:
    """Stores the questions that are being asked. Gives the name of their copy, or None if they are the run's file's."""
    if asked.file and asked.is_whole_file:
        link = {"format": FORMAT, "questions": relative(asked.file, folder), "table": asked.table, "whole_file": True}
        with locked(folder, "questions"), refusing_disk_faults(folder):
            write_copy(folder, _without_unused_columns(asked, are_columns_read), AS_MEASURED)
            write_whole(folder / "run.json", json.dumps(link | {"banc": VERSION}) + "\n")
            copy_path(folder, AS_LAST_USED).unlink(missing_ok=True)
        return None
    if not _link(folder).is_followed:
        copy_path(folder, AS_LAST_USED).unlink(missing_ok=True)  # these questions come after those of the last report
    elif shared := shared_questions(project, folder):
        of_the_file = {(question.prompt, question.id): question for question in shared.questions}
        if all(of_the_file.get((question.prompt, question.id)) == question for question in asked.questions):
            return None  # asking a few of the file's questions does not make them the whole row
    return write_copy(folder, asked.questions)


def keep_as_last_used(folder: Path, used: QuestionSet, are_columns_read: bool, by: str) -> None:
    """Stores the questions as they are graded now, so that the folder gives the same scores wherever it is sent."""
    with locked(folder, "questions"):
        before = read_copy(folder, AS_LAST_USED) or read_copy(folder, AS_MEASURED)
        held = {name for question in before for name in question.columns}  # a report removes nothing
        questions = _without_unused_columns(used, are_columns_read, held | {by})
        if questions != before:
            write_copy(folder, questions, AS_LAST_USED)


def _without_unused_columns(asked: QuestionSet, are_read: bool, held: set[str] | None = None) -> list[Question]:
    """Leaves out the analyst's unused columns, unless her code may read them or no file has them."""
    has_her_rule = any(question.type not in RULES for question in asked.questions)
    private = set(asked.questions[0].unused_columns) - (held or set())
    if are_read or has_her_rule or not private or not asked.is_whole_file:
        return asked.questions
    return [
        replace(each, columns={name: value for name, value in each.columns.items() if name not in private})
        for each in asked.questions
    ]


def baseline_folders(project: Project, folder: Path, options: ReportOptions) -> list[Path]:
    """Gives the baselines that are named, or else those that the run remembers and that still exist."""
    if options.baseline is None:
        names = json.loads(read_text(folder / _BASELINES)) if (folder / _BASELINES).exists() else []
        paths = [(folder / name).resolve() for name in names if (folder / name).is_dir()]
    else:
        paths = list(dict.fromkeys(project.resolve(name) for name in options.baseline if name.lower() != "none"))
        if paths == [folder]:
            raise BancError("A run cannot be its own baseline: measure again into a new folder, with --out.")
    others = [existing_run(project, path) for path in paths if path != folder]
    if options.max_drop is not None and not others:
        raise BancError(
            "max_drop needs an earlier run to compare with: name it as the baseline (--baseline), "
            "or drop the limit (--max-drop none)."
        )
    return others


def remember_baseline(project: Project, folder: Path, options: ReportOptions) -> None:
    if options.baseline is not None:
        names = [relative(path, folder) for path in baseline_folders(project, folder, options)]
        write_whole(folder / _BASELINES, json.dumps(names) + "\n")


def _holds_one_of(folder: Path, questions: list[Question]) -> bool:
    """Whether the run has asked one of these questions. A run with no copy of its questions may be anyone's."""

    def as_asked(some: list[Question]) -> set[object]:
        return {(each.question, each.document_text, each.images) for each in some}

    names = [path.stem for path in (folder / COPIES).glob("*.json") if path.stem != AS_LAST_USED]
    return not names or any(as_asked(questions) & as_asked(read_copy(folder, name)) for name in names)


def _folders_of(project: Project, file: Path, table: str | None) -> tuple[list[Path], Path | None]:
    """Gives the folders that this file's run may take, the plainest name first, and the one that it has, if any."""
    full = f"table/{table}" if table else project.shown(file)
    longer = full.replace("/", "-").replace(".", "-")
    names = table or file.stem, longer, f"{longer}-{digest(table or file)[:6]}"
    usual = [project.resolve("results") / name for name in names]
    return usual, next((folder for folder in usual if _link(folder).names(file, table)), None)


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
    has_another_file = file is not None and file != asked.file and file.exists()
    return not has_another_file and _holds_one_of(folder, asked.questions)


def _folder(project: Project, name: PathLike) -> Path:
    folder = project.resolve(name)
    if folder.is_file():
        raise BancError(f"{project.shown(folder)} is a file: name the run's folder, such as results/questions.")
    return folder
