"""The report's tables about single questions and answers."""

import pandas as pd

from banc.paths import PathLike
from banc.report.wording import UNKNOWN, clipped, expected_text, listed, percent, seconds
from banc.runs.folder import existing_run, run_questions
from banc.runs.journal import labelled_journals
from banc.runs.results import results_table
from banc.stats import shares, timed

_TEXT_CHARS = 600


def mistakes(rows: pd.DataFrame) -> pd.DataFrame:
    """One model's doubtful, wrong and ungraded answers, in that order. Repeats of one answer share a line."""
    rows = rows[rows["doubtful"] | ~rows["ok"].fillna(False)]
    rows = rows.sort_values(["doubtful", "ok"], ascending=[False, True], kind="stable")
    rows = rows.drop_duplicates(["id", "answer", "reason"])
    verdict = rows["ok"].map({True: "right", False: "wrong"}).fillna("not graded").astype(str)
    return _about(rows).assign(
        Answer=[clipped(answer, _TEXT_CHARS) for answer in rows["answer"]],
        Verdict=verdict.where(~rows["doubtful"], verdict + ", doubtful"),
        Reason=rows["reason"],
    )


def questions_health(df: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By finding, the questions concerned."""
    by_question = shares(df).dropna(axis="columns", how="all")
    graded = df[df["ok"].notna()]
    first = graded.drop_duplicates("id").set_index("id", drop=False)
    # By the value that the rule read, so that `504` and `Il faut 504,00 €` are one answer.
    said = graded["value"].fillna(graded["answer"].str.casefold().str.strip(" .\n"))
    alike = (said.groupby(graded["id"]).nunique() == 1) & (first["answer"] != "")

    def questions_where(found: "pd.Series[bool]") -> pd.DataFrame:
        return first.loc[found.index[found].intersection(first.index)]

    all_fail = (by_question == 0).all(axis="columns")
    same = questions_where(all_fail & alike.reindex(all_fail.index, fill_value=False) & (by_question.shape[1] > 1))
    is_unstable = (by_question > 0) & (by_question < 1)
    unstable = questions_where(is_unstable.any(axis="columns"))
    return {
        "Everyone passes: they rank nothing": _about(questions_where((by_question == 1).all(axis="columns"))),
        "Everyone fails with the same answer: attendu may be wrong": _about(same).assign(
            Answer=[clipped(answer, _TEXT_CHARS) for answer in same["answer"]]
        ),
        "Unstable across repeats": _about(unstable).assign(
            Models=[listed(by_question.columns[is_unstable.loc[id_]]) for id_ in unstable.index]
        ),
    }


def baseline_changes(df: pd.DataFrame, baseline: PathLike) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By model, then by question. The baseline is graded against its own copy of the questions."""
    folder = existing_run(baseline)
    old = results_table(folder, labelled_journals(folder), run_questions(folder, from_copy=True))
    before, after = shares(old), shares(df)
    old_questions, new_questions = (
        _about(rows.drop_duplicates("id").set_index("id", drop=False), None) for rows in (old, df)
    )
    models: list[dict[str, object]] = []
    changes = []
    for model in after.columns.union(before.columns, sort=False):
        if model not in before or model not in after:
            models.append({"Model": model, "Note": "not in " + ("this run" if model in before else "the baseline")})
            continue
        both = pd.DataFrame({"before": before[model], "after": after[model]}).dropna()
        rows = df[df["model"] == model].sort_values("ok", kind="stable").drop_duplicates("id").set_index("id")
        for id_, was, now in both[both["before"] != both["after"]].itertuples():
            edited = not old_questions.loc[id_].equals(new_questions.loc[id_])
            change = ("broke" if now < was else "fixed") + " (question edited)" * edited
            answer = clipped(str(rows.at[id_, "answer"]), _TEXT_CHARS)
            changes.append(
                {
                    "Model": model,
                    "Change": change,
                    **_about(rows.loc[[id_]].reset_index()).iloc[0],
                    "Answer now": answer,
                }
            )
        was_s, now_s = (
            _median_latency_s(run[(run["model"] == model) & run["id"].isin(both.index)]) for run in (old, df)
        )
        models.append(
            {
                "Model": model,
                "Questions graded in both": len(both),
                "Accuracy": f"{percent(both['before'].mean())} → {percent(both['after'].mean())}",
                "Broke": int((both["after"] < both["before"]).sum()),
                "Fixed": int((both["after"] > both["before"]).sum()),
                "Median latency": f"{seconds(was_s)} → {seconds(now_s)}",
                "Change in latency": f"{100 * (now_s / was_s - 1):+.0f} %" if was_s > 0 and now_s > 0 else UNKNOWN,
            }
        )
    return pd.DataFrame(models, dtype=object).fillna(""), pd.DataFrame(sorted(changes, key=lambda row: row["Change"]))


def _median_latency_s(rows: pd.DataFrame) -> float:
    return float(timed(rows)["latency_s"].median())


def _about(rows: pd.DataFrame, most_chars: int | None = _TEXT_CHARS) -> pd.DataFrame:
    """The columns that say which question it is. A document is named, never quoted."""
    questions = [
        (f"[{document}] " if isinstance(document, str) else "") + clipped(text, most_chars or len(text))
        for text, document in zip(rows["question"], rows["document"], strict=True)
    ]
    expected = [expected_text(value) for value in rows["attendu"]]
    return pd.DataFrame({"Id": rows["id"], "Question": questions, "Expected": expected}, index=rows.index)
