"""Retries, lasting faults, and the fields that a model rejects."""

import time
from email.utils import formatdate

import pytest

from banc import Client
from banc.calls import client as client_module
from banc.calls.protocol import SYSTEM, WARM_UP
from tests.fake_server import DROP, FakeServer, Script, failure, stream, whole


@pytest.fixture
def waits(monkeypatch, project):
    noted = []
    monkeypatch.setattr(client_module, "RETRY_WAITS_S", (0.5, 1, 2))
    monkeypatch.setattr(client_module.time, "sleep", noted.append)
    return noted


def gemini_429(*details):
    return whole([{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}], 429)


@pytest.mark.parametrize(
    ("script", "expected_waits"),
    [
        (failure(429, "slow down", retry_after="7.5"), [7.5]),
        (failure(429, "slow down", retry_after="7", retry_after_ms="250"), [0.25]),
        (gemini_429({"quotaId": "RequestsPerMinute"}, {"retryDelay": "45.8s"}), [45.8]),
        (failure(402, "in flight", retry_after="1"), [1]),
        (failure(529, "overloaded"), [0.5]),
        (Script([DROP], status=None), []),
    ],
)
def test_a_passing_fault_is_retried_after_the_delay_asked_for(server, waits, script, expected_waits):
    server.queue = [script]
    reply = Client("m", server.url).discuter("?")
    assert (reply.status, reply.attempts, waits) == ("answered", 2, expected_waits)


def test_a_delay_may_be_a_date(server, waits):
    server.queue = [failure(503, "busy", retry_after=formatdate(time.time() + 100, usegmt=True))]
    assert Client("m", server.url).discuter("?").status == "answered"
    assert 60 < waits[0] <= 100


def test_a_wait_never_enters_the_latency(server):
    server.queue = [failure(429, "slow down", retry_after="0.3")]
    reply = Client("m", server.url).discuter("?")
    second_attempt_s = time.monotonic() - server.requests[0].received_at - 0.3
    assert server.requests[1].received_at - server.requests[0].received_at >= 0.3
    assert reply.latency_s <= second_attempt_s


def test_retries_are_bounded(server, waits):
    server.answer = lambda request: failure(500, "boom")
    reply = Client("m", server.url).discuter("?")
    assert (reply.status, reply.attempts, waits) == ("error", 4, [0.5, 1, 2])


@pytest.mark.parametrize(
    ("script", "fix"),
    [
        (failure(401, "Incorrect API key"), "BANC_API_KEY"),
        (whole({"detail": "Invalid credentials"}, 403), "BANC_API_KEY"),
        (whole([{"error": {"code": 400, "message": "API key not valid."}}], 400), "BANC_API_KEY"),
        (failure(404, "model 'm' not found"), "model's name"),
        (whole({"object": "error", "message": "Invalid model: m"}, 400), "model's name"),
        (whole({"error": {"type": "insufficient_quota", "message": "x", "code": None}}, 429), "quota"),
        (gemini_429({"quotaId": "RequestsPerDayPerProject"}, {"retryDelay": "2s"}), "quota"),
        (failure(429, "Limit reached on tokens per day (TPD)", retry_after="9"), "quota"),
        (failure(402, "Insufficient Balance"), "credit"),
        (failure(429, "later", retry_after="3600"), "3600 s"),
        (failure(500, "no", x_should_retry="false"), "server"),
        (failure(500, "the request exceeds the available context size"), "--ctx-size"),
    ],
)
def test_a_lasting_fault_is_not_retried_and_names_its_fix(server, script, fix):
    server.answer = lambda request: script
    reply = Client("m", server.url).discuter("?")
    assert (reply.status, reply.attempts) == ("error", 1) and fix in reply.error


def test_a_dead_server_is_named(project, dead_url):
    reply = Client("m", dead_url).discuter("?")
    assert (reply.status, reply.attempts) == ("error", 1)
    assert dead_url in reply.error and "Start the server" in reply.error


def test_a_server_that_comes_back_is_warmed_up_again(project, monkeypatch):
    closing = stream("a")
    closing.chunked = False
    with FakeServer(lambda request: closing) as first:
        client = Client("m", first.url)
        client.discuter("1")
    restarted = []
    monkeypatch.setattr(client_module.time, "sleep", lambda _: restarted.append(FakeServer(port=first.server_port)))
    reply = client.discuter("2")
    with restarted[0] as second:
        assert reply.status == "answered" and [request.text for request in second.requests] == [WARM_UP, "2"]


MISTRAL_422 = {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"], "input": {"temperature": 0}}]}


@pytest.mark.parametrize(
    ("rejects", "error", "departure"),
    [
        (
            lambda body: "temperature" in body,
            {"param": "temperature", "message": "Unsupported value"},
            "no temperature",
        ),
        (lambda body: "temperature" in body, {"message": "`temperature` is deprecated"}, "no temperature"),
        (lambda body: "stream_options" in body, {"message": MISTRAL_422}, "no stream_options"),
        (lambda body: "top_p" not in body, {"message": "top_p must be 1 when using greedy sampling"}, "top_p 1"),
        (
            lambda body: body.get("max_completion_tokens") != 50,
            {"message": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."},
            "token cap renamed",
        ),
        (
            lambda body: body["messages"] != [{"role": "user", "content": f"{SYSTEM}\n\n?"}],
            {"message": "Developer instruction is not enabled for models/gemma"},
            "system message put in the question",
        ),
    ],
)
def test_a_rejected_field_is_adapted_once(server, rejects, error, departure):
    server.answer = lambda request: whole({"error": error}, 400) if rejects(request.body) else "a"
    client = Client("m", server.url, max_tokens=50)
    replies = [client.discuter("?"), client.discuter("?")]
    assert [(reply.departures, reply.attempts) for reply in replies] == [([departure], 2), ([departure], 1)]


def test_an_adaptation_that_does_not_help_is_not_kept(server):
    server.queue = [failure(400, "our system dislikes this question")] * 2
    client = Client("m", server.url)
    assert client.discuter("1").status == "error"
    assert client.discuter("2").departures == []


def test_the_pause_comes_between_calls(server, waits):
    client = Client("m", server.url, pause_s=30)
    for _ in range(3):
        client.discuter("?")
    assert waits == [30, 30]
