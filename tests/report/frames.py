"""Results made by hand, and what the report needs of a run to decide on them."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd

import banc.report
from banc.options import ReportOptions
from banc.project import Project
from banc.runs.columns import COLUMNS

_STATUSES = {"1": "answered", "0": "answered", "?": "error", "-": "missing"}
_FLAGS = ["doubtful", "reviewed", "judged", "cost_estimated", "abstained", "imported", "retried", "lasting_error"]


def results(**models):
    """From each model's verdicts, its latency and maybe its cost of 1,000 in euros.

    A verdict is "1", "0", "?" for an error or "-" for a question not asked. A list of them makes repeats.
    """
    rows = [
        dict.fromkeys(["model", "name", "contender"], model)
        | dict.fromkeys(["id", "case", "question"], f"q{number}")
        | dict.fromkeys(_FLAGS, False)
        | dict.fromkeys(["sampled", "preselected"], repeat == 1)
        | {"categorie": "c", "repeat": repeat, "status": _STATUSES[mark], "alone": True, "departures": "", "reason": ""}
        | {"answer": {"1": "OUI", "0": "NON"}.get(mark, ""), "ok": {"1": True, "0": False}.get(mark)}
        | ({"latency_s": latency_s, "measured_at": pd.Timestamp("2026-03-02", tz="UTC")} if mark in "01" else {})
        | ({"cost": cost[0] / 1000, "currency": "EUR" if cost[0] else None} if cost and mark in "01" else {})
        for model, (marks, latency_s, *cost) in models.items()
        for repeat, round_marks in enumerate([marks] if isinstance(marks, str) else marks, 1)
        for number, mark in enumerate(round_marks, 1)
    ]
    numbers = dict.fromkeys(["latency_s", "cost", "input_tokens", "cached_tokens"], float)
    return pd.DataFrame(rows, columns=COLUMNS).astype({"ok": "boolean", **numbers}).drop(columns="timed")


def score(right, total=15):
    return "1" * right + "0" * (total - right)


def decided(df, aliases=(), judge=None, **options):
    """A row named "m · a" is the wording `a` of the model `m`."""
    contenders = {
        name: SimpleNamespace(
            contender=SimpleNamespace(address="", model=name.split(" · ")[0], is_server=True),
            is_priced_as_alias=name in aliases,
            stopped=None,
        )
        for name in df["contender"].unique()
    }
    nowhere = Path(__file__).with_name("no-project")
    run = SimpleNamespace(
        project=Project(nowhere),
        folder=nowhere,
        origin="",
        warnings=[],
        silent={},
        judge=judge and {"name": judge},
        questions=[],
        df=df,
        contenders=contenders,
    )
    return banc.report.decide(run, df, ReportOptions(**options))
