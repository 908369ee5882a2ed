"""Excel workbooks: read a sheet as the analyst sees it, and write a shipped set that is pleasant to edit."""

import re
import warnings
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import REL_NS

from banc.errors import BancError
from banc.files import PathLike
from banc.grading.validation import key_kinds
from banc.message import as_text, listed
from banc.question import Question
from banc.questions.cells import Formatted, error_cell
from banc.questions.spreadsheet import (
    Header,
    Holds,
    Sheet,
    Wanted,
    check_unpacked_size,
    find_header,
    letters,
    new_sheet,
)


def workbook_sheet(path: Path, wanted: Wanted) -> Sheet:
    """Read the sheet that is named, or else the one visible sheet that has the needed columns."""
    data = BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles, which are not read
            check_unpacked_size(ZipFile(data))
            sheets = _sheets(data, data_only=True)
            name, header = _choose_sheet(sheets, wanted)
            return new_sheet(header.cells, islice(_rows(sheets[name], data, header.number), header.number, None))
    except (BancError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file causes
        raise BancError(
            f"it cannot be opened as a workbook ({type(error).__name__}): save it again as .xlsx, with no password."
        ) from error


def _choose_sheet(sheets: dict[str, Any], wanted: Wanted) -> tuple[str, Header]:
    if wanted.sheet and wanted.sheet not in sheets:
        raise BancError(f"`sheet` must be one of {listed(map(repr, sheets))}, not {wanted.sheet!r}.")
    names = [wanted.sheet] if wanted.sheet else [name for name in sheets if sheets[name].sheet_state == "visible"]
    headers = {name: find_header(sheets[name].values, wanted) for name in names}
    best = max(names, key=lambda name: headers[name].fit)
    rivals = [name for name in names if headers[name].holds is headers[best].holds]
    if headers[best].holds is not Holds.TOO_FEW and len(rivals) > 1:
        raise BancError(
            f"the sheets {listed(map(repr, rivals))} all hold questions: name one under "
            f'[questions.NAME] in banc.toml, as in sheet = "{best}".'
        )
    return best, headers[best]


def _sheet_xml(archive: ZipFile, title: str) -> str:
    """Give the source of a sheet, since read-only mode tells nothing of merged cells and formulas."""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    link_id = next(sheet.get(f"{{{REL_NS}}}id") for sheet in sheets if sheet.get("name") == title)
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}").decode()


def _sheets(data: BytesIO, data_only: bool) -> dict[str, Any]:
    """Open the sheets in read-only mode, which leaves aside the other sheets' cells, charts and pivot tables."""
    sheets: list[Any] = load_workbook(data, read_only=True, data_only=data_only).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # the size that a file declares can be wrong, either way
    return {sheet.title: sheet for sheet in sheets}


def _rows(sheet: Any, data: BytesIO, header_number: int) -> Iterator[tuple[int, list[Any]]]:
    """Give the numbered rows. A cell that is merged down over several of them counts for each."""
    archive = ZipFile(data)
    source = _sheet_xml(archive, sheet.title)
    merged = map(CellRange, re.findall(r"""mergeCell\s+ref=["']([A-Z\d:]+)""", source))
    last_rows = {(each.min_row, each.min_col - 1): each.max_row for each in merged if each.min_row > header_number}
    formulas = _sheets(data, data_only=False)[sheet.title].values if re.search("[<:]f[ >]", source) else ()
    # A script that writes formulas stores 0 or nothing for them, and asks the spreadsheet to compute them.
    unset = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
    spreading: dict[int, tuple[int, Any]] = {}  # by column: the last row covered, and the value
    for number, (cells, written) in enumerate(zip_longest(sheet.rows, formulas, fillvalue=()), 1):
        row = [_value(cell, formula, unset) for cell, formula in zip_longest(cells, written)]
        if any(value is not None for value in row):
            spreading |= {at: (last_rows[number, at], each) for at, each in enumerate(row) if (number, at) in last_rows}
            for column, (last_row, value) in spreading.items():
                if number <= last_row:
                    row += [None] * (column + 1 - len(row))
                    row[column] = value
        yield number, row


def _value(cell: Any, formula: object, unset: Sequence[Any]) -> Any:
    """Give a cell's value. Beside a formula, those of `unset` mean that it has no result."""
    value = cell.value
    if cell.data_type == "e":
        return error_cell(value)
    if value in unset and formula not in (None, value) and cell.data_type != "str":  # "str": its result is ""
        return BancError("its formula was never computed: open the workbook in a spreadsheet and save it.")
    if isinstance(value, str):
        return unescape(value)  # Excel stores a carriage return as _x000D_
    return Formatted(value, cell.number_format) if type(value) in (int, float) else value


def write_workbook(questions: Sequence[Question], path: PathLike) -> None:
    """Write questions as a workbook that loads back unchanged."""
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "questions", "B2"
    for index, key in enumerate(key_kinds()):
        texts = [key, *(_cell_text(getattr(question, key)) for question in questions)]
        cells = [sheet.cell(number, index + 1, text) for number, text in enumerate(texts, 1)]
        column = sheet.column_dimensions[letters(index)]
        column.width, cells[0].font = 90 if key == "question" else 25, Font(bold=True)
        for each in (column, *cells):
            # As Text, 007, VRAI and 5,5 % stay as they are typed, in new rows too.
            each.number_format, each.alignment = "@", Alignment(wrap_text=True, vertical="top")
    book.save(path)


def _cell_text(value: Any) -> str | None:
    """Write the value of a key as it would be typed in a cell."""
    if type(value) in (int, float):
        return re.sub(r",\d{3}$", r"\g<0>0", str(value).replace(".", ","))  # 2,125 has two readings, 2,1250 has one
    if isinstance(value, list):
        return " | ".join(value)
    return None if value is None else as_text(value)
