"""One answer beside its question, as HTML in which all text stays text."""

import base64
import html
from typing import Any

from banc.formats import clipped
from banc.grading.registry import rule_for
from banc.grading.rule import rubric
from banc.question import Question
from banc.report.display import inert

HEIGHT = "max(14em, 100vh - 340px)"  # what JupyterLab and the buttons leave of the window
_MOST_CHARS = 200_000  # a browser stalls on a much longer text
# Short blocks show whole. The long ones share what is left of the height, and scroll.
_COLUMN = f"display:grid;grid-auto-rows:minmax(0,max-content);gap:8px;height:{HEIGHT};flex:1;min-width:0"
_BLOCK = "overflow:auto;white-space:pre-wrap;line-height:1.4;padding:0 8px;border-left:3px solid #8893a055"


def card(question: Question, row: Any, verdicts: list[str]) -> str:
    """`row` is the answer's, in the run's table. `verdicts` are the lines that she may see on who gave it, and how."""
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
