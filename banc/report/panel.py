"""The panel of `review.ipynb`, in which a person gives her own verdicts."""

import html
import re
from collections.abc import Callable
from time import monotonic
from typing import Any

import ipywidgets as widgets
import pandas as pd

from banc.errors import BancError
from banc.grading.registry import rule_for
from banc.grading.rule import rubric
from banc.grading.typography import folded
from banc.message import clipped
from banc.question import Question
from banc.report.answers import asked_questions
from banc.report.language import Language, find_language
from banc.report.page import inert
from banc.runs.results import Run
from banc.runs.reviews import save_review

DOUBLE_CLICK_S = 0.5
_VIEWS = {  # messages
    "queue": "To review (blind)",
    "all": "All answers",
    "right": "Right answers",
    "wrong": "Wrong answers",
    "ungraded": "No verdict",
    "marked": "Marked by me",
}
_BUTTONS = {  # messages
    "right": "Right",
    "wrong": "Wrong",
    "unmark": "Unmark",
    "back": "Back",
    "skip": "Skip",
    "undo": "Undo",
}
_FILTERS = {"right": "ok", "wrong": "~ok", "ungraded": "ok.isna()", "marked": "reviewed"}
_COLOURS = {"right": "success", "wrong": "danger"}
_SAME = ["version", "answer"]  # rows that one mark covers
_HEIGHT = "max(14em, 100vh - 340px)"  # what JupyterLab and the buttons leave of the window
_MOST_CHARS = 200_000  # a browser stalls on a much longer text
# Short blocks show whole. The long ones share what is left of the height, and scroll.
_COLUMN = f"display:grid;grid-auto-rows:minmax(0,max-content);gap:8px;height:{_HEIGHT};flex:1;min-width:0"
_BLOCK = "overflow:auto;white-space:pre-wrap;line-height:1.4;padding:0 8px;border-left:3px solid #8893a055"


def review_panel(run: Run, sample: int = 40, seed: int = 0, lang: str | None = None) -> Any:
    """Give the widget that shows the run's answers one at a time, in `lang` or else the language of banc.toml."""
    return Panel(run, sample, seed, lang).widget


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
    """Shows one answer at a time, and saves each mark at once. Its queue hides the model and the verdict."""

    def __init__(self, run: Run, sample: int = 40, seed: int = 0, lang: str | None = None) -> None:
        self._questions, self._project = asked_questions(run), run.project
        self._language = find_language(lang, run.project)
        self._df = df = _markable(run.df).copy()
        self._draw = sample, seed
        self._searched = (df["id"] + " " + df["categorie"] + " " + df["question"]).map(_searchable)
        self._history: list[Any] = []  # each row that was marked, as it was before
        self._typed: dict[Any, str] = {}  # by row, the notes that wait for a mark
        self._row: Any = None  # as it was when it was shown
        self._clicked_at = float("-inf")

        tr = self._language.tr
        views = [(tr(label), view) for view, label in _VIEWS.items()]
        models = [(tr("Any model"), ""), *((model, model) for model in df["model"].unique())]
        self.view = widgets.Dropdown(options=views, layout={"width": "14em"})
        self.model = widgets.Dropdown(options=models, layout={"width": "20em"})
        self.search = widgets.Text(placeholder=tr("Find a question: its id, category or words"), layout={"flex": "1"})
        self.note = widgets.Text(placeholder=tr("Note (optional)"), continuous_update=False, layout={"flex": "1"})
        self.status = widgets.HTML()
        self.card = widgets.HTML(layout={"min_height": _HEIGHT})  # even when empty, or the page would jump
        actions = {
            "right": lambda: self._mark(True),
            "wrong": lambda: self._mark(False),
            "unmark": lambda: self._mark(None),
            "back": lambda: self._show(self._place - 1),
            "skip": lambda: self._show(self._place + 1),
            "undo": self._undo,
        }
        self.buttons = {name: self._button(name, action) for name, action in actions.items()}
        for control in (self.view, self.model, self.search):
            control.observe(self._select, "value")
        self.note.observe(lambda change: self._attempt(self._keep_note), "value")
        # The buttons stand above the answer, so that they do not move with its length.
        bars = [self.view, self.model, self.search], [*self.buttons.values(), self.note]
        self.widget = widgets.VBox([*map(widgets.HBox, bars), self.status, self.card])
        self._select()

    def _select(self, change: Any = None) -> None:
        """List the answers that the three fields at the top select, and show the first."""
        if self.view.value == "queue" and change:  # the queue takes no filter: one on the model would unblind it
            if change.owner is self.view:
                self.model.value, self.search.value = "", ""
            elif change.new:
                self.view.value = "all"
        df, words = self._df, _searchable(self.search.value)
        if self.view.value == "queue":
            rows = review_queue(df, *self._draw)
        else:
            is_id = df["id"].map(_searchable) == words
            rows = df[is_id if is_id.any() else self._searched.str.contains(words, regex=False)]
            if self.view.value in _FILTERS:
                rows = rows.query(_FILTERS[self.view.value], engine="python")
            rows = rows[rows["model"] == self.model.value] if self.model.value else rows
        self._listed = list(rows.drop_duplicates(_SAME).index)
        self._show(0)

    def _mark(self, ok: bool | None) -> None:
        said = self._save(self._row, ok, self.note.value)
        self._history.append(self._row)
        self._show(self._place if ok is None else self._place + 1, self._language.tr("Saved: {mark}", mark=said))

    def _undo(self) -> None:
        row = self._history[-1]
        said = self._save(row, bool(row.ok) if row.reviewed else None, row.note)
        self._history.pop()
        place = self._listed.index(row.name) if row.name in self._listed else self._place
        self._show(place, self._language.tr("Undone: {mark}", mark=said))

    def _keep_note(self) -> None:
        """Save a marked answer's note as soon as she leaves the field. Any other note waits for its mark."""
        if self._row is None:
            return
        row = self._df.loc[self._row.name]
        if not row.reviewed:
            self._typed[row.name] = self.note.value
        elif self.note.value.strip() != row.note.strip():
            self._save(row, bool(row.ok), self.note.value)
            self._say(self._position(), self._language.tr("The note is saved."))

    def _save(self, row: Any, ok: bool | None, note: str) -> str:
        """Save a mark, and say in words what was saved."""
        note = "" if ok is None else note.strip()
        save_review(self._project, self._questions[row.contender, row.id], row.answer, ok, note)
        same = self._is_same(row)
        self._df.loc[same, "ok"] = self._df.loc[same, "automatic_ok"] if ok is None else ok
        self._df.loc[same, ["reviewed", "note"]] = ok is not None, note
        tr, about = self._language.tr, {"id": row.id, "answer": clipped(row.answer, 60)}
        if ok is None:
            return tr("for {id}, “{answer}” has no mark.", **about)
        return tr("for {id}, “{answer}” is {verdict}.", verdict=self._word(ok), **about)

    def _is_same(self, row: Any) -> Any:
        return (self._df["version"] == row.version) & (self._df["answer"] == row.answer)

    def _show(self, place: int, said: str = "") -> None:
        self._place, has_answer = place, place < len(self._listed)
        enabled = {"back": place > 0, "undo": bool(self._history), "unmark": False}
        if has_answer:
            self._row = row = self._df.loc[self._listed[place]]
            self.card.value = _card(self._questions[row.contender, row.id], row, self._verdicts(row), self._language)
            self.note.value = row.note if row.reviewed else self._typed.get(row.name, "")
            enabled["unmark"] = row.reviewed
        else:
            self._row, self.card.value, self.note.value = None, "", ""
        self._say(self._position(), said)
        for name, button in self.buttons.items():
            button.disabled = not enabled.get(name, has_answer)

    def _position(self) -> str:
        tr = self._language.tr
        if self._row is not None:
            return tr("Answer {place:,} of {count:,}.", place=self._place + 1, count=len(self._listed))
        is_done = self._place > 0 or self.view.value == "queue"
        return tr("Nothing is left in this list.") if is_done else tr("No answer matches.")

    def _verdicts(self, row: Any) -> list[str]:
        tr = self._language.tr
        own = [tr("You marked it {verdict}.", verdict=self._word(row.ok))] if row.reviewed else []
        if self.view.value == "queue":
            return own
        return [
            *own,
            tr("Automatic: {verdict}. {reason}", verdict=self._word(row.automatic_ok), reason=row.automatic_reason),
            tr("Given by {models}.", models=list(self._df.loc[self._is_same(row), "model"].unique())),
        ]

    def _word(self, ok: Any) -> str:
        tr = self._language.tr
        if pd.isna(ok):
            return tr("no verdict")
        return tr("right") if ok else tr("wrong")

    def _say(self, title: str, text: str) -> None:
        self.status.value = inert(f"<b>{html.escape(title)}</b> {html.escape(text)}")

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except BancError as error:  # a widget would swallow it
            self._say(self._language.tr("Not saved."), str(error))

    def _button(self, name: str, action: Callable[[], None]) -> Any:
        def click(_button: object) -> None:
            # So soon after another click, a mark would fall on an answer that nobody has read.
            is_hasty = name not in ("back", "skip") and monotonic() - self._clicked_at < DOUBLE_CLICK_S
            if is_hasty or button.disabled:  # a click may have left the browser before the button was greyed
                return
            self._attempt(action)
            self._clicked_at = monotonic()

        label = self._language.tr(_BUTTONS[name])
        button = widgets.Button(description=label, button_style=_COLOURS.get(name, ""), layout={"width": "6.5em"})
        button.on_click(click)
        return button


def _card(question: Question, row: Any, verdicts: list[str], language: Language) -> str:
    """Give an answer beside its question, as HTML in which all text stays text."""
    tr = language.tr
    speakers = tr("User:"), tr("Assistant:")
    turns = (f"{speakers[place % 2]} {turn}" for place, turn in enumerate(question.historique or []))
    alt = html.escape(tr("The document"))
    pictures = "".join(f'<img src="{image.url}" alt="{alt}" style="max-width:100%">' for image in question.images)
    asked = [
        _block(f"{tr('Question')} {question.label}", question.question),
        _block(tr("Earlier turns"), "\n".join(turns)),
        _block(f"{tr('Document')} {', '.join(question.document_names)}", question.document_text or "", pictures),
    ]
    answer_title = tr("Answer, cut off before its end") if row.status == "truncated" else tr("Answer")
    answered = [
        _block(answer_title, row.answer or tr("(empty)")),
        _block(tr("Expected answer"), language.translated(rule_for(question.type).shown(question))),
        _block(tr("Criteria"), "\n".join(rubric(question)) if rule_for(question.type).needs_judge else ""),
        _block(tr("Verdict"), "\n".join(verdicts)),
    ]
    columns = "".join(f'<div style="{_COLUMN}">{"".join(blocks)}</div>' for blocks in (asked, answered))
    return inert(f'<div style="display:flex;gap:16px">{columns}</div>')


def _block(title: str, text: str, pictures: str = "") -> str:
    body = html.escape(clipped(text, _MOST_CHARS)) + pictures
    return f'<div style="{_BLOCK}"><b>{html.escape(title)}</b><div>{body}</div></div>' if body else ""


def _searchable(text: str) -> str:
    """Give a text without its case, its accents and its apostrophes."""
    return re.sub("['‘’ʼ`]", "", folded(text))
