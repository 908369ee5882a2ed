"""Writes sentences, figures and lists in the reader's language. Sentences are English ones, with named holes."""

import gettext
import io
import math
import string
from collections.abc import Iterable
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from babel.dates import format_date
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.numbers import get_currency_symbol, get_decimal_symbol, get_group_symbol

from banc.errors import BancError
from banc.message import Message, listed
from banc.options import LANGUAGES
from banc.project import Project

CATALOGUES = Path(__file__).parents[1] / "locale"
UNKNOWN = "–"


def find_language(lang: str | None, project: Project) -> "Language":
    """Gives the language that is named, or else that of banc.toml, or else English."""
    return Language(lang or project.setting("lang") or "en")


@cache  # a report asks several times, and the French takes 40 ms to compile
def catalogue(code: str) -> gettext.NullTranslations:
    """Compiles a language's translations. That is done at each start, so that no compiled file can go stale."""
    if code == "en":
        return gettext.NullTranslations()
    compiled = io.BytesIO()
    write_mo(compiled, read_po(io.BytesIO((CATALOGUES / f"{code}.po").read_bytes())))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


class Language(string.Formatter):
    def __init__(self, code: str) -> None:
        if code not in LANGUAGES:
            raise BancError(f"lang must be one of {', '.join(LANGUAGES)}, not {code!r}.")
        self.code = code
        self._separators = {ord("."): get_decimal_symbol(code), ord(","): get_group_symbol(code)}

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "%":
            return self.percent(value)
        if isinstance(value, date) and not format_spec:
            return self.day(value)
        text = format(value, format_spec)
        return text.translate(self._separators) if isinstance(value, int | float) else text

    def tr(self, sentence: str, plural: str | None = None, /, **holes: Any) -> str:
        """Translates a sentence and fills its holes, where `{share:%}` gives a percentage.

        With a plural, the hole `count` chooses between the two.
        """
        if isinstance(sentence, Message) or not sentence:
            return str(self.translated(sentence))
        if not holes:
            return catalogue(self.code).gettext(sentence)
        holes = {name: self.listed(value) if isinstance(value, list) else value for name, value in holes.items()}
        return self._filled((sentence, plural) if plural else sentence, holes)

    def translated(self, text: Any) -> Any:
        """Says a Message in this language. Anything else stays as it is."""
        if not isinstance(text, Message) or not text or self.code == "en":
            return text
        return self._filled(text.template, text.holes)

    def _filled(self, template: str | tuple[str, str], holes: dict[str, Any]) -> str:
        if isinstance(template, tuple):
            template = catalogue(self.code).ngettext(*template, int(holes["count"]))
        else:
            template = catalogue(self.code).gettext(template)
        return self.vformat(template, (), {name: self.translated(value) for name, value in holes.items()})

    def number(self, value: float, decimals: int = 0) -> str:
        """Writes a number, with a half rounded up."""
        just_above = float(value) * (1 + 1e-12)  # Python would round a half to the even digit
        return UNKNOWN if math.isnan(value) else self.format_field(just_above, f",.{decimals}f")

    def in_100(self, share: float) -> str:
        """Writes a share as so many in 100, never rounded up to 100 or down to 0."""
        edge = min(share, 1 - share)
        decimals = math.ceil(-math.log10(100 * edge)) if 1e-9 < edge <= 0.005 else 0
        return self.number(100 * share, decimals)

    def percent(self, share: float) -> str:
        return UNKNOWN if math.isnan(share) else self.tr("{number} %", number=self.in_100(share))

    def interval(self, low: float, high: float) -> str:
        return UNKNOWN if math.isnan(low) else f"{self.in_100(low)}–{self.percent(high)}"

    def points(self, gap: float) -> str:
        """Writes a difference between two shares, with its sign."""
        if gap == 0:
            return "0"
        digits = self.number(100 * gap, 1 if abs(gap) < 0.1 else 0)
        return f"+{digits}" if gap > 0 else digits

    def seconds(self, value_s: float) -> str:
        if math.isnan(value_s):
            return UNKNOWN
        if value_s < 0.001:
            return f"< {self.seconds(0.001)}"
        decimals = 3 if value_s < 0.1 else 2 if value_s < 10 else 1
        return self.tr("{number} s", number=self.number(value_s, decimals))

    def money(self, amount: float | None, currency: str | None) -> str:
        """Writes an amount, with up to three significant digits below 1, since a call costs a fraction of a cent."""
        if amount is None or math.isnan(amount):
            return self.tr("unknown")
        if amount == 0:
            return self.tr("no fee")
        rounded = float(f"{amount:.3g}")
        decimals = f"{rounded:.12f}".rstrip("0").partition(".")[2]
        digits = self.number(amount, max(2, len(decimals)))
        return self.tr("{amount} {currency}", amount=digits, currency=self.symbol(currency)).strip()

    def symbol(self, currency: str | None) -> str:
        if not isinstance(currency, str):
            return ""
        return currency if self.code == "en" else get_currency_symbol(currency, self.code)

    def day(self, moment: date) -> str:
        if moment != moment:  # pandas' missing date is not equal to itself
            return UNKNOWN
        if self.code == "en":
            return f"{moment:%Y-%m-%d}"
        return format_date(moment, "d'er' MMMM y" if moment.day == 1 else "long", self.code)

    def listed(self, names: Iterable[object], most: int = 12) -> str:
        """Joins the first names, and counts the others."""
        return self.tr(listed([name if isinstance(name, str) else str(name) for name in names], most))
