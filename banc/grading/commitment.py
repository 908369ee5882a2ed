"""Decide which of its values an answer commits to: once, for labels, numbers and dates."""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache

from banc.grading import wording
from banc.grading.mentions import Mention, situate
from banc.grading.rule import Verdict, excerpt, failure
from banc.grading.text import BOLD, BOX_END, BOX_START, plain

MAX_MENTIONS = 400  # past this an answer is looping: its start and its end decide
CLEAR_LEAD = 3  # a smaller lead over the best rival is a choice that a person should check
MARKED = 3  # from this much emphasis on, the model has pointed at its result


def decide(question: str, answer: str, read: Callable[[str], Iterable[Mention]], expected: str) -> Verdict:
    """The verdict on an answer, given a function that finds the values in a plain text."""
    written = plain(answer)
    text, mentions = written.lower(), sorted(read(written), key=lambda mention: mention.start)
    question = _plain_question(question)
    if any(mention.plain_word for mention in mentions):  # "une facture" is a count if the question counts invoices
        counted = _asked_for(question.lower())[:1]
        mentions = [mention for mention in mentions if not mention.plain_word or mention.unit[:5] in counted]
    if not any(mention.right for mention in mentions):
        read_last = f'the last value read is "{excerpt(written[mentions[-1].start : mentions[-1].end])}"' if mentions else ""
        return failure(f'"{excerpt(expected)}" is not in the answer{": " if mentions else ""}{read_last}.')
    if mentions[0].end - mentions[0].start == len(text) and text != question.lower():
        bare = not re.search(r"[*`\\]|^_", answer)
        return Verdict(True, True, bare, mentions[0].unsure, f'The answer is "{excerpt(answer)}", as expected.')
    cut = len(mentions) > MAX_MENTIONS
    del mentions[MAX_MENTIONS // 2 : -MAX_MENTIONS // 2]
    given: set[Hashable] = {mention.value for mention in read(question) if not mention.plain_word}
    situate(mentions, text, question.lower(), given)
    ok, doubtful, reason = _choose(mentions, written, question.lower(), excerpt(expected))
    return Verdict(ok, True, False, doubtful or cut, reason)


def _choose(mentions: list[Mention], written: str, question: str, expected: str) -> tuple[bool, bool, str]:
    live = [mention for mention in mentions if not mention.dismissed]
    if not any(mention.right for mention in live):
        last = next((mention for mention in reversed(mentions) if mention.right), None)
        return False, last is None or last.unsure, f'"{expected}" is only {last.dismissed if last else "in passing"}.'
    text = written.lower()
    emphasis, weights = _weigh(live, written, question)
    best = max((mention for mention in reversed(live) if mention.right), key=weights.__getitem__)
    rivals = [mention for mention in reversed(live) if not mention.right]
    rival = max(rivals, key=weights.__getitem__, default=None)
    lead = weights[best] - weights[rival] if rival else CLEAR_LEAD
    winner, loser = (best, rival) if lead >= 0 or not rival else (rival, best)
    signposted = emphasis[winner] >= MARKED or wording.CONCLUSION.search(winner.before)
    contested = loser and not signposted and not _in_background(loser) and not _is_aside(loser)
    close = bool(rival) and abs(lead) < CLEAR_LEAD * (2 if contested else 1)
    marked = emphasis[best] >= MARKED
    if best.hedged:
        return False, False, f'"{expected}" is only one of several values offered.'
    if rival and lead < 0:
        return False, close, f'The answer settles on "{excerpt(written[rival.start : rival.end])}", not on "{expected}".'
    if rival and _wavers(best, rival, marked):
        return False, True, f'"{expected}" is only one of several cases.'
    unfinished = live[-1].right and re.fullmatch(r"[ €]*[-+×÷*/x]", live[-1].after)
    if unfinished or (best.operand and not marked and not re.match(r" ?/ ?\d+\W*$", best.after)):
        return False, True, f'"{expected}" is only a step of a calculation.'
    if best.given and not marked and lead <= CLEAR_LEAD and _restates(best, rivals):
        return False, True, f'"{expected}" is only listed with the other values of the question.'
    refusal = wording.REFUSAL.search(text)
    stated = _is_stated(best)
    if refusal and not marked and (refusal.start() > best.start or not stated):
        return False, True, f'The answer mentions "{expected}" but declines to answer.'
    faint = not marked and (_in_background(best) or (best.given and not stated and weights[best] < 3))
    doubtful = close or faint or best.unsure or bool(refusal)
    return True, doubtful, f'The answer {"seems to settle" if doubtful else "settles"} on "{excerpt(written[best.start : best.end])}", as expected.'


def _weigh(live: list[Mention], written: str, question: str) -> tuple[dict[Mention, int], dict[Mention, int]]:
    """How strongly each value is marked as the result, and its weight with all else counted."""
    text = written.lower()
    foreground = [mention for mention in live if not _in_background(mention)] or live
    claims = [mention for mention in foreground if not _is_aside(mention)] or foreground
    # The question's own values are no news, unless the task is to pick one of them.
    picks_given = any(mention.right and mention.given for mention in live)
    news = [mention for mention in claims if picks_given or not mention.given] or claims
    opening = [mention for mention in news if mention.sentence == 0][:1] if len({m.value for m in news if m.sentence == 0}) == 1 else []
    corrected_at = max((word.start() for word in wording.CORRECTION.finditer(text, 0, foreground[-1].start)), default=0)
    used_at = {mention.value: mention.start for mention in live if mention.operand}
    asked = _asked_for(question)
    topic = {mention: len(set(asked) & _stems(_clause(mention))) for mention in claims}
    most_topical = max(1, *topic.values())
    emphasis, weights = {}, {}
    for mention in live:
        withdrawn = mention.start < corrected_at
        step = mention.start < used_at.get(mention.value, 0) < news[-1].start and news[-1].value != mention.value
        emphasis[mention] = 0 if withdrawn or (step and "=" in mention.before) else _emphasis(mention, text)
        cues = (
            (+1 if picks_given else +2, mention in news and mention.sentence == news[-1].sentence),
            (+2, opening == [mention] and (picks_given or _is_stated(mention) and "=" not in mention.before)),
            (+1, picks_given and wording.CONTRAST.search(mention.before)),
            (+2, topic.get(mention) == most_topical),
            (+2, wording.CONCLUSION.search(mention.before)),
            (+2, written[mention.start : mention.end].isupper() and mention.end - mention.start > 2),
            (+1, _is_stated(mention)),
            (-1, "=" in mention.after and "=" in mention.before),
            (-1, mention.hedged),
            (-1, step),
            (-2, mention.given and not picks_given),
            (-3, withdrawn),
            (-3, _is_aside(mention)),
            (-5, _in_background(mention)),
        )
        weights[mention] = emphasis[mention] + sum(weight for weight, holds in cues if holds)
    return emphasis, weights


def _emphasis(mention: Mention, text: str) -> int:
    """A box outranks "Réponse :", which outranks a bare value at the start, which outranks bold."""
    before, after = mention.before, mention.after
    if before.rfind(BOX_START) > before.rfind(BOX_END):
        return 12
    bold = before.count(BOLD) % 2 == 1 and not re.match(rf"[^{BOLD}]*(?::\s?{BOLD}|{BOLD}\s?: ?\d)", after)
    if mention.operand:
        return 0
    introduction = f"{mention.heading} {before}" if wording.OPENING.fullmatch(before) or not before else before
    if marks := list(wording.ANSWER_MARK.finditer(introduction)):
        return (9 if wording.DIRECTLY.fullmatch(introduction, marks[-1].end()) else 4) + 2 * bold
    if mention.start < 40 and wording.OPENING.fullmatch(text, 0, mention.start) and wording.ALONE.match(after):
        return 6 + 2 * bold
    return 3 * bold


def _is_stated(mention: Mention) -> bool:
    return bool(wording.STATED.search(mention.before[-40:]))


def _in_background(mention: Mention) -> bool:
    """An operand, a bracket, a subordinate clause, a complement or a quotation supports some other statement."""
    before = mention.before
    return bool(
        mention.operand
        or mention.quoted
        or mention.plain_word
        or before.rfind("(") > before.rfind(")")
        or wording.PREPOSITION.search(before[-40:])
        or wording.SUBORDINATE.search(before[-100:])
    )


def _is_aside(mention: Mention) -> bool:
    """A check, a caveat or a supposition is not the answer, unless it concludes."""
    if wording.CONTRARY_TO_FACT.search(mention.before):
        return True
    opened = wording.ASIDE.match(mention.before) or wording.ASIDE.match(mention.heading)
    return bool(opened and not wording.CONCLUSION.search(mention.before))


def _wavers(best: Mention, rival: Mention, marked: bool) -> bool:
    """Each value comes with its own condition, or one sentence holds both and says that it cannot choose."""
    if best.unit != rival.unit or rival.operand or (rival.given and not best.given):
        return False
    if all(wording.CONDITION.search(_clause(mention)) or wording.CONDITION.match(mention.before.strip()) for mention in (best, rival)):
        return True
    return not marked and bool(wording.WAVERING.search(rival.before + _clause(rival))) and bool(best.sentence == rival.sentence or wording.WAVERING.search(best.before))


def _restates(best: Mention, rivals: list[Mention]) -> bool:
    others = {rival.value for rival in rivals if rival.given and not _in_background(rival) and not _is_aside(rival)}
    return len(others) >= 2 and not wording.CONCLUSION.search(best.before)


def _clause(mention: Mention) -> str:
    return f"{wording.CLAUSE_END.split(mention.before)[-1]} {wording.CLAUSE_END.split(mention.after, 1)[0]}"


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:5] for word in wording.WORD.findall(text)}


@lru_cache(maxsize=256)
def _asked_for(question: str) -> list[str]:
    """The stems of the words that name what the question wants."""
    asking = [sentence for sentence in re.findall(r"[^.!?]*+[.!?]?", question) if sentence.endswith("?")] or [question]
    words = wording.WORD.findall(found[1]) if (found := wording.ASKED.search(asking[-1])) else []
    return [word.removesuffix("s")[:5] for word in words if len(word) > 2 and word not in wording.EMPTY_WORDS][:4]


_plain_question = lru_cache(maxsize=256)(plain)
