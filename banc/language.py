"""The language of all that a report's reader sees. Messages are whole English sentences with named holes."""

import gettext
import io
import string
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from banc.config import setting
from banc.errors import BancError
from banc.options import LANGUAGES

CATALOGUES = Path(__file__).with_name("locale")

_language = "en"


def use_language(lang: str | None) -> None:
    """Sets the language of what follows. None stands for the one that banc.toml gives, or else English."""
    global _language
    lang = lang or setting("lang") or "en"
    if lang not in LANGUAGES:
        raise BancError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}.")
    _language = lang


@contextmanager
def speaking(lang: str | None) -> Iterator[None]:
    """Sets the language within a `with` block alone. None stands for that of banc.toml, or else the one in use."""
    before = _language
    use_language(lang or setting("lang") or before)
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
