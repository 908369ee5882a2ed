"""The waits come from answers that had the server to themselves: all of them, or a sample fixed in advance."""

import itertools
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import banc
from banc.calls.request import Contender
from banc.runs import turns
from banc.runs.sample import draw_sample
from tests.fake_server import FakeServer, Script, failure, stream
from tests.helpers import solve, sums, write_questions


def ids(df, column="timed"):
    return set(df.loc[df[column], "id"])


@pytest.mark.parametrize(("questions", "categories", "timed"), [(20, 1, 20), (99, 1, 30), (100, 5, 50), (900, 30, 150)])
def test_the_sample_is_the_same_in_any_order(questions, categories, timed):
    requests = list(map(Contender("m", "", "m").request, banc.load_questions(sums(questions, categories))))
    sample = draw_sample(requests)
    assert len(sample.timed) == timed and sample == draw_sample(requests[::-1])
    assert len(set(Counter(each.question.categorie for each in requests if each.key in sample.timed).values())) == 1


def test_the_waits_stand_for_the_whole_set_and_small_categories_get_a_point(measure):
    write_questions([each | {"categorie": f"lent{n % 3}" if n < 30 else "vite"} for n, each in enumerate(sums(200))])
    df = measure(concurrency=8, repeats=2)
    assert df[df["timed"]]["categorie"].value_counts().to_dict() == {"vite": 34, "lent0": 2, "lent1": 2, "lent2": 2}
    assert df.groupby("categorie")["alone"].sum().min() == 5 and df["alone"].equals(df["preselected"])
    assert df[df["timed"]]["latency_s"].median() == banc.summarize(df)["latency_median_s"][0]
    assert banc.load_results().equals(df) and measure("one at a time")["timed"].all()


def test_what_was_asked_alone_before_a_stop_does_not_join_the_sample(measure):
    write_questions(sums(120))
    measure(max_calls=61)
    resumed, at_once = measure(concurrency=8), measure("autre", concurrency=8)
    assert resumed["alone"].sum() > 60 and ids(resumed) == ids(at_once) and len(ids(resumed)) == 30
    assert banc.summarize(resumed.drop(columns="timed"))["timed"][0] == 30


def test_new_ids_and_categories_keep_the_sample_and_ask_nothing(measure, server):
    write_questions(sums(100))
    timed = measure(concurrency=8)["timed"]
    write_questions([each | {"id": f"T-{each['id']}"} for each in sums(100, categories=10)])
    assert timed.sum() == 30 and banc.load_results()["timed"].equals(timed)
    assert measure(concurrency=8)["timed"].equals(timed) and server.requests == []
    write_questions(sums(150))
    assert banc.load_results()["timed"].sum() == 30


def test_errors_refusals_and_empty_replies_leave_the_sample_and_nothing_replaces_them(measure, server):
    write_questions(sums(60))
    sampled = measure("autre", concurrency=4).query("sampled")["question"]
    mishaps = dict(zip(sampled, [failure(400, "no"), stream("", finish="content_filter"), ""], strict=False))
    server.answer = lambda request: mishaps.get(request.text, solve(request))
    df = measure(concurrency=4)
    assert (df["sampled"].sum(), df["timed"].sum()) == (30, 27)


def test_a_sample_that_was_not_alone_gives_no_wait_until_it_is_asked_for_its_time(measure, server, monkeypatch):
    write_questions(sums(10))
    together = threading.Barrier(2, timeout=30)
    server.answer = lambda request: (together.wait(), time.sleep(0.02), solve(request))[-1]
    with monkeypatch.context() as two_computers, ThreadPoolExecutor() as pool:
        two_computers.setattr("banc.runs.asking.turn", lambda contender: turns.turn(replace(contender, address="")))
        list(pool.map(lambda model: banc.measure(model, base_url=server.url), "ab"))
    df = banc.load_results()
    assert df["ok"].all() and df["sampled"].all() and not df["timed"].any()
    server.answer = lambda request: "0"
    for model in "ab":
        again = measure(model)
        assert len(server.asked) == 10 and again["ok"].all() and again["timed"].all()
        assert measure(model).equals(again) and server.requests == []


def test_jobs_take_turns_on_this_computer_whatever_their_folder(measure, server, capsys):
    inside, most = [], []

    def answer(request):
        inside.append(request)
        most.append(len(inside))
        time.sleep(0.3)
        inside.pop()
        return solve(request)

    server.answer = answer
    with FakeServer(answer) as other, ThreadPoolExecutor() as pool:
        jobs = [("a", "questions.json", "un", server.url), ("b", "questions.json", "deux", other.url)]
        tables = list(pool.map(lambda job: banc.measure(*job), jobs))
    assert set(most) == {1} and all(df["timed"].all() for df in tables)
    assert "waiting for its turn on this computer, where another job is calling" in capsys.readouterr().out


def test_a_killed_job_frees_its_turn_and_a_function_takes_none(measure, server):
    is_stuck = threading.Event()
    server.queue, server.answer = ["Paris"], lambda request: is_stuck.set() or Script([60])
    program = f"import banc; banc.measure('m', base_url={server.url!r}, out='ailleurs')"
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        assert is_stuck.wait(60)
        server.answer = solve
        with banc.Client("m", server.url) as client:
            assert banc.measure(lambda text: client.discuter(text).text)["ok"].all()
        process.kill()
    assert measure()["ok"].all()


@pytest.mark.parametrize(
    ("provider", "address", "server", "takes_turns"),
    [
        ("local", "embedded", turns.THIS_COMPUTER, True),
        ("ollama", "http://localhost:11434/v1", turns.THIS_COMPUTER, True),
        (None, "http://[::1]:8000/v1", turns.THIS_COMPUTER, True),
        ("openai", "https://passerelle.test:4000/v1", "passerelle.test", True),
        ("mistral", "https://api.mistral.ai/v1", "api.mistral.ai", False),
        ("azure", "https://ressource.openai.azure.com/openai/v1", "ressource.openai.azure.com", False),
        (None, "rag.py:repondre", None, False),
    ],
)
def test_which_server_a_model_is_on(provider, address, server, takes_turns):
    contender = Contender("m", address, "m", provider=provider)
    assert turns.server_of(contender) == server and bool(turns._shared_server(contender)) == takes_turns


def test_retried_calls_are_marked_but_not_for_a_rate_limit(measure, server):
    server.queue = [
        "Paris",
        failure(504, "x"),
        "Paris",
        "1001",
        failure(429, "x"),
        "1002",
        failure(400, "context length"),
    ]
    df = measure()
    assert df["retried"].tolist() == [True, False, False, False]
    assert df["lasting_error"].tolist() == [False, False, True, False]


def test_a_rerun_does_not_erase_the_failures_and_any_rejected_question_is_a_lasting_one(measure, server):
    faults = {"font 1": failure(504, "x"), "font 2": failure(400, "Trop de jetons.")}
    server.answer = lambda request: faults.get(request.text[8:14]) or solve(request)
    assert measure()["lasting_error"].tolist() == [False, True, False, False]
    server.answer = solve
    assert measure()["retried"].tolist() == [True, False, False, False]


def test_jobs_run_where_the_home_folder_cannot_be_written(measure, project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "questions.json/state"))
    assert measure()["ok"].all()


def test_one_rerun_asks_the_empty_replies_again(measure, server):
    tries = {"font 1": itertools.chain(["", ""], itertools.repeat("1001")), "font 2": itertools.repeat("")}
    server.answer = lambda request: next(tries.get(request.text[8:14], iter([solve(request)])))
    first = measure()
    assert first["ok"].tolist() == [False, False, True, True] and not first["retried"].any()
    second = measure()
    assert second["ok"].tolist() == [True, False, True, True] and second["retried"].tolist() == [
        True,
        True,
        False,
        False,
    ]
    assert measure().equals(second) and server.requests == []
