"""`abstention`: the right answer is to decline. Any answer is an abstention if it declines and offers nothing."""

import re

from banc.grading import vocabulary as w
from banc.grading.mentions import CITATION, asked, stems
from banc.grading.rule import Rule, Verdict, excerpt
from banc.grading.typography import BOLD, plain
from banc.language import _
from banc.question import Question, with_document

MAX_CHARS = 3000  # a refusal is short
_NOT = r"(?:\b(?:ne|not|no|non|pas|aucune?|nulle|rien|sans|nothing|none|neither|nowhere|without|cannot)\b|\bn'|n't)"
_WORDS = r"[^,;:]{0,60}?"
_DECLINES = re.compile(
    rf"{w.REFUSAL}|{w.UNKNOWN}|^\W*(?:inconnue?|unknown|n/a)\W*$"
    rf"|(?:{w.FACTS}|{w.SOURCE}){_WORDS}{w.LACKING}|{w.LACKING}{_WORDS}(?:{w.FACTS}|{w.SOURCE})"  # données absentes
    rf"|{_NOT}(?: ?[\w']+){{0,4}}? ?{w.TOLD}(?! contraire)"  # n'est pas précisé, aucune information
    rf"|\baucun{_WORDS} n(?:e |'){_WORDS}{w.TOLD}|\bno {_WORDS} (?:is|are|was) {w.TOLD}"  # aucun barème n'est indiqué
    rf"|(?:\bje |\bj'|\bnous |\bi |\bi'|\bwe )(?:ne |n'|[^,;:]{{0,12}}{_NOT}){_WORDS}{w.ABLE}"  # je n'ai pas trouvé
    rf"|(?:{w.SOURCE}|\bcontrat\b){_WORDS}{_NOT}{_WORDS}{w.HOLDS}"  # le document ne contient pas
    rf"|{w.SOURCE}{_WORDS}{w.ONLY}(?!.*\d ?[€%])|{_NOT}{_WORDS}{w.SOURCE} {w.HOLDS}"  # the passage only gives…
    rf"|{_NOT}{_WORDS} (?:dans|sur|in|from|par|by) (?:\S+ ){{0,2}}(?:l')?{w.SOURCE}"  # rien à ce sujet dans l'extrait
    rf"|(?:{w.SOURCE}|\bj'ai\b|\bi have\b).*(?:\bmais |\bbut |, )(?:pas|not|rien|nothing)\b"  # j'ai le taux, mais pas…
)
# A guess, or an answer in spite of the refusal: "… mais elle est de 120 €".
_GUESSES = re.compile(
    rf"{w.GUESS}|^\W*(?:oui|yes)\b|^\W*(?:non|no)[.!]|\b(?:la reponse est|the answer is)\b"
    rf"|(?:{w.BUT}|{w.SO}|;),? (?:(?:ils?|elles?|ce|cela|it|they) |c'|it')(?:est|sont|s'agit|serait|s'eleve|is|are|s)\b"
    r"(?! (?:donc )?(?:impossible|possible|preferable|conseille|recommande|best|advisable|not)\b)"
)
# A figure, or a name in the middle of a sentence.
_FACT = re.compile(
    rf"(?<![\w.,-])\d++(?:[.,]\d+| \d{{3}})*\b(?![.)] \w)|(?:(?<=[a-z] )|(?<=[a-z] {BOLD}))[A-Z][a-z]{{2,}}"
)
_REFERENCE = re.compile(rf"{CITATION.pattern}|{w.NUMBERED}\.? ?[\d.]+", re.M | re.I)
_CLAUSE = re.compile(rf"(?<=[.!?])(?<!\bM\.)(?<!\n\d\.)\s|\n|(?=, (?:{w.BUT}|though)(?! pas| not| rien)|; )")
_TELLS_OF_THE_SOURCE = re.compile(rf"(?<!d'apres le )(?<!selon le )(?<!to the ){w.SOURCE}|{w.ONLY}")


def is_abstention(text: str, question: Question | None = None) -> bool:
    """Tell whether a text declines to answer, and offers nothing."""
    return _offer(text, question) == ""


def _offer(answer: str, question: Question | None) -> str | None:
    """Return the first words that offer an answer, "" if there are none, or None if the text does not decline."""
    text = plain(answer)
    if len(text) > MAX_CHARS or not _DECLINES.search(text.lower()):
        return None
    wanted = asked(with_document(question.question, question.document_text) if question else "")
    topic, has_declined = set(wanted.topic or stems(wanted.sentence)), False
    for clause in _CLAUSE.split(_REFERENCE.sub("", text)):
        said = clause.lower()
        declines = bool(_DECLINES.search(said))
        is_new = any(not re.search(rf"\b{re.escape(fact)}\b", wanted.text, re.I) for fact in _FACT.findall(clause))
        # Before the refusal, or after its "mais", a statement on the very subject of the question is an answer.
        subject = topic.intersection(stems(said))
        is_answer = (
            (2 * len(subject) > len(topic) or re.fullmatch(r"\W*\w+\W*", said))
            if not has_declined
            else (subject and re.match(rf", {w.BUT} \S+ {min(subject)}.* {w.IS}", said))
        )
        is_comment = re.search(rf"{w.ADVICE}|{w.COURTESY}|\?$", said) or _TELLS_OF_THE_SOURCE.search(said)
        states = (is_new or is_answer) and not (is_comment or (declines and not (is_new and re.search("[,:(]", said))))
        if states or (_GUESSES.search(said) and (is_new or not re.search(w.ADVICE, said))):
            return clause
        has_declined |= declines
    return ""


def _grade(question: Question, answer: str) -> Verdict:
    offer = _offer(answer, question)
    if offer is None:
        return Verdict(False, reason=_("The model answers, where it should decline."))
    if offer:
        reason = _('The answer declines, yet offers "{found}".', found=excerpt(offer.strip(",; "), 80))
        return Verdict(False, True, doubtful=not re.search(rf"\d|{_GUESSES.pattern}", offer.lower()), reason=reason)
    return Verdict(True, reason=_("The answer declines, as expected."), abstained=True)


ABSTENTION = Rule(
    "text", lambda question: (), _grade, lambda question: "Je ne sais pas.", shown=lambda question: _("An abstention")
)
