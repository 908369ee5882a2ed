"""A project that was measured and reviewed with 0.2.0 opens whole, and costs no new call."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import banc
from banc.runs.results import COLUMNS
from tests.helpers import ROOT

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
    df = banc.measure(model, RUNS[run], judge="grand", max_calls=0)
    assert df["ok"].notna().all() and df.attrs["is_complete"]


def test_answers_stored_with_no_digest_of_a_variable_count_for_its_first_value_alone(monkeypatch):
    monkeypatch.setenv("EFFORT", "high")
    assert banc.measure("grand", "tickets", name="haut", max_calls=0)["ok"].isna().all()
    for effort, is_complete in (("low", True), ("high", False), ("low", True)):
        monkeypatch.setenv("EFFORT", effort)
        assert banc.measure("grand", "tickets", max_calls=0).attrs["is_complete"] == is_complete


def test_opening_it_removes_none_of_her_columns():
    for path in Path("results/tickets/answers").iterdir():
        if path.name.startswith(("rag", "editeur")):  # which would need the columns
            path.unlink()
    Path("tickets.csv").write_text("".join(Path("tickets.csv").read_text("utf-8").splitlines(True)[:-1]), "utf-8")
    here = banc.load_results("results/tickets")
    Path("tickets.csv").unlink()
    assert len(here.columns) > len(COLUMNS) and banc.load_results("results/tickets").equals(here)


def test_it_opens_on_its_copy_when_its_file_is_now_refused(capsys):
    Path("questions.json").write_text('[{"question": "Sans attendu ?"}]')
    assert banc.load_results("results/questions")["ok"].notna().all()
    assert "its own copy" in capsys.readouterr().out
