"""What each column and each code is called in the reader's language, and how numbers are written in a table."""

from typing import Any

import pandas as pd
from pandas.io.formats.style import Styler

from banc.formats import day, number, percent, points, seconds
from banc.language import N_, _
from banc.report.display import styled

_TITLES = {
    # Of an answer.
    "model": N_("Model"),
    "id": N_("Id"),
    "categorie": N_("Category"),
    "question": N_("Question"),
    "prompt": N_("Wording"),
    "attendu": N_("Expected answer"),
    "repeat": N_("Repeat"),
    "status": N_("Status"),
    "answer": N_("Answer"),
    "ok": N_("Right"),
    "found": N_("Value found"),
    "format_ok": N_("In format"),
    "doubtful": N_("Doubtful"),
    "reason": N_("Reason"),
    "parts": N_("Fields"),
    "reasoning": N_("Reasoning"),
    "note": N_("Reviewer's note"),
    "latency_s": N_("Wait (s)"),
    "ttft_s": N_("Wait for the first token (s)"),
    "first_answer_s": N_("Wait for the answer's first token (s)"),
    "tokens_per_s": N_("Speed (tokens/s)"),
    "input_tokens": N_("Tokens read"),
    "output_tokens": N_("Tokens written"),
    "cost": N_("Cost"),
    "currency": N_("Currency"),
    "measured_at": N_("Date"),
    "document": N_("Document"),
    "reviewed": N_("Reviewed"),
    # Of a model.
    "score": N_("Right answers"),
    "total": N_("Graded answers"),
    "accuracy": N_("Score"),
    "accuracy_low": N_("Low end of the interval"),
    "accuracy_high": N_("High end of the interval"),
    "interval": N_("95 % interval"),
    "errors": N_("No verdict"),
    "latency_median_s": N_("Median wait"),
    "latency_max_s": N_("Longest wait"),
    "ttft_median_s": N_("First token"),
    "tokens_per_s_median": N_("Tokens/s"),
    "timed": N_("Answers timed"),
    "cost_per_1000": N_("Cost of 1,000"),
    "prices": N_("Million tokens, in / out"),
    "notes": N_("Notes"),
    "url": N_("Address"),
    "served_models": N_("Served as"),
    "repeats": N_("Repeats"),
    "concurrency": N_("Calls at once"),
    "cold_start_s": N_("Cold start"),
    "retried": N_("Retried"),
    # Of a comparison.
    "a": N_("Model A"),
    "b": N_("Model B"),
    "lead": N_("Lead of A"),
    "a_ahead": N_("A better on"),
    "b_ahead": N_("B better on"),
    "difference": N_("Gap in points"),
    "p_value": N_("Corrected p"),
    "questions_to_settle": N_("Questions to settle it"),
    "run": N_("Run"),
    "questions": N_("Questions"),
    "accuracy_before": N_("Score before"),
    "latency_median_s_before": N_("Wait before"),
    "change": N_("Change"),
    "answer_before": N_("Answer before"),
    # Codes.
    "broke": N_("Broke"),
    "fixed": N_("Fixed"),
    "edited": N_("Question edited"),
    "failed": N_("Server failed"),
    "answered": N_("Answered"),
    "truncated": N_("Cut off"),
    "refused": N_("Refused"),
    "error": N_("Server failed"),
    "missing": N_("Not asked yet"),
}
_FORMATS: dict[str, Any] = (
    dict.fromkeys(["accuracy", "accuracy_before"], percent)
    | dict.fromkeys(["latency_median_s", "latency_median_s_before", "latency_max_s", "ttft_median_s"], seconds)
    | {"cold_start_s": seconds, "difference": points, "measured_at": day}
    | {"p_value": lambda p_value: "< " * (p_value < 0.001) + number(max(p_value, 0.001), 3)}
)


def title(name: str) -> str:
    return _(_TITLES[name]) if name in _TITLES else name


def titled(table: pd.DataFrame) -> Styler:
    """A Styler whose columns bear their titles, and whose numbers have their units."""
    formats = dict.fromkeys(table.select_dtypes("number"), number) | _FORMATS
    return styled(
        table.rename(columns=title), {title(name): formats[name] for name in table.columns if name in formats}
    )
