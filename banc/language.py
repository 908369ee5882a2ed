"""Writes messages, figures and lists in the reader's language. Messages are English sentences with named holes."""

import gettext
import io
import math
import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.message import Message
from banc.message import as_text as as_text
from banc.message import clipped as clipped
from banc.options import LANGUAGES
from banc.project import find_project

CATALOGUES = Path(__file__).with_name("locale")

_language = "en"


def use_language(lang: str | None) -> None:
    """Sets the language of what follows. None stands for the one that banc.toml gives, or else English."""
    global _language
    lang = lang or find_project().setting("lang") or "en"
    if lang not in LANGUAGES:
        raise BancError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}.")
    _language = lang


@contextmanager
def speaking(lang: str | None) -> Iterator[None]:
    """Sets the language within a `with` block alone. None stands for that of banc.toml, or else the one in use."""
    before = _language
    use_language(lang or find_project().setting("lang") or before)
    try:
        yield
    finally:
        use_language(before)


def current_language() -> str:
    return _language


def _(message: str, /, **holes: object) -> str:
    return filled(translations(_language).gettext(message), **holes)


def ngettext(one: str, many: str, count: int, /, **holes: object) -> str:
    """As `_`, in the singular or the plural. The hole `count` is filled too."""
    return filled(translations(_language).ngettext(one, many, count), **{"count": count, **holes})


def in_language(text: Any) -> Any:
    """Says a Message in the language in use. Anything else stays as it is."""
    if not isinstance(text, Message):
        return text
    holes = {name: in_language(value) for name, value in text.holes.items()}
    if isinstance(text.template, tuple):
        return ngettext(*text.template, holes["count"], **holes)
    return text.template and _(text.template, **holes)


def filled(template: str, /, **holes: object) -> str:
    """As `str.format`, with numbers written as the language writes them."""
    return template.format(**holes) if _language == "en" else _LocalFormatter().format(template, **holes)


class _LocalFormatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        text = format(value, format_spec)
        return text.translate(_separators(_language)) if isinstance(value, int | float) else text


@cache
def _separators(lang: str) -> dict[int, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return {ord("."): get_decimal_symbol(lang), ord(","): get_group_symbol(lang)}


@cache
def translations(lang: str) -> gettext.NullTranslations:
    """Gives the catalogue of a language. It is compiled on first use, so that no compiled catalogue can go stale."""
    if lang == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    write_mo(compiled, read_po(io.BytesIO((CATALOGUES / f"{lang}.po").read_bytes())))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


# Figures, lists and long texts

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
