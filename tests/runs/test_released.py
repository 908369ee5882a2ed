"""A project that was measured and reviewed with a release opens whole, and costs no new call."""

import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import banc
from banc.options import ReportOptions
from banc.runs.columns import COLUMNS
from banc.runs.keeping import keep_report
from banc.runs.migration import upgraded
from tests.helpers import ROOT, measured, scores

RUNS = {"tickets": "tickets", "factures": "factures", "appels": "appels", "questions": "questions.json"}
SEEN = pd.read_json(ROOT / "tests/recorded/office-rows.jsonl", lines=True, dtype={"version": str})


@pytest.fixture(autouse=True)
def office(project, monkeypatch):
    shutil.copytree(ROOT / "tests/recorded/office", project, dirs_exist_ok=True)
    monkeypatch.setenv("EFFORT", "low")


@pytest.mark.parametrize("is_sent_away", [False, True])
@pytest.mark.parametrize("run", RUNS)
def test_it_gives_the_same_rows(run, is_sent_away, tmp_path, monkeypatch):
    if is_sent_away:
        shutil.copytree("results", tmp_path / "elsewhere/results")
        monkeypatch.chdir(tmp_path / "elsewhere")
    seen = SEEN[SEEN["run"] == run].drop(columns="run").reset_index(drop=True)
    seen = seen[seen["model"] != "editeur · court"].replace("editeur · long", "editeur").reset_index(drop=True)
    df = banc.load_results(f"results/{run}")
    pd.testing.assert_frame_equal(df[seen.columns], seen, check_dtype=False, atol=1e-5)


@pytest.mark.parametrize("model", ["grand", "petit"])
@pytest.mark.parametrize("run", RUNS)
def test_no_answer_is_paid_again(run, model):
    assert measured(model, RUNS[run], judge="grand", max_calls=0).status == 0


def test_answers_stored_with_no_digest_of_a_variable_count_for_its_first_value_alone(monkeypatch):
    monkeypatch.setenv("EFFORT", "high")
    assert banc.measure("grand", "tickets", name="haut", max_calls=0)["ok"].isna().all()
    for effort, is_complete in (("low", True), ("high", False), ("low", True)):
        monkeypatch.setenv("EFFORT", effort)
        assert measured("grand", "tickets", max_calls=0).facts["is_complete"] == is_complete


def test_a_report_removes_none_of_her_columns():
    for path in Path("results/tickets/answers").iterdir():
        if path.name.startswith(("rag", "editeur")):  # which would need the columns
            path.unlink()
    Path("tickets.csv").write_text("".join(Path("tickets.csv").read_text("utf-8").splitlines(True)[:-1]), "utf-8")
    run = banc.open_run("results/tickets")
    keep_report(run, ReportOptions())
    here = run.df
    Path("tickets.csv").unlink()
    assert len(here.columns) > len(COLUMNS) and banc.load_results("results/tickets").equals(here)


def test_it_opens_on_its_copy_when_its_file_is_now_refused(capsys):
    Path("questions.json").write_text('[{"question": "Sans attendu ?"}]')
    assert banc.load_results("results/questions")["ok"].notna().all()
    assert "its own copy" in capsys.readouterr().out


@pytest.fixture
def tickets(project, tmp_path, monkeypatch):
    """A run of 0.3.0 on a DataFrame, in which `grand` was asked four questions at once. Gives its questions."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/recorded/notebook", tmp_path / "notebook"))
    wording = "Classe ce ticket parmi {{choix}} : {{Texte}}"
    return banc.load_questions(pd.read_csv("tickets.csv", sep=";"), question=wording, attendu="{{Service}}")


def test_a_run_from_python_keeps_its_rows_and_its_waits_and_costs_no_call(tickets):
    seen = pd.read_json(ROOT / "tests/recorded/notebook-rows.jsonl", lines=True, dtype=False).fillna({"cost": 0})
    for model, concurrency in (("grand", 4), ("petit", 1), (None, None)):
        df = banc.load_results().fillna({"cost": 0})
        pd.testing.assert_frame_equal(df[seen.columns], seen, check_dtype=False, atol=1e-5)
        assert not model or measured(model, tickets, concurrency=concurrency, max_calls=0).status == 0


def test_a_new_wording_leaves_the_rows_of_that_run_as_they_were(tickets):
    before = banc.load_results()
    banc.measure(lambda text: "RH", [replace(each, question=each.question + " ?") for each in tickets], name="zèle")
    assert banc.load_results().query("model != 'zèle'").equals(before)


def test_a_name_keeps_the_answers_that_it_took_from_another_before_format_3(tickets):
    path = next(Path("results/scratch/answers").glob("petit*"))
    start = json.loads(path.read_bytes().splitlines()[0]) | {"at": "2030-01-01T00:00:00+00:00"}
    start["contender"]["name"] = "alias"
    del start["crc"]
    text = json.dumps(start).encode()[:-1]
    path.write_bytes(path.read_bytes() + b'%s, "crc": "%08x"}\n' % (text, zlib.crc32(text)))
    assert scores() == {"alias": "38/50", "grand": "49/50", "petit": "38/50"}


def test_what_0_2_0_stored_otherwise_is_read_as_today():
    contender, price = {"model": "mistral-large-latest"}, {"input_price": 2, "output_price": 6, "currency": "USD"}
    priced = {"status": "answered", "cost": 0.1, "price": price, "attempts": 3, "rejections": 1}
    failed = {"status": "error", "departures": ["no_schema"], "fault": {"code": "web_page"}}
    lines = [(1, {"format": 2, "contender": contender, "reply": reply}) for reply in (priced, failed)]
    priced, failed = (record["reply"] for _number, record in upgraded(lines))
    assert priced["cost_estimated"] and priced["price"]["of_alias"] and priced["retries"] == 1
    assert (failed["departures"], failed["fault"]["code"]) == ([], "not_a_completion")
