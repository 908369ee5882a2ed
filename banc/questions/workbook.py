"""A shipped set as a workbook that is pleasant to edit and loads back unchanged."""

import json
from collections.abc import Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from banc.files import PathLike, resolve
from banc.grading.registry import known_rules
from banc.grading.validation import key_kinds
from banc.question import Question

WIDTHS = {"id": 12, "categorie": 16, "question": 90, "type": 12, "attendu": 40, "tolerance": 11, "base": 60}
DEFAULT_WIDTH = 30
WRAPPED = Alignment(wrap_text=True, vertical="top")


def write_workbook(questions: Sequence[Question], path: PathLike) -> None:
    book, keys = Workbook(), list(key_kinds())
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "questions", "B2"
    for column, key in enumerate(keys, 1):
        title = sheet.cell(1, column, key)
        title.font, title.fill = Font(bold=True), PatternFill("solid", fgColor="DDE5F0")
        dimensions = sheet.column_dimensions[get_column_letter(column)]
        dimensions.width = WIDTHS.get(key, DEFAULT_WIDTH)
        # In a Text column, the spreadsheet leaves 007, VRAI and 5,5 % as they are typed, in new rows too.
        dimensions.number_format, dimensions.alignment = "@", WRAPPED
        for row, question in enumerate(questions, 2):
            cell = sheet.cell(row, column)
            cell.alignment, cell.number_format = WRAPPED, "@"
            if (value := getattr(question, key)) is not None:
                cell.value = _cell_text(value)
    types = DataValidation(
        type="list", formula1=f'"{",".join(known_rules())}"', allow_blank=True, showErrorMessage=True
    )
    letter = get_column_letter(keys.index("type") + 1)
    types.add(f"{letter}2:{letter}1048576")
    sheet.add_data_validation(types)
    book.save(resolve(path))


def _cell_text(value: Any) -> str:
    if isinstance(value, int | float):
        text = str(value).replace(".", ",")
        return f"{text}0" if text[-4:-3] == "," else text  # 2,125 has two readings and 2,1250 has one
    if isinstance(value, list):
        return " | ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
