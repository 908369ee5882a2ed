"""Grade an answer by the rule of its question's type."""

from collections.abc import Mapping
from typing import Any

from banc.errors import BancError
from banc.grading.registry import rule_for
from banc.grading.rule import Calls, Verdict, failure
from banc.grading.rules.outil import calls_text
from banc.grading.validation import as_question
from banc.language import _
from banc.question import Question
from banc.reasoning import split_reasoning

__all__ = ["calls_text", "grade", "noter"]


def grade(question: Question | Mapping[str, Any], text: str, calls: Calls | None = None) -> Verdict:
    """The verdict on a model's text, and on its tool calls if known. A plain dict needs only `type` and `attendu`."""
    if not isinstance(question, Question):
        question = as_question(question)
    if not isinstance(text, str):
        raise BancError(f"The answer to grade must be a text, not {type(text).__name__}; for a Reply, pass its `text`.")
    rule = rule_for(question.type)
    reasoning, answer = split_reasoning(text)
    if rule.grade_calls and calls is not None and (calls or answer):
        return rule.grade_calls(question, answer, calls)
    if answer or rule.needs_judge:
        return rule.grade(question, answer)
    if calls:
        return failure(_("The model called a tool and gave no answer."), parts=rule.parts(question))
    reason = _("The model reasoned and gave no answer.") if reasoning else _("The answer is empty.")
    return failure(reason, parts=rule.parts(question))


def noter(question: Question | Mapping[str, Any], text: str) -> bool:
    """Whether the text is a right answer to the question."""
    return grade(question, text).ok
