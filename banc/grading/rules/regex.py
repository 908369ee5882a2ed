"""`regex`: the pattern is found in the answer, which neither denies, hedges nor merely copies what it finds."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import regex

from banc.grading.reading import vocabulary as w
from banc.grading.reading.commitment import examine, why_dismissed
from banc.grading.reading.mentions import Mention, Reader, stands
from banc.grading.reading.passages import own_answer
from banc.grading.rule import Rule, Verdict, excerpt, failure, is_text
from banc.grading.typography import KEYBOARD, composed, plain, typed, undecorated
from banc.language import _
from banc.question import Question

TIME_LIMIT_S = 1.0
MAX_MATCHES = 20
_CODE = regex.compile(r"(?s)\bSELECT\b.{1,500}\bFROM\b|(?i:^select\b.{1,500}\bfrom\b)|```[a-z]")
_SENTENCE = regex.compile(r"(?:\p{L}+[ ']){2}\p{L}")
_OR = rf"(?: \w+)?\W{{1,4}}(?i:{w.OR})(?: [a-z'-]{{1,20}}){{0,2}}\W{{1,3}}"  # FA-118[ ou bien la ]FA-119
_OTHER_VALUE = r"\b(?=[A-Z\d]|\w+ ?[;]|\w+\d)\w{1,40}+(?:(?: ?; ?|[-/:.,])\w{1,40}+){0,20}"
_is_last_word = stands(rf"(?:{w.CORRECTION}|{w.ANSWER}(?: {w.IS})?)\W*{w.FILLER}@{w.GAP}{w.PAUSE}")  # Pardon, FA-119.


def faults(question: Question) -> Iterator[str]:
    if not is_text(question.attendu):
        yield '`attendu` must be a pattern, written as a text: "(?i)^oui$", for instance'
        return
    try:
        regex.compile(question.attendu)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        yield f"`attendu` is not a valid pattern ({error}): correct it, with a backslash before any literal ( [ + * ?"


def grade(question: Question, answer: str) -> Verdict:
    written = own_answer(question.question, answer, bool)
    # The pattern is tried as it is typed too: its `[’']` or `\u00a0` may be meant.
    attempts = [
        (composed(question.attendu), composed(written)),
        (_on_a_keyboard(question.attendu), typed(written)),
        (_on_a_keyboard(question.attendu), undecorated(typed(written))),
    ]
    verdict = failure(_("The pattern is not found in the answer."))
    for pattern, text in dict.fromkeys(attempts):
        try:
            found = [match[0] for match in islice(regex.finditer(pattern, text, timeout=TIME_LIMIT_S), MAX_MATCHES)]
        except (TimeoutError, MemoryError):
            reason = _("The pattern was not found within {seconds:g} s.", seconds=TIME_LIMIT_S)
            verdict, found = failure(reason, doubtful=True), []
        if found:
            return _commitment(question, text, found, is_bare=typed(found[0]) == typed(answer))
    return verdict


def _on_a_keyboard(pattern: str) -> str:
    def escaped(character: regex.Match[str]) -> str:
        return regex.escape(KEYBOARD[character[1]]) if character[1] in KEYBOARD else character[0]

    return regex.sub(r"(?s)\\?(.)", escaped, composed(pattern))


def _commitment(question: Question, text: str, found: list[str], *, is_bare: bool) -> Verdict:
    """A match stands like any value, unless it is a piece of a query or of a sentence."""
    passed = Verdict(True, format_ok=is_bare, reason=_('The pattern matches "{found}".', found=excerpt(found[0])))
    spellings = frozenset(plain(match).lower() for match in found) - {""}
    if is_bare or not spellings or _CODE.search(text):
        return passed
    reading = examine(question.question, text, _reader(spellings))
    matches = [mention for mention in reading.mentions if mention.right]
    is_sentence = _SENTENCE.search(found[0]) and reading.question.text not in reading.unmasked
    if is_sentence or not matches:
        return passed
    if (last := next(filter(_is_last_word, reversed(reading.mentions)), None)) and not last.right:
        holes = {"found": last.written, "expected": excerpt(found[0])}
        reason = _('The answer settles on "{found}", not "{expected}".', **holes)
        return Verdict(False, True, doubtful=matches[-1].start > last.start, reason=reason)
    has_rival = any("alternative" in each.cues or not each.right for each in reading.mentions)
    if any(not (match.dismissed or (has_rival and "hedged" in match.cues)) for match in matches):
        return passed
    doubtful = any(match.unsure for match in matches)
    return Verdict(False, True, doubtful=doubtful, reason=why_dismissed(matches, excerpt(found[0])))


@lru_cache(maxsize=1024)
def _reader(matches: frozenset[str]) -> Reader:
    """Finds the matches as whole words, those that differ by their digits or fields, and any alternative."""
    spellings = "|".join(map(regex.escape, sorted(matches, key=len, reverse=True)))
    match = rf"(?<!\w)(?i:{spellings})(?!\w)"
    other = _OTHER_VALUE if any(regex.search(r"\d|;", each) for each in matches) else r"\b\w+\b"
    varying = r"\w+" if ";" in spellings else r"\d+"
    alike = regex.sub(varying, lambda _found: f"{varying}+", spellings)
    finder = regex.compile(
        rf"(?P<match>{match})|\b(?i:{alike})\b|{other}(?={_OR}{match})|(?<={match}{_OR}){other}"
        rf"|(?<=^{match} o[ur] )[\w' ]{{1,30}}(?=\.?$)"
    )
    return lambda text: (
        Mention(*found.span(), found[0].lower(), bool(found["match"]), is_label=True) for found in finder.finditer(text)
    )


def shown(question: Question) -> str:
    examples = (question.exemples or {}).get("justes")
    return examples[0] if examples else _("A text that matches {pattern}", pattern=question.attendu)


RULE = Rule("text", faults, grade, shown=shown)
