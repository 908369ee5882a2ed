"""Reads the timed bytes of an exchange into a Reply, in every shape that providers give them."""

import json
import re
from bisect import bisect_left, bisect_right
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from banc.calls.rejection import server_fault
from banc.calls.reply import Fault, Reply, estimated_tokens
from banc.calls.request import Request
from banc.reasoning import answer_spans, split_reasoning

if TYPE_CHECKING:
    from banc.calls.transport import Exchange  # it imports requests, which a report has no use for

Piece = tuple[float, str]  # when it came, and the text

MAX_TEXT_CHARS = 1_000_000
STALL_S = 60.0  # silent so long at the time limit, a model was not still writing: the server had stalled
_BURST_S = 0.002  # tokens that arrive closer together than this came at once, and tell nothing of the speed
_END_TOKENS, _UNSEEN_TOKENS = 2, 24  # counted but never streamed: as a rule, and at most
_LOOP = re.compile(r"(?s)(.{4,300}?)\1{5}")  # the same passage six times, matched on a text read backwards
_DATA_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?data:(.*)$", re.MULTILINE)


class _Heard:
    """What the events of one reply have said so far."""

    def __init__(self) -> None:
        # When it came, its kind ("content", "reasoning", "summary" of the reasoning, "refusal" or "call"), its text.
        self.written: list[tuple[float, str, str]] = []
        self.calls: list[dict[str, Any]] = []
        self.usage: Any = None
        self.finish = self.model = self.fingerprint = ""
        self.end_s = 0.0

    def pieces(self, *kinds: str) -> list[Piece]:
        """Give the texts of these kinds, or of every kind, with the time of each."""
        return [(at_s, text) for at_s, kind, text in self.written if kind in kinds or not kinds]

    def count(self, *path: str) -> Any:
        """Give a number of the server's usage, or None if it is absent or absurd."""
        found = self.usage
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found if type(found) in (int, float) and 0 <= found < 1e12 else None

    def take(self, event: dict[str, Any]) -> Any:
        """Take in one event. Gives the error that it reports, if it does."""
        self.usage = event.pop("usage", None) or self.usage
        choice = (event.pop("choices", None) or [{}])[0]
        is_a_bare_message = list(event) in (["detail"], ["message"])
        if event.get("error") or event.get("object") == "error" or is_a_bare_message:
            return event
        error = choice.get("error") or (event.get("x_groq") or {}).get("error")
        if error:
            return error
        self.model = str(event.get("model") or self.model)
        self.fingerprint = str(event.get("system_fingerprint") or self.fingerprint)
        if finish := choice.get("finish_reason"):
            self.finish = "loop" if finish == "repetition" else str(finish)
            if "MALFORMED_FUNCTION_CALL" in self.finish:  # Gemini then keeps the call to itself
                self.calls.append({"name": "", "arguments": ""})
        self._take_delta(choice.get("delta") or {})
        if "delta" not in choice or not self.written:  # beside its deltas, Perplexity repeats the text so far
            self._take_delta(choice.get("message") or {})
        return None

    def take_models_error(self, error: Any) -> bool:
        """Take in an error that is the model's own doing, and so part of its answer. Tells whether this is one."""
        said = error.get("error") if isinstance(error, dict) else None
        said = said if isinstance(said, dict) else {}
        code, message, text = said.get("code"), str(said.get("message")), str(said.get("failed_generation") or "")
        if code == "tool_use_failed" or message.startswith("error parsing tool call"):  # Groq, Ollama
            self.finish = "tool_use_failed"
            self.calls.append({"name": "", "arguments": text})
        elif code == "json_validate_failed":  # a program would have had no answer
            self.finish, self.written = code, [(self.end_s, "refusal", text)]
        elif "token repeat limit" in message:
            self.finish = "loop"
        else:
            return self.finish == "length"  # OpenRouter follows it with "Token limit reached"
        return True

    def _take_delta(self, delta: dict[str, Any]) -> None:
        content, details = delta.get("content"), delta.get("reasoning_details") or []
        thought = delta.get("reasoning_content") or delta.get("reasoning") or details
        if isinstance(content, list):  # Mistral
            thought = thought or [item.get("thinking") for item in content]
        thought_kind = "summary" if details and details[0].get("summary") else "reasoning"
        for kind, part in ((thought_kind, thought), ("content", content), ("refusal", delta.get("refusal"))):
            text = _text(part) if part else ""
            if text:
                self.written.append((self.end_s, kind, text))
        for part in delta.get("tool_calls") or []:
            self._take_call(part)

    def _take_call(self, part: dict[str, Any]) -> None:
        """Add a piece to the call that has its id, or else its index. A name after whole arguments starts a new one."""
        function = part.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        if not name and not arguments:  # Gemini sends a thought's signature alone
            return
        self.written.append((self.end_s, "call", name + arguments))
        key = "index" if part.get("id") in (None, "", "null") else "id"
        call = next((call for call in reversed(self.calls) if part.get(key) in (None, call.get(key))), None)
        if not call or (name and call["name"] and _is_json(call["arguments"])):
            self.calls.append(part | {"name": name, "arguments": arguments})
        else:
            call["name"] += "" if name == call["name"] else name
            call["arguments"] += arguments


def read_reply(exchange: "Exchange", request: Request, hides_thinking: bool = False) -> Reply:
    """Give the Reply of one exchange. With `hides_thinking`, its token count may include thinking that never came."""
    body, heard = b"".join(exchange.blocks), _Heard()
    streamed = not body.lstrip().startswith((b"{", b"["))
    if exchange.interrupted:
        fault: Fault | None = Fault("hung_up")
    elif exchange.obstacle:
        fault = Fault(exchange.obstacle, exchange.failure)
    elif exchange.status >= 300:
        fault = server_fault(exchange.status, exchange.headers, body.decode(errors="replace"), request)
        with suppress(ValueError, RecursionError):
            heard.end_s = exchange.elapsed_s
            fault = None if heard.take_models_error(json.loads(body)) else fault
    else:
        fault = _listen(heard, exchange, body, streamed, request) or _ending(heard, exchange, body, streamed)
    if fault is None:
        return _reply(heard, streamed, hides_thinking)
    failed = _counted(Reply("refused" if fault.code == "filtered" else "error", fault=fault), heard)
    if heard.written:  # the model was at work, which may be billed
        failed.output_tokens = failed.output_tokens or max(
            len(heard.written), estimated_tokens(_joined(heard.pieces()))
        )
    return failed


def first_answer_s(pieces: list[Piece]) -> float | None:
    """Give the time of the first visible character of the answer, after any reasoning in the text."""
    content, ends = _joined(pieces), list(accumulate(len(text) for _, text in pieces))
    for start, end in answer_spans(content):
        if visible := content[start:end].lstrip():
            return pieces[bisect_right(ends, end - len(visible))][0]
    return None


def _listen(heard: _Heard, exchange: "Exchange", body: bytes, streamed: bool, request: Request) -> Fault | None:
    """Take in every event, and give the fault that one of them shows, if any."""
    ends = list(accumulate(map(len, exchange.blocks)))
    # Lines are split as bytes and decoded whole, so accents survive any chunking.
    lines = ((line.end(1), line[1].strip()) for line in _DATA_LINE.finditer(body)) if streamed else [(len(body), body)]
    for end, data in lines:
        heard.end_s = exchange.arrivals_s[bisect_left(ends, end)]
        if data == b"[DONE]" and heard.usage and not heard.finish:  # Snowflake gives no finish reason
            is_at_the_cap = request.max_tokens and heard.count("completion_tokens") == request.max_tokens
            heard.finish = "length" if is_at_the_cap else "stop"
        if data in (b"[DONE]", b""):
            continue
        try:
            event = json.loads(data.decode(errors="replace"))
            error = heard.take(event[0] if isinstance(event, list) else event)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            return None if end == len(body) else Fault("not_a_completion")  # a last line may have been cut short
        if error and not heard.take_models_error(error):
            return server_fault(200, exchange.headers, json.dumps(error, ensure_ascii=False), request)
        if error:
            break
    return None


def _ending(heard: _Heard, exchange: "Exchange", body: bytes, streamed: bool) -> Fault | None:
    """Say why a reply is not whole. One that the model itself would not end is given a finish reason instead."""
    if heard.finish in ("error", "insufficient_system_resource", "abort", "aborted"):
        return Fault("gave_up", heard.finish)
    if heard.finish or (heard.written and not streamed):
        return None
    if exchange.limit and heard.written and exchange.elapsed_s - heard.written[-1][0] <= STALL_S:
        heard.finish, heard.end_s = f"{exchange.limit} limit", exchange.elapsed_s
        return None
    if exchange.limit == "time":
        return Fault("timeout", f"{exchange.elapsed_s:.1f}")
    if not exchange.failure and _LOOP.match(_joined(heard.pieces())[::-1]):  # Ollama ends one with no finish chunk
        heard.finish = "loop"
        return None
    return Fault("unfinished" if exchange.failure or b"data:" in body else "not_a_completion")


def _reply(heard: _Heard, streamed: bool, hides_thinking: bool) -> Reply:
    """Build the Reply of an exchange that did not fail."""
    content, refusal = heard.pieces("content"), heard.pieces("refusal")
    inline_reasoning, text = split_reasoning(_joined(content))
    reasoning = _joined(heard.pieces("reasoning", "summary")).strip() or inline_reasoning
    finish = "size limit" if len(text) > MAX_TEXT_CHARS else heard.finish or "stop"
    reply = _counted(Reply("answered", _whole(text), _whole(reasoning), finish_reason=finish), heard)
    reply.served_model, reply.fingerprint = heard.model or None, heard.fingerprint or None
    reply.tool_calls = [{key: _whole(call[key]) for key in ("name", "arguments")} for call in heard.calls]
    if refusal or finish.startswith(("content_filter", "refusal")):
        reply.status, reply.text = "refused", reply.text or _whole(_joined(refusal))
    elif finish.endswith(("length", "limit", "loop")):
        reply.status = "truncated"

    if not (text or reasoning or heard.calls or refusal or reply.status == "truncated"):
        return reply  # saying nothing is no speed
    reply.latency_s = heard.end_s
    if heard.written and not streamed:
        reply.departures.append("not_streamed")
    elif heard.written:
        reply.ttft_s, reply.last_text_s = heard.written[0][0], heard.written[-1][0]
        starts_s = [first_answer_s(content), *(at_s for at_s, _ in heard.pieces("call"))]
        reply.first_answer_s = min(filter(None, starts_s), default=None)
        reply.tokens_per_s = _tokens_per_s(heard, reply, hides_thinking)
    return reply


def _tokens_per_s(heard: _Heard, reply: Reply, hides_thinking: bool) -> float | None:
    """Give the speed of the tokens streamed after the first chunk, or None if hidden ones may be counted with them."""
    tokens, pieces = heard.count("completion_tokens") or 0, heard.pieces("content", "reasoning", "refusal", "call")
    thought_tokens = heard.count("completion_tokens_details", "reasoning_tokens")
    is_summarised = bool(heard.pieces("summary"))
    if (hides_thinking and thought_tokens is None) or (is_summarised and not thought_tokens):
        return None
    if (is_summarised or not reply.reasoning) and reply.output_tokens == tokens:
        tokens -= thought_tokens or 0
    text, started_s, ended_s = _joined(pieces), pieces[0][0], pieces[-1][0]
    first = [(at_s, part) for at_s, part in pieces if at_s < started_s + _BURST_S]
    # Far more tokens than the text can hold: the count includes reasoning that never came.
    if len(first) == len(pieces) or tokens > 2 * max(len(pieces), estimated_tokens(text)) + _UNSEEN_TOKENS:
        return None
    first_tokens: float = len(first)
    if tokens > len(pieces) + _END_TOKENS:  # a chunk holds several: the first ones take their share of the text
        first_tokens = max(first_tokens, tokens * len(_joined(first)) / len(text))
    later_tokens, window_s = tokens - first_tokens, ended_s - first[-1][0]
    return later_tokens / window_s if later_tokens > 0 and window_s >= _BURST_S else None


def _counted(reply: Reply, heard: _Heard) -> Reply:
    """Fill in the server's token counts, and its own figure for the cost."""
    prompt, completion, total = (heard.count(f"{name}_tokens") for name in ("prompt", "completion", "total"))
    cost = heard.count("cost")
    if cost is not None and heard.usage.get("is_byok"):  # OpenRouter gives its fee alone, and the host bills the rest
        upstream = heard.count("cost_details", "upstream_inference_cost")
        cost = upstream + cost if upstream else None
    if cost is not None:
        reply.cost, reply.currency = cost, "USD"
    if prompt or completion:  # some gateways write zeros for "unknown"
        reply.input_tokens = prompt
        reply.cached_tokens = heard.count("prompt_tokens_details", "cached_tokens")
        reply.cache_write_tokens = heard.count("prompt_tokens_details", "cache_write_tokens")
        # Google leaves thoughts out of `completion_tokens`, yet bills them.
        reply.output_tokens = max(completion or 0, total - prompt) if total and prompt else completion
    return reply


def _is_json(text: str) -> bool:
    with suppress(ValueError):
        json.loads(text)
        return True
    return False


def _text(part: Any) -> str:
    """Give the text of a content, which may be a list of parts."""
    if isinstance(part, list):
        return "".join(map(_text, part))
    if isinstance(part, dict):
        return _text(part.get("text") or part.get("summary"))
    return str(part or "")


def _joined(pieces: list[Piece]) -> str:
    return "".join(text for _, text in pieces)


def _whole(text: str) -> str:
    """Bound a text, and put together the halves of an emoji that came in two chunks."""
    return text[:MAX_TEXT_CHARS].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
