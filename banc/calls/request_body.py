"""The JSON that a request becomes, and the cures for what a server rejects in it."""

import base64
import re
from collections.abc import Collection
from typing import Any

from banc.calls.providers import Provider
from banc.calls.request import WARM_UP, Request

SCHEMA_CURES = ("schema_not_streamed", "no_schema")
_CAPS = ("max_tokens", "max_completion_tokens")
_NOT_FOR_A_WARM_UP = ("response_format", "tools", "tool_choice", "parallel_tool_calls")
_UNSUPPORTED = r"support|permitted|forbidden|unknown|unrecogni|unexpected|deprecated|instead"
# Each cure, and the words of a server's rejection that call for it.
_CURES = {
    "top_p_1": r"top_p must be 1",
    "no_reasoning": r"^(?=.*\btools\b).*reasoning_effort",
    "schema_not_streamed": r"^(?=.*\bstream(ing)?\b).*(response_format|json|structured)",
    "no_schema": r"response_format|schema|grammar|structured output",
    "no_temperature": r"temperature",
    "no_stream_options": r"stream_options|include_usage",
    "cap_renamed": rf"^(?=.*max_(completion_)?tokens).*({_UNSUPPORTED})",
    "system_in_question": r"\bsystem\b|developer instruction|messages\[0\]\.role|roles must alternate",
    "not_streamed": r"\bstream(ing)?\b",
}


def messages(request: Request, system_in_question: bool = False) -> list[dict[str, Any]]:
    system, turns = request.system, [*(request.history or []), request.prompt]
    if system_in_question:
        system, turns[0] = "", f"{system}\n\n{turns[0]}"
    sent: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    sent += [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(turns)]
    if request.images:
        urls = (
            f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}" for image in request.images
        )
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        sent[-1]["content"] = [*pictures, {"type": "text", "text": turns[-1]}]
    return sent


def request_body(request: Request, provider: Provider, extra: dict[str, Any], cures: Collection[str]) -> dict[str, Any]:
    """`extra` is the request's, with its variables expanded."""
    body: dict[str, Any] = {"model": request.model, "messages": messages(request, "system_in_question" in cures)}
    body |= {"temperature": 0, "stream": True} | provider.fields | extra
    if request.max_tokens:  # of two caps, the lower one holds: a budget may depend on it
        caps = [cap for name in _CAPS if isinstance(cap := body.pop(name, None), int) and cap > 0]
        name = _CAPS[1 - _CAPS.index(provider.cap_field)] if "cap_renamed" in cures else provider.cap_field
        body[name] = min([request.max_tokens, *caps])
    if request.text == WARM_UP and request.question is None:
        body = {name: value for name, value in body.items() if name not in _NOT_FOR_A_WARM_UP}
    if request.tools:
        body["tools"] = request.tools
    if request.schema and "no_schema" not in cures:
        described = {"name": "reponse", "schema": request.schema, "strict": _is_strict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    if "top_p_1" in cures:
        body["top_p"] = 1
    if "no_reasoning" in cures:
        body["reasoning_effort"] = "none"
    if "no_temperature" in cures:
        del body["temperature"]
    if "not_streamed" in cures or "schema_not_streamed" in cures:
        body["stream"] = False
    if body["stream"] and provider.ask_for_usage and "no_stream_options" not in cures:
        body.setdefault("stream_options", {"include_usage": True})
    return body


def applying(cures: Collection[str], request: Request) -> list[str]:
    """Those of the cures that change this request."""
    needs = {
        "no_reasoning": request.tools or "tools" in request.extra,
        "schema_not_streamed": request.schema and "no_schema" not in cures,
        "no_schema": request.schema,
        "cap_renamed": request.max_tokens,
        "system_in_question": request.system,
    }
    return [cure for cure in _CURES if cure in cures and needs.get(cure, True)]


def cure_for(rejection: str, request: Request, tried: Collection[str]) -> str | None:
    """The cure that a rejection names. Where it names none, the schema is the likeliest cause."""
    named = [cure for cure, words in _CURES.items() if re.search(words, rejection, re.IGNORECASE | re.DOTALL)]
    untried = (cure for cure in [*named, "no_schema"] if cure not in tried)
    return next((cure for cure in untried if cure in applying([*tried, cure], request)), None)


def _is_strict(node: Any) -> bool:
    """OpenAI enforces a schema only when told that it is strict, and rejects that claim of one with an open object."""
    if isinstance(node, list):
        return all(map(_is_strict, node))
    if not isinstance(node, dict):
        return True
    kind = node.get("type")
    if kind == "object" or (isinstance(kind, list) and "object" in kind):
        optional = set(node.get("properties", ())) - set(node.get("required", ()))
        if optional or node.get("additionalProperties") is not False:
            return False
    return _is_strict(list(node.values()))
