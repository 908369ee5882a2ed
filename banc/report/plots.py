"""What all figures share: their style, a colour and a marker for each model, their axes and their legend."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import publish_display_data
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from banc.language import _, clipped, filled

STYLE = {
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
_COLOURS = ("#0072b2", "#c55300", "#008561", "#b0578a", "#9a6c00", "#6a4fc4", "#333333", "#c2182b")
_MARKERS = "os^DvPX"  # so that no model is told by its colour alone, as on a grey print
_LEGEND_CHARS = 80  # on a line


def model_styles(ranking: Any) -> dict[str, dict[str, Any]]:
    """Give the arguments of `plot` for each model. They are dealt by name, so that a change of rank changes none."""
    dealt = dict(zip(sorted(ranking.model), zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    return {
        row.model: {
            "color": dealt[row.model][0],
            "marker": dealt[row.model][1],
            "fillstyle": "none" if row.incomplete else "full",
            "label": _("{model} (as declared)", model=row.model) if row.imported else row.model,
        }
        for row in ranking.itertuples()
    }


def panels(titles: list[str], styles: dict[str, Any], across: int = 1, height_in: float = 1.8) -> tuple[Figure, Any]:
    """Give a figure with a panel for each title, over a legend that names each model whole."""
    names = [textwrap.fill(style["label"], _LEGEND_CHARS) for style in styles.values()]
    abreast = _LEGEND_CHARS // (max(map(len, names)) + 6) or 1
    down, legend_in = math.ceil(len(titles) / across), 0.2 * math.ceil(len(names) / abreast) + 0.2
    figure = plt.figure(figsize=(7, total_in := height_in * down + 0.7 + legend_in))
    # Set by hand: matplotlib's own layout takes a second for twelve panels.
    figure.subplots_adjust(0.09, (legend_in + 0.45) / total_in, 0.97, 1 - 0.3 / total_in, wspace=0.2, hspace=0.5)
    marks = [Line2D([], [], linestyle="", **style) for style in styles.values()]
    figure.legend(marks, names, loc="lower center", ncols=abreast, frameon=False, fontsize=9, columnspacing=1)
    titles = [clipped(title, 66 // across) for title in titles]
    return figure, [figure.add_subplot(down, across, place, title=title) for place, title in enumerate(titles, 1)]


def fit_axes(axes: Any, values: Iterable[float], lowest_score: float, x_title: str) -> str:
    """Fit the axes to scores in percent and to x values. Gives the x title, which says if its scale is logarithmic."""
    bottom = 50 if lowest_score >= 0.5 else 0
    axes.set(ylim=(bottom - 5, 105), yticks=range(bottom, 101, 10 if bottom else 25))
    known = [value for value in values if value > 0] or [1]
    if max(known) > 30 * min(known):
        least = 10 ** math.floor(math.log10(max(min(known), max(known) / 1000)))
        axes.set_xscale("symlog", linthresh=least, linscale=0.5)
        axes.set_xlim(-0.2 * least, 2 * max(known))
        axes.xaxis.set_minor_locator(NullLocator())
        x_title = _("{axis}, on a logarithmic scale", axis=x_title)
    else:
        axes.set_xlim(-0.03 * max(known), 1.12 * max(known))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(write_tick)
    return x_title


def write_tick(value: float, place: float) -> str:
    return filled("{value:,g}", value=value)


def show_figure(figure: Figure, alt: str) -> None:
    """Show a figure. `alt` says what it shows, to those who cannot see it."""
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # a missing glyph would print a local path
        figure.savefig(image, format="png", dpi=160)
    plt.close(figure)
    data = {"image/png": base64.b64encode(image.getvalue()).decode(), "text/plain": alt}
    about = {"alt": alt, "width": round(110 * figure.get_figwidth())}
    publish_display_data(data, {"image/png": about})  # type: ignore[no-untyped-call]
