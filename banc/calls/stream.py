"""Reads the timed bytes of an exchange into a Reply, in every shape that providers give them."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from banc.calls.reply import Fault, Reply, server_fault
from banc.calls.request import Request, estimated_tokens
from banc.reasoning import answer_spans, split_reasoning

if TYPE_CHECKING:
    from banc.calls.transport import Exchange  # it imports requests, which a report has no use for

Piece = tuple[float, str]  # when it came, and the text


@dataclass
class _Call:
    id: Any
    index: Any
    name: str
    arguments: str


@dataclass
class Heard:
    content: list[Piece] = field(default_factory=list)
    reasoning: list[Piece] = field(default_factory=list)
    refusal: list[Piece] = field(default_factory=list)
    written: list[Piece] = field(default_factory=list)  # all of these and the tool calls, as they came
    calls: list[_Call] = field(default_factory=list)
    first_call_s: float | None = None
    summarised: bool = False  # the reasoning that came is a summary of the one that is counted
    usage: dict[str, Any] = field(default_factory=dict)
    finish: str | None = None
    model: str | None = None
    fingerprint: str | None = None
    end_s: float = 0.0


def take(heard: Heard, event: dict[str, Any]) -> None:
    heard.usage = dict(event.get("usage") or (event.get("x_groq") or {}).get("usage") or heard.usage)
    heard.model = str(event.get("model") or "") or heard.model
    heard.fingerprint = str(event.get("system_fingerprint") or "") or heard.fingerprint
    choice = (event.get("choices") or [{}])[0]
    heard.finish = str(choice.get("finish_reason") or "") or heard.finish
    if "MALFORMED_FUNCTION_CALL" in str(choice.get("finish_reason")):  # Gemini then keeps the call to itself
        heard.calls.append(_Call(None, None, "", ""))
    delta = choice.get("delta") or choice.get("message") or {}
    content = delta.get("content")
    thought = delta.get("reasoning_content") or delta.get("reasoning") or delta.get("reasoning_details")
    if isinstance(content, list):
        thought = thought or [item.get("thinking") for item in content]
    if any(isinstance(item, dict) and item.get("summary") for item in delta.get("reasoning_details") or []):
        heard.summarised = True
    for pieces, part in ((heard.reasoning, thought), (heard.content, content), (heard.refusal, delta.get("refusal"))):
        if text := _text(part):
            pieces.append((heard.end_s, text))
            heard.written.append(pieces[-1])
    for call in delta.get("tool_calls") or []:
        _take_call(heard, call)


def _take_call(heard: Heard, part: dict[str, Any]) -> None:
    """A new id starts a call; else the index finds it; else a name after whole arguments starts one."""
    function = part.get("function") or {}
    name, arguments = str(function.get("name") or ""), function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    if not name and not arguments:  # Gemini sends a thought's signature alone
        return
    heard.written.append((heard.end_s, name + arguments))
    heard.first_call_s = heard.first_call_s or heard.end_s
    call_id, index = None if part.get("id") == "null" else part.get("id"), part.get("index")
    same = (call for call in reversed(heard.calls) if (call.id == call_id if call_id else index in (None, call.index)))
    call = next(same, None)
    if not call or (name and call.name and _is_json(call.arguments)):
        heard.calls.append(_Call(call_id, index, name, arguments))
    else:
        call.name += "" if name == call.name else name
        call.arguments += arguments


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def take_failed_generation(heard: Heard, error: Any) -> bool:
    """Whether an error is the model's own doing, and so a wrong answer: Groq and Ollama report some as errors."""
    said = error.get("error") if isinstance(error, dict) else None
    if not isinstance(said, dict):
        return False
    code, message, text = said.get("code"), str(said.get("message")), str(said.get("failed_generation") or "")
    if code == "tool_use_failed" or message.startswith("error parsing tool call"):
        heard.finish = "tool_use_failed"
        heard.calls.append(_Call(None, None, "", text))
    elif code == "json_validate_failed":  # her program would have had no answer
        heard.finish, heard.content, heard.refusal = code, [], [(heard.end_s, text)]
    elif "token repeat limit" in message:
        heard.finish = "loop"
    else:
        return False
    return True


def _text(part: Any) -> str:
    if isinstance(part, list):
        return "".join(map(_text, part))
    if isinstance(part, dict):
        return _text(part.get("text") or part.get("summary"))
    return "" if part is None else str(part)


def first_answer_s(pieces: list[Piece]) -> float | None:
    content, ends = joined(pieces), list(accumulate(len(text) for _, text in pieces))
    for start, end in answer_spans(content):
        if visible := content[start:end].lstrip():
            return pieces[bisect_right(ends, end - len(visible))][0]
    return None


def joined(pieces: list[Piece]) -> str:
    return "".join(text for _, text in pieces)


MAX_TEXT_CHARS = 1_000_000
STALL_S = 60.0  # silent so long at the time limit, a model was not still writing: the server had stalled
_BURST_S = 0.002  # tokens that arrive closer together than this came at once, and tell nothing of the speed
_END_TOKENS, _UNSEEN_TOKENS = 2, 64  # counted but never streamed: as a rule, and at most
_LOOP_CHARS, _LOOP_REPEATS, _LOOP_UNIT_CHARS = 24, 6, 300
_DATA_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?data:(.*)$", re.MULTILINE)


def read_reply(exchange: "Exchange", request: Request) -> Reply:
    body, heard = b"".join(exchange.blocks), Heard()
    streamed = not body.lstrip().startswith((b"{", b"["))
    if not exchange.sent:
        fault: Fault | None = Fault("certificate" if exchange.untrusted else "unreachable", exchange.failure)
    elif exchange.status >= 300:
        fault = server_fault(exchange.status, exchange.headers, body.decode(errors="replace"), request)
        with suppress(ValueError, RecursionError):
            if take_failed_generation(heard, json.loads(body)):
                fault, heard.end_s = None, exchange.elapsed_s
    else:
        fault = _listen(heard, exchange, body, streamed, request) or _ending(heard, exchange, body, streamed)
    if fault is None:
        return _reply(heard, streamed)
    failed = Reply("refused" if fault.code == "filtered" else "error", fault=fault)
    if exchange.interrupted:
        failed.status, failed.fault = "error", Fault("hung_up")
    if exchange.status == 200 and (heard.written or heard.usage):  # the model was at work, which may be billed
        _count_tokens(failed, heard.usage)
        failed.output_tokens = max(
            failed.output_tokens or 0, len(heard.written), estimated_tokens(joined(heard.written))
        )
    return failed


def _listen(heard: Heard, exchange: "Exchange", body: bytes, streamed: bool, request: Request) -> Fault | None:
    try:
        for heard.end_s, event in _events(exchange, body, streamed):
            if not (error := _error_in(event)):
                take(heard, event)
            elif take_failed_generation(heard, error):
                break
            else:
                heard.usage = dict(event.get("usage") or heard.usage)
                return server_fault(200, exchange.headers, json.dumps(error, ensure_ascii=False), request)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return Fault("not_a_completion")
    return None


def _ending(heard: Heard, exchange: "Exchange", body: bytes, streamed: bool) -> Fault | None:
    """Why a reply is not whole. One that the model itself would not end is given its finish reason."""
    if heard.finish in ("error", "insufficient_system_resource", "abort"):
        return Fault("gave_up", heard.finish)
    if heard.finish or (heard.written and not streamed):
        return None
    if exchange.limit and heard.written and exchange.elapsed_s - heard.written[-1][0] <= STALL_S:
        heard.finish, heard.end_s = f"{exchange.limit} limit", exchange.elapsed_s
        return None
    if exchange.limit == "time":
        return Fault("timeout", f"{exchange.elapsed_s:.1f}")
    if exchange.limit or body.lstrip().startswith(b"<"):
        return Fault("web_page")
    text = joined(heard.written)
    is_layout = exchange.failure and not re.search(r"[^\W_]", text[-_LOOP_CHARS:])  # a table's rule, or an indent
    if _ends_in_a_loop(text) and not (is_layout or exchange.interrupted):  # Ollama ends one with no finish chunk
        heard.finish = "loop"
        return None
    return Fault("unfinished") if exchange.status else Fault("dropped", exchange.failure)


def _ends_in_a_loop(text: str) -> bool:
    for size in range(1, _LOOP_UNIT_CHARS):
        span = max(_LOOP_CHARS, size * _LOOP_REPEATS)
        if len(text) >= span and text[-span:-size] == text[size - span :]:
            return True
    return False


def _events(exchange: "Exchange", body: bytes, streamed: bool) -> Iterator[tuple[float, dict[str, Any]]]:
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


def _reply(heard: Heard, streamed: bool) -> Reply:
    content = joined(heard.content)
    inline_reasoning, text = split_reasoning(content)
    reasoning = joined(heard.reasoning).strip() or inline_reasoning
    finish = "size limit" if len(text) > MAX_TEXT_CHARS else heard.finish or "stop"
    reply = Reply("answered", _whole(text), _whole(reasoning), latency_s=heard.end_s, finish_reason=finish)
    reply.served_model, reply.fingerprint = heard.model, heard.fingerprint
    reply.tool_calls = [{"name": _whole(call.name), "arguments": _whole(call.arguments)} for call in heard.calls]
    if heard.refusal or finish.startswith(("content_filter", "refusal")):
        reply.status, reply.text = "refused", reply.text or _whole(joined(heard.refusal))
    elif finish.endswith(("length", "limit", "loop")):
        reply.status = "truncated"

    _count_tokens(reply, heard.usage)
    if not (text or reasoning or heard.calls or heard.refusal) and reply.status != "truncated":
        reply.latency_s = None  # saying nothing is no speed
    elif heard.written and not streamed:
        reply.departures.append("not_streamed")
    elif heard.written:
        reply.ttft_s, reply.last_text_s = heard.written[0][0], heard.written[-1][0]
        reply.first_answer_s = min(filter(None, [first_answer_s(heard.content), heard.first_call_s]), default=None)
        reply.tokens_per_s = _tokens_per_s(heard, reply)
    return reply


def _tokens_per_s(heard: Heard, reply: Reply) -> float | None:
    """Of the tokens that were streamed after the first chunk, however many that one held."""
    tokens, pieces = _count(heard.usage, "completion_tokens") or 0, heard.written
    reasoning_tokens = _count(heard.usage, "completion_tokens_details", "reasoning_tokens") or 0
    if (heard.summarised or not reply.reasoning) and reply.output_tokens == tokens:
        tokens -= reasoning_tokens
    if heard.summarised:
        if not reasoning_tokens:
            return None
        thoughts = set(heard.reasoning)
        pieces = [piece for piece in pieces if piece not in thoughts]
    first = [piece for piece in pieces if piece[0] < pieces[0][0] + _BURST_S]
    chars = len(joined(pieces))
    # Far more tokens than characters: the count includes reasoning that never came.
    if len(first) == len(pieces) or tokens > chars + _UNSEEN_TOKENS:
        return None
    one_a_chunk = tokens <= len(pieces) + _END_TOKENS
    later_tokens = tokens - max(len(first), 0 if one_a_chunk else tokens * len(joined(first)) / chars)
    window_s = pieces[-1][0] - first[-1][0]
    return later_tokens / window_s if later_tokens > 0 and window_s >= _BURST_S else None


def _count_tokens(reply: Reply, usage: dict[str, Any]) -> None:
    """Fill in the counts and the provider's own figure."""
    prompt, completion, total = (_count(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    cost = _count(usage, "cost")
    if usage.get("is_byok"):  # OpenRouter then gives its own fee alone, and the host bills the rest
        upstream = _count(usage, "cost_details", "upstream_inference_cost")
        cost = upstream + (cost or 0) if upstream else None
    if cost is not None:
        reply.cost, reply.currency = cost, "USD"
    if not prompt and not completion:  # some gateways write zeros for "unknown"
        return
    cached = _count(usage, "prompt_tokens_details", "cached_tokens")
    reply.input_tokens = prompt
    reply.cached_tokens = _count(usage, "prompt_cache_hit_tokens") if cached is None else cached
    reply.cache_write_tokens = _count(usage, "prompt_tokens_details", "cache_write_tokens")
    if completion is not None:  # Google leaves thoughts out of `completion_tokens`, yet bills them
        reply.output_tokens = max(completion, total - prompt) if total and prompt else completion


def _count(usage: Any, *path: str) -> Any:
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return usage if type(usage) in (int, float) and 0 <= usage < 1e12 else None


def _whole(text: str) -> str:
    """Bounded, and with the halves of an emoji that came in two chunks put together again."""
    return text[:MAX_TEXT_CHARS].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
