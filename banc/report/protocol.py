"""How a run was measured, read back from its journals."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from banc.calls.protocol import SYSTEM, TIMEOUT_S
from banc.paths import PathLike
from banc.report.wording import UNKNOWN, counted, listed, seconds
from banc.runs.folder import existing_run
from banc.runs.journal import Journal, labelled_journals
from banc.runs.jsonl import read_records
from banc.runs.results import current_price, priced

_SETTINGS = ("url", "model", "system", "max_tokens", "timeout_s", "pause_s", "extra", "repeats", "caveat", "banc")


def read_protocol(df: pd.DataFrame, folder: PathLike | None = None) -> dict[str, Any]:
    """As plain JSON values, for `resultats.json`."""
    path = existing_run(folder)
    journals = labelled_journals(path)
    return {
        "run": path.name,
        "reported_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "questions": df["id"].nunique(),
        "documents": sorted(df["document"].dropna().unique()),
        "system": SYSTEM,
        "temperature": 0,
        "timeout_s": TIMEOUT_S,
        "models": [_model(str(name), journals[str(name)], rows) for name, rows in df.groupby("model", sort=False)],
        "judge": _judge(path),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("banc-llm", "requests", "pandas", "scipy", "genai-prices")},
    }


def describe_protocol(protocol: dict[str, Any]) -> tuple[list[str], pd.DataFrame]:
    """What holds for all models, in sentences, and a row for each."""
    sentences = [
        f"{counted(protocol['questions'], 'question')}, asked one at a time after a warm-up, "
        f"at temperature 0, with no token cap and a timeout of {protocol['timeout_s']:g} s, unless the table says "
        f"otherwise. System message: « {protocol['system']} »",
        *dict.fromkeys(model["caveat"] for model in protocol["models"] if model["caveat"]),
    ]
    if protocol["documents"]:
        sentences.append(
            f"Documents sent with the questions: {listed(protocol['documents'])}. Questions on one document may "
            "profit from a server's prompt cache, and look faster and cheaper than they would alone."
        )
    versions = ", ".join(f"{name} {number}" for name, number in protocol["versions"].items())
    sentences.append(f"Report written on {protocol['reported_at'][:10]} with {versions}.")
    rows = [
        {
            "Model": model["name"],
            "Address": model["url"],
            "Served as": ", ".join(model["served_models"]) or UNKNOWN,
            "Measured (UTC)": " to ".join(dict.fromkeys(model["measured"])) or UNKNOWN,
            "Repeats": model["repeats"],
            "Cold start": UNKNOWN if model["cold_start_s"] is None else seconds(model["cold_start_s"]),
            "Retried": model["retried"],
            "Departures": "\n".join(
                model["departures"] + [f"« {model['system']} »"] * (model["system"] not in (SYSTEM, ""))
            )
            or "none",
            "Stopped": model["stopped"] or "no",
        }
        for model in protocol["models"]
    ]
    return sentences, pd.DataFrame(rows)


def _model(name: str, journal: Journal, rows: pd.DataFrame) -> dict[str, Any]:
    dates = rows["measured_at"].dropna()
    return {
        "name": name,
        **{setting: journal.settings.get(setting) for setting in _SETTINGS},
        "served_models": sorted(rows["served_model"].dropna().unique()),
        "measured": [f"{moment:%Y-%m-%d %H:%M}" for moment in (dates.min(), dates.max()) if len(dates)],
        "cold_start_s": journal.cold_start_s,
        "retried": int((rows["attempts"] > 1).sum()),
        "departures": sorted({part for text in rows["departures"].unique() for part in text.split("; ") if part}),
        "stopped": journal.stop and journal.stop["reason"],
    }


def _judge(folder: Path) -> dict[str, Any] | None:
    """The judge last named, with all the calls that it was ever sent in this run."""
    records = list(read_records(folder / "judge.jsonl"))
    settings = next((record for record in reversed(records) if record["record"] == "settings"), None)
    if settings is None:
        return None
    price, calls, replies, is_this_judge = current_price(settings), 0, [], False
    for record in records:
        if record["record"] == "settings":
            is_this_judge = (record["url"], record["model"]) == (settings["url"], settings["model"])
        elif is_this_judge:
            calls += record["calls"]
            replies += [priced(record["reply"], price)] if record.get("reply", {}).get("latency_s") else []
    costs = [reply.get("cost") for reply in replies]
    return {
        **{setting: settings[setting] for setting in ("name", "model", "url")},
        "calls": calls,
        "departures": sorted({departure for reply in replies for departure in reply["departures"]}),
        "cost": None if None in costs else sum(cost or 0.0 for cost in costs),
        "currency": next((reply["currency"] for reply in replies if reply.get("currency")), None),
    }
