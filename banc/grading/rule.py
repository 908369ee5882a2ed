"""What a rule is, and what it gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from banc.question import Question


@dataclass(frozen=True)
class Verdict:
    ok: bool  # the answer commits to the expected value: this is the score
    found: bool  # the base rule alone holds
    format_ok: bool  # right, and nothing but the value
    doubtful: bool  # the rule had to choose: a person should look
    reason: str
    value: str | None = None  # what the answer commits to, right or wrong, in one spelling


@dataclass(frozen=True)
class Rule:
    expects: Literal["words", "number", "object", "date", "text"]  # how a spreadsheet cell is read as `attendu`
    faults: Callable[[Question], Iterable[str]]  # what is wrong with `attendu` and the extra keys, each with its fix
    grade: Callable[[Question, str], Verdict]  # gets the answer without its reasoning
    reference: Callable[[Question], str | None]  # an answer that must pass, where one can be written
    extra_keys: tuple[str, ...] = ()


def failure(reason: str, *, doubtful: bool = False, value: str | None = None) -> Verdict:
    """The verdict on an answer in which the expected value is not to be found."""
    return Verdict(ok=False, found=False, format_ok=False, doubtful=doubtful, reason=reason, value=value)


def excerpt(value: object, max_chars: int = 40) -> str:
    """A value on one line, short enough for a reason."""
    line = " ".join(str(value).split())
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"


def is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_text, value))
