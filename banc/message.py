"""Sentences that are made in English, and that a report can say again in its reader's language."""

import json
from collections.abc import Iterable
from typing import Any


class Message(str):
    """An English text that remembers its template and what filled it. Any operation on it gives a plain text."""

    template: str | tuple[str, str]  # or its singular and its plural
    holes: dict[str, Any]


def _(template: str, /, **holes: object) -> Message:
    """Fills the named holes of a sentence. A hole may hold another Message."""
    message = Message(template.format(**holes))
    message.template, message.holes = template, holes
    return message


def ngettext(one: str, many: str, count: int, /, **holes: object) -> Message:
    """As `_`, in the singular or the plural. The hole `count` is filled too."""
    message = _(one if count == 1 else many, count=count, **holes)
    message.template = one, many
    return message


def filled(template: str, /, **holes: object) -> Message:
    """As `_`, for a template that holds no word to translate, such as a number's format."""
    return _(template, **holes)


def joined(texts: Iterable[str], separator: str = " ") -> Message:
    """Joins texts, among which a Message can still be translated."""
    holes = {f"part{place}": text for place, text in enumerate(texts)}
    return filled(separator.join(f"{{{name}}}" for name in holes), **holes)


def listed(names: Iterable[str], most: int = 12) -> Message:
    """Joins the first names, and counts the others."""
    names = list(names)
    shown = joined(names[:most], ", ")
    return _("{names} and {count:,} more", names=shown, count=len(names) - most) if len(names) > most else shown


def clipped(text: str, most_chars: int) -> str:
    """Shortens a text to its start and its end, where answers give their result."""
    if len(text) <= most_chars:
        return text
    start, end = text[: most_chars // 2], text[-most_chars // 2 :]
    return f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
