"""`nombre`: numbers as French and English write them, and the rule that an answer commits to the expected one."""

import re
from collections.abc import Callable, Iterator
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import lru_cache

import regex

from banc.grading import vocabulary as w
from banc.grading.commitment import decide
from banc.grading.dates import MONTH, find_dates
from banc.grading.mentions import Asked, Mention, Reader, asked, stems
from banc.grading.rule import Rule, Verdict
from banc.grading.typography import BOLD
from banc.grading.vocabulary import ORDINAL, SPELLED, spelled_value
from banc.message import filled
from banc.question import Question

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
YEARS = range(1000, 2100)
_SCALES = {"k": 3, "mille": 3, "thousand": 3, "m": 6, "million": 6, "md": 9, "milliard": 9, "billion": 9, "bn": 9}
# "-5" and "est moins 5", but not "8-5"
_MINUS = r"(?<![\w%)€])-[€$£]?|(?:^|(?<=\bde\s)|(?<=[:=]\s)|(?<=\best\s)|(?<=\bis\s))(?i:moins|minus)\s"
_SPACED_MINUS = regex.compile(rf"- (?=\d)(?<=(?:{w.IS}|\b(?:de|a|of|at|to)|[:=])[ {BOLD}]+- )")  # est de - 5
_NOT_IN_A_WORD = (
    r"(?:(?<![\w^])|(?<=EUR|USD|CHF)|(?<=\b(?:de|en|in|of))|(?<=\b(?:has|are|est))|(?<=[\d ]x))"
    r"(?<!\d[.,])(?<![a-z]{2}-)"  # EUR288 is a number
)
_GROUPED = r"[1-9]\d{0,2}(?P<group>[ '.,])\d{3}(?:(?P=group)\d{3}){0,9}(?:(?!(?P=group))[.,]\d++)?(?!\d)"  # 1 350,00
_SCALE = r"(?:[kK]|Mds?|M|bn)(?=\b|EUR)|(?i:mille|thousand|(?:million|milliard|billion)s?)\b"  # 12 k€
_CURRENCY = r" ?(?:€|EUR|euros?|dollars?)"
_FRACTIONS = {"demi": ".5", "half": ".5", "1/2": ".5", "quart": ".25", "1/4": ".25", "3/4": ".75"}
# A sign; digits or words, but not those of "pour cent"; then perhaps a second part, and a scale.
_NUMBER = re.compile(
    rf"(?=[-.\d]|\b\w)(?P<minus>{_MINUS})?(?:{_NOT_IN_A_WORD}(?P<digits>{_GROUPED}|\d++(?:[.,]\d++)?|(?<!\S)\.\d++)"
    rf"|(?<![\w-])(?<!pour )(?<!per )(?P<words>(?i:(?P<rank>{ORDINAL})|{SPELLED}(?= milli\w+ et demi)|(?>{SPELLED}))))"
    rf"(?:(?P<ordinal>\^?(?:ere?|i?eme|e|nde?|st|rd|th)\b)"  # 5e
    rf"|{_CURRENCY} ?(?P<cents>\d\d\b(?![.,]?\d| ?[%€/]| \d| [a-z]+s\b)|{SPELLED}(?![ -]\w))"  # 59 € 90
    rf"|{_CURRENCY},? (?:et |and )?(?P<coins>\d\d?|{SPELLED}) (?:centime|cent|ct)s?\b"  # 59 euros et 5 centimes
    r"| ?h(?:eures?)? ?(?P<minutes>[0-5]\d)\b"  # 2 h 30
    rf"| (?:virgule|point) (?P<decimals>\d++|{SPELLED})"  # trois virgule cinq
    r"|(?:/| / (?=\d+\W*$)|:(?=\d\b))(?P<under>[1-9]\d{0,3})(?![.,/:]?\d)"  # 3/4, 3:1
    rf"|e(?P<exponent>[-+]?\d\d?)\b"
    rf"|(?: ?(?P<scale>{_SCALE})(?: (?P<rest>\d{{3}}(?: \d{{3}}| mille)?)\b)?)?"  # 2 millions 500 000
    r"(?:(?: [a-z]+)?? (?:et|and a) (?P<fraction>demi|half|quart)(?:e|er)?\b| (?P<ratio>1/[24]|3/4)\b)?)"  # 3 et demi
)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d\b")
_YEAR_IN_PASSING = regex.compile(  # en 2024, la notice 2025; but "le total est de 2025 €"
    rf"(?<!(?:{w.IS}|[=:$€]){w.FILLER})(?!2000|1900)(?:19|20)\d\d\b(?![.,]\d| ?[€$]| euro)"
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


@lru_cache(maxsize=4096, typed=True)
def number_reader(question: str, expected: float, tolerance: float | None) -> Reader:
    """Return the function that finds the numbers of an answer to this question."""
    accepts, wanted = acceptance(expected, tolerance), asked(question)
    wants_year = (expected in YEARS or wanted.says(r"^(?:when|quand)\b")) and not wanted.says(w.HOW_MUCH)

    def read(text: str) -> Iterator[Mention]:
        # Without a year, "12/20" may be a mark, and "mars 12" the figure for March.
        dates = [each for each in find_dates(text) if each["y"] or re.match(r"\S+ (?:of )?[^\W\d]", each[0])]
        others = [*_NOT_A_NUMBER.finditer(text), *dates]
        for match in {each.end("y"): each for each in others if wants_year and each["y"]}.values():
            yield Mention(*match.span(), match["y"], accepts(Decimal(match["y"])))
        # "2. Lille et Metz" is an answer; the numbering of a list counts up from 1.
        markers = [each for rank, each in enumerate(_LIST_MARKER.finditer(text), 1) if int(each[1]) <= rank]
        characters = list(text)
        for match in (*others, *markers * (len(markers) > 1)):
            characters[match.start() : match.end()] = "\0" * len(match[0])
        text = _SPACED_MINUS.sub(" -", "".join(characters))
        for match in _NUMBER.finditer(text):
            if readings := _readings(match, wanted):
                if wants_year and (century := _SHORT_YEAR.match(text, match.start())):
                    readings = [Decimal(century[1] + century[0])]
                value = next(filter(accepts, readings), readings[0])
                # "Une baisse de 5 %" may mean -5.
                unsure = value != readings[0] or accepts(value.copy_negate()) > accepts(value)
                mention = Mention(*match.span(), canonical(value), accepts(value), unsure, _unit(match))
                is_year = (_YEAR if wants_year else _YEAR_IN_PASSING).match(text, match.start())
                mention.off_topic = not mention.right and bool(is_year) != wants_year
                if _counts(mention, match, wanted):
                    yield mention

    return read


def _counts(mention: Mention, match: re.Match[str], question: Asked) -> bool:
    """Tell whether a number is a value: "une facture", "page 12", "18h30" and "3e" are only if such are asked for."""
    if match["rank"] or match["ordinal"]:
        mention.unsure, mention.unit = not question.says(w.RANK) and bool(mention.unit), ""
        return question.says(w.RANK) or (mention.right and not question.says(w.HOW_MUCH))
    if numbered := mention.unit != "€" and _NUMBERED.search(match.string, max(0, match.start() - 24), match.start()):
        mention.unit = numbered[1].lower()
        return question.says(rf"{w.WHICH} (?:\S+ ){{0,4}}{mention.unit[:3]}")
    is_article = match[0].lower() in ("un", "une", "one", "neuf") and not _COUNTS.match(match.string, match.start())
    mention.off_topic |= is_article
    return not (is_article or match["minutes"]) or not set(question.topic[:2]).isdisjoint(stems(mention.unit))


def _unit(number: re.Match[str]) -> str:
    found = _UNIT.match(number.string, max(map(number.end, ("digits", "words", "scale"))))
    unit = found[1].lower().removesuffix("s") if found else ""
    return _UNIT_NAMES.get(unit, unit)


def _readings(match: re.Match[str], question: Asked) -> list[Decimal]:
    """Return the values that a number can have, the French one first."""
    digits, group = match["digits"] or _in_digits(match["words"]), match["group"] or " "
    if not digits:
        return []
    readings = [digits.replace(group, "").replace(",", ".")]
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        readings.insert(0 if group == "," else 1, digits.replace(",", "."))
    exponent = _SCALES.get((match["scale"] or "").lower().removesuffix("s"), match["exponent"] or 0)
    if (part := _second_part(match, int(exponent))) and "." not in readings[0]:
        readings = [readings[0] + part]
    if (under := match["under"]) and not re.search(rf"{w.SCORE}|(?:sur|out of|a|to|/) ?{under}\b", question.text):
        readings = [f"{Decimal(readings[0][:30]) / int(under):f}"]  # a fraction, since no mark is asked for
    # Asked for a figure in k€, a model may well write "12 k€" for 12.
    scaled_question = match["scale"] and re.search(rf"(?<![^\W\d]){match['scale']}s?\b", question.text, re.I)
    exponents = (exponent, 0) if scaled_question and "en euros" not in question.text else (exponent,)
    sign = "-" if match["minus"] else ""
    return [Decimal(f"{sign}{reading}e{power}") for power in exponents for reading in readings]


def _second_part(match: re.Match[str], exponent: int) -> str:
    """Return what follows a whole number, as its decimals."""
    if cents := match["cents"] or match["coins"]:
        return "." + _in_digits(cents).zfill(2)
    if match["minutes"]:
        return f"{int(match['minutes']) / 60:.4f}"[1:]
    if match["rest"]:
        return "." + match["rest"].replace("mille", "000").replace(" ", "").zfill(exponent)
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
    "number",
    _faults,
    _grade,
    lambda question: f"{Decimal(str(question.attendu)):f}".replace(".", ","),
    keys={"tolerance": "number"},
    shown=_shown,
)
