"""`juge`: the question is checked here, but only a judge model can grade it."""

from collections.abc import Iterator

from banc.errors import BancError
from banc.grading.rule import Finding, Rule, Verdict, is_text, is_text_list
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    if not is_text(question.attendu):
        yield "`attendu` must be a text: write the reference answer"
    if question.grille is not None and not is_text_list(question.grille):
        yield '`grille` must be a non-empty list of texts: give the criteria, as in ["cite le délai"]'


def findings(question: Question) -> Iterator[Finding]:
    if question.exemples:
        yield Finding("`exemples` on a `juge` question cannot be tested without a model")


def grade(question: Question, answer: str) -> Verdict:
    raise BancError(f"Question {question.id} needs a judge model: pass judge=MODEL, or --judge on the command line.")


RULE = Rule("text", faults, grade, keys={"grille": "words"}, findings=findings, needs_judge=True)
