"""`json`: the answer's object holds each expected key, with the expected value."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from banc.grading.commitment import final_block
from banc.grading.mentions import own_answer
from banc.grading.numbers import is_number, is_same_number
from banc.grading.rule import Rule, Verdict, excerpt, failure
from banc.grading.typography import typed
from banc.message import _, ngettext
from banc.question import Question

# A brace that opens an object, well written or not; `{ville}` in the prose does not.
_OPENING = re.compile(r"""\{\s*+(?:["'“}]|\w++\s*+:|/[/*])""")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}]|```')
# `int` refuses NaN and Infinity, which Python's decoder would let in although they are not JSON.
_DECODER = json.JSONDecoder(
    parse_float=Decimal,
    parse_int=Decimal,
    parse_constant=int,
    object_hook=lambda fields: {typed(key): value for key, value in fields.items()},
)
_MISSING = object()


def decoded(text: str) -> dict[str, Any] | None:
    try:
        value = _DECODER.decode(text)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def find_objects(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Find the outermost blocks that decode: what lies inside a broken one is broken with it."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0 or token[0] == "```":
                end = token.end()
                break
        block = text[opening.start() : end]
        if (value := decoded(block)) is not None:
            yield block, value


def compare(question: Question, expected: dict[str, Any], value: dict[str, Any]) -> Verdict:
    """Return the verdict on an object, field by field."""
    fields = list(_fields(expected, value))
    differences = {field[0]: list(_differences(question, *field)) for field in fields}
    wrong = [difference for found in differences.values() for difference in found]
    return Verdict(
        not wrong,
        doubtful=bool(wrong) and all(_differ_by_punctuation(wanted, held) for _path, wanted, held in wrong),
        reason=" ".join(_explained(*difference) for difference in wrong) or _("Every expected field is right."),
        value=one_spelling({path: held for path, _wanted, held in fields if held is not _MISSING})
        if any(typed(key) in value for key in expected)
        else None,
        parts={path: not found for path, found in differences.items()},
    )


def field_names(expected: dict[str, Any]) -> list[str]:
    return [path for path, _wanted, _held in _fields(expected, {})]


def _fields(expected: dict[str, Any], value: Any, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Give each field's path, with what is expected and what is held there. A list is one field."""
    for key, wanted in expected.items():
        held = value.get(typed(key), _MISSING) if isinstance(value, dict) else _MISSING
        if isinstance(wanted, dict) and wanted:
            yield from _fields(wanted, held, f"{prefix}{key}.")
        else:
            yield prefix + key, wanted, held


def _differences(question: Question, path: str, expected: Any, value: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(expected, dict) and isinstance(value, dict):
        for field in _fields(expected, value, f"{path}."):
            yield from _differences(question, *field)
    elif isinstance(expected, list) and isinstance(value, list) and len(expected) == len(value):
        for index, wanted in enumerate(expected):
            yield from _differences(question, f"{path}[{index}]", wanted, value[index])
    elif not _is_same(question, expected, value):
        yield path, expected, value


def _is_same(question: Question, expected: Any, value: Any) -> bool:
    if is_number(expected) and isinstance(value, Decimal):
        return is_same_number(expected, value, question.tolerance)
    # With no schema, a model cannot know whether a postcode or a SIRET is a number or a text.
    is_code = not (question.schema or question.outils) and re.fullmatch(r"\d{5,}", str(expected))
    if is_code or (isinstance(expected, str) and isinstance(value, str)):
        return _spelling(str(expected)) == _spelling(str(value))
    return expected is value


def _spelling(text: str) -> str:
    """Return one spelling whatever the case, the typography, or the spaces that group a code such as an IBAN."""
    text = " ".join(typed(text).encode(errors="replace").decode().casefold().split())
    is_code = len(text) > 4 and 4 * sum(map(str.isdigit, text)) > len(text) and not re.search(r"[,;]", text)
    return text.replace(" ", "") if is_code else re.sub(r' (?=[:;!?%€"])|(?<=") ', "", text)


def _differ_by_punctuation(expected: Any, value: Any) -> bool:
    are_texts = isinstance(expected, str) and isinstance(value, str)
    return are_texts and re.findall(r"[^\W_]", _spelling(expected)) == re.findall(r"[^\W_]", _spelling(value))


def _explained(path: str, expected: Any, value: Any) -> str:
    if value is _MISSING:
        return _("The key `{key}` is missing.", key=excerpt(path))
    return _(
        "`{key}` is {found}, where {expected} is expected.",
        key=excerpt(path),
        found=_described(value),
        expected=_described(expected),
    )


def _described(value: Any) -> str:
    if isinstance(value, list):
        return ngettext("a list of {count} item", "a list of {count} items", len(value))
    return excerpt(value if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=float), 100)


def one_spelling(value: Any) -> str:
    """Write a value as JSON, whatever its case, its typography and its trailing zeros."""
    return excerpt(typed(json.dumps(value, ensure_ascii=False, default=float, sort_keys=True)).casefold(), 10_000)


def _faults(question: Question) -> Iterator[str]:
    if not isinstance(question.attendu, dict) or not question.attendu:
        yield '`attendu` must be an object with at least one key, as in {"ville": "Tours"}'
    elif question.schema is not None:
        if not isinstance(question.schema, dict) or not question.schema.keys() & {"type", "properties", "$ref"}:
            yield '`schema` must be true, or a JSON Schema such as {"type": "object", "properties": {…}}'
        elif isinstance(properties := question.schema.get("properties"), dict):
            for key in (key for key in question.attendu if key not in properties):
                yield f"`schema` leaves out the expected key `{key}`: add it to its `properties`"


def _grade(question: Question, answer: str) -> Verdict:
    text = own_answer(question.question, answer, lambda part: any(find_objects(part)))
    objects = list(find_objects(text))
    verdicts = {block: compare(question, question.attendu, value) for block, value in dict(objects).items()}
    if not verdicts:
        return failure(_("No JSON object in the answer decodes."), parts=field_names(question.attendu))
    # An object that has none of the expected keys is about something else.
    blocks = [block for block, _value in objects if verdicts[block].value] or list(verdicts)
    block, is_clear = final_block(question.question, text, blocks)
    verdict = verdicts[block]
    contested = not is_clear and any(verdicts[other].ok != verdict.ok for other in blocks)
    return replace(verdict, format_ok=verdict.ok and block == answer, doubtful=verdict.doubtful or contested)


def as_json(question: Question) -> str:
    """Write `attendu` as JSON, unless it is a text."""
    return question.attendu if isinstance(question.attendu, str) else json.dumps(question.attendu, ensure_ascii=False)


JSON = Rule(
    "object",
    _faults,
    _grade,
    as_json,
    keys={"schema": "object", "tolerance": "number"},
    shown=as_json,
    parts=lambda question: field_names(question.attendu),
)
