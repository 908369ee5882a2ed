"""The load test: simulated users, who each ask again as soon as they are answered. `load.ipynb` makes the figures."""

import inspect
import itertools
import math
import random
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from statistics import fmean
from time import perf_counter, sleep
from typing import Any

import pandas as pd

from banc.calls.client import Asker, is_plainly_cut
from banc.calls.cost import Budget, Stop
from banc.calls.models import started
from banc.calls.reply import Fault, Reply
from banc.calls.request import Contender, Request
from banc.errors import BancError, Interrupted
from banc.files import write_whole
from banc.options import LOAD_CALLS, LoadOptions, MeasureOptions, refuse_unknown
from banc.project import find_project
from banc.runs.journal import file_stem
from banc.runs.jsonl import FORMAT, Record, appending
from banc.runs.planning import Job, prepare
from banc.runs.reviews import read_reviews
from banc.runs.table import Grader
from banc.runs.turns import turn

_NAP_S = 0.02
_AS_IN_A_RUN = [
    *("model", "id", "categorie", "status", "answer", "ok", "reason", "latency_s", "tokens_per_s"),
    *("input_tokens", "cached_tokens", "output_tokens", "cost", "currency", "attempts", "departures", "measured_at"),
]


@dataclass(frozen=True)
class Call:
    """One request of one user."""

    request: Request
    reply: Reply
    felt: Record  # who asked, when, and how long she waited


@dataclass
class Step:
    users: int
    calls: list[Call] = field(default_factory=list)
    is_capped: bool = False  # it spent its share of the caps before its time was up
    lags_s: list[float] = field(default_factory=list)


def measure_load(*arguments: Any, **options: Any) -> pd.DataFrame:
    """Gives a row for each request, failed or not, with the number of `users` and the `wait_s` that they felt.

    `banc load --help` says what each option does.
    """
    refuse_unknown(options, LoadOptions)
    checked = LoadOptions(*arguments, **options)
    job = prepare_load(checked)
    contender, budget = started(job.contenders[0]), Budget(job.options.budget, job.options.max_calls)
    requests = [contender.request(question) for question in job.asked.questions if question.prompt == contender.prompt]
    requests = random.Random(0).sample(requests, len(requests))  # so that a short step is a fair sample
    asker, steps = Asker(contender, budget, patient=False), [Step(users) for users in sorted(set(checked.users))]
    file = job.folder / f"load-{file_stem(contender.entry, contender.address)}-{datetime.now():%Y%m%d-%H%M%S-%f}.jsonl"
    stop = None
    try:
        with turn(contender), closing(asker.target):
            asker.warm_up()
            with appending(file) as append:
                for done, step in enumerate(steps):
                    _drive(step, asker, requests, checked.duration_s, len(steps) - done, append)
    except Stop as stopped:
        stop = stopped.fault
    except KeyboardInterrupt:
        raise Interrupted(f"Interrupted. The requests that had ended are in {job.project.shown(file)}.") from None
    if not any(step.calls for step in steps):
        file.unlink(missing_ok=True)
        raise BancError(f"{contender.name}: no question could be sent. {stop or 'Raise max_calls or budget.'}")
    df = _graded_table(job, steps)
    write_whole(file, df.to_json(orient="records", lines=True, date_format="iso"))
    print(f"{contender.name}: {len(df):,} requests, stored in {job.project.shown(file)}.", flush=True)
    return df.assign(
        file=job.project.portable(file),
        question_file=job.project.shown(job.asked.file) if job.asked.file else None,
        address=contender.address,
        is_server=contender.is_server,
        stop=pd.Series([stop and stop.message] * len(df), dtype=object),  # which a report can translate
        is_complete=not (stop or any(step.is_capped for step in steps) or set(df["status"]) == {"error"}),
    )


measure_load.__signature__ = inspect.signature(LoadOptions).replace(return_annotation=pd.DataFrame)  # type: ignore[attr-defined]


def prepare_load(options: LoadOptions) -> Job:
    """Checks the input, and gives the job, whose first wording is asked."""
    if not options.users:
        raise BancError("users is empty: give the number of users in each step, as in [1, 5, 20].")
    shared = {name: value for name, value in vars(options).items() if name in MeasureOptions.__dataclass_fields__}
    if options.max_calls is None and options.budget is None:
        shared["max_calls"] = LOAD_CALLS
    job = prepare(find_project(options.project), MeasureOptions(**shared))
    contender = job.contenders[0]
    assert contender.target
    if contender.is_imported:
        raise BancError(f"{contender.name} is a file of answers, which has no users: name a server or a function.")
    contender.target.check(job.asked.questions)
    return job


def _drive(
    step: Step,
    asker: Asker,
    requests: list[Request],
    duration_s: float,
    steps_left: int,
    append: Callable[[Record], None],
) -> None:
    """Runs one step until every request is back. It gets its share of the caps, so that the last is not starved."""
    budget, numbers, stops = asker.budget, itertools.count(), list[Stop]()
    most_calls = _share(budget.calls, budget.max_calls, steps_left)
    most_spent = _share(budget.spent, budget.money, steps_left)

    def use(user: int) -> None:
        ready_s = 0.0
        while not stops and ready_s < duration_s:
            if budget.calls >= most_calls or budget.spent > most_spent:
                step.is_capped = True
                return
            request = _never_seen(requests[next(numbers) % len(requests)])
            try:
                reply = asker.ask(request)
            except Stop as stop:
                stops.append(stop)  # not raised here, so that the other users finish their retries
                if not stop.reply:
                    return
                reply = stop.reply
            ended_s = perf_counter() - began
            felt = {"users": step.users, "user": user, **_as_felt(reply, ready_s, ended_s)}
            step.calls.append(Call(request, reply, felt))
            # In case the test is interrupted. At its end, the graded table takes the place of these lines.
            id_ = request.question and request.question.id
            append({"format": FORMAT, **felt, "id": id_, "status": reply.status, "answer": reply.text})
            ready_s = ended_s

    print(f"Users: {step.users}, for {duration_s:g} s.", flush=True)
    with _noting_lags(step.lags_s):
        began = perf_counter()
        asker.each(range(1, step.users + 1), use, step.users)
    if stops and stops[0].fault.code not in ("max_calls", "budget"):
        raise stops[0]
    step.is_capped |= bool(stops)


@contextmanager
def _noting_lags(lags_s: list[float]) -> Iterator[None]:
    """Notes how late a sleeping thread wakes up. On a busy computer, a user sees her answer just as late."""
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.is_set():
            due = perf_counter() + _NAP_S
            sleep(_NAP_S)
            lags_s.append(perf_counter() - due)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _share(used: float, cap: float | None, steps_left: int) -> float:
    """Gives the total at which this step has used its equal share of what is left of a cap."""
    return math.inf if cap is None else used + (cap - used) / steps_left


def _never_seen(request: Request) -> Request:
    """Ends the system message with a random mark, so that a server can cache it, as in production, but not the rest."""
    return replace(request, system=f"{request.system}\n\n(Session {secrets.token_hex(4)})".lstrip())


def _graded_table(job: Job, steps: list[Step]) -> pd.DataFrame:
    """Grades the answers as a run would, reviews included, but with no judge. Done at the end, it slows no user."""
    calls = [call for step in steps for call in sorted(step.calls, key=lambda call: call.felt["started_s"])]
    contender, questions = job.contenders[0], job.asked.questions
    grader = Grader(job.project, [questions], None, read_reviews(job.project, questions, job.folder)[0])
    about = {"model": " · ".join(filter(None, [contender.name, contender.prompt])), "measured_at": datetime.now(UTC)}
    graded = grader.table(
        [grader.line(contender, call.request, _unless_cut(contender, call)) | about for call in calls]
    )
    of_step = {step.users: {"client_lag_s": fmean(step.lags_s or [0.0]), "capped": step.is_capped} for step in steps}
    return pd.DataFrame([call.felt | of_step[call.felt["users"]] for call in calls]).join(graded[_AS_IN_A_RUN])


def _unless_cut(contender: Contender, call: Call) -> Reply:
    """Gives the reply, or an error if the server dropped part of the prompt, which makes it answer sooner."""
    if contender.is_server and call.reply.is_answer and is_plainly_cut(call.request.prompt, call.reply):
        return replace(call.reply, status="error", fault=Fault("prompt_cut", str(call.reply.input_tokens or 0)))
    return call.reply


def _as_felt(reply: Reply, started_s: float, ended_s: float) -> dict[str, float]:
    """Gives the waits that the user felt: with the connection and the earlier attempts, which a Reply leaves out."""
    wait_s, latency_s = reply.wait_s or math.nan, reply.latency_s or math.nan
    return {
        "started_s": started_s,  # from the start of its step
        "ended_s": ended_s,
        "wait_s": wait_s,
        "ttft_s": wait_s - latency_s + (reply.ttft_s or math.nan),
        "rejections": reply.rejections,
        "client_s": ended_s - started_s - wait_s,  # the user was ready, and had no request out
    }
