"""Reviews recorded from Python."""

from pathlib import Path

import pytest

import banc
from banc import BancError
from tests.helpers import sums, write_questions

pytestmark = pytest.mark.filterwarnings("error:The review is recorded")


def reviewed(folder=None):
    return list(banc.load_results(folder).query("reviewed")["id"])


def test_marks_are_given_by_id_and_withdrawn(server):
    write_questions(sums(5))
    df = banc.measure("alpha", base_url=server.url)
    for row in df.itertuples():
        banc.record_review(row.id, f" {row.answer}\n", not row.ok, "Non.")
    assert len(reviewed()) == 5 and not banc.load_results()["ok"].any()
    banc.record_review("q1", "1001", None)
    assert reviewed() == ["q2", "q3", "q4", "q5"]


def test_a_mark_with_no_note_keeps_the_rules_reason(measure):
    reason = measure()["reason"][0]
    for ok in (True, False):
        banc.record_review("q1", "1001", ok)
        assert reason in banc.load_results()["reason"][0]


def test_a_mark_that_matches_no_answer_warns_and_counts_once_the_answer_comes(server):
    write_questions([sums(1)[0] | {"id": "7"}])
    for question in (7, banc.load_questions()[0], banc.load_questions()[0].as_dict()):
        with pytest.warns(UserWarning, match="no stored answer to 7"):
            banc.record_review(question, "1001", False)
    banc.measure("alpha", base_url=server.url)
    assert reviewed() == ["7"]
    banc.record_review(7, "1001", True)
    with pytest.warns(UserWarning, match="no stored answer"):
        banc.record_review(7, "1001.", True)


def test_an_edit_to_the_question_or_its_document_is_seen(server):
    Path("note.md").write_text("Un.")
    write_questions([sums(1)[0] | {"document": "note.md"}])
    banc.measure("alpha", base_url=server.url)
    banc.record_review("q1", "1001", False)
    write_questions([sums(1)[0] | {"document": "note.md", "attendu": 12}])
    banc.record_review("q1", "1001", True)
    assert reviewed() == ["q1"]
    Path("note.md").write_text("Un autre.")
    with pytest.warns(UserWarning, match="no stored answer"):
        banc.record_review("q1", "1001", True)


def test_an_id_of_two_files_goes_where_the_answer_is_stored_or_is_refused(server):
    write_questions(sums(1))
    write_questions([sums(2)[1] | {"id": "q1"}], "rh.json")
    for file in ("questions.json", "rh.json"):
        banc.measure("alpha", file, base_url=server.url)
    banc.record_review("q1", "1002", False)
    assert (reviewed("results/questions"), reviewed("results/rh")) == ([], ["q1"])

    server.answer = lambda request: "Aucune idée"
    for file in ("questions.json", "rh.json"):
        banc.measure("beta", file, base_url=server.url)
    with pytest.raises(BancError, match="name the run"):
        banc.record_review("q1", "Aucune idée", True)
    banc.record_review("q1", "Aucune idée", True, folder="results/questions")
    assert (reviewed("results/questions"), reviewed("results/rh")) == (["q1"], ["q1"])


def test_bad_input_is_refused_and_nothing_is_recorded(project):
    Path("questions.json").write_text("[")
    with pytest.raises(BancError, match=r"No question has the id 'q1'.* questions\.json"):
        banc.record_review("q1", "1001", True)
    write_questions(sums(1))
    with pytest.raises(BancError, match="True"):
        banc.record_review("q1", "1001", "oui")
    with pytest.raises(BancError, match="the id 'None'"):
        banc.record_review(None, "1001", True)
    assert not Path("reviews.jsonl").exists()


def test_an_id_stands_for_the_wordings_of_all_the_rows(measure):
    [first] = sums(1)
    measure(questions=[first], name="v1")
    measure(questions=[first | {"question": "Dis ce que font 1 + 1000."}], name="v2")
    banc.record_review("q1", "1001", False)
    assert reviewed() == ["q1", "q1"]
