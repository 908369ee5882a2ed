"""What changed since an earlier run."""

from typing import Any, NamedTuple

import pandas as pd

from banc.paths import PathLike
from banc.report.verdicts import TEXT_CHARS, about
from banc.report.wording import UNKNOWN, clipped, listed, percent, seconds
from banc.runs.folder import existing_run, run_questions
from banc.runs.journal import labelled_journals
from banc.runs.results import results_table
from banc.runs.reviews import review_key
from banc.stats import shares, timed


class Changes(NamedTuple):
    by_model: pd.DataFrame
    by_question: pd.DataFrame


def baseline_changes(df: pd.DataFrame, baseline: PathLike, folder: PathLike | None = None) -> Changes:
    """The baseline is graded against its own copy of the questions."""
    old_folder, new_folder = existing_run(baseline), existing_run(folder)
    old_questions = run_questions(old_folder, from_copy=True)
    old_keys = {question.id: review_key(question, "") for question in old_questions}
    edited = {new.id for new in run_questions(new_folder) if old_keys.get(new.id) != review_key(new, "")}
    # A row's name gains its server's when a namesake joins the run, so the same model may bear two names.
    new_labels = {journal.identity: label for label, journal in labelled_journals(new_folder).items()}
    journals = {new_labels.get(old.identity, label): old for label, old in labelled_journals(old_folder).items()}
    old = results_table(old_folder, journals, old_questions)

    before, after = shares(old), shares(df)
    models, questions = [], []
    for model in after.columns.union(before.columns, sort=False):
        if model not in before or model not in after:
            models.append({"Model": model, "Note": "not in " + ("this run" if model in before else "the baseline")})
            continue
        both = pd.DataFrame({"before": before[model], "after": after[model]}).dropna()
        change = (both["after"] - both["before"]).round(9)
        was, now = (run[(run["model"] == model) & run["id"].isin(both.index)] for run in (old, df))
        models.append(_model_row(model, both, change, was, now))
        moved = now[now["id"].map(change) != 0].sort_values("ok", kind="stable").drop_duplicates("id")
        for (_, row), answer in zip(about(moved).iterrows(), moved["answer"], strict=True):
            kind = ("broke" if change[row["Id"]] < 0 else "fixed") + (
                " (question edited)" if row["Id"] in edited else ""
            )
            questions.append({"Model": model, "Change": kind, **row, "Answer now": clipped(answer, TEXT_CHARS)})
    questions.sort(key=lambda row: row["Change"])
    return Changes(pd.DataFrame(models, dtype=object).fillna(""), pd.DataFrame(questions))


def _model_row(
    model: str, both: pd.DataFrame, change: "pd.Series[float]", was: pd.DataFrame, now: pd.DataFrame
) -> dict[str, Any]:
    was_s, now_s = (float(timed(rows)["latency_s"].median()) for rows in (was, now))
    return {
        "Model": model,
        "Questions graded in both": len(both),
        "Accuracy": f"{percent(both['before'].mean())} → {percent(both['after'].mean())}",
        "Broke": listed(change.index[change < 0]) or "none",
        "Fixed": listed(change.index[change > 0]) or "none",
        "Median latency": f"{seconds(was_s)} → {seconds(now_s)}",
        "Change in latency": f"{100 * (now_s / was_s - 1):+.0f} %" if was_s > 0 and now_s > 0 else UNKNOWN,
    }
