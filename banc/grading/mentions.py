"""Put each value of an answer in its context, and set aside those that the answer does not put forward."""

import re
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from banc.grading import wording
from banc.grading.text import BOLD

CONTEXT_CHARS = 250
QUOTE_WORDS = 5  # a shorter match with the question is only its vocabulary


@dataclass(eq=False)
class Mention:
    """A number, a date or a label in a plain text."""

    start: int
    end: int
    value: Hashable
    right: bool
    unsure: bool = False  # it takes an unusual reading to be right
    unit: str = ""
    plain_word: bool = False  # it may be no value at all: "un", "neuf"
    # The rest is filled in by `situate`.
    sentence: int = 0
    heading: str = ""  # the line that introduces its paragraph
    before: str = ""  # in its sentence
    after: str = ""
    given: bool = False  # the question holds this value too
    quoted: bool = False
    operand: bool = False
    hedged: bool = False
    dismissed: str = ""  # why it cannot be the answer


def situate(mentions: list[Mention], text: str, question: str, given: set[Hashable]) -> None:
    """Both texts are plain and in lower case."""
    ends = [0, *(end.end() for end in wording.SENTENCE_END.finditer(text)), len(text)]
    for mention in mentions:
        mention.sentence = bisect_right(ends, mention.start) - 1
        start = max(ends[mention.sentence], mention.start - CONTEXT_CHARS)
        end = min(ends[bisect_right(ends, mention.end - 1)], mention.end + CONTEXT_CHARS)
        mention.before, mention.after = text[start : mention.start], text[mention.end : end].rstrip()
        mention.heading = _heading(text[max(0, start - CONTEXT_CHARS) : start])
        mention.given = mention.value in given
        mention.operand = bool(
            wording.OPERATOR_BEFORE.search(mention.before[-16:]) or wording.OPERATOR_AFTER.match(mention.after)
        )
        if denial := wording.DENIAL.search(mention.before[-100:]):
            mention.dismissed = "denied"
            mention.unsure = len((denial["between"] or "").split()) > 2
        elif wording.REJECTED.match(text, mention.end, mention.end + 80):
            mention.dismissed = "denied"
        elif not mention.given and wording.BOUND.search(mention.before[-20:]):
            mention.dismissed, mention.unsure = "a bound", True
        elif mention.after.endswith("?") and "," not in mention.after:
            mention.dismissed, mention.unsure = "asked about", not mention.given
    if any(mention.given for mention in mentions):
        _mark_echoes(mentions, text, question)
    _mark_hedges([mention for mention in mentions if mention.dismissed != "echoed"], text)


def _heading(above: str) -> str:
    """The title or the line ending in a colon that stands above, with only list items in between."""
    for line in reversed(above.rstrip().split("\n")):
        line = line.strip()
        if line.rstrip(BOLD).endswith(":") or line.startswith("#") or (line[:1] == line[-1:] == BOLD):
            return line
        if line and line[0] not in "-*•" and "=" not in line:
            break
    return ""


@lru_cache(maxsize=256)
def _trigrams(question: str) -> set[tuple[str, ...]]:
    words = wording.WORD.findall(question)
    return set(zip(words, words[1:], words[2:], strict=False))


def _mark_echoes(mentions: list[Mention], text: str, question: str) -> None:
    """A copied passage answers nothing if it holds several values or the asking itself; otherwise it is a quotation."""
    words, trigrams = list(wording.WORD.finditer(text)), _trigrams(question)
    passages: list[list[int]] = []
    for index in range(len(words) - 2):
        if (words[index][0], words[index + 1][0], words[index + 2][0]) in trigrams:
            if not passages or passages[-1][1] != index + 1:
                passages.append([index, index])
            passages[-1][1] = index + 2
    spans = [(words[first].start(), words[last].end(), last - first + 1) for first, last in passages]
    copied_words = sum(length for _, _, length in spans)
    repeats_question = copied_words >= 0.8 * len(trigrams) + 1 or any("?" in text[a : b + 2] for a, b, _ in spans)
    starts = [start for start, _, _ in spans]
    by_passage: dict[int, list[Mention]] = {}
    for mention in mentions:
        index = bisect_right(starts, mention.end - 1) - 1
        if mention.given and index >= 0 and mention.start < spans[index][1]:
            by_passage.setdefault(index, []).append(mention)
    for index, inside in by_passage.items():
        for mention in inside:
            mention.quoted = spans[index][2] >= QUOTE_WORDS
            several = any(other.value != mention.value and other.unit == mention.unit for other in inside)
            if several or (mention.quoted and repeats_question):
                mention.dismissed, mention.unsure = "echoed", False


def _mark_hedges(mentions: list[Mention], text: str) -> None:
    """Values side by side, as alternatives, as a list or as a range, stand or fall together."""
    listed: set[Hashable] = set()
    for first, second in pairwise(mentions):
        gap = text[first.end : min(second.start, first.end + 80)]
        listed = {*listed, first.value} if first.hedged else {first.value}
        comparable = first.unit == second.unit or not first.unit or not second.unit
        if second.value in listed or (first.right and second.right) or not comparable or len(gap) == 80:
            continue
        if first.dismissed:
            if re.fullmatch(r"\W*(?:ou|or)\W*", gap):
                second.dismissed = first.dismissed
        elif not second.dismissed and not (first.operand or second.operand) and _side_by_side(first, second, gap):
            first.hedged = second.hedged = True


def _side_by_side(first: Mention, second: Mention, gap: str) -> bool:
    if wording.CONDITION.search(second.after) and not wording.WAVERING.search(second.after):
        return False  # "432, ou 396 si le taux baisse" answers, then adds another case
    if wording.ALTERNATIVE.fullmatch(gap):
        return True
    if wording.RANGE.search(f"{first.before[-20:]}@{gap}@"):
        return not wording.CHANGE.search(first.before)
    ends_item = wording.ALONE.match(second.after) or wording.ENUMERATION.match(second.after) or second.after[:3] == " ou"
    return bool(wording.ENUMERATION.fullmatch(gap) and ends_item and ("\n" not in gap or not wording.WORD.search(first.before)))
