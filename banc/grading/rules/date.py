"""`date`: the answer commits to the expected day."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from banc.grading.reading.commitment import decide
from banc.grading.rule import Rule, Verdict
from banc.grading.values.dates import date_reader
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    with suppress(TypeError, ValueError):
        if date.fromisoformat(question.attendu).isoformat() == question.attendu:
            return
    yield '`attendu` must be a day that exists, written as YYYY-MM-DD: "2026-04-29", for instance'


def grade(question: Question, answer: str) -> Verdict:
    return decide(question.question, answer, date_reader(question.attendu), question.attendu)


RULE = Rule("date", faults, grade, lambda question: str(question.attendu))
