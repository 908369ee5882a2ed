"""A row shows what was measured under its name, and measuring one row never changes another's answers."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import banc
from banc.cli import main
from tests.helpers import all_text, scores, sums, write_questions

CASES = pd.DataFrame({"n": range(1, 11), "total": range(1001, 1011)})
VAGUE, CLEAR = "Que dire de {{n}} ?", "Combien font {{n}} + 1000 ?"


def worded(wording, cases=CASES, attendu="{{total}}"):
    return banc.load_questions(cases, question=wording, attendu=attendu)


def test_each_row_keeps_the_wording_that_it_was_measured_on(measure):
    first, second = measure(questions=worded(VAGUE), name="v1"), measure(questions=worded(CLEAR), name="v2")
    run = banc.open_run()
    assert scores() == {"v1": "0/10", "v2": "10/10"} and run.decide().model == "v2"
    columns = ["model", "id", "question", "answer", "ok", "latency_s", "version"]
    assert run.df[columns].equals(pd.concat([first, second], ignore_index=True)[columns])
    comparison = banc.compare(run.df, "v1", "v2")
    assert (comparison.questions, comparison.winner, comparison.wordings_differ) == (10, "v2", True)


def test_a_subset_takes_nothing_from_other_names(measure, server):
    measure(questions=worded(CLEAR), name="tout")
    measure(questions=worded(CLEAR, CASES.tail(3)), name="fin")
    assert scores() == {"tout": "10/10", "fin": "3/3"} and server.asked == []
    assert not banc.compare(banc.load_results(), "tout", "fin").wordings_differ


def test_more_repeats_under_one_name_add_no_round_to_another(measure):
    measure(name="une")
    measure(name="trois", repeats=3)
    assert scores() == {"une": "4/4", "trois": "12/12"}


def test_a_corrected_answer_counts_for_every_row_that_has_the_case(measure):
    measure(questions=worded(CLEAR), name="v1")
    corrected = CASES.assign(total=[7, *CASES["total"][1:]])
    measure(questions=worded(CLEAR + " Merci.", corrected), name="v2")
    assert scores() == {"v1": "9/10", "v2": "9/10"}
    measure(questions=worded(CLEAR + " Merci.", corrected.tail(2)), name="v2")
    assert scores() == {"v1": "9/10", "v2": "2/2"}


def test_another_task_on_the_same_cells_corrects_nothing(measure):
    cases = CASES.assign(double=2 * CASES["n"])
    measure(questions=worded(CLEAR, cases), name="somme")
    measure(questions=worded("Quel est le double de {{n}} ?", cases, "{{double}}"), name="double")
    assert scores() == {"somme": "10/10", "double": "0/10"}


def test_a_key_that_is_left_out_or_another_column_on_the_same_text_corrects_nothing(measure):
    near = CASES.assign(total=CASES["total"] + 1, rayon="A", autre=0)
    tolerant = banc.load_questions(near, question=CLEAR, attendu="{{total}}", tolerance=2, categorie="{{rayon}}")
    first = measure(questions=tolerant, name="a")
    measure(questions=worded(CLEAR, near.tail(4)), name="b")
    measure(questions=worded(CLEAR, near, "{{autre}}"), name="c", system="Réponds 0.")
    assert banc.load_results().query("model == 'a'")[["ok", "categorie"]].equals(first[["ok", "categorie"]])


def test_rows_that_share_no_id_are_not_compared(measure):
    measure(questions=worded(CLEAR), name="v1")
    measure(questions=worded("{{total}} ? " + CLEAR, CASES.head(9)), name="v2")
    run = banc.open_run()
    assert "shares no question's id with v2" in run.decide().text
    with pytest.raises(banc.BancError, match="state the ids"):
        banc.compare(run.df, "v1", "v2")


def test_unrelated_lists_may_use_the_same_ids(measure):
    other = [each | {"id": f"q{place}"} for place, each in enumerate(sums(9)[6:], 1)]
    first, second = measure(questions=sums(3), name="a"), measure(questions=other, name="b")
    assert scores() == {"a": "3/3", "b": "3/3"}
    both = pd.concat([first, second.assign(ok=False)]).assign(model="m")
    assert banc.summarize(both).iloc[0][["score", "total", "questions", "accuracy"]].tolist() == [3, 6, 6, 0.5]


def test_a_run_that_follows_a_file_says_who_was_not_asked_the_new_wording(measure, capsys):
    CASES.to_csv("cas.csv", index=False)
    for name, wording in (("v1", VAGUE), ("v2", CLEAR)):
        Path("banc.toml").write_text(
            f'[questions.cas]\nfile = "cas.csv"\nattendu = "{{{{total}}}}"\nquestion = "{wording}"'
        )
        measure(questions="cas", name=name)
    assert re.search(r"v1 has not been asked .* question\.v1 = ", capsys.readouterr().out)
    assert scores() == {"v1": "0/0", "v2": "10/10"} and "question.v2" in banc.open_run().warnings[0]
    both = Path("banc.toml").read_text().replace("question =", f'question.v1 = "{VAGUE}"\nquestion.v2 =')
    Path("banc.toml").write_text(both)
    assert scores() == {"v1 · v1": "0/10", "v2 · v2": "10/10"}


def test_questions_named_to_grade_against_correct_the_rows_of_other_wordings(measure):
    measure(questions=worded(CLEAR), name="v1")
    measure(questions=worded(CLEAR + " Merci."), name="v2")
    df = banc.load_results(questions=worded(CLEAR, CASES.assign(total=0)))
    assert df["ok"].tolist() == [False] * 20


def test_a_forgotten_row_comes_back_with_its_answers(measure, server, capsys):
    measure("gemma")
    measure("gemna")
    assert main(["forget", "gemna"]) == 0 and scores() == {"gemma": "4/4"} and banc.open_run().silent == {}
    with pytest.raises(banc.BancError, match=r"'gemna' is not in the run .* holds gemma\."):
        banc.forget("gemna")
    measure("gemna")
    assert scores() == {"gemma": "4/4", "gemna": "4/4"} and server.requests == []


def test_one_wording_or_a_silent_model_can_be_forgotten(measure, dead_url):
    measure(questions=worded({"vague": VAGUE, "clair": CLEAR}))
    measure("absent", questions=worded(CLEAR), base_url=dead_url)
    banc.forget("m · vague")
    banc.forget("absent", "results/scratch")
    assert scores() == {"m · clair": "10/10"} and banc.open_run().silent == {}


def test_a_measure_says_when_it_puts_another_model_under_a_name(measure, capsys):
    measure("grand", name="x")
    measure("grand", name="x", system="Autre.")
    assert "was the name" not in capsys.readouterr().out
    measure("petit", name="x")
    assert "x was the name of grand: its row now shows petit" in capsys.readouterr().out


def test_a_new_measure_of_a_function_retires_its_earlier_rows(project):
    questions = worded({"a": VAGUE, "b": CLEAR})
    banc.measure(lambda text: "0", questions, name="rag")
    banc.measure(lambda text: "1001", questions, name="rag", prompt="b")
    assert scores() == {"rag · b": "1/10"}


def test_reading_a_run_changes_no_file(measure):
    measure()
    write_questions([each | {"attendu": 0} for each in sums(4)], "essai.json")
    write_questions([sums(1)[0] | {"attendu": 0}, *sums(4)[1:]])
    banc.record_review("q2", "1002", False)
    Path("banc.toml").write_text('[models.m]\ninput_price = 1\noutput_price = 10\ncurrency = "EUR"')
    stored = sorted(Path("results").rglob("*")), all_text("results")
    assert not banc.load_results(questions="essai.json")["ok"].any() and banc.open_run().decide().status == 0
    assert (sorted(Path("results").rglob("*")), all_text("results")) == stored


def test_a_measure_stores_the_prices_and_the_reviews_of_every_row(measure, project, monkeypatch):
    measure("a")
    banc.record_review("q2", "1002", False)
    Path("banc.toml").write_text('[models.a]\ninput_price = 1\noutput_price = 10\ncurrency = "EUR"')
    measure("b", questions=banc.load_questions()[:1], out="results/questions")
    here = banc.load_results()
    monkeypatch.chdir(shutil.copytree("results", project.parent / "sent/results").parent)
    assert banc.load_results().equals(here) and here["cost"].count() == 4 and here["reviewed"].sum() == 1


def test_as_measured_gives_the_prices_of_the_day(measure):
    price = '[models.m]\ninput_price = {0}\noutput_price = {0}\ncurrency = "EUR"'
    Path("banc.toml").write_text(price.format(1))
    measure()
    Path("banc.toml").write_text(price.format(3))
    now, then = banc.open_run().df, banc.open_run(as_measured=True).df
    assert now["cost"].tolist() == pytest.approx(3 * then["cost"]) and then["cost"][0] == pytest.approx(110e-6)


def test_prices_given_as_options_win_over_banc_toml_for_good(measure, server):
    Path("banc.toml").write_text('[models.m]\ninput_price = 9\noutput_price = 9\ncurrency = "USD"')
    measure(input_price=1, output_price=10, currency="EUR", budget=1)
    assert banc.load_results().iloc[0][["cost", "currency"]].tolist() == [pytest.approx(200e-6), "EUR"]
    assert measure(output_price=0)["cost"][0] == pytest.approx(900e-6) and server.requests == []
    for price in (100, 1):
        measure("p", input_price=price, output_price=price, currency="EUR")
    assert [measure("p")["cost"][0], measure("p", name="bis")["cost"][0]] == pytest.approx([110e-6] * 2)
    with pytest.raises(banc.BancError, match="A price needs"):
        measure("n", input_price=1)


def test_whole_folders_of_two_machines_merge_and_bare_journals_are_refused(measure):
    write_questions(sums(9)[5:], "autres.json")
    for model in "ab":
        measure(model, questions="autres.json", out=f"machine-{model}/results/run")
        shutil.copytree(f"machine-{model}/results/run", "results/run", dirs_exist_ok=True)
        shutil.copytree(f"machine-{model}/results/run/answers", "bare/answers", dirs_exist_ok=True)
    assert scores() == {"a": "4/4", "b": "4/4"}
    with pytest.raises(banc.BancError, match="Copy the whole folder"):
        banc.load_results("bare")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_run_opens_after_git_has_changed_its_line_endings(measure, server, ending):
    Path("charte.md").write_bytes(ending.join([b"Un.", b"Deux.", b"Trois."]))
    write_questions([sums(1)[0] | {"document": "charte.md"}])
    measured = measure()
    for path in [Path("charte.md"), *(path for path in Path("results").rglob("*.*") if path.is_file())]:
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert banc.load_results().equals(measured) and banc.open_run(as_measured=True).df.equals(measured)


def test_the_project_is_found_from_inside_notebooks_or_named(measure, project, monkeypatch):
    measure()
    Path("notebooks/analyses").mkdir(parents=True)
    monkeypatch.chdir("notebooks/analyses")
    assert len(banc.load_results()) == 4
    monkeypatch.chdir(project.parent)
    assert measure("b", project=project)["ok"].all() and len(banc.load_results(project="project")) == 8
    with pytest.raises(banc.BancError, match="`project`"):
        banc.load_results()
