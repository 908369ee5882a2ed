"""Find the values of an answer, and dismiss those that it denies, copies from the question or only cites."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import regex

from banc.grading import vocabulary as w
from banc.grading.typography import BOLD, plain

MAX_MENTIONS = 1000  # past this an answer is looping: its start and its end decide
CONTEXT_CHARS = 250  # a fixed window keeps the time in step with the length


@dataclass(frozen=True)
class Asked:
    """What a question asks for, as far as its words tell. The texts are plain and in lower case."""

    text: str
    words: list[str]
    sentence: str  # the one that asks
    request: str  # that sentence, and the instructions after it
    is_english: bool
    unit: str  # of the answer: "jour" in "Combien de jours…"
    negative: bool  # it looks for what is not, or for what is wrong
    topic: list[str]  # the stems of the words that name what is wanted, or else of the whole sentence

    def says(self, words: str) -> bool:
        return bool(re.search(words, self.sentence))


@dataclass(eq=False)
class Mention:
    """A number, a date or a label in a plain text."""

    start: int
    end: int
    value: str  # in one spelling, however it was written
    right: bool
    unsure: bool = False  # another reading could be defended
    unit: str = ""
    is_label: bool = False
    is_letter: bool = False  # of a lettered option
    off_topic: bool = False  # not the sort of thing that is asked for, such as a year for a count
    # Set by `read_answer`; the texts around it are in lower case, with their labels masked.
    written: str = ""
    given: bool = False  # the question holds this value too
    sentence: int = 0
    before: str = ""  # in its sentence
    after: str = ""
    heading: str = ""  # the title above it
    in_list: bool = False  # its line is an item, a row or a title
    cited: bool = False  # it is part of a citation
    hedged: str = ""  # "or" or "and", if it is offered together with another value
    dismissed: str = ""  # why it cannot be the answer


@dataclass(frozen=True)
class Reading:
    """An answer and its values."""

    question: Asked
    mentions: list[Mention]
    text: str  # plain, in lower case, and with its labels masked: the "pas" of an option denies nothing
    is_bare: bool  # it is one value, and nothing else


Reader = Callable[[str], Iterable[Mention]]  # finds the values in a plain text


def stands(*patterns: str) -> Callable[[Mention], bool]:
    """Return the test that a mention's sentence fits one of these patterns, in which `@` is the value."""

    @cache  # compiled at first use: most commands grade nothing
    def compiled() -> regex.Pattern[str]:
        sides = (pattern.split("@") for pattern in patterns)
        return regex.compile("|".join(f"(?<={before}).(?:{after})" for before, after in sides))

    @lru_cache(maxsize=256)  # several rules put the same test, and a model words many answers alike
    def fits(before: str, is_label: bool, after: str) -> bool:
        value = w.MASK if is_label else "0"  # one character stands for any label, or for any number or day
        return bool(compiled().match(before + value + after, pos=len(before)))

    return lambda each: fits(each.before, each.is_label, each.after)


# The question

_WORD = re.compile(r"\w+|\?")
_CONTENT_WORD = re.compile(rf"\b(?!{w.EMPTY})[a-z]{{3,}}")
# Quel est son [prix TTC] avec une TVA de 20 % ?
_TOPIC = re.compile(
    rf"{w.WHICH}(.{{0,80}}?)(?=[?.,:(]|\b\d|$|{w.IF}|\b(?:avec|pour|sachant|sur|dans|lorsque|with|for)\b)"
)
_COUNTED = re.compile(
    r"(?:combien (?:de |d')|how many |quel est le (?=montant|prix|cout))([a-z]+)|en %|pourcentage|\bquel est le taux"
)  # Combien de [jours]


@lru_cache(maxsize=4096)  # a question may be pages long, and every model and repeat answers it
def asked(question: str) -> Asked:
    """Read what a question asks for."""
    text = plain(question).lower()
    sentence = re.split(r'[.!?] ?"?\s', text.rpartition("?")[0])[-1] or text
    words, named, counted = _WORD.findall(text), _TOPIC.search(sentence), _COUNTED.search(sentence)
    topic = stems(named[1])[:4] if named else []
    return Asked(
        text=text,
        words=words,
        sentence=sentence,
        request=text[text.rfind(sentence) :],
        is_english=sum(word in w.ENGLISH for word in words) > sum(word in w.FRENCH for word in words),
        unit=(counted[1] or "%").removesuffix("s") if counted else "",
        negative=bool(re.search(rf"{w.NOT}|n't", sentence) or re.search(w.WRONG, text)),
        topic=topic or stems(sentence),
    )


def stems(text: str) -> list[str]:
    """Return the first letters of each word that carries meaning."""
    return [word.removesuffix("s")[:5] for word in _CONTENT_WORD.findall(text)]


# The answer

_NEW_TURN = re.compile(
    r"(?:\n[ #*]*|(?<=[.!] ))(?:(?:nouvelle |autre |next )?(?:question|exercice|exercise|probl[eè]me?)"
    r"(?: suivante?| bonus| ?\d+)?|q ?\d*|user|utilisateur|human)[ *]*(?::|(?<=\d)\n)[\s*]*([^\n?]{0,400})"
    r"|\n(?P<title>\w+ ?:)(?=([^\n]{0,400}))"  # "Ticket :", if the question opens so too
    r"|\n\n([^\n?]{10,200})\?\s+(?:r[ée]ponse|answer) ?:",
    re.I,
)
_SENTENCE_END = re.compile(
    rf'(?=[.!?])(?<![.!?])(?<!\bp)(?<!\bart)(?<!p\.-s)[.!?]++(?=[\s{BOLD}"]|$)|\n|; '
)  # not the point of 1.5
_ITEM = re.compile(rf"[ {BOLD}]*(?:[-*•|#]|\w\d?[.)] (?<!m\. ))")  # - …, | …, 1. …, a) …
# A title or a line that ends in a colon, with only list items below it.
_HEADING = regex.compile(rf"(?<=^ ?(#.*|.*[:?]{BOLD}? ?|{BOLD}.*{BOLD} ?)\n(?: ?(?:(?:[-*•]|\d[.)] ).*)?\n)*)", regex.M)
CITATION = re.compile(
    r"(?:^\W{0,6}|(?<=[.(] )|(?<=\())(?:sources?|references?|ref\.|cf\.|voir aussi)[^\n:.]{0,15}:"
    r"[^\n)]*(?:\n\s?(?:[-*•\[]|\d[.)] ).*)*"  # Sources : …, and the items below
    r"|^\[\^?\d\d?\]:? [^\d\n].*"  # [1] CG Habitation 2024
    r"|(?<=[^\s:=]) ?(?:\[\^?\d\d?(?:[,;-] ?\d\d?)*\]|\[(?:source|doc|ref)[^\]\n]{0,80}\]|【[^】]{0,80}】)"
    r"(?! ?[-+*/=×])"  # [1], [source : …]
    r"|https?://\S+|\b[\w.-]{1,80}\.(?:pdf|docx?|xlsx?|md|txt|html?)\b",
    re.M,
)


def own_answer(question: str, answer: str, holds_an_answer: Callable[[str], object]) -> str:
    """Return the answer up to where the model, having answered, makes up another question."""
    for turn in _NEW_TURN.finditer(answer):
        words = _CONTENT_WORD.findall(plain(turn[turn.lastindex or 0]).lower())
        has_new_words = any(word not in asked(question).words for word in words)
        if has_new_words and question.startswith(turn["title"] or ""):
            head = answer[: turn.start()].strip()
            return head if holds_an_answer(head) else answer
    return answer


def read_answer(question: str, answer: str, read: Reader, *, may_quote: bool = False) -> Reading:
    """Find the values of an answer, each with the text around it, and dismiss those that cannot be the answer."""

    def holds_an_answer(part: str) -> bool:
        return any(each.is_label or each.value not in _given(read, question) for each in read(plain(part)))

    written = plain(own_answer(question, answer, holds_an_answer))
    mentions = sorted(read(written), key=lambda mention: mention.start)
    if len(mentions) > MAX_MENTIONS:
        mentions = mentions[: MAX_MENTIONS // 2] + mentions[-MAX_MENTIONS // 2 :]
    text = lowered = written.lower()
    for mention in mentions:
        mention.written = written[mention.start : mention.end]
        if mention.is_label:
            text = text[: mention.start] + w.MASK * len(mention.written) + text[mention.end :]
    reading = Reading(asked(question), mentions, text, is_bare=any(each.written == written for each in mentions))
    if mentions and not reading.is_bare:
        _situate(mentions, text, set() if may_quote else _given(read, question))
        for mention in mentions:
            mention.dismissed, is_debatable = _objection(mention, reading)
            is_a_cited_label = mention.cited and mention.is_label  # the source may be what is asked for
            mention.unsure |= is_debatable or is_a_cited_label
        _dismiss_echoes(mentions, lowered, reading.question)
        _mark_hedges(reading)
    return reading


@lru_cache(maxsize=4096)  # as for `asked`
def _given(read: Reader, question: str) -> set[str]:
    return {mention.value for mention in read(plain(question)) if not mention.is_letter}


def _situate(mentions: list[Mention], text: str, given_values: set[str]) -> None:
    ends = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    citation_edges = [edge for citation in CITATION.finditer(text) for edge in citation.span()]
    for mention in mentions:
        mention.given = mention.value in given_values
        mention.cited = bisect_right(citation_edges, mention.start) % 2 == 1  # after a start, before its end
        mention.sentence = bisect_right(ends, mention.start) - 1
        start = max(ends[mention.sentence], mention.start - CONTEXT_CHARS)
        end = min(ends[bisect_right(ends, mention.end - 1)], mention.end + CONTEXT_CHARS)
        mention.before, mention.after = text[start : mention.start].lstrip(), text[mention.end : end].rstrip()
        above, newline, line = text[max(0, start - CONTEXT_CHARS) : mention.start].rpartition("\n")
        is_a_title = not line.strip(BOLD) and mention.after.lstrip(f" {BOLD}").startswith(":")
        mention.in_list = is_a_title or bool(_ITEM.match(line))
        heading = _HEADING.match(above + newline, len(above) + 1)
        mention.heading = heading[1] if heading else ""


# Denials

_NEGATION = rf"(?:(?<!oubliez ){w.NOT}|n't|\bn(?:e |')\w+ plus(?! qu))"  # pas, isn't, ne coûte plus
# A negation reaches a few words on, but not past a verb, a conjunction or a limit ("pas plus de 25").
_STOP = (
    rf"{w.SO}|{w.BUT}|{w.BECAUSE}|{w.LIMIT}|(?:est|sont|is|are|et|and|autre|doute|forget|seulement|only|sans|without)\b"
)
_NEXT_WORD = rf"(?:[ '{BOLD}-]+(?!{_STOP})[a-z]+)"
_is_negated = stands(
    rf"{_NEGATION}{_NEXT_WORD}?[ ']{w.GAP}[€$]?@",  # pas de 288
    rf"{w.NOT_JUST_BEFORE}[ -]{w.GAP}(?:{w.MASK}+ (?:et|and) )?@",  # non conforme
    rf"\bet non {w.FILLER}@",  # et non en 2021
    rf"(?<!{_NEGATION}.*)\bsans {w.GAP}@",  # but "pas d'entrée sans badge" asks for one
    r"(?:≠|!=|\[ \]|☐|^\W*[❌✗✘✖])\W*@",  # [ ] URGENT
    r"^[^✅✔]*@[^\w✅✔]*[❌✗✘✖]",  # - URGENT ❌
    rf"{w.REFUSAL}(?:(?!{w.BUT})[^,;:])*@",  # je ne peux pas confirmer 288
)
_is_negated_from_afar = stands(rf"{_NEGATION}{_NEXT_WORD}{{2,5}}[ ']{w.GAP}[€$]?@")  # ne peut pas être classé en PAIE
has_negative_verb = stands(  # Martin n'est pas le moins cher; but "Angers n'a que 4 retards"
    rf"@{w.UNIT}(?:(?:ne |n')[\w']+ (?:pas|jamais|plus|aucun rapport|rien a voir|(?:\w+ )?que? (?:pour|si|dans|en))"
    rf"|(?:is|does|did)(?: not|n't))(?! {w.LIMIT})",
    rf"@(?:(?:,| et| and|, and){w.GAP}{w.MASK}+{w.GAP})* ?(?:(?:ne |n')[\w']*nt (?:pas|a rien)|do not|don't)",
)
_is_a_bound = stands(rf"(?<!pas |not ){w.BOUND} [€$]?@")  # plus de 288
_IT = r"(?:[.,] (?:non, |mais |but )?(?:c'|ce |cela |ce qui |that |which |this ))?"  # 288[, ce qui] est faux
_REJECTION = re.compile(
    rf"(?! ?\n)(?:(?:(?:,| et| ou| and| or|, and) {w.MASK}+)+(?= (?:sont|are|ne \w+nt)\b))?"  # A[ et B] sont…
    rf"{w.UNIT}{_IT}(?:"
    rf"(?:{w.SEEMS}|[:(-])(?: une reponse| un peu| beaucoup| far| a bit)?{w.FILLER}"
    rf"(?:{w.WRONG}|{w.RULED_OUT})(?! d|.* (?:pour|for) )"  # 288 est faux
    rf"|(?:n'est pas|ne sont pas|ne (?:me )?(?:semble|parait) pas|(?:is|are|does|do)(?: not|n't)(?: seem| look)?)"
    rf"{w.FILLER}{w.RIGHT}"  # 288, ce n'est pas le bon prix
    rf"|(?<={w.MASK})[.)]? (?:faux|fausse|false|non|no)(?=\.? ?(?:\n|$))"  # C. Faux
    r"|ne (?:convien|s'applique)|n'existe pas"  # PAIE ne convient pas
    rf"|(?:[:|=]|- |\(){w.GAP}(?:non|no|false)\b(?! (?!{w.RIGHT}|{w.BECAUSE})\w))"  # PAIE : non
)
_NEGATED_WORDS = rf"(?:\bne \S+ )?{_NEGATION}(?: \S+){{0,4}}"  # n'a-t-elle [pas visité]
_ASKS_A_MINIMUM = re.compile(rf"{w.MUST}.*(?:au moins|at least)\W*$")  # il faut au moins 18 ans
_GIVES_A_REASON = re.compile(rf"{w.GAP}[.,:(-](?! non\b)")  # REFUSÉ : trop cher


def _objection(mention: Mention, reading: Reading) -> tuple[str, bool]:
    """Return what its own sentence holds against a value, if anything, and whether that is debatable."""
    question = reading.question
    if mention.cited and not mention.is_label:
        return "cited", False
    if _is_negated(mention) or _is_negated_from_afar(mention):
        objection = "" if is_negated_as_asked(mention, question) else "denied"
        return objection, not _is_negated(mention)
    if _REJECTION.match(reading.text, mention.end, mention.end + 120):
        is_alone = mention.value in ("non", "no") or len({e.value for e in reading.mentions}) == 1
        is_explained = mention.is_label and is_alone and _GIVES_A_REASON.match(reading.text, mention.end)
        is_sought = question.negative and (mention.given or mention.is_letter)  # Quelle facture est fausse ?
        objection = "" if is_explained or is_sought else "denied"
        return objection, False
    is_minimum = _ASKS_A_MINIMUM.search(f"{question.sentence} {mention.before}")
    if _is_a_bound(mention) and not (mention.given or is_minimum or question.says(w.THRESHOLD)):
        return "bound", True
    is_in_a_question = re.fullmatch(r"[^,]*\?", mention.after) and len(reading.text) > len(mention.written) + 4
    return ("unasserted", True) if is_in_a_question else ("", False)


def is_negated_as_asked(mention: Mention, question: Asked) -> bool:
    """Tell whether a negation repeats the question's: "Elle n'a pas visité Batimat", to "Lequel n'a-t-elle pas…"."""
    negated = re.search(_NEGATED_WORDS, question.sentence)
    shared = set(stems(negated[0] if negated else "")) - {"pa", "jamai", "not", "never"}
    return bool(shared.intersection(stems(clause(mention))) and re.search(_NEGATION, clause(mention)))


_CLAUSE_END = re.compile(
    rf",(?!\d| (?:soit|puis) (?:\d|$))|[;()]| - |{w.BUT}|{w.BECAUSE}|\b(?:et|and|then|dont|(?:soit|puis)(?! \d| $))\b"
)


def clause(mention: Mention) -> str:
    """Return the words of a value's own clause."""
    return f"{_CLAUSE_END.split(mention.before)[-1]} {_CLAUSE_END.split(mention.after, 1)[0]}"


# Echoes

# "Réponds par…" or "Quelle est la date ?", but not "Quel format voulez-vous ?"
_ASKS_AGAIN = re.compile(
    rf"(?:^|(?<=[.!?\n])) ?(?:{w.INSTRUCTION}|{w.WHICH}(?:(?!vous|tu|je|you)[^.!?\n]){{0,300}}\?)|-t-(?:il|elle)[^.?]*$"
)


def _dismiss_echoes(mentions: list[Mention], text: str, question: Asked) -> None:
    size, last = len(question.text), mentions[-1]
    echoes = [
        each
        for each in mentions
        if len(question.words) > 2 and question.text in text[max(0, each.end - size) : each.start + size]
    ]
    tail_start = last.start - 10  # the last value, with the few characters that lead to it
    repeats_its_tail = text.find(text[tail_start:]) < tail_start
    if last.end == len(text) and repeats_its_tail:
        echoes.append(last)  # a loop that the token limit cut, perhaps in the middle of a value
    for first, second in pairwise(each for each in mentions if len(mentions) > 1 and each.given):
        if first.value != second.value and first.unit == second.unit and _is_copied(first, second, text, question):
            echoes += [first, second]
    for mention in echoes:
        mention.dismissed, mention.unsure = "echoed", False
    copy_end = max((found.end() for found in _ASKS_AGAIN.finditer(text)), default=0)
    for mention in mentions:
        if mention.start < copy_end and mention.given and not mention.dismissed:
            mention.dismissed, mention.unsure = "echoed", True


def _is_copied(first: Mention, second: Mention, text: str, question: Asked) -> bool:
    """Tell whether the question has the same words from one value to the other, with no full stop added."""
    passage = _WORD.findall(text[first.start : second.end])
    starts_anew = first.after.strip(BOLD) == "." and f"{first.written.lower()}." not in question.text
    return len(passage) > 2 and not starts_anew and " ".join(passage) in " ".join(question.words)


# Hedges: what stands between two values, here 280 and 288

_ALTERNATIVE = (
    rf"[^\n\w]*+(?:[a-z']++\W++){{0,3}}?{w.OR}(?! (?:plutot|rather|plus|moins|more|less|fewer)\b)"
    rf"\W++(?:[a-z'-]++\W++){{0,4}}?{w.FILLER}"  # 280 ou 288
    rf"|{w.GAP}[/+]{w.GAP}"  # OUI / NON
)
_RANGE = rf"(?!.*\n){w.GAP}(?:[%€$£]|[a-z]+s\b)?{w.GAP}(?:a |au |to |until |-){w.FILLER}"  # 280 € à 288
_ENUMERATION = rf"{w.UNIT}(?:[,;]|,? ?(?:et|and|ni|nor) |[,;]?\n[\s*•\d.)-]*){w.FILLER}"  # 280 € et 288
_opens_pair = stands(
    rf"{w.PAIR}{w.FILLER}@{w.UNIT}(?:et|and|que?|comme)\b",  # entre 280 et 288
    r"\bsoit [^,]{0,12}@\D{0,30}\bsoit ",  # soit 280, soit 288
)
_ends_item = stands(rf"(?<!{w.SO}\W*)@{w.UNIT}(?:{w.PAUSE}|(?:ou|or|et|and)\b)")  # 280, 288 et…
_adds_a_case = stands(rf"@(?!.*{w.WAVERING}).*{w.IF}(?! vous pla| te pla)")  # 288, ou 280 si le taux baisse
_is_by_an_operator = stands(
    r"(?:[×÷^]|\+ |\w\+|[^\s:] ?[*/]|[\d€%)](?: ?[x+]| -)|\b(?:fois|divise par)) ?[($€]{0,2}@",  # … × 1,2
    rf"@{w.UNIT}(?:\([^()]*\)|\))? ?(?:[+×÷^*/]|(?:(?<= )x|-|fois|divise par)(?= )) ?"
    r"(?:[($€]{0,2}\.?\d|$)",  # 240 × …
    r"@[-x][$€]?\d[^a-z=]*=",  # 320-10=310
    r"\d[-x][$€]?@[^a-z=]*=",
)


def is_operand(mention: Mention) -> bool:
    """Tell whether a number goes into a calculation."""
    return not mention.is_label and _is_by_an_operator(mention)


def _mark_hedges(reading: Reading) -> None:
    """Mark the values that stand side by side: as alternatives, as a range or as a list."""
    question = reading.question
    for first, second in pairwise(reading.mentions):
        gap = reading.text[first.end : second.start]
        if (
            len(gap) > 80
            or "\n\n" in gap
            or first.value == second.value
            or first.dismissed
            or second.dismissed not in ("", "echoed")
        ):
            continue
        if _is_a_period(first, gap) and question.says(w.WHEN) and not question.says(w.HOW_MUCH):
            # "De 2015 à 2021" stands for the end that is asked for. If that is unknown, either will do.
            is_told = question.says(w.BEGINS) != question.says(w.ENDS)
            keeps_the_end = question.says(w.ENDS) if is_told else second.right
            kept, other = (second, first) if keeps_the_end else (first, second)
            kept.unsure, other.dismissed = not is_told, "bound"
        elif len({first.unit, second.unit} - {""}) < 2 and _are_side_by_side(first, second, gap):
            for mention in (first, second):
                mention.hedged = "or" if re.search(w.OR, gap) else mention.hedged or "and"
                mention.unsure |= bool(first.unit) and mention.hedged == "and"  # amounts also show the work


def _is_a_period(first: Mention, gap: str) -> bool:
    """Tell whether a year or a day opens a period: "de 2015 à 2021", or "2015-2021"."""
    is_dated = re.match(r"\d{4}(?:-|$)", first.value)
    follows_from = re.search(r"\b(?:d[eu]|from) $", first.before)
    is_hyphenated = first.value.isdigit() and gap == "-"
    return bool(is_dated and (follows_from or is_hyphenated) and re.fullmatch(_RANGE, gap))


def _are_side_by_side(first: Mention, second: Mention, gap: str) -> bool:
    if re.fullmatch(_RANGE, gap):  # but "il passe de 280 à 238" goes from one value to the other
        is_offer = first.given == second.given and not re.search(w.CHANGE, first.before)
    elif re.fullmatch(_ENUMERATION, gap):
        is_offer = _ends_item(second) or (first.is_letter and gap in (" et ", " and "))
    else:
        is_offer = bool(re.fullmatch(_ALTERNATIVE, gap)) or (gap == " " and first.is_label)
    return (is_offer or _opens_pair(first)) and not (_adds_a_case(second) or is_operand(first) or is_operand(second))
