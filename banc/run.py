"""Opens a run from Python. It makes no call, and changes no file."""

from typing import Any

import pandas as pd

import banc.report
from banc.files import PathLike
from banc.options import ReportOptions, refuse_unknown
from banc.project import find_project
from banc.runs import results


class Run(results.Run):
    """A run's answers, graded: `df`, `questions`, `origin`, `warnings`, and `decide`."""

    def decide(self, df: pd.DataFrame | None = None, **options: Any) -> Any:
        """Gives the ranking, the choice and the exit status, for these rows and the options of the report."""
        refuse_unknown(options, ReportOptions)
        return banc.report.decide(self, df, ReportOptions(**options))


def open_run(
    folder: PathLike | None = None, questions: Any = None, *, as_measured: bool = False, project: PathLike | None = None
) -> Run:
    """Grades the stored answers against the questions as they are now, at today's prices, or else `as_measured`."""
    return Run(**vars(results.read_run(find_project(project), folder, questions, as_measured)))


def load_results(
    folder: PathLike | None = None, questions: Any = None, *, project: PathLike | None = None
) -> pd.DataFrame:
    """Gives a row for each model, question and repeat, graded against the questions as they are now."""
    run = open_run(folder, questions, project=project)
    if run.uses_copy:
        print(run.origin)
    for warning in run.warnings:
        print(warning)
    return run.df
