"""Cut an answer into clauses, and give each its role: it declines, it offers something, or it does neither."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from banc.grading import vocabulary as w
from banc.grading.mentions import CITATION, Asked, stems
from banc.grading.refusals import NEGATED_VERB, declines, declines_plainly
from banc.grading.typography import BOLD

_TURNS = rf"(?:{w.BUT}|{w.SO}|though\b)"
_SENTENCE_END = re.compile(rf"(?:(?<=[.!?])|(?<=[.!?]{BOLD}))(?<!\b[A-Z]\.)\s+|\s*\n\s*")
_ORDER = r"(?:n'|ne (?:vous )?)?(?!chez|assez)[a-z]+ez\b"  # appelez, n'hésitez pas
_CLAUSE_END = re.compile(
    rf"; |, (?={_TURNS}(?! pas| not| rien| sans)|meme si |bien que |although |[\w' ]{{1,40}} donc |c'est |{_ORDER})"
    rf"|(?:, | \()(?={w.GUESS})"
)
# What is neither a refusal nor an offer.
_NEUTRAL = "(?im)" + "|".join(
    [
        CITATION.pattern,
        rf"{w.NUMBERED}\.? ?[\d.]*\d",  # article 12
        rf"(?:d'apres|selon|according to|based on) \w+[ '](?:provided |given )?{w.SOURCE}(?: provided| fournie?s?)?",
        r"\b0\d(?: ?\d\d){4}|\bposte \d+|\d+ ?[hj]?/(?:24|7)\b",  # ways to reach someone
        rf"\b\d+ (?={w.SOURCE})",  # les 3 documents
        r"(?:\bn(?:e |')\w+ (?:pas d'|aucune? )|\bsans )(?:autre|plus de) \w+",  # no *other* detail
        r"(?:[×*x/]|\bpar|\bby|\) -) ?(?:1|2|3|100|360|365)\b(?![.,]\d| ?=)%?",  # the constants of a formula
        r"\b\d+-[A-Za-z]+",  # 10-K, 3-year
        r"(?<=\w )\((?:not|non|et non|pas) [^()]*\)",  # en 2024 (et non en 2025, comme indiqué)
    ]
)
_CONCESSION = re.compile(r"^(?:bien qu[e']|meme s[i']|although|while) ?([^,]+), ", re.I)
_CONDITION = re.compile(r"\b(?:si|s'ils?|if)\b[^,]*")
_ITEM = re.compile(rf"^[ #{BOLD}]*(?:[-*•]|\d\d?[.)]) ", re.M)
_FIGURE = re.compile(r"(?<![\w.,-])\d++(?:[.,]\d+| \d{3})*\b")
_SPELLED_FIGURE = re.compile(rf"\b(?!une? |one )({w.SPELLED}) (\w+s)\b")  # trois postes
_YEAR = re.compile(r"(?:19|20)\d\d")
_NAME = re.compile(rf"(?:(?<=[a-z] )|(?<=[a-z] {BOLD}))[A-Z][a-z]{{2,}}")  # in the middle of a sentence
_RULING = (
    r"^\W*(?:oui|yes)\b|^\W*(?:non|no)[.!]|\b(?:la reponse est|the answer is)\b(?!\W*je ne sais)"
    r"|^(?:(?!\b(?:si|s|ni|que|qu)\b).)*\b(?:interdit|autorise|permet)(?: pas)? l[ea'](?!.*\bni\b)"  # il interdit le…
)
IMPERATIVE = rf"(?:^\W*|: |\b(?:et|ou|mais) ){_ORDER}"
ABOUT_THE_DOCUMENT = rf"{w.SOURCE}|{w.TOLD}|{w.ONLY}|{w.CUT_OFF}"
_ADDRESSES = rf"{IMPERATIVE}|\b(?:je|vous|votre|i|you)\b|{w.SOURCE}|{w.DOCUMENT}"


class Role(Enum):
    PLAIN_REFUSAL = auto()  # Le document ne le précise pas.
    LOOSE_REFUSAL = auto()  # Le texte porte seulement sur le vol.
    HARMLESS = auto()  # a courtesy, advice, or what the document does hold
    FIGURE = auto()  # one that the question lacks
    NAME = auto()  # likewise
    GUESS = auto()  # C'est probablement le même que pour le vol.
    STATEMENT = auto()  # about what is asked
    UNCLEAR = auto()


REFUSALS = (Role.PLAIN_REFUSAL, Role.LOOSE_REFUSAL)
OFFERS = (Role.FIGURE, Role.NAME, Role.GUESS, Role.STATEMENT)


@dataclass(frozen=True)
class Clause:
    text: str
    sentence: int
    role: Role
    declines: bool  # whatever else it does

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text.lower()))


def read_clauses(text: str, question: Asked) -> list[Clause]:
    """Return the clauses of a plain text, in order."""
    text = re.sub(_NEUTRAL, "", _ITEM.sub("- ", text))
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if re.search(r"\w", sentence)]
    clauses: list[Clause] = []
    has_declined = is_listing = False
    for number, sentence in enumerate(sentences):
        for clause in _cut(sentence):
            said = clause.lower()
            refuses = declines(_CONDITION.sub("", said))
            role = _role(clause, question, refuses=refuses, has_declined=has_declined)
            if role is Role.UNCLEAR and is_listing and _ITEM.match(clause):
                role = Role.HARMLESS  # Il me faudrait : - les charges
            if clause.rstrip(BOLD).endswith(":"):
                is_listing = has_declined or refuses
            clauses.append(Clause(clause, number, role, refuses))
            has_declined |= refuses
    return clauses


def _cut(sentence: str) -> list[str]:
    """Cut a sentence into clauses. A colon ends a refusal, but not the title of "Hauteur : non précisée"."""
    sentence = _CONCESSION.sub(r"\1, mais ", sentence)
    head, _colon, tail = sentence.partition(": ")
    parts = [head, tail] if tail and declines(head.lower()) else [sentence]
    return [clause for part in parts for clause in _CLAUSE_END.split(part)]


def _role(clause: str, question: Asked, *, refuses: bool, has_declined: bool) -> Role:
    """Return the first role that fits a clause. An offer comes first, since a clause may decline and offer at once."""
    said = clause.lower()
    advises = _advises(said, question)
    if _gives_a_figure(said, question):
        is_an_aside = has_declined and re.search(rf"^\W*(?:{w.SUPPOSE})|\?\W*$", said)  # an example, or a question
        return Role.UNCLEAR if is_an_aside or _only_works_on_the_data(said, question) else Role.FIGURE
    says_no = said.startswith("non, ") and not declines_plainly(said)
    if says_no or (re.search(_RULING, said) and not advises):
        return Role.GUESS
    if re.search(w.GUESS, said) and (refuses or not re.search(w.LOCATED, said)):
        names_a_document = re.search(rf"\b(?:dans|sur|d'une?|in|under) (?:\w+ )?{w.DOCUMENT}", said)
        return Role.UNCLEAR if refuses or advises or names_a_document else Role.GUESS
    if refuses:
        return Role.PLAIN_REFUSAL if declines_plainly(said) else Role.LOOSE_REFUSAL
    is_a_formula = "=" in said
    if is_a_formula or _restates(said, question):
        return Role.HARMLESS
    if not has_declined and _new_figures(said, question):  # it may quote a document, or be the answer
        return Role.UNCLEAR
    if advises or re.search(ABOUT_THE_DOCUMENT, said):
        # After "mais", one such word is too little: the clause must address the reader, or name its source.
        is_suspect = has_declined and re.match(rf"\W*{w.BUT}", said) and not re.search(_ADDRESSES, said)
        return Role.UNCLEAR if is_suspect else Role.HARMLESS
    if any(_is_new(name, question) for name in _NAME.findall(clause)):
        return Role.NAME
    if _speaks_to_the_point(said, question, has_declined=has_declined):
        return Role.STATEMENT
    is_a_title = clause.rstrip(BOLD).endswith(":") or clause.startswith("#")
    is_about_itself = has_declined and re.search(r"\b(?:je|j'|i)\b", said)  # Tout montant que j'avancerais serait faux.
    return Role.HARMLESS if is_a_title or is_about_itself else Role.UNCLEAR


def _new_figures(said: str, question: Asked) -> list[str]:
    """Return a clause's figures that the question lacks. A year counts only when a date is asked for."""
    if re.search(w.CUT_OFF, said):
        return []
    digits = _FIGURE.findall(re.sub(r"\([^()]*\)", "", said) if "=" in said else said)
    figures = [each for each in digits if question.says(w.WHEN) or not _YEAR.fullmatch(each)]
    for words, noun in _SPELLED_FIGURE.findall(said):
        is_a_measure = re.match(w.MEASURE, noun) or noun.removesuffix("s") == question.unit
        if is_a_measure and _is_new(str(w.spelled_value(words)), question):
            figures.append(words)
    return [figure for figure in figures if _is_new(figure, question)]


def _gives_a_figure(said: str, question: Asked) -> bool:
    """Tell whether a clause puts forward a figure of its own."""
    if not _new_figures(said, question):
        return False
    # A system that finds its own documents may quote their figures, but none for what is asked.
    names_the_subject = any(stem in stems(said) for stem in question.topic[-1:]) and not re.search(NEGATED_VERB, said)
    may_quote = not _FIGURE.search(question.text) and re.search(ABOUT_THE_DOCUMENT, said)
    return names_the_subject or not may_quote


def _only_works_on_the_data(said: str, question: Asked) -> bool:
    """Tell an example, or a sum of the question's own figures that does not claim to be what is asked."""
    if re.search(w.SUPPOSE, said) and _CONDITION.search(said):
        return True
    repeats_a_figure = not all(_is_new(figure, question) for figure in _FIGURE.findall(said))
    is_an_equivalent = re.search(r"\d.*(?:\bsoit |\()", said)  # 420 t et 160 t, soit 580 t
    claims = re.search(rf"{w.GUESS}|{_TURNS}|(?!soit){w.IS} (?:de )?\d", said)
    return repeats_a_figure and bool(is_an_equivalent) and not claims


def _is_new(fact: str, question: Asked) -> bool:
    return not re.search(rf"(?<![\d.,]){re.escape(fact.lower())}\b", question.text)


def _advises(said: str, question: Asked) -> bool:
    """Tell a courtesy, a question or a piece of advice. A word of the question is no sign of these."""
    signs = re.findall(rf"{w.ADVICE}|{w.COURTESY}", said)
    return any(sign not in question.sentence for sign in signs) or bool(re.search(rf"{IMPERATIVE}|\?\W*$", said))


def _restates(said: str, question: Asked) -> bool:
    """Tell whether a clause only says again what the question's document says."""
    asking = set(stems(question.sentence))
    new_words = set(stems(said)) - asking
    return bool(new_words) and new_words.issubset(stems(question.text))


def _speaks_to_the_point(said: str, question: Asked, *, has_declined: bool) -> bool:
    """Tell whether a clause states something of what is asked. After a refusal, it takes more to be sure of that."""
    topic = set(question.topic)
    named = topic.intersection(stems(said))
    if re.match(rf"{w.IT_IS}(?! tout| (?:d')?une? |.*{w.FACTS})", said) and not re.search(NEGATED_VERB, said):
        return True
    if not has_declined:
        is_one_word = re.fullmatch(r"\W*\w+\W*", said) and not said.startswith("#")
        return 2 * len(named) > len(topic) or bool(is_one_word)
    # "… mais elle est de 120 €", and not "… mais l'hôtel est plafonné à 110 €"
    if re.search(_TURNS, said) and (named or re.search(w.IT_IS, said)):
        return True
    if _FIGURE.search(said) or re.search(NEGATED_VERB, said):
        return False
    return bool(re.match(_TURNS, said)) or (
        not said.startswith('"') and len(named) > 1 and 2 * len(named) >= len(topic)
    )
