"""Sets the judge's verdicts against those of a person."""

import math
from dataclasses import dataclass
from typing import Literal

import pandas as pd

MIN_REVIEWS = 10  # of right answers, and as many of wrong ones
MIN_KAPPA = 0.6
MAX_PASSED = 0.2  # of the wrong answers


@dataclass(frozen=True)
class JudgeCheck:
    """Counts of distinct answers that were put to the judge."""

    verdicts: int
    unreadable: int
    marked_right: int  # by a person
    marked_wrong: int
    wrongly_failed: int  # among those marked right
    wrongly_passed: int  # among those marked wrong

    @property
    def kappa(self) -> float:
        """Cohen's agreement beyond chance, which is undefined when both only ever gave the same verdict."""
        both_right, both_wrong = self.marked_right - self.wrongly_failed, self.marked_wrong - self.wrongly_passed
        passed, failed = both_right + self.wrongly_passed, both_wrong + self.wrongly_failed
        scale = passed * self.marked_wrong + failed * self.marked_right
        agreement = both_right * both_wrong - self.wrongly_passed * self.wrongly_failed
        return 2 * agreement / scale if scale else math.nan

    @property
    def standing(self) -> Literal["unreadable", "unchecked", "unreliable", "reliable"]:
        if self.unreadable > self.verdicts:
            return "unreadable"
        if min(self.marked_right, self.marked_wrong) < MIN_REVIEWS:
            return "unchecked"
        is_strict = self.wrongly_passed <= MAX_PASSED * self.marked_wrong
        return "reliable" if self.kappa >= MIN_KAPPA and is_strict else "unreliable"


def check_judge(rows: pd.DataFrame) -> JudgeCheck | None:
    """Gives None when none of these answers is for a judge."""
    answers = rows[rows["judged"] & (rows["answer"] != "") & (rows["status"] != "refused")]
    answers = answers.drop_duplicates(["id", "answer"])
    if answers.empty:
        return None
    checked = answers[answers["reviewed"]].dropna(subset="automatic_ok")
    by_person, by_judge = checked["ok"].astype(bool), checked["automatic_ok"].astype(bool)
    return JudgeCheck(
        verdicts=int(answers["automatic_ok"].count()),
        unreadable=int((answers["ungraded"] == "judge_unreadable").sum()),
        marked_right=int(by_person.sum()),
        marked_wrong=int((~by_person).sum()),
        wrongly_failed=int((by_person & ~by_judge).sum()),
        wrongly_passed=int((by_judge & ~by_person).sum()),
    )
