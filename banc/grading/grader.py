"""Grade an answer by the rule of its question's type."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from banc.errors import BancError
from banc.files import PathLike
from banc.grading.abstention import is_abstention
from banc.grading.registry import RULES, rule_for
from banc.grading.rule import Calls, Rule, Verdict, failure
from banc.grading.validation import as_question
from banc.message import _
from banc.project import Project, find_project
from banc.question import Question
from banc.reasoning import split_reasoning


def grade(
    question: Question | Mapping[str, Any],
    text: str,
    calls: Calls | None = None,
    rule: Rule | None = None,
    *,
    project: PathLike | Project | None = None,
) -> Verdict:
    """Grade a model's text, and its tool calls if they are known. A plain dict needs only `type` and `attendu`."""
    home = None if rule or _has_a_built_in_type(question) else find_project(project)
    if not isinstance(question, Question):
        question = as_question(question, home)
    if not isinstance(text, str):
        raise BancError(f"The answer to grade must be a text, not {type(text).__name__}; for a Reply, pass its `text`.")
    rule = rule or rule_for(question.type, home)
    reasoning, answer = split_reasoning(text)
    if rule.grade_calls and calls is not None and (calls or answer):
        verdict = rule.grade_calls(question, answer, calls)
    elif answer or rule.needs_judge:
        verdict = rule.grade(question, answer)
    else:
        rule.check_gradable(question)
        return failure(_why_no_answer(reasoning, calls), parts=rule.parts(question))
    # A figure may be quoted in declining; a label, an object, a query or a call is an offer.
    offers = calls or verdict.ok or (verdict.value not in (None, "{}") and question.type not in ("nombre", "date"))
    is_decided = question.type == "abstention" or question.type not in RULES  # her own rule has the last word
    if offers or is_decided or not is_abstention(answer, question):
        return verdict
    doubtful = verdict.doubtful and verdict.found
    return replace(verdict, abstained=True, value=None, doubtful=doubtful, reason=_("The model declines to answer."))


def _has_a_built_in_type(question: object) -> bool:
    written = question.get("type") if isinstance(question, Mapping) else getattr(question, "type", None)
    return str(written).strip().lower() in RULES


def _why_no_answer(reasoning: str, calls: Calls | None) -> str:
    if calls:
        return _("The model called a tool and gave no answer.")
    return _("The model reasoned and gave no answer.") if reasoning else _("The answer is empty.")


def noter(question: Question | Mapping[str, Any], text: str, *, project: PathLike | Project | None = None) -> bool:
    """Tell whether the text is a right answer to the question."""
    return grade(question, text, project=project).ok
