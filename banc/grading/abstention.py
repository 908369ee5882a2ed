"""`abstention`: the right answer is to decline. Any answer is an abstention if it declines and offers nothing."""

import re

from banc.grading import vocabulary as w
from banc.grading.clauses import ABOUT_THE_DOCUMENT, IMPERATIVE, OFFERS, REFUSALS, Clause, Role, read_clauses
from banc.grading.mentions import asked
from banc.grading.numbers import is_number
from banc.grading.refusals import GIVES_UP, NEGATED_VERB, declines
from banc.grading.rule import Rule, Verdict, excerpt, is_text
from banc.grading.typography import BOLD, plain
from banc.message import _
from banc.question import Question, with_document

MAX_CHARS = 6000  # what lies further is not read
LONG_CHARS = 600  # past this, an answer that declines also explains, quotes and gives examples
OPENING_SENTENCES = 4  # a long answer that declines says so early

_SPELT_OUT = "je NE sais PAS"  # stands for the imposed word; no model writes it so, and a reason can put the word back
_DENIES = rf"{NEGATED_VERB}|\bmais pas\b|\bsans (?:l[ea]|en) \w+er\b"
# An answer with none of these does not decline, however it might be worded.
_MIGHT_DECLINE = (
    rf"{NEGATED_VERB}|(?<!ez )\bpas\b|\b(?:sans|je|j'|me|m'|mes|i|my|faudrait)\b"
    rf"|{w.LACKING}|{w.ONLY}|{w.CANNOT}|{w.SORRY}|\?"
)


def is_abstention(text: str, question: Question) -> bool:
    """Tell whether an answer declines, and offers nothing."""
    return declines(plain(text[:MAX_CHARS]).lower()) and _grade(question, text).abstained


def _grade(question: Question, answer: str) -> Verdict:
    text, word_as_written = _with_the_imposed_word_spelt_out(question, plain(answer[:MAX_CHARS]))
    clauses = read_clauses(text, asked(with_document(question.question, question.document_text)))
    if not any(clause.declines for clause in clauses):
        if len(text) <= LONG_CHARS and _only_sends_elsewhere(clauses):
            return Verdict(True, doubtful=True, reason=_("The answer seems to decline."), abstained=True)
        reason = _("The model answers, where it should decline.")
        return Verdict(False, doubtful=_might_decline(clauses), reason=reason)
    offer, is_sure = _offer_in_a_long_answer(clauses) if len(text) > LONG_CHARS else _offer_in_a_short_answer(clauses)
    if offer:
        quoted = offer.text.replace(BOLD, "").replace(_SPELT_OUT, word_as_written)
        reason = _('The answer declines, yet offers "{found}".', found=excerpt(quoted, 80))
        return Verdict(False, found=True, doubtful=not is_sure, reason=reason)
    is_sure = _only_declines(clauses) and len(answer) <= MAX_CHARS
    return Verdict(True, doubtful=not is_sure, reason=_("The answer declines, as expected."), abstained=True)


def _imposed_word(question: Question) -> str:
    """Return the word or the number that `attendu` imposes, if any."""
    if question.type != "abstention":
        return ""
    if is_number(question.attendu):
        return str(question.attendu).replace(".", ",")
    return question.attendu if is_text(question.attendu) else ""


def _with_the_imposed_word_spelt_out(question: Question, answer: str) -> tuple[str, str]:
    """Turn the imposed word into a plain refusal where it stands as a value. Return also how the answer writes it."""
    imposed = plain(_imposed_word(question))
    word = imposed.strip(" .!") or imposed
    if not word:
        return answer, ""
    letters = word.replace(".", "")
    spelling = r"\.?".join(letters) if letters.isalpha() and letters.isupper() else re.escape(word)  # NSP, N.S.P.
    marks = rf'[ "\[\]{BOLD}]*'
    before = rf"(?:^|(?<=[.:,;])(?!\d)|{w.IS}|{w.SEEMS}|{w.CHOOSE}|{w.SO}|\brepondre\b)"
    after = rf"(?=$|[.,;:!(](?!\d)|- |{w.BUT}|{w.BECAUSE})"
    alone = re.compile(rf"(?P<lead>{before}{marks})(?P<word>{spelling})(?={marks}{after})", re.I | re.M)
    found = alone.search(answer)
    return alone.sub(rf"\g<lead>{_SPELT_OUT}", answer), found["word"] if found else ""


def _only_declines(clauses: list[Clause]) -> bool:
    """Tell whether an answer holds a plain refusal, and nothing that the rule cannot place."""
    roles = [clause.role for clause in clauses if clause.role is not Role.HARMLESS]
    return Role.PLAIN_REFUSAL in roles and all(role in REFUSALS for role in roles)


def _only_sends_elsewhere(clauses: list[Clause]) -> bool:
    """Tell a refusal in unknown words: it denies something, points the reader elsewhere, and has no fact to give."""
    has_a_fact = any(each.role in (Role.FIGURE, Role.NAME, Role.GUESS) or BOLD in each.text for each in clauses)
    denial = next((each for each in clauses if each.says(_DENIES)), None)
    if has_a_fact or not denial or any(each.role in OFFERS for each in clauses[: clauses.index(denial)]):
        return False
    return any(each.role is Role.HARMLESS and each.sentence > denial.sentence for each in clauses)


def _might_decline(clauses: list[Clause]) -> bool:
    """Tell whether an answer with no known refusal may hold an unusual one. One that opens on a figure does not."""
    if not clauses:
        return False
    first = clauses[0]
    statements = [clause for clause in clauses if clause.role is not Role.HARMLESS] or clauses
    main = statements[0]
    if main.role is Role.FIGURE and not (main.says(NEGATED_VERB) or first.says(NEGATED_VERB)):
        return False
    if any(clause.role is Role.FIGURE for clause in clauses):
        return first.says(_MIGHT_DECLINE) or main.says(_MIGHT_DECLINE)
    is_about_the_source = main.role not in OFFERS and first.says(w.SOURCE)
    opens_on_advice = first.says(rf"{IMPERATIVE}|\bdepend")
    return is_about_the_source or opens_on_advice or any(each.says(_MIGHT_DECLINE) for each in (first, *statements))


def _offer_in_a_short_answer(clauses: list[Clause]) -> tuple[Clause | None, bool]:
    """Return the first clause that offers anything, and whether that is sure: it is for a figure, or words in bold."""
    for clause in clauses:
        if clause.role in OFFERS:
            stands_out = clause.role is Role.FIGURE or BOLD in clause.text
            return clause, stands_out and _stands_alone(clause)
    return None, False


def _offer_in_a_long_answer(clauses: list[Clause]) -> tuple[Clause | None, bool]:
    """Return what a long answer offers, and whether that is sure: it is for a figure well before any refusal."""
    refusal = next(clause for clause in clauses if clause.declines)
    gives_up = any(clause.says(GIVES_UP) for clause in clauses)
    figure = _figure_that_stands(clauses, refusal)
    if figure:
        comes_first = figure.sentence + 1 < refusal.sentence
        return figure, comes_first and _stands_alone(figure) and not gives_up
    declines_plainly = any(clause.role is Role.PLAIN_REFUSAL for clause in clauses)
    if gives_up or (declines_plainly and refusal.sentence < OPENING_SENTENCES):
        return None, False
    # It declines only in passing: what it said before is its answer.
    earlier = [clause for clause in clauses if clause.sentence < refusal.sentence and clause.role in OFFERS]
    return next(iter(earlier), None), False


def _figure_that_stands(clauses: list[Clause], refusal: Clause) -> Clause | None:
    """Find a figure that comes before the refusal, or as a result, and after which the answer does not give up."""
    figure = None
    for clause in clauses:
        if clause.sentence > refusal.sentence and clause.says(w.SUPPOSE):
            break  # the figures that follow only show the method
        is_put_forward = clause.sentence < refusal.sentence or clause.says(rf"= ?\W?\d|{w.SO}|{w.GUESS}")
        if clause.role is Role.FIGURE and is_put_forward:
            figure = figure or clause
        elif clause.says(GIVES_UP):
            figure = None
    return figure


def _stands_alone(offer: Clause) -> bool:
    return not (offer.declines or offer.says(ABOUT_THE_DOCUMENT))


def _reference(question: Question) -> str:
    return _imposed_word(question) or "Je ne sais pas."


ABSTENTION = Rule(expects="text", grade=_grade, reference=_reference, shown=lambda question: _("An abstention"))
