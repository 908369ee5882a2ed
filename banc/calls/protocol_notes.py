"""The short notes, shown beside a score, on how a contender left the common protocol."""

import json
import re
from collections.abc import Iterable
from typing import Any

from banc.calls.keys import without_keys
from banc.calls.providers import ANY_SERVER, PROVIDERS
from banc.calls.request import SYSTEM, TIMEOUT_S, Contender
from banc.language import N_, _

_NOTES = {
    "top_p_1": N_("top_p 1"),
    "no_temperature": N_("no temperature"),
    "no_stream_options": N_("no stream_options"),
    "cap_renamed": N_("token cap renamed"),
    "system_in_question": N_("system message put in the question"),
    "not_streamed": N_("not streamed"),
    "no_schema": N_("schema rejected, so asked without it"),
    "no_reasoning": N_("reasoning turned off, as its tools require"),
    "cut_not_checked": N_("not checked for a cut prompt"),
}
FORMAT_1 = {note: code for code, note in _NOTES.items()}  # that format stored the English notes
_VALUE_CHARS = 60
# Google's migration guide, from Gemini 3.5 Flash-Lite and 3.6 Flash on. The aliases lead to those.
_FIXED_TEMPERATURE = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9]|flash(-lite)?-latest)")


def describe(contender: Contender, reply_departures: Iterable[str], served_model: str | None) -> list[str]:
    codes = list(reply_departures)
    notes = [_(_NOTES[code]) for code in codes if code in _NOTES]
    is_deployment = contender.provider == "azure" or ".azure.com/" in contender.address  # which she named herself
    if served_model and not is_deployment and not is_same_model(contender.model, served_model):
        notes.append(_("answered by {model}", model=served_model))
    if "no_temperature" not in codes and _FIXED_TEMPERATURE.search(f"{contender.model} {served_model}"):
        notes.append(_("temperature ignored by the provider"))
    notes += [f"{name} = {_short(value)}" for name, value in shown_extra(contender.extra).items()]
    if contender.system != SYSTEM:
        notes.append(_("own system message") if contender.system else _("no system message"))
    if contender.max_tokens:
        notes.append(_("cap of {count} tokens", count=contender.max_tokens))
    if contender.timeout_s != TIMEOUT_S:
        notes.append(_("timeout of {seconds:g} s", seconds=contender.timeout_s))
    return notes


def shown_extra(extra: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that a journal of format 1 may hold."""
    return without_keys(extra)


def caveat(contender: Contender) -> str:
    sentence = PROVIDERS.get(contender.provider or "", ANY_SERVER).caveat
    return sentence and _(sentence)


def is_same_model(asked: str, served: str) -> bool:
    """A dated release of the model asked for, or a route to it, is that model; `gpt-4o-mini` is not `gpt-4o`."""
    ending = r"^.*/|[-:]latest$|:(nitro|floor|free|online|exacto)$"
    asked, served = (re.sub(ending, "", name.lower()) for name in (asked, served))
    return re.fullmatch(re.escape(asked) + r"([-@](\d{3,8}|(\d{4}-)?\d\d-\d\d))?", served) is not None


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) <= _VALUE_CHARS and '"properties"' not in text:
        return text
    return str(value.get("type", "…"))[:_VALUE_CHARS] if isinstance(value, dict) else "…"
