"""The server's trouble is told from the model's, and never enters a score or a latency."""

from pathlib import Path

import pytest

import banc
from banc.calls import client as calls_client
from banc.calls.client import Asker
from banc.calls.cost import Budget, Stop
from banc.calls.request import WARM_UP
from tests.calls.calling import find_contender
from tests.fake_server import DROP, FakeServer, Script, failure, stream, tool_call
from tests.helpers import solve, sums, write_questions


def texts(server):
    return ["warm-up" if request.text == WARM_UP else request.text.split()[2] for request in server.requests]


@pytest.mark.parametrize("trouble", [failure(429, "Slow down"), failure(502, "Bad gateway"), ""])
def test_a_server_that_has_been_answering_is_waited_for(measure, server, capsys, trouble):
    server.queue = ["Paris", "1001", *[trouble] * 11]
    assert measure()["ok"].tolist() == [True] * 4
    assert "waiting" in capsys.readouterr().err


def test_the_waits_that_a_server_asks_for_count_in_the_two_minutes(measure, server, monkeypatch):
    monkeypatch.setattr(calls_client, "PATIENCE_S", 0.015)
    server.queue, server.answer = ["Paris"], lambda request: failure(503, "x", retry_after_ms="20")
    assert measure()["status"].tolist() == ["error", "missing", "missing", "missing"]
    assert texts(server) == ["warm-up", "1", "warm-up"]


@pytest.mark.parametrize("status", [429, 500])
def test_a_question_that_fails_alone_keeps_its_three_retries(measure, server, status):
    server.answer = lambda request: failure(status, "x") if "font 2" in request.text else solve(request)
    assert measure()["status"].tolist() == ["answered", "error", "answered", "answered"]
    assert texts(server).count("2") == 4


def test_a_question_that_brings_the_server_down_does_not_hold_back_the_others(measure, server):
    def crashing(request):
        if "font 2" in request.text:
            server.queue = [failure(502, "Restarting")] * 2
            return failure(502, "Out of memory")
        return solve(request)

    server.answer = crashing
    assert measure()["status"].tolist() == ["answered", "error", "answered", "answered"]
    assert texts(server).count("2") == 4


@pytest.mark.parametrize("status", [503])
def test_a_server_that_never_answered_is_not_waited_for(measure, server, capsys, status):
    server.answer = lambda request: failure(status, "x")
    assert set(measure()["status"]) == {"missing"} and texts(server) == ["warm-up"] * 4
    assert capsys.readouterr().err == ""


def test_the_next_model_and_the_judge_wait_for_the_quota_that_the_first_used_up(measure, server):
    write_questions([sums(1)[0] | {"type": "juge", "attendu": "1001"}])
    server.answer = lambda request: '{"criteria": [{"ok": true}, {"ok": true}]}'
    measure("first")
    server.queue = [*[failure(429, "x")] * 15, "Paris", "1001", *[failure(429, "x")] * 15]
    assert measure("next", judge="judge")["ok"].tolist() == [True] and not server.queue


def test_a_restart_is_warmed_up_before_the_timed_retry(measure, server):
    server.queue = ["Paris", "1001", failure(502, "Bad gateway")]
    measure()
    assert texts(server) == ["warm-up", "1", "2", "warm-up", "2", "3", "4"]


def test_a_connection_that_was_closed_is_tried_again(measure, server):
    server.queue = ["Paris", Script([DROP], status=None)]
    assert measure()["ok"].all() and texts(server) == ["warm-up", "1", "warm-up", "1", "2", "3", "4"]


def test_a_rate_limit_is_not_spent_on_warm_ups(measure, server):
    server.queue = ["Paris", *[failure(429, "x")] * 5]
    measure()
    assert texts(server) == ["warm-up", *["1"] * 4, "warm-up", "1", "2", "3", "4"]


def test_empty_replies_in_an_outage_are_not_stored_as_wrong(measure, server):
    server.queue, server.answer = ["Paris", "1001"], lambda request: ""
    assert measure()["status"].tolist() == ["answered", "missing", "missing", "missing"]
    server.answer = solve
    assert measure()["ok"].tolist() == [True] * 4


@pytest.mark.parametrize("silent_on", ["font 2", "font 2|France"])
def test_a_model_that_is_mute_on_a_question_is_wrong(measure, server, silent_on):
    server.answer = lambda request: "" if any(w in request.text for w in silent_on.split("|")) else solve(request)
    assert measure()["ok"].tolist() == [True, False, True, True]


def test_a_swapped_model_never_shares_a_score(measure, server, capsys):
    server.answer = lambda request: stream(solve(request), model="petit.gguf")
    measure()
    write_questions(sums(6))
    server.answer = lambda request: stream(solve(request), model="grand.gguf")
    for _ in range(2):
        assert measure()["ok"].count() == 4 and server.asked == []
        said = capsys.readouterr().out
        assert "petit.gguf" in said and "grand.gguf" in said and "--out" in said
    assert measure("grand.gguf")["ok"].count() == measure(out="results/neuf")["ok"].count() == 6


def test_a_model_swapped_during_an_outage_stops_the_run(measure, server):
    server.queue = [stream(text, model="petit") for text in ("Paris", "1001")] + [failure(502, "x")]
    server.answer = lambda request: stream(solve(request), model="grand")
    assert measure()["status"].tolist() == ["answered", "error", "missing", "missing"]


def test_a_router_may_give_each_question_to_another_model(measure, server):
    server.answer = lambda request: stream(solve(request), model=f"choix-{solve(request)}")
    measure()
    write_questions(sums(6))
    assert measure()["ok"].count() == 6


@pytest.mark.parametrize(("longer_tokens", "status"), [(2100, "answered"), (2048, "error")])
def test_an_answer_is_kept_when_the_cap_falls_on_the_check_for_a_cut_prompt(measure, server, longer_tokens, status):
    def counting(request):
        tokens = longer_tokens if "Fin du message" in request.text else 2048
        return stream(solve(request), usage={"prompt_tokens": tokens, "completion_tokens": 2})

    write_questions(sums(1))
    server.answer = counting
    kept = measure(max_calls=2).iloc[0]
    assert (kept["ok"], kept["doubtful"]) == (True, True) and kept["departures"]
    checked = measure().iloc[0]
    assert (checked["status"], checked["doubtful"], len(server.requests)) == (status, False, 3)
    assert banc.load_results()["status"][0] == status


def test_a_client_tries_three_more_times_and_gives_a_reply(project):
    with FakeServer(lambda request: failure(500, "x")) as server, banc.Client("m", server.url) as client:
        reply = client.discuter("Bonjour")
    assert (reply.status, reply.attempts, len(server.requests)) == ("error", 4, 4) and "HTTP 500" in reply.error
    assert not Path("results").exists()


def test_a_stop_carries_a_reply_only_for_a_question_that_was_sent(server):
    server.queue = [failure(402, "Insufficient Balance")]
    asker, replies = Asker(find_contender("m", server.url), Budget(max_calls=1)), []
    for text in ("sent", "never sent"):
        with pytest.raises(Stop) as stop:
            asker.ask(asker.contender.ask(text))
        replies.append(stop.value.reply)
    assert replies[0].fault.code == "quota" and replies[1] is None and server.asked == ["sent"]


@pytest.mark.parametrize(("steps", "status"), [([tool_call("f", "{}")], "answered"), ([], "error")])
def test_a_long_prompt_with_no_usage_is_cut_only_if_nothing_came(server, steps, status):
    server.answer = lambda request: stream(*steps, usage=None)
    with banc.Client("m", server.url) as client:
        assert client.discuter("Voici une longue question. " * 100).status == status


def test_a_server_that_is_busy_from_the_start_is_waited_for(measure, server):
    server.queue = [failure(429, "x")] * 10
    assert measure()["ok"].all()


@pytest.mark.parametrize(
    ("troubles", "retries"),
    [
        ([], 0),
        ([failure(504, "x"), "Paris", failure(504, "x"), "Paris"], 2),
        (["", "Paris"], 1),
        ([failure(429, "x"), failure(400, "temperature is not supported")], 0),
        ([failure(429, "x"), failure(504, "x"), "Paris"], 1),
    ],
)
def test_retries_are_the_failures_that_were_neither_a_rate_limit_nor_cured(server, troubles, retries):
    server.queue = ["Paris", *troubles, "42"]
    asker = Asker(find_contender("m", server.url), Budget())
    asker.warm_up()
    reply = asker.ask(asker.contender.ask("?"))
    assert (reply.text, reply.retries) == ("42", retries)
