"""What a server's error means."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from banc.calls.reply import Fault
from banc.calls.request import Request

MAX_WAIT_S = 120.0
_LOADING_WAIT_S = 5.0
_MESSAGE_CHARS, _QUOTE_CHARS = 2000, 24
_UNITS_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "": 1}

_FILTER = re.compile(r"content_filter|ResponsibleAIPolicy|content_policy_violation|moderation|was flagged", re.I)
_OVER_A_MINUTE = re.compile(r"Request too large.*(per min|TPM)", re.I)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|(prompt|input) is too long|Cannot truncate prompt", re.I)
_SPENT = re.compile(r"insufficient_quota|per ?day|limit: 0\b|spend_limit|monthly|usage limits|credit balance", re.I)
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|invalid[ _]api[ _]key|valid api key", re.I)
_NO_MODEL = re.compile(r"model.{0,100}(not[ _]found|not exist)|(invalid|unknown|not a valid)[ _]model", re.I)
_NO_IMAGES = re.compile(r"image|\bvision|multi-?modal|mmproj|content.{0,30}must be a string", re.I)
_NO_TOOLS = re.compile(r"support.{0,20}\btool|tool.{0,30}not supported|--jinja|--enable-auto-tool-choice", re.I)
_NO_SCHEMA = re.compile(r"response_format|json[ _]schema|grammar", re.I)


def server_fault(status: int, headers: Mapping[str, str], body: str, request: Request) -> Fault:
    """Read an error reply. For one sent under a 200, its own code stands for the status."""
    try:
        words = _message(json.loads(body))
    except (ValueError, RecursionError):
        words = "HTML" if body.lstrip().startswith("<") else body
    words = _before_quoting(words, "\n".join([*(request.history or []), request.prompt]))
    detail = f"HTTP {status}: {words}" if words else f"HTTP {status}"
    body = body[:20_000]
    # Never the whole body, which may echo a question about moderation or monthly limits.
    signs = " ".join([words, *re.findall(r'"(?:code|type|status|reason|quotaId)":\s*"([^"]*)', body)])
    if status in (200, 400, 403) and _FILTER.search(signs):
        return Fault("filtered", detail)
    if status == 200:
        stated = re.search(r'"(?:status_)?code":\s*"?([45]\d\d)\b', body)
        status = int(stated[1]) if stated else 500
    wait_s = _asked_wait_s(headers, body)
    if code := _lasting_code(status, signs, request, wait_s):
        return Fault(code, detail)
    if wait_s is not None and wait_s > MAX_WAIT_S:
        return Fault("long_wait", detail, f"{wait_s:.0f}")
    if headers.get("x-should-retry") == "false":
        return Fault("no_retry", detail)
    if status == 429:
        return Fault("rate_limit", detail, wait_s=_reset_s(headers) if wait_s is None else wait_s)
    if wait_s is None and "loading model" in words.lower():
        return Fault("loading", detail, wait_s=_LOADING_WAIT_S)
    return Fault("server_error", detail, wait_s=wait_s)


def _lasting_code(status: int, signs: str, request: Request, wait_s: float | None) -> str | None:
    """The first cause that fits, among those that waiting does not cure."""
    about_the_request = status in (400, 404, 415, 422, 500, 501)
    causes = {
        "redirect": 300 <= status < 400,
        "over_minute_quota": _OVER_A_MINUTE.search(signs),
        "too_long": status != 429 and _TOO_LONG.search(signs),
        "too_large": status == 413,
        "bad_key": status == 401 or _BAD_KEY.search(signs),
        "quota": _SPENT.search(signs) or (status == 402 and wait_s is None),
        "no_images": about_the_request and request.images and _NO_IMAGES.search(signs),
        "no_tools": about_the_request and request.tools and _NO_TOOLS.search(signs) and "reasoning_effort" not in signs,
        "no_model": status == 404 or (status < 500 and _NO_MODEL.search(signs)),
        "forbidden": status == 403,  # a firewall may block one question alone
        "rejected": status < 500 and status not in (402, 408, 409, 429),
    }
    code = next((code for code, fits in causes.items() if fits), None)
    # llama.cpp and Ollama reject a schema with a 500, OpenRouter with a 404.
    if code in (None, "no_model") and about_the_request and request.schema and _NO_SCHEMA.search(signs):
        return "rejected"
    return code


def _message(node: Any, depth: int = 0) -> str:
    """The words of an error body of any shape, without the request that some echo in it."""
    if node is None or depth > 8:
        return ""
    if isinstance(node, dict):
        node = [node.get(key) for key in ("error", "message", "detail", "msg", "loc", "param", "metadata", "raw")]
    if isinstance(node, str) and node.lstrip().startswith(("{", "[")):  # OpenRouter quotes its host's whole body
        with suppress(ValueError):
            return _message(json.loads(node), depth + 1) or node
    if isinstance(node, list):
        return " ".join(filter(None, (_message(item, depth + 1) for item in node)))
    return str(node).strip()


def _before_quoting(words: str, prompt: str) -> str:
    """A message up to where it quotes the prompt: errors are shown in reports, and a document must not be."""
    words = words[:_MESSAGE_CHARS]
    for word in re.finditer(r"\w+", words):
        passage = words[word.start() : word.start() + _QUOTE_CHARS]
        if len(passage) == _QUOTE_CHARS and passage in prompt:
            return words[: word.start()] + "[the prompt]"
    return words


def _asked_wait_s(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit_s in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit_s
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        in_body = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)
        return float(in_body[1]) if in_body else None


def _reset_s(headers: Mapping[str, str]) -> float | None:
    """Until the limits that are used up start again: "6m0s", "20ms", seconds, or a moment in Unix time."""
    waits_s = {}
    for name, value in headers.items():
        if name.lower().startswith("x-ratelimit-reset"):
            amounts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms]|$)", value.strip())
            wait_s = sum(float(amount) * _UNITS_S[unit] for amount, unit in amounts)
            if wait_s > 1e9:
                wait_s = wait_s / (1000 if wait_s > 1e12 else 1) - time.time()
            if 0 < wait_s <= MAX_WAIT_S:  # a longer one is a daily limit, which need not be the one reached
                waits_s[wait_s] = headers.get(name.lower().replace("reset", "remaining")) == "0"
    return max((wait_s for wait_s, used_up in waits_s.items() if used_up), default=max(waits_s, default=None))
