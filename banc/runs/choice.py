"""Which model to choose, on what ground, and how sure that is."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from banc.language import _
from banc.options import ReportOptions
from banc.stats import ALPHA, compare_shares, holm, shares, sign_flip_p_value, timed

CEILING, FLOOR = 0.9, 0.1
NOTICED_S, NOTICED_SHARE = 0.1, 0.1  # a wait must be shorter by both for anyone to notice
NEARLY_AS_GOOD = 0.1  # a gap up to this, or up to the margin once proven, leaves a rival worth a thought

Model = Any  # a row of the summary


@dataclass(frozen=True)
class Choice:
    model: Model
    ground: str  # alone, proven, observed, shared, open, equal, cheaper or faster
    rival: Model = None  # the one that the ground speaks of
    p_values: dict[str, float] = field(default_factory=dict)  # of a proven lead, corrected, by rival
    trade_offs: dict[str, Model] = field(default_factory=dict)  # the `cheaper` and `faster` that are nearly as good


def missed_limits(model: Model, options: ReportOptions) -> list[str]:
    """An unknown figure meets no limit."""
    is_met = {
        "min_accuracy": options.min_accuracy is None or model.accuracy >= options.min_accuracy - 1e-9,
        "max_latency_s": options.max_latency_s is None or model.latency_median_s <= options.max_latency_s,
        "max_cost": options.max_cost is None or model.cost_per_1000 <= options.max_cost * (1 + 1e-9),
    }
    return [name for name in is_met if not is_met[name]]


def is_cheaper(model: Model, other: Model) -> bool:
    """Never with a cost that is unknown or only declared, nor across currencies."""
    comparable = not model.imported and (model.cost_per_1000 == 0 or model.currency == other.currency)
    return bool(comparable and model.cost_per_1000 < other.cost_per_1000 * (1 - 1e-9))


def is_faster(model: Model, other: Model, waits_s: pd.DataFrame) -> bool:
    """By enough to be noticed, and on too many questions for it to be noise."""
    saved_s = other.latency_median_s - model.latency_median_s
    if model.imported or not saved_s >= max(NOTICED_S, NOTICED_SHARE * other.latency_median_s):
        return False
    signs = np.sign((waits_s[other.model] - waits_s[model.model]).dropna().to_numpy())
    return bool(signs.sum() > 0 and sign_flip_p_value(signs) <= ALPHA)


def choose(within: list[Model], df: pd.DataFrame, margin: float) -> Choice:
    """`within` holds the models that meet the limits, in the summary's order."""
    waits_s = timed(df).groupby(["case", "model"])["latency_s"].first().unstack()
    by_question = shares(df)
    chosen, ground, rival, p_values = _best(within, by_question, waits_s, margin)
    pairs = [(model, compare_shares(by_question, chosen.model, model.model)) for model in within if model is not chosen]
    near = [model for model, pair in pairs if pair.difference <= max(margin, 0 if pair.winner else NEARLY_AS_GOOD)]
    trade_offs = {}
    if cheaper := [model for model in near if is_cheaper(model, chosen)]:
        trade_offs["cheaper"] = min(cheaper, key=lambda model: model.cost_per_1000)
    if faster := [model for model in near if is_faster(model, chosen, waits_s)]:
        trade_offs["faster"] = min(faster, key=lambda model: model.latency_median_s)
    return Choice(chosen, ground, rival, p_values, trade_offs)


def _best(
    within: list[Model], by_question: pd.DataFrame, waits_s: pd.DataFrame, margin: float
) -> tuple[Model, str, Model, dict[str, float]]:
    leader, *rivals = within
    if not rivals:
        return leader, "alone", None, {}
    pairs = {
        rival.model: compare_shares(by_question, leader.model, rival.model, ALPHA / len(rivals)) for rival in rivals
    }

    # An outage is not a wrong answer: an incomplete model leads if the questions that it did answer prove it.
    if ahead := [rival for rival in rivals if pairs[rival.model].winner == rival.model]:
        return ahead[0], "shared", leader, {}

    # Cost and speed excuse a small loss, but not a model that left unanswered what the leader answered.
    as_good = [leader] + [
        rival
        for rival in rivals
        if rival.questions >= leader.questions
        and (rival.accuracy == leader.accuracy or pairs[rival.model].high <= margin)
    ]
    cheapest = [model for model in as_good if not any(is_cheaper(other, model) for other in as_good)]
    chosen = next(model for model in cheapest if model is leader or is_cheaper(model, leader))
    for model in (model for model in cheapest if is_cheaper(model, leader) or is_faster(model, leader, waits_s)):
        chosen = model if is_faster(model, chosen, waits_s) else chosen

    rival = leader
    if chosen is leader:
        p_values = dict(zip(pairs, holm([pair.p_value for pair in pairs.values()]), strict=True))
        unproven = [name for name, pair in pairs.items() if p_values[name] > ALPHA or pair.difference <= 0]
        if not unproven:
            return leader, "proven", rivals[0], p_values
        rival = next(model for model in rivals if model.model == unproven[0])
        if (rival.accuracy, rival.questions) != (leader.accuracy, leader.questions):
            return leader, "observed" if pairs[rival.model].difference > 0 else "open", rival, {}
    ground = "cheaper" if is_cheaper(chosen, rival) else "faster" if is_faster(chosen, rival, waits_s) else "equal"
    return chosen, ground, rival, {}


def head_to_head(df: pd.DataFrame, order: list[str], choice: Choice | None) -> pd.DataFrame:
    """Every pair, the better observed model first. Corrected for all pairs, unless the choice has proven it."""
    by_question = shares(df)
    gaps = {(a, b): (by_question[a] - by_question[b]).mean() for a, b in combinations(order, 2)}
    names = [(a, b) if gap >= 0 else (b, a) for (a, b), gap in gaps.items() if pd.notna(gap)]
    pairs, rows = [compare_shares(by_question, a, b) for a, b in names], []
    for pair, p_value in zip(pairs, holm([pair.p_value for pair in pairs]), strict=True):
        if choice and pair.a == choice.model.model:
            p_value = min(p_value, choice.p_values.get(pair.b, 1.0))
        needed = np.nan
        if p_value > ALPHA:
            corrected = compare_shares(by_question, pair.a, pair.b, ALPHA / len(pairs))
            needed = max(corrected.questions_to_settle or 0, pair.questions + 1)
        lead = _("proven") if p_value <= ALPHA else _("not proven")
        counts = {"a_ahead": len(pair.a_ahead), "b_ahead": len(pair.b_ahead), "questions_to_settle": needed}
        rows.append(vars(pair) | counts | {"lead": lead, "p_value": p_value})
    columns = ["a", "b", "lead", "a_ahead", "b_ahead", "difference", "low", "high", "p_value", "questions_to_settle"]
    return pd.DataFrame(rows, columns=columns)
