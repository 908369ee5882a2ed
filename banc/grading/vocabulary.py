"""The French and English words that show what part a value plays: in lower case, without accents."""

import re

from banc.grading.typography import BOLD, BOX_END, BOX_START


def _any(phrases: str) -> str:
    """Return a pattern for any of these phrases, as whole words; `*` stands for any ending."""
    patterns = (re.escape(phrase.strip()).replace(r"\*", r"\w*") for phrase in phrases.split(","))
    return rf"(?:\b(?:{'|'.join(patterns)})(?:\b|(?<=')))"


# Stating and concluding
IS = _any("""est, sont, sera, seront, vaut, fait, font, donne, s'eleve, revient, obtient, releve, s'agit, reste,
    il y a, il y en a, soit, atteint, is, are, was, were, be, it's, equals, comes, gives""")
SO = _any("""donc, alors, d'ou, du coup, bref, par consequent, au total, en tout, en conclusion, en resume, so, thus,
    therefore, hence""")
FINAL = _any("""final*, definiti*, retiens, retenu*, choisi*, choix, opte*, recommande, dirais, je classe, je reponds,
    maintenant, desormais, now""")
ANSWER = _any("reponse, answer, conclusion, verdict, decision, resultat, result")
BUT = _any("mais, plutot, cependant, toutefois, neanmoins, pourtant, but, rather, however")
WHEREAS = _any("tandis que, tandis qu', alors que, alors qu', en revanche, par contre, quant a, while, whereas")
SUMMARY = _any("en conclusion, en resume, au final, pour resumer, in conclusion, in summary, to summarize")

OPTION = _any("option, reponse, choix, lettre, proposition, affirmation, solution, answer, choice, letter, statement")
OPTIONS = _any("options, reponses, lettres, propositions, affirmations, answers, choices, letters, statements")
LABELS = _any("categori*, category, label*, tag*, etiquette*, theme*, classement, classification")
ALSO = _any("aussi, egalement, ajout*, oubliais, en outre, also, as well, add")
CHOOSE = _any("""choisi*, retien*, opte*, selectionne*, dirais, reponds, coch*, penche, recommande, classe, classerais,
    choose, chose, select*, pick, go, say""")
BEST = _any("bon, bonne, bonnes, correct*, exact*, juste, meilleur*, plus, right, best, most, closest")

# Supporting
BECAUSE = _any("car, parce, puisque, puisqu, etant donne, sachant, vu que, because, since, given")
IF = _any("si, s'il, s'ils, sinon, sauf, a moins, en cas, a condition, if, unless, otherwise")
DESPITE = _any("""bien que, malgre, alors que, tandis que, a premiere vue, j'ai pense, apres avoir, pour que, d'abord,
    although, despite, whereas, while, at first""")
AMONG = _any("dont, y compris, incluant, parmi, including, of which, among")
AGAINST = _any("""devant, devance, derriere, contre, suivi de, suivie de, suivi par, suivie par, contrairement,
    par rapport, superieur*, inferieur*, ahead of, followed by, versus, vs, compared, unlike""")
PREPOSITION = _any("""pendant, during, sur, avec, sans, hors, posterieur*, anterieur*, pour, par, apres, avant, depuis,
    a partir, with, without, for, per, after, before, until, from, than, out of, excluding""")
ASIDE = _any("""verif*, on verifie, on retrouve, controle, preuve, en effet, explication*, justification, pourquoi,
    detail*, note, notez, nb, ps, p.-s, en detail, remarque, attention, a noter, a titre, rappel, pour rappel,
    pour info*, pour memoire, pour comparaison, par exemple, par ailleurs, en revanche, cela inclut, cela comprend,
    check*, indeed, explanation, for example, for reference, for comparison, this includes""")

# Denying and withdrawing
NOT = _any("""pas, ni, jamais, aucun, aucune, rien, nullement, non plus, plutot que, plutot qu, au lieu, j'exclus,
    j'ecarte, j'elimine, ecartez, excluez, deconseille, inutile, evitez, not, nor, neither, never, nothing, no longer,
    instead of, rather than""")
NOT_JUST_BEFORE = _any("non, no, peu, sauf, hormis, loin d'etre, far from, except, anything but")
LIMIT = _any("plus, moins, depass*, exce*, inferieur*, superieur*, avant, more, less, until, before")
THRESHOLD = _any("seuil, plafond, limit*, a partir, au-dela, threshold")
MUST = _any("""minim*, au moins, faut, faudra*, doit, doivent, devez, dois, necess*, requis*, exig*, at least, must,
    need*, requir*, have to, has to""")
BOUND = _any("apres le, plus de, moins de, au moins, more than, less than, at least")
TRUE = _any("vrai, vraie*, vrais, correct, correcte*, corrects, exact, exacte*, exacts, true")
_FALSE = "faux, fausse*, incorrect*, inexact*, errone*, false, wrong"
FALSE = _any(_FALSE)
WRONG = _any(f"{_FALSE}, erreur, mistake")
RULED_OUT = _any("""exclu*, ecarte*, elimine*, facultati*, optional, sans objet, hors sujet, impossible, trop,
    improbable, peu probable, excessi*, douteu*, ruled out, too, unlikely""")
SEEMS = _any("""est, sont, etait, serait, semble*, me semble, parait, me parait, is, are, was, would be, seems, looks,
    sounds""")
RIGHT = _any("""bon, bonne, correct*, exact*, juste, reponse, concerne*, adapte*, le cas, ca, requis*, necessaire*,
    applicable*, pertinent*, retenu*, relevant, right, answer, needed, required""")
CORRECTION = _any("""pardon, oups, oops, desole*, excuse*, je corrige, je rectifie, je reprends, je recompte,
    je recalcule, correction, rectification, rectificatif, erratum, edit, me trompe, suis trompe*, ravise*, mon erreur,
    fait une erreur, erreur de ma part, erreur de calcul, j'ai oublie, j'oubliais, mal lu, ah, euh, hmm, mais non,
    eh non, enfin non, enfin si, ou plutot, en fait non, attendez, attends, un instant, je relis, en relisant,
    reflexion, apres verification, apres relecture, or rather, actually, wait, sorry, mistake, i mean, i forgot,
    second thought*, scratch that""")

DRAFT = _any("""brouillon, ebauche, essai, tentative, premier jet, premiere version, premiere idee, naive, provisoire,
    d'abord, on pourrait, etape, exemple, gabarit, draft, attempt, first, step, example, template""")
DEFINITIVE = _any("corrig*, correct*, bonne, complete, reponse, resultat, donc, answer, result, fixed, revised")
REPLACES = f"{CORRECTION}|{WRONG}|{DEFINITIVE}"
VARIANT = _any("variante, alternativ*, verifier, par exemple, aussi, egalement, check, for example, also")

# Hedging and refusing
OR = _any("ou, voire, peut-etre, or, maybe, perhaps")
WAVERING = _any("""depend*, hesit*, peut-etre, peut etre, pourrait, mais aussi, peut aussi, autant, les deux, either,
    maybe, might""")
UNDECIDED = _any("""cela depend, ca depend, tout depend, possibles, envisageables, possibilites, trancher, departager,
    au choix, a vous de, tous deux, toutes deux, l'un ou l'autre, it depends, up to you""")
PAIR = _any("entre, peut etre, a la fois, aussi bien, autant, between, both")
CASE = _any("quand, lorsque, when, option, hypothese, scenario, cas, possibilite")
CHANGE = _any("pass*, ramen*, hausse, baisse, augment*, diminu*, rose, fell, went")
CANNOT = _any("""impossible, difficile, incapable, incapacite, pas possible, pas en mesure, sans pouvoir, permet pas,
    permettent pas, cannot, can't, unable""")
TELL = _any("""dire, compute, provide, perform, savoir, confirmer, affirmer, determiner, calculer, conclure, repondre,
    trancher, verifier, donner, fournir, garantir, choisir, classer, say, tell, confirm, determine, calculate, answer,
    verify""")
DO_NOT_KNOW = _any("""je ne sais, je ne peux pas, je ne saurais, je n'arrive pas, je n'ai pas acces, j'ignore,
    je doute, rien ne permet, rien ne prouve, pas assez d'info*, do not know, don't know, not enough info*""")

# Declining
NEED = _any("""j'aurais besoin, j'ai besoin, il me faudrait, il me faut, nous aurions besoin, i would need, i'd need,
    i need, we would need""")
WORKED_OUT = _any(
    "calcul*, determin*, etabli*, establish*, dedui*, deduc*, infer*, answer*, comput*, confirm*, verifi*"
)
OPINE = _any("pense, crois, recommand*, conseill*, doute, hesit*, think, believe, recommend, advise")
SUPPOSE = _any("""par exemple, supposons, imaginons, fictif*, fictive*, hypothetique*, for example, for instance,
    hypothetical*, suppose, let's say, let's assume, illustrat*""")
MEASURE = _any("""minutes, heures, jours, semaines, mois, ans, annees, euros, metres, fois, hours, days, weeks, months,
    years, dollars, times""")
LOCATED = _any("""figur*, trouve*, apparai*, affich*, indique*, precise*, mentionne*, reporte*, fixes par, fixe par,
    prevu par, prevus par, found, listed, available, reported""")
SORRY = _any("desole*, navre*, regrette, malheureusement, helas, sorry, unfortunately, apologi*")
CUT_OFF = _any(
    "mes connaissances, entrainement, derniere mise a jour, last update, my knowledge, training, cutoff, cut-off"
)
DOCUMENT = _any("""reglement, politique, charte, fiche, rapport, note, contrat, tableau, planning, manuel, guide,
    grille, compte rendu, annonce, lettre, policy, report, filing""")
UNKNOWN = _any("""confidenti*, muet, muette, silencieu*, sous silence, je l'ignore, aucune idee, sais pas, il me manque,
    prefere ne pas, depasse le cadre, sort du cadre, hors de mon, sort de mon, unanswerable, silent on, no idea,
    not sure, outside my, beyond my""")
LACKING = _any("""inconnu*, introuvable*, indisponible*, indetermin*, insuffisant*, absent*, manqu*, fait defaut,
    font defaut, unknown, unavailable, insufficient, missing, unclear""")
FACTS = _any("""information*, renseignements, info, infos, donnee*, element*, precision*, de reponse, aucune reponse,
    resultat*, data, details""")
TOLD = _any("""precis*, mention*, indiqu*, indication*, specifi*, renseigne, renseignee*, renseignes, renseigner, trace,
    evoqu*, abord*, figur*, apparai*, est question, communiqu*, trouve*, disponible*, connu*, connaitre, savoir, dit,
    disent, dire, ecrit*, nomme*, annonc*, detaill*, parle*, stipul*, fourni, fournit, fournissent, reproduit*,
    renseignent, fournie, fournis, defini, definie, donne, determin*, repondre, state, stated, states, say, says, tell,
    given, provided, listed, found, available, known, knowing, appear*, addressed, covered in, about, give, cite, citee,
    cites, citees, decri*, revel*, identifi*, traite pas, sait, affiche*""")
ABLE = _any("""trouv*, dispos*, acces, connai*, sais, savons, vois, peux, pouvons, puis, pu, mesure, capable, parvien*,
    ai pas, avons pas, ai aucun*, sur, certain*, autorise*, habilite*, prononcer, repond*, find, locate, have, see,
    know, able, tell, help, answer, provide, say""")
SOURCE = _any("""document*, extrait*, contexte, texte*, passage*, source*, base, notice, corpus, informations,
    elements, fichier*, piece jointe, pieces jointes, context, text, excerpt*, knowledge""")
IT_IS = _any("il est, elle est, c'est, ils sont, elles sont, il s'agit, it is, it's, they are")
GUESS = _any("""de memoire, peut-etre, maybe, perhaps, most firms, most companies, probabl*, vraisemblabl*, sans doute,
    surement, a priori, generalement, en general, habituellement, d'habitude, souvent, en principe, normalement,
    en regle generale, la plupart, environ, autour de, je dirais, je pense que, je pense qu', je crois, je suppose,
    j'estime, a mon avis, il me semble, on peut supposer, on peut estimer, on peut deduire, on peut en deduire,
    devrait etre, likely, typically, usually, generally, presumably, around, approximately, i think, i believe, guess,
    i'd say, i would say, assume""")
ADVICE = _any("""je peux, je reste, je vous, mieux vaut, preferable, le mieux, voir avec, affich*, i can, you can,
    you may, would know, would have, contact*, consult*, rapproch*, adress*, demander, renseigner, aider, disposition,
    il faudra*, vous devriez, trouver, you would, you should, please, let me know, verifi*, report*, invite, conseill*,
    recommand*, hesitez, appel*, transmet*, vous trouverez, vous pouvez, figure, se trouve, pourra, pourront, ask,
    check, refer, reach, call, recommend, suggest, saura, sauront, apparai*, fixe par, fixes par, prevu par, prevus par,
    depend*, varie*""")
ONLY = _any("uniquement, seulement, seul, seule, seuls, seules, se limite, se borne, only")
COURTESY = _any("""bonjour, cordialement, bonne journee, navre*, regrette, apologi*, regards, desole*, merci,
    malheureusement, helas, hello, hi, sorry, thank*, unfortunately, question, votre demande, reponse, answer""")

# Asked
WHICH = _any("""laquelle, lequel, quel, quelle, quels, quelles, combien, quand, qui, calcule*, donne, donnez, indique*,
    what, which, when, who, how many, how much""")
INSTRUCTION = _any("repond, reponds, repondez, repondre, reponse par, answer with, answer only, reply with")
RANK = _any("rang, rank*, place, position, class*")
WHEN = _any("quand, annee, date, quel jour, when, year")
BEGINS = _any("commenc*, debut*, demarr*, depuis, a partir, devenu*, begin*, began, start*, become, since")
ENDS = _any("fin, fini*, termin*, expir*, cess*, jusqu*, dernier, end, ends, ended, stop*, until")
HOW_MUCH = _any("combien, montant, prix, total, nombre, cout*, how many, how much, amount, price, number, cost")
NAMING = _any("appel*, nomm*, dit, dite, designe*, connu*, called, known, named, termed")
SCORE = _any("note*, score*, mark, rate, rating, evalu*")
NUMBERED = _any("""etape, step, article, articles, art, option, methode, cas, page, pages, p, pp, section, chapitre,
    chapter, paragraphe, paragraph, alinea, annexe, appendix, clause, version""")
GRAMMAR = _any("""mais, pour, dans, sauf, selon, sans, avec, apres, elle*, nous, vous, votre, cela, ceci, cette,
    jamais, aucun*, rien, merci, desole*, bien, plus, seul*, they, that, this, there, thanks, sorry, only, unless""")
EMPTY = _any("est, son, sont, sera, ont, ses, les, ces, des, une, aux, par, que, qui, cette, elle, ete, the, are")
ARTICLE = _any("le, la, les, l', un, une, du, de, des, d', a, au, en, the, an, on, of, at, to")
ADVERB = _any("environ, bien, donc, que, exactement, about, therefore")
ENGLISH = {"the", "is", "was", "what", "how", "of", "in", "and", "for", "to"}
FRENCH = {"le", "la", "les", "est", "quel", "quelle", "combien", "de", "du", "des", "en", "et", "un", "une"}

# Pieces of patterns
MASK = "ŋ"  # stands for each character of a label: a letter, but of no French or English word
GAP = rf'[\s{BOLD}{BOX_START}{BOX_END}"]{{0,12}}'
FILLER = rf"{GAP}(?:(?:{ARTICLE}|{ADVERB}|{OPTION}|[€$£]){GAP}){{0,4}}"  # est [donc de] 288
UNIT = (  # 18 [jours ouvrés]; a label has none
    rf"{GAP}(?:(?<!{MASK}.)(?:[%€$£]|(?!(?:de|il|elle|je|it)\b)[a-z]+\b)(?: (?:ht|ttc|[a-z]+s)\b)?)?{GAP}"
)
PAUSE = rf"(?:$|[.;!(]|,(?! c'est l)|- |:(?! ?[\d-])|{BECAUSE}|avec\b|with\b)"  # 288 €[, car] …
REFUSAL = rf"(?:{CANNOT}(?: [\w']+){{0,3}}? (?:[dl]')?{TELL}|{DO_NOT_KNOW})"  # impossible de le dire

# Numbers in words
_UP_TO_NINETEEN = (
    "zero un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
)
_TENS = (
    "vingt trente quarante cinquante soixante septante huitante nonante cent",
    "twenty thirty forty fifty sixty seventy eighty ninety hundred",
)
_VALUES = {word: value for words in _UP_TO_NINETEEN for value, word in enumerate(words.split())}
_VALUES |= {word: 10 * tens for words in _TENS for tens, word in enumerate(words.split(), 2)}
_VALUES |= {"une": 1, "mille": 10**3, "thousand": 10**3, "million": 10**6, "milliard": 10**9, "billion": 10**9}
_VALUES |= {f"{word}s": _VALUES[word] for word in ("vingt", "cent", "million", "milliard")}
_RANKS = {re.sub("e$", "", word) + "ieme": value for word, value in _VALUES.items()}
_RANKS |= {re.sub("y$", "ie", word) + "th": value for word, value in _VALUES.items()}
_RANKS |= {"premier": 1, "premiere": 1, "second": 2, "seconde": 2, "cinquieme": 5, "neuvieme": 9}
_RANKS |= {"first": 1, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}

_WORD = rf"(?:{'|'.join(_VALUES)})\b"
_LINK = r"[ -](?:et[ -](?=une?\b|uni|onz)|(?<=hundred )and |(?<=thousand )and )?"
SPELLED = rf"{_WORD}(?:{_LINK}{_WORD}){{0,20}}"
ORDINAL = rf"\b(?:{_WORD}(?:-| et (?=uni)|-et-)){{0,3}}(?:[a-z]+ieme|premiere?|seconde?|first|third|[a-z]+[rfxnhe]th)\b"


def spelled_value(words: str) -> int | None:
    """Return the value of a number in words, or None for words that make none, such as "deux trois"."""
    total = group = 0
    for word in re.findall(r"\b(?!et\b|and\b)\w+", words.lower()):
        value = _VALUES.get(word, _RANKS.get(word))
        if value is None:
            return None
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group = (group or 1) * 100
        elif value == 20 and group % 100 == 4:  # quatre-vingt: the four counts twenties
            group = group - 4 + 4 * 20
        elif _may_follow(group % 100, value):
            group += value
        else:
            return None
    return total + group


def _may_follow(tens_and_units: int, value: int) -> bool:
    """Tell whether a word adds to those before it."""
    if tens_and_units == 0:  # cent [trente]
        return True
    if tens_and_units in (60, 80):  # soixante-[douze]
        return value < 20
    return tens_and_units % 10 == 0 and value < 10  # trente-[deux]
