"""A person's own verdicts: recorded from Python, or in the panel of `review.ipynb`."""

import html
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from banc.errors import BancError
from banc.files import PathLike
from banc.grading.registry import rule_for
from banc.grading.rule import rubric
from banc.language import clipped
from banc.project import Project, find_project
from banc.question import Question
from banc.questions.load import default_file, load_questions
from banc.reasoning import split_reasoning
from banc.report.display import inert
from banc.runs.folder import all_runs, existing_run, run_questions
from banc.runs.journal import journal_files, read_journals
from banc.runs.results import Run, answer_text
from banc.runs.reviews import review_key, save_review
from banc.runs.rows import counting_rows

DOUBLE_CLICK_S = 0.5
QUEUE, ALL, ANY_MODEL = "To review (blind)", "All answers", "Any model"
_VIEWS = {ALL: "id == id", "Right": "ok", "Wrong": "~ok", "No verdict": "ok.isna()", "Marked by me": "reviewed"}
_COLOURS = {"Right": "success", "Wrong": "danger"}
_SAME = ["version", "answer"]  # rows that one mark covers
_HEIGHT = "max(14em, 100vh - 340px)"  # what JupyterLab and the buttons leave of the window
_MOST_CHARS = 200_000  # a browser stalls on a much longer text
# Short blocks show whole. The long ones share what is left of the height, and scroll.
_COLUMN = f"display:grid;grid-auto-rows:minmax(0,max-content);gap:8px;height:{_HEIGHT};flex:1;min-width:0"
_BLOCK = "overflow:auto;white-space:pre-wrap;line-height:1.4;padding:0 8px;border-left:3px solid #8893a055"


@dataclass
class _Stored:
    """The questions and the answers of some runs. It is kept while no file changes, so that a loop reads them once."""

    questions: dict[str, list[Question]] = field(default_factory=lambda: defaultdict(list))  # by id
    keys: set[str] = field(default_factory=set)  # of the answers, as a review names them
    sources: set[Path] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    stamps: object = None


_stored = _Stored()


def record_review(
    question: Question | Mapping[str, Any] | str | int,
    answer: str,
    ok: bool | None,
    note: str = "",
    *,
    folder: PathLike | None = None,
    project: PathLike | None = None,
) -> None:
    """Append to `reviews.jsonl`, beside the question's file. `ok=None` withdraws the review.

    `question` may be an id. It is looked for in the run `folder`, else in every run and the default question file.
    """
    if not isinstance(answer, str) or not (ok is None or isinstance(ok, bool | np.bool_)):
        raise BancError("A review takes the answer's text, then True (right), False (wrong) or None (withdrawn).")
    found = find_project(project)
    answer, stored = split_reasoning(answer)[1], _read_if_changed(found, folder)
    if isinstance(question, Mapping):
        [question] = load_questions([question], project=found)
    questions = [question] if isinstance(question, Question) else _with_id(str(question).strip(), answer, stored)
    for each in questions:
        save_review(found, each, answer, None if ok is None else bool(ok), str(note))
    if ok is not None and review_key(questions[0], answer) not in stored.keys:
        warnings.warn(
            f"The review is recorded, but it matches no stored answer to {questions[0].id}, so no score changes. "
            "Give the exact text of the column `answer`, and `folder` if the run is not in results/.",
            stacklevel=2,
        )


def _with_id(id_: str, answer: str, stored: _Stored) -> list[Question]:
    """Give the questions with this id, in every wording. Those that got this answer are preferred."""
    if id_ not in stored.questions:
        stored.stamps = None  # a file that could not be read may be mended before the next try
        raise BancError(" ".join([f"No question has the id {id_!r}: take it from the column `id`.", *stored.faults]))
    found = [question for question in stored.questions[id_] if review_key(question, answer) in stored.keys]
    found = found or stored.questions[id_]
    distinct = {review_key(question, answer): question for question in found}.values()
    wordings, tables = {question.prompt for question in distinct}, {question.table for question in distinct}
    if len(wordings) < len(distinct) or len(tables) > 1:
        raise BancError(
            f'Different questions have the id {id_!r}: name the run, as in folder="results/NAME", '
            "or pass the question itself, from banc.load_questions(FILE)."
        )
    return list({(review_key(each, answer), each.source and each.source.parent): each for each in found}.values())


def _read_if_changed(project: Project, folder: PathLike | None) -> _Stored:
    """Give what this run holds, or else every run, from memory unless one of their files has changed."""
    global _stored
    runs: list[Path | None] = [*all_runs(project), None] if folder is None else [existing_run(project, folder)]
    files = [project.resolve("banc.toml"), project.resolve(default_file(project))]
    files += [path for run in runs if run for path in (run / "run.json", *journal_files(run))]
    if _stored.stamps != (runs, _stamps(*files, *_stored.sources)):
        _stored = _Stored()
        for run in runs:
            try:
                _add(project, _stored, run)
            except BancError as fault:  # one run in trouble does not stop a review of another
                _stored.faults.append(str(fault))
        _stored.stamps = runs, _stamps(*files, *_stored.sources)
    return _stored


def _add(project: Project, stored: _Stored, run: Path | None) -> None:
    """Read a run into `stored`. None stands for the default question file, which may not be measured yet."""
    questions = run_questions(project, run).questions if run else load_questions(project=project)
    for question in questions:
        stored.questions[question.id].append(question)
        if source := question.source:
            stored.sources |= {source, *(source.parent / name for name in question.document_names)}
    for row in counting_rows(read_journals(run), questions).values() if run else []:
        for _, request, answer in row.slots:
            if request.question and answer and answer.reply.is_answer:
                stored.keys.add(review_key(request.question, answer_text(answer.reply)))


def _stamps(*paths: Path) -> dict[Path, tuple[int, int]]:
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.exists()}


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

    def __init__(self, run: Run, sample: int = 40, seed: int = 0) -> None:
        self._questions = {(question.prompt or "", question.id): question for question in run.questions}
        self._df = df = _markable(run.df).fillna({"prompt": ""})
        self._project = run.project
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
        actions = {
            "Right": lambda: self._mark(True),
            "Wrong": lambda: self._mark(False),
            "Unmark": lambda: self._mark(None),
            "Back": lambda: self._show(self._place - 1),
            "Skip": lambda: self._show(self._place + 1),
            "Undo": self._undo,
        }
        self.buttons = {name: self._button(name, action) for name, action in actions.items()}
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
        save_review(self._project, self._questions[row.prompt, row.id], row.answer, ok, note)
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

    def _button(self, name: str, action: Callable[[], None]) -> Any:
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

        button = widgets.Button(description=name, button_style=_COLOURS.get(name, ""), layout={"width": "6.5em"})
        button.on_click(click)
        return button


def _card(question: Question, row: Any, verdicts: list[str]) -> str:
    """Give an answer beside its question, as HTML in which all text stays text."""
    turns = (f"{'Assistant' if n % 2 else 'User'}: {turn}" for n, turn in enumerate(question.historique or []))
    pictures = "".join(
        f'<img src="{image.url}" alt="The document" style="max-width:100%">' for image in question.images
    )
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
