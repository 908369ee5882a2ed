"""`nombre`: numbers as French and English write them, and the rule that an answer commits to the expected one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import lru_cache, partial

import regex

from banc.grading import vocabulary as w
from banc.grading.commitment import decide
from banc.grading.dates import MONTH, find_dates
from banc.grading.mentions import Asked, Mention, Reader, asked, stems
from banc.grading.rule import Rule, Verdict
from banc.grading.typography import BOLD, blanked
from banc.grading.vocabulary import ORDINAL, SPELLED, spelled_value
from banc.message import filled
from banc.question import Question

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
YEARS = range(1000, 2100)
_SCALES = {"k": 3, "mille": 3, "millier": 3, "thousand": 3, "m": 6, "million": 6}
_SCALES |= {"md": 9, "milliard": 9, "billion": 9, "bn": 9}
_ASKED_SCALE = re.compile(  # en millions d'euros, in USD billions, (k€)
    r"(?:\b(?:en|in|combien de|how many) |\()(?:(?:usd|eur|units of|[$€]) ?)?"
    r"((?:millier|thousand|million|milliard|billion)s?\b|(?:k|m|mds?)(?= ?(?:[€$]|eur)))"
)
_ASKED_PERCENTAGE = re.compile(r"(?<!\d)(?<!\d )(?:%|pour ?cent|percent)")
# "-5" and "est moins 5", but not "8-5"
_MINUS = r"(?<![\w%)€])-[€$£]?|(?:^|(?<=\bde\s)|(?<=[:=]\s)|(?<=\best\s)|(?<=\bis\s))(?i:moins|minus)\s"
_SPACED_MINUS = regex.compile(rf"- (?=\d)(?<=(?:{w.IS}|\b(?:de|a|of|at|to)|[:=])[ {BOLD}]+- )")  # est de - 5
_NOT_IN_A_WORD = (
    r"(?:(?<![\w^])|(?<=EUR|USD|CHF)|(?<=\b(?:de|en|in|of))|(?<=\b(?:has|are|est))|(?<=[\d ]x))"
    r"(?<!\d[.,])(?<![a-z]{2}-)"  # EUR288 is a number
)
_GROUPED = r"[1-9]\d{0,2}(?P<group>[ '.,])\d{3}(?:(?P=group)\d{3}){0,9}(?:(?!(?P=group))[.,]\d++)?(?!\d)"  # 1 350,00
_SCALE = r"(?:[kK]|Mds?|M|bn)(?=\b|EUR)|(?i:mille|(?:millier|thousand|million|milliard|billion)s?)\b"  # 12 k€
# Accountants write a loss as (412) k€, or $(412).
_BRACKET = rf"\((?=\d[\d ,.]{{0,20}}\) ?(?:[€$%]|{_SCALE}))|(?:^|(?<=[$€]))\((?=\d[\d ,.]{{0,20}}\))"
_CURRENCY = r" ?(?:€|EUR|euros?|dollars?)"
_FRACTIONS = {"demi": ".5", "half": ".5", "1/2": ".5", "quart": ".25", "1/4": ".25", "3/4": ".75"}
# A sign; digits or words, but not those of "pour cent"; then perhaps a second part, and a scale.
_NUMBER = re.compile(
    rf"(?=[-.(\d]|\b\w)(?P<minus>{_MINUS})?(?P<bracket>{_BRACKET})?"
    rf"(?:{_NOT_IN_A_WORD}(?P<digits>{_GROUPED}|\d++(?:[.,]\d++)?|(?<!\S)\.\d++)(?(bracket)\))"
    r"|(?<![\w-])(?<!pour )(?<!per )(?!(?i:milli[oa]|billion))"  # "en millions" is no number
    rf"(?P<words>(?i:(?P<rank>{ORDINAL})|{SPELLED}(?= milli\w+ et demi)|(?>{SPELLED}))))"
    rf"(?:(?P<ordinal>\^?(?:ere?|i?eme|e|nde?|st|rd|th)\b)"  # 5e
    rf"|{_CURRENCY} ?(?P<cents>\d\d\b(?![.,]?\d| ?[%€/]| \d| [a-z]+s\b)|{SPELLED}(?![ -]\w))"  # 59 € 90
    rf"|{_CURRENCY},? (?:et |and )?(?P<coins>\d\d?|{SPELLED}) (?:centime|cent|ct)s?\b"  # 59 euros et 5 centimes
    r"| ?h(?:eures?)? ?(?P<minutes>[0-5]\d)\b"  # 2 h 30
    rf"| (?:virgule|point) (?P<decimals>\d++|{SPELLED})"  # trois virgule cinq
    r"|(?:/| / (?=\d+\W*$)|:(?=\d\b))(?P<under>[1-9]\d{0,3})(?![.,/:]?\d)"  # 3/4, 3:1
    rf"|e(?P<exponent>[-+]?\d\d?)\b"
    rf"|(?: *(?:USD |EUR )?(?P<scale>{_SCALE})(?: (?P<rest>\d{{3}}(?: \d{{3}}| mille)?)\b)?)?"  # 2 millions 500 000
    r"(?:(?: [a-z]+)?? (?:et|and a) (?P<fraction>demi|half|quart)(?:e|er)?\b| (?P<ratio>1/[24]|3/4)\b)?)"  # 3 et demi
)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d\b")
_YEAR_IN_PASSING = regex.compile(  # en 2024, la notice 2025; but "le total est de 2025 €"
    rf"(?<!(?:{w.IS}|[=:$€]){w.FILLER}(?<!\n))(?!2000|1900)(?:19|20)\d\d\b(?![.,]\d| ?[€$]| euro)"
)
_SHORT_YEAR = re.compile(r"(?<=\b(\d\d)\d\d-)\d\d\b")  # 2015-21
# The sign or word after a number: "288 €", "2 millions d'euros"
_UNIT = re.compile(
    r"[ \x01\x03]{0,2}(?:d'|de )?([%€$£]|(?!(?:ou|or|et|and|a|to|si|if|x|au|en|sur|pour)\b)[a-z]+)", re.I
)
_UNIT_NAMES = {"euro": "€", "eur": "€", "dollar": "$", "percent": "%", "h": "heure"}
_NUMBERED = re.compile(rf"({w.NUMBERED}|§|\bn[°o])\.? ?(?:[LRD]\.? ?|[\d.]+(?:-| et | and | a ))?$", re.I)  # article 12
# Digits that belong to something else.
_NOT_A_NUMBER = re.compile(
    r"\b(?=\w)(?:(?!EUR|USD|CHF)[A-Z]{1,8}(?:-?\d++)(?:[-/.]\d++)*+"  # T2, FA-2026-12
    r"|\d++(?:[A-DFG]|(?<=\d{3}0)s)\b"  # 12B, the 1980s
    r"|\d\d?:[0-5]\d\b"  # 18:30
    r"|\d++(?:\.\d++){2,}+(?<!\.\d{3})"  # version 1.2.3
    r"|0\d(?: \d\d){4}\b"  # 01 23 45 67 89
    rf"|(?=\w+ \d)(?i:{MONTH} (?P<y>(?:19|20)\d\d)\b(?! ?€)))"  # mars 2026
)
_LIST_MARKER = re.compile(r"(?:^[ #\x01]{0,6}|(?<=[.;] )|(?<=: )(?=1[.)]))(\d\d?)[.)](?=\x01? \S)", re.M)  # 2. Lille
# "Un", "one" and "neuf" are plain words too: they are numbers only where a count stands.
_COUNTS = regex.compile(
    r"(?<=\b(?:qu'|seulement |only |exactement |exactly |just ))(?:un|one)"  # qu'une
    r"|\w+ (?:seule?\b|unique|sur )|neuf \w+[sx]\b"  # une seule, neuf écrans
    r"|(?<=^|[:=\x01\x02] ?|\b(?:a|de|c'est|sont|soit|donc|reste|is|are|(?:reponse|total) est) )"  # il y en a…
    r"(?:(?:une?|one)\b(?![ -]\w)|neuf)",
    regex.I | regex.M,
)


@dataclass(frozen=True)
class Wanted:
    """The number that a question asks for."""

    question: Asked
    accepts: Callable[[Decimal], bool]
    is_year: bool
    is_percentage: bool
    exponent: int  # of the scale that is asked for: 6 for "en millions d'euros", and else 0


def acceptance(expected: float, tolerance: float | None = None) -> Callable[[Decimal], bool]:
    """Return the test that a value is the expected one, or less than the tolerance from it."""
    target = Decimal(str(expected))
    default = abs(target) / 100 if 0 < abs(target) < 1 else Decimal("0.01")
    margin = default if tolerance is None else Decimal(str(tolerance))
    low, high = _EXACT.subtract(target, margin), _EXACT.add(target, margin)
    return lambda value: value == target or low < value < high


def is_same_number(expected: float, value: Decimal, tolerance: float | None) -> bool:
    """Compare two numbers of an object or a row. With no tolerance, one must be the other, rounded."""
    if not acceptance(expected, tolerance)(value):
        return False
    target = Decimal(str(expected))
    decimals = max(2, -max(int(number.as_tuple().exponent) for number in (target, value)))
    return tolerance is not None or abs(value - target) <= Decimal("0.5").scaleb(-decimals)


def canonical(number: Decimal) -> str:
    """Return one spelling for 504, 504.00 and 5.04e2."""
    number = _EXACT.normalize(number) if number else Decimal(0)
    return f"{number:f}" if abs(number.adjusted()) < 30 else str(number)


@lru_cache(maxsize=4096, typed=True)  # one reader for one question, so that `mentions.py` reads the question once
def number_reader(question: str, expected: float, tolerance: float | None) -> Reader:
    """Return the function that finds the numbers of an answer to this question."""
    asks = asked(question)
    scales = _ASKED_SCALE.findall(asks.request)
    could_be_a_year = expected in YEARS or asks.says(r"^(?:when|quand)\b")
    wanted = Wanted(
        question=asks,
        accepts=acceptance(expected, tolerance),
        is_year=could_be_a_year and not (scales or asks.says(w.HOW_MUCH)),
        is_percentage=bool(_ASKED_PERCENTAGE.search(asks.request)),
        exponent=_exponent(scales[-1]) if scales else 0,
    )
    return partial(_find_numbers, wanted)


def _find_numbers(wanted: Wanted, text: str) -> list[Mention]:
    # Without a year, "12/20" may be a mark, and "mars 12" the figure for March.
    dates = [each for each in find_dates(text) if each["y"] or re.match(r"\S+ (?:of )?[^\W\d]", each[0])]
    others = [*_NOT_A_NUMBER.finditer(text), *dates]
    dated = {each.end("y"): each for each in others if wanted.is_year and each["y"]}
    years = [Mention(*each.span(), each["y"], wanted.accepts(Decimal(each["y"]))) for each in dated.values()]
    text = _SPACED_MINUS.sub(" -", blanked(text, others + _list_markers(text)))
    numbers = [_mention(match, wanted) for match in _NUMBER.finditer(text)]
    return years + _with_twins_joined([number for number in numbers if number])


def _list_markers(text: str) -> list[re.Match[str]]:
    """Find the numbering of a list, which counts up from 1. A lone "2. Lille et Metz" is an answer."""
    markers = [each for rank, each in enumerate(_LIST_MARKER.finditer(text), 1) if int(each[1]) <= rank]
    return markers if len(markers) > 1 else []


def _mention(match: re.Match[str], wanted: Wanted) -> Mention | None:
    """Read one number: in its usual way, or else, as unsure, in another that gives the expected value."""
    readings = _readings(match, wanted)
    if not readings:
        return None
    value = next(filter(wanted.accepts, readings), readings[0])
    mention = Mention(*match.span(), canonical(value), wanted.accepts(value), unit=_unit(match))
    lacks_only_its_sign = not mention.right and wanted.accepts(value.copy_negate())  # une baisse de 5 %, for -5
    mention.unsure = value != readings[0] or lacks_only_its_sign
    is_year = (_YEAR if wanted.is_year else _YEAR_IN_PASSING).match(match.string, match.start())
    is_of_another_sort = not is_year if wanted.is_year else bool(is_year)
    mention.off_topic = is_of_another_sort and not mention.right
    return _as_a_value(mention, match, wanted.question)


def _with_twins_joined(numbers: list[Mention]) -> list[Mention]:
    """Make one value of a ratio and its percentage, as in "0,42, soit 42 %"."""
    ratios = {each.value: each for each in numbers if each.unit != "%" and "." in each.value}
    twins = {}
    for percentage in (each for each in numbers if each.unit == "%"):
        is_read_as_a_ratio = percentage.right and percentage.unsure
        share = percentage.value if is_read_as_a_ratio else canonical(_EXACT.scaleb(Decimal(percentage.value), -2))
        if share in ratios:
            twins[share] = twins[percentage.value] = ratios[share] if ratios[share].right else percentage
    for number in numbers:
        twin = twins.get(number.value)
        if twin:
            number.value, number.right, number.unsure = twin.value, twin.right, False
    return numbers


def _as_a_value(mention: Mention, match: re.Match[str], question: Asked) -> Mention | None:
    """Return a number if it is a value: "une facture", "page 12", "18h30" and "3e" are only if such are asked for."""
    if match["rank"] or match["ordinal"]:
        asks_a_rank = question.says(w.RANK)
        is_a_value = asks_a_rank or (mention.right and not question.says(w.HOW_MUCH))
        return replace(mention, unsure=bool(mention.unit) and not asks_a_rank, unit="") if is_a_value else None
    numbered = _NUMBERED.search(match.string, max(0, match.start() - 24), match.start())
    if numbered and mention.unit != "€":
        noun = numbered[1].lower()
        return replace(mention, unit=noun) if question.says(rf"{w.WHICH} (?:\S+ ){{0,4}}{noun[:3]}") else None
    is_article = match[0].lower() in ("un", "une", "one", "neuf") and not _COUNTS.match(match.string, match.start())
    has_the_unit_asked = any(stem in question.topic[:2] for stem in stems(mention.unit))
    if (is_article or match["minutes"]) and not has_the_unit_asked:
        return None
    return replace(mention, off_topic=True) if is_article else mention


def _unit(number: re.Match[str]) -> str:
    found = _UNIT.match(number.string, max(map(number.end, ("digits", "words", "scale"))))
    unit = found[1].lower().removesuffix("s") if found else ""
    return _UNIT_NAMES.get(unit, unit)


def _readings(match: re.Match[str], wanted: Wanted) -> list[Decimal]:
    """Return the values that a number can have, the usual one first."""
    century = _SHORT_YEAR.match(match.string, match.start()) if wanted.is_year else None
    if century:
        return [Decimal(century[1] + century[0])]
    spellings = _spellings(match, wanted.question)
    if not spellings:
        return []
    exponents = _exponents(match, spellings[0], wanted)
    sizes = [Decimal(f"{spelling}e{exponent}") for exponent in exponents for spelling in spellings]
    negatives = [size.copy_negate() for size in sizes]
    if match["minus"]:
        return negatives
    return sizes + negatives if match["bracket"] else sizes


def _spellings(match: re.Match[str], question: Asked) -> list[str]:
    """Write a number as Python does, without sign or scale. `1,350` has two spellings: the question's comes first."""
    digits, group = match["digits"] or _in_digits(match["words"]), match["group"] or " "
    if not digits:
        return []
    spellings = [digits.replace(group, "").replace(",", ".")]
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        decimal_mark = "." if question.is_english else ","
        as_thousands, as_decimals = spellings[0], digits.replace(",", ".")
        spellings = [as_decimals, as_thousands] if group == decimal_mark else [as_thousands, as_decimals]
    decimals = _second_part(match)
    if decimals and "." not in spellings[0]:
        spellings = [spellings[0] + decimals]
    under = match["under"]
    if under and not re.search(rf"{w.SCORE}|(?:sur|out of|a|to|/) ?{under}\b", question.text):
        return [f"{Decimal(spellings[0][:30]) / int(under):f}"]  # a fraction, since no mark is asked for
    return spellings


def _exponents(match: re.Match[str], spelling: str, wanted: Wanted) -> list[int]:
    """Return the powers of ten that a number may carry: an amount is read in the scale that is asked for."""
    question, unit = wanted.question, _unit(match)
    if match["scale"]:
        written = _exponent(match["scale"])
        if wanted.exponent:
            return [written - wanted.exponent, written]
        question_has_it = re.search(rf"(?<![^\W\d]){match['scale']}s?\b", question.text, re.I)
        return [written, 0] if question_has_it and "en euros" not in question.text else [written]
    if match["exponent"]:
        return [int(match["exponent"])]
    if unit == "%":
        return [0] if wanted.is_percentage or question.unit not in ("", "%") else [0, -2]
    if wanted.exponent and Decimal(spelling) >= 10**wanted.exponent:  # 12 400 000 €, for 12,4 millions
        is_money = unit in ("€", "$", "£") or match.string.endswith(("€", "$", "£"), 0, match.start())
        return [-wanted.exponent, 0] if is_money and wanted.exponent > 3 else [0, -wanted.exponent]
    return [0]


def _exponent(scale: str) -> int:
    return _SCALES[scale.lower().removesuffix("s")]


def _second_part(match: re.Match[str]) -> str:
    """Return what follows a whole number, as its decimals."""
    cents = match["cents"] or match["coins"]
    if cents:
        return "." + _in_digits(cents).zfill(2)
    if match["minutes"]:
        return f"{int(match['minutes']) / 60:.4f}".removeprefix("0")
    if match["rest"]:
        return "." + match["rest"].replace("mille", "000").replace(" ", "").zfill(_exponent(match["scale"]))
    if match["decimals"]:
        return "." + _in_digits(match["decimals"])
    return _FRACTIONS.get(match["fraction"] or match["ratio"], "")


def _in_digits(number: str) -> str:
    value = number if number.isdigit() else spelled_value(number)
    return "" if value is None else str(value)


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def _faults(question: Question) -> Iterator[str]:
    if not is_number(question.attendu):
        yield "`attendu` must be a finite number, without quotes or unit: 288 or 129.9, for instance"


def _grade(question: Question, answer: str) -> Verdict:
    read = number_reader(question.question, question.attendu, question.tolerance)
    return decide(question.question, answer, read, _shown(question))


def _shown(question: Question) -> str:
    """Write the expected number in the reader's language. Four digits are not grouped, since they may be a year."""
    return filled("{number:,}" if abs(question.attendu) > 9999 else "{number}", number=question.attendu)


NOMBRE = Rule(
    expects="number",
    faults=_faults,
    grade=_grade,
    reference=lambda question: f"{Decimal(str(question.attendu)):f}".replace(".", ","),
    keys={"tolerance": "number"},
    shown=_shown,
)
