"""The panel of `review.ipynb`. It opens on a queue that is blind to the model and to the automatic verdict."""

import html
from collections.abc import Callable
from time import monotonic
from typing import Any

import ipywidgets as widgets
import pandas as pd

from banc.errors import BancError
from banc.formats import clipped
from banc.report.display import inert
from banc.review.card import HEIGHT, card
from banc.runs.reviews import save_review
from banc.runs.run import Run

DOUBLE_CLICK_S = 0.5
QUEUE, ALL, ANY_MODEL = "To review (blind)", "All answers", "Any model"
_VIEWS: dict[str, Callable[[pd.DataFrame], Any]] = {
    ALL: lambda df: df.index,
    "Right": lambda df: df["ok"],
    "Wrong": lambda df: ~df["ok"],
    "No verdict": lambda df: df["ok"].isna(),
    "Marked by me": lambda df: df["reviewed"],
}
_SAME = ["version", "answer"]  # rows that one mark covers


def review_queue(df: pd.DataFrame, sample: int = 40, seed: int = 0) -> pd.DataFrame:
    """Doubtful verdicts, then a random sample of the answers to open questions, then those that no judge graded."""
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
    """Each click is saved at once."""

    def __init__(self, run: Run, sample: int = 40, seed: int = 0) -> None:
        self._questions = {(question.prompt or "", question.id): question for question in run.questions}
        self._df, self._draw = _markable(run.df).fillna({"prompt": ""}), (sample, seed)
        self._history: list[tuple[Any, bool | None, str]] = []  # each row marked, with its earlier mark and note
        self._last_click: tuple[str, float] = ("", 0.0)
        self.view = widgets.Dropdown(options=[QUEUE, *_VIEWS], layout={"width": "12em"})
        self.model = widgets.Dropdown(options=[ANY_MODEL, *self._df["model"].unique()], layout={"width": "20em"})
        self.search = widgets.Text(placeholder="Find a question: its id, or some of its words", layout={"flex": "1"})
        self.note = widgets.Text(placeholder="Note (optional)", layout={"flex": "1"})
        self.status = widgets.HTML()
        self.card = widgets.HTML(layout={"min_height": HEIGHT})  # even when empty, or the page would jump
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
        if self.view.value == QUEUE and change:  # the queue takes no filter: one on the model would unblind it
            if change.owner is self.view:
                self.model.value, self.search.value = ANY_MODEL, ""
            elif change.new not in (ANY_MODEL, ""):
                self.view.value = ALL
        df, words = self._df, self.search.value.strip().casefold()
        if self.view.value == QUEUE:
            rows = review_queue(df, *self._draw)
        else:
            rows = df.loc[_VIEWS[self.view.value](df)]
            rows = rows if self.model.value == ANY_MODEL else rows[rows["model"] == self.model.value]
            if words in set(df["id"].str.casefold()):
                rows = rows[rows["id"].str.casefold() == words]
            else:
                rows = rows[(rows["id"] + " " + rows["question"]).str.casefold().str.contains(words, regex=False)]
        self._listed = list(rows.drop_duplicates(_SAME).index)
        self._show(0)

    def _mark(self, ok: bool | None) -> None:
        row = self._df.loc[self._listed[self._place]]
        said = self._save(row, ok, self.note.value)
        self._history.append((row, bool(row.ok) if row.reviewed else None, row.note))
        self._show(self._place + (ok is not None), f"Saved: {said}")

    def _undo(self) -> None:
        row, said = self._history[-1][0], self._save(*self._history[-1])
        self._history.pop()
        self._show(self._listed.index(row.name) if row.name in self._listed else self._place, f"Undone: {said}")

    def _save(self, row: Any, ok: bool | None, note: str) -> str:
        """Gives what was saved, in words."""
        note = "" if ok is None else note.strip()
        save_review(self._questions[row.prompt, row.id], row.answer, ok, note)
        same = self._same_as(row).index
        self._df.loc[same, "ok"] = self._df.loc[same, "automatic_ok"] if ok is None else ok
        self._df.loc[same, ["reviewed", "note"]] = ok is not None, note
        return f"for {row.id}, “{clipped(row.answer, 60)}” {'has no mark' if ok is None else f'is {_word(ok)}'}."

    def _same_as(self, row: Any) -> pd.DataFrame:
        is_same: pd.Series[bool] = (self._df["version"] == row.version) & (self._df["answer"] == row.answer)
        return self._df[is_same]

    def _show(self, place: int, said: str = "") -> None:
        self._place, is_past_end = place, place == len(self._listed)
        row: Any = None if is_past_end else self._df.loc[self._listed[place]]
        if not is_past_end:
            title = f"Answer {place + 1} of {len(self._listed):,}."
        elif self._listed or self.view.value == QUEUE:
            title = "Nothing is left in this list."
        else:
            title = "No answer matches."
        self._say(title, said)
        self.card.value = "" if is_past_end else card(self._questions[row.prompt, row.id], row, self._verdicts(row))
        self.note.value, self.note.disabled = "" if is_past_end else row.note, is_past_end
        enabled = {"Back": place > 0, "Undo": self._history, "Unmark": not is_past_end and row.reviewed}
        for name, button in self.buttons.items():
            button.disabled = not enabled.get(name, not is_past_end)

    def _verdicts(self, row: Any) -> list[str]:
        own = [f"You marked it {_word(row.ok)}."] if row.reviewed else []
        if self.view.value == QUEUE:
            return own
        models = ", ".join(self._same_as(row)["model"].unique())
        return [*own, f"Automatic: {_word(row.automatic_ok)}. {row.automatic_reason}", f"Given by {models}."]

    def _say(self, title: str, text: str) -> None:
        self.status.value = inert(f"<b>{title}</b> {html.escape(text)}")

    def _button(self, name: str, action: Callable[[], None], style: str = "") -> Any:
        def click(_: object) -> None:
            last_name, last_at = self._last_click
            if name == last_name and name not in ("Back", "Skip") and monotonic() - last_at < DOUBLE_CLICK_S:
                return
            try:
                if not button.disabled:  # a click may have left the browser before the button was greyed
                    action()
            except BancError as error:  # a widget would swallow it
                self._say("Not saved.", str(error))
            self._last_click = name, monotonic()

        button = widgets.Button(description=name, button_style=style, layout={"width": "6.5em"})
        button.on_click(click)
        return button


def _word(ok: Any) -> str:
    return "no verdict" if pd.isna(ok) else "right" if ok else "wrong"
