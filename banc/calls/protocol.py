"""The request that every model gets, and the departures from it that some impose."""

import json
import re
from typing import Any

from banc.calls.endpoint import Endpoint

SYSTEM = "Tu es un assistant d'entreprise. Réponds en français, en respectant exactement le format demandé."
WARM_UP = "Quelle est la capitale de la France ? Réponds par un seul mot."
TIMEOUT_S = 300.0
EMBEDDED_MAX_TOKENS = 96  # small models loop

_CAPS = ("max_tokens", "max_completion_tokens")
_UNSUPPORTED = r"support|permitted|forbidden|unknown|unrecogni|unexpected|deprecated|instead"
# Each departure, and the words of a server's rejection that call for it.
_CURES = {
    "top_p 1": r"top_p must be 1",
    "no temperature": r"temperature",
    "no stream_options": r"stream_options|include_usage",
    "token cap renamed": rf"^(?=.*max_(completion_)?tokens).*({_UNSUPPORTED})",
    "system message put in the question": r"\bsystem\b|developer instruction|messages\[0\]\.role|roles must alternate",
    "not streamed": r"\bstream(ing)?\b",
}


def request_body(
    endpoint: Endpoint, system: str, text: str, max_tokens: int | None, cures: list[str]
) -> dict[str, Any]:
    if system and "system message put in the question" in cures:
        system, text = "", f"{system}\n\n{text}"
    messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": text}]
    body: dict[str, Any] = {"model": endpoint.model, "messages": messages, "temperature": 0, "stream": True}
    if max_tokens:
        renamed = _CAPS[1 - _CAPS.index(endpoint.provider.cap_field)]
        body[renamed if "token cap renamed" in cures else endpoint.provider.cap_field] = max_tokens
    body |= endpoint.provider.fields | endpoint.config.get("extra", {})
    if "top_p 1" in cures:
        body["top_p"] = 1
    if "no temperature" in cures:
        del body["temperature"]
    if "not streamed" in cures:
        body["stream"] = False
    if body["stream"] and endpoint.provider.ask_for_usage and "no stream_options" not in cures:
        body.setdefault("stream_options", {"include_usage": True})
    return body


def cure_for(rejection: str, tried: list[str]) -> str | None:
    """The departure that a rejection calls for, unless it was tried already."""
    named = (cure for cure, words in _CURES.items() if re.search(words, rejection[:2000], re.IGNORECASE | re.DOTALL))
    return next((cure for cure in named if cure not in tried), None)


def chosen_departures(system: str, max_tokens: int | None, timeout_s: float, extra: dict[str, Any]) -> list[str]:
    """Where the user's own settings leave the protocol."""
    departures = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in extra.items()]
    if system != SYSTEM:
        departures.append("own system message" if system else "no system message")
    if max_tokens:
        departures.append(f"cap of {max_tokens} tokens")
    if timeout_s != TIMEOUT_S:
        departures.append(f"timeout of {timeout_s:g} s")
    return departures


def is_same_model(asked: str, served: str) -> bool:
    """A dated release of the model asked for is that model; `gpt-4o-mini` is not `gpt-4o`."""
    asked, served = (re.sub(r"^.*/|[-:]latest$", "", name.lower()) for name in (asked, served))
    return re.fullmatch(re.escape(asked) + r"([-@](\d{3,8}|(\d{4}-)?\d\d-\d\d))?", served) is not None
