"""Says how a run was measured."""

import platform
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pandas as pd

from banc.calls.keys import known_keys, without_keys
from banc.calls.request import SYSTEM, TIMEOUT_S
from banc.files import VERSION
from banc.report.language import Language
from banc.report.wording import WordedDecision
from banc.runs.judge_check import MIN_KAPPA
from banc.runs.ranking import measured_rows

_SETTINGS = ("model", "prompt", "system", "max_tokens", "timeout_s", "pause_s", "concurrency")


def read_protocol(decision: WordedDecision) -> dict[str, Any]:
    """Give the run's settings and each model's, as JSON values."""
    run = decision.run
    return {
        "run": run.folder.name,
        "question_file": run.questions_name,
        "reported_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "questions": decision.rows["id"].nunique(),
        "system": SYSTEM,
        "temperature": 0,
        "timeout_s": TIMEOUT_S,
        "models": _models(decision),
        "silent": run.silent,
        "judge": run.judge,
        "versions": _versions(),
    }


def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("requests", "pandas", "genai-prices")}
    return {"python": platform.python_version(), "banc-llm": VERSION} | packages


def _models(decision: WordedDecision) -> list[dict[str, Any]]:
    """Give the settings of each model. One that the analyst made of several rows has none of its own."""
    run, rows, models = decision.run, decision.rows, []
    served = rows.dropna(subset="served_model").groupby("model")["served_model"].unique()
    for name, retried in zip(decision.ranking["model"], decision.ranking["retried"], strict=True):
        measured = measured_rows(run, rows, name)
        if len(measured) == 1:
            contender = measured[0].contender
            models.append(
                {
                    "name": name,
                    "url": contender.address,
                    **{setting: getattr(contender, setting) for setting in _SETTINGS},
                    "extra": without_keys(contender.extra, known_keys(run.project).values()),
                    **{fact: getattr(measured[0], fact) for fact in ("repeats", "cold_start_s", "stopped", "prices")},
                    "served_models": sorted(served.get(name, [])),
                    "retried": retried,
                }
            )
    return models


def setups(decision: WordedDecision) -> pd.DataFrame:
    """Give a line for each model that was measured, with no column that says only what is usual."""
    language, dates = decision.language, decision.ranking.set_index("model")["measured_at"]
    lines = [
        {
            "model": own["name"],
            "url": language.tr("on this computer") if own["url"] == "embedded" else own["url"],
            "served_models": language.listed(name for name in own["served_models"] if name != own["name"]),
            "measured_at": dates[own["name"]],
            "repeats": own["repeats"] if own["repeats"] > 1 else None,
            "concurrency": own["concurrency"] if own["concurrency"] > 1 else None,
            "cold_start_s": own["cold_start_s"],
            "prices": _prices(own["prices"], language),
        }
        for own in _models(decision)
    ]
    return pd.DataFrame(lines)


def _prices(prices: list[dict[str, Any]], language: Language) -> str | None:
    """Write the prices of a million tokens read and written, a line for each tariff."""
    lines = [
        " / ".join(language.money(price[name], price["currency"]) for name in ("input_price", "output_price"))
        for price in prices
        if price["input_price"] or price["output_price"]
    ]
    return "\n".join(lines) or None


def conditions(decision: WordedDecision) -> Iterator[str]:
    """Give, in sentences, what the table of `setups` does not hold."""
    tr = decision.language.tr
    if not decision.ranking["imported"].all():
        yield tr(
            "Unless a note beside its score says otherwise, each model on a server was asked at temperature 0, after "
            "a warm-up, with no token cap sent, a timeout of {timeout_s:g} s and this system message: “{system}”",
            timeout_s=TIMEOUT_S,
            system=SYSTEM,
        )
    for own in _models(decision):
        if own["system"] not in (SYSTEM, ""):
            yield tr("{name} had this system message: “{system}”", name=own["name"], system=own["system"])
        if own["stopped"]:
            yield tr("{name} was stopped. {stopped}", name=own["name"], stopped=own["stopped"])
    yield from _reviews_and_judge(decision)
    versions = [f"{name} {number}" for name, number in _versions().items()]
    yield tr("Report written on {date} with {versions}.", date=datetime.now(UTC), versions=versions)


def _reviews_and_judge(decision: WordedDecision) -> Iterator[str]:
    language, check, judge = decision.language, decision.judge, decision.run.judge
    tr, reviewed = language.tr, decision.rows[decision.rows["reviewed"]].drop_duplicates(["id", "answer"])
    if len(reviewed):
        yield tr(
            "Verdicts reviewed by a person: {count:,}, of which overturned: {overturned}.",
            count=len(reviewed),
            overturned=int((reviewed["ok"] != reviewed["automatic_ok"]).sum()),
        )
    if not (check and judge):
        return
    if pd.notna(check.kappa):
        yield tr(
            "Cohen's kappa says how far the judge agrees with the person, from 0 for no better than chance to 1 for "
            "always. It is {kappa}, and must reach {least}.",
            kappa=language.number(check.kappa, 2),
            least=MIN_KAPPA,
        )
    yield tr(
        "Calls to the judge: {calls:,} (cost: {cost}, apart from the models'). Verdicts: {judged:,}.",
        calls=judge["calls"],
        cost=language.money(judge["cost"], judge["currency"]),
        judged=check.verdicts,
    )
    if judge["departures"]:
        yield tr("The judge departed from the protocol: {notes}.", notes=list(judge["departures"]))
