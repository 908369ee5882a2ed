"""The panel, through its widgets."""

import html
import re
from pathlib import Path

import pytest
from PIL import Image

import banc
from banc.report import panel
from banc.report.panel import Panel, review_queue
from tests.fake_server import Script, delta, failure, stream, tool_call
from tests.helpers import solve, sums, write_questions


@pytest.fixture
def two_models(server, monkeypatch):
    """alpha is right on q1 to q12. beta is cut off on q1, wrong on q2, fails on q3, and agrees on the rest."""
    monkeypatch.setattr(panel, "DOUBLE_CLICK_S", 0)
    write_questions(sums(12))
    banc.measure("alpha", base_url=server.url)
    server.queue = ["Paris", stream("Cela fait 1001 car", finish="length"), "7", failure(413, "Too large")]
    banc.measure("beta", base_url=server.url)


def opened():
    return Panel(banc.open_run())


def click(shown, *names):
    for name in names:
        shown.buttons[name].click()


def marks():
    return {(row.model, row.id): (row.ok, row.note) for row in banc.load_results().query("reviewed").itertuples()}


def test_the_queue_starts_with_doubt_then_draws_a_stable_sample(server):
    asked = {"categorie": "c", "type": "juge", "attendu": "Un résumé."}
    write_questions([asked | {"id": f"o{n}", "question": f"Résume le texte {n}."} for n in range(8)] + sums(1))
    server.answer = lambda request: stream("1001", finish="length") if "font" in request.text else "Voici."
    df = banc.measure("alpha", base_url=server.url)
    assert len(review_queue(df, sample=3)) == 9  # no judge graded them, so all need a mark

    df.loc[df["judged"], "automatic_ok"] = True
    ids = list(review_queue(df, sample=3)["id"])
    assert len(ids) == 4 and ids[0] == "q1"
    assert ids == list(review_queue(df[::-1], sample=3)["id"]) != list(review_queue(df, sample=3, seed=1)["id"])
    df.loc[df["id"] == ids[1], "reviewed"] = True
    assert list(review_queue(df, sample=3)["id"]) == [ids[0], *ids[2:]]


def test_the_queue_is_blind_and_says_that_an_answer_was_cut_off(two_models):
    shown = opened()
    assert "Answer 1 of 1" in shown.status.value and "cut off" in shown.card.value
    assert "beta" not in shown.card.value and "Automatic" not in shown.card.value
    shown.model.value = "beta"
    assert shown.view.value == "all" and "Given by beta" in shown.card.value and "Automatic" in shown.card.value
    shown.view.value = "queue"
    assert shown.model.value == "" and "beta" not in shown.card.value


@pytest.mark.parametrize(
    ("view", "model", "search", "count"),
    [
        ("all", "", "", 14),  # an answer that both gave is shown once
        ("all", "beta", "", 11),
        ("all", "", " Q1", 2),  # and not q10 to q12
        ("all", "alpha", "FONT 11 +", 1),
        ("all", "alpha", "reponds", 12),
        ("all", "alpha", "c0", 12),
        ("ungraded", "", "", 0),
        ("wrong", "", "", 1),
        ("right", "beta", "", 10),
    ],
)
def test_any_answer_is_reached(two_models, view, model, search, count):
    shown = opened()
    shown.view.value, shown.model.value, shown.search.value = view, model, search
    assert (f"Answer 1 of {count}." if count else "No answer matches") in shown.status.value


def test_a_mark_is_changed_after_a_restart_and_undo_brings_the_earlier_one_back(two_models):
    shown = opened()
    shown.search.value, shown.note.value = "q4", "Trop sec."
    click(shown, "wrong")
    assert "Saved: for q4, “1004” is wrong." in shown.status.value
    first = {("alpha", "q4"): (False, "Trop sec."), ("beta", "q4"): (False, "Trop sec.")}
    assert marks() == first

    shown = opened()
    shown.view.value = "marked"
    assert "You marked it wrong" in shown.card.value and shown.note.value == "Trop sec."
    shown.note.value = ""
    click(shown, "right")
    assert set(marks().values()) == {(True, "")}
    click(shown, "undo")
    assert marks() == first and "Answer 1 of 1" in shown.status.value
    click(shown, "unmark")
    assert marks() == {} and "has no mark" in shown.status.value
    shown.view.value = "marked"
    shown.view.value = "right"
    assert "of 13." in shown.status.value


@pytest.mark.parametrize("second", ["wrong", "right"])
def test_two_quick_clicks_mark_one_answer(two_models, monkeypatch, second):
    monkeypatch.setattr(panel, "DOUBLE_CLICK_S", 60)
    shown = opened()
    shown.model.value = "alpha"
    click(shown, "wrong", second)
    assert list(marks()) == [("alpha", "q1")] and "Answer 2 of 12" in shown.status.value


@pytest.mark.parametrize("clicks", [("right", "undo"), ("skip", "back")])
def test_a_typed_note_stays_with_its_answer(two_models, clicks):
    shown = opened()
    shown.model.value, shown.note.value = "alpha", "À revoir."
    click(shown, clicks[0])
    assert shown.note.value == ""
    click(shown, clicks[1])
    assert shown.note.value == "À revoir." and marks() == {}


def test_the_search_ignores_the_kind_of_apostrophe(measure):
    write_questions([sums(1)[0] | {"question": "Quelle est l’échéance ?"}])
    measure()
    shown = opened()
    shown.search.value = "L'ECHEANCE"
    assert "Answer 1 of 1" in shown.status.value


def test_clicks_past_either_end_do_nothing(two_models):
    shown = opened()
    click(shown, "back", "undo", "skip", "skip", "right")
    assert "Nothing is left" in shown.status.value and marks() == {}
    shown.search.value = "absent"
    assert "No answer matches" in shown.status.value and shown.card.value == ""


def test_a_mark_that_cannot_be_saved_says_so_and_stays_on_its_answer(two_models):
    shown = opened()
    Path("reviews.jsonl").mkdir()
    click(shown, "right")
    assert "Not saved" in shown.status.value and "Cela fait" in shown.card.value


def test_the_card_shows_documents_and_earlier_turns_as_text(server):
    Path("contrat.md").write_text("Préavis : <b>trois</b> mois.", encoding="utf-8")
    Image.new("RGB", (40, 40)).save("scan.png")
    write_questions([sums(1)[0] | {"document": ["contrat.md", "scan.png"], "historique": ["Bonjour", "<i>Oui ?</i>"]}])
    banc.measure("alpha", base_url=server.url)
    shown = opened()
    shown.view.value = "all"
    for text in ("Préavis : <b>trois</b> mois.", "User: Bonjour\nAssistant: <i>Oui ?</i>"):
        assert html.escape(text) in shown.card.value
    assert shown.card.value.count('<img src="data:image/') == 1


def test_a_tool_call_is_marked(server):
    tools = [{"type": "function", "function": {"name": "solde", "parameters": {"type": "object", "properties": {}}}}]
    write_questions([sums(1)[0] | {"type": "outil", "outils": tools, "attendu": {"nom": "solde", "arguments": {}}}])
    server.queue = ["Paris", Script([tool_call("solde", "{}", index=0, id="a"), delta(finish="tool_calls")])]
    assert banc.measure("alpha", base_url=server.url)["ok"].all()
    shown = opened()
    shown.view.value = "all"
    click(shown, "wrong")
    assert marks() == {("alpha", "q1"): (False, "")}


def test_each_wording_has_its_own_card_and_mark(server):
    Path("cas.csv").write_text("id,n,somme\na,1,1001\n")
    Path("banc.toml").write_text(
        '[questions.cas]\nfile = "cas.csv"\ntype = "nombre"\nattendu = "{{somme}}"\n'
        'question.court = "Que font {{n}} + 1000 ?"\nquestion.poli = "Dis-moi ce que font {{n}} + 1000."\n'
    )
    server.answer = solve
    banc.measure("alpha", "cas", base_url=server.url)
    shown = opened()
    shown.model.value = "alpha · poli"
    assert "Dis-moi" in shown.card.value
    click(shown, "wrong")
    assert list(marks()) == [("alpha · poli", "a")]
    banc.record_review("a", "1001", True)
    assert marks() == {("alpha · court", "a"): (True, ""), ("alpha · poli", "a"): (True, "")}


def test_an_edited_note_on_a_marked_answer_is_saved(two_models):
    banc.record_review("q2", "7", True, "Presque.")
    shown = opened()
    shown.view.value, shown.note.value = "marked", "Presque juste."
    assert marks() == {("beta", "q2"): (True, "Presque juste.")} and "note is saved" in shown.status.value


def test_the_panel_speaks_the_language_of_the_project(two_models):
    Path("banc.toml").write_text('lang = "fr"')
    shown = opened()
    shown.view.value = "wrong"
    text = " ".join([shown.status.value, shown.card.value, *(each.description for each in shown.buttons.values())])
    assert "Réponse 1 sur 1" in text and not re.findall(r"\b(?:the|answer|expected|wrong|skip)\b", text, re.IGNORECASE)


def test_each_row_shows_its_own_wording(measure):
    [first] = sums(1)
    measure(questions=[first], name="v1")
    measure(questions=[first | {"question": "Dis ce que font 1 + 1000."}], name="v2")
    shown = opened()
    for model, words in {"v1": "Combien font", "v2": "Dis ce que"}.items():
        shown.model.value = model
        assert words in shown.card.value
    click(shown, "wrong")
    assert list(marks()) == [("v2", "q1")]
