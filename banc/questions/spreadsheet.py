"""Rows of cells under their titles: from a CSV file, a DataFrame or records. `workbook` reads .xlsx files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from banc.errors import BancError
from banc.files import read_text
from banc.grading.validation import folded
from banc.question import REQUIRED_KEYS
from banc.questions.cells import error_cell

Row = dict[Any, Any]  # the filled cells, by column. One that cannot be read is the BancError that says why
MAX_QUESTIONS, MAX_COLUMNS = 100_000, 1000
MAX_FILE_MB, MAX_UNPACKED_MB = 50, 100
HEADER_WITHIN_ROWS = 100
FIELD_TITLE = re.compile(r"attendu\s*\.\s*(\S.*)", re.IGNORECASE)
# What a failed formula leaves in a CSV export, in English and in French.
FORMULA_ERROR = re.compile(r"#(N/A|REF!|DIV/0!|NAME\?|NOM\?|VALUE!|VALEUR!|NUM!|NOMBRE!)")
# The usual titles of each key. A column of an earlier line wins over one of a later line.
USUAL_TITLES = {
    "questions, enonce, input, prompt, instruction, query, problem": "question",
    "reponse attendue, reponses attendues, resultat attendu, valeur attendue, bonne reponse, expected, "
    "expected answer, expected output, correct answer, best answer, reference answer, ground truth, "
    "target, ideal, gold": "attendu",
    "reponse, reponses, answer, answers": "attendu",
    "output, label, solution": "attendu",
    "category": "categorie",
}
_USUAL = {title: (key, rank) for rank, (line, key) in enumerate(USUAL_TITLES.items(), 1) for title in line.split(", ")}


class Wanted(NamedTuple):
    """How to find the table in a file."""

    needed: set[str]  # the titles that its header has, in lower case without accents
    titles: Sequence[str] = ()  # those of a file that has no header
    sheet: str = ""


@dataclass
class Sheet:
    titles: list[str]
    rows: dict[int, Row]  # by number
    unit: str = "row"
    typed: bool = True  # a cell knows whether it is a number; in a CSV file all are texts

    def column(self, index: int) -> list[Any]:
        """Give the filled cells of a column."""
        return [row[index] for row in self.rows.values() if index in row]


def new_sheet(header: Iterable[Any], rows: Iterable[tuple[int, Iterable[Any]]], **traits: Any) -> Sheet:
    """Make a sheet, less the empty rows and those that repeat the titles. Reading stops at the limit."""
    top = _filled(header)
    kept = ((number, row) for number, cells in rows if (row := _filled(cells)) and row != top)
    filled = dict(islice(kept, MAX_QUESTIONS + 1))
    check_count(len(filled))
    width = 1 + max(map(max, filter(None, [top, *filled.values()])), default=-1)
    if width > MAX_COLUMNS:
        raise BancError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit: keep those that you need.")
    titles = [str(getattr(title, "number", title) or "") for title in map(top.get, range(width))]
    return Sheet(titles, filled, **traits)


def _filled(cells: Iterable[Any]) -> Row:
    stripped = (cell.strip() or None if isinstance(cell, str) else cell for cell in cells)
    return {index: cell for index, cell in enumerate(stripped) if cell is not None}


def frame_sheet(frame: Any) -> Sheet:
    if frame.index.name == "id" and "id" not in frame.columns:
        frame = frame.reset_index()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return new_sheet(frame.columns, enumerate(rows))


def records_sheet(records: Mapping[int, Mapping[Any, Any]], unit: str) -> Sheet:
    names = dict.fromkeys(name for record in records.values() for name in record)
    rows = ((number, map(record.get, names)) for number, record in records.items())
    return new_sheet(names, rows, unit=unit)


def csv_sheet(path: Path, wanted: Wanted) -> Sheet:
    """Read a CSV file, with the delimiter that gives the best header. A `sep=;` line is one more line above it."""
    text = read_text(path).replace("\n\ufeff", "\n")  # files that were joined each keep their BOM
    csv.field_size_limit(MAX_FILE_MB * 10**6)
    headers = {mark: find_header(_csv_rows(text[:1_000_000], mark, strict=False), wanted) for mark in ";\t,|"}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    fit, number, header = headers[delimiter]

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for place, cells in islice(enumerate(_csv_rows(text, delimiter, strict=True), 1), number, None):
            # Even an empty cell too many shows that an unquoted 59,90 has pushed the others along.
            if fit[0] and any(cells) and (extra := cells[len(header) :]) and (any(extra) or delimiter == ","):
                raise BancError(
                    f"row {place}: it has more cells than titles: put quotes around a text that holds {delimiter!r}."
                )
            yield place, [error_cell(cell) if FORMULA_ERROR.fullmatch(cell) else cell for cell in cells]

    sheet = new_sheet(header, rows(), typed=False)
    if delimiter == "," and "tolerance" not in wanted.needed and not text.startswith('"'):
        _refuse_split_prices(sheet)
    return sheet


def _csv_rows(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    lines_read = 0
    try:
        for row in reader:
            yield row
            lines_read = reader.line_num
    except csv.Error as error:
        raise BancError(
            f"line {lines_read + 1} has a stray quote ({error}): "
            "put quotes around the whole cell and double those inside."
        ) from None


def _refuse_split_prices(sheet: Sheet) -> None:
    """Under `attendu,tolerance`, 59,90 is more likely a price than 59 ± 90."""
    keys = [title_key(title)[0] for title in sheet.titles]
    if "tolerance" not in keys or keys[(at := keys.index("tolerance")) - 1] != "attendu":
        return
    shows_decimals = re.search(r"\d[.,]\d", str(sheet.column(at - 1) + sheet.column(at)))
    for number, row in sheet.rows.items():
        if pair := re.fullmatch(r"-?(\d+),(\d+)", f"{row.get(at - 1)},{row.get(at)}".replace(" ", "")):
            most = float(pair[1]) if shows_decimals else min(float(pair[1]) / 100, 9)
            if float(pair[2]) > most or re.match(r"0\d", pair[2]):
                raise BancError(
                    f'row {number}: {pair[0]} may be one number or two cells: write "{pair[0]}" in quotes, '
                    'or confirm the two with tolerance = "{{tolerance}}" in banc.toml.'
                )


def find_header(rows: Iterable[Sequence[Any]], wanted: Wanted) -> tuple[tuple[int, ...], int, Sequence[Any]]:
    """Give how well the best row fits as a header (0 first if a needed title is missing), its number and its cells."""
    top = list(islice(rows, HEADER_WITHIN_ROWS)) or [[]]
    if wanted.titles:
        widths = [max(_filled(row), default=-1) + 1 for row in top]
        return (any(widths), widths.count(len(wanted.titles)), max(widths)), 0, wanted.titles
    return max(((*_fit(row, wanted.needed), -number), number, row) for number, row in enumerate(top, 1))


def _fit(row: Sequence[Any], needed: set[str]) -> tuple[int, ...]:
    titles = [cell.strip() for cell in row[:MAX_COLUMNS] if isinstance(cell, str) and cell.strip()]
    names = {"attendu" if FIELD_TITLE.match(title) else title_key(title)[0] for title in titles}
    names.update(map(folded, titles))
    known = names & {*needed, *REQUIRED_KEYS}
    return (needed <= names) * (1 + names.issuperset(REQUIRED_KEYS)), len(titles) > 1, len(known)


def title_key(title: str) -> tuple[str, int]:
    """Give the key that a title stands for, or else the title, and its rank: 0 for the key's own name."""
    name = folded(title)
    return _USUAL.get(re.sub("(?<=.)[_-]", " ", name), (name, 0))


def letters(index: int) -> str:
    """Name a column as a spreadsheet does: A, B… AA."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def check_count(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise BancError(f"it holds more than {MAX_QUESTIONS:,} questions, which is the limit: split it.")


def check_unpacked_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
        raise BancError(f"it unpacks to over the limit of {MAX_UNPACKED_MB} MB: keep only the part that is needed.")
