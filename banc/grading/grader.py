"""Grade an answer by the rule of its question's type."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from banc.errors import BancError
from banc.grading.database import database_schema, open_database
from banc.grading.registry import RULES, rule_for
from banc.grading.rule import Calls, Rule, Verdict, failure
from banc.grading.rules.abstention import is_abstention
from banc.grading.rules.outil import calls_text
from banc.grading.validation import as_question
from banc.language import _
from banc.question import Question
from banc.reasoning import split_reasoning

__all__ = ["calls_text", "database_schema", "grade", "is_abstention", "noter", "open_database"]


def grade(
    question: Question | Mapping[str, Any], text: str, calls: Calls | None = None, rule: Rule | None = None
) -> Verdict:
    """The verdict on a model's text, and on its tool calls if known. A plain dict needs only `type` and `attendu`."""
    if not isinstance(question, Question):
        question = as_question(question)
    if not isinstance(text, str):
        raise BancError(f"The answer to grade must be a text, not {type(text).__name__}; for a Reply, pass its `text`.")
    rule = rule or rule_for(question.type)
    reasoning, answer = split_reasoning(text)
    if rule.grade_calls and calls is not None and (calls or answer):
        return rule.grade_calls(question, answer, calls)
    if answer or rule.needs_judge:
        verdict = rule.grade(question, answer)
        is_open = question.type in RULES and not (verdict.ok or verdict.value)
        return replace(verdict, abstained=True) if is_open and is_abstention(answer) else verdict
    if calls:
        return failure(_("The model called a tool and gave no answer."), parts=rule.parts(question))
    reason = _("The model reasoned and gave no answer.") if reasoning else _("The answer is empty.")
    return failure(reason, parts=rule.parts(question))


def noter(question: Question | Mapping[str, Any], text: str) -> bool:
    """Whether the text is a right answer to the question."""
    return grade(question, text).ok
