"""Notebook outputs in which text stays text: no markup, link or formula comes out of a question or an answer."""

import base64
import html
import io
import warnings
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import publish_display_data
from matplotlib.figure import Figure

MAX_ROWS = 200
_CELL_STYLE = "text-align:left;vertical-align:top"
_SHORT_CHARS = 14  # a figure or a date, which is not to be broken


def say(*paragraphs: str, lead: bool = False) -> None:
    style = ' style="font-size:1.15em;border-left:4px solid #0072b2;padding-left:0.8em"' * lead
    _publish("".join(f"<p{style}>{html.escape(text)}</p>" for text in paragraphs), "\n".join(paragraphs))


def heading(title: str) -> None:
    _publish(f"<h2>{html.escape(title)}</h2>", title)


def preformatted(text: str) -> None:
    _publish(f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>', text)


def show(table: pd.DataFrame) -> None:
    if not table.empty:
        _publish(_table_html(table), _table_text(table))


def fold(title: str, table: pd.DataFrame) -> None:
    """A table that opens on a click, and says how many rows it holds."""
    if table.empty:
        say(f"{title} (none)")
        return
    title = f"{title} ({len(table):,})"
    markup = f"<details><summary>{html.escape(title)}</summary>{_table_html(table)}</details>"
    _publish(markup, f"{title}\n{_table_text(table)}")


def show_figure(figure: Figure, alt: str) -> None:
    """`alt` says what the figure shows, to those who cannot see it."""
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it would print a local path
        figure.savefig(image, format="png", dpi=150, bbox_inches="tight")
    plt.close(figure)
    about = {"alt": alt, "width": round(100 * figure.get_figwidth())}
    _output({"image/png": base64.b64encode(image.getvalue()).decode(), "text/plain": alt}, {"image/png": about})


def inert(markup: str) -> str:
    """Jupyter leaves `$…$` alone in these classes, and makes no link of an address."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{markup}</div>'


def _table_html(table: pd.DataFrame) -> str:
    head = "".join(f'<th style="{_CELL_STYLE}">{html.escape(str(name))}</th>' for name in table.columns)
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.head(MAX_ROWS).itertuples(index=False))
    more = f"<p>The first {MAX_ROWS} of {len(table):,} rows; resultats.xlsx holds every answer.</p>"
    return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>{more * (len(table) > MAX_ROWS)}"


def _cell(value: Any) -> str:
    text = str(value)
    wrap = (
        "white-space:nowrap"
        if len(text) <= _SHORT_CHARS
        else "white-space:pre-wrap;overflow-wrap:anywhere;min-width:9em"
    )
    return f'<td style="{_CELL_STYLE};{wrap}">{html.escape(text)}</td>'


def _table_text(table: pd.DataFrame) -> str:
    return table.head(MAX_ROWS).to_csv(sep="\t", index=False, lineterminator="\n")


def _publish(markup: str, text: str) -> None:
    _output({"text/html": inert(markup), "text/plain": text}, {})


def _output(data: dict[str, str], metadata: dict[str, Any]) -> None:
    publish_display_data(data, metadata)  # type: ignore[no-untyped-call]
