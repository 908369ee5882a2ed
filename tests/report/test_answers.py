"""What the report says of single answers, and of how the rows were measured."""

from pathlib import Path

import pytest

import banc
from banc.report import answers
from banc.runs.judge_check import JudgeCheck
from banc.stats import label_hits, scores
from tests.helpers import sums, write_questions
from tests.report.frames import decided, results


def test_a_question_is_described_by_what_sets_it_apart(measure):
    Path("f-101.md").write_text("Total : 1001.")
    base = banc.load_questions(sums(1))[0]
    start = "Réponds par un objet JSON, sans rien ajouter autour, et avec les clés ht, tva et ttc."
    write_questions(
        [
            base.as_dict() | {"id": "document", "categorie": "b", "question": "Quel total ?", "document": "f-101.md"},
            *(base.as_dict() | {"id": name, "question": f"{start} Facture {name}"} for name in ("x", "y")),
        ]
    )
    measure()
    entries = answers.described(banc.open_run().decide(), ["document", "x", "y"])
    assert {id_: entry.title for id_, entry in entries.items()} == {
        "document": "f-101.md · Quel total ?",
        "x": "… x",
        "y": "… y",
    }


def test_every_broken_answer_is_named_and_a_previous_one_only_if_it_says_more(server, measure):
    write_questions(sums(50))
    server.queue = ["Paris", "Cela fait 1001."]
    measure(out="before")
    server.answer = lambda request: "0"
    measure()
    markup, _text = answers.changes(banc.open_run().decide(baseline="before"))
    assert all(f"font {number} +" in markup for number in range(1, 51))
    assert markup.count("Before:") == 1 and "Cela fait 1001." in markup


def test_the_grid_shows_each_row_its_own_wording_and_whose_verdict_it_is(measure):
    [first] = sums(1)
    measure(questions=[first], name="v1")
    measure(questions=[first | {"question": "Dis ce que font 1 + 1000."}], name="v2")
    assert "✎" not in answers.grid(banc.open_run().decide())[0]
    banc.record_review(first, "1001", False)
    markup, _text = answers.grid(banc.open_run().decide())
    opened = markup[markup.index('class="opened"') :]
    places = [opened.index(text) for text in ("Dis ce que", "✓ v2", "Combien font", "✗ v1</b> · ✎")]
    assert places == sorted(places)


def labelled(server, measure, type_, expected, said):
    question = {"categorie": "tri", "type": type_, "choix": ["Réglé", "Dû", "Litige"]}
    write_questions([question | {"id": f"t{n}", "question": f"Cas {n}", "attendu": x} for n, x in enumerate(expected)])
    server.queue = ["Paris", *said]
    measure()
    return banc.open_run().decide()


def rates(picks, among, within):
    table = scores(label_hits(picks, among, within), ["label"])
    return {row.Index: (row.score, row.total) for row in table.itertuples()}


def test_each_label_has_its_recall_and_precision_and_the_weakest_is_named(server, measure):
    expected, said = [["Réglé"]] * 4 + [["Dû"]], ["REGLE", "du", "dû", "Je ne sais pas.", "Dû"]
    decision = labelled(server, measure, "contient", expected, said)
    (picks,) = decision.labels
    assert rates(picks, "expected", "picked") == {"Réglé": (1, 4), "Dû": (1, 1)}
    assert rates(picks, "picked", "expected") == {"Réglé": (1, 1), "Dû": (1, 3)}
    assert decision.facts[-1] == ("Weakest label", "Réglé", "1/4 right")


def test_a_list_counts_for_each_of_its_labels(server, measure):
    expected, said = [["Dû", "Litige"], ["Dû", "Litige"], ["Réglé"]], ["Dû, Litige", "Dû", "Réglé, Dû"]
    (picks,) = labelled(server, measure, "liste", expected, said).labels
    assert rates(picks, "expected", "picked") == {"Dû": (2, 2), "Litige": (1, 2), "Réglé": (1, 1)}
    assert rates(picks, "picked", "expected")["Dû"] == (2, 3)


@pytest.mark.parametrize(
    ("right", "wrong", "passed", "standing"),
    [(37, 3, 0, "unchecked"), (9, 31, 0, "unchecked"), (10, 10, 2, "reliable"), (60, 23, 9, "unreliable")],
)
def test_the_judge_is_checked_on_wrong_answers_too(right, wrong, passed, standing):
    df = results(a=("1" * right + "0" * wrong, 1)).assign(judged=True, reviewed=True)
    df["automatic_ok"] = df["ok"] | (df.index < right + passed)
    decision = decided(df, judge="juge")
    assert decision.judge.standing == standing and f"wrong that it passed: {passed} of {wrong}." in decision.text


def test_kappa():
    check = JudgeCheck(verdicts=50, unreadable=0, marked_right=25, marked_wrong=25, wrongly_failed=5, wrongly_passed=10)
    assert check.kappa == pytest.approx(0.4)


def test_imported_answers_win_on_no_declared_figure(measure):
    lines = "".join(f"q{number},{1000 + number},0,0,EUR\n" for number in range(1, 5))
    Path("editeur.csv").write_text(f"id,reponse,latency_s,cost,currency\n{lines}")
    prices = 'input_price = 1\noutput_price = 1\ncurrency = "EUR"'
    Path("banc.toml").write_text(f'[models.editeur]\nanswers = "editeur.csv"\n[models.m]\n{prices}')
    measure()
    banc.measure("editeur")
    decision = banc.open_run().decide()
    assert (decision.model, decision.choice.ground) == ("m", "equal")
    assert decision.ranking["notes"][1] == "imported answers, with wait and cost as declared"
