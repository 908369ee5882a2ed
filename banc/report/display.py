"""Shows paragraphs and tables in a notebook, in the reader's language. Text stays text: no markup, link or formula."""

import html
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import publish_display_data

from banc.files import digest
from banc.language import UNKNOWN, _, current_language, day, interval, money, number, percent, points, seconds
from banc.report.page import template

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

    from banc.runs.decision import Decision

HIGHLIGHT = {"background-color": "#0b6fae22", "font-weight": "600"}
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
    "latency_median_s": "Median wait",
    "latency_p95_s": "Wait, 95th percentile",
    "latency_max_s": "Longest wait",
    "ttft_median_s": "First token",
    "tokens_per_s_median": "Tokens/s",
    "timed": "Answers timed",
    "invention_rate": "Invention rate",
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
SHARES = ["accuracy", "accuracy_before", "accuracy_low", "accuracy_high", "invention_rate"]
WAITS = ["latency_median_s", "latency_median_s_before", "latency_p95_s", "latency_max_s", "ttft_median_s"]
_FORMATS: dict[str, Any] = (
    dict.fromkeys(SHARES, percent)
    | dict.fromkeys([*WAITS, "latency_s", "cold_start_s"], seconds)
    | {"difference": points, "measured_at": day}
    | {"p_value": lambda p_value: "< " * (p_value < 0.001) + number(max(p_value, 0.001), 3)}
)


def use_style() -> None:
    """Give Jupyter the look that these outputs have in the page."""
    publish(f"<style>{Path(__file__).with_name('outputs.css').read_text('utf-8')}</style>", "")


def say(*paragraphs: str, kind: str = "") -> None:
    """Show paragraphs. `kind` may be "lead", "warning" or "aside"."""
    if shown := list(filter(None, paragraphs)):
        publish("".join(f'<p class="{kind}">{html.escape(text)}</p>' for text in shown), "\n".join(shown))


def heading(text: str, *paragraphs: str, level: int = 2) -> None:
    publish(f"<h{level}>{html.escape(text)}</h{level}>", text)
    say(*paragraphs)


def show_decision(decision: "Decision") -> None:
    publish(template("decision.html.j2").render(decision=decision), decision.text)


def title(name: str) -> str:
    return _(TITLES[name]) if name in TITLES else name


def out_of(right: Any, graded: Any) -> Any:
    """Write two columns of counts as "12/15"."""
    return right.astype(str) + "/" + graded.astype(str)


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """Give a summary in which the figures that span several columns are texts."""
    return summary.assign(
        **{name: out_of(summary[name], summary["total"]) for name in ("score", "format_ok", "found")},
        interval=list(map(interval, summary["accuracy_low"], summary["accuracy_high"])),
        cost_per_1000=list(map(money, summary["cost_per_1000"], summary["currency"])),
    )


def written(table: pd.DataFrame) -> pd.DataFrame:
    """Give a table of texts, whose columns bear their titles and whose numbers bear their units."""
    formats = dict.fromkeys(table.select_dtypes("number"), number) | _FORMATS
    texts = {name: table[name].map(formats[name], "ignore") for name in table.columns if name in formats}
    return table.assign(**texts).astype(object).fillna(UNKNOWN).rename(columns=title)


def styled(table: pd.DataFrame, formats: Any = None) -> "Styler":
    """Give a Styler that escapes all text, and shows the index if it has a name. `formats` are pandas' formatters."""
    style = table.style.format(formats, na_rep=UNKNOWN, escape="html").set_uuid(digest(table.to_csv())[:8])
    style.format_index(escape="html", axis=0).format_index(escape="html", axis=1)
    return style.hide(names=True).hide(axis=1, names=True) if table.index.name else style.hide()


def shade(share: float) -> str:
    """Give the background of a table's cell: the larger the share, the deeper its colour."""
    return "" if pd.isna(share) else f"background-color: #2b8cce{round(150 * share):02x}"


def show(table: Any, kind: str = "", folded: str = "", most: int = 200, is_open: bool = False) -> None:
    """Show a Styler, or a DataFrame once `written`. `kind` is a class of outputs.css.

    With `folded`, a click on that title opens or closes the table.
    """
    style: Any = styled(written(table)) if isinstance(table, pd.DataFrame) else table
    if style.data.empty:
        return
    markup = f'<div class="table {kind}">{style.hide(style.index[most:]).to_html()}</div>'
    if len(style.data) > most:
        more = _("These are the first {shown} of {count:,} rows.", shown=most, count=len(style.data))
        markup += f'<p class="aside">{more}</p>'
    if folded:
        markup = f"<details{' open' * is_open}><summary>{html.escape(folded)}</summary>{markup}</details>"
    publish(markup, style.data.head(most).to_csv(sep="\t", index=bool(style.index.name), lineterminator="\n"))


def inert(markup: str) -> str:
    """Wrap markup in the classes in which Jupyter leaves `$…$` alone, and makes no link of an address."""
    return f'<div class="banc tex2jax_ignore mathjax_ignore">{markup}</div>'


def publish(markup: str, text: str) -> None:
    """Show markup. Each output states its language, which is how the page learns it."""
    data = {"text/html": inert(markup), "text/plain": text}
    publish_display_data(data, {"lang": current_language()})  # type: ignore[no-untyped-call]
