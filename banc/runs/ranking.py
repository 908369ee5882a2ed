"""Ranks the models, and says which of their figures may decide and which limits they miss."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from banc.options import ReportOptions
from banc.runs.results import Run
from banc.runs.rows import Row
from banc.stats import each_row, scores, summarize

MOST_RETRIED = 0.05  # of a model's answers; above it, its waits hide too many failures
CACHE_GAP = 0.2  # between the shares of their prompts that two rows of one model took from a cache
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Candidate:
    """A model, with the figures that may decide. One that may not is NaN, which wins nothing and meets no limit."""

    name: str
    source: tuple[str, str]  # the model behind the row, which its other wordings and settings share
    questions: int  # that it was graded on
    accuracy: float
    strict_accuracy: float  # in which a failure that a rerun cannot mend is a wrong answer
    strict_accuracy_low: float
    wait_s: float
    p95_s: float
    cost: float
    currency: str | None
    is_ranked: bool
    is_imported: bool
    is_unsteady: bool  # too many of its answers took a retry
    has_uneven_cache: bool = False  # with the other rows of its source


def rank(run: Run, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Candidate]]:
    """Gives the summary and the candidates, both with the best model first."""
    summary = _summary(run, rows)
    strict = summary
    if rows["lasting_error"].any():
        strict = scores(rows.assign(ok=rows["ok"].mask(rows["lasting_error"], False)), ["model"])
    candidates = [
        Candidate(
            name=model.Index,
            source=_source(run, rows, model.Index),
            questions=model.questions,
            accuracy=model.accuracy,
            strict_accuracy=strict["accuracy"][model.Index],
            strict_accuracy_low=strict["accuracy_low"][model.Index],
            wait_s=math.nan if model.imported else model.latency_median_s,
            p95_s=math.nan if model.imported or model.unsteady else model.latency_p95_s,
            cost=math.nan if model.priced_as_alias else model.cost_per_1000,
            currency=model.currency if isinstance(model.currency, str) else None,
            is_ranked=model.ranked,
            is_imported=model.imported,
            is_unsteady=model.unsteady,
        )
        for model in each_row(summary)
    ]
    candidates = _in_order([_without_cache_gain(each, candidates, summary["cached_share"]) for each in candidates])
    summary = summary.loc[[each.name for each in candidates]].reset_index()
    return summary.assign(uneven_cache=[each.has_uneven_cache for each in candidates]), candidates


def measured_rows(run: Run, rows: pd.DataFrame, model: str) -> list[Row]:
    """Gives the rows of the run that a model's lines come from: one, unless the analyst made the model herself."""
    ids = rows.loc[rows["model"] == model, "contender"].unique()
    return [run.contenders[id_] for id_ in ids if id_ in run.contenders]


def missed_limits(model: Candidate, options: ReportOptions) -> dict[str, float]:
    """Gives a ranked model's figure for each limit that it misses."""
    missed = {}
    if options.min_accuracy is not None and model.strict_accuracy < options.min_accuracy - _ROUNDING:
        missed["min_accuracy"] = model.strict_accuracy
    for name, figure in {"max_latency_s": model.wait_s, "max_p95_s": model.p95_s, "max_cost": model.cost}.items():
        limit = getattr(options, name)
        if limit is not None and (math.isnan(figure) or figure > limit + _ROUNDING):
            missed[name] = figure
    return missed


def within_limits(candidates: list[Candidate], options: ReportOptions) -> list[Candidate]:
    return [model for model in candidates if model.is_ranked and not missed_limits(model, options)]


def _summary(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Gives `summarize` by model, with the counts that a reader must know beside a score."""
    summary = summarize(rows).set_index("model")
    # As in the score, questions that are the same count once.
    lines = rows[rows["id"] == rows.groupby(["model", "case"], dropna=False)["id"].transform("first")]
    has_text = lines["answer"].fillna("").str.strip() != ""
    is_unanswerable = (lines["type"] == "abstention") & lines["ok"].notna()
    is_sampled = lines["sampled"] & (lines["status"] != "missing")
    flags = {
        "asked": lines["status"] != "missing",
        "retried": lines["retried"],
        "empty_replies": (lines["status"] == "answered") & ~has_text,
        "lasting_errors": lines["lasting_error"],
        "sampled": is_sampled,
        "not_alone": is_sampled & ~lines["alone"] & (lines["status"] != "error"),
        "unanswerable": is_unanswerable,
        "invented": is_unanswerable & ~lines["ok"].fillna(True) & has_text,
        "invention_doubts": is_unanswerable & lines["doubtful"],
    }
    counts = pd.DataFrame(flags).groupby(lines["model"]).sum().astype(int)
    totals = rows.groupby("model")[["cached_tokens", "input_tokens", "imported"]].sum()
    is_alias = [any(row.is_priced_as_alias for row in measured_rows(run, rows, model)) for model in summary.index]
    return summary.assign(
        **{name: counts[name] for name in flags},
        unsteady=counts["retried"] > MOST_RETRIED * counts["asked"],
        incomplete=summary["errors"] > 0,
        imported=totals["imported"] > 0,
        ranked=2 * summary["questions"] >= max(1, summary["questions"].max()),
        priced_as_alias=is_alias,
        cost_estimated=summary["cost_estimated"] | pd.Series(is_alias, summary.index),
        cached_share=totals["cached_tokens"] / totals["input_tokens"],
    )


def _source(run: Run, rows: pd.DataFrame, model: str) -> tuple[str, str]:
    measured = measured_rows(run, rows, model)
    if len(measured) != 1:
        return "", model
    contender = measured[0].contender
    return contender.address, contender.model if contender.is_server else contender.name


def _without_cache_gain(model: Candidate, candidates: list[Candidate], cached: "pd.Series[float]") -> Candidate:
    """The row that was asked second profits from the other's cache, so none is taken to beat the least cached one."""
    cached = cached.dropna()
    kin = [each for each in candidates if each.source == model.source and each.is_ranked and each.name in cached]
    shares = [cached[each.name] for each in kin]
    if model not in kin or max(shares) - min(shares) <= CACHE_GAP:
        return model
    least_cached = min(kin, key=lambda each: cached[each.name])
    return replace(
        model,
        wait_s=np.maximum(model.wait_s, least_cached.wait_s),  # unlike max, it keeps an unknown figure unknown
        p95_s=np.maximum(model.p95_s, least_cached.p95_s),
        cost=np.maximum(model.cost, least_cached.cost),
        has_uneven_cache=True,
    )


def _in_order(candidates: list[Candidate]) -> list[Candidate]:
    """Keeps the order of the scores. On equal ones, the steady models come first, then the faster ones."""

    def place(model: Candidate) -> tuple[bool, int, bool, float, str]:
        tied_places = [
            index for index, other in enumerate(candidates) if other is model or has_same_score(model, other)
        ]
        wait_s = min(other.wait_s for other in candidates if other is model or shares_a_cache(model, other))
        if math.isnan(wait_s):
            wait_s = math.inf
        return not model.is_ranked, tied_places[0], model.is_unsteady, wait_s, model.name

    return sorted(candidates, key=place)


def has_same_score(model: Candidate, other: Candidate) -> bool:
    return model.accuracy == other.accuracy and model.questions == other.questions


def shares_a_cache(model: Candidate, other: Candidate) -> bool:
    return model.has_uneven_cache and other.has_uneven_cache and model.source == other.source
