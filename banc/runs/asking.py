"""Makes the calls of a job, and stores each answer as it comes: the model's first, then the judge's."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from banc.calls.client import Asker
from banc.calls.cost import Budget, Stop
from banc.calls.models import started
from banc.calls.reply import Fault, Reply
from banc.calls.request import Contender
from banc.handoff import tell
from banc.progress import progress
from banc.runs.columns import TIMINGS
from banc.runs.folder import keep_as_measured
from banc.runs.journal import JUDGEMENTS, Journal, Journals, Slot, Writer, read_journals, writing
from banc.runs.jsonl import Record
from banc.runs.judging import Judge, holds_a_verdict
from banc.runs.planning import Job, Plan, plan_calls, planned, resumed, to_judge
from banc.runs.rows import read_rows, standing_measures
from banc.runs.turns import mark_crowded, turn


@dataclass(frozen=True)
class Outcome:
    """How a job's calls went."""

    plan: Plan
    journal: Journal
    stop: Fault | None  # why they ended early
    namesake: Contender | None = None  # the last that was measured under this name

    @property
    def replies(self) -> list[Reply]:
        """Those to the requests that had no answer."""
        slots = (slot for slot in self.plan.pending if slot not in self.plan.kept)
        return [answer.reply for answer in map(self.journal.answers.get, slots) if answer]

    @property
    def is_complete(self) -> bool:
        return not self.stop and all(self.journal.answer(*slot) for slot in self.plan.pending)


def ask_model(job: Job, budget: Budget) -> tuple[Journals, Outcome]:
    """Asks what the row does not hold yet. Gives the run's journals with the new answers."""
    asker = Asker(started(job.contender), budget)
    job = replace(job, contender=asker.contender)
    with closing(asker.target), writing(job.folder, job.contender) as append, ExitStack() as calling:
        journals = read_journals(job.folder)
        mark_crowded([*journals.by_name.values(), *read_journals(job.folder, JUDGEMENTS).by_name.values()])
        others = [measure.contender for journal in journals.by_name.values() for measure in journal.measures]
        are_columns_read = any(contender.by_id for contender in [job.contender, *others])
        job = job.with_settings(questions=keep_as_measured(job.project, job.folder, job.asked, are_columns_read))
        job, plan = planned(job, journals)
        tell(is_calling=True)
        if plan.needs_calls:
            calling.enter_context(turn(job.contender))
            calling.callback(asker.target.close)  # an embedded model leaves the computer before the next one loads
        earlier = [measure.contender for measure in standing_measures(journals) if measure.has_started]
        namesake = next((contender for contender in earlier if contender.name == job.contender.name), None)
        return journals, replace(_warm_up_and_ask(job, plan, asker, journals, append), namesake=namesake)


def _warm_up_and_ask(
    job: Job, plan: Plan, asker: Asker, journals: Journals, append: Callable[[Record], None]
) -> Outcome:
    journal = journals.of(job.contender)
    asker.output_tokens = [answer.reply.written_tokens for answer in plan.kept.values()]
    asker.served = set() if plan.is_new_name else plan.served_as
    try:
        warm_up = asker.warm_up() if plan.needs_calls and not job.contender.is_imported else None
    except Stop as stop:
        Writer(append, journal, job.contenders).note("stop", fault=stop.fault)
        own = {slot: answer for slot, answer in plan.kept.items() if slot not in plan.borrowed}
        return Outcome(Plan(plan.rows, kept=own), journal, stop.fault)

    is_another_model = warm_up and warm_up.served_model and warm_up.served_model not in plan.served_as
    if warm_up and plan.served_as and is_another_model:
        job = job.with_settings(served=warm_up.served_model)
        plan = plan_calls(job, journals)
    writer = Writer(append, journal, job.contenders, job.options.repeats)
    if warm_up:
        writer.note("warm-up", reply=warm_up)
    else:
        writer.note("start")
    for prompt, sample in plan.new_samples.items():
        writer.store_sample(prompt, sample)
    for (key, repeat), request in plan.borrowed.items():
        writer.store_reused(repeat, request, plan.kept[key, repeat])
    return Outcome(plan, journal, _ask_all(asker, plan, writer))


def ask_judge(job: Job, budget: Budget) -> bool:
    """Has the job's judge read what it has not yet, from every row of the run. Gives whether it replied on all."""
    if not job.judge:
        return True
    asker = Asker(started(job.judge), budget)
    with closing(asker.target), writing(job.folder, job.judge, JUDGEMENTS) as append, ExitStack() as calling:
        judgements = read_journals(job.folder, JUDGEMENTS)
        judge = Judge(resumed(asker.contender, judgements), judgements.of(job.judge))
        requests = to_judge(job, judge, list(read_rows(job.project, job.folder).values()))
        if requests:
            calling.enter_context(turn(job.judge))
            calling.callback(asker.target.close)
        writer = Writer(append, judge.journal, [judge.contender])
        writer.note("start")
        plan = Plan(parallel={(request.key, 1): request for request in requests})
        outcome = Outcome(plan, judge.journal, _ask_all(asker, plan, writer))
    cause = outcome.stop or next((reply.fault for reply in outcome.replies if reply.fault), None)
    count = sum(reply.is_answer for reply in outcome.replies)
    said = f"Judge {job.judge.name} ({job.judge.address}): replied on {count} of {len(requests)} new answers."
    unreadable = sum(not holds_a_verdict(reply.text) for reply in outcome.replies if reply.is_answer)
    if unreadable:
        said += f" Of its replies, {unreadable} could not be read: name a stronger judge, or review those answers."
    print(f"{said} Incomplete: {cause}" if cause else said, flush=True)
    return count == len(requests)


def _ask_all(asker: Asker, plan: Plan, writer: Writer) -> Fault | None:
    """Asks and stores what the plan holds. Gives the reason why it stopped early, if it did."""
    pending = plan.pending

    def store(slot: Slot, reply: Reply) -> None:
        _key, repeat = slot
        earlier = writer.journal.answers.get(slot)
        is_second_try = bool(earlier and (earlier.is_second_try or earlier.reply.is_empty))
        if earlier and _has_failed_in_passing(earlier.reply):  # a rerun does not erase those failures
            reply = replace(reply, retries=earlier.reply.retries + 1 + reply.retries)
        if slot in plan.kept and reply.is_answer:
            reply = _with_the_time_of(reply, plan.kept[slot].reply)
        elif slot in plan.parallel:
            reply = replace(reply, alone=False)
        writer.store(repeat, pending[slot], reply, is_second_try=is_second_try)

    def ask(slot: Slot) -> None:
        try:
            reply = asker.checked(pending[slot], asker.ask(pending[slot]))
        except Stop as stop:
            # It was sent, and failed. A question that was never sent, or that we hung up on, leaves no line.
            if stop.reply and stop.reply.fault and stop.reply.fault.code != "hung_up":
                store(slot, stop.reply)
            raise
        store(slot, reply)
        advance()

    try:
        with progress(asker.contender.name, len(pending)) as advance:
            asker.each(plan.alone, ask)
            asker.each(plan.parallel, ask, min(len(plan.parallel), asker.contender.concurrency))
    except Stop as stop:
        writer.note("stop", fault=stop.fault)
        return stop.fault
    return None


def _has_failed_in_passing(reply: Reply) -> bool:
    return bool(reply.fault and (reply.fault.kind == "passing" or reply.fault.code == "timeout"))


def _with_the_time_of(timed: Reply, answer: Reply) -> Reply:
    """Gives the stored answer with the waits of a new reply. A refusal's are not those of an answer."""
    names = [*TIMINGS, "last_text_s"]
    timings = {name: None if timed.status == "refused" else getattr(timed, name) for name in names}
    return replace(answer, alone=timed.alone, **timings)  # type: ignore[arg-type]
