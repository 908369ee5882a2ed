"""A type of the analyst's own: a function that the project's banc.toml names under [types]."""

import json
from dataclasses import replace
from functools import cache
from typing import NoReturn

from banc import config
from banc.errors import BancError
from banc.grading.rule import Rule, Verdict, excerpt
from banc.language import _
from banc.question import Question


def rule(reference: object) -> Rule:
    load = cache(lambda: config.load_function(reference))

    def grade(question: Question, answer: str) -> Verdict:
        function = load()
        try:
            result = function(question, answer)
        except (Exception, SystemExit) as error:
            raise BancError(
                f"Question {question.id}: the rule {reference} raised {type(error).__name__} "
                f"({excerpt(error, 200)}); correct it."
            ) from error
        verdict = result if isinstance(result, Verdict) else Verdict(result)
        if type(verdict.ok).__name__ != "bool":  # by name, so that numpy's counts too
            raise BancError(
                f"Question {question.id}: the rule {reference} returned {excerpt(repr(verdict.ok))}; "
                "make it return True, False or a Verdict."
            )
        default = _("The project's rule accepts the answer.") if verdict.ok else _("The project's rule rejects it.")
        return replace(verdict, ok=bool(verdict.ok), reason=verdict.reason or default)

    return Rule("text", lambda question: (), grade, shown=_shown)


def unavailable(reason: str) -> Rule:
    """Stands for a rule that the project lacks: no answer is graded, not even an empty one."""

    def refuse(*arguments: object) -> NoReturn:
        raise BancError(reason)

    return Rule("text", lambda question: (), refuse, shown=_shown, parts=refuse)


def _shown(question: Question) -> str:
    return question.attendu if isinstance(question.attendu, str) else json.dumps(question.attendu, ensure_ascii=False)
