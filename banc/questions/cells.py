"""What a cell means under its key. A cell with two readings is refused, with the way to settle it."""

import json
import math
import re
import reprlib
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from banc.errors import BancError
from banc.grading.dates import day_parts, read_day
from banc.grading.rule import Kind
from banc.grading.validation import json_value
from banc.message import as_text

AS_TEXT = "Type it again in a cell formatted as Text; in a DataFrame, make it a `str`."
BOOLEANS = {"vrai": True, "true": True, "faux": False, "false": False}
SHORTENED_CODE = re.compile(r"\d[,.]\d+E\+\d\d")  # how Excel exports a SIRET or any other long run of digits
JSON_LIST = re.compile(r"""\[[\s\[]*["'“«{\]]""")
# For each decimal mark, the numbers that use it.
NUMBER_PATTERNS = {
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([ .]\d{3})+)(,\d+)?(e[+-]?\d+)?", re.IGNORECASE),
    ".": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([ ,]\d{3})+)(\.\d+)?(e[+-]?\d+)?", re.IGNORECASE),
}
_CODE = re.compile(r"^0\d|^\+|\d{16}|\d[eE]\d")  # 007, +33 6…, a card number, 12E3
# The pieces of a number format: a text in quotes, an escaped letter, a currency, what does not show, any other letter.
_FORMAT_PIECE = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|\[[^]]*]|[_*].|([Ee][+-]0+|[0#?.,%/;])|(.)')


class Formatted(NamedTuple):
    """A workbook's number, with the format that decides what the analyst sees."""

    number: float
    number_format: str


@dataclass
class _Section:
    """The part of a number format that applies to the positive numbers, or to the negative ones."""

    before: str = ""
    pattern: str = ""  # of the digits, as in #,##0.00
    after: str = ""
    is_split: bool = False  # by a sign amid the digits, as in 2026-0012

    @property
    def words(self) -> list[str]:
        return re.findall(r"\w", self.before + self.after)


def read_cell(value: Any, kind: Kind, question: str = "", month_first: str = "") -> Any:
    """Read a cell as the kind of value that its key holds. Lists and objects are taken as they are."""
    if isinstance(value, BancError):
        raise value
    if isinstance(value, Formatted):
        value = _checked_against_display(value, kind)
    if isinstance(value, date | time | timedelta) and kind != "date":
        raise BancError(f"a spreadsheet or pandas made a date or a time of it, {value}. {AS_TEXT}")
    if kind in ("words", "text"):
        value = _as_typed(value, question)
    if not isinstance(value, str) or kind == "text":
        return value
    if kind == "date":
        return read_day(value, month_first)
    return {"words": _words, "number": _number, "object": _object}[kind](value)


def cell_kind(value: Any) -> Kind:
    """Tell what kind of value an expected answer plainly is."""
    if is_amount(value.rstrip("% ") if isinstance(value, str) else value):
        return "number"
    if isinstance(value, date) or (isinstance(value, str) and day_parts(value)):
        return "date"
    return "object" if isinstance(value, dict) or (isinstance(value, str) and value.startswith("{")) else "words"


def rule_text(cell: Any) -> Any:
    """Read an expected answer for her own rule, which gets an amount or a day as a text that Python can parse."""
    try:
        return read_cell(cell, "text")
    except BancError:
        if isinstance(cell, str | BancError):
            raise
        value = own_value(cell)
        return value if isinstance(value, str) else f"{value:.15g}"


def own_value(cell: Any) -> Any:
    """Give a cell of one of her columns as a JSON value. None of them can stop the file from loading."""
    try:
        return None if isinstance(cell, BancError) else json_value(cell.number if isinstance(cell, Formatted) else cell)
    except (BancError, ValueError, RecursionError):
        return str(cell)


def is_amount(value: Any) -> bool:
    """Tell an amount from a code that is written in digits."""
    if isinstance(value, Formatted):
        return not re.match(r"0\d", _display(value)[1])
    if isinstance(value, str):
        return not _CODE.search(value) and bool(_readings(_digits(value)))
    return type(value) in (int, float)


def cell_text(value: Any) -> str:
    """Write a cell in a sentence, as a French spreadsheet shows it."""
    if isinstance(value, BancError):
        raise value
    if isinstance(value, Formatted):
        return _display(value)[1]
    if isinstance(value, bool):
        return "VRAI" if value else "FAUX"
    if isinstance(value, float):
        return f"{value:.15g}".replace(".", ",")
    if isinstance(value, date):
        has_a_time = isinstance(value, datetime) and value.time() != time()
        return value.strftime("%d/%m/%Y %H:%M" if has_a_time else "%d/%m/%Y")
    if isinstance(value, timedelta):
        hours, seconds = divmod(round(abs(value.total_seconds())), 3600)
        sign = "-" if value.days < 0 else ""
        return f"{sign}{hours}:{seconds // 60:02}:{seconds % 60:02}".removesuffix(":00")
    if isinstance(value, list | dict):
        return as_text(json_value(value))
    return str(value)


def error_cell(error: str) -> BancError:
    return BancError(
        f"a cell shows the error {error}: mend the formula, or type the value in a cell formatted as Text."
    )


def _sections(number_format: str) -> list[_Section]:
    sections = [_Section()]
    for quoted, escaped, currency, code, other in _FORMAT_PIECE.findall(number_format.replace("General", "")):
        section = sections[-1]
        if code == ";":
            sections.append(_Section())
            continue
        if code in ("0", "#") and section.after.strip():
            section.is_split = True
        section.pattern += code
        text = "%" if code == "%" else quoted + escaped + currency + other
        if section.pattern:
            section.after += text
        else:
            section.before += text
    return sections


def _display(cell: Formatted) -> tuple[float, str]:
    """Give the number that a cell shows, and its text: the plain value, for a format that is not followed here."""
    sections = _sections(cell.number_format)
    positive = sections[0]
    own = sections[1] if cell.number < 0 and len(sections) > 1 else positive
    pattern = own.pattern
    is_split = any(section.is_split for section in sections)
    is_scaled_by_size = re.search(r"\[[<>].*0,+[^0#]", cell.number_format)  # in k or in M
    has_other_words = own.words != positive.words  # 120,00 D
    if is_split or is_scaled_by_size or has_other_words or not re.search("[0#?]", pattern) or "/" in pattern:
        return cell.number, cell_text(float(cell.number))
    number, digits = _in_pattern(cell.number, pattern)
    before = positive.before.replace("+", "") if cell.number < 0 else positive.before
    return number, f"{before}{digits}{positive.after}".strip()


def _in_pattern(number: float, pattern: str) -> tuple[float, str]:
    """Give a number as a pattern such as #,##0.00 scales and rounds it, and its digits with a decimal comma."""
    integer_places, decimal_places, final_commas = re.findall(r"([0#?,]*[0#?])?\.?([0#?]*)(,*)", pattern)[0]
    scaled = number * 100 ** pattern.count("%") / 1000 ** len(final_commas)
    scaled *= 1 + 1e-15  # a spreadsheet rounds a half away from zero
    notation = "e" if "e" in pattern.lower() else "f"
    digits = f"{scaled:.{len(decimal_places)}{notation}}"
    optional_decimals = decimal_places.count("#")  # these show only if they are not zeros
    if optional_decimals:
        digits = re.sub(rf"\.?0{{,{optional_decimals}}}$", "", digits)
    least_width = len(integer_places.replace(",", "").lstrip("#?"))  # 00000 shows 1000 as 01000
    integer, _point, fraction = digits.partition(".")
    padded = integer.zfill(least_width)
    return float(digits), f"{padded},{fraction}" if fraction else padded


def _checked_against_display(cell: Formatted, kind: Kind) -> float | str:
    number = float(f"{cell.number:.15g}")  # what a spreadsheet keeps; the rest is a formula's rounding noise
    if cell.number_format in ("General", "@") or kind == "date":
        return number
    shown, text = _display(cell)
    if math.isclose(shown, number, rel_tol=1e-12, abs_tol=1e-9):
        if kind == "number":
            return shown
        if re.fullmatch("0+", cell.number_format):
            return text
    raise BancError(
        f"it holds {number:.15g} and shows it in the format {cell.number_format}, as {text}: "
        "write what the answer must say, without %, in a cell formatted as Text."
    )


def _as_typed(value: Any, question: str) -> Any:
    """Undo what a spreadsheet made of a text, where what was typed can still be told."""
    if isinstance(value, bool):  # only the question tells whether it was typed as TRUE or as VRAI
        english = re.search(r"(?i)\b(true|false)\b", question) and not re.search(r"(?i)\b(vrai|faux)\b", question)
        return str(value).upper() if english else cell_text(value)
    lost = isinstance(value, float) and (abs(value) >= 1e15 or not value.is_integer())
    if lost or (isinstance(value, str) and SHORTENED_CODE.fullmatch(value)):
        raise BancError(f"a spreadsheet or pandas made a number of it, {value}, and its spelling is lost. {AS_TEXT}")
    return cell_text(value) if isinstance(value, int | float) else value


def _words(text: str) -> Any:
    if JSON_LIST.match(text):
        return parse_json(text)
    words = text.split("|") if "|" in text else text.splitlines()
    return [word.strip() for word in words if word.strip()]


def _object(text: str) -> Any:
    return BOOLEANS[text.lower()] if text.lower() in BOOLEANS else parse_json(text)


def _number(text: str) -> float:
    if SHORTENED_CODE.fullmatch(text):
        raise BancError(f"{text} is a long number as a spreadsheet rounds it: write all its digits.")
    digits = _digits(text)
    readings = _readings(digits)
    if not readings:
        raise BancError(
            f"{reprlib.repr(text)} is not a number: write what the answer must say, without %, as in 59,90."
        )
    if len(readings) > 1:
        raise BancError(f"{text} has two readings: write {digits}0 for the decimal number, or {readings[1]:.0f}.")
    return readings[0]


def _digits(text: str) -> str:
    """Take the currency off an amount, and write its sign and its groups in one way."""
    amount = re.sub(r"(EUR|euros?)$", "", text.replace("−", "-").strip("€$£"))
    return re.sub(r"[\s'’]+", " ", amount.strip())


def _readings(digits: str) -> list[float]:
    """Give what these digits are worth with a decimal comma and with a decimal point, the smaller first."""
    marks = [mark for mark, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(digits)]
    return sorted({float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", ".")) for mark in marks}, key=abs)


def parse_json(text: str, first_line: int = 1) -> Any:
    """Parse JSON, or say where it is broken and how to mend it."""
    try:
        # Not strict: a line break or a tab typed inside a string has only one meaning.
        return json.loads(text, object_pairs_hook=_without_repeats, strict=False)
    except json.JSONDecodeError as error:
        raise BancError(
            f"broken JSON at line {first_line + error.lineno - 1}, column {error.colno} ({error.msg}). "
            "Look for a missing or extra comma and for curly or unclosed quotes, and write each backslash twice."
        ) from None
    except (RecursionError, ValueError):
        raise BancError("this JSON is nested too deeply or holds a number that is too long: simplify it.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make an object, where the value of a repeated key is the fault, which is then reported with its question."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = BancError(f"the key {key!r} is given twice: keep one.") if key in found else value
    return found
