"""The figures of load.ipynb, on requests whose figures are known, and `banc load`."""

import json
import shutil
from pathlib import Path

import matplotlib
import nbformat
import pandas as pd
import pytest

from banc.cli import main
from banc.options import LoadNotebookOptions
from banc.report import Page
from tests.helpers import ROOT, banc_command, sums, write_questions

ANSWERED = {
    **{"model": "m", "id": "q1", "status": "answered", "ok": True, "reason": "", "wait_s": 1.0, "latency_s": 1.0},
    **{"ttft_s": 0.5, "rejections": 0, "attempts": 1, "ended_s": 10.0, "client_s": 0.001, "client_lag_s": 0},
    **{"capped": False, "input_tokens": 100, "cached_tokens": 20, "output_tokens": 30, "cost": None},
    "departures": "",
    "measured_at": pd.Timestamp("2026-03-02"),
}
FAILED = {"status": "error", "ok": None, "reason": "Down.", "wait_s": 0.01, "latency_s": None, "ttft_s": None}


def rows(users, count, **changes):
    return [ANSWERED | {"users": users} | changes] * count


@pytest.fixture
def figures(project):
    """Runs the cells that follow the calls, and gives their variables."""
    matplotlib.use("agg")
    cells = [cell.source for cell in nbformat.read(ROOT / "notebooks/load.ipynb", 4).cells if cell.cell_type == "code"]

    calls = next(place for place, source in enumerate(cells) if "measure_load" in source)

    def run(requests, planned=None, **facts):
        df = pd.DataFrame(requests).astype({"ok": "boolean", "cost": float, "latency_s": float, "ttft_s": float})
        usual = {
            "file": "f",
            "question_file": "q",
            "address": "a",
            "is_server": True,
            "stop": None,
            "is_complete": True,
        }
        options, page = LoadNotebookOptions("m", users=planned or list({*df.users}), max_wait_s=2), Page()
        names = {"df": df.assign(**usual | facts), "options": options, "page": page, "tr": page.tr}
        with matplotlib.rc_context():
            for source in [cells[0], *cells[calls + 1 :]]:
                exec(source, names)
        return names

    return run


def test_the_figures(figures):
    slow = rows(5, 30, wait_s=3.0, ttft_s=2.5, rejections=1, attempts=2, id="q2", ok=False, ended_s=20.0)
    found = figures(rows(1, 20) + rows(5, 60) + slow + rows(5, 10, **FAILED))
    assert found["steps"].loc[5].to_dict() == pytest.approx(
        {
            **{"requests": 100, "failed": 10, "rejections": 30, "in_time": 0.6, "median_wait_s": 1, "p95_wait_s": 3},
            **{"median_ttft_s": 0.5, "p95_ttft_s": 2.5, "answers_per_s": 4.5, "tokens_per_s": 135},
            **{"accuracy": 2 / 3, "common_accuracy": 1},
        }
    )
    assert found["most"] == 1 and not found["sequel"] and found["causes"].to_dict() == {"Down.": 10}


@pytest.mark.parametrize(
    "step",
    [rows(5, 20, **FAILED), rows(5, 20, latency_s=None, ok=False), rows(5, 3)],
    ids=["quick failures", "empty replies", "fewer requests than users"],
)
def test_a_step_that_proves_nothing_is_not_taken(figures, step):
    assert figures(rows(1, 20) + step)["most"] == 1
    assert "No step shows" in figures(step)["finding"]


@pytest.mark.parametrize(
    ("changes", "facts", "caution"),
    [
        ({"client_lag_s": 0.1}, {}, "bottleneck"),
        ({"client_s": 0.2}, {}, "bottleneck"),
        ({"capped": True}, {}, "cap on spending"),
        ({}, {"planned": [5, 20]}, "number of users: 20"),
        ({}, {"stop": "Revoked."}, "Revoked."),
        ({"client_lag_s": 0.1}, {"is_server": False}, "keeps a cache"),
    ],
)
def test_what_bends_the_figures_is_said(figures, changes, facts, caution):
    [said] = figures(rows(5, 20, **changes), **facts)["cautions"]
    assert caution in said


def test_a_dry_run_shows_the_cap_and_sends_nothing(server, capsys):
    write_questions(sums(2))
    Path("banc.toml").write_text('[models.m]\ninput_price = 0\noutput_price = 10\ncurrency = "EUR"')
    assert main(["load", "m", "--base-url", server.url, "--users", "8,2", "4", "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert "2, 4, 8 users" in printed and "At most 3,000 calls: about 6.00 EUR" in printed
    assert main(["load", "m", "--base-url", server.url, "--users", "dix"]) == 2
    assert not server.requests and not Path("results").exists()


def test_the_command_writes_one_page_and_ignores_saved_values(server, project, dead_url):
    write_questions(sums(3))
    shutil.copytree(ROOT / "notebooks", "notebooks")
    saved = json.loads(Path("notebooks/load.ipynb").read_text("utf-8"))
    saved["cells"][3]["source"].append(f"\nbase_url, system = {dead_url!r}, 'Ancien'")
    Path("notebooks/load.ipynb").write_text(json.dumps(saved))
    name = "<b>$m$</b>"
    done = banc_command("load", name, "--base-url", server.url, "--users", 1, 2, "--max-calls", 9, "--lang", "fr")
    assert done.returncode == 3 and len(server.requests) == 9, done.stdout + done.stderr
    assert "Ancien" not in str(server.requests[-1].body)
    assert sorted(path.suffix for path in Path("results/questions").iterdir()) == [".html", ".ipynb", ".jsonl"]
    page = Path(done.stdout.rpartition("Report: ")[2].strip()).read_text("utf-8")
    assert 'lang="fr"' in page and "&lt;b&gt;$m$" in page and page.count("data:image/png") == 1
    assert not any(text in page for text in (name, "<script", "<pre", str(project), "Run All"))
