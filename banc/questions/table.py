"""Rows of cells, from a CSV file, a sheet or a DataFrame, as questions: which row is the header, which column a key."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from banc.errors import BancError
from banc.grading import RULES
from banc.question import REQUIRED_KEYS
from banc.questions.cells import ERRORS, KINDS, error_cell, read_cell
from banc.questions.validate import KEYS
from banc.questions.values import MAX_FILE_MB, Entry, check_count

Row = Sequence[Any]
HEADER_WITHIN_ROWS = 100
NO_HEADER = f"no header was found: one of the first {HEADER_WITHIN_ROWS} rows must name {', '.join(REQUIRED_KEYS)}."


def find_header(rows: Iterable[Row]) -> int | None:
    """The number, from 1, of the first row that names most of the required keys. A title may stand above it."""
    for number, row in enumerate(islice(rows, HEADER_WITHIN_ROWS), 1):
        if len({_fold(cell) for cell in row if isinstance(cell, str)}.intersection(REQUIRED_KEYS)) >= 3:
            return number
    return None


def table_entries(header: Row, rows: Iterable[tuple[int, Row]], lettered: bool = True) -> list[Entry]:
    """`rows` come with their numbers. Columns have letters in a spreadsheet, and none in a DataFrame."""
    columns = _key_columns(header)
    entries = []
    for number, row in rows:
        cells = {key: row[index] for key, index in columns.items() if index < len(row)}
        cells = {key: cell.strip() or None if isinstance(cell, str) else cell for key, cell in cells.items()}
        values = {key: cell for key, cell in cells.items() if cell is not None}
        rule = RULES.get(str(values.get("type")).lower())
        for key, cell in values.items():
            kind = rule.expects if rule and key == "attendu" else KINDS.get(key, "text")
            try:
                if isinstance(cell, BancError):
                    raise cell
                if rule or key != "attendu":
                    values[key] = read_cell(cell, kind, str(values.get("question")))
            except BancError as error:
                values[key] = BancError(f"cell {_letters(columns[key])}{number}: {error}" if lettered else str(error))
        if values:
            entries.append(Entry(f"row {number}", values))
    return entries


def frame_entries(frame: Any) -> list[Entry]:
    check_count(len(frame))
    if frame.index.name == "id" and "id" not in frame.columns:
        frame = frame.reset_index()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return table_entries(list(frame.columns), enumerate(rows), lettered=False)


def csv_entries(text: str) -> list[Entry]:
    csv.field_size_limit(MAX_FILE_MB * 10**6)
    # The right delimiter is the one that gives a header; a `sep=;` line is then one more title row.
    for delimiter in ";,\t|":
        if header_number := find_header(_csv_rows(text[:1_000_000], delimiter, strict=False)):
            break
    else:
        raise BancError(NO_HEADER)
    rows = [[error_cell(cell) if cell in ERRORS else cell for cell in row] for row in _csv_rows(text, delimiter, True)]
    header = rows[header_number - 1]
    filled = [(number, row) for number, row in enumerate(rows, 1) if number > header_number and any(row)]
    check_count(len(filled))
    # An unquoted 59,90 pushes every later cell one column to the right, if only an empty one.
    too_long = BancError(f"the row has more cells than the header: put quotes around a text that holds {delimiter!r}.")
    shifted = {
        f"row {number}"
        for number, row in filled
        if any(str(cell).strip() for cell in row[len(header) :]) or (delimiter == "," and len(row) > len(header))
    }
    entries = table_entries(header, filled)
    return [Entry(place, values | {"attendu": too_long} if place in shifted else values) for place, values in entries]


def _csv_rows(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    count = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict):
            count += 1
            yield row
    except csv.Error as error:
        raise BancError(
            f"row {count + 1} has a stray quote ({error}): put quotes around the whole cell and double those inside."
        ) from None


def _key_columns(header: Row) -> dict[str, int]:
    columns: dict[str, int] = {}
    faults = []
    for index, title in enumerate(header):
        name = _fold(str(title or ""))
        letters = re.sub("[^a-z]", "", name)
        if name in columns:
            faults.append(f"the column {name!r} is given twice: keep one.")
        elif name in KEYS:
            columns[name] = index
        elif not name.startswith("_"):
            alike = get_close_matches(letters, [key for key in KEYS if abs(len(key) - len(letters)) <= 2], 1, 0.75)
            faults += [
                f"unknown column {title!r}: did you mean {key!r}? If it is your own, start its name with `_`."
                for key in alike
            ]
    if missing := [key for key in REQUIRED_KEYS if key not in columns]:
        faults.append(f"the header lacks {', '.join(missing)}: add or rename a column.")
    if faults:
        raise BancError("\n".join(faults))
    return columns


def _fold(title: str) -> str:
    """A header without its case, accents and outer spaces."""
    return unicodedata.normalize("NFKD", title[:100]).encode("ascii", "ignore").decode().strip().lower()


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
