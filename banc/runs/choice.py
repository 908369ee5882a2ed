"""Ranks the models, chooses one within the limits, and tests the gaps between them."""

from dataclasses import dataclass, field
from itertools import combinations
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from banc.errors import BancError
from banc.language import _, points
from banc.options import ReportOptions
from banc.runs.results import Run
from banc.stats import ALPHA, compare_shares, holm, shares, sign_flip_p_value, summarize, timed

CEILING, FLOOR = 0.9, 0.1
NOTICED_S, NOTICED_SHARE = 0.1, 0.1  # a wait must be shorter by both for anyone to notice
NEARLY_AS_GOOD = 0.1  # a gap up to this, or up to the margin once proven, leaves a rival worth a thought

CACHE_GAP = 0.2  # between the shares of their prompts that two rows of one model took from a cache
DECIDING = ["deciding_wait_s", "deciding_p95_s", "deciding_cost", "cache_group"]

Model = Any  # a row of the table that `rank` gives


@dataclass(frozen=True)
class Choice:
    model: Model
    ground: str  # alone, proven, observed, shared, open, equal, cheaper or faster
    rival: Model = None  # the one that the ground speaks of
    p_values: dict[str, float] = field(default_factory=dict)  # of a proven lead, corrected, by rival
    trade_offs: dict[str, Model] = field(default_factory=dict)  # the `cheaper` and `faster` that are nearly as good


def rank(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Give the summary, best model first, with the waits and the cost that may decide, in the columns `DECIDING`."""
    summary, by_model = summarize(rows).set_index("model"), rows.groupby("model")
    contenders = by_model["contender"].first().map(run.contenders)
    is_alias = contenders.map(attrgetter("is_priced_as_alias"))
    summary = summary.assign(
        incomplete=summary["errors"] > 0,
        imported=by_model["imported"].any(),
        ranked=2 * summary["questions"] >= max(1, summary["questions"].max()),
        cost_estimated=summary["cost_estimated"] | is_alias,
        cached_share=by_model["cached_tokens"].sum() / by_model["input_tokens"].sum(),
    )
    figures = summary[["latency_median_s", "latency_p95_s"]].mask(summary["imported"], axis="index")
    figures["cost"] = summary["cost_per_1000"].mask(is_alias)

    # Whichever row was asked second profits from the other's cache, so none is taken to beat the least cached one.
    figures["group"], servers = np.nan, contenders.map(lambda row: str((row.contender.address, row.contender.model)))
    for group, (_server, cached) in enumerate(summary.loc[summary["ranked"], "cached_share"].dropna().groupby(servers)):
        if cached.max() - cached.min() > CACHE_GAP:
            least_cached = figures.loc[cached.idxmin()].to_numpy()
            figures.loc[cached.index] = np.maximum(figures.loc[cached.index].to_numpy(), least_cached)
            figures.loc[cached.index, "group"] = group
    summary[DECIDING], summary["uneven_cache"] = figures.to_numpy(), figures["group"].notna()

    ties = summary.assign(tie=summary.groupby(["accuracy", "questions"], sort=False, dropna=False).ngroup())
    ties["wait_s"] = ties.groupby("cache_group")["deciding_wait_s"].transform("min").fillna(ties["deciding_wait_s"])
    order = ties.sort_values(["ranked", "tie", "wait_s", "model"], ascending=[False, True, True, True])
    return summary.loc[order.index].reset_index()


def missed_limits(model: Model, options: ReportOptions) -> dict[str, float]:
    """Give the model's figure for each limit that it misses. An unknown figure meets no limit."""
    figures = {
        "min_accuracy": model.accuracy,
        "max_latency_s": model.deciding_wait_s,
        "max_p95_s": model.deciding_p95_s,
        "max_cost": model.deciding_cost,
    }
    return {
        name: figure
        for name, figure in figures.items()
        if (limit := getattr(options, name)) is not None
        and not (limit - figure if name == "min_accuracy" else figure - limit) <= 1e-9
    }


def within_limits(ranking: pd.DataFrame, options: ReportOptions) -> list[Model]:
    if options.max_cost is not None and ranking["currency"].nunique() > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one, in banc.toml.")
    return [model for model in ranking.itertuples() if model.ranked and not missed_limits(model, options)]


def is_cheaper(model: Model, other: Model) -> bool:
    """Tell whether a model costs less. A cost that is declared, or in another currency, is never lower."""
    comparable = not model.imported and (model.deciding_cost == 0 or model.currency == other.currency)
    comparable &= model.cache_group != other.cache_group
    return bool(comparable and model.deciding_cost < other.deciding_cost * (1 - 1e-9))


def is_faster(model: Model, other: Model, waits_s: pd.DataFrame) -> bool:
    """Tell whether a model is faster by enough to be noticed, and on too many questions for it to be noise."""
    gain_s = other.deciding_wait_s - model.deciding_wait_s
    if model.cache_group == other.cache_group or not gain_s >= max(NOTICED_S, NOTICED_SHARE * other.deciding_wait_s):
        return False
    signs = np.sign((waits_s[other.model] - waits_s[model.model]).dropna().to_numpy())
    return bool(signs.sum() > 0 and sign_flip_p_value(signs) <= ALPHA)


def choose(within: list[Model], df: pd.DataFrame, margin: float) -> Choice:
    """Choose among the models that meet the limits, which come in the ranking's order."""
    by_question = shares(df)
    waits_s = timed(df).groupby(["case", "model"])["latency_s"].first().unstack().reindex(columns=by_question.columns)
    chosen, ground, rival, p_values = _best(within, by_question, waits_s, margin)
    pairs = [(model, compare_shares(by_question, chosen.model, model.model)) for model in within if model is not chosen]
    near = [model for model, pair in pairs if pair.difference <= max(margin, 0 if pair.winner else NEARLY_AS_GOOD)]
    trade_offs = {}
    if cheaper := [model for model in near if is_cheaper(model, chosen)]:
        trade_offs["cheaper"] = min(cheaper, key=attrgetter("deciding_cost"))
    if faster := [model for model in near if is_faster(model, chosen, waits_s)]:
        trade_offs["faster"] = min(faster, key=attrgetter("deciding_wait_s"))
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
    """Compare every pair, better model first. P-values are corrected for all pairs, unless the choice proved one."""
    by_question = shares(df)
    gaps = {(a, b): (by_question[a] - by_question[b]).mean() for a, b in combinations(order, 2)}
    names = [(a, b) if gap >= 0 else (b, a) for (a, b), gap in gaps.items() if pd.notna(gap)]
    pairs, rows = [compare_shares(by_question, a, b) for a, b in names], []
    for pair, p_value in zip(pairs, holm([pair.p_value for pair in pairs]), strict=True):
        if choice and pair.a == choice.model.model:
            p_value = min(p_value, choice.p_values.get(pair.b, 1.0))
        is_proven = p_value <= ALPHA
        needed = compare_shares(by_question, pair.a, pair.b, ALPHA / len(pairs)).questions_to_settle or 0
        rows.append(
            {
                "a": pair.a,
                "b": pair.b,
                "lead": _("proven") if is_proven else _("not proven"),
                "a_ahead": len(pair.a_ahead),
                "b_ahead": len(pair.b_ahead),
                "difference": pair.difference,
                "interval": _("{low} to {high}", low=points(pair.low), high=points(pair.high)),
                "p_value": p_value,
                "questions_to_settle": np.nan if is_proven else max(needed, pair.questions + 1),
            }
        )
    return pd.DataFrame(rows)
