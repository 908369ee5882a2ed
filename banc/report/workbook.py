"""Makes resultats.xlsx, in which a text is never a formula, a number or a link."""

import io
import re
from typing import Any

import pandas as pd
import xlsxwriter  # type: ignore[import-untyped]

from banc.message import as_text, clipped
from banc.report.tables import SHARES, TITLES, is_wait, title
from banc.report.wording import WordedDecision

_SETTINGS = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}
_CELL_CHARS = 32_000  # a spreadsheet's cell holds 32,767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WRITTEN_AS_TEXT = (str, list, tuple, dict)
_WIDE_COLUMNS = ("model", "question", "attendu", "answer", "answer_before", "reason", "departures", "notes")
_FOR_PROGRAMS = [
    *("contender", "name", "case", "version", "judged", "ungraded", "cut_by", "tool_calls", "picked"),
    *("sampled", "preselected", "lasting_error"),
]


def workbook(decision: WordedDecision, rows: pd.DataFrame) -> bytes:
    """Give the workbook. In English, it has the columns of `df`; in another language, those that have a title."""
    language, content = decision.language, io.BytesIO()
    tables = {
        language.tr("summary"): decision.ranking,
        language.tr("answers"): rows.drop(columns=_FOR_PROGRAMS, errors="ignore"),
    }
    if decision.baseline:
        changes = decision.baseline.by_question
        tables[language.tr("changes")] = changes.assign(reason=list(map(language.translated, changes["reason"])))
    with xlsxwriter.Workbook(content, _SETTINGS) as book:
        for name, table in tables.items():
            captions = {column: column for column in table.columns}
            if language.code != "en":
                kept = [column for column in table.columns if column in TITLES or column == decision.options.by]
                captions = {column: title(column, language) for column in kept}
                for coded in table.columns.intersection(["status", "change"]):
                    table = table.assign(**{coded: [title(code, language) for code in table[coded]]})
            _add_sheet(book, name, table, captions)
    return content.getvalue()


def _add_sheet(book: Any, name: str, table: pd.DataFrame, captions: dict[str, str]) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    quoted = book.add_format({"quote_prefix": True})  # such a cell is no formula, even once it is edited
    writers = {"b": sheet.write_boolean, "i": sheet.write_number, "f": sheet.write_number, "M": sheet.write_datetime}

    def write_any(row: int, place: int, value: Any) -> None:
        if not isinstance(value, _WRITTEN_AS_TEXT):
            sheet.write(row, place, value)
        elif value:
            text = _NOT_IN_XML.sub(" ", clipped(as_text(value), _CELL_CHARS))
            sheet.write_string(row, place, text, quoted if text[0] in "=+-@" else None)

    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(captions) - 1)
    for place, (column, caption) in enumerate(captions.items()):
        values = table[column].set_axis(range(1, len(table) + 1))
        width = 45 if column in _WIDE_COLUMNS else 18 if values.dtype.kind == "M" else len(caption) + 5
        number_format = "0.0%" if column in SHARES else "0.000" if is_wait(column) else "General"
        sheet.set_column(place, place, width, book.add_format({"num_format": number_format}))
        sheet.write_string(0, place, caption, bold)
        write = writers.get(values.dtype.kind, write_any)  # faster than to ask each cell for its type
        values = values.dropna()
        for row, value in zip(values.index, values.tolist(), strict=True):
            write(row, place, value)
