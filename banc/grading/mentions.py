"""What part each value plays in an answer: put forward, in the background, echoed, denied or hedged."""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise

from banc.grading import wording
from banc.grading.rule import excerpt
from banc.grading.text import BOLD, BOX_END, BOX_START

CONTEXT_CHARS = 250  # a fixed window keeps the time in step with the length
QUOTE_WORDS = 5  # a shorter match with the question is only its vocabulary


@dataclass(eq=False)
class Mention:
    """A number, a date or a label in a plain text."""

    start: int
    end: int
    value: str  # in one spelling, however it was written
    right: bool
    unsure: bool = False  # another reading could be defended
    unit: str = ""
    is_label: bool = False
    plain_word: bool = False  # a value only if the question asks for its unit: "une facture", "article 12"
    # `situate` fills in the rest.
    written: str = ""
    sentence: int = 0
    before: str = ""  # in its sentence
    after: str = ""
    clause: str = ""
    emphasis: int = 0
    given: bool = False  # the question holds this value too
    stated: bool = False  # after "=", ":" or "est"
    concluded: bool = False
    conditional: bool = False
    negated: bool = False  # the subject of a negative verb
    operand: bool = False
    quoted: bool = False
    background: bool = False  # it supports another statement of its sentence
    aside: bool = False  # its sentence is a check, a caveat or a supposition
    hedged: bool = False
    dismissed: str = ""  # why it cannot be the answer


def situate(mentions: list[Mention], written: str, question: str, given: set[str]) -> None:
    """Describe each mention from the plain text around it; the question is in lower case."""
    text = written.lower()
    ends = [0, *(end.end() for end in wording.SENTENCE_END.finditer(text)), len(text)]
    per_sentence = Counter(bisect_right(ends, mention.start) - 1 for mention in mentions)
    for mention in mentions:
        mention.written, mention.given = excerpt(written[mention.start : mention.end]), mention.value in given
        mention.sentence = bisect_right(ends, mention.start) - 1
        start = max(ends[mention.sentence], mention.start - CONTEXT_CHARS)
        end = min(ends[bisect_right(ends, mention.end - 1)], mention.end + CONTEXT_CHARS)
        mention.before, mention.after = text[start : mention.start], text[mention.end : end].rstrip()
        _describe(
            mention, text, _heading(text[max(0, start - CONTEXT_CHARS) : start]), per_sentence[mention.sentence] == 1
        )
        _dismiss(mention, text)
    if any(mention.given for mention in mentions):
        _mark_echoes(mentions, text, question)
    _mark_hedges([mention for mention in mentions if mention.dismissed != "echoed"], text)


def stems(text: str) -> list[str]:
    return [word.removesuffix("s")[:5] for word in wording.CONTENT_WORD.findall(text)]


def asked_for(question: str) -> list[str]:
    """The stems of the words that name what the question wants."""
    asking = re.split(r"[.!?]\s", question.rpartition("?")[0])[-1] or question
    return stems(found[1])[:4] if (found := wording.ASKED.search(asking)) else []


def _heading(above: str) -> str:
    """The title or the line ending in a colon that stands above, with only list items in between."""
    for line in reversed(above.split("\n")):
        line = line.strip()
        if line.rstrip(BOLD).endswith(":") or line.startswith("#") or (line[:1] == line[-1:] == BOLD):
            return line
        if line and line[0] not in "-*•" and "=" not in line:
            break
    return ""


def _describe(mention: Mention, text: str, heading: str, alone: bool) -> None:
    before, after = mention.before, mention.after
    mention.clause = f"{wording.CLAUSE_END.split(before)[-1]} {wording.CLAUSE_END.split(after, 1)[0]}"
    mention.stated = bool(wording.STATED.search(before[-40:]))
    mention.concluded = bool(wording.CONCLUSION.search(before))
    mention.conditional = bool(wording.CONDITION.search(mention.clause) or wording.CONDITION.match(before.strip()))
    mention.negated = bool(wording.NEGATED.match(after))
    mention.operand = not mention.is_label and bool(
        wording.OPERATOR_BEFORE.search(before[-16:]) or wording.OPERATOR_AFTER.match(after)
    )
    mention.background = bool(
        mention.operand
        or mention.plain_word
        or before.rfind("(") > before.rfind(")")
        or (wording.PREPOSITION.search(before[-40:]) and not (mention.concluded and alone))
        or wording.SUBORDINATE.search(before[-100:])
        or (not mention.given and wording.BREAKDOWN.search(f"{before[-60:]}@{after[:40]}"))
    )
    opened_as_aside = wording.ASIDE.match(before) or wording.ASIDE.match(heading) or "en effet" in before
    # "Ce serait 96 €" is a polite answer; "avec un autre taux, ce serait 96 €" is another case.
    supposed = wording.SUPPOSITION.search(before) and (mention.given or wording.OTHER_CASE.search(before + after))
    mention.aside = bool(supposed or (opened_as_aside and not mention.concluded))
    mention.emphasis = 0 if mention.operand else _emphasis(mention, text, heading)


def _emphasis(mention: Mention, text: str, heading: str) -> int:
    """A box outranks "Réponse :", which outranks a bare value at the start, which outranks bold."""
    before, after = mention.before, mention.after
    if before.rfind(BOX_START) > before.rfind(BOX_END):
        return 12
    bold = before.count(BOLD) % 2 == 1 and not wording.BOLD_TITLE.match(after)
    introduction = f"{heading} {before}" if wording.NOTHING.fullmatch(before) else before
    if marks := list(wording.ANSWER_MARK.finditer(introduction)):
        return (9 if wording.NOTHING.fullmatch(introduction, marks[-1].end()) else 4) + 2 * bold
    if mention.start < 40 and wording.NOTHING.fullmatch(text, 0, mention.start) and wording.ALONE.match(after):
        return 6 + 2 * bold
    return 3 * bold


def _dismiss(mention: Mention, text: str) -> None:
    if denial := wording.DENIAL.search(mention.before[-100:]):
        mention.dismissed, mention.unsure = "denied", len((denial["between"] or "").split()) > 1
    elif wording.REJECTED.match(text, mention.end, mention.end + 80):
        mention.dismissed = "denied"
    elif not mention.given and wording.BOUND.search(mention.before[-20:]):
        mention.dismissed, mention.unsure = "a bound", True
    elif mention.after.endswith("?") and "," not in mention.after and len(text) > len(mention.written) + 4:
        mention.dismissed, mention.unsure = "asked about", True


def _mark_echoes(mentions: list[Mention], text: str, question: str) -> None:
    """A copied passage answers nothing if it holds several values or comes with the asking; otherwise it is a quote."""
    asked, words = wording.WORD.findall(question), list(wording.WORD.finditer(text))
    trigrams = set(zip(asked, asked[1:], asked[2:], strict=False))
    copied = [(a[0], b[0], c[0]) in trigrams for a, b, c in zip(words, words[1:], words[2:], strict=False)]
    runs = [list(run) for is_copy, run in groupby(range(len(copied)), copied.__getitem__) if is_copy]
    passages = [(words[run[0]].start(), words[run[-1] + 2].end(), len(run) + 2) for run in runs]
    asks_again = sum(copied) >= 0.8 * len(trigrams) or any("?" in text[start : end + 2] for start, end, _ in passages)
    for index, group in groupby(mentions, lambda mention: bisect_right(passages, (mention.end,)) - 1):
        _, end, word_count = passages[index] if index >= 0 else (0, 0, 0)
        inside = [mention for mention in group if mention.given and mention.start < end]
        for mention in inside:
            mention.quoted = word_count >= QUOTE_WORDS
            mention.background |= mention.quoted
            several = any(other.value != mention.value and other.unit == mention.unit for other in inside)
            if several or (mention.quoted and asks_again):
                mention.dismissed, mention.unsure = "echoed", False
    _mark_loose_copy(mentions, [word[0] for word in words], asked)


def _mark_loose_copy(mentions: list[Mention], words: list[str], asked: list[str]) -> None:
    """Small models copy with slips: most of the question's length, and hardly a word of their own."""
    vocabulary = set(asked)
    if sum(word in vocabulary for word in words) >= max(0.7 * len(asked), 0.85 * len(words)):
        verbatim = asked == words
        for mention in mentions:
            stands_out = mention.stated or mention.concluded or wording.NOTHING.fullmatch(mention.before)
            said_again = mention is mentions[-1] and any(other.value == mention.value for other in mentions[:-1])
            if verbatim or (mention.given and not (stands_out or said_again) and not mention.dismissed):
                mention.dismissed, mention.unsure = "echoed", not verbatim


def _mark_hedges(mentions: list[Mention], text: str) -> None:
    """Values side by side, as alternatives, as a list or as a range, stand or fall together."""
    listed: set[str] = set()
    for first, second in pairwise(mentions):
        listed = {*listed, first.value} if first.hedged else {first.value}
        comparable = first.unit == second.unit or not first.unit or not second.unit
        if second.value in listed or (first.right and second.right) or not comparable or second.start > first.end + 80:
            continue
        gap = text[first.end : second.start]
        if first.dismissed == "denied" and gap.strip() in ("ou", "or"):
            second.dismissed = first.dismissed
        elif not (first.dismissed or second.dismissed or first.operand or second.operand):
            second.hedged = _side_by_side(first, second, gap)
            first.hedged |= second.hedged
            if second.hedged and first.unit and not wording.ALTERNATIVE.fullmatch(gap):
                first.unsure = second.unsure = True  # amounts are also listed to show the work


def _side_by_side(first: Mention, second: Mention, gap: str) -> bool:
    if wording.CONDITION.search(second.after) and not wording.WAVERING.search(second.after):
        return False  # "432, ou 396 si le taux baisse" answers, then adds another case
    if wording.ALTERNATIVE.fullmatch(gap):
        return True
    if first.given != second.given or wording.CHANGE.search(first.before):
        return False  # "ramené de 280 à 238" goes from the question's value to the result
    if wording.RANGE.search(f"{first.before[-20:]}@{gap}@"):
        return True
    ends_item = wording.ALONE.match(second.after) or re.match(r" (?:ou|or|et|and) ", second.after)
    in_line = "\n" not in gap or not re.search("[a-z]", first.before)
    return bool(wording.ENUMERATION.fullmatch(gap) and ends_item and in_line)
