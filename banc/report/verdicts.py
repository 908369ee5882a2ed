"""The report's tables about single questions and answers."""

import pandas as pd

from banc.report.wording import clipped, expected_text, listed
from banc.stats import shares

TEXT_CHARS = 600


def mistakes(rows: pd.DataFrame) -> pd.DataFrame:
    """One model's doubtful, wrong and ungraded answers, in that order. Repeats of one answer share a line."""
    rows = rows[rows["doubtful"] | ~rows["ok"].fillna(False)]
    rows = rows.sort_values(["doubtful", "ok"], ascending=[False, True], kind="stable")
    rows = rows.drop_duplicates(["id", "answer", "reason"])
    verdict = rows["ok"].map({True: "right", False: "wrong"}).fillna("not graded").astype(str)
    return about(rows).assign(
        Answer=[clipped(answer, TEXT_CHARS) for answer in rows["answer"]],
        Verdict=verdict.where(~rows["doubtful"], verdict + ", doubtful"),
        Reason=rows["reason"],
    )


def questions_health(df: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By finding, the questions concerned."""
    by_question = shares(df)
    graded = df[df["ok"].notna()]
    first = graded.drop_duplicates("id").set_index("id", drop=False)
    # By the value that the rule read, so that `504` and `Il faut 504,00 €` are one answer.
    said = graded["value"].fillna(graded["answer"].str.casefold().str.strip(" .\n"))
    alike = (said.groupby(graded["id"]).nunique() == 1) & (first["answer"] != "")

    def questions_where(found: "pd.Series[bool]") -> pd.DataFrame:
        return first.loc[found.index[found].intersection(first.index)]

    all_fail = (by_question.max(axis="columns") == 0) & (by_question.count(axis="columns") > 1)
    same = questions_where(all_fail & alike.reindex(all_fail.index, fill_value=False))
    is_unstable = (by_question > 0) & (by_question < 1)
    unstable = questions_where(is_unstable.any(axis="columns"))
    return {
        "Everyone passes: they rank nothing": about(questions_where(by_question.min(axis="columns") == 1)),
        "Everyone fails with the same answer: attendu may be wrong": about(same).assign(
            Answer=[clipped(answer, TEXT_CHARS) for answer in same["answer"]]
        ),
        "Unstable across repeats": about(unstable).assign(
            Models=[listed(by_question.columns[is_unstable.loc[id_]]) for id_ in unstable.index]
        ),
    }


def about(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that say which question it is. A document is named, never quoted."""
    questions = [
        (f"[{document}] " if isinstance(document, str) else "") + clipped(text, TEXT_CHARS)
        for text, document in zip(rows["question"], rows["document"], strict=True)
    ]
    expected = [expected_text(value) for value in rows["attendu"]]
    return pd.DataFrame({"Id": rows["id"], "Question": questions, "Expected": expected}, index=rows.index)
