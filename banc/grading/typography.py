"""Take the decoration off an answer, and the spelling differences that do not count."""

import re
import unicodedata
from functools import lru_cache

# What bold and \boxed leave around their content, since both say where the result is.
BOLD, BOX_START, BOX_END = "\x01", "\x02", "\x03"

_GROUP = r"\{((?:[^{}]|\{[^{}]{0,80}\}){0,200})\}"
_LATEX = [
    (r"\{([,. ])\}", r"\1"),
    (r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox|operatorname)" + _GROUP, r"\1"),
    (r"\\[dt]?frac" + _GROUP + _GROUP, r"\1 ÷ \2"),
    (r"\\(?:boxed|fbox)" + _GROUP, rf"{BOX_START}\1{BOX_END}"),
    (r"\\(?:times|cdot)", " × "),
    (r"\\div", " ÷ "),
    (r"\\(?:approx|simeq|[Rr]ightarrow|implies)", " = "),
    (r"\\neq?\b", " ≠ "),
    (r"\\euro", "€"),
    (r"\\(?:[,;: ]|q?quad|left|right)", " "),
    (r"\\[()\[\]!]|\\(?=[_%$&#*€])", ""),
]
_FENCE = re.compile(r"```(?:[\w+-]{1,20}(?=[ \t\r]*\n))?|`")
_EMPHASIS = re.compile(r"(?=[*_])(?<![\w*])(\*{1,3}|_{1,3})(?=[^\s*_])([^\n]{1,200}?)(?<=[^\s*_])\1(?![\w*])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_STRUCK_OUT = re.compile(r"~~[^~\n]{1,80}~~")
KEYBOARD = {
    **dict.fromkeys("’‘ʼ´′", "'"),
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("«»“”„", '"'),
    **dict.fromkeys("\u00a0\u202f\u2002\u2003\u2007\u2009\u200a", " "),
    **dict.fromkeys("\u200b\u00ad\u2060\ufeff", ""),
    **{"…": "...", "œ": "oe", "Œ": "OE", "æ": "ae", "Æ": "AE"},
}
_TO_KEYBOARD = str.maketrans(KEYBOARD)
_LOOKALIKES = KEYBOARD | dict.fromkeys("≈→⇒", "=") | {"—": " - ", "½": " 1/2", "¼": " 1/4", "¾": " 3/4"}
_LOOKALIKES |= {power: f"^{digit}" for digit, power in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


def composed(text: str) -> str:
    """Join accents to their letters: piecewise, as `normalize` is quadratic on a long run of accents."""
    return re.sub(r"\w[\u0300-\u036f]{1,3}", lambda letter: unicodedata.normalize("NFC", letter[0]), text)


def typed(text: str) -> str:
    """Give a text the apostrophes, hyphens and spaces of a plain keyboard. Its case and accents are kept."""
    return composed(text).translate(_TO_KEYBOARD)


def folded(text: str) -> str:
    """Return a text without its case, its accents and its spare spaces, to compare names or to search."""
    return " ".join(_NOT_ASCII.sub(lambda found: _unaccented(found[0]), text.casefold()).split())


def _unaccented(character: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFKD", character) if not unicodedata.combining(part))


def blanked(text: str, matches: list[re.Match[str]]) -> str:
    """Hide what these matches cover from a later search, and keep every other character in its place."""
    if not matches:
        return text
    characters = list(text)
    for match in matches:
        characters[match.start() : match.end()] = "\0" * len(match[0])
    return "".join(characters)


def undecorated(text: str, bold: str = "", box: tuple[str, str] = ("", "")) -> str:
    """Remove a text's fences, emphasis and LaTeX."""
    if "\\" in text or "{" in text:
        for command, replacement in _LATEX:
            text = re.sub(command, replacement, text)
    text = _EMPHASIS.sub(lambda span: span[2] if len(span[1]) == 1 else bold + span[2] + bold, _FENCE.sub("", text))
    return text.replace("**", bold).replace(BOX_START, box[0]).replace(BOX_END, box[1]).strip()


@lru_cache(maxsize=8)  # one verdict asks several times for the same answer
def plain(text: str) -> str:
    """Return a text as the readers of words, numbers and dates see it: no accents, single spaces, the case kept."""
    text = undecorated(_STRUCK_OUT.sub("", text), BOLD, (BOX_START, BOX_END))
    if "−" in text:
        text = re.sub(r"(?<![\d\s])\s?−\s(?=\d)|^−\s", " -", text)
    text = re.sub(r"[¹²³⁴-⁹](?<=\d{4}.)[¹²³⁴-⁹]*", "", text)  # the mark of a footnote, after a year
    text = _NOT_ASCII.sub(_to_ascii, text)
    return re.sub(r"[^\S\n]{2,}|[^\S\n ]", " ", re.sub(r"_|~(?<=\d~)", " ", text)).strip()


def _to_ascii(found: re.Match[str]) -> str:
    character = found[0]
    if character in _LOOKALIKES:
        return _LOOKALIKES[character]
    letters = _unaccented(character)
    return letters.translate(_TO_KEYBOARD) if len(letters) <= 3 else character  # one ligature can spell a whole phrase
