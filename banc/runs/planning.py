"""What a measure has to ask and what that would cost, worked out without sending anything."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mean
from typing import Any

from banc.calls.client import UNCHECKED
from banc.calls.cost import check_prices, prompt_tokens, tariff
from banc.calls.models import find_contender
from banc.calls.request import WARM_UP, Contender, Request
from banc.errors import BancError
from banc.grading.registry import rule_for
from banc.language import money
from banc.options import MeasureOptions
from banc.project import Project
from banc.question import Question
from banc.questions.load import read_answers
from banc.runs.folder import QuestionSet, read_questions, run_folder
from banc.runs.journal import JUDGEMENTS, Answer, Journal, Journals, Slot, read_journals
from banc.runs.judging import Judge, find_judge
from banc.runs.rows import counting_rows, timed_sample, wordings

_SETTINGS = ("name", "system", "max_tokens", "timeout_s", "pause_s", "concurrency")


@dataclass(frozen=True)
class Job:
    """One model's measure, with its input checked."""

    project: Project
    options: MeasureOptions
    asked: QuestionSet
    folder: Path
    contenders: list[Contender]  # one for each wording; they share their target
    judge: Contender | None  # None too when no question needs one

    def with_settings(self, **settings: Any) -> "Job":
        return replace(self, contenders=[replace(contender, **settings) for contender in self.contenders])


@dataclass(frozen=True)
class Plan:
    """What a job has to ask, in all its wordings. A request that several questions share is asked once."""

    alone: dict[Slot, Request] = field(default_factory=dict)  # they give the latency figures
    parallel: dict[Slot, Request] = field(default_factory=dict)
    reused: list[Answer] = field(default_factory=list)
    served_as: set[str] = field(default_factory=set)  # what the server called the model that gave stored answers
    is_new_name: bool = False  # other names have answers under these settings, perhaps from another model

    @property
    def pending(self) -> dict[Slot, Request]:
        return self.alone | self.parallel

    @property
    def needs_calls(self) -> bool:
        return bool(self.alone or self.parallel or self.is_new_name)


def prepare(project: Project, options: MeasureOptions, asked: QuestionSet | None = None) -> Job:
    """Gives the job, and refuses now what would stop it later. A model whose answers are all stored needs no key."""
    settings = {name: getattr(options, name) for name in _SETTINGS}
    contender = find_contender(project, options.model, options.base_url, **settings, read_answers=read_answers)
    judge = (
        find_judge(project, options.judge, contender, options.base_url, options.concurrency) if options.judge else None
    )
    asked = asked or read_questions(project, options.questions)
    prompts = list(wordings(asked.questions))
    if options.prompt is not None and options.prompt not in prompts:
        fix = (
            f"choose among {', '.join(map(str, prompts))}" if any(prompts) else "they have only one, so remove `prompt`"
        )
        raise BancError(f"The questions have no wording named {options.prompt!r}: {fix}.")
    contenders = [replace(contender, prompt=prompt) for prompt in prompts if options.prompt in (None, prompt)]
    if contender.is_imported:
        contenders = contenders[:1]
    if not open_questions(asked.questions):
        judge = None
    job = Job(project, options, asked, run_folder(project, options.out, asked), contenders, judge)
    if options.budget is not None:
        check_prices([contender, judge] if judge else [contender])
    assert contender.target
    try:
        contender.target.check(asked.questions)
    except BancError:
        if planned(job, read_journals(job.folder))[1].needs_calls:
            raise
    if judge and judge.target:
        judge.target.check([])
    return job


def planned(job: Job, journals: Journals) -> tuple[Job, Plan]:
    """Gives the job as it goes on from the earlier measures of its model, and what it has left to ask."""
    journal = journals.of(contender := job.contenders[0])
    job = job.with_settings(inherits=with_inheritance(contender, journal).inherits)
    for old in (use.contender for use in journal.uses if use.has_started):
        if old.name == contender.name and replace(old, served=None).key == job.contenders[0].key:
            job = job.with_settings(served=old.served)
            return job, plan_calls(job, journal)
    key = job.contenders[0].key
    others = [answer for answer in [*journal.answers.values(), *journal.warm_ups] if answer.contender.key == key]
    plan = plan_calls(job, journal)
    served_as = _served_as(plan.reused or others, journal)
    return job, replace(plan, served_as=served_as, is_new_name=bool(others) and contender.is_server)


def with_inheritance(contender: Contender, journal: Journal) -> Contender:
    """Gives the answers stored with no digest of `extra`'s variables to the first value measured under their name."""
    heir = replace(contender, inherits=True)
    earlier = [use.contender for use in journal.uses if use.has_started and use.contender.key == heir.key]
    values = {old.variables for old in earlier if old.variables}
    is_heir = contender.variables in values if values else contender.name in {old.name for old in earlier}
    return heir if contender.variables and is_heir else contender


def plan_calls(job: Job, journal: Journal) -> Plan:
    contender, by_prompt, plan = job.contenders[0], wordings(job.asked.questions), Plan()
    timed_ids = timed_sample(by_prompt[contender.prompt]) if contender.concurrency > 1 else set()
    asked = [(question.id, each.request(question)) for each in job.contenders for question in by_prompt[each.prompt]]
    timed = {request.key for id_, request in asked if id_ in timed_ids}
    requests = {request.key: request for _, request in asked}
    for repeat in range(1, job.options.repeats + 1):
        for key, request in requests.items():
            stored = journal.answer(key, repeat)
            if stored and _is_final(stored, contender):
                plan.reused.append(stored)
            elif contender.concurrency == 1 or (repeat == 1 and key in timed):
                plan.alone[key, repeat] = request
            else:
                plan.parallel[key, repeat] = request
    return replace(plan, served_as=_served_as(plan.reused, journal))


def _served_as(answers: list[Answer], journal: Journal) -> set[str]:
    """Gives the model names that came with these answers, and with their warm-up, which a router may send elsewhere."""
    if not answers:
        return set()
    first_at = min(answer.at for answer in answers)
    earlier = sorted((answer for answer in journal.warm_ups if answer.at < first_at), key=lambda answer: answer.at)
    return {answer.reply.served_model for answer in answers + earlier[-1:] if answer.reply.served_model}


def _is_final(stored: Answer, contender: Contender) -> bool:
    """Whether an answer stands: no shorter time limit cut it, and its prompt was checked for a cut."""
    was_hurried = stored.reply.finish_reason == "time limit" and stored.contender.timeout_s < contender.timeout_s
    return not was_hurried and UNCHECKED not in stored.reply.departures


def open_questions(questions: list[Question]) -> list[Question]:
    judged_types = {name for name in {question.type for question in questions} if rule_for(name).needs_judge}
    return [question for question in questions if question.type in judged_types]


def to_judge(judge: Judge, journals: Journals, questions: list[Question]) -> list[Request]:
    """Gives a request for each distinct answer, from any model of the run, that this judge has not judged."""
    requests, failed_before = {}, set()
    for row in counting_rows(journals, questions).values():
        open_ids = {question.id for question in open_questions(row.questions)}
        for _, asked, answer in row.slots:
            question = asked.question
            if not (question and question.id in open_ids and answer and answer.reply.is_answer):
                continue
            text = answer.reply.text
            if text and answer.reply.status != "refused" and not judge.has_judged(question, text):
                request = judge.request(question, text)
                requests[request.key] = request
                if judge.stored(question, text):
                    failed_before.add(request.key)
    return sorted(requests.values(), key=lambda request: request.key in failed_before)  # they hold nothing back


# The dry run

ASSUMED_OUTPUT_TOKENS = 200  # until the model has answered something


def forecast(jobs: list[Job]) -> str:
    last = jobs[-1]
    journals, lines, to_come = read_journals(last.folder), [], []
    for job in jobs:
        contender, plan = job.contenders[0], planned(job, journals)[1]
        pending = list(plan.pending.values())
        to_come += open_questions([request.question for request in pending if request.question])
        reused = f"{len(plan.reused)} answers reused"
        if contender.is_imported:
            lines.append(f"{contender.name}: no call, {len(pending)} answers to read, {reused}.")
            continue
        requests = [contender.ask(WARM_UP), *pending] if plan.needs_calls else []
        calls = f"{len(requests)} calls" + (f" ({len(pending)} questions and a warm-up)" if requests else "")
        journal = journals.of(contender)
        lines.append(f"{contender.name}: {calls}, {reused}, {estimated_cost(contender, requests, journal)}.")
    if last.judge:
        journal = read_journals(last.folder, JUDGEMENTS).of(last.judge)
        judge = Judge(with_inheritance(last.judge, journal), journal)
        requests = to_judge(judge, journals, last.asked.questions)
        requests += [judge.request(question, question.attendu) for question in to_come]
        cost = estimated_cost(last.judge, requests, journal)
        lines.append(f"Judge {last.judge.name}: up to {len(requests)} calls, {cost}.")
    lines.append("Nothing was sent. Retries, checks for cut prompts and long reasoning would add to these figures.")
    return "\n".join(lines)


def estimated_cost(contender: Contender, requests: list[Request], journal: Journal) -> str:
    price = tariff(contender)
    if requests and price is None:
        return "cost unknown (give it a price in banc.toml)"
    if not requests or not price or not (price["input_price"] or price["output_price"]):
        return "nothing to pay"
    seen = [answer.reply.written_tokens for answer in journal.answers.values() if answer.reply.is_answer]
    tokens = round(mean(seen)) if seen else ASSUMED_OUTPUT_TOKENS
    tokens = min(tokens, contender.max_tokens or tokens)
    per_million = sum(
        prompt_tokens(request) * price["input_price"] + tokens * price["output_price"] for request in requests
    )
    return f"about {money(per_million / 1e6, price['currency'])} at {tokens} tokens an answer"
