"""report.ipynb, executed, and the page made from it."""

import html
import json
import re
from pathlib import Path

import nbformat
import openpyxl
import pytest

import banc
from banc.cli.kernel import Kernel
from banc.project import find_project
from banc.report.page import write_page
from tests.fake_server import failure
from tests.helpers import ROOT, python, sums, write_questions

RUN = Path("results/questions")
TABLE = """
[questions.tickets]
file = "tickets.csv"
type = "contient"
attendu = "{{Motif}}"
question.court = "Classe parmi {{choix}} : {{Texte}}"
question.role = "Tu tries le courrier ({{choix}}). {{Texte}}"
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with Kernel(find_project(tmp_path_factory.mktemp("start"))) as started:
        yield started


@pytest.fixture
def report(kernel, project, monkeypatch):
    """Runs the notebook, with her cells after the one that shows `df`. Gives the page's text, and the notebook."""
    monkeypatch.setattr(kernel, "_project", find_project(project))  # a kernel for each test would take a minute

    def report(*her_cells, **parameters):
        notebook = nbformat.read(ROOT / "notebooks/report.ipynb", 4)
        place = next(n for n, cell in enumerate(notebook.cells) if cell.source.startswith("decision = "))
        notebook.cells[place:place] = her_cells
        nbformat.write(notebook, "report.ipynb")
        executed = kernel.run(project / "report.ipynb", parameters)
        assert "status" in executed.told, executed.failure  # it reached its last line
        write_page(executed.notebook, project / "page.html")
        markup = re.sub(r"<style.*?</style>|<[^>]*>", " ", Path("page.html").read_text("utf-8"), flags=re.DOTALL)
        return " ".join(html.unescape(markup).split()), executed

    return report


def test_code_cells_stay_short():
    cells = nbformat.read(ROOT / "notebooks/report.ipynb", 4).cells
    assert max(len(cell.source.splitlines()) for cell in cells) < 30


def test_she_renames_a_model_and_filters_the_rows(measure, report):
    write_questions(sums(6, categories=3))
    measure("a", out="before")
    measure("a")
    measure("b")
    measure("left-out")
    edit = 'df = df.replace({"model": {"a": "Alpha"}})\ndf = df[df.categorie != "c0"]'
    text, executed = report(nbformat.v4.new_code_cell(edit), models=["a", "b"], baseline="before")
    assert "Alpha 4/4" in text and "Since the baseline" in text and "c1 2/2" in text
    assert "c0" not in text and "left-out" not in text and "Run All" not in text
    assert executed.told["status"] == 0


def test_a_row_of_her_own_making_and_a_trend_are_on_the_page(server, measure, report):
    write_questions(sums(6, categories=2))
    for out in ("week1", "week2", None):
        measure("grand", out=out)
    server.queue = ["Paris", "NSP"]
    measure("petit")
    edit = """
declined = df.id[df.answer == "NSP"]
cascade = df[df.id.isin(declined) == (df.model == "grand")].assign(model="cascade")
df = pd.concat([df, cascade], ignore_index=True)
"""
    text, executed = report(nbformat.v4.new_code_cell(edit), baseline=["week1", "week2"])
    assert "cascade 6/6" in text and "petit 5/6" in text and "Week after week" in text
    assert executed.told["status"] == 0


def test_her_own_variables_break_no_later_cell(measure, report):
    measure()
    names = "scores title answers stats formats plots show say table timed report notebook summary rows by models"
    assert "m scores 4/4" in report(nbformat.v4.new_code_cell(" = ".join([*names.split(), "1"])))[0]


def test_abstentions_are_counted_apart_and_inventions_stand_on_the_first_screen(server, measure, report):
    unanswerable = [
        {"id": f"u{n}", "categorie": "c", "question": f"Plafond {n} ?", "type": "abstention"} for n in (1, 2)
    ]
    write_questions(sums(4) + unanswerable)
    server.queue = ["Paris", "1001", "1002", "7", "Je ne sais pas.", "Je ne sais pas.", "Il est de 120 €."]
    measure()
    text = report()[0]
    assert "Invention rate 50 % 1 of 2; likely 9 to 91" in text and "m 2 1 1 50 % (1/2) 9–91 %" in text


def test_in_french_her_own_cell_stays_as_written(server, measure, report):
    server.queue = ["Paris", "0", failure(400, "Non")]
    measure("a")
    text, executed = report(nbformat.v4.new_markdown_cell("## My own remarks"), lang="fr")
    assert "Quel modèle choisir ?" in text and "My own remarks" in text and executed.told["status"] == 3
    assert '<html lang="fr">' in Path("page.html").read_text("utf-8")
    assert not re.findall(r"\b(?:the|of|is|and|answers?|right|wrong|wait)\b", text, re.IGNORECASE)


def test_a_table_gives_its_grids_and_keeps_her_columns_to_itself(server, measure, report):
    Path("banc.toml").write_text(TABLE)
    lines = [f"Demande {n},{'Panne' if n % 3 else 'Devis'},{'Nord' if n < 2 else 'Sud'},Cliente-{n}" for n in range(6)]
    Path("tickets.csv").write_text("\n".join(["Texte,Motif,Agence,Nom", *lines]))
    server.answer = lambda request: "Panne" if request.text.startswith("Classe") else "Devis"
    measure("a", questions="tickets", out=RUN)
    text, executed = report(by="Agence")
    assert "court role a 4/6 2/6" in text and "Nord 1/2 1/2" in text and "Devis → Panne (2)" in text
    on_paper = text[text.index("On paper") :]
    assert re.search(r"Demande 1 Expected: Panne ✗ a · role", on_paper)
    book = openpyxl.load_workbook(RUN / "resultats.xlsx")
    cells = str([list(sheet.values) for sheet in book])
    sent = [text, cells, (RUN / "resultats.json").read_text("utf-8"), json.dumps(executed.notebook)]
    assert all("Nord" in content and "Cliente" not in content for content in sent)


def test_fields_are_scored_one_by_one_and_repeats_weigh_as_in_the_score(server, measure, report):
    expected = {"type": "json", "attendu": {"ht": 1, "ttc": 2}}
    write_questions([question | expected for question in sums(2, categories=2)])
    server.queue = ["Paris", '{"ht": 1, "ttc": 2}', '{"ht": 1, "ttc": 9}'] + ['{"ht": 1, "ttc": 2}'] * 2
    measure(repeats=2)
    banc.record_review(banc.load_questions()[1], '{"ht": 1, "ttc": 9}', False, note="TTC inventé")
    text = report()[0]
    assert "ht 4/4 ttc 3/4" in text and "TTC inventé" in text and "× 2" in text


def test_an_overturned_verdict_counts_in_no_field(server, measure, report):
    write_questions([question | {"type": "json", "attendu": {"ht": 1}} for question in sums(2)])
    server.answer = lambda request: '{"ht": 1}'
    measure()
    banc.record_review("q1", '{"ht": 1}', False)
    assert "ht 1/1 Left out, as a person overturned their verdict: 1." in report()[0]


def test_a_model_that_never_answered_is_on_the_first_screen(server, measure, report):
    measure("good")
    server.answer = lambda request: failure(404, "No such model")
    measure("typo")
    text, executed = report()
    assert "typo never answered" in text.split("Score against wait")[0] and executed.told["status"] == 0


@pytest.mark.parametrize("name", ["report", "review", "load"])
def test_the_notebooks_use_documented_names_alone(name):
    cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    manual = (ROOT / "docs/report.md").read_text("utf-8")
    assert set(re.findall(r"(?m)^(?:import|from) (banc\S*)", code)) == {"banc", "banc.report"}
    assert set(re.findall(r"\bbanc\.(\w+)[.(]", code)) <= {*banc.__all__, "report"}
    used = re.findall(r"\b(?:banc\.report|page|decision|since)\.(\w+)", code)
    assert [name for name in used if not re.search(rf"[`.]{name}\b", manual)] == []


def test_the_page_is_written_without_pandas():
    done = python("-c", "import sys, banc.report.page; print(*sys.modules)")
    assert done.returncode == 0 and not {"pandas", "matplotlib"} & set(done.stdout.split())
