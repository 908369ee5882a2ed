"""Which model to choose, and how sure that is."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from banc.calls.prices import money
from banc.errors import BancError, check_number
from banc.report.wording import counted, days, listed, percent, seconds
from banc.stats import ALPHA, compare_shares, holm, shares, summarize

CEILING, FLOOR = 0.9, 0.1
METRICS = {
    "latency_s": "full latency (s)",
    "ttft_s": "time to first token (s)",
    "first_answer_s": "time to first token of the answer (s)",
    "tokens_per_s": "speed (tokens/s)",
}


@dataclass(frozen=True)
class Limits:
    min_accuracy: float | None = None  # on the observed score
    max_latency_s: float | None = None  # on the median
    max_cost: float | None = None  # for 1,000 questions
    margin: float = 0.05  # the loss of accuracy that speed may be worth

    def __post_init__(self) -> None:
        check_number("min_accuracy (0.8 for 80 %)", self.min_accuracy, 0, 1, optional=True)
        check_number("max_latency_s", self.max_latency_s, 0, optional=True)
        check_number("max_cost", self.max_cost, 0, optional=True)
        check_number("margin (0.05 for 5 points)", self.margin, 0, 0.99)

    def missed_by(self, model: Any) -> str:
        """What keeps this row of a summary out; empty if nothing does. An unknown figure meets no limit."""
        missed = []
        if self.min_accuracy is not None and not model.accuracy >= self.min_accuracy - 1e-9:
            missed.append(f"score {percent(model.accuracy)}")
        if self.max_latency_s is not None and not model.latency_median_s <= self.max_latency_s:
            missed.append(f"median latency {seconds(model.latency_median_s)}")
        if self.max_cost is not None and not model.cost_per_1000 <= self.max_cost * (1 + 1e-9):
            missed.append(f"cost {money(model.cost_per_1000, model.currency)}")
        return ", ".join(missed)

    def __str__(self) -> str:
        wording = (
            (self.min_accuracy, "a score of at least {:.0%}"),
            (self.max_latency_s, "a median latency of at most {:g} s"),
            (self.max_cost, "a cost of at most {:g} for 1,000 questions"),
        )
        return ", ".join(words.format(limit) for limit, words in wording if limit is not None).replace("%", " %")


@dataclass(frozen=True)
class Recommendation:
    model: str | None
    proven: bool  # its lead over every other model within the limits
    limits_met: bool  # by at least one model
    text: str


def recommend(df: pd.DataFrame, limits: Limits | None = None, judge_note: str = "") -> Recommendation:
    limits = limits or Limits()
    common = common_questions(shares(df))
    notes = [_incomplete_note(df, common), judge_note]
    if common.empty:
        return Recommendation(None, False, False, _text("No model can be recommended: no answer was graded.", *notes))

    ranked = summarize(df[df["model"].isin(common.columns) & df["id"].isin(common.index)])
    if limits.max_cost is not None and ranked["currency"].nunique() > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one, in banc.toml.")
    ranked["coverage"] = ranked["model"].map(shares(df).count())
    ranked = ranked.sort_values(["accuracy", "coverage", "latency_median_s"], ascending=[False, False, True])
    models: list[Any] = list(ranked.itertuples())
    within = [model for model in models if not limits.missed_by(model)]
    dated = f"As measured on {days(df['measured_at'].min(), df['measured_at'].max())}"
    if not within:
        misses = listed((f"{model.model} ({limits.missed_by(model)})" for model in models), 3)
        verdict = f"{dated}, no model meets the limits ({limits}). The best scores fall short: {misses}."
        return Recommendation(None, False, False, _text(verdict, *notes))
    if models[0].accuracy <= FLOOR:
        verdict = f"{dated}, no model can be recommended: all are at the floor, {percent(models[0].accuracy)} at best."
        return Recommendation(None, False, True, _text(verdict, "Check the questions, or try stronger models.", *notes))

    chosen, proven, why = _choose(within, common, limits.margin)
    cost = f", at {money(chosen.cost_per_1000, chosen.currency)} for 1,000 questions" * (chosen.cost_per_1000 > 0)
    scope = f" within the limits ({limits})" * bool(str(limits))
    verdict = (
        f"{dated}, the recommended model{scope} is {chosen.model}: {chosen.score}/{chosen.total} right "
        f"({percent(chosen.accuracy)}), with a median latency of {seconds(chosen.latency_median_s)}{cost}."
    )
    if models[0].accuracy > within[0].accuracy:
        why += f" {models[0].model} scores higher but misses the limits ({limits.missed_by(models[0])})."
    if len(models) > 1 and models[-1].accuracy >= CEILING:
        why += " All models are at the ceiling: it takes harder questions to tell them apart."
    elif chosen.accuracy < 0.5:
        why += " It still gets most answers wrong."
    return Recommendation(chosen.model, proven, True, _text(verdict, why, *notes))


def common_questions(by_question: pd.DataFrame) -> pd.DataFrame:
    """The shares on the questions that all were graded on, less the models that would leave under half of them."""
    coverage = by_question.count().sort_values(ascending=False, kind="stable")
    models = list(coverage.index[coverage > 0])
    while models and 2 * len(by_question[models].dropna()) < coverage.max():
        models.pop()
    return by_question[models].dropna()


def _choose(within: list[Any], common: pd.DataFrame, margin: float) -> tuple[Any, bool, str]:
    leader, *rivals = within
    if not rivals:
        return leader, False, "There is no other candidate to compare it with."
    alpha = ALPHA / len(rivals)
    pairs = {rival.model: compare_shares(common, leader.model, rival.model, alpha) for rival in rivals}
    # Speed excuses a small loss, but not a model that left unanswered what the leader answered.
    for rival in sorted(rivals, key=lambda rival: rival.latency_median_s):
        is_faster = rival.latency_median_s < leader.latency_median_s and rival.coverage >= leader.coverage
        if is_faster and (loss := pairs[rival.model].high) <= margin:
            return rival, False, (
                f"It is faster than the top scorer, {leader.model} ({percent(leader.accuracy)}, "
                f"{seconds(leader.latency_median_s)}), and the paired interval rules out a loss above "
                f"{100 * loss:.1f} points, within the margin of {100 * margin:g}."
            )  # fmt: skip

    corrected = holm([pair.p_value for pair in pairs.values()])
    unproven = [rival for rival, p_value in zip(rivals, corrected, strict=True) if p_value > ALPHA]
    rival = (unproven or rivals)[0]
    other = f"{rival.model} ({rival.score}/{rival.total}, {seconds(rival.latency_median_s)})"
    if not unproven:
        others = other if len(rivals) == 1 else f"each of the {len(rivals)} other models, the closest being {other},"
        correction = f", corrected for {len(rivals)} comparisons" * (len(rivals) > 1)
        p_value = "p < 0.001" if max(corrected) < 0.001 else f"p = {max(corrected):.3f}"
        return leader, True, f"Its lead over {others} is proven ({p_value}{correction})."
    if rival.accuracy == leader.accuracy:
        ground = "is faster" if leader.coverage == rival.coverage else "has fewer errors"
        return leader, False, f"It has the same score as {other} and {ground}; no lead in quality is proven."
    return leader, False, f"Its lead over {other} is only observed, not proven on {counted(len(common), 'question')}."


def _incomplete_note(df: pd.DataFrame, common: pd.DataFrame) -> str:
    graded = df.groupby("model", sort=False)["ok"].agg(["count", "size"])
    short = [
        f"{model} ({count} of {size} answers graded{', not ranked' * (model not in common)})"
        for model, count, size in graded.itertuples()
        if count < size
    ]
    basis = f"; the ranking rests on the {counted(len(common), 'question')} that all ranked models were graded on"
    return f"This is provisional, as the run is incomplete for {listed(short)}{basis * (not common.empty)}." * bool(
        short
    )


def _text(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def metric_label(metric: str) -> str:
    if metric not in METRICS:
        raise BancError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    return METRICS[metric]


def pareto_front(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows that no other beats on both `accuracy` and the metric, fastest first."""
    ordered = scores.dropna(subset=[metric, "accuracy"])
    ordered = ordered.sort_values([metric, "accuracy"], ascending=[metric != "tokens_per_s", False])
    return ordered[ordered["accuracy"] > ordered["accuracy"].cummax().shift(fill_value=-1)]
