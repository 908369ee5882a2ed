"""What a request gives: a Reply, with a Fault that says why when the call failed."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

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
        "proxy": "{name}: no connection through the proxy (“{detail}”). Check the address, HTTPS_PROXY and NO_PROXY.",
    },
    "lasting": {  # another try would not help; the question or the server may be the cause
        "worded": "{detail}",  # its detail is a whole sentence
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
        "crashed": "{name} crashed (“{detail}”). Check that it has enough memory.",
        "bad_reply": "{name} returned a Reply that cannot be used. {detail}",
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
        "proxy_login": (
            "The proxy asks for a login (HTTP 407). Set HTTPS_PROXY=http://user:password@host:port in .env, or "
            "HTTP_PROXY for an http address. A proxy that takes only a Windows login needs a local relay, such as Px."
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

    status: Status = "answered"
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
