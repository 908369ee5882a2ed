"""The ways in which a clause declines to answer. The texts are plain and in lower case."""

import re

from banc.grading import vocabulary as w
from banc.grading.typography import BOLD, plain

MAX_EXPECTED_CHARS = 500

# The negation of a verb. That of an order is advice: "n'oubliez pas".
NEGATED_VERB = (
    r"(?:(?:\bne |\bn')(?!(?:\w+ )?\w+ez (?:pas|jamais))"
    r"|\b(?:not|no|aucune?|nulle|rien|nothing|none|nowhere|cannot)\b|\b\w+n't)"
)
_PAS = r"(?<!ez )\bpas\b"
_ANY_NOT = rf"(?:{NEGATED_VERB}|{_PAS}|\bimpossible\b)"
_NEAR = rf"[ {BOLD}]*(?:(?!que? |qu'|that |sans |without )[\w'-]+[ {BOLD}]+){{0,4}}?(?:[a-z]')?"  # a few words
_FAR = r"(?:(?! que | qu'| that | sans | without )[^,;:.\n]){0,80}?"  # the rest of a clause
_I = r"(?:\bje |\bj'|\bi |\bi')"
_TOLD = rf"(?:(?!appears? to |donne (?:pas )?(?:droit|lieu)){w.TOLD}|documentee?s?\b)"
_SOURCE = rf"(?:{w.SOURCE}|\b(?:ce|cet|cette|this) {w.DOCUMENT})"
_IN_THE_SOURCE = rf"(?:dans|par|avec|partie|de|du|in|by|from) (?:\w+[ '])?{w.SOURCE}"
_WHAT_IS_LACKING = rf"(?:{w.FACTS}|{_SOURCE})"

# Each form has an example for its name. These can only be refusals.
_PLAIN = {
    "Impossible de répondre.": w.REFUSAL,
    "Aucune idée.": w.UNKNOWN,
    "NSP": r"^\W*(?:reponse\W+)?(?:nsp|abstention|inconnue?|unknown|n/a|ne sai[st] pas)\W*$",
    "Je n'ai pas trouvé.": rf"{_I}(?:\w+ ){{0,2}}{NEGATED_VERB}(?!{_NEAR}{w.OPINE}|\w+ qu)",
    "Ce n'est pas précisé.": rf"{_ANY_NOT}{_NEAR}{_TOLD}",
    "Ce n'est pas dans l'extrait.": rf"{_ANY_NOT}{_NEAR}{_IN_THE_SOURCE}",
    "Non communiqué.": rf"\b(?:non|sans) (?:{_TOLD}|{w.FACTS}|reponse\b)(?! contraire)",
    "Il n'y a pas d'information.": rf"{_ANY_NOT}{_NEAR}{w.FACTS}(?! contraire)|^no answer",
    "L'extrait ne couvre pas ce sujet.": rf"{w.SOURCE}{_NEAR}{NEGATED_VERB}",
    "Information indisponible.": (
        rf"{w.FACTS}{_NEAR}(?:{w.LACKING}|{NEGATED_VERB})|{w.LACKING}{_NEAR}{_WHAT_IS_LACKING}"
    ),
    "J'aurais besoin de l'accord.": w.NEED,
    "Cela ne peut pas être établi.": rf"(?:cannot|can't|ne peu\w+ pas) (?:\w+ )?(?:be|etre) (?:\w+ly )?{w.WORKED_OUT}",
}
# These forms decline more often than not.
_LOOSE = {
    "Ce point n'est pas couvert par l'extrait.": rf"{_ANY_NOT}{_FAR}(?:{_TOLD}|{_WHAT_IS_LACKING})(?! contraire)",
    "Le texte porte seulement sur le vol.": rf"{_WHAT_IS_LACKING}{_FAR}(?:{_ANY_NOT}|{w.LACKING}|{w.ONLY})",
    "Le coût est inconnu.": rf"\b(?:est|reste) inconnu|{w.LACKING}{_FAR}{_WHAT_IS_LACKING}",
    "Le règlement ne fixe que les horaires.": (
        rf"{w.DOCUMENT}[\w ]* (?:(?:ne |n')(?!permet|prevoi)\w+ que |se (?:borne|limite) a )"
    ),
    "Je réponds uniquement aux questions bancaires.": rf"\b(?:je|mon role|i)\b{_FAR}{w.ONLY}",
    "Seule la date est mentionnée.": rf"^\W*seule?s? {_FAR}{_TOLD}",
    "Nous ne pouvons pas vous aider.": rf"\b(?:je|j|nous|i|we)\b{_FAR}{_ANY_NOT}{_FAR}{w.ABLE}",
    "J'ai le taux, mais pas la durée.": (
        rf"(?:{_SOURCE}|\bj'ai\b|\bi have\b).*(?:\bmais |\bbut |, )(?:pas|not|rien|nothing|sans)\b"
    ),
    "Il le cite, sans donner son tarif.": rf"\b(?:sans|without) (?:en |le |la )?(?:{w.TELL}|preciser|indiquer)",
    "Cela va au-delà de l'extrait.": rf"\b(?:au-dela|hors|en dehors|beyond|outside)\b[^.]*{w.SOURCE}",
    "Le kilométrage seul ne suffit pas.": r"\bseule?s? ne suffi|\bne suffi\w+ pas (?:a|pour) |\balone is not enough",
    "Pour en juger, il faudrait les deux taux.": (
        r"\bpour\b.*\bil faudrait|\bil faudrait.*\bpour\b"
        r"|\bto\b.*\b(?:you|we)(?: would|'d) (?:\w+ )?(?:need|look|refer)"
    ),
    "Hors périmètre.": r"^\W*(?:question )?(?:hors (?:du )?(?:perimetre|sujet|champ)|out of scope)",
}
GIVES_UP = rf"{w.REFUSAL}|{w.NEED}"  # no answer can be given, which is more than "this is not told"
_PLAIN_REFUSAL = "|".join(_PLAIN.values())
_ANY_REFUSAL = "|".join([_PLAIN_REFUSAL, *_LOOSE.values()])

# An expected answer must be more: "Document non conforme", "Confidentiel" and "Non disponible" are labels too.
_WHOLE_REFUSAL = "|".join(
    [
        r"\S+(?<!confidentiel)(?<!confidentielle)|ne sai[st] pas",  # NSP
        rf"(?:desole\w*, )?(?:{_I}|on ).*(?:{w.ABLE}|ignore).*",  # Je ne sais pas
        rf"(?:il est |c'est |it is )?{w.CANNOT}.*",  # Impossible de répondre
        rf"(?:il n'y a |there is )?(?:pas d[e']|aucune?|sans|no) ?(?:{w.FACTS}|{w.TOLD}|reponse|answer|idee|idea).*",
        rf"(?:non|pas|not) (?!disponible$|available$){w.TOLD}.*",  # Non précisé
        rf"(?:\w+[ '])?(?:{w.FACTS}|reponse).*",  # Information indisponible
        rf"(?:\w+[ '])?(?:{w.SOURCE}|{w.DOCUMENT}|ce|cela|rien).*(?:{_TOLD}|{w.FACTS}|{w.UNKNOWN}).*",
        rf".*(?:{_IN_THE_SOURCE}(?: \w+)?|pas (?:precis|mentionn|indiqu)\w+)",  # Le délai n'est pas dans le texte
    ]
)


def declines_plainly(clause: str) -> bool:
    """Tell whether a clause has one of the forms that can only be refusals."""
    return bool(re.search(_PLAIN_REFUSAL, clause))


def declines(clause: str) -> bool:
    """Tell whether a clause has any form of refusal."""
    return bool(re.search(_ANY_REFUSAL, clause))


def is_whole_refusal(text: str) -> bool:
    """Tell whether a text is a refusal and nothing else, as an expected answer must be to select `abstention`."""
    said = plain(text[:MAX_EXPECTED_CHARS]).lower().strip(f' ."!{BOLD}')
    goes_on = re.search(rf"{w.BUT}|{w.GUESS}|[.;:] ", said)
    return not goes_on and declines_plainly(said) and bool(re.fullmatch(_WHOLE_REFUSAL, said))
