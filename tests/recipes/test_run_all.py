"""The notebooks as they are committed, and under papermill, started outside their project."""

import re

import nbformat
import papermill
import pytest

import banc
from tests.helpers import ROOT
from tests.recipes.running import EXPLORE, PROMPTS, REPLACE, code_cells, printed


@pytest.mark.parametrize("path", [EXPLORE, PROMPTS, REPLACE], ids=lambda path: path.stem)
def test_a_notebook_is_rendered_and_has_small_cells_and_public_names(path):
    cells, text = code_cells(path), path.read_text("utf-8")
    assert all(cell.execution_count and len(cell.source.splitlines()) <= 30 for cell in cells)
    assert '"image/png"' in text and '"stderr"' not in text and str(ROOT) not in text and "/tmp/" not in text
    code = "\n".join(cell.source for cell in cells)
    assert set(re.findall(r"\bbanc\.(\w+)", code)) <= {*banc.__all__, "toml"}
    assert not re.search(r"^from banc|^import banc\.", code, re.MULTILINE)


@pytest.mark.parametrize(
    ("path", "model", "last_words"),
    [(PROMPTS, "model", "Neither is proven better"), (REPLACE, "candidate", "No preference is proven")],
    ids=["prompts", "replace"],
)
def test_a_recipe_runs_on_its_sample_in_a_new_project(path, model, last_words, project, server, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    server.answer = lambda request: (
        "A" if "<A>" in request.text else "POSITIF" if "POSITIF" in request.text else "CONGÉS"
    )
    parameters = {model: "m", "base_url": server.url, "project": str(project), "concurrency": "1"}
    if path == REPLACE:
        parameters |= {"judge": "juge", "judge_base_url": server.url}
    executed = tmp_path / "executed.ipynb"
    papermill.execute_notebook(path, executed, parameters, cwd=elsewhere, progress_bar=False)
    assert last_words in printed(executed) and str(project) not in printed(executed)
    assert not any(elsewhere.iterdir())
    assert (project / "results/replace-sample/marks-1.xlsx").exists() == (path == REPLACE)
    outputs = [output for cell in nbformat.read(executed, 4).cells for output in cell.get("outputs", [])]
    assert not any(output.get("name") == "stderr" for output in outputs)
