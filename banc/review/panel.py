"""The panel of `review.ipynb`. It opens on a queue that is blind to the model and to the automatic verdict."""

import base64
import html
import re
import unicodedata
from collections.abc import Callable
from time import monotonic
from typing import Any

import ipywidgets as widgets
import pandas as pd

from banc.errors import BancError
from banc.formats import clipped
from banc.grading.registry import rule_for
from banc.grading.rule import rubric
from banc.question import Question
from banc.report.display import inert
from banc.runs.reviews import save_review
from banc.runs.run import Run

DOUBLE_CLICK_S = 0.5
QUEUE, ALL, ANY_MODEL = "To review (blind)", "All answers", "Any model"
_VIEWS = {ALL: "id == id", "Right": "ok", "Wrong": "~ok", "No verdict": "ok.isna()", "Marked by me": "reviewed"}
_SAME = ["version", "answer"]  # rows that one mark covers
_HEIGHT = "max(14em, 100vh - 340px)"  # what JupyterLab and the buttons leave of the window
_MOST_CHARS = 200_000  # a browser stalls on a much longer text
# Short blocks show whole. The long ones share what is left of the height, and scroll.
_COLUMN = f"display:grid;grid-auto-rows:minmax(0,max-content);gap:8px;height:{_HEIGHT};flex:1;min-width:0"
_BLOCK = "overflow:auto;white-space:pre-wrap;line-height:1.4;padding:0 8px;border-left:3px solid #8893a055"


def review_queue(df: pd.DataFrame, sample: int = 40, seed: int = 0) -> pd.DataFrame:
    """Give the doubtful verdicts, then a random sample of the judged answers, then those that no judge graded."""
    rows = _markable(df)
    # Sorted first, so that the order says nothing of the models. Reviewed answers keep their place in the sample.
    rows = rows[rows["answer"] != ""].sort_values("doubtful", ascending=False).drop_duplicates(_SAME)
    rows = rows.sort_values(["id", "answer", "version"]).sample(frac=1, random_state=seed)
    is_open, is_graded = rows["judged"], rows["automatic_ok"].notna()
    queue = pd.concat([rows[rows["doubtful"]], rows[is_open & is_graded].head(sample), rows[is_open & ~is_graded]])
    return queue[~queue["reviewed"]].drop_duplicates(_SAME)


def _markable(df: pd.DataFrame) -> pd.DataFrame:
    return df[df["status"].isin(["answered", "truncated"]) & (df["ungraded"] != "budget")]


class Panel:
    """Shows one answer at a time, and saves each mark at once."""

    def __init__(self, run: Run, sample: int = 40, seed: int = 0) -> None:
        self._questions = {(question.prompt or "", question.id): question for question in run.questions}
        self._df = df = _markable(run.df).fillna({"prompt": ""})
        self._draw = sample, seed
        self._searched = (df["id"] + " " + df["categorie"] + " " + df["question"]).map(_searchable)
        self._history: list[Any] = []  # each row that was marked, as it was before
        self._typed: dict[Any, str] = {}  # notes by row, saved or not
        self._row: Any = None
        self._clicked_at = float("-inf")
        self.view = widgets.Dropdown(options=[QUEUE, *_VIEWS], layout={"width": "12em"})
        self.model = widgets.Dropdown(options=[ANY_MODEL, *df["model"].unique()], layout={"width": "20em"})
        self.search = widgets.Text(placeholder="Find a question: its id, category or words", layout={"flex": "1"})
        self.note = widgets.Text(placeholder="Note (optional)", layout={"flex": "1"})
        self.status = widgets.HTML()
        self.card = widgets.HTML(layout={"min_height": _HEIGHT})  # even when empty, or the page would jump
        self.buttons = {
            "Right": self._button("Right", lambda: self._mark(True), "success"),
            "Wrong": self._button("Wrong", lambda: self._mark(False), "danger"),
            "Unmark": self._button("Unmark", lambda: self._mark(None)),
            "Back": self._button("Back", lambda: self._show(self._place - 1)),
            "Skip": self._button("Skip", lambda: self._show(self._place + 1)),
            "Undo": self._button("Undo", self._undo),
        }
        for control in (self.view, self.model, self.search):
            control.observe(self._select, "value")
        # The buttons stand above the answer, so that they do not move with its length.
        bars = [self.view, self.model, self.search], [*self.buttons.values(), self.note]
        self.widget = widgets.VBox([*map(widgets.HBox, bars), self.status, self.card])
        self._select()

    def _select(self, change: Any = None) -> None:
        """List the answers that the three fields at the top select, and show the first."""
        if self.view.value == QUEUE and change:  # the queue takes no filter: one on the model would unblind it
            if change.owner is self.view:
                self.model.value, self.search.value = ANY_MODEL, ""
            elif change.new not in (ANY_MODEL, ""):
                self.view.value = ALL
        df, words = self._df, _searchable(self.search.value.strip())
        if self.view.value == QUEUE:
            rows = review_queue(df, *self._draw)
        else:
            is_id = df["id"].map(_searchable) == words
            rows = df[is_id if is_id.any() else self._searched.str.contains(words, regex=False)]
            rows = rows.query(_VIEWS[self.view.value], engine="python")
            rows = rows if self.model.value == ANY_MODEL else rows[rows["model"] == self.model.value]
        self._listed = list(rows.drop_duplicates(_SAME).index)
        self._show(0)

    def _mark(self, ok: bool | None) -> None:
        said = self._save(self._row, ok, self.note.value)
        self._history.append(self._row)
        self._show(self._place + (ok is not None), f"Saved: {said}")

    def _undo(self) -> None:
        row = self._history[-1]
        said = self._save(row, bool(row.ok) if row.reviewed else None, row.note)
        self._history.pop()
        self._show(self._listed.index(row.name) if row.name in self._listed else self._place, f"Undone: {said}")

    def _save(self, row: Any, ok: bool | None, note: str) -> str:
        """Save a mark, and say in words what was saved."""
        note = "" if ok is None else note.strip()
        save_review(self._questions[row.prompt, row.id], row.answer, ok, note)
        same = self._is_same(row)
        self._df.loc[same, "ok"] = self._df.loc[same, "automatic_ok"] if ok is None else ok
        self._df.loc[same, ["reviewed", "note"]] = ok is not None, note
        return f"for {row.id}, “{clipped(row.answer, 60)}” {'has no mark' if ok is None else f'is {_word(ok)}'}."

    def _is_same(self, row: Any) -> Any:
        return (self._df["version"] == row.version) & (self._df["answer"] == row.answer)

    def _show(self, place: int, said: str = "") -> None:
        if self._row is not None:
            self._typed[self._row.name] = self.note.value
        self._place, has_answer = place, place < len(self._listed)
        enabled = {"Back": place > 0, "Undo": self._history, "Unmark": False}
        if has_answer:
            self._row = row = self._df.loc[self._listed[place]]
            self._say(f"Answer {place + 1} of {len(self._listed):,}.", said)
            self.card.value = _card(self._questions[row.prompt, row.id], row, self._verdicts(row))
            self.note.value, enabled["Unmark"] = self._typed.get(row.name, row.note), row.reviewed
        else:
            self._row, self.card.value, self.note.value = None, "", ""
            self._say(
                "Nothing is left in this list." if place or self.view.value == QUEUE else "No answer matches.", said
            )
        for name, button in self.buttons.items():
            button.disabled = not enabled.get(name, has_answer)

    def _verdicts(self, row: Any) -> list[str]:
        own = [f"You marked it {_word(row.ok)}."] if row.reviewed else []
        if self.view.value == QUEUE:
            return own
        models = ", ".join(self._df.loc[self._is_same(row), "model"].unique())
        return [*own, f"Automatic: {_word(row.automatic_ok)}. {row.automatic_reason}", f"Given by {models}."]

    def _say(self, title: str, text: str) -> None:
        self.status.value = inert(f"<b>{title}</b> {html.escape(text)}")

    def _button(self, name: str, action: Callable[[], None], style: str = "") -> Any:
        def click(_: object) -> None:
            # So soon after another click, a mark would fall on an answer that nobody has read.
            is_hasty = name not in ("Back", "Skip") and monotonic() - self._clicked_at < DOUBLE_CLICK_S
            if is_hasty or button.disabled:  # a click may have left the browser before the button was greyed
                return
            try:
                action()
            except BancError as error:  # a widget would swallow it
                self._say("Not saved.", str(error))
            self._clicked_at = monotonic()

        button = widgets.Button(description=name, button_style=style, layout={"width": "6.5em"})
        button.on_click(click)
        return button


def _card(question: Question, row: Any, verdicts: list[str]) -> str:
    """Give an answer beside its question, as HTML in which all text stays text."""
    turns = (f"{'Assistant' if n % 2 else 'User'}: {turn}" for n, turn in enumerate(question.historique or []))
    sources = (
        f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}" for image in question.images
    )
    pictures = "".join(f'<img src="{source}" alt="The document" style="max-width:100%">' for source in sources)
    asked = [
        _block(f"Question {question.label}", question.question),
        _block("Earlier turns", "\n".join(turns)),
        _block(f"Document {', '.join(question.document_names)}", question.document_text or "", pictures),
    ]
    answered = [
        _block("Answer, cut off before its end" if row.status == "truncated" else "Answer", row.answer or "(empty)"),
        _block("Expected", rule_for(question.type).shown(question)),
        _block("Criteria", "\n".join(rubric(question)) if row.judged else ""),
        _block("Verdict", "\n".join(verdicts)),
    ]
    columns = "".join(f'<div style="{_COLUMN}">{"".join(blocks)}</div>' for blocks in (asked, answered))
    return inert(f'<div style="display:flex;gap:16px">{columns}</div>')


def _block(title: str, text: str, pictures: str = "") -> str:
    body = html.escape(clipped(text, _MOST_CHARS)) + pictures
    return body and f'<div style="{_BLOCK}"><b>{html.escape(title)}</b><div>{body}</div></div>'


def _searchable(text: str) -> str:
    """Give a text without its case, its accents and its apostrophes."""
    return re.sub("[\u0300-\u036f'‘’ʼ`]", "", unicodedata.normalize("NFKD", text.casefold()))


def _word(ok: Any) -> str:
    return "no verdict" if pd.isna(ok) else "right" if ok else "wrong"
