"""Parallel calls, which never enter a latency."""

import itertools
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import banc
from banc.calls import client as calls_client
from tests.fake_server import Script, failure
from tests.helpers import solve, sums, write_questions


class Crowd:
    """Answers after a moment, and notes how many requests each one met."""

    def __init__(self, most=1000):
        self.most, self.inside, self.met, self.lock = most, set(), Counter(), threading.Lock()

    def __call__(self, request):
        name = request.body["model"], request.text
        with self.lock:
            if len(self.inside) >= self.most:
                return failure(429, "Too many at once")
            self.inside.add(name)
            for other in self.inside:
                self.met[other] = max(self.met[other], len(self.inside))
        time.sleep(0.01)
        with self.lock:
            self.inside.discard(name)
        return solve(request)


def test_only_requests_that_had_the_server_to_themselves_are_alone(measure, server):
    write_questions(sums(80))
    server.answer = crowd = Crowd()
    first, second = measure(concurrency=8), measure("other", concurrency=4)
    assert first["ok"].all() and first["alone"].sum() == 30 and first["alone"].equals(second["alone"])
    assert {crowd.met["m", text] for text in first.query("alone")["question"]} == {1}
    assert 1 < max(crowd.met.values()) <= 8


def test_a_rate_limit_slows_the_calls_and_fails_none(measure, server):
    write_questions(sums(90))
    server.answer = Crowd(most=2)
    assert measure(concurrency=16)["ok"].tolist() == [True] * 90
    assert len(server.asked) < 90 + 40


@pytest.mark.parametrize("rejected", [70, 80, 90, 100])
def test_a_window_of_rate_limits_fails_no_parallel_question(measure, server, monkeypatch, rejected):
    monkeypatch.setattr(calls_client, "OUTAGE_WAITS_S", (0.005,) * 100)
    write_questions(sums(50))
    numbers = itertools.count(-35)
    server.answer = lambda request: failure(429, "x") if 0 <= next(numbers) < rejected else solve(request)
    assert measure(concurrency=8)["ok"].tolist() == [True] * 50


def test_threads_share_one_patience_with_a_server_that_stays_busy(measure, server, capsys, monkeypatch):
    monkeypatch.setattr(calls_client, "OUTAGE_WAITS_S", (0.02,) * 12)
    write_questions(sums(50))
    server.queue, server.answer = ["Paris"] * 35, lambda request: failure(429, "x")
    assert measure(concurrency=8)["ok"].count() == 34
    assert capsys.readouterr().err.count("waiting") == len(calls_client.OUTAGE_WAITS_S)


def test_threads_share_a_client(server):
    server.answer = Crowd()
    with banc.Client("m", server.url) as client, ThreadPoolExecutor(16) as pool:
        replies = pool.map(client.discuter, [question["question"] for question in sums(64)])
        assert [reply.text for reply in replies] == [str(1001 + number) for number in range(64)]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_loses_only_the_calls_in_flight(measure, server, stop):
    write_questions(sums(60))
    all_stuck = threading.Barrier(5, timeout=60)
    numbers = iter(range(1000))
    server.answer = lambda request: solve(request) if next(numbers) <= 40 else (all_stuck.wait(), Script([60]))[1]
    program = f"import banc; banc.measure('m', base_url={server.url!r}, concurrency=4)"
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as process:
        all_stuck.wait()
        process.send_signal(getattr(signal, stop))
    assert banc.load_results()["status"].value_counts().to_dict() == {"answered": 40, "missing": 20}
    server.answer = solve
    assert measure(concurrency=4)["ok"].all() and len(server.asked) == 20
