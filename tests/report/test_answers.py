"""What the report says of single answers, and of how the rows were measured."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import banc
from banc.report import answers
from banc.runs.judging import check_judge
from banc.stats import label_hits, scores
from tests.helpers import sums, write_questions
from tests.report.frames import results


def test_a_question_is_described_by_what_sets_it_apart():
    base = banc.load_questions(sums(1))[0]
    start = "Réponds par un objet JSON, sans rien ajouter autour, et avec les clés ht, tva et ttc."
    questions = [
        replace(base, id="cells", categorie="a", quoted=("Dupont", "Panne")),
        replace(base, id="document", categorie="b", question="Quel total ?", document="f-101.pdf"),
        *(replace(base, id=name, question=f"{start} Facture {name}") for name in ("x", "y")),
    ]
    assert answers.described(questions, ["cells", "document", "x", "y"])["question"].to_dict() == {
        "cells": "Dupont · Panne",
        "document": "f-101.pdf · Quel total ?",
        "x": "… x",
        "y": "… y",
    }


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
    assert decision.facts[-1] == ("Weakest label", "Réglé", "missed: 3 of 4")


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
    run = SimpleNamespace(judge={"name": "juge", "calls": 1, "cost": 0, "currency": None, "departures": []})
    check = check_judge(run.judge, df)
    assert check.standing == standing and f"marked wrong that it passed: {passed} of {wrong}." in check.note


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
