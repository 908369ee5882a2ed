"""What a measure or a report leaves in the run's folder, so that it gives the same figures wherever it is sent."""

from pathlib import Path

from banc.options import ReportOptions
from banc.project import Project
from banc.runs.folder import QuestionSet, keep_as_last_used, remember_baseline
from banc.runs.journal import JUDGEMENTS, read_journals
from banc.runs.judging import counting_judge
from banc.runs.memory import remember
from banc.runs.prices import Prices
from banc.runs.results import Run
from banc.runs.reviews import keep_reviews, read_reviews, review_key
from banc.runs.rows import Row
from banc.runs.verdicts import answer_text


def keep_used(project: Project, folder: Path, shared: QuestionSet | None, rows: list[Row], by: str = "") -> None:
    """Stores the questions, with her column `by`, and the prices and reviews that these rows' figures come from."""
    if shared and not shared.is_copy and any(row.has_answered for row in rows):
        keep_as_last_used(folder, shared, any(row.contender.by_id for row in rows), by)
    judge = counting_judge(read_journals(folder, JUDGEMENTS))
    Prices(project, folder).keep([*(row.contender for row in rows), *([judge.contender] if judge else [])])
    reviews, _damaged = read_reviews(project, [question for row in rows for question in row.questions], folder)
    if reviews:
        slots = [(request.question, answer) for row in rows for _repeat, request, answer in row.slots]
        keys = {review_key(question, answer_text(answer.reply)) for question, answer in slots if question and answer}
        keep_reviews(folder, [review for key, review in reviews.items() if key in keys])


def keep_report(run: Run, options: ReportOptions) -> None:
    """Stores what a report was made from, and its options."""
    keep_used(run.project, run.folder, run.shared, list(run.contenders.values()), options.by)
    remember_baseline(run.project, run.folder, options)
    remember(run.folder, options)
