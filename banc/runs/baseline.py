"""What changed since earlier runs."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from banc.errors import BancError
from banc.files import read_text, resolve, write_whole
from banc.options import ReportOptions
from banc.runs.results import COLUMNS
from banc.runs.run import Run, open_run
from banc.stats import summarize

_MEMORY = "baseline.json"
_FIGURES = ["accuracy", "latency_median_s", "questions"]
CHANGES = ["broke", "failed", "edited", "fixed"]


@dataclass(frozen=True)
class Baseline:
    name: str  # of the latest, which the changes are counted from
    measured_at: Any
    by_model: pd.DataFrame  # on the unedited questions that were graded in both
    by_question: pd.DataFrame  # those whose verdict changed
    history: pd.DataFrame  # a summary of each run, this one included, on the unedited questions graded in all
    lost: list[str]  # the models that it graded, and that now have no such question
    warnings: list[str]  # on their damaged lines

    def fallen(self, by_more_than: float) -> pd.DataFrame:
        return self.by_model[self.by_model["difference"] < -by_more_than - 1e-9].sort_values("difference")


def baseline_folders(run: Run, named: list[str] | None) -> list[Path]:
    """Those that she names, else those that the run remembers and that are still there."""
    if named is not None:
        folders = [resolve(name) for name in named if name.lower() != "none"]
        if set(folders) == {run.folder}:
            raise BancError("A run cannot be its own baseline: measure again into a new folder, with --out.")
        return [folder for folder in dict.fromkeys(folders) if folder != run.folder]
    memory = run.folder / _MEMORY
    try:
        folders = [(run.folder / name).resolve() for name in json.loads(read_text(memory))] if memory.exists() else []
    except (ValueError, TypeError):
        raise BancError(f"{run.name}/{_MEMORY} is damaged: name the baseline again, or none.") from None
    return [folder for folder in folders if folder.is_dir() and folder != run.folder]


def remember_baseline(run: Run, named: list[str] | None) -> None:
    """From the run's folder, so that a project can move as a whole. Windows has no such path between drives."""
    if named is not None:
        folders = baseline_folders(run, named)
        names = [os.path.relpath(path, run.folder) if path.drive == run.folder.drive else path for path in folders]
        write_whole(run.folder / _MEMORY, json.dumps([Path(name).as_posix() for name in names]) + "\n")


def compare_with_baseline(run: Run, rows: pd.DataFrame, options: ReportOptions) -> Baseline | None:
    """Each baseline is graded against its own copy of the questions."""
    earlier = [open_run(folder, as_measured=True) for folder in baseline_folders(run, options.baseline)]
    if not earlier:
        if options.max_drop is not None:
            raise BancError("max_drop needs an earlier run to compare with: name it as the baseline.")
        return None
    rows = rows.filter(COLUMNS)  # a column of hers could bear a name that is used below
    earlier.sort(key=lambda old: old.df["measured_at"].max().value)
    tables = {old.name: _matched(old, run, rows) for old in earlier}
    latest, before = earlier[-1], tables[earlier[-1].name]
    changes = _changes(before, rows)
    by_model = _by_model(before, rows, changes)
    return Baseline(
        latest.name,
        latest.df["measured_at"].max(),
        by_model,
        changes,
        _on_shared_questions(tables | {run.name: rows}),
        _lost(latest, run, rows, by_model, options),
        [warning for old in earlier for warning in old.warnings],
    )


def _successors(old: Run, run: Run) -> dict[str, str | None]:
    """Today's id of each earlier contender. One that moved to another address is known by its label."""
    moved = {row.label: id_ for id_, row in run.contenders.items() if id_ not in old.contenders}
    answering = {id_ for id_, row in run.contenders.items() if row.has_answered}
    return {
        id_: id_ if id_ in answering else moved.get(row.label, id_ if id_ in run.contenders else None)
        for id_, row in old.contenders.items()
        if row.has_answered
    }


def _matched(old: Run, run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """The old answers to today's questions, under today's names."""
    today = rows.drop_duplicates(["contender", "id"])[["contender", "id", "model", "case", "version"]]
    table = old.df.filter(COLUMNS).drop(columns=["model", "case"])
    table["contender"] = table["contender"].map(_successors(old, run)).astype(str)
    table = table.merge(today, on=["contender", "id"], suffixes=("_before", ""))
    return table.assign(edited=table["version"] != table["version_before"])


def _lost(old: Run, run: Run, rows: pd.DataFrame, by_model: pd.DataFrame, options: ReportOptions) -> list[str]:
    """Gone, silent, or with every question edited. Those that she left out of the report are not lost."""
    uncompared = rows["model"].isin(by_model.loc[by_model["questions"] == 0, "model"])
    lost = {*rows.loc[uncompared, "contender"]}
    if not options.models:
        lost |= {None, *(id_ for id_, row in run.contenders.items() if not row.has_answered)}
    return [old.contenders[id_].label for id_, today in _successors(old, run).items() if today in lost]


def _on_shared_questions(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A summary of each run. A model is scored on the same questions in each, so that only its answers move it."""
    rows = pd.concat([table.assign(run=name) for name, table in tables.items()], ignore_index=True)
    rows = rows[rows["ok"].notna() & rows["edited"].ne(True)]
    runs = rows.groupby("model")["run"].transform("nunique")
    shared = rows[rows.groupby(["model", "id"])["run"].transform("nunique") == runs]
    summaries = [summarize(own).assign(run=name) for name, own in shared.groupby("run", sort=False)]
    return pd.concat(summaries or [pd.DataFrame(columns=["run", "model", *_FIGURES])], ignore_index=True)


def _changes(before: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Among repeats, the worst answer stands for each side."""
    old, new = (
        table.assign(share=table.groupby(["model", "id"])["ok"].transform("mean").astype(float))
        .sort_values("ok", kind="stable")
        .drop_duplicates(["model", "id"])
        for table in (before, rows)
    )
    both = new.merge(old[["model", "id", "share", "answer", "edited"]], on=["model", "id"], suffixes=("", "_before"))
    gap = (both["share"] - both["share_before"]).round(9)
    failed = (both["status"] == "error") & both["share"].isna() & both["share_before"].notna()
    kinds = [(failed, "failed"), (both["edited"] & (gap.abs() > 0), "edited"), (gap < 0, "broke"), (gap > 0, "fixed")]
    both["change"] = pd.Categorical(pd.Series("", both.index).case_when(kinds).replace("", None), CHANGES)
    columns = ["model", "id", "change", "question", "answer_before", "answer", "reason"]
    return both.dropna(subset="change").sort_values(["change", "model"], kind="stable")[columns]


def _by_model(before: pd.DataFrame, rows: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    both = _on_shared_questions({"before": before, "now": rows}).set_index("model")
    was, now = (both.loc[both["run"] == name, _FIGURES].astype(float) for name in ("before", "now"))
    table = now.join(was.drop(columns="questions").add_suffix("_before"), how="inner")
    table = table.reindex(rows["model"].unique())
    counts = changes.groupby(["model", "change"], observed=False).size().unstack()
    return (
        table.assign(difference=table["accuracy"] - table["accuracy_before"])
        .fillna({"questions": 0})
        .join(counts.reindex(index=table.index, columns=CHANGES, fill_value=0))
        .rename_axis("model")
        .reset_index()
    )
