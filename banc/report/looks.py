"""What all figures share: one colour and marker for each model, and labels that fit."""

import textwrap
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

PLOT_STYLE = {
    "text.parse_math": False,  # `$` in a name is a dollar
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "font.size": 9.5,
}
# Okabe and Ito's palette for the colour-blind, less its yellow. With 12 markers, a pair comes back after 84 models.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "d", (4, 1, 0))


def model_looks(summary: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Arguments for `plot`, dealt by name so that a change of rank changes none. Incomplete models are hollow."""
    looks = {}
    for index, (model, incomplete) in enumerate(sorted(zip(summary["model"], summary["incomplete"], strict=True))):
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        fill = "none" if incomplete else f"{colour}b0"  # see-through, so that a point never hides another
        looks[model] = {"color": colour, "marker": marker, "markerfacecolor": fill, "markersize": 8, "linestyle": ""}
    return looks


def label(text: str, width: int = 42) -> str:
    """On three lines at most, keeping the end, where names differ."""
    text = "".join(char if char.isprintable() else " " for char in text)
    lines = [line.replace("/ ", "/") for line in textwrap.wrap(text.replace("/", "/ "), width)]  # break after a slash
    return "\n".join(lines if len(lines) <= 3 else [lines[0], f"{lines[1]}…", text[-width:]])


def add_legend(figure: Figure, summary: pd.DataFrame, looks: dict[str, dict[str, Any]], shown: Collection[str]) -> None:
    """Under the plot and not beside the points, so that no two names overlap. The figure grows to hold it."""
    names = [
        label(model, 55) + (" (not measured)" if model not in shown else " (incomplete)" if incomplete else "")
        for model, incomplete in zip(summary["model"], summary["incomplete"], strict=True)
    ]
    lines = sum(name.count("\n") + 1 for name in names)
    figure.set_figheight(figure.get_figheight() + 0.1 * lines)
    handles = [Line2D([], [], **looks[model]) for model in summary["model"]]
    figure.legend(handles, names, loc="outside lower center", ncols=2, frameon=False)


def format_axes(axes: Axes, values: Iterable[float], ticks: int = 6) -> None:
    """An x axis from 0, or a logarithmic one when the values span more than thirtyfold."""
    known = [value for value in values if value > 0]
    if not known:
        axes.set_xticks([])
        axes.text(0.5, 0.5, "not measured", ha="center", color="grey", transform=axes.transAxes)
    elif max(known) > 30 * min(known):
        axes.set(xscale="log", xlim=(min(known) / 1.6, max(known) * 1.6))
        has_room = ticks > 3 and max(known) < 1000 * min(known)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if has_room else (1,), numticks=ticks + 1))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, 1.1 * max(known))
        axes.xaxis.set_major_locator(MaxNLocator(ticks))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
