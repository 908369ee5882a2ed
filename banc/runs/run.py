"""A run's folder, opened: its questions, its contenders, their graded answers, and the decision."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from banc.errors import BancError
from banc.files import PathLike, shown
from banc.language import _
from banc.options import ReportOptions
from banc.question import Question
from banc.runs.crowding import crowded_answers
from banc.runs.folder import (
    QuestionSet,
    existing_run,
    keep_as_last_used,
    read_questions,
    run_questions,
    shares_a_question,
)
from banc.runs.journal import JUDGEMENTS, Journals, read_journals
from banc.runs.judging import counting_judge
from banc.runs.results import Grading, results_table
from banc.runs.reviews import keep_reviews, read_reviews, review_key
from banc.runs.rows import Row, counting_rows

if TYPE_CHECKING:
    from banc.runs.decision import Decision


@dataclass(frozen=True)
class Run:
    folder: Path = field(repr=False)
    name: str
    questions: list[Question] = field(repr=False)
    questions_name: str
    uses_copy: bool  # of a file that it no longer follows
    origin: str  # a sentence that names the run and the questions that it is graded against
    contenders: dict[str, Row] = field(repr=False)  # by the value of the column `contender`
    df: pd.DataFrame = field(repr=False)
    judge: dict[str, Any] | None = field(repr=False)
    warnings: list[str]
    silent: dict[str, str] = field(default_factory=dict)  # the cause, for each model that never answered anything

    def decide(self, df: pd.DataFrame | None = None, **options: Any) -> "Decision":
        """The ranking, the choice and the exit status, for these rows and the options of the report."""
        from banc.runs.decision import chosen_rows, decide

        checked = ReportOptions(**options)
        return decide(self, chosen_rows(self.df, checked.models) if df is None else df, checked)


def open_run(folder: PathLike | None = None, questions: Any = None, *, as_measured: bool = False) -> Run:
    """Grades the stored answers against the questions as they are now, or `as_measured`. Makes no call."""
    path = existing_run(folder, questions)
    used = run_questions(path, as_measured=as_measured) if questions is None else read_questions(questions)
    if folder is None and questions is not None and used.file and not shares_a_question(path, used.questions):
        raise BancError(f"No run was found for {shown(used.file)}: measure a model on it, or name the run's folder.")
    journals = read_journals(path)
    rows = counting_rows(journals, used.questions)
    if not rows:
        causes = journals.warnings or ["Its answers are to other wordings of these questions."]
        raise BancError(" ".join([f"{shown(path)} has nothing to grade.", *causes, "Measure a model again."]))
    is_in_use = not as_measured and (questions is None or used.is_whole_file)
    if is_in_use and used.is_whole_file and any(row.has_answered for row in rows.values()):
        with suppress(BancError):  # a folder that cannot be written still opens
            keep_as_last_used(path, used.questions)
    return graded_run(path, used, journals, rows, keeps_reviews=is_in_use)


def load_results(folder: PathLike | None = None, questions: Any = None) -> pd.DataFrame:
    """A row for each model, question and repeat, graded against the questions as they are now. Makes no call."""
    run = open_run(folder, questions)
    for sentence in [run.origin] * run.uses_copy + run.warnings:
        print(sentence)
    return run.df


def graded_run(folder: Path, used: QuestionSet, journals: Journals, rows: dict[str, Row], keeps_reviews: bool) -> Run:
    judgements = read_journals(folder, JUDGEMENTS)
    judge = counting_judge(judgements)
    marks, review_warnings = read_reviews(used.questions, folder)
    crowded = crowded_answers([*journals.by_model.values(), *judgements.by_model.values()])
    df = results_table(rows.values(), used.questions, Grading(judge, marks, crowded))
    if marks and keeps_reviews:
        by_id = {(question.prompt or "", question.id): question for question in used.questions}
        answers = set(zip(df["prompt"].fillna(""), df["id"], df["answer"], strict=True))
        keys = {review_key(by_id[prompt, id_], answer) for prompt, id_, answer in answers}
        with suppress(BancError):
            keep_reviews(folder, [mark for key, mark in marks.items() if key in keys])
    return Run(
        folder=folder,
        name=shown(folder),
        questions=used.questions,
        questions_name=shown(used.file) if used.file else _("questions given in Python"),
        uses_copy=bool(used.file and used.is_copy),
        origin=_origin(folder, used),
        contenders=rows,
        df=df,
        judge=judge.account() if judge else None,
        warnings=journals.warnings + judgements.warnings + review_warnings,
    )


def _origin(folder: Path, used: QuestionSet) -> str:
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
