"""Runs the jobs of `banc run`: those of one server one after another, and different servers side by side."""

import math
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from banc.calls.cost import Budget
from banc.cli.kernel import LOOK_EVERY_S, Kernel, Told
from banc.runs.asking import ask_judge
from banc.runs.journal import file_stem
from banc.runs.planning import Job
from banc.runs.turns import THIS_COMPUTER, server_of


@dataclass
class Batch:
    """The jobs of one command, and what they have done."""

    notebook: Path
    jobs: list[Job]
    findings: list[Told] = field(default_factory=list)  # one for each job that has ended
    is_judged: bool = True

    @property
    def contenders(self) -> list[str]:
        return [id_ for told in self.findings for id_ in told.get("contenders", [])]

    @property
    def is_complete(self) -> bool:
        return self.is_judged and all(told.get("is_complete") for told in self.findings)

    def budget_left(self) -> Budget:
        """Gives what is left of the caps. A job that does not say what it spent may have spent it all."""
        options = self.jobs[0].options
        spent, calls = (sum(told.get(name, math.inf) for told in self.findings) for name in ("spent", "calls"))
        return Budget(
            money=None if options.budget is None else max(0.0, options.budget - spent),
            max_calls=None if options.max_calls is None else int(max(0, options.max_calls - calls)),
        )


def measure_all(kernel: Kernel, notebook: Path, jobs: list[Job]) -> Batch:
    """Measures each model, then has the judge read the answers of all, so that none is judged twice."""
    batch, options = Batch(notebook, jobs), jobs[0].options
    by_server = defaultdict(list)
    for job in jobs:
        by_server[server_of(job.contender)].append(job)
    functions = by_server.pop(None, [])  # they may call any server
    if len(by_server) > 1 and options.budget is None and options.max_calls is None:
        _side_by_side(batch, kernel, dict(by_server))
        one_by_one = functions
    else:
        one_by_one = jobs
    for job in one_by_one:
        _measure(batch, kernel, job)
    batch.is_judged = ask_judge(jobs[-1], batch.budget_left())
    return batch


def _side_by_side(batch: Batch, kernel: Kernel, by_server: dict[str | None, list[Job]]) -> None:
    """Gives each server a thread and a kernel. The first server takes the kernel that is already there."""
    computer = _Computer({server: threading.Event() for server in by_server if server != THIS_COMPUTER})
    # On the way out, the kernels stop first, which ends the threads.
    with ThreadPoolExecutor(len(by_server)) as threads, ExitStack() as stack:
        project = batch.jobs[0].project
        kernels = [kernel, *(stack.enter_context(Kernel(project)) for _ in range(len(by_server) - 1))]
        lanes = [
            threads.submit(_measure_local if server == THIS_COMPUTER else _measure_remote, batch, own, jobs, computer)
            for own, (server, jobs) in zip(kernels, by_server.items(), strict=True)
        ]
        try:
            while wait(lanes, LOOK_EVERY_S).not_done:
                pass
        except KeyboardInterrupt:
            for each in kernels:
                each.kill()
            raise
    for lane in lanes:
        lane.result()


@dataclass(frozen=True)
class _Computer:
    """A job that starts keeps this computer busy, so none may start while a model on it is being measured."""

    has_started: dict[str | None, threading.Event]  # the first job of each other server
    in_use: threading.Lock = field(default_factory=threading.Lock)


def _measure_local(batch: Batch, kernel: Kernel, jobs: list[Job], computer: _Computer) -> None:
    for has_started in computer.has_started.values():
        has_started.wait()
    for job in jobs:
        with computer.in_use:
            _measure(batch, kernel, job)


def _measure_remote(batch: Batch, kernel: Kernel, jobs: list[Job], computer: _Computer) -> None:
    first, *others = jobs
    _measure(batch, kernel, first, on_calling=computer.has_started[server_of(first.contender)].set)
    for job in others:
        with ExitStack() as starting:  # which frees the computer once, however often it is closed
            starting.enter_context(computer.in_use)
            _measure(batch, kernel, job, on_calling=starting.close)


def _measure(batch: Batch, kernel: Kernel, job: Job, on_calling: Callable[[], None] = lambda: None) -> None:
    """Runs one job's notebook, with its own progress bar. `on_calling` is called once it has started, or has ended."""
    left, bar = batch.budget_left(), None

    def watch(told: Told) -> None:
        nonlocal bar
        if told.get("is_calling"):
            on_calling()
        if told.get("total"):
            if bar is None:
                bar = tqdm(desc=told["name"], total=told["total"], leave=False, disable=None)
            bar.update(told["done"] - bar.n)

    # Every parameter is passed, so that a value left in a saved notebook never steers a batch.
    parameters = vars(job.options) | {"out": job.project.portable(job.folder), "judge": None, "judge_doubts": False}
    try:
        executed = kernel.run(batch.notebook, parameters | {"max_calls": left.max_calls, "budget": left.money}, watch)
    finally:
        on_calling()
        if bar is not None and not bar.disable:
            bar.close()
            print(end="\r", file=sys.stderr)  # a lower bar leaves the cursor at the right margin
    executed.save(job.folder / f"measure-{file_stem(job.contender.name, job.contender.address)}.ipynb")
    if executed.failure:
        print(f"banc: {job.contender.name}: {executed.failure}", file=sys.stderr)
    batch.findings.append(executed.told)
