"""`contient`: the answer commits to one of the expected words, and not to a rival label."""

import re
from collections.abc import Iterator
from dataclasses import replace

from banc.grading.reading.commitment import decide
from banc.grading.rule import Finding, Rule, Verdict, excerpt, is_text_list
from banc.grading.typography import plain
from banc.grading.values.labels import label_finder, label_key, label_reader
from banc.grading.values.rivals import listed_rivals
from banc.language import _
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    words = _words(question)
    if not is_text_list(words) or not all(map(label_key, words)):
        yield '`attendu` must be a word or a list of words, none of them empty: ["PAIE"], for instance'
    elif question.choix is not None:
        if not is_text_list(question.choix) or not all(map(label_key, question.choix)):
            yield '`choix` must be a list of labels, none of them empty: ["RH", "PAIE"], for instance'
        elif not set(map(label_key, words)) & set(map(label_key, question.choix)):
            yield f'`attendu` ("{excerpt(words[0])}") is not among `choix`: add it there, or correct its spelling'


def grade(question: Question, answer: str) -> Verdict:
    words = tuple(_words(question))
    spellings = {label_key(choice): choice for choice in question.choix or []}
    rivals = tuple(spellings) or listed_rivals(question.question, label_finder(frozenset(map(label_key, words))))
    read = label_reader(question.question, (words,), rivals, is_open=not spellings)
    verdict = decide(question.question, answer, read, words[0])
    if not verdict.found and label_finder(frozenset(map(label_key, words))).search(plain(answer)):
        reason = _('"{expected}" is only part of another label or phrase.', expected=excerpt(words[0]))
        verdict = replace(verdict, found=True, reason=verdict.reason if verdict.value else reason)
    value = spellings.get(verdict.value or "")
    return replace(verdict, value=value, picked=(value,) if value else ()) if spellings else verdict


def _words(question: Question) -> list[str]:
    return [question.attendu] if isinstance(question.attendu, str) else question.attendu


def findings(question: Question) -> Iterator[Finding]:
    words = _words(question)
    if len(set(map(label_key, question.choix or [])).intersection(map(label_key, words))) > 1:
        yield Finding('Any one of the `choix` in `attendu` passes; to require them all, use the type "liste"')
    yield from comma_findings(words, question.choix)


def comma_findings(words: list[str], choices: list[str] | None) -> Iterator[Finding]:
    advice = '`attendu` is read as one phrase; write a | b for either word, with the type "liste" for both'
    for word in () if choices else words:  # with `choix`, the phrase is one of them
        if re.search(r"[,;] |[^\W\d][,;]", word):
            yield Finding(advice, excerpt(word))


def label(question: Question) -> str | None:
    expected = set(map(label_key, _words(question)))
    return next((choice for choice in question.choix or [] if label_key(choice) in expected), None)


def labels(question: Question) -> list[str]:
    return [name] if (name := label(question)) else []


def shown(question: Question) -> str:
    return either(_words(question))


def either(synonyms: list[str]) -> str:
    *others, last = synonyms
    return _("{one} or {other}", one=", ".join(others), other=last) if others else last


RULE = Rule(
    "words", faults, grade, lambda question: _words(question)[0], {"choix": "words"}, findings, shown, label, labels
)
