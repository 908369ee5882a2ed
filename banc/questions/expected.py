"""What an expected cell means beside its prompt and the rest of its column: a yes or a no, a list, a field."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from banc.errors import BancError
from banc.grading.objects import LONG_CODE
from banc.grading.rule import Kind
from banc.grading.typography import folded
from banc.grading.validation import clean_text
from banc.questions.cells import BOOLEANS, JSON_LIST, is_amount, own_value, read_cell

_YES_AND_NO = (("VRAI", "FAUX"), ("TRUE", "FALSE"), ("OUI", "NON"), ("YES", "NO"))
_NO_VALUE = re.compile(r"[-–—]|n/?[acd]|néant", re.IGNORECASE)
_JSON_FIELD = re.compile(r"""\[[\s\[]*["{\]\d-]|\{\s*"|(vrai|faux|true|false)$""", re.IGNORECASE)
_ITEM_NUMBER = re.compile(r"(?:^|(?<=[\s|;,]))(\d+)[.)-]\s+")
_BULLET = re.compile(r"^\s*[-•*]\s+", re.MULTILINE)
_POSTCODE = r"\n\s*(?:[A-Z]{1,2}[- ]?)?(?:\d\d\s?\d{3}|\d{4}),?\s"  # opens a line: 17000, F-75011, 75 011, 1003
_NO_UNIT = r"(?!(?i:eur|euros?|chf|usd|francs?|dollars?|ht|ttc)\b)"  # 12 000 EUR
_STREET = r"(?i:\b(?:rue|avenue|av|boulevard|bd|quai|place|chemin|route|all[ée]e|impasse|cours|bp)\b)"
# A town shows by its capital, or by the street above it.
_ADDRESS = re.compile(rf"{_POSTCODE}{_NO_UNIT}[A-ZÀ-Ý](?:[^\W\d]|['’])|{_STREET}.*{_POSTCODE}{_NO_UNIT}[^\W\d]")
_KIND_NAMES: dict[str, Kind] = {
    **dict.fromkeys(("texte", "chaine", "text", "string", "str"), "text"),
    **dict.fromkeys(("nombre", "entier", "number", "integer"), "number"),
}


def names_all(text: str, labels: Iterable[str]) -> bool:
    """Tell whether a text names every label, whatever the case and the accents."""
    words = folded(text)
    return all(re.search(rf"(?<!\w){re.escape(folded(label))}(?!\w)", words) for label in labels)


def expected_labels(expected: list[Any]) -> list[str]:
    """Give each expected label once, in its commonest spelling. Of a list of synonyms, the first."""
    items = [item for value in expected if isinstance(value, list) for item in value]
    counts = Counter(clean_text(str(item[0] if isinstance(item, list) and item else item)) for item in items)
    labels = {folded(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return [labels[name] for name in sorted(labels)]


def boolean_word(word: str, prompt: str) -> str:
    """Say `True` or `FAUX` in the words that a prompt offers, such as OUI and NON, unless it offers that one."""
    offered = [yes if BOOLEANS[word.lower()] else no for yes, no in _YES_AND_NO if names_all(prompt, (yes, no))]
    return offered[0] if offered and word.upper() not in offered else word


def check_synonyms(text: str) -> None:
    """Refuse an address, each line of which would pass by itself."""
    if _ADDRESS.search(text) and "|" not in text and not JSON_LIST.match(text):
        raise BancError(
            "each line of a cell is an answer that passes by itself, and this one holds an address: "
            'write it on one line, or require all its lines with type = "liste". Between synonyms, write |.'
        )


def are_items_numbered(cells: Iterable[Any]) -> bool:
    """Tell whether the lists that start with a number all count 1, 2, 3. If not, the numbers belong to the labels."""
    for cell in cells:
        if isinstance(cell, str) and _ITEM_NUMBER.match(cell):
            numbers = [int(number) for number in _ITEM_NUMBER.findall(cell)]
            if numbers != list(range(1, len(numbers) + 1)):
                return False
    return True


def has_numbered_labels(labels: Any) -> bool:
    return isinstance(labels, list) and any(_ITEM_NUMBER.match(str(label)) for label in labels)


def list_items(cell: Any, are_numbered: bool) -> Any:
    """Split a `liste` at its numbers, bars or lines; else at its semicolons; else at commas not between digits."""
    if not isinstance(cell, str) or JSON_LIST.match(cell):
        return cell
    if are_numbered and _ITEM_NUMBER.match(cell):
        _before, *numbers_and_items = _ITEM_NUMBER.split(cell)
        return [item.strip().rstrip("|;,").strip() for item in numbers_and_items[1::2]]
    cell = _BULLET.sub("", cell) if _BULLET.match(cell) else cell
    if "|" in cell or "\n" in cell:
        return cell
    return re.sub(";" if ";" in cell else r"(?<!\d),|,(?!\d)", "|", cell)


def declared_kind(name: str, prompt: str, schemas: Any = None) -> Kind | None:
    """Give what a prompt says of a field, as in `"numero" (texte)`, or a JSON Schema, unless they disagree."""
    in_prompt = re.findall(
        rf"""(?<!\w){re.escape(folded(name))}\W{{0,3}}[(:] ?["<]?(?:(?:en|une?|an?) )?(\w+)""", folded(prompt)
    )
    kinds = {_KIND_NAMES[word] for word in (*in_prompt, *_schema_types(name, schemas)) if word in _KIND_NAMES}
    return kinds.pop() if len(kinds) == 1 else None


def _schema_types(name: str, schema: Any) -> Iterator[str]:
    """Give the types of the properties of this name, at any depth."""
    if isinstance(schema, dict):
        if isinstance(schema.get(name), dict):
            yield from re.findall(r"\w+", str(schema[name].get("type")))  # one name, or a list of them
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _schema_types(name, part)


def field_kind(cells: list[Any], declared: Kind | None, *, typed: bool, has_schema: bool) -> Kind:
    """Tell what the column of an expected field holds. Digits are what they are declared to be, if they are."""
    cells = [cell for cell in cells if not isinstance(cell, BancError) and not _NO_VALUE.fullmatch(str(cell))]
    if all(_JSON_FIELD.match(str(cell)) for cell in cells):
        return "object"
    if not all(map(is_amount, cells)):
        return "text"
    either_passes = not has_schema and all(LONG_CODE.fullmatch(str(own_value(cell))) for cell in cells)
    if declared and not either_passes:
        return declared
    are_kept_as_text = typed and all(isinstance(cell, str) and not re.search(r",\d|€", cell) for cell in cells)
    return "text" if are_kept_as_text else "number"


def read_field(cell: Any, kind: Kind) -> Any:
    """Read a field of an expected object. A dash is an empty cell, and so is N/A but among texts."""
    if isinstance(cell, bool | date):
        return cell
    is_empty = _NO_VALUE.fullmatch(str(cell)) and (kind != "text" or len(cell) == 1)
    return None if is_empty else read_cell(cell, kind)
