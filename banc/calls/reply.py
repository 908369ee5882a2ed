"""What a request gives: a Reply, with a Fault that says why when the call failed."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from banc.calls.request import Request
from banc.message import _

# The sentence for each code, by kind of fault, with the holes `detail` and `name`.
_SENTENCES = {  # messages
    "passing": {  # worth another try
        "empty": "The server sends empty replies, to the warm-up question too. Check it, then rerun.",
        "server_error": "{detail}. Check the server, then rerun.",
        "not_a_completion": (
            "The reply is not a chat completion. Check that the address is that of an OpenAI-compatible API, which most"
            " often ends in /v1."
        ),
        "gave_up": "The server gave up (“{detail}”). Check the server, then rerun.",
        "unfinished": "The reply stopped before its end. Check the server, then rerun.",
    },
    "busy": {  # a rate limit: worth another try, more slowly
        "rate_limit": "{detail}. Lower concurrency, or set pause_s (--pause-s), to stay within the quota.",
    },
    "unreachable": {  # no connection
        "unreachable": "{name}: no connection (“{detail}”). Start the server, or check its address.",
    },
    "lasting": {  # another try would not help; the question or the server may be the cause
        "format_1": "{detail}",  # that format stored sentences
        "forbidden": "{detail}. Check the server's access rules, and the key in {name} with its quota.",
        "rejected": "The server rejects the request ({detail}).",
        "timeout": "No whole answer came in {detail} s. Check the server, or raise timeout_s.",
    },
    "question": {  # this question's own trouble, such as its length: the others go on
        "prompt_cut": (
            "The server cut the prompt: it read {detail} tokens. Give the model a longer context (Ollama: restart it "
            "with OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: --ctx-size; vLLM: --max-model-len), or shorten the document."
        ),
        "filtered": "A content filter refused the question ({detail}).",
        "too_long": (
            "{detail}. Give the model a longer context (Ollama: restart it with OLLAMA_CONTEXT_LENGTH=32768; llama.cpp:"
            " --ctx-size; vLLM: --max-model-len), or shorten the document."
        ),
        "too_large": (
            "{detail}. The request is larger than the server accepts: send fewer pages, or a shorter document."
        ),
        "over_minute_quota": (
            "{detail}. This one request takes more tokens than your plan allows in a minute: raise that limit, lower "
            "max_tokens or shorten the document."
        ),
        "no_images": "The model does not take this question's images ({detail}). Measure a model that reads images.",
        "no_tools": (
            "The model does not take this question's tools ({detail}). Measure a model that calls tools, on a server "
            "where they are turned on."
        ),
        "raised": "{name} raised an exception (“{detail}”).",
        "not_text": "{name} returned {detail}. It must return a text, or yield pieces of one.",
        "text_only": (
            "This question has earlier turns or images. To receive them, {name} needs a parameter named `messages`."
        ),
        "no_such_id": "{name} has no row with the id {detail}.",
    },
    "fatal": {  # no question will get through
        "swapped": (
            "The server now answers as {name}, and the stored answers came from {detail}. To measure it afresh, give "
            "it a new name (--name), or use a new folder (--out)."
        ),
        "max_calls": "max_calls is reached. Rerun to go on.",
        "budget": "The next call would go over the budget. Rerun to go on.",
        "not_set_up": "The model cannot be called. {detail}",
        "bad_address": "The address or a header is not valid. Check base_url and `headers`.",
        "certificate": (
            "{name}: the certificate is not trusted (“{detail}”). Install your organisation's certificates on this "
            "computer, or name their file in REQUESTS_CA_BUNDLE."
        ),
        "hung_up": "The call was interrupted. Rerun to go on.",
        "redirect": "{detail}. Redirects are not followed, so that no key strays: give the final address.",
        "bad_key": "{detail}. Check the key in {name} and its rights.",
        "no_key": (
            "{detail}. If the server needs a key, name its variable in `api_key_env` in banc.toml, or check `headers`."
        ),
        "quota": "{detail}. The quota or the credit is spent: raise it or wait, then rerun.",
        "no_model": "{detail}. Check the model's name, and the address, which most often ends in /v1.",
        "long_wait": "{detail}. The server asks to wait {name} s: rerun then.",
    },
}
FAULTS = {code: (kind, sentence) for kind, sentences in _SENTENCES.items() for code, sentence in sentences.items()}
# Codes that only older journals hold.
FAULTS["loading"] = FAULTS["no_retry"] = FAULTS["server_error"]
FAULTS["web_page"], FAULTS["dropped"] = FAULTS["not_a_completion"], FAULTS["unfinished"]


@dataclass(frozen=True)
class Fault:
    """Why a call failed. Its message says so, and names the fix."""

    code: str
    detail: str = ""  # the words of the server or of the exception, on one line and without any key
    name: str = ""  # what the fix names, such as the key's variable
    wait_s: float | None = None  # as the server asks
    cure: str | None = None  # a departure from the protocol that the server's rejection calls for

    @property
    def kind(self) -> str:
        return FAULTS[self.code][0]

    def __str__(self) -> str:
        return str.__str__(self.message)

    @property
    def message(self) -> str:
        said = re.match(r"(?P<status>HTTP \d+): (?P<words>.+)", self.detail)
        detail = _("{status}: “{words}”", **said.groupdict()) if said else self.detail
        return _(FAULTS[self.code][1], detail=detail, name=self.name)


Status = Literal["answered", "truncated", "refused", "error"]


@dataclass
class Reply:
    """The answer to one request, as journals store it. Timings are those of one attempt. An unknown is None."""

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
    cost_estimated: bool = False  # the server counted no token, or the price is that of an alias
    price: dict[str, Any] = field(default_factory=dict)  # that the cost comes from, per million tokens
    finish_reason: str | None = None  # the server's, or "time limit", "size limit", "loop" or "budget"
    served_model: str | None = None
    fingerprint: str | None = None
    departures: list[str] = field(default_factory=list)  # codes of the ways in which the call left the protocol
    attempts: int = 0
    rejections: int = 0  # attempts that met a rate limit
    retries: int = 0  # earlier attempts that failed, apart from rate limits and rejections that a change got past
    wait_s: float | None = None  # from the first attempt to the end of the last
    alone: bool = True  # no other request of ours was at the server meanwhile

    def __post_init__(self) -> None:
        if self.status == "error":  # a change that gave no answer is no departure, though 0.2.0 stored it as one
            self.departures = []

    @property
    def error(self) -> str | None:
        return str(self.fault) if self.fault else None

    @property
    def written_tokens(self) -> int:
        """The output tokens as the server counted them, or else as estimated."""
        arguments = (call["arguments"] for call in self.tool_calls)
        return self.output_tokens or estimated_tokens(self.text, self.reasoning, *arguments)

    @property
    def is_empty(self) -> bool:
        return self.status == "answered" and not (self.text or self.reasoning or self.tool_calls)

    @property
    def is_answer(self) -> bool:
        """Whether it shows what the model does: neither the server nor the budget got in its way."""
        return self.status != "error" and self.finish_reason != "budget"


def estimated_tokens(*texts: str) -> int:
    """Count a token for each digit and for the sign after it, as in a ledger, and one for three other characters."""
    text = "".join(texts)
    others = len(re.sub(r"\d+[^\w ]?", "", text))
    return len(text) - others + others // 3


MAX_WAIT_S = 120.0
_LOADING_WAIT_S = 5.0
_MESSAGE_CHARS, _QUOTE_CHARS = 2000, 24

_FILTER = r"(?i)content_filter|ResponsibleAIPolicy|content_policy_violation|moderation|was flagged"
_OVER_A_MINUTE = r"(?i)Request too large.*(per min|TPM)"
_TOO_LONG = r"(?i)context[ _](length|size|window)|(prompt|input) is too long|Cannot truncate prompt"
_SPENT = r"(?i)insufficient_quota|per ?day|limit: 0\b|spend_limit|monthly|usage limits|credit balance"
_BAD_KEY = r"(?i)api[ _]key[ _](not valid|invalid|expired)|invalid[ _]api[ _]key|valid api key"
_NO_MODEL = r"(?i)model.{0,100}(not[ _]found|not exist)|(invalid|unknown|not a valid)[ _]model"
_NO_IMAGES = r"(?i)image|\bvision|multi-?modal|mmproj|content.{0,30}must be a string"
_NO_TOOLS = r"(?i)support.{0,20}\btool|tool.{0,30}not supported|--jinja|--enable-auto-tool-choice"
_NO_SCHEMA = r"(?i)response_format|json[ _]schema|grammar"


def server_fault(status: int, headers: Mapping[str, str], body: str, request: Request) -> Fault:
    """Tell what a server's error means. For one sent under a 200, its own code stands for the status."""
    try:
        words = _message(json.loads(body))
    except (ValueError, RecursionError):
        words = "" if body.lstrip().startswith("<") else body
    words = _before_quoting(words, "\n".join([*(request.history or []), request.prompt]))
    detail = f"HTTP {status}: {words}" if words else f"HTTP {status}"
    # Never the whole body, which may echo a question about moderation or monthly limits.
    signs = " ".join([words, *re.findall(r'"(?:code|type|status|reason|quotaId)":\s*"([^"]*)', body)])
    if status in (200, 400, 403) and re.search(_FILTER, signs):
        return Fault("filtered", detail)
    if status == 200:
        stated = re.search(r'"(?:status_)?code":\s*"?([45]\d\d)\b', body)
        status = int(stated[1]) if stated else 500
    wait_s = _asked_wait_s(headers, body) or (_LOADING_WAIT_S if "loading model" in words.lower() else 0)
    about_the_request = status in (400, 404, 415, 422, 500, 501)
    # llama.cpp and Ollama reject a schema with a 500, OpenRouter with a 404.
    is_the_schema = about_the_request and request.schema and re.search(_NO_SCHEMA, signs)
    causes = {  # the first that fits counts
        "redirect": 300 <= status < 400,
        "over_minute_quota": re.search(_OVER_A_MINUTE, signs),
        "too_long": status != 429 and re.search(_TOO_LONG, signs),
        "too_large": status == 413,
        "bad_key": status == 401 or re.search(_BAD_KEY, signs),
        "quota": re.search(_SPENT, signs) or (status == 402 and not wait_s),
        "no_images": about_the_request and request.images and re.search(_NO_IMAGES, signs),
        "no_tools": about_the_request
        and request.tools
        and re.search(_NO_TOOLS, signs)
        and "reasoning_effort" not in signs,
        "no_model": not is_the_schema and (status == 404 or (status < 500 and re.search(_NO_MODEL, signs))),
        "forbidden": status == 403,  # a firewall may block one question alone
        "rejected": is_the_schema or (status < 500 and status not in (402, 408, 409, 429)),
        "long_wait": wait_s > MAX_WAIT_S,
        "rate_limit": status == 429,
    }
    code = next((code for code, fits in causes.items() if fits), "server_error")
    return Fault(code, detail, f"{wait_s:.0f}" if code == "long_wait" else "", wait_s or None)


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
