"""Which column of a table gives which key: by its title, or through a {{hole}} in a key that is given once."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.grading.typography import folded
from banc.grading.validation import COMMON_KEYS, key_kinds
from banc.message import listed
from banc.question import ANSWER_KEYS
from banc.questions.cells import JSON_LIST
from banc.questions.documents import DATABASE_FILE
from banc.questions.spreadsheet import FIELD_TITLE, OWN_NAME, VAGUE_TITLES, Sheet, letters, spread_objects, title_key

HOLE = re.compile(r"\{\{\s*([^{}\s][^{}]*?)\s*\}\}")
CHOICES, BASE = "choix", "base"  # the holes that name a key
# These are common titles for notes too, so a column is the key only when a cell starts as the key's value does.
WRITTEN_AS_JSON = {
    "historique": JSON_LIST,
    "exemples": re.compile("{"),
    "schema": re.compile("(?i){|(vrai|true)$"),
    "ordre": re.compile("(?i)(vrai|true|faux|false)$"),
}
_OPTION_TITLE = re.compile(r"(?:(?:option|choix|choice|proposition)[ _]?|(?:(?:reponse|answer)[ _]?)?(?!\d))[a-z\d]")
_FILE_NAME = re.compile(r"(?![\\/]{2}).{1,250}\.[A-Za-z]\w{1,4}")  # not a network path, which is slow to look up


class Columns:
    """The part that each column of a sheet plays. Columns go by their index."""

    def __init__(self, sheet: Sheet, templates: dict[str, Any]) -> None:
        if not sheet.titles:
            raise BancError("it holds no question: write the titles `question` and `attendu`, then a row for each.")
        spread_objects(sheet, holes_in(templates))
        self.sheet = sheet
        self.titles = [  # each different from the others
            title if title and title not in sheet.titles[:index] else f"{title} (column {letters(index)})".strip()
            for index, title in enumerate(sheet.titles)
        ]
        fields = {} if "attendu" in templates else _field_template(sheet.titles)
        self.templates = templates | {"attendu": fields} if fields else templates  # the keys that are given once
        self.holes: dict[str, int] = {}  # the column that each hole names
        for name in holes_in(self.templates):
            index = self._filling(name)
            if index is not None:
                self.holes[name] = index
        # Her own column Base is quoted like any other.
        self.shows_schema = BASE in holes_in(templates) and (
            BASE not in self.holes
            or self._has_cell(self.holes[BASE], DATABASE_FILE)
            or (templates.get("type") == "sql" and BASE not in templates)
        )
        self.named: dict[str, int] = {}  # the column of each key that has one
        for key in key_kinds():
            index = self._naming(key)
            if index is not None:
                self.named[key] = index
        answer_title = sheet.titles[self.named["attendu"]] if "attendu" in self.named else ""
        self.vague_answer = answer_title if folded(answer_title) in VAGUE_TITLES else None
        self._check_needed_columns()

    def _check_needed_columns(self) -> None:
        missing = needed_keys(self.templates) - self.named.keys()
        if "grille" in self.named or self._has_cell(self.named.get("type"), re.compile("(?i)abstention")):
            missing.discard("attendu")  # each row says whether it needs one
        if missing:
            key = "question" if "question" in missing else "attendu"
            naming = self.sheet.setting(f'{key} = "{{{{Its title}}}}"')
            fault = f"the header lacks {key}: give a column that title, or {naming}"
            if key == "attendu" and self.templates.get("type") == "juge":
                fault += ". A judge can do without it if you give its criteria in `grille`"
            raise self._refusal(f"{fault}.")

    def of(self, *keys: str) -> set[int]:
        """Give the columns that these keys are read from."""
        names = holes_in([self.templates.get(key) for key in keys])
        quoted = {self.holes[name] for name in names if name in self.holes}
        return quoted | {self.named[key] for key in keys if key in self.named}

    def whole_column(self, template: Any) -> int | None:
        """Give the column of a template that is one hole. Its cell is taken as it is, not as a text."""
        hole = HOLE.fullmatch(template.strip()) if isinstance(template, str) else None
        return self.holes.get(hole[1]) if hole else None

    def own(self) -> dict[str, int]:
        """Give her own columns by their titles: those that are neither a key nor a note."""
        return {
            title: index
            for index, title in enumerate(self.titles)
            if self.sheet.titles[index][:1] not in ("", "_") and not FIELD_TITLE.match(title)
            if index not in self.named.values()
        }

    def unused(self) -> dict[str, list[Any]]:
        """Give the cells of each column that banc does not read, by its title."""
        read = self.of(*key_kinds()).union(self.options())
        return {title: self.sheet.column(index) for index, title in enumerate(self.titles) if index not in read}

    def options(self) -> list[int]:
        """Give the columns A, B, C… of a multiple-choice sheet, or its one column of lists."""
        if "question" in self.templates:
            return []
        names = list(map(folded, self.sheet.titles))
        by_mark = {name[-1]: index for index, name in enumerate(names) if _OPTION_TITLE.fullmatch(name)}
        series = "abcdefghij" if "a" in by_mark else "123456789"
        marks = list(takewhile(lambda mark: mark in by_mark, series))  # up to the first that is missing
        if len(marks) > 1:
            return [by_mark[mark] for mark in marks]
        for index, name in enumerate(names):
            if name == "choices" or (name == "options" and self._has_cell(index, JSON_LIST)):
                return [index]
        return []

    def strays(self, valid_keys: set[str], folder: Path) -> Iterator[BancError]:
        """Give a fault for each unused column that was surely meant for banc."""
        hers = COMMON_KEYS if "type" in self.templates else ()  # "Exemple" or "Documents", in an export
        absent = sorted(valid_keys.difference(self.templates, self.named, WRITTEN_AS_JSON, hers))
        sent = {str(cell) for index in self.of("document") for cell in self.sheet.column(index)}
        own = "If it is your own, start its name with `_`."
        for title, cells in self.unused().items():
            if title.startswith("_"):
                continue
            keys, file = _meant_keys(title, absent), _existing_file(set(map(str, cells)) - sent, folder)
            if keys:
                yield BancError(f"unknown column {title!r}: did you mean {keys[0]!r}? {own}")
            elif file:
                yield BancError(
                    f"the column {title!r} names files that would not be sent ({file}): call it `document`. {own}"
                )

    def _filling(self, hole: str) -> int | None:
        """Find the column that a hole names."""
        titles = list(enumerate(self.sheet.titles))
        found = [index for index, title in titles if title == hole]
        found = found or [index for index, title in titles if folded(title) == folded(hole)]
        if len(found) > 1 or not (found or hole in (CHOICES, BASE)):
            raise self._refusal(f"{{{{{hole}}}}} names {'several columns' if found else 'no column'}: correct it.")
        return found[0] if found else None

    def _naming(self, key: str) -> int | None:
        """Find the column with the best title for a key that is not given once."""
        ranks = self._title_ranks(key)
        best_rank = min(ranks.values(), default=None)
        # A sheet of several types may have the column `attendu` beside attendu.ttc.
        is_beside_fields = key == "attendu" and isinstance(self.templates.get(key), dict) and best_rank == OWN_NAME
        if key in self.templates and not is_beside_fields:
            return None
        # A column that fills a hole is not a key too, but for those that a question may well quote.
        may_be_quoted = key in ("id", "categorie", CHOICES) or (key == BASE and self.shows_schema)
        taken = self.of(*ANSWER_KEYS) if may_be_quoted else self.holes.values()
        found = [index for index, rank in ranks.items() if rank == best_rank and index not in taken]
        if "grille" in self.templates:  # only a judge has one
            found = [index for index in found if folded(self.sheet.titles[index]) not in VAGUE_TITLES]
        if len(found) > 1:
            raise BancError(f"`{key}` is given twice, by {listed(repr(self.titles[at]) for at in found)}: rename one.")
        return found[0] if found else None

    def _title_ranks(self, key: str) -> dict[int, int]:
        """Give the columns whose title stands for a key, each with the rank of that title: the lowest is the best."""
        ranks = {index: rank for index, (name, rank) in enumerate(map(title_key, self.sheet.titles)) if name == key}
        if key not in WRITTEN_AS_JSON:
            return ranks
        notes = [at for at in ranks if self.sheet.column(at) and not self._has_cell(at, WRITTEN_AS_JSON[key])]
        return {index: rank for index, rank in ranks.items() if index not in notes}

    def _has_cell(self, index: int | None, start: re.Pattern[str]) -> bool:
        """Tell whether a cell of the column starts like this."""
        return index is not None and any(start.match(str(cell)) for cell in self.sheet.column(index))

    def _refusal(self, fault: str) -> BancError:
        found = f"The columns found are {listed((repr(title[:60]) for title in self.sheet.titles if title), 30)}."
        if self.sheet.is_file and not self.sheet.is_json:
            found += (
                ' If the file has no row of titles, give them in banc.toml, as in titles = ["question", "attendu"].'
            )
        return BancError(f"{fault}\n{found}")


def holes_in(template: Any) -> list[str]:
    if isinstance(template, str):
        return HOLE.findall(template)
    if isinstance(template, dict):
        return holes_in(list(template.values()))
    return [name for part in template for name in holes_in(part)] if isinstance(template, list | tuple) else []


def needed_keys(templates: dict[str, Any]) -> set[str]:
    """Give the keys that must have a column."""
    needs_no_answer = templates.get("type") == "abstention" or "grille" in templates
    needed = {"question"} if needs_no_answer else {"question", "attendu"}
    return needed - templates.keys()


def _meant_keys(title: str, keys: list[str]) -> list[str]:
    word = re.sub("[^a-z]", "", folded(title))
    return get_close_matches(word, [key for key in keys if abs(len(key) - len(word)) <= 2], 1, 0.8)


def _existing_file(cells: set[str], folder: Path) -> str | None:
    names = (name.strip().replace("\\", "/") for cell in sorted(cells) for name in re.split(r"[|\n]", cell[:1000]))
    # Unlike Path.is_file, os.path.isfile never raises.
    return next((name for name in names if _FILE_NAME.fullmatch(name) and os.path.isfile(folder / name)), None)  # noqa: PTH113


def _field_template(titles: list[str]) -> dict[str, Any]:
    """Give the expected object that columns such as attendu.ttc and attendu.client.nom make."""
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
