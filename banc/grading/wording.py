"""The French and English wording that shows what part a value plays. It is matched on plain text, in lower case."""

import re

from banc.grading.text import BOLD, BOX_END, BOX_START


def _words(*alternatives: str) -> str:
    return rf"\b(?:{'|'.join(alternatives)})(?:\b|(?<='))"


def _any(*alternatives: str) -> re.Pattern[str]:
    return re.compile(_words(*alternatives))


_GAP = rf'[\s{BOLD}{BOX_START}{BOX_END}"]*'
_UNIT = rf"{_GAP}(?:[%€$£]|(?!de\b)[a-z]+\b)?(?: (?:ht|ttc|[a-z]+s)\b)?{_GAP}"
_FILLER = r"(?:(?:(?:le|la|les|une?|du|des?|a|au|en|the|an|on|of|at|to|environ|about|bien|donc)\b|[ld]'|[€$£])\s?)"
_IS = "est|sont|etait|sera|seront|vaut|fait|font|donne|s'eleve|revient|obtient|releve|is|are|was|be|equals|comes|gives"
_SO = "donc|ainsi|alors|d'ou|par consequent|au total|au final|en tout|en conclusion|en resume|so|thus|therefore|hence"
_BUT = "mais|but|plutot|rather"
_BECAUSE = "car|parce|puisque|etant donne|sachant|vu que|because|since|given"
_DEPENDING = "(?<!^)(?<!^ )selon|depending"  # "Selon le contrat, …" only names a source
_IF = f"(?<!meme )si|s'il|sinon|sauf|a moins|en cas|if|unless|otherwise|{_DEPENDING}"

SENTENCE_END = re.compile(rf'(?<![.!?])[.!?]++(?=[\s{BOLD}"]|$)|\n|; ')
CLAUSE_END = re.compile(r",(?!\d)|[;()]| - |" + _words(_BUT, _BECAUSE, "et|and|puis|then|soit|dont"))
WORD = re.compile(r"\w+|\?")
CONTENT_WORD = re.compile(r"\b(?!(?:est|sont?|sera|ont|[slcd]es|une|aux|par|qu[ei]|cette|elle|lui|the|are)\b)\w{3,}")
# What a question asks for: "quel est son [prix TTC] avec une TVA de 20 % ?"
ASKED = re.compile(
    _words("quel(?:le)?s?|combien|quand|qui|calculez?|donnez?|indiquez?|what|which|when|who|how (?:many|much)")
    + rf"(.{{0,80}}?)(?=[?.,:(\d]|$|{_words(_IF, 'avec|pour|sachant|sur|dans|lorsque|with|for')})"
)

# Anywhere in a stretch of text
CONCLUSION = _any(_SO, "finale?|finalement|definitive|je (?:retiens|choisis|dirais|classe)|retenue?|choisie?|total")
CONTRAST = _any(_BUT, "cependant|toutefois|neanmoins|however")
CONDITION = _any(_IF, r"quand|lorsque|when|(?:option|hypothese|scenario|cas|possibilite) \w")
SUPPOSITION = _any(r"\w+[^tp]erai(?:en)?t|serai(?:en)?t|ferait|aurait|obtiendrait|pourrait|(?<!\bi )would|could")
OTHER_CASE = _any(_IF, _BUT, "avec|sans|pour|autre|with|without|for|some")
WAVERING = _any(_DEPENDING, r"depend\w*|hesit\w+|peut.etre|pourrait|(?:mais|peut) aussi|autant|either|maybe|might")
CHANGE = _any(r"pass\w+|hausse|baisse|augment\w+|diminu\w+|rose|fell|went")
REFUSAL = _any(
    r"(?:impossible|difficile|pas possible|pas en mesure|permet\w* pas|cannot|can't|unable|not possible)"
    r"(?: [\w']+){0,3}? (?:[dl]')?(?:dire|savoir|confirmer|affirmer|determiner|calculer|conclure|repondre|trancher"
    r"|verifier|garantir|choisir|classer|say|tell|confirm|determine|calculate|answer|verify)",
    "je ne (?:sais|peux|saurais) (?:pas|plus|dire)|je n'arrive pas|je n'ai pas acces|j'ignore|(?:do not|don't) know",
    r"rien ne (?:permet|prouve|dit)|(?:pas assez d'|not enough )info\w+",
)
CORRECTION = _any(
    "pardon|oups|oops|je (?:corrige|rectifie|reprends)|(?:correction|rectification|erreur|corrigee?)(?= ?[:,!])",
    "(?:me|suis) (?:trompe|ravise)e?|(?:mon|fait une) erreur|erreur de (?:ma part|calcul)|j'(?:ai )?oubli[a-z]+",
    "(?:ah|mais|eh) non|ou plutot|en fait|en realite|attendez|attends|en relisant|reflexion faite",
    "apres (?:verification|relecture|reflexion)|or rather|actually|wait|sorry|mistake|i mean|i forgot|second thought",
    r"(?:\d\W{0,5} |(?<=\.\.\. ))non(?= ?[,:])",
)
ANSWER_MARK = re.compile(
    r"(?<!voici la )(?<!voici le )(?<!une )\b(?:reponse|answer|conclusion|verdict|decision|result(?:at)?(?! est| is))"
    rf"(?: (?:final|correct|corrige|attendu|definiti|exact)\w*)?{_GAP}(?:[:=]|\b(?:{_IS})\b|$)"
)

# At the start of a sentence or a heading
NOTHING = re.compile(rf"(?:\W|{_FILLER}|c'est|it's|it is)*+")
ASIDE = re.compile(
    r"[\W\d]*+"
    + _words(
        r"(?:on (?:peut )?)?(?:verif|retrouv)\w+|controle|preuve|check\w*|indeed|explication|explanation|justification",
        r"details?|note[sz]?|nb|remarque|attention|a noter|a titre|(?:pour )?(?:rappel|info|memoire|comparaison)",
        "pour information|par (?:exemple|ailleurs)|for (?:example|reference|comparison)|si|s'il|sinon|if|sans|without",
        "en revanche|toutefois|cependant|however|dont|(?:cela|ce \\w+|il|this) (?:inclut|comprend|suppose|includes)",
    )
)

# Just before a value
STATED = re.compile(
    rf"(?:[=:|]|{_words(_IS, 'il y (?:en )?a|reste(?: que)?|soit|total')}){_GAP}(?:{_FILLER}{_GAP}){{0,4}}$"
)
OPERATOR_BEFORE = re.compile(r"(?:[×÷^]|\+ |[^\s:] ?[*/]|[\d€%)](?: ?[x+]| -)|\b(?:fois|divise par)) ?[($€]{0,2}$")
SUBORDINATE = re.compile(
    _words(
        _BECAUSE,
        "si|sauf|a moins|bien que|malgre|alors que|tandis que|pour (?:que|etre)|if|unless|although|despite|whereas",
        "dont|y compris|incluant|parmi|including|of which|among|a premiere vue|j'ai pense|d'abord|at first",
        "devant|contre|suivie? (?:de|par)|contrairement|par rapport|ahead of|followed by|versus|vs|compared|unlike",
    )
    + rf"(?:(?!{_words(_SO, _BUT)})(?:[^,;:]|,(?= ?\d)))*+$"
)
PREPOSITION = re.compile(
    _words(
        r"sur|avec|hors|pour|par|apres|avant|depuis|(?<=\w{3} )(?:plus|moins|mieux)(?: \w+){0,2} que",
        "with|for|per|after|before|from|than|out of|excluding",
    )
    + rf" (?:{_FILLER}|(?!total)[a-z]+ (?:de |d')|ces |ses ){{0,3}}$"
)
BOUND = re.compile(r"(?<!pas )(?<!not )\b(?:plus de|moins de|more than|less than|au moins|at least) [€$]?$")
_NEGATION = _words(
    r"pas|ni|jamais|aucune?|rien|nullement|non plus|n(?:e |')\w+ plus(?! qu)|plutot que?|au lieu|j'exclus|j'ecarte",
    r"not|\w+n't|nor|neither|never|nothing|no longer|instead of|rather than",
)
# A negation reaches a few words on, but not past a verb or a conjunction, nor a limit ("pas plus de 25").
_OUT_OF_REACH = _words(
    _SO, _BUT, _BECAUSE, r"est|sont|is|are|et|and|doute|plus|moins|depass\w+|exce\w+|\w+erieure?|more|less|avant|until"
)
DENIAL = re.compile(
    rf"(?:{_words('non|no|peu|loin d.etre|far from|tout sauf')}[ -]|≠ ?|!= ?|\[ \] "
    rf"|{REFUSAL.pattern}(?:(?!{_words(_BUT)})[^,;:])*"
    rf"|{_NEGATION}(?P<between>(?:[ '{BOLD}-]+(?!{_OUT_OF_REACH})[a-z]+){{0,5}})[ ']){_GAP}[€$]?$"
)

# Just after a value
ALONE = re.compile(rf"{_UNIT}(?:$|[.,;!(]|- |(?:car|because|avec|with)\b|:(?! ?[\d-]))")
OPERATOR_AFTER = re.compile(rf"{_UNIT}\)? ?(?:[+×÷^*/]|(?:[x-]|fois|divise par)(?= )) ?(?:[($€]{{0,2}}\d|$)")
NEGATED = re.compile(rf"{_UNIT}(?:(?:ne |n')[\w']+ (?:pas|jamais)|(?:is|does)(?: not|n't))\b")
REJECTED = re.compile(
    rf"{_UNIT}(?:[.,] (?:non, |mais |but )?(?:c'|ce |cela |ce qui |that |which |this ))?"
    r"(?:(?:est|etait|serait|is|was|would be) (?:une? )?(?:reponse )?(?:fau[xs]|incorrect|inexact|exclu|wrong)"
    r"|(?:n'est pas|is not|isn't) (?:l[ae] |the )?(?:bon|correct|exact|juste|reponse|concerne|adapte|right|answer)"
    r"|est une erreur(?! d)|\((?:fau[xs]|incorrect|wrong)|ne (?:convient|s'applique)|: (?:non|no)\b(?! \w))"
)
BOLD_TITLE = re.compile(rf"[^{BOLD}]*(?::\s?{BOLD}|{BOLD}\s?: ?\d)")

# Around values, which "@" stands for
BREAKDOWN = re.compile(r"\d ?€ ?: [^=:]*(?:@[^=:]* et \d| et @)")  # 90 € : 75 € de pièces et 15 € de port
RANGE = re.compile(
    rf"(?:(?:entre|between) [^,]*@{_UNIT}(?:et|and) |soit [^,]*@.*soit |@{_UNIT}(?:a|au|to) |@-){_FILLER}*@"
)

# Between two values
ALTERNATIVE = re.compile(
    r"[^\n\w]*+(?:[a-z']++\W++){0,3}?(?:ou|or|voire|peut-etre|maybe|perhaps)(?! plutot| rather)\W++"
    rf"(?:[a-z'-]++\W++){{0,4}}?{_FILLER}?|{_GAP}[/+]{_GAP}"
)
ENUMERATION = re.compile(rf"{_UNIT}(?:[,;]|,? ?(?:et|and|ni|nor) |\n[\s*•\d.)-]*){_GAP}{_FILLER}?")
