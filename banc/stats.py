"""Scores, intervals and paired comparisons. The question is the unit: a repeat never counts as a new question."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import contains
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from banc.errors import BancError
from banc.options import METRICS

ALPHA = 0.05
TIE_GAP = 0.05
_POWER = 0.8
_MAX_STEPS = 2520  # any share of up to 10 repeats is a whole number of these
_COUNTED_STATUSES = {"truncated": "truncated", "refused": "refused", "failed": "error", "not_asked": "missing"}
# What a table made by hand is taken to hold, when it has only `model`, `id` and `ok`.
_DEFAULTS: dict[str, Any] = (
    dict.fromkeys([*METRICS, "cost", "currency", "measured_at", "answer", "cut_by", "type"], math.nan)
    | dict.fromkeys(["found", "format_ok", "doubtful", "cost_estimated"], False)
    | {"status": "answered", "repeat": 1, "alone": True, "preselected": True, "departures": ""}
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
    wordings_differ: bool = False  # under some id, the two were not asked the same text


def each_row(table: pd.DataFrame) -> list[Any]:
    """Give the rows as named tuples, whose fields no type checker can know."""
    return list(table.itertuples())


def _distinct(df: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Keep, in each group, the first of the ids that ask and expect the same, and so share a `case`."""
    defaults = {column: default for column, default in _DEFAULTS.items() if column not in df}
    rows = df.assign(**defaults, case=_cases(df), ok=_as_shares(df["ok"]))
    return rows[rows["id"] == rows.groupby([*by, "case"], dropna=False)["id"].transform("first")]


def _as_shares(ok: "pd.Series[Any]") -> "pd.Series[float]":
    """Give 1, 0 or NaN for each verdict. The tests count right answers, so a fraction would name a false winner."""
    others = ok[ok.notna() & ~ok.isin([True, False])]
    if len(others):
        raise BancError(
            f"The column `ok` must hold True, False or nothing, and holds {others.tolist()[0]!r}. "
            "For marks, choose the one that passes, as in df.assign(ok=df.mark >= 0.8)."
        )
    return ok.astype("Float64").astype(float)


def _cases(df: pd.DataFrame) -> "pd.Series[Any]":
    """Name each row's question by its id. Where one model has two questions under one id, add what tells them apart.

    That happens when runs are put end to end. Two models are otherwise paired by id, whatever their wordings.
    """
    cases = df["case"].fillna(df["id"]) if "case" in df else df["id"]
    column = next((name for name in ("version", "question") if name in df), None)
    if column is None or "model" not in df:
        return cases
    versions = df[["model", "id", column]].drop_duplicates()
    shared_ids = versions.loc[versions.duplicated(["model", "id"]), "id"]
    if shared_ids.empty:
        return cases
    is_shared = cases.isin(cases[df["id"].isin(shared_ids)])
    return cases.astype(object).mask(is_shared, cases.astype(str) + " (" + df[column].astype(str) + ")")


def shares(df: pd.DataFrame) -> pd.DataFrame:
    """Give each question's share of right answers, with a column for each model; missing where nothing was graded."""
    rows = _distinct(df, ["model"])
    table = rows.groupby(["case", "model"], sort=False)["ok"].mean().unstack()
    return table.reindex(index=rows["case"].unique(), columns=rows["model"].unique())


def _typical(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the first round, since servers cache prompts, without refusals and answers cut by the budget."""
    is_whole = ~rows["status"].isin(["error", "missing", "refused"]) & ~rows["cut_by"].isin(["budget"])
    is_first: pd.Series[bool] = rows["repeat"] == rows["repeat"].min()
    return rows[is_whole & is_first]


def timed(df: pd.DataFrame) -> pd.DataFrame:
    """Give the rows that waits come from: those of the column `timed`, or else all that were to be asked alone."""
    if "timed" in df:
        return _distinct(df[df["timed"]], ["model"])
    rows = _typical(_distinct(df, ["model"]))
    is_empty = (rows["status"] == "answered") & (rows["answer"].astype("str").str.strip() == "")
    was_alone = rows[["alone", "preselected"]].ne(False).all(axis="columns")
    return rows[was_alone & ~is_empty]


def scores(df: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Give, for each value of these columns, the `score` answers right out of a `total` graded, and the accuracy."""
    cases = _distinct(df, by).groupby([*by, "case"], sort=False, dropna=False)["ok"].agg(["mean", "sum", "count"])
    table = cases.groupby(by, sort=False, dropna=False).agg(
        score=("sum", "sum"), total=("count", "sum"), questions=("mean", "count"), accuracy=("mean", "mean")
    )
    bounds = [wilson(share * count, count) for share, count in zip(table["accuracy"], table["questions"], strict=True)]
    table[["accuracy_low", "accuracy_high"]] = np.reshape(bounds, (-1, 2))
    return table.astype({"score": int}).round({"accuracy": 12})  # so that equal scores are equal


def label_hits(picks: pd.DataFrame, among: str, within: str) -> pd.DataFrame:
    """Give a row for each `label` in the column `among`, which is `ok` if the column `within` holds it too.

    From `expected` to `picked`, the scores of these rows are recalls. The other way round, they are precisions.
    """
    rows = picks.assign(label=picks[among]).explode("label", ignore_index=True).dropna(subset="label")
    return rows.assign(ok=list(map(contains, rows[within], rows["label"])))


def wilson(right: float, count: int) -> tuple[float, float]:
    """Give the 95 % interval of a share. `right` may be fractional, which makes it cautious."""
    if not count:
        return math.nan, math.nan
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre, half = right + z**2 / 2, z * math.sqrt(right * (count - right) / count + z**2 / 4)
    low, high = (centre - half) / (count + z**2), (centre + half) / (count + z**2)
    return 0.0 if right == 0 else low, 1.0 if right == count else high


def summarize(df: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each model, from the one with the most questions right, so that an outage gains nothing."""
    if df.empty:
        raise BancError("There is no row to summarize: check the filter applied to the results.")
    rows, timings = _distinct(df, ["model"]), timed(df).astype(dict.fromkeys(METRICS, float)).groupby("model")
    models = rows.groupby("model", sort=False)
    flags = rows[["found", "format_ok", "doubtful"]].astype("Float64")
    flags = flags.assign(**{name: rows["status"] == status for name, status in _COUNTED_STATUSES.items()})
    figures = {
        **scores(df, ["model"]),
        "errors": models.size() - models["ok"].count(),
        "latency_median_s": timings["latency_s"].median(),
        "latency_p95_s": timings["latency_s"].quantile(0.95),
        "latency_max_s": timings["latency_s"].max(),
        "ttft_median_s": timings["ttft_s"].median(),
        "first_answer_median_s": timings["first_answer_s"].median(),
        "tokens_per_s_median": timings["tokens_per_s"].median(),
        "timed": timings["latency_s"].count().reindex(rows["model"].unique(), fill_value=0),
        **flags.groupby(rows["model"]).sum().astype(int),
        **_inventions(rows),
        **_costs(rows),
        "cost_estimated": models["cost_estimated"].any(),
        "first_measured_at": models["measured_at"].min(),
        "measured_at": models["measured_at"].max(),
        "departures": models["departures"].agg(_distinct_parts),
    }
    summary = pd.DataFrame(figures, index=pd.Index(rows["model"].unique(), name="model")).reset_index()
    merit = summary.assign(right=(summary["accuracy"] * summary["questions"]).round(6))
    order = merit.sort_values(["right", "questions", "latency_median_s"], ascending=[False, False, True]).index
    return summary.loc[order].reset_index(drop=True)


def _inventions(rows: pd.DataFrame) -> dict[str, Any]:
    """Give the share of `abstention` questions answered anyway. An empty answer is wrong, but invents nothing."""
    rows = rows[(rows["type"] == "abstention") & rows["ok"].notna()]
    table = scores(rows.assign(ok=(rows["ok"] == 0) & (rows["answer"] != "")), ["model"])
    names = {"invention_rate": "accuracy", "invention_low": "accuracy_low", "invention_high": "accuracy_high"}
    return {name: table[column] for name, column in names.items()}


def _costs(rows: pd.DataFrame) -> dict[str, Any]:
    """Give each model's costs, which are unknown if it was billed in several currencies."""
    rows = rows[rows.groupby("model")["currency"].transform("nunique") < 2].astype({"cost": float})
    models = rows.groupby("model")
    return {
        "cost": models["cost"].sum(min_count=1),
        "cost_per_1000": 1000 * _typical(rows).groupby("model")["cost"].mean(),
        "currency": models["currency"].first(),
    }


def _distinct_parts(texts: "pd.Series[str]") -> str:
    return "; ".join(dict.fromkeys(part for text in texts.dropna().unique() for part in text.split("; ") if part))


def compare(df: pd.DataFrame, a: str, b: str) -> Comparison:
    """Compare this pair alone, on the ids that both were graded on."""
    by_question = shares(df)
    for name in (a, b):
        if name not in by_question:
            raise BancError(f"{name!r} is not in these results, whose models are {', '.join(by_question.columns)}.")
    if set(df.loc[df["model"] == a, "id"]).isdisjoint(df.loc[df["model"] == b, "id"]):
        raise BancError(
            f"{a} and {b} share no id, so their answers cannot be paired. If they were asked the same cases, state "
            'the ids, as in load_questions(…, id="{{Numéro}}"), and measure again: the answers are reused.'
        )
    return replace(compare_shares(by_question, a, b), wordings_differ=_wordings_differ(df, a, b))


def _wordings_differ(df: pd.DataFrame, a: str, b: str) -> bool:
    if "question" not in df:
        return False
    first, second = (df[df["model"] == name].groupby("id")["question"].agg(set) for name in (a, b))
    return any(first[id_] != second[id_] for id_ in first.index.intersection(second.index))


def compare_shares(by_question: pd.DataFrame, a: str, b: str, alpha: float = ALPHA) -> Comparison:
    gaps = (by_question[a] - by_question[b]).dropna().round(12)
    if gaps.empty:
        return Comparison(a, b, 0, math.nan, -1.0, 1.0, 1.0, None, [], [], None)
    difference, p_value = round(float(gaps.mean()), 9), sign_flip_p_value(gaps.to_numpy())
    low, high = _tango_interval(float(gaps[gaps > 0].sum()), float(-gaps[gaps < 0].sum()), len(gaps), alpha)
    if p_value <= alpha:
        winner = a if difference > 0 else b
    else:  # the interval is approximate: it must not claim what the exact test does not
        winner = None
        low, high = min(low, 0.0), max(high, 0.0)
    ahead, behind = gaps.index[gaps > 0].tolist(), gaps.index[gaps < 0].tolist()
    needed = _questions_needed(float((gaps**2).mean()), difference, alpha)
    return Comparison(a, b, len(gaps), difference, low, high, p_value, winner, ahead, behind, needed)


def holm(p_values: list[float]) -> list[float]:
    """Correct p-values so that the chance of any false winner among them all stays under the level."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [min(1.0, float(value)) for value in corrected[np.argsort(order)]]


def sign_flip_p_value(gaps: np.ndarray) -> float:
    """Give the chance of so large a lead if each gap could as well go the other way: with no repeat, McNemar's."""
    scale = math.lcm(*(Fraction(gap).limit_denominator(_MAX_STEPS).denominator for gap in set(gaps.tolist())))
    steps = np.rint(gaps * min(scale, _MAX_STEPS)).astype(int)
    if not steps.any():
        return 1.0
    steps //= np.gcd.reduce(steps)
    # The chance of each total that one side could collect, from its Fourier transform: a factor for each gap.
    length = int(np.abs(steps).sum()) + 1
    turns = np.exp(-2j * np.pi * np.fft.rfftfreq(length))
    factors = [((1 + turns**size) / 2) ** count for size, count in Counter(np.abs(steps)).items()]
    chances = np.fft.irfft(np.prod(factors, axis=0), length)
    lesser_total = min(steps[steps > 0].sum(), -steps[steps < 0].sum())
    return round(float(np.clip(2 * chances[: lesser_total + 1].sum(), 0, 1)), 10)


def _tango_interval(gained: float, lost: float, count: int, alpha: float) -> tuple[float, float]:
    """Give Tango's score interval for a paired difference, which stays wide when there is no disagreement."""
    z = NormalDist().inv_cdf(1 - alpha / 2)

    def upper_bound(gained: float, lost: float) -> float:
        def margin(gap: float) -> float:
            linear = (2 * count - gained + lost) * gap - gained - lost
            loss_rate = (math.sqrt(max(0, linear**2 + 8 * count * lost * gap * (1 - gap))) - linear) / (4 * count)
            return gained - lost - count * gap + z * math.sqrt(max(0, count * (2 * loss_rate + gap * (1 - gap))))

        low, high = (gained - lost) / count, 1.0
        while high - low > 1e-12:
            middle = (low + high) / 2
            low, high = (middle, high) if margin(middle) > 0 else (low, middle)
        return high

    return -upper_bound(lost, gained), upper_bound(gained, lost)


def _questions_needed(mean_square: float, difference: float, alpha: float) -> int:
    """Give the usual sample size of a paired test, for 4 chances in 5 of proving this difference."""
    if not difference:
        mean_square, difference = max(mean_square, TIE_GAP), TIE_GAP
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(_POWER)
    spread = z_alpha * math.sqrt(mean_square) + z_power * math.sqrt(max(0, mean_square - difference**2))
    # The last term is a continuity correction: the exact test is stricter than the normal one.
    return math.ceil((spread / difference) ** 2 + 2 / abs(difference))
