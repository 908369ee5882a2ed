"""Rows of cells under their titles: from a CSV file, a DataFrame or records. `workbook` reads .xlsx files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from banc.errors import BancError
from banc.files import read_text
from banc.grading.typography import folded
from banc.question import REQUIRED_KEYS
from banc.questions.cells import Formatted, error_cell

Row = dict[Any, Any]  # the filled cells, by column. One that cannot be read is the BancError that says why
MAX_QUESTIONS, MAX_COLUMNS = 100_000, 1000
MAX_FILE_MB, MAX_UNPACKED_MB = 50, 100
HEADER_WITHIN_ROWS = 100
FIELD_TITLE = re.compile(r"attendu\s*\.\s*(\S.*)", re.IGNORECASE)
# What a failed formula leaves in a CSV export, in English and in French.
FORMULA_ERROR = re.compile(r"#(N/A|REF!|DIV/0!|NAME\?|NOM\?|VALUE!|VALEUR!|NUM!|NOMBRE!)")
VAGUE_TITLES = ("output", "label", "solution")  # beside a judge, they may be a logged answer or a class
# The usual titles of each key. A column of an earlier line wins over one of a later line.
USUAL_TITLES = {
    "questions, enonce, input, prompt, instruction, query, problem": "question",
    "reponse attendue, reponses attendues, resultat attendu, valeur attendue, bonne reponse, expected, "
    "expected answer, expected output, correct answer, best answer, reference answer, ground truth, "
    "target, ideal, gold": "attendu",
    "reponse, reponses, answer, answers": "attendu",
    ", ".join(VAGUE_TITLES): "attendu",
    "category": "categorie",
}
OWN_NAME = 0  # the rank of a title that is the key itself; the lines above have 1, 2…
_USUAL = {title: (key, rank) for rank, (line, key) in enumerate(USUAL_TITLES.items(), 1) for title in line.split(", ")}


class Wanted(NamedTuple):
    """How to find the table in a file."""

    needed: set[str]  # the titles that its header has, in lower case without accents
    titles: Sequence[str] = ()  # those of a file that has no header
    sheet: str = ""


class Holds(IntEnum):
    """Which titles a row holds, from the worst header to the best."""

    TOO_FEW = auto()
    THE_NEEDED = auto()
    ALL_REQUIRED_KEYS = auto()


class Header(NamedTuple):
    """A row of titles, and how well it fits."""

    holds: Holds
    tie_break: tuple[int, ...]
    number: int  # of its row
    cells: Sequence[Any]

    @property
    def fit(self) -> tuple[int, ...]:
        return self.holds, *self.tie_break


@dataclass
class Sheet:
    titles: list[str]
    rows: dict[int, Row]  # by number
    unit: str = "row"
    typed: bool = True  # a cell knows whether it is a number; in a CSV file all are texts
    is_json: bool = False  # it has real lists, so a text is one text
    is_file: bool = True  # else a DataFrame or a list

    def setting(self, line: str) -> str:
        """Tell her where to give a key for all the rows."""
        return f"write {line} under [questions.NAME] in banc.toml" if self.is_file else f"pass {line} to load_questions"

    def column(self, index: int) -> list[Any]:
        """Give the filled cells of a column."""
        return [row[index] for row in self.rows.values() if index in row]


def new_sheet(header: Iterable[Any], rows: Iterable[tuple[int, Iterable[Any]]], **traits: Any) -> Sheet:
    """Make a sheet, less the empty rows and those that repeat the titles. Reading stops at the limit."""
    top, filled = _filled(header), {}
    for number, cells in rows:
        row = _filled(cells)
        if row and row != top:
            filled[number] = row
            check_count(len(filled))
    width = max(map(_width, [top, *filled.values()]))
    if width > MAX_COLUMNS:
        raise BancError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit: keep those that you need.")
    titles = [cell.number if isinstance(cell, Formatted) else cell for cell in map(top.get, range(width))]
    return Sheet([str(title or "") for title in titles], filled, **traits)


def _width(row: Row) -> int:
    return max(row, default=-1) + 1


def _filled(cells: Iterable[Any]) -> Row:
    return {index: cell for index, cell in enumerate(map(_stripped, cells)) if cell is not None}


def _stripped(cell: Any) -> Any:
    """Take the outer spaces off a text. A blank cell is None."""
    return (cell.strip() or None) if isinstance(cell, str) else cell


def frame_sheet(frame: Any) -> Sheet:
    if frame.index.name == "id" and "id" not in frame.columns:
        frame = frame.reset_index()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    has_numbers = frame.index.is_unique and frame.index.dtype.kind == "i"  # the ones that she sees, after a filter too
    return new_sheet(
        frame.columns, zip(frame.index, rows, strict=True) if has_numbers else enumerate(rows), is_file=False
    )


def records_sheet(records: Mapping[int, Mapping[Any, Any]], unit: str, is_file: bool) -> Sheet:
    names = dict.fromkeys(name for record in records.values() for name in record)
    rows = ((number, map(record.get, names)) for number, record in records.items())
    return new_sheet(names, rows, unit=unit, is_json=True, is_file=is_file)


def spread_objects(sheet: Sheet, holes: list[str]) -> None:
    """Where a hole such as {{item.texte}} reaches into a column of objects, make a column of each of their fields."""
    wanted = {folded(hole) for hole in holes}
    to_visit = list(range(len(sheet.titles)))
    while to_visit:
        index = to_visit.pop(0)
        title = sheet.titles[index]
        inside = {name for name in wanted if name.startswith(f"{folded(title)}.")}
        if not inside or inside.issubset(map(folded, sheet.titles)):
            continue
        objects = {number: row[index] for number, row in sheet.rows.items() if isinstance(row.get(index), dict)}
        for name in dict.fromkeys(name for fields in objects.values() for name in fields):
            new_index = len(sheet.titles)
            sheet.titles.append(f"{title}.{name}")
            to_visit.append(new_index)  # it may hold objects in its turn
            for number, fields in objects.items():
                cell = _stripped(fields.get(name))
                if cell is not None:
                    sheet.rows[number][new_index] = cell
        if objects and folded(title) not in wanted:  # left whole, it would show the answer to her own function
            sheet.titles[index] = ""
            for number in objects:
                del sheet.rows[number][index]
    sheet.rows = {number: row for number, row in sheet.rows.items() if row}


def csv_sheet(path: Path, wanted: Wanted) -> Sheet:
    """Read a CSV file, with the delimiter that gives the best header. A `sep=;` line is one more line above it."""
    text = read_text(path).replace("\n\ufeff", "\n")  # files that were joined each keep their BOM
    csv.field_size_limit(MAX_FILE_MB * 10**6)
    headers = {mark: find_header(_csv_rows(text[:1_000_000], mark, strict=False), wanted) for mark in ";\t,|"}
    delimiter = max(headers, key=lambda mark: headers[mark].fit)
    header = headers[delimiter]

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for place, cells in islice(enumerate(_csv_rows(text, delimiter, strict=True), 1), header.number, None):
            extra = cells[len(header.cells) :]
            # Even an empty cell too many shows that an unquoted 59,90 has pushed the others along.
            is_too_long = any(extra) or (extra and any(cells) and delimiter == ",")
            if is_too_long and header.holds is not Holds.TOO_FEW:
                raise BancError(
                    f"row {place}: it has more cells than titles: put quotes around a text that holds {delimiter!r}."
                )
            yield place, [error_cell(cell) if FORMULA_ERROR.fullmatch(cell) else cell for cell in cells]

    sheet = new_sheet(header.cells, rows(), typed=False)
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
    if ("attendu", "tolerance") not in pairwise(keys):
        return
    tolerance = keys.index("tolerance")
    expected = tolerance - 1
    shows_decimals = re.search(r"\d[.,]\d", str(sheet.column(expected) + sheet.column(tolerance)))
    for number, row in sheet.rows.items():
        price = re.fullmatch(r"-?(\d+),(\d+)", f"{row.get(expected)},{row.get(tolerance)}".replace(" ", ""))
        if not price:
            continue
        units, cents = price.groups()
        largest_tolerance = float(units) if shows_decimals else min(float(units) / 100, 9)
        if float(cents) > largest_tolerance or re.match(r"0\d", cents):
            raise BancError(
                f'row {number}: {price[0]} may be one number or two cells: write "{price[0]}" in quotes, '
                'or confirm the two with tolerance = "{{tolerance}}" in banc.toml.'
            )


def find_header(rows: Iterable[Sequence[Any]], wanted: Wanted) -> Header:
    """Give the first of the rows that fit best as a header, or the titles that she gave, above the first row."""
    top = list(islice(rows, HEADER_WITHIN_ROWS)) or [[]]
    if wanted.titles:
        widths = [_width(_filled(row)) for row in top]
        holds = Holds.THE_NEEDED if any(widths) else Holds.TOO_FEW
        rows_as_wide = widths.count(len(wanted.titles))
        return Header(holds, tie_break=(rows_as_wide, max(widths)), number=0, cells=wanted.titles)
    headers = (_as_header(row, number, wanted.needed) for number, row in enumerate(top, 1))
    return max(headers, key=lambda header: header.fit)


def _as_header(row: Sequence[Any], number: int, needed: set[str]) -> Header:
    titles = [cell.strip() for cell in row[:MAX_COLUMNS] if isinstance(cell, str) and cell.strip()]
    names = {"attendu" if FIELD_TITLE.match(title) else title_key(title)[0] for title in titles}
    names.update(map(folded, titles))
    holds = Holds.TOO_FEW
    if names.issuperset(needed):
        holds = Holds.ALL_REQUIRED_KEYS if names.issuperset(REQUIRED_KEYS) else Holds.THE_NEEDED
    known_count = len(names.intersection([*needed, *REQUIRED_KEYS]))
    return Header(holds, tie_break=(len(titles) > 1, known_count, -number), number=number, cells=row)


def title_key(title: str) -> tuple[str, int]:
    """Give the key that a title stands for, or else the title, and its rank."""
    name = folded(title)
    return _USUAL.get(re.sub("(?<=.)[_-]", " ", name), (name, OWN_NAME))


def letters(index: int) -> str:
    """Name a column as a spreadsheet does: A, B… AA."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def check_count(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise BancError(f"it holds more than {MAX_QUESTIONS:,} questions, which is the limit: split it.")


def check_unpacked_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
        raise BancError(f"it unpacks to over the limit of {MAX_UNPACKED_MB} MB: keep only the part that is needed.")
