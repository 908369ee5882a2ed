"""Journals: every reply of a model, found again by what was asked. Each line stands alone."""

import platform
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, get_args

from banc.calls.protocol import FORMAT_1, PROVIDERS
from banc.calls.reply import FAULTS, Fault, Reply, Status
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import digest
from banc.runs.jsonl import FORMAT, Line, Record, appending, ends_whole, locked, now, read_lines

ANSWERS, JUDGEMENTS = "answers", "judge"
Slot = tuple[str, int]  # a request's key, and the repeat

_MACHINE = digest(platform.node())[:8]


@dataclass(frozen=True)
class Answer:
    reply: Reply
    at: datetime
    contender: Contender
    machine: str | None
    is_sampled: bool  # only a sample of its measure was timed


class LastUse(NamedTuple):
    """How a name and its settings were last measured."""

    contender: Contender
    at: datetime
    repeats: int
    stop: Fault | None
    has_started: bool  # once at least, they got past the warm-up


@dataclass
class Journal:
    """All that one model at one address was asked, under any name, wording or settings."""

    answers: dict[Slot, Answer] = field(default_factory=dict)
    warm_ups: list[Answer] = field(default_factory=list)
    _uses: dict[object, LastUse] = field(default_factory=dict)

    def add(self, record: Record, contender: Contender, reply: Reply | None) -> None:
        """Takes in one line. Journals are merged in any order, so dates decide, and not positions."""
        kind, at = record["record"], datetime.fromisoformat(record["at"])
        if reply:
            answer = Answer(reply, at, contender, record.get("machine"), "sampled" in record)
            if kind == "warm-up":
                self.warm_ups.append(answer)
            elif reply.attempts or not reply.fault or reply.fault.kind == "question":  # else it was never sent
                slot = record["key"], int(record["repeat"])
                self.answers[slot] = max(answer, self.answers.get(slot, answer), key=_rank)
        use = LastUse(contender, at, int(record["repeats"]), _fault(record), kind != "stop")
        key = contender.name, contender.prompt, contender.by_id, contender.variables, contender.key
        if before := self._uses.get(key):
            use = (use if at >= before.at else before)._replace(has_started=use.has_started or before.has_started)
        self._uses[key] = use

    def answer(self, key: str, repeat: int = 1) -> Answer | None:
        """Gives the stored answer to a request, or None when only errors are stored."""
        stored = self.answers.get((key, repeat))
        return stored if stored and stored.reply.is_answer else None

    @property
    def uses(self) -> list[LastUse]:
        """The names and settings under which this model was measured, the latest first."""
        return sorted(self._uses.values(), key=lambda use: use.at, reverse=True)


def _rank(answer: Answer) -> tuple[bool, datetime]:
    """No error displaces an answer, but the one that proves its prompt to have been cut."""
    return answer.reply.is_answer or (answer.reply.fault or Fault("")).code == "prompt_cut", answer.at


@dataclass
class Journals:
    by_model: dict[tuple[str, str], Journal] = field(default_factory=dict)
    damaged: dict[Path, list[int]] = field(default_factory=dict)  # the numbers of the lines that cannot be read

    def of(self, contender: Contender) -> Journal:
        return self.by_model.setdefault((contender.entry, contender.address), Journal())


def journal_files(folder: Path, kind: str = ANSWERS) -> list[Path]:
    return sorted([*(folder / kind).glob("*.jsonl"), *folder.glob(f"{kind}.jsonl")])


def read_journals(folder: Path, kind: str = ANSWERS) -> Journals:
    """Reads all the journals of a run. A file's name does not matter, so copying journals into a folder merges them."""
    journals, settings = Journals(), None
    for path in journal_files(folder, kind):
        for number, record in _upgraded(read_lines(path)):
            record = record or {}
            try:
                if record["contender"] != settings:
                    contender, settings = Contender(**record["contender"], target=None), record["contender"]
                reply = None if record["record"] in ("start", "stop") else _reply(record["reply"])
                journals.of(contender).add(record, contender, reply)
            except (LookupError, TypeError, ValueError):
                journals.damaged.setdefault(path, []).append(number)
    return journals


def journal_name(contender: Contender) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", contender.entry)[-60:].strip("-") or "model"
    return f"{readable}-{digest(contender.entry, contender.address)[:8]}"


class Writer:
    """Stores records about a model's contenders, one for each wording, and adds them to the journal in hand."""

    def __init__(
        self, append: Callable[[Record], None], journal: Journal, contenders: list[Contender], repeats: int = 1
    ) -> None:
        self.journal, self._append, self._repeats = journal, append, repeats
        self._by_prompt = {each.prompt: (each, _plain(each)) for each in contenders}

    def note(self, kind: str, reply: Reply | None = None, fault: Fault | None = None) -> None:
        """Stores a start, a warm-up with its reply, or a stop with its fault."""
        for prompt in self._by_prompt:
            self._write(prompt, {"record": kind} | ({"fault": _plain(fault)} if fault else {}), reply)

    def store(self, repeat: int, request: Request, reply: Reply) -> None:
        """Stores an answer. The run's copy of the questions holds the rest of the request, such as a document."""
        id_, prompt = (request.question.id, request.question.prompt) if request.question else (None, None)
        facts = {"record": "answer", "key": request.key, "repeat": repeat, "id": id_, "question": request.text}
        self._write(prompt, facts, reply)

    def _write(self, prompt: str | None, facts: Record, reply: Reply | None) -> None:
        contender, settings = self._by_prompt[prompt]
        record = {"format": FORMAT, "at": now(), **facts}
        if reply:
            record["reply"] = _plain(reply)
        if contender.concurrency > 1:
            record["sampled"] = True
        record |= {"repeats": self._repeats, "machine": _MACHINE, "contender": settings}
        self._append(record)
        self.journal.add(record, contender, reply)


@contextmanager
def writing(folder: Path, contender: Contender, kind: str = ANSWERS) -> Iterator[Callable[[Record], None]]:
    """Locks this model's journal, and gives a function that appends to it. No two folders write files of one name."""
    with locked(folder, f"{kind}-{journal_name(contender)}"):
        prefix = f"{journal_name(contender)}-{digest(_MACHINE, folder)[:4]}"
        own = (path for path in (folder / kind).glob(f"{prefix}*.jsonl") if ends_whole(path))
        with appending(next(own, folder / kind / f"{prefix}{secrets.token_hex(2)}.jsonl")) as append:
            yield append


def _plain(value: Contender | Reply | Fault) -> Record:
    """Gives its fields as JSON values, less those that hold None, an empty list or an empty dict."""
    return {
        name: _plain(held) if isinstance(held, Fault) else held
        for name in value.__dataclass_fields__
        if (held := getattr(value, name)) not in (None, [], {}) and name != "target"
    }


def _reply(stored: Record) -> Reply:
    if stored["status"] not in get_args(Status):
        raise ValueError(stored["status"])
    reply = Reply(**stored)
    reply.fault = _fault(stored)
    return reply


def _fault(holder: Record) -> Fault | None:
    if "fault" not in holder:
        return None
    if holder["fault"]["code"] not in FAULTS:
        raise BancError("A journal of this run was written by a later version: upgrade banc.")
    return Fault(**holder["fault"])


# Format 1, where a `settings` line speaks for the lines after it

_SETTINGS = ("name", "model", "system", "max_tokens", "extra", "timeout_s", "pause_s", "price")


def _upgraded(lines: Iterable[Line]) -> Iterator[Line]:
    """Gives each line with its record in today's format, or with None when it is damaged."""
    about: Record = {}
    for number, record in lines:
        try:
            if record and record["format"] != FORMAT:
                if record["record"] == "settings":
                    about = {"contender": _contender(record), "repeats": record.get("repeats", 1)}
                if not (changes := _changes(record)):
                    continue
                record = record | about | changes
        except (LookupError, TypeError, AttributeError):
            record = None
        yield number, record


def format_1_judgement_key(judge: Contender, question: str, reference: Any, rubric: list[str], answer: str) -> str:
    return digest(judge.address, judge.model, judge.max_tokens, judge.extra, question, reference, rubric, answer)


def _contender(settings: Record) -> Record:
    prefix = settings["name"].partition(":")[0]
    by_address = (name for name, provider in PROVIDERS.items() if provider.url == settings["url"])
    provider = prefix if prefix in PROVIDERS else next(by_address, None)
    kept = {name: settings[name] for name in _SETTINGS if name in settings}
    return kept | {"address": settings["url"], "entry": settings["name"], "provider": provider}


def _changes(record: Record) -> Record | None:
    """Gives the fields that differ in today's format, or None for a line that it does without."""
    kind = record["record"]
    if kind == "document" or (kind == "warm-up" and not record["first"]) or (kind == "stop" and "reason" not in record):
        return None
    if kind == "settings":
        return {"record": "start"}
    if kind == "stop":
        return {"fault": {"code": "format_1", "detail": record["reason"]}}
    reply = dict(record["reply"])
    reply.pop("request", None)
    reply["departures"] = [FORMAT_1[sentence] for sentence in reply["departures"] if sentence in FORMAT_1]
    if "error" in reply:
        reply["fault"] = {"code": "format_1", "detail": reply.pop("error")}
    return {"record": "answer", "repeat": 1, "reply": reply} if kind == "judgement" else {"reply": reply}
