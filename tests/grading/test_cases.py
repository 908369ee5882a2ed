"""The files of model-labelled cases, and what holds for every question in them."""

import doctest
import json
from pathlib import Path

import pytest

from banc.grading.grader import grade, noter
from banc.grading.registry import rule_for
from banc.grading.validation import as_question
from tests.benchmarks.grading import half, main, read_cases

FOLDER = Path(__file__).parent
SETS = {path.stem: read_cases(path) for path in sorted(FOLDER.glob("*.jsonl"))}
CASES = [case for cases in SETS.values() for case in cases]
SETTLED = [
    case
    for name in (
        *("grading-cases", "small-model-answers", "reported-cases"),
        *("ordinary-answers", "assistant-answers", "misread-answers"),
    )
    for case in SETS[name]
]
# Sets with known misses: the fewest that must be right, and the most that may be wrong without a doubt.
KNOWN_MISSES = {
    "unseen-answers": (77, 0),
    "awkward-answers": (215, 2),
    "free-answers": (396, 2),
    "fresh-answers": (216, 8),
}
SHIPPED = [
    question
    for name in ("questions.json", "questions-hard.json")
    for question in json.loads((FOLDER.parents[1] / name).read_text(encoding="utf-8"))
    if question["type"] in ("contient", "nombre", "date")
]
QUESTIONS = list({case["question"]["question"]: case["question"] for case in CASES}.values()) + SHIPPED


@pytest.mark.parametrize("case", SETTLED, ids=lambda case: case["question"]["id"])
def test_settled_case(case):
    verdict = grade(case["question"], case["answer"])
    assert verdict.ok == case["ok"], verdict.reason
    assert verdict.abstained == case.get("abstained", verdict.abstained), verdict.reason
    assert verdict.format_ok <= verdict.ok <= verdict.found


@pytest.mark.parametrize("name", KNOWN_MISSES)
def test_a_set_with_known_misses_gets_no_worse(name):
    least_right, most_silent = KNOWN_MISSES[name]
    verdicts = [(case["ok"], grade(case["question"], case["answer"])) for case in SETS[name]]
    assert sum(verdict.ok == ok for ok, verdict in verdicts) >= least_right
    assert sum(verdict.ok != ok and not verdict.doubtful for ok, verdict in verdicts) <= most_silent


@pytest.mark.parametrize("name", [name for name in SETS if name not in KNOWN_MISSES])
def test_a_written_set_is_seldom_misjudged_and_never_silently(name):
    verdicts = [(case, grade(case["question"], case["answer"])) for case in SETS[name]]
    misjudged = [(case["answer"], verdict) for case, verdict in verdicts if verdict.ok != case["ok"]]
    assert len(misjudged) <= 0.015 * len(verdicts)
    assert [answer for answer, verdict in misjudged if not verdict.doubtful] == []
    assert sum(verdict.doubtful for case, verdict in verdicts if case.get("doubtful") is False) <= 0.03 * len(verdicts)


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question["id"])
def test_the_reference_passes_and_the_question_does_not(question):
    reference = rule_for(question["type"]).reference(as_question(question))
    if reference is not None:
        verdict = grade(question, reference)
        assert verdict.format_ok and not verdict.doubtful
    if question["type"] in ("contient", "nombre", "date"):
        text = question["question"]
        for echo in (text, text.upper(), f"Question : {text}", f"{text}\n{text}", f"**{text}**"):
            assert not noter(question, echo), echo


@pytest.mark.parametrize(
    "question", [q for q in QUESTIONS if q["type"] == "contient" and "choix" in q], ids=lambda q: q["id"]
)
def test_an_answer_is_read_alike_whichever_label_is_expected(question):
    for answer in (case["answer"] for case in CASES if case["question"] == question):
        verdicts = {label: grade({**question, "attendu": label}, answer) for label in question["choix"]}
        (picked,) = {verdict.value for verdict in verdicts.values()}
        assert [label for label, verdict in verdicts.items() if verdict.ok] == [picked] * bool(picked), answer


def test_the_answers_to_one_question_stay_in_one_half():
    halves = {(case["question"]["question"], half(case)) for case in CASES}
    assert len(halves) == len(dict(halves))
    assert set(dict(halves).values()) == {"working", "held-out"}


def test_the_examples_of_the_manual_run():
    result = doctest.testfile(str(FOLDER.parents[1] / "docs" / "grading.md"), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


def test_the_benchmark_prints_its_figures(capsys):
    main([str(FOLDER / "small-model-answers.jsonl")])
    assert "accuracy 100.0% (27), false passes 0.0% (0), false fails 0.0% (0), doubtful" in capsys.readouterr().out
