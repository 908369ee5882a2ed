"""A quality and latency test bench for language models."""

from banc.calls.client import Client
from banc.calls.reply import Reply
from banc.errors import BancError
from banc.grading import Verdict, grade, noter
from banc.question import Question
from banc.questions import load_questions
from banc.runs.measuring import measure
from banc.runs.results import load_results
from banc.runs.reviews import record_review
from banc.stats import Comparison, compare, summarize

__all__ = [
    "BancError",
    "Client",
    "Comparison",
    "Question",
    "Reply",
    "Verdict",
    "compare",
    "grade",
    "load_questions",
    "load_results",
    "measure",
    "noter",
    "record_review",
    "summarize",
]
