"""What all figures share: their style, their layout over a legend, and their numbers in the reader's language."""

import base64
import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter, ScalarFormatter

from banc.message import clipped
from banc.report.language import Language

_STYLE: Any = {
    "text.parse_math": False,  # `$` in a name is a dollar
    "text.hinting": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8893a0",
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # left to itself, matplotlib measures every label to place a title
    "grid.color": "#eceff2",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "font.size": 9.5,
}
_LEGEND_CHARS = 80  # on a line


def panels(
    titles: list[str], styles: dict[str, dict[str, Any]], across: int = 1, height_in: float = 1.8
) -> tuple[Figure, list[Axes]]:
    """Give a figure with a panel for each title, over a legend. `styles` are the arguments of `plot`, with a label."""
    plt.rcParams.update(_STYLE)
    names = [textwrap.fill(style["label"], _LEGEND_CHARS) for style in styles.values()]
    abreast = max(1, _LEGEND_CHARS // (max(map(len, names)) + 6))
    down, legend_in = math.ceil(len(titles) / across), 0.2 * math.ceil(len(names) / abreast) + 0.2
    total_in = height_in * down + 0.7 + legend_in
    figure = plt.figure(figsize=(7, total_in))
    # Set by hand: matplotlib's own layout takes a second for twelve panels.
    figure.subplots_adjust(0.09, (legend_in + 0.45) / total_in, 0.97, 1 - 0.3 / total_in, wspace=0.2, hspace=0.5)
    no_line: dict[str, Any] = {"linestyle": ""}
    marks = [Line2D([], [], **no_line | style) for style in styles.values()]
    figure.legend(marks, names, loc="lower center", ncols=abreast, frameon=False, fontsize=9, columnspacing=1)
    titles = [clipped(title, 66 // across) for title in titles]
    return figure, [figure.add_subplot(down, across, place, title=title) for place, title in enumerate(titles, 1)]


def as_png(figure: Figure, language: Language) -> str:
    """Close a figure, and give its picture in base64."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
                axis.set_major_formatter(lambda value, place: language.format_field(value, ",g"))
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a missing glyph would print a local path
        figure.savefig(image, format="png", dpi=160)
    plt.close(figure)
    return base64.b64encode(image.getvalue()).decode()
