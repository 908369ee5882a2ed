"""Measure one model: ask what its journal does not hold yet, then have the open questions judged."""

import inspect
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd

from banc.calls.client import PATIENCE_S, Asker
from banc.calls.cost import Budget, Stop
from banc.calls.reply import Fault, Reply
from banc.errors import INTERRUPTED
from banc.options import MeasureOptions, refuse_unknown
from banc.runs import account
from banc.runs.folder import keep_as_measured
from banc.runs.journal import (
    JUDGEMENTS,
    Answer,
    Journal,
    Journals,
    Measure,
    Slot,
    Writer,
    plain,
    read_journals,
    writing,
)
from banc.runs.judging import Judge
from banc.runs.planning import Job, Plan, plan_calls, prepare, to_judge
from banc.runs.rows import Row, counting_rows, row_id
from banc.runs.run import graded_run

_NOT_THE_SERVERS_FAULT = ("max_calls", "budget", "swapped")


def measure(*arguments: Any, **options: Any) -> pd.DataFrame:
    """A row for each question and repeat. Stored answers are reused; failed calls are rows, not exceptions.

    `model` is a name, or your own function. `questions` is whatever `load_questions` takes. `banc run --help` says
    what each option does. The table's `attrs` say what this call spent, and whether it got every answer.
    """
    refuse_unknown(options, MeasureOptions)
    job = prepare(MeasureOptions(*arguments, **options))
    budget = Budget(job.options.budget, job.options.max_calls)
    try:
        journals, is_complete = _ask_model(job, budget)
        is_complete &= _ask_judge(job, budget)
    except KeyboardInterrupt:
        raise account.Interrupted(INTERRUPTED) from None
    run = graded_run(job.folder, job.asked, journals, _rows(job, journals), keeps_reviews=True)
    for sentence in run.warnings:
        print(sentence)
    run.df.attrs.update(
        contenders=list(run.contenders), is_complete=is_complete, calls=budget.calls, spent=budget.spent
    )
    return run.df


measure.__signature__ = inspect.signature(MeasureOptions).replace(return_annotation=pd.DataFrame)  # type: ignore[attr-defined]


def _ask_model(job: Job, budget: Budget) -> tuple[Journals, bool]:
    asker = Asker(job.contenders[0], budget)
    with closing(asker.target), writing(job.folder, asker.contender) as append:
        journals = read_journals(job.folder)
        journal, plan = journals.of(asker.contender), plan_calls(job, journals)
        replaced = account.changed_settings(job, counting_rows(journals, job.asked.questions))
        account.warn_of_derived_change(job)
        keep_as_measured(job.folder, job.asked)
        asker.output_tokens = [answer.reply.written_tokens for answer in plan.reused]
        asker.served = _served_as(plan.reused, journal)
        asker.follows_others = _has_just_answered(asker.contender.address, journals)
        stop = _ask_all(asker, plan, Writer(append, journal, job.contenders, job.options.repeats), warms_up=True)
    account.after_calls(job, plan, journal, stop, replaced)
    return journals, not stop and all(journal.answer(*slot) for slot in plan.pending)


def _ask_judge(job: Job, budget: Budget) -> bool:
    """Whether it replied on every answer."""
    if not job.judge:
        return True
    asker = Asker(job.judge, budget)
    with closing(asker.target), writing(job.folder, job.judge, JUDGEMENTS) as append:
        judge = Judge(job.judge, read_journals(job.folder, JUDGEMENTS).of(job.judge))
        journals = read_journals(job.folder)
        requests = to_judge(judge, journals, job.asked.questions)
        asker.follows_others = _has_just_answered(job.judge.address, journals)
        plan = Plan(parallel={(request.key, 1): request for request in requests})
        stop = _ask_all(asker, plan, Writer(append, judge.journal, [job.judge]), warms_up=False)
    account.after_judging(judge, requests, stop)
    return all(judge.journal.answer(request.key) for request in requests)


def _ask_all(asker: Asker, plan: Plan, writer: Writer, warms_up: bool) -> Fault | None:
    """Gives the reason why it stopped early, if it did."""
    left = plan.pending

    def ask(slot: Slot) -> None:
        reply = asker.checked(left[slot], asker.ask(left[slot]))
        writer.store(slot[1], left.pop(slot), replace(reply, alone=False) if slot in plan.parallel else reply)
        progress(reply)

    writer.note("start")
    try:
        if left and warms_up and not asker.contender.is_imported:
            writer.note("warm-up", reply=plain(asker.warm_up()))
        with account.progress(asker.contender, len(left)) as progress:
            asker.each(plan.alone, ask)
            asker.each(plan.parallel, ask, min(len(plan.parallel), asker.contender.concurrency))
        for slot, request in plan.unchecked.items():
            stored = writer.journal.answers[slot].reply
            if (reply := asker.checked(request, stored)) != stored:
                writer.store(slot[1], request, reply)
    except Stop as stop:
        if stop.fault.code not in _NOT_THE_SERVERS_FAULT:
            for (_, repeat), request in left.items():
                writer.store(repeat, request, Reply("error", fault=stop.fault))
        writer.note("stop", fault=plain(stop.fault))
        return stop.fault
    return None


def _served_as(reused: list[Answer], journal: Journal) -> set[str]:
    """The names that the server gave with these answers, and with their warm-up, which a router may send elsewhere."""
    if not reused:
        return set()
    first_at = min(answer.at for answer in reused)
    earlier = sorted((answer for answer in journal.warm_ups if answer.at < first_at), key=lambda answer: answer.at)
    return {answer.reply.served_model for answer in reused + earlier[-1:] if answer.reply.served_model}


def _has_just_answered(address: str, journals: Journals) -> bool:
    since = datetime.now(UTC) - timedelta(seconds=PATIENCE_S)
    answers = (answer for journal in journals.by_model.values() for answer in journal.answers.values())
    return any(
        answer.at > since and answer.contender.address == address and answer.reply.is_answer for answer in answers
    )


def _rows(job: Job, journals: Journals) -> dict[str, Row]:
    """Those of this measure, even where they got no answer and earlier settings still count in the report."""
    counting = counting_rows(journals, job.asked.questions)
    rows = {}
    for contender in job.contenders:
        counted = counting[row_id(contender)]
        measure = Measure(contender, counted.measure.at, job.options.repeats)
        rows[counted.id] = Row(measure, journals.of(contender), counted.questions, counted.name, job.options.repeats)
    return rows
