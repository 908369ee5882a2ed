"""Scores, intervals and paired comparisons. The question is the unit: a repeat never counts as a new question."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from banc.errors import BancError

ALPHA = 0.05
TIE_GAP = 0.05
_POWER = 0.8
_MAX_STEPS = 2520  # any share of up to 10 repeats is a whole number of these
_OPTIONAL_COLUMNS = (
    *("status", "found", "format_ok", "doubtful", "latency_s", "ttft_s", "first_answer_s", "tokens_per_s"),
    *("cost", "currency", "measured_at", "departures"),
)


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    questions: int  # on which both were graded
    difference: float  # accuracy of a, less that of b
    low: float
    high: float
    p_value: float
    winner: str | None  # None if unproven
    a_ahead: list[str]  # ids of the questions
    b_ahead: list[str]
    questions_to_settle: int | None  # in all, to prove the difference seen, or one of TIE_GAP when there is none


def shares(df: pd.DataFrame) -> pd.DataFrame:
    """Each question's share of right answers, with a column for each model; missing where nothing was graded."""
    table = df.assign(ok=df["ok"].astype("Float64").astype(float)).groupby(["id", "model"], sort=False)["ok"].mean()
    return table.unstack().reindex(index=df["id"].unique(), columns=df["model"].unique())


def timed(df: pd.DataFrame) -> pd.DataFrame:
    """The rows whose timings count: the first round, since servers cache prompts, and no refusal, which is quick."""
    first_round = df["repeat"] == df["repeat"].min() if "repeat" in df else True
    return df[first_round & ~df["status"].isin(["error", "missing", "refused"])]


def wilson(right: float, count: int) -> tuple[float, float]:
    """The 95 % interval. `right` may be fractional, which makes it cautious."""
    if not count:
        return math.nan, math.nan
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre, half = right + z**2 / 2, z * math.sqrt(right * (count - right) / count + z**2 / 4)
    low, high = (centre - half) / (count + z**2), (centre + half) / (count + z**2)
    return 0.0 if right == 0 else low, 1.0 if right == count else high


def summarize(df: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, best first."""
    if df.empty:
        raise BancError("There is no row to summarize: check the filter applied to the results.")
    df = df.assign(**{column: math.nan for column in _OPTIONAL_COLUMNS if column not in df})
    by_question = shares(df)
    rows = [_summary(str(name), rows, by_question[name].dropna()) for name, rows in df.groupby("model", sort=False)]
    summary = pd.DataFrame(rows).sort_values(["accuracy", "errors", "latency_median_s"], ascending=[False, True, True])
    return summary.reset_index(drop=True)


def _summary(model: str, rows: pd.DataFrame, question_shares: "pd.Series[float]") -> dict[str, Any]:
    total, timings = int(rows["ok"].notna().sum()), timed(rows)
    low, high = wilson(question_shares.sum(), len(question_shares))
    currencies = rows["currency"].dropna().unique()
    costs = rows["cost"].dropna() if len(currencies) < 2 else rows["cost"][:0]
    first_costs = timings["cost"][timings.index.isin(costs.index)].dropna()
    departures = (part for text in rows["departures"].dropna().unique() for part in text.split("; ") if part)
    return {
        "model": model,
        "score": int(rows["ok"].sum()),
        "total": total,
        "errors": len(rows) - total,
        "accuracy": round(question_shares.mean(), 12),  # so that equal scores are equal
        "accuracy_low": low,
        "accuracy_high": high,
        "latency_median_s": _median(timings["latency_s"]),
        "latency_max_s": timings["latency_s"].max(),
        "ttft_median_s": _median(timings["ttft_s"]),
        "first_answer_median_s": _median(timings["first_answer_s"]),
        "tokens_per_s_median": _median(timings["tokens_per_s"]),
        "questions": len(question_shares),
        **{status: int((rows["status"] == status).sum()) for status in ("truncated", "refused")},
        **{column: int(rows[column].sum()) for column in ("found", "format_ok", "doubtful")},
        "cost": costs.sum(min_count=1),
        "cost_per_1000": 1000 * first_costs.mean(),
        "currency": currencies[0] if len(currencies) == 1 else None,
        "first_measured_at": rows["measured_at"].min(),
        "measured_at": rows["measured_at"].max(),
        "departures": "; ".join(dict.fromkeys(departures)),
    }


def _median(values: "pd.Series[float]") -> float:
    return float(values.median()) if values.notna().any() else math.nan


def compare(df: pd.DataFrame, a: str, b: str) -> Comparison:
    """This pair alone, on the questions that both were graded on."""
    by_question = shares(df)
    if unknown := [name for name in (a, b) if name not in by_question]:
        raise BancError(f"{unknown[0]!r} is not in these results, whose models are {', '.join(by_question.columns)}.")
    return compare_shares(by_question, a, b)


def compare_shares(by_question: pd.DataFrame, a: str, b: str, alpha: float = ALPHA) -> Comparison:
    gaps = (by_question[a] - by_question[b]).dropna().round(12)
    if gaps.empty:
        return Comparison(a, b, 0, math.nan, -1.0, 1.0, 1.0, None, [], [], None)
    difference, p_value = round(float(gaps.mean()), 9), _sign_flip_p_value(gaps.to_numpy())
    low, high = _tango_interval(gaps[gaps > 0].sum(), -gaps[gaps < 0].sum(), len(gaps), alpha)
    winner = None if p_value > alpha else a if difference > 0 else b
    if winner is None:  # the interval is approximate: it must not claim what the exact test does not
        low, high = min(low, 0.0), max(high, 0.0)
    ahead, behind = list(gaps.index[gaps > 0]), list(gaps.index[gaps < 0])
    needed = _questions_needed(float((gaps**2).mean()), difference, alpha)
    return Comparison(a, b, len(gaps), difference, low, high, p_value, winner, ahead, behind, needed)


def holm(p_values: list[float]) -> list[float]:
    """P-values corrected so that the chance of any false winner among them all stays under the level."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [min(1.0, float(value)) for value in corrected[np.argsort(order)]]


def _sign_flip_p_value(gaps: np.ndarray) -> float:
    """The chance of so large a lead if each gap could as well go the other way. With no repeat, exact McNemar."""
    from scipy import signal, stats  # a second to import, which `measure` need not pay

    scale = math.lcm(*(Fraction(gap).limit_denominator(_MAX_STEPS).denominator for gap in set(gaps.tolist())))
    steps = np.rint(gaps * min(scale, _MAX_STEPS)).astype(int)
    if not steps.any():
        return 1.0
    steps //= np.gcd.reduce(steps)
    chances: np.ndarray = np.ones(1)  # of each total that one side could collect
    for size, count in Counter(np.abs(steps[steps != 0])).items():
        spread = np.zeros(size * count + 1)
        spread[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = signal.convolve(chances, spread)
    lesser_total = min(steps[steps > 0].sum(), -steps[steps < 0].sum())
    return float(np.clip(2 * chances[: lesser_total + 1].sum(), 0, 1))


def _tango_interval(gained: float, lost: float, count: int, alpha: float) -> tuple[float, float]:
    """Tango's score interval for a paired difference: Wilson's counterpart, which stays wide with no disagreement."""
    from scipy.optimize import brentq

    z = NormalDist().inv_cdf(1 - alpha / 2)

    def upper_bound(gained: float, lost: float) -> float:
        def margin(gap: float) -> float:
            linear = (2 * count - gained + lost) * gap - gained - lost
            loss_rate = (math.sqrt(max(0, linear**2 + 8 * count * lost * gap * (1 - gap))) - linear) / (4 * count)
            return gained - lost - count * gap + z * math.sqrt(max(0, count * (2 * loss_rate + gap * (1 - gap))))

        start = (gained - lost) / count + 1e-9
        return 1.0 if start >= 1 else float(brentq(margin, start, 1))

    return -upper_bound(lost, gained), upper_bound(gained, lost)


def _questions_needed(mean_square: float, difference: float, alpha: float) -> int:
    """The usual sample size of a paired test, for 4 chances in 5 of proving this difference."""
    if not difference:
        mean_square, difference = max(mean_square, TIE_GAP), TIE_GAP
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(_POWER)
    spread = z_alpha * math.sqrt(mean_square) + z_power * math.sqrt(max(0, mean_square - difference**2))
    # The last term is a continuity correction: the exact test is stricter than the normal one.
    return math.ceil((spread / difference) ** 2 + 2 / abs(difference))
