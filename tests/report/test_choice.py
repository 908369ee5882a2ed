"""The recommendation, and the tables behind it."""

import numpy as np
import pandas as pd
import pytest

from banc import BancError, report
from banc.report import Limits, recommend
from tests.helpers import results


def score(right, total=15):
    return "1" * right + "0" * (total - right)


def test_a_fast_9_is_never_recommended_over_a_14():
    choice = recommend(results(fast=(score(9), 0.1), good=(score(14), 5)))
    assert (choice.model, choice.proven) == ("good", False)
    assert "only observed" in choice.text and "2026-03-02" in choice.text


def test_the_faster_model_wins_on_an_equal_score():
    assert recommend(results(slow=(score(12), 2), fast=(score(12)[::-1], 1))).model == "fast"


@pytest.mark.parametrize(("total", "margin", "model"), [(15, 0.05, "top"), (300, 0.05, "fast"), (300, 0.01, "top")])
def test_the_faster_model_wins_when_a_real_loss_is_ruled_out(total, margin, model):
    df = results(top=(score(total - 2, total), 2), fast=(score(total - 3, total), 1))
    assert recommend(df, Limits(margin=margin)).model == model


def test_a_proven_lead_is_corrected_for_its_comparisons():
    two = {"a": (score(15), 1), "b": (score(9), 1)}
    assert recommend(results(**two)).proven
    assert not recommend(results(**two, c=(score(9), 1))).proven
    assert recommend(results(a=(score(15), 1), b=(score(8), 1), c=(score(8), 1))).proven


def test_among_equal_models_a_lead_is_hardly_ever_proven():
    random = np.random.default_rng(0)
    draws = random.integers(0, 2, (60, 3, 15)).astype(str)
    runs = (results(**{name: ("".join(marks), 1) for name, marks in zip("abc", draw, strict=True)}) for draw in draws)
    assert np.mean([recommend(df).proven for df in runs]) <= 0.05


def test_limits():
    df = results(good=(score(14), 5), fast=(score(12), 1))
    within = recommend(df, Limits(min_accuracy=0.8, max_latency_s=2))
    assert within.model == "fast" and "good scores higher but misses" in within.text
    none = recommend(df, Limits(min_accuracy=0.9, max_latency_s=2))
    assert (none.model, none.limits_met) == (None, False) and "no model meets the limits" in none.text
    with pytest.raises(BancError, match="for 80 %"):
        Limits(min_accuracy=80)


def test_an_unknown_cost_meets_no_limit():
    df = results(unknown=(score(15), 1), dear=(score(14), 1), cheap=(score(13), 1))
    df = df.assign(cost=df["model"].map({"dear": 0.01, "cheap": 0.001}), currency="EUR")
    assert recommend(df, Limits(max_cost=2)).model == "cheap"
    with pytest.raises(BancError, match="currencies"):
        recommend(df.assign(currency=df["model"].map({"dear": "USD", "cheap": "EUR"})), Limits(max_cost=2))


def test_ceiling_and_floor():
    assert "ceiling" in recommend(results(a=(score(15), 1), b=(score(15), 2))).text
    floor = recommend(results(a=(score(0), 1), b=(score(1), 2)))
    assert floor.model is None and "floor" in floor.text


def test_a_model_gains_nothing_by_failing_to_finish():
    df = results(quitter=("1" * 10 + "?" * 5, 0.1), whole=(score(13), 3), brief=("11" + "?" * 13, 0.1))
    choice = recommend(df)
    assert choice.model == "whole" and "at least as well on the 10 questions" in choice.text
    assert "quitter (10 of 15 answers graded)" in choice.text
    assert "brief (2 of 15 answers graded, not ranked)" in choice.text
    assert recommend(results(down=("???", 1))).model is None


def test_an_outage_is_not_a_wrong_answer():
    assert recommend(results(cut=("1" * 14 + "?", 1), whole=(score(13), 1))).model == "cut"
    assert recommend(results(cut=("1" * 8 + "?" * 7, 1), whole=(score(9)[::-1], 1))).model == "cut"


def test_one_models_outage_does_not_reorder_the_others():
    df = results(good=(score(14), 5), fast=(score(9), 1), cut=("0" * 9 + "?" * 6, 1))
    assert recommend(df).model == "good"
    assert recommend(df, Limits(min_accuracy=0.9, max_latency_s=2)).model is None


def test_a_model_at_the_floor_is_not_recommended_for_being_the_only_fast_one():
    assert recommend(results(good=(score(14), 5), fast=(score(0), 1)), Limits(max_latency_s=2)).model is None


def test_the_head_to_head_table_agrees_with_a_proven_recommendation():
    df = results(a=(score(15), 1), b=(score(8), 1), c=(score(8), 1), d=(score(8), 1))
    assert list(report.head_to_head(df, recommend(df))["Verdict"]) == ["A beats B"] * 3 + ["not proven"] * 3


def test_incomplete_models_come_last_in_the_table():
    table = report.score_table(report.standings(results(brief=("1??", 1), whole=("100", 1))))
    assert table[["Model", "Errors", "Notes"]].to_numpy().tolist() == [["whole", 0, ""], ["brief", 2, "incomplete"]]


def test_head_to_head():
    pairs = report.head_to_head(results(b=(score(9), 1), a=(score(15), 1), c=(score(2), 1), down=("?" * 15, 1)))
    assert pairs[["A", "B", "Verdict"]].to_numpy().tolist() == [
        ["a", "b", "A beats B"],
        ["a", "c", "A beats B"],
        ["b", "c", "A beats B"],
    ]
    assert pairs["A did better on"][0] == "6: q10, q11, q12, q13, q14, q15"
    pairs = report.head_to_head(results(a=(score(15), 1), b=(score(9), 1), c=(score(9), 1)))
    assert set(pairs["Verdict"]) == {"not proven"} and pairs["Questions to settle it"].str.startswith("about").all()


@pytest.mark.parametrize(("metric", "front"), [("latency_s", ["a", "c"]), ("tokens_per_s", ["d", "c"])])
def test_pareto_front(metric, front):
    points = pd.DataFrame({metric: [1, 2, 3, 4], "accuracy": [0.5, 0.5, 0.9, 0.8]}, index=list("abcd"))
    assert list(report.pareto_front(points, metric).index) == front
