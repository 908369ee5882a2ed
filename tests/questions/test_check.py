import json
import re
from pathlib import Path

import pytest

from banc.project import find_project
from banc.questions.check import check_questions
from banc.questions.load import load_questions
from tests.questions.samples import question

ROOT = Path(__file__).parents[2]
BASE = "CREATE TABLE t(n INTEGER); INSERT INTO t VALUES (4), (6);"


def check(*questions):
    return check_questions(load_questions(list(questions)), find_project())


def sql(query):
    return {"type": "sql", "attendu": query, "base": BASE}


def test_the_text_of_a_clean_set():
    findings = check(question(), question(id="q2", question="Réponds : oui ?", type="contient", attendu="NON"))
    assert str(findings).splitlines() == [
        "2 questions: 1 nombre, 1 contient",
        "Categories: 2 tva",
        "",
        "The first question, q1, as it is sent:",
        "  | Quel est le coût ? Réponds uniquement par le nombre.",
        "  Expected: 288",
        "",
        "No fault.",
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"type": "regex", "attendu": "(oui)?"}, "An empty answer passes"),
        ({"exemples": {"justes": ["288", "289"]}}, "`justes` is rejected"),
        ({"exemples": {"faux": ["288,00"]}}, "`faux` is accepted"),
        ({"type": "contient", "attendu": "<think>"}, "fails its own rule"),
        (sql("SELECT n FROM t WHERE n > 9"), "returns no row"),
        (sql("SELECT absent FROM t"), "no such column"),
    ],
)
def test_faults(changes, message):
    [fault] = check(question(**changes)).faults
    assert message in fault
    assert "q1" in fault


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"question": "Réponds : 288", "type": "regex", "attendu": "^Réponds : 288$"}, "Repeating the question passes"),
        ({"type": "contient", "attendu": "Le délai est de trente jours à compter de la facture"}, "word for word"),
        (sql("SELECT COUNT(*) FROM t WHERE n > 9"), "(SELECT 0)"),
        (sql("SELECT SUM(n) FROM t WHERE n > 1"), "(SELECT SUM(n) FROM t)"),
    ],
)
def test_advice(changes, message):
    findings = check(question(**changes))
    [advice] = findings.advice
    assert message in advice
    assert findings.faults == []


def test_the_text_stays_short_for_a_large_set():
    text = str(check(*(question(id=n, categorie=f"c{n}", type="regex", attendu=".*") for n in range(300))))
    assert "and 297 more" in text
    assert len(text) < 1500


@pytest.mark.parametrize("name", ["questions.json", "questions-hard.json"])
def test_the_shipped_sets_have_no_fault(name):
    assert check_questions(load_questions(ROOT / name)).faults == []


def test_the_questions_in_the_manual_are_sound():
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "docs" / "questions.md").read_text("utf-8"), re.DOTALL)
    findings = check(*(written for block in blocks for written in json.loads(block)))
    assert (findings.summary[0], findings.faults, findings.advice) == ("2 questions: 1 contient, 1 regex", [], [])


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850", "utf-8"])
@pytest.mark.parametrize("key", ["categorie", "question", "attendu", "choix"])
def test_garbled_accents_are_a_fault_in_any_key(key, encoding):
    garbled = "réglé".encode(encoding).decode("cp1252")
    written = question(type="contient", attendu="A") | {key: ["A", garbled] if key == "choix" else garbled}
    [fault] = check(written).faults
    assert "CSV UTF-8" in fault


def test_foreign_names_are_not_garbled():
    assert check(question(question="Željko Žižek, SÃO PAULO, Škoda, Windows™ ; l’œuvre… client•e, xˆ2")).faults == []


def test_a_table_shows_each_wording_and_names_its_rows():
    rows = [{"Texte": "Prime", "Service": "PAIE", "Client": "Plumelune"}, {"Texte": "Mon congÃ©", "Service": "RH"}]
    wordings = {"a": "Réponds : {{Texte}}", "b": "Réponds vite : {{Texte}}"}
    questions = load_questions(rows, question=wordings, attendu="{{Service}}", historique=["Bonjour", "Oui ?"])
    text = str(check_questions(questions))
    assert text.startswith("2 questions")
    assert 'in the wording `b`:\n  | Réponds vite : Prime\n  historique: ["Bonjour", "Oui ?"]' in text
    assert "not sent: Client." in text and "Plumelune" not in text
    assert text.count("item 2 (Ã©)") == 1 and questions[1].id not in text


def test_a_rule_of_her_own_that_raises_is_a_fault():
    Path("banc.toml").write_text('[types]\niban = "regles.py:iban"')
    Path("regles.py").write_text("def iban(question, text):\n    return 1 / 0")
    [fault] = check(question(type="iban")).faults
    assert "ZeroDivisionError" in fault


def test_a_fault_of_a_label_is_given_for_each_of_its_rows():
    rows = [{"Texte": text, "Service": label} for text, label in zip("abc", ["<think>", "RH", "<think>"], strict=True)]
    [fault] = check_questions(load_questions(rows, question="{{choix}} : {{Texte}}", attendu="{{Service}}")).faults
    assert "item 1" in fault and "item 2" not in fault and "item 3" in fault
