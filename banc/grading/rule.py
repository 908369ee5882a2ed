"""What a rule is, and what it gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from banc.question import Question

Kind = Literal["words", "number", "object", "date", "text"]  # how a spreadsheet cell is read
Calls = Sequence[Mapping[str, Any]]  # each a `name`, and `arguments` as JSON text
_SAME_AS_OK: Any = None  # a default that `Verdict` replaces by its `ok`, so that the field is always a bool


@dataclass(frozen=True)
class Verdict:
    """What a rule says of one answer."""

    ok: bool  # the answer commits to the expected value: this is the score
    found: bool = _SAME_AS_OK  # the base rule alone holds
    format_ok: bool = _SAME_AS_OK  # right, and nothing but the value
    doubtful: bool = False  # the rule had to choose: a person should look
    reason: str = ""
    value: str | None = None  # what the answer commits to, right or wrong, in one spelling
    parts: dict[str, bool] = field(default_factory=dict)  # whether each field, item or criterion is right
    abstained: bool = False  # the answer declines, and offers nothing
    picked: tuple[str, ...] = ()  # the labels that it commits to, spelt as in `choix`

    def __post_init__(self) -> None:
        for name in ("found", "format_ok"):
            if getattr(self, name) is _SAME_AS_OK:
                object.__setattr__(self, name, self.ok)


@dataclass(frozen=True)
class Finding:
    """What `banc check` has to say of one question."""

    message: str  # the same for every question that has this trouble; it names the fix
    detail: str = ""
    is_fault: bool = False  # else advice


@dataclass(frozen=True, kw_only=True)
class Rule:
    """How the questions of one type are checked, graded and shown."""

    expects: Kind  # of `attendu`
    grade: Callable[[Question, str], Verdict]  # gets the answer without its reasoning
    faults: Callable[[Question], Iterable[str]] = lambda question: ()  # in `attendu` and its own keys, each with a fix
    check_gradable: Callable[[Question], object] = lambda question: None  # raises if not even an empty answer is graded
    reference: Callable[[Question], str | None] = lambda question: None  # an answer that must pass, if one is known
    keys: dict[str, Kind] = field(default_factory=dict)  # its own
    findings: Callable[[Question], Iterable[Finding]] = lambda question: ()  # the checks particular to this type
    shown: Callable[[Question], str] = lambda question: str(question.attendu)  # the expected answer, for a reader
    labels: Callable[[Question], list[str]] = lambda question: []  # the expected labels, spelt as in `choix`
    parts: Callable[[Question], Iterable[str]] = lambda question: ()  # the parts that an empty answer misses
    grade_calls: Callable[[Question, str, Calls], Verdict] | None = None  # used when the tool calls are known
    needs_judge: bool = False


def failure(reason: str, *, doubtful: bool = False, value: str | None = None, parts: Iterable[str] = ()) -> Verdict:
    """Return the verdict on an answer in which the expected value is not to be found."""
    return Verdict(False, doubtful=doubtful, reason=reason, value=value, parts=dict.fromkeys(parts, False))


def excerpt(value: object, max_chars: int = 40) -> str:
    """Put a value on one line, short enough for a reason."""
    line = " ".join(str(value).encode(errors="replace").decode().split())  # JSON may hold half an emoji
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"


def is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def is_text_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_text, value))


DEFAULT_RUBRIC = [
    "Exactitude : la réponse dit l'essentiel de la référence et ne la contredit pas.",
    "Concision : la réponse ne contient rien de superflu.",
]


def rubric(question: Question) -> list[str]:
    """Return the criteria that a judge applies to a question."""
    return question.grille or DEFAULT_RUBRIC
