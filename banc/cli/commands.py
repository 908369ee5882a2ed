"""The commands that run notebooks. Input is checked here, so that a refusal comes before any call."""

import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from banc.calls.cost import check_prices
from banc.cli.jobs import Kernel, notebook_path, started_kernel
from banc.cli.project import question_source
from banc.errors import DONE, INCOMPLETE, BancError, refuse_faults
from banc.files import portable, resolve, shown
from banc.options import MeasureOptions, ReportOptions
from banc.questions.check import check_questions
from banc.runs.folder import existing_run, read_questions
from banc.runs.journal import journal_files, journal_name
from banc.runs.planning import Job, prepare

EMBEDDED_MODELS = ["local:HuggingFaceTB/SmolLM2-135M-Instruct", "local:HuggingFaceTB/SmolLM2-360M-Instruct"]


def run(names: list[str], dry_run: bool, **flags: Any) -> int:
    measuring = {option.name: flags.pop(option.name) for option in fields(MeasureOptions) if option.name in flags}
    if "base_url" in measuring and not names:
        raise BancError("--base-url needs the name of a model on that server: banc run MODEL --base-url URL.")
    if "models" in flags and not names:
        raise BancError("--models chooses the rows of the report. To measure a model, name it: banc run MODEL.")
    if "name" in measuring and len(set(names)) != 1:
        raise BancError("--name labels one row: give one model, and run the command again for the next.")
    options = [MeasureOptions(name, **measuring) for name in dict.fromkeys(names or EMBEDDED_MODELS)]
    if dry_run:
        from banc.runs.forecast import forecast

        print(forecast(_jobs(options, flags)))
        return DONE
    measure_notebook, report_notebook = notebook_path("measure.ipynb"), notebook_path("report.ipynb")
    with started_kernel() as kernel:
        jobs = _jobs(options, flags)
        measured, is_complete = _measure_each(kernel, measure_notebook, jobs)
        if not journal_files(jobs[0].folder):
            return INCOMPLETE
        own = {"folder": portable(jobs[0].folder), "questions": None, "measured": measured or None}
        status = _render(kernel, report_notebook, flags | own)
    return status if is_complete else INCOMPLETE


def report(**flags: Any) -> int:
    _baselines(flags)
    source = notebook_path("report.ipynb")
    with started_kernel() as kernel:
        return _render(kernel, source, flags | {"measured": None})


def _jobs(options: list[MeasureOptions], report_flags: dict[str, Any]) -> list[Job]:
    baselines = _baselines(report_flags)
    source = question_source(options[0].questions)
    asked = read_questions(source)
    findings = check_questions(asked.questions)
    refuse_faults(findings.faults)
    jobs = [prepare(replace(each, questions=source), asked) for each in options]
    if options[0].budget is not None:
        check_prices([job.contenders[0] for job in jobs] + [job.judge for job in jobs if job.judge])
    if jobs[0].folder in baselines:
        raise BancError("A run cannot be its own baseline, since it reuses its answers: give --out a new folder.")
    for note in findings.notes:
        print(note)
    if findings.advice:
        print("`banc check` has advice on these questions.")
    return jobs


def _baselines(report_flags: dict[str, Any]) -> list[Path]:
    return [existing_run(name) for name in ReportOptions(**report_flags).baseline or [] if name.lower() != "none"]


def _measure_each(kernel: Kernel, source: Path, jobs: list[Job]) -> tuple[list[str], bool]:
    """The rows measured, and whether all got every answer. A job gets what those before it left of the caps."""
    measured, is_complete = [], True
    calls, spent = 0.0, 0.0
    for job in jobs:
        options = job.options
        # Every parameter is passed, so that a value left in a saved notebook never steers a batch.
        parameters = vars(options) | {
            "out": portable(job.folder),
            "judge": options.judge if job is jobs[-1] else None,  # once, when every model's answers are in
            "max_calls": options.max_calls and int(max(0, options.max_calls - calls)),
            "budget": options.budget and max(0.0, options.budget - spent),
        }
        executed = kernel.run(source, parameters)
        saved = job.folder / f"measure-{journal_name(replace(job.contenders[0], entry=job.contenders[0].name))}.ipynb"
        executed.save(saved)
        if executed.failure:
            print(f"banc: {job.contenders[0].name}: {executed.failure}", file=sys.stderr)
        found = executed.finding
        measured += found.get("contenders", [])
        is_complete &= not executed.failure and found.get("is_complete", False)
        # A job that does not say what it spent may have spent it all.
        calls, spent = calls + found.get("calls", float("inf")), spent + found.get("spent", float("inf"))
    return measured, is_complete


def _render(kernel: Kernel, source: Path, parameters: dict[str, Any]) -> int:
    executed = kernel.run(source, parameters)
    # The notebook's own word comes first, since the analyst may have saved a folder in it.
    named = executed.finding.get("folder") or parameters.get("folder")
    folder = resolve(named) if named and journal_files(resolve(named)) else None
    if folder:
        executed.save(folder / "report.ipynb")
    if executed.failure:
        raise BancError(executed.failure)
    if not folder or "status" not in executed.finding:
        raise BancError(
            f"{shown(source)} has lost its last cell, which gives the exit status: run `banc init --update`."
        )
    from banc.report.page import write_page

    write_page(executed.notebook, folder / "report.html")
    if (table := folder / "resultats.md").is_file():
        print(f"\n{table.read_text(encoding='utf-8')}")
    print(f"Report: {portable(folder / 'report.html')}")
    if executed.finding["status"] and executed.finding.get("message"):
        print(f"banc: {executed.finding['message']}", file=sys.stderr)
    return int(executed.finding["status"])
