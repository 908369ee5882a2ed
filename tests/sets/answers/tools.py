"""Exact arithmetic, calendars and the tables printed in questions."""

from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import count, islice

from babel.dates import get_month_names

from tests.sets.shipped import QUESTIONS

DAY = timedelta(days=1)
WEEKDAYS = ["LUNDI", "MARDI", "MERCREDI", "JEUDI", "VENDREDI", "SAMEDI", "DIMANCHE"]
MONTHS = [name.upper() for name in get_month_names(locale="fr").values()]


def dec(value):
    return Decimal(str(value))


def rounded(value, places=2):
    return dec(value).quantize(Decimal(10) ** -places, ROUND_HALF_UP)


def percent(amount, rate):
    return dec(amount) * dec(rate) / 100


def with_vat(net, rate=20):
    return dec(net) + rounded(percent(net, rate))


def without_vat(gross, rate=20):
    return dec(gross) * 100 / (100 + dec(rate))


def yes_no(holds):
    return "OUI" if holds else "NON"


def joined(*parts):
    return ";".join(map(str, parts))


def days(first, last):
    """Both ends included."""
    return [first + n * DAY for n in range((last - first).days + 1)]


def month_end(day):
    return day if (day + DAY).day == 1 else month_end(day + DAY)


def open_days(closed=(), weekdays=range(5)):
    return lambda day: day.weekday() in weekdays and day not in closed


def nth_day(start, n, is_open):
    """The nth open day after `start`, or before it if n is negative."""
    walk = (start + k * (DAY if n > 0 else -DAY) for k in count(1))
    return next(islice(filter(is_open, walk), abs(n) - 1, None))


def table(question_id):
    """The rows under the header of the question's `a | b` table, with numbers as decimals."""
    lines = [line for line in QUESTIONS[question_id]["question"].splitlines() if " | " in line]
    return [[_cell(cell) for cell in line.split(" | ")] for line in lines[1:]]


def _cell(text):
    digits = text.rstrip("€%").replace(" ", "").replace(",", ".")
    return Decimal(digits) if digits.replace(".", "").isdigit() else text
