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
from banc.runs.rows import timed_sample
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


@pytest.mark.parametrize(("questions", "categories", "timed"), [(20, 1, 20), (99, 1, 30), (100, 5, 50), (900, 30, 150)])
def test_the_timed_sample_is_the_same_in_any_order(questions, categories, timed):
    loaded = banc.load_questions(sums(questions, categories))
    chosen = timed_sample(loaded)
    assert len(chosen) == timed and chosen == timed_sample(loaded[::-1])
    assert len(set(Counter(question.categorie for question in loaded if question.id in chosen).values())) == 1


def test_the_waits_stand_for_the_whole_set_and_small_categories_get_a_point(measure):
    write_questions([each | {"categorie": f"lent{n % 3}" if n < 30 else "vite"} for n, each in enumerate(sums(200))])
    df = measure(concurrency=8, repeats=2)
    assert df[df["timed"]]["categorie"].value_counts().to_dict() == {"vite": 34, "lent0": 2, "lent1": 2, "lent2": 2}
    assert df.groupby("categorie")["alone"].sum().min() == 5
    assert df[df["timed"]]["latency_s"].median() == banc.summarize(df)["latency_median_s"][0]
    assert banc.load_results().equals(df) and measure("one at a time")["timed"].all()


def test_renaming_the_ids_keeps_the_waits(measure):
    write_questions(sums(200))
    timed = measure(concurrency=8)["timed"]
    write_questions([each | {"id": f"T-{each['id']}"} for each in sums(200)])
    assert timed.sum() == 30 and banc.load_results()["timed"].equals(timed)


def test_new_categories_leave_a_model_its_waits(measure):
    write_questions(sums(100))
    measure(concurrency=8)
    write_questions(sums(100) + [each | {"categorie": "neuve"} for each in sums(150)[100:]])
    assert banc.load_results()["timed"].sum() == 30
    write_questions(sums(100, categories=10))
    assert banc.load_results()["timed"].sum() >= 10


def test_with_more_categories_than_the_sample_holds_it_is_timed_whole(measure):
    write_questions(sums(320, categories=160))
    assert measure(concurrency=8)["timed"].sum() == 150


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


def test_jobs_side_by_side_on_one_server_give_no_false_latency(measure, server):
    write_questions(sums(10))
    together = threading.Barrier(2, timeout=30)
    server.answer = lambda request: (together.wait(), time.sleep(0.1), solve(request))[-1]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda model: banc.measure(model, base_url=server.url), "ab"))
    server.answer = solve
    measure("c")
    df = banc.load_results()
    assert df["ok"].all() and df.groupby("model")["alone"].sum().to_dict() == {"a": 0, "b": 0, "c": 10}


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
