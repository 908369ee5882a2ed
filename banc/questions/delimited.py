"""A CSV file as a sheet. One typed by hand may lack quotes, and a value must never move to another column."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from banc.errors import BancError
from banc.files import read_text
from banc.grading.registry import RULES
from banc.grading.validation import key_kinds
from banc.questions.cells import cell_kind, error_cell, is_number
from banc.questions.sheet import MAX_COLUMNS, Row, Sheet, find_header, new_sheet, title_key
from banc.questions.values import MAX_FILE_MB

# What a failed formula leaves in a CSV export, in English and in French.
ERRORS = {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NOM?", "#VALUE!", "#VALEUR!", "#NUM!", "#NOMBRE!"}
# What an expected answer that holds the delimiter looks like: 59,90 or 3;JEUDI.
_SPLIT_SHAPES = {(",", "number"): re.compile(r"-?[\d ]+,\d+"), (";", "text"): re.compile(r"\S+;\S+")}


def csv_sheet(path: Path, needed: set[str]) -> Sheet:
    text = _text(path)
    csv.field_size_limit(MAX_FILE_MB * 10**6)
    # The right delimiter is the one that gives the best header; a `sep=;` line is then one more title row.
    samples = {mark: (row[:MAX_COLUMNS] for row in _rows(text[:1_000_000], mark, strict=False)) for mark in ";,\t|"}
    headers = {mark: find_header(rows, needed) for mark, rows in samples.items()}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    numbered = islice(enumerate(_rows(text, delimiter, strict=True), 1), headers[delimiter][1] - 1, None)
    _, header = next(numbered, (0, []))
    widths: dict[int, int] = {}  # with the empty cells that end a row

    def rows() -> Iterator[tuple[int, Row]]:
        for number, row in numbered:
            if any(row):
                widths[number] = len(row)
                yield number, [error_cell(cell) if cell in ERRORS else cell for cell in row]

    sheet = new_sheet(header, rows(), typed=False)
    if headers[delimiter][0][0]:
        _refuse_merged_rows(sheet, delimiter)
        sheet.faults = dict(_split_values(sheet, delimiter, len(header), widths, text))
    return sheet


def _text(path: Path) -> str:
    """`banc check` finds garbled accents, but for those that do not decode, and DOS's à, which reads as an ellipsis."""
    try:
        text = read_text(path)
    except BancError as error:
        if error.__cause__:  # the disk's trouble
            raise
        raise BancError(f"{error} In a spreadsheet, choose the format CSV UTF-8.") from None
    if {letter for letter in set(text) if not letter.isascii()} == {"…"} and len(text) == path.stat().st_size:
        raise BancError("its accents look garbled, with … in place of à: save it as CSV UTF-8.")
    return text


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    count = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict):
            count += 1
            yield row
    except csv.Error as error:
        raise BancError(
            f"row {count + 1} has a stray quote ({error}): put quotes around the whole cell and double those inside."
        ) from None


def _refuse_merged_rows(sheet: Sheet, delimiter: str) -> None:
    """An unclosed quote swallows the end of its row and the start of a later one, whose cells then show in the text."""
    last_cells = {row[-1] for row in sheet.rows.values()}
    between_cells = r"(?<!\d),|,(?!\d)" if delimiter == "," else re.escape(delimiter)
    for number, row in sheet.rows.items():
        for index, cell in enumerate(row):
            first, *others = str(cell).split("\n")
            if not others or others[-1].count(delimiter) < index:
                continue
            ends = re.split(between_cells, first.rstrip(f"\r{delimiter}"))[1:]
            same_length = len(ends) >= len(row) - index - 1 > 0
            ends_a_question = re.search(rf"[?!]{re.escape(delimiter)}\w", first)
            ends_a_row = same_length and (ends_a_question or _ends_alike(ends[-1], row[-1], last_cells))
            if ends_a_row or _holds_an_answer(ends):
                raise BancError(
                    f"row {number} has a quote that is not closed, and takes in the next line: close it. "
                    "If these lines are one text, save the file as .xlsx."
                )


def _holds_an_answer(pieces: list[str]) -> bool:
    """A type followed by an answer of that type, which "id,date,montant" is not."""
    pairs = [(RULES.get(name.strip().lower()), answer.strip()) for name, answer in pairwise(pieces)]
    return any(rule and rule.expects in ("words", "text", cell_kind(answer)) for rule, answer in pairs)


def _ends_alike(piece: str, cell: object, last_cells: set[object]) -> bool:
    return piece in last_cells or (piece[:1].isdigit() and is_number(piece) and is_number(cell))


def _split_values(
    sheet: Sheet, delimiter: str, width: int, widths: dict[int, int], text: str
) -> Iterator[tuple[int, str]]:
    """An unquoted 59,90 or 3;JEUDI pushes every later cell one column to the right, if only an empty one."""
    keys = [title_key(title)[0] for title in sheet.titles[:width]] + [""] * (width + 1)
    at = keys.index("attendu") if "attendu" in keys else width - 1
    all_widths = set(widths.values())
    stop_early = min(all_widths, default=width) < width  # then a split value may fit under the header
    before_margin = key_kinds().get(keys[at + 1]) == "number" and delimiter == "," and not text.startswith('"')
    # A program, or a careful typist, leaves decimals such as 59.9 or "59,90".
    shows_decimals = any(re.search(r"\d[.,]\d", str(cell)) for row in sheet.rows.values() for cell in row[at : at + 2])
    for number, row in sheet.rows.items():
        cells = dict(zip(keys, row, strict=False))
        rule = RULES.get(str(cells.get("type")).lower())
        pair = [str(cell or "") for cell in row[at : at + 2]]
        shape = _SPLIT_SHAPES.get((delimiter, rule.expects if rule else "number"))
        looks_split = shape and len(pair) == 2 and shape.fullmatch(delimiter.join(pair))
        # Empty cells past the header are harmless where all rows have them, or where nothing can have moved.
        harmless = delimiter != "," and (len(all_widths) == 1 or len(row) < width or at == width - 1)
        if len(row) > width or (widths[number] > width and not harmless) or (looks_split and stop_early):
            fix = f"put quotes around a text that holds {delimiter!r}, or give every row all its cells"
            yield number, f"the row has more cells than it should: {fix}."
        elif looks_split and before_margin and not _is_margin(pair[0], pair[1], shows_decimals):
            fix = f'write "{",".join(pair)}" in quotes, or {pair[1]}.0 under `{keys[at + 1]}`'
            yield number, f"{','.join(pair)} may be one number or two cells: {fix}."


def _is_margin(expected: str, margin: str, shows_decimals: bool) -> bool:
    """129,5 is as likely a price as 129 ± 5, unless the file writes its decimals in another way."""
    if margin.startswith("0"):
        return margin == "0"
    size = abs(float(expected.replace(" ", "") or 0))
    is_slight = len(margin) == 1 and float(margin) <= size / 100  # 288 ± 1, which a price's two decimals are not
    return is_slight or (shows_decimals and float(margin) < size)
