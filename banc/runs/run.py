"""A run's folder, opened: its questions, its contenders, their graded answers, and the decision."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from banc.errors import BancError
from banc.files import PathLike, shown
from banc.garbage import collector_paused
from banc.language import _, current_language, speaking
from banc.options import ReportOptions, refuse_unknown
from banc.runs.folder import (
    QuestionSet,
    existing_run,
    keep_as_last_used,
    read_questions,
    refuse_other_questions,
    run_questions,
)
from banc.runs.journal import JUDGEMENTS, Journals, read_journals
from banc.runs.jsonl import damage_warnings
from banc.runs.judging import counting_judge
from banc.runs.results import Grader, results_table
from banc.runs.reviews import keep_reviews, read_reviews
from banc.runs.rows import Row, counting_rows, silent_models
from banc.runs.timing import crowded_answers

if TYPE_CHECKING:
    from banc.runs.decision import Decision


class Run:
    """A run's answers, graded. Its sentences are in the language that was in use when it was opened."""

    @collector_paused()  # grading makes many objects, and nearly all of them last
    def __init__(self, folder: Path, used: QuestionSet, journals: Journals, rows: dict[str, Row]) -> None:
        judgements = read_journals(folder, JUDGEMENTS)
        judge = counting_judge(judgements)
        marks, damaged_reviews = read_reviews(used.questions, folder)
        grader = Grader(used.questions, judge, marks)
        crowded = crowded_answers([*journals.by_model.values(), *judgements.by_model.values()])

        self.folder, self.name, self.questions = folder, shown(folder), used.questions
        self.questions_name = shown(used.file) if used.file else _("questions given in Python")
        self.uses_copy = bool(used.file and used.is_copy)  # of a file that it no longer follows
        self.origin = _origin(folder, used)
        self.contenders = rows  # by the value of the column `contender`
        self.df = results_table([*rows.values()], grader, crowded)
        self.silent = silent_models(journals, list(rows.values()))
        self.judge = judge.summary() if judge else None
        self.warnings = damage_warnings(journals.damaged | judgements.damaged | damaged_reviews)
        self.reviews = list(grader.used_reviews.values())
        self._language, self._parts = current_language(), (folder, used, journals, rows)

    def __repr__(self) -> str:
        return f"<Run: {self.origin}>"

    def decide(self, df: pd.DataFrame | None = None, **options: Any) -> "Decision":
        """Gives the ranking, the choice and the exit status, for these rows and the options of the report."""
        from banc.runs.decision import chosen_rows, decide

        refuse_unknown(options, ReportOptions)
        checked = ReportOptions(**options)
        with speaking(checked.lang):
            run = self if self._language == current_language() else Run(*self._parts)
            return decide(run, chosen_rows(run.df, checked.models) if df is None else df, checked)


def open_run(folder: PathLike | None = None, questions: Any = None, *, as_measured: bool = False) -> Run:
    """Grades the stored answers against the questions as they are now, or `as_measured`. Makes no call."""
    path = existing_run(folder, questions)
    used = run_questions(path, as_measured=as_measured) if questions is None else read_questions(questions)
    if questions is not None:
        refuse_other_questions(path, used, "Leave `questions` empty, or name the folder of the run that has them.")
    journals = read_journals(path)
    if not (rows := counting_rows(journals, used.questions)):
        silent = [f"{name}: {cause}" for name, cause in silent_models(journals, []).items()]
        causes = [*silent, *damage_warnings(journals.damaged)]
        raise BancError(" ".join([f"{shown(path)} has nothing to grade, as no model has answered.", *causes]))
    run = Run(path, used, journals, rows)
    if not as_measured and (questions is None or used.is_whole_file):
        with suppress(BancError):  # a folder that cannot be written still opens
            keep_reviews(path, run.reviews)
            if used.is_whole_file and any(row.has_answered for row in rows.values()):
                keep_as_last_used(path, used, [row.contender for row in rows.values()])
    return run


def load_results(folder: PathLike | None = None, questions: Any = None) -> pd.DataFrame:
    """Gives a row for each model, question and repeat, graded against the questions as they are now. Makes no call."""
    run = open_run(folder, questions)
    for sentence in [run.origin] * run.uses_copy + run.warnings:
        print(sentence)
    return run.df


def _origin(folder: Path, used: QuestionSet) -> str:
    """Gives a sentence that names the run, and the questions that it is graded against."""
    if used.file and used.is_whole_file:
        return _("The run {run} is graded against {file}.", run=shown(folder), file=shown(used.file))
    if not (used.file and used.is_copy):
        return _("The run {run} is graded against questions given in Python.", run=shown(folder))
    return _(
        "The run {run} is graded against its own copy of {file}, so later corrections do not count. "
        "To grade against a file, name it in the option `questions` (--questions FILE).",
        run=shown(folder),
        file=used.file.name,
    )
