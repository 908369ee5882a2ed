"""`nombre`: the answer commits to the expected number."""

import re
from collections.abc import Iterator
from decimal import Decimal

from banc.grading.reading.commitment import decide
from banc.grading.rule import Rule, Verdict
from banc.grading.values.numbers import number_reader
from banc.question import Question

FIRST_NUMBERS, LAST_NUMBERS = 8, 32
_DIGITS = re.compile(r"\d+(?:[.,]\d+| \d{3}\b)*")


def faults(question: Question) -> Iterator[str]:
    if not _is_number(question.attendu):
        yield "`attendu` must be a finite number, without quotes or unit: 288 or 129.9, for instance"
    if question.tolerance is not None and not (_is_number(question.tolerance) and question.tolerance >= 0):
        yield "`tolerance` must be a number, zero or more, without quotes: 0.5, for instance"


def grade(question: Question, answer: str) -> Verdict:
    read = number_reader(question.question, question.attendu, question.tolerance)
    return decide(question.question, _abridged(answer, question.attendu), read, reference(question))


def _abridged(answer: str, expected: float) -> str:
    """A long working gives its result at its start or its end. Of its middle, only what may hold one is read."""
    numbers = [match.start() for match in _DIGITS.finditer(answer)]
    if len(numbers) <= FIRST_NUMBERS + LAST_NUMBERS:
        return answer
    first, last = numbers[FIRST_NUMBERS], numbers[-LAST_NUMBERS]
    marks = re.compile(r"\\boxed|[Rr]éponse|[Aa]nswer|\b" + r"\W{0,3}".join(str(abs(int(expected)))) + r"\b")
    sentences = re.split(r"\n|\. ", answer[first:last])
    kept = [sentence for sentence in sentences if len(sentence) < 300 and marks.search(sentence)]
    return "\n".join([answer[:first], *kept[-3:], answer[last:]])


def reference(question: Question) -> str:
    return f"{Decimal(str(question.attendu)):f}".replace(".", ",")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


RULE = Rule("number", faults, grade, reference, keys={"tolerance": "number"})
