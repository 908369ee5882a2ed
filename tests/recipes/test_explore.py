"""explore.ipynb, which colleagues read."""

import shutil

import pandas as pd
import pytest

import banc
from tests.helpers import ROOT, solve, sums, write_questions
from tests.recipes.running import EXPLORE, code_cells, run_all


def test_it_names_the_run_and_plots_no_model_that_was_stopped_early(server, capsys):
    write_questions(sums(30, categories=3))
    banc.measure("stopped", base_url=server.url, max_calls=4)
    banc.measure("nearly", base_url=server.url, max_calls=28)
    server.answer = lambda request: "0" if "7 +" in request.text else solve(request)
    banc.measure("whole", base_url=server.url)
    capsys.readouterr()
    hers = run_all(EXPLORE)
    said = capsys.readouterr().out
    assert "results/questions" in said and "questions.json" in said and "30 questions, measured " in said
    assert "Not drawn: stopped (3 of 30 questions graded" in said
    assert {point.get_label(): point.get_fillstyle() for point in hers["axes"].lines} == {
        "whole": "full",
        "nearly": "none",
    }
    assert "stopped" not in {point.get_label() for axes in hers["figure"].axes for point in axes.lines}
    counts = hers["counts"].set_index("model")[["right", "wrong", "no_verdict"]]
    assert list(counts.loc["whole"]) == [27, 3, 0] and list(counts.loc["stopped"]) == [3, 0, 27]


def test_it_has_the_figures_of_the_report_and_a_wait_for_each_group(server):
    write_questions(sums(40, categories=3))
    server.answer = lambda request: "0" if "7 +" in request.text else solve(request)
    for model in ("a", "b"):
        banc.measure(model, base_url=server.url, concurrency=4, repeats=2)
    hers, run = run_all(EXPLORE), banc.open_run()
    figures = ["accuracy", "latency_median_s", "latency_p95_s"]
    ranking = run.decide().ranking
    assert hers["summary"].set_index("model")[figures].to_dict() == ranking.set_index("model")[figures].to_dict()
    alone = run.df[run.df.alone & (run.df.repeat == 1)]
    waits = alone.groupby(["categorie", "model"]).latency_s.median()
    assert hers["scores"].latency_median_s.to_dict() == waits.to_dict()


def test_her_own_column_keeps_its_blank_rows_and_a_wrong_label_is_suspect(server, capsys):
    table = pd.DataFrame(sums(8)).assign(Agence=[75, 75, 75, 69, 69, None, None, None])
    table.loc[2, "attendu"] = 5
    table.to_excel("questions.xlsx", index=False)
    for model, slip in {"a": "0", "b": "1"}.items():
        server.answer = lambda request, slip=slip: slip if "7 +" in request.text else solve(request)
        banc.measure(model, base_url=server.url)
    hers = run_all(EXPLORE, by="Agence")
    assert hers["fractions"].unstack()["a"].to_dict() == {"75": "2/3", "69": "2/2", "(empty)": "2/3"}
    assert list(hers["suspects"].index) == [("q3", "1003")]
    assert "4 of 4 different wrong answers" in capsys.readouterr().out
    with pytest.raises(banc.BancError, match="no column 'Agense'"):
        run_all(EXPLORE, by="Agense")


def test_it_runs_with_no_wrong_answer(measure):
    measure()
    hers = run_all(EXPLORE)
    assert hers["wrong"].empty and hers["suspects"].empty


def test_it_stays_short():
    assert sum(len(cell.source.splitlines()) for cell in code_cells(EXPLORE)) < 80


def test_the_copy_of_0_3_0_still_runs(project):
    shutil.copy(ROOT / "questions.json", project)
    shutil.copytree(ROOT / "tests/recorded/example", "results/questions")
    hers = run_all(ROOT / "tests/recorded/notebooks-0.3.0/explore.ipynb")
    assert list(hers["summary"].total) == [15] * 3 and hers["by_category"].latency_median_s.notna().all()
    assert len(hers["wrong"]) == 45 - hers["summary"].score.sum()
