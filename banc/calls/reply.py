"""What a request gives: a Reply, with a Fault when the call failed."""

from dataclasses import dataclass, field
from typing import Any, Literal

from banc.calls.request import estimated_tokens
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
