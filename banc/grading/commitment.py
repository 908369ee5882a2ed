"""Decide which of its values an answer commits to: once, for labels, numbers and dates.

`mentions.py` dismisses the values that cannot be the answer. The ordered rules of `preferences.py` then narrow down
the others, and `_reservation` checks that the one left is put forward as an answer.
"""

import re
from collections.abc import Callable

from banc.grading import vocabulary as w
from banc.grading.mentions import Mention, Reader, Reading, clause, has_negative_verb, is_operand, read_answer
from banc.grading.preferences import choose
from banc.grading.roles import is_alone, is_aside, is_bold, is_concluded, is_conditional, is_declared, is_stated
from banc.grading.rule import Verdict, excerpt
from banc.grading.typography import plain
from banc.message import _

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


def decide(question: str, answer: str, read: Reader, expected: str, spell: Callable[[str], str] = str) -> Verdict:
    """Return the verdict on an answer. `read` finds the values in a plain text, and `spell` writes one for a reason."""
    reading = read_answer(question, answer, read)
    right = [mention for mention in reading.mentions if mention.right]
    settled, is_close = _settle(reading)
    if not settled:
        reason = _(DISMISSALS[_dismissal(right)], expected=_short(expected))
        doubtful = bool(right) and (is_close or any(mention.unsure for mention in right))
        return Verdict(False, found=bool(right), doubtful=doubtful, reason=reason)
    written, doubtful = excerpt(spell(settled.written)), is_close or settled.unsure
    if settled.right:
        is_bare = settled.written == plain(answer) and not re.search(r"[*`\\{~]|^_", answer)
        reason = _('The answer settles on "{found}", as expected.', found=written)
        return Verdict(True, format_ok=is_bare, doubtful=doubtful, reason=reason, value=settled.value)
    reason = _('The answer settles on "{found}", not "{expected}".', found=written, expected=_short(expected))
    return Verdict(False, found=bool(right), doubtful=doubtful, reason=reason, value=settled.value)


def _short(expected: str) -> str:
    """Shorten an expected value for a reason. One that fits stays the Message that it may be."""
    return expected if excerpt(expected) == expected else excerpt(expected)


def _dismissal(right: list[Mention]) -> str:
    """Return why the mentions of the expected value do not make it the answer."""
    for mention in reversed(right):
        if mention.dismissed or mention.hedged:
            return mention.dismissed or "hedged"
    return "step" if right else "absent"


def _settle(reading: Reading) -> tuple[Mention | None, bool]:
    """Return the value that the answer commits to, if any, and whether a person might read it otherwise."""
    live = [mention for mention in reading.mentions if not mention.dismissed]
    if not live:
        return None, False
    if reading.is_bare:
        return live[0], False
    choice = choose(live, reading)
    best, is_guess = choice.mentions[-1], choice.is_guess
    best.dismissed = _reservation(choice.mentions, live, reading, is_guess=is_guess)
    if best.dismissed == "hedged":
        return None, any(each.right and not each.hedged for each in live)
    if best.dismissed:
        return None, is_guess or best.right
    wavers = best.right and bool(re.search(w.WAVERING, clause(best)))
    return best, is_guess or choice.is_disputed or wavers


def _reservation(chosen: list[Mention], live: list[Mention], reading: Reading, *, is_guess: bool) -> str:
    """Return what keeps the chosen value from being an answer, if anything."""
    best = chosen[-1]
    peers = [each for each in live if _is_a_peer(each, best)]
    beside = [each for each in peers if each.sentence == best.sentence or (each.in_list and best.in_list)]
    if all(each.hedged for each in chosen) and any(each.hedged and not each.right for each in reading.mentions):
        return "hedged"
    if all(map(is_operand, chosen)) or reading.text.endswith((" +", " ×", " ÷")):
        return "step"
    if any(map(is_conditional, peers)) and is_conditional(best) and not is_declared(best):
        return "hedged"
    copied = {each.value for each in beside if each.given and not is_aside(each)}
    declines = any(each.start() >= best.start or not is_stated(best) for each in re.finditer(w.REFUSAL, reading.text))
    if beside and re.search(w.UNDECIDED, reading.text):
        doubt = "hedged"
    elif is_guess and len(copied) > 1 and not is_stated(best):
        doubt = "echoed"  # it goes through the question's values, and singles out none
    elif declines or (all(map(has_negative_verb, chosen)) and not reading.question.negative):
        doubt = "unasserted"
    else:
        return ""
    is_put_forward = is_alone(best) or is_declared(best) or is_concluded(best) or is_bold(best)
    return "" if is_put_forward and not (is_guess and beside) else doubt


def _is_a_peer(other: Mention, best: Mention) -> bool:
    """Tell whether another value could take the place of the best. The question's data cannot replace a new value."""
    return other.value != best.value and other.unit == best.unit and (best.given or not other.given)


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
