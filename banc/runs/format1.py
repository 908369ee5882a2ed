"""Read journals of format 1, where a `settings` line speaks for the lines after it."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from banc.calls.protocol import FORMAT_1, PROVIDERS
from banc.calls.request import Contender
from banc.files import digest
from banc.runs.jsonl import FORMAT, Line, Record

_SETTINGS: Record = {"name": str, "url": str, "model": str, "system": str, "max_tokens": int | None, "extra": dict}
_OTHER_SETTINGS: Record = {"at": str, "timeout_s": int | float, "pause_s": int | float, "price": dict, "repeats": int}
_PROTOCOL_FIELDS = ("model", "messages", "stream", "stream_options", "max_tokens", "max_completion_tokens")
_WITH_DOCUMENT = re.compile(r"Document :\n\n<document (\w+)>\n\n---\n\n(.*)", re.DOTALL)


def upgraded(lines: Iterable[Line], path: Path, damaged: list[int]) -> Iterator[tuple[int, Record]]:
    """Each line's number and its record in today's format. The numbers of damaged lines go to `damaged`."""
    measures: list[list[Line]] = []  # each a `settings` line, and those after it
    for line in lines:
        if line.record and line.record["format"] == FORMAT:
            yield line.number, line.record
        elif _is_settings(line):
            measures.append([line])
        elif line.record and measures:
            measures[-1].append(line)
        else:
            damaged.append(line.number)
    written = [_readable_settings(first.text) for first, *_ in measures]
    for (first, *others), read in zip(measures, written, strict=True):
        settings, keys_fit = _mended(read, written, path, [line.record or {} for line in others])
        is_intact = first.record and first.record.keys() >= {"at", "timeout_s", "price", *_SETTINGS}
        if not (is_intact and keys_fit and read.items() >= settings.items()):
            damaged.append(first.number)
        about = {"contender": _contender(settings), "repeats": settings.get("repeats", 1)}
        if "at" in settings:
            yield first.number, {"record": "start", "at": settings["at"], **about}
        for number, _, record in others:
            try:
                if changes := _changes(record or {}, None if keys_fit else settings):
                    yield number, (record or {}) | about | changes
            except (LookupError, TypeError, AttributeError):
                damaged.append(number)


def judgement_key(judge: Contender, question: str, reference: Any, rubric: list[str], answer: str) -> str:
    return digest(judge.address, judge.model, judge.max_tokens, judge.extra, question, reference, rubric, answer)


def _is_settings(line: Line) -> bool:
    """One damaged byte leaves one of these two marks."""
    return b'"record": "settings"' in line.text or b', "caveat": "' in line.text


def _readable_settings(text: bytes) -> Record:
    """Field by field, so that damage costs one field."""
    line, found = text.decode(errors="replace"), {}
    for name, kind in (_SETTINGS | _OTHER_SETTINGS).items():
        with suppress(ValueError):
            value = json.JSONDecoder().raw_decode(line, line.index(f'"{name}": ') + len(name) + 4)[0]
            if isinstance(value, kind):
                found[name] = value
    return found


def _mended(read: Record, written: list[Record], path: Path, records: list[Record]) -> tuple[Record, bool]:
    """The settings, and whether the answers' keys bear them out. The file's name and the requests repeat them."""
    fallback: Record = {"name": path.stem, "url": "", "model": "", "system": "", "max_tokens": None, "extra": {}}
    settings = fallback | {name: value for other in written for name, value in other.items() if name in fallback} | read
    for other in written:
        if path.stem.endswith(digest(other.get("name"), other.get("url"))[:8]):
            settings |= {"name": other["name"], "url": other["url"]}
    keys_fit = True
    for record in records:
        with suppress(LookupError, TypeError, AttributeError):
            if record["record"] == "answer":
                body = record["reply"]["request"]
                copies = [{name: value} for name, value in _settings_in(body).items()]
                for change in [{}, *copies]:
                    if _key(settings | change, body) == record["key"]:
                        return settings | change, True
                keys_fit = False
    return settings, keys_fit


def _settings_in(body: Record) -> Record:
    extra = {name: value for name, value in body.items() if name not in _PROTOCOL_FIELDS}
    return {
        "model": body["model"],
        "system": body["messages"][0]["content"] if len(body["messages"]) > 1 else "",
        "max_tokens": body.get("max_tokens", body.get("max_completion_tokens")),
        "extra": {name: value for name, value in extra.items() if (name, value) != ("temperature", 0)},
    }


def _key(settings: Record, body: Record) -> str:
    text, document = body["messages"][-1]["content"], None
    if settings["system"] and len(body["messages"]) == 1:
        text = text.removeprefix(settings["system"] + "\n\n")
    if found := _WITH_DOCUMENT.fullmatch(text):
        document, text = found.groups()
    return digest(*(settings[name] for name in ("url", "model", "system", "max_tokens", "extra")), text, document)


def _contender(settings: Record) -> Record:
    prefix = settings["name"].partition(":")[0]
    by_address = (name for name, provider in PROVIDERS.items() if provider.url == settings["url"])
    kept = {name: value for name, value in settings.items() if name not in ("url", "at", "repeats")}
    provider = prefix if prefix in PROVIDERS else next(by_address, None)
    return kept | {"address": settings["url"], "entry": settings["name"], "provider": provider}


def _changes(record: Record, mended: Record | None) -> Record | None:
    """None for a line that today's format does without. Under `mended` settings, keys are worked out again."""
    kind = record["record"]
    if kind == "document" or (kind == "warm-up" and not record["first"]) or (kind == "stop" and "reason" not in record):
        return None
    if kind == "stop":
        return {"fault": {"code": "format_1", "detail": record["reason"]}}
    reply = dict(record["reply"])
    body = reply.pop("request", None)
    reply["departures"] = [FORMAT_1[sentence] for sentence in reply["departures"] if sentence in FORMAT_1]
    if "error" in reply:
        reply["fault"] = {"code": "format_1", "detail": reply.pop("error")}
    if kind == "judgement":
        return {"record": "answer", "repeat": 1, "reply": reply}
    return {"reply": reply, "key": _key(mended, body)} if mended and body else {"reply": reply}
