"""Chooses one model among those within the limits, and tests the gaps between them."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from banc.runs.ranking import Candidate, has_same_score, shares_a_cache
from banc.stats import ALPHA, Comparison, compare_shares, holm, shares, sign_flip_p_value, timed

FLOOR = 0.1  # a model that scores no more is never recommended
NOTICED_S, NOTICED_SHARE = 0.1, 0.1  # a wait must be shorter by both for anyone to notice
NEARLY_AS_GOOD = 0.1  # a gap up to this, or up to the margin once proven, leaves a rival worth a thought

Ground = Literal["alone", "unpaired", "proven", "observed", "shared", "open", "equal", "steadier", "cheaper", "faster"]


@dataclass(frozen=True)
class Choice:
    chosen: Candidate
    ground: Ground
    rival: Candidate | None = None  # the one that the ground speaks of
    p_values: dict[str, float] = field(default_factory=dict)  # by rival, if it is proven to beat all other models
    cheaper: Candidate | None = None  # and nearly as good
    faster: Candidate | None = None  # and nearly as good


def choose(within: list[Candidate], rows: pd.DataFrame, margin: float) -> Choice | None:
    """Chooses among the models that meet the limits, which come in the ranking's order."""
    if not any(model.accuracy > FLOOR for model in within):
        return None
    if len(within) == 1:
        return Choice(within[0], "alone")
    by_question = shares(rows)
    waits_s = timed(rows).groupby(["case", "model"])["latency_s"].first().unstack().reindex(columns=by_question.columns)
    choice = _best(within, by_question, waits_s, margin)
    if any(model.source != choice.chosen.source and model.name not in choice.p_values for model in within):
        choice = replace(choice, p_values={})  # to pick some leads out of several would flatter the leader

    near = []
    for model in within:
        pair = compare_shares(by_question, choice.chosen.name, model.name)
        if model is not choice.chosen and pair.difference <= (margin if pair.winner else max(margin, NEARLY_AS_GOOD)):
            near.append(model)
    cheaper = [model for model in near if _is_cheaper(model, choice.chosen)]
    faster = [model for model in near if _is_faster(model, choice.chosen, waits_s)]
    return replace(
        choice,
        cheaper=min(cheaper, key=lambda model: model.cost, default=None),
        faster=min(faster, key=lambda model: model.wait_s, default=None),
    )


def _best(within: list[Candidate], by_question: pd.DataFrame, waits_s: pd.DataFrame, margin: float) -> Choice:
    def against_rivals(model: Candidate) -> dict[str, Comparison]:
        level = ALPHA / (len(within) - 1)
        return {
            each.name: compare_shares(by_question, model.name, each.name, level) for each in within if each is not model
        }

    leader, *rivals = within
    pairs = against_rivals(leader)

    # An outage is not a wrong answer: an incomplete model leads if the questions that it did answer prove it.
    for rival in rivals:
        if pairs[rival.name].winner == rival.name:
            return Choice(rival, "shared", leader, _proven_leads(against_rivals(rival)))

    # Cost and speed excuse a small loss, but not a model that left unanswered what the leader answered.
    as_good = [
        rival
        for rival in rivals
        if rival.questions >= leader.questions
        and (rival.accuracy == leader.accuracy or pairs[rival.name].high <= margin)
    ]
    chosen = _cheapest_then_fastest(leader, as_good, waits_s)
    if chosen is not leader:
        return Choice(chosen, _tie_break(chosen, leader, waits_s), leader, _proven_leads(against_rivals(chosen)))

    p_values = _proven_leads(pairs)
    unbeaten = [rival for rival in rivals if rival.name not in p_values]
    if not unbeaten:
        return Choice(leader, "proven", rivals[0], p_values)
    rival = unbeaten[0]
    if not pairs[rival.name].questions:
        return Choice(leader, "unpaired", rival, p_values)
    if has_same_score(leader, rival):
        return Choice(leader, _tie_break(leader, rival, waits_s), rival, p_values)
    return Choice(leader, "observed" if pairs[rival.name].difference > 0 else "open", rival, p_values)


def _cheapest_then_fastest(leader: Candidate, as_good: list[Candidate], waits_s: pd.DataFrame) -> Candidate:
    """Gives the leader, unless a model that is as good is cheaper or clearly faster.

    Of two cheaper models at one price, the first of the ranking wins, unless the other is clearly faster than it.
    """
    if not all(model.is_unsteady for model in [leader, *as_good]):
        as_good = [model for model in as_good if not model.is_unsteady]
    models = [leader, *as_good]
    cheapest = [model for model in models if not any(_is_cheaper(other, model) for other in models)]
    chosen = next(model for model in cheapest if model is leader or _is_cheaper(model, leader))
    for model in cheapest:
        beats_leader = _is_cheaper(model, leader) or _is_faster(model, leader, waits_s)
        if beats_leader and _is_faster(model, chosen, waits_s):
            chosen = model
    return chosen


def _tie_break(chosen: Candidate, rival: Candidate, waits_s: pd.DataFrame) -> Ground:
    if has_same_score(chosen, rival) and rival.is_unsteady and not chosen.is_unsteady:
        return "steadier"
    if _is_cheaper(chosen, rival):
        return "cheaper"
    return "faster" if _is_faster(chosen, rival, waits_s) else "equal"


def _proven_leads(pairs: dict[str, Comparison]) -> dict[str, float]:
    """Gives the corrected p-value of each lead that is proven, by rival."""
    p_values = dict(zip(pairs, holm([pair.p_value for pair in pairs.values()]), strict=True))
    return {name: p_value for name, p_value in p_values.items() if p_value <= ALPHA and pairs[name].difference > 0}


def _is_cheaper(model: Candidate, other: Candidate) -> bool:
    """Tells whether a model costs less. A cost that is declared, or in another currency, is never lower."""
    if model.is_imported or shares_a_cache(model, other):
        return False
    is_comparable = model.cost == 0 or model.currency == other.currency
    return is_comparable and model.cost < other.cost * (1 - 1e-9)


def _is_faster(model: Candidate, other: Candidate, waits_s: pd.DataFrame) -> bool:
    """Tells whether a model is faster by enough to be noticed, and on too many questions for it to be noise."""
    is_noticed = other.wait_s - model.wait_s >= max(NOTICED_S, NOTICED_SHARE * other.wait_s)
    if model.is_unsteady or shares_a_cache(model, other) or not is_noticed:
        return False
    signs = np.sign((waits_s[other.name] - waits_s[model.name]).dropna().to_numpy())
    return bool(signs.sum() > 0 and sign_flip_p_value(signs) <= ALPHA)


def head_to_head(rows: pd.DataFrame, order: list[str], choice: Choice | None) -> pd.DataFrame:
    """Compares every pair, better model first. P-values are corrected for all pairs, unless the choice proved one."""
    by_question = shares(rows)
    gaps = {(a, b): (by_question[a] - by_question[b]).mean() for a, b in combinations(order, 2)}
    names = [(a, b) if gap >= 0 else (b, a) for (a, b), gap in gaps.items() if pd.notna(gap)]
    pairs, lines = [compare_shares(by_question, a, b) for a, b in names], []
    for pair, p_value in zip(pairs, holm([pair.p_value for pair in pairs]), strict=True):
        if choice and pair.a == choice.chosen.name:
            p_value = min(p_value, choice.p_values.get(pair.b, 1.0))
        is_proven = p_value <= ALPHA
        needed = compare_shares(by_question, pair.a, pair.b, ALPHA / len(pairs)).questions_to_settle or 0
        lines.append(
            {
                "a": pair.a,
                "b": pair.b,
                "proven": is_proven,
                "a_ahead": len(pair.a_ahead),
                "b_ahead": len(pair.b_ahead),
                "difference": pair.difference,
                "difference_low": pair.low,
                "difference_high": pair.high,
                "p_value": p_value,
                "questions_to_settle": np.nan if is_proven else max(needed, pair.questions + 1),
            }
        )
    return pd.DataFrame(lines)
