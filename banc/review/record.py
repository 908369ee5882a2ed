"""Record one review from Python."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from banc.errors import BancError
from banc.files import PathLike, resolve, shown
from banc.question import Question
from banc.questions.load import default_files, load_questions
from banc.reasoning import split_reasoning
from banc.runs.folder import all_runs, existing_run, run_questions
from banc.runs.journal import journal_files, read_journals
from banc.runs.results import answer_text
from banc.runs.reviews import review_key, save_review
from banc.runs.rows import counting_rows


@dataclass
class _Stored:
    """The questions and the answers of some runs. It is kept while no file changes, so that a loop reads them once."""

    questions: dict[str, list[Question]] = field(default_factory=lambda: defaultdict(list))  # by id
    keys: set[str] = field(default_factory=set)  # of the answers, as a review names them
    sources: set[Path] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    stamps: object = None


_stored = _Stored()


def record_review(
    question: Question | Mapping[str, Any] | str | int,
    answer: str,
    ok: bool | None,
    note: str = "",
    *,
    folder: PathLike | None = None,
) -> None:
    """Append to `reviews.jsonl`, beside the question's file. `ok=None` withdraws the review.

    `question` may be an id. It is looked for in the run `folder`, else in every run and the default question file.
    """
    if not isinstance(answer, str) or not (ok is None or isinstance(ok, bool | np.bool_)):
        raise BancError("A review takes the answer's text, then True (right), False (wrong) or None (withdrawn).")
    answer, stored = split_reasoning(answer)[1], _read_if_changed(folder)
    if isinstance(question, str | int | np.integer):
        questions = _with_id(str(question).strip(), answer, stored)
    elif isinstance(question, Question | Mapping):
        questions = [question] if isinstance(question, Question) else load_questions([question])
    else:
        raise BancError("A review starts with an id, or with a question from banc.load_questions().")
    for each in questions:
        save_review(each, answer, None if ok is None else bool(ok), str(note))
    if ok is not None and review_key(questions[0], answer) not in stored.keys:
        warnings.warn(
            f"The review is recorded, but it matches no stored answer to {questions[0].id}, so no score changes. "
            "Give the exact text of the column `answer`, and `folder` if the run is not in results/.",
            stacklevel=2,
        )


def _with_id(id_: str, answer: str, stored: _Stored) -> list[Question]:
    """Those that got this answer, if any did. The wordings of one case are all marked."""
    if id_ not in stored.questions:
        stored.stamps = None  # a file that could not be read may be mended before the next try
        raise BancError(" ".join([f"No question has the id {id_!r}: take it from the column `id`.", *stored.faults]))
    found = [question for question in stored.questions[id_] if review_key(question, answer) in stored.keys]
    found = found or stored.questions[id_]
    distinct = {review_key(question, answer): question for question in found}.values()
    wordings, tables = {question.prompt for question in distinct}, {question.table for question in distinct}
    if len(wordings) < len(distinct) or len(tables) > 1:
        files = sorted({shown(question.source) if question.source else "a run's copy" for question in distinct})
        raise BancError(
            f"Different questions have the id {id_!r}, in {' and '.join(files)}: name the run, as in "
            'folder="results/NAME", or pass the question itself, from banc.load_questions(FILE).'
        )
    return list({(review_key(each, answer), each.source and each.source.parent): each for each in found}.values())


def _read_if_changed(folder: PathLike | None) -> _Stored:
    global _stored
    runs: list[Path | None] = [*all_runs(), None] if folder is None else [existing_run(folder)]
    files = [resolve("banc.toml"), resolve(default_files()[0])]
    files += [path for run in runs if run for path in (run / "run.json", *journal_files(run))]
    if _stored.stamps != (runs, _stamps(*files, *_stored.sources)):
        _stored = _Stored()
        for run in runs:
            try:
                _add(_stored, run)
            except BancError as fault:  # one run in trouble does not stop a review of another
                _stored.faults.append(str(fault))
        _stored.stamps = runs, _stamps(*files, *_stored.sources)
    return _stored


def _add(stored: _Stored, run: Path | None) -> None:
    """None stands for the default question file, which may not have been measured yet."""
    questions = run_questions(run).questions if run else load_questions()
    for question in questions:
        stored.questions[question.id].append(question)
        if source := question.source:
            stored.sources |= {source, *(source.parent / name for name in question.document_names)}
    for row in counting_rows(read_journals(run), questions).values() if run else []:
        for _, request, answer in row.slots:
            if request.question and answer and answer.reply.is_answer:
                stored.keys.add(review_key(request.question, answer_text(answer.reply)))


def _stamps(*paths: Path) -> dict[Path, tuple[int, int]]:
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists()}
