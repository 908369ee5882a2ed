"""From what was written to a Question, or to the list of what is wrong with it. Files and `noter` both come here."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from numbers import Number
from typing import Any

from banc.errors import BancError
from banc.grading.registry import RULES, known_rules
from banc.grading.rule import Kind, Rule, is_text, is_text_list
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
    """Every key that a question can have."""
    return COMMON_KEYS | {key: kind for rule in RULES.values() for key, kind in rule.keys.items()}


def known_rule(name: str) -> Rule:
    rules = RULES if name in RULES else known_rules()
    if name not in rules:
        raise BancError(f"{reprlib.repr(name)} is unknown: {suggestion(name, rules)}")
    return rules[name]


def as_question(written: Mapping[str, Any]) -> Question:
    """A question to grade against: it needs only `type` and `attendu`, and its documents are not read."""
    if not isinstance(written, Mapping) or "type" not in written:
        raise BancError('A question needs `type` and `attendu`, as in {"type": "nombre", "attendu": 288}.')
    given = {key: value for key, value in written.items() if key not in _TEXT_KEYS or value != ""}
    question, faults = validated(given, required=("type", "attendu"))
    if faults:
        raise BancError(f"Question {question.id}: {' '.join(faults)}")
    return with_schemas([question])[0]


def validated(
    written: Mapping[Any, Any],
    find_rule: RuleFinder = known_rule,
    required: Collection[str] = REQUIRED_KEYS,
    month_first: str = "",
    **traits: Any,
) -> tuple[Question, list[str]]:
    """The question in its one normal form, and all its faults. Blanks stand in for what could not be read."""
    values: dict[str, Any] = {}
    faults, rule = [], None
    for key in sorted(written, key=lambda key: key != "type"):  # the type says how to read the rest
        if key not in FIELD_KEYS and key not in key_kinds():
            if not str(key).startswith("_"):
                faults.append(f"unknown key {key!r}: {suggestion(key, key_kinds())} A key for notes starts with `_`.")
        elif written[key] is not None:
            try:
                values[key] = _normal_form(key, plain(written[key]), rule, month_first)
                rule = find_rule(values[key]) if key == "type" else rule
            except BancError as error:
                faults.append(f"`{key}`: {error}")
            except (RecursionError, UnicodeEncodeError):
                faults.append(f"`{key}` is nested too deeply, or holds half a character such as \\ud83d: simplify it.")
    if values.get("type") == "abstention":
        required = [key for key in required if key != "attendu"]
        values.setdefault("attendu", None)
    faults += [f"`{key}` is missing or empty: fill it in." for key in required if written.get(key) is None]
    blanks: dict[str, Any] = {"id": NO_ID, "categorie": "", "question": "", "type": "", "attendu": None}
    question = Question(**blanks | values, **traits)
    if rule and "attendu" in values:
        for key in (key for key in values if key not in COMMON_KEYS and key not in rule.keys):
            owners = " or ".join(name for name, other in RULES.items() if key in other.keys)
            faults.append(f"`{key}` belongs to the type {owners}, not to {question.type}: remove it or change `type`.")
        faults += [f"{fault}." for fault in rule.faults(with_schemas([question])[0])]
    return question, faults


def with_schemas(questions: list[Question]) -> list[Question]:
    """Those that say `schema: true` share one schema, so that it tells nothing of any one answer."""
    asking = [isinstance(question.schema, bool) for question in questions]
    if not any(asking):
        return questions
    schema = derive_schema([question.attendu for question, asks in zip(questions, asking, strict=True) if asks])
    return [replace(q, schema=schema, derived=True) if asks else q for q, asks in zip(questions, asking, strict=True)]


def suggestion(word: object, known: Collection[str]) -> str:
    close = get_close_matches(str(word)[:100].lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}."


def _normal_form(key: str, value: Any, rule: Rule | None, month_first: str) -> Any:
    if key == "attendu":
        return _expected(value, rule.expects if rule else "text", month_first)
    if key in ("id", "categorie") and type(value) in (int, float):
        value = str(value)
    if isinstance(value, str):
        value = value.strip()
    if key in _TEXT_KEYS and not is_text(value):
        raise BancError(f"give a text that is not empty, not {reprlib.repr(value)}.")
    if key == "document" and not (is_text(value) or is_text_list(value)):
        raise BancError(f"give the name of a file, or a list of names, not {reprlib.repr(value)}.")
    if key == "historique" and value != [] and not (is_text_list(value) and len(value) % 2 == 0):
        raise BancError('list the earlier turns in pairs, as texts: ["the user\'s message", "the assistant\'s reply"].')
    if key == "exemples" and not _are_examples(value):
        raise BancError('write {"justes": ["…"], "faux": ["…"]}, with each answer as a text in quotes.')
    if (key, value) in (("historique", []), ("schema", False)):
        return None
    return value.lower() if key == "type" else value


def _expected(value: Any, kind: Kind, month_first: str) -> Any:
    if not isinstance(value, str):
        return value
    if "\b" in value:  # a pattern would never match
        raise BancError(r"JSON and Python read \b as a backspace: write \\b for a word boundary.")
    return [value] if kind == "words" else read_day(value, month_first) if kind == "date" else value


def _are_examples(value: Any) -> bool:
    return isinstance(value, dict) and all(
        key in ("justes", "faux") and isinstance(answers, list) and all(isinstance(text, str) for text in answers)
        for key, answers in value.items()
    )


_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}


def derive_schema(values: list[Any]) -> dict[str, Any]:
    """Names and types alone: a list of values, a bound or the type `integer` would help a model to guess."""
    types = sorted({_TYPES[type(value)] for value in values if value is not None}) or ["string"]
    types += ["null"] * any(value is None for value in values)
    schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
    if objects := [value for value in values if isinstance(value, dict)]:
        # The order of the rows must not show. A field that some objects lack is required, and may be null.
        shapes = sorted(set(map(tuple, objects)), key=lambda shape: (-len(shape), shape))
        names = list(dict.fromkeys(name for shape in shapes for name in shape))
        properties = {name: derive_schema([each.get(name) for each in objects]) for name in names}
        schema |= {"properties": properties, "required": names, "additionalProperties": False}
    if "array" in types:
        schema["items"] = derive_schema([item for value in values if isinstance(value, list) for item in value])
    return schema


_MONTHS = (
    *("janvier january", "fevrier february", "mars march", "avril april", "mai may", "juin june", "juillet july"),
    *("aout august", "septembre september", "octobre october", "novembre november", "decembre december"),
)
_IN_NUMBERS = re.compile(r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4}|\d\d)\b")
_FORMS = (
    re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"),
    _IN_NUMBERS,
    re.compile(r"(?:[a-z.,]+ )?(?P<day>\d\d?)(?:er)?[ /-](?P<month>[a-z]{3,})\.?[ /-](?P<year>\d{4}|\d\d)"),
    re.compile(r"(?:[a-z]+, )?(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})"),
)


def day_parts(text: str) -> re.Match[str] | None:
    """The day, month and year of a text that has the shape of a date."""
    written = re.sub(r"[ t]0?0:00(:00(\.0+)?)?$", "", folded(text))
    found = next(filter(None, (form.fullmatch(written) for form in _FORMS)), None)
    return found if found and _month(found["month"]) else None


def read_day(text: str, month_first: str = "") -> str:
    """`month_first` is a date of the same file that starts with its month."""
    parts = day_parts(text)
    # 12/05/65 may be a birthday or a term.
    if parts and not (len(parts["year"]) == 2 and int(parts["year"]) >= 50):
        year, month, day = int(parts["year"].rjust(3, "0").rjust(4, "2")), _month(parts["month"]), int(parts["day"])
        if parts.re is _IN_NUMBERS and day != month and max(day, month) <= 12 and (month_first or _lacks_zero(parts)):
            reason = f", since the file also holds {month_first}" if month_first not in ("", text) else ""
            raise BancError(f"{text} may start with the day or the month{reason}: write it as YYYY-MM-DD.")
        with suppress(ValueError):
            return date(year, month, day).isoformat()
    raise BancError(f"{reprlib.repr(text)} cannot be read as a day: write 29/04/2026 or 2026-04-29.")


def month_first_date(expected: Iterable[object], others: Iterable[object]) -> str:
    """A date that starts with its month. The other cells count only when the expected dates prove no order."""
    dates = _in_numbers(expected)
    if dates and all(int(found["day"]) <= 12 for found in dates):
        dates += _in_numbers(others)
    return next((found[0] for found in dates if int(found["day"]) <= 12 < int(found["month"]) <= 31), "")


def _in_numbers(cells: Iterable[object]) -> list[re.Match[str]]:
    return list(filter(None, (_IN_NUMBERS.match(cell.strip()) for cell in cells if isinstance(cell, str))))


def _lacks_zero(parts: re.Match[str]) -> bool:
    """A French spreadsheet writes 03/04/2026; an American one drops the zeros and puts the month first."""
    return len(parts["day"] + parts["month"]) < 4


def _month(written: str) -> int:
    """Its number, or 0."""
    if written.isdigit():
        return int(written)
    numbers = [number for number, names in enumerate(_MONTHS, 1) if f" {written}" in f" {names}"]
    return numbers[0] if len(numbers) == 1 else 0


def clean_text(text: str) -> str:
    """One spelling for line endings and accents: a text that differs is asked, and paid for, again."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def plain(value: Any) -> Any:
    if isinstance(value, str):
        value.encode()  # half an emoji fails here, rather than when its answer is saved
        return clean_text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {clean_text(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, BancError):
        raise value
    if isinstance(value, date):
        return value.isoformat()[:10]
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return plain(value.tolist())
    if isinstance(value, Number) and math.isfinite(number := float(str(value))):
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    raise BancError(f"{reprlib.repr(value)} is not a JSON value: give a text, a finite number, a list or an object.")


def folded(text: str) -> str:
    """A name without its case, accents and spare spaces."""
    letters = unicodedata.normalize("NFKD", text[:200].casefold())
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())
