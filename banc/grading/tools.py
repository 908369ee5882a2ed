"""`outil`: the model calls the expected tool with the expected arguments, or calls none when none is expected."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from banc.grading.objects import as_json, compare, decoded, find_objects, part_names, value_text
from banc.grading.rule import Calls, Rule, Verdict, excerpt, failure, is_text
from banc.message import _
from banc.question import Question


def _schemas(question: Question) -> dict[str, Any]:
    """Return the JSON Schema of each tool's arguments, by its name."""
    return {tool["function"]["name"]: tool["function"].get("parameters") for tool in question.outils or []}


def _faults(question: Question) -> Iterator[str]:
    try:
        tools = _schemas(question)
    except (TypeError, KeyError):
        tools = {}
    if not tools or not all(map(is_text, tools)):
        yield '`outils` must list the tools: [{"type": "function", "function": {"name": "…", "parameters": {…}}}]'
        return
    call = question.attendu
    has_the_right_keys = isinstance(call, dict) and sorted(call) in (["nom"], ["arguments", "nom"])
    if not (has_the_right_keys and isinstance(_wanted(question), dict)):
        yield '`attendu` must be {"nom": "…", "arguments": {…}}, or {"nom": null} when no tool should be called'
    elif call["nom"] not in [*tools, None]:
        yield f"`attendu` names the tool `{excerpt(call['nom'])}`, which is not in `outils`: use {', '.join(tools)}"
    else:
        parameters = tools.get(call["nom"])
        declared = isinstance(parameters, dict) and parameters.get("properties")
        for name in _wanted(question):
            if not isinstance(declared, dict) or name not in declared:
                yield f"the expected tool has no parameter `{name}`: add it to `outils`, or correct `attendu`"


def _grade(question: Question, answer: str) -> Verdict:
    """Grade a text where the calls are not known: {"nom": …, "arguments": {…}} in it stands for one."""
    calls = [
        {"name": value.get("nom") or value.get("name"), "arguments": value.get("arguments", {})}
        for _block, value in find_objects(answer)
    ]
    return _grade_calls(question, answer, [call for call in calls if call["name"]])


def _grade_calls(question: Question, answer: str, calls: Calls) -> Verdict:
    if not calls and question.attendu["nom"] is None:
        return Verdict(True, reason=_("The model calls no tool, as expected."), value="{}", parts={"nom": True})
    if not calls:
        reason = _("The model calls no tool, where `{expected}` is expected.", expected=question.attendu["nom"])
        return failure(reason, value="{}", parts=_parts(question))
    verdicts = [_grade_call(question, str(call["name"]), call["arguments"]) for call in calls]
    different_calls = {value_text(question, [call["name"], _decoded(call["arguments"])]) for call in calls}
    if len(different_calls) == 1:
        return verdicts[0]
    found = any(verdict.ok for verdict in verdicts)
    reason = _("The model makes several different calls: {calls}.", calls=excerpt(calls_text(calls), 150))
    return replace(failure(reason, doubtful=found, parts=_parts(question)), found=found)


def _decoded(arguments: Any) -> Any:
    return decoded(arguments.strip() or "{}") if isinstance(arguments, str) else arguments


def _grade_call(question: Question, name: str, written: Any) -> Verdict:
    expected, arguments = question.attendu["nom"], _decoded(written)
    if name != expected:
        reason = (
            _("The model calls `{found}`, not `{expected}`.", found=excerpt(name), expected=expected)
            if expected
            else _("The model calls `{found}`, where no tool should be called.", found=excerpt(name))
        )
        return failure(reason, value=name, parts=_parts(question))
    if not isinstance(arguments, dict):
        reason = _("The arguments of the call are not a JSON object: {found}", found=excerpt(written, 80))
        return Verdict(False, reason=reason, parts={part: part == "nom" for part in _parts(question)})
    verdict = compare(question, _wanted(question), arguments)
    breach = _schema_breach(question, arguments) if verdict.ok else ""
    if breach:
        verdict = replace(verdict, ok=False, format_ok=False, reason=breach)
    return replace(
        verdict,
        reason=_("The model calls `{name}` with the expected arguments.", name=name) if verdict.ok else verdict.reason,
        value=f"{name} {verdict.value or ''}".strip(),
        parts={"nom": True} | {f"arguments.{path}": right for path, right in verdict.parts.items()},
    )


def _schema_breach(question: Question, arguments: dict[str, Any]) -> str:
    """Say how these arguments break the schema of the expected tool, if they do."""
    from jsonschema import Draft202012Validator  # slow to load, and only tools need it
    from referencing import Registry

    # An empty registry fetches no `$ref` from the network. A schema that cannot be applied checks nothing.
    with suppress(Exception):
        validator = Draft202012Validator(_schemas(question)[question.attendu["nom"]], registry=Registry())
        for error in validator.iter_errors(json.loads(json.dumps(arguments, default=float))):
            quoted = re.search("'(.+?)'", error.message)  # a key that is missing or not allowed has no path
            key = ".".join(map(str, error.path)) or (quoted[1] if quoted else "")
            return _("`{key}` breaks the rule `{rule}` of the tool's schema.", key=excerpt(key), rule=error.validator)
    return ""


def calls_text(calls: Calls) -> str:
    """Write one line for each call, such as `meteo({"ville": "Tours"})`."""
    return "\n".join(f"{call['name']}({_readable(call['arguments'])})" for call in calls)


def _readable(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False).encode().decode()  # fails on half an emoji
    except (TypeError, ValueError, RecursionError):
        return arguments


def _shown(question: Question) -> str:
    name = question.attendu["nom"]
    return calls_text([{"name": name, "arguments": json.dumps(_wanted(question))}]) if name else _("No tool call")


def _parts(question: Question) -> list[str]:
    return ["nom", *(f"arguments.{path}" for path in part_names(_wanted(question)))]


def _wanted(question: Question) -> Any:
    """Return the expected arguments."""
    return question.attendu.get("arguments") or {}


OUTIL = Rule(
    expects="object",
    faults=_faults,
    grade=_grade,
    # `attendu` is no valid call if it leaves a required argument free.
    reference=lambda question: None if _schema_breach(question, _wanted(question)) else as_json(question),
    keys={"outils": "object", "tolerance": "number", "ordre": "object"},
    shown=_shown,
    parts=_parts,
    grade_calls=_grade_calls,
)
