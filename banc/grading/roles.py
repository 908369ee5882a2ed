"""The part that a value plays in its sentence: declared, concluded, stated, or said in passing."""

import re

from banc.grading import vocabulary as w
from banc.grading.mentions import Mention, stands
from banc.grading.typography import BOLD, BOX_END, BOX_START

_SUBJECT = (
    rf"(?:{w.ANSWER}|{w.LABELS}(?=[^.\d]*{w.MASK})|\b(?:mon choix|my choice)"
    rf"|{w.BEST} {w.OPTION}|{w.OPTION} (?:la |le )?{w.BEST})"
)
_VERB = r"\b(?:est|serait|sera|etre|reste|is|be)\b"
_DECLARATION = (
    rf"(?:(?<!{w.IF}.*|(?:voici l[ae]|une|an|another|autre|mauvaise|{w.WRONG}) )"
    rf"{_SUBJECT}(?! {w.WRONG}| {w.MASK}| interm)"
    rf"(?:(?: \w+)?{w.GAP}[:=]|(?<!\bresult\w*)[^.:\n]{{0,120}}{_VERB}(?: [a-z]+)?| final {_VERB})"  # La réponse est
    rf"|(?:\bje |\bj'|\bi |\bi')(?:\w+ ){{0,3}}{w.CHOOSE}(?: pour| with| for)?)"  # Je choisirais
    rf"[\s:$\"{BOLD}{BOX_START}]{{0,12}}{w.FILLER}"  # est[ donc : l'option ]B
)
_ANSWER_TITLE = rf"(?!.*voici).*{_SUBJECT}(?:(?: \w+)?|.*{_VERB})\W*$"  # ### Réponse finale
_SAME_CLAUSE = rf"(?:(?!{w.SO}|{w.BUT})(?:[^,;:]|,(?= ?\d)))*"  # parmi [14, 31 et] 22
_WOULD = r"\b(?:(?:\w+[^tp]e|se|fe|au|\w+d|pour|dev)rai(?:en)?t|(?<!\bi )would|could)\b"  # serait, donnerait
# "Pardon", or a "non" that stands as an interjection: "685… non, 595"
CORRECTION = re.compile(
    rf"(?<!sauf ){w.CORRECTION}(?!-vous)|\ben (?:fait|realite),? (?=c'est|il s'agit|\d)"
    r"|(?<!: )(?<!et )(?<!ou )\b(?:non|no(?!\. ?\d)|erreur)(?= ?[,:.!])"
)

is_bold = stands(
    rf"^[^{BOLD}]*(?:{BOLD}[^{BOLD}]*{BOLD}[^{BOLD}]*)*{BOLD}[^{BOLD}]*@(?![^{BOLD}]+: ?{BOLD})"
)  # not a title
_is_announced = stands(
    rf"{BOX_START}[^{BOX_END}]*@",  # \boxed{288}
    rf"{_DECLARATION}@(?:(?<!{w.MASK})|{w.GAP}(?:{w.PAUSE}|[$:]|{w.OR}|et |and ))",  # not "Réponse : RH est faux"
    rf"@{w.GAP}{_VERB}(?: \w+){{0,3}} (?:reponse|answer)\b(?! {w.WRONG})",  # B est la bonne réponse
)
_follows_a_declaration = stands(rf"{_DECLARATION}@")
is_alone = stands(
    rf"^\W*(?:c'est|it's|it is|par|by)?{w.FILLER}@{w.UNIT}"
    rf"(?:{w.PAUSE}|qui |(?<!{w.MASK}.)(?:par|per) [a-z]+{w.GAP}(?:[.;\[(【]|$))"
)  # C'est 288 €, car…
is_stated = stands(rf"(?:[=:|]|{w.IS}){w.FILLER}@")  # le prix est de 288 €
is_result = stands(rf"={w.FILLER}@")
closes = stands(rf"@{w.UNIT}\W*$")
is_concluded = stands(
    rf"(?:{w.SO}(?! until)|{w.FINAL}|.{w.BUT}|^mais|{w.ANSWER}.*:|arrondi|rounded).*@",
    rf"@{w.UNIT}(?:au total|en tout|in total)",
    r"for a total of @",
)
is_approved = stands(rf"@{w.GAP}(?:{w.SEEMS}|[:(-])(?: [a-z]+){{0,2}} ?(?:{w.BEST}(?<!plus|most)|oui|yes|vrai|true)\b")
is_faulted = stands(
    rf"@{w.GAP}(?:(?:{w.SEEMS}|[:(-])(?: [a-z]+){{0,2}} ?{w.WRONG}|(?:ne |n')\w+ pas)", rf"{w.WRONG} {w.IS}{w.FILLER}@"
)
is_conditional = stands(
    rf"(?<!{w.SO}.*|=.*)@[^,;()]*(?:(?<!meme ){w.IF}|{w.CASE}|selon)",  # OUI si…
    rf"^\W*(?:{w.IF}|(?:\w+ )?{w.CASE})[^,:]*[,:](?:(?!{w.SO})[^=(])*@",  # Option A : 288
)
_is_in_an_aside = stands(
    r"(?:\([^)]*|^> .*)@",  # (TVA : 48 €), or a block of quotation
    rf"(?:d'apres|selon|^per|according to|conformement)(?:(?!{w.IS})[^,:])*@[^,]{{0,30}},",  # Selon la note du 2 mai, …
    rf"(?:\d|{w.SPELLED})(?: [a-z]+)? [a-z]+s ?: [^=€]*@(?! ?€)[^=]*$",  # 12 véhicules : 7 utilitaires et 5 berlines
    r"\d ?€[a-z ]{0,15}: (?:[^=]* et )?@(?:(?<= et .)|[^=]* et \d)",  # 530 € : 500 € de capital et 30 € d'intérêts
    rf"^[\W\d]*{w.ASIDE}(?:(?!{w.SO}).)*@",  # Vérification : 288 / 1,2 = 240
    rf"(?:{w.PREPOSITION}|^\W*{w.IF}|\bon\b|certains)[^=]*{_WOULD}(?:(?!{w.SO}|{w.BUT})[^=])*@",  # on trouverait 912 €
    rf"(?<!(?:=|{w.SO}|{w.ANSWER}).*)@{w.UNIT}(?:{_WOULD}.*|(?:si|s'ils?|if)\b)",  # passage en P1 si cela dure
    rf"(?:{w.BECAUSE}|{w.IF}|{w.DESPITE}|{w.AMONG}|{w.AGAINST}){_SAME_CLAUSE}(?<!=\W*)@",  # dont 48 € de TVA
)
is_support = stands(
    rf"{w.PREPOSITION}(?<!e par) (?:(?!total)[a-z]+ (?:ht |ttc )?(?:d[eu] |d')|[cs]es |"
    rf"{w.ARTICLE} ?){{0,3}}[€$]?@",  # avec 48 €
    rf"\b(?:en \w+ant|pour \w+(?:er|ir|re)) {_SAME_CLAUSE}@",  # en ajoutant 48 €, pour tomber à 240 €
    r"(?:\w{3}|de) (?:plus|moins|mieux)(?: \w+){0,2} qu[e'][^,:=\d]{0,20}@",  # plus rapide que Lyon
    rf"\b(?:plus|moins|more|less|[a-z]+er)\b.* (?:que|than) (?:{w.MASK}+ (?:et|and) )?@",
    rf"\d.*, \D{{0,8}}@{w.UNIT}(?:autres|de plus|de moins|more|less)\b",  # 58, soit 6 de plus
)


def is_declared(mention: Mention) -> bool:
    """Tell whether a value is boxed, is called the answer, or stands alone under such a title."""
    is_titled = bool(re.match(_ANSWER_TITLE, mention.heading)) and is_alone(mention)
    return is_titled or _is_announced(mention) or (mention.is_letter and _follows_a_declaration(mention))


def is_aside(mention: Mention) -> bool:
    """Tell whether a value stands in brackets, in a citation, in a check, or in a cause or a condition."""
    return mention.cited or _is_in_an_aside(mention)
