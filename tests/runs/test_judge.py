"""The judge, and the reviews that override it."""

import json
import re
from pathlib import Path

import pytest

import banc
from banc import BancError
from banc.project import find_project
from banc.runs.judging import find_judge
from tests.calls.calling import find_contender
from tests.fake_server import Script, delta, failure
from tests.helpers import measured, solve, sums, write_questions


def open_questions(count):
    return [
        {"id": f"o{n}", "categorie": "résumé", "question": f"Résume le texte {n}.", "type": "juge", "attendu": "Bref."}
        for n in range(count)
    ]


def marks(*oks):
    return json.dumps({"criteria": [{"reason": "Motif.", "ok": ok} for ok in oks]})


def answer_or_judge(request):
    """Models repeat the question's number, and judges pass the even ones."""
    number = re.search(r"texte (\d+)", request.text)
    if number and request.body["model"].startswith("judge"):
        return f"```json\n{marks(True, int(number[1]) % 2 == 0)}\n```"
    return f"Résumé {number[1]}" if number else solve(request)


@pytest.fixture
def measure(server):
    server.answer = answer_or_judge
    write_questions(open_questions(2))

    def measure(model="alpha", **options):
        server.requests.clear()
        return banc.measure(model, base_url=server.url, **options)

    return measure


def called(server):
    return [request.body["model"] for request in server.requests]


def test_judging_comes_last_and_is_never_paid_twice(measure, server):
    assert list(measure(judge="judge")["ok"]) == [True, False]
    assert called(server) == ["alpha"] * 3 + ["judge"] * 2
    seen = server.requests[-1].text
    assert "Bref." in seen and "alpha" not in seen and re.search(r"<(reponse-\w+)>\nRésumé 1\n</\1>", seen)
    measure(judge="judge")
    assert called(server) == []
    assert list(measure("beta", judge="judge")["ok"]) == [True, False] and "judge" not in called(server)


@pytest.mark.parametrize("change", [{"attendu": "Autre."}, {"grille": ["Juste.", "Poli."]}])
def test_a_new_reference_or_rubric_asks_the_judge_alone(measure, server, change):
    measure(judge="judge")
    first, second = open_questions(2)
    write_questions([first | change, second])
    assert banc.load_results()["ok"].isna().tolist() == [True, False]
    assert measure(judge="judge")["ok"].notna().all() and called(server) == ["judge"]


def test_the_judge_last_named_counts_for_every_model(measure, server):
    measure(judge="judge")
    measure("beta")
    server.queue = [marks(False, False)] * 2
    measure(judge="judge-2")
    assert list(banc.load_results()["ok"]) == [False] * 4
    measure(judge="judge")
    assert list(banc.load_results()["ok"]) == [True, False] * 2 and called(server) == []


@pytest.mark.parametrize(
    "reply",
    ["Oui", marks(True), marks("true", "true"), marks(), marks(True, True) + marks(False, False), failure(401, "no")],
)
def test_no_clear_verdict_is_an_error_and_not_a_grade(measure, server, reply):
    assert banc.summarize(measure())["errors"][0] == 2
    server.answer = lambda request: reply
    assert banc.summarize(measure(judge="judge"))["errors"][0] == 2
    expected = ["judge_unreadable"] * 2 if isinstance(reply, str) else ["judge_failed", "not_judged"]
    assert list(banc.load_results()["ungraded"]) == expected


def test_noter_says_that_it_needs_a_judge():
    with pytest.raises(BancError, match="needs a judge"):
        banc.noter(open_questions(1)[0], "Bref.")


def test_a_review_overrides_in_any_run_and_lapses_with_the_question(measure):
    Path("sets").mkdir()
    write_questions(sums(2), "sets/a.json")
    with pytest.warns(UserWarning, match="no stored answer"):
        banc.record_review(banc.load_questions("sets/a.json")[0], "1001", False, "Trop sec.")
    df = measure(questions="sets/a.json", out="elsewhere")
    assert Path("sets/reviews.jsonl").exists()
    assert list(df["ok"]) == [False, True] and "Trop sec." in df["reason"][0]
    write_questions([sums(1)[0] | {"id": "renamed"}], "sets/a.json")
    assert banc.load_results("elsewhere")["reviewed"][0]
    write_questions([sums(1)[0] | {"attendu": 5}], "sets/a.json")
    assert not banc.load_results("elsewhere")["reviewed"][0]


def test_max_calls_counts_warm_ups_retries_and_the_judge(measure, server):
    server.queue = [failure(500, "x")]
    assert list(measure(judge="judge", max_calls=3)["status"]) == ["answered", "missing"]
    assert called(server) == ["alpha"] * 3
    assert measure(judge="judge", max_calls=3)["ok"].count() == 1 and called(server) == ["alpha", "alpha", "judge"]
    assert measure(judge="judge")["ok"].count() == 2 and called(server) == ["judge"]


def test_a_budget_needs_known_prices_in_one_currency(measure, server):
    with pytest.raises(BancError, match="no price is known for alpha"):
        measure(budget=1)
    price = '[models.{}]\ninput_price = 1\noutput_price = 1\ncurrency = "{}"\n'
    Path("banc.toml").write_text(price.format("alpha", "EUR") + price.format("judge", "USD"))
    with pytest.raises(BancError, match="EUR and USD"):
        measure(budget=1, judge="judge")
    assert server.requests == []


def test_answers_that_the_judge_cannot_take_do_not_hold_the_others_back(measure, server):
    write_questions(open_questions(6))
    measure()
    server.answer = lambda request: failure(400, "no") if re.search("texte [012]", request.text) else marks(True, True)
    assert measure(judge="judge")["ok"].count() == 3


def test_base_url_serves_a_judge_of_the_same_provider_and_no_other(server):
    contender = find_contender("ollama:a", server.url)
    assert find_judge(find_project(), "ollama:b", contender, server.url, None).address == server.url
    assert find_judge(find_project(), "openai:b", contender, server.url, None).address != server.url


def test_a_misspelt_judge_takes_no_verdict_away(measure, server, capsys):
    measure(judge="judge")
    server.answer = lambda request: failure(404, "model not found")
    assert measured("alpha", base_url=server.url, judge="jugde").status == 3
    assert "model not found" in capsys.readouterr().out
    run = banc.open_run()
    assert list(run.df["ok"]) == [True, False] and (run.judge["name"], run.judge["calls"]) == ("judge", 2)


def test_the_judge_sees_the_document_and_the_conversation(measure, server):
    Path("charte.md").write_text("Deux jours.", "utf-8")
    write_questions([open_questions(2)[1] | {"document": "charte.md", "historique": ["Bonjour.", "Bonjour !"]}])
    df = measure(judge="judge")
    assert "Deux jours." in server.requests[-1].text and "Assistant : Bonjour !" in server.requests[-1].text
    assert list(df["parts"][0].values()) == [True, False]


def test_a_judges_reply_cut_by_the_time_limit_is_asked_again(measure, server):
    measure()
    server.queue = [Script([delta('{"criteria": ['), 60])]
    assert list(measure(judge="judge", timeout_s=1)["ungraded"].fillna("")) == ["judge_failed", ""]
    assert measure(judge="judge", timeout_s=1)["ok"].count() == 2 and called(server) == ["judge"]


def test_criteria_need_no_reference(measure, server):
    question = {name: value for name, value in open_questions(1)[0].items() if name != "attendu"}
    write_questions([question | {"grille": ["Poli.", "Bref."]}])
    assert measure(judge="judge")["ok"].all() and "None" not in server.requests[-1].text


@pytest.fixture
def doubts(measure, server):
    """A sure verdict, then two doubtful failures, of which the judge overturns the first."""
    expected = {"type": "json", "attendu": {"lignes": ["a", "b"]}, "categorie": "c"}
    write_questions([expected | {"id": f"q{number}", "question": f"Facture {number} ?"} for number in range(3)])

    def answer(request):
        if request.body["model"] == "judge":
            return marks("Facture 1" in request.text)
        return json.dumps({"lignes": ["a", "b"] if "Facture 0" in request.text else ["b", "a"]})

    server.answer = answer


def test_the_judge_settles_doubts_when_asked_and_her_review_replaces_both(measure, server, doubts):
    assert measure(judge="judge")["doubtful"].tolist() == [False, True, True] and "judge" not in called(server)
    df = measure(judge="judge", judge_doubts=True)
    assert called(server) == ["judge"] * 2 and df["ok"].tolist() == [True, True, False] and not df["doubtful"].any()
    assert df["judged"].tolist() == [False, True, True]
    assert measure(judge="judge", judge_doubts=True).equals(df) and called(server) == []
    banc.record_review("q1", df["answer"][1], False)
    assert banc.load_results().iloc[1][["ok", "automatic_ok", "reviewed"]].tolist() == [False, True, True]


def test_a_doubt_that_the_judge_has_not_settled_stays(measure, server, doubts, capsys):
    with pytest.raises(BancError, match="judge_doubts needs a judge"):
        measure(judge_doubts=True)
    measure()
    server.queue = ["Oui"]
    df = measure(judge="judge", judge_doubts=True, max_calls=1)
    assert df["doubtful"].tolist() == [False, True, True] and df["ok"].notna().all() and called(server) == ["judge"]
    assert "1 could not be read" in capsys.readouterr().out
