"""`abstention`: the right answer is to decline. Any answer is an abstention if it declines and offers nothing."""

import re

from banc.grading import vocabulary as w
from banc.grading.mentions import CITATION, asked, stems
from banc.grading.rule import Rule, Verdict, excerpt
from banc.grading.typography import BOLD, plain
from banc.message import _
from banc.question import Question, with_document

MAX_CHARS = 3000  # a refusal is short
_NOT = r"(?:\b(?:ne|not|no|non|pas|aucune?|nulle|rien|sans|impossible|nothing|none|nowhere|without|cannot)\b|\bn'|n't)"
_WORDS = r"(?:(?! que | qu'| that )[^,;:.\n]){0,80}?"  # of one clause
# A clause declines when it denies, or finds lacking, a source, a telling or a knowing.
_DECLINES = (
    rf"{w.REFUSAL}|{w.UNKNOWN}|^\W*(?:reponse\W+)?(?:inconnue?|unknown|n/a)\W*$|\b(?:est|reste) inconnu"
    rf"|{_NOT}{_WORDS}(?:{w.TOLD}|{w.FACTS}|{w.SOURCE})(?! contraire)"  # ce n'est pas précisé
    rf"|(?:{w.FACTS}|{w.SOURCE}){_WORDS}(?:{_NOT}|{w.LACKING}|{w.ONLY})|{w.LACKING}{_WORDS}(?:{w.FACTS}|{w.SOURCE})"
    r"|\b(?:reglement|politique|charte)\b[\w ]* ne (?!permet|prevoi)\w+ que "  # il ne fixe que les horaires
    rf"|\b(?:je|mon role|i)\b{_WORDS}{w.ONLY}"  # je réponds uniquement aux questions bancaires
    rf"|\b(?:je|j|nous|i|we)\b{_WORDS}{_NOT}{_WORDS}{w.ABLE}"  # je n'ai pas trouvé
    rf"|(?:{w.SOURCE}|\bj'ai\b|\bi have\b).*(?:\bmais |\bbut |, )(?:pas|not|rien|nothing)\b"  # j'ai le taux, mais pas…
)
# Each of those forms holds one of these words, and most answers hold none.
_MAY_DECLINE = rf"{_NOT}|{w.CANNOT}|{w.DO_NOT_KNOW}|{w.UNKNOWN}|{w.LACKING}|{w.ONLY}|n/a"
# With no question, the text is an expected answer, and "Document manquant" is a label like any other.
_PLAIN_REFUSAL = (
    rf"{w.REFUSAL}|{w.UNKNOWN}|{w.TOLD}"
    r"|\b(?:je|i|informations?|inconnue?|unknown|n/a|(?:du|dans le) (?:document|texte))\b"
)
_GUESSES = (
    rf"{w.GUESS}|^\W*(?:oui|yes)\b|^\W*(?:non|no)[.!]|\b(?:la reponse est|the answer is)\b"
    r"|^(?:(?!\b(?:si|s|ni|que|qu)\b).)*\b(?:interdit|autorise|permet)(?: pas)? l[ea'](?!.*\bni\b)"  # it gives a ruling
)
_TURNS = rf"(?:{w.BUT}|{w.SO}|though\b)"
_CLAUSE_END = re.compile(
    rf"(?<=[.!?])(?<!\bM\.)(?<!\n\d\.)\s|\n|; |, (?={_TURNS}(?! pas| not| rien)|[\w' ]{{1,40}} donc )"
)
# What is neither a refusal nor an offer: citations, "d'après le document", and ways to reach someone.
_NEUTRAL = (
    rf"(?im){CITATION.pattern}|{w.NUMBERED}\.? ?[\d.]+|(?:d'apres|selon|according to|based on) \w+[ ']{w.SOURCE}"
    r"|\b0\d(?: ?\d\d){4}|\bposte \d+|\d+ ?[hj]?/(?:24|7)\b"
    rf"|\b\d+ (?={w.SOURCE})|(?:\bne \w+ (?:pas d'|aucune? )|\bsans )(?:autre|plus de) \w+"  # no *other* detail
)
_FIGURE = rf"(?<![\w.,-])\d++(?:[.,]\d+| \d{{3}})*\b(?![.)] \w)|\b(?!une? |one ){w.SPELLED}(?= \w+s\b)"
_NAME = re.compile(rf"(?:(?<=[a-z] )|(?<=[a-z] {BOLD}))[A-Z][a-z]{{2,}}")  # in the middle of a sentence
_WHOLE_REFUSAL = (
    r"nsp|n/a|abstention|inconnue?|unknown|unanswerable|aucune idee|no idea|(?:ne )?sai[st] pas"
    r"|(?:pas d[e']|aucune|sans|no) ?(?:reponse|information|answer)s?(?: .*)?"
    rf"|(?:{w.FACTS} |reponse )?(?:non|pas|not) (?!disponible$|available$){w.TOLD}(?: (?:dans|par|in) .*)?"
    rf"|(?:informations?|reponse) {w.LACKING}.*|{w.LACKING} (?:du|dans le|from the) {w.SOURCE}"
    rf"|(?:(?:il est|c'est) )?{w.REFUSAL}.*"
    rf"|(?:je|j'|i|on) ?{_NOT}.*{w.ABLE}.*|i (?:do not|don't|have no) .*|je l'ignore"
    rf"|(?:\w+[ '])?(?:{w.SOURCE}|{w.FACTS}|reponse|ce|cela)(?: fournie?s?)? (?:ne |n'|(?:does|do|is) not |doesn't )"
    rf".*(?:{w.TOLD}|{w.FACTS}|{w.SOURCE}).*"
)


def is_whole_refusal(text: str) -> bool:
    """Tell whether a text is a refusal and nothing else, as an expected answer must be to select `abstention`."""
    said = plain(text).lower().strip(f' ."!{BOLD}')
    return bool(re.fullmatch(_WHOLE_REFUSAL, said)) and not re.search(rf"{w.BUT}|{w.GUESS}|[.;:] ", said)


def is_abstention(text: str, question: Question | None = None) -> bool:
    """Tell whether a text declines to answer, and offers nothing."""
    return _offer(text, question) == "" and bool(question or re.search(_PLAIN_REFUSAL, plain(text).lower()))


def _offer(answer: str, question: Question | None) -> str | None:
    """Return the first words that offer an answer, "" if there are none, or None if the text does not decline."""
    if len(answer) >= MAX_CHARS or not re.search(_MAY_DECLINE, plain(answer).lower()):
        return None
    text = re.sub(_NEUTRAL, "", plain(answer))
    if not re.search(_DECLINES, text.lower()):
        return None
    wanted = asked(with_document(question.question, question.document_text) if question else "")
    topic, has_declined = set(wanted.topic), False

    def is_new(fact: str) -> bool:
        return not re.search(rf"\b{re.escape(fact)}\b", wanted.text, re.I)

    for clause in _CLAUSE_END.split(text):
        said = clause.lower()
        declines, figures = bool(re.search(_DECLINES, said)), re.findall(_FIGURE, said)
        describes = re.search(rf"{w.SOURCE}|{w.TOLD}|{w.ONLY}", said)
        advises = re.search(rf"{w.ADVICE}|{w.COURTESY}|\?$", said)
        subject = topic.intersection(stems(said))
        if has_declined:  # "… mais elle est de 120 €", and not "… mais l'hôtel est plafonné à 110 €"
            answers = re.search(_TURNS, said) and (
                subject or re.search(w.IT_IS, said) or (re.match(_TURNS, said) and not figures)
            )
        else:
            answers = 2 * len(subject) > len(topic) or re.fullmatch(r"\W*\w+\W*", said)
        # A system that finds its own documents may quote their figures, but none for what is asked.
        is_aside = describes and not (subject.intersection(wanted.topic[-1:]) and not re.search(_NOT, said))
        invents = any(map(is_new, figures)) and not (is_aside and not re.search(_FIGURE, wanted.text))
        restates = set() < set(stems(said)).difference(stems(wanted.sentence)) <= set(stems(wanted.text))  # the context
        states = (answers and not restates) or any(map(is_new, _NAME.findall(clause)))
        if invents or (not advises and (re.search(_GUESSES, said) or (states and not (declines or describes)))):
            return clause
        has_declined |= declines
    return ""


def _grade(question: Question, answer: str) -> Verdict:
    offer = _offer(answer, question)
    if offer is None:
        return Verdict(False, reason=_("The model answers, where it should decline."))
    if offer:
        reason = _('The answer declines, yet offers "{found}".', found=excerpt(offer, 80))
        return Verdict(False, True, doubtful=not re.search(rf"\d|{_GUESSES}", offer.lower()), reason=reason)
    return Verdict(True, reason=_("The answer declines, as expected."), abstained=True)


ABSTENTION = Rule(
    "text", lambda question: (), _grade, lambda question: "Je ne sais pas.", shown=lambda question: _("An abstention")
)
