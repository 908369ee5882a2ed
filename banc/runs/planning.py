"""What a measure has to ask, worked out without sending anything."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from banc.calls.client import UNCHECKED
from banc.calls.cost import check_prices
from banc.calls.models import find_contender
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.files import digest
from banc.grading.registry import rule_for
from banc.options import MeasureOptions
from banc.question import Question
from banc.runs.folder import QuestionSet, read_questions, run_folder
from banc.runs.journal import Answer, Journals, Slot, read_journals
from banc.runs.judging import Judge, find_judge
from banc.runs.rows import counting_rows, wordings

ALONE_BY_CATEGORY, FEWEST_ALONE, MOST_ALONE = 10, 30, 150


@dataclass(frozen=True)
class Job:
    """One model's measure, with its input checked."""

    options: MeasureOptions
    asked: QuestionSet
    folder: Path
    contenders: list[Contender]  # one for each wording; they share their target
    judge: Contender | None  # None too when no question needs one


@dataclass(frozen=True)
class Plan:
    """For all the wordings of a job. A request that several questions share is asked once."""

    alone: dict[Slot, Request] = field(default_factory=dict)  # they give the latency figures
    parallel: dict[Slot, Request] = field(default_factory=dict)
    unchecked: dict[Slot, Request] = field(default_factory=dict)  # a cap fell on the check for a cut prompt
    reused: list[Answer] = field(default_factory=list)

    @property
    def pending(self) -> dict[Slot, Request]:
        return self.alone | self.parallel


def prepare(options: MeasureOptions, asked: QuestionSet | None = None) -> Job:
    """Refuses now what would stop the measure later. A model whose answers are all stored needs no key."""
    settings = ("name", "system", "max_tokens", "timeout_s", "pause_s", "concurrency")
    contender = find_contender(options.model, options.base_url, **{name: getattr(options, name) for name in settings})
    judge = find_judge(options.judge, contender, options.base_url, options.concurrency) if options.judge else None
    asked = asked or read_questions(options.questions)
    prompts = list(wordings(asked.questions))
    if options.prompt is not None and options.prompt not in prompts:
        fix = (
            f"choose among {', '.join(map(str, prompts))}" if any(prompts) else "they have only one, so remove `prompt`"
        )
        raise BancError(f"The questions have no wording named {options.prompt!r}: {fix}.")
    contenders = [replace(contender, prompt=prompt) for prompt in prompts if options.prompt in (None, prompt)]
    if not open_questions(asked.questions):
        judge = None
    job = Job(options, asked, run_folder(options.out, asked), contenders, judge)
    if options.budget is not None:
        check_prices([contender, judge] if judge else [contender])
    assert contender.target
    try:
        contender.target.check(asked.questions)
    except BancError:
        if plan_calls(job, read_journals(job.folder)).pending:
            raise
    if judge and judge.target:
        judge.target.check([])
    return job


def plan_calls(job: Job, journals: Journals) -> Plan:
    contender, by_prompt = job.contenders[0], wordings(job.asked.questions)
    journal, plan = journals.of(contender), Plan()
    timed_ids = timed_alone(by_prompt[contender.prompt]) if contender.concurrency > 1 else set()
    asked = [(question.id, each.request(question)) for each in job.contenders for question in by_prompt[each.prompt]]
    timed = {request.key for id_, request in asked if id_ in timed_ids}
    requests = {request.key: request for _, request in asked}
    for repeat in range(1, job.options.repeats + 1):
        for key, request in requests.items():
            stored = journal.answer(key, repeat)
            if stored and not _deserves_more_time(stored, contender):
                plan.reused.append(stored)
                if UNCHECKED in stored.reply.departures:
                    plan.unchecked[key, repeat] = request
            elif contender.concurrency == 1 or (repeat == 1 and key in timed):
                plan.alone[key, repeat] = request
            else:
                plan.parallel[key, repeat] = request
    return plan


def _deserves_more_time(stored: Answer, contender: Contender) -> bool:
    return stored.reply.finish_reason == "time limit" and stored.contender.timeout_s < contender.timeout_s


def timed_alone(questions: list[Question]) -> set[str]:
    """Their ids, drawn by digest: the same for every model, and whatever the order of the file."""
    sizes: Counter[str] = Counter()
    ranks = {}
    for question in sorted(questions, key=lambda question: digest(question.id)):
        sizes[question.categorie] += 1
        ranks[question.id] = sizes[question.categorie]
    count = sum(min(ALONE_BY_CATEGORY, size) for size in sizes.values())
    return set(sorted(ranks, key=ranks.__getitem__)[: min(MOST_ALONE, max(FEWEST_ALONE, count))])


def open_questions(questions: list[Question]) -> list[Question]:
    judged_types = {name for name in {question.type for question in questions} if rule_for(name).needs_judge}
    return [question for question in questions if question.type in judged_types]


def to_judge(judge: Judge, journals: Journals, questions: list[Question]) -> list[Request]:
    """The judge counts for every model of the run, so it sees the answers of all: each distinct one once."""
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
