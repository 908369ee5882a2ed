"""A table of cases as questions: each row's keys are filled in, and those that nobody gave are inferred."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from string import ascii_uppercase
from typing import Any

from banc.errors import BancError
from banc.files import digest
from banc.grading.grader import is_abstention
from banc.grading.registry import RULES, known_rules
from banc.grading.rule import Kind, Rule, excerpt
from banc.grading.validation import (
    COMMON_KEYS,
    RuleFinder,
    clean_text,
    folded,
    key_kinds,
    month_first_date,
    plain,
    suggestion,
)
from banc.question import ANSWER_KEYS
from banc.questions.cells import JSON_LIST, cell_kind, cell_text, field_kind, own_value, read_cell, read_field
from banc.questions.columns import BASE, CHOICES, HOLE, Columns, holes_in
from banc.questions.documents import DATABASE_FILE, Documents
from banc.questions.spreadsheet import FIELD_TITLE, Sheet, check_count, letters, listed, title_key

Keys = dict[str, Any]  # a value that cannot be read is the BancError that says why
Cases = dict[int, Keys]  # by row
Entry = tuple[str, Any, Keys]  # a question's place, its keys as they are written, and its other fields
ONE_CATEGORY = "général"
MAX_CHOICES = 500
# A cell that is plainly written for banc, whatever else its column's title may mean to her.
_FOR_BANC = re.compile(rf"[\[{{]|.*create\s+table|{DATABASE_FILE.pattern}", re.IGNORECASE | re.DOTALL)


class Table(Columns):
    """Reads the keys of a sheet's rows, which go by their numbers."""

    def __init__(self, sheet: Sheet, templates: Keys, find_rule: RuleFinder, documents: Documents) -> None:
        super().__init__(sheet, templates)
        self.rows, self.find_rule, self.documents = sheet.rows, find_rule, documents
        self.expected, self.kinds = self.of("attendu"), key_kinds()
        if (options := self.options()) and len(self.expected) == 1:
            self._letter_options(options, *self.expected)
        self.given = {*self.templates, *(key for key, index in self.named.items() if sheet.column(index))}
        self.derives_choices = CHOICES in holes_in(templates) and CHOICES not in self.given
        self.field_kinds = {index: field_kind(sheet.column(index), sheet.typed) for index in self.expected}
        self.month_first = month_first_date(
            [cell for index in self.expected for cell in sheet.column(index)],
            (cell for row in self.rows.values() for cell in row.values()),
        )

    def entries(self) -> list[Entry]:
        """Give a question for each labelled row, in each wording."""
        types, unlabelled = self._types()
        wordings = self._wordings(len(types))
        check_count(len(types) * len(wordings))
        valid_keys = set(COMMON_KEYS).union(*(self._keys_of(name) for name in set(types.values())))
        for key in self.given - valid_keys - self.templates.keys():
            del self.named[key]  # "Outils" or "Base" is her own column where no type has that key
            self.given.remove(key)
        cases = {
            number: self._read(number, {"type": name}, [CHOICES, BASE, "attendu"]) for number, name in types.items()
        }
        implied = self._add_choices(cases, wordings)
        ids = {} if "id" in self.given else self._derived_ids(cases)
        own = {
            title: index
            for index, title in enumerate(self.titles)
            if self.sheet.titles[index][:1] not in "_" and not FIELD_TITLE.match(title)
            if index not in self.named.values()
        }
        answers = self.of(*ANSWER_KEYS)
        shared = {
            "id_stated": not ids,
            "answer_columns": tuple(name for name in own if own[name] in answers or title_key(name)[0] in ANSWER_KEYS),
            "notes": tuple(self._notes()),
            "left_out": tuple(map(self._place, unlabelled)),
        }
        entries: list[Entry] = [
            ("header", BancError(fault), {}) for fault in self.strays(valid_keys, self.documents.folder)
        ]
        for prompt, wording in wordings.items():
            quoted = [
                self.holes[name] for name in dict.fromkeys(holes_in(wording)) if name in self.holes.keys() - {CHOICES}
            ]
            for number, case in cases.items():
                row, keys = self.rows[number], {"id": ids.get(number), "categorie": ONE_CATEGORY} | case
                self._read(number, keys, sorted(self.given - case.keys()), wording)
                fields = {
                    "prompt": prompt,
                    "columns": {title: own_value(row.get(index)) for title, index in own.items()},
                    "choix_implied": implied,
                    "derived": self.derives_choices and CHOICES in holes_in(wording),
                    "quoted": tuple(
                        cell_text(cell) for cell in map(row.get, quoted) if not isinstance(cell, BancError | None)
                    ),
                }
                entries.append((self._place(number), self._with_abstention(number, keys), shared | fields))
        return entries

    def _place(self, number: int) -> str:
        return f"{self.sheet.unit} {number}"

    def _wordings(self, row_count: int) -> Keys | dict[None, Any]:
        """Give each wording by its name. None stands for no name, and for the text of the column `question`."""
        if (given := self.templates.get("question")) is None:
            return {None: None}
        wordings = given if isinstance(given, dict) else {None: given}
        if not (wordings and all(isinstance(text, str) and text for text in wordings.values())):
            raise BancError('`question` must be a text, or named wordings, as in question.court = "…".')
        rows_differ = row_count < 2 or self.of("document", "historique", CHOICES)
        if not rows_differ and any(self.holes.keys().isdisjoint(holes_in(text)) for text in wordings.values()):
            raise BancError(
                "`question` would be the same for every row: name a column in each wording, "
                f"between double braces, as in {{{{{self.titles[0]}}}}}."
            )
        return wordings

    def _types(self) -> tuple[dict[int, Any], list[int]]:
        """Give the type of each labelled row, and the rows that have no expected answer yet."""
        types, unlabelled, used = {}, [], self.of(*self.given, *self.named)
        for number, row in self.rows.items():
            if used.isdisjoint(row):
                continue
            name = self._value("type", "text", number, {}) if "type" in self.given else self._inferred_type(number)
            name = name.lower() if isinstance(name, str) else name
            if self.expected and self.expected.isdisjoint(row) and name != "abstention":
                unlabelled.append(number)
            else:
                types[number] = name
        if unlabelled and not types:
            raise BancError("no row has an expected answer: fill in `attendu`.")
        if "type" in self.named and types and not any(map(self._rule, types.values())):
            name = next(iter(types.values()))
            raise BancError(
                f"`type`: {excerpt(name)!r} is unknown: {suggestion(name, known_rules())} "
                'If that column is your own, give the type in banc.toml, as in type = "contient".'
            )
        return types, unlabelled

    def _inferred_type(self, number: int) -> str:
        row, kind = self.rows[number], cell_kind(self._written("attendu", number, {})[0])
        cells = {key: row[index] for key, index in self.named.items() if index in row and key not in COMMON_KEYS}
        sure = frozenset(self.templates).union(
            [CHOICES] * self.derives_choices,
            (key for key, cell in cells.items() if key == CHOICES or _FOR_BANC.match(str(cell))),
        )
        name = _fitting_type(kind, sure.union(cells))
        if "question" in self.templates and name != (otherwise := _fitting_type(kind, sure)):
            raise BancError(
                f"the column {listed(repr(self.titles[self.named[key]]) for key in cells.keys() - sure)} may be your "
                f'own, or make these questions `{name}`: say which in banc.toml, with type = "{otherwise}" or "{name}".'
            )
        return name

    def _rule(self, name: Any) -> Rule | None:
        with suppress(BancError):  # it is reported under `type`
            return self.find_rule(str(name))
        return None

    def _keys_of(self, name: Any) -> dict[str, Kind]:
        return rule.keys if (rule := self._rule(name)) else self.kinds

    def _read(self, number: int, case: Keys, keys: list[str], wording: str | None = None) -> Keys:
        """Add to a row's case those of the keys that are given, in order, since one may quote another."""
        for key in filter(self.given.__contains__, keys):
            if key != "attendu":
                case[key] = self._value(key, self.kinds[key], number, case, wording if key == "question" else None)
            else:
                case[key] = self._value(key, rule.expects, number, case) if (rule := self._rule(case["type"])) else "?"
        return case

    def _value(self, key: str, kind: Kind, number: int, case: Keys, wording: str | None = None) -> Any:
        written, index = self._written(key, number, case, wording)
        is_list = case.get("type") == "liste" and key in ("attendu", "interdit", CHOICES) and isinstance(written, str)
        if is_list and not (JSON_LIST.match(written) or re.search(r"[|\n]", written) or _is_a_choice(written, case)):
            written = re.sub(r"(?<!\d),|,(?!\d)", "|", written)
        try:
            # Only the question tells whether the spreadsheet's boolean was typed as TRUE or as VRAI.
            asked = self._asked(number) if isinstance(written, bool) else ""
            return read_cell(written, kind, asked, self.month_first)
        except BancError as error:
            if key == "attendu" and case["type"] not in RULES and not isinstance(written, str | BancError):
                value = own_value(written)  # her own rule gets an amount or a day in the form that Python reads
                return value if isinstance(value, str) else f"{value:.15g}"
            return self._located(number, index, error)

    def _written(self, key: str, number: int, case: Keys, wording: str | None = None) -> tuple[Any, int | None]:
        """Give what a row holds for a key, and its column where that is one cell."""
        row, template, index = self.rows[number], wording or self.templates.get(key), self.named.get(key)
        if template is None or index in row:
            return row.get(index), index
        index = self._whole_column(template)
        if index is not None and not wording and (index in row or key not in COMMON_KEYS):
            return row.get(index), index
        try:
            return self._filled(template, key, number, case), None
        except BancError as error:
            return error, None

    def _filled(self, template: Any, key: str, number: int, case: Keys) -> Any:
        """Fill the holes of a template, which may be a text, a list or an object."""
        row = self.rows[number]

        def text(hole: re.Match[str]) -> str:
            if hole[1] == CHOICES and isinstance(labels := case.get(CHOICES), list):
                return (" ; " if "," in "".join(map(str, labels)) else ", ").join(map(str, labels))
            if hole[1] == BASE and self.shows_schema and case.get(BASE):
                return self.documents.schema(cell_text(case[BASE]))
            index = self.holes.get(hole[1])
            if index in row and not isinstance(row[index], BancError):
                return cell_text(row[index])
            may_be_empty = key in ("question", "historique") and index is not None and hole[1] != CHOICES
            if may_be_empty and index not in row and any(self.holes.get(name) in row for name in holes_in(template)):
                return ""
            raise self._located(number, index, row.get(index, f"{hole[0]} is empty: fill it in."))

        def field(part: Any) -> Any:
            if key != "attendu" or (index := self._whole_column(part)) is None:
                return self._filled(part, key, number, case)
            try:
                return read_field(row.get(index), self.field_kinds[index])
            except BancError as error:
                raise self._located(number, index, error) from None

        if isinstance(template, dict):
            return {name: field(part) for name, part in template.items()}
        if isinstance(template, list | tuple):
            return [self._filled(part, key, number, case) for part in template]
        return HOLE.sub(text, template) if isinstance(template, str) else template

    def _asked(self, number: int) -> str:
        return " ".join(map(str, [self.templates.get("question"), *map(self.rows[number].get, self.of("question"))]))

    def _whole_column(self, template: Any) -> int | None:
        """Give the column of a template that is one hole. Its cell is taken as it is, not as a text."""
        hole = isinstance(template, str) and HOLE.fullmatch(template.strip())
        return self.holes.get(hole[1]) if hole else None

    def _located(self, number: int, index: int | None, fault: object) -> BancError:
        return BancError(
            f"cell {letters(index)}{number}: {fault}" if self.sheet.lettered and index is not None else fault
        )

    def _letter_options(self, columns: list[int], expected: int) -> None:
        """Rewrite each multiple-choice row: its options follow its question, and their letters are its `choix`."""
        asked, choices = self.named["question"], self.named.setdefault(CHOICES, len(self.titles))
        for row in self.rows.values():
            try:
                cells = list(map(row.get, columns)) if columns[1:] else read_cell(plain(row.get(columns[0], [])), "words")
                options = {
                    x: cell_text(cell)
                    for x, cell in zip(ascii_uppercase, cells, strict=False)
                    if cell not in (None, "")
                }
                text, answer = cell_text(row[asked]), cell_text(row[expected])
            except (KeyError, TypeError):  # no question, no answer yet, or no list
                continue
            except BancError as error:
                row[asked] = error
                continue
            if all(option in text for option in options.values()) and (not options or _names(text, [answer])):
                continue  # the question offers them itself
            row[asked] = text + "\n" + "".join(f"\n{letter}. {option}" for letter, option in options.items())
            row[choices] = list(options)
            if answer.isdecimal() and int(answer) <= len(cells):
                row[expected] = BancError(f"{answer} may count the options from 0 or from 1: write the letter, A, B…")
            elif answer not in options:
                row[expected] = next((x for x in options if options[x].casefold() == answer.casefold()), row[expected])

    def _add_choices(self, cases: Cases, wordings: dict[Any, Any]) -> bool:
        """Give the expected labels as `choix`, for {{choix}} or as the prompt names them all. Tell if the latter."""
        if CHOICES in self.given:
            return False
        sorting = {
            n: case for n, case in cases.items() if self.derives_choices or case["type"] in ("contient", "liste")
        }
        expected = [case.get("attendu") for case in sorting.values()]
        labels = _labels(expected)
        if self.derives_choices:
            if len(labels) > MAX_CHOICES or not (labels or not cases or BancError in map(type, expected)):
                raise BancError(f"{{{{choix}}}} lists 1 to {MAX_CHOICES} labels, not {len(labels):,}: give `choix`.")
        elif not 1 < len(labels) <= MAX_CHOICES or not any(
            _names(HOLE.sub(" ", wording), labels) if wording else all(_names(self._asked(n), labels) for n in sorting)
            for wording in wordings.values()
        ):
            return False
        for case in sorting.values():
            case[CHOICES] = labels
        return not self.derives_choices

    def _with_abstention(self, number: int, case: Keys) -> Keys:
        """Make the row an `abstention` if it is one, less the keys that the table gives to its other rows."""
        written = self._written("attendu", number, case)[0]
        text = written if isinstance(written, str) else None
        is_inferred = text and "type" not in self.given and _is_abstention(text) and not _is_a_choice(text, case)
        if is_inferred or case["type"] == "abstention":
            return {key: case.get(key) for key in COMMON_KEYS} | {"type": "abstention", "attendu": text}
        return case

    def _derived_ids(self, cases: Cases) -> dict[int, str]:
        """Make ids from the cells that are sent. Rows that send the same are numbered whatever their order."""

        def order(number: int) -> tuple[str, str]:
            row = self.rows[number]
            return str(cases[number].get("attendu")), str([row.get(index) for index in range(max(row) + 1)])

        sent = sorted(self.of("question", "document", "historique"), key=self.titles.__getitem__)
        seen: Counter[str] = Counter()
        ids = {}
        for number in sorted(cases, key=order):
            name = "q" + digest([str(own_value(self.rows[number].get(index))) for index in sent])[:8]
            seen[name] += 1
            ids[number] = name if seen[name] == 1 else f"{name}-{seen[name]}"
        return ids

    def _notes(self) -> Iterator[str]:
        """Say how the table was read."""
        for index, title in enumerate(self.titles):
            if (key := title_key(title))[1] and self.named.get(key[0]) == index:
                yield f"The column {title!r} is read as `{key[0]}`."
        if isinstance(self.templates.get("attendu"), dict):
            numbers = [self.titles[index] for index, kind in sorted(self.field_kinds.items()) if kind == "number"]
            yield f"Expected fields that are read as numbers: {', '.join(numbers) or 'none'}."
        if unused := [title for title, cells in self.unused().items() if cells]:
            yield f"Columns that are not sent: {', '.join(unused)}."


_is_abstention = cache(is_abstention)


@cache
def _fitting_type(kind: Kind, keys: frozenset[str]) -> str:
    """Choose a type. The keys come first: 3 among `choix` is a label, and a text with a `base` is a query."""
    names = [
        name
        for name, rule in RULES.items()
        if keys - COMMON_KEYS.keys() <= rule.keys.keys() and (rule.expects == kind or "words" in (kind, rule.expects))
    ] or list(RULES)
    return next((name for name in names if RULES[name].expects == kind), names[0])


def _labels(expected: list[Any]) -> list[str]:
    """Give each expected label once, in its commonest spelling. Of a list of synonyms, the first."""
    items = [item for value in expected if isinstance(value, list) for item in value]
    counts = Counter(clean_text(str(item[0] if isinstance(item, list) and item else item)) for item in items)
    labels = {folded(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return [labels[name] for name in sorted(labels)]


def _names(text: str, labels: list[str]) -> bool:
    """Tell whether a text names every label, whatever the case and the accents."""
    words = " ".join(map(folded, text.split()))
    return all(re.search(rf"(?<!\w){re.escape(folded(label))}(?!\w)", words) for label in labels)


def _is_a_choice(text: str, case: Keys) -> bool:
    return isinstance(labels := case.get(CHOICES), list) and folded(text) in (folded(str(label)) for label in labels)
