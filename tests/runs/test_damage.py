"""Stored data keeps opening: in format 1, and with a damaged byte."""

import json
import random
import shutil
from pathlib import Path

import pytest

import banc
from tests.helpers import ROOT, all_text, measured


@pytest.fixture
def format_1(project):
    """Written by the release against a scripted server: two settings, a masked key, a document, a judge, a review."""
    shutil.copytree(ROOT / "tests/recorded/scripted", ".", dirs_exist_ok=True)
    return next(Path("results/questions/answers").glob("grand-*"))


def verdicts(df):
    graded = df[df["ok"].notna()]
    return set(zip(graded["model"], graded["id"], graded["repeat"], graded["ok"], strict=True))


def test_format_1_opens_whole_and_nothing_of_it_is_asked_again(format_1, monkeypatch):
    run = banc.open_run()
    assert run.warnings == [] and run.judge["name"] == "juge"
    assert run.df.groupby("model")["ok"].agg(["sum", "count", "size"]).to_numpy().tolist() == [[2, 3, 4], [6, 8, 8]]
    assert set(run.df.query("model == 'grand'")["departures"]) == {'reasoning_effort = "low"; cap of 50 tokens'}
    assert run.df["departures"][0] == "system message put in the question" and "HTTP 400" in run.df["reason"][2]

    journal = format_1.read_bytes()
    monkeypatch.setenv("CLE", "une-autre-cle-0002")
    url = json.loads(journal.splitlines()[0])["url"] + "?key=${CLE}"
    again = measured("grand", base_url=url, max_tokens=50, repeats=2, judge="juge", max_calls=0)
    assert again.facts["is_complete"] and verdicts(banc.load_results()) == verdicts(run.df)
    assert format_1.read_bytes() == journal and "une-autre-cle" not in all_text(".")


def test_format_1_opens_from_its_copy_when_its_file_is_now_refused(format_1, capsys):
    Path("questions.json").write_text('[{"question": "Sans attendu ?"}]')
    assert banc.load_results()["ok"].count() == 11
    said = capsys.readouterr().out
    assert "attendu" in said and "its own copy" in said


def damage_each_line(path, tries):
    """Gives the run as it opens with one byte changed, and that line's number and content."""
    whole, draw = path.read_bytes().splitlines(keepends=True), random.Random(0)
    for number, line in enumerate(whole, 1):
        for position in draw.sample(range(len(line) - 1), tries(line)):
            byte = draw.choice([byte for byte in b'Xq"\x00\xff' if byte != line[position]])
            damaged = line[:position] + bytes([byte]) + line[position + 1 :]
            path.write_bytes(b"".join([*whole[: number - 1], damaged, *whole[number:]]))
            yield banc.open_run(), number, damaged


def test_a_damaged_byte_is_named_and_costs_its_line_at_most(measure, server):
    server.queue = ["Paris", "0", "0", "0", "0"]
    measure(system="Premier essai.")
    intact = verdicts(measure())
    [path] = Path("results/questions/answers").iterdir()
    for run, number, _ in damage_each_line(path, lambda line: 4):
        assert verdicts(run.df) <= intact and len(verdicts(run.df)) >= len(intact) - 1
        assert path.name in run.warnings[0] and f"line {number}." in run.warnings[0]


def test_a_damaged_line_of_format_1_is_named_and_the_other_journals_open(format_1):
    format_1.write_bytes(format_1.read_bytes().replace(b'"settings"', b'"settings'))
    run = banc.open_run()
    assert format_1.name in run.warnings[0] and set(run.df["model"]) == {"ancien"}


def test_a_damaged_review_or_judgement_is_named(format_1):
    for path in (Path("reviews.jsonl"), Path("results/questions/judge.jsonl")):
        path.write_bytes(path.read_bytes().replace(b'"key"', b'"kez"'))
    run = banc.open_run()
    assert [sentence.split()[0] for sentence in run.warnings] == ["results/questions/judge.jsonl", "reviews.jsonl"]
    assert run.df["ok"].count() == 8
