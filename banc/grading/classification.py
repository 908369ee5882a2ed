"""`contient`: the answer commits to the expected label. `liste`: it declares every expected item, and no other."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial

from banc.grading.commitment import decide
from banc.grading.labels import Labels, are_labels, label_finder, label_key, label_reader, label_values, listed_rivals
from banc.grading.lists import declared_list
from banc.grading.mentions import read_answer
from banc.grading.rule import Finding, Rule, Verdict, excerpt
from banc.grading.typography import plain, typed
from banc.message import _, joined
from banc.question import Question


def _items(question: Question) -> tuple[Labels, ...]:
    """Return the expected labels, each with its synonyms."""
    items = question.attendu if question.type == "liste" else [question.attendu]
    return tuple(tuple(item) if isinstance(item, list) else (item,) for item in items)


def _faults(question: Question) -> Iterator[str]:
    items = _items(question) if isinstance(question.attendu, list) else ()
    if not (items and all(are_labels([*item]) for item in items)):
        yield (
            '`attendu` must list the required items, each a text or a list of synonyms: ["RH", ["PAIE", "salaires"]]'
            if question.type == "liste"
            else '`attendu` must be a word or a list of words, none of them empty: ["PAIE"], for instance'
        )
        return
    for item in items:
        keys = set(map(label_key, item))
        if question.choix and keys.isdisjoint(map(label_key, question.choix)):
            yield f'`attendu` ("{excerpt(item[0])}") is not among `choix`: add it there, or correct its spelling'
        if not keys.isdisjoint(map(label_key, question.interdit or [])):
            yield f'"{excerpt(item[0])}" is both in `attendu` and in `interdit`: remove it from one'


def _findings(question: Question) -> Iterator[Finding]:
    if any(len(_spelt(question, set(map(label_key, item)))) > 1 for item in _items(question)):
        yield Finding('Any one of the `choix` in `attendu` passes; to require them all, use the type "liste"')
    if question.choix:  # a phrase is then one of them
        return
    advice = '`attendu` is read as one phrase; write a | b for either word, with the type "liste" for both'
    for word, *_synonyms in _items(question):
        if re.search(r"[,;] |[^\W\d][,;]", word):
            yield Finding(advice, excerpt(word))


def _spelt(question: Question, keys: Container[object]) -> tuple[str, ...]:
    """Return the `choix` that have these keys."""
    return tuple(choice for choice in question.choix or () if label_key(choice) in keys)


def _as_she_spells(question: Question, written: str) -> str:
    """Give a label back its accents, which an answer is read without."""
    expected = [label for item in _items(question) for label in item]
    labels = [*(question.choix or ()), *(question.interdit or ()), *expected]
    key = label_key(written)
    return next((label for label in labels if label_key(label) == key), written)


def _labels(question: Question) -> list[str]:
    values = label_values(_items(question), tuple(question.choix or ()))
    return list(_spelt(question, {values[label_key(item[0])] for item in _items(question)}))


def _shown(question: Question) -> str:
    return joined(map(_any_of, _items(question)), "; ")


def _any_of(synonyms: Labels) -> str:
    *others, last = synonyms
    return _("{one} or {other}", one=", ".join(others), other=last) if others else last


def _reference(question: Question) -> str:
    return ", ".join(item[0] for item in _items(question))


def _on_one_line(answer: str, question: Question) -> str:
    """Join the lines of an expected label, such as an address, where the answer breaks them or has a comma."""
    labels = [label for item in _items(question) for label in item if "\n" in label]
    for label in labels:
        lines = [re.escape(line.strip()) for line in typed(label).splitlines() if line.strip()]
        finder = re.compile(r",?\s+".join(lines), re.I)
        answer = finder.sub(" ".join(label.split()).replace("\\", r"\\"), typed(answer))
    return answer


def _grade_label(question: Question, answer: str) -> Verdict:
    items, answer = _items(question), _on_one_line(answer, question)
    words = items[0]
    expected = label_finder(frozenset(map(label_key, words)))
    wording = "" if answer in (question.choix or ()) else question.question  # a bare label spares reading it
    is_open = question.choix_implied or not question.choix  # the prompt may list a label that no row expects
    rivals = (*(question.choix or ()), *(listed_rivals(wording, expected) if is_open else ()))
    read = label_reader(wording, items, rivals, is_open=is_open)
    verdict = decide(wording, answer, read, words[0], partial(_as_she_spells, question))
    if not verdict.found and expected.search(plain(answer)):
        reason = _('"{expected}" is only part of another label or phrase.', expected=excerpt(words[0]))
        verdict = replace(verdict, found=True, reason=verdict.reason if verdict.value else reason)
    picked = _spelt(question, {verdict.value})[:1]
    return replace(verdict, value=picked[0] if picked else None, picked=picked) if question.choix else verdict


def _grade_list(question: Question, answer: str) -> Verdict:
    items, answer = _items(question), _on_one_line(answer, question)
    rivals = (*(question.choix or ()), *(question.interdit or ()))
    values = label_values(items, rivals)
    required = {item[0]: values[label_key(item[0])] for item in items}
    is_lettered = all(len(value) == 1 for value in required.values())
    if is_lettered:
        answer = _JOINED_LETTERS.sub(lambda letters: ", ".join(letters[0].replace("-", "")), answer)
    # To list what a text holds, a model must copy from it: only the question as a whole is an echo.
    reading = read_answer(question.question, answer, label_reader(question.question, items, rivals), may_quote=True)
    choices = {values[label_key(choice)] for choice in question.choix or ()}
    picked, doubtful = declared_list(reading, choices, is_closed=is_lettered or bool(choices))
    parts = {name: value in picked for name, value in required.items()}
    reasons = []
    missing = [name for name, is_there in parts.items() if not is_there]
    extra = [
        excerpt(_as_she_spells(question, written))
        for value, written in picked.items()
        if value not in required.values()
    ]
    if missing:
        reasons.append(_("The answer does not commit to: {items}.", items=", ".join(missing)))
    if extra:
        reasons.append(_("The answer should not include: {items}.", items=", ".join(extra)))
    return Verdict(
        not reasons,
        found={*picked, *(mention.value for mention in reading.mentions)}.issuperset(required.values()),
        format_ok=not reasons and not re.search(r"\b(?!et\b|and\b)[a-z]", reading.text),
        doubtful=doubtful,
        reason=joined(reasons) if reasons else _("The answer names every expected item."),
        value=", ".join(sorted(picked)) or None,
        parts=parts,
        picked=_spelt(question, picked),
    )


_JOINED_LETTERS = re.compile(
    r"\b(?=[A-H]{2})A?B?C?D?E?F?G?H?\b|\b[A-H](?:-[A-H])+\b|^(?=[a-h]{2})a?b?c?d?e?f?g?h?(?=\.?$)"
)  # ABD


CONTIENT = Rule(
    expects="words",
    faults=_faults,
    grade=_grade_label,
    reference=_reference,
    keys={"choix": "words"},
    findings=_findings,
    shown=_shown,
    labels=_labels,
)
LISTE = replace(
    CONTIENT,
    grade=_grade_list,
    keys={"choix": "words", "interdit": "words"},
    parts=lambda question: [item[0] for item in _items(question)],
)
