"""Replies in every shape that providers give them."""

import itertools
import json

import pytest

from banc import Client
from banc.calls import transport
from banc.calls.protocol import SYSTEM
from tests.fake_server import DONE, DROP, USAGE, Script, delta, event, failure, stream, whole


@pytest.fixture
def ask(server):
    def ask(script, text="Bonjour", model="m", **options):
        server.answer = script if callable(script) else lambda request: script
        with Client(model, server.url, **options) as client:
            return client.discuter(text)

    return ask


def test_the_request_follows_the_protocol(ask, server):
    reply = ask("Salut")
    assert (reply.status, reply.text, reply.attempts, reply.departures) == ("answered", "Salut", 1, [])
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body == {
        "model": "m",
        "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Bonjour"}],
        "temperature": 0,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


@pytest.mark.parametrize("chunked", [True, False])
def test_each_timing_is_taken_at_its_own_event(ask, chunked):
    script = stream(0.1, "<thi", "nk>hum</think>\n", 0.1, "4", 0.1, "2", 0.1)
    script.chunked = chunked
    reply = ask(script)
    assert 0.1 <= reply.ttft_s < reply.first_answer_s < reply.last_text_s < reply.latency_s
    assert reply.first_answer_s >= 0.2 and reply.latency_s >= 0.4
    assert reply.tokens_per_s == pytest.approx(9 / (reply.last_text_s - reply.ttft_s))


def test_speed_is_missing_without_usage_or_with_one_chunk(ask):
    assert ask(stream("a", 0.05, "b", usage=None)).tokens_per_s is None
    assert ask(stream("a b c")).tokens_per_s is None


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"completion_tokens": 58, "total_tokens": 68, "completion_tokens_details": {"reasoning_tokens": 47}}, 58),
        ({"completion_tokens": 11, "total_tokens": 109}, 99),
        ({"completion_tokens": 11, "total_tokens": 525, "completion_tokens_details": {"reasoning_tokens": 504}}, 515),
    ],
)
def test_hidden_reasoning_is_billed_but_is_not_speed(ask, usage, billed):
    reply = ask(stream("a", 0.1, "b", usage={"prompt_tokens": 10, **usage}))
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
def test_reasoning_is_kept_apart(ask, steps):
    reply = ask(stream(*steps))
    assert (reply.reasoning, reply.text) == ("hum", "42")


def test_accents_survive_any_chunking(ask):
    text = "Échéance\u2028à\u0085payer : 12 € 🙂"
    raw = b"".join(stream(text).steps).replace(b"\n", b"\r\n")
    assert ask(Script([bytes([byte]) for byte in raw])).text == text


def test_an_emoji_split_between_two_deltas_is_joined(ask):
    halves = [b'data: {"choices":[{"delta":{"content":"\\%s"}}]}\n\n' % half for half in (b"ud83d", b"ude42")]
    assert ask(stream(*halves)).text == "🙂"


@pytest.mark.parametrize(
    "ending",
    [
        [event(choices=[{"delta": {}, "finish_reason": "stop"}], usage=USAGE)],
        [event(choices=[{"delta": {}, "finish_reason": "stop"}], x_groq={"usage": USAGE})],
        [delta(finish="stop"), event(choices=[{"delta": {}, "finish_reason": None}], usage=USAGE)],
        [
            event(choices=[], usage={"prompt_tokens": 100, "completion_tokens": 4}),
            event(usage=USAGE),
            delta(finish="stop"),
        ],
    ],
)
def test_usage_is_read_wherever_it_arrives(ask, ending):
    opening = [b": keep-alive\n\n", event(choices=[]), event(choices=[{"index": 0}])]
    reply = ask(Script([*opening, delta("a"), *ending, DONE]))
    assert (reply.status, reply.input_tokens, reply.output_tokens, reply.cached_tokens) == ("answered", 100, 10, None)


def test_a_server_that_ignores_stream_has_no_first_token(ask):
    body = {"choices": [{"message": {"content": "42", "reasoning": "hum"}, "finish_reason": "stop"}], "usage": USAGE}
    reply = ask(Script([b"\n\n", json.dumps(body, indent=1).encode()]))
    assert (reply.text, reply.reasoning, reply.ttft_s, reply.tokens_per_s) == ("42", "hum", None, None)
    assert reply.latency_s > 0 and reply.departures == ["not streamed"]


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
        (whole({"detail": [{"msg": "too odd", "input": "Our moderation rules"}]}, 400), "error"),
        (stream(), "answered"),
        (stream("a", finish="error"), "error"),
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
def test_status(ask, script, status):
    reply = ask(script)
    assert reply.status == status
    assert status != "error" or (reply.error and reply.latency_s is None and reply.text == "")


def test_the_timeout_bounds_an_answer_that_trickles(ask):
    reply = ask(Script(itertools.cycle([delta("a"), 0.02])), timeout_s=0.5)
    assert (reply.status, reply.finish_reason, reply.attempts) == ("truncated", "time limit", 1)
    assert reply.latency_s >= 0.45 and reply.text.startswith("aa")


@pytest.mark.parametrize(
    "script",
    [
        Script(itertools.cycle([b": ping\n\n", 0.02])),
        Script(itertools.chain([b"HTTP/1.1 200 OK\r\nX: "], itertools.cycle([b"x", 0.02])), status=None),
    ],
)
def test_no_text_by_the_timeout_is_an_error(ask, script):
    reply = ask(script, timeout_s=0.3)
    assert (reply.status, reply.attempts) == ("error", 1) and "timeout_s" in reply.error


def test_a_server_that_lingers_after_its_end_is_not_waited_for(ask):
    reply = ask(Script([*stream("a").steps, 3600], chunked=False), timeout_s=30)
    assert reply.status == "answered" and reply.latency_s < 30


def test_the_size_of_a_reply_is_bounded(ask, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 100_000)
    reply = ask(Script(itertools.repeat(delta("a" * 1000))))
    assert (reply.status, reply.finish_reason) == ("truncated", "size limit") and len(reply.text) < 200_000
    assert ask(Script(itertools.repeat(b"x" * 1000))).status == "error"


@pytest.mark.parametrize(
    ("model", "served", "departures"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", []),
        ("mistral-small-latest", "mistral-small-2506", []),
        ("gemma3", "gemma3:latest", []),
        ("gpt-4o", "gpt-4o-mini", ["answered by gpt-4o-mini"]),
        ("gemma3:4b", "gemma3:12b", ["answered by gemma3:12b"]),
        ("qwen", "/srv/models/smol.gguf", ["answered by smol.gguf"]),
    ],
)
def test_another_model_answering_is_shown(ask, model, served, departures):
    assert ask(stream("a", model=served), model=model).departures == departures


DOCUMENT = "Le salarié pose ses congés deux mois avant la date prévue. " * 400


@pytest.mark.parametrize(
    ("count", "status"),
    [
        (lambda text: len(text) // 4, "answered"),
        (lambda text: 2050, "error"),
        (lambda text: 4096, "error"),
        (lambda text: 4096 + (len(text) - len(DOCUMENT)) // 4, "answered"),
    ],
    ids=["whole", "too low", "stuck", "at the context size by chance"],
)
def test_a_prompt_that_the_server_cut_is_an_error(ask, count, status):
    reply = ask(
        lambda request: stream("a", usage={"prompt_tokens": count(request.text), "completion_tokens": 1}), DOCUMENT
    )
    assert reply.status == status
    assert status == "answered" or "OLLAMA_CONTEXT_LENGTH" in reply.error


def test_the_connection_is_kept(server):
    with Client("m", server.url) as client:
        assert [client.discuter("?").status for _ in range(3)] == ["answered"] * 3
    assert len({request.client_port for request in server.requests}) == 1


def test_a_server_long_silent_at_the_timeout_had_stalled(ask, monkeypatch):
    monkeypatch.setattr("banc.calls.stream.STALL_S", 0.1)
    assert ask(Script([delta("Le"), 60]), timeout_s=1).status == "error"


def test_no_speed_from_a_count_that_holds_unseen_reasoning(ask):
    assert ask(stream("4", 0.05, "2", usage={"prompt_tokens": 9, "completion_tokens": 800})).tokens_per_s is None


def test_a_server_that_rejects_a_longer_prompt_did_not_cut_this_one(ask, server):
    server.queue = [stream("a", usage={"prompt_tokens": 4090, "completion_tokens": 1})]
    assert ask(failure(400, "maximum context length is 4096"), DOCUMENT).status == "answered"
