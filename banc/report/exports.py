"""Writes a run's results for other programs and other readers: resultats.json, resultats.md and resultats.xlsx."""

import json
import re
from typing import Any

import pandas as pd

from banc.errors import BancError
from banc.files import refusing_disk_faults, write_whole
from banc.report.language import Language
from banc.report.protocol import read_protocol
from banc.report.tables import title, written
from banc.report.wording import WordedDecision
from banc.report.workbook import workbook
from banc.runs.columns import COLUMNS
from banc.runs.keeping import keep_report

_REPORTED_AT = re.compile(rb'"reported_at": "[^"]*"')


def export(decision: WordedDecision) -> list[str]:
    """Write resultats.*, and give what the analyst must be told of it.

    When the results have changed, first remove report.html, which would contradict them.
    """
    folder, by = decision.run.folder, decision.options.by
    rows = decision.rows[list(dict.fromkeys([*(name for name in COLUMNS if name in decision.rows), by]))]
    rows = rows.assign(reasoning=rows["reasoning"].where(rows["document"].isna()))  # it quotes a document at length
    text = json.dumps(_results(decision, rows), ensure_ascii=False, allow_nan=False, default=_as_json) + "\n"
    results = text.encode(errors="backslashreplace")  # an answer may end on half an emoji
    markdown, book = _markdown(decision), workbook(decision, rows)

    earlier, page = folder / "resultats.json", folder / "report.html"
    with refusing_disk_faults(page):
        if not earlier.exists() or _REPORTED_AT.sub(b"", earlier.read_bytes()) != _REPORTED_AT.sub(b"", results):
            page.unlink(missing_ok=True)
    write_whole(earlier, results)
    write_whole(folder / "resultats.md", markdown)
    keep_report(decision.run, decision.options)
    try:
        write_whole(folder / "resultats.xlsx", book)
    except BancError:
        return ["resultats.xlsx was not updated. If it is open in Excel, close it, then write the report again."]
    return []


def _results(decision: WordedDecision, rows: pd.DataFrame) -> dict[str, Any]:
    answers = {model: _plain_rows(own) for model, own in rows.groupby("model")}
    choice, baseline = decision.choice, decision.baseline
    p_values = choice.p_values if choice and choice.ground == "proven" else {}
    recommendation = {name: getattr(decision, name) for name in ("model", "limits_met", "text", "status")}
    results = {
        "format": 1,
        "protocol": read_protocol(decision),
        "recommendation": recommendation | {"proven": bool(p_values), "p_values": p_values},
        "models": [row | {"answers": answers[row["model"]]} for row in _plain_rows(decision.ranking)],
    }
    if baseline:
        tables = {name: _plain_rows(getattr(baseline, name)) for name in ("by_model", "by_question", "history")}
        results["baseline"] = {"run": baseline.name, **tables}
    return results


def _plain_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Give the rows as dicts, with None for what is missing."""
    names, values = list(table), table.astype(object).where(table.notna(), None).to_numpy()
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]  # several times faster than to_dict


def _as_json(value: Any) -> str:
    return value.isoformat() if isinstance(value, pd.Timestamp) else str(value)


def _markdown(decision: WordedDecision) -> str:
    language, baseline = decision.language, decision.baseline
    figures = ["model", "score", "interval", "latency_median_s", "latency_p95_s", "latency_max_s", "cost_per_1000"]
    parts = [_markdown_table(decision.ranking, [*figures, "notes"], language), *map(markdown_text, decision.paragraphs)]
    if baseline:
        parts.append(markdown_text(language.tr("Since the baseline, {run}:", run=baseline.name)))
        parts.append(_markdown_table(baseline.by_model, list(baseline.by_model.columns.drop("difference")), language))
    return "\n\n".join(parts) + "\n"


def markdown_text(text: str) -> str:
    """Give a text on one line, with nothing that Markdown, HTML or a formula would act on."""
    text = "".join(char if char.isprintable() or char in "\xa0\u202f" else " " for char in text)
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^[#>+-]", lambda mark: "\\" + mark[0], text)
    return re.sub("<(?! )", "&lt;", text.replace("&", "&amp;"))


def _markdown_table(table: pd.DataFrame, columns: list[str], language: Language) -> str:
    texts = written(table, columns, language)
    titles = [title(name, language) for name in texts.columns]
    rows = [list(map(markdown_text, line)) for line in [titles, *texts.to_numpy()]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
