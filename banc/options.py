"""Every option, declared once: it is a parameter of a function and of its notebook, and a flag of the command."""

import ast
import os
from collections.abc import Sized
from contextlib import suppress
from dataclasses import KW_ONLY, Field, dataclass, field, fields
from pathlib import PurePath
from typing import Any

from banc.errors import BancError, check_number, suggestion
from banc.files import PathLike
from banc.message import clipped

METRICS = ("latency_s", "ttft_s", "first_answer_s", "tokens_per_s")
LANGUAGES = ("en", "fr")
PRICE_OPTIONS = ("input_price", "output_price", "currency")
LOAD_CALLS = 3000  # a load test has no natural end to its spending


def option(default: Any, kind: type, metavar: str, help_text: str, **rules: Any) -> Any:
    """Declare an option. `rules` may give a number's `least` and `most`, a text's `choices`, and `many` for a list."""
    return field(default=default, metadata={"kind": kind, "metavar": metavar, "help": help_text, **rules})


class Options:
    """Checks each option against its declaration."""

    def __post_init__(self: Any) -> None:
        for declared in fields(self):
            value, rules = getattr(self, declared.name), declared.metadata
            if not rules or (value is None and declared.default is None):
                continue
            if rules.get("many"):
                items = value if isinstance(value, list | tuple) else [value]
                setattr(self, declared.name, [_checked(declared.name, item, rules) for item in items])
            else:
                setattr(self, declared.name, _checked(declared.name, value, rules))

    def __str__(self: Any) -> str:
        """Says what is in force, defaults apart."""
        values = {declared.name: (getattr(self, declared.name), declared.default) for declared in fields(self)}
        changed = [
            f"{name} = {_summed_up(value)}"
            for name, (value, default) in values.items()
            if name != "project" and value is not None and (default is None or value != default)
        ]
        return f"In force: {', '.join(changed) or 'the defaults'}."


def _summed_up(value: Any) -> str:
    """Writes a parameter on one short line, with no case of hers and no path of her computer."""
    if isinstance(value, str | os.PathLike):
        return repr(clipped(PurePath(value).name if os.path.isabs(value) else str(value), 80))  # noqa: PTH117
    if callable(value):
        return f"the function {getattr(value, '__name__', '')}".strip()
    return f"a {type(value).__name__} of {len(value):,}" if isinstance(value, Sized) else repr(value)


def from_texts(values: dict[str, Any], options: Any) -> dict[str, Any]:
    """Reads options that come as texts, as from a terminal or a scheduler. `none` stands for the default."""
    declared = {each.name: each for each in fields(options)}
    return {name: _from_text(value, declared[name]) for name, value in values.items()}


def _from_text(value: Any, declared: Field[Any]) -> Any:
    kind, is_many = declared.metadata.get("kind", str), declared.metadata.get("many")
    if isinstance(value, list) and value == ["none"]:  # as a flag gives it
        value = "none"
    if not isinstance(value, str):
        return declared.default if value is None else value
    if declared.name == "baseline" and value == "none":  # its default is the remembered one
        return value
    may_be_empty = kind is str and not is_many  # as a system message may
    if value.strip().lower() == "none" or not (value.strip() or may_be_empty):
        return declared.default
    return _as_list(value.strip(), kind) if is_many else _typed(value, kind)


def _as_list(text: str, kind: type) -> Any:
    """Reads "['a', 'b']", or numbers such as "1, 5 20". Any other text is one item."""
    if text.startswith("["):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text)
    return text.replace(",", " ").split() if kind is int else [text]


def _typed(value: Any, kind: type) -> Any:
    """Gives the number or the yes or no that a text holds. Any other value stays, to be checked."""
    if isinstance(value, str) and kind is bool:
        return {"true": True, "false": False}.get(value.strip().lower(), value)
    if isinstance(value, str) and kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return value


def _checked(name: str, value: Any, rules: Any) -> Any:
    value = _typed(value, rules["kind"])
    if rules["kind"] in (int, float):
        hint = " (0.8 for 80 %)" if rules["metavar"] == "SHARE" else ""
        check_number(name + hint, value, rules.get("least", 0), rules.get("most", 1e9), whole=rules["kind"] is int)
    elif rules["kind"] is bool and not isinstance(value, bool):
        raise BancError(f"{name} must be True or False, not {value!r}.")
    elif rules["kind"] is str:
        if type(value) in (int, float) or isinstance(value, os.PathLike):  # papermill reads `-p out 2026` as a number
            value = str(value)
        if not isinstance(value, str):
            raise BancError(f"{name} must be a text in quotes, with no comma after it, not a {type(value).__name__}.")
        if value not in rules.get("choices", [value]):
            raise BancError(f"{name} must be one of {', '.join(rules['choices'])}, not {value!r}.")
    return value


def refuse_unknown(names: Any, options: Any) -> None:
    known = [declared.name for declared in fields(options)]
    for name in names:
        if name not in known:
            raise BancError(f"Unknown parameter `{name}`: {suggestion(name, known)}")


@dataclass
class CallOptions(Options):
    """What a measure and a load test share."""

    model: Any = None  # a name, or the function that answers
    questions: Any = option(None, object, "FILE", "a question file, or a table of banc.toml (default: questions.json)")
    out: PathLike | None = option(None, str, "FOLDER", "the run's folder (default: results/NAME, after the questions)")
    base_url: str | None = option(None, str, "URL", "any OpenAI-compatible server; its key is BANC_API_KEY")
    _: KW_ONLY
    project: Any = None  # the project's folder; the command starts in it
    system: str | None = option(None, str, "TEXT", "your own system message")
    max_tokens: int | None = option(None, int, "N", "cut each answer after N tokens", least=1)
    timeout_s: float = option(300, float, "S", "hang up after S seconds (default: 300)", least=0.001, most=86_400)
    budget: float | None = option(None, float, "AMOUNT", "spend no more than this, in the currency of the prices")


@dataclass(kw_only=True)
class MeasureOptions(CallOptions):
    repeats: int = option(1, int, "N", "ask each question N times (default: 1)", least=1, most=1000)
    judge: str | None = option(None, str, "MODEL", "the model that grades open questions")
    judge_doubts: bool = option(False, bool, "", "the judge also settles the rules' doubtful verdicts")
    max_calls: int | None = option(None, int, "N", "stop after N calls, warm-ups and retries included")
    pause_s: float = option(0, float, "S", "wait S seconds between calls, for tight quotas", most=86_400)
    name: str | None = option(None, str, "NAME", "the row's label; two names keep two settings of one model")
    prompt: str | None = option(None, str, "NAME", "ask only this wording of a table (default: each of them)")
    concurrency: int | None = option(None, int, "N", "send N requests at once (default: 1)", least=1, most=500)
    input_price: float | None = option(None, float, "AMOUNT", "the price of a million tokens read; wins over banc.toml")
    output_price: float | None = option(None, float, "AMOUNT", "the price of a million tokens written")
    currency: str | None = option(None, str, "CODE", "the currency of these prices, such as EUR")


@dataclass
class RunOptions(Options):
    """What a report and a review share."""

    folder: PathLike | None = option(None, str, "FOLDER", "the run (default: results/questions, or the only run)")
    questions: Any = option(None, object, "FILE", "the questions to grade against (default: those that were measured)")
    project: Any = field(default=None, kw_only=True)  # the project's folder; the command starts in it


@dataclass
class ReportOptions(RunOptions):
    models: list[str] | None = option(None, str, "NAME", "the rows to report on (default: all)", many=True)
    lang: str | None = option(None, str, "LANG", "the report's language: en or fr", choices=LANGUAGES)
    by: str = option("categorie", str, "COLUMN", "the column to group the questions by (default: categorie)")
    min_accuracy: float | None = option(None, float, "SHARE", "the lowest score that will do: 0.8 for 80 %", most=1)
    max_latency_s: float | None = option(None, float, "S", "the longest median wait that will do, in seconds")
    max_p95_s: float | None = option(None, float, "S", "the longest 95th percentile of the wait that will do")
    max_cost: float | None = option(None, float, "AMOUNT", "the highest cost of 1,000 questions that will do")
    margin: float = option(
        0.05,
        float,
        "SHARE",
        "how much accuracy you would give up for a cheaper or faster model (default: 0.05, or 5 answers in 100)",
        most=0.99,
    )
    metric: str = option("latency_s", str, "NAME", f"the timing to plot: {', '.join(METRICS)}", choices=METRICS)
    baseline: list[str] | None = option(None, str, "FOLDER", "earlier runs to compare with, or none", many=True)
    max_drop: float | None = option(None, float, "SHARE", "fail if a score fell by more since the baseline", most=1)
    measured: list[str] | None = None  # set by `banc run`: the contenders that the exit status speaks of


@dataclass(kw_only=True)
class LoadOptions(CallOptions):
    users: list[int] = option(
        (1, 5, 20), int, "N", "users in each step (default: 1 5 20)", least=1, most=1000, many=True
    )
    duration_s: float = option(30, float, "S", "seconds that a step lasts (default: 30)", least=0.001, most=86_400)
    max_calls: int | None = option(
        None, int, "N", f"stop after N calls (default: {LOAD_CALLS:,}, unless a budget is set)"
    )
    prompt: str | None = option(None, str, "NAME", "the wording of a table to ask (default: the first)")


@dataclass(kw_only=True)
class LoadNotebookOptions(LoadOptions):
    max_wait_s: float = option(5, float, "S", "the longest wait that will do, in seconds (default: 5)", least=0.001)
    lang: str | None = option(None, str, "LANG", "the page's language: en or fr", choices=LANGUAGES)


@dataclass
class ReviewOptions(RunOptions):
    sample: int = option(40, int, "N", "judged answers to draw")
    seed: int = option(0, int, "N", "draws another sample")
    lang: str | None = option(None, str, "LANG", "the panel's language: en or fr", choices=LANGUAGES)
