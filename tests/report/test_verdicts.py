"""The tables about single questions, and the exports."""

import json
from pathlib import Path

import openpyxl
import pytest

import banc
from banc import report
from banc.report.exports import markdown_text
from tests.fake_server import failure
from tests.helpers import results, solve, sums, write_questions


def test_questions_health(server):
    questions = sums(4)
    questions[1]["attendu"] = 5  # the analyst's mistake
    write_questions(questions)
    server.queue = ["Paris", "1001", "1002", "7", "1004", "1001", "1002", "7", "0"]
    banc.measure("a", base_url=server.url, repeats=2)
    server.queue = ["Paris", "1001", "Cela fait 1 002,00.", "8", "1004"]
    banc.measure("b", base_url=server.url)
    banc.measure("barely-started", base_url=server.url, max_calls=1)
    passed, same, unstable = report.questions_health(banc.load_results()).values()
    assert (list(passed["Id"]), list(same["Id"]), list(unstable["Id"])) == (["q1"], ["q2"], ["q4"])
    assert list(unstable["Models"]) == ["a"]


def test_mistakes_start_with_doubt():
    df = results(a=(["10?1", "10?1"], 1))
    df.loc[df["id"] == "q4", "doubtful"] = True
    table = report.mistakes(df)
    assert table[["Id", "Verdict"]].to_numpy().tolist() == [
        ["q4", "right, doubtful"],
        ["q2", "wrong"],
        ["q3", "not graded"],
    ]


def test_changes_since_a_baseline_graded_against_its_own_questions(server):
    write_questions(sums(4))
    server.queue = ["Paris", "0"]
    banc.measure("a", base_url=server.url, out="before")
    questions = sums(4)
    questions[3]["attendu"] = 5
    write_questions(questions)
    server.queue = ["Paris", "1001", "0"]
    banc.measure("a", base_url=server.url)
    banc.measure("new", base_url=server.url)
    by_model, by_question = report.baseline_changes(banc.load_results(), "before")
    assert dict(zip(by_question["Id"], by_question["Change"], strict=True)) == {
        "q1": "fixed",
        "q2": "broke",
        "q4": "broke (question edited)",
    }
    assert list(by_model["Accuracy"]) == ["75 % → 50 %", ""] and by_model["Note"][1] == "not in the baseline"


def test_exports_hold_every_answer_as_text(server):
    write_questions(sums(3))
    server.queue, server.answer = ["Paris", "=1+1", "#N/A\x00" + "x" * 40_000], solve
    df = banc.measure("=m", base_url=server.url)
    report.export(df, report.read_protocol(df), report.recommend(df))
    saved = json.loads(Path("results/questions/resultats.json").read_text("utf-8"))
    (model,) = saved["models"]
    assert (saved["format"], model["score"], model["cost"], model["answers"][0]["ok"]) == (1, 1, None, False)
    book = openpyxl.load_workbook("results/questions/resultats.xlsx")
    assert [sheet.max_row for sheet in book] == [2, 4]
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {"=1+1", "=m"} <= {cell.value for cell in cells} and not {"f", "e"} & {cell.data_type for cell in cells}


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("a|b\n$x$", r"a\|b \$x\$"),
        ("<b>[a](b)", r"&lt;b>\[a\](b)"),
        ("_a_ q4_0 (p < 0.001)", r"\_a\_ q4_0 (p < 0.001)"),
    ],
)
def test_markdown_text_stays_text(text, written):
    assert markdown_text(text) == written


def test_exports_name_a_document_and_do_not_hold_its_text(server):
    text = "Le plafond confidentiel des repas est de quarante euros."
    Path("regle.md").write_text(text)
    write_questions([question | {"document": "regle.md"} for question in sums(2)])
    server.queue = ["Paris", f"<think>{text}</think>1001", failure(400, f"Bad input: {text}")]
    df = banc.measure("m", base_url=server.url)
    report.export(df, report.read_protocol(df), report.recommend(df))
    saved = Path("results/questions/resultats.json").read_text("utf-8")
    assert "regle.md" in saved and "Bad input" in saved and "plafond" not in saved
