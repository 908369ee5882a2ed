"""`contient`: the answer commits to the expected label. `liste`: it declares every expected item, and no other."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace

from banc.grading import vocabulary as w
from banc.grading.commitment import decide
from banc.grading.labels import Labels, are_labels, label_finder, label_key, label_reader, label_values, listed_rivals
from banc.grading.mentions import Mention, Reading, has_negative_verb, is_negated_as_asked, read_answer, stands
from banc.grading.roles import is_aside, is_bold
from banc.grading.rule import Finding, Rule, Verdict, excerpt
from banc.grading.typography import BOLD, BOX_START, plain
from banc.message import _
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
    advice = '`attendu` is read as one phrase; write a | b for either word, with the type "liste" for both'
    for word, *_synonyms in () if question.choix else _items(question):  # with `choix`, the phrase is one of them
        if re.search(r"[,;] |[^\W\d][,;]", word):
            yield Finding(advice, excerpt(word))


def _spelt(question: Question, keys: Container[object]) -> tuple[str, ...]:
    """Return the `choix` that have these keys."""
    return tuple(choice for choice in question.choix or () if label_key(choice) in keys)


def _labels(question: Question) -> list[str]:
    values = label_values(_items(question), tuple(question.choix or ()))
    return list(_spelt(question, {values[label_key(item[0])] for item in _items(question)}))


def _shown(question: Question) -> str:
    return "; ".join(
        _("{one} or {other}", one=", ".join(others), other=last) if others else last
        for *others, last in _items(question)
    )


def _reference(question: Question) -> str:
    return ", ".join(item[0] for item in _items(question))


def _grade_label(question: Question, answer: str) -> Verdict:
    (words,) = items = _items(question)
    expected = label_finder(frozenset(map(label_key, words)))
    wording = "" if answer in (question.choix or ()) else question.question  # a bare label spares reading it
    is_open = question.choix_implied or not question.choix  # the prompt may list a label that no row expects
    rivals = (*(question.choix or ()), *(listed_rivals(wording, expected) if is_open else ()))
    read = label_reader(wording, items, rivals, is_open=is_open)
    verdict = decide(wording, answer, read, words[0])
    if not verdict.found and expected.search(plain(answer)):
        reason = _('"{expected}" is only part of another label or phrase.', expected=excerpt(words[0]))
        verdict = replace(verdict, found=True, reason=verdict.reason if verdict.value else reason)
    picked = _spelt(question, {verdict.value})[:1]
    return replace(verdict, value=picked[0] if picked else None, picked=picked) if question.choix else verdict


def _grade_list(question: Question, answer: str) -> Verdict:
    items, rivals = _items(question), (*(question.choix or ()), *(question.interdit or ()))
    values = label_values(items, rivals)
    required = {item[0]: values[label_key(item[0])] for item in items}
    is_lettered = all(len(value) == 1 for value in required.values())
    if is_lettered:
        answer = _JOINED_LETTERS.sub(lambda letters: ", ".join(letters[0].replace("-", "")), answer)
    # To list what a text holds, a model must copy from it: only the question as a whole is an echo.
    reading = read_answer(question.question, answer, label_reader(question.question, items, rivals), may_quote=True)
    named, doubtful = _declared_list(reading, is_closed=is_lettered or bool(question.choix))
    picked = {mention.value for mention in named}
    parts = {name: value in picked for name, value in required.items()}
    reasons = []
    if missing := [name for name, is_there in parts.items() if not is_there]:
        reasons.append(_("The answer does not commit to: {items}.", items=", ".join(missing)))
    if extra := {mention.value: excerpt(mention.written) for mention in named if not mention.right}:
        reasons.append(_("The answer should not include: {items}.", items=", ".join(extra.values())))
    return Verdict(
        not reasons,
        found={mention.value for mention in reading.mentions}.issuperset(required.values()),
        format_ok=not reasons and not re.search(r"\b(?!et\b|and\b)[a-z]", reading.text),
        doubtful=doubtful,
        reason=" ".join(reasons) or _("The answer names every expected item."),
        value=", ".join(sorted(picked)) or None,
        parts=parts,
        picked=_spelt(question, picked),
    )


_JOINED_LETTERS = re.compile(
    r"\b(?=[A-H]{2})A?B?C?D?E?F?G?H?\b|\b[A-H](?:-[A-H])+\b|^(?=[a-h]{2})a?b?c?d?e?f?g?h?(?=\.?$)"
)  # ABD
_JOIN = rf"(?:\([^()]*\)|[^\w.:(]|\b(?:et|and|ni|nor|ainsi que|{w.OR}|{w.ARTICLE})(?!\w\w))"  # RH[, ]PAIE[ et la ]…
_OTHERS = rf"(?:{w.MASK}|{_JOIN})*"
_CLOSES = rf"{_OTHERS}+(?:seule?s?|seulement|uniquement|only)?\W*+$"
_ANNOUNCES = (
    rf"(?:{w.ANSWER}|{w.OPTIONS}|{w.CHOOSE}|{w.CORRECTION}|{w.SO}"
    rf"|(?<!premiere |first ){w.LABELS}(?! principale| secondaire)|{BOX_START})"
)
_EXCLUDES = (
    rf"(?:(?:\b(?:non|not|pas) (?:{w.RIGHT}|{w.TOLD}|appl|selec|coch|incl)|^\W*non?\b|^\W*ne \S+ pas"
    rf"|{w.RULED_OUT}|{w.WRONG})[^:.,]{{0,20}}:|\bparmi|\bamong|\bsauf|\bexcept)"
)
_is_left_out = stands(
    # sauf RH, ACHATS
    rf"(?:{_EXCLUDES}|{w.NOT}|{w.REFUSAL}[^,:]*)"
    rf"(?:{w.MASK}|[ ,{BOLD}]|{w.ARTICLE}|{w.LABELS}|{w.OPTIONS}|et |and )*\W?@",
    # aucun lien avec RH
    rf"(?<!oubliez ){w.NOT}(?:[ '{BOLD}]+(?!{w.BUT}|{w.SO}|seulement|only|sans|et |and )\w+)*[ '{BOLD}]+@",
    rf"@{_OTHERS}+(?:non|no)\W*$",  # RH et ACHATS, non.
    rf"@{w.GAP}[:|=-]{w.GAP}(?:0\b(?![,.]\d)|rien|n/a|(?:pas|not|aucune?|non?) (?:{w.RIGHT}|{w.TOLD}|lien|rapport)"
    r"|[^,.]*(?:n'en parle pas|pas (?:mentionn|evoqu|abord)))",  # RH : non mentionné
)
_names_a_complaint = stands(rf"@{w.GAP}[:(-]{w.GAP}(?:trop|too|{w.WRONG}),? (?!{w.BECAUSE})\w")  # PRIX : trop élevé
_is_last_word = stands(
    rf"(?:{w.CORRECTION}|{w.ANSWER}|\bfinal\w*|{BOX_START})(?<!oubli\w*)(?: \w+)?(?:{w.MASK}|:|{_JOIN})*@{_CLOSES}"
)
_is_added = stands(rf"{w.ALSO}(?: \w+)?{_OTHERS}@")  # Prévenez aussi la PAIE.
_is_in_a_bare_list = stands(rf"(?:^|{_ANNOUNCES}(?:[^:.{w.MASK}]{{0,40}}(?::|{w.IS}))?){_OTHERS}(?<!\([^)]*)@{_CLOSES}")
_is_set_apart = stands(rf"(?:^|[:=|]|true,|{w.CHOOSE}){_OTHERS}(?<!\([^)]*)@{_OTHERS}(?:{w.PAUSE}|[:|])")
# The forms in which an answer declares its labels, the plainest first.
_FORMS = (
    lambda label: _is_in_a_bare_list(label) and not label.in_list,  # PAIE, RH
    lambda label: label.in_list and _is_set_apart(label) and not is_aside(label),  # - PAIE : la prime manque
    lambda label: _is_set_apart(label) or is_bold(label) or (label.written.isupper() and not is_aside(label)),
    lambda label: not is_aside(label),
)


def _declared_list(reading: Reading, *, is_closed: bool) -> tuple[list[Mention], bool]:
    """Return the labels that an answer puts forward, and whether a person might read it otherwise."""
    # "Par carte ou par virement" may list two ways to pay; between labels, or alone, "ou" is a hedge.
    is_strict = is_closed or not re.search("[a-z]{3}", reading.text)
    live = [
        each
        for each in reading.mentions
        if (not each.dismissed or (_names_a_complaint(each) and not each.is_letter))
        and not re.search(rf"{_EXCLUDES}\W*$|{w.RULED_OUT}|les autres|the other", each.heading)
        and not (is_strict and each.right and each.hedged == "or")
        and (
            is_negated_as_asked(each, reading.question)
            or not (
                _is_left_out(each)
                or (has_negative_verb(each) and (is_closed or not each.right) and not reading.question.says(w.NOT))
            )
        )
    ]
    last = list(filter(_is_last_word, live))
    named = [each for each in last if each.sentence == last[-1].sentence]
    if is_closed and not named:
        named = next(filter(None, (list(filter(form, live)) for form in _FORMS)), live)
    named = [each for each in live if each in named or not named or (_is_added(each) and not is_aside(each))]
    titles = [each.heading or each.before.rpartition(":")[0] for each in named]
    if len(set(titles)) == 2 and all(titles) and named[0].is_letter:  # the options are sorted in two groups
        named = named[: titles.count(titles[0])]
    picked = {each.value for each in named}
    has_more = any(each.value not in picked and each.written.isupper() and not is_aside(each) for each in live)
    in_passing = any(each.hedged == "or" or has_negative_verb(each) for each in named)
    return named, in_passing or has_more or bool(reading.mentions and not (live or is_closed))


CONTIENT = Rule("words", _faults, _grade_label, _reference, {"choix": "words"}, _findings, _shown, _labels)
LISTE = replace(
    CONTIENT,
    grade=_grade_list,
    keys={"choix": "words", "interdit": "words"},
    parts=lambda question: [item[0] for item in _items(question)],
)
