"""From the stamped bytes of an exchange to a Reply, or to the Fault that they show."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from banc.calls.faults import Fault, Kind, server_fault
from banc.calls.reply import Reply
from banc.calls.transport import Exchange
from banc.reasoning import answer_spans, split_reasoning

MAX_TEXT_CHARS = 1_000_000
STALL_S = 60.0  # silent so long at the time limit, a model was not still writing: the server had stalled
# Tokens that arrive closer together than this came in one burst, and tell nothing of the speed.
_MIN_SPEED_WINDOW_S = 0.002
_UNSEEN_TOKENS = 64  # markers and end tokens
_DATA_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?data:(.*)$", re.MULTILINE)
_URL_FIX = "Check that the address is that of an OpenAI-compatible API, which most often ends in /v1."
_CERTIFICATE_FIX = "Name the file of your organisation's certificates in REQUESTS_CA_BUNDLE."

Piece = tuple[float, str]  # when it came, and the text


@dataclass
class _Heard:
    content: list[Piece] = field(default_factory=list)
    reasoning: list[Piece] = field(default_factory=list)
    refusal: list[Piece] = field(default_factory=list)
    usage: dict[str, Any] = field(default_factory=dict)
    finish: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    end_s: float = 0.0


def read_reply(exchange: Exchange, prompt: str, key_env: str | None) -> Reply:
    body = b"".join(exchange.blocks)
    if not exchange.sent:
        fix = _CERTIFICATE_FIX if "CERTIFICATE" in str(exchange.failure) else "Start the server, or check its address."
        raise Fault("unreachable", f"no connection ({exchange.failure})", fix)
    if exchange.status >= 300:
        raise server_fault(exchange.status, exchange.headers, body.decode(errors="replace"), prompt, key_env)

    streamed = not body.lstrip().startswith((b"{", b"["))
    heard = _Heard()
    try:
        for heard.end_s, event in _events(exchange, body, streamed):
            if error := _error_in(event):
                raise server_fault(200, exchange.headers, json.dumps(error, ensure_ascii=False), prompt, key_env)
            _take(heard, event)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise Fault("passing", "the reply is not a chat completion", _URL_FIX) from None

    if heard.finish in ("error", "insufficient_system_resource", "abort"):
        raise Fault("passing", f"the server gave up ({heard.finish})", "Check the server, then rerun.")
    if heard.finish is None and (streamed or not heard.content):
        last_text_s = max((at_s for at_s, _ in heard.content + heard.reasoning), default=-math.inf)
        if not exchange.limit or exchange.elapsed_s - last_text_s > STALL_S:
            raise _unfinished(exchange, body)
        heard.finish, heard.end_s = f"{exchange.limit} limit", exchange.elapsed_s
    return _reply(heard, streamed)


def tokens_written(exchange: Exchange) -> int:
    """What a reply that failed may be billed for: its last count if it gave one, and at least a token an event."""
    body = b"".join(exchange.blocks)
    return max([body.count(b"data:"), *map(int, re.findall(rb'"completion_tokens":\s*(\d{1,9})', body))])


def _events(exchange: Exchange, body: bytes, streamed: bool) -> Iterator[tuple[float, dict[str, Any]]]:
    """Lines are split as bytes and decoded whole, so accents survive any chunking."""
    ends = list(accumulate(map(len, exchange.blocks)))
    lines = ((line.end(1), line[1].strip()) for line in _DATA_LINE.finditer(body)) if streamed else [(len(body), body)]
    for end, data in lines:
        try:
            event = {} if data in (b"[DONE]", b"") else json.loads(data.decode(errors="replace"))
        except ValueError:
            if end == len(body):
                return  # cut short
            raise
        yield exchange.arrivals_s[bisect_left(ends, end)], event[0] if isinstance(event, list) else event


def _error_in(event: dict[str, Any]) -> Any:
    if event.get("error") or event.get("object") == "error" or event.keys() in ({"detail"}, {"message"}):
        return {key: value for key, value in event.items() if key not in ("choices", "usage")}
    return (event.get("x_groq") or {}).get("error") or (event.get("choices") or [{}])[0].get("error")


def _take(heard: _Heard, event: dict[str, Any]) -> None:
    heard.usage = dict(event.get("usage") or (event.get("x_groq") or {}).get("usage") or heard.usage)
    heard.model = str(event.get("model") or "") or heard.model
    heard.fingerprint = str(event.get("system_fingerprint") or "") or heard.fingerprint
    choice = (event.get("choices") or [{}])[0]
    heard.finish = str(choice.get("finish_reason") or "") or heard.finish
    delta = choice.get("delta") or choice.get("message") or {}
    content = delta.get("content")
    thought = delta.get("reasoning_content") or delta.get("reasoning") or delta.get("reasoning_details")
    if isinstance(content, list):
        thought = thought or [item.get("thinking") for item in content]
    for pieces, part in ((heard.reasoning, thought), (heard.content, content), (heard.refusal, delta.get("refusal"))):
        if text := _text(part):
            pieces.append((heard.end_s, text))


def _text(part: Any) -> str:
    if isinstance(part, list):
        return "".join(map(_text, part))
    return _text(part.get("text")) if isinstance(part, dict) else "" if part is None else str(part)


def _unfinished(exchange: Exchange, body: bytes) -> Fault:
    if exchange.limit == "time":
        return Fault(
            "lasting", f"no whole answer in {exchange.elapsed_s:.1f} s", "Check the server, or raise timeout_s."
        )
    if exchange.limit == "size":
        return Fault("lasting", "the reply is past the size limit and holds no text", _URL_FIX)
    if body.lstrip().startswith(b"<"):
        return Fault("lasting", "the reply is a web page", _URL_FIX)
    cause = f" ({exchange.failure})" if exchange.failure else ""
    kind: Kind = "passing" if exchange.status else "dropped"
    return Fault(kind, f"the reply stopped before its end{cause}", "Check the server, then rerun.")


def _reply(heard: _Heard, streamed: bool) -> Reply:
    content = _joined(heard.content)
    inline_reasoning, text = split_reasoning(content)
    reasoning = _joined(heard.reasoning).strip() or inline_reasoning
    finish = "size limit" if len(text) > MAX_TEXT_CHARS else heard.finish or "stop"
    reply = Reply("answered", _whole(text), _whole(reasoning), latency_s=heard.end_s, finish_reason=finish)
    reply.served_model, reply.fingerprint = heard.model, heard.fingerprint
    if heard.refusal or finish.startswith(("content_filter", "refusal")):
        reply.status, reply.text = "refused", reply.text or _whole(_joined(heard.refusal))
    elif finish.endswith(("length", "limit")):
        reply.status = "truncated"

    streamed_tokens = _count_tokens(reply, heard.usage)
    times_s = [at_s for at_s, _ in heard.content + heard.reasoning]
    if not streamed:
        reply.departures.append("not streamed")
    elif times_s:
        reply.ttft_s, reply.last_text_s = min(times_s), max(times_s)
        reply.first_answer_s = _first_answer_s(heard.content, content)
        window_s = reply.last_text_s - reply.ttft_s
        # Far more tokens than characters: the count includes reasoning that never came.
        if 1 < streamed_tokens <= len(content) + len(reasoning) + _UNSEEN_TOKENS and window_s >= _MIN_SPEED_WINDOW_S:
            reply.tokens_per_s = (streamed_tokens - 1) / window_s
    return reply


def _count_tokens(reply: Reply, usage: dict[str, Any]) -> int:
    """Fill in the counts and the provider's cost. Returns how many tokens were streamed, 0 when unknown."""

    def count(*path: str) -> Any:
        value: Any = usage
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) in (int, float) and 0 <= value < 1e12 else None

    prompt, completion, total = count("prompt_tokens"), count("completion_tokens"), count("total_tokens")
    cached = count("prompt_tokens_details", "cached_tokens")
    if (cost := count("cost")) is not None:
        reply.cost, reply.currency = cost, "USD"
    if not prompt and not completion:  # some gateways write zeros for "unknown"
        return 0
    reply.input_tokens, reply.cached_tokens = prompt, count("prompt_cache_hit_tokens") if cached is None else cached
    if completion is None:
        return 0
    # Google leaves thoughts out of `completion_tokens`, yet bills them.
    reply.output_tokens = max(completion, total - prompt) if total and prompt else completion
    hidden = not reply.reasoning and reply.output_tokens == completion
    return int(completion - (hidden and (count("completion_tokens_details", "reasoning_tokens") or 0)))


def _first_answer_s(pieces: list[Piece], content: str) -> float | None:
    ends = list(accumulate(len(text) for _, text in pieces))
    for start, end in answer_spans(content):
        if visible := content[start:end].lstrip():
            return pieces[bisect_right(ends, end - len(visible))][0]
    return None


def _joined(pieces: list[Piece]) -> str:
    return "".join(text for _, text in pieces)


def _whole(text: str) -> str:
    """Bounded, and with the halves of an emoji that came in two chunks put together again."""
    return text[:MAX_TEXT_CHARS].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
