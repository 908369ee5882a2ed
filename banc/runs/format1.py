"""Read journals of format 1, where a `settings` line speaks for the lines after it."""

from collections.abc import Iterable, Iterator
from typing import Any

from banc.calls.protocol import FORMAT_1, PROVIDERS
from banc.calls.request import Contender
from banc.files import digest
from banc.runs.jsonl import FORMAT, Line, Record

_SETTINGS = ("name", "model", "system", "max_tokens", "extra", "timeout_s", "pause_s", "price")


def upgraded(lines: Iterable[Line]) -> Iterator[Line]:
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


def judgement_key(judge: Contender, question: str, reference: Any, rubric: list[str], answer: str) -> str:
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
