"""A quality and latency test bench for language models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from banc.calls.client import Client as Client
    from banc.calls.reply import Reply as Reply
    from banc.cli.reporting import write_report as write_report
    from banc.errors import BancError as BancError
    from banc.grading.grader import grade as grade
    from banc.grading.grader import noter as noter
    from banc.grading.rule import Verdict as Verdict
    from banc.load import measure_load as measure_load
    from banc.question import Question as Question
    from banc.questions.load import load_questions as load_questions
    from banc.review import record_review as record_review
    from banc.run import Run as Run
    from banc.run import load_results as load_results
    from banc.run import open_run as open_run
    from banc.runs.measuring import measure as measure
    from banc.runs.rows import forget as forget
    from banc.stats import Comparison as Comparison
    from banc.stats import compare as compare
    from banc.stats import summarize as summarize

# Imported on first use, so that `banc --help` and `banc check` do not wait for pandas.
_MODULES = {
    "BancError": "errors",
    "Client": "calls.client",
    "Comparison": "stats",
    "Question": "question",
    "Reply": "calls.reply",
    "Run": "run",
    "Verdict": "grading.rule",
    "compare": "stats",
    "forget": "runs.rows",
    "grade": "grading.grader",
    "load_questions": "questions.load",
    "load_results": "run",
    "measure": "runs.measuring",
    "measure_load": "load",
    "noter": "grading.grader",
    "open_run": "run",
    "record_review": "review",
    "summarize": "stats",
    "write_report": "cli.reporting",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'banc' has no attribute {name!r}")
    return getattr(import_module(f"banc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
