"""How far the judge can be trusted, from the answers that a person also graded."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from banc.formats import interval, listed, money, number, percent
from banc.language import N_, _
from banc.runs.run import Run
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
_GROUNDS = {
    "unreadable": N_(
        "Open questions rest on a judge, {judge}, that is unreadable: most of its replies gave no verdict."
    ),
    "unchecked": N_(
        "Open questions rest on a judge, {judge}, that is unchecked: it takes {least} reviewed verdicts, some right "
        "and some wrong (reviewed so far: {count})."
    ),
    "unreliable": N_("Open questions rest on a judge, {judge}, that is unreliable: a person often disagrees with it."),
    "reliable": N_("Open questions rest on a judge, {judge}, that is reliable, going by {count} reviewed verdicts."),
}


@dataclass(frozen=True)
class JudgeCheck:
    standing: str | None  # unreadable, unchecked, unreliable or reliable; None without a judge
    note: str  # for the recommendation
    details: list[str]
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)


def check_judge(run: Run, df: pd.DataFrame) -> JudgeCheck:
    reviewed, judge = df[df["reviewed"]].drop_duplicates(["id", "answer"]), run.judge
    counts = {"count": len(reviewed), "overturned": (reviewed["ok"] != reviewed["automatic_ok"]).sum()}
    overturned = _("Verdicts reviewed by a person: {count:,}, of which overturned: {overturned}.", **counts)
    details = [overturned] if len(reviewed) else []
    answers = df[df["judged"] & (df["answer"] != "") & (df["status"] != "refused")].drop_duplicates(["id", "answer"])
    if answers.empty or not judge:
        note = _("No judge was named, so open questions count only where a person reviewed them.")
        return JudgeCheck(None, "" if answers.empty else note, details)

    unreadable, judged = int((answers["ungraded"] == "judge_unreadable").sum()), int(answers["automatic_ok"].count())
    checked = answers[answers["reviewed"] & answers["automatic_ok"].notna()]
    pairs = Counter(zip(checked["automatic_ok"], checked["ok"], strict=True))
    matrix = [[pairs[by_judge, by_person] for by_person in (True, False)] for by_judge in (True, False)]
    kappa, agreed = cohen_kappa(*matrix[0], *matrix[1]), pairs[True, True] + pairs[False, False]
    if unreadable > judged:
        standing = "unreadable"
    elif len(checked) < MIN_REVIEWS or math.isnan(kappa):
        standing = "unchecked"
    else:
        standing = "reliable" if kappa >= MIN_KAPPA else "unreliable"
    note = _(_GROUNDS[standing], judge=judge["name"], count=len(checked), least=MIN_REVIEWS)

    work = {"calls": judge["calls"], "cost": money(judge["cost"], judge["currency"]), "judged": judged}
    details += [
        _("Calls to the judge: {calls:,} (cost: {cost}, apart from the models'). Verdicts: {judged:,}.", **work),
        _("Replies of the judge that could not be read: {count:,}.", count=unreadable) if unreadable else "",
    ]
    if judge["departures"]:
        details.append(_("The judge departed from the protocol: {notes}.", notes=listed(judge["departures"])))
    models = {
        name: run.contenders[id_].contender.model for name, id_ in df.groupby("model")["contender"].first().items()
    }
    if kin := [str(name) for name, model in models.items() if _families(model) & _families(judge["model"])]:
        details.append(_("The judge is of the same family as {models}, and may favour its own.", models=listed(kin)))
    if checked.empty:
        return JudgeCheck(standing, note, details)
    agreement = {"share": percent(agreed / len(checked)), "interval": interval(*wilson(agreed, len(checked)))}
    details += [
        _("It agrees with {share} of the reviews (95 % interval: {interval}).", **agreement),
        _("Cohen's kappa is {kappa}, and must reach {least}.", kappa=number(kappa, 2), least=MIN_KAPPA),
    ]
    index = pd.Index([_("Judge: right"), _("Judge: wrong")], name="judge")
    return JudgeCheck(standing, note, details, pd.DataFrame(matrix, index, [_("Review: right"), _("Review: wrong")]))


def cohen_kappa(both_right: int, first_only: int, second_only: int, both_wrong: int) -> float:
    """Agreement beyond chance; undefined when both graders only ever gave one and the same verdict."""
    first_right, second_right = both_right + first_only, both_right + second_only
    scale = first_right * (first_only + both_wrong) + second_right * (second_only + both_wrong)
    return 2 * (both_right * both_wrong - first_only * second_only) / scale if scale else math.nan


def _families(model: str) -> set[str]:
    name = model.lower().rpartition("/")[2]
    known = {family for family, words in _FAMILIES.items() if re.search(words, name)}
    return known or set(re.findall(r"[a-z]+", name)[:1])
