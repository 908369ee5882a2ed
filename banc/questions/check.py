"""Tests of the questions themselves, with no model: can each be passed, and only by answering it?"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from banc.errors import BancError
from banc.grading.grader import grade
from banc.grading.objects import LONG_CODE
from banc.grading.registry import rule_for
from banc.grading.rule import Finding, Rule, excerpt
from banc.grading.typography import folded
from banc.message import as_text, clipped, listed
from banc.project import Project
from banc.question import PICTURE_LEFT_OUT, Question, with_document
from banc.questions.cells import BOOLEANS
from banc.questions.expected import declared_kind, names_all

MAX_SHOWN_CHARS = 1500
_SHOWN_KEYS = ("historique", "outils", "schema", "ordre", "choix")
# What Windows-1252 makes of an accent saved otherwise: é becomes Ã© from UTF-8, Ž from an old Mac and ‚ from DOS.
GARBLED = re.compile(
    r"Ã[©¨ª§´®¢»¹‰€]|(?<![A-Z])Ã\xa0|â€|â‚¬|Â[°«»]|\ufffd"
    r"|[a-z][ŽŠ]|[A-Z]Ž[a-z]|Ž[cdglmnpqrtv]|[A-Za-z]‚|[a-z][‡ƒ™Œ‰][a-z]|ˆ(?! ?\d)|[a-z,']\s?ˆ\s|ƒ[a-z]|‡a\b"
    r"|\b(?:[CcHht]“[tlp]|[cC]o[ž–]t|ao[ž–]t|[Oo]—(?!\w)|Ë [a-z])"
)
# As a prompt names them. A spreadsheet turns either into the other, and a field is compared as a text.
DAY_FORMS = {"(?i)AAAA-MM-JJ|YYYY-MM-DD": r'"\d{4}-\d\d-\d\d"', "(?i)JJ/MM/AAAA|DD/MM/YYYY": r'"\d\d/\d\d/\d{4}"'}
# Expected answers that may be a label as well as a way to decline.
_MAY_BE_A_REFUSAL = re.compile(
    r"hors (?:du )?(?:perimetre|sujet|champ|scope)|out of scope|off topic|sans objet|non applicable|not applicable"
    r"|(?:non |in)disponible|not available|indetermine|refus(?:er)?"
)


@dataclass(frozen=True)
class Findings:
    """What the check found. Notebooks save its text, so it holds no path of the machine and nothing of a document."""

    summary: list[str]  # the counts, the unused columns and the first question
    faults: list[str]  # one line for each kind of finding, as for `advice`
    advice: list[str]
    notes: list[str]  # what she must know before a run: the rows that are left out

    def __str__(self) -> str:
        faults = [f"Fault: {fault}" for fault in self.faults] or ["No fault."]
        return "\n".join([*self.summary, *self.notes, *faults, *(f"Advice: {advice}" for advice in self.advice)])


def check_questions(questions: list[Question], project: Project | None = None) -> Findings:
    """Test each question against its own rule, and describe the set."""
    first = questions[0]
    faults: defaultdict[str, list[str]] = defaultdict(list)  # where each message applies
    advice: defaultdict[str, list[str]] = defaultdict(list)
    for question, finding in _findings(questions, project):
        places = faults if finding.is_fault else advice
        places[finding.message].append(f"{question.label} ({finding.detail})" if finding.detail else question.label)
    cases = [question for question in questions if question.prompt == first.prompt]
    summary = [
        f"{len(cases):,} {'question' if len(cases) == 1 else 'questions'}: {_tally(case.type for case in cases)}",
        f"Categories: {_tally(case.categorie for case in cases)}",
    ]
    if first.unused_columns:
        summary.append(f"Columns that are not sent: {', '.join(first.unused_columns)}.")
    summary += [_as_sent(each) for each in questions if each.id == first.id]  # in each wording
    note = f"Left out for lack of an expected answer: {len(first.left_out):,} ({listed(first.left_out, 3)})."
    return Findings([*summary, ""], _lines(faults), _lines(advice), [note] if first.left_out else [])


def _lines(places: dict[str, list[str]]) -> list[str]:
    return [f"{message}: {listed(dict.fromkeys(names), 3)}." for message, names in places.items()]


def extracted_text(questions: list[Question]) -> str:
    """Give what the models get of each document."""
    parts = []
    for names, question in {", ".join(each.document_names): each for each in questions if each.document}.items():
        images = f" ({len(question.images)} sent as images)" if question.images else ""
        parts.append(f"=== {names}{images} ===\n{question.document_text or '(no text)'}")
    return "\n\n".join(parts) or "No question has a document."


def _tally(names: Iterable[str]) -> str:
    return listed(f"{count:,} {name}" for name, count in Counter(names).most_common())


def _as_sent(question: Question) -> str:
    """Show a question with a placeholder for its document, then what goes with it."""
    names = ", ".join(question.document_names)
    document = question.document_text and f"[{names}: {len(question.document_text):,} characters]"
    text = clipped(with_document(question.question, document), MAX_SHOWN_CHARS)
    wording = f" in the wording `{question.prompt}`" if question.prompt else ""
    lines = [f"\nThe first question, {question.label}, as it is sent{wording}:"]
    lines += [f"  | {line}" for line in text.splitlines()]
    keys = question.as_dict()
    lines += [f"  {key}: {excerpt(as_text(keys[key]), 500)}" for key in _SHOWN_KEYS if key in keys]
    return "\n".join([*lines, f"  Expected: {excerpt(rule_for(question.type).shown(question), 500)}"])


def _findings(questions: list[Question], project: Project | None) -> Iterator[tuple[Question, Finding]]:
    rules = {name: rule_for(name, project) for name in {question.type for question in questions}}
    tried: dict[str, list[Finding]] = {}
    for question in questions:
        rule, trial = rules[question.type], _trial_key(question)
        if trial not in tried:
            tried[trial] = _of_the_rule(question, rule)
        for finding in (*_of_files(question), *_of_fields(question, rule), *_of_words(question), *tried[trial]):
            yield question, finding


def _trial_key(question: Question) -> str:
    """Give the same text to rows that expect the same of their `choix`, in one wording: only one of them is tried."""
    keys = question.as_dict()
    if question.choix:
        del keys["id"], keys["question"]
        keys["wording"] = question.prompt
    return str(keys)


def _of_the_rule(question: Question, rule: Rule) -> list[Finding]:
    try:
        findings = list(rule.findings(question))
        return findings if rule.needs_judge else [*findings, *_trials(question, rule)]
    except BancError as error:
        return [Finding("The question cannot be graded", excerpt(error, 200), is_fault=True)]


def _of_files(question: Question) -> Iterator[Finding]:
    """Find what a document or an encoding did to a question."""
    if question.images:
        yield Finding("Some questions are sent with images, which not every model takes")
    if PICTURE_LEFT_OUT in (question.document_text or ""):
        yield Finding("Pictures amid a document's text are not sent; if they matter, add them to `document` as files")
    garbled = next(filter(None, (_garbled(str(value)) for value in question.as_dict().values())), None)
    if garbled:
        fix = "save the file as CSV UTF-8 (or UTF-8)"
        if not question.source:
            fix = "read your DataFrame or list again, with the right `encoding` or from CSV UTF-8"
        yield Finding(f"Accents are garbled; {fix}, and retype those that stay wrong", garbled[0], is_fault=True)


@lru_cache(maxsize=64)  # every row may hold the same long `choix`, `base` or `outils`
def _garbled(text: str) -> re.Match[str] | None:
    return GARBLED.search(text)


def _of_fields(question: Question, rule: Rule) -> Iterator[Finding]:
    """Find the fields of an expected object that fail a model which obeys the question."""
    if rule.expects != "object":
        return
    expected = json.dumps(question.attendu, ensure_ascii=False)
    asked = {form for name, form in DAY_FORMS.items() if re.search(name, question.question)}
    other_forms = set(DAY_FORMS.values()) - asked if asked else set()
    for form in other_forms:
        day = re.search(form, expected)
        if day:
            yield Finding("An expected day is not in the format that is asked; change one", day[0], is_fault=True)
    for name, number in re.findall(r'"(\w+)": (-?[\d.]+)', expected):
        is_settled = question.schema or question.outils or LONG_CODE.fullmatch(number)
        if not is_settled and declared_kind(name, question.question) == "text":
            yield Finding("An expected number is asked for as a text; change one", name, is_fault=True)


def _of_words(question: Question) -> Iterator[Finding]:
    """Find a lone expected word that may not mean what she thinks."""
    if (
        question.type == "nombre"
        and question.attendu in (0, 1)
        and re.search(r"(?i)\boui\W+ou\W+non\b", question.question)
    ):
        yield Finding(
            "The question asks for OUI or NON, and a number is expected; write True and False, or these words"
        )
    if question.type != "contient" or question.choix or len(question.attendu) != 1:
        return
    [word] = question.attendu
    if word.lower() in BOOLEANS and not names_all(question.question, [word]):
        advice = (
            "The question does not offer the expected word; name both answers in it or in `choix`, such as OUI and NON"
        )
        yield Finding(advice, word)
    if _MAY_BE_A_REFUSAL.fullmatch(folded(word).rstrip(".")):
        advice = '`attendu` is taken for a label; if any refusal is right, use the type "abstention"'
        yield Finding(advice, word)
    if " | " in word:
        yield Finding('In JSON, a text is one text; write synonyms as a list, ["a", "b"]', excerpt(word))


def _trials(question: Question, rule: Rule) -> Iterator[Finding]:
    """Grade the answers whose verdict is known."""
    reference = rule.reference(question)
    if reference is not None:
        verdict = grade(question, reference, rule=rule)
        if not verdict.ok:
            yield Finding("The reference answer fails its own rule; mend `attendu`", verdict.reason, is_fault=True)
    for key, right, wording in (("justes", True, "rejected"), ("faux", False, "accepted")):
        for example in (question.exemples or {}).get(key, []):
            verdict = grade(question, example, rule=rule)
            if verdict.ok != right:
                message = f"An example under `{key}` is {wording}; mend `attendu` or the example"
                yield Finding(message, f"{excerpt(example, 60)!r}: {verdict.reason}", is_fault=True)
    if rule.grade_calls or question.type == "abstention":  # there, a text need not hold any value to pass
        return
    with suppress(BancError):  # her own rule need not bear an empty answer, which it is never given
        if rule.grade(question, "").ok:
            yield Finding("An empty answer passes; make `attendu` require something", is_fault=True)
    if grade(question, question.question, rule=rule).ok:
        yield Finding("Repeating the question passes; keep the answer out of it, or tighten `attendu`")
    if rule.expects == "words" and not question.choix and min(len(str(item).split()) for item in question.attendu) > 8:
        yield Finding("`attendu` is a sentence, which must come word for word; keep its key word, or use a judge")
