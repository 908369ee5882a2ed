"""Measure one model: ask what its journal does not hold yet, then have the open questions judged."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from banc.calls.client import Asker
from banc.calls.cost import Budget, Stop
from banc.calls.reply import Fault
from banc.errors import INTERRUPTED, BancError, Interrupted
from banc.files import IN_A_TERMINAL
from banc.options import MeasureOptions, refuse_unknown
from banc.project import find_project
from banc.runs.folder import keep_as_measured
from banc.runs.journal import JUDGEMENTS, Journal, Journals, Slot, Writer, read_journals, writing
from banc.runs.jsonl import Record
from banc.runs.judging import Judge
from banc.runs.planning import Job, Plan, plan_calls, planned, prepare, to_judge, with_inheritance
from banc.runs.results import Run
from banc.runs.reviews import keep_reviews
from banc.runs.rows import Row, counting_rows, name_among, wordings


def measure(*arguments: Any, **options: Any) -> pd.DataFrame:
    """Gives a row for each question and repeat. Stored answers are reused; failed calls are rows, not exceptions.

    `model` is a name, or your own function. `questions` is whatever `load_questions` takes. `banc run --help` says
    what each option does. The table's `attrs` say what this call spent, and whether it got every answer.
    """
    refuse_unknown(options, MeasureOptions)
    checked = MeasureOptions(*arguments, **options)
    job = prepare(find_project(checked.project), checked)
    budget = Budget(job.options.budget, job.options.max_calls)
    asker = Asker(job.contenders[0], budget)
    try:
        with closing(asker.target), writing(job.folder, asker.contender) as append:
            journals = read_journals(job.folder)
            rows, is_complete = _ask_model(job, asker, journals, append)
        is_complete &= _ask_judge(job, budget)
    except KeyboardInterrupt:
        raise Interrupted(INTERRUPTED) from None
    run = Run(job.project, job.folder, job.asked, journals, {row.id: row for row in rows})
    with suppress(BancError):
        keep_reviews(job.folder, run.reviews)
    for sentence in run.warnings:
        print(sentence)
    run.df.attrs.update(contenders=[*run.contenders], is_complete=is_complete, calls=budget.calls, spent=budget.spent)
    return run.df


measure.__signature__ = inspect.signature(MeasureOptions).replace(return_annotation=pd.DataFrame)  # type: ignore[attr-defined]


def _ask_model(job: Job, asker: Asker, journals: Journals, append: Callable[[Record], None]) -> tuple[list[Row], bool]:
    """Gives the rows of this measure, even where earlier settings still count, and whether it got every answer."""
    job, plan = planned(job, journals)
    journal, before = journals.of(asker.contender), counting_rows(journals, job.asked.questions)
    keep_as_measured(job.folder, job.asked, [*job.contenders, *(row.contender for row in before.values())])
    asker.output_tokens = [answer.reply.written_tokens for answer in plan.reused]
    asker.served = set() if plan.is_new_name else plan.served_as
    stop: Fault | None
    try:
        warm_up = asker.warm_up() if plan.needs_calls and not asker.contender.is_imported else None
    except Stop as stopped:
        stop = stopped.fault
        Writer(append, journal, job.contenders).note("stop", fault=stop)
        if plan.is_new_name:  # nothing shows that the stored answers are this model's
            journal, plan = Journal(), Plan()
    else:
        if warm_up and warm_up.served_model and plan.served_as and warm_up.served_model not in plan.served_as:
            job = job.with_settings(served=warm_up.served_model)
            plan = plan_calls(job, journal)
        writer = Writer(append, journal, job.contenders, job.options.repeats)
        writer.note("warm-up" if warm_up else "start", warm_up)
        stop = _ask_all(asker, plan, writer)

    by_prompt, repeats = wordings(job.asked.questions), job.options.repeats
    name = name_among(asker.contender, list(before.values()))
    rows = [Row(each, journal, by_prompt[each.prompt], repeats, stop, name, repeats) for each in job.contenders]
    _say_what_was_measured(job, plan, journal, stop)
    return rows, not stop and all(journal.answer(*slot) for slot in plan.pending)


def _ask_judge(job: Job, budget: Budget) -> bool:
    """Asks the job's judge, if it has one. Gives whether it replied on every answer."""
    if not job.judge:
        return True
    asker = Asker(job.judge, budget)
    with closing(asker.target), writing(job.folder, job.judge, JUDGEMENTS) as append:
        journal = read_journals(job.folder, JUDGEMENTS).of(job.judge)
        judge, journals = Judge(with_inheritance(job.judge, journal), journal), read_journals(job.folder)
        requests = to_judge(judge, journals, job.asked.questions)
        writer = Writer(append, journal, [judge.contender])
        writer.note("start")
        stop = _ask_all(asker, Plan(parallel={(request.key, 1): request for request in requests}), writer)
    replies = [answer.reply for request in requests if (answer := journal.answers.get((request.key, 1)))]
    cause = stop or next((reply.fault for reply in replies if reply.fault), None)
    count = sum(reply.is_answer for reply in replies)
    said = f"Judge {job.judge.name} ({job.judge.address}): replied on {count} of {len(requests)} new answers."
    print(f"{said} Incomplete: {cause}" if cause else said, flush=True)
    return count == len(requests)


def _ask_all(asker: Asker, plan: Plan, writer: Writer) -> Fault | None:
    """Asks and stores what the plan holds. Gives the reason why it stopped early, if it did."""
    pending = plan.pending

    def ask(slot: Slot) -> None:
        try:
            reply = asker.checked(pending[slot], asker.ask(pending[slot]))
        except Stop as stop:
            if stop.reply and stop.reply.fault:  # it was sent, and failed; the questions never sent leave no line
                writer.store(slot[1], pending[slot], stop.reply)
            raise
        writer.store(slot[1], pending[slot], replace(reply, alone=False) if slot in plan.parallel else reply)
        advance()

    try:
        with _progress(asker.contender.name, len(pending)) as advance:
            asker.each(plan.alone, ask)
            asker.each(plan.parallel, ask, min(len(plan.parallel), asker.contender.concurrency))
    except Stop as stop:
        writer.note("stop", fault=stop.fault)
        return stop.fault
    return None


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[], object]]:
    """Gives a function that counts one more answer, on a bar if somebody is there to see it."""
    if not (total and (sys.stderr.isatty() or IN_A_TERMINAL in os.environ or "JPY_SESSION_NAME" in os.environ)):
        yield lambda: None
        return
    from tqdm import tqdm

    try:
        with tqdm(desc=name, total=total, mininterval=0.5) as bar:
            yield bar.update
    finally:
        sys.stderr.flush()  # in a notebook, the end of the bar would come after what is printed next


def _say_what_was_measured(job: Job, plan: Plan, journal: Journal, stop: Fault | None) -> None:
    replies = [answer.reply for slot in plan.pending if (answer := journal.answers.get(slot))]
    failed = [reply for reply in replies if not reply.is_answer]
    source = job.project.shown(job.asked.file) if job.asked.file and job.asked.is_whole_file else "the questions given"
    counts = f"{len(replies) - len(failed)} new answers, {len(plan.reused)} reused"
    lines = [f"{job.contenders[0].name}: {counts}, to {source}, in {job.project.shown(job.folder)}."]
    if left_out := job.asked.questions[0].left_out:
        lines.append(f"Rows left out, for lack of an expected answer: {len(left_out):,}.")
    if plan.reused:
        oldest = min(answer.at for answer in plan.reused).astimezone()
        lines.append(f"The oldest dates from {oldest:%Y-%m-%d %H:%M}; a new `out` folder (--out) measures afresh.")
    if stop:
        lines.append(f"Stopped, incomplete: {stop}")
    elif failed:
        cause = failed[0].error or "the budget's cap on its length cut it short."
        lines.append(f"{len(failed)} failed, and a rerun asks them again. The first: {cause}")
    print("\n  ".join(lines), flush=True)
