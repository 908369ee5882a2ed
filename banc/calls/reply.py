"""What a request gives: a Reply, with a Fault that says why when the call failed."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from banc.calls.request import Request, estimated_tokens
from banc.language import N_, _

Kind = Literal[
    "passing",  # worth another try
    "busy",  # a rate limit: worth another try, more slowly
    "dropped",  # the connection closed before any reply
    "unreachable",  # no connection
    "lasting",  # another try would not help; the question or the server may be the cause
    "question",  # this question's own trouble, such as its length: the others go on
    "fatal",  # no question will get through
]

# A sentence may use the holes `detail` and `name`.
FAULTS: dict[str, tuple[Kind, str]] = {
    "format_1": ("lasting", "{detail}"),  # that format stored sentences
    "prompt_cut": (
        "question",
        N_(
            "The server cut the prompt: it read {detail} tokens. Give the model a longer context (Ollama: restart it "
            "with OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: --ctx-size; vLLM: --max-model-len), or shorten the document."
        ),
    ),
    "empty": ("passing", N_("The server sends empty replies, to the warm-up question too. Check it, then rerun.")),
    "swapped": (
        "fatal",
        N_(
            "The server now answers as {name}, and the stored answers came from {detail}. To measure it afresh, "
            "use a new folder (--out), or give the model the name that the server now uses."
        ),
    ),
    "max_calls": ("fatal", N_("max_calls is reached. Rerun to go on.")),
    "budget": ("fatal", N_("The next call would go over the budget. Rerun to go on.")),
    # Reaching a server.
    "not_set_up": ("fatal", N_("The model cannot be called. {detail}")),
    "bad_address": ("fatal", N_("The address or a header is not valid. Check base_url and `headers`.")),
    "unreachable": ("unreachable", N_("{name}: no connection ({detail}). Start the server, or check its address.")),
    "certificate": (
        "fatal",
        N_(
            "{name}: the certificate is not trusted ({detail}). Install your organisation's certificates on this "
            "computer, or name their file in REQUESTS_CA_BUNDLE."
        ),
    ),
    "hung_up": ("fatal", N_("The call was interrupted. Rerun to go on.")),
    # What a server answers in place of a reply.
    "redirect": ("fatal", N_("{detail}. Redirects are not followed, so that no key strays: give the final address.")),
    "bad_key": ("fatal", N_("{detail}. Check the key in {name} and its rights.")),
    "no_key": (
        "fatal",
        N_("{detail}. If the server needs a key, name its variable in `api_key_env` in banc.toml, or check `headers`."),
    ),
    "forbidden": ("lasting", N_("{detail}. Check the server's access rules, and the key in {name} with its quota.")),
    "quota": ("fatal", N_("{detail}. The quota or the credit is spent: raise it or wait, then rerun.")),
    "no_model": ("fatal", N_("{detail}. Check the model's name, and the address, which most often ends in /v1.")),
    "long_wait": ("fatal", N_("{detail}. The server asks to wait {name} s: rerun then.")),
    "rate_limit": ("busy", N_("{detail}. Lower concurrency, or set pause_s (--pause-s), to stay within the quota.")),
    "loading": ("passing", N_("{detail}. Rerun once the server has loaded its model.")),
    "server_error": ("passing", N_("{detail}. Check the server, then rerun.")),
    "no_retry": ("lasting", N_("{detail}. Check the server, then rerun.")),
    "rejected": ("lasting", N_("The server rejects the request ({detail}).")),
    "filtered": ("question", N_("A content filter refused the question ({detail}).")),
    "too_long": (
        "question",
        N_(
            "{detail}. Give the model a longer context (Ollama: restart it with OLLAMA_CONTEXT_LENGTH=32768; "
            "llama.cpp: --ctx-size; vLLM: --max-model-len), or shorten the document."
        ),
    ),
    "too_large": (
        "question",
        N_("{detail}. The request is larger than the server accepts: send fewer pages, or a shorter document."),
    ),
    "over_minute_quota": (
        "question",
        N_(
            "{detail}. This one request takes more tokens than your plan allows in a minute: raise that limit, "
            "lower max_tokens or shorten the document."
        ),
    ),
    "no_images": (
        "question",
        N_("The model does not take this question's images ({detail}). Measure a model that reads images."),
    ),
    "no_tools": (
        "question",
        N_(
            "The model does not take this question's tools ({detail}). Measure a model that calls tools, on a server "
            "where they are turned on."
        ),
    ),
    # A reply that is not whole.
    "not_a_completion": (
        "passing",
        N_(
            "The reply is not a chat completion. Check that the address is that of an OpenAI-compatible API, which "
            "most often ends in /v1."
        ),
    ),
    "web_page": (
        "lasting",
        N_(
            "The reply is a web page or a file. Check that the address is that of an OpenAI-compatible API, which "
            "most often ends in /v1."
        ),
    ),
    "gave_up": ("passing", N_("The server gave up ({detail}). Check the server, then rerun.")),
    "timeout": ("lasting", N_("No whole answer came in {detail} s. Check the server, or raise timeout_s.")),
    "unfinished": ("passing", N_("The reply stopped before its end. Check the server, then rerun.")),
    "dropped": ("dropped", N_("The server hung up before it replied ({detail}). Check the server, then rerun.")),
    # Her own function, or a file of answers.
    "raised": ("question", N_("{name} raised an exception ({detail}).")),
    "not_text": ("question", N_("{name} returned {detail}. It must return a text, or yield pieces of one.")),
    "text_only": (
        "question",
        N_("This question has earlier turns or images. To receive them, {name} needs a parameter named `messages`."),
    ),
    "no_such_id": ("question", N_("{name} has no row with the id {detail}.")),
}


@dataclass(frozen=True)
class Fault:
    code: str
    detail: str = ""  # the words of the server or of the exception, on one line and without any key
    name: str = ""  # what the fix names, such as the key's variable
    wait_s: float | None = None  # as the server asks
    cure: str | None = None  # a departure from the protocol that the server's rejection calls for

    @property
    def kind(self) -> Kind:
        return FAULTS[self.code][0]

    def __str__(self) -> str:
        return _(FAULTS[self.code][1], detail=self.detail, name=self.name)


Status = Literal["answered", "truncated", "refused", "error"]


@dataclass
class Reply:
    """Facts and codes, stored as they are. Timings are those of one attempt. What cannot be measured is None."""

    status: Status
    text: str = ""
    reasoning: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # each a `name`, and `arguments` as JSON text
    fault: Fault | None = None
    latency_s: float | None = None
    ttft_s: float | None = None
    first_answer_s: float | None = None
    last_text_s: float | None = None
    tokens_per_s: float | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None  # as billed: reasoning included
    cost: float | None = None
    currency: str | None = None
    cost_estimated: bool = False  # from the length of the texts, as the server counted no token
    price: dict[str, Any] = field(default_factory=dict)  # that the cost comes from, per million tokens
    finish_reason: str | None = None  # the server's, or "time limit", "size limit", "loop" or "budget"
    served_model: str | None = None
    fingerprint: str | None = None
    departures: list[str] = field(default_factory=list)  # codes of the ways in which the call left the protocol
    attempts: int = 0
    rejections: int = 0  # attempts that met a rate limit
    wait_s: float | None = None  # from the first attempt to the end of the last
    alone: bool = True  # no other request of ours was at the server meanwhile

    @property
    def error(self) -> str | None:
        return str(self.fault) if self.fault else None

    @property
    def written_tokens(self) -> int:
        return self.output_tokens or estimated_tokens(self.text, self.reasoning)

    @property
    def is_empty(self) -> bool:
        return self.status == "answered" and not (self.text or self.reasoning or self.tool_calls)

    @property
    def is_answer(self) -> bool:
        """It shows what the model does: neither the server nor the budget got in its way."""
        return self.status != "error" and self.finish_reason != "budget"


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
