"""Measures one model: asks what its row does not hold yet, has it judged, and says what was done."""

import inspect
from dataclasses import dataclass
from typing import Any

import pandas as pd

from banc.calls.cost import Budget
from banc.errors import DONE, INCOMPLETE, INTERRUPTED, Interrupted, refuse_faults
from banc.handoff import is_run_by_banc
from banc.options import MeasureOptions, refuse_unknown
from banc.project import find_project
from banc.questions.check import check_questions
from banc.runs.asking import Outcome, ask_judge, ask_model
from banc.runs.folder import shared_questions
from banc.runs.keeping import keep_used
from banc.runs.planning import Job, prepare
from banc.runs.prices import Prices
from banc.runs.results import graded_run
from banc.runs.rows import name_among, outdated_warnings, run_rows


@dataclass(frozen=True)
class Measured:
    df: pd.DataFrame
    status: int  # the exit status
    cause: str  # of a status other than 0
    facts: dict[str, Any]  # for the command: the `contenders`, `is_complete`, the `calls`, the sum `spent`


def measure(*arguments: Any, **options: Any) -> pd.DataFrame:
    """Gives a row for each question and repeat. Stored answers are reused; failed calls are rows, not exceptions.

    `model` is a name, or your own function. `questions` is whatever `load_questions` takes. `banc run --help` says
    what each option does.
    """
    refuse_unknown(options, MeasureOptions)
    checked = MeasureOptions(*arguments, **options)
    return _measured(prepare(find_project(checked.project), checked)).df


measure.__signature__ = inspect.signature(MeasureOptions).replace(return_annotation=pd.DataFrame)  # type: ignore[attr-defined]


def run_measure(options: MeasureOptions) -> Measured:
    """For measure.ipynb: says what is in force, tests the questions, measures, and also gives how it ended."""
    job = prepare(find_project(options.project), options)
    if not is_run_by_banc():  # the command has tested them, once for all the models
        print(options)
        findings = check_questions(job.asked.questions, job.project)
        print(findings)
        refuse_faults(findings.faults)
    return _measured(job)


def _measured(job: Job) -> Measured:
    project, budget = job.project, Budget(job.options.budget, job.options.max_calls)
    try:
        journals, outcome = ask_model(job, budget)
        print("\n  ".join([*_what_was_asked(job, outcome), *_model_replaced(job, outcome)]), flush=True)
        is_complete = ask_judge(job, budget) and outcome.is_complete
    except KeyboardInterrupt:
        raise Interrupted(INTERRUPTED) from None

    shared = job.asked if job.asked.is_whole_file else shared_questions(project, job.folder)
    not_stored_yet = None if shared is job.asked else shared
    every_row = run_rows(job.folder, journals, shared)
    keep_used(project, job.folder, not_stored_yet, list(every_row.values()))
    # The table shows this very measure, even where it got no answer and the run still shows an earlier one.
    name = name_among(job.contender, (row.contender for row in every_row.values()))
    for row in outcome.plan.rows:
        row.name, row.stop = name, outcome.stop
    run = graded_run(Prices(project, job.folder), shared, journals, outcome.plan.rows)
    others = [row for id_, row in every_row.items() if id_ not in run.contenders]
    for sentence in run.damage + outdated_warnings(others):
        print(sentence)
    facts = {"contenders": [*run.contenders], "is_complete": is_complete, "calls": budget.calls, "spent": budget.spent}
    is_done = is_complete and run.df["ok"].notna().all()
    return Measured(run.df, DONE if is_done else INCOMPLETE, "" if is_done else _cause(run.df, outcome), facts)


def _cause(df: pd.DataFrame, outcome: Outcome) -> str:
    reasons = df.loc[df["ok"].isna(), "reason"]
    cause = outcome.stop or next(iter(reasons.mode()), "The judge did not reply on every answer.")
    return f"Incomplete: {len(reasons)} of {len(df)} answers have no verdict. {cause}"


def _what_was_asked(job: Job, outcome: Outcome) -> list[str]:
    plan, shown = outcome.plan, job.project.shown
    failed = [reply for reply in outcome.replies if not reply.is_answer]
    source = shown(job.asked.file) if job.asked.file and job.asked.is_whole_file else "the questions given"
    counts = f"{len(outcome.replies) - len(failed)} new answers, {len(plan.kept)} reused"
    lines = [f"{job.contender.name}: {counts}, to {source}, in {shown(job.folder)}."]
    left_out = job.asked.questions[0].left_out
    if left_out:
        lines.append(f"Rows left out, for lack of an expected answer: {len(left_out):,}.")
    if plan.kept:
        oldest = min(answer.at for answer in plan.kept.values()).astimezone()
        lines.append(f"The oldest dates from {oldest:%Y-%m-%d %H:%M}; a new `out` folder (--out) measures afresh.")
    retimed = plan.kept.keys() & plan.alone.keys()
    if retimed:
        lines.append(f"Asked again alone, for their time only: {len(retimed)}.")
    if outcome.stop:
        lines.append(f"Stopped, incomplete: {outcome.stop}")
    elif failed:
        cause = failed[0].error or "the budget's cap on its length cut it short."
        lines.append(f"{len(failed)} failed, and a rerun asks them again. The first: {cause}")
    return lines


def _model_replaced(job: Job, outcome: Outcome) -> list[str]:
    """Says so when this measure has put another model under a name that had a row."""
    now, before = job.contender, outcome.namesake
    if not before or not outcome.journal.answers or (before.model, before.address) == (now.model, now.address):
        return []
    if before.address != now.address and not (before.is_function and now.is_function):
        return [f"{now.name} also names {before.model} at {before.address}, which keeps a row of its own."]
    return [f"{now.name} was the name of {before.model}: its row now shows {now.model}. Two names would keep both."]
