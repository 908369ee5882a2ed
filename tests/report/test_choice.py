"""The choice, its ranking and its exit status."""

import numpy as np
import pytest

from banc import BancError
from tests.report.frames import decided, results, score


def choice(df, **options):
    decision = decided(df, **options)
    assert decision.ranking["model"][0] == decision.model
    return decision.model, decision.choice.ground


def test_a_fast_and_cheap_9_is_never_recommended_over_a_14():
    decision = decided(results(fast=(score(9), 0.1, 0.1), good=(score(14), 5, 9)))
    assert (decision.model, decision.choice.cheaper, decision.choice.faster) == ("good", None, None)
    assert "only observed" in decision.text and "2026-03-02" in decision.text


@pytest.mark.parametrize(
    ("a", "b", "chosen"),
    [
        ((1.000, 17.7), (1.002, 0.1), ("b", "cheaper")),
        ((0.2, 17.7), (5, 0.1), ("b", "cheaper")),
        ((0.2, 0.1), (5, 0), ("b", "cheaper")),
        ((2, 1), (1, 1), ("b", "faster")),
        ((2,), (1,), ("b", "faster")),
        ((2, 0.1), (1,), ("b", "faster")),
        ((1, 17.7), (2,), ("a", "faster")),
        ((1.000,), (1.002,), ("a", "equal")),
        ((10,), (10.5,), ("a", "equal")),
        ((None,), (9, 99), ("b", "equal")),  # imported answers have no latency and no cost
    ],
)
def test_on_an_equal_score_cost_comes_before_a_wait_that_shows(a, b, chosen):
    assert choice(results(a=(score(12), *a), b=(score(12)[::-1], *b))) == chosen


def test_a_cost_in_another_currency_breaks_no_tie():
    df = results(a=(score(12), 1, 50), b=(score(12), 2, 1))
    assert choice(df.assign(currency=df["model"].map({"a": "USD", "b": "EUR"}))) == ("a", "faster")


def test_a_gap_in_latency_within_the_noise_is_no_reason():
    df = results(top=(score(298, 300), 2), noisy=(score(297, 300), 1))
    df.loc[df["model"] == "noisy", "latency_s"] = [1.5] * 155 + [3] * 145
    assert choice(df) == ("top", "observed")


@pytest.mark.parametrize(("rival", "ground"), [((1, 5), "faster"), ((3, 1), "cheaper")])
@pytest.mark.parametrize(("total", "margin", "wins"), [(15, 0.05, False), (300, 0.05, True), (300, 0.01, False)])
def test_a_lower_score_wins_only_when_a_real_loss_is_ruled_out(rival, ground, total, margin, wins):
    df = results(top=(score(total - 2, total), 2, 5), rival=(score(total - 3, total), *rival))
    assert choice(df, margin=margin) == (("rival", ground) if wins else ("top", "observed"))


def test_an_unknown_cost_never_displaces_the_leader():
    df = results(top=(score(300, 300), 1, 10), unknown=(score(299, 300), 1), cheap=(score(298, 300), 3, 1))
    assert choice(df) == ("cheap", "cheaper")


def test_a_close_rival_is_offered():
    text = decided(results(top=(score(39, 40), 2, 4), cheap=(score(37, 40), 2, 0.1))).text
    assert "Worth a thought: cheap is cheaper" in text


def test_one_model_gets_its_figures_and_no_recommendation():
    decision = decided(results(a=(score(12), 1)))
    assert (decision.model, decision.headline, decision.reasons) == ("a", "a scores 12/15.", [])


def test_a_rate_says_how_many_answers_it_leaves_out():
    errors = decided(results(a=("1" * 30 + "?" * 4 + "-" * 6, 1))).facts[0]
    assert (errors.value, errors.detail) == ("0", "0 of 30; likely 0 to 11 %; left out, with no verdict: 10 of 40")


def test_the_first_screen_says_why_answers_have_no_verdict():
    df = results(a=("11??", 1)).assign(ungraded="question_fault", reason="The database file assur.db is not there.")
    assert "Answers with no verdict: 2. Main reason: The database file assur.db is not there." in decided(df).warnings


def test_the_slow_tail_has_its_own_limit():
    df = results(spiky=(score(40, 40), 1), steady=(score(39, 40), 2))
    df.loc[:3, "latency_s"] = 30
    assert decided(df, max_latency_s=3).model == "spiky"
    decision = decided(df, max_p95_s=3)
    assert (decision.model, decision.ranking["notes"][1]) == ("steady", "misses the limit for 95 answers in 100")
    assert decided(df, max_p95_s=1).status == 1


@pytest.mark.parametrize("limit", ["max_latency_s", "max_p95_s"])
def test_a_declared_wait_is_called_so_and_meets_no_limit(limit):
    df = results(vendor=(score(15), 0.1), ours=(score(14), 1))
    df["imported"] = df["model"] == "vendor"
    assert decided(df).facts[1][:2] == ("Declared wait", "0.10 s")
    assert decided(df, **{limit: 2}).model == "ours"


def test_the_list_price_of_an_alias_decides_nothing():
    df = results(alias=(score(12), 1, 9), other=(score(12), 2, 3))
    assert (choice(df), choice(df, aliases=["alias"])) == (("other", "cheaper"), ("alias", "faster"))
    decision = decided(df, aliases=["alias"])
    assert decision.facts[2].detail == "an estimate" and "decides nothing" in decision.ranking["notes"][0]


@pytest.mark.parametrize("second", ["a", "b"])
def test_the_wording_that_got_the_others_cache_wins_nothing_by_it(second):
    df = results(**{f"m · {name}": (score(12), 1, 1) if name == second else (score(12), 3, 9) for name in "ab"})
    df = df.assign(input_tokens=1000, cached_tokens=900 * (df["cost"] < 0.005))
    assert choice(df) == ("m · a", "equal") and f"m · {second} (90 %)" in decided(df).text
    assert decided(df, max_cost=5).model is None
    assert choice(df.assign(cached_tokens=df["cached_tokens"] / 9)) == (f"m · {second}", "cheaper")


def test_a_cached_row_meets_no_limit_that_its_own_figures_miss():
    df = results(**{"m · a": (score(12), 3, 9), "m · b": (score(11), 1, 1)})
    df = df.assign(input_tokens=1000, cached_tokens=900 * (df["model"] == "m · a"))
    assert decided(df, max_latency_s=2).model == decided(df, max_cost=5).model == "m · b"


def test_a_wording_that_is_not_asked_yet_casts_no_doubt_on_the_cache():
    df = results(**{"m · a": (score(12), 1, 1), "m · b": ("-" * 15, 1)})
    df.loc[df["ok"].notna(), ["input_tokens", "cached_tokens"]] = 1000, 900
    assert decided(df, max_cost=5).model == "m · a"


def test_the_first_screen_gives_errors_wait_cost_and_the_weakest_group():
    df = results(a=("1111111100", 1.5, 2)).assign(service=["paie"] * 6 + [None] * 4, cost_estimated=True)
    facts = decided(df, by="service").facts
    assert [fact.value for fact in facts] == ["20", "1.50 s", "2.00 EUR", "(empty)"]
    assert [fact.detail for fact in facts[1:]] == [
        "95 answers in 100 within 1.50 s; 10 timed",
        "an estimate",
        "2/4 right",
    ]
    with pytest.raises(BancError, match=r"no column 'servic'.*service"):
        decided(df, by="servic")


def test_a_column_of_whole_numbers_with_a_gap_keeps_its_spelling():
    rows = decided(results(a=("110", 1)).assign(niveau=[1, 2, None]), by="niveau").rows
    assert list(rows["group"]) == ["1", "2", "(empty)"]


def test_a_proven_lead_is_corrected_for_its_comparisons():
    two = {"a": (score(15), 1), "b": (score(9), 1)}
    assert choice(results(**two)) == ("a", "proven")
    assert choice(results(**two, c=(score(9), 1))) == ("a", "observed")
    assert choice(results(a=(score(15), 1), b=(score(8), 1), c=(score(8), 1))) == ("a", "proven")


def test_among_equal_models_a_lead_is_hardly_ever_proven():
    draws = np.random.default_rng(0).integers(0, 2, (40, 3, 15)).astype(str)
    runs = (results(**{name: ("".join(marks), 1) for name, marks in zip("abc", draw, strict=True)}) for draw in draws)
    assert np.mean([choice(df)[1] == "proven" for df in runs]) <= 0.05


def test_limits():
    df = results(good=(score(14), 5), fast=(score(12), 1))
    within = decided(df, min_accuracy=0.8, max_latency_s=2)
    assert (within.status, list(within.ranking["model"])) == (0, ["fast", "good"])
    assert "scores higher but misses" in within.text and within.ranking["notes"][1] == "misses the wait limit"
    none = decided(df, min_accuracy=0.9, max_latency_s=2)
    assert (none.model, none.limits_met, none.status) == (None, False, 1) and "at least 90 %" in none.cause


def test_the_status_speaks_of_the_models_just_measured():
    df = results(good=(score(14), 1), poor=(score(5), 1), cut=("1" * 14 + "?", 1), down=("?" * 15, 1))
    measured = (["good"], ["poor"], ["good", "poor"], ["good", "cut"], ["good", "down"], ["good", "unknown"], None)
    assert [decided(df, min_accuracy=0.8, measured=ids).status for ids in measured] == [0, 1, 0, 3, 3, 3, 3]


def test_an_unknown_cost_meets_no_limit():
    df = results(unknown=(score(15), 1), dear=(score(14), 1, 10), cheap=(score(13), 1, 1))
    assert decided(df, max_cost=2).model == "cheap"
    with pytest.raises(BancError, match="currencies"):
        decided(df.assign(currency=df["model"].map({"dear": "USD", "cheap": "EUR"})), max_cost=2)


def test_ceiling_and_floor():
    assert "harder questions" in decided(results(a=(score(15), 1), b=(score(15), 2))).text
    assert "harder questions" not in decided(results(a=(score(14), 1), b=(score(14), 2))).text
    floor = decided(results(a=(score(0), 1), b=(score(1), 2)))
    assert (floor.model, floor.status) == (None, 0) and "above 10 %" in floor.text
    assert decided(results(good=(score(14), 5), fast=(score(0), 1)), max_latency_s=2).model is None


def test_a_model_gains_nothing_by_failing_to_finish():
    decision = decided(results(quitter=("1" * 10 + "?" * 5, 0.1), whole=(score(13), 3), brief=("11" + "-" * 13, 0.1)))
    assert decision.ranking[["model", "notes"]].to_numpy().tolist() == [
        ["whole", ""],
        ["quitter", "failed on 5 of 15"],
        ["brief", "not ranked; 13 not asked yet"],
    ]
    assert decision.choice.ground == "open" and "incomplete for quitter, brief" in decision.text


def test_an_outage_is_not_a_wrong_answer_but_it_is_said():
    assert choice(results(cut=("1" * 14 + "?", 1), whole=(score(13), 1)))[0] == "cut"
    decision = decided(results(cut=("1" * 63 + "?" * 42, 1), whole=(score(80, 105)[::-1], 1)))
    assert (decision.model, decision.status) == ("cut", 3) and "with no verdict: 42 of 105" in decision.text


def test_one_models_outage_does_not_reorder_the_others():
    assert choice(results(good=(score(14), 5), fast=(score(9), 1), cut=("0" * 9 + "?" * 6, 1)))[0] == "good"


def test_a_model_that_is_not_asked_yet_makes_the_result_provisional():
    decision = decided(results(good=(score(14), 1), waiting=("-" * 15, 1)))
    assert (decision.model, decision.status, decision.ranking["notes"][1]) == (
        "good",
        3,
        "not ranked; 15 not asked yet",
    )
    assert "provisional" in decision.text
    assert decided(results(waiting=("---", 1))).model is None


@pytest.mark.parametrize(("cut_by", "is_named"), [("server", True), ("max_tokens", False)])
def test_the_servers_own_cap_makes_the_choice_provisional(cut_by, is_named):
    df = results(a=(score(14), 1), capped=(score(9), 1))
    df = df.assign(cut_by=[None] * 29 + [cut_by])
    text = decided(df).text
    assert ("provisional" in text, "max_tokens" in text) == (is_named, is_named)


def test_head_to_head():
    def pairs(**models):
        decision = decided(results(**{name: (score(right), 1) for name, right in models.items()}))
        return decision.pairs

    table = pairs(b=9, a=15, c=2)
    assert table[["a", "b", "proven", "a_ahead"]].to_numpy().tolist() == [
        ["a", "b", True, 6],
        ["a", "c", True, 13],
        ["b", "c", True, 7],
    ]
    assert list(pairs(a=15, b=8, c=8, d=8)["proven"]) == [True] * 3 + [False] * 3
    table = pairs(a=15, b=9, c=9)
    assert not table["proven"].any() and (table["questions_to_settle"] > 15).all()
