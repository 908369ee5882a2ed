"""Rows of cells under a header, whatever file they came from, and the key that a column's title stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from banc.errors import BancError
from banc.grading.validation import folded
from banc.question import REQUIRED_KEYS
from banc.questions.values import MAX_QUESTIONS, check_count

Row = Sequence[Any]  # a cell that cannot be read is the BancError that says why
HEADER_WITHIN_ROWS = 100
MAX_COLUMNS = 1000
FIELD_TITLE = re.compile(r"attendu\s*\.\s*(\S.*)", re.IGNORECASE)
# The usual titles of each key. A column of an earlier group wins over one of a later group.
USUAL_TITLES = {
    "question": ("questions, enonce, input, prompt, instruction, query, problem",),
    "attendu": (
        "reponse attendue, reponses attendues, resultat attendu, valeur attendue, bonne reponse, expected, "
        "expected answer, expected output, correct answer, best answer, reference answer, ground truth, "
        "target, ideal, gold",
        "reponse, reponses, answer, answers",
        "output, label, solution",
    ),
    "categorie": ("category",),
}
_USUAL = {
    title: (key, rank)
    for key, groups in USUAL_TITLES.items()
    for rank, group in enumerate(groups, 1)
    for title in group.split(", ")
}


@dataclass
class Sheet:
    titles: list[str]
    rows: dict[int, Row]  # by number
    unit: str = "row"
    lettered: bool = True  # as in a spreadsheet
    typed: bool = True  # a cell knows whether it is a number; in a CSV file all are texts
    faults: dict[int, str] = field(default_factory=dict)  # by row

    def cell(self, number: int, index: int) -> Any:
        row = self.rows[number]
        return row[index] if index < len(row) else None

    def has(self, number: int, index: int) -> bool:
        return self.cell(number, index) is not None

    def column(self, index: int) -> list[Any]:
        """Its filled cells."""
        return [row[index] for row in self.rows.values() if index < len(row) and row[index] is not None]


def new_sheet(header: Row, rows: Iterable[tuple[int, Row]], **traits: Any) -> Sheet:
    """Cells are stripped, and an empty one is None. Reading stops at the limit."""
    titles = [str(getattr(cell, "number", cell) or "") for cell in _stripped(header)]
    cleaned = ((number, _stripped(row)) for number, row in rows)
    filled = dict(islice(((number, row) for number, row in cleaned if row), MAX_QUESTIONS + 1))
    check_count(len(filled))
    titles += [""] * (max(map(len, filled.values()), default=0) - len(titles))
    return Sheet(titles, filled, **traits)


def frame_sheet(frame: Any) -> Sheet:
    check_count(len(frame))
    if frame.index.name == "id" and "id" not in frame.columns:
        frame = frame.reset_index()
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return new_sheet(list(frame.columns), enumerate(rows), lettered=False)


def records_sheet(records: Mapping[int, Mapping[Any, Any]], unit: str) -> Sheet:
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    rows = ((number, [record.get(name) for name in names]) for number, record in records.items())
    return new_sheet(names, rows, unit=unit, lettered=False)


def title_key(title: str) -> tuple[str, int]:
    """The key that a title stands for, if any does, and its rank: 0 for the key's own name."""
    name = folded(title)
    return _USUAL.get(re.sub("(?<=.)[_-]", " ", name), (name, 0))


def find_header(rows: Iterable[Row], needed: set[str]) -> tuple[tuple[int, ...], int]:
    """How well the best row fits as a header, and its number. A fit starts with 0 when a needed column is missing."""
    top = [_stripped(row) for row in islice(rows, HEADER_WITHIN_ROWS)] or [[]]
    fits = [_fit(row, needed) for row in top]
    if max(fits) > (0, 1):
        return max(fits), fits.index(max(fits)) + 1
    # No title is known, and the message will list them: they are in the first row that is as wide as most.
    [(width, count)] = Counter(len(row) for row in top if len(row) > 1).most_common(1) or [(0, 0)]
    return (0, 0, count), next(number for number, row in enumerate(top, 1) if len(row) >= width)


def letters(index: int) -> str:
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _fit(row: Row, needed: set[str]) -> tuple[int, int]:
    titles = [cell for cell in row if isinstance(cell, str)]
    names = {"attendu" if FIELD_TITLE.match(title) else title_key(title)[0] for title in titles}
    names.update(map(folded, titles))
    return (needed <= names) * (1 + names.issuperset(REQUIRED_KEYS)), len(names & {*needed, *REQUIRED_KEYS})


def _stripped(row: Row) -> Row:
    cells = [cell.strip() or None if isinstance(cell, str) else cell for cell in row]
    while cells and cells[-1] is None:
        cells.pop()
    if len(cells) > MAX_COLUMNS:
        raise BancError(f"it has more than {MAX_COLUMNS:,} columns, which is the limit: keep those that you need.")
    return cells
