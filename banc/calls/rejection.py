"""Tells what a server's error means, from its status and its words."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from banc.calls.reply import Fault
from banc.calls.request import Request

MAX_WAIT_S = 120.0
_LOADING_WAIT_S = 5.0
_MESSAGE_CHARS, _QUOTE_CHARS = 2000, 24

_FILTER = r"(?i)content_filter|ResponsibleAIPolicy|content_policy_violation|moderation(?!=)|was flagged"
_OVER_A_MINUTE = r"(?i)Request too large.*(per min|TPM)"
_TOO_LONG = r"(?i)context[ _](length|size|window)|(prompt|input) is too long|Cannot truncate prompt"
_SPENT = r"(?i)insufficient_quota|per ?day|limit: 0\b|spend_limit|monthly|usage limits|credit balance"
_BAD_KEY = r"(?i)api[ _]key[ _](not valid|invalid|expired)|invalid[ _]api[ _]key|valid api key"
_NO_MODEL = r"(?i)model.{0,100}(not[ _]found|not exist)|(invalid|unknown|not a valid)[ _]model"
_NO_IMAGES = r"(?i)image|\bvision|multi-?modal|mmproj|content.{0,30}must be a string"
_NO_TOOLS = r"(?i)support.{0,20}\btool|tool.{0,30}not supported|--jinja|--enable-auto-tool-choice"
_NO_SCHEMA = r"(?i)response_format|json[ _]schema|grammar"


def server_fault(status: int, headers: Mapping[str, str], body: str, request: Request) -> Fault:
    """Gives the fault for an error's body. For one sent under a 200, its own code stands for the status."""
    try:
        words = _message(json.loads(body))
    except (ValueError, RecursionError):
        words = "" if body.lstrip().startswith("<") else body
    words = _before_quoting(words, "\n".join([*(request.history or []), request.prompt]))
    detail = f"HTTP {status}: {words}" if words else f"HTTP {status}"
    # Never the whole body, which may echo a question about moderation or monthly limits.
    signs = " ".join([words, *re.findall(r'"(?:code|type|status|reason|quotaId)":\s*"([^"]*)', body)])
    stated = re.search(r'"(?:code|status|status_code)":\s*"?([45]\d\d)\b', body)
    stated_status = int(stated[1]) if stated else 0
    if status in (200, 400, 403) and stated_status < 500 and re.search(_FILTER, signs):
        return Fault("filtered", detail)
    if status == 200:
        status = stated_status or 500
    wait_s = _asked_wait_s(headers, body) or (_LOADING_WAIT_S if "loading model" in words.lower() else 0)
    code = _cause(status, signs, wait_s, request)
    return Fault(code, detail, f"{wait_s:.0f}" if code == "long_wait" else "", wait_s or None)


def _cause(status: int, signs: str, wait_s: float, request: Request) -> str:
    """Gives the code of the first cause that fits. `signs` are the server's words and codes."""
    about_the_request = status in (400, 404, 415, 422, 500, 501)
    # llama.cpp and Ollama reject a schema with a 500, OpenRouter with a 404.
    is_the_schema = about_the_request and request.schema and re.search(_NO_SCHEMA, signs)
    is_the_tools = about_the_request and request.tools and re.search(_NO_TOOLS, signs)
    causes = {
        "redirect": 300 <= status < 400,
        "proxy_login": status == 407,
        "over_minute_quota": re.search(_OVER_A_MINUTE, signs),
        "too_long": status != 429 and re.search(_TOO_LONG, signs),
        "too_large": status == 413,
        "bad_key": status == 401 or re.search(_BAD_KEY, signs),
        "quota": re.search(_SPENT, signs) or (status == 402 and not wait_s),
        "no_images": about_the_request and request.images and re.search(_NO_IMAGES, signs),
        "no_tools": is_the_tools and "reasoning_effort" not in signs,  # which a cure gets past
        "no_model": not is_the_schema and (status == 404 or (status < 500 and re.search(_NO_MODEL, signs))),
        "forbidden": status == 403,  # a firewall may block one question alone
        "rejected": is_the_schema or (status < 500 and status not in (402, 408, 409, 429)),
        "long_wait": wait_s > MAX_WAIT_S,
        "rate_limit": status == 429,
    }
    return next((code for code, fits in causes.items() if fits), "server_error")


def _message(node: Any) -> str:
    """Give the words of an error body of any shape, without the request that some echo in it."""
    if isinstance(node, dict):
        node = [node.get(key) for key in ("error", "message", "detail", "msg", "loc", "param", "metadata", "raw")]
    if isinstance(node, list):
        return " ".join(filter(None, map(_message, node)))
    if isinstance(node, str) and node.lstrip().startswith(("{", "[")):  # OpenRouter quotes its host's whole body
        with suppress(ValueError):
            return _message(json.loads(node)) or node
    return str(node or "").strip()


def _before_quoting(words: str, prompt: str) -> str:
    """Cut a message where it starts to quote the prompt: errors are shown in reports, and a document must not be."""
    words = words[:_MESSAGE_CHARS]
    for word in re.finditer(r"\w+", words):
        passage = words[word.start() : word.start() + _QUOTE_CHARS]
        if len(passage) == _QUOTE_CHARS and passage in prompt:
            return words[: word.start()] + "[…]"
    return words


def _asked_wait_s(headers: Mapping[str, str], body: str) -> float:
    """Give the longest wait that the server asks for, or 0. Gemini asks in the body."""
    waits_s = [float(delay) for delay in re.findall(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', body)]
    for name, per_second in (("retry-after", 1), ("retry-after-ms", 1000)):
        with suppress(KeyError, ValueError):
            waits_s.append(float(headers[name]) / per_second)
    return max([0, *waits_s])
