"""Find labels in an answer: the expected words, their rivals, and the letters that stand for them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from string import ascii_lowercase
from typing import Any

import regex

from banc.grading import vocabulary as w
from banc.grading.mentions import Mention, Reader, asked
from banc.grading.rule import is_text_list
from banc.grading.typography import BOLD, plain

Labels = tuple[str, ...]

_LETTERS = frozenset(ascii_lowercase)
_SIGN = "[%€:;?!]"  # French puts a space before these
# "Non" before a word negates that word: "Non précisé", "un achat non justifié".
_NEGATES = re.compile(
    rf"(?:(?i:non?)[ -](?=[a-z])|NON?[ -](?=[A-Z]{{2}}))"
    rf"(?i:(?!{w.GRAMMAR}|{w.IF}|{w.BECAUSE}|\w+ment\b)(?P<word>[a-z]{{4,}}))"
    r"|no (?!but|because|since|if)[a-z]{3}"  # no way
    r"|(?<=\w ou )(?<!(?i:oui) ou )non"  # cadre ou non
)


# The caches of this file hold what depends on a question alone: without them, a bare label takes ten times as long.
@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Return one spelling, whatever the case, the accents, the quotation marks and the spaces."""
    key = re.sub(rf'[\s"{BOLD}]+|(?<=\w)-(?=\w)', " ", plain(label)).lower().strip()
    return re.sub(rf" (?={_SIGN})", "", key)


def are_labels(words: Any) -> bool:
    """Tell whether a value is a list of labels, none of them empty."""
    return is_text_list(words) and all(map(label_key, words))


@lru_cache(maxsize=4096)
def label_finder(keys: frozenset[str]) -> re.Pattern[str]:
    """Compile the search for whole labels, longest first: NON CONFORME is not CONFORME, nor Saint-Denis Denis."""
    spellings = [
        re.sub(rf"(?<=.)(?=\\?{_SIGN})(?<!\\)", " ?", re.escape(key)).replace("\\ ", rf'(?:[ "{BOLD}]+|-)')
        for key in sorted(keys, key=len, reverse=True)
    ]
    return re.compile(
        rf"(?<!\w)(?<!\w\w-)(?!(?<=\d[.,])\d)(?i:{'|'.join(spellings) or '(?!)'})"
        r"(?![\w#]|\+(?!\w)|(?<=\d)[.,]\d|-(?!based\b|(?<=[A-Z]{2}-)[a-z])\w)"
    )


def label_values(items: tuple[Labels, ...], rivals: Labels) -> dict[str, str]:
    """Return the label that each spelling stands for. `items` are the expected labels, each with its synonyms."""
    values = {key: key for key in map(label_key, rivals)}
    for item in items:
        keys = list(map(label_key, item))
        label = next((key for key in keys if key in values), keys[0])
        for key in keys:
            values.setdefault(key, label)
    return values


@lru_cache(maxsize=4096)
def label_reader(question: str, items: tuple[Labels, ...], rivals: Labels, *, is_open: bool = False) -> Reader:
    """Return the function that finds the labels of an answer. If the list is open, any name may be a rival too."""
    values = label_values(items, rivals)
    right = {values[label_key(word)] for item in items for word in item}
    options, option_texts = _options(question, values, right)
    spellings = values | option_texts
    letters = {key: value for key, value in spellings.items() if key in _LETTERS} | options
    values = {key: value for key, value in spellings.items() if key not in _LETTERS}
    words = label_finder(frozenset(values))

    def label(match: re.Match[str] | regex.Match[str], value: str) -> Mention:
        return Mention(*match.span(), value, value in right, is_label=True)

    def read(text: str) -> Iterator[Mention]:
        matches = [match for match in words.finditer(text) if not _negates_a_word(match, question)]
        known = [match for match in matches if label_key(match[0]) in values]
        found = {match.start(): label(match, values[label_key(match[0])]) for match in known}
        inside = {place for match in matches for place in range(*match.span())}
        for match in regex.finditer(_LONE_LETTER, text) if letters else ():
            value = letters.get(match["letter"].lower())
            if value and match.start("letter") not in inside and not (options and _is_a_name(match, question)):
                letter = label(match, value)
                letter.is_letter = bool(options)
                _join(letter, found, text)
                yield letter
        yield from found.values()
        if is_open:
            yield from _unlisted_rivals(text, list(found.values()))

    return read


def _negates_a_word(match: re.Match[str], question: str) -> bool:
    """Tell a "non" that negates the next word. "Non remboursé" does mean NON, if the question asks "remboursé ?"."""
    negation = match[0].lower() in ("non", "no") and _NEGATES.match(match.string, match.start())
    if not negation:
        return False
    word = negation["word"]
    return not word or match[0].islower() or not asked(question).says(rf"\b{word[:4].lower()}")


# Lettered options

_MARKERS = [
    re.compile(rf"^[-*• {BOLD}]*\(?([A-Za-z])(?:[.)]| ?:| -){BOLD}? (.+)", re.M),  # one a line
    re.compile(r"(?<!\S)\(?([A-Za-z])[.)] (.+?)(?= \(?[A-Za-z][.)] |[.?] |$)", re.M),  # A) 20 % B) 10 %. Réponds…
]
_NO_WORD_FOLLOWS = rf"(?! (?i:(?!{w.SEEMS}|{w.OR}|{w.BECAUSE}|{w.BUT}|(?:et|and|ne|[a-z])\b)\w))"
_CHOICE = (
    rf"(?i:^|:|{w.IS}|{w.OPTION}|{w.OPTIONS}|{w.CHOOSE}|{w.SO}|{w.BUT}|\bla|\bde|\b[a-z]\)?(?:,| ou| or| et| and))"
)
_LONE_LETTER = (
    r"(?m)(?<![\w&°'\\^.-]|\d |° |\w\w/|[K-Zk-z]/)(?:\((?=.\)))?"  # not in R&D, °C, U.S. or N/A, nor a unit (4 A)
    rf"(?:(?P<letter>[B-HJ-Z]|[A-Za-z](?=\))|(?<=[a-z] )A|[AI]{_NO_WORD_FOLLOWS})"  # not "A lot", "I think"
    rf"|(?P<letter>[a-z])(?<={_CHOICE}[^\w\n]{{0,9}}.){_NO_WORD_FOLLOWS})"  # a small one, where a choice is given
    r"(?![\w&'#^(]|\+(?![A-Z])|-[a-zA-Z]|\.\w|/\w\w|/[K-Zk-z]| ?[=×*] ?[\d(](?![\d., ]*[€%]))\)?"  # nor A = 3
)
_NOUN = (
    rf"\b(?i:l[ea]|une?|du|de|the|some|(?-i:an?)|l(?='))[ ']"
    rf"(?!{w.OPTION}|{w.OPTIONS}|{w.IS}|{w.CHOOSE}|{w.BEST}|repondre)([a-z]{{3,}}) $"
)
_JOINED = re.compile(rf'(?!{BOLD}\.)[ .:,("{BOLD}-]{{0,7}}')  # B[. ]À 30 jours


def _options(question: str, values: dict[str, str], right: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the label of each lettered option, by its letter and by its text, if an expected one is among them."""
    series = _last_series(plain(question))
    texts = {marker[1].lower(): label_key(marker[2].strip(" ,;.?").removesuffix(" ou")) for marker in series}
    options = {letter: values.get(letter) or values.get(text, letter) for letter, text in texts.items()}
    if len(options) < 2 or right.isdisjoint(options.values()):
        return {}, {}
    spellings = [
        (key, options[letter])
        for letter, text in texts.items()
        for key in {text, re.sub(rf"^(?:{w.ARTICLE} ?)+(?=\w\w)", "", text)}
    ]
    counts = Counter(key for key, _label in spellings)
    return options, {key: label for key, label in spellings if key and key not in values and counts[key] == 1}


def _last_series(question: str) -> list[re.Match[str]]:
    """Find options that count up from A. Of several series, the last is the one asked."""
    series: list[re.Match[str]] = []
    for form in _MARKERS:
        for marker in form.finditer(question):
            rank = ascii_lowercase.index(marker[1].lower())
            if rank == 0:
                series = [marker]
            elif rank == len(series):
                series.append(marker)
        if len(series) > 1:
            break
    return series


def _is_a_name(letter: regex.Match[str], question: str) -> bool:
    """Tell the name of a thing (la vitamine C), unless the question asks which such thing."""
    noun = re.compile(_NOUN).search(letter.string, max(0, letter.start() - 30), letter.start())
    return bool(noun and not letter[0].startswith("(") and noun[1][:5] not in asked(question).topic)


def _join(letter: Mention, labels: dict[int, Mention], text: str) -> None:
    """Extend a letter over the text that follows it. With another option's text, it names neither."""
    gap = _JOINED.match(text, letter.end)
    label = labels.get(gap.end()) if gap else None
    if not label:
        return
    if label.value != letter.value:
        if re.match(r"[ ,']+\w", text[label.end : label.end + 3]):  # it opens a new clause
            return
        letter.value, letter.right, letter.unsure = f"{letter.value}, {label.value}", False, True
    letter.end = labels.pop(label.start).end


# The rivals of a label, where `choix` does not give them

# Labels that have their rivals without anybody listing them.
_FAMILIES = [
    family.split()
    for family in (
        *("oui non", "yes no", "vrai faux", "true false", "lundi mardi mercredi jeudi vendredi samedi dimanche"),
        "a b c d e f g h",
        "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    )
]
_SEPARATOR = r"(?:,? (?:ou|or|et|and) |[,;/|] ?| [/|] |\n[-*• ]*)"  # RH[, ]PAIE[ ou ]…
_NAME = r"\b[A-Z][\w+#-]{0,40}+(?: [A-Z][\w+#-]{0,40}+){0,4}"  # Paul Martin
_DEFINITION = r" ?[:=-] .{0,200}(?=\n[-*•] )"  # - RH[ : congés, carrière]
_DATA = (  # Lyon[ : 87 €]
    rf"(?:{_DEFINITION}| ?\([^()]{{0,80}}\)|(?: [a-z']+){{0,3}} ?[:=\d](?:[^,;.?!\nA-Z]|[.,]\d|HT|TTC){{0,60}}?)?"
)
_LEAD = r"(?:(?:en|par|a|au|de|du|by|in) )?(?:l[ae] |l'|une? |an? |the )?"  # ou [par la ]poste
_LINKS = "ou|or|et|and|une?|l[ae]|par|parmi|entre|est|il|elle|en|comme|selon|sans|puis|with|by|as|is|it"
_NOT_IN_LABEL = rf"(?!(?:{_LINKS}|uniquement|seulement|exclusivement|simplement|only)\b)"
_PHRASE = rf"\b{_NOT_IN_LABEL}[\w+#]++(?:[ '-]{_NOT_IN_LABEL}[\w+#]++){{0,3}}"  # service client
# How a question offers labels: as names, each perhaps with its figures, or as short phrases.
_LISTS = [
    (rf"{_NAME}(?:{_DATA} ?{_SEPARATOR}{_LEAD}{_NAME})+", rf"{_DEFINITION}|\([^()]*\)|({_NAME})"),
    (rf"{_PHRASE}(?:{_SEPARATOR}{_PHRASE})+", f"({_PHRASE})"),
]
# What nobody listed is a rival where it stands as the answer, or as an alternative to a label.
_UNLISTED = (
    rf"(?P<answer>(?m:(?<=Reponse : ){_NAME}(?=\.|$)))|{_NAME}(?= o[ur] )|(?=[A-Z])(?<= o[ur] {w.FILLER}){_NAME}"
    rf"|\b(?P<word>[a-z]{{4,}})(?:(?= o[ur] {_LEAD}\w+\W*$)|(?=\W*$)(?<= o[ur] {_LEAD}\w+))"
)
_SECOND_NAME = (
    rf"(?i:{w.NAMING})|\b([A-Z])[A-Z]{{1,5}}\W+o[ur] (?:l[ae] )?(?i:\1)[a-z]+ \w"
    r"|\b([A-Z])[a-z][\w ']+ o[ur] \2[A-Z]{1,5}\b"
)


@lru_cache(maxsize=4096)
def listed_rivals(question: str, expected: re.Pattern[str]) -> tuple[str, ...]:
    """Return the labels that the question lists together with an expected one, or else those of its family."""
    text = re.sub(rf'" ?(?=[,;/.?])| ?" ?|{BOLD}', " ", plain(question)).replace("  ", " ").replace(" ,", ",")
    text = re.sub(rf"(?<= o[ur] ){_LEAD}(?=\w\w)", "", text)
    lists = [re.findall(item, found) for whole, item in _LISTS for found in reversed(re.findall(whole, text))]
    labels = next((labels for labels in (*lists, *_FAMILIES) if any(map(expected.search, labels))), [])
    return tuple(label for label in labels if label and not expected.search(label))  # not Paul Martin, for Martin


def _unlisted_rivals(text: str, labels: list[Mention]) -> Iterator[Mention]:
    for match in islice(regex.finditer(_UNLISTED, text), 50):
        near = [label for label in labels if max(label.start - match.end(), match.start() - label.end) < 12]
        gaps = [text[min(label.end, match.end()) : max(label.start, match.start())] for label in near]
        overlaps_a_label = "" in gaps
        is_a_name = not match["word"]
        is_an_alternative = any(is_a_name or re.search(w.OR, gap) for gap in gaps)
        if overlaps_a_label or not (match["answer"] or is_an_alternative):
            continue
        for label in near:
            label.unsure = True
        # A second name is no rival: "On l'appelle Kbis ou Extrait RCS", "TVA ou Taxe sur la valeur ajoutée".
        passage = text[max(0, match.start() - 80) : match.end() + 60]
        if not (near and re.search(_SECOND_NAME, passage)):
            yield Mention(*match.span(), match[0].lower(), False, is_label=True)
