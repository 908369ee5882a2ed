"""`liste`: the answer names every expected item, and none that is forbidden."""

import re
from collections.abc import Iterator

from banc.grading.reading.commitment import examine
from banc.grading.reading.listed import named_items
from banc.grading.rule import Rule, Verdict, excerpt, is_text_list
from banc.grading.rules.contient import comma_findings, either
from banc.grading.values.labels import label_key, label_reader, label_values
from banc.language import _
from banc.question import Question


def faults(question: Question) -> Iterator[str]:
    if not (isinstance(question.attendu, list) and question.attendu and all(map(is_text_list, _items(question)))):
        yield '`attendu` must list the required items, each a text or a list of synonyms: ["RH", ["PAIE", "salaires"]]'
        return
    for key, labels in (("choix", question.choix), ("interdit", question.interdit)):
        if labels is not None and not is_text_list(labels):
            yield f'`{key}` must be a list of labels, none of them empty: ["RH", "PAIE"], for instance'
            return
    for item in _items(question):
        keys = set(map(label_key, item))
        if question.choix and keys.isdisjoint(map(label_key, question.choix)):
            yield f'`attendu` ("{excerpt(item[0])}") is not among `choix`: add it there, or correct its spelling'
        if not keys.isdisjoint(map(label_key, question.interdit or [])):
            yield f'"{excerpt(item[0])}" is both in `attendu` and in `interdit`: remove it from one'


def grade(question: Question, answer: str) -> Verdict:
    items, rivals = tuple(map(tuple, _items(question))), (*(question.choix or ()), *(question.interdit or ()))
    values = label_values(items, rivals)
    required = {item[0]: values[label_key(item[0])] for item in items}
    # To list what a text holds, a model must copy from it: only the question as a whole is an echo.
    reading = examine(question.question, answer, label_reader(question.question, items, rivals), may_quote=True)
    named, doubtful = named_items(reading, set(required.values()), is_closed=bool(question.choix))
    picked = {mention.value for mention in named}
    parts = {name: value in picked for name, value in required.items()}
    reasons = []
    if missing := [name for name, is_there in parts.items() if not is_there]:
        reasons.append(_("The answer does not commit to: {items}.", items=", ".join(missing)))
    if extra := {mention.value: mention.written for mention in named if not mention.right}:
        reasons.append(_("The answer should not include: {items}.", items=", ".join(extra.values())))
    return Verdict(
        not reasons,
        found={mention.value for mention in reading.mentions}.issuperset(required.values()),
        format_ok=not reasons and not re.search(r"\b(?!et\b|and\b)[a-z]", reading.text),
        doubtful=doubtful,
        reason=" ".join(reasons) or _("The answer names every expected item."),
        value=", ".join(sorted(picked)) or None,
        parts=parts,
        picked=tuple(choice for choice in question.choix or () if label_key(choice) in picked),
    )


def labels(question: Question) -> list[str]:
    expected = {label_key(word) for item in _items(question) for word in item}
    return [choice for choice in question.choix or () if label_key(choice) in expected]


def _items(question: Question) -> list[list[str]]:
    return [item if isinstance(item, list) else [item] for item in question.attendu]


RULE = Rule(
    "words",
    faults,
    grade,
    lambda question: ", ".join(item[0] for item in _items(question)),
    keys={"choix": "words", "interdit": "words"},
    findings=lambda question: comma_findings([item[0] for item in _items(question)], question.choix),
    shown=lambda question: "; ".join(map(either, _items(question))),
    labels=labels,
    parts=lambda question: [item[0] for item in _items(question)],
)
