"""A person's own verdicts, recorded from Python."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from banc.errors import BancError
from banc.files import PathLike
from banc.project import Project, find_project
from banc.question import Question
from banc.questions.load import load_questions
from banc.reasoning import split_reasoning
from banc.runs.folder import all_runs, existing_run
from banc.runs.reviews import review_key, save_review
from banc.runs.rows import Row, read_rows
from banc.runs.verdicts import answer_text


@dataclass
class _Found:
    """The questions that have one id."""

    questions: list[Question] = field(default_factory=list)
    answered: list[Question] = field(default_factory=list)  # those that got the answer under review
    runs: set[Path] = field(default_factory=set)  # in which they got it
    faults: list[str] = field(default_factory=list)  # of the files that could not be read


def record_review(
    question: Question | Mapping[str, Any] | str | int,
    answer: str,
    ok: bool | None,
    note: str = "",
    *,
    folder: PathLike | None = None,
    project: PathLike | None = None,
) -> None:
    """Append to `reviews.jsonl`, beside the question's file. `ok=None` withdraws the review.

    `question` may be an id. It is looked for in the run `folder`, else in every run and the default question file.
    """
    if not isinstance(answer, str) or not (ok is None or isinstance(ok, bool | np.bool_)):
        raise BancError("A review takes the answer's text, then True (right), False (wrong) or None (withdrawn).")
    home, answer = find_project(project), split_reasoning(answer)[1]
    if isinstance(question, Mapping):
        [question] = load_questions([question], project=home)
    id_ = question.id if isinstance(question, Question) else str(question).strip()
    found = _find(home, folder, id_, answer)
    questions = [question] if isinstance(question, Question) else _meant(found, id_, answer)
    for each in questions:
        save_review(home, each, answer, None if ok is None else bool(ok), str(note))
    is_stored = review_key(questions[0], answer) in {review_key(each, answer) for each in found.answered}
    if ok is not None and not is_stored:
        warnings.warn(
            f"The review is recorded, but it matches no stored answer to {id_}, so no score changes. "
            "Give the exact text of the column `answer`, and `folder` if the run is not in results/.",
            stacklevel=2,
        )


def _find(project: Project, folder: PathLike | None, id_: str, answer: str) -> _Found:
    """Look in this run, or else in every run and in the default question file, which may not be measured yet."""
    found = _Found()
    for run in all_runs(project) if folder is None else [existing_run(project, folder)]:
        try:
            rows = read_rows(project, run)
        except BancError as fault:  # one run in trouble does not stop a review of another
            found.faults.append(str(fault))
            continue
        for row in rows.values():
            for question in (each for each in row.questions if each.id == id_):
                found.questions.append(question)
                if answer in _answers(row, question):
                    found.answered.append(question)
                    found.runs.add(run)
    if folder is None and not found.answered:
        try:
            found.questions += [each for each in load_questions(project=project) if each.id == id_]
        except BancError as fault:
            found.faults.append(str(fault))
    return found


def _answers(row: Row, question: Question) -> list[str]:
    key = row.contender.request(question).key
    stored = [answer for (asked, _repeat), answer in row.journal.answers.items() if asked == key]
    return [answer_text(answer.reply) for answer in stored if answer.reply.is_answer]


def _meant(found: _Found, id_: str, answer: str) -> list[Question]:
    """Give the question in each of its wordings. Those that got this answer are preferred."""
    questions = found.answered or found.questions
    if not questions:
        raise BancError(" ".join([f"No question has the id {id_!r}: take it from the column `id`.", *found.faults]))
    distinct = {review_key(question, answer): question for question in questions}.values()
    wordings, tables = {question.prompt for question in distinct}, {question.table for question in distinct}
    are_named_wordings = len(wordings) == len(distinct) and len(tables) == 1
    are_wordings_of_rows = len(found.runs) == 1 and all(each.attendu == questions[0].attendu for each in distinct)
    if not (are_named_wordings or are_wordings_of_rows):
        raise BancError(
            f'Different questions have the id {id_!r}: name the run, as in folder="results/NAME", '
            "or pass the question itself, from banc.load_questions(FILE)."
        )
    # A mark is kept beside its question's file.
    return list({(review_key(each, answer), each.source and each.source.parent): each for each in questions}.values())
