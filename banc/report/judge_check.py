"""How far the judge can be trusted, from the answers that a person also graded."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from banc.calls.prices import money
from banc.report.wording import counted, interval, listed, percent
from banc.runs.judging import UNREADABLE
from banc.stats import wilson

MIN_REVIEWS = 20
MIN_KAPPA = 0.6
# Names that differ, for models of one maker. Any other family is the name's first word.
_FAMILIES = {
    "openai": r"gpt|\bo\d\b",
    "google": r"gemini|gemma",
    "anthropic": r"claude",
    "mistral": r"(mi[sx]|mini|magi|code|dev|pix)s?tral",
    "llama": r"llama",
    "qwen": r"qwen|qwq",
    "deepseek": r"deepseek",
}


@dataclass(frozen=True)
class JudgeCheck:
    standing: str | None  # unreadable, unchecked, unreliable or reliable; None without a judge
    note: str  # for the recommendation
    details: list[str]
    confusion: pd.DataFrame


def check_judge(df: pd.DataFrame, protocol: dict[str, Any]) -> JudgeCheck:
    reviewed = df[df["reviewed"]].drop_duplicates(["id", "answer"])
    overturned = int((reviewed["ok"] != reviewed["automatic_ok"]).sum())
    details = [f"{counted(len(reviewed), 'verdict')} reviewed by a person, {overturned} overturned."]
    answers = df[(df["type"] == "juge") & (df["answer"] != "") & (df["status"] != "refused")]
    answers, judge = answers.drop_duplicates(["id", "answer"]), protocol["judge"]
    if answers.empty or not judge:
        note = "" if answers.empty else "No judge was named, so open questions count only where a person reviewed them."
        return JudgeCheck(None, note, details, pd.DataFrame())

    unreadable, judged = int((answers["automatic_reason"] == UNREADABLE).sum()), int(answers["automatic_ok"].count())
    checked = answers[answers["reviewed"] & answers["automatic_ok"].notna()]
    (both_right, too_lenient), (too_strict, both_wrong) = counts = [
        [
            int(((checked["automatic_ok"] == by_judge) & (checked["ok"] == by_person)).sum())
            for by_person in (True, False)
        ]
        for by_judge in (True, False)
    ]
    kappa = cohen_kappa(both_right, too_lenient, too_strict, both_wrong)
    if unreadable > judged:
        standing, ground = "unreadable", f"{unreadable} of its {unreadable + judged} replies could not be read"
    elif len(checked) < MIN_REVIEWS:
        standing, ground = "unchecked", f"{len(checked)} of its verdicts were reviewed, and it takes {MIN_REVIEWS}"
    elif math.isnan(kappa):
        standing, ground = "unchecked", "the reviewed answers are all right or all wrong, and it takes some of each"
    else:
        standing = "reliable" if kappa >= MIN_KAPPA else "unreliable"
        ground = f"kappa {kappa:.2f} on {len(checked)} reviews"
    note = f"Open questions rest on a judge, {judge['name']}, that is {standing} ({ground})."

    cost = money(math.nan if judge["cost"] is None else judge["cost"], judge["currency"])
    details += [
        note,
        f"It was called {counted(judge['calls'], 'time')} (cost: {cost}, apart from the models'). "
        f"It gave {counted(judged, 'verdict')}; unreadable replies: {unreadable}.",
    ]
    if len(checked):
        agreed = both_right + both_wrong
        details.append(
            f"It agrees with {agreed} of {counted(len(checked), 'review')}: {percent(agreed / len(checked))} "
            f"(95 % interval {interval(*wilson(agreed, len(checked)))}). "
            f"Cohen's kappa is {'undefined' if math.isnan(kappa) else f'{kappa:.2f}'}, and must reach {MIN_KAPPA}."
        )
    if judge["departures"]:
        details.append(f"It departed from the protocol: {'; '.join(judge['departures'])}.")
    if kin := [model["name"] for model in protocol["models"] if _families(model) & _families(judge)]:
        details.append(f"Warning: the judge is of the same family as {listed(kin)}, and may favour its own.")
    confusion = pd.DataFrame(counts, columns=["Review: right", "Review: wrong"])
    confusion.insert(0, "", ["Judge: right", "Judge: wrong"])
    return JudgeCheck(standing, note, details, confusion if len(checked) else pd.DataFrame())


def cohen_kappa(both_right: int, first_only: int, second_only: int, both_wrong: int) -> float:
    """Agreement beyond chance; undefined when both graders only ever gave one and the same verdict."""
    first_right, second_right = both_right + first_only, both_right + second_only
    scale = first_right * (first_only + both_wrong) + second_right * (second_only + both_wrong)
    return 2 * (both_right * both_wrong - first_only * second_only) / scale if scale else math.nan


def _families(entry: dict[str, Any]) -> set[str]:
    name = entry["model"].lower().rpartition("/")[2]
    known = {family for family, words in _FAMILIES.items() if re.search(words, name)}
    return known or set(re.findall(r"[a-z]+", name)[:1])
