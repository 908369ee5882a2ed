"""What a failed call means, and what to do about it."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

MAX_WAIT_S = 120.0
_LOADING_WAIT_S = 5.0
_MESSAGE_CHARS, _QUOTE_CHARS = 2000, 24
CONTEXT_FIX = (
    "Give the model a longer context (Ollama: restart it with OLLAMA_CONTEXT_LENGTH=32768; "
    "llama.cpp: --ctx-size; vLLM: --max-model-len), or shorten the document."
)

Kind = Literal[
    "passing",  # worth another try
    "dropped",  # the connection closed before any reply
    "unreachable",  # no connection
    "lasting",  # another try would not help; the question or the server may be the cause
    "rejected",  # the request was refused as it is, perhaps for one field
    "too long",  # the question's own fault
    "refused",  # by a content filter
    "fatal",  # no question will get through
]

_FILTER = re.compile(r"content_filter|ResponsibleAIPolicy|content_policy_violation|moderation|was flagged", re.I)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|(prompt|input) is too long|Request too large", re.I)
_SPENT = re.compile(r"insufficient_quota|per ?day|limit: 0\b|spend_limit|monthly|usage limits|credit balance", re.I)
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid|expired)|invalid[ _]api[ _]key|valid api key", re.I)
_NO_MODEL = re.compile(r"model.{0,100}(not[ _]found|not exist)|(invalid|unknown|not a valid)[ _]model", re.I)
_QUOTA_FIX = "The quota or the credit is spent: raise it or wait, then rerun."


class Fault(Exception):
    def __init__(self, kind: Kind, message: str, fix: str = "", wait_s: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.message, self.fix, self.wait_s = kind, message, fix, wait_s


def server_fault(status: int, headers: Mapping[str, str], body: str, prompt: str, key_env: str | None) -> Fault:
    """Read an error reply. For one sent under a 200, its own code stands for the status."""
    try:
        words = _message(json.loads(body))
    except (ValueError, RecursionError):
        words = "a web page" if body.lstrip().startswith("<") else body
    message = f"HTTP {status}: {_before_quoting(words, prompt) or 'no message'}"
    body = body[:20_000]
    # Never the whole body, which may echo a question about moderation or monthly limits.
    signs = " ".join([message, *re.findall(r'"(?:code|type|status|reason|quotaId)":\s*"([^"]*)', body)])
    if status in (200, 400, 403) and _FILTER.search(signs):
        return Fault("refused", message)
    if status == 200:
        code = re.search(r'"(?:status_)?code":\s*"?([45]\d\d)\b', body)
        status = int(code[1]) if code else 500
    wait_s = _asked_wait_s(headers, body)
    key_fix = f"Check the key in {key_env} and its rights." if key_env else "Check the server's access rules."

    if 300 <= status < 400:
        return Fault("fatal", message, "Redirects are not followed, so that no key strays: give the final address.")
    if _TOO_LONG.search(signs) or status == 413:
        return Fault("too long", message, CONTEXT_FIX)
    if status == 401 or _BAD_KEY.search(signs):
        return Fault("fatal", message, key_fix)
    if _SPENT.search(signs) or (status == 402 and wait_s is None):
        return Fault("fatal", message, _QUOTA_FIX)
    if status == 404 or (status < 500 and _NO_MODEL.search(message)):
        return Fault("fatal", message, "Check the model's name, and the address, which most often ends in /v1.")
    if status == 403:  # a firewall may block one question alone
        return Fault("lasting", message, _QUOTA_FIX if "quota" in message.lower() else key_fix)
    if status not in (402, 408, 409, 429) and status < 500:
        return Fault("rejected", message)
    if wait_s is not None and wait_s > MAX_WAIT_S:
        return Fault("fatal", message, f"The server asks to wait {wait_s:.0f} s: rerun then.")
    if wait_s is None and "loading model" in message.lower():
        return Fault("passing", message, "Rerun once the server has loaded its model.", _LOADING_WAIT_S)
    fix = "Set pause_s (--pause-s) to stay within the quota." if status == 429 else "Check the server, then rerun."
    return Fault("lasting" if headers.get("x-should-retry") == "false" else "passing", message, fix, wait_s)


def _message(node: Any, depth: int = 0) -> str:
    """The words of an error body of any shape, without the request that some echo in it."""
    if node is None or depth > 8:
        return ""
    if isinstance(node, dict):
        node = [node.get(key) for key in ("error", "message", "detail", "msg", "loc", "param")]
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
