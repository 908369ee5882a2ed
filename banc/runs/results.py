"""Opens a run as a graded table. Answers are stored, verdicts are computed, and reading changes no file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from banc.errors import BancError
from banc.files import PathLike
from banc.garbage import collector_paused
from banc.message import _
from banc.project import Project
from banc.question import Question
from banc.runs.copies import COPIES
from banc.runs.folder import QuestionSet, existing_run, read_questions, refuse_other_questions, shared_questions
from banc.runs.journal import JUDGEMENTS, Journals, read_journals
from banc.runs.jsonl import damage_warnings
from banc.runs.judging import counting_judge
from banc.runs.prices import Prices
from banc.runs.reviews import read_reviews
from banc.runs.rows import Row, outdated_warnings, run_rows, silent_models
from banc.runs.table import Grader, results_table
from banc.runs.turns import mark_crowded


@dataclass(frozen=True, repr=False)
class Run:
    """A run's answers, graded. Its sentences are Messages, which a report can translate."""

    project: Project
    folder: Path
    shared: QuestionSet | None  # those of its file; a row that was measured from Python has its own
    contenders: dict[str, Row]  # by the value of the column `contender`
    df: pd.DataFrame
    silent: dict[str, str]  # why each model that has no row never answered
    judge: dict[str, Any] | None
    damage: list[str]  # a sentence for each file that has damaged lines

    def __repr__(self) -> str:
        return f"<Run: {self.origin}>"

    @property
    def name(self) -> str:
        return self.project.shown(self.folder)

    @property
    def warnings(self) -> list[str]:
        return self.damage + outdated_warnings(self.contenders.values())

    @property
    def questions(self) -> list[Question]:
        """Each id once in each named wording. Where rows differ, the first row's question stands for all."""
        found: dict[object, Question] = {}
        for row in self.contenders.values():
            for question in row.all_wordings:
                found.setdefault((question.prompt, question.id), question)
        return list(found.values())

    @property
    def questions_name(self) -> str:
        return self.project.shown(self._file) if self._file else _("questions given in Python")

    @property
    def uses_copy(self) -> bool:
        """Whether it no longer follows its file."""
        return bool(self._file and self.shared and self.shared.is_copy)

    @property
    def origin(self) -> str:
        """A sentence that names the run, and the questions that it is graded against."""
        if not self._file:
            return _("The run {run} is graded against questions given in Python.", run=self.name)
        if not self.uses_copy:
            return _("The run {run} is graded against {file}.", run=self.name, file=self.questions_name)
        return _(
            "The run {run} is graded against its own copy of {file}, so later corrections do not count. "
            "To grade against a file, name it in the option `questions` (--questions FILE).",
            run=self.name,
            file=self._file.name,
        )

    @property
    def _file(self) -> Path | None:
        shared = self.shared
        return shared.file if shared and (shared.is_whole_file or shared.is_copy) else None


def read_run(project: Project, folder: PathLike | None, questions: Any = None, as_measured: bool = False) -> Run:
    """Grades the stored answers against the questions and at the prices of today, or `as_measured`."""
    path = existing_run(project, folder, questions)
    shared: QuestionSet | None
    if questions is not None:
        shared = replace(read_questions(project, questions), is_imposed=True)
        fix = "Leave `questions` empty, or name the folder of the run that has them."
        refuse_other_questions(project, path, shared, fix)
    elif (path / COPIES).is_dir():
        shared = shared_questions(project, path, as_measured=as_measured)
    else:  # journals that were gathered without their questions
        shared = read_questions(project, None)
    journals = read_journals(path)
    rows = list(run_rows(path, journals, shared).values())
    if rows and not (path / COPIES).is_dir() and not any(row.has_answered for row in rows):
        raise BancError(
            f"{project.shown(path)} holds answers without their questions. Copy the whole folder of each run onto it, "
            "or name the file that was measured in `questions` (--questions FILE)."
        )
    if not rows:
        silent = [f"{name}: {cause}" for name, cause in silent_models(journals, []).items()]
        causes = [*silent, *damage_warnings(project, journals.damaged)]
        raise BancError(" ".join([f"{project.shown(path)} has nothing to grade, as no model has answered.", *causes]))
    return graded_run(Prices(project, path, as_measured), shared, journals, rows)


@collector_paused()  # grading makes many objects, and nearly all of them last
def graded_run(prices: Prices, shared: QuestionSet | None, journals: Journals, rows: list[Row]) -> Run:
    """Grades these rows of the run whose prices are given."""
    project, folder = prices.project, prices.folder
    judgements = read_journals(folder, JUDGEMENTS)
    judge = counting_judge(judgements)
    mark_crowded([*journals.by_name.values(), *judgements.by_name.values()])
    reviews, damaged = read_reviews(project, [question for row in rows for question in row.questions], folder)
    grader = Grader(project, [row.all_wordings for row in rows], judge, reviews)
    return Run(
        project,
        folder,
        shared,
        contenders={row.id: row for row in rows},
        df=results_table(rows, grader, prices),
        silent=silent_models(journals, rows),
        judge=judge.summary(prices.of(judge.contender)) if judge else None,
        damage=damage_warnings(project, journals.damaged | judgements.damaged | damaged),
    )
