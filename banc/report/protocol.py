"""Says how a run was measured."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from banc.calls.keys import known_keys, without_keys
from banc.calls.request import SYSTEM, TIMEOUT_S
from banc.language import _, clipped, day, listed, money
from banc.runs.results import Run

_SETTINGS = ("model", "prompt", "system", "max_tokens", "timeout_s", "pause_s", "concurrency")


def read_protocol(run: Run, rows: pd.DataFrame) -> dict[str, Any]:
    """Give the run's settings and each model's, as JSON values."""
    return {
        "run": run.folder.name,
        "question_file": run.questions_name,
        "reported_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "questions": rows["id"].nunique(),
        "system": SYSTEM,
        "temperature": 0,
        "timeout_s": TIMEOUT_S,
        "models": [_model(run, str(name), own) for name, own in rows.groupby("model", sort=False)],
        "silent": run.silent,
        "judge": run.judge,
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("banc-llm", "requests", "pandas", "genai-prices")},
    }


def _model(run: Run, name: str, rows: pd.DataFrame) -> dict[str, Any]:
    measured = run.contenders[rows["contender"].iloc[0]]
    return {
        "name": name,
        "url": measured.contender.address,
        **{setting: getattr(measured.contender, setting) for setting in _SETTINGS},
        "extra": without_keys(measured.contender.extra, known_keys(run.project).values()),
        **{fact: getattr(measured, fact) for fact in ("repeats", "cold_start_s", "stopped", "prices")},
        "served_models": sorted(rows["served_model"].dropna().unique()),
        "retried": int((rows["attempts"] > 1).sum()),
    }


def describe_protocol(protocol: dict[str, Any]) -> list[str]:
    """Give, in sentences, what the table of models does not hold."""
    models = protocol["models"]
    sentences = [
        _(
            "Unless a note beside its score says otherwise, each model on a server was asked at temperature 0, after "
            "a warm-up, with no token cap sent, a timeout of {timeout_s:g} s and this system message: “{system}”",
            **protocol,
        ),
        *(
            _("{name} had this system message: “{system}”", **own)
            for own in models
            if own["system"] not in (SYSTEM, "")
        ),
        *(_("{name} was stopped. {stopped}", **own) for own in models if own["stopped"]),
        *(
            _("{model} never answered, and is left out. {cause}", model=name, cause=clipped(cause, 300))
            for name, cause in protocol["silent"].items()
        ),
    ]
    versions = listed(f"{name} {number}" for name, number in protocol["versions"].items())
    written = day(datetime.fromisoformat(protocol["reported_at"]))
    return [*sentences, _("Report written on {date} with {versions}.", date=written, versions=versions)]


def prices_used(prices: list[dict[str, Any]]) -> str | None:
    """Write the prices of a million tokens read and written, a line for each tariff."""
    paid = [price for price in prices if price["input_price"] or price["output_price"]]
    amounts = ([money(price[name], price["currency"]) for name in ("input_price", "output_price")] for price in paid)
    return "\n".join(map(" / ".join, amounts)) or None
