"""Reads and fills in the workbook of replace.ipynb, as an analyst would in Excel."""

import openpyxl


def inputs_of(path):
    return [row[1].value for row in openpyxl.load_workbook(path)["marks"].iter_rows(min_row=2)]


def fill_in(path, mark, count=None):
    """Writes `mark(input)` beside the first `count` inputs, or beside all."""
    workbook = openpyxl.load_workbook(path)
    for _id, text, right_label in list(workbook["marks"].iter_rows(min_row=2))[:count]:
        right_label.value = mark(text.value)
    workbook.save(path)
