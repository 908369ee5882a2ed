"""Shows paragraphs, tables and figures in a notebook. Text stays text: it gives no markup, link or formula."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import publish_display_data

from banc.errors import BancError
from banc.files import PathLike
from banc.project import Project, find_project
from banc.report import answers, protocol
from banc.report.language import UNKNOWN, find_language
from banc.report.page import inert, render
from banc.report.tables import title, written
from banc.report.wording import WordedDecision


class Page:
    """What a notebook shows, in the reader's language: `lang`, or else that of banc.toml, or else English."""

    def __init__(self, lang: str | None = None, project: PathLike | Project | None = None) -> None:
        self.language = find_language(lang, find_project(project))
        self._held: list[tuple[str, str]] | None = None  # what is shown within `folded`
        self._show(f"<style>{Path(__file__).with_name('outputs.css').read_text('utf-8')}</style>", "")

    def tr(self, sentence: str, plural: str | None = None, /, **holes: Any) -> str:
        """Translates a sentence of the shipped notebooks, and fills its holes. Any other stays as it is written."""
        return self.language.tr(sentence, plural, **holes)

    def say(self, *paragraphs: str, kind: str = "") -> None:
        """Shows paragraphs. `kind` may be "lead", "warning" or "aside"."""
        texts = [self.language.translated(text) for text in paragraphs if text]
        if texts:
            self._show("".join(f'<p class="{kind}">{html.escape(text)}</p>' for text in texts), "\n".join(texts))

    def heading(self, text: str, *paragraphs: str, level: int = 2) -> None:
        self._show(f"<h{level}>{html.escape(text)}</h{level}>", text)
        self.say(*paragraphs)

    def table(
        self,
        df: pd.DataFrame,
        columns: list[str] | dict[str, str] | None = None,
        kind: str = "figures",
        highlight: Any = None,
        most: int = 200,
    ) -> None:
        """Shows these columns, with their units and under their titles, which a dict may give.

        `kind` is "figures", "scores", "pairs" or "texts". `highlight` is the index of a row to stress.
        """
        texts = written(df.head(most), list(df.columns if columns is None else columns), self.language)
        notes = texts.pop("notes").tolist() if "notes" in texts else None  # they go under their line
        titles = [columns[name] if isinstance(columns, dict) else title(name, self.language) for name in texts.columns]
        self._show_table(texts.set_axis(titles, axis="columns"), len(df), kind, highlight=highlight, notes=notes)

    def matrix(self, cells: pd.DataFrame, shares: pd.DataFrame, most: int = 40) -> None:
        """Shows a table with its index. The larger a cell's share, from 0 to 1, the deeper its colour."""
        texts = cells.head(most).astype(object).fillna(UNKNOWN).astype(str)
        tints = (150 * shares.reindex_like(texts).astype(float).fillna(0)).round().astype(int)
        self._show_table(texts, len(cells), "matrix", tints=tints.to_numpy().tolist())

    def figure(self, figure: Any, alt: str) -> None:
        """Shows a matplotlib figure. `alt` says what it shows, to those who cannot see it."""
        from banc.report.plots import as_png  # a measure shows tables, and need not wait for matplotlib

        data = {"image/png": as_png(figure, self.language), "text/plain": alt}
        about = {"alt": alt, "width": round(110 * figure.get_figwidth())}
        publish_display_data(data, {"image/png": about})  # type: ignore[no-untyped-call]

    @contextmanager
    def folded(self, summary: str, is_open: bool = False) -> Iterator[None]:
        """Puts the paragraphs and the tables of a `with` block under a title, which a click opens."""
        outer, held = self._held, list[tuple[str, str]]()
        self._held = held
        try:
            yield
        finally:
            self._held = outer
        if held:
            body = "".join(markup for markup, _text in held)
            markup = f"<details{' open' if is_open else ''}><summary>{html.escape(summary)}</summary>{body}</details>"
            self._show(markup, "\n".join([summary, *(text for _markup, text in held)]))

    def section(self, name: str, decision: WordedDecision) -> None:
        """Shows a part of the report that banc lays out: "choice", "changes", "answers" or "conditions"."""
        match name:
            case "choice":
                self._show(render("decision.html.j2", self.language, decision=decision), decision.text)
            case "changes":
                self._show(*answers.changes(decision))
            case "answers":
                self._show(*answers.grid(decision))
            case "conditions":
                self.table(protocol.setups(decision), kind="texts")
                self.say(*protocol.conditions(decision))
            case _:
                raise BancError(f'There is no section {name!r}: use "choice", "changes", "answers" or "conditions".')

    def _show_table(
        self, texts: pd.DataFrame, count: int, kind: str, highlight: Any = None, notes: Any = None, tints: Any = None
    ) -> None:
        if texts.empty:
            return
        extras = {"highlight": highlight, "notes": notes, "tints": tints}
        markup = render("table.html.j2", self.language, table=texts, count=count, kind=kind, **extras)
        plain = texts.assign(notes=notes) if notes else texts
        self._show(markup, plain.to_csv(sep="\t", index=bool(tints), lineterminator="\n"))

    def _show(self, markup: str, text: str) -> None:
        if self._held is not None:
            self._held.append((markup, text))
        else:  # each output states its language, which is how the HTML page learns it
            data = {"text/html": inert(markup), "text/plain": text}
            publish_display_data(data, {"lang": self.language.code})  # type: ignore[no-untyped-call]
