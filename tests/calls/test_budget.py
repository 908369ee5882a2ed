"""A budget holds, whatever the length of the answers."""

import itertools
import threading
from pathlib import Path

import pytest

import banc
from banc.calls.reply import estimated_tokens
from tests.fake_server import failure, stream
from tests.helpers import measured, solve, sums, write_questions


def price(per_million):
    Path("banc.toml").write_text(f'[models.m]\ninput_price = 0\noutput_price = {per_million}\ncurrency = "EUR"')


def writing(tokens, billed):
    """A model that writes so many tokens on question 2, unless a cap stops it."""

    def answer(request):
        wanted = tokens if "font 2 " in request.text else 10
        written = min(wanted, request.body.get("max_tokens", wanted))
        billed.append(written)
        usage = {"prompt_tokens": 30, "completion_tokens": written}
        return stream(solve(request), finish="length" if written < wanted else "stop", usage=usage)

    return answer


def test_a_budget_stops_before_it_is_passed(measure, server, capsys):
    price(100_000)  # 1 EUR a call
    run = measured("m", base_url=server.url, budget=3.5)
    assert run.df["ok"].count() == 2 and len(server.requests) == 3 and run.facts["spent"] == pytest.approx(3)
    assert "over the budget" in capsys.readouterr().out
    assert measure(budget=3)["ok"].count() == 4


def test_one_long_answer_is_cut_at_the_budget_and_asked_again(measure, server):
    price(10)
    server.answer = writing(30_000, billed := [])
    cut = measure(budget=0.05).iloc[1]
    assert 10 * sum(billed) / 1e6 <= 0.05
    assert (cut["status"], cut["ungraded"]) == ("truncated", "budget") and banc.load_results()["ok"].count() == 1
    assert measure(budget=100)["ok"].tolist() == [True] * 4 and len(server.asked) == 3
    assert all("max_tokens" not in request.body for request in server.requests)


def test_a_cap_above_the_models_own_limit_is_lowered(measure, server):
    price(10)
    too_large = failure(400, "max_tokens is too large: this model supports at most 16384 completion tokens")
    server.answer = lambda r: (
        too_large if r.body.get("max_tokens", r.body.get("max_completion_tokens")) > 16_384 else solve(r)
    )
    df = measure(budget=1)
    assert df["ok"].tolist() == [True] * 4 and len(server.asked) == 4 and set(df["departures"]) == {""}


def caps(server):
    return [request.body.get("max_tokens") for request in server.requests]


@pytest.mark.parametrize("retry_after", ["0.001", "86400"])
def test_a_cap_that_a_quota_counts_is_lowered(measure, server, retry_after):
    price(15)
    over = failure(429, "Requests have exceeded token rate limit of your tier.", retry_after=retry_after)
    server.answer = lambda request: over if request.body["max_tokens"] > 10_000 else solve(request)
    assert measure(budget=1)["ok"].tolist() == [True] * 4 and len(server.asked) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "Token rate limit"), ({"max_tokens": 9000}, "Token rate limit"), ({"budget": 1}, "requests per min (RPM)")],
)
def test_a_rate_limit_that_no_cap_of_ours_causes_lowers_none(measure, server, options, words):
    price(15)
    server.queue = [failure(429, words)]
    assert measure(**options)["ok"].all() and caps(server)[0] == caps(server)[1]


def affording(tokens, answer):
    words = (
        f"Use fewer max_tokens. You requested up to 16384 tokens, but can only afford {tokens}. See the monthly limit."
    )
    return lambda request: failure(402, words) if request.body.get("max_tokens", 16_384) > tokens else answer(request)


@pytest.mark.parametrize("options", [{}, {"budget": 1}, {"max_tokens": 5000}])
def test_little_credit_lowers_the_cap_and_an_answer_that_it_cuts_is_not_graded(measure, server, options):
    price(15)
    server.answer = affording(500, writing(3000, []))
    df = measure(**options)
    assert df["ok"].count() == df["ok"].sum() == 3 and df["ungraded"][1] == "budget"
    server.answer = solve
    assert measure(**options)["ok"].all() and len(server.asked) == 1


def test_a_credit_that_affords_nothing_is_spent(server):
    server.answer = affording(0, solve)
    with banc.Client("m", server.url) as client:
        assert "credit is spent" in client.discuter("?").error and len(server.requests) == 1


def test_a_budget_holds_on_a_ledger(measure, server):
    Path("banc.toml").write_text('[models.m]\ninput_price = 1\noutput_price = 1\ncurrency = "EUR"')
    ledger = "15/01/2027;411000;1234,56\n" * 1000  # a token for each character
    write_questions([{"question": f"{ledger}Total {number} ?", "attendu": 1} for number in range(3)])
    server.answer = lambda request: stream("1", usage={"prompt_tokens": len(request.text), "completion_tokens": 1})
    assert 0.026 < measured("m", base_url=server.url, budget=0.045).facts["spent"] <= 0.045
    assert (estimated_tokens(ledger), estimated_tokens("Bonjour à tous.")) == (26_000, 5)


def test_answers_with_no_usage_count_in_the_budget(measure, server):
    price(1000)
    server.answer = lambda request: stream("mot " * 750, usage=None)  # about 1 EUR
    df = measure(budget=3.5)
    assert len(server.requests) == 3 and df["cost_estimated"].sum() == 2 and df["cost"][0] == pytest.approx(1, 0.3)


def test_a_stream_that_fails_counts_in_the_budget(measure, server):
    price(100_000)
    server.answer = lambda request: stream("a", error={"message": "late"})
    assert measured("m", base_url=server.url, budget=2.5).facts["spent"] <= 2.5 and len(server.requests) == 2


@pytest.mark.parametrize("cap", [{"max_calls": 50}, {"budget": 0.05}])
def test_caps_hold_across_threads(measure, server, cap):
    price(100)
    write_questions(sums(100))
    server.answer = lambda request: stream(0.005, solve(request))  # 0.001 EUR a call
    df = measure(concurrency=8, **cap)
    assert len(server.requests) == 50 and df["ok"].count() == 49


def test_a_budget_that_pays_for_every_thread_holds_none_back(measure, server):
    price(10)
    write_questions(sums(42))
    together, numbers = threading.Barrier(4, timeout=30), itertools.count()
    server.answer = lambda request: (next(numbers) > 30 and together.wait(), solve(request))[1]
    assert measure(concurrency=4, budget=1)["ok"].count() == 42 and not together.broken
