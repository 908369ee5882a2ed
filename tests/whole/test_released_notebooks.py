"""The notebooks of each release since 0.4.0, which analysts have copied and edited, still run. Never change them."""

import shutil
from pathlib import Path

import pytest

from banc.cli import main
from tests.helpers import ROOT, sums, write_questions
from tests.recipes.running import run_all

RELEASES = [path for path in ROOT.glob("tests/recorded/notebooks-*") if (path / "report.ipynb").exists()]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def notebooks(request, server):
    write_questions(sums(6, categories=2))
    return Path(shutil.copytree(request.param, "notebooks"))


def test_the_commands_take_them_and_the_others_open_their_run(notebooks, server):
    assert main(["run", "a", "b", "--base-url", server.url, "--lang", "fr", "--min-accuracy", "0.9"]) == 0
    assert "Le modèle recommandé" in Path("results/questions/report.html").read_text("utf-8")
    assert main(["load", "a", "--base-url", server.url, "--users", "1,2", "--duration-s", "0.1"]) == 0
    assert len(run_all(notebooks / "explore.ipynb")["df"]) == len(run_all(notebooks / "review.ipynb")["run"].df) == 12


def test_the_recipes_run(notebooks, server):
    server.answer = lambda request: "A" if "<A>" in request.text else "CONGÉS"
    run_all(notebooks / "recipes/prompts.ipynb", model="m", base_url=server.url)
    run_all(
        notebooks / "recipes/replace.ipynb", candidate="m", base_url=server.url, judge="j", judge_base_url=server.url
    )
    assert {path.name.partition("-")[0] for path in Path("results").iterdir()} == {"prompts", "replace"}
