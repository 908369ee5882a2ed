"""What the first screen must say: failures, doubts, ties, limits, and rows that were not measured alike."""

import pandas as pd
import pytest

import banc
import banc.report
from tests.fake_server import failure
from tests.helpers import solve, sums
from tests.report.frames import decided, results, score


def flagged(df, column, model, count):
    """Sets a column on the last lines of a model."""
    df.loc[df.index[df["model"] == model][-count:], column] = True
    return df


def notes(decision):
    return decision.ranking.set_index("model")["notes"].to_dict()


@pytest.mark.parametrize(("retried", "chosen"), [(2, ("quick", "cheaper")), (3, ("steady", "steadier"))])
def test_above_one_retry_in_20_a_model_loses_a_tie(retried, chosen):
    df = results(quick=(score(36, 40), 0.2, 1), steady=(score(36, 40), 2, 5))
    decision = decided(flagged(df, "retried", "quick", retried))
    assert (decision.model, decision.choice.ground) == chosen
    assert notes(decision) == {"quick": f"retried on {retried} of 40", "steady": ""}


def test_a_model_that_is_often_retried_wins_nothing_by_its_speed():
    df = flagged(results(quick=(score(297, 300), 0.2), top=(score(298, 300), 2)), "retried", "quick", 100)
    assert decided(df).model == "top" and "faster" not in decided(df).text
    assert decided(df, max_latency_s=1).model == "quick"
    limited = decided(df, max_p95_s=1)
    assert limited.status == 1 and "retried too often" in notes(limited)["quick"]


def test_empty_replies_stand_beside_the_score_and_out_of_the_wait():
    df = results(a=(score(22, 30), 1))
    df.loc[~df["ok"], "answer"] = ""
    decision = decided(df)
    assert notes(decision) == {"a": "8 empty replies"} and "22 timed; 8 left out" in decision.text


def test_a_row_with_no_wait_says_why():
    decision = decided(results(a=(score(12), 1)).assign(alone=False, timed=False))
    assert "was not asked alone" in notes(decision)["a"]


def test_several_served_models_make_the_result_provisional():
    df = results(gateway=(score(40, 60), 1)).assign(served_model=["grand"] * 40 + ["petit"] * 20)
    assert "provisional: the answers of gateway came from several models: grand (40), petit (20)." in decided(df).text


def test_a_lasting_failure_is_a_wrong_answer_for_min_accuracy():
    df = results(short=("1" * 28 + "?" * 12, 1))
    outage = decided(df, min_accuracy=0.9)
    assert (outage.limits_met, outage.status) == (True, 3)
    lasting = decided(flagged(df, "lasting_error", "short", 12), min_accuracy=0.9)
    assert (lasting.model, lasting.status) == (None, 1) and "no rerun can mend" in notes(lasting)["short"]
    assert decided(df, min_accuracy=0.7).limits_met


@pytest.mark.parametrize(("doubts", "changes"), [(1, None), (3, "choice")])
def test_doubts_are_named_when_they_could_change_the_choice(doubts, changes):
    decision = decided(flagged(results(a=(score(13), 1), b=(score(11), 1)), "doubtful", "b", doubts))
    assert decision.doubts_change == changes
    assert ("review.ipynb" in decision.text and "judge_doubts" in decision.text) == bool(changes)


def test_a_doubtful_answer_that_both_gave_changes_no_choice():
    df = results(a=(score(12), 1), b=(score(12), 2))
    assert decided(df.assign(doubtful=df["id"].isin(["q1", "q15"]))).doubts_change is None


@pytest.mark.parametrize(("limit", "changes"), [(0.7, None), (0.8, "gate"), (0.85, "gate"), (0.9, None)])
def test_doubts_are_named_when_they_could_change_a_gate(limit, changes):
    df = results(a=(score(12), 1))
    assert decided(df.assign(doubtful=df["id"].isin(["q1", "q15"])), min_accuracy=limit).doubts_change == changes


def test_the_invention_rate_gives_its_count_and_its_doubts():
    df = flagged(
        results(a=("1110", 1)).assign(type=["nombre", "nombre", "abstention", "abstention"]), "doubtful", "a", 1
    )
    assert decided(df).facts[1] == ("Invention rate", "50 %", "1 of 2; likely 9 to 91 %; 1 doubtful verdict")


def test_a_tie_for_the_weakest_category_is_said():
    df = results(a=("101011", 1)).assign(categorie=list("xxyyzz"))
    assert decided(df).facts[-1] == ("Weakest category", "x", "1/2 right; tied with y")


def test_limits_are_exact():
    df = results(a=(score(14), 1, 2), dear=(score(13), 1, 9))
    text = decided(df, max_cost=5, min_accuracy=0.8).text
    assert "at most 5 EUR for" in text and "the only model that meets the limits" in text
    assert "as low as 70 %" in text and "as low as" not in decided(df, min_accuracy=0.7).text


@pytest.mark.parametrize(("right", "said"), [(20, "models is proven"), (36, "not proven: the closest is other")])
def test_a_lead_over_its_own_wording_is_not_one_over_the_other_models(right, said):
    rows = {"m · a": (score(39, 40), 1), "m · b": (score(38, 40), 1), "other": (score(right, 40), 1)}
    decision = decided(results(**rows))
    assert "over m · b is only observed" in decision.text and said in decision.text


@pytest.mark.parametrize("is_reliable", [True, False])
def test_an_unreliable_judge_vouches_for_no_close_score(is_reliable):
    df = results(top=(score(25, 40), 1, 4), cheap=(score(24, 40), 1, 0.1)).assign(judged=True, reviewed=True)
    decision = decided(df.assign(automatic_ok=df["ok"] if is_reliable else True), judge="juge")
    assert ("Worth a thought" in decision.text, "unreliable" in decision.text) == (is_reliable, not is_reliable)


def test_rows_that_were_asked_other_words_or_fewer_questions_are_said_to_be(measure):
    measure(questions=sums(4), name="v1")
    measure(questions=[each | {"question": f"Bien. {each['question']}"} for each in sums(3)], name="v2")
    text = banc.open_run().decide().text
    assert "same words: 3 questions differ" in text and "only part of the 4 questions: v2 (3)" in text


def test_a_model_that_never_answered_is_named_and_fails_a_report_that_asks_for_it(server, measure):
    measure("grand")
    server.answer = lambda request: failure(401, "Bad key")
    measure("petit")
    run = banc.open_run()
    assert "petit never answered" in run.decide().text and run.decide().status == 0
    asked = run.decide(models=["grand", "petit"])
    assert (asked.model, asked.status) == ("grand", 3) and "401" in asked.cause
    assert "petit" not in run.decide(models=["grand"]).text
    with pytest.raises(banc.BancError, match="401"):
        run.decide(models=["petit"])


def test_the_cause_of_a_stopped_measure_is_its_stop(server, measure):
    server.queue = ["Paris", "1001"]
    server.answer = lambda request: failure(401, "Bad key")
    measure()
    assert "401" in banc.open_run().decide().cause


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_a_row_of_her_own_making_is_decided_on(server, measure, lang):
    measure("grand", out="before")
    measure("grand")
    server.answer = lambda request: "NSP" if "font 2 +" in request.text else solve(request)
    measure("petit")
    run = banc.open_run()
    cheap, dear = (run.df[run.df["model"] == name].set_index("id", drop=False) for name in ("petit", "grand"))
    mixed = pd.concat([cheap[cheap["answer"] != "NSP"], dear[cheap["answer"] == "NSP"]]).assign(model="cascade")
    bare = cheap[["id", "case", "ok", "latency_s"]].assign(model="bare")
    decision = run.decide(pd.concat([run.df, mixed, bare], ignore_index=True), lang=lang, baseline="before")
    assert decision.ranking.set_index("model")["score"].to_dict() == {"cascade": 4, "grand": 4, "petit": 3, "bare": 3}
    assert decision.status == 0 and "provis" not in decision.text and banc.report.export(decision) == []
