"""A project that was measured and reviewed with 0.2.0 opens whole, and costs no new call."""

import shutil

import pandas as pd
import pytest

import banc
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
    df = banc.load_results(f"results/{run}")
    pd.testing.assert_frame_equal(df[seen.columns], seen, check_dtype=False, atol=1e-5)


@pytest.mark.parametrize("model", ["grand", "petit"])
@pytest.mark.parametrize("run", RUNS)
def test_no_answer_is_paid_again(run, model):
    df = banc.measure(model, RUNS[run], judge="grand", max_calls=0)
    assert df["ok"].notna().all() and df.attrs["is_complete"]
