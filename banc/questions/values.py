"""Plain JSON values: what every format is reduced to, so that a question is the same whatever it was saved as."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from zipfile import ZipFile

from banc.errors import BancError

MAX_QUESTIONS = 100_000
MAX_FILE_MB = 50
MAX_UNPACKED_MB = 100
# What Windows-1252 makes of an accent saved otherwise: é becomes Ã© from UTF-8, Ž from an old Mac and ‚ from DOS.
GARBLED = re.compile(
    r"Ã[©¨ª§´®¢»¹‰€]|(?<![A-Z])Ã\xa0|â€|â‚¬|Â[°«»]|\ufffd"
    r"|[a-z][ŽŠ]|[A-Z]Ž[a-z]|Ž[cdglmnpqrtv]|[A-Za-z]‚|[a-z][‡ƒ™Œ‰][a-z]|ˆ(?! ?\d)|[a-z,']\s?ˆ\s|ƒ[a-z]|‡a\b"
    r"|\b(?:[CcHht]“[tlp]|[cC]o[ž–]t|ao[ž–]t|[Oo]—(?!\w)|Ë [a-z])"
)


class Entry(NamedTuple):
    """A question as it was written. A value that could not be read is the BancError that says why."""

    place: str  # "item 3" or "row 4"
    values: Any
    traits: Mapping[str, Any] = {}  # the fields of a Question that are not keys


def check_count(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise BancError(f"it holds more than {MAX_QUESTIONS:,} questions, which is the limit: split it.")


def check_unpacked_size(archive: ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 1e6:
        raise BancError(f"it unpacks to over the limit of {MAX_UNPACKED_MB} MB: keep only the part that is needed.")


def parse_json(text: str, first_line: int = 1) -> Any:
    try:
        # Not strict: a line break or a tab typed inside a string has only one meaning.
        return json.loads(text, object_pairs_hook=_mark_repeated_keys, strict=False)
    except json.JSONDecodeError as error:
        near = " ".join(text[max(error.pos - 30, 0) : error.pos + 20].split())
        fix = "Look for a missing or extra comma, curly or unclosed quotes, and comments or other text around the JSON"
        if "escape" in error.msg:
            fix = r"Write each backslash twice, as in \\d"
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise BancError(f"broken JSON at {place}, near `{near}` ({error.msg}). {fix}.") from None
    except (RecursionError, ValueError):
        raise BancError("this JSON is nested too deeply or holds a number that is too long: simplify it.") from None


def _mark_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        found |= {key: BancError(f"the key {key!r} is given twice: keep one.") for key in found if counts[key] > 1}
    return found


def listed(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
