"""`json`: the answer's object holds each expected key, with the expected value."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from banc.grading.commitment import final_block
from banc.grading.mentions import own_answer
from banc.grading.numbers import is_number, is_same_number
from banc.grading.rule import Rule, Verdict, excerpt, failure
from banc.grading.typography import typed
from banc.message import _, joined, ngettext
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
# With no schema, a model cannot know whether a postcode or a SIRET is a number or a text: either passes.
LONG_CODE = re.compile(r"\d{5,}")

Place = tuple[str | int, ...]  # the keys and the ranks that lead to a value


class _Difference(NamedTuple):
    place: Place
    expected: Any
    found: Any
    reordered: Place | None = None  # of a list around it that has the right items in another order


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
        end = _block_end(text, opening.start())
        block = text[opening.start() : end]
        value = decoded(block)
        if value is not None:
            yield block, value


def _block_end(text: str, start: int) -> int:
    """Find where the brace at `start` is closed, or else where its code fence or the text ends."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0 or token[0] == "```":
            return token.end()
    return len(text)


def compare(question: Question, expected: dict[str, Any], value: dict[str, Any]) -> Verdict:
    """Return the verdict on an object, field by field."""
    fields = list(_fields(expected, value, ()))
    wrong = [difference for field in fields for difference in _differences(question, *field)]
    wrong_keys = {_keys(difference.place) for difference in wrong}
    parts = {".".join(part): not any(_overlap(part, keys) for keys in wrong_keys) for part in _parts(expected)}
    given = {".".join(_keys(place)): found for place, _wanted, found in fields if found is not _MISSING}
    has_an_expected_key = any(typed(key) in value for key in expected)
    return Verdict(
        not wrong,
        doubtful=bool(wrong) and all(_may_not_matter(question, difference) for difference in wrong),
        reason=_reason(question, wrong),
        value=value_text(question, given) if has_an_expected_key else None,
        parts=parts,
    )


def _overlap(keys: tuple[str, ...], other_keys: tuple[str, ...]) -> bool:
    """Tell whether two fields are the same, or one holds the other."""
    return all(key == other for key, other in zip(keys, other_keys, strict=False))


def part_names(expected: dict[str, Any]) -> list[str]:
    """Name each field of an object, as in `client.nom`, and each column of its lists of objects: `lignes.quantite`."""
    return [".".join(part) for part in _parts(expected)]


def _parts(expected: dict[str, Any]) -> list[tuple[str, ...]]:
    parts = []
    for key, wanted in expected.items():
        items = wanted if isinstance(wanted, list) else [wanted]
        if items and all(isinstance(item, dict) and item for item in items):
            parts += [(key, *inner) for item in items for inner in _parts(item)]
        else:
            parts.append((key,))
    return list(dict.fromkeys(parts))


def _keys(place: Place) -> tuple[str, ...]:
    return tuple(step for step in place if isinstance(step, str))


def _fields(expected: dict[str, Any], value: Any, place: Place) -> Iterator[tuple[Place, Any, Any]]:
    """Give each field's place, with what is expected and what is found there. Lists are not entered."""
    for key, wanted in expected.items():
        found = value.get(typed(key), _MISSING) if isinstance(value, dict) else _MISSING
        if isinstance(wanted, dict) and wanted:
            yield from _fields(wanted, found, (*place, key))
        else:
            yield (*place, key), wanted, found


def _differences(question: Question, place: Place, expected: Any, found: Any) -> Iterator[_Difference]:
    if isinstance(expected, dict) and isinstance(found, dict) and expected:
        for field in _fields(expected, found, place):
            yield from _differences(question, *field)
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        yield from _list_differences(question, place, expected, found)
    elif not _is_same(question, expected, found):
        yield _Difference(place, expected, found)


def _list_differences(question: Question, place: Place, expected: list[Any], found: list[Any]) -> list[_Difference]:
    """Compare two lists of one length: rank by rank, or with `ordre = false` each item with its counterpart."""

    def between(rank: int, found_rank: int) -> list[_Difference]:
        return list(_differences(question, (*place, found_rank), expected[rank], found[found_rank]))

    ranks = range(len(expected))
    in_order = [difference for rank in ranks for difference in between(rank, rank)]
    if not in_order:
        return []
    pairs = _right_pairs(question, expected, found)
    if question.ordre is not False:
        are_all_right = len(pairs) == len(expected)
        return [difference._replace(reordered=place) for difference in in_order] if are_all_right else in_order
    # The items that are left go two by two, the closest first.
    left = [(rank, other) for rank in ranks if rank not in pairs.values() for other in ranks if other not in pairs]
    for rank, other in sorted(left, key=lambda pair: len(between(*pair))):
        if other not in pairs and rank not in pairs.values():
            pairs[other] = rank
    return [difference for other in ranks for difference in between(pairs[other], other)]


def _right_pairs(question: Question, expected: list[Any], found: list[Any]) -> dict[int, int]:
    """Give, for as many found items as possible, the rank of an expected item that it gets right."""
    pairs: dict[int, int] = {}

    def pair(rank: int, tried: set[int]) -> bool:
        # With a tolerance, one item may suit several: a taken one is freed if its partner can find another.
        for other in sorted(range(len(found)), key=lambda other: other in pairs):
            if other in tried or any(_differences(question, (), expected[rank], found[other])):
                continue
            tried.add(other)
            if other not in pairs or pair(pairs[other], tried):
                pairs[other] = rank
                return True
        return False

    for rank in range(len(expected)):
        pair(rank, set())
    return pairs


def _is_same(question: Question, expected: Any, found: Any) -> bool:
    if is_number(expected) and isinstance(found, Decimal):
        return is_same_number(expected, found, question.tolerance)
    is_code = not (question.schema or question.outils) and LONG_CODE.fullmatch(str(expected))
    if is_code or (isinstance(expected, str) and isinstance(found, str)):
        return _comparable(str(expected)) == _comparable(str(found))
    if expected == {}:
        return bool(found == {})
    return expected is found  # true, false or null: with ==, 1 would pass for true


def _comparable(text: str) -> str:
    """Take off a text its case, its typography, and the spaces that group a code such as an IBAN. Accents count."""
    text = " ".join(typed(text).casefold().split())
    digit_count = sum(map(str.isdigit, text))
    is_code = len(text) > 4 and digit_count > len(text) / 4 and not re.search(r"[,;]", text)
    return text.replace(" ", "") if is_code else re.sub(r' (?=[:;!?%€"])|(?<=") ', "", text)


def _may_not_matter(question: Question, difference: _Difference) -> bool:
    """Tell a difference of punctuation alone, or of an order that the question does not say it wants."""
    if difference.reordered:
        return question.ordre is None
    texts = (difference.expected, difference.found)
    if not all(isinstance(text, str) for text in texts):
        return False
    expected, found = (re.sub(r"[\W_]", "", _comparable(text)) for text in texts)
    return expected == found


def _reason(question: Question, wrong: list[_Difference]) -> str:
    sentences = dict.fromkeys(_explained(question, difference) for difference in wrong)
    return joined(sentences) if sentences else _("Every expected field is right.")


def _explained(question: Question, difference: _Difference) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in difference.reordered or difference.place)
    key = excerpt("".join(steps).removeprefix("."))
    if difference.reordered and question.ordre:
        return _("`{key}` has the right items in another order.", key=key)
    if difference.reordered:
        return _("`{key}` has the right items in another order; `ordre = false` accepts any order.", key=key)
    if difference.found is _MISSING:
        return _("The key `{key}` is missing.", key=key)
    return _(
        "`{key}` is {found}, where {expected} is expected.",
        key=key,
        found=_described(difference.found),
        expected=_described(difference.expected),
    )


def _described(value: Any) -> str:
    if isinstance(value, list):
        return ngettext("a list of {count} item", "a list of {count} items", len(value))
    return excerpt(value if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=float), 100)


def value_text(question: Question, value: Any) -> str:
    """Write a value as JSON, the same whatever its case, its typography, its trailing zeros or a free order."""

    def written(value: Any) -> str:
        return typed(json.dumps(value, ensure_ascii=False, default=float, sort_keys=True)).casefold()

    def in_one_order(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: in_one_order(item) for key, item in value.items()}
        return sorted(map(in_one_order, value), key=written) if isinstance(value, list) else value

    with suppress(RecursionError):  # a model that loops may open hundreds of lists
        value = in_one_order(value) if question.ordre is False else value
    return excerpt(written(value), 10_000)


def _faults(question: Question) -> Iterator[str]:
    if not isinstance(question.attendu, dict) or not question.attendu:
        yield '`attendu` must be an object with at least one key, as in {"ville": "Tours"}'
    elif question.schema is not None:
        if not isinstance(question.schema, dict) or not question.schema.keys() & {"type", "properties", "$ref"}:
            yield '`schema` must be true, or a JSON Schema such as {"type": "object", "properties": {…}}'
        elif isinstance(question.schema.get("properties"), dict):
            for key in question.attendu:
                if key not in question.schema["properties"]:
                    yield f"`schema` leaves out the expected key `{key}`: add it to its `properties`"


def _grade(question: Question, answer: str) -> Verdict:
    text = own_answer(question.question, answer, lambda part: any(find_objects(part)))
    objects = list(find_objects(text))
    verdicts = {block: compare(question, question.attendu, value) for block, value in dict(objects).items()}
    if not verdicts:
        return failure(_("No JSON object in the answer decodes."), parts=part_names(question.attendu))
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
    expects="object",
    faults=_faults,
    grade=_grade,
    reference=as_json,
    keys={"schema": "object", "tolerance": "number", "ordre": "object"},
    shown=as_json,
    parts=lambda question: part_names(question.attendu),
)
