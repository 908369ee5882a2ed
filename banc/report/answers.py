"""The answers themselves: the grid that opens on each question, and what the labels say."""

from collections import defaultdict
from typing import Any

import pandas as pd

from banc.formats import clipped, gists, listed
from banc.grading.registry import rule_for
from banc.language import _
from banc.question import Question
from banc.report.display import publish
from banc.report.page import template
from banc.stats import each_row, shares

MAX_QUESTIONS, MAX_PRINTED, MAX_CHARS = 200, 60, 4000
MAX_LABELS = 12


def show_grid(rows: pd.DataFrame, questions: list[Question], names: dict[str, str]) -> None:
    """`names` gives each model's short name, in the ranking's order. On paper: the two leaders' wrong answers."""
    by_question = shares(rows.assign(case=rows["id"]))[list(names)]
    mean, leaders = by_question.mean(axis="columns"), by_question[list(names)[:2]]
    interest = pd.DataFrame({"agreement": (mean - 0.5).abs().round(9), "mean": mean, "first": leaders.iloc[:, 0]})
    shown = interest.sort_values(list(interest.columns), kind="stable").index[:MAX_QUESTIONS]
    wrong = leaders[(leaders < 1).any(axis="columns")].sort_values(list(leaders.columns), kind="stable").index
    asked, answers = defaultdict(list), defaultdict(list)
    for question in questions:
        asked[question.id].append(question)
    for row in each_row(rows[rows["id"].isin([*shown, *wrong[:MAX_PRINTED]])]):
        answers[row.id].append(row)
    entries = {id_: _entry(asked[id_], own, by_question.loc[id_].to_dict()) for id_, own in answers.items()}
    markup = template("grid.html.j2").render(
        entries=entries,
        gists=dict(zip(entries, gists(entry["wordings"][0].question for entry in entries.values()), strict=True)),
        shown=shown,
        total=len(by_question),
        printed=wrong[:MAX_PRINTED],
        wrong_count=len(wrong),
        names=names,
        clipped=clipped,
        most_chars=MAX_CHARS,
    )
    publish(markup, by_question.loc[shown].round(2).to_csv(sep="\t", lineterminator="\n"))


def _entry(wordings: list[Question], rows: list[Any], marks: dict[Any, float]) -> dict[str, Any]:
    """Repeats of one answer share a line."""
    first, leaders = wordings[0], list(marks)[:2]
    prompts = {row.prompt for row in rows}
    missed = {row.prompt for row in rows if row.model in leaders and marks[row.model] < 1}
    answers: dict[str, dict[Any, Any]] = {model: {} for model in marks}
    for row in rows:
        verdict = "none" if pd.isna(row.ok) else "right" if row.ok else "wrong"
        line = answers[row.model].setdefault((row.answer, row.reason), {"row": row, "verdict": verdict, "times": 0})
        line["times"] += 1
    return {
        "wordings": [question for question in wordings if question.prompt in prompts] or wordings,
        "printed_wordings": [question for question in wordings if question.prompt in missed] or wordings,
        "group": rows[0].group,
        "document": rows[0].document if first.document else "",
        "expected": rule_for(first.type).shown(first),
        "marks": marks,
        "answers": {model: list(own.values()) for model, own in answers.items()},
    }


def picked_labels(rows: pd.DataFrame, questions: list[Question]) -> list[pd.DataFrame]:
    """For each list of `choix` that enough questions share: the graded rows, with `expected` and `picked`."""
    sets: dict[frozenset[str], dict[str, str]] = defaultdict(dict)
    orders: dict[frozenset[str], list[str]] = {}
    graded = rows[rows["ok"].notna()]
    ids = set(graded["id"])
    for question in questions:
        if question.id in ids and question.choix and (label := rule_for(question.type).label(question)):
            sets[frozenset(question.choix)][question.id] = label
            orders.setdefault(frozenset(question.choix), question.choix)
    tables = []
    for key in sorted(sets, key=lambda key: -len(sets[key]))[:3]:
        if len(sets[key]) >= min(5, len(ids) / 4):
            own = graded[graded["id"].isin(sets[key])]
            expected = own["id"].map(sets[key])
            other = own["value"].where(own["value"].isin(key) & (own["value"] != expected), _("none of them"))
            labels = pd.CategoricalDtype(list(dict.fromkeys([*orders[key], _("none of them")])))
            picked = expected.where(own["ok"].astype(bool), other)
            tables.append(own[["model"]].assign(expected=expected.astype(labels), picked=picked.astype(labels)))
    return tables


def confusion(picks: pd.DataFrame) -> pd.DataFrame:
    """Expected labels in rows, picked ones in columns. Past `MAX_LABELS`, the least confused columns are merged."""
    counts = picks.groupby(["expected", "picked"], observed=False).size().unstack()
    counts = counts.set_axis(list(counts.columns), axis="columns").iloc[:-1]
    right = pd.Series(counts.to_numpy().diagonal(), counts.index)
    picked = counts.iloc[:, :-1].sum().set_axis(counts.index)
    rates = {_("Precision"): right / picked, _("Recall"): right / counts.sum(axis="columns")}
    if merged := list((picked - right).sort_values(ascending=False, kind="stable").index[MAX_LABELS:]):
        counts = counts.drop(columns=merged).assign(**{_("other labels"): counts[merged].sum(axis="columns")})
    return pd.concat([counts, pd.DataFrame(rates)], axis="columns")


def main_confusions(model: str, picks: pd.DataFrame) -> str:
    mistakes = picks[picks["expected"] != picks["picked"]].groupby(["expected", "picked"]).size().nlargest(3)
    if mistakes.empty:
        return _("{model} confuses no label.", model=model)
    said = [
        _("{expected} → {picked} ({count:,})", expected=expected, picked=picked, count=count)
        for expected, picked, count in mistakes.reset_index().itertuples(index=False)
    ]
    return _(
        "The main confusions of {model} (expected → picked) are {confusions}.", model=model, confusions=listed(said)
    )


def questions_health(rows: pd.DataFrame) -> list[str]:
    by_question = shares(rows.assign(case=rows["id"]))
    graded = rows[rows["ok"].notna()]
    # By the value that the rule read, so that `504` and `Il faut 504,00 €` are one answer.
    said = graded["value"].fillna(graded["answer"].str.casefold().str.strip(" .\n")).groupby(graded["id"])
    alike = ((said.nunique() == 1) & (said.first() != "")).reindex(by_question.index, fill_value=False)
    suspect = alike & (by_question.max(axis="columns") == 0) & (by_question.count(axis="columns") > 1)
    unstable = ((by_question > 0) & (by_question < 1)).any(axis="columns")
    sentences = []
    if len(by_question.columns) > 1:
        passed = int((by_question == 1).all(axis="columns").sum())
        sentences.append(_("Questions that every model gets right, and which rank nothing: {count:,}.", count=passed))
    if suspect.any():
        ids = listed(suspect.index[suspect])
        sentences.append(_("Every model gives the same wrong answer to {ids}: check the expected one.", ids=ids))
    if unstable.any():
        sentences.append(_("The verdict changes between repeats on {ids}.", ids=listed(unstable.index[unstable])))
    return sentences
