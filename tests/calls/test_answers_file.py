"""Answers made elsewhere."""

from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

import banc
from banc.errors import BancError
from banc.questions.load import read_answers
from tests.calls.calling import find_contender, toml
from tests.helpers import sums

pytestmark = pytest.mark.usefixtures("project")


def csv(text):
    Path("editeur.csv").write_text(text, encoding="cp1252")
    toml('[models.editeur]\nanswers = "editeur.csv"')


def test_answers_are_matched_by_id_and_graded():
    csv("ID;Réponse;latency_s\nq2;Le total est 1002.;1,234\nq1;7;\nq3;;\nq9;9;")
    df = banc.measure("editeur", sums(4), max_calls=0).set_index("id")
    assert list(df["ok"][:3]) == [False, True, False] and df["latency_s"].dropna().to_dict() == {"q2": 1.234}
    assert df.at["q4", "status"] == "error" and "no row with the id q4" in df.at["q4", "reason"]
    assert df["cost"].isna().all()


def test_a_corrected_file_is_read_again():
    for answer, ok in (("7", False), ("1001", True)):
        csv(f"id,reponse,cost,currency\nq1,{answer},0.002,eur")
        assert banc.measure("editeur", sums(1))[["ok", "cost", "currency"]].values.tolist() == [[ok, 0.002, "EUR"]]


def test_cells_are_read_as_a_person_sees_them():
    book = Workbook()
    for row in (["id", "reponse"], [1, 23.988], [2, 0.2], [3, date(2026, 4, 3)], [4, True]):
        book.active.append(row)
    book.active["B2"].number_format, book.active["B3"].number_format = "0.00", "0%"
    book.save("editeur.xlsx")
    toml('[models.editeur]\nanswers = "editeur.xlsx"')
    contender = find_contender("editeur", read_answers=read_answers)
    texts = [contender.target.send(contender.ask("?", id=id_), 1).text for id_ in "1234"]
    assert [text.replace(" ", "") for text in texts] == ["23,99", "20%", "03/04/2026", "VRAI"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;texte\nq1;a", "editeur.csv: .*reponse"),
        ("id;reponse\nq1;a\nq1;b", "row 3: its id"),
        ("id,reponse\nq1,59,90", "row 2: .*quotes"),
        ("id;reponse;latency_s\nq1;a;vite", "row 2: latency_s"),
        ("id;reponse;cost\nq1;a;1", "currency"),
        ("id;reponse\n1;a", "shares no id"),
    ],
)
def test_a_faulty_file_is_refused(text, message):
    csv(text)
    with pytest.raises(BancError, match=message):
        banc.measure("editeur", sums(1))


def test_questions_must_state_their_ids():
    csv("id;reponse\nq1;2")
    with pytest.raises(BancError, match="add an `id` column"):
        banc.measure("editeur", [{"question": "Combien font 1 + 1 ?", "attendu": 2}])


def test_a_file_gives_one_row_whatever_the_wordings():
    Path("cas.csv").write_text("id;n;attendu\nq1;1;1001")
    Path("editeur.csv").write_text("id;reponse\nq1;1001")
    toml(
        '[models.editeur]\nanswers = "editeur.csv"\n'
        '[questions.cas]\nfile = "cas.csv"\nquestion.court = "{{n}} + 1000 ?"\nquestion.long = "Calcule {{n}} + 1000."'
    )
    banc.measure("editeur", "cas")
    banc.measure("editeur", "cas", prompt="long")
    assert banc.load_results()[["model", "ok"]].to_numpy().tolist() == [["editeur", True]]
