"""Journals: every reply of a model, found again by what was asked. Each line stands alone."""

import platform
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from banc.calls.reply import FAULTS, Fault, Reply, Status
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import digest
from banc.runs import format1
from banc.runs.jsonl import FORMAT, Record, appending, damage_warning, ends_whole, locked, now, read_lines

ANSWERS, JUDGEMENTS = "answers", "judge"
Slot = tuple[str, int]  # a request's key, and the repeat

_MACHINE = digest(platform.node())[:8]


@dataclass(frozen=True)
class Answer:
    reply: Reply
    at: datetime
    contender: Contender
    machine: str | None


@dataclass
class Measure:
    """A contender, as it was last measured."""

    contender: Contender
    at: datetime
    repeats: int = 1
    stop: Fault | None = None


@dataclass
class Journal:
    """All that one model at one address was asked, under any name, wording or settings."""

    answers: dict[Slot, Answer] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    warm_ups: list[Answer] = field(default_factory=list)

    def add(self, record: Record, contender: Contender, settings_key: str) -> None:
        """Journals are merged in any order, so dates decide, and not positions."""
        kind, at = record["record"], datetime.fromisoformat(record["at"])
        if kind in ("answer", "warm-up"):
            answer = Answer(_reply(record["reply"]), at, contender, record.get("machine"))
            if kind == "warm-up":
                self.warm_ups.append(answer)
            else:
                slot = record["key"], int(record["repeat"])
                self.answers[slot] = max(answer, self.answers.get(slot, answer), key=_rank)
        elif kind not in ("start", "stop"):
            raise ValueError(kind)
        measure = self.measures.setdefault(settings_key, Measure(contender, at))
        if at >= measure.at:
            measure.contender, measure.at, measure.repeats = contender, at, int(record["repeats"])
            measure.stop = _fault(record["fault"]) if kind == "stop" else None

    def answer(self, key: str, repeat: int = 1) -> Answer | None:
        """Unless only errors are stored."""
        stored = self.answers.get((key, repeat))
        return stored if stored and stored.reply.is_answer else None


def _rank(answer: Answer) -> tuple[bool, datetime]:
    """No error displaces an answer, but the one that proves its prompt to have been cut."""
    return answer.reply.is_answer or (answer.reply.fault or Fault("")).code == "prompt_cut", answer.at


@dataclass
class Journals:
    by_model: dict[tuple[str, str], Journal] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def of(self, contender: Contender) -> Journal:
        return self.by_model.setdefault((contender.entry, contender.address), Journal())


def journal_files(folder: Path, kind: str = ANSWERS) -> list[Path]:
    return sorted([*(folder / kind).glob("*.jsonl"), *folder.glob(f"{kind}.jsonl")])


def read_journals(folder: Path, kind: str = ANSWERS) -> Journals:
    """A file's name does not matter, so copying journals into a folder merges them."""
    journals = Journals()
    for path in journal_files(folder, kind):
        damaged: list[int] = []
        settings = None
        for number, record in format1.upgraded(read_lines(path), path, damaged):
            try:
                if record["contender"] != settings:
                    contender = Contender(**record["contender"], target=None)
                    settings, key = record["contender"], _settings_key(contender)
                journals.of(contender).add(record, contender, key)
            except (LookupError, TypeError, ValueError):
                damaged.append(number)
        journals.warnings += damage_warning(path, damaged)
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
        self._by_prompt = {each.prompt: (each, plain(each), _settings_key(each)) for each in contenders}

    def note(self, kind: str, **facts: Any) -> None:
        for prompt in self._by_prompt:
            self._write(prompt, kind, facts)

    def store(self, repeat: int, request: Request, reply: Reply) -> None:
        """The run's copy of the questions holds the rest of the request, such as a document, once."""
        id_, prompt = (request.question.id, request.question.prompt) if request.question else (None, None)
        facts = {"key": request.key, "repeat": repeat, "id": id_, "question": request.text, "reply": plain(reply)}
        self._write(prompt, "answer", facts)

    def _write(self, prompt: str | None, kind: str, facts: Record) -> None:
        contender, settings, key = self._by_prompt[prompt]
        record = {"format": FORMAT, "at": now(), "record": kind, **facts}
        record |= {"repeats": self._repeats, "machine": _MACHINE, "contender": settings}
        self._append(record)
        self.journal.add(record, contender, key)


@contextmanager
def writing(folder: Path, contender: Contender, kind: str = ANSWERS) -> Iterator[Callable[[Record], None]]:
    """Be this model's only writer. A folder writes under names that no other has, even a copy of it."""
    with locked(folder, f"{kind}-{journal_name(contender)}"):
        prefix = f"{journal_name(contender)}-{digest(_MACHINE, folder)[:4]}"
        own = (path for path in (folder / kind).glob(f"{prefix}*.jsonl") if ends_whole(path))
        with appending(next(own, folder / kind / f"{prefix}{secrets.token_hex(2)}.jsonl")) as append:
            yield append


def plain(value: Contender | Reply | Fault) -> Record:
    """Its fields as JSON values, less the empty ones."""
    stored = {}
    for declared in fields(value):
        held = getattr(value, declared.name)
        if declared.name != "target" and held is not None and (held or declared.default_factory is MISSING):
            stored[declared.name] = plain(held) if isinstance(held, Fault) else held
    return stored


def _settings_key(contender: Contender) -> str:
    return digest(contender.name, contender.prompt, contender.by_id, contender.ask("").key)


def _reply(stored: Record) -> Reply:
    if stored["status"] not in get_args(Status):
        raise ValueError(stored["status"])
    reply = Reply(**stored)
    reply.fault = _fault(stored["fault"]) if "fault" in stored else None
    return reply


def _fault(stored: Record) -> Fault:
    if stored["code"] not in FAULTS:
        raise BancError("A journal of this run was written by a later version: upgrade banc.")
    return Fault(**stored)
