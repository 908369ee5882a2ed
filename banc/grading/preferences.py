"""The ordered rules that choose among the values of an answer. Each shows, in brackets, the value that it is for."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from banc.grading import roles
from banc.grading import vocabulary as w
from banc.grading.mentions import Asked, Mention, Reading, clause, has_negative_verb, is_operand, stems

_BASIS = re.compile(rf"{w.WHICH}(?!.*{w.WHICH}).*?\b(ht|ttc)\b")  # of the price that is asked for
_OTHER_UNIT = re.compile(r" (?!euros|dollars)[a-z]{3,}s\b")


@dataclass(frozen=True)
class Answer:
    """What the rules know of the answer as a whole."""

    question: Asked
    claims: list[Mention]  # the values that are no operand, no aside and not negated
    operands: set[str]
    bold: set[str]
    corrected_at: int  # where its last self-correction ends, or 0
    result_at: int  # where the result of its last "=" starts, or 0
    is_extracted: bool  # it is to be picked among the question's values
    is_worked: bool  # it is a calculation
    basis: str  # "ht" or "ttc", if the question says which
    topic: set[str]  # the stems of the words that name what is asked
    naming: dict[Mention, int]  # how many of them are in each value's clause


@dataclass(frozen=True)
class Choice:
    """The value that is left."""

    mentions: list[Mention]
    is_guess: bool = False  # only a weak rule set it apart from the expected value, or the reverse
    is_disputed: bool = False  # a firm rule did, but the answer can be read otherwise


Preference = Callable[[Mention, Answer], Any]  # gives a score: the values that score highest are kept


def choose(live: list[Mention], reading: Reading) -> Choice:
    """Apply the rules in order until one value is left."""
    if _are_one_value(live):
        return Choice(live)
    answer = _survey(live, reading)
    rules = EXPLICIT_RULES + FIRM_RULES + WEAK_RULES + LAST_RESORTS
    kept, deciding_rule, expected_was_in_play = _narrowed(live, answer, rules)
    if deciding_rule in EXPLICIT_RULES:
        return Choice(kept)
    usual_place = answer.claims[-1] if answer.is_worked else answer.claims[0]
    is_in_place = usual_place in kept and not kept[0].in_list
    is_trusted = deciding_rule in FIRM_RULES or (deciding_rule in WEAK_RULES and is_in_place)
    return Choice(kept, is_guess=expected_was_in_play and not is_trusted, is_disputed=_is_disputed(kept, answer))


def _narrowed(values: list[Mention], answer: Answer, rules: list[Preference]) -> tuple[list[Mention], Preference, bool]:
    """Return the value that is left, the rule that left it alone, and whether that rule met the expected value."""
    rule, *later_rules = rules
    scores = {value: rule(value, answer) for value in values}
    best = max(scores.values())
    kept = [value for value in values if scores[value] == best]
    if later_rules and not _are_one_value(kept):
        return _narrowed(kept, answer, later_rules)
    return kept, rule, any(value.right for value in values)


def _is_disputed(kept: list[Mention], answer: Answer) -> bool:
    """An answer comes first or last: a pass from elsewhere is disputed, and so is a failure against these."""
    if any(map(roles.is_declared, kept)):
        return False
    ends = (answer.claims[0].sentence, answer.claims[-1].sentence)
    if kept[0].right:
        return not any(each.sentence in ends for each in kept)
    return any(each.right and (each.sentence in ends or each.start == answer.result_at) for each in answer.claims)


def _are_one_value(mentions: list[Mention]) -> bool:
    return len({each.value for each in mentions}) == 1


def _survey(live: list[Mention], reading: Reading) -> Answer:
    question = reading.question
    operands = {each.value for each in live if is_operand(each)}
    claims = [each for each in live if not (is_operand(each) or each.off_topic or roles.is_aside(each))]
    claims = [each for each in claims if question.negative or not has_negative_verb(each)] or live
    corrections = roles.CORRECTION.finditer(reading.text, 0, claims[-1].start)
    is_extracted = any(each.given and (each.right or each.is_label) for each in live)
    gives_figures = sum(word.isdigit() for word in question.words) > 1
    basis = _BASIS.search(question.sentence)
    topic = set(question.topic).difference(stems(question.unit)) or set(question.topic)
    return Answer(
        question=question,
        claims=claims,
        operands=operands,
        bold={each.value for each in claims if roles.is_bold(each)},
        corrected_at=max((word.end() for word in corrections), default=0),
        result_at=max((each.start for each in claims if roles.is_result(each)), default=0),
        is_extracted=is_extracted,
        is_worked=bool(operands) or (gives_figures and not is_extracted),
        basis=basis[1] if basis else "",
        topic=topic,
        naming={each: len(topic.intersection(stems(clause(each)))) for each in live},
    )


def could_be_what_is_asked(value: Mention, answer: Answer) -> bool:
    """En 2024, 240 € HT × 1,2 font [288] € TTC."""
    has_other_basis = answer.basis and re.match(rf".{{0,9}}\b(?!{answer.basis})(?:ht|ttc)\b", value.after)
    return not (is_operand(value) or value.off_topic or has_other_basis)


def follows_the_last_correction(value: Mention, answer: Answer) -> bool:
    """280. Pardon, [288]."""
    return 0 < answer.corrected_at <= value.start


def is_declared_last(value: Mention, answer: Answer) -> tuple[bool, int]:
    """Avec 48 € de TVA, la réponse est [288]. A declared letter wins over any declared text."""
    return (value.is_letter, value.end) if roles.is_declared(value) else (False, 0)


def is_approved(value: Mention, answer: Answer) -> bool:
    """A : discutable. [B] : correct. A question that looks for a fault wants the value that is called wrong."""
    return roles.is_faulted(value) if answer.question.negative else roles.is_approved(value)


def is_not_the_question_s_data(value: Mention, answer: Answer) -> bool:
    """Les 240 € de l'énoncé deviennent [288] €."""
    return answer.is_extracted or not value.given or roles.is_result(value)


def concludes_on_what_is_asked(value: Mention, answer: Answer) -> bool:
    """Le prix HT est de 240 €. Le prix à payer est donc de [288] €, and no number follows."""
    first, last = answer.claims[0], answer.claims[-1]
    if value.is_label or value.value != last.value or value.sentence != last.sentence:
        return False
    if not (re.search(w.SO, value.before) and roles.is_stated(value)):
        return False
    naming = len(answer.topic.intersection(stems(value.before)))
    repeats_the_opening = value.value == first.value and value.sentence > first.sentence
    return repeats_the_opening or (naming > 0 and naming >= max(answer.naming.values()))


def opens_a_sentence_alone(value: Mention, answer: Answer) -> bool:
    """[288] €, car la TVA ajoute 48 €."""
    return roles.is_alone(value) and not (value.in_list or value.hedged)


def is_the_only_one_in_bold(value: Mention, answer: Answer) -> bool:
    """Vous paierez **[288] €**. La TVA en représente 48."""
    return answer.bold == {value.value} and roles.is_bold(value)


def is_given_first(value: Mention, answer: Answer) -> bool:
    """Le prix est de [288] €. La TVA vaut 240 × 0,2 = 48 €."""
    opening = {each.value for each in answer.claims if each.sentence == answer.claims[0].sentence}
    is_a_step = "=" in value.before + value.after and value.start != answer.result_at
    if opening != {value.value} or value.is_letter or is_a_step:
        return False
    if value.is_label and roles.is_concluded(answer.claims[-1]):
        return False
    naming = answer.naming[value]
    is_stated_early = naming > 0 and value.sentence < 3 and roles.is_stated(value)
    if is_stated_early and answer.result_at and value.value not in answer.operands:
        return True  # the calculation below only explains it
    return all(answer.naming[each] < naming for each in answer.claims if each.value != value.value)


def is_the_last_result_or_later(value: Mention, answer: Answer) -> bool:
    """La TVA est de 48 €. 240 + 48 = [288] € (dont 48 € de TVA)."""
    return value.start >= answer.result_at and value in answer.claims


def is_outside_a_list(value: Mention, answer: Answer) -> bool:
    """Comptez [288] €, above the items "- 240 € de matériel" and "- 48 € de TVA"."""
    return not value.in_list


def is_concluded_last(value: Mention, answer: Answer) -> bool:
    """La TVA ajoute 48 €. Vous paierez donc [288] €."""
    return value.sentence == answer.claims[-1].sentence and roles.is_concluded(value)


def is_in_bold(value: Mention, answer: Answer) -> bool:
    """Comptez **[288] €** et 3 jours de délai, where another value in bold has already lost."""
    return roles.is_bold(value)


def is_no_complement(value: Mention, answer: Answer) -> bool:
    """Avec 48 € de TVA, vous paierez [288] €."""
    return not roles.is_support(value)


def is_the_percentage_asked(value: Mention, answer: Answer) -> bool:
    """La hausse atteint [20] %, soit 48 €."""
    return value.unit == answer.question.unit == "%"


def has_no_other_unit(value: Mention, answer: Answer) -> bool:
    """Ses 3 semaines font [15] jours, to "Combien de jours ?"."""
    return answer.question.unit in ("", value.unit) or not _OTHER_UNIT.match(value.after)


def best_names_what_is_asked(value: Mention, answer: Answer) -> int:
    """La TVA monte à 48 € et le prix à [288] €, to "Quel est le prix ?"."""
    return answer.naming[value]


def ends_its_sentence(value: Mention, answer: Answer) -> bool:
    """Les 48 € de TVA portent la note à [288] €. It holds for a calculation or a label."""
    return (answer.is_worked or value.is_label) and roles.closes(value)


def is_stated(value: Mention, answer: Answer) -> bool:
    """La note des 3 convives est de [288] €."""
    return roles.is_stated(value)


def is_in_the_usual_sentence(value: Mention, answer: Answer) -> int:
    """The last sentence of a calculation or of a review of options, and the first of any other answer."""
    return value.sentence if answer.is_worked or value.is_letter else -value.sentence


def is_the_expected_number(value: Mention, answer: Answer) -> bool:
    """290 pommes [288] poires: nothing overturns the expected value. A label gets no such favour."""
    return value.right and not value.is_label


def comes_first(value: Mention, answer: Answer) -> int:
    """[PAIE] puis RH."""
    return -value.start


# With these, the answer itself says which value counts.
EXPLICIT_RULES: list[Preference] = [could_be_what_is_asked, follows_the_last_correction, is_declared_last, is_approved]
FIRM_RULES: list[Preference] = [
    is_not_the_question_s_data,
    concludes_on_what_is_asked,
    opens_a_sentence_alone,
    is_the_only_one_in_bold,
    is_given_first,
    is_the_last_result_or_later,
    is_outside_a_list,
    is_concluded_last,
    is_in_bold,
    is_no_complement,
    is_the_percentage_asked,
    has_no_other_unit,
]
# These are trusted only when they pick the value that opens the answer, or that ends a calculation.
WEAK_RULES: list[Preference] = [best_names_what_is_asked, ends_its_sentence, is_stated]
# These are guesses.
LAST_RESORTS: list[Preference] = [is_in_the_usual_sentence, is_the_expected_number, comes_first]
