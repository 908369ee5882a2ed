"""The report's tables about models."""

from itertools import combinations
from typing import Any

import pandas as pd

from banc.calls.prices import money
from banc.report.choice import Recommendation
from banc.report.wording import UNKNOWN, days, interval, listed, percent, points, seconds
from banc.stats import ALPHA, TIE_GAP, Comparison, compare_shares, holm, shares, summarize


def standings(df: pd.DataFrame) -> pd.DataFrame:
    """The summary, with `incomplete` models last: those graded on fewer questions than another, or on none."""
    summary = summarize(df)
    summary["incomplete"] = summary["questions"] < max(1, summary["questions"].max())
    return summary.sort_values("incomplete", kind="stable", ignore_index=True)


def score_table(summary: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(map(_score_row, summary.itertuples()))


def _score_row(model: Any) -> dict[str, Any]:
    def out_of_total(count: int) -> str:
        return f"{count}/{model.total}" if model.total else UNKNOWN

    counts = (f"{count} {name}" for name in ("truncated", "refused", "doubtful") if (count := getattr(model, name)))
    notes = ["incomplete" if model.errors else "", *counts, model.departures]
    speed = model.tokens_per_s_median
    return {
        "Model": model.model,
        "Score": out_of_total(model.score),
        "Accuracy": percent(model.accuracy),
        "95 % interval": interval(model.accuracy_low, model.accuracy_high),
        "Errors": model.errors,
        "In format": out_of_total(model.format_ok),
        "Base rule": out_of_total(model.found),
        "Median latency": seconds(model.latency_median_s),
        "Maximum latency": seconds(model.latency_max_s),
        "First token": seconds(model.ttft_median_s),
        "Tokens/s": UNKNOWN if pd.isna(speed) else f"{speed:.0f}",
        "Cost of 1,000 questions": money(model.cost_per_1000, model.currency),
        "Measured": days(model.first_measured_at, model.measured_at),
        "Notes": "; ".join(filter(None, notes)),
    }


def head_to_head(df: pd.DataFrame, choice: Recommendation | None = None) -> pd.DataFrame:
    """Every pair, the better observed model first. Corrected for all pairs, unless `choice` has proven it."""
    by_question = shares(df)
    order = by_question.sum().sort_values(ascending=False, kind="stable").index
    pairs = [(a, b) for a, b in combinations(order, 2) if (by_question[a] + by_question[b]).count()]
    pairs = [(a, b) if (by_question[a] - by_question[b]).mean() >= 0 else (b, a) for a, b in pairs]
    alone = [compare_shares(by_question, a, b) for a, b in pairs]
    rows = []
    for pair, p_value in zip(alone, holm([pair.p_value for pair in alone]), strict=True):
        if choice and pair.a == choice.model:
            p_value = min(p_value, choice.p_values.get(pair.b, 1.0))
        gap = f"{points(pair.difference)} ({points(pair.low)} to {points(pair.high)})"
        rows.append(
            {
                "A": pair.a,
                "B": pair.b,
                "Verdict": "A beats B" if p_value <= ALPHA else "not proven",
                "Gap in points (95% interval)": gap,
                "Corrected p": "< 0.001" if p_value < 0.001 else f"{p_value:.3f}",
                "Questions in common": pair.questions,
                "A did better on": _ids(pair.a_ahead),
                "B did better on": _ids(pair.b_ahead),
                "Questions to settle it": "" if p_value <= ALPHA else _to_settle(by_question, pair, len(pairs)),
            }
        )
    return pd.DataFrame(rows)


def _to_settle(by_question: pd.DataFrame, pair: Comparison, pair_count: int) -> str:
    needed = compare_shares(by_question, pair.a, pair.b, ALPHA / pair_count).questions_to_settle
    about = f"about {max(needed or 0, pair.questions + 1):,}"
    return about if pair.difference else f"{about}, for a gap of {100 * TIE_GAP:g} points"


def _ids(ids: list[str]) -> str:
    return f"{len(ids):,}: {listed(map(str, ids), 15)}" if ids else "none"
