"""The sheet of questions in a workbook, read as the analyst sees it."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import islice, repeat, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from banc.errors import BancError
from banc.questions.cells import Formatted, error_cell
from banc.questions.table import NO_HEADER, Row, find_header, table_entries
from banc.questions.values import MAX_FILE_MB, Entry, check_count


def xlsx_entries(path: Path) -> list[Entry]:
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_MB * 1e6:
                raise BancError(f"it unpacks to over the limit of {MAX_FILE_MB} MB: split it, or remove other sheets.")
            # A script that writes formulas stores 0 or nothing for them, and asks the spreadsheet to compute them.
            never_computed = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
            entries = _read(path, unset=(None, 0) if never_computed else (None,))
    except (BancError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file causes
        raise BancError(
            f"it cannot be opened as a workbook ({type(error).__name__}): save it again as .xlsx, with no password."
        ) from error
    check_count(len(entries))
    return entries


def _read(path: Path, unset: Row) -> list[Entry]:
    """`unset` holds the values that, beside a formula, mean that it has no result."""
    with ExitStack() as stack:

        def sheets(data_only: bool) -> list[Any]:
            book = stack.enter_context(closing(load_workbook(path, read_only=True, data_only=data_only)))
            visible: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in visible:
                sheet.reset_dimensions()  # the size that a file declares can be wrong, either way
            return visible

        visible = sheets(data_only=True)
        position, header_number = _question_sheet(visible)
        sheet = visible[position]
        # Read-only mode, which keeps memory low, has no public way to learn of merged cells or formulas.
        with sheet._get_source() as source:
            xml = source.read()
        merged = [range_boundaries(ref.decode()) for ref in re.findall(rb"""mergeCell\s+ref=["']([A-Z\d:]+)""", xml)]
        formulas = sheets(data_only=False)[position].values if re.search(rb"[<:]f[ >]", xml) else repeat(())
        del xml
        rows = islice(_spread(_values(sheet.rows, formulas, unset), merged, header_number), header_number - 1, None)
        return table_entries(next(rows), enumerate(rows, header_number + 1))


def _question_sheet(sheets: list[Any]) -> tuple[int, int]:
    """The position of the one sheet that has a header, and the number of that row."""
    headers = {position: number for position, sheet in enumerate(sheets) if (number := find_header(sheet.values))}
    if len(headers) > 1:
        titles = ", ".join(repr(sheets[position].title) for position in headers)
        raise BancError(f"the sheets {titles} all hold questions: gather them in one, or hide the others.")
    if not headers:
        raise BancError(NO_HEADER)
    return headers.popitem()


def _values(rows: Iterable[Row], formula_rows: Iterable[Row], unset: Row) -> Iterator[list[Any]]:
    for cells, formulas in zip(rows, formula_rows, strict=False):
        yield [_value(cell, formula, unset) for cell, formula in zip_longest(cells, formulas)]


def _value(cell: Any, formula: object, unset: Row) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return error_cell(value)
    if value in unset and formula not in (None, value) and cell.data_type != "str":  # "str": its result is ""
        return BancError("its formula was never computed: open the workbook in a spreadsheet and save it.")
    if isinstance(value, str):
        return unescape(value)  # Excel stores a carriage return as _x000D_
    return Formatted(value, cell.number_format) if type(value) in (int, float) else value


def _spread(rows: Iterable[list[Any]], merged: list[Any], header_number: int) -> Iterator[Row]:
    """Give a cell that is merged down over several questions to each of them."""
    starts = {(top, left - 1): bottom for left, top, _, bottom in merged if header_number < top < bottom}
    spreading: dict[int, tuple[int, Any]] = {}  # by column: the last row covered, and the value
    for number, row in enumerate(rows, 1):
        if any(value is not None for value in row):
            for column, (bottom, value) in spreading.items():
                if number <= bottom:
                    row += [None] * (column + 1 - len(row))
                    row[column] = value
            spreading |= {at: (starts[number, at], value) for at, value in enumerate(row) if (number, at) in starts}
        yield row
