"""Decide which of the values in an answer it commits to."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from banc.grading.rule import Verdict, excerpt
from banc.grading.text import plain

CORRECTION = re.compile(r"\b(?:pardon|je corrige|correction)\b")


@dataclass
class Candidate:
    start: int
    end: int
    value: Hashable
    right: bool
    unsure: bool = False
    unit: str = ""
    plain_word: bool = False
    usable: bool = True


def decide(question: str, answer: str, read: Callable[[str], Iterable[Candidate]], expected: str) -> Verdict:
    text = plain(answer)
    right = [candidate for candidate in read(text) if candidate.right]
    bare = any(c.end - c.start == len(text) for c in right)
    return Verdict(bool(right), bool(right), bare, False, f'"{excerpt(expected)}" is {"" if right else "not "}given.')
