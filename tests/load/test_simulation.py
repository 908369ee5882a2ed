"""Driving the users. A cap on calls ends most steps here, so that no test depends on the machine's speed."""

import _thread
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

import banc
from banc import BancError
from banc.calls.request import SYSTEM, WARM_UP
from tests.fake_server import DROP, Script, failure, stream
from tests.helpers import solve, sums, write_questions


@pytest.fixture
def load(server):
    write_questions(sums(4))
    return lambda **options: banc.measure_load("m", base_url=server.url, **{"users": 1, "duration_s": 60} | options)


def test_users_ask_at_once_and_those_in_flight_at_the_end_count(load, server):
    together = threading.Barrier(6)

    def answer(request):
        if request.text != WARM_UP:
            together.wait(30)
            time.sleep(1)
        return solve(request)

    server.answer = answer
    df = load(users=[6], duration_s=1)
    assert sorted(df["user"]) == [1, 2, 3, 4, 5, 6] and df["ok"].all() and (df["ended_s"] > 1).all()
    assert df["is_complete"].all() and not df["capped"].any()


def test_the_wait_and_the_first_token_include_the_retries(load, server):
    server.queue = ["Paris", failure(429, "Busy", retry_after_ms="200"), stream(0.02, "10", 0.05, "01")]
    row = load(max_calls=3).iloc[0]
    assert (row.status, row.rejections, row.attempts) == ("answered", 1, 2)
    assert row.wait_s >= row.latency_s + 0.2 and 0.2 < row.ttft_s < row.wait_s


def test_every_failure_is_a_row(load, server):
    busy = failure(429, "Busy")
    server.queue = ["Paris", *[busy] * 4, *[Script([DROP], status=None)] * 4, failure(400, "No"), "0", busy, busy]
    df = load(max_calls=13)  # the cap falls on the retries of the last
    assert list(df["status"]) == ["error", "error", "error", "answered", "error"]
    assert list(df["rejections"]) == [4, 0, 0, 0, 2] and df["wait_s"].notna().all() and df["ok"].count() == 1


def test_a_server_that_goes_away_gives_rows(load, server):
    def answer(request):
        if request.text != WARM_UP:
            server.server_close()
            return Script([DROP], status=None)
        return "Paris"

    server.answer = answer
    df = load(max_calls=9)
    assert len(df) == 2 and df["reason"].str.contains("no connection").all() and df["wait_s"].notna().all()


def test_a_test_with_no_answer_is_incomplete(load, server):
    server.queue, server.answer = ["Paris"], lambda request: failure(400, "No")
    df = load(duration_s=0.01)
    assert not df["capped"].any() and not df["is_complete"].all()


def test_a_fatal_fault_ends_the_test_and_keeps_its_rows(load, server):
    server.queue = ["Paris", "1", failure(401, "Revoked")]
    df = load(users=[1, 5])
    assert list(df["status"]) == ["answered", "error"] and len(server.requests) == 3
    assert "Revoked" in df["stop"][0] and not df["is_complete"].all()


def test_an_interrupt_keeps_the_rows(load, server):
    def answer(request):
        if len(server.requests) == 8:
            _thread.interrupt_main()
        return solve(request)

    server.answer = answer
    with pytest.raises(KeyboardInterrupt):
        load(users=2)
    assert len(pd.read_json(next(Path("results/questions").glob("load-*.jsonl")), lines=True)) >= 4


def test_no_prompt_shares_more_than_the_system_message_with_another(load, server):
    load(max_calls=10)
    load(max_calls=10)
    sent = [request.body["messages"] for request in server.requests if request.text != WARM_UP]
    systems = [messages[0]["content"] for messages in sent]
    assert len(set(systems)) == 18 and all(system.startswith(SYSTEM) for system in systems)
    assert set(server.asked) == {question["question"] for question in sums(4)}


def test_the_run_is_left_alone_and_its_reviews_count(load, server):
    before = banc.measure("m", base_url=server.url)
    journals = {path: path.read_bytes() for path in Path("results/questions/answers").iterdir()}
    server.answer = lambda request: "Je ne sais pas."
    with pytest.warns(UserWarning, match="no stored answer"):
        banc.record_review("q2", "Je ne sais pas.", True)
    df = load(max_calls=5)
    assert list(df[df["ok"]]["id"]) == ["q2"] and len(df) == 4
    assert list(pd.read_json(df["file"][0], lines=True)["id"]) == list(df["id"])
    assert journals == {path: path.read_bytes() for path in Path("results/questions/answers").iterdir()}
    assert banc.load_results().equals(before)


def test_the_default_cap_is_shared_between_the_steps(load, server, monkeypatch):
    monkeypatch.setattr("banc.load.LOAD_CALLS", 61)
    df = load(users=[4, 1, 2, 2])
    sizes = df.groupby("users", sort=False).size()
    assert list(sizes.index) == [1, 2, 4] and sizes.between(15, 22).all() and len(server.requests) == 61
    assert df["capped"].all() and not df["is_complete"].all()


def test_a_budget_holds_and_keeps_no_user_waiting(load, server):
    with pytest.raises(BancError, match="no price is known"):
        load(budget=1)
    Path("banc.toml").write_text('[models.m]\ninput_price = 0\noutput_price = 1000\ncurrency = "EUR"')
    assert 0.3 < load(users=[1, 3], budget=0.5).cost.sum() <= 0.5 and len(server.requests) <= 50

    together = threading.Barrier(3)
    server.queue, server.answer = ["Paris"], lambda request: str(together.wait(10))
    assert list(load(users=3, budget=20, max_calls=13)["status"]) == ["answered"] * 12


def test_a_cut_prompt_is_no_answer_and_an_open_question_has_no_verdict(load):
    long, open_ = sums(2)
    write_questions([long | {"question": "mot " * 900}, open_ | {"type": "juge", "attendu": "Mille deux."}])
    df = load(max_calls=3).sort_values("id")
    assert list(df["status"]) == ["error", "answered"] and df["ok"].isna().all()


def test_a_function_takes_load_too(project):
    df = banc.measure_load(lambda text: "1001", sums(1), users=[2], max_calls=7)
    assert list(df["ok"]) == [True] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"users": []}, "users is empty"),
        ({"users": [5, 0]}, "from 1 to 1000"),
        ({"duration": 5}, "duration_s"),
        ({"max_calls": 0}, "no question could be sent"),
    ],
)
def test_bad_input_sends_nothing(load, server, options, message):
    with pytest.raises(BancError, match=message):
        load(**options)
    assert not server.requests


def test_a_wrong_address_is_said_at_once(project, dead_url):
    with pytest.raises(BancError, match="no connection"):
        banc.measure_load("m", sums(1), base_url=dead_url)
    assert not list(Path().rglob("load-*"))
