"""What changed since earlier runs, and the gate on it."""

import shutil

import pytest

import banc
from banc.report import export
from tests.fake_server import FakeServer, failure, stream
from tests.helpers import solve, sums, write_questions


def wrong_on(*numbers):
    return lambda request: "0" if any(f"font {number} +" in request.text for number in numbers) else solve(request)


def test_what_broke_is_kept_apart_from_edits_and_failures(server, measure):
    questions = sums(6)
    write_questions(questions)
    server.answer = wrong_on(1)
    measure("a", out="before")
    questions[3]["attendu"] = 5
    write_questions(questions)
    server.answer = lambda request: failure(400, "No") if "font 3 +" in request.text else wrong_on(2)(request)
    measure("a")
    measure("new")
    run = banc.open_run()
    since = run.decide(run.df.replace({"model": {"a": "renamed"}}), baseline="before").baseline
    assert since.by_question[["id", "change", "answer_before", "answer"]].to_numpy().tolist() == [
        ["q2", "broke", "1002", "0"],
        ["q3", "failed", "1003", ""],
        ["q4", "edited", "1004", "1004"],
        ["q1", "fixed", "0", "1001"],
    ]
    figures = since.by_model.set_index("model")
    assert list(figures.loc["renamed", ["questions", "accuracy_before", "accuracy", "broke"]]) == [4, 0.75, 0.75, 1]
    assert list(figures.loc["new", ["questions", "broke"]]) == [0, 0]


def test_changes_start_with_the_model_that_fell_most(server, measure):
    for model in ("a", "z"):
        measure(model, out="before")
    for model, wrong in {"a": (1, 2), "z": (3,)}.items():
        server.answer = wrong_on(*wrong)
        measure(model)
    changes = banc.open_run().decide(baseline="before").baseline.by_question
    assert changes[["model", "attendu"]].to_numpy().tolist() == [["a", 1001], ["a", 1002], ["z", 1003]]


@pytest.fixture
def fallen(server, measure):
    """Production falls from 100 % to 75 %, at a new address, while the fallback stays right."""
    with FakeServer(solve) as old_server:
        measure("production", out="results/week1", base_url=old_server.url)
    measure("fallback", out="results/week2")
    server.answer = wrong_on(1)
    measure("production", out="results/week2")
    return banc.open_run("results/week2")


def test_max_drop_fails_even_when_another_model_meets_the_limits(fallen):
    decision = fallen.decide(baseline="results/week1", max_drop=0.05, min_accuracy=0.9)
    assert (decision.model, decision.status) == ("fallback", 1) and "production" in decision.cause
    assert "results/week1" in decision.text and "production fell from 100 % to 75 %, on 4 questions" in decision.text
    assert fallen.decide(baseline="results/week1", max_drop=0.25).status == 0
    with pytest.raises(banc.BancError, match="max_drop needs"):
        fallen.decide(max_drop=0.05)


def test_a_fall_that_hangs_on_a_doubtful_verdict_is_said_to(server, measure):
    measure(out="before")
    server.queue = ["Paris", stream("Voyons", finish="length")]
    measure()
    decision = banc.open_run().decide(baseline="before", max_drop=0.05)
    assert (decision.status, decision.doubts_change) == (1, "gate")


def test_the_latest_of_several_baselines_counts_and_all_give_the_trend(fallen, measure):
    measure("production", out="results/week3")
    baselines = [f"results/week{n}" for n in (2, 3, 1)]
    decision = banc.open_run("results/week3").decide(baseline=baselines, max_drop=0, models=["production"])
    assert (decision.status, decision.baseline.name) == (0, "results/week2")
    assert list(decision.baseline.history["accuracy"]) == [1, 0.75, 0.75]
    with pytest.raises(banc.BancError, match="its own baseline"):
        fallen.decide(baseline="results/week2")


def test_a_run_remembers_its_baseline_until_none(fallen):
    def reported(**options):
        decision = fallen.decide(**options)
        export(decision)
        return decision.baseline and decision.baseline.name

    assert [reported(baseline="results/week1"), reported()] == ["results/week1"] * 2
    assert [reported(baseline="none"), reported()] == [None, None]
    reported(baseline="results/week1")
    shutil.rmtree("results/week1")
    assert reported() is None


def test_an_edited_or_a_new_question_does_not_bend_the_trend(server, measure):
    for week in ("week1", "week2"):
        measure(out=week)
    questions = sums(5)
    questions[0]["attendu"] = questions[4]["attendu"] = 5
    write_questions(questions)
    measure()
    history = banc.open_run().decide(baseline=["week1", "week2"]).baseline.history
    assert history[["accuracy", "questions"]].to_numpy().tolist() == [[1, 3]] * 3


@pytest.mark.parametrize("is_tried", [False, True])
def test_max_drop_does_not_pass_a_model_that_is_gone(server, measure, is_tried):
    measure("production", out="before")
    measure("fallback", out="before")
    fallback = measure("fallback")["contender"][0]
    if is_tried:
        server.answer = lambda request: failure(404, "No such model")
        measure("production")
    run, gate = banc.open_run(), {"baseline": "before", "max_drop": 0.05}
    decision = run.decide(**gate)
    assert decision.status == 3 and "production" in decision.cause and ") for production." in decision.text
    spared = [{"baseline": "before"}, gate | {"models": ["fallback"]}, gate | {"measured": [fallback]}]
    assert [run.decide(**options).status for options in spared] == [0, 0, 0]


def test_a_baseline_with_nothing_in_common_is_said_to_be_so(fallen, measure):
    measure("other", out="results/week3")
    decision = banc.open_run("results/week3").decide(baseline="results/week1", max_drop=0.05, models=["other"])
    assert "Nothing can be compared" in decision.text and decision.status == 3
