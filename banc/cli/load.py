"""`banc load`: check the input, run `load.ipynb`, and render it."""

import itertools
import sys
from typing import Any

from banc.calls.request import Request
from banc.cli.jobs import notebook_path, started_kernel
from banc.cli.project import question_source
from banc.errors import DONE, INCOMPLETE, refuse_faults
from banc.files import portable, resolve
from banc.load.steps import prepare_load
from banc.options import LoadNotebookOptions
from banc.questions.check import check_questions
from banc.report.page import write_page
from banc.runs.forecast import cost
from banc.runs.journal import read_journals
from banc.runs.planning import Job


def load(dry_run: bool, **flags: Any) -> int:
    if "users" in flags:
        typed = " ".join(flags["users"]).replace(",", " ").split()
        flags["users"] = [int(count) if count.isdecimal() else count for count in typed]
    flags["questions"] = question_source(flags.get("questions"))
    options = LoadNotebookOptions(**flags)
    job, requests = prepare_load(options)
    refuse_faults(check_questions(job.asked.questions).faults)
    print(_forecast(options, job, requests))
    if dry_run:
        print("Nothing was sent.")
        return DONE
    source = notebook_path("load.ipynb")
    with started_kernel() as kernel:
        executed = kernel.run(source, vars(options))  # all of them, so that no value saved in the notebook steers it
    found = executed.finding
    if executed.failure or "file" not in found:
        lost = f"{source.name} has lost its last cell: run `banc init --update`."
        print(f"banc: {executed.failure or lost}", file=sys.stderr)
        return INCOMPLETE
    stored = resolve(found["file"])
    executed.save(stored.with_suffix(".ipynb"))
    write_page(executed.notebook, stored.with_suffix(".html"))
    print(f"\n{found['message']}\nReport: {portable(stored.with_suffix('.html'))}")
    return DONE if found["is_complete"] else INCOMPLETE


def _forecast(options: LoadNotebookOptions, job: Job, requests: list[Request]) -> str:
    contender, steps, calls = job.contenders[0], sorted(set(options.users)), job.options.max_calls
    lines = [f"{contender.name}: steps of {', '.join(map(str, steps))} users, each of {options.duration_s:g} s."]
    if calls is not None:
        most = list(itertools.islice(itertools.cycle(requests), calls))
        lines.append(f"At most {calls:,} calls: {cost(contender, most, read_journals(job.folder).of(contender))}.")
    if options.budget is not None:
        lines.append(f"It spends no more than the budget of {options.budget:g}.")
    return "\n  ".join(lines)
