"""What changed since earlier runs."""

from dataclasses import dataclass

import pandas as pd

from banc.options import ReportOptions
from banc.runs.columns import COLUMNS
from banc.runs.folder import baseline_folders
from banc.runs.results import Run, read_run
from banc.stats import summarize

_FIGURES = ["accuracy", "latency_median_s", "questions"]
CHANGES = ["broke", "failed", "edited", "fixed"]


@dataclass(frozen=True)
class Baseline:
    name: str  # of the latest, which the changes are counted from
    measured_at: pd.Timestamp
    before: pd.DataFrame  # its answers to today's questions, under today's names
    by_model: pd.DataFrame  # on the unedited questions that were graded in both
    by_question: pd.DataFrame  # those whose verdict changed, from the model that fell most
    history: pd.DataFrame  # a summary of each run, this one included, on the unedited questions graded in all
    lost: list[str]  # the models that it graded, and that now have no such question
    warnings: list[str]  # on their damaged lines

    def fallen(self, by_more_than: float) -> pd.DataFrame:
        return self.by_model[self.by_model["difference"] < -by_more_than - 1e-9].sort_values("difference")


def compare_with_baseline(run: Run, rows: pd.DataFrame, options: ReportOptions) -> Baseline | None:
    """Compare the rows with the earlier runs, each graded against its own copy of the questions."""
    earlier = [
        read_run(run.project, folder, as_measured=True) for folder in baseline_folders(run.project, run.folder, options)
    ]
    if not earlier:
        return None
    rows = rows.filter(COLUMNS)  # a column of hers could bear a name that is used below
    earlier.sort(key=lambda old: old.df["measured_at"].max().value)
    tables = {old.name: _matched(old, run, rows) for old in earlier}
    latest, before = earlier[-1], tables[earlier[-1].name]
    by_model = figures_by_model(before, rows)
    changes = _changes(before, rows, list(by_model.sort_values("difference", kind="stable")["model"]))
    for change in CHANGES:
        counts = changes.loc[changes["change"] == change, "model"].value_counts()
        by_model[change] = counts.reindex(by_model["model"], fill_value=0).to_numpy()
    # A model that she left out of the report is not lost.
    graded = latest.df.dropna(subset="ok").drop_duplicates("contender")
    today = graded["contender"].map(_successors(latest, run))
    uncompared = rows["model"].isin(by_model.loc[by_model["questions"] == 0, "model"])
    is_lost = today.isin(rows.loc[uncompared, "contender"]) & ~today.isin(rows.loc[~uncompared, "contender"])
    if not options.models:
        is_lost |= today.isna()
    return Baseline(
        latest.name,
        latest.df["measured_at"].max(),
        before,
        by_model,
        changes,
        _on_shared_questions(tables | {run.name: rows}),
        list(graded.loc[is_lost, "model"]),
        [warning for old in earlier for warning in old.warnings],
    )


def _successors(old: Run, run: Run) -> dict[str, str | None]:
    """Give today's id of each earlier contender. One that moved to another address is known by its label."""
    moved = {row.label: id_ for id_, row in run.contenders.items() if id_ not in old.contenders}
    return {id_: id_ if id_ in run.contenders else moved.get(row.label) for id_, row in old.contenders.items()}


def _matched(old: Run, run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Give the old answers to today's questions, under today's names."""
    today = rows.drop_duplicates(["model", "contender", "id"])[["contender", "id", "model", "case", "version"]]
    table = old.df.filter(COLUMNS).drop(columns=["model", "case"])
    table["contender"] = table["contender"].map(_successors(old, run)).astype(str)
    table = table.merge(today, on=["contender", "id"], suffixes=("_before", ""))
    return table.assign(edited=table["version"] != table["version_before"])


def _on_shared_questions(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Summarize each run. A model is scored on the same questions in each, so that only its answers move it."""
    rows = pd.concat([table.assign(run=name) for name, table in tables.items()], ignore_index=True)
    rows = rows[rows["ok"].notna() & rows["edited"].ne(True)]
    runs = rows.groupby("model")["run"].transform("nunique")
    shared = rows[rows.groupby(["model", "id"])["run"].transform("nunique") == runs]
    summaries = [summarize(own).assign(run=name) for name, own in shared.groupby("run", sort=False)]
    return pd.concat(summaries or [pd.DataFrame(columns=["run", "model", *_FIGURES])], ignore_index=True)


def _changes(before: pd.DataFrame, rows: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """List the verdicts that changed, by kind, then in the order of these models."""
    old = _worst_answers(before)[["model", "id", "share", "answer", "edited"]]
    both = _worst_answers(rows).merge(old, on=["model", "id"], suffixes=("", "_before"))
    gap = (both["share"] - both["share_before"]).round(9)
    failed = (both["status"] == "error") & both["share"].isna() & both["share_before"].notna()
    kinds = [(failed, "failed"), (both["edited"] & (gap.abs() > 0), "edited"), (gap < 0, "broke"), (gap > 0, "fixed")]
    both["change"] = pd.Categorical(pd.Series("", both.index).case_when(kinds).replace("", None), CHANGES)
    both["place"] = both["model"].map(models.index)
    columns = ["model", "id", "change", "question", "attendu", "answer_before", "answer", "reason"]
    return both.dropna(subset="change").sort_values(["change", "place"])[columns]


def _worst_answers(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the worst of each question's repeats, with the `share` of them that are right."""
    table = table.assign(share=table.groupby(["model", "id"])["ok"].transform("mean").astype(float))
    return table.sort_values("ok", kind="stable").drop_duplicates(["model", "id"]).sort_index()


def figures_by_model(before: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Give each model's score and wait in both runs, in the order of the rows."""
    both = _on_shared_questions({"before": before, "now": rows}).set_index("model")
    was, now = (both.loc[both["run"] == name, _FIGURES].astype(float) for name in ("before", "now"))
    table = now.join(was.add_suffix("_before"), how="inner")
    figures = ["questions", "accuracy_before", "accuracy", "latency_median_s_before", "latency_median_s"]
    table = table.reindex(rows["model"].unique())[figures]
    table["difference"] = table["accuracy"] - table["accuracy_before"]
    return table.fillna({"questions": 0}).rename_axis("model").reset_index()
