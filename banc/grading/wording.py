"""The French and English wording that shows what part a value plays. It is matched on plain text, in lower case."""

import re


def _any_of(phrases: str) -> str:
    return rf"\b(?:{phrases})(?:\b|(?<='))"


_GAP = r"[\s\x01\x02\x03\"]*"
_FILLER = r"(?:(?:le|la|les|l'|un|une|du|de|d'|des|a|au|en|the|an|on|of|at|to|environ|about|bien|donc|[€$£])\s?)"
_IS = "est|sont|etait|sera|seront|vaut|fait|font|donne|s'eleve|revient|obtient|releve|is|are|was|be|equals|comes|gives"
_SO = "donc|ainsi|alors|d'ou|par consequent|au total|au final|en tout|en conclusion|en resume|so|thus|therefore|hence"
_BUT = "mais|but|plutot|rather"
_BECAUSE = "car|parce|puisque|etant donne|sachant|vu que|because|since|given"
_IF = "(?<!meme )si|s'il|sinon|sauf|a moins|en cas|selon|if|unless|otherwise|depending"
_RESULT = r"(?<!voici la )(?<!voici le )(?<!une )(?:reponse|answer|resultat|result|conclusion|verdict|decision)"
_REFUSAL = (
    r"(?:ne (?:peux|pouvons|saurais)|n'arrive|impossible|difficile|pas possible|pas en mesure|permet\w* pas|cannot|can't"
    r"|unable|not possible|hard)(?: [\w']+){0,3}? (?:[dl]')?(?:dire|savoir|confirmer|affirmer|determiner|calculer|conclure"
    r"|repondre|trancher|verifier|garantir|choisir|classer|say|tell|confirm|determine|calculate|answer|verify)"
    r"|ne sais pas|je ne peux pas|je n'ai pas acces|j'ignore|rien ne (?:permet|prouve|dit)|(?:do not|don't) know|pas assez d'info\w+|not enough info\w+"
)

SENTENCE_END = re.compile(r"(?<![.!?])[.!?]++(?=[\s\x01\"]|$)|\n|; ")
CLAUSE_END = re.compile(rf",(?!\d)|[;()]| - |{_any_of(f'{_BUT}|{_BECAUSE}|et|and|puis|then|soit|dont')}")
WORD = re.compile(r"\w+")

# What a question asks for: "quel est son [prix TTC] avec une TVA de 20 % ?"
ASKED = re.compile(
    _any_of(r"quel(?:le)?s?|combien|quand|qui|calculez?|donnez?|indiquez?|what|which|when|who|how (?:many|much)")
    + rf"(.{{0,80}}?)(?=[?.,:(\d]|$|{_any_of(f'{_IF}|avec|pour|sachant|sur|dans|lorsque|with|for')})"
)
_EMPTY = "est|son|ses|les|des|une|sont|sera|ont|aux|par|que|qui|cet|cette|ces|elle|ils|leur|lui|faut|the|are|was|does"
CONTENT_WORD = re.compile(rf"\b(?!(?:{_EMPTY})\b)\w{{3,}}")

# Anywhere in a stretch of text
CONCLUSION = re.compile(
    _any_of(f"{_SO}|final|finale|finalement|definitive|je (?:retiens|choisis|dirais|classe)|retenue?|total")
)
CONTRAST = re.compile(_any_of(f"{_BUT}|cependant|toutefois|neanmoins|however"))
CONDITION = re.compile(_any_of(rf"{_IF}|quand|lorsque|when|(?:option|hypothese|scenario|cas|possibilite) \w ?:?"))
CONTRARY_TO_FACT = re.compile(
    _any_of(r"\w+[^tp]erai(?:en)?t|serai(?:en)?t|ferait|aurait|aurions|obtiendrait|pourrait|(?<!\bi )would|could")
)
WAVERING = re.compile(
    _any_of(r"depend\w*|selon|hesit\w+|peut.etre|pourrait|possibles?|aussi|autant|either|maybe|might")
)
REFUSAL = re.compile(_any_of(_REFUSAL))
CORRECTION = re.compile(
    _any_of(
        r"pardon|oups|oops|corrig\w+|correction|rectifi\w+|trompee?|(?:mon|une|my) (?:erreur|mistake)|ou plutot|or rather"
        r"|en fait|en realite|actually|attendez|attends|wait|sorry|i mean|apres (?:verification|relecture|reflexion)"
        r"|en relisant|reflexion faite|second thought|oubli\w+|forgot|ravisee?|trompe|je reprends"
    )
    + r"|(?:\.\.\.|\d\W{0,5}) non ?[,:]"
)
ANSWER_MARK = re.compile(rf"\b{_RESULT}(?: (?:final|correct|attendu|definiti|exact)\w*)?{_GAP}(?::|=|\b(?:{_IS})\b|$)")
ASIDE = re.compile(
    r"[\W\d]*"
    + _any_of(
        r"verif\w+|controle|preuve|check\w*|explication|explanation|justification|details?|note|nb|n\.b|remarque|attention"
        r"|en effet|indeed|a noter|notez|a titre|(?:pour )?(?:rappel|info\w*|memoire|comparaison)|par (?:exemple|ailleurs)"
        r"|for (?:example|reference|comparison)|en revanche|toutefois|cependant|however|si|s'il|sinon|if|sans|without"
        r"|(?:cela|ce montant|ce total|il) (?:inclut|comprend|suppose)|this (?:includes|assumes)|dont|on (?:peut |re)(?:verifie|trouve)\w*|on verifie"
    )
)
UNFINISHED = re.compile(r"\d[ €]+[+×÷x]$")

# Just before a value
NOTHING = re.compile(rf"(?:\W|{_FILLER}|c'est|it's|it is)*+")
STATED = re.compile(rf"(?:[=:|]|{_any_of(f'{_IS}|il y (?:en )?a|soit|total')}){_GAP}(?:{_FILLER}{_GAP}){{0,4}}$")
OPERATOR_BEFORE = re.compile(
    r"(?:[×÷^]|\+ |[^\s:] ?[*/]|[\d€%)] ?[x+]|[\d€%)] -|\b(?:fois|divise par|multiplie par)) ?[($€]{0,2}$"
)
SUBORDINATE = re.compile(
    _any_of(
        f"{_BECAUSE}|si|sauf|a moins|meme si|bien que|malgre|alors que|tandis que|dont|y compris|incluant|parmi|devant"
        "|contre|suivie? (?:de|par)|contrairement|par rapport|a premiere vue|pour (?:que|etre)|j'ai pense|d'abord|if|unless|although|despite|whereas|including"
        "|of which|among|ahead of|followed by|versus|vs|compared|unlike|at first"
    )
    + rf"(?:(?!{_any_of(f'{_SO}|{_BUT}')})(?:[^,;:]|,(?= ?\d)))*$"
)
PREPOSITION = re.compile(
    _any_of(r"sur|avec|hors|pour|par|apres|avant|depuis|que|with|for|per|after|before|from|than|out of|excluding")
    + rf" (?:{_FILLER}|[a-z]+ de |ces |ses ){{0,3}}$"
)
BOUND = re.compile(r"(?<!pas )(?<!not )\b(?:plus de|moins de|more than|less than|au moins|at least) [€$]?$")
# A negation reaches a few words on, but not past the next verb or conjunction, nor a limit ("pas plus de 25").
_STOP = f"{_SO}|{_BUT}|{_BECAUSE}|est|sont|is|are|et|and|plus|moins|depass|exce|[a-z]+erieure?|more|less|avant|apres|until"
DENIAL = re.compile(
    rf"(?:{_any_of('non|no|peu|loin d.etre|far from|tout sauf')}[ -]|≠ ?|!= ?|\[ \] |{_any_of(_REFUSAL)}(?:(?!{_any_of(_BUT)})[^,;:])*"
    rf"|(?:{_any_of('pas|ni|jamais|aucune?|rien|nullement|non plus|not|nor|neither|never|nothing|plutot que|plutot qu|au lieu')}"
    rf"|n't|instead of|rather than|n'est plus|no longer|j'exclus|j'ecarte)"
    rf"(?P<between>(?:[ '\x01-]+(?!(?:{_STOP})(?:er|ed|der)?\b)[a-z]+){{0,5}})[ ']){_GAP}[€$]?$"
)

# Just after a value
_UNIT = r"[ \x01\x03\"]*(?:[%€$£]|(?!de\b)[a-z]+\b)?(?: (?:ht|ttc|[a-z]+s)\b)?[ \x01\x03\"]*"
ALONE = re.compile(rf"{_UNIT}(?:$|[.,;!(]|- |(?:car|because|avec|with)\b|:(?! ?[\d-]))")
OPERATOR_AFTER = re.compile(
    rf"{_UNIT}\)? ?(?:[+×÷^*/]|(?:[x-]|fois|divise par|multiplie par)(?= )) ?(?:[($€]{{0,2}}\d|$)"
)
REJECTED = re.compile(
    rf"{_UNIT}(?:[.,] (?:non, |mais |but )?(?:c'|ce |cela |ce qui |that |which |this ))?(?:(?:est|etait|serait|is|was|would be) "
    r"(?:une? )?(?:fau[xs]|incorrect|inexact|errone|erreur|exclu|wrong)|ne (?:convient|s'applique)|: (?:non|no)\b(?! \w)"
    r"|(?:n'est pas|is not|isn't) (?:l[ae] |the )?(?:bon|correct|exact|juste|reponse|concerne|adapte|right|answer))"
)

NEGATED = re.compile(rf"{_UNIT}(?:(?:ne |n')[\w']+ (?:pas|jamais)|(?:is|does)(?: not|n't))\b")
BOLD_TITLE = re.compile(r"[^\x01]*(?::\s?\x01|\x01\s?: ?\d)")

# Around a value, which "@" stands for: "171,50 € : 153 € d'indemnités et 18,50 € de péage"
BREAKDOWN = re.compile(r"\d ?€ ?: [^=:]*(?:@[^=:]* et \d| et @)")

# Between two values
ALTERNATIVE = re.compile(
    r"[^\n\w]*(?:[a-z']+\W+){0,3}?(?:ou|or|voire|peut-etre|maybe|perhaps)(?! plutot| rather)\W+(?:[a-z'-]+\W+){0,4}?"
    rf"(?:{_FILLER})?|[ \x01\"]*/[ \x01\"]*"
)
ENUMERATION = re.compile(rf"{_UNIT}(?:,|;|,? ?(?:et|and|ni|nor) |\n[\s*•\0.)-]*)[ \x01\"]*{_FILLER}?")
RANGE = re.compile(
    rf"(?:(?:entre|between) [^,]*@{_UNIT}(?:et|and) {_FILLER}?|soit [^,]*@.*soit {_FILLER}*|@{_UNIT}(?:a|au|to) |@-)@"
)
CHANGE = re.compile(
    _any_of(r"pass\w+|hausse|baisse|augment\w+|diminu\w+|rose|fell|went")
)  # "passe de 80 à 100" is no range
