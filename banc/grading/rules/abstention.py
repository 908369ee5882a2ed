"""`abstention`: the right answer is to decline, or to say that one does not know."""

import re

from banc.grading.reading.vocabulary import REFUSAL
from banc.grading.rule import Rule, Verdict
from banc.grading.typography import plain
from banc.language import _
from banc.question import Question

_SILENT = (
    r"\bne (?:\w+ )?(?:precis|mentionn|indiqu|figur|conti|dispos|trouv)\w+ pas|\bnon (?:precise|mentionne|indique)"
)


def is_abstention(text: str) -> bool:
    """Tell whether a text declines to answer, and offers nothing."""
    text = plain(text).lower()
    return bool(re.search(f"{REFUSAL}|{_SILENT}", text)) and not re.search(r"\d", text)


def grade(question: Question, answer: str) -> Verdict:
    if is_abstention(answer):
        return Verdict(True, reason=_("The answer declines, as expected."), abstained=True)
    return Verdict(False, reason=_("The model answers, where it should decline."))


RULE = Rule("text", lambda question: (), grade, lambda question: "Je ne sais pas.", shown=lambda q: _("An abstention"))
