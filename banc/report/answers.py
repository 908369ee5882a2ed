"""Shows single answers: the grid that opens on each question, and the verdicts that changed since a baseline."""

import os
from collections.abc import Iterable

import pandas as pd

from banc.grading.registry import rule_for
from banc.language import clipped, number
from banc.question import Question
from banc.report.display import heading, publish, show, styled, title, written
from banc.report.page import template
from banc.runs.decision import Decision
from banc.stats import each_row, shares

MAX_QUESTIONS, MAX_PRINTED, MAX_CHANGES = 200, 60, 40


def described(questions: list[Question], ids: Iterable[str]) -> pd.DataFrame:
    """Give, by id, each question's `wordings`, its expected answer for a reader, and what sets it apart.

    That is its documents' names, then the cells that fill its prompt, or else its text.
    """
    by_id = pd.Series(questions, [question.id for question in questions]).loc[list(ids)].groupby(level=0).agg(list)
    firsts = [wordings[0] for wordings in by_id]
    texts = pd.Series([" · ".join(first.quoted) or first.question for first in firsts])
    texts = texts.groupby([first.categorie for first in firsts]).transform(_without_shared_start)
    return by_id.to_frame("wordings").assign(
        attendu=[rule_for(first.type).shown(first) for first in firsts],
        question=[" · ".join([*first.document_names, text]) for first, text in zip(firsts, texts, strict=True)],
    )


def _without_shared_start(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Drop a long start that would make these texts look alike once shortened."""
    start = os.path.commonprefix(list(texts)).rfind(" ")  # noqa: RUF071
    return "…" + texts.str[start:] if start > 30 and texts.nunique() > 1 and texts.str.len().max() > 80 else texts


def show_changes(changes: pd.DataFrame, questions: list[Question]) -> None:
    """Show a table for each kind of change, whose ids lead to the grid. Only what broke is unfolded, and printed."""
    about = described(questions, changes["id"].unique())
    for change, moved in changes.groupby("change"):
        table = moved[["model", "id"]].join(about[["question", "attendu"]], on="id")
        table = table.join(moved[["answer_before", "answer", "reason"]]).map(clipped, most_chars=240)
        links = {title("id"): '<a href="#question-{0}">{0}</a>'}
        caption = f"{title(str(change))} ({number(len(table))})"
        if change == "broke":
            heading(caption, level=3)
        show(styled(written(table), links), "changes", "" if change == "broke" else caption, MAX_CHANGES)


def show_grid(decision: Decision, questions: list[Question]) -> None:
    """Show the most disputed questions with every answer, and for paper, the wrong answers of the first two models."""
    rows = decision.rows
    marks = shares(rows.assign(case=rows["id"]))
    mean, leaders = marks.mean(axis="columns"), marks.iloc[:, :2]
    interest = pd.DataFrame({"agreement": (mean - 0.5).abs().round(9), "mean": mean})
    shown = interest.sort_values(["agreement", "mean"]).index[:MAX_QUESTIONS]
    if decision.baseline:
        changed = decision.baseline.by_question.groupby("change").head(MAX_CHANGES)["id"]
        shown = shown.append(pd.Index(changed)).unique()
    wrong = leaders[(leaders < 1).any(axis="columns")].sort_values(list(leaders.columns)).index
    about = described(questions, {*shown, *wrong[:MAX_PRINTED]})

    # Repeats of one answer share a line.
    rows = rows[rows["id"].isin(about.index)]
    same = ["id", "model", "answer", "reason"]
    rows = rows.assign(
        times=rows.groupby(same)["id"].transform("size"),
        verdict=rows["ok"].map({True: "right", False: "wrong"}).fillna("none"),
    )
    about["answers"] = pd.Series(each_row(unique := rows.drop_duplicates(same))).groupby(unique["id"].array).agg(list)
    about = about.assign(group=rows.groupby("id")["group"].first(), id=about.index)
    markup = template("grid.html.j2").render(
        shown=each_row(about.loc[shown]),
        printed=each_row(about.loc[wrong[:MAX_PRINTED]]),
        marks=marks.loc[shown].to_dict("index"),
        models=list(marks),
        total=len(marks),
        wrong_count=len(wrong),
    )
    publish(markup, marks.loc[shown].round(2).to_csv(sep="\t", lineterminator="\n"))
