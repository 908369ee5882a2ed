"""Find the list of labels that an answer puts forward, and tell whether the rule can vouch for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from banc.grading import vocabulary as w
from banc.grading.mentions import Mention, Reading, has_negative_verb, is_negated_as_asked, stands, stems
from banc.grading.roles import is_aside, is_bold, is_stated
from banc.grading.typography import BOLD, BOX_START

_JOIN = (
    rf"(?:\([^()]*\)|[^\w.:(]|\b[ld]'|\b(?:et|and|ni|nor|ainsi que|{w.OR}|{w.ARTICLE})(?!\w\w))"  # RH[, ]PAIE[ et la ]…
)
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
_is_announced = stands(
    rf"(?:(?:final\w*|{w.BEST}) (?:{w.ANSWER}|{w.OPTION}|{w.OPTIONS})|{w.ANSWER} final\w*"
    rf"|^\W*(?:{w.ANSWER}|reponses)\W*:|(?:{w.OPTION}|{w.OPTIONS}|\bles) {w.BEST} {w.IS}|{w.SUMMARY}).*@"
)
_is_concluded = stands(rf"(?:{w.SO}|^\W*ainsi\b).*@", rf"@.*{w.SO}")
_follows_one_word = stands(rf"^\W*[a-z]+ {BOLD}?@{w.GAP}(?:$|[:(-])")  # 1. Vidéo D : …
_is_the_only_one = stands(r"\b(?:only|seule?s?)\b.*@")
_follows_a_contrast = stands(rf"{w.MASK}.*(?:{w.BUT}|{w.WHEREAS}).*@")
_is_added_after = stands(rf"@[^,;:{w.MASK}]{{0,30}}{w.ALSO}")  # Prestige aussi

_APPROVES = rf"\bbonnes\b|{w.TRUE}|{w.CHOOSE}"
_GROUP_GAP = re.compile(rf"(?:{_JOIN}|{w.OPTION}|{w.OPTIONS})*")
_NEGATIVE = re.compile(rf"{w.NOT}|n't|\bn'|\b(?:ne|non|no)\b|{w.WRONG}|{w.RULED_OUT}")
_SETS_ASIDE = re.compile(rf"(?:ecart|exclu|elimin|rejet)\w*|{w.WRONG}|\b(?:ne |n')\w+ pas")
_ALL = re.compile(  # Toutes les propositions sauf la D.
    rf"\W*(?:(?:elles|ils) (?:le )?sont )?(?:tou(?:te)?s|all)\b(?:[^.\n{w.MASK}]{{0,40}}"
    rf"(?:\b(?:sauf|except\w*|hormis|a l'exception)\b(?P<but>[^.:;\n]*)|{w.SEEMS} {w.TRUE})|\W*$)"
)
# What an answer may say of one label. Of a word such as ACCUEIL, "correct" describes the thing, and gives no mark.
_YES, _NO = r"[✅✔✓]|\[x\]", r"[❌✗✘✖]"
_CELL = rf"(?:^|[:|=(.-]){w.GAP}"
_TICK = re.compile(rf"\W*?(?:(?P<yes>{_YES})|{_NO}|\[ \])\W*")  # before the label
_MARK = re.compile(rf"(?P<yes>{_YES}|{_CELL}(?:oui|yes)\b)|{_NO}|{_CELL}(?:non|no){w.GAP}(?:$|[|,.;:(\n])", re.M)
_LETTER_MARK = re.compile(
    rf"{_MARK.pattern}|(?:{_CELL}|{w.SEEMS}|\bn'est|\bne sont)(?: (?!pas|not)[a-z]+)?{w.GAP}"
    rf"(?:(?:pas|not) (?:\w+ )?{w.TRUE}|{w.FALSE}|(?P<true>{w.TRUE}))",
    re.M,
)


@dataclass(frozen=True)
class Listing:
    """The labels of an answer, as the forms below see them."""

    reading: Reading
    live: list[Mention]  # those that it does not deny
    groups: list[list[Mention]]  # all of them, with those that stand side by side together
    is_review: bool  # it goes through options, of which some are surely not picked


@dataclass(frozen=True)
class Declared:
    """The labels that an answer puts forward."""

    mentions: list[Mention]
    is_sure: bool = True


def declared_list(reading: Reading, choices: set[str], *, is_closed: bool) -> tuple[dict[str, str], bool]:
    """Return the labels that an answer gives, each as it is written, and whether a person might read it otherwise."""
    everything = _ALL.match(reading.text)
    if choices and everything:
        exceptions_end = everything.end("but") if everything["but"] else 0
        excepted = {each.value for each in reading.mentions if each.start < exceptions_end}
        return {value: value.upper() for value in sorted(choices - excepted)}, False
    live = [each for each in reading.mentions if _is_live(each, reading, is_closed=is_closed)]
    if not live:
        is_prose = len(reading.text.split()) > 3  # it may name the labels in other words, or only seem to deny them
        return {}, is_prose if is_closed else bool(reading.mentions)
    names_all = bool(choices) and choices.issubset(each.value for each in reading.mentions)
    has_letters = any(each.is_letter or len(each.value) == 1 for each in reading.mentions)
    listing = Listing(reading, live, _groups(reading), is_review=names_all or has_letters)
    found = (form(listing) for form in (CLOSED_FORMS if is_closed else OPEN_FORMS))
    declared = next((each for each in found if each.mentions), Declared(live, is_sure=False))
    named = [each for each in live if each in declared.mentions or (_is_added(each) and not is_aside(each))]
    named = _first_of_two_titles(named) if listing.is_review else named
    in_passing = any(each.hedged == "or" or has_negative_verb(each) for each in named)
    return {each.value: each.written for each in named}, in_passing or not declared.is_sure


def _is_live(label: Mention, reading: Reading, *, is_closed: bool) -> bool:
    """Tell whether a label may be given: it is neither denied, nor under a title that excludes it, nor a hedge."""
    if label.dismissed and (label.is_letter or not _names_a_complaint(label)):
        return False
    if re.search(rf"{_EXCLUDES}\W*$|{w.RULED_OUT}|les autres|the other", label.heading):
        return False
    # "Par carte ou par virement" may list two ways to pay; between labels, or alone, "ou" is a hedge.
    if label.right and label.hedged == "or" and (is_closed or not re.search("[a-z]{3}", reading.text)):
        return False
    if is_negated_as_asked(label, reading.question):
        return True
    is_negated = has_negative_verb(label) and (is_closed or not label.right) and not reading.question.says(w.NOT)
    return not (is_negated or _is_left_out(label))


def _groups(reading: Reading) -> list[list[Mention]]:
    groups: list[list[Mention]] = []
    for label in reading.mentions:
        last = groups[-1][-1] if groups else None
        if last and last.sentence == label.sentence and _GROUP_GAP.fullmatch(reading.text, last.end, label.start):
            groups[-1].append(label)
        else:
            groups.append([label])
    return groups


def _comments(listing: Listing) -> list[tuple[list[Mention], str]]:
    """Pair each group of labels with what follows it, up to the next group."""
    text = listing.reading.text
    ends = [group[0].start for group in listing.groups[1:]] + [len(text)]
    return [(group, text[group[-1].end : end]) for group, end in zip(listing.groups, ends, strict=True)]


def _values(labels: list[Mention]) -> set[str]:
    return {each.value for each in labels}


def _first_of_two_titles(named: list[Mention]) -> list[Mention]:
    """Of options that are sorted under two titles, keep the first group."""
    titles = [each.heading or each.before.rpartition(":")[0] for each in named]
    if len(set(titles)) == 2 and all(titles):
        first_group_size = titles.count(titles[0])
        return named[:first_group_size]
    return named


# The forms in which an answer gives its labels


def after_the_last_announcement(listing: Listing) -> Declared:
    """Réponse : PAIE, RH"""
    announced = [each for each in listing.live if _is_last_word(each) and not (each.is_letter and _is_marked(each))]
    return Declared([each for each in announced if each.sentence == announced[-1].sentence])


def _is_marked(letter: Mention) -> bool:
    return letter.before.endswith(BOX_START) and bool(_LETTER_MARK.search(letter.after))


def in_the_closing_sentence(listing: Listing) -> Declared:
    """Donc A et C sont vraies, tandis que B et D sont fausses."""
    announced = [each for each in listing.live if _is_announced(each)]
    last = (announced or listing.live)[-1]
    sentence = [each for each in listing.live if each.sentence == last.sentence]
    marks = _marks(listing)
    given = [each for each in sentence if marks.get(each, not _follows_a_contrast(each))]
    given = [each for each in given if not is_aside(each)] or given
    earlier = _values([each for each in listing.live if each.sentence < last.sentence])
    is_a_list = bool(earlier) and (len(_values(given)) > 1 or _is_the_only_one(last))
    is_another_list = len(earlier) > 1 and earlier.isdisjoint(_values(given))
    if announced or (is_a_list and _is_concluded(last) and not is_another_list):
        return Declared(given)
    sums_up = is_a_list and listing.is_review and not last.in_list and earlier.issuperset(_values(given))
    affirmed = _affirmed(listing) if sums_up else []
    follows_a_table = listing.reading.mentions[0].in_list
    return Declared([each for each in given if each in affirmed], is_sure=follows_a_table)


def in_a_bare_list(listing: Listing) -> Declared:
    """PAIE, RH"""
    named = [each for each in listing.live if _is_in_a_bare_list(each) and not each.in_list]
    if not named:
        return Declared([])
    earlier = _values([each for each in listing.live if each.sentence < named[0].sentence])
    is_another_list = len(earlier) > 1 and earlier.isdisjoint(_values(named))
    is_scattered = named[0].sentence != named[-1].sentence and _leaves_out(named, listing)
    return Declared(named, is_sure=not (is_another_list or is_scattered))


def marked_one_by_one(listing: Listing) -> Declared:
    """A) Vrai, car… B) Faux, car… The last mark of each label counts."""
    marks = _marks(listing)
    last_marks = {each.value: is_yes for each, is_yes in marks.items()}
    named = [each for each in listing.live if last_marks.get(each.value)]
    if not (named and listing.is_review):
        return Declared([])
    unmarked = _values(listing.live) - last_marks.keys()
    changes_its_mind = any(is_yes != last_marks[each.value] for each, is_yes in marks.items())
    return Declared(named, is_sure=not (unmarked or changes_its_mind))


def _marks(listing: Listing) -> dict[Mention, bool]:
    """Tell, of each label that the answer marks, whether it is marked as one of those asked for."""
    seeks_faults = listing.reading.question.says(w.WRONG)
    marks: dict[Mention, bool] = {}
    for group, comment in _comments(listing):
        found = list((_LETTER_MARK if group[0].is_letter else _MARK).finditer(comment))
        ticked = _TICK.fullmatch(group[0].before)
        if ticked or found:
            mark = (ticked or found[-1]).groupdict()
            is_yes = bool(mark.get("yes") or mark.get("true"))
            marks |= dict.fromkeys(group, not is_yes if seeks_faults else is_yes)
    return marks


def at_the_head_of_items(listing: Listing) -> Declared:
    """- PAIE : la prime manque"""
    marks = _marks(listing)
    items = [each for each in listing.live if each.in_list and not is_aside(each)]
    heads = [each for each in items if _is_set_apart(each) or _follows_one_word(each)]
    named = [each for each in heads if marks.get(each, not _is_denied_as_asked(each, listing))]
    lists_them_all = len(_values(named)) > 2 and _values(named) == _values(listing.reading.mentions)
    is_unclear_review = listing.is_review and lists_them_all
    return Declared(named, is_sure=not (is_unclear_review or _leaves_out(heads, listing)))


def _is_denied_as_asked(label: Mention, listing: Listing) -> bool:
    """Tell "- B : non déductible", where the question asks which are "déductibles"."""
    question = listing.reading.question
    negated = " ".join(re.findall(r"\b(?:non|pas|jamais|not|never) (\w+)", label.after))
    is_ruled_out = label.is_letter and re.search(r"\b(?:exclu|ecarte|excluded)e?s?\b", label.after)
    negates_the_topic = any(stem in question.topic for stem in stems(negated))
    return listing.is_review and not question.negative and bool(is_ruled_out or negates_the_topic)


def in_the_opening_sentence(listing: Listing) -> Declared:
    """Les hôtels A et C dépassent le seuil. D le manque de peu, and what follows is comment."""
    affirmed = _affirmed(listing) if listing.is_review else []
    if not affirmed or affirmed[0].in_list:
        return Declared([])
    opening = [each for each in affirmed if each.sentence == affirmed[0].sentence]
    others = [each for each in affirmed if each.value not in _values(opening)]
    only_introduces = _values(opening) == _values(listing.reading.mentions) and len(affirmed) > len(opening)
    if len(_values(opening)) < 2 or only_introduces:
        return Declared([])
    on_topic = [each for each in others if _speaks_as_asked(each, listing)]
    if len(_values(on_topic)) > 1 and not _speaks_as_asked(opening[0], listing):
        return Declared(on_topic, is_sure=False)  # it opened on the options that it sets aside
    named = opening + [each for each in others if _is_added_after(each)]
    comes_first = opening[0].sentence == listing.reading.mentions[0].sentence
    is_all = _values(named) == _values(listing.live)
    return Declared(named, is_sure=comes_first and (is_all or _is_followed_by_comment(opening, others, listing)))


def _is_followed_by_comment(opening: list[Mention], others: list[Mention], listing: Listing) -> bool:
    """Tell whether the opening labels make one list, which the others neither add to nor rival."""
    first, reading = opening[0], listing.reading
    may_add = re.search(w.ALSO, reading.text[opening[-1].end :]) or any(_speaks_as_asked(e, listing) for e in others)
    takes_up_the_question = any(stem in reading.question.topic for stem in stems(f"{first.before} {first.after}"))
    is_put_forward = takes_up_the_question or is_bold(first) or is_stated(first) or _speaks_as_asked(first, listing)
    has_a_rival = len(_values(others)) > 1 and not is_put_forward
    return opening in listing.groups and not (may_add or has_a_rival)


def _speaks_as_asked(label: Mention, listing: Listing) -> bool:
    """Tell whether a label's sentence takes up what the question says of the options: not only what it calls them."""
    predicate = set(listing.reading.question.topic[1:])
    sentence = f"{label.before} {label.after}"
    return 2 * len(predicate.intersection(stems(sentence))) > len(predicate) or bool(re.search(_APPROVES, sentence))


def set_apart(listing: Listing) -> Declared:
    """Le client évoque un retard de **livraison** et un PRODUIT cassé."""
    live = [each for each in listing.live if not each.is_letter or is_bold(each)]
    named = [each for each in live if _is_set_apart(each) or is_bold(each) or _is_in_capitals(each)]
    if not named:
        return Declared([])
    opening = [each for each in named if each.sentence == named[0].sentence]
    may_be_comment = len(opening) > 1 and _values(opening) != _values(named)
    is_whole_review = not _denied(listing) and _values(named) == _values(listing.live)
    is_unclear_review = listing.is_review and (is_whole_review or listing.live[0] not in named)
    return Declared(named, is_sure=not (may_be_comment or is_unclear_review or _leaves_out(named, listing)))


def in_prose(listing: Listing) -> Declared:
    """Il faut prévenir la paie, puis les achats."""
    named = _affirmed(listing) if listing.is_review else [each for each in listing.live if not is_aside(each)]
    is_one_sentence = len({each.sentence for each in named}) == 1
    return Declared(named, is_sure=is_one_sentence and _values(named) == _values(listing.live))


def anywhere(listing: Listing) -> Declared:
    """On peut payer par carte. Le virement est accepté aussi. A forbidden item may only be a comment."""
    return Declared(listing.live, is_sure=all(each.right or _is_in_a_bare_list(each) for each in listing.live))


def _affirmed(listing: Listing) -> list[Mention]:
    """Keep the labels with nothing negative in their part of the sentence."""
    seeks_negatives = listing.reading.question.says(w.NOT)
    affirmed = []
    for group, comment in _comments(listing):
        rest = re.split(rf"[.;:\n]|{w.BECAUSE}|{w.BUT}|{w.WHEREAS}|, (?:et|and|pas|not)\b", comment)[0]
        lead = re.split(rf"{w.MASK}|{w.BUT}|[:,]", group[0].before)[-1]
        is_negative = not seeks_negatives and (_NEGATIVE.search(rest) or _SETS_ASIDE.search(lead))
        if not (is_negative or re.search(w.AGAINST, lead) or _follows_a_contrast(group[0])):
            affirmed += [each for each in group if each in listing.live]
    return affirmed


def _is_in_capitals(label: Mention) -> bool:
    return label.written.isupper() and not is_aside(label)


def _denied(listing: Listing) -> set[str]:
    return _values(listing.reading.mentions) - _values(listing.live)


def _leaves_out(named: list[Mention], listing: Listing) -> bool:
    """Tell whether the answer writes as a label one that is not among these, and does not deny it."""
    return any(each.value not in _values(named) and _is_in_capitals(each) for each in listing.live)


Form = Callable[[Listing], Declared]  # the first form that finds a label gives the list

CLOSED_FORMS: list[Form] = [
    after_the_last_announcement,
    in_the_closing_sentence,
    in_a_bare_list,
    marked_one_by_one,
    in_the_opening_sentence,
    at_the_head_of_items,
    set_apart,
    in_prose,
]
OPEN_FORMS: list[Form] = [after_the_last_announcement, anywhere]  # where neither `choix` nor letters give the labels
