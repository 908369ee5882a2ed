import json
import subprocess
import sys
from dataclasses import fields
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from banc.errors import BancError
from banc.grading.validation import as_question
from banc.question import FIELD_KEYS, Question
from banc.questions.load import load_questions
from tests.questions.samples import json_file, question, refusal


def test_values_take_one_form():
    written = question(
        id=7, type=" Contient", attendu="PAIE", question=" Cafe\u0301 ?\r\nOui.\n", choix=None, _note="x"
    )
    [loaded] = load_questions([written])
    assert loaded.as_dict() == question(id="7", type="contient", attendu=["PAIE"], question="Café ?\nOui.")
    assert loaded.source is None


@pytest.mark.parametrize(
    ("type_", "attendu", "as_json"),
    [
        ("date", date(2026, 4, 29), '"2026-04-29"'),
        ("nombre", np.int64(3), "3"),
        ("nombre", 288.0, "288"),
        ("nombre", Decimal("59.90"), "59.9"),
        ("contient", ("A", "B"), '["A", "B"]'),
    ],
)
def test_python_values_become_json_values(type_, attendu, as_json):
    assert json.dumps(load_questions([question(type=type_, attendu=attendu)])[0].attendu) == as_json


def test_a_file_is_read_again_each_time_from_the_project_folder(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    for attendu in (1, 2):
        path = json_file(tmp_path, [question(attendu=attendu)])
        [loaded] = load_questions()
        assert (loaded.attendu, loaded.source) == (attendu, path.resolve())


def test_questions_are_kept_as_they_are_and_their_ids_checked(tmp_path):
    [loaded] = load_questions(json_file(tmp_path, [question()]))
    assert load_questions([loaded, question(id="q2")])[0] is loaded
    assert "repeated from item 1" in refusal([loaded, loaded])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    written = question(question="Où est le cœur de l’été, à 5 € ?")
    (tmp_path / "q.json").write_text(json.dumps([written], ensure_ascii=False), encoding=encoding)
    assert load_questions(tmp_path / "q.json")[0].as_dict() == written


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tolerence": 1}, "did you mean 'tolerance'?"),
        ({"type": "nombres"}, "did you mean 'nombre'?"),
        ({"type": ["nombre"]}, "`type`: give a text"),
        ({"question": " "}, "`question`: give a text"),
        ({"attendu": None}, "`attendu` is missing"),
        ({"attendu": "beaucoup"}, "attendu"),
        ({"attendu": float("nan")}, "finite number"),
        ({"type": "regex", "attendu": "("}, "attendu"),
        ({"type": "regex", "attendu": "\b4\b"}, "backspace"),
        ({"question": "a\ud83d"}, "half a character"),
        ({"choix": ["A", "B"]}, "`choix` belongs to the type contient"),
        ({"historique": ["Bonjour"]}, "in pairs"),
        ({"document": 3}, "name of a file"),
        ({"type": "json", "attendu": {"a": 1}, "schema": "oui"}, "`schema` must be"),
        ({"exemples": {"juste": ["1"]}}, '"justes"'),
        ({"exemples": {"justes": [1]}}, "text in quotes"),
    ],
)
def test_a_fault_names_the_question_and_the_fix(changes, message):
    found = refusal([question(**changes)])
    assert "q1 (item 1)" in found
    assert message in found


def test_all_faults_come_at_once_and_those_that_are_alike_read_as_one():
    alike = [question(id=f"d{n}", type="date", attendu=f"jour {'x' * (n % 5)}") for n in range(3000)]
    lines = refusal([question(categorie="", attendu="x"), "text", *alike]).splitlines()
    assert lines[0] == "The question list has 3,003 faults:"
    assert len(lines) == 5
    assert "d0 (item 3)" in lines[4] and "Likewise in d1 (item 4), " in lines[4] and "and 2,987 more" in lines[4]


def test_the_list_of_different_faults_is_capped():
    found = refusal([question(**{f"key{'x' * n}": 1 for n in range(60)})])
    assert found.startswith("The question list has 60 faults") and found.count("\n") == 50


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.json", '[\n{"id": 1 "type": 2}]', "line 2, column 10"),
        ("q.json", r'[{"attendu": "\d+"}]', "backslash twice"),
        ("q.json", '[{"question": "?", "attendu": 1, "id": "a", "id": "b"}]', "'id' is given twice"),
        ("q.json", '[{"question": "?", "attendu": {"a": 1, "a": 2}}]', "'a' is given twice"),
        ("q.json", '{"id": "a"}', "must be one list"),
        ("q.json", "[]", "holds no question"),
        ("q.json", "", "holds no question"),
        ("q.xls", "", "save it as .xlsx"),
        ("q.ods", "", "save it as .xlsx"),
        ("q.xlsx", "id;type", "cannot be opened as a workbook"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    found = refusal(tmp_path / name)
    assert found.startswith(name)
    assert message in found


def test_a_missing_file_points_to_init(tmp_path):
    assert "banc init" in refusal(tmp_path / "questions.json")


def test_limits(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(51_000_000)
    assert "50 MB" in refusal(tmp_path / "big.json")
    assert "100,000 questions" in refusal([question()] * 100_001)


def test_json_needs_no_heavy_library(tmp_path):
    code = "import sys, banc.questions.check; banc.load_questions(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, json_file(tmp_path, [question()])], text=True, cwd=Path(__file__).parents[2]
    )
    assert not {"pandas", "openpyxl", "pypdf", "PIL"} & set(modules.split())


def test_a_dict_to_grade_against_goes_through_the_same_checks():
    assert as_question({"type": "Contient", "attendu": "RH", "question": "", "_note": 1}).attendu == ["RH"]
    for changes, message in (({"tolerence": 1}, "did you mean 'tolerance'"), ({"type": "x"}, "is unknown")):
        with pytest.raises(BancError, match=message):
            as_question({"type": "nombre", "attendu": 1} | changes)
    with pytest.raises(BancError, match="needs `type` and `attendu`"):
        as_question({"attendu": 1})


def test_the_keys_are_the_first_fields_of_a_question():
    names = [field.name for field in fields(Question)]
    assert list(FIELD_KEYS) == names[: names.index("prompt")]
