"""`outil`: the model calls the expected tool with the expected arguments, or calls none when none is expected."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from banc.grading.rule import Calls, Rule, Verdict, excerpt, failure, is_text
from banc.grading.values.objects import compare, decoded, field_names, find_objects
from banc.language import _
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    try:
        tools = {tool["function"]["name"]: tool["function"].get("parameters") for tool in question.outils or []}
    except (TypeError, KeyError):
        tools = {}
    if not tools or not all(map(is_text, tools)):
        yield '`outils` must list the tools: [{"type": "function", "function": {"name": "…", "parameters": {…}}}]'
        return
    call = question.attendu
    if not (isinstance(call, dict) and call.keys() - {"arguments"} == {"nom"} and isinstance(_wanted(question), dict)):
        yield '`attendu` must be {"nom": "…", "arguments": {…}}, or {"nom": null} when no tool should be called'
    elif call["nom"] not in [*tools, None]:
        yield f"`attendu` names the tool `{excerpt(call['nom'])}`, which is not in `outils`: use {', '.join(tools)}"
    else:
        parameters = tools.get(call["nom"])
        declared = isinstance(parameters, dict) and parameters.get("properties")
        for name in (name for name in _wanted(question) if not isinstance(declared, dict) or name not in declared):
            yield f"the expected tool has no parameter `{name}`: add it to `outils`, or correct `attendu`"


def grade(question: Question, answer: str) -> Verdict:
    """Where the calls are not known, {"nom": …, "arguments": {…}} in the text stands for one."""
    calls = [
        {"name": name, "arguments": value.get("arguments", {})}
        for _block, value in find_objects(answer)
        if (name := value.get("nom") or value.get("name"))
    ]
    return grade_calls(question, answer, calls)


def grade_calls(question: Question, answer: str, calls: Calls) -> Verdict:
    if not calls and question.attendu["nom"] is None:
        return Verdict(True, reason=_("The model calls no tool, as expected."), value="{}", parts={"nom": True})
    if not calls:
        reason = _("The model calls no tool, where `{expected}` is expected.", expected=question.attendu["nom"])
        return failure(reason, value="{}", parts=parts(question))
    verdicts = [_grade_call(question, str(call["name"]), call["arguments"]) for call in calls]
    if len({verdict.value for verdict in verdicts}) == 1:
        return verdicts[0]
    found = any(verdict.ok for verdict in verdicts)
    reason = _("The model makes several different calls: {calls}.", calls=excerpt(calls_text(calls), 150))
    return replace(failure(reason, doubtful=found, parts=parts(question)), found=found)


def _grade_call(question: Question, name: str, written: Any) -> Verdict:
    expected = question.attendu["nom"]
    arguments = decoded(written.strip() or "{}") if isinstance(written, str) else written
    if name != expected:
        reason = (
            _("The model calls `{found}`, not `{expected}`.", found=excerpt(name), expected=expected)
            if expected
            else _("The model calls `{found}`, where no tool should be called.", found=excerpt(name))
        )
        return failure(reason, value=name, parts=parts(question))
    if not isinstance(arguments, dict):
        reason = _("The arguments of the call are not a JSON object: {found}", found=excerpt(written, 80))
        return Verdict(False, reason=reason, parts={part: part == "nom" for part in parts(question)})
    verdict = compare(_wanted(question), arguments)
    return replace(
        verdict,
        reason=_("The model calls `{name}` with the expected arguments.", name=name) if verdict.ok else verdict.reason,
        value=f"{name} {verdict.value or ''}".strip(),
        parts={"nom": True} | {f"arguments.{path}": right for path, right in verdict.parts.items()},
    )


def calls_text(calls: Calls) -> str:
    """One line for each call, such as `meteo({"ville": "Tours"})`."""
    return "\n".join(f"{call['name']}({_readable(call['arguments'])})" for call in calls)


def _readable(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False).encode().decode()
    except (TypeError, ValueError, RecursionError):
        return arguments


def shown(question: Question) -> str:
    name = question.attendu["nom"]
    return calls_text([{"name": name, "arguments": json.dumps(_wanted(question))}]) if name else _("No tool call")


def parts(question: Question) -> list[str]:
    return ["nom", *(f"arguments.{path}" for path in field_names(_wanted(question)))]


def _wanted(question: Question) -> Any:
    return question.attendu.get("arguments") or {}


RULE = Rule(
    "object",
    faults,
    grade,
    lambda question: json.dumps(question.attendu, ensure_ascii=False),
    keys={"outils": "object"},
    shown=shown,
    parts=parts,
    grade_calls=grade_calls,
)
