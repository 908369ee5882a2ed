"""What the users met, as a table. It is graded after the last step, so that grading slows no user."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from statistics import fmean

import pandas as pd

from banc.calls.client import is_plainly_cut
from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.runs.journal import Answer, Journal, Measure
from banc.runs.jsonl import FORMAT, Record
from banc.runs.planning import Job
from banc.runs.results import Grading, results_table
from banc.runs.reviews import read_reviews
from banc.runs.rows import Row

_AS_IN_A_RUN = [
    *("model", "id", "categorie", "status", "answer", "ok", "reason", "latency_s", "tokens_per_s"),
    *("input_tokens", "cached_tokens", "output_tokens", "cost", "currency", "attempts", "departures", "measured_at"),
]


@dataclass(frozen=True)
class Turn:
    users: int
    user: int
    request: Request
    reply: Reply
    started_s: float  # from the start of its step
    ended_s: float


@dataclass
class Step:
    users: int
    turns: list[Turn] = field(default_factory=list)
    is_capped: bool = False  # it spent its share of the caps before its time was up
    lags_s: list[float] = field(default_factory=list)


def turns_table(job: Job, steps: list[Step]) -> pd.DataFrame:
    """The verdicts are those that a run would give, reviews included, but no judge is called."""
    turns = [turn for step in steps for turn in sorted(step.turns, key=lambda turn: turn.started_s)]
    contender, questions, now = job.contenders[0], job.asked.questions, datetime.now(UTC)
    row = Row(Measure(contender, now), Journal(), questions, contender.name)
    row.slots = [(1, turn.request, Answer(_unless_cut(turn), now, contender, None)) for turn in turns]
    reviews = read_reviews(questions, job.folder)[0]
    graded = results_table([row], questions, Grading(None, reviews, set()))
    of_step = {step.users: {"client_lag_s": fmean(step.lags_s or [0.0]), "capped": step.is_capped} for step in steps}
    return pd.DataFrame([_as_felt(turn) | of_step[turn.users] for turn in turns]).join(graded[_AS_IN_A_RUN])


def ungraded_line(turn: Turn) -> Record:
    """Stored at once, in case the test is interrupted. At its end, the graded table takes the place of these lines."""
    id_ = turn.request.question and turn.request.question.id
    return {"format": FORMAT, **_as_felt(turn), "id": id_, "status": turn.reply.status, "answer": turn.reply.text}


def _unless_cut(turn: Turn) -> Reply:
    """A server that drops part of a prompt answers sooner than it could."""
    if turn.reply.is_answer and is_plainly_cut(turn.request.prompt, turn.reply):
        return replace(turn.reply, status="error", fault=Fault("prompt_cut", str(turn.reply.input_tokens or 0)))
    return turn.reply


def _as_felt(turn: Turn) -> dict[str, float]:
    """A Reply times its last attempt, from the sending. A user also waits for the earlier ones and the connection."""
    reply = turn.reply
    wait_s, latency_s = reply.wait_s or math.nan, reply.latency_s or math.nan
    return {
        "users": turn.users,
        "user": turn.user,
        "started_s": turn.started_s,
        "ended_s": turn.ended_s,
        "wait_s": wait_s,
        "ttft_s": wait_s - latency_s + (reply.ttft_s or math.nan),
        "rejections": reply.rejections,
        "client_s": turn.ended_s - turn.started_s - wait_s,  # the user was ready, and had no request out
    }
