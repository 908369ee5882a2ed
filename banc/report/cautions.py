"""What a reader must know before trusting the figures: the warnings of the first screen, and the notes by a score."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from banc.message import clipped
from banc.options import ReportOptions
from banc.report.language import Language
from banc.runs.decision import Decision, main_reason
from banc.runs.judge_check import MIN_REVIEWS, JudgeCheck
from banc.runs.ranking import Candidate, missed_limits
from banc.stats import each_row

_MISSED = {  # messages
    "min_accuracy": "misses the score limit",
    "max_latency_s": "misses the wait limit",
    "max_p95_s": "misses the limit for 95 answers in 100",
    "max_cost": "misses the cost limit",
}
_DOUBTS = {  # messages
    "choice": (
        "The recommendation could change with the doubtful verdicts ({count:,}): settle them in review.ipynb, or have "
        "a judge read them (judge_doubts)."
    ),
    "gate": (
        "Whether the limits are met depends on the doubtful verdicts ({count:,}): settle them in review.ipynb, or have "
        "a judge read them (judge_doubts)."
    ),
}
_STANDINGS = {  # messages
    "unreadable": "Some verdicts rest on a judge, {judge}, that is unreadable: most of its replies gave no verdict.",
    "unchecked": (
        "Some verdicts rest on a judge, {judge}, that is unchecked: a person must mark {least} of its answers right "
        "and {least} wrong."
    ),
    "unreliable": "Some verdicts rest on a judge, {judge}, that is unreliable.",
    "reliable": "Some verdicts rest on a judge, {judge}, that is reliable.",
}


def falls(decision: Decision, language: Language) -> Iterator[str]:
    """Says which models fell since the baseline."""
    tr, baseline, max_drop = language.tr, decision.baseline, decision.options.max_drop
    if not baseline:
        return
    each_fall = [
        tr(
            "{model} fell from {before:%} to {now:%}, on {count:,} question",
            "{model} fell from {before:%} to {now:%}, on {count:,} questions",
            count=int(model.questions),
            model=model.model,
            before=model.accuracy_before,
            now=model.accuracy,
        )
        for model in each_row(baseline.fallen(0))
        if language.percent(model.accuracy_before) != language.percent(model.accuracy)
    ]
    largest, others = each_fall[:3], each_fall[3:]
    if largest:
        falls = tr("; ").join(largest)
        yield tr("Since {run} ({date}), {falls}.", run=baseline.name, date=baseline.measured_at, falls=falls)
    if others:
        yield tr("{count:,} other model fell by less.", "{count:,} other models fell by less.", count=len(others))
    if max_drop is not None and len(baseline.fallen(max_drop)):
        fallen = list(baseline.fallen(max_drop)["model"])
        yield tr("The fall is over the limit of {drop:g} in 100 for {models}.", drop=100 * max_drop, models=fallen)


def cautions(decision: Decision, language: Language) -> Iterator[str]:
    tr, baseline = language.tr, decision.baseline
    yield from map(language.translated, decision.run.warnings)
    if baseline:
        yield from map(language.translated, baseline.warnings)
        since = {"run": baseline.name, "date": baseline.measured_at}
        if not baseline.by_model["questions"].any():
            yield tr("Nothing can be compared with {run} ({date}): no model was graded on the same questions.", **since)
        elif baseline.lost:
            yield tr("Nothing can be compared with {run} ({date}) for {models}.", models=baseline.lost, **since)
    for name, cause in decision.silent.items():
        cause = clipped(language.translated(cause), 300)
        yield tr("{model} never answered, and is left out. {cause}", model=name, cause=cause)
    yield from _provisional(decision, language)
    yield from _unequal_terms(decision, language)
    if decision.doubts_change:
        yield tr(_DOUBTS[decision.doubts_change], count=int(decision.ranking["doubtful"].sum()))
    if decision.judge and decision.run.judge:
        yield _standing(decision.judge, decision.run.judge["name"], language)


def _provisional(decision: Decision, language: Language) -> Iterator[str]:
    tr, rows, ranking = language.tr, decision.rows, decision.ranking
    short = ranking.loc[ranking["incomplete"], "model"]
    if len(short):
        yield tr("This is provisional: the run is incomplete for {models}.", models=language.listed(short, 5))
    for _code, lines in rows[rows["ok"].isna()].groupby("ungraded"):
        reason = clipped(language.translated(main_reason(decision.run, lines)), 300)
        yield tr("Answers with no verdict: {count:,}. Main reason: {reason}", count=len(lines), reason=reason)
    capped = rows.loc[rows["cut_by"] == "server", "model"].unique()
    if len(capped):
        yield tr(
            "This is provisional: the server's own cap cut answers of {models}. "
            "Set max_tokens higher, and measure again.",
            models=language.listed(capped, 5),
        )
    # By contender too, since a row that the analyst made of two others is meant to mix them.
    answers = rows[rows["status"].isin(["answered", "truncated"])]
    for (model, _contender), served in answers.groupby(["model", "contender"], sort=False)["served_model"]:
        if served.nunique() > 1:
            counts = [f"{name} ({language.number(count)})" for name, count in served.value_counts().items()]
            yield tr(
                "This is provisional: the answers of {model} came from several models: {counts}.",
                model=model,
                counts=counts,
            )


def _unequal_terms(decision: Decision, language: Language) -> Iterator[str]:
    """Says where the rows were not measured alike."""
    tr, rows, ranking = language.tr, decision.rows, decision.ranking
    # A table's wordings have names, which the rows bear.
    texts = rows.groupby(["id", "prompt"], dropna=False)["question"].nunique()
    reworded = texts[texts > 1].index.get_level_values("id").nunique()
    if reworded:
        yield tr(
            "The rows were not all asked in the same words: {count:,} question differs, and is compared by its id.",
            "The rows were not all asked in the same words: {count:,} questions differ, and are compared by their ids.",
            count=reworded,
        )
    held, total = rows.groupby("model", sort=False)["id"].nunique(), rows["id"].nunique()
    partial = [f"{model} ({language.number(count)})" for model, count in held.items() if count < total]
    if partial:
        yield tr(
            "Some rows hold only part of the {total:,} questions: {models}. Two rows are compared on those they share.",
            total=total,
            models=partial,
        )
    uneven = each_row(ranking[ranking["uneven_cache"]])
    if uneven:
        yield tr(
            "Cost and wait decide nothing between rows of one model that took unequal shares of their prompts from "
            "the server's cache, which favours whichever is asked last: {shares}.",
            shares=[f"{model.model} ({language.percent(model.cached_share)})" for model in uneven],
        )


def _standing(check: JudgeCheck, name: str, language: Language) -> str:
    standing = language.tr(_STANDINGS[check.standing], judge=name, least=MIN_REVIEWS)
    if not check.marked_right + check.marked_wrong:
        return standing
    mistakes = language.tr(
        "Answers marked wrong that it passed: {passed} of {wrong}. "
        "Answers marked right that it failed: {failed} of {right}.",
        passed=check.wrongly_passed,
        wrong=check.marked_wrong,
        failed=check.wrongly_failed,
        right=check.marked_right,
    )
    return f"{standing} {mistakes}"


# Beside a score. `figures` is the model's row of the ranking.


def notes(figures: Any, model: Candidate, options: ReportOptions, language: Language) -> str:
    said = [
        *_limit_notes(figures, model, options, language),
        *_answer_notes(figures, language),
        *_figure_notes(figures, language),
        *(clipped(part, 120) for part in figures.departures.split("; ") if part),
    ]
    return language.tr("; ").join(dict.fromkeys(said))


def _limit_notes(figures: Any, model: Candidate, options: ReportOptions, language: Language) -> Iterator[str]:
    tr = language.tr
    if not model.is_ranked:
        yield tr("not ranked")
        return
    for name, figure in missed_limits(model, options).items():
        if name == "min_accuracy" and figures.lasting_errors:
            yield tr("misses the score limit, for which a failure that no rerun can mend is a wrong answer")
        elif name == "max_p95_s" and model.is_unsteady:
            yield tr("retried too often to meet the limit for 95 answers in 100")
        else:
            yield tr("no measured figure for a limit") if math.isnan(figure) else tr(_MISSED[name])


def _answer_notes(figures: Any, language: Language) -> Iterator[str]:
    tr, ungraded = language.tr, figures.errors - figures.failed - figures.not_asked
    if figures.failed:
        yield tr("failed on {count:,} of {total:,}", count=figures.failed, total=figures.asked)
    if figures.retried:
        yield tr("retried on {count:,} of {total:,}", count=figures.retried, total=figures.asked)
    if figures.not_asked:
        yield tr("{count:,} not asked yet", "{count:,} not asked yet", count=figures.not_asked)
    if ungraded:
        yield tr("{count:,} without a verdict", count=ungraded)
    if figures.empty_replies:
        yield tr("{count:,} empty reply", "{count:,} empty replies", count=figures.empty_replies)
    if figures.truncated:
        yield tr("{count:,} cut off", "{count:,} cut off", count=figures.truncated)
    if figures.refused:
        yield tr("{count:,} refused", "{count:,} refused", count=figures.refused)
    if figures.doubtful:
        yield tr("{count:,} doubtful verdict", "{count:,} doubtful verdicts", count=figures.doubtful)


def _figure_notes(figures: Any, language: Language) -> Iterator[str]:
    tr = language.tr
    if figures.imported:
        yield tr("imported answers, with wait and cost as declared")
    elif not figures.timed and figures.not_alone:
        yield tr("no wait, as its sample was not asked alone: measure it again")
    elif not figures.timed and figures.total:
        yield tr("no wait, as no answer of its sample could be timed")
    if figures.cost_estimated:
        yield tr("the cost is an estimate")
    if figures.priced_as_alias and pd.notna(figures.cost_per_1000):
        yield tr("an alias's list price, which decides nothing")
