"""Which column of a table gives which key: by its title, or through a {{hole}} in a key that is given once."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.grading.validation import folded, key_kinds
from banc.question import ANSWER_KEYS
from banc.questions.cells import JSON_LIST, cell_text
from banc.questions.sheet import FIELD_TITLE, Sheet, letters, title_key
from banc.questions.values import GARBLED, listed

HOLE = re.compile(r"\{\{\s*([^{}\s][^{}]*?)\s*\}\}")
CHOICES = "choix"  # the one hole that names a key
MAX_TITLES_SHOWN = 30
_EVERYDAY_WORDS = ("id", "categorie", "type")
# These are common titles for notes too, so a column is the key only when a cell starts as the key's value does.
WRITTEN_AS_JSON = {"historique": JSON_LIST, "schema": re.compile(r"\{|(vrai|true)$", re.IGNORECASE)}
_FILE_NAME = re.compile(r"(?![\\/]{2}).{1,250}\.[A-Za-z]\w{1,4}")  # not a network path, which is slow to look up


@dataclass(frozen=True)
class Layout:
    titles: list[str]  # each different from the others
    templates: dict[str, Any]  # the keys that are given once
    holes: dict[str, int]  # the column of each
    named: dict[str, int]  # the column of each key that has one

    def columns_of(self, *keys: str) -> set[int]:
        names = holes_in([self.templates.get(key) for key in keys])
        in_holes = {self.holes[name] for name in names if name in self.holes}
        return in_holes | {self.named[key] for key in keys if key in self.named}

    @property
    def used(self) -> set[int]:
        return {*self.holes.values(), *self.named.values()}


def holes_in(template: Any) -> list[str]:
    if isinstance(template, str):
        return HOLE.findall(template)
    parts = template.values() if isinstance(template, dict) else template if isinstance(template, list | tuple) else ()
    return [name for part in parts for name in holes_in(part)]


def needed_titles(templates: dict[str, Any]) -> set[str]:
    return {*map(folded, holes_in(templates)), *({"question", "attendu"} - templates.keys())} - {CHOICES}


def read_layout(sheet: Sheet, templates: dict[str, Any]) -> Layout:
    if not sheet.titles:
        raise BancError("it holds no question: write the titles `question` and `attendu`, then a row for each.")
    titles = [
        title if title and title not in sheet.titles[:index] else f"{title} (column {letters(index)})".strip()
        for index, title in enumerate(sheet.titles)
    ]
    if "attendu" not in templates and (fields := _field_template(sheet.titles)):
        templates = templates | {"attendu": fields}
    holes = {name: _columns_titled(name, sheet) for name in holes_in(templates)}
    faults = [
        "{{" + name + "}} names " + f"{'several columns' if found else 'no column'}: correct one or the other."
        for name, found in holes.items()
        if len(found) > 1 or not (found or name == CHOICES)
    ]
    layout = Layout(titles, templates, {name: found[0] for name, found in holes.items() if found}, {})
    for key in key_kinds():
        if found := _columns_named(key, sheet, layout):
            layout.named[key] = found[0]
        if len(found) > 1:
            faults.append(f"`{key}` is given twice, by {listed(repr(titles[index]) for index in found)}: rename one.")
    if missing := [key for key in ("question", "attendu") if key not in templates and key not in layout.named]:
        faults.append(
            f"the header lacks {' and '.join(missing)}: give a column that title, or say which one it is under "
            f'[questions.NAME] in banc.toml, as in {missing[0]} = "{{{{Its title}}}}", and give that NAME.'
        )
    if faults:
        garbled = " Their accents are garbled: save the file as CSV UTF-8." * bool(GARBLED.search(" ".join(titles)))
        found_titles = listed((repr(title[:60]) for title in titles), MAX_TITLES_SHOWN)
        raise BancError("\n".join([*faults, f"The columns found are {found_titles}.{garbled}"]))
    return layout


def unused_columns(sheet: Sheet, layout: Layout) -> dict[str, list[Any]]:
    """The filled cells of each. A column with neither title nor cell is no column."""
    columns = {index: sheet.column(index) for index in sorted(set(range(len(sheet.titles))) - layout.used)}
    return {layout.titles[index]: cells for index, cells in columns.items() if cells or sheet.titles[index]}


def stray_faults(sheet: Sheet, layout: Layout, valid_keys: set[str], folder: Path) -> Iterator[str]:
    """The unused columns that were surely meant for banc."""
    absent = sorted(valid_keys - layout.templates.keys() - layout.named.keys() - WRITTEN_AS_JSON.keys())
    sent = {str(cell) for index in layout.columns_of("document") for cell in sheet.column(index)}
    own = "If it is your own, start its name with `_`."
    for title, cells in unused_columns(sheet, layout).items():
        if title.startswith("_"):
            continue
        if key := _meant_key(folded(title), absent):
            yield f"unknown column {title!r}: did you mean {key!r}? {own}"
        elif file := _existing_file({cell for cell in cells if isinstance(cell, str)} - sent, folder):
            yield f"the column {title!r} names files that would not be sent ({file}): call it `document`. {own}"


def _columns_titled(name: str, sheet: Sheet) -> list[int]:
    exact = [index for index, title in enumerate(sheet.titles) if title == name]
    return exact or [index for index, title in enumerate(sheet.titles) if folded(title) == folded(name)]


def _columns_named(key: str, sheet: Sheet, layout: Layout) -> list[int]:
    """Those with the best title for a key that is not given once."""
    ranks = {index: rank for index, (name, rank) in enumerate(map(title_key, sheet.titles)) if name == key}
    if start := WRITTEN_AS_JSON.get(key):
        ranks = {index: 0 for index in ranks if not _are_notes(sheet.column(index), start)}
    # A sheet of several types may have the column `attendu` beside attendu.ttc.
    is_beside_fields = key == "attendu" and isinstance(layout.templates.get(key), dict) and 0 in ranks.values()
    if key in layout.templates and not is_beside_fields:
        return []
    # A column that fills a hole is not a key too, though an id or a category may be quoted in the question.
    taken = layout.columns_of(*ANSWER_KEYS) if key in ("id", "categorie", CHOICES) else set(layout.holes.values())
    return [index for index, rank in ranks.items() if rank == min(ranks.values()) and index not in taken]


def _are_notes(cells: list[Any], start: re.Pattern[str]) -> bool:
    return bool(cells) and not any(start.match(cell_text(cell)) for cell in cells if not isinstance(cell, BancError))


def _meant_key(name: str, keys: list[str]) -> str | None:
    word = re.sub("[^a-z]", "", name)
    misspelt = get_close_matches(word, [key for key in keys if abs(len(key) - len(word)) <= 2], 1, 0.8)
    # "Document source" is the document, but "Type de contrat" is not the type.
    starting = [key for key in keys if key not in _EVERYDAY_WORDS and re.match(rf"{key}s?\b", name)]
    return next(iter(misspelt + starting), None)


def _existing_file(cells: set[str], folder: Path) -> str | None:
    names = (name.strip() for cell in sorted(cells) for name in re.split(r"[|\n]", cell[:1000]))
    paths = (name.replace("\\", "/") for name in names if _FILE_NAME.fullmatch(name))
    return next((path for path in paths if os.path.isfile(folder / path)), None)  # noqa: PTH113  # it never raises


def _field_template(titles: list[str]) -> dict[str, Any]:
    """The object that columns such as attendu.ttc and attendu.client.nom make."""
    template: dict[str, Any] = {}
    for found in filter(None, map(FIELD_TITLE.fullmatch, titles)):
        *parents, name = found[1].split(".")
        branch = template
        for parent in parents:
            branch = branch.setdefault(parent, {}) if isinstance(branch, dict) else branch
        if not isinstance(branch, dict) or name in branch:
            raise BancError(f"the column {found[0]!r} gives a field that another column gives too: keep one.")
        branch[name] = f"{{{{{found[0]}}}}}"
    return template
