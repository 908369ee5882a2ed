"""resultats.json, resultats.md and resultats.xlsx."""

import json
from pathlib import Path

import openpyxl
import pytest

import banc
from banc.report.exports import export, markdown_text
from tests.fake_server import failure
from tests.helpers import sums, write_questions

RUN = Path("results/questions")


def exported(**options):
    assert export(banc.open_run().decide(**options)) == []
    return (RUN / "resultats.json").read_text("utf-8"), openpyxl.load_workbook(RUN / "resultats.xlsx")


def test_exports_hold_every_answer_as_text(server, measure):
    server.queue = ["Paris", "=1+1", "#N/A", "\x01" + "x y" * 20_000]
    measure("=m")
    text, book = exported()
    saved = json.loads(text)
    (model,) = saved["models"]
    assert (saved["format"], model["score"], model["cost"], model["answers"][0]["ok"]) == (1, 1, None, False)
    assert {"model", "limits_met", "text", "proven", "p_values"} <= set(saved["recommendation"])
    assert {sheet.title: sheet.max_row for sheet in book} == {"summary": 2, "answers": 5}
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {"=1+1", "=m", "#N/A", "latency_s"} <= {cell.value for cell in cells}
    assert not {"f", "e"} & {cell.data_type for cell in cells}


@pytest.mark.parametrize("answer", ["{=1+1}", "<r>a & b</r>", "https://exemple.invalid/", "-5", "0012"])
def test_the_workbook_makes_nothing_of_an_answer(server, measure, answer):
    server.answer = lambda request: answer
    measure()
    cells = [cell for cell in exported()[1]["answers"][2] if cell.value == answer]
    assert {(cell.data_type, cell.hyperlink, cell.quotePrefix) for cell in cells} == {("s", None, answer == "-5")}


def test_the_page_stays_until_the_results_change(measure):
    measure()
    exported()
    results = RUN / "resultats.json"
    results.write_bytes(results.read_bytes().replace(b'"reported_at": "2', b'"reported_at": "1'))
    (RUN / "report.html").write_text("the scores")
    exported()
    assert (RUN / "report.html").exists()
    banc.record_review("q1", "1001", False)
    exported()
    assert not (RUN / "report.html").exists()


def test_a_workbook_that_cannot_be_replaced_stops_nothing_else(measure):
    measure()
    (RUN / "resultats.xlsx").mkdir()
    [said] = export(banc.open_run().decide())
    assert "resultats.xlsx was not updated" in said and "m scores 4/4" in (RUN / "resultats.md").read_text("utf-8")


def test_the_workbook_has_a_row_for_each_change(server, measure):
    measure(out="before")
    server.queue = ["Paris", "7", "8"]
    measure()
    lines = [line[:3] + line[5:7] for line in exported(baseline="before", lang="fr")[1]["changements"].values]
    assert lines[1:] == [("m", "q1", "Devenues fausses", "1001", "7"), ("m", "q2", "Devenues fausses", "1002", "8")]


def test_the_workbook_and_the_table_are_in_french_too(measure):
    measure()
    book = exported(lang="fr")[1]
    assert book.sheetnames == ["synthèse", "réponses"]
    assert not [cell.value for sheet in book for cell in sheet[1] if "_" in cell.value or cell.value[0].islower()]
    assert "Réponse reçue" in [cell.value for cell in book["réponses"][2]]
    assert "m obtient 4/4." in (RUN / "resultats.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a|b\n$x$", r"a\|b \$x\$"),
        ("<b>[a](b)", r"&lt;b>\[a\](b)"),
        ("# _a_ q4_0 (p < 0.001)", r"\# \_a\_ q4_0 (p < 0.001)"),
    ],
)
def test_markdown_text_stays_text(text, written):
    assert markdown_text(text) == written


def test_exports_name_a_document_and_do_not_hold_its_text(server, measure):
    text = "Le plafond confidentiel des repas est de quarante euros."
    Path("regle.md").write_text(text)
    write_questions([question | {"document": "regle.md"} for question in sums(2)])
    server.queue = ["Paris", f"<think>{text}</think>1001", failure(400, f"Bad input: {text}")]
    measure()
    saved = exported()[0]
    assert "regle.md" in saved and "Bad input" in saved and "confidentiel" not in saved
