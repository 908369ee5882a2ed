"""The run's files for other programs and other readers: resultats.json, resultats.md and resultats.xlsx."""

import io
import json
import re
from typing import Any

import pandas as pd

from banc.files import refusing_disk_faults, write_whole
from banc.formats import as_text, clipped, interval, money, percent, seconds
from banc.language import _, current_language
from banc.options import ReportOptions
from banc.report.columns import title
from banc.report.protocol import read_protocol
from banc.runs.baseline import remember_baseline
from banc.runs.decision import Decision
from banc.runs.results import COLUMNS
from banc.runs.run import Run
from banc.stats import each_row

_CELL_CHARS = 32_000  # a spreadsheet's cell holds 32,767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDE_COLUMNS = ("model", "question", "attendu", "answer", "reason", "departures", "notes")
_NUMBER_FORMATS = dict.fromkeys(["accuracy", "accuracy_low", "accuracy_high"], "0.0%") | dict.fromkeys(
    ["latency_median_s", "latency_max_s", "ttft_median_s"], '0.00" s"'
)
_FOR_PROGRAMS = ["contender", "name", "case", "version", "judged", "ungraded", "cut_by", "tool_calls"]


def export(run: Run, decision: Decision, options: ReportOptions) -> None:
    """report.html goes first: it would show older scores than these files."""
    rows = decision.rows[list(dict.fromkeys([*(name for name in COLUMNS if name in decision.rows), options.by]))]
    rows = rows.assign(reasoning=rows["reasoning"].where(rows["document"].isna()))  # it quotes a document at length
    results = json.dumps(_results(run, decision, rows), ensure_ascii=False, allow_nan=False, default=str)
    files: dict[str, str | bytes] = {
        "json": results + "\n",
        "md": _markdown(decision),
        "xlsx": _workbook(decision, rows, options.by),
    }
    with refusing_disk_faults(run.folder / "report.html"):
        (run.folder / "report.html").unlink(missing_ok=True)
    for ending, content in files.items():
        write_whole(run.folder / f"resultats.{ending}", content)
    remember_baseline(run, options.baseline)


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
    """JSON values alone: null for what is missing, ISO text for dates."""
    dates = {
        name: table[name].map(pd.Timestamp.isoformat, "ignore") for name in table.select_dtypes("datetimetz").columns
    }
    return table.assign(**dates).astype(object).where(table.notna(), None).to_dict("records")


def _markdown(decision: Decision) -> str:
    scores = [
        {
            "model": model.model,
            "score": f"{model.score}/{model.total}",
            "interval": interval(model.accuracy_low, model.accuracy_high),
            "latency_median_s": seconds(model.latency_median_s),
            "latency_max_s": seconds(model.latency_max_s),
            "cost_per_1000": money(model.cost_per_1000, model.currency),
            "notes": model.notes,
        }
        for model in each_row(decision.ranking)
    ]
    page = [
        markdown_table(pd.DataFrame(scores)),
        markdown_text(" ".join([decision.headline, *map(str, decision.facts)])),
    ]
    page += map(markdown_text, [*decision.reasons, *decision.warnings, decision.origin])
    if baseline := decision.baseline:
        changes = baseline.by_model[["model", "broke", "fixed", "edited", "failed"]].copy()
        for name, write in (("latency_median_s", seconds), ("accuracy", percent)):
            before, now = (baseline.by_model[column].map(write) for column in (f"{name}_before", name))
            changes.insert(1, name, before + " → " + now)
        page += [markdown_text(_("Since the baseline, {run}:", run=baseline.name)), markdown_table(changes)]
    return "\n\n".join(page) + "\n"


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown, HTML or a formula would act on."""
    text = "".join(char if char.isprintable() or char in "\xa0\u202f" else " " for char in text)
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^[#>+-]", lambda mark: "\\" + mark[0], text)
    return re.sub("<(?! )", "&lt;", text.replace("&", "&amp;"))


def markdown_table(table: pd.DataFrame) -> str:
    lines = [list(map(title, table.columns)), *table.to_numpy().tolist()]
    rows = [[markdown_text(str(value)) for value in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _workbook(decision: Decision, rows: pd.DataFrame, by: str) -> bytes:
    """In English, columns bear their names in `df`, which programs rely on. Another language has those with a title."""
    tables = {_("summary"): decision.ranking, _("answers"): rows.drop(columns=_FOR_PROGRAMS, errors="ignore")}
    content, is_english = io.BytesIO(), current_language() == "en"
    with pd.ExcelWriter(content, engine="xlsxwriter") as writer:
        for name, table in tables.items():
            columns = [column for column in table.columns if is_english or title(column) != column or column == by]
            if "status" in table and not is_english:
                table = table.assign(status=table["status"].map(title))
            header = [_cell(column if is_english else title(column)) for column in columns]
            _add_sheet(writer.book, name, table[columns], header)
            table[columns].map(_cell).to_excel(writer, sheet_name=name, header=header, index=False, freeze_panes=(1, 1))
    return content.getvalue()


def _add_sheet(book: Any, name: str, table: pd.DataFrame, header: list[str]) -> None:
    sheet, quoted = book.add_worksheet(name), book.add_format({"quote_prefix": True})

    def write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> Any:
        """No formula and no link, even once the cell is edited."""
        return sheet.write_string(row, column, text, quoted if text[0] in "=+-@" else None) if text else 0

    sheet.add_write_handler(str, write_text)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    sheet.autofilter(0, 0, len(table), len(header) - 1)
    for place, (column, caption) in enumerate(zip(table.columns, header, strict=True)):
        width = 45 if column in _WIDE_COLUMNS else max(len(caption) + 5, 19 * column.endswith("_at"))
        sheet.set_column(place, place, width, book.add_format({"num_format": _NUMBER_FORMATS.get(column, "General")}))


def _cell(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.tz_localize(None)  # in UTC: a spreadsheet knows no time zone
    if isinstance(value, str | list | dict):
        return _NOT_IN_XML.sub(" ", clipped(as_text(value), _CELL_CHARS)) if value else ""
    return value
