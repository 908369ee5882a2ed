"""Says how far the judge can be trusted, from the answers that a person also graded."""

import math
from dataclasses import dataclass

import pandas as pd

from banc.formats import listed, money, number
from banc.language import _
from banc.runs.run import Run

MIN_REVIEWS = 10  # of right answers, and as many of wrong ones
MIN_KAPPA = 0.6
MAX_PASSED = 0.2  # of the wrong answers
_STANDINGS = {  # messages
    "unreadable": ("Open questions rest on a judge, {judge}, that is unreadable: most of its replies gave no verdict."),
    "unchecked": (
        "Open questions rest on a judge, {judge}, that is unchecked: a person must mark {least} of its answers right "
        "and {least} wrong."
    ),
    "unreliable": "Open questions rest on a judge, {judge}, that is unreliable.",
    "reliable": "Open questions rest on a judge, {judge}, that is reliable.",
}


@dataclass(frozen=True)
class JudgeCheck:
    standing: str | None  # unreadable, unchecked, unreliable or reliable; None without a judge
    note: str  # for the first screen
    details: list[str]


def check_judge(run: Run, df: pd.DataFrame) -> JudgeCheck:
    """Set the automatic verdicts against the reviews."""
    answers, judge = df.drop_duplicates(["id", "answer"]), run.judge
    reviewed = answers[answers["reviewed"]]
    counts = {"count": len(reviewed), "overturned": int((reviewed["ok"] != reviewed["automatic_ok"]).sum())}
    overturned = _("Verdicts reviewed by a person: {count:,}, of which overturned: {overturned}.", **counts)
    details = [overturned] if len(reviewed) else []
    answers = answers[answers["judged"] & (answers["answer"] != "") & (answers["status"] != "refused")]
    if answers.empty or not judge:
        return JudgeCheck(None, "", details)

    checked = answers[answers["reviewed"]].dropna(subset="automatic_ok")
    by_person, by_judge = checked["ok"], checked["automatic_ok"]
    right, wrong, passed, failed = (
        int(marks.sum()) for marks in (by_person, ~by_person, by_judge & ~by_person, by_person & ~by_judge)
    )
    kappa = cohen_kappa(right - failed, passed, failed, wrong - passed)
    unreadable, judged = int((answers["ungraded"] == "judge_unreadable").sum()), int(answers["automatic_ok"].count())
    if unreadable > judged:
        standing = "unreadable"
    elif min(right, wrong) < MIN_REVIEWS:
        standing = "unchecked"
    else:
        standing = "reliable" if kappa >= MIN_KAPPA and passed <= MAX_PASSED * wrong else "unreliable"
    note = _(_STANDINGS[standing], judge=judge["name"], least=MIN_REVIEWS)
    if len(checked):
        mistakes = {"passed": passed, "wrong": wrong, "failed": failed, "right": right}
        note += " " + _(
            "Answers marked wrong that it passed: {passed} of {wrong}. "
            "Answers marked right that it failed: {failed} of {right}.",
            **mistakes,
        )
        details.append(_("Cohen's kappa is {kappa}, and must reach {least}.", kappa=number(kappa, 2), least=MIN_KAPPA))
    work = {"calls": judge["calls"], "cost": money(judge["cost"], judge["currency"]), "judged": judged}
    details.append(
        _("Calls to the judge: {calls:,} (cost: {cost}, apart from the models'). Verdicts: {judged:,}.", **work)
    )
    if judge["departures"]:
        details.append(_("The judge departed from the protocol: {notes}.", notes=listed(judge["departures"])))
    return JudgeCheck(standing, note, details)


def cohen_kappa(both_right: int, first_only: int, second_only: int, both_wrong: int) -> float:
    """Give the agreement beyond chance, which is undefined when both graders only ever gave the same verdict."""
    first_right, second_right = both_right + first_only, both_right + second_only
    scale = first_right * (first_only + both_wrong) + second_right * (second_only + both_wrong)
    return 2 * (both_right * both_wrong - first_only * second_only) / scale if scale else math.nan
