"""The run's files for other programs: resultats.json, resultats.md and resultats.xlsx."""

import io
import json
import re
from dataclasses import asdict
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from banc.paths import PathLike
from banc.report.baseline import Changes
from banc.report.choice import Recommendation
from banc.report.tables import score_table, standings
from banc.report.wording import clipped, expected_text
from banc.runs.folder import existing_run, write_whole

_CELL_CHARS = 32_000  # a spreadsheet's cell holds 32,767
_WIDE_COLUMNS = ("model", "question", "answer", "reason", "departures")
_MARKDOWN_COLUMNS = ["Model", "Score", "95 % interval", "Errors", "Median latency", "Maximum latency", "Notes"]


def export(
    df: pd.DataFrame,
    protocol: dict[str, Any],
    choice: Recommendation,
    folder: PathLike | None = None,
    changes: Changes | None = None,
) -> None:
    path, summary = existing_run(folder), standings(df)
    df = df.assign(reasoning=df["reasoning"].where(df["document"].isna()))  # reasoning quotes a document at length
    answers = {model: _plain_rows(rows) for model, rows in df.groupby("model")}
    models = [row | {"answers": answers[row["model"]]} for row in _plain_rows(summary)]
    results = {"format": 1, "protocol": protocol, "recommendation": asdict(choice), "models": models}
    page = [markdown_table(score_table(summary)[_MARKDOWN_COLUMNS]), markdown_text(choice.text)]
    if changes:
        results["baseline"] = {name: _plain_rows(table) for name, table in changes._asdict().items()}
        page += ["Since the baseline:", markdown_table(changes.by_model)]
    write_whole(path / "resultats.json", json.dumps(results, ensure_ascii=False, indent=1, allow_nan=False) + "\n")
    write_whole(path / "resultats.md", "\n\n".join(page) + "\n")
    write_whole(path / "resultats.xlsx", _workbook({"summary": summary, "answers": df}))


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown, HTML or a formula would act on."""
    text = "".join(char if char.isprintable() else " " for char in text)
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", lambda mark: "\\" + mark[0], text)
    return re.sub("<(?! )", "&lt;", text.replace("&", "&amp;"))


def markdown_table(table: pd.DataFrame) -> str:
    rows = [[markdown_text(str(value)) for value in row] for row in [list(table), *table.to_numpy().tolist()]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _plain_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """JSON values alone: null for what is missing, ISO text for dates."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [
        {name: value.isoformat() if isinstance(value, pd.Timestamp) else value for name, value in row.items()}
        for row in rows
    ]


def _workbook(tables: dict[str, pd.DataFrame]) -> bytes:
    book = Workbook(write_only=True)
    for title, table in tables.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        header = [WriteOnlyCell(sheet, name) for name in table.columns]
        for number, (name, cell) in enumerate(zip(table.columns, header, strict=True), 1):
            sheet.column_dimensions[get_column_letter(number)].width = 45 if name in _WIDE_COLUMNS else len(name) + 6
            cell.font = Font(bold=True)
        sheet.append(header)
        for row in _plain_rows(table):
            sheet.append([_cell(sheet, value) for value in row.values()])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str | list | dict):
        return value
    text = re.sub("[\ufffe\uffff]", " ", ILLEGAL_CHARACTERS_RE.sub(" ", clipped(expected_text(value), _CELL_CHARS)))
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # else a leading `=` makes a formula
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # and it stays text when the cell is edited
    return cell
