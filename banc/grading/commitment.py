"""Decide which of its values an answer commits to: once, for labels, numbers and dates."""

import re
from collections.abc import Callable, Iterable

from banc.grading import wording
from banc.grading.mentions import Mention, asked_for, situate, stems
from banc.grading.rule import Verdict, excerpt, failure
from banc.grading.text import plain

MAX_MENTIONS = 400  # past this an answer is looping: its start and its end decide
CLEAR_LEAD = 3  # a smaller lead over the best rival is a choice that a person should check


def decide(question: str, answer: str, read: Callable[[str], Iterable[Mention]], expected: str) -> Verdict:
    """The verdict on an answer, given a function that finds the values in a plain text."""
    text, expected = plain(answer), f'"{excerpt(expected)}"'
    mentions = sorted(read(text), key=lambda mention: mention.start)
    if any(mention.plain_word for mention in mentions):  # "une facture" is a count if the question counts invoices
        counted = set(asked_for(plain(question).lower())[:2])
        mentions = [mention for mention in mentions if not mention.plain_word or counted & set(stems(mention.unit))]
    found = any(mention.right for mention in mentions)
    if found and mentions[0].end - mentions[0].start == len(text) and answer != question.strip():
        bare = not re.search(r"[*`\\{~]|^_", answer)
        return Verdict(
            True, True, bare, mentions[0].unsure, f'The answer is "{excerpt(text)}", as expected.', mentions[0].value
        )
    looping = len(mentions) > MAX_MENTIONS
    del mentions[MAX_MENTIONS // 2 : -MAX_MENTIONS // 2]
    question = plain(question)
    situate(mentions, text, question.lower(), {mention.value for mention in read(question) if not mention.plain_word})
    live = [mention for mention in mentions if not mention.dismissed]
    weights = _weigh(live, text.lower(), question.lower()) if live else {}
    top = max(live, key=lambda mention: (weights[mention], mention.right, mention.start), default=None)
    value = top.value if top and not top.hedged else None
    if not found:
        reason = f'The answer settles on "{top.written}", not {expected}.' if top and value else ""
        doubtful = any(mention.unsure and not mention.dismissed and not mention.hedged for mention in mentions)
        return failure(reason or f"{expected} is not in the answer.", doubtful=doubtful, value=value)
    if any(mention.right for mention in live):
        ok, doubtful, reason = _choose(weights, text.lower(), question.lower(), expected)
        return Verdict(ok, True, False, doubtful or looping, reason, value if top and top.right == ok else None)
    right = [mention for mention in mentions if mention.right]
    reason = f"{expected} is only {right[-1].dismissed if right else 'passed through'}."
    return Verdict(False, True, False, looping or any(mention.unsure for mention in right), reason, value)


def _choose(weights: dict[Mention, int], text: str, question: str, expected: str) -> tuple[bool, bool, str]:
    """Whether the answer passes, whether that is doubtful, and why. On a tie, the base rule decides."""
    ranked = sorted(weights, key=lambda mention: (weights[mention], mention.start), reverse=True)
    best = next(mention for mention in ranked if mention.right)
    rivals = [mention for mention in ranked if not mention.right]
    lead = weights[best] - weights[rivals[0]] if rivals else 2 * CLEAR_LEAD
    if best.hedged:
        return False, best.unsure, f"{expected} is only one of several values offered."
    if lead < 0:
        return False, _is_close(rivals[0], best, -lead), f'The answer settles on "{rivals[0].written}", not {expected}.'
    if reservation := _reservation(best, rivals, lead, text, question):
        return False, True, f"{expected} is only {reservation}."
    quoted_in_passing = best.given and not best.stated and weights[best] < CLEAR_LEAD
    faint = not best.emphasis and (best.background or best.negated or quoted_in_passing)
    hesitant = wording.REFUSAL.search(text) or wording.WAVERING.search(best.clause)
    if faint or hesitant or best.unsure or (rivals and _is_close(best, rivals[0], lead)):
        return True, True, f'The answer seems to settle on "{best.written}", as expected.'
    return True, False, f'The answer settles on "{best.written}", as expected.'


def _weigh(live: list[Mention], text: str, question: str) -> dict[Mention, int]:
    """How strongly each value is put forward as the result."""
    foreground = [mention for mention in live if not mention.background] or live
    claims = [mention for mention in foreground if not mention.aside] or foreground
    # A calculation ends on its result, and the question's values are no news; a pick among them tends to come first.
    in_question = any(mention.right and mention.given for mention in live)
    picking = in_question and not any(mention.right and "=" in mention.before for mention in live)
    claims = [each for each in claims if in_question or not each.given or (each.concluded and each.stated)] or claims
    first, last = claims[0], claims[-1]
    opens = first.sentence == 0 and all(claim.value == first.value for claim in claims if claim.sentence == 0)
    corrected_at = max((word.start() for word in wording.CORRECTION.finditer(text, 0, foreground[-1].start)), default=0)
    reused_at = {mention.value: mention.start for mention in live if mention.operand}
    asked = set(asked_for(question))
    topic = {claim: len(asked.intersection(stems(claim.clause))) for claim in claims}
    most_topical = max(1, *topic.values())
    weights = {}
    for mention in live:
        computed = "=" in mention.before
        withdrawn = mention.start < corrected_at
        step = mention.value != last.value and mention.start < reused_at.get(mention.value, 0) < last.start
        if withdrawn or (step and computed):
            mention.emphasis = 0
        cues = (
            (+1 if picking else +2, mention in topic and mention.sentence == last.sentence),
            (+2, mention is first and opens and (picking or (mention.stated and not computed))),
            (+2, topic.get(mention) == most_topical),  # its clause names what the question asks for
            (+2, mention.concluded),
            (+2, mention.written.isupper() and len(mention.written) > 2),  # a label in capitals is meant as a label
            (+1, mention.stated),
            (+1, wording.CONTRAST.search(mention.before)),
            (-1, step or (computed and "=" in mention.after)),
            (-1, mention.hedged),
            (-2, mention.given and not in_question),
            (-3, mention.negated),
            (-3, withdrawn),
            (-3, mention.aside),
            (-5, mention.background),
        )
        weights[mention] = mention.emphasis + sum(weight for weight, holds in cues if holds)
    return weights


def _is_close(winner: Mention, loser: Mention, lead: int) -> bool:
    """Between two plain statements, it takes twice the lead to be sure."""
    signposted = winner.emphasis or winner.concluded or loser.background or loser.aside
    return lead < (CLEAR_LEAD if signposted else 2 * CLEAR_LEAD)


def _reservation(best: Mention, rivals: list[Mention], lead: int, text: str, question: str) -> str | None:
    """What keeps the leading value from being an answer."""
    peers = [rival for rival in rivals if rival.unit == best.unit and rival.given <= best.given and not rival.operand]
    if best.conditional and not best.concluded and any(peer.conditional for peer in peers):
        return "one of several cases"
    if best.emphasis:
        return None
    negative_question = re.search(r"\b(?:pas|not)\b", question)
    if best.negated and not negative_question and set(asked_for(question)) & set(stems(best.after)):
        return "denied"
    if best.quoted and best.conditional and best.is_label:
        return "quoted with the rule that leads to it"
    wavering = [peer for peer in peers if wording.WAVERING.search(peer.before + peer.clause)]
    weighed = any(peer.sentence == best.sentence or wording.WAVERING.search(best.before) for peer in wavering)
    overrules = best.stated and wording.CONTRAST.search(best.before) and not wording.WAVERING.search(best.clause)
    if weighed and not (best.concluded or overrules):
        return "one of several possibilities"
    is_score = re.fullmatch(r" ?/ ?\d+\W*", best.after)  # "2/5"
    if (best.operand and not is_score) or text.endswith((" +", " ×", " ÷")):
        return "a step of a calculation"
    listed = {peer.value for peer in peers if peer.given and not (peer.background or peer.aside)}
    singled_out = best.concluded or (best.stated and all(peer.sentence != best.sentence for peer in peers))
    if len(listed) >= 2 and lead <= CLEAR_LEAD and not singled_out:
        return "listed with the other values of the question"
    if wording.REFUSAL.search(text, best.start if best.stated else 0):
        return "mentioned in a refusal"
    return None
