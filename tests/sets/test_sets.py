"""The shape of the two sets, and the verdicts that their answers get."""

import json
import re
from collections import Counter, defaultdict
from datetime import date

import pytest

from banc.grading.grader import grade
from banc.questions.check import check_questions
from banc.questions.load import load_questions
from tests.sets.answers.tools import MONTHS, WEEKDAYS
from tests.sets.shipped import HARD, HARD_FILE, QUESTIONS, STARTER, STARTER_FILE

CATEGORIES = ["tva", "échéances", "extraction", "tri", "politiques", "données", "sql"]
every_question = pytest.mark.parametrize("question", QUESTIONS.values(), ids=list(QUESTIONS))


def right_answers(question):
    expected = question["attendu"]
    match question["type"]:
        case "nombre":
            return [str(expected), f"{expected:,.2f}".replace(",", " ").replace(".", ",")]
        case "date":
            return [f"{date.fromisoformat(expected):%d/%m/%Y}"]
        case "json":
            return [json.dumps(expected)]
        case "contient":
            return expected
        case "sql":
            return [expected, *question["exemples"]["justes"]]
    return question["exemples"]["justes"]


def wrong_answers(question):
    expected = question["attendu"]
    match question["type"]:
        case "nombre":
            return [f"{expected + cent:.2f}" for cent in (-0.01, 0.01)]
        case "date":
            return [f"{date.fromordinal(date.fromisoformat(expected).toordinal() + 1):%d/%m/%Y}"]
        case "json":
            return [json.dumps({key: expected[key] for key in expected if key != lost}) for lost in expected]
        case "contient":
            return [label for label in question["choix"] if label not in expected]
    return question["exemples"]["faux"]


def test_the_starter_has_15_questions_over_every_category_and_rule():
    assert [question["id"] for question in STARTER] == [f"q{n:02}" for n in range(1, 16)]
    assert {question["categorie"] for question in STARTER} == set(CATEGORIES)
    assert {question["type"] for question in STARTER} == {"contient", "nombre", "json", "regex", "date", "sql"}


def test_the_hard_set_has_15_questions_in_each_category():
    expected = [(category, f"{category.replace('é', 'e')}-{n:02}") for category in CATEGORIES for n in range(1, 16)]
    assert [(question["categorie"], question["id"]) for question in HARD] == expected


@pytest.mark.parametrize("questions", [STARTER, HARD], ids=["starter", "hard"])
def test_labels_are_balanced(questions):
    answers = defaultdict(Counter)
    for question in questions:
        if "choix" in question:
            answers[frozenset(question["choix"])].update(question["attendu"])
    for labels, counts in answers.items():
        assert max(counts.values()) - min(counts[label] for label in labels) <= 1, counts


@pytest.mark.parametrize("path", [STARTER_FILE, HARD_FILE], ids=["starter", "hard"])
def test_the_check_finds_nothing(path):
    findings = check_questions(load_questions(path))
    assert findings.faults + findings.advice == []


@every_question
def test_right_answers_pass_with_no_doubt(question):
    for answer in right_answers(question):
        verdict = grade(question, answer)
        assert verdict.ok and not verdict.doubtful, (answer, verdict.reason)


@every_question
def test_wrong_answers_fail(question):
    for answer in [*wrong_answers(question), "", question["question"]]:
        assert not grade(question, answer).ok, answer


@every_question
def test_the_question_names_the_format_the_labels_and_the_keys(question):
    text = question["question"]
    assert re.search("Réponds (uniquement|par) ", text)
    assert all(label in text for label in question.get("choix", []))
    if question["type"] == "json":
        assert all(f'"{key}"' in text for key in re.findall(r'"(\w+)":', json.dumps(question["attendu"])))
    if question["type"] == "sql":
        assert "SQLite" in text
        assert all(f"{table}(" in text for table in re.findall(r"CREATE TABLE (\w+)", question["base"]))


def test_the_weekdays_that_questions_give_are_true():
    pattern = rf"({'|'.join(WEEKDAYS)}) (\d+)(?:ER)? ({'|'.join(MONTHS)}) (\d{{4}})"
    found = re.findall(pattern, " ".join(question["question"] for question in QUESTIONS.values()).upper())
    assert found
    for weekday, day, month, year in found:
        assert WEEKDAYS[date(int(year), MONTHS.index(month) + 1, int(day)).weekday()] == weekday, (day, month, year)


def test_no_expected_number_could_be_read_as_thousands_in_a_spreadsheet():
    numbers = [question["attendu"] for question in QUESTIONS.values() if question["type"] == "nombre"]
    assert [number for number in numbers if round(number, 2) != number] == []
