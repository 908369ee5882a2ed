"""Notebook outputs in which text stays text: no markup, link or formula comes out of a question or an answer."""

import base64
import html
import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.display import publish_display_data

from banc.files import digest
from banc.formats import UNKNOWN
from banc.language import _, current_language

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
    from pandas.io.formats.style import Styler

STYLE = Path(__file__).with_name("outputs.css")
MAX_ROWS = 200
_UNBROKEN_CHARS = 20  # a name or a figure


def use_style() -> None:
    """Give Jupyter the look that these outputs have in the rendered page."""
    publish(f"<style>{STYLE.read_text('utf-8')}</style>", "")


def say(*paragraphs: str, kind: str = "") -> None:
    """`kind` may be "lead", "warning" or "aside"."""
    if shown := list(filter(None, paragraphs)):
        publish("".join(f'<p class="{kind}">{html.escape(text)}</p>' for text in shown), "\n".join(shown))


def heading(title: str, level: int = 2) -> None:
    publish(f"<h{level}>{html.escape(title)}</h{level}>", title)


def preformatted(text: str) -> None:
    publish(f'<pre style="white-space:pre-wrap">{html.escape(text)}</pre>', text)


def styled(table: "DataFrame", formats: Any = None) -> "Styler":
    """A Styler that escapes all text. `formats` is a function that writes a number, or one for each column.

    The index is shown when it has a name.
    """
    style = table.style.format(formats, na_rep=UNKNOWN, escape="html").set_uuid(digest(table.to_csv())[:8])
    for axis in (0, 1):
        style.format_index(escape="html", axis=axis)
    for place, (_name, values) in enumerate(table.items()):
        texts, rules = [str(value) for value in values.tolist()], list[Any]()
        is_short = values.dtype.kind in "iufM" or max(map(len, texts), default=0) <= _UNBROKEN_CHARS
        if is_short:
            rules.append({"selector": f"td.col{place}", "props": "white-space: nowrap;"})
        if values.dtype.kind in "iufM" or (
            place and is_short and any(text[:1] in "+-0123456789" for text in texts if text)
        ):
            rules.append({"selector": f".col{place}", "props": "text-align: right;"})
        style.set_table_styles(rules, overwrite=False)
    return style.hide(names=True).hide(axis=1, names=True) if table.index.name else style.hide()


def show(table: "DataFrame | Styler", kind: str = "", folded: str = "") -> None:
    """`kind` may be "matrix" or "scores". With `folded`, the table opens on a click on that title."""
    style: Any = table if hasattr(table, "set_uuid") else styled(table)  # type: ignore[arg-type]
    if style.data.empty:
        return
    markup = f'<div class="table {kind}">{style.to_html(max_rows=MAX_ROWS)}</div>'
    if len(style.data) > MAX_ROWS:
        more = _("These are the first {shown} of {count:,} rows.", shown=MAX_ROWS, count=len(style.data))
        markup += f'<p class="aside">{more}</p>'
    if folded:
        markup = f"<details><summary>{html.escape(folded)}</summary>{markup}</details>"
    publish(markup, style.data.head(MAX_ROWS).to_csv(sep="\t", index=bool(style.index.name), lineterminator="\n"))


def show_figure(figure: "Figure", alt: str) -> None:
    """`alt` says what the figure shows, to those who cannot see it."""
    import matplotlib.pyplot as plt

    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it would print a local path
        figure.savefig(image, format="png", dpi=160)
    plt.close(figure)
    about = {"alt": alt, "width": round(110 * figure.get_figwidth())}
    _output({"image/png": base64.b64encode(image.getvalue()).decode(), "text/plain": alt}, {"image/png": about})


def inert(markup: str) -> str:
    """Jupyter leaves `$…$` alone in these classes, and makes no link of an address."""
    return f'<div class="banc tex2jax_ignore mathjax_ignore">{markup}</div>'


def publish(markup: str, text: str) -> None:
    _output({"text/html": inert(markup), "text/plain": text}, {})


def _output(data: dict[str, str], metadata: dict[str, Any]) -> None:
    """Each output says its language, which is how the page learns it."""
    publish_display_data(data, metadata | {"lang": current_language()})  # type: ignore[no-untyped-call]
