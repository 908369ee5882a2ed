"""The judge, the reviews that check it, and the caps on spending."""

import json
import re
from pathlib import Path

import pytest

import banc
from banc import BancError, report
from banc.review_panel import review_panel, review_queue
from banc.runs.judging import judge_client
from tests.fake_server import failure, stream
from tests.helpers import solve, sums, write_questions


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
    if request.body["model"].startswith("judge"):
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


def judge_check():
    df = banc.load_results()
    return report.check_judge(df, report.read_protocol(df))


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
    assert judge_check().standing == ("unreadable" if isinstance(reply, str) else "unchecked")


def test_noter_says_that_it_needs_a_judge():
    with pytest.raises(BancError, match="needs a judge"):
        banc.noter(open_questions(1)[0], "Bref.")


def test_a_review_overrides_in_any_run_and_lapses_with_the_question(measure):
    Path("sets").mkdir()
    write_questions(sums(2), "sets/a.json")
    banc.record_review(banc.load_questions("sets/a.json")[0], "1001", False, "Trop sec.")
    df = measure(questions="sets/a.json", out="elsewhere")
    assert Path("sets/reviews.jsonl").exists()
    assert list(df["ok"]) == [False, True] and "Trop sec." in df["reason"][0]
    write_questions([sums(1)[0] | {"id": "renamed"}], "sets/a.json")
    assert banc.load_results("elsewhere")["reviewed"][0]
    write_questions([sums(1)[0] | {"attendu": 5}], "sets/a.json")
    assert not banc.load_results("elsewhere")["reviewed"][0]


@pytest.mark.parametrize(
    ("reviewed", "overturned", "standing"), [(19, 0, "unchecked"), (20, 4, "reliable"), (20, 5, "unreliable")]
)
def test_the_judge_earns_trust_from_reviews(measure, reviewed, overturned, standing):
    write_questions(open_questions(24))
    measure(judge="judge")
    measure("judge-of-the-same-family", max_calls=0)
    for number, question in enumerate(banc.load_questions()[:reviewed]):
        banc.record_review(question, f"Résumé {number}", (number % 2 == 0) != (number < overturned))
    check = judge_check()
    details = " ".join(check.details)
    assert check.standing == standing and standing in report.recommend(banc.load_results(), None, check.note).text
    assert f"{reviewed} verdicts reviewed by a person, {overturned} overturned" in details
    assert "called 24 times" in details and "same family as judge-of-the-same-family," in details
    assert check.confusion.iloc[:, 1:].to_numpy().trace() == reviewed - overturned


def test_the_panel_starts_with_doubt_and_can_undo(measure, server):
    write_questions(open_questions(6) + sums(1))
    server.answer = lambda request: (
        stream("1001", finish="length") if "font" in request.text else answer_or_judge(request)
    )
    df = measure(judge="judge")
    queue = review_queue(df, sample=3)
    assert [question.type for question, _ in queue] == ["nombre", "juge", "juge", "juge"]
    assert queue == review_queue(df, sample=3) != review_queue(df, sample=3, seed=1)
    right, wrong, skip, undo = review_panel(queue).children[0].children
    for button in (wrong, skip, right, undo):
        button.click()
    reviewed = banc.load_results().query("reviewed")
    assert list(reviewed["id"]) == ["q1"] and not reviewed["ok"].any()
    assert review_queue(banc.load_results(), sample=3) == queue[1:]


def test_max_calls_counts_warm_ups_retries_and_the_judge(measure, server):
    server.queue = [failure(500, "x")]
    assert list(measure(judge="judge", max_calls=3)["status"]) == ["answered", "missing"]
    assert called(server) == ["alpha"] * 3
    assert measure(judge="judge", max_calls=3)["ok"].count() == 1 and called(server) == ["alpha", "alpha", "judge"]
    assert measure(judge="judge")["ok"].count() == 2 and called(server) == ["judge"]


def test_a_budget_stops_before_it_is_passed(measure, server, capsys):
    write_questions(sums(5))
    Path("banc.toml").write_text('[models.alpha]\ninput_price = 0\noutput_price = 100000\ncurrency = "EUR"')
    assert measure(budget=3.5)["ok"].count() == 2 and len(server.requests) == 3
    assert "over the budget" in capsys.readouterr().out
    assert measure(budget=4)["ok"].count() == 5


def test_a_budget_needs_known_prices_in_one_currency(measure, server):
    with pytest.raises(BancError, match="no price is known for alpha"):
        measure(budget=1)
    price = '[models.{}]\ninput_price = 1\noutput_price = 1\ncurrency = "{}"\n'
    Path("banc.toml").write_text(price.format("alpha", "EUR") + price.format("judge", "USD"))
    with pytest.raises(BancError, match="EUR and USD"):
        measure(budget=1, judge="judge")
    assert server.requests == []


def test_a_budget_counts_streams_that_fail_and_reserves_the_token_cap(measure, server):
    Path("banc.toml").write_text('[models.alpha]\ninput_price = 0\noutput_price = 100000\ncurrency = "EUR"')
    measure(budget=3.5, max_tokens=40)
    assert server.requests == []
    server.answer = lambda request: stream("a", error={"message": "late"})
    measure(budget=2.5)
    assert len(server.requests) == 2


def test_answers_that_the_judge_cannot_take_do_not_hold_the_others_back(measure, server):
    write_questions(open_questions(6))
    measure()
    server.answer = lambda request: failure(400, "no") if re.search("texte [012]", request.text) else marks(True, True)
    measure(judge="judge")
    assert measure(judge="judge")["ok"].count() == 3


def test_base_url_serves_a_judge_of_the_same_provider_and_no_other(server):
    measured = banc.Client("ollama:a", server.url)
    assert judge_client("ollama:b", server.url, measured).endpoint.url == server.url
    assert judge_client("openai:b", server.url, measured).endpoint.url != server.url
