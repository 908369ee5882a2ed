"""Journals: every reply that was measured under a name, found again by what was asked. Each line stands alone."""

import platform
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from banc.calls.reply import FAULTS, Fault, Reply, Status
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import digest
from banc.runs.copies import AS_MEASURED, read_copy
from banc.runs.jsonl import FORMAT, Record, appending, ends_whole, locked, now, read_lines
from banc.runs.migration import Entry, implied_entries, upgraded
from banc.runs.sample import Sample

ANSWERS, JUDGEMENTS = "answers", "judge"
Slot = tuple[str, int]  # a request's key, and the repeat

MACHINE = digest(platform.node())[:8]
NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Answer:
    reply: Reply
    at: datetime
    contender: Contender
    machine: str | None
    is_second_try: bool  # it takes the place of an empty reply


@dataclass(frozen=True)
class Measure:
    """How some settings were last measured, on one wording."""

    contender: Contender
    at: datetime
    repeats: int
    stop: Fault | None
    has_started: bool  # once at least, they got past the warm-up


@dataclass
class Journal:
    """All that one model at one address was asked under one name, in any wording and with any settings."""

    answers: dict[Slot, Answer] = field(default_factory=dict)
    calls: list[Answer] = field(default_factory=list)  # all its answers, with those that a later one replaced
    warm_ups: list[Answer] = field(default_factory=list)
    samples: list[tuple[datetime, Sample]] = field(default_factory=list)
    forgotten_at: dict[str | None, datetime] = field(default_factory=dict)  # by wording
    _measures: dict[object, Measure] = field(default_factory=dict)

    def add(self, record: Record, contender: Contender) -> None:
        """Takes in one line. Journals are merged in any order, so dates decide, and not positions."""
        kind, at = record["record"], datetime.fromisoformat(record["at"])
        if kind == "sample":
            self.samples.append((at, Sample(**record["sample"])))
            return
        if kind == "forget":
            self.forgotten_at[contender.prompt] = max(at, self.forgotten_at.get(contender.prompt, NEVER))
            return
        if kind not in ("start", "stop"):
            answer = Answer(_reply(record["reply"]), at, contender, record.get("machine"), "second_try" in record)
            if kind == "warm-up":
                self.warm_ups.append(answer)
            elif _was_sent(answer.reply):
                self.calls.append(answer)
                slot = record["key"], int(record["repeat"])
                self.answers[slot] = max(answer, self.answers.get(slot, answer), key=_rank)
        self._add_measure(Measure(contender, at, int(record["repeats"]), _fault(record), kind != "stop"))

    def answer(self, key: str, repeat: int = 1) -> Answer | None:
        """Gives the stored answer to a request, or None when only errors are stored."""
        stored = self.answers.get((key, repeat))
        return stored if stored and stored.reply.is_answer else None

    @property
    def measures(self) -> list[Measure]:
        """The latest comes first."""
        return sorted(self._measures.values(), key=lambda measure: measure.at, reverse=True)

    def _add_measure(self, measure: Measure) -> None:
        contender = measure.contender
        key = contender.key, contender.prompt, contender.questions, contender.by_id, contender.heir_to
        before = self._measures.get(key, measure)
        latest = measure if measure.at >= before.at else before
        if not latest.has_started and (measure.has_started or before.has_started):
            latest = replace(latest, has_started=True)
        self._measures[key] = latest


def _was_sent(reply: Reply) -> bool:
    return bool(reply.attempts) or not reply.fault or reply.fault.kind == "question"


def _rank(answer: Answer) -> tuple[bool, datetime]:
    """No error displaces an answer, but the one that proves its prompt to have been cut."""
    fault = answer.reply.fault
    return answer.reply.is_answer or bool(fault and fault.code == "prompt_cut"), answer.at


@dataclass
class Journals:
    by_name: dict[tuple[str, str, str], Journal] = field(default_factory=dict)  # with the model and its address
    damaged: dict[Path, list[int]] = field(default_factory=dict)  # the numbers of the lines that cannot be read

    def of(self, contender: Contender) -> Journal:
        key = contender.name, contender.entry, contender.address
        if key not in self.by_name:
            self.by_name[key] = Journal()
        return self.by_name[key]

    def of_its_model(self, contender: Contender) -> list[Journal]:
        """Gives the journals of this model at this address, under every name."""
        model = contender.entry, contender.address
        return [journal for key, journal in self.by_name.items() if key[1:] == model]


def journal_files(folder: Path, kind: str = ANSWERS) -> list[Path]:
    return sorted([*(folder / kind).glob("*.jsonl"), *folder.glob(f"{kind}.jsonl")])


def read_journals(folder: Path, kind: str = ANSWERS) -> Journals:
    """Reads all the journals of a run. A file's name does not matter, so copying journals into a folder merges them."""
    journals, settings = Journals(), None
    entries: list[Entry] = []
    for path in journal_files(folder, kind):
        for number, record in upgraded(read_lines(path)):
            try:
                if record is None:
                    raise ValueError("unreadable")
                if record["contender"] != settings:
                    contender, settings = Contender(**record["contender"], target=None), record["contender"]
                journals.of(contender).add(record, contender)
                entries.append((record, contender))
            except (LookupError, TypeError, ValueError):
                journals.damaged.setdefault(path, []).append(number)
    if kind == ANSWERS:
        for record, contender in implied_entries(entries, lambda: read_copy(folder, AS_MEASURED)):
            journals.of(contender).add(record, contender)
    return journals


def file_stem(name: str, address: str) -> str:
    """Gives a name that any system takes for a file, and that two models never share."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-") or "model"
    return f"{readable}-{digest(name, address)[:8]}"


class Writer:
    """Stores records about a model's contenders, one for each wording, and adds them to the journal in hand."""

    def __init__(
        self, append: Callable[[Record], None], journal: Journal, contenders: list[Contender], repeats: int = 1
    ) -> None:
        self.journal, self._append, self._repeats = journal, append, repeats
        self._by_prompt = {each.prompt: (each, _as_record(each)) for each in contenders}

    def note(self, kind: str, **facts: Reply | Fault) -> None:
        """Stores for each wording a `start`, a `warm-up` with its reply, a `stop` with its fault, or a `forget`."""
        for prompt in self._by_prompt:
            self._write(prompt, {"record": kind} | {name: _as_record(fact) for name, fact in facts.items()})

    def store_sample(self, prompt: str | None, sample: Sample) -> None:
        self._write(prompt, {"record": "sample", "sample": vars(sample)})

    def store(self, repeat: int, request: Request, reply: Reply, *, is_second_try: bool = False) -> None:
        """Stores an answer. The run's copy of the questions holds the rest of the request, such as a document."""
        self._store(repeat, request, reply, is_second_try, {})

    def store_reused(self, repeat: int, request: Request, answer: Answer) -> None:
        """Stores under this name an answer that another name got, with its date."""
        origin = {"at": answer.at.isoformat(timespec="microseconds"), "machine": answer.machine}
        self._store(repeat, request, answer.reply, answer.is_second_try, origin)

    def _store(self, repeat: int, request: Request, reply: Reply, is_second_try: bool, origin: Record) -> None:
        id_, prompt = (request.question.id, request.question.prompt) if request.question else (None, None)
        facts = {"record": "answer", "key": request.key, "repeat": repeat, "id": id_, "question": request.text}
        if is_second_try:
            facts["second_try"] = True
        self._write(prompt, facts | {"reply": _as_record(reply)} | origin)

    def _write(self, prompt: str | None, facts: Record) -> None:
        contender, settings = self._by_prompt[prompt]
        record = {"format": FORMAT, "at": now(), "machine": MACHINE, **facts}
        record |= {"repeats": self._repeats, "contender": settings}
        self._append(record)
        self.journal.add(record, contender)


@contextmanager
def writing(folder: Path, contender: Contender, kind: str = ANSWERS) -> Iterator[Callable[[Record], None]]:
    """Locks this model's journal, and gives a function that appends to it. No two folders write files of one name."""
    stem = file_stem(contender.entry, contender.address)
    waiting = f"Waiting for another job to finish with {contender.entry}, in the run {folder.name}."
    with locked(folder, f"{kind}-{stem}", lambda: waiting):
        prefix = f"{stem}-{digest(MACHINE, folder)[:4]}"
        own = (path for path in (folder / kind).glob(f"{prefix}*.jsonl") if ends_whole(path))
        with appending(next(own, folder / kind / f"{prefix}{secrets.token_hex(2)}.jsonl")) as append:
            yield append


def _as_record(value: Contender | Reply | Fault) -> Record:
    """Gives its fields as JSON values, less those that hold None, an empty list or an empty dict."""
    fields = {name: getattr(value, name) for name in value.__dataclass_fields__ if name != "target"}
    return {
        name: _as_record(held) if isinstance(held, Fault) else held
        for name, held in fields.items()
        if held not in (None, [], {})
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
