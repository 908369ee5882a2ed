"""All that only the runs of earlier versions need. Their files are left as they are, and read as today's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from banc.calls.cost import marked_if_alias
from banc.calls.protocol import NOTES, PROVIDERS
from banc.calls.request import Contender
from banc.files import digest
from banc.grading.registry import RULES
from banc.grading.rule import rubric
from banc.grading.validation import validated
from banc.question import Question
from banc.questions.documents import Documents
from banc.runs.jsonl import Line, Record
from banc.runs.sample import Sample, draw_sample, population

Entry = tuple[Record, Contender]  # a line, and the contender that it names

_RENAMED_FAULTS = {
    "loading": "server_error",
    "no_retry": "server_error",
    "web_page": "not_a_completion",
    "dropped": "unfinished",
}


def upgraded(lines: Iterable[Line]) -> Iterator[Line]:
    """Gives each line with its record in today's shape, or with None when it is damaged."""
    about: Record = {}  # in format 1, a `settings` line speaks for the lines after it
    for number, record in lines:
        try:
            if record and record["format"] == 1:
                if record["record"] == "settings":
                    about = {"contender": _format_1_contender(record), "repeats": record.get("repeats", 1)}
                changes = _format_1_changes(record)
                if not changes:
                    continue
                record = record | about | changes
            if record and record["format"] <= 2:
                _upgrade_format_2(record)
        except (LookupError, TypeError, AttributeError):
            record = None
        yield number, record


def implied_entries(entries: list[Entry], measured: Callable[[], list[Question]]) -> list[Entry]:
    """Gives the lines that formats 1 and 2 did without. `measured` reads the run's copy of its questions."""
    old = [(record, contender) for record, contender in entries if record["format"] <= 2]
    reused = list(_reused_under_other_names(old))
    return [*reused, *_samples([*old, *reused], measured)]


def as_heir(contender: Contender, earlier: Iterable[Contender]) -> Contender:
    """Gives 0.2.0's answers, stored with no digest of `extra`'s variables, to the first value under their name.

    `earlier` are the contenders that this model has been measured as.
    """
    if not contender.variables:
        return contender
    heir = replace(contender, variables=None, heir_to=contender.variables)
    same = [old for old in earlier if old.key == heir.key]
    values = {old.heir_to for old in same if old.heir_to}
    is_heir = contender.variables in values if values else contender.name in {old.name for old in same}
    return heir if is_heir else contender


# Format 1, of 0.1.0


def format_1_judgement_key(judge: Contender, question: Question, answer: str) -> str:
    settings = judge.address, judge.model, judge.max_tokens, judge.extra
    return digest(*settings, question.question, question.attendu, rubric(question), answer)


def format_1_questions(copy: list[Any], folder: Path, source: Path | None) -> list[Question]:
    """Reads a copy that is a plain question file, with its documents under their own names."""
    documents = Documents(folder)
    source = source if source and source.parent.is_dir() else None
    return [replace(documents.attach(validated(keys, RULES.get)[0]), source=source) for keys in copy]


def _format_1_contender(settings: Record) -> Record:
    prefix = settings["name"].partition(":")[0]
    by_address = (name for name, provider in PROVIDERS.items() if provider.url == settings["url"])
    provider = prefix if prefix in PROVIDERS else next(by_address, None)
    names = ("name", "model", "system", "max_tokens", "extra", "timeout_s", "pause_s", "price")
    kept = {name: settings[name] for name in names if name in settings}
    return kept | {"address": settings["url"], "entry": settings["name"], "provider": provider}


def _format_1_changes(record: Record) -> Record | None:
    """Gives the fields that differ in format 2, or None for a line that it does without."""
    kind = record["record"]
    if kind == "document" or (kind == "warm-up" and not record["first"]) or (kind == "stop" and "reason" not in record):
        return None
    if kind == "settings":
        return {"record": "start"}
    if kind == "stop":
        return {"fault": {"code": "worded", "detail": record["reason"]}}
    reply = dict(record["reply"])
    reply.pop("request", None)
    codes = {sentence: code for code, sentence in NOTES.items()}
    reply["departures"] = [codes[sentence] for sentence in reply["departures"] if sentence in codes]
    if "error" in reply:
        reply["fault"] = {"code": "worded", "detail": reply.pop("error")}
    return {"record": "answer", "repeat": 1, "reply": reply} if kind == "judgement" else {"reply": reply}


# Format 2, of 0.2.0 and 0.3.0


def copy_name(contender: Contender, follows_a_file: bool) -> str | None:
    """Names the copy of a row's own questions. In a run from Python, all rows had the one that is now the file's."""
    return contender.questions or (None if follows_a_file else "questions")


def _upgrade_format_2(record: Record) -> None:
    contender, reply = record["contender"], record.get("reply", {})
    if contender.pop("inherits", None):
        contender["heir_to"] = contender.pop("variables")
    for fault in filter(None, [record.get("fault"), reply.get("fault")]):
        fault["code"] = _RENAMED_FAULTS.get(fault["code"], fault["code"])
    if reply.get("status") == "error":  # 0.2.0 stored as departures the changes that got no answer
        reply["departures"] = []
    if reply.get("cost") and reply.get("price"):  # and did not mark the list price of an alias
        reply["price"] = marked_if_alias(reply["price"], reply.get("served_model") or contender["model"])
        reply["cost_estimated"] = reply.get("cost_estimated") or "of_alias" in reply["price"]
    if reply and not reply.get("departures"):  # else the further attempts may have been to get past a rejection
        reply["retries"] = max(0, reply.get("attempts", 0) - reply.get("rejections", 0) - 1)


def _reused_under_other_names(old: list[Entry]) -> Iterator[Entry]:
    """A measure took the answers that its settings had got under other names, and stored no line for them."""
    starts: defaultdict[object, dict[str, Entry]] = defaultdict(dict)  # by settings, the latest of each name
    for record, contender in sorted(old, key=lambda entry: entry[0]["at"]):
        if record["record"] in ("start", "warm-up"):
            starts[contender.entry, contender.key][contender.name] = record, contender
    for record, contender in old:
        for name, (start, taker) in starts[contender.entry, contender.key].items():
            if name != contender.name and "reply" in record and record["at"] <= start["at"]:
                yield record, taker


def _samples(old: list[Entry], measured: Callable[[], list[Question]]) -> Iterator[Entry]:
    """No sample was stored. 0.3.0 drew it as today, and marked its lines `sampled`; 0.2.0 timed all that was alone."""
    first_rounds: defaultdict[object, list[Entry]] = defaultdict(list)
    for record, contender in old:
        if record["record"] == "answer" and record["repeat"] == 1:
            first_rounds[contender.name, contender.entry, contender.key, contender.prompt].append((record, contender))
    for entries in first_rounds.values():
        alone = [record["key"] for record, _contender in entries if record["reply"].get("alone", True)]
        if len(alone) == len(entries):
            continue
        last, contender = max(entries, key=lambda entry: entry[0]["at"])
        if any("sampled" in record for record, _contender in entries):
            sample = draw_sample([contender.request(each) for each in measured() if each.prompt == contender.prompt])
        else:
            sample = Sample(population(record["key"] for record, _contender in entries), alone, [])
        yield {"record": "sample", "at": last["at"], "sample": vars(sample)}, contender
