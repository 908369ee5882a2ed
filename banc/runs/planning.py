"""What a measure has to ask, worked out without sending anything."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from banc.calls.client import UNCHECKED
from banc.calls.cost import check_prices
from banc.calls.models import find_contender
from banc.calls.request import Contender, Request
from banc.errors import BancError
from banc.grading.registry import rule_for
from banc.options import PRICE_OPTIONS, MeasureOptions
from banc.project import Project
from banc.question import Question
from banc.questions.load import read_answers
from banc.runs.folder import QuestionSet, read_questions, run_folder
from banc.runs.journal import Answer, Journal, Journals, Slot, read_journals
from banc.runs.judging import Judge, find_judge
from banc.runs.migration import as_heir
from banc.runs.rows import Row, wordings
from banc.runs.sample import Sample, draw_sample
from banc.runs.verdicts import Cases, for_the_judge

_SETTINGS = ("name", "system", "max_tokens", "timeout_s", "pause_s", "concurrency")


@dataclass(frozen=True)
class Job:
    """One model's measure, with its input checked."""

    project: Project
    options: MeasureOptions
    asked: QuestionSet
    folder: Path
    contender: Contender
    prompts: list[str | None]  # the wordings that it is asked
    judge: Contender | None  # None too when no question needs one

    @property
    def contenders(self) -> list[Contender]:
        """One for each wording. They share their target."""
        return [replace(self.contender, prompt=prompt) for prompt in self.prompts]

    def with_settings(self, **settings: Any) -> "Job":
        return replace(self, contender=replace(self.contender, **settings))


@dataclass
class Plan:
    """What a job has to ask, in all its wordings. A request that several questions share is asked once."""

    rows: list[Row] = field(default_factory=list)
    alone: dict[Slot, Request] = field(default_factory=dict)
    parallel: dict[Slot, Request] = field(default_factory=dict)
    kept: dict[Slot, Answer] = field(default_factory=dict)  # one that is in `alone` too is asked for its time only
    borrowed: dict[Slot, Request] = field(default_factory=dict)  # those of `kept` that another name got
    new_samples: dict[str | None, Sample] = field(default_factory=dict)  # by wording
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
    contender = _with_given_price(contender, options)
    if options.judge_doubts and not options.judge:
        raise BancError("judge_doubts needs a judge: name a strong model in `judge` (--judge).")
    judge = options.judge and find_judge(project, options.judge, contender, options.base_url, options.concurrency)
    asked = asked or read_questions(project, options.questions)
    if not judge or not (options.judge_doubts or open_questions(asked.questions)):
        judge = None
    prompts = _prompts(asked.questions, options.prompt)
    folder = run_folder(project, options.out, asked)
    job = Job(project, options, asked, folder, contender, prompts[:1] if contender.is_imported else prompts, judge)
    if options.budget is not None:
        check_prices([contender, judge] if judge else [contender])
    assert contender.target
    try:
        contender.target.check(asked.questions)
    except BancError:
        _job, plan = planned(job, read_journals(folder))
        if plan.needs_calls:
            raise
    if judge and judge.target:
        judge.target.check([])
    return job


def _prompts(questions: list[Question], chosen: str | None) -> list[str | None]:
    prompts = wordings(questions)
    if chosen is None:
        return prompts
    if chosen not in prompts:
        names = ", ".join(filter(None, prompts))
        fix = f"choose among {names}" if names else "they have only one, so remove `prompt`"
        raise BancError(f"The questions have no wording named {chosen!r}: {fix}.")
    return [chosen]


def _with_given_price(contender: Contender, options: MeasureOptions) -> Contender:
    """Lays the prices of the options over those of banc.toml, unless these are in another currency."""
    given = {name: getattr(options, name) for name in PRICE_OPTIONS if getattr(options, name) is not None}
    if not given:
        return contender
    stated = contender.price
    is_same_currency = (options.currency or stated.get("currency", "")).upper() == stated.get("currency", "").upper()
    price = stated | given if is_same_currency else given
    if not all(price.get(name) not in (None, "") for name in PRICE_OPTIONS):
        raise BancError('A price needs `input_price` and `output_price`, per million tokens, and `currency`, as "EUR".')
    return replace(contender, price=price, is_price_given=True)


def planned(job: Job, journals: Journals) -> tuple[Job, Plan]:
    """Gives the job as it goes on from the earlier measures of its model, and what it has left to ask."""
    contender, of_its_model = resumed(job.contender, journals), journals.of_its_model(job.contender)
    own = [measure.contender for measure in journals.of(contender).measures if measure.has_started]
    same_settings = [earlier for earlier in own if replace(earlier, served=None).key == contender.key]
    if same_settings:  # the name goes on with the model that the server gave it last time
        contender = replace(contender, served=same_settings[0].served)
    job = replace(job, contender=contender)
    plan = plan_calls(job, journals)
    if not same_settings:  # a warm-up must show that what other names got came from this model
        stored = [answer for journal in of_its_model for answer in (*journal.answers.values(), *journal.warm_ups)]
        of_other_names = [answer for answer in stored if answer.contender.key == contender.key]
        plan.served_as = plan.served_as or _served_as(of_other_names, of_its_model)
        plan.is_new_name = bool(of_other_names) and contender.is_server
    return job, plan


def resumed(contender: Contender, journals: Journals) -> Contender:
    """Gives the contender with what it keeps from its model's earlier measures, such as the last stated price."""
    measures = [measure for journal in journals.of_its_model(contender) for measure in journal.measures]
    earlier = [measure.contender for measure in sorted(measures, key=lambda each: each.at) if measure.has_started]
    prices = [each.price for each in earlier if each.price and each.model == contender.model]
    if prices and not contender.price:
        contender = replace(contender, price=prices[-1])
    return as_heir(contender, earlier)


def plan_calls(job: Job, journals: Journals) -> Plan:
    journal, of_its_model, plan = journals.of(job.contender), journals.of_its_model(job.contender), Plan()
    repeats = job.options.repeats
    for contender in job.contenders:
        row = Row(contender, journal, job.asked.questions, repeats, least_rounds=repeats)
        plan.rows.append(row)
    requests = {request.key: request for row in plan.rows for request in row.requests}
    missing = {}
    for repeat in range(1, repeats + 1):
        for key, request in requests.items():
            stored = (each.answer(key, repeat) for each in (journal, *of_its_model))
            final = next((answer for answer in stored if answer and _is_final(answer, job.contender)), None)
            if final is None:
                missing[key, repeat] = request
                continue
            plan.kept[key, repeat] = final
            if final is not journal.answer(key, repeat):
                plan.borrowed[key, repeat] = request

    timed, preselected = _draw(plan)
    for slot, request in missing.items():
        is_alone = job.contender.concurrency == 1 or slot in preselected
        (plan.alone if is_alone else plan.parallel)[slot] = request
    plan.alone |= {slot: requests[slot[0]] for slot in timed if slot in plan.kept and not plan.kept[slot].reply.alone}
    plan.served_as = _served_as(list(plan.kept.values()), of_its_model)
    return plan


def _draw(plan: Plan) -> tuple[list[Slot], set[Slot]]:
    """Gives the slots of the rows' samples, then all those to ask alone. A sample that was drawn earlier stays."""
    timed, extra = [], []
    for row in plan.rows:
        sample = row.stored_sample
        if sample is None:
            sample = plan.new_samples[row.contender.prompt] = draw_sample(row.requests)
        timed += [(key, 1) for key in sample.timed]
        extra += [(key, 1) for key in sample.extra]
    return timed, {*timed, *extra}


def _served_as(answers: list[Answer], journals: list[Journal]) -> set[str]:
    """Gives the model names that came with these answers, and with their warm-up, which a router may send elsewhere."""
    if not answers:
        return set()
    first_at = min(answer.at for answer in answers)
    earlier = [warm_up for journal in journals for warm_up in journal.warm_ups if warm_up.at < first_at]
    their_warm_up = sorted(earlier, key=lambda warm_up: warm_up.at)[-1:]
    return {answer.reply.served_model for answer in answers + their_warm_up if answer.reply.served_model}


def _is_final(stored: Answer, contender: Contender) -> bool:
    """Whether an answer stands. One that a shorter limit cut, an unchecked one or a first empty one is asked again."""
    was_hurried = stored.reply.finish_reason == "time limit" and stored.contender.timeout_s < contender.timeout_s
    gets_a_second_try = stored.reply.is_empty and contender.is_server and not stored.is_second_try
    return not (was_hurried or gets_a_second_try or UNCHECKED in stored.reply.departures)


def open_questions(questions: list[Question]) -> list[Question]:
    judged_types = {name for name in {question.type for question in questions} if rule_for(name).needs_judge}
    return [question for question in questions if question.type in judged_types]


def to_judge(job: Job, judge: Judge, rows: list[Row]) -> list[Request]:
    """Gives a request for each distinct answer, from any of these rows, that this judge has yet to judge."""
    cases = Cases(job.project, [row.all_wordings for row in rows])
    requests, failed_before = {}, set()
    for row in rows:
        for _repeat, asked, answer in row.slots:
            assert asked.question
            reading = answer and for_the_judge(cases.of(asked.question), answer.reply, job.options.judge_doubts)
            if reading and not judge.has_judged(*reading):
                request = judge.request(*reading)
                requests[request.key] = request
                if judge.stored(*reading):
                    failed_before.add(request.key)
    return sorted(requests.values(), key=lambda request: request.key in failed_before)  # they hold nothing back
