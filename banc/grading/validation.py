"""From what was written to a Question, or to the list of what is wrong with it. Files and `noter` both come here."""

import math
import reprlib
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from numbers import Number
from typing import Any

from banc.errors import BancError, suggestion
from banc.grading.dates import read_day
from banc.grading.labels import are_labels
from banc.grading.numbers import is_number
from banc.grading.registry import RULES, known_rule
from banc.grading.rule import Kind, Rule, is_text, is_text_list
from banc.project import Project
from banc.question import FIELD_KEYS, REQUIRED_KEYS, Question

RuleFinder = Callable[[str], Rule | None]
NO_ID = "(no id)"
_TEXT_KEYS = ("id", "categorie", "question", "type")
# The keys of every type, and how a cell is read as each. The rule says how for `attendu`.
COMMON_KEYS: dict[str, Kind] = {
    **dict.fromkeys(REQUIRED_KEYS, "text"),
    "document": "words",
    "historique": "words",
    "exemples": "object",
}


def key_kinds() -> dict[str, Kind]:
    """Return every key that a question can have, with the way its cell is read."""
    return COMMON_KEYS | {key: kind for rule in RULES.values() for key, kind in rule.keys.items()}


def as_question(written: Mapping[str, Any], project: Project | None = None) -> Question:
    """Make a question to grade against: it needs only `type` and `attendu`, and its documents are not read."""
    if not isinstance(written, Mapping) or "type" not in written:
        raise BancError('A question needs `type` and `attendu`, as in {"type": "nombre", "attendu": 288}.')
    given = {key: value for key, value in written.items() if key not in _TEXT_KEYS or value != ""}
    question, faults = validated(given, partial(known_rule, project=project), required=("type", "attendu"))
    if faults:
        raise BancError(f"Question {question.id}: {' '.join(faults)}")
    return with_schemas([question])[0]


def validated(
    written: Mapping[Any, Any],
    find_rule: RuleFinder,
    required: Collection[str] = REQUIRED_KEYS,
    month_first: str = "",
    **traits: Any,
) -> tuple[Question, list[str]]:
    """Return the question in its one normal form, and all its faults. Blanks stand in for what could not be read."""
    values: dict[str, Any] = {}
    faults = []
    rule = None
    for key in sorted(written, key=lambda key: key != "type"):  # the type says how to read the rest
        if key not in FIELD_KEYS:
            if not str(key).startswith("_"):
                faults.append(f"unknown key {key!r}: {suggestion(key, key_kinds())} A key for notes starts with `_`.")
        elif written[key] is not None:
            try:
                values[key] = _normal_form(key, json_value(written[key]), rule.expects if rule else "text", month_first)
                if key == "type":
                    rule = find_rule(values[key])
            except BancError as error:
                faults.append(f"`{key}`: {error}")
            except (RecursionError, UnicodeEncodeError):
                faults.append(f"`{key}` is nested too deeply, or holds half a character such as \\ud83d: simplify it.")
    if values.get("type") in ("abstention", "juge") and written.get("attendu") is None:
        required = [key for key in required if key != "attendu"]
        values["attendu"] = None
    faults += [f"`{key}` is missing or empty: fill it in." for key in required if written.get(key) is None]
    blanks: dict[str, Any] = {"id": NO_ID, "categorie": "", "question": "", "type": "", "attendu": None}
    question = Question(**blanks | values, **traits)
    if rule and "attendu" in values:
        for key in [key for key in values if key not in COMMON_KEYS | rule.keys]:
            owners = " or ".join(name for name, other in RULES.items() if key in other.keys)
            faults.append(f"`{key}` belongs to the type {owners}, not to {question.type}: remove it or change `type`.")
        faults += [f"{fault}." for fault in rule.faults(with_schemas([question])[0])]
    return question, faults


def with_schemas(questions: list[Question]) -> list[Question]:
    """Give one shared schema to the questions that say `schema: true`, so that it tells nothing of any one answer."""
    schema = derive_schema([question.attendu for question in questions if isinstance(question.schema, bool)])
    return [replace(each, schema=schema) if isinstance(each.schema, bool) else each for each in questions]


def _are_examples(value: Any) -> bool:
    return isinstance(value, dict) and all(
        key in ("justes", "faux") and isinstance(answers, list) and all(isinstance(text, str) for text in answers)
        for key, answers in value.items()
    )


# What the value of a key must be, and what to write if it is not.
_CHECKS: dict[str, tuple[Callable[[Any], object], str]] = {
    **dict.fromkeys(_TEXT_KEYS, (is_text, "give a text that is not empty, not {}.")),
    "document": (
        lambda value: is_text(value) or is_text_list(value),
        "give the name of a file, or a list of names, not {}.",
    ),
    "tolerance": (
        lambda value: is_number(value) and value >= 0,
        "give a number, zero or more, without quotes: 0.5, for instance.",
    ),
    **dict.fromkeys(("choix", "interdit"), (are_labels, 'give a list of labels, none of them empty: ["RH", "PAIE"].')),
    "ordre": (lambda value: isinstance(value, bool), "give true or false, without quotes, not {}."),
    "grille": (is_text_list, 'give the criteria as a list of texts, as in ["cite le délai"].'),
    "historique": (
        lambda value: is_text_list(value) and len(value) % 2 == 0,
        'list the earlier turns in pairs, as texts: ["the user\'s message", "the assistant\'s reply"].',
    ),
    "exemples": (_are_examples, 'write {{"justes": ["…"], "faux": ["…"]}}, with each answer as a text in quotes.'),
}


def _normal_form(key: str, value: Any, kind: Kind, month_first: str) -> Any:
    if key == "attendu" and kind == "date":
        return read_day(str(value), month_first)
    if key == "attendu" and isinstance(value, str):
        if "\b" in value:  # a pattern would never match
            raise BancError(r"JSON and Python read \b as a backspace: write \\b for a word boundary.")
        return [value] if kind == "words" else value
    if (key, value) in (("historique", []), ("schema", False)):
        return None
    if isinstance(value, str) or (key in ("id", "categorie") and is_number(value)):
        value = str(value).strip()
    if key in _CHECKS:
        is_valid, fix = _CHECKS[key]
        if not is_valid(value):
            raise BancError(fix.format(reprlib.repr(value)))
    return value.lower() if key == "type" else value


_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}


def derive_schema(values: list[Any]) -> dict[str, Any]:
    """Describe values by their names and types alone: bounds or listed values would help a model to guess."""
    types = sorted({_TYPES[type(value)] for value in values if value is not None}) or ["string"]
    if None in values:
        types.append("null")
    schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
    objects = [value for value in values if isinstance(value, dict)]
    if objects:
        # The order of the rows must not show. A field that some objects lack is required, and may be null.
        shapes = sorted(set(map(tuple, objects)), key=lambda shape: (-len(shape), shape))
        names = list(dict.fromkeys(name for shape in shapes for name in shape))
        properties = {name: derive_schema([each.get(name) for each in objects]) for name in names}
        schema |= {"properties": properties, "required": names, "additionalProperties": False}
    if "array" in types:
        schema["items"] = derive_schema([item for value in values if isinstance(value, list) for item in value])
    return schema


def clean_text(text: str) -> str:
    """Return one spelling for line endings and accents: a text that differs is asked, and paid for, again."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def json_value(value: Any) -> Any:
    """Return a value as plain JSON, whether it comes from a file, from Python or from pandas."""
    if isinstance(value, str):
        value.encode()  # half an emoji fails here, rather than when its answer is saved
        return clean_text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, Mapping):
        return {clean_text(str(key)): json_value(item) for key, item in value.items()}
    if isinstance(value, BancError):
        raise value
    if isinstance(value, date):
        return value.isoformat()[:10]
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return json_value(value.tolist())
    number = float(str(value)) if isinstance(value, Number) else math.nan
    if not math.isfinite(number):
        raise BancError(
            f"{reprlib.repr(value)} is not a JSON value: give a text, a finite number, a list or an object."
        )
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
