"""The rule of each type of question: the built-in ones, and the project's own."""

import reprlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NoReturn

from banc.errors import BancError, suggestion
from banc.grading.abstention import ABSTENTION
from banc.grading.classification import CONTIENT, LISTE
from banc.grading.dates import DATE
from banc.grading.numbers import NOMBRE
from banc.grading.objects import JSON, as_json
from banc.grading.patterns import REGEX
from banc.grading.rule import Rule, Verdict, excerpt, is_text
from banc.grading.sql import SQL
from banc.grading.tools import OUTIL
from banc.message import _
from banc.own_code import load_function
from banc.project import Project
from banc.question import Question


class _UnknownTypeError(BancError):
    """Neither banc nor the project has this type."""


def _judge_faults(question: Question) -> Iterator[str]:
    if question.attendu is None and not question.grille:
        yield "a judge needs a reference answer in `attendu`, or criteria in `grille`: give one of them"
    elif question.attendu is not None and not is_text(question.attendu):
        yield "`attendu` must be a text: write the reference answer"


def _judged_on(question: Question) -> str:
    """Give the reference answer, or else the criteria."""
    return question.attendu or " ".join(f"• {criterion}" for criterion in question.grille or [])


def _needs_a_judge(question: Question, answer: str) -> Verdict:
    raise BancError(f"Question {question.id} needs a judge model: pass judge=MODEL, or --judge on the command line.")


RULES: dict[str, Rule] = {
    "contient": CONTIENT,
    "liste": LISTE,
    "nombre": NOMBRE,
    "json": JSON,
    "regex": REGEX,
    "date": DATE,
    "sql": SQL,
    "outil": OUTIL,
    "juge": Rule(
        expects="text",
        faults=_judge_faults,
        grade=_needs_a_judge,
        keys={"grille": "words"},
        shown=_judged_on,
        needs_judge=True,
    ),
    "abstention": ABSTENTION,
}


def known_rules(project: Project) -> dict[str, Rule]:
    """Return the built-in rules, and those of the project's banc.toml. Like `type`, their names ignore case."""
    references = {name.lower(): reference for name, reference in project.setting("types").items()}
    for name in references:
        if name in RULES:
            raise BancError(f"banc.toml: `{name}` is a built-in type: give yours another name under [types].")
    return RULES | {name: _own_rule(project, reference) for name, reference in references.items()}


def known_rule(type_name: str, project: Project | None = None) -> Rule:
    """Return the rule of a type, or raise. banc.toml is read only for a type that is not built in."""
    rules = known_rules(project) if project and type_name not in RULES else RULES
    if type_name not in rules:
        raise _UnknownTypeError(f"{reprlib.repr(type_name)} is unknown: {suggestion(type_name, rules)}")
    return rules[type_name]


def rule_for(type_name: str, project: Project | None = None) -> Rule:
    """As `known_rule`, but it never raises, so that a run opens in a project that lacks its rule."""
    try:
        return known_rule(type_name, project)
    except _UnknownTypeError:
        return _unavailable(f"This project has no type `{type_name}`: declare it under [types] in banc.toml.")
    except BancError as error:
        return _unavailable(str(error))


def _own_rule(project: Project, reference: object) -> Rule:
    """Return the rule that calls a function named under [types] in banc.toml."""
    load = cache(lambda: load_function(project, reference))  # one process for all the answers, started at the first

    def grade(question: Question, answer: str) -> Verdict:
        function = load()
        try:
            result = function(question, answer)
        except BancError:  # it cannot be loaded
            raise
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

    return Rule(expects="text", grade=grade, shown=as_json)


def _unavailable(reason: str) -> Rule:
    """Stand in for a rule that the project lacks: no answer is graded, not even an empty one."""

    def refuse(*arguments: object) -> NoReturn:
        raise BancError(reason)

    return Rule(expects="text", grade=refuse, check_gradable=refuse, shown=as_json)
