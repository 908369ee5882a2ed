"""Decide which of its values an answer commits to: once, for labels, numbers and dates.

`mentions.py` dismisses the values that cannot be the answer. The ordered rules of `_choose` then narrow down the
others, and `_reservation` checks that the one left is put forward as an answer.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import compress

from banc.grading import vocabulary as w
from banc.grading.mentions import (
    Mention,
    Reader,
    Reading,
    clause,
    has_negative_verb,
    is_operand,
    read_answer,
    stands,
    stems,
)
from banc.grading.rule import Verdict, excerpt
from banc.grading.typography import BOLD, BOX_END, BOX_START, plain
from banc.message import _

Preference = Callable[[Mention], int]  # the values that score highest are kept

MAX_BLOCKS = 20  # past this an answer is looping
DISMISSALS = {  # messages
    "absent": '"{expected}" is not in the answer.',
    "denied": 'The answer denies "{expected}".',
    "bound": 'The answer gives "{expected}" only as a bound.',
    "unasserted": 'The answer mentions "{expected}" without asserting it.',
    "cited": 'The answer holds "{expected}" only in a citation.',
    "echoed": 'The answer only copies "{expected}" from the question.',
    "hedged": 'The answer offers several values, of which "{expected}" is only one.',
    "step": '"{expected}" is only a step in the answer.',
}


def decide(question: str, answer: str, read: Reader, expected: str) -> Verdict:
    """Return the verdict on an answer, given a function that finds the values in a plain text."""
    reading, expected = read_answer(question, answer, read), excerpt(expected)
    right = [mention for mention in reading.mentions if mention.right]
    settled, is_close = _settle(reading)
    if not settled:
        causes = [each.dismissed or "hedged" for each in right if each.dismissed or each.hedged]
        reason = _(DISMISSALS[causes[-1] if causes else "step" if right else "absent"], expected=expected)
        doubtful = bool(right) and (is_close or any(mention.unsure for mention in right))
        return Verdict(False, bool(right), False, doubtful, reason)
    found, doubtful = excerpt(settled.written), is_close or settled.unsure
    if settled.right:
        is_bare = settled.written == plain(answer) and not re.search(r"[*`\\{~]|^_", answer)
        reason = _('The answer settles on "{found}", as expected.', found=found)
        return Verdict(True, True, is_bare, doubtful, reason, settled.value)
    reason = _('The answer settles on "{found}", not "{expected}".', found=found, expected=expected)
    return Verdict(False, bool(right), False, doubtful, reason, settled.value)


def _settle(reading: Reading) -> tuple[Mention | None, bool]:
    """Return the value that the answer commits to, if any, and whether a person might read it otherwise."""
    live = [mention for mention in reading.mentions if not mention.dismissed]
    if not live or reading.is_bare:
        return next(iter(live), None), False
    values, is_guess = _choose(live, reading) if len({each.value for each in live}) > 1 else (live, False)
    best = values[-1]
    best.dismissed = _reservation(values, live, reading, is_guess=is_guess)
    if best.dismissed == "hedged":
        return None, is_guess and any(each.right and not each.hedged for each in live)
    doubtful = is_guess or (best.right and bool(best.dismissed or re.search(w.WAVERING, clause(best))))
    return None if best.dismissed else best, doubtful


def _choose(live: list[Mention], reading: Reading) -> tuple[list[Mention], bool]:
    """Apply the rules in order until one value is left. Return its mentions, and whether the choice was a guess."""
    question = reading.question
    operands = {each.value for each in live if is_operand(each)}
    claims = [each for each in live if not (is_operand(each) or each.off_topic or is_aside(each))]
    claims = [each for each in claims if question.negative or not has_negative_verb(each)] or live
    corrected_at = max((word.end() for word in _CORRECTION.finditer(reading.text, 0, claims[-1].start)), default=0)
    result_at = max((each.start for each in claims if _is_result(each)), default=0)
    is_extracted = any(each.given and (each.right or each.is_label) for each in live)
    is_worked = bool(operands) or (sum(map(str.isdigit, question.words)) > 1 and not is_extracted)
    basis = _BASIS.search(question.sentence)
    topic = set(question.topic).difference(stems(question.unit)) or set(question.topic)
    naming = cache(lambda value: len(topic.intersection(stems(clause(value)))))
    bold = {each.value for each in filter(is_bold, claims)}
    opening = {each.value for each in claims if each.sentence == claims[0].sentence}

    def answers_first(value: Mention) -> bool:
        if (
            opening != {value.value}
            or value.is_label
            or ("=" in value.before + value.after and value.start != result_at)
        ):
            return False
        is_explained = (
            result_at and _is_stated(value) and naming(value) and value.sentence < 3 and value.value not in operands
        )
        return bool(is_explained) or all(naming(each) < naming(value) for each in claims if each.value != value.value)

    firm: list[Preference] = [
        lambda value: (
            not (
                is_operand(value)
                or value.off_topic
                or (basis and re.match(rf".{{0,9}}\b(?!{basis[1]})(?:ht|ttc)\b", value.after))
            )
        ),
        lambda value: 0 < corrected_at <= value.start,
        lambda value: _is_declared(value) * (value.end + value.is_letter * len(reading.text)),
        lambda value: (_is_faulted if question.negative else _is_approved)(value),
        lambda value: is_extracted or not value.given or _is_result(value),
        lambda value: _is_alone(value) and not (value.in_list or value.hedged),
        lambda value: bold == {value.value} and is_bold(value),
        answers_first,
        lambda value: value in claims and value.start >= result_at,
        lambda value: not value.in_list,
        lambda value: _is_concluded(value) and value.sentence == claims[-1].sentence,
        is_bold,
        lambda value: not _is_support(value),
        lambda value: value.unit == question.unit == "%",
        lambda value: question.unit in ("", value.unit) or not re.match(r" (?!euros|dollars)[a-z]{3,}s\b", value.after),
    ]
    weak: list[Preference] = [
        naming,
        lambda value: _closes(value) and (is_worked or value.is_label),
        _is_stated,
        lambda value: value.sentence if is_worked or value.is_letter else -value.sentence,
        lambda value: value.right and not value.is_label,
        lambda value: -value.start,
    ]
    values = live
    for rule in firm + weak:
        was_in_play, scores = any(each.right for each in values), list(map(rule, values))
        values = list(compress(values, map(max(scores).__eq__, scores)))
        if len({each.value for each in values}) == 1:
            break
    # A weak rule is trusted when it picks the value that opens the answer, or that ends a calculation.
    is_in_place = claims[-is_worked] in values and rule in weak[:3] and not values[0].in_list
    return values, was_in_play and rule in weak and not is_in_place


def _reservation(chosen: list[Mention], live: list[Mention], reading: Reading, *, is_guess: bool) -> str:
    """Return what keeps the chosen value from being an answer, if anything."""
    best = chosen[-1]
    peers = [each for each in live if each.value != best.value and each.unit == best.unit and each.given <= best.given]
    beside = [each for each in peers if each.sentence == best.sentence or (each.in_list and best.in_list)]
    if all(each.hedged for each in chosen) and any(each.hedged and not each.right for each in reading.mentions):
        return "hedged"
    if all(map(is_operand, chosen)) or reading.text.endswith((" +", " ×", " ÷")):
        return "step"
    if any(map(_is_conditional, peers)) and _is_conditional(best) and not _is_declared(best):
        return "hedged"
    copied = {each.value for each in beside if each.given and not is_aside(each)}
    declines = any(each.start() >= best.start or not _is_stated(best) for each in re.finditer(w.REFUSAL, reading.text))
    if beside and re.search(w.UNDECIDED, reading.text):
        doubt = "hedged"
    elif is_guess and len(copied) > 1 and not _is_stated(best):
        doubt = "echoed"  # it goes through the question's values, and singles out none
    elif declines or (all(map(has_negative_verb, chosen)) and not reading.question.negative):
        doubt = "unasserted"
    else:
        return ""
    is_put_forward = any(test(best) for test in (_is_alone, _is_declared, _is_concluded, is_bold))
    return "" if is_put_forward and not (is_guess and beside) else doubt


_BASIS = re.compile(rf"{w.WHICH}(?!.*{w.WHICH}).*?\b(ht|ttc)\b")  # of the price that is asked for
_SUBJECT = (
    rf"(?:{w.ANSWER}|{w.LABELS}(?=[^.\d]*{w.MASK})|\b(?:mon choix|my choice)"
    rf"|{w.BEST} {w.OPTION}|{w.OPTION} (?:la |le )?{w.BEST})"
)
_VERB = r"\b(?:est|serait|sera|etre|reste|is|be)\b"
_DECLARATION = (
    rf"(?:(?<!{w.IF}.*|(?:voici l[ae]|une|an|another|autre|mauvaise|{w.WRONG}) )"
    rf"{_SUBJECT}(?! {w.WRONG}| {w.MASK}| interm)"
    rf"(?:(?: \w+)?{w.GAP}[:=]|(?<!\bresult\w*)[^.:\n]{{0,120}}{_VERB}(?: [a-z]+)?| final {_VERB})"  # La réponse est
    rf"|(?:\bje |\bj'|\bi |\bi')(?:\w+ ){{0,3}}{w.CHOOSE}(?: pour| with| for)?)"  # Je choisirais
    rf"[\s:$\"{BOLD}{BOX_START}]{{0,12}}{w.FILLER}"  # est[ donc : l'option ]B
)
_ANSWER_TITLE = rf"(?!.*voici).*{_SUBJECT}(?:(?: \w+)?|.*{_VERB})\W*$"  # ### Réponse finale
_SAME_CLAUSE = rf"(?:(?!{w.SO}|{w.BUT})(?:[^,;:]|,(?= ?\d)))*"  # parmi [14, 31 et] 22
_WOULD = r"\b(?:(?:\w+[^tp]e|se|fe|au|\w+d|pour|dev)rai(?:en)?t|(?<!\bi )would|could)\b"  # serait, donnerait
# "Pardon", or a "non" that stands as an interjection: "685… non, 595"
_CORRECTION = re.compile(
    rf"(?<!sauf ){w.CORRECTION}|\ben (?:fait|realite),? (?=c'est|il s'agit|\d)"
    r"|(?<!: )(?<!et )(?<!ou )\b(?:non|no(?!\. ?\d)|erreur)(?= ?[,:.!])"
)

is_bold = stands(
    rf"^[^{BOLD}]*(?:{BOLD}[^{BOLD}]*{BOLD}[^{BOLD}]*)*{BOLD}[^{BOLD}]*@(?![^{BOLD}]+: ?{BOLD})"
)  # not a title
_is_announced = stands(
    rf"{BOX_START}[^{BOX_END}]*@",  # \boxed{288}
    rf"{_DECLARATION}@(?:(?<!{w.MASK})|{w.GAP}(?:{w.PAUSE}|[$:]|{w.OR}|et |and ))",  # not "Réponse : RH est faux"
    rf"@{w.GAP}{_VERB}(?: \w+){{0,3}} (?:reponse|answer)\b(?! {w.WRONG})",  # B est la bonne réponse
)
_follows_a_declaration = stands(rf"{_DECLARATION}@")
_is_alone = stands(
    rf"^\W*(?:c'est|it's|it is|par|by)?{w.FILLER}@{w.UNIT}"
    rf"(?:{w.PAUSE}|qui |(?<!{w.MASK}.)(?:par|per) [a-z]+{w.GAP}(?:[.;\[(【]|$))"
)  # C'est 288 €, car…
_is_stated = stands(rf"(?:[=:|]|{w.IS}){w.FILLER}@")  # le prix est de 288 €
_is_result = stands(rf"={w.FILLER}@")
_closes = stands(rf"@{w.UNIT}\W*$")
_is_concluded = stands(
    rf"(?:{w.SO}(?! until)|{w.FINAL}|.{w.BUT}|^mais|{w.ANSWER}.*:|arrondi|rounded).*@",
    rf"@{w.UNIT}(?:au total|en tout|in total)",
    r"for a total of @",
)
_is_approved = stands(rf"@{w.GAP}(?:{w.SEEMS}|[:(-])(?: [a-z]+){{0,2}} ?(?:{w.BEST}(?<!plus|most)|oui|yes|vrai|true)\b")
_is_faulted = stands(
    rf"@{w.GAP}(?:(?:{w.SEEMS}|[:(-])(?: [a-z]+){{0,2}} ?{w.WRONG}|(?:ne |n')\w+ pas)", rf"{w.WRONG} {w.IS}{w.FILLER}@"
)
_is_conditional = stands(
    rf"(?<!{w.SO}.*|=.*)@[^,;()]*(?:(?<!meme ){w.IF}|{w.CASE}|selon)",  # OUI si…
    rf"^\W*(?:{w.IF}|(?:\w+ )?{w.CASE})[^,:]*[,:](?:(?!{w.SO})[^=(])*@",  # Option A : 288
)
_is_in_an_aside = stands(
    r"(?:\([^)]*|^> .*)@",  # (TVA : 48 €), or a block of quotation
    rf"(?:d'apres|selon|^per|according to|conformement)(?:(?!{w.IS})[^,:])*@[^,]{{0,30}},",  # Selon la note du 2 mai, …
    rf"(?:\d|{w.SPELLED})(?: [a-z]+)? [a-z]+s ?: [^=€]*@(?! ?€)[^=]*$",  # 12 véhicules : 7 utilitaires et 5 berlines
    r"\d ?€[a-z ]{0,15}: (?:[^=]* et )?@(?:(?<= et .)|[^=]* et \d)",  # 530 € : 500 € de capital et 30 € d'intérêts
    rf"^[\W\d]*{w.ASIDE}(?:(?!{w.SO}).)*@",  # Vérification : 288 / 1,2 = 240
    rf"(?:{w.PREPOSITION}|^\W*{w.IF}|\bon\b|certains)[^=]*{_WOULD}(?:(?!{w.SO}|{w.BUT})[^=])*@",  # on trouverait 912 €
    rf"(?<!(?:=|{w.SO}|{w.ANSWER}).*)@{w.UNIT}(?:{_WOULD}.*|(?:si|s'ils?|if)\b)",  # passage en P1 si cela dure
    rf"(?:{w.BECAUSE}|{w.IF}|{w.DESPITE}|{w.AMONG}|{w.AGAINST}){_SAME_CLAUSE}(?<!=\W*)@",  # dont 48 € de TVA
)
_is_support = stands(
    rf"{w.PREPOSITION}(?<!e par) (?:(?!total)[a-z]+ (?:ht |ttc )?(?:d[eu] |d')|[cs]es |"
    rf"{w.ARTICLE} ?){{0,3}}[€$]?@",  # avec 48 €
    rf"\b(?:en \w+ant|pour \w+(?:er|ir|re)) {_SAME_CLAUSE}@",  # en ajoutant 48 €, pour tomber à 240 €
    r"(?:\w{3}|de) (?:plus|moins|mieux)(?: \w+){0,2} qu[e'][^,:=\d]{0,20}@",  # plus rapide que Lyon
    rf"\b(?:plus|moins|more|less|[a-z]+er)\b.* (?:que|than) (?:{w.MASK}+ (?:et|and) )?@",
    rf"\d.*, \D{{0,8}}@{w.UNIT}(?:autres|de plus|de moins|more|less)\b",  # 58, soit 6 de plus
)


def _is_declared(mention: Mention) -> bool:
    is_titled = bool(re.match(_ANSWER_TITLE, mention.heading)) and _is_alone(mention)
    return is_titled or _is_announced(mention) or (mention.is_letter and _follows_a_declaration(mention))


def is_aside(mention: Mention) -> bool:
    """Tell whether a value stands in brackets, in a citation, in a check, or in a cause or a condition."""
    return mention.cited or _is_in_an_aside(mention)


def final_block(question: str, answer: str, blocks: list[str]) -> tuple[str, bool]:
    """Pick the first of several queries or objects, unless the words between them say otherwise; tell if they do."""
    blocks = [block for block in blocks if block not in question] or blocks  # not the question's own template
    chosen, end, earlier = 0, 0, ""
    for index, block in enumerate(blocks[:MAX_BLOCKS]):
        start = max(end, answer.find(block, end))
        lead = plain(answer[max(end, start - 300) : start]).lower()
        replaces = re.search(rf"{w.DRAFT}|{w.NOT}\W*(?:sql|json)?\W*$", earlier) or re.search(w.REPLACES, lead)
        if re.search(r"\bfinal|\bdefiniti", lead) or (replaces and not re.search(rf"{w.VARIANT}|{w.IF}", lead)):
            chosen = index
        end, earlier = start + len(block), lead
    return blocks[chosen], chosen > 0 or len(blocks) == 1
