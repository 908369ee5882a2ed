"""`banc run` and `banc load`. Their input is checked here, so that a refusal comes before any call."""

import itertools
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from banc.calls.cost import check_prices, tariff
from banc.cli.batch import measure_all
from banc.cli.kernel import Kernel
from banc.cli.notebooks import has_her_own_code, notebook_path, saved_values
from banc.cli.reporting import checked_flags, render, saved_name
from banc.errors import DONE, INCOMPLETE, BancError, refuse_faults
from banc.options import LoadNotebookOptions, MeasureOptions, ReportOptions, from_texts, refuse_unknown
from banc.project import Project, find_project
from banc.question import Question
from banc.questions.check import check_questions
from banc.runs.columns import result_columns
from banc.runs.folder import baseline_folders, read_questions
from banc.runs.forecast import estimated_cost, forecast
from banc.runs.journal import Journal, read_journals
from banc.runs.memory import recalled
from banc.runs.planning import Job, prepare
from banc.runs.report_checks import check_report
from banc.runs.rows import Row, name_among, run_rows, silent_models

EMBEDDED_MODELS = ["local:HuggingFaceTB/SmolLM2-135M-Instruct", "local:HuggingFaceTB/SmolLM2-360M-Instruct"]


def run(names: list[str], dry_run: bool, **flags: Any) -> int:
    project = find_project()
    measuring = {option.name: flags.pop(option.name) for option in fields(MeasureOptions) if option.name in flags}
    if "base_url" in measuring and not names:
        raise BancError("--base-url needs the name of a model on that server: banc run MODEL --base-url URL.")
    if "models" in flags and not names:
        raise BancError("--models chooses the rows of the report. To measure a model, name it: banc run MODEL.")
    if "name" in measuring and len(set(names)) != 1:
        raise BancError("--name labels one row: give one model, and run the command again for the next.")
    measuring = from_texts(measuring, MeasureOptions) | {"questions": saved_name(project, measuring.get("questions"))}
    options = [MeasureOptions(name, **measuring) for name in dict.fromkeys(names or EMBEDDED_MODELS)]
    flags = checked_flags(project, flags)
    measure_notebook, report_notebook = notebook_path(project, "measure.ipynb"), notebook_path(project, "report.ipynb")
    if dry_run:
        print(forecast(_checked_jobs(project, options, report_notebook, flags)))
        return DONE
    with Kernel(project) as kernel:
        jobs = _checked_jobs(project, options, report_notebook, flags)
        batch = measure_all(kernel, measure_notebook, jobs)
        own = {"folder": project.portable(jobs[0].folder), "questions": None, "measured": batch.contenders or None}
        try:
            _page, status = render(project, kernel, report_notebook, flags | own)
        except BancError as error:  # as when no model answered
            if batch.is_complete:
                raise
            print(f"banc: {error}", file=sys.stderr)
    return status if batch.is_complete else INCOMPLETE


def load(dry_run: bool, **flags: Any) -> int:
    from banc.load import prepare_load  # these two import pandas, a second that `run` leaves to its kernel
    from banc.report.page import write_page

    project = find_project()
    if "users" in flags:
        flags["users"] = " ".join(flags["users"])
    flags["questions"] = saved_name(project, flags.get("questions"))
    options = LoadNotebookOptions(**from_texts(flags, LoadNotebookOptions))
    job = prepare_load(options)
    _check(project, job.asked.questions)
    contender, steps, calls = job.contenders[0], sorted(set(options.users)), job.options.max_calls
    print(f"{contender.name}: steps of {', '.join(map(str, steps))} users, each of {options.duration_s:g} s.")
    if calls is not None:
        requests = Row(contender, Journal(), job.asked.questions).requests
        most = list(itertools.islice(itertools.cycle(requests), calls))
        print(f"  At most {calls:,} calls: {estimated_cost(contender, most, read_journals(job.folder))}.")
    if dry_run:
        print("Nothing was sent.")
        return DONE
    source = notebook_path(project, "load.ipynb")
    with Kernel(project) as kernel:
        executed = kernel.run(source, vars(options))  # all of them, so that no value saved in the notebook steers it
    if executed.failure:
        print(f"banc: {executed.failure}", file=sys.stderr)
        return INCOMPLETE
    stored = project.resolve(executed.told["file"])
    executed.save(stored.with_suffix(".ipynb"))
    write_page(executed.notebook, stored.with_suffix(".html"))
    print("", *executed.told["said"], f"Report: {project.portable(stored.with_suffix('.html'))}", sep="\n")
    return int(executed.told["status"])


def _check(project: Project, questions: list[Question]) -> None:
    findings = check_questions(questions, project)
    refuse_faults(findings.faults)
    for note in findings.notes:
        print(note)


def _checked_jobs(project: Project, options: list[MeasureOptions], report: Path, flags: dict[str, Any]) -> list[Job]:
    """Gives the jobs, after refusing whatever they would refuse, or the report that comes after them."""
    asked = read_questions(project, options[0].questions)
    _check(project, asked.questions)
    jobs = [prepare(project, each, asked) for each in options]
    if options[0].budget is not None:
        check_prices([job.contender for job in jobs] + [job.judge for job in jobs if job.judge])

    folder, saved = jobs[0].folder, saved_values(report)
    refuse_unknown(saved, ReportOptions)
    saved = from_texts(saved, ReportOptions)
    reporting = ReportOptions(**saved | flags | recalled(project, folder, saved, flags))
    baseline_folders(project, folder, reporting)  # for its refusals
    prices = [price for price in map(tariff, (job.contender for job in jobs)) if price]
    check_report(
        reporting,
        columns=None if has_her_own_code(report) else result_columns(asked.questions),  # her code may add one
        names=_row_names(jobs) if reporting.models else [],
        currencies={price["currency"] for price in prices if price["currency"]},
    )
    return jobs


def _row_names(jobs: list[Job]) -> list[str]:
    """Gives the names and the labels that the run will hold once these jobs are done."""
    asked, journals = jobs[0].asked, read_journals(jobs[0].folder)
    rows = list(run_rows(jobs[0].folder, journals, asked).values())
    silent = silent_models(journals, rows)
    rows += [Row(contender, Journal(), asked.questions) for job in jobs for contender in job.contenders]
    for row in rows:
        row.name = name_among(row.contender, (each.contender for each in rows))
    return sorted({*silent, *(row.name for row in rows), *(row.label for row in rows)})
