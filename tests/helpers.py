"""Small questions, files and runs for the tests."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest
import requests

import banc
from banc.options import MeasureOptions
from banc.runs.columns import COLUMNS
from banc.runs.measuring import run_measure

ROOT = Path(__file__).parents[1]


def sums(count, categories=1):
    return [
        {
            "id": f"q{number}",
            "categorie": f"c{number % categories}",
            "question": f"Combien font {number} + 1000 ? Réponds par le nombre seul.",
            "type": "nombre",
            "attendu": number + 1000,
        }
        for number in range(1, count + 1)
    ]


def solve(request):
    """The right answer to one of `sums`."""
    found = re.search(r"font (\d+) \+", request.text)
    return str(int(found[1]) + 1000) if found else "Paris"


def write_questions(questions, name="questions.json"):
    Path(name).write_text(json.dumps(questions, ensure_ascii=False), encoding="utf-8")


def measured(*arguments, **options):
    """A measure, with its `status` and its `facts`."""
    return run_measure(MeasureOptions(*arguments, **options))


def scores(*run):
    return banc.load_results(*run).groupby("model")["ok"].agg(lambda ok: f"{ok.sum()}/{ok.count()}").to_dict()


def all_text(folder):
    return "".join(path.read_text("utf-8", "replace") for path in Path(folder).rglob("*") if path.is_file())


def python(*arguments, **options):
    environment = os.environ | {"PYTHONUTF8": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, env=environment, **options)


def banc_command(*arguments):
    return python("-m", "banc", *arguments)


def results(**models):
    """A results table from each model's verdicts ("1", "0", "?" for an error; a list for repeats) and latency."""
    rows = [
        {
            "model": model,
            "id": f"q{number}",
            "categorie": "c",
            "question": f"Question {number} ?",
            "type": "contient",
            "attendu": ["OUI"],
            "repeat": repeat,
            "status": "error" if mark == "?" else "answered",
            "answer": {"1": "OUI", "0": "NON", "?": ""}[mark],
            "ok": None if mark == "?" else mark == "1",
            "doubtful": False,
            "reason": "",
            "latency_s": None if mark == "?" else latency_s,
            "measured_at": pd.Timestamp("2026-03-02", tz="UTC"),
        }
        for model, (marks, latency_s) in models.items()
        for repeat, round_marks in enumerate([marks] if isinstance(marks, str) else marks, 1)
        for number, mark in enumerate(round_marks, 1)
    ]
    return pd.DataFrame(rows, columns=COLUMNS).drop(columns="timed").astype({"ok": "boolean", "latency_s": float})


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, ready_url, environment=None):
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(300):
                with suppress(requests.RequestException):
                    if requests.get(ready_url, timeout=5).ok:
                        break
                time.sleep(0.2)
            else:
                pytest.fail(f"{command[0]} did not start")
            yield
        finally:
            process.terminate()
