"""Writes a run's results for other programs and other readers: resultats.json, resultats.md and resultats.xlsx."""

import io
import json
import re
from typing import Any

import pandas as pd
import xlsxwriter  # type: ignore[import-untyped]

from banc.files import refusing_disk_faults, write_whole
from banc.language import _, as_text, clipped, current_language
from banc.options import ReportOptions
from banc.report.display import SHARES, WAITS, readable, title, written
from banc.report.protocol import read_protocol
from banc.runs.decision import Decision
from banc.runs.folder import remember_baseline
from banc.runs.results import COLUMNS, Run

_CELL_CHARS = 32_000  # a spreadsheet's cell holds 32,767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WRITTEN_AS_TEXT = (str, list, tuple, dict)
_WIDE_COLUMNS = ("model", "question", "attendu", "answer", "reason", "departures", "notes")
_NUMBER_FORMATS = dict.fromkeys(SHARES, "0.0%") | dict.fromkeys(WAITS, '0.00" s"')
_FOR_PROGRAMS = ["contender", "name", "case", "version", "judged", "ungraded", "cut_by", "tool_calls", "picked"]
_REPORTED_AT = re.compile(rb'"reported_at": "[^"]*"')


def export(run: Run, decision: Decision, options: ReportOptions) -> None:
    """Write resultats.*. When the results have changed, first remove report.html, which would contradict them."""
    rows = decision.rows[list(dict.fromkeys([*(name for name in COLUMNS if name in decision.rows), options.by]))]
    rows = rows.assign(reasoning=rows["reasoning"].where(rows["document"].isna()))  # it quotes a document at length
    text = json.dumps(_results(run, decision, rows), ensure_ascii=False, allow_nan=False, default=_as_json) + "\n"
    results = text.encode(errors="backslashreplace")  # an answer may end on half an emoji
    files: dict[str, Any] = {"json": results, "md": _markdown(decision), "xlsx": _workbook(decision, rows, options.by)}
    earlier, page = run.folder / "resultats.json", run.folder / "report.html"
    with refusing_disk_faults(page):
        if not earlier.exists() or _REPORTED_AT.sub(b"", earlier.read_bytes()) != _REPORTED_AT.sub(b"", results):
            page.unlink(missing_ok=True)
    for ending, content in files.items():
        write_whole(run.folder / f"resultats.{ending}", content)
    remember_baseline(run.project, run.folder, options)


def _results(run: Run, decision: Decision, rows: pd.DataFrame) -> dict[str, Any]:
    answers = {model: _plain_rows(own) for model, own in rows.groupby("model")}
    p_values = decision.choice.p_values if decision.choice else {}
    choice = {name: getattr(decision, name) for name in ("model", "limits_met", "text", "status")}
    results = {
        "format": 1,
        "protocol": read_protocol(run, decision.rows),
        "recommendation": choice | {"proven": bool(p_values), "p_values": p_values},
        "models": [row | {"answers": answers[row["model"]]} for row in _plain_rows(decision.ranking)],
    }
    if baseline := decision.baseline:
        tables = {name: _plain_rows(getattr(baseline, name)) for name in ("by_model", "by_question", "history")}
        results["baseline"] = {"run": baseline.name, **tables}
    return results


def _plain_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Give the rows as dicts, with None for what is missing."""
    names, values = list(table), table.astype(object).where(table.notna(), None).to_numpy()
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]  # several times faster than to_dict


def _as_json(value: Any) -> str:
    return value.isoformat() if isinstance(value, pd.Timestamp) else str(value)


def _markdown(decision: Decision) -> str:
    figures = ["model", "score", "interval", "latency_median_s", "latency_p95_s", "latency_max_s", "cost_per_1000"]
    page = [_markdown_table(readable(decision.ranking)[[*figures, "notes"]]), *map(markdown_text, decision.paragraphs)]
    if baseline := decision.baseline:
        page += [markdown_text(_("Since the baseline, {run}:", run=baseline.name))]
        page += [_markdown_table(baseline.by_model.drop(columns="difference"))]
    return "\n\n".join(page) + "\n"


def markdown_text(text: str) -> str:
    """Give a text on one line, with nothing that Markdown, HTML or a formula would act on."""
    text = "".join(char if char.isprintable() or char in "\xa0\u202f" else " " for char in text)
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^[#>+-]", lambda mark: "\\" + mark[0], text)
    return re.sub("<(?! )", "&lt;", text.replace("&", "&amp;"))


def _markdown_table(table: pd.DataFrame) -> str:
    texts = written(table)
    rows = [list(map(markdown_text, line)) for line in [texts.columns, *texts.to_numpy()]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _workbook(decision: Decision, rows: pd.DataFrame, by: str) -> bytes:
    """Give the workbook. In English, it has the columns of `df`; in another language, those that have a title."""
    tables = {_("summary"): decision.ranking, _("answers"): rows.drop(columns=_FOR_PROGRAMS, errors="ignore")}
    content, is_english = io.BytesIO(), current_language() == "en"
    with xlsxwriter.Workbook(content, {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, table in tables.items():
            columns = [column for column in table.columns if is_english or title(column) != column or column == by]
            if "status" in table and not is_english:
                table = table.assign(status=table["status"].map(title))
            _add_sheet(book, name, table[columns], str if is_english else title)
    return content.getvalue()


def _add_sheet(book: Any, name: str, table: Any, caption: Any) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    quoted = book.add_format({"quote_prefix": True})  # such a cell is no formula, even once it is edited
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(table.columns) - 1)
    for place, (column, values) in enumerate(table.reset_index(drop=True).items()):
        width = 45 if column in _WIDE_COLUMNS else len(caption(column)) + 5 + 8 * (values.dtype.kind == "M")
        sheet.set_column(place, place, width, book.add_format({"num_format": _NUMBER_FORMATS.get(column, "General")}))
        sheet.write_string(0, place, caption(column), bold)
        for row, value in values.dropna().to_dict().items():
            if not isinstance(value, _WRITTEN_AS_TEXT):
                sheet.write(row + 1, place, value)
            elif value:
                text = _NOT_IN_XML.sub(" ", clipped(as_text(value), _CELL_CHARS))
                sheet.write_string(row + 1, place, text, quoted if text[0] in "=+-@" else None)
