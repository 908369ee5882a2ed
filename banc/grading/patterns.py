"""`regex`: the pattern is found in the answer, which neither denies, hedges nor merely copies what it finds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import regex

from banc.grading import vocabulary as w
from banc.grading.commitment import decide
from banc.grading.mentions import Mention, Reader, asked, own_answer
from banc.grading.rule import Rule, Verdict, excerpt, failure, is_text
from banc.grading.typography import KEYBOARD, composed, plain, typed, undecorated
from banc.message import _
from banc.question import Question

TIME_LIMIT_S = 1.0
MAX_MATCHES = 20
_ESCAPED_KEYBOARD = {ord(sign): key.replace(".", r"\.").replace("-", r"\x2d") for sign, key in KEYBOARD.items()}
_CODE = regex.compile(r"(?s)\bSELECT\b.{1,500}\bFROM\b|(?i:^select\b.{1,500}\bfrom\b)|```[a-z]")
_SENTENCE = regex.compile(r"(?:\p{L}+[ ']){2}\p{L}")
_OR = rf"(?: \w+)?\W{{1,4}}(?i:{w.OR})(?: [a-z'-]{{1,20}}){{0,2}}\W{{1,3}}"  # FA-118[ ou bien la ]FA-119
_OTHER_VALUE = r"\b(?=[A-Z\d]|\w+ ?[;]|\w+\d)\w{1,40}+(?:(?: ?; ?|[-/:.,])\w{1,40}+){0,20}"


def _faults(question: Question) -> Iterator[str]:
    if not is_text(question.attendu):
        yield '`attendu` must be a pattern, written as a text: "(?i)^oui$", for instance'
        return
    try:
        regex.compile(question.attendu)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        yield f"`attendu` is not a valid pattern ({error}): correct it, with a backslash before any literal ( [ + * ?"


def _grade(question: Question, answer: str) -> Verdict:
    written = own_answer(question.question, answer, bool)
    # The pattern is tried as it is typed too: its `[’']` or `\u00a0` may be meant.
    as_written = composed(question.attendu)
    as_typed = as_written.translate(_ESCAPED_KEYBOARD)
    attempts = [(as_written, composed(written)), (as_typed, typed(written)), (as_typed, undecorated(typed(written)))]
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


def _commitment(question: Question, text: str, found: list[str], *, is_bare: bool) -> Verdict:
    """Test a match like any value, unless it is a piece of a query or of a sentence."""
    spellings = frozenset(plain(match).lower() for match in found) - {""}
    is_sentence = _SENTENCE.search(found[0]) and asked(question.question).text not in plain(text).lower()
    doubtful = False
    if spellings and not (is_bare or is_sentence or _CODE.search(text)):
        verdict = decide(question.question, text, _reader(spellings), found[0])
        if verdict.found and not (verdict.ok or verdict.doubtful):
            return replace(verdict, value=None)
        doubtful = verdict.doubtful and not verdict.ok  # a guess does not overturn a match
    reason = _('The pattern matches "{found}".', found=excerpt(found[0]))
    return Verdict(True, format_ok=is_bare, doubtful=doubtful, reason=reason)


@lru_cache(maxsize=1024)  # the same match comes back in most answers, and its search is slow to compile
def _reader(matches: frozenset[str]) -> Reader:
    """Return the function that finds the matches, the values of the same shape, and any alternative."""
    spellings = "|".join(map(regex.escape, sorted(matches, key=len, reverse=True)))
    match = rf"(?<!\w)(?i:{spellings})(?!\w)"
    other = _OTHER_VALUE if any(regex.search(r"\d|;", each) for each in matches) else r"\b\w+\b"
    varying = r"\w+" if ";" in spellings else r"\d+"
    alike = regex.sub(varying, lambda _found: f"{varying}+", spellings)
    finder = regex.compile(
        rf"(?<={match}{_OR}){other}|(?P<match>{match})|\b(?i:{alike})\b|{other}(?={_OR}{match})"
        rf"|(?<=^{match} o[ur] )[\w' ]{{1,30}}(?=\.?$)"
    )
    return lambda text: (
        Mention(*found.span(), found[0].lower(), bool(found["match"]), is_label=True) for found in finder.finditer(text)
    )


def _shown(question: Question) -> str:
    examples = (question.exemples or {}).get("justes")
    return examples[0] if examples else _("A text that matches {pattern}", pattern=question.attendu)


REGEX = Rule(expects="text", faults=_faults, grade=_grade, shown=_shown)
