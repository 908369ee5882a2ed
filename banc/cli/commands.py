"""The commands that run notebooks. Input is checked here, so that a refusal comes before any call."""

import itertools
import re
import sys
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from banc.calls.cost import check_prices, tariff
from banc.cli.kernel import Kernel, notebook_path, started_kernel
from banc.cli.project import STARTER, read_notebook
from banc.errors import DONE, INCOMPLETE, BancError, refuse_faults
from banc.notebook import values_set
from banc.options import LoadNotebookOptions, MeasureOptions, ReportOptions
from banc.project import find_project
from banc.question import Question
from banc.questions.check import check_questions
from banc.runs.folder import baseline_folders, read_questions
from banc.runs.journal import journal_name, read_journals
from banc.runs.planning import Job, estimated_cost, forecast, prepare
from banc.runs.rows import Row, counting_rows, name_among

EMBEDDED_MODELS = ["local:HuggingFaceTB/SmolLM2-135M-Instruct", "local:HuggingFaceTB/SmolLM2-360M-Instruct"]


def run(names: list[str], dry_run: bool, **flags: Any) -> int:
    measuring = {option.name: flags.pop(option.name) for option in fields(MeasureOptions) if option.name in flags}
    if "base_url" in measuring and not names:
        raise BancError("--base-url needs the name of a model on that server: banc run MODEL --base-url URL.")
    if "models" in flags and not names:
        raise BancError("--models chooses the rows of the report. To measure a model, name it: banc run MODEL.")
    if "name" in measuring and len(set(names)) != 1:
        raise BancError("--name labels one row: give one model, and run the command again for the next.")
    measuring["questions"] = _saved_name(measuring.get("questions"))
    options = [MeasureOptions(name, **measuring) for name in dict.fromkeys(names or EMBEDDED_MODELS)]
    if dry_run:
        print(forecast(_jobs(options, flags)))
        return DONE
    measure_notebook, report_notebook = notebook_path("measure.ipynb"), notebook_path("report.ipynb")
    with started_kernel() as kernel:
        jobs = _jobs(options, flags)
        measured, is_complete = _measure_each(kernel, measure_notebook, jobs)
        own = {"folder": find_project().portable(jobs[0].folder), "questions": None, "measured": measured or None}
        try:
            status = _render(kernel, report_notebook, flags | own)
        except BancError as error:  # as when no model answered
            if is_complete:
                raise
            print(f"banc: {error}", file=sys.stderr)
    return status if is_complete else INCOMPLETE


def report(**flags: Any) -> int:
    ReportOptions(**flags)
    source = notebook_path("report.ipynb")
    with started_kernel() as kernel:
        return _render(kernel, source, flags | {"measured": None})


def load(dry_run: bool, **flags: Any) -> int:
    from banc.load import prepare_load  # these two import pandas, which `run` has its kernel do
    from banc.report.page import write_page

    if "users" in flags:
        typed = " ".join(flags["users"]).replace(",", " ").split()
        flags["users"] = [int(count) if count.isdecimal() else count for count in typed]
    flags["questions"] = _saved_name(flags.get("questions"))
    options = LoadNotebookOptions(**flags)
    job, requests = prepare_load(options)
    _check(job.asked.questions)
    contender, steps, calls = job.contenders[0], sorted(set(options.users)), job.options.max_calls
    print(f"{contender.name}: steps of {', '.join(map(str, steps))} users, each of {options.duration_s:g} s.")
    if calls is not None:
        most = list(itertools.islice(itertools.cycle(requests), calls))
        print(f"  At most {calls:,} calls: {estimated_cost(contender, most, read_journals(job.folder).of(contender))}.")
    if dry_run:
        print("Nothing was sent.")
        return DONE
    source = notebook_path("load.ipynb")
    with started_kernel() as kernel:
        executed = kernel.run(source, vars(options))  # all of them, so that no value saved in the notebook steers it
    if executed.failure:
        print(f"banc: {executed.failure}", file=sys.stderr)
        return INCOMPLETE
    stored = find_project().resolve(executed.finding["file"])
    executed.save(stored.with_suffix(".ipynb"))
    write_page(executed.notebook, stored.with_suffix(".html"))
    print(f"\n{executed.finding['summary']}\nReport: {find_project().portable(stored.with_suffix('.html'))}")
    return int(executed.finding["status"])


def _saved_name(questions: str | None) -> str | None:
    """Gives the file's path from the project's folder, since parameters are saved in notebooks that get shared."""
    return (
        find_project().portable(find_project().resolve(questions))
        if questions and questions not in find_project().setting("questions")
        else questions
    )


def _check(questions: list[Question]) -> None:
    findings = check_questions(questions, find_project())
    refuse_faults(findings.faults)
    for note in findings.notes:
        print(note)


def _jobs(options: list[MeasureOptions], report_flags: dict[str, Any]) -> list[Job]:
    asked = read_questions(find_project(), options[0].questions)
    _check(asked.questions)
    jobs = [prepare(find_project(), each, asked) for each in options]
    if options[0].budget is not None:
        check_prices([job.contenders[0] for job in jobs] + [job.judge for job in jobs if job.judge])
    _check_report(jobs, report_flags)
    return jobs


def _check_report(jobs: list[Job], flags: dict[str, Any]) -> None:
    """Refuses now what the report would refuse after the calls, whether a flag or the notebook sets it."""
    saved, own_code = {}, ""
    shipped = [cell["source"] for cell in read_notebook(STARTER / "notebooks/report.ipynb")["cells"]]
    for cell in read_notebook(notebook_path("report.ipynb"))["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            with suppress(NameError, SyntaxError):  # it may lean on an earlier cell
                saved = values_set("".join(cell["source"]), ReportOptions, {})
        elif cell["cell_type"] == "code" and cell["source"] not in shipped:
            own_code += re.sub("#.*", "", "".join(cell["source"])) + "\n"
    options, folder, questions = ReportOptions(**saved | flags), jobs[0].folder, jobs[0].asked.questions
    baseline_folders(find_project(), folder, options)  # for its refusals
    currencies = {price["currency"] for job in jobs if (price := tariff(job.contenders[0]))} - {None}
    if options.max_cost is not None and len(currencies) > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one, in banc.toml.")
    if options.by != "categorie" and not re.search(rf"\b{re.escape(options.by)}\b", own_code):  # which may add it
        from banc.runs.results import check_grouping, result_columns  # pandas is slow to import

        check_grouping(options.by, result_columns(questions))
    if options.models:
        journals = read_journals(folder)
        rows = [Row(each, journals.of(each), []) for job in jobs for each in job.contenders]
        rows += counting_rows(journals, questions).values()
        named = [replace(row, name=name_among(row.contender, rows)) for row in rows]
        names = sorted({name for row in named for name in (row.name, row.label)})
        if unknown := [name for name in options.models if name not in names]:
            raise BancError(f"models: {unknown[0]!r} is not in this run, which will hold {', '.join(names)}.")


def _measure_each(kernel: Kernel, source: Path, jobs: list[Job]) -> tuple[list[str], bool]:
    """Gives the rows measured, and whether all got every answer. A job gets what those before it left of the caps."""
    measured, is_complete = [], True
    calls, spent = 0.0, 0.0
    for job in jobs:
        options = job.options
        # Every parameter is passed, so that a value left in a saved notebook never steers a batch.
        parameters = vars(options) | {
            "out": find_project().portable(job.folder),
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
        is_complete &= found.get("is_complete", False)
        # A job that does not say what it spent may have spent it all.
        calls, spent = calls + found.get("calls", float("inf")), spent + found.get("spent", float("inf"))
    return measured, is_complete


def _render(kernel: Kernel, source: Path, parameters: dict[str, Any]) -> int:
    """Runs the report's notebook, writes its page, and gives the exit status. A failure replaces no file."""
    executed = kernel.run(source, parameters)
    if executed.failure:
        raise BancError(executed.failure)
    from banc.report.page import write_page

    folder = find_project().resolve(executed.finding["folder"])
    executed.save(folder / "report.ipynb")
    write_page(executed.notebook, folder / "report.html")
    if (table := folder / "resultats.md").is_file():
        print(f"\n{table.read_text(encoding='utf-8')}")
    print(f"Report: {find_project().portable(folder / 'report.html')}")
    if executed.finding["status"]:
        print(f"banc: {executed.finding['message']}", file=sys.stderr)
    return int(executed.finding["status"])
