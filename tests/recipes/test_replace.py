"""replace.ipynb, on a log whose truth is known."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import banc
from tests.fake_server import failure
from tests.recipes.marking import fill_in, inputs_of
from tests.recipes.running import REPLACE, code_cells, run_all

WORKBOOK = Path("results/replace-log/marks-1.xlsx")


def number_in(text):
    found = re.search(r"n° (\d+)", text)
    return int(found[1]) if found else 0


def truth(text):
    return ["PAIE", "CONGÉS", "01"][number_in(text) % 3]


def logged(text):
    """Wrong on 4 tickets of 40."""
    return "ACHATS" if number_in(text) <= 4 else truth(text)


def candidate(request):
    """Makes the log's mistake on ticket 1, errs in its own way on 2 and on 31 to 39, and names no label on 40."""
    number = number_in(request.text)
    if number == 40:
        return "Bonne question !"
    return "Service : achats." if number == 1 or number > 30 else "PAIE" if number == 2 else truth(request.text)


def write_log(texts, output=logged):
    log = pd.DataFrame({"Message": texts, "Sortie": map(output, texts), "latency_s": "0,8", "cost": "0,002"})
    log.assign(currency="EUR").to_csv("log.csv", sep=";", index=False)


@pytest.fixture
def replace(server):
    write_log([f"Ticket n° {number}" for number in range(1, 41)])
    server.answer = candidate
    hers = {"file": "log.csv", "input_column": "Message", "output_column": "Sortie"}
    return lambda **more: run_all(REPLACE, **hers | {"candidate": "petit", "base_url": server.url} | more)


def test_from_a_log_to_the_gap(replace, server, capsys):
    prices = {"input_price": "1", "output_price": "10", "currency": "EUR", "marks": "100", "margin": "0.01"}
    assert replace(**prices)["gap"] is None
    said = capsys.readouterr().out
    assert "Fill in results/replace-log/marks-1.xlsx" in said and "No gap yet" in said
    assert sorted(map(number_in, inputs_of(WORKBOOK))) == [2, 3, 4, *range(31, 41)]

    fill_in(WORKBOOK, lambda text: truth(text).lower())
    saved, calls = WORKBOOK.read_bytes(), len(server.requests)
    hers = replace(**prices)
    assert hers["gap"].difference == pytest.approx((2 - 10) / 40)
    assert "Keep the current model" in capsys.readouterr().out
    assert WORKBOOK.read_bytes() == saved and len(server.requests) == calls
    assert list(WORKBOOK.parent.glob("*.xlsx")) == [WORKBOOK]
    assert list(hers["trade_off"]["cost_per_1000"]) == pytest.approx([2, 0.2])
    assert hers["trade_off"]["latency_median_s"].iloc[0] == 0.8


def test_more_marks_go_into_a_new_workbook_and_a_typo_is_named(replace, capsys):
    replace(marks=5)
    fill_in(WORKBOOK, truth)
    saved, second = WORKBOOK.read_bytes(), WORKBOOK.with_name("marks-2.xlsx")
    replace(marks=8)
    assert len(inputs_of(second)) == 3 and set(inputs_of(second)).isdisjoint(inputs_of(WORKBOOK))
    fill_in(second, lambda text: "PIAE", count=1)
    capsys.readouterr()
    assert len(replace(marks=8)["right"]) == 5 and WORKBOOK.read_bytes() == saved
    said = capsys.readouterr().out
    assert "'PIAE' is not one of the labels" in said and "marks-2.xlsx, from" in said and "Undecided" in said


def test_marks_count_down_to_the_first_blank(replace, capsys):
    replace()
    skipped = inputs_of(WORKBOOK)[4]
    fill_in(WORKBOOK, lambda text: None if text == skipped else truth(text))
    replace()
    assert "12 are marked, and 4 count" in capsys.readouterr().out


def test_free_text_is_not_taken_for_labels(replace, server):
    with pytest.raises(banc.BancError, match="hardly repeat"):
        replace(input_column="Sortie", output_column="Message")
    assert not server.requests


def test_the_workbook_holds_only_text_and_no_answer(replace, server):
    texts = ["=1+1", "{=SUM(1,2)}", "https://example.org", "007", "<r>gras</r>", "@a\nb"]
    write_log(texts, output=lambda text: "=A1" if text == "007" else "PAIE")
    server.answer = lambda request: "Aucune idée"
    replace()
    marks, labels = openpyxl.load_workbook(WORKBOOK)
    cells = [cell for sheet in (marks, labels) for row in sheet for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s"} and not any(cell.hyperlink for cell in cells)
    assert sorted(inputs_of(WORKBOOK)) == sorted(texts)
    assert marks.max_column == 3 and [cell.value for cell in marks["C"]] == ["right label", *[None] * 6]


def test_a_candidate_that_always_agrees_needs_no_mark(replace, server, capsys):
    server.answer = lambda request: logged(request.text)
    gap = replace(margin=0.1)["gap"]
    assert gap.low < gap.difference == 0 and not WORKBOOK.exists()
    assert "The candidate will do" in capsys.readouterr().out


def test_an_outage_is_left_out_and_a_text_that_is_too_long_is_not(replace, server, capsys):
    faults = {10: failure(500, "Oops"), 11: failure(400, "The prompt is too long.")}
    server.answer = lambda request: faults.get(number_in(request.text), logged(request.text))
    replace()
    assert "They disagree on 1 of 39 texts. Unanswered: 1." in capsys.readouterr().out
    assert inputs_of(WORKBOOK) == ["Ticket n° 11"]


def test_a_candidate_that_never_answers_stops_the_notebook(replace, server):
    server.answer = lambda request: failure(401, "Invalid API key")
    with pytest.raises(banc.BancError, match="gave no answer"):
        replace()


@pytest.mark.parametrize(
    ("judge", "winner"),
    [
        (lambda text: "A", None),
        (lambda text: "A" if "<A>\nLettre neuve" in text else "B", "candidate"),
        (lambda text: "B" if "<A>\nLettre neuve" in text else "A", "current"),
    ],
    ids=["by the place", "for the candidate", "for the log"],
)
def test_free_text_is_judged_in_both_orders(replace, server, judge, winner):
    write_log(["Ticket n° 1", "Ticket n° 2"])
    pd.DataFrame({"Message": [f"Écris la lettre {n}." for n in range(6)], "Sortie": "Lettre ancienne"}).to_csv(
        "letters.csv", index=False
    )
    server.answer = lambda request: judge(request.text) if request.body["model"] == "juge" else "Lettre neuve"
    hers = replace(free_text_file="letters.csv", judge="juge", judge_base_url=server.url)
    assert hers["duel"].winner == winner and hers["choices"].shape == (6, 2)
    assert hers["wins"].to_numpy().sum() == (6 if winner else 0)


@pytest.mark.parametrize(
    ("texts", "only_candidate", "only_current", "neither"),
    [(2000, 0.036, 0.054, 0.01), (2000, 0.01, 0.25, 0.04)],
    ids=["a close call", "a poor candidate"],
)
def test_the_interval_covers_the_true_gap(texts, only_candidate, only_current, neither):
    """Each trial draws a log from the same traffic, marks 100 disagreements, and runs the notebook's own cell."""
    [cell], hers = code_cells(REPLACE, "interval"), {"pd": pd, "banc": banc}
    exec(cell.source, hers)
    random, true_gap, gaps = np.random.default_rng(0), only_candidate - only_current, []
    shares = {"candidate": only_candidate, "current": only_current, "neither": neither}
    for _ in range(200):
        log = random.choice([*shares, "agree"], texts, p=[*shares.values(), 1 - sum(shares.values())])
        disagreements = log[log != "agree"]
        right = pd.DataFrame({model: disagreements[:100] == model for model in ["candidate", "current"]})
        gaps.append(hers["accuracy_gap"](right, len(disagreements), texts - len(disagreements)))
    assert np.mean([gap.low <= true_gap <= gap.high for gap in gaps]) >= 0.92  # 95 %, less the noise of 200 trials
    assert np.mean([gap.difference for gap in gaps]) == pytest.approx(true_gap, abs=0.004)
    half_width_of_100_random_rows = 1.96 * np.sqrt((only_candidate + only_current - true_gap**2) / 100)
    assert np.mean([gap.high - gap.low for gap in gaps]) / 2 < 0.85 * half_width_of_100_random_rows
