"""Which questions a run is graded against, wherever it and they go."""

import shutil
from pathlib import Path

import pytest

import banc
from banc.options import ReportOptions
from banc.runs.keeping import keep_report
from tests.helpers import all_text, sums, write_questions


def corrected(questions):
    return [questions[0] | {"attendu": 7}, *questions[1:]]


@pytest.mark.parametrize("files", [("compta/questions.json", "rh/questions.json"), ("jeu.json", "jeu.csv")])
def test_two_files_of_one_name_have_a_run_each(measure, server, files):
    for folder in ("compta", "rh"):
        Path(folder).mkdir()
    write_questions(sums(2), files[0])
    if files[1].endswith("csv"):
        Path(files[1]).write_text("question;attendu\nCombien font 9 + 1000 ?;1009", "utf-8")
    else:
        write_questions(sums(9)[8:], files[1])
    for file in files * 2:
        measure(questions=file)
    assert server.requests == []
    runs = [banc.open_run(questions=file) for file in files]
    assert [len(banc.load_results(run.folder)) for run in runs] == [2, 1]
    assert all(file in run.origin and run.name in run.origin for file, run in zip(files, runs, strict=True))


def test_a_file_that_was_never_measured_is_not_graded_on_the_run_of_another(measure):
    measure()
    Path("rh").mkdir()
    for file in ("rh/questions.json", "autres.json"):
        write_questions(sums(9)[8:], file)
        with pytest.raises(banc.BancError, match=f"{file} shares no question with the run"):
            banc.open_run(questions=file)


def test_an_empty_out_is_the_usual_folder(measure):
    measure(out="")
    assert banc.open_run("").name == "results/questions"


def test_a_table_keeps_its_run_when_it_is_given_another_file(measure, server):
    for count, file in ((1, "mars.csv"), (2, "avril.csv")):
        lines = [f"{question['question']};{question['attendu']}" for question in sums(count)]
        Path(file).write_text("\n".join(["question;attendu", *lines]), "utf-8")
        Path("banc.toml").write_text(f'[questions.sommes]\nfile = "{file}"')
        measure(questions="sommes")
        assert len(server.asked) == 1 and banc.load_results(questions="sommes")["ok"].count() == count


def test_a_file_saved_in_another_format_keeps_its_run(measure, server):
    measure()
    Path("questions.json").unlink()
    Path("questions.csv").write_text(f"question;attendu\n{sums(1)[0]['question']};1001", "utf-8")
    assert measure()["ok"].all() and server.requests == []


def test_a_run_gives_the_same_scores_in_another_project(measure, project, monkeypatch):
    measure()
    write_questions(corrected(sums(4)))
    banc.record_review(banc.load_questions()[1], "1002", False)
    here = measure()
    assert list(here["ok"]) == [False, False, True, True]
    other = project.parent / "other"
    shutil.copytree("results", other / "results")
    monkeypatch.chdir(other)
    write_questions(sums(9)[5:])
    run = banc.open_run()
    assert run.df.equals(here) and "its own copy" in run.origin and "--questions" in run.origin


def test_after_a_rename_the_run_says_that_it_uses_its_copy_until_it_is_pointed_at_the_file(measure, capsys):
    measure()
    Path("questions.json").unlink()
    write_questions(corrected(sums(4)), "nouveau.json")
    assert "its own copy" in banc.open_run().origin
    assert banc.load_results()["ok"].all() and "its own copy" in capsys.readouterr().out
    assert banc.load_results("results/questions", "nouveau.json")["ok"].sum() == 3
    measure(questions="nouveau.json", out="results/questions")
    assert banc.open_run().origin == "The run results/questions is graded against nouveau.json."


def test_a_mistyped_correction_is_refused_and_not_passed_over(measure):
    measure()
    write_questions([sums(1)[0] | {"tolerence": 1}])
    with pytest.raises(banc.BancError, match="tolerence"):
        banc.load_results()


def test_the_copy_as_measured_outlives_a_correction(measure):
    measure()
    write_questions(corrected(sums(4)))
    now, then = banc.open_run().df, banc.open_run(as_measured=True).df
    assert then["ok"].all() and list(now["version"] == then["version"]) == list(now["ok"]) == [False, True, True, True]


def test_a_run_is_neither_graded_on_another_file_nor_handed_to_it(measure, server):
    measured = measure()
    write_questions(sums(9)[8:], "calc.json")
    stored = all_text("results")
    with pytest.raises(banc.BancError, match=r"calc\.json shares no question .* measured on questions\.json"):
        banc.open_run("results/questions", "calc.json")
    with pytest.raises(banc.BancError, match="Leave `out`"):
        measure(questions="calc.json", out="results/questions")
    assert server.requests == [] and all_text("results") == stored and banc.load_results().equals(measured)


def test_one_prompt_on_other_documents_is_another_file(measure):
    for name in "ab":
        Path(f"{name}.md").write_text(f"Facture {name}")
        write_questions([sums(1)[0] | {"document": f"{name}.md"}], f"{name}.json")
    measure(questions="a.json", out="run")
    with pytest.raises(banc.BancError, match="shares no question"):
        measure(questions="b.json", out="run")


def test_a_model_that_answered_an_earlier_wording_is_not_asked_yet(measure):
    Path("cas.csv").write_text("n;attendu\n1;1001\n2;1002")
    table = '[questions.cas]\nfile = "cas.csv"\n'
    Path("banc.toml").write_text(table + 'question = "Combien font {{n}} + 1000 ?"')
    measure("grand", questions="cas")
    Path("banc.toml").write_text(table + 'question.poli = "Combien font {{n}} + 1000 ? Merci."')
    measure("petit", questions="cas", out="results/cas")
    run = banc.open_run()
    assert dict(zip(run.df["model"], run.df["status"], strict=True)) == {
        "grand · poli": "missing",
        "petit · poli": "answered",
    }
    assert run.silent == {} and run.decide().status == 3


CASES = "id;question;attendu;IBAN\na;Combien font 1 + 1000 ?;1001;FR76 3000"


def test_her_unused_columns_reach_the_table_and_are_not_stored(measure):
    Path("cas.csv").write_text(CASES)
    Path("editeur.csv").write_text("id;reponse\na;1001")
    Path("banc.toml").write_text('[models.editeur]\nanswers = "editeur.csv"')
    measure(questions="cas.csv")
    banc.measure("editeur", "cas.csv")
    Path("cas.csv").write_text(CASES.replace("1001", "7"))
    keep_report(banc.open_run(), ReportOptions())
    assert set(banc.load_results()["IBAN"]) == {"FR76 3000"} and "FR76" not in all_text("results")
    Path("cas.csv").unlink()
    assert list(banc.load_results()["ok"]) == [False, False]


def test_the_column_that_a_report_groups_by_travels_with_the_run(measure):
    Path("cas.csv").write_text(CASES)
    measure(questions="cas.csv")
    keep_report(banc.open_run(), ReportOptions(by="IBAN"))
    Path("cas.csv").unlink()
    assert banc.open_run().decide(by="IBAN").status == 0


@pytest.mark.parametrize("reader", ["function", "rule", "list"])
def test_columns_that_the_scores_may_need_are_stored(measure, reader):
    Path("cas.csv").write_text(CASES)
    Path("code.py").write_text("def rule(question, answer): return 'FR' in question.columns['IBAN']")
    Path("banc.toml").write_text('[types]\niban = "code.py:rule"\n[questions.t]\nfile = "cas.csv"\ntype = "iban"')
    if reader == "function":
        banc.measure(lambda texte, question: "1001", "cas.csv")
    source = {"function": "cas.csv", "rule": "t", "list": banc.load_questions("cas.csv", categorie="c")}[reader]
    measure(questions=source)
    Path("cas.csv").unlink()
    df = banc.load_results()
    assert df["ok"].tolist() == [True] * len(df) and set(df["IBAN"]) == {"FR76 3000"}


def test_without_its_database_a_run_opens_and_says_why_it_is_ungraded(measure, server):
    Path("base.sql").write_text("CREATE TABLE t(nom); INSERT INTO t VALUES ('Confidentiel');")
    write_questions([sums(1)[0] | {"type": "sql", "base": "base.sql", "attendu": "SELECT nom FROM t"}])
    server.answer = lambda request: "SELECT * FROM t"
    assert measure()["ok"].all() and "Confidentiel" not in all_text("results")
    server.answer = lambda request: "SELECT nom || '!' FROM t"
    assert "Confidentiel" not in measure("faux")["reason"][0]
    Path("base.sql").unlink()
    df = banc.load_results()
    assert df["ok"].isna().all() and "base.sql" in df["reason"][0]
