"""A run remembers the options of its last report, so that a plain `banc report` makes the same choice again."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from banc.files import write_whole
from banc.options import ReportOptions
from banc.project import Project
from banc.runs.folder import baseline_folders

_FILE_NAME = "last-report.json"
_REMEMBERED = ("lang", "by", "margin", "metric", "min_accuracy", "max_latency_s", "max_p95_s", "max_cost", "max_drop")
_DEFAULTS = {declared.name: declared.default for declared in fields(ReportOptions)}


def remember(folder: Path, options: ReportOptions) -> None:
    write_whole(folder / _FILE_NAME, json.dumps(_chosen(vars(options)), ensure_ascii=False) + "\n")


def recalled(project: Project, folder: Path, saved: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Gives the options of the last report that neither a flag nor a value `saved` in the notebook replaces."""
    try:
        memory = _chosen(dict(json.loads((folder / _FILE_NAME).read_bytes())))
    except (OSError, ValueError, TypeError):
        return {}
    baseline = (saved | flags).get("baseline")
    if baseline and not baseline_folders(project, folder, ReportOptions(baseline=baseline)):
        memory.pop("max_drop", None)  # it goes with its baseline
    return {name: value for name, value in memory.items() if name not in _chosen(saved) and name not in flags}


def _chosen(values: dict[str, Any]) -> dict[str, Any]:
    """Keeps the options that a run remembers, where they are not the default."""
    return {name: values[name] for name in _REMEMBERED if values.get(name, _DEFAULTS[name]) != _DEFAULTS[name]}
