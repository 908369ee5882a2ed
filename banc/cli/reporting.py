"""`banc report` and `banc.write_report`: run the report's notebook, and write its page."""

import os
import sys
from pathlib import Path
from typing import Any

from banc.cli.kernel import Kernel
from banc.cli.notebooks import notebook_path
from banc.errors import BancError
from banc.files import PathLike
from banc.options import ReportOptions, from_texts, refuse_unknown
from banc.project import Project, find_project


def report(**flags: Any) -> int:
    _page, status = _report(find_project(), flags)
    return status


def write_report(folder: PathLike | None = None, **options: Any) -> Path:
    """Does what `banc report` does, with the same options, and gives the path of the page. It makes no call.

    The page is written even when a limit is not met; `open_run(folder).decide(…).status` tells a program so.
    """
    refuse_unknown(options, ReportOptions)
    project = find_project(options.pop("project", None))
    page, _status = _report(project, options | ({"folder": folder} if folder else {}))
    return page


def _report(project: Project, flags: dict[str, Any]) -> tuple[Path, int]:
    flags = checked_flags(project, flags)
    source = notebook_path(project, "report.ipynb")
    with Kernel(project) as kernel:
        return render(project, kernel, source, flags)


def checked_flags(project: Project, flags: dict[str, Any]) -> dict[str, Any]:
    """Gives the options as plain values, with paths from the project's folder, since a shared notebook saves them."""
    flags = from_texts(flags, ReportOptions)
    if not isinstance(flags.get("questions"), str | os.PathLike | None):
        raise BancError("questions: a report takes the name of a file or of a table. Leave it out to keep the run's.")
    options = ReportOptions(**flags)
    options.folder = options.folder and project.portable(project.resolve(options.folder))
    options.questions = saved_name(project, options.questions)
    options.baseline = options.baseline and [project.portable(project.resolve(name)) for name in options.baseline]
    if "baseline" in flags and not options.baseline:
        options.baseline = ["none"]
    return {name: getattr(options, name) for name in flags}


def saved_name(project: Project, questions: PathLike | None) -> str | None:
    """Gives a table's name, or the file's path from the project's folder."""
    if not questions:
        return None
    if questions in project.setting("questions"):
        return str(questions)
    return project.portable(project.resolve(questions))


def render(project: Project, kernel: Kernel, source: Path, flags: dict[str, Any]) -> tuple[Path, int]:
    """Runs the report's notebook, writes its page, and gives its path and the exit status."""
    executed = kernel.run(source, flags)
    told = executed.told
    if told.get("recalled"):
        options = ", ".join(f"{name} = {value}" for name, value in told["recalled"].items())
        print(f"As in this run's last report: {options}. To drop an option, give it the value none.")
    if executed.failure:
        raise BancError(executed.failure)
    from banc.report.page import write_page  # half a second that `banc run` need not wait for before its first call

    folder = project.resolve(told["folder"])
    executed.save(folder / "report.ipynb")
    write_page(executed.notebook, folder / "report.html")
    if (folder / "resultats.md").is_file():
        print("\n" + (folder / "resultats.md").read_text(encoding="utf-8"))
    for sentence in told.get("said", []):
        print(sentence)
    print(f"Report: {project.portable(folder / 'report.html')}")
    if told["status"]:
        print(f"banc: {told['cause']}", file=sys.stderr)
    return folder / "report.html", int(told["status"])
