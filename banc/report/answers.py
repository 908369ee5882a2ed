"""Lays out single answers: the grid that opens on each question, and the verdicts that changed since a baseline."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from banc.grading.registry import rule_for
from banc.grading.typography import folded
from banc.message import as_text
from banc.question import Question
from banc.report.page import render
from banc.report.tables import title
from banc.report.wording import WordedDecision
from banc.runs.results import Run
from banc.stats import each_row, shares

MAX_QUESTIONS, MAX_PRINTED = 200, 60  # in the grid
CHANGES_IN_SIGHT, MAX_CHANGES = 3, 200  # of one model; the others are folded, and past the most they are only named
_SHORT_NAME_CHARS = 12  # longer names do not fit above the grid's columns


@dataclass(frozen=True)
class Entry:
    """A question, as a reader sees it."""

    id: str
    group: str
    title: str  # what sets it apart: its documents' names, then the cells that fill its prompt, or else its text
    attendu: str
    wordings: list[tuple[Question, list[str]]]  # each with the models that were asked it


def described(decision: WordedDecision, ids: Collection[str]) -> dict[str, Entry]:
    rows = decision.rows[decision.rows["id"].isin(ids)]
    wordings, groups = _wordings(decision.run, rows), rows.groupby("id")["group"].first()
    firsts = [asked[0][0] for asked in wordings.values()]
    texts = pd.Series([" · ".join(first.quoted) or first.question for first in firsts])
    texts = texts.groupby([first.categorie for first in firsts]).transform(_without_shared_start)
    return {
        id_: Entry(
            id_,
            groups[id_],
            " · ".join([*first.document_names, text]),
            decision.language.translated(rule_for(first.type, decision.run.project).shown(first)),
            wordings[id_],
        )
        for id_, first, text in zip(wordings, firsts, texts, strict=True)
    }


def asked_questions(run: Run) -> dict[tuple[str, str], Question]:
    """Give, by contender and id, the question as that row was asked it."""
    return {(row_id, question.id): question for row_id, row in run.contenders.items() for question in row.questions}


def _wordings(run: Run, rows: pd.DataFrame) -> dict[str, list[tuple[Question, list[str]]]]:
    own, of_run = asked_questions(run), {question.id: question for question in run.questions}
    by_id: dict[str, dict[str, tuple[Question, list[str]]]] = defaultdict(dict)
    for line in each_row(rows[["model", "contender", "id"]].drop_duplicates(["model", "id"])):
        question = own.get((line.contender, line.id)) or of_run[line.id]
        _question, models = by_id[line.id].setdefault(as_text([question.historique, question.question]), (question, []))
        models.append(line.model)
    return {id_: list(wordings.values()) for id_, wordings in by_id.items()}


def _without_shared_start(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Drop a long start that would make these texts look alike once shortened."""
    start = os.path.commonprefix(list(texts)).rfind(" ")  # noqa: RUF071
    return "…" + texts.str[start:] if start > 30 and texts.nunique() > 1 and texts.str.len().max() > 80 else texts


def changes(decision: WordedDecision) -> tuple[str, str]:
    """Give the markup and the text of what changed, by kind, then from the model that fell most."""
    if not decision.baseline:
        return "", ""
    language, moved = decision.language, decision.baseline.by_question
    entries = described(decision, moved["id"])
    moved = moved.assign(
        answer_before=["" if _is_expected(line, entries[line.id]) else line.answer_before for line in each_row(moved)],
        reason=[language.translated(reason) for reason in moved["reason"]],
    )
    kinds = [
        {
            "code": change,
            "title": title(str(change), language),
            "count": len(of_kind),
            "by_model": {model: each_row(own) for model, own in of_kind.groupby("model", sort=False)},
        }
        for change, of_kind in moved.groupby("change", observed=True)
    ]
    markup = render(
        "changes.html.j2", language, kinds=kinds, entries=entries, in_sight=CHANGES_IN_SIGHT, most=MAX_CHANGES
    )
    return markup, moved[["change", "model", "id"]].to_csv(sep="\t", index=False, lineterminator="\n")


def _is_expected(change: Any, entry: Entry) -> bool:
    """Tell whether the earlier answer says no more than the expected one."""
    question, _models = entry.wordings[0]
    is_any_of = question.type == "contient" and isinstance(question.attendu, list)
    values = question.attendu if is_any_of else [question.attendu]
    spellings = {folded(as_text(value)) for value in [entry.attendu, *values]}
    return folded(change.answer_before).rstrip(".") in spellings


def grid(decision: WordedDecision) -> tuple[str, str]:
    """Give the most disputed questions with every answer, and for paper, the wrong answers of the first two models."""
    rows = decision.rows
    marks = shares(rows.assign(case=rows["id"]))
    mean, leaders = marks.mean(axis="columns"), marks.iloc[:, :2]
    interest = pd.DataFrame({"agreement": (mean - 0.5).abs().round(9), "mean": mean})
    shown = list(interest.sort_values(["agreement", "mean"]).index[:MAX_QUESTIONS])
    if decision.baseline:  # the changes that are in sight lead here
        linked = decision.baseline.by_question.groupby(["change", "model"], observed=True).head(CHANGES_IN_SIGHT)
        shown = list(dict.fromkeys([*shown, *linked["id"]]))
    wrong = leaders[(leaders < 1).any(axis="columns")].sort_values(list(leaders.columns)).index
    entries = described(decision, {*shown, *wrong[:MAX_PRINTED]})

    # Repeats of one answer share a line.
    rows, same = rows[rows["id"].isin(entries)].fillna({"answer": ""}), ["id", "model", "answer", "reason"]
    rows = rows[[*same, "doubtful", "reviewed"]].assign(
        times=rows.groupby(same)["id"].transform("size"),
        verdict=rows["ok"].map({True: "right", False: "wrong"}).fillna("none"),
    )
    answers = defaultdict(list)
    for line in each_row(rows.drop_duplicates(same)):
        answers[line.id].append(line)
    models = list(marks.columns)
    markup = render(
        "grid.html.j2",
        decision.language,
        shown=[entries[id_] for id_ in shown],
        printed=[entries[id_] for id_ in wrong[:MAX_PRINTED]],
        answers=answers,
        marks=marks.loc[shown].to_dict("index"),
        models=models,
        is_numbered=len(models) > 5 or max(map(len, models)) > _SHORT_NAME_CHARS,
        legend=_legend(decision, rows, marks.loc[shown]),
        total=len(marks),
        wrong_count=len(wrong),
    )
    return markup, marks.loc[shown].round(2).to_csv(sep="\t", lineterminator="\n")


def _legend(decision: WordedDecision, rows: pd.DataFrame, marks: pd.DataFrame) -> str:
    """Explain the signs that the grid holds."""
    tr = decision.language.tr
    is_used = {
        tr("✓ right, ✗ wrong"): True,
        tr("± right on some repeats"): ((marks > 0) & (marks < 1)).any(axis=None),
        tr("– not graded"): marks.isna().any(axis=None),
        tr("? doubtful"): rows["doubtful"].any(),
        tr("✎ verdict given by a person"): rows["reviewed"].any(),
    }
    return ", ".join(sign for sign in is_used if is_used[sign]) + "."
