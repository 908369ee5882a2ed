"""Every notebook under nbval, and the recorded runs."""

import shutil
from pathlib import Path

import nbformat

import banc
from tests.helpers import ROOT, python, sums, write_questions
from tests.recorded.render import lay_out_project

MAY_DIFFER = """
[today and versions]
regex: Report written on .*
replace: Report written

[the classes of a table, of which pandas 2 writes fewer]
regex: tex2jax_ignore mathjax_ignore
replace: tex2jax_ignore

[two spaces in a cell, which pandas 2 leaves as they are]
regex: (&nbsp;| ){2}
replace: __
"""


def nbval(*arguments):
    Path("sanitize.cfg").write_text(MAY_DIFFER)
    options = ["-p", "no:cacheprovider", "--nbval-current-env", "--nbval-sanitize-with", "sanitize.cfg"]
    done = python("-m", "pytest", *options, *arguments)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout


def test_the_report_prints_what_is_committed(project):
    lay_out_project()
    nbval("--nbval", "notebooks/report.ipynb")
    committed = (ROOT / "notebooks/report.ipynb").read_text("utf-8")
    assert "The recommended model is" in committed and str(ROOT) not in committed


def test_the_exploration_prints_what_is_committed(project):
    lay_out_project()
    nbval("--nbval", "notebooks/explore.ipynb")
    committed = (ROOT / "notebooks/explore.ipynb").read_text("utf-8")
    assert committed.count('"image/png"') == 2 and str(ROOT) not in committed


def test_the_measure_and_review_notebooks_run(server):
    shutil.copytree(ROOT / "notebooks", "notebooks")
    write_questions(sums(3))
    notebook = nbformat.read("notebooks/measure.ipynb", 4)
    notebook.cells[2].source += f"\nmodel, base_url = 'm', {server.url!r}"
    nbformat.write(notebook, "notebooks/measure.ipynb")
    nbval("--nbval-lax", "notebooks/measure.ipynb", "notebooks/review.ipynb")
    assert list(banc.load_results()["ok"]) == [True] * 3


def test_a_run_stored_in_format_1_opens_whole(project):
    lay_out_project("starter")
    df = banc.load_results()
    assert len(df) == df["ok"].count() == df["latency_s"].count() == 30


def test_judgements_and_reviews_stored_in_format_1_open_whole(project):
    folder = Path(shutil.copytree(ROOT / "tests/recorded/judged", "judged"), "results/ouvertes")
    df = banc.load_results(folder)
    assert df["automatic_reason"].str.contains("judge").all() and not df["automatic_reason"].str.contains("yet").any()
    assert df["reviewed"].sum() == 1
    assert banc.open_run(folder).decide().judge.standing == "unreadable"
