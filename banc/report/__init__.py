"""What the shipped notebooks use beside `banc` itself. These names are documented, and every release keeps them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from banc.notebook import clear_parameters as clear_parameters
    from banc.notebook import finish as finish
    from banc.notebook import read_parameters as read_parameters
    from banc.report.display import Page as Page
    from banc.report.exports import export as export
    from banc.report.panel import review_panel as review_panel
    from banc.report.plots import panels as panels
    from banc.report.wording import decide as decide
    from banc.runs.measuring import run_measure as measure  # noqa: F401
    from banc.stats import scores as scores
    from banc.stats import timed as timed

# Imported on first use, so that a measure does not wait for matplotlib, nor the command for pandas.
_PLACES = {
    "Page": "report.display.Page",
    "clear_parameters": "notebook.clear_parameters",
    "decide": "report.wording.decide",
    "export": "report.exports.export",
    "finish": "notebook.finish",
    "measure": "runs.measuring.run_measure",
    "panels": "report.plots.panels",
    "read_parameters": "notebook.read_parameters",
    "review_panel": "report.panel.review_panel",
    "scores": "stats.scores",
    "timed": "stats.timed",
}
__all__ = list(_PLACES)


def __getattr__(name: str) -> Any:
    if name not in _PLACES:
        raise AttributeError(f"module 'banc.report' has no attribute {name!r}")
    module, _dot, attribute = _PLACES[name].rpartition(".")
    return getattr(import_module(f"banc.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
