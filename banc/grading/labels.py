"""`contient`: the answer commits to one of the expected words, and not to a rival label."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from banc.grading.commitment import Candidate, decide
from banc.grading.rule import Rule, Verdict, excerpt, is_text_list
from banc.grading.text import plain
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    words = _words(question)
    if not is_text_list(words) or not all(map(_key, words)):
        yield '`attendu` must be a word or a list of words, none of them empty: ["PAIE"], for instance'
    elif question.choix is not None:
        if not is_text_list(question.choix) or not all(map(_key, question.choix)):
            yield '`choix` must be a list of labels, none of them empty: ["RH", "PAIE"], for instance'
        elif not set(map(_key, words)) & set(map(_key, question.choix)):
            yield f'`attendu` ("{excerpt(words[0])}") is not among `choix`: add it there, or correct its spelling'


def grade(question: Question, answer: str) -> Verdict:
    expected = frozenset(map(_key, _words(question)))
    labels = _finder(expected | frozenset(map(_key, question.choix or [])))

    def read(text: str) -> Iterator[Candidate]:
        for match in labels.finditer(text):
            yield Candidate(*match.span(), _key(match[0]), _key(match[0]) in expected)

    verdict = decide(question.question, answer, read, _words(question)[0])
    return replace(verdict, found=bool(_finder(expected).search(plain(answer))))


def _words(question: Question) -> list[str]:
    return [question.attendu] if isinstance(question.attendu, str) else question.attendu


@lru_cache(maxsize=4096)
def _key(label: str) -> str:
    return " ".join(re.sub(r"(?<=\w)-(?=\w)", " ", plain(label)).lower().split())


@lru_cache(maxsize=1024)
def _finder(keys: frozenset[str]) -> re.Pattern[str]:
    """Longest first, so that NON CONFORME is not read as CONFORME."""
    spellings = ("[ -]".join(map(re.escape, key.split())) for key in sorted(keys, key=len, reverse=True))
    return re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?![\w+#])", re.I)


RULE = Rule("words", faults, grade, lambda question: _words(question)[0], ("choix",))
