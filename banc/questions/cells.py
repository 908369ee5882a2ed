"""What a cell means under its key. A cell with two readings is refused, with the way to settle it."""

import re
import reprlib
from datetime import date, time, timedelta
from typing import Any, NamedTuple

from banc.errors import BancError
from banc.questions.values import parse_json

KINDS = {"choix": "words", "grille": "words", "tolerance": "number", "exemples": "object"}
AS_TEXT = "Format the cell as Text and type it again."
# What a failed formula leaves in a CSV export, in English and in French.
ERRORS = {"#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NOM?", "#VALUE!", "#VALEUR!", "#NUM!", "#NOMBRE!"}
SHORTENED_CODE = re.compile(r"\d[,.]\d+E\+\d\d")  # how Excel exports a SIRET or any other long run of digits
# For each decimal mark, the numbers that use it.
NUMBER_PATTERNS = {
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([ .]\d{3})+)(,\d+)?(e[+-]?\d+)?", re.IGNORECASE),
    ".": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([ ,]\d{3})+)(\.\d+)?(e[+-]?\d+)?", re.IGNORECASE),
}


class Formatted(NamedTuple):
    """A workbook's number, with the format that decides what the analyst sees."""

    number: float
    number_format: str


def read_cell(value: Any, kind: str, question: str) -> Any:
    """`kind` is one of `Rule.expects`. Lists and objects, which a DataFrame can hold, are taken as they are."""
    if isinstance(value, Formatted):
        value = _as_displayed(value, kind)
    if kind in ("words", "text"):
        value = _as_typed(value, kind, question)
    if kind == "date" and isinstance(value, int | float):
        raise BancError(f"{value:.15g} is a number, not a day: format the cell as a date, or write it as 2026-04-29.")
    if kind == "number" and isinstance(value, date | time | timedelta):
        raise BancError(f"the spreadsheet made a date or a time of it, {value}. {AS_TEXT}")
    readers = {"words": _words, "number": _number, "date": _day, "object": parse_json}
    return readers[kind](value) if isinstance(value, str) and kind in readers else value


def error_cell(error: str) -> BancError:
    return BancError(f"it shows the error {error}: mend the formula, or type the value in a cell formatted as Text.")


def _as_displayed(cell: Formatted, kind: str) -> float | str:
    number = float(f"{cell.number:.15g}")  # what a spreadsheet keeps; the rest is a formula's rounding noise
    pattern = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", cell.number_format).split(";")[0]
    if "%" in pattern:
        raise _percentage(f"{number * 100:.10g}".replace(".", ","), number)
    if kind == "number":
        decimals = len(re.findall("[0#?]", pattern.partition(".")[2]))
        if "0" in pattern and "E" not in pattern and abs(round(number, decimals) - number) >= 0.01:
            raise BancError(f"it holds {number:.15g} and shows it rounded: round the value, or show more decimals.")
    elif kind != "date" and cell.number_format not in ("General", "@"):
        if not (re.fullmatch("0+", cell.number_format) and number.is_integer()):
            raise BancError(f"it holds {number:.15g} and shows it in the format {cell.number_format}. {AS_TEXT}")
        return str(int(number)).zfill(len(pattern))
    return number


def _percentage(shown: str, fraction: float) -> BancError:
    return BancError(
        f"{shown} % may mean {shown} or {fraction:.10g}: write what the answer must say, "
        "without %, in a cell formatted as Text."
    )


def _as_typed(value: Any, kind: str, question: str) -> Any:
    """Undo what a spreadsheet made of a text, where what was typed can still be told."""
    if isinstance(value, bool):
        english = re.search(r"(?i)\b(true|false)\b", question) and not re.search(r"(?i)\b(vrai|faux)\b", question)
        return str(value).upper() if english else "VRAI" if value else "FAUX"
    if isinstance(value, date | time | timedelta):
        raise BancError(f"the spreadsheet made a date or a time of it, {value}. {AS_TEXT}")
    lost = isinstance(value, float) and (abs(value) >= 1e15 or not value.is_integer())
    if lost or (isinstance(value, str) and SHORTENED_CODE.fullmatch(value)):
        raise BancError(f"the spreadsheet made a number of it, {value}, and its spelling is lost. {AS_TEXT}")
    return str(value).removesuffix(".0") if isinstance(value, int | float) else value


def _words(text: str) -> Any:
    if re.match(r"""\[\s*["'“«\]]""", text):
        return parse_json(text)
    words = text.split("|") if "|" in text else text.splitlines()
    return [word.strip() for word in words if word.strip()]


def _number(text: str) -> float:
    if SHORTENED_CODE.fullmatch(text):
        raise BancError(f"{text} is a long number as a spreadsheet rounds it: write all its digits.")
    digits = re.sub(r"[\s'’]+", " ", text.replace("−", "-").strip("€$£%").removesuffix("EUR").strip())
    readings = sorted(
        {
            float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(",", "."))
            for mark, pattern in NUMBER_PATTERNS.items()
            if pattern.fullmatch(digits)
        },
        key=abs,
    )
    if not readings:
        raise BancError(f"{reprlib.repr(text)} is not a number: write one alone, such as 59,90 or 1 350.")
    if len(readings) > 1:
        raise BancError(f"{text} has two readings: write {digits}0 for the decimal number, or {readings[1]:.0f}.")
    if "%" in text:
        raise _percentage(digits, readings[0] / 100)
    return readings[0]


def _day(text: str) -> str:
    day = re.sub(r"[ T]0?0:00(:00)?$", "", text)
    if year_first := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", day):
        parts = [int(part) for part in year_first.groups()]
    elif day_first := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", day):
        parts = [int(part) for part in reversed(day_first.groups())]
        # A French spreadsheet writes 03/04/2026; an American one drops the zeros and puts the month first.
        if len(day) < 10 and parts[1] != parts[2] and max(parts[1:]) <= 12:
            raise BancError(f"{text} may start with the day or the month: write it as YYYY-MM-DD.")
    else:
        parts = [0, 0, 0]
    try:
        return date(*parts).isoformat()
    except ValueError:
        raise BancError(f"{reprlib.repr(text)} cannot be read as a day: write 29/04/2026 or 2026-04-29.") from None
