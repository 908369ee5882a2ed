"""Writes a table for a reader: its columns bear titles, and its numbers bear their units."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from banc.report.language import UNKNOWN, Language

# What a reader calls each column and each code.
TITLES = {  # messages
    # Of an answer.
    "model": "Model",
    "id": "Id",
    "categorie": "Category",
    "question": "Question",
    "prompt": "Wording",
    "attendu": "Expected answer",
    "repeat": "Repeat",
    "status": "Status",
    "answer": "Answer",
    "ok": "Right",
    "found": "Value found",
    "format_ok": "In format",
    "doubtful": "Doubtful",
    "reason": "Reason",
    "parts": "Fields",
    "reasoning": "Reasoning",
    "note": "Reviewer's note",
    "latency_s": "Wait (s)",
    "ttft_s": "Wait for the first token (s)",
    "first_answer_s": "Wait for the answer's first token (s)",
    "tokens_per_s": "Speed (tokens/s)",
    "input_tokens": "Tokens read",
    "output_tokens": "Tokens written",
    "cost": "Cost",
    "currency": "Currency",
    "measured_at": "Date",
    "document": "Document",
    "reviewed": "Reviewed",
    # Of a model.
    "score": "Right answers",
    "total": "Graded answers",
    "accuracy": "Score",
    "accuracy_low": "Low end of the interval",
    "accuracy_high": "High end of the interval",
    "interval": "95 % interval",
    "errors": "No verdict",
    "latency_median_s": "Usual wait",
    "latency_p95_s": "95 answers in 100 within",
    "latency_max_s": "Longest wait",
    "ttft_median_s": "First token",
    "tokens_per_s_median": "Tokens/s",
    "timed": "Answers timed",
    "untimed": "Left out",
    "invention_rate": "Invention rate",
    "invention_interval": "95 % interval",
    "invention_doubts": "Doubtful verdicts in it",
    "right": "Right answers",
    "wrong": "Wrong answers",
    "abstained": "Abstained",
    "cost_per_1000": "Cost of 1,000",
    "prices": "Million tokens, in / out",
    "notes": "Notes",
    "url": "Address",
    "served_models": "Served as",
    "repeats": "Repeats",
    "concurrency": "Calls at once",
    "cold_start_s": "Cold start",
    "retried": "Retried",
    # Of a comparison.
    "a": "Model A",
    "b": "Model B",
    "lead": "Lead of A",
    "gap_interval": "95 % interval of the gap",
    "a_ahead": "A better on",
    "b_ahead": "B better on",
    "difference": "Gap in points",
    "p_value": "Corrected p",
    "questions_to_settle": "Questions to settle it",
    "run": "Run",
    "questions": "Questions",
    "accuracy_before": "Score before",
    "latency_median_s_before": "Wait before",
    "answer_before": "Answer before",
    "change": "Change",
    # Codes.
    "broke": "Broke",
    "fixed": "Fixed",
    "edited": "Question edited",
    "failed": "Server failed",
    "answered": "Answered",
    "truncated": "Cut off",
    "refused": "Refused",
    "error": "Server failed",
    "missing": "Not asked yet",
}
SHARES = [
    "accuracy",
    "accuracy_before",
    "accuracy_low",
    "accuracy_high",
    "common_accuracy",
    "invention_rate",
    "in_time",
]


def title(name: str, language: Language) -> str:
    return language.tr(TITLES[name]) if name in TITLES else name


def is_wait(name: str) -> bool:
    """Tells by its name whether a column holds seconds."""
    return name.removesuffix("_before").endswith("_s") and not name.endswith("_per_s")


def written(table: pd.DataFrame, columns: list[str], language: Language) -> pd.DataFrame:
    """Gives these columns as texts, but for those that are all empty."""
    texts = {}
    for name in columns:
        values = _composed(table, name, language)
        if (values.notna() & (values != "")).any():
            texts[name] = values.astype(object).map(_writer(name, values, language), "ignore").fillna(UNKNOWN)
    return pd.DataFrame(texts, table.index)


def _composed(table: pd.DataFrame, name: str, language: Language) -> "pd.Series[Any]":
    """Gives a column, or the texts of a figure that spans several columns of a summary."""

    def count(right: int, total: int) -> str:
        return f"{language.number(right)}/{language.number(total)}"

    def rate(share: float, right: int, total: int) -> str:
        return f"{language.percent(share)} ({count(right, total)})"

    def gap_interval(low: float, high: float) -> str:
        return language.tr("{low} to {high}", low=language.points(low), high=language.points(high))

    recipes: dict[str, tuple[Callable[..., str], list[str]]] = {
        "score": (count, ["score", "total"]),
        "format_ok": (count, ["format_ok", "total"]),
        "found": (count, ["found", "total"]),
        "interval": (language.interval, ["accuracy_low", "accuracy_high"]),
        "invention_rate": (rate, ["invention_rate", "invented", "unanswerable"]),
        "invention_interval": (language.interval, ["invention_low", "invention_high"]),
        "gap_interval": (gap_interval, ["difference_low", "difference_high"]),
        "cost_per_1000": (language.money, ["cost_per_1000", "currency"]),
        "cost": (language.money, ["cost", "currency"]),
    }
    if name not in recipes or any(source not in table for source in recipes[name][1]):
        return table[name]
    write, sources = recipes[name]
    texts = [write(*values) if pd.notna(values[0]) else None for values in table[sources].itertuples(index=False)]
    return pd.Series(texts, table.index, dtype=object)


def _writer(name: str, values: "pd.Series[Any]", language: Language) -> Callable[[Any], str]:
    if values.dtype.kind == "M":
        return language.day
    if values.dtype.kind not in "iuf":
        return lambda value: str(language.translated(value))
    if name in SHARES:
        return language.percent
    if is_wait(name):
        return language.seconds
    if name == "difference":
        return language.points
    if name == "p_value":
        return lambda p_value: language.number(p_value, 3) if p_value >= 0.001 else f"< {language.number(0.001, 3)}"
    if (values.dropna() % 1 == 0).all():
        return language.number
    return lambda value: language.number(value, 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0)
