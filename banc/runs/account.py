"""What a measure tells the analyst: before its calls, during them and after."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import median

from tqdm import tqdm

from banc.calls.reply import Fault, Reply
from banc.calls.request import Contender, Request
from banc.config import IN_A_TERMINAL
from banc.files import shown
from banc.runs.folder import measured_questions
from banc.runs.journal import Journal
from banc.runs.judging import Judge
from banc.runs.planning import MOST_ALONE, Job, Plan
from banc.runs.rows import Row, row_id

LONG_S = 600
_SEEN_BEFORE_ADVICE = 5
_SETTINGS = {
    "model": "model",
    "system": "system message",
    "max_tokens": "max_tokens",
    "extra": "extra",
    "version": "version of its code, its file or its headers",
}


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """In Jupyter, show this alone."""
        return [str(self)]


def changed_settings(job: Job, counting: dict[str, Row]) -> list[str]:
    """How its contenders differ from those that the report shows under the same names."""
    pairs = [(contender, counting.get(row_id(contender))) for contender in job.contenders]
    return [
        words
        for name, words in _SETTINGS.items()
        if any(row and row.has_answered and getattr(row.contender, name) != getattr(new, name) for new, row in pairs)
    ]


def warn_of_derived_change(job: Job) -> None:
    """One new label asks a whole table again, which would surprise."""
    if not any(question.derived for question in job.asked.questions):
        return
    before = {(old.prompt, old.id): (old.choix, old.schema) for old in measured_questions(job.folder)}
    now = {(new.prompt, new.id): (new.choix, new.schema) for new in job.asked.questions if new.derived}
    if changed := sum(before.get(name, derived) != derived for name, derived in now.items()):
        print(
            f"The labels or the schema derived from the whole set have changed, so {changed:,} questions that hold "
            "them are asked again. To keep them fixed, state `choix` or `schema` yourself.",
            flush=True,
        )


@contextmanager
def progress(contender: Contender, total: int) -> Iterator[Callable[[Reply], None]]:
    """A bar where someone watches, never in a log; and a word on `concurrency` once a run proves long."""
    is_watched = sys.stderr.isatty() or IN_A_TERMINAL in os.environ or "JPY_SESSION_NAME" in os.environ
    latencies_s: list[float] = []

    def count(reply: Reply) -> None:
        bar.update()
        latencies_s.append(reply.latency_s or 0.0)
        if len(latencies_s) == _SEEN_BEFORE_ADVICE and (advice := long_run_advice(contender, total, latencies_s)):
            print(f"\n{contender.name}: about {duration(total * median(latencies_s))} to go. {advice}", flush=True)

    with tqdm(desc=contender.name, total=total, mininterval=0.5, disable=not (is_watched and total)) as bar:
        yield count
    sys.stderr.flush()  # in a notebook, the end of the bar would come after what is printed next


def long_run_advice(contender: Contender, calls: int, latencies_s: list[float]) -> str:
    could_gain = contender.concurrency == 1 and contender.provider != "local" and calls > MOST_ALONE / 3
    if could_gain and calls * median(latencies_s) > LONG_S:
        return "With concurrency=8 (--concurrency 8), most questions go in parallel, and the latencies stay true."
    return ""


def after_calls(job: Job, plan: Plan, journal: Journal, stop: Fault | None, changed: list[str]) -> None:
    stored = [answer for slot in plan.pending if (answer := journal.answers.get(slot))]
    new = [answer for answer in stored if answer.reply.is_answer]
    reused = plan.reused
    source = shown(job.asked.file) if job.asked.file and job.asked.is_whole_file else "the questions given"
    lines = [
        f"{job.contenders[0].name}: {len(new)} new answers, {len(reused)} reused, to {source}, in {shown(job.folder)}."
    ]
    if reused:
        age_s = (datetime.now(UTC) - min(answer.at for answer in reused)).total_seconds()
        lines.append(f"The oldest reused answer is {duration(age_s)} old; a new `out` folder (--out) measures afresh.")
    if changed and (new or reused):
        lines.append(
            f"In the report, this replaces the earlier measure, which had another {' and '.join(changed)}. To keep "
            "both, measure the earlier settings again with a `name` (--name): stored answers are reused."
        )
    elif changed:
        lines.append("These settings got no answer, so the earlier ones still count in the report.")
    failed = [answer.reply for answer in stored if not answer.reply.is_answer]
    if stop:
        lines.append(f"Stopped, incomplete: {stop}")
    elif failed:
        cause = failed[0].error or "the budget's cap on its length cut it short."
        lines.append(f"{len(failed)} failed, and a rerun asks them again. The first: {cause}")
    print("\n  ".join(lines), flush=True)


def after_judging(judge: Judge, requests: list[Request], stop: Fault | None) -> None:
    replies = [answer.reply for request in requests if (answer := judge.journal.answers.get((request.key, 1)))]
    cause = stop or next((reply.fault for reply in replies if reply.fault), None)
    count = sum(reply.is_answer for reply in replies)
    trouble = f" Incomplete: {cause}" if cause else ""
    name = f"Judge {judge.contender.name} ({judge.contender.address})"
    print(f"{name}: replied on {count} of {len(requests)} new answers.{trouble}", flush=True)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60:02}" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
