"""The value of one key in one row of a table: the cell of its column, or its template with the holes filled."""

import re
from typing import Any

from banc.errors import BancError
from banc.grading.rule import Kind
from banc.grading.validation import COMMON_KEYS, month_first_date
from banc.questions.cells import cell_kind, cell_text, is_number, read_cell
from banc.questions.layout import CHOICES, HOLE, Layout
from banc.questions.sheet import Sheet, letters


class Filler:
    """Rows go by their numbers. A value that cannot be read is the BancError that says why."""

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet, self.layout = sheet, layout
        self.expected = layout.columns_of("attendu")
        self.number_columns = {index for index in self.expected if self._holds_numbers(index)}
        self.month_first = month_first_date(
            [cell for index in self.expected for cell in sheet.column(index)],
            (cell for row in sheet.rows.values() for cell in row),
        )

    def value(self, key: str, kind: Kind, number: int, choices: Any = None) -> Any:
        index = None
        try:
            written, index = self.written(key, number, choices)
            # Only the question tells whether the spreadsheet's boolean was typed as TRUE or as VRAI.
            asked = self._asked(number) if isinstance(written, bool) else ""
            return read_cell(written, kind, asked, self.month_first)
        except BancError as error:
            return self._at(number, index, error)

    def text(self, template: str, number: int, choices: Any) -> str | BancError:
        try:
            return str(self._filled(template, number, choices))
        except BancError as error:
            return error

    def written(self, key: str, number: int, choices: Any = None) -> tuple[Any, int | None]:
        """What the row gives for a key, and its column where that is one cell."""
        template, index = self.layout.templates.get(key), self.layout.named.get(key)
        if index is not None and (template is None or self.sheet.has(number, index)):
            return self.sheet.cell(number, index), index
        index = self._whole_column(template)
        if index is not None and (self.sheet.has(number, index) or key not in COMMON_KEYS):
            return self.sheet.cell(number, index), index
        if key == "attendu" and isinstance(template, dict) and self.expected:
            is_filled = any(self.sheet.has(number, index) for index in self.expected)
            return self._fields(template, number) if is_filled else None, None
        return self._filled(template, number, choices), None

    def _filled(self, template: Any, number: int, choices: Any = None) -> Any:
        def text(hole: re.Match[str]) -> str:
            if hole[1] == CHOICES and isinstance(choices, list):
                return (" ; " if any("," in str(label) for label in choices) else ", ").join(map(str, choices))
            index = self.layout.holes.get(hole[1])
            cell = None if index is None else self.sheet.cell(number, index)
            if cell is None or isinstance(cell, BancError):
                raise self._at(number, index, cell or f"{hole[0]} is empty: fill it in, or remove the row.")
            return cell_text(cell)

        if isinstance(template, dict):
            return {name: self._filled(part, number, choices) for name, part in template.items()}
        if isinstance(template, list | tuple):
            return [self._filled(part, number, choices) for part in template]
        return HOLE.sub(text, template) if isinstance(template, str) else template

    def _fields(self, template: Any, number: int) -> Any:
        """An expected object. A field keeps one type down its column, and an empty cell is null."""
        if isinstance(template, dict):
            return {name: self._fields(part, number) for name, part in template.items()}
        if (index := self._whole_column(template)) is None:
            return self._filled(template, number)
        cell = self.sheet.cell(number, index)
        if isinstance(cell, bool) or (not isinstance(cell, str) and cell_kind(cell) == "date"):
            return cell
        try:
            return read_cell(cell, "number" if index in self.number_columns else "text")
        except BancError as error:
            raise self._at(number, index, error) from None

    def _asked(self, number: int) -> str:
        cells = [self.sheet.cell(number, index) for index in self.layout.columns_of("question")]
        return " ".join(map(str, [self.layout.templates.get("question"), *cells]))

    def _holds_numbers(self, index: int) -> bool:
        cells = [cell for cell in self.sheet.column(index) if not isinstance(cell, BancError)]
        # Where cells have types, digits that are kept as text are a code, unless they are written like amounts.
        are_codes = self.sheet.typed and all(isinstance(cell, str) and not re.search(r",\d|€", cell) for cell in cells)
        return not are_codes and all(map(is_number, cells))

    def _whole_column(self, template: Any) -> int | None:
        """The column of a template that is one hole and nothing else. Its cell is taken as it is, not as a text."""
        hole = isinstance(template, str) and HOLE.fullmatch(template.strip())
        return self.layout.holes.get(hole[1]) if hole else None

    def _at(self, number: int, index: int | None, fault: object) -> BancError:
        has_address = self.sheet.lettered and index is not None
        return BancError(f"cell {letters(index or 0)}{number}: {fault}" if has_address else str(fault))
