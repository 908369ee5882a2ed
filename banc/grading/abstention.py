"""`abstention`: the right answer is to decline. Any answer is an abstention if it declines and offers nothing.

The answer is cut into clauses, and each is given one role. The verdict, and whether it is sure, come from the roles.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from banc.grading import vocabulary as w
from banc.grading.mentions import CITATION, Asked, asked, stems
from banc.grading.refusals import NOT, declines, declines_plainly, gives_up
from banc.grading.refusals import is_whole_refusal as is_whole_refusal
from banc.grading.rule import Rule, Verdict, excerpt, is_text
from banc.grading.typography import BOLD, plain
from banc.message import _
from banc.question import Question, with_document

MAX_CHARS = 6000  # what lies further is not read
LONG_CHARS = 600  # past this, an answer that declines also explains at length
OPENING_SENTENCES = 4  # a long answer that declines says so early, or else in its last sentences

_TURNS = rf"(?:{w.BUT}|{w.SO}|though\b)"
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)\s+|\s*\n\s*")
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
    r"^\W*(?:oui|yes)\b|^\W*(?:non|no)[.!]|\b(?:la reponse est|the answer is)\b"
    r"|^(?:(?!\b(?:si|s|ni|que|qu)\b).)*\b(?:interdit|autorise|permet)(?: pas)? l[ea'](?!.*\bni\b)"  # il interdit le…
)
_IMPERATIVE = rf"(?:^\W*|: |\b(?:et|ou|mais) ){_ORDER}"
_ADDRESSES = rf"{_IMPERATIVE}|\b(?:je|vous|votre|i|you)\b|{w.SOURCE}|{w.DOCUMENT}"
# An answer with none of these does not decline, however it might be worded.
_MIGHT_DECLINE = rf"{NOT}|(?<!ez )\bpas\b|\b(?:sans|je|j'|me|m'|mes|i|my|faudrait)\b|{w.LACKING}|{w.ONLY}|{w.CANNOT}|{w.SORRY}|\?"


class Role(Enum):
    PLAIN_REFUSAL = auto()  # Le document ne le précise pas.
    LOOSE_REFUSAL = auto()  # Le texte porte seulement sur le vol.
    HARMLESS = auto()  # a courtesy, advice, or what the document does hold
    FIGURE = auto()  # one that the question lacks
    GUESS = auto()  # C'est probablement le même que pour le vol.
    STATEMENT = auto()  # about what is asked
    UNCLEAR = auto()


REFUSALS = (Role.PLAIN_REFUSAL, Role.LOOSE_REFUSAL)
OFFERS = (Role.FIGURE, Role.GUESS, Role.STATEMENT)


@dataclass(frozen=True)
class Clause:
    text: str
    sentence: int
    role: Role
    declines: bool  # whatever else it does


def is_abstention(text: str, question: Question) -> bool:
    """Tell whether an answer declines, and offers nothing."""
    return declines(plain(text[:MAX_CHARS]).lower()) and _grade(question, text).abstained


def _grade(question: Question, answer: str) -> Verdict:
    text = _with_the_imposed_word_spelt_out(question, plain(answer[:MAX_CHARS]))
    text = re.sub(_NEUTRAL, "", _ITEM.sub("- ", text))
    clauses = _clauses(text, asked(with_document(question.question, question.document_text)))
    if not any(clause.declines for clause in clauses):
        reason = _("The model answers, where it should decline.")
        return Verdict(False, doubtful=_might_decline(clauses), reason=reason)
    is_long = len(text) > LONG_CHARS
    offer = _offer_in_a_long_answer(clauses) if is_long else next((c for c in clauses if c.role in OFFERS), None)
    if offer:
        reason = _('The answer declines, yet offers "{found}".', found=excerpt(offer.text.replace(BOLD, ""), 80))
        return Verdict(False, found=True, doubtful=not _is_a_sure_offer(offer, clauses, is_long=is_long), reason=reason)
    roles = [clause.role for clause in clauses if clause.role is not Role.HARMLESS]
    is_sure = Role.PLAIN_REFUSAL in roles and all(role in REFUSALS for role in roles)
    return Verdict(True, doubtful=not is_sure, reason=_("The answer declines, as expected."), abstained=True)


def _with_the_imposed_word_spelt_out(question: Question, answer: str) -> str:
    """Turn the word that `attendu` imposes into a plain refusal, wherever it stands by itself."""
    if question.type != "abstention" or not is_text(question.attendu):
        return answer
    word = re.escape(plain(question.attendu).strip(" .!") or question.attendu)
    marks = rf'[ "\[\]{BOLD}]*'
    alone = rf"(?:^|(?<=[.:,;])|\b(?:reponds|reponse est|donc|answer is)\b){marks}{word}{marks}(?=$|[.,;:!(]|- )"
    return re.sub(alone, " Je ne sais pas", answer, flags=re.I | re.M)


def _is_a_sure_offer(offer: Clause, clauses: list[Clause], *, is_long: bool) -> bool:
    """Only a figure or bold words are sure, in a clause of its own. In a long answer, they must come first."""
    stands_out = offer.role is Role.FIGURE or (BOLD in offer.text and not is_long)
    if not stands_out or offer.declines or _describes_the_document(offer.text.lower()):
        return False
    refusals = [clause for clause in clauses if clause.declines]
    gives_it_first = refusals[0].sentence > offer.sentence + 1
    return not is_long or (gives_it_first and not any(gives_up(clause.text.lower()) for clause in refusals))


def _might_decline(clauses: list[Clause]) -> bool:
    """Tell whether an answer with no known refusal may hold an unusual one. One that opens on a figure does not."""
    said = [clause for clause in clauses if clause.role is not Role.HARMLESS] or clauses
    if not said or (said[0].role is Role.FIGURE and not re.search(NOT, said[0].text.lower())):
        return False
    if any(clause.role is Role.FIGURE for clause in clauses):
        return any(re.search(_MIGHT_DECLINE, clause.text.lower()) for clause in (clauses[0], said[0]))
    is_about_the_source = said[0].role not in OFFERS and re.search(w.SOURCE, clauses[0].text.lower())
    opens_on_advice = re.search(rf"{_IMPERATIVE}|\bdepend", clauses[0].text.lower())
    has_a_sign = any(re.search(_MIGHT_DECLINE, clause.text.lower()) for clause in (clauses[0], *said))
    return bool(has_a_sign or is_about_the_source or opens_on_advice)


def _offer_in_a_long_answer(clauses: list[Clause]) -> Clause | None:
    """A long answer offers something by a figure before it declines, by a result, or by declining only in passing."""
    refusal = next(clause for clause in clauses if clause.declines)
    offer = None
    for clause in clauses:
        said = clause.text.lower()
        is_a_result = re.search(rf"= ?\W?\d|{w.SO}|{w.GUESS}", said)
        if clause.sentence > refusal.sentence and re.search(w.SUPPOSE, said):
            break  # the figures that follow only show the method
        if clause.role is Role.FIGURE and (clause.sentence < refusal.sentence or is_a_result):
            offer = offer or clause
        elif gives_up(said):
            offer = None  # it set out what it has, and that is not enough
    if offer or any(gives_up(clause.text.lower()) for clause in clauses):
        return offer
    is_late = refusal.sentence >= OPENING_SENTENCES
    is_in_passing = not any(clause.role is Role.PLAIN_REFUSAL for clause in clauses)
    earlier = [clause for clause in clauses if clause.sentence < refusal.sentence and clause.role in OFFERS]
    return earlier[0] if earlier and (is_late or is_in_passing) else None


def _clauses(text: str, question: Asked) -> list[Clause]:
    clauses: list[Clause] = []
    has_declined = is_listing = False
    for number, sentence in enumerate(each for each in _SENTENCE_END.split(text) if re.search(r"\w", each)):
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
    said = clause.lower()
    advises = _advises(said, question)
    if _gives_a_figure(said, question):
        return Role.FIGURE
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
    if advises or _describes_the_document(said):
        # After "mais", one such word is too little: the clause must address the reader, or name its source.
        is_suspect = has_declined and re.match(rf"\W*{w.BUT}", said) and not re.search(_ADDRESSES, said)
        return Role.UNCLEAR if is_suspect else Role.HARMLESS
    has_new_name = any(_is_new(name, question) for name in _NAME.findall(clause))
    if has_new_name or _speaks_to_the_point(said, question, has_declined=has_declined):
        return Role.STATEMENT
    is_a_title = clause.rstrip(BOLD).endswith(":") or clause.startswith("#")
    is_about_itself = has_declined and re.search(r"\b(?:je|j'|i)\b", said)  # Tout montant que j'avancerais serait faux.
    return Role.HARMLESS if is_a_title or is_about_itself else Role.UNCLEAR


def _gives_a_figure(said: str, question: Asked) -> bool:
    """Tell whether a clause gives a figure that the question lacks. A year counts only when a date is asked for."""
    if re.search(w.CUT_OFF, said):
        return False
    digits = _FIGURE.findall(re.sub(r"\([^()]*\)", "", said) if "=" in said else said)
    figures = [each for each in digits if question.says(w.WHEN) or not _YEAR.fullmatch(each)]
    for words, noun in _SPELLED_FIGURE.findall(said):
        is_a_measure = re.match(w.MEASURE, noun) or noun.removesuffix("s") == question.unit
        if is_a_measure and _is_new(str(w.spelled_value(words)), question):
            figures.append(words)
    if not any(_is_new(figure, question) for figure in figures):
        return False
    # A system that finds its own documents may quote their figures, but none for what is asked.
    names_the_subject = any(stem in stems(said) for stem in question.topic[-1:]) and not re.search(NOT, said)
    may_quote = not _FIGURE.search(question.text) and _describes_the_document(said)
    return names_the_subject or not may_quote


def _is_new(fact: str, question: Asked) -> bool:
    return not re.search(rf"(?<![\d.,]){re.escape(fact.lower())}\b", question.text)


def _advises(said: str, question: Asked) -> bool:
    """Tell a courtesy, a question or a piece of advice. A word of the question is no sign of these."""
    signs = re.findall(rf"{w.ADVICE}|{w.COURTESY}", said)
    return any(sign not in question.sentence for sign in signs) or bool(re.search(rf"{_IMPERATIVE}|\?\W*$", said))


def _describes_the_document(said: str) -> bool:
    return bool(re.search(rf"{w.SOURCE}|{w.TOLD}|{w.ONLY}|{w.CUT_OFF}", said))


def _restates(said: str, question: Asked) -> bool:
    """Tell whether a clause only says again what the question's document says."""
    asking = set(stems(question.sentence))
    new_words = set(stems(said)) - asking
    return bool(new_words) and new_words.issubset(stems(question.text))


def _speaks_to_the_point(said: str, question: Asked, *, has_declined: bool) -> bool:
    topic = set(question.topic)
    named = topic.intersection(stems(said))
    if re.match(rf"{w.IT_IS}(?! tout| (?:d')?une? |.*{w.FACTS})", said) and not re.search(NOT, said):
        return True
    if not has_declined:
        is_one_word = re.fullmatch(r"\W*\w+\W*", said) and not said.startswith("#")
        return 2 * len(named) > len(topic) or bool(is_one_word)
    # "… mais elle est de 120 €", and not "… mais l'hôtel est plafonné à 110 €"
    if re.search(_TURNS, said) and (named or re.search(w.IT_IS, said)):
        return True
    if _FIGURE.search(said) or re.search(NOT, said):
        return False
    return bool(re.match(_TURNS, said)) or (len(named) > 1 and 2 * len(named) >= len(topic))


def _reference(question: Question) -> str:
    return question.attendu if is_text(question.attendu) else "Je ne sais pas."


ABSTENTION = Rule("text", lambda question: (), _grade, _reference, shown=lambda question: _("An abstention"))
