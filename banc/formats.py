"""How figures, lists and long texts are written, in the reader's language."""

import json
import math
from collections.abc import Iterable
from typing import Any

from banc.language import _, current_language, filled

UNKNOWN = "–"


def number(value: float, decimals: int = 0) -> str:
    """Write a number, with a half rounded up."""
    nudged = float(value) * (1 + 1e-12)
    return UNKNOWN if math.isnan(value) else filled("{value:,.{decimals}f}", value=nudged, decimals=decimals)


def in_100(share: float) -> str:
    """Write a share as so many in 100, never rounded up to 100 or down to 0."""
    edge = min(share, 1 - share)
    return number(100 * share, math.ceil(-math.log10(100 * edge)) if 1e-9 < edge <= 0.005 else 0)


def percent(share: float) -> str:
    return UNKNOWN if math.isnan(share) else _("{number} %", number=in_100(share))


def interval(low: float, high: float) -> str:
    return UNKNOWN if math.isnan(low) else f"{in_100(low)}–{percent(high)}"


def points(gap: float) -> str:
    """Write a difference between two shares, with its sign."""
    return "+" * bool(gap > 0) + number(100 * gap, 1 if abs(gap) < 0.1 else 0) if gap else "0"


def seconds(value_s: float) -> str:
    digits = number(max(value_s, 0.001), 3 if value_s < 0.1 else 2 if value_s < 10 else 1)
    return UNKNOWN if math.isnan(value_s) else "< " * bool(value_s < 0.001) + _("{number} s", number=digits)


def money(amount: float | None, currency: str | None) -> str:
    """Write an amount, with up to three significant digits below 1, since a call costs a fraction of a cent."""
    if amount is None or math.isnan(amount):
        return _("unknown")
    if amount == 0:
        return _("no fee")
    decimals = len(f"{float(f'{amount:.3g}'):.12f}".rstrip("0").partition(".")[2])
    unit = currency if isinstance(currency, str) else ""
    if current_language() != "en":
        from babel.numbers import get_currency_symbol  # slow to import, and of no use in English

        unit = get_currency_symbol(unit, current_language())
    return _("{amount} {currency}", amount=number(amount, max(2, decimals)), currency=unit).strip()


def day(moment: Any) -> str:
    if moment is None or moment != moment:  # pandas' missing date is not equal to itself
        return UNKNOWN
    if current_language() == "en":
        return f"{moment:%Y-%m-%d}"
    from babel.dates import format_date

    return format_date(moment, "d'er' MMMM y" if moment.day == 1 else "long", current_language())


def days(first: Any, last: Any) -> str:
    return day(last) if day(first) == day(last) else _("{first} to {last}", first=day(first), last=day(last))


def listed(names: Iterable[str], most: int = 12) -> str:
    """Join the first names, and count the others."""
    names = list(names)
    shown = ", ".join(names[:most])
    return _("{names} and {count:,} more", names=shown, count=len(names) - most) if len(names) > most else shown


def clipped(text: str, most_chars: int) -> str:
    """Shorten a text to its start and its end, where answers give their result."""
    if len(text) <= most_chars:
        return text
    start, end = text[: most_chars // 2], text[-most_chars // 2 :]
    return f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
