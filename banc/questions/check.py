"""Tests of the questions themselves, with no model: can each be passed, and only by answering it?"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from banc.errors import BancError
from banc.grading.grader import grade
from banc.grading.registry import rule_for
from banc.grading.rule import Finding, Rule, excerpt
from banc.question import Question, with_document
from banc.questions.documents import PICTURE_LEFT_OUT
from banc.questions.values import GARBLED, listed

MAX_CATEGORIES_SHOWN = 20
MAX_SHOWN_CHARS = 1500
CONSTANTS_TRIED = 5
NOTABLE_CONSTANT_SHARE = 0.25
# As a prompt names them. A spreadsheet turns either into the other, and a field is compared as a text.
DAY_FORMS = {"(?i)AAAA-MM-JJ|YYYY-MM-DD": r"\d{4}-\d\d-\d\d", "(?i)JJ/MM/AAAA|DD/MM/YYYY": r"\d\d/\d\d/\d{4}"}
IMPOSES_A_FORMAT = re.compile(
    r"\b(r[ée]pond(s|ez|re)|r[ée]ponse (attendue|en|par|sous)|uniquement|seulement|sans (phrase|explication|comment)"
    r"|(format|forme)\b|un (seul )?mot|en chiffres|arrondi|parmi|json|sql|requ[êe]te"
    r"|oui ou non|vrai ou faux|answer|reply)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Findings:
    """Notebooks save its text, which therefore holds no path of the machine and nothing of a document."""

    summary: list[str]  # the counts, the notes and the first question
    faults: list[str]  # one line for each kind of finding, as for `advice`
    advice: list[str]
    notes: list[str]  # what was inferred, and the columns that are not used

    def __str__(self) -> str:
        faults = [f"Fault: {fault}" for fault in self.faults] or ["No fault."]
        return "\n".join([*self.summary, *faults, *(f"Advice: {advice}" for advice in self.advice)])


def check_questions(questions: list[Question]) -> Findings:
    rules = cache(rule_for)
    found = [(question, finding) for question in questions for finding in _findings(question, rules(question.type))]
    found += _repeats(questions)
    faults, advice = (_grouped([pair for pair in found if pair[1].is_fault == kind]) for kind in (True, False))
    cases = [question for question in questions if question.prompt == questions[0].prompt]
    notes = list(dict.fromkeys(note for question in cases for note in question.notes))
    if with_images := [question.label for question in cases if question.images]:
        notes.append(f"These are sent with images, which not every model takes: {listed(with_images)}.")
    firsts = [_as_sent(each, rules(each.type)) for each in questions if each.id == questions[0].id]  # in each wording
    summary = [*_counts(cases), *notes, "", *firsts, ""]

    answer, score = _best_constant([(case, rule) for case in cases if not (rule := rules(case.type)).needs_judge])
    constant = f"The best constant answer, {excerpt(answer, 60)!r}, scores {score:,}/{len(cases):,}."
    even_score = len(cases) / max(2, len({str(case.attendu).lower() for case in cases}))  # of evenly used labels
    if score > max(1, NOTABLE_CONSTANT_SHARE * len(cases), 1.25 * even_score):
        advice.append(f"{constant} A model must beat that to show anything: vary the expected answers.")
    elif score:
        summary.append(constant)
    return Findings(summary, faults, advice, notes)


def _counts(cases: list[Question]) -> Iterator[str]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for question in cases:
        counts[question.categorie][question.type] += 1
    yield f"{len(cases):,} question{'s' * (len(cases) != 1)}: {_tally(Counter(case.type for case in cases))}"
    yield from (f"  {name}: {_tally(types)}" for name, types in list(counts.items())[:MAX_CATEGORIES_SHOWN])
    if len(counts) > MAX_CATEGORIES_SHOWN:
        yield f"  … and {len(counts) - MAX_CATEGORIES_SHOWN:,} more categories"


def extracted_text(questions: list[Question]) -> str:
    """What the models get of each document."""
    parts = []
    for names, question in {", ".join(each.document_names): each for each in questions if each.document}.items():
        images = f" ({len(question.images)} sent as images)" if question.images else ""
        parts.append(f"=== {names}{images} ===\n{question.document_text or '(no text)'}")
    return "\n\n".join(parts) or "No question has a document."


def _as_sent(question: Question, rule: Rule) -> str:
    names = ", ".join(question.document_names)
    document = question.document_text and f"[{names}: {len(question.document_text):,} characters]"
    text = with_document(question.question, document)
    if len(text) > MAX_SHOWN_CHARS:
        text = f"{text[: MAX_SHOWN_CHARS // 2]} […] {text[-MAX_SHOWN_CHARS // 2 :]}"
    wording = f" in the wording `{question.prompt}`" if question.prompt else ""
    lines = [f"The first question, {question.label}, as it is sent{wording}:"]
    for number, turn in enumerate(question.historique or []):
        lines.append(f"  Earlier, the {'assistant' if number % 2 else 'user'}: {excerpt(turn, 200)}")
    lines += [f"  | {line}" for line in text.splitlines()]
    attached = {
        "Images": question.images and f"{len(question.images)}, from {names}",
        "Tools": ", ".join(tool["function"]["name"] for tool in question.outils or []),
        "Schema": question.schema and json.dumps(question.schema, ensure_ascii=False),
        "Expected": rule.shown(question),
    }
    return "\n".join(lines + [f"  {name}: {excerpt(value, 500)}" for name, value in attached.items() if value])


def _findings(question: Question, rule: Rule) -> Iterator[Finding]:
    if garbled := GARBLED.search(" ".join(map(_written, question.as_dict().values()))):
        message = "Accents are garbled; save the file as CSV UTF-8 (or UTF-8), and retype those that stay wrong"
        yield Finding(message, garbled[0], is_fault=True)
    if GARBLED.search(question.document_text or "", 0, 2000):
        yield Finding("Accents look garbled in a document; read it with `banc check --documents`")
    if PICTURE_LEFT_OUT in (question.document_text or ""):
        yield Finding("Pictures amid a document's text are not sent; if they matter, add them to `document` as files")
    asked = [form for name, form in DAY_FORMS.items() if re.search(name, question.question)]
    if rule.expects == "object" and len(asked) == 1:
        for form in set(DAY_FORMS.values()) - set(asked):
            if day := re.search(f'"{form}"', _written(question.attendu)):
                yield Finding("An expected day is not in the format that is asked; change one", day[0], is_fault=True)
    try:
        yield from rule.findings(question)
        if not rule.needs_judge:
            yield from _trials(question, rule)
    except BancError as error:
        yield Finding("The question cannot be graded", excerpt(error, 200), is_fault=True)


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _trials(question: Question, rule: Rule) -> Iterator[Finding]:
    reference = rule.reference(question)
    if reference is not None and not (verdict := grade(question, reference)).ok:
        yield Finding("The reference answer fails its own rule; mend `attendu`", verdict.reason, is_fault=True)
    for key, right, wording in (("justes", True, "rejected"), ("faux", False, "accepted")):
        for example in (question.exemples or {}).get(key, []):
            if (verdict := grade(question, example)).ok != right:
                message = f"An example under `{key}` is {wording}; mend `attendu` or the example"
                yield Finding(message, f"{excerpt(example, 60)!r}: {verdict.reason}", is_fault=True)
    if rule.grade_calls:  # what counts is the call, whatever the text
        return
    if _passes(question, rule, ""):
        yield Finding("An empty answer passes; make `attendu` require something", is_fault=True)
    if grade(question, question.question).ok:
        yield Finding("Repeating the question passes; keep the answer out of it, or tighten `attendu`")
    if rule.expects == "words" and not question.choix and min(len(str(item).split()) for item in question.attendu) > 8:
        yield Finding("`attendu` is a sentence, which must come word for word; keep its key word, or use a judge")
    offers_choices = question.choix and all(label.lower() in question.question.lower() for label in question.choix)
    said = " ".join([*(question.historique or []), question.question])
    if not (offers_choices or question.schema or IMPOSES_A_FORMAT.search(said)):
        yield Finding("No answer format is imposed; end with, say, « Réponds uniquement par le nombre. »")


def _repeats(questions: list[Question]) -> Iterator[tuple[Question, Finding]]:
    firsts: dict[object, Question] = {}
    spellings: dict[str, str] = {}
    for question in questions:
        category = question.categorie
        if (other := spellings.setdefault(category.casefold().rstrip("."), category)) != category:
            yield question, Finding("A category is spelt in two ways; keep one", f"{category} and {other}")
        text, context = " ".join(question.question.casefold().split()), str([question.historique, question.outils])
        asked = question.prompt, text, context, question.document_text, question.images
        if (first := firsts.setdefault(asked, question)) is not question:
            message = "A repeated question adds nothing to the intervals and tests, where it counts once; remove it"
            if first.attendu != question.attendu:
                message = "The same question expects two different answers; keep one"
            yield question, Finding(message, f"as {first.label}")


def _best_constant(cases: list[tuple[Question, Rule]]) -> tuple[str, int]:
    """Only the most frequent expected answers are tried: trying them all would take quadratic time."""
    expected: Counter[str] = Counter()
    for question, rule in cases:
        reference = rule.reference(question)
        expected.update([reference] if reference else (question.exemples or {}).get("justes", ["OUI", "NON"]))
    scores = {
        answer: sum(_passes(question, rule, answer) for question, rule in cases)
        for answer, _ in expected.most_common(CONSTANTS_TRIED)
    }
    return max(scores.items(), key=lambda item: item[1], default=("", 0))


def _passes(question: Question, rule: Rule, answer: str) -> bool:
    try:
        return rule.grade(question, answer).ok
    except BancError:  # a rule that cannot grade is among the faults already
        return False


def _grouped(found: list[tuple[Question, Finding]]) -> list[str]:
    places = defaultdict(list)
    for question, finding in found:
        places[finding.message].append(question.label + (f" ({finding.detail})" if finding.detail else ""))
    return [f"{message}: {listed(dict.fromkeys(names))}." for message, names in places.items()]


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
