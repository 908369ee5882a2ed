"""Which model to choose, and how sure that is."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from banc.calls.prices import money
from banc.errors import BancError, check_number
from banc.report.wording import counted, days, listed, percent, seconds
from banc.stats import ALPHA, Comparison, compare_shares, holm, shares, summarize

CEILING, FLOOR = 0.9, 0.1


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
            missed.append(f"score {100 * model.accuracy:.3g} %")
        if self.max_latency_s is not None and not model.latency_median_s <= self.max_latency_s:
            missed.append(f"median latency {seconds(model.latency_median_s)}")
        if self.max_cost is not None and not model.cost_per_1000 <= self.max_cost * (1 + 1e-9):
            missed.append(f"cost {money(model.cost_per_1000, model.currency)}")
        return ", ".join(missed)

    def __str__(self) -> str:
        wording = (
            (self.min_accuracy and 100 * self.min_accuracy, "a score of at least {:g} %"),
            (self.max_latency_s, "a median latency of at most {:g} s"),
            (self.max_cost, "a cost of at most {:g} for 1,000 questions"),
        )
        return ", ".join(words.format(limit) for limit, words in wording if limit is not None)


@dataclass(frozen=True)
class Recommendation:
    model: str | None
    limits_met: bool  # by at least one model
    text: str
    proven: bool = False  # its lead over every other model within the limits
    p_values: dict[str, float] = field(default_factory=dict)  # of a proven lead, corrected, by rival


def recommend(df: pd.DataFrame, limits: Limits | None = None, judge_note: str = "") -> Recommendation:
    limits, by_question, summary = limits or Limits(), shares(df), summarize(df)
    if limits.max_cost is not None and summary["currency"].nunique() > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one, in banc.toml.")
    models = _ranked(summary, by_question)
    within = [model for model in models if not limits.missed_by(model)]
    dated = f"As measured on {days(df['measured_at'].min(), df['measured_at'].max())}"
    scope = f" within the limits ({limits})" if str(limits) else ""
    notes = _incomplete_note(summary, models), judge_note

    if not models:
        return Recommendation(None, False, _text("No model can be recommended: no answer was graded.", *notes))
    if not within:
        misses = listed((f"{model.model} ({limits.missed_by(model)})" for model in models), 3)
        verdict = f"{dated}, no model meets the limits ({limits}). The best scores fall short: {misses}."
        return Recommendation(None, False, _text(verdict, *notes))
    if (best := max(model.accuracy for model in within)) <= FLOOR:
        verdict = f"{dated}, no model{scope} can be recommended: all are at the floor, {percent(best)} at best."
        return Recommendation(None, True, _text(verdict, "Check the questions, or try stronger models.", *notes))

    chosen, why, p_values = _choose(within, by_question, limits.margin)
    verdict = f"{dated}, the recommended model{scope} is {_described(chosen)}"
    if chosen.cost_per_1000 > 0:
        verdict += f", at {money(chosen.cost_per_1000, chosen.currency)} for 1,000 questions"
    if models[0] is not within[0] and models[0].accuracy > chosen.accuracy:
        why += f" {models[0].model} scores higher but misses the limits ({limits.missed_by(models[0])})."
    if len(models) > 1 and not p_values and min(model.accuracy for model in models) >= CEILING:
        why += " All models are at the ceiling: it takes harder questions to tell them apart."
    elif chosen.accuracy < 0.5:
        why += " It still gets most answers wrong."
    return Recommendation(chosen.model, True, _text(f"{verdict}.", why, *notes), bool(p_values), p_values)


def _ranked(summary: pd.DataFrame, by_question: pd.DataFrame) -> list[Any]:
    """Best first, by the questions got right: those left without a verdict can only be made up for by a rerun.

    Cutting everyone down to one model's graded questions would let its outage reorder the others.
    """
    enough = summary[2 * summary["questions"] >= max(1, summary["questions"].max())]
    enough = enough.assign(right=enough["model"].map(by_question.sum().round(9)))
    ordered = enough.sort_values(["right", "questions", "latency_median_s"], ascending=[False, False, True])
    return list(ordered.itertuples())


def _choose(within: list[Any], by_question: pd.DataFrame, margin: float) -> tuple[Any, str, dict[str, float]]:
    """The model, the reason, and the p-values of its lead if that is proven."""
    leader, *rivals = within
    if not rivals:
        return leader, "There is no other candidate to compare it with.", {}
    alpha = ALPHA / len(rivals)
    pairs = {rival.model: compare_shares(by_question, leader.model, rival.model, alpha) for rival in rivals}

    # An outage is not a wrong answer: an incomplete model leads if the questions that it did answer prove it.
    for rival in rivals:
        if (pair := pairs[rival.model]).winner == rival.model:
            shared = counted(pair.questions, "question")
            return rival, f"It beats {_described(leader)} on the {shared} that both were graded on.", {}

    # Speed excuses a small loss, but not a model that left unanswered what the leader answered.
    for rival in sorted(rivals, key=lambda rival: rival.latency_median_s):
        is_faster = rival.latency_median_s < leader.latency_median_s and rival.questions >= leader.questions
        if is_faster and (loss := max(0, pairs[rival.model].high)) <= margin:
            ruled_out = f"a loss above {100 * loss:.1f} points, within the margin of {100 * margin:g}"
            return rival, f"It is faster than {_described(leader)}, and the paired interval rules out {ruled_out}.", {}

    p_values = dict(zip(pairs, holm([pair.p_value for pair in pairs.values()]), strict=True))
    if unproven := [rival for rival in rivals if p_values[rival.model] > ALPHA or pairs[rival.model].difference <= 0]:
        return leader, _unproven_lead(leader, unproven[0], pairs[unproven[0].model]), {}
    others, worst = _described(rivals[0]), max(p_values.values())
    evidence = "p < 0.001" if worst < 0.001 else f"p = {worst:.3f}"
    if len(rivals) > 1:
        others = f"each of the {len(rivals)} other models, the closest being {others},"
        evidence += f", corrected for {len(rivals)} comparisons"
    return leader, f"Its lead over {others} is proven ({evidence}).", p_values


def _unproven_lead(leader: Any, rival: Any, pair: Comparison) -> str:
    other, shared = _described(rival), counted(pair.questions, "question")
    if pair.difference > 0:
        return f"Its lead over {other} is only observed, not proven on {shared}."
    if rival.questions != leader.questions or pair.questions != leader.questions:
        return f"{other} does at least as well on the {shared} that both were graded on, and may yet overtake it."
    speed = " and is faster" if leader.latency_median_s < rival.latency_median_s else ""
    return f"It has the same score as {other}{speed}; no lead in quality is proven."


def _described(model: Any) -> str:
    score = f"{model.score}/{model.total} right, {percent(model.accuracy)}"
    return f"{model.model} ({score}, median latency {seconds(model.latency_median_s)})"


def _incomplete_note(summary: pd.DataFrame, ranked: list[Any]) -> str:
    names = {model.model for model in ranked}
    short = [
        f"{name} ({total:,} of {total + errors:,} answers graded{'' if name in names else ', not ranked'})"
        for name, total, errors in summary[["model", "total", "errors"]].itertuples(index=False)
        if errors
    ]
    return f"This is provisional: the run is incomplete for {listed(short)}." if short else ""


def _text(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
