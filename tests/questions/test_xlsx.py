import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from banc.questions.cells import Formatted, cell_text
from banc.questions.load import load_questions
from banc.questions.workbook import write_workbook
from tests.questions.samples import HEADER, question, refusal, row, xlsx_file

ROOT = Path(__file__).parents[2]
NO_VALUE = rb"(<v ?/>|<v></v>)"  # as openpyxl writes it without lxml, and with it


def one_cell(folder, type_, value, number_format):
    return xlsx_file(folder, [HEADER, row(type_, value)], lambda s: setattr(s["E2"], "number_format", number_format))


def rewrite_sheet(path, old, new):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert re.search(old, members["xl/worksheets/sheet1.xml"])
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, re.sub(old, new, content))


@pytest.mark.parametrize(
    ("type_", "value", "number_format", "attendu"),
    [
        ("nombre", 59.900000000000006, '#,##0.00 "€"', 59.9),
        ("nombre", 2.125, "General", 2.125),
        ("nombre", 100.1 - 100, "0.00", 0.1),
        ("nombre", 123456789012345, "0", 123456789012345),
        ("nombre", -1350.5, '_-* #,##0.00\\ "€"_-;\\-* #,##0.00\\ "€"_-;_-* "-"??\\ "€"_-;_-@_-', -1350.5),
        ("nombre", 5.5, '0.0" %"', 5.5),
        ("date", datetime(2026, 4, 29), "dd/mm/yyyy", "2026-04-29"),
        ("contient", True, "General", ["VRAI"]),
        ("contient", False, "General", ["FAUX"]),
        ("contient", 2026, "General", ["2026"]),
        ("contient", 7, "000", ["007"]),
        ("regex", "a_x000D_\nb", "General", "a\nb"),
    ],
)
def test_typed_cells(tmp_path, type_, value, number_format, attendu):
    assert load_questions(one_cell(tmp_path, type_, value, number_format))[0].attendu == attendu


@pytest.mark.parametrize(
    ("type_", "value", "number_format", "message"),
    [
        ("nombre", 0.055, "0.0%", "as 5,5%"),
        ("nombre", 288.4, "0", "holds 288.4"),
        ("nombre", 23.988, "0.00", "as 23,99"),
        ("nombre", 0.198, "0.00", "as 0,20"),
        ("nombre", 12000, '#,##0,\\ "k€"', "as 12 k€"),
        ("nombre", 288.4, "#,###", "as 288"),
        ("nombre", -2.5, "0.0;-0", "holds -2.5"),
        ("nombre", 12345, "0.00E+00", "holds 12345"),
        ("nombre", datetime(2026, 5, 1), "d-mmm", "made a date"),
        ("nombre", "#DIV/0!", "General", "shows the error #DIV/0!"),
        ("nombre", "=240*1.2", "General", "never computed"),
        ("date", 46141, "General", "cannot be read as a day"),
        ("contient", 59.9, "General", "spelling is lost"),
        ("contient", datetime(2026, 4, 29), "dd/mm/yyyy", "made a date"),
    ],
)
def test_doubtful_cells_are_named(tmp_path, type_, value, number_format, message):
    found = refusal(one_cell(tmp_path, type_, value, number_format))
    assert "q1 (row 2): `attendu`" in found
    assert message in found


def test_a_formula_gives_its_saved_value(tmp_path):
    path = xlsx_file(tmp_path, [[*HEADER, "calcul"], row("nombre", "=240*1.2", "=1/0")])
    rewrite_sheet(path, rb"(?<=1\.2</f>)" + NO_VALUE, b"<v>288</v>")
    assert load_questions(path)[0].attendu == 288


def test_the_zero_that_a_script_stores_for_a_formula_is_no_result(tmp_path):
    path = xlsx_file(tmp_path, [HEADER, row("nombre", "=240*1.2"), row("nombre", 0, id_="q2")])
    rewrite_sheet(path, NO_VALUE, b"<v>0</v>")
    found = refusal(path)
    assert "has 1 fault" in found
    assert "its formula was never computed" in found


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    rows = [["Titre"], [*HEADER, "tolerance"], row("nombre", 1, 0.5), row(id_=2), [], row(id_=3)]
    path = xlsx_file(tmp_path, rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("A1:F1", "F3:F5")])
    assert [(q.id, q.tolerance) for q in load_questions(path)] == [("q1", 0.5), ("2", 0.5), ("3", None)]


def test_a_wrong_declared_size_loses_no_row(tmp_path):
    path = xlsx_file(tmp_path, [HEADER, row(), row(id_="q2")])
    rewrite_sheet(path, b'ref="A1:E3"', b'ref="A1:E2"')
    assert len(load_questions(path)) == 2


def test_the_one_visible_sheet_of_questions_is_read(tmp_path):
    def add_sheets(sheet, state):
        sheet.parent.create_sheet("Notice", 0).append(["À lire"])
        sheet.parent.copy_worksheet(sheet).sheet_state = state

    assert len(load_questions(xlsx_file(tmp_path, [HEADER, row()], lambda s: add_sheets(s, "hidden")))) == 1
    assert "'Sheet', 'Sheet Copy'" in refusal(xlsx_file(tmp_path, [HEADER, row()], lambda s: add_sheets(s, "visible")))


def test_a_sheet_of_whole_questions_wins_over_a_mere_table(tmp_path):
    path = xlsx_file(
        tmp_path, [HEADER, row()], lambda s: s.parent.create_sheet("FAQ", 0).append(["Question", "Réponse"])
    )
    assert load_questions(path)[0].id == "q1"


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr("banc.questions.spreadsheet.MAX_UNPACKED_MB", 1)
    path = xlsx_file(tmp_path, [HEADER, row()])
    with ZipFile(path, "a", ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2_000_000)
    assert "unpacks to over the limit" in refusal(path)


@pytest.mark.parametrize("name", ["questions.json", "questions-hard.json"])
def test_shipped_sets_load_back_from_a_workbook_and_from_json(tmp_path, name):
    questions = load_questions(ROOT / name)
    write_workbook(questions, tmp_path / "q.xlsx")
    assert load_questions(tmp_path / "q.xlsx") == questions
    assert load_questions(json.loads(json.dumps([q.as_dict() for q in questions]))) == questions


def test_a_written_number_has_one_reading(tmp_path):
    write_workbook(load_questions([question(attendu=-2.125)]), tmp_path / "q.xlsx")
    assert load_questions(tmp_path / "q.xlsx")[0].attendu == -2.125


def test_a_sheet_for_each_month(tmp_path):
    def add_month(sheet):
        other = sheet.parent.create_sheet("Février")
        other.append(HEADER)
        other.append(row(id_="q2"))

    path = xlsx_file(tmp_path, [HEADER, row()], add_month)
    assert 'sheet = "Sheet"' in refusal(path)
    assert [q.id for q in load_questions(path, sheet="Février")] == ["q2"]
    assert "`sheet` must be one of 'Sheet', 'Février', not 'Mars'" in refusal(path, sheet="Mars")


def test_a_sheet_with_no_titles(tmp_path):
    path = xlsx_file(tmp_path, [["Combien ?", 4], ["Qui ?", "RH"]], lambda sheet: sheet.parent.create_sheet("Vide"))
    assert [q.attendu for q in load_questions(path, titles=["question", "attendu"])] == [4, ["RH"]]


def test_the_formats_of_a_real_workbook():
    questions = load_questions(Path(__file__).with_name("files") / "formats.xlsx", question="{{Valeur}}")
    assert [q.question for q in questions] == [
        *("37:30", "08:30:00", "01/03/2026", "5,5%", "1350,50 €", "0612345678", "01200", "-120,00", "-120,50 €", "0,3"),
        *("0,333333333333333", "1850575123456", "12345678901234", "1,5", "{{Cas}} {x}", "03/04/2026", "-120"),
        *("FA-2026-0012", "20260012", "VRAI"),
    ]


@pytest.mark.parametrize(("minutes", "text"), [(450, "7:30"), (2.25, "0:02:15"), (-90, "-1:30")])
def test_a_duration_is_written_in_hours_and_minutes(minutes, text):
    assert load_questions([{"d": timedelta(minutes=minutes)}], question="{{d}}", attendu="oui")[0].question == text


@pytest.mark.parametrize(
    ("value", "number_format", "attendu"),
    [
        (59.9, '0.00" €"', "59.9"),
        (288, '0.00" €"', "288"),
        (288, "General", "288"),
        (datetime(2026, 4, 29), "dd/mm/yyyy", "2026-04-29"),
    ],
)
def test_her_own_rule_gets_an_amount_or_a_day(tmp_path, value, number_format, attendu):
    Path("banc.toml").write_text('[types]\nmienne = "regles.py:mienne"')
    assert load_questions(one_cell(tmp_path, "mienne", value, number_format))[0].attendu == attendu


def test_a_format_with_a_plus_sign_keeps_a_negative_number_negative():
    assert [cell_text(Formatted(share, "+0.0%;-0.0%")) for share in (0.05, -0.05)] == ["+5,0%", "-5,0%"]
