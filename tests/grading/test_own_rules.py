"""A rule of the analyst's own, named in banc.toml."""

import importlib
import os
import sys
import time

import psutil
import pytest

from banc import own_code
from banc.errors import BancError
from banc.grading.grader import grade, noter
from banc.grading.registry import known_rules, rule_for
from banc.project import find_project
from banc.question import Question

QUESTION = Question("q1", "banque", "Quel IBAN ?", "iban", "FR76")


@pytest.fixture
def write_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(body, name="IBAN"):
        (tmp_path / "banc.toml").write_text(f'[types]\n{name} = "regles.py:iban"')
        (tmp_path / "regles.py").write_text(f"import banc\n\ndef iban(question, text):\n    {body}\n")

    return write


def test_a_bool_is_a_verdict_and_an_edit_is_seen(write_rule):
    write_rule("return text.startswith(question.attendu)")
    verdict = grade({"type": "iban", "attendu": "FR76"}, "<think>DE89 ?</think>FR76 3000")
    assert (verdict.ok, verdict.found, verdict.format_ok, verdict.doubtful) == (True, True, True, False)
    write_rule("return banc.Verdict(ok=False, reason='Clé fausse.')")
    assert grade(QUESTION, "FR76 3000").reason == "Clé fausse."


@pytest.mark.parametrize("question", [QUESTION, {"type": "IBAN", "attendu": "FR76"}])
def test_the_project_may_be_another_folder(write_rule, tmp_path, monkeypatch, question):
    write_rule("return text == question.attendu")
    (tmp_path / "ailleurs").mkdir()
    monkeypatch.chdir("ailleurs")
    assert noter(question, "FR76", project=tmp_path)
    with pytest.raises(BancError, match="iban"):
        grade(question, "FR76")


def test_a_built_in_type_needs_no_project(tmp_path):
    assert noter({"type": "Nombre", "attendu": 4}, "4", project=tmp_path / "absent")


def test_the_expected_value_may_be_any_json(write_rule):
    write_rule("return len(text) in question.attendu['longueurs']")
    assert grade({"type": "iban", "attendu": {"longueurs": [4]}}, "FR76").ok


def test_an_empty_answer_is_wrong_and_never_reaches_the_rule(write_rule):
    write_rule("return text[0] == 'F'")
    assert grade(QUESTION, " ").reason == "The answer is empty."


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "q1: the rule regles.py:iban raised ZeroDivisionError"),
        ("raise SystemExit", "raised SystemExit"),
        ("pass", "returned None"),
        ("return 'non'", "returned 'non'"),
        ("return banc.Verdict(ok=0.5)", "returned 0.5"),
        ("import re; return re.match('FR', text)", "returned <re.Match"),
        ("return (", "regles.py cannot be loaded"),
    ],
)
def test_a_broken_rule_is_a_fault_of_the_question(write_rule, body, message):
    write_rule(body)
    with pytest.raises(BancError, match=message):
        grade(QUESTION, "FR76")


@pytest.mark.parametrize("answer", ["FR76", ""])
def test_a_project_that_lacks_the_rule_grades_nothing_and_says_why(write_rule, answer):
    assert list(rule_for("iban", find_project()).faults(QUESTION)) == []
    assert rule_for("iban", find_project()).shown(QUESTION) == "FR76"
    with pytest.raises(BancError, match="no type `iban`"):
        grade(QUESTION, answer)


def test_a_built_in_type_cannot_be_replaced(write_rule):
    write_rule("return True", name="nombre")
    with pytest.raises(BancError, match="`nombre` is a built-in type"):
        known_rules(find_project())
    assert not grade(Question("q1", "", "", "nombre", 288), "280").ok


def test_a_rule_loads_its_function_once(write_rule, monkeypatch):
    write_rule("return True")
    loads = []
    monkeypatch.setattr(
        "banc.grading.registry.load_function", lambda project, name: loads.append(name) or (lambda question, text: True)
    )
    rule = rule_for("iban", find_project())
    assert all(grade(QUESTION, text, rule=rule).ok for text in ("a", "b"))
    assert loads == ["regles.py:iban"]


def test_an_edit_to_what_it_imports_counts_and_her_own_import_stays(write_rule, tmp_path, monkeypatch):
    write_rule("import pays; return text.startswith(pays.CODE)")
    (tmp_path / "pays.py").write_text("CODE = 'FR'")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    hers = importlib.import_module("pays")
    assert grade(QUESTION, "FR76").ok
    (tmp_path / "pays.py").write_text("CODE = 'DE'")
    assert not grade(QUESTION, "FR76").ok
    assert sys.modules.pop("pays") is hers


def test_it_opens_the_projects_files_from_a_notebook(write_rule, tmp_path, monkeypatch):
    write_rule("return text in open('ibans.txt').read()")
    (tmp_path / "ibans.txt").write_text("FR76")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    assert grade(QUESTION, "FR76").ok


def test_its_process_ends_when_idle_and_starts_again(write_rule, monkeypatch):
    write_rule("import os; return os.getpid()")
    monkeypatch.setattr(own_code, "_RULE_IDLE_S", 0.2)
    function = own_code.load_function(find_project(), "regles.py:iban")
    first = function(QUESTION, "")
    while psutil.pid_exists(first):
        time.sleep(0.01)
    assert function(QUESTION, "") != os.getpid()


def test_a_rule_that_cannot_be_loaded_is_tried_once_for_all_the_answers(write_rule, tmp_path):
    write_rule("pass\nopen('essais', 'a', 1).write('x\\n')\nimport absent")
    rule = rule_for("iban", find_project())
    for text in ("a", "b"):
        with pytest.raises(BancError, match=r"regles\.py cannot be loaded"):
            grade(QUESTION, text, rule=rule)
    assert (tmp_path / "essais").read_text() == "x\n"
