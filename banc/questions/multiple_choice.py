"""A multiple-choice sheet: the options follow each question, and their letters are its `choix`."""

import re
from typing import Any

from banc.errors import BancError
from banc.grading.typography import folded
from banc.grading.validation import json_value
from banc.questions.cells import cell_text, read_cell
from banc.questions.columns import CHOICES, Columns
from banc.questions.expected import names_all
from banc.questions.spreadsheet import Row, letters


def letter_options(columns: Columns) -> None:
    """Rewrite the rows of a sheet that has options, as if she had written them in her questions."""
    option_columns, answer_columns = columns.options(), list(columns.of("attendu"))
    if not option_columns or len(answer_columns) != 1:
        return
    asked, expected = columns.named["question"], answer_columns[0]
    for row in columns.sheet.rows.values():
        try:
            cells = _option_cells(row, option_columns)
            options = {letters(rank): cell_text(cell) for rank, cell in enumerate(cells) if cell not in (None, "")}
            text, answer = cell_text(row[asked]), cell_text(row[expected])
        except (KeyError, TypeError):  # no question, no answer yet, or no list
            continue
        except BancError as error:
            row[asked] = error
            continue
        letter = next((letter for letter in options if folded(options[letter]) == folded(answer)), None)
        shows_the_answer = letter or re.search(rf"\b{re.escape(answer)} ?[).:]", text)
        if not options or (shows_the_answer and names_all(text, options.values())):
            continue
        row[asked] = text + "\n" + "".join(f"\n{letter}. {option}" for letter, option in options.items())
        row[columns.named.setdefault(CHOICES, len(columns.titles))] = list(options)  # or in a new, last column
        if answer.isdecimal() and int(answer) <= len(cells):
            row[expected] = BancError(f"{answer} may count the options from 0 or from 1: write the letter, such as B.")
        elif letter and answer not in options:
            row[expected] = letter


def _option_cells(row: Row, option_columns: list[int]) -> Any:
    """Give a row's options: one in each column, or a list in the only one."""
    cells = [row.get(index, "") for index in option_columns]
    if len(cells) > 1:
        return cells
    options = read_cell(json_value(cells[0]), "words")
    return options.get("text", options.values()) if isinstance(options, dict) else options  # as ARC writes them
