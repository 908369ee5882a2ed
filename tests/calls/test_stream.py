"""Replies in every shape that providers give them."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banc.calls import transport
from banc.calls.request import SYSTEM, Contender
from banc.calls.stream import read_reply
from tests.calls.calling import ask, find_contender, send
from tests.fake_server import DONE, DROP, USAGE, Script, delta, event, failure, stream, tool_call, whole

TOKEN_LIMIT = {"code": 400, "message": "Token limit reached"}


def test_the_request_follows_the_protocol(server):
    reply = ask(server, "Salut")
    assert (reply.status, reply.text, reply.departures) == ("answered", "Salut", [])
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body == {
        "model": "m",
        "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Bonjour"}],
        "temperature": 0,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


@pytest.mark.parametrize("chunked", [True, False])
def test_each_timing_is_taken_at_its_own_event(server, chunked):
    script = stream(0.1, "<thi", "nk>hum</think>\n", 0.1, "4", 0.1, "2", 0.1)
    script.chunked = chunked
    reply = ask(server, script)
    assert 0.1 <= reply.ttft_s < reply.first_answer_s < reply.last_text_s < reply.latency_s
    assert reply.first_answer_s >= 0.2 and reply.latency_s >= 0.4


def test_speed_is_missing_without_usage_or_with_one_chunk(server):
    assert ask(server, stream("a", 0.05, "b", usage=None)).tokens_per_s is None
    assert ask(server, stream("a b c")).tokens_per_s is None


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"completion_tokens": 58, "total_tokens": 68, "completion_tokens_details": {"reasoning_tokens": 47}}, 58),
        ({"completion_tokens": 11, "total_tokens": 109}, 99),
        ({"completion_tokens": 11, "total_tokens": 525, "completion_tokens_details": {"reasoning_tokens": 504}}, 515),
    ],
)
def test_hidden_reasoning_is_billed_but_is_not_speed(server, usage, billed):
    reply = ask(server, stream("a", 0.1, *"bcdefghijk", usage={"prompt_tokens": 10, **usage}))
    assert reply.output_tokens == billed
    assert reply.tokens_per_s == pytest.approx(10 / (reply.last_text_s - reply.ttft_s))


@pytest.mark.parametrize(
    "steps",
    [
        [delta(reasoning_content="hum"), "42"],
        [delta("", reasoning="hum"), "\n\n", "42"],
        [delta(reasoning="hum", reasoning_details=[{"type": "reasoning.text", "text": "hum"}]), "42"],
        [delta("<think>hum</think>", reasoning_content="hum"), "42"],
        ["<th", "ink>hum</", "think>42"],
        ["hum", "</think>", "42"],
        ["<thought>hum</thought>42"],
        ["<|channel>hum<channel|>42"],
        [delta([{"type": "thinking", "thinking": [{"type": "text", "text": "hum"}]}]), delta([{"text": "4"}]), "2"],
    ],
)
def test_reasoning_is_kept_apart(server, steps):
    reply = ask(server, stream(*steps))
    assert (reply.reasoning, reply.text) == ("hum", "42")


def test_accents_survive_any_chunking(server):
    text = "Échéance\u2028à\u0085payer : 12 € 🙂"
    raw = b"".join(stream(text).steps).replace(b"\n", b"\r\n")
    assert ask(server, Script([bytes([byte]) for byte in raw])).text == text


def test_an_emoji_split_between_two_deltas_is_joined(server):
    halves = [b'data: {"choices":[{"delta":{"content":"\\%s"}}]}\n\n' % half for half in (b"ud83d", b"ude42")]
    assert ask(server, stream(*halves)).text == "🙂"


@pytest.mark.parametrize(
    "ending",
    [
        [event(choices=[{"delta": {}, "finish_reason": "stop"}], usage=USAGE)],
        [event(choices=[], usage=USAGE)],  # no finish reason
        [delta(finish="stop"), event(choices=[{"delta": {}, "finish_reason": None}], usage=USAGE)],
        [
            event(choices=[], usage={"prompt_tokens": 100, "completion_tokens": 4}),
            event(usage=USAGE),
            delta(finish="stop"),
        ],
    ],
)
def test_usage_is_read_wherever_it_arrives(server, ending):
    opening = [b": keep-alive\n\n", event(choices=[]), event(choices=[{"index": 0}])]
    reply = ask(server, Script([*opening, delta("a"), *ending, DONE]))
    assert (reply.status, reply.input_tokens, reply.output_tokens, reply.cached_tokens) == ("answered", 100, 10, None)


def test_a_server_that_ignores_stream_has_no_first_token(server):
    body = {"choices": [{"message": {"content": "42", "reasoning": "hum"}, "finish_reason": "stop"}], "usage": USAGE}
    reply = ask(server, Script([b"\n\n", json.dumps(body, indent=1).encode()]))
    assert (reply.text, reply.reasoning, reply.ttft_s, reply.tokens_per_s) == ("42", "hum", None, None)
    assert reply.latency_s > 0 and reply.departures == ["not_streamed"]


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (stream("a", finish="length"), "truncated"),
        (stream("a", finish="model_length"), "truncated"),
        (stream(finish="content_filter: PROHIBITED_CONTENT"), "refused"),
        (stream(delta(refusal="Non.")), "refused"),
        (whole({"error": {"code": "content_filter", "message": "our content management system"}}, 400), "refused"),
        (failure(403, "Your input was flagged by moderation"), "refused"),
        (stream("a", error={"code": "content_filter"}), "refused"),
        (stream("a", error={"code": "500", "message": "litellm.APIError: Chunk(moderation=None)"}), "error"),
        (whole({"error": {"code": 503, "message": "The moderation service is down"}}), "error"),
        (failure(400, "litellm.BadRequestError: Request(moderation=None)"), "error"),
        (whole({"detail": [{"msg": "too odd", "input": "Our moderation rules"}]}, 400), "error"),
        (stream(), "answered"),
        (stream("a", finish="error"), "error"),
        (stream("a", finish="aborted"), "error"),
        (stream("a", finish="repetition"), "truncated"),
        (stream("a", error=TOKEN_LIMIT), "error"),
        (Script([delta("a"), DONE]), "error"),
        (Script([delta("a"), event(usage=USAGE)]), "error"),
        (stream("a", finish="insufficient_system_resource"), "error"),
        (stream("a", error={"code": 502, "message": "late"}), "error"),
        (stream("a", x_groq={"error": "over capacity"}), "error"),
        (Script([delta("a"), b"event: error\n" + event(error={"message": "boom"})]), "error"),
        (Script([delta("a"), delta("")]), "error"),
        (Script([delta("a"), DROP]), "error"),
        (Script([delta("a"), b"data: {broken\n\n", delta(finish="stop"), DONE]), "error"),
        (Script([b"data: 3\n\n", DONE]), "error"),
        (Script([b"<html>Sign in</html>"]), "error"),
        (whole({"error": "Unexpected endpoint"}), "error"),
        (whole({}), "error"),
    ],
)
def test_status(server, script, status):
    reply = ask(server, script)
    assert reply.status == status
    assert status != "error" or (reply.error and reply.latency_s is None and reply.text == "")


def test_the_timeout_bounds_an_answer_that_trickles(server):
    reply = ask(server, Script(itertools.cycle([delta("a"), 0.02])), timeout_s=0.5)
    assert (reply.status, reply.finish_reason) == ("truncated", "time limit")
    assert reply.latency_s >= 0.45 and reply.text.startswith("aa")


@pytest.mark.parametrize(
    "script",
    [
        Script(itertools.cycle([b": ping\n\n", 0.02])),
        Script(itertools.chain([b"HTTP/1.1 200 OK\r\nX: "], itertools.cycle([b"x", 0.02])), status=None),
    ],
)
def test_no_text_by_the_timeout_is_an_error(server, script):
    reply = ask(server, script, timeout_s=0.3)
    assert (reply.status, reply.fault.kind) == ("error", "lasting") and "timeout_s" in reply.error


def test_a_server_that_lingers_after_its_end_is_not_waited_for(server):
    too_late = event(error={"message": "this comes after the end"})
    assert ask(server, Script([*stream("a").steps, 5, too_late], chunked=False)).status == "answered"


def test_the_size_of_a_reply_is_bounded(server, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 100_000)
    reply = ask(server, Script(itertools.repeat(delta("a" * 1000))))
    assert (reply.status, reply.finish_reason) == ("truncated", "size limit") and len(reply.text) < 200_000
    assert ask(server, Script(itertools.repeat(b"x" * 1000))).status == "error"


def test_a_server_long_silent_at_the_timeout_had_stalled(server, monkeypatch):
    monkeypatch.setattr("banc.calls.stream.STALL_S", 0.1)
    assert ask(server, Script([delta("Le"), 60]), timeout_s=1).status == "error"


def test_no_speed_from_a_count_that_holds_unseen_reasoning(server):
    assert (
        ask(server, stream("4", 0.05, "2", usage={"prompt_tokens": 9, "completion_tokens": 800})).tokens_per_s is None
    )


def test_the_tokens_of_a_large_first_chunk_are_not_speed(server):
    reply = ask(server, stream("mot " * 90, 0.1, *["mot "] * 10, usage={"prompt_tokens": 9, "completion_tokens": 100}))
    assert reply.tokens_per_s == pytest.approx(10 / (reply.last_text_s - reply.ttft_s))


def test_a_summary_of_the_reasoning_is_first_text_but_not_speed(server):
    summary = delta(reasoning_details=[{"type": "reasoning.summary", "summary": "Je calcule."}])
    usage = {"prompt_tokens": 9, "completion_tokens": 42, "completion_tokens_details": {"reasoning_tokens": 40}}
    reply = ask(server, stream(summary, 0.1, "4", 0.1, "2", usage=usage))
    assert reply.reasoning == "Je calcule." and reply.ttft_s < reply.first_answer_s
    assert reply.tokens_per_s == pytest.approx(1 / (reply.last_text_s - reply.first_answer_s))


@pytest.mark.parametrize("script", [stream(), stream("\n"), stream(finish="content_filter")])
def test_an_empty_reply_has_no_latency(server, script):
    reply = ask(server, script)
    assert (reply.fault, reply.latency_s, reply.ttft_s) == (None, None, None)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Le total est " + "0" * 31, "truncated"),
        ("Voici" + "\n" * 31, "truncated"),
        ("Il faut payer la facture. " * 7 + "Il faut pay", "truncated"),
        ("Le total est de 1000000000", "error"),
        ("oui " * 40 + "et enfin la réponse est", "error"),
    ],
)
def test_an_unfinished_stream_is_a_loop_only_if_it_ends_in_one(server, text, status):
    reply = ask(server, Script([*map(delta, text), delta("")]))
    assert (reply.status, reply.finish_reason) == (status, "loop" if status == "truncated" else None)


def test_a_loop_that_ollama_reports_as_an_error_is_the_models(server):
    reply = ask(server, stream("a", error={"message": "prediction aborted, token repeat limit reached"}))
    assert (reply.status, reply.finish_reason, reply.text) == ("truncated", "loop", "a")


A, B = '{"n": 1}', '{"n": 2}'
SIGNATURE = delta(tool_calls=[{"extra_content": {"google": {"thought_signature": "x"}}}])
CALL_SHAPES = {
    "fragments": [
        tool_call("f", "", id="a", index=0),
        tool_call("g", "", id="b", index=1),
        tool_call(arguments=A[:3], index=0),
        tool_call(arguments=B, index=1),
        tool_call(arguments=A[3:], index=0),
    ],
    "no index": [tool_call("f", A[:3], id="a"), tool_call(arguments=A[3:]), SIGNATURE, tool_call("g", B, id="b")],
    "no id or index": [tool_call("f", A, id=""), tool_call("g", B, id="")],
    "objects": [tool_call("f", {"n": 1}, id="null", index=0), tool_call("g", {"n": 2}, id="null", index=0)],
    "one index": [tool_call("f", A, id="a", index=0), tool_call("g", B, id="b", index=0)],
    "repeated name": [tool_call("f", A[:3], id="a"), tool_call("f", A[3:], id="a"), tool_call("g", B, id="b")],
}


@pytest.mark.parametrize("shape", CALL_SHAPES)
@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
def test_tool_calls_are_read_in_every_shape(server, shape, finish):
    reply = ask(server, stream(*CALL_SHAPES[shape], finish=finish))
    assert reply.tool_calls == [{"name": "f", "arguments": A}, {"name": "g", "arguments": B}]
    assert reply.status == "answered" and 0 < reply.ttft_s == reply.first_answer_s <= reply.latency_s


def test_a_tools_name_may_come_in_pieces(server):
    reply = ask(server, stream(tool_call("cher", id="a", index=0), tool_call("cher_client", A, index=0)))
    assert reply.tool_calls == [{"name": "chercher_client", "arguments": A}]


@pytest.mark.parametrize("wrap", [lambda error: stream(error=error), lambda error: whole({"error": error}, 400)])
def test_a_generation_that_the_server_rejects_is_the_models_fault(server, wrap):
    call = ask(server, wrap({"code": "tool_use_failed", "failed_generation": "<function=f{"}))
    assert (call.status, call.fault, call.tool_calls) == ("answered", None, [{"name": "", "arguments": "<function=f{"}])
    shape = ask(server, wrap({"code": "json_validate_failed", "failed_generation": A}))
    assert (shape.status, shape.fault, shape.text) == ("refused", None, A)


FIELDS = "choices delta content error usage tool_calls function name arguments reasoning_details summary finish_reason"
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(ANY_JSON, st.sampled_from([200, 400]))
def test_any_json_gives_a_reply_that_can_be_stored(odd, status):
    for sent in (odd, {"error": odd}, {"choices": [{"delta": odd}]}, {"choices": [{"delta": {"tool_calls": odd}}]}):
        for body in (json.dumps(sent).encode(), b"data: %s\n\n" % json.dumps(sent).encode() + delta(finish="stop")):
            exchange = transport.Exchange(status, {}, [body], [0.1])
            reply = read_reply(exchange, Contender("m", "", "m").ask("?"))
            assert json.dumps([reply.text, reply.tool_calls, reply.error]) and (reply.fault or reply.finish_reason)


@pytest.mark.parametrize("text", ["| a | b |\n|" + "-" * 30, "{\n" + " " * 28])
def test_a_connection_lost_amid_a_rule_or_an_indent_is_no_loop(server, text):
    assert ask(server, Script([delta(text), DROP])).fault.code == "unfinished"


def test_a_call_that_gemini_finds_malformed_is_still_a_call(server):
    reply = ask(server, stream(finish="function_call_filter: MALFORMED_FUNCTION_CALL"))
    assert (reply.status, reply.tool_calls) == ("answered", [{"name": "", "arguments": ""}])


def beside(piece, whole_text, finish=None):
    choice = {"delta": {"role": "assistant", "content": piece}, "message": {"content": whole_text}}
    return {"choices": [choice | {"finish_reason": finish}]}


@pytest.mark.parametrize(
    "script",
    [
        whole(beside("", "42", "stop")),
        Script([event(**beside("", "42", "stop"))]),
        Script([event(**beside("4", "4")), event(**beside("2", "42")), event(**beside("", "42", "stop"))]),
    ],
)
def test_a_message_beside_a_delta_is_read_once(server, script):
    assert ask(server, script).text == "42"


def test_an_error_after_the_token_cap_leaves_a_truncated_answer(server):
    reply = ask(server, stream("Le total", finish="length", error=TOKEN_LIMIT))
    assert (reply.status, reply.text, reply.finish_reason, reply.output_tokens) == (
        "truncated",
        "Le total",
        "length",
        10,
    )


@pytest.mark.parametrize(("max_tokens", "status"), [(10, "truncated"), (11, "answered")])
def test_with_no_finish_reason_an_answer_as_long_as_its_cap_is_truncated(server, max_tokens, status):
    server.queue = [stream("a", finish=None)]
    assert send(find_contender("m", server.url, max_tokens=max_tokens)).status == status


@pytest.mark.parametrize(
    ("model", "details", "has_speed"),
    [
        ("m", None, True),
        ("anthropic:m", None, False),
        ("claude-x", None, False),
        ("claude-x", {"reasoning_tokens": 0}, True),
    ],
)
def test_no_speed_where_hidden_thinking_has_no_count_of_its_own(server, model, details, has_speed):
    usage = {"prompt_tokens": 9, "completion_tokens": 40, "completion_tokens_details": details}
    reply = ask(server, stream("mot ", 0.02, *["mot "] * 19, usage=usage), model=model)
    assert (reply.tokens_per_s is not None) == has_speed


def test_no_speed_from_any_server_that_counts_four_times_the_text(server):
    usage = {"prompt_tokens": 9, "completion_tokens": 400}
    assert ask(server, stream("mot ", 0.02, *["mot "] * 99, usage=usage)).tokens_per_s is None
