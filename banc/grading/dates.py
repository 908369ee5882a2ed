"""`date`: days as French and English write them, and the rule that an answer commits to the expected one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache

from banc.errors import BancError
from banc.grading.commitment import decide
from banc.grading.mentions import Mention, Reader
from banc.grading.rule import Rule, Verdict, excerpt
from banc.grading.typography import blanked, plain
from banc.grading.vocabulary import SPELLED, spelled_value
from banc.message import filled
from banc.question import Question

_MONTHS = (
    *("jan(?:v|vier|uary)?", "fevr?|fevrier|feb(?:ruary)?", "mar(?:s|ch)?", "avr(?:il)?|apr(?:il)?", "mai|may"),
    *("juin|june?", "juil(?:l|let)?|july?", "aout|aug(?:ust)?", "sep(?:t|tembre|tember)?", "oct(?:obre|ober)?"),
    *("nov(?:embre|ember)?", "dec(?:embre|ember)?"),
)
MONTH = rf"(?:{'|'.join(_MONTHS)})\b"
_DAY = r"\d\d?(?:\^?(?:er|st|nd|rd|th|eme|e))?"  # 1er
_YEAR = r"(?:(?:\.?,? (?:de l'annee |de |of )?|\.?[-/])(?P<y>\d{4}|(?<=[-/])\d\d|\d\d(?=\.?$))\b)?"  # , 2026
_FORMS = [
    re.compile(rf"(?<!\w)(?<!\d[.,/]){form}", re.I | re.M)
    for form in (
        r"(?P<y>\d{4})(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?:T[\d:.]{5,15}Z?)?(?!\d)",  # 2026-04-29
        r"(?P<d>\d\d?)(?P<s> ?/ ?|[-.]| (?=\d\d \d{4}))(?P<m>\d\d?)(?P=s)(?P<y>\d{4}|\d\d)(?![./-]?\d)",  # 29/04/26
        rf"(?P<d>{_DAY}|premier|first|(?<!-)(?>{SPELLED}))(?: of |[ /-])(?P<m>{MONTH}){_YEAR}",  # 29 avril 2026
        rf"(?P<m>{MONTH})\.? (?:the )?(?P<d>{_DAY})\b(?![.,]\d\d?\b| \d{{3}}\b| ?[€%]){_YEAR}",  # April 29, 2026
        r"(?P<d>\d\d)/(?P<m>\d\d)(?![/\d])(?P<y>)",  # 29/04
    )
]
_IN_NUMBERS = _FORMS[1]
# In "le 29 ou le 30 avril", the first day borrows its month from the second.
_EARLIER_DAY = re.compile(rf"(?<![\w/.-])({_DAY})(?: (?:ou|et|au|or|and|to) (?:le |the )?|-)$", re.I)


def find_dates(text: str) -> list[re.Match[str]]:
    """Find the dates of a plain text; where two forms overlap, the fuller one."""
    matches: list[re.Match[str]] = []
    for form in _FORMS:
        found = list(form.finditer(text))
        matches += found
        text = blanked(text, found)
    return sorted(matches, key=lambda match: match.start())


@lru_cache(maxsize=1024)  # one reader for one question, so that `mentions.py` reads the question once
def _reader(expected: str) -> Reader:
    def read(text: str) -> Iterator[Mention]:
        for match in find_dates(text):
            day, month, written_year = _day(match["d"]), _month(match["m"]), match["y"] or ""
            year = _year(written_year, expected_year=expected[:4])
            month_first = month > 12 >= day  # 04/29/2026 has no other reading
            if month_first:
                day, month = month, day
            days = [(match.span(), day)]
            earlier = _EARLIER_DAY.search(text, max(0, match.start() - 16), match.start())
            if earlier:
                days.insert(0, (earlier.span(1), _day(earlier[1])))
            for span, day in days:
                value = f"{year:04}-{month:02}-{day:02}"
                yield Mention(*span, value, value == expected, unsure=month_first or not written_year)

    return read


def _day(word: str) -> int:
    digits = re.match(r"\d+", word)
    return int(digits[0]) if digits else spelled_value(word) or 0


def _month(word: str) -> int:
    if word.isdigit():
        return int(word)
    return next(number for number, names in enumerate(_MONTHS, 1) if re.fullmatch(names, word, re.I))


def _year(written: str, expected_year: str) -> int:
    """Complete a year from the expected one, where it lacks its century or is left out."""
    century = expected_year[:2]
    return int(century + written if len(written) == 2 else written or expected_year)


def day_parts(text: str) -> re.Match[str] | None:
    """Return the day `d`, month `m` and year `y` of a text that is a date, perhaps with its weekday or midnight."""
    written = re.sub(rf"^(?!{MONTH})[a-z]+[.,]* (?=\d|{MONTH})|[ t]0?0:00(:00(\.0+)?)?$", "", plain(text[:200]).lower())
    return next((found for found in find_dates(written) if found["y"] and found[0] == written), None)


def read_day(text: str, month_first: str = "") -> str:
    """Read an expected day as YYYY-MM-DD. `month_first` is a date of the same file that starts with its month."""
    parts = day_parts(text)
    if parts and not (len(parts["y"]) == 2 and parts["y"] >= "50"):  # 12/05/65 may be a birthday or a term
        day, month = _day(parts["d"]), _month(parts["m"])
        # A French spreadsheet writes 03/04/2026; an American one drops the zeros and puts the month first.
        is_suspect = parts.re is _IN_NUMBERS and (month_first or len(parts["d"] + parts["m"]) < 4)
        if is_suspect and day != month and max(day, month) <= 12:
            reason = f", since the file also holds {month_first}" if month_first not in ("", text) else ""
            raise BancError(f"{text} may start with the day or the month{reason}: write it as YYYY-MM-DD.")
        year = 2000 + int(parts["y"]) if len(parts["y"]) == 2 else int(parts["y"])
        with suppress(ValueError):
            return date(year, month, day).isoformat()
    raise BancError(f"{excerpt(text)!r} cannot be read as a day: write 29/04/2026 or 2026-04-29.")


def month_first_date(expected: Iterable[object], others: Iterable[object]) -> str:
    """Find a date that starts with its month. The other cells count only when the expected dates prove no order."""
    dates = _in_numbers(expected)
    if dates and all(int(found["d"]) <= 12 for found in dates):
        dates += _in_numbers(others)
    return next((found[0] for found in dates if int(found["d"]) <= 12 < int(found["m"]) <= 31), "")


def _in_numbers(cells: Iterable[object]) -> list[re.Match[str]]:
    matches = [_IN_NUMBERS.match(cell.strip()) for cell in cells if isinstance(cell, str)]
    return [match for match in matches if match]


def _grade(question: Question, answer: str) -> Verdict:
    return decide(question.question, answer, _reader(question.attendu), _shown(question))


def _shown(question: Question) -> str:
    return filled("{day}", day=date.fromisoformat(question.attendu))


DATE = Rule(expects="date", grade=_grade, reference=lambda question: question.attendu, shown=_shown)
