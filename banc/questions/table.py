"""A table of cases as questions: each row's keys are filled in, and those that nobody gave are inferred."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from banc.errors import BancError, suggestion
from banc.files import digest
from banc.grading.abstention import is_abstention
from banc.grading.dates import month_first_date
from banc.grading.registry import RULES
from banc.grading.rule import Kind, Rule, excerpt
from banc.grading.validation import COMMON_KEYS, RuleFinder, clean_text, folded, key_kinds, plain
from banc.message import listed
from banc.question import ANSWER_KEYS
from banc.questions.cells import (
    cell_kind,
    cell_text,
    field_kind,
    own_value,
    read_cell,
    read_field,
    rule_text,
    split_at_commas,
)
from banc.questions.columns import BASE, CHOICES, HOLE, Columns, holes_in
from banc.questions.documents import DATABASE_FILE, Documents
from banc.questions.spreadsheet import Row, Sheet, check_count, letters, title_key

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
            for row in self.rows.values():
                self._letter_options(row, options, *self.expected)
        self.given = {*self.templates, *(key for key, index in self.named.items() if sheet.column(index))}
        self.derives_choices = CHOICES in holes_in(templates) and CHOICES not in self.given
        self.field_kinds = {index: field_kind(sheet.column(index), sheet.typed) for index in self.expected}
        self.month_first = month_first_date(
            [cell for index in self.expected for cell in sheet.column(index)],
            (cell for row in self.rows.values() for cell in row.values()),
        )

    def entries(self) -> list[Entry]:
        """Give a question for each labelled row, in each wording."""
        cases, unlabelled = self._typed_cases()
        wordings = self._wordings(len(cases))
        check_count(len(cases) * len(wordings))
        rules = [self._rule(case["type"]) for case in cases.values()]
        valid_keys = set(COMMON_KEYS).union(*(rule.keys if rule else self.kinds for rule in rules))
        for key in self.given - valid_keys - self.templates.keys():
            del self.named[key]  # "Outils" or "Base" is her own column where no type has that key
            self.given.remove(key)
        for number, case in cases.items():
            self._read(number, case, [CHOICES, BASE, "attendu"])
        own, answers = self.own(), self.of(*ANSWER_KEYS)
        shared = {
            "choix_implied": self._add_choices(cases, wordings),
            "id_stated": "id" in self.given,
            "answer_columns": tuple(name for name in own if own[name] in answers or title_key(name)[0] in ANSWER_KEYS),
            "unused_columns": tuple(title for title, cells in self.unused().items() if cells),
            "left_out": tuple(unlabelled),
        }
        if "id" not in self.given:
            self._add_ids(cases)
        entries: list[Entry] = [("header", fault, {}) for fault in self.strays(valid_keys, self.documents.folder)]
        for prompt, wording in wordings.items():
            quoted = [self.holes.get(name) for name in dict.fromkeys(holes_in(wording)) if name not in (CHOICES, BASE)]
            for number, case in cases.items():
                row = self.rows[number]
                keys = self._read(number, {"categorie": ONE_CATEGORY} | case, sorted(self.given - case.keys()), wording)
                fields = {
                    "prompt": prompt,
                    "columns": {title: own_value(row.get(index)) for title, index in own.items()},
                    "quoted": tuple(cell_text(row[at]) for at in quoted if at in row and type(keys["question"]) is str),
                }
                entries.append((f"{self.sheet.unit} {number}", self._with_abstention(row, keys), shared | fields))
        return entries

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

    def _typed_cases(self) -> tuple[Cases, list[str]]:
        """Give each labelled row with its type, and the places of the rows that have no expected answer yet."""
        cases, unlabelled, used = {}, [], self.of(*self.kinds)
        for number, row in self.rows.items():
            case = self._read(number, {}, ["type"]) or {"type": self._inferred_type(row)}
            if used.isdisjoint(row):
                continue
            has_criteria = case["type"] == "juge" and self._written("grille", row, case)
            if self.expected and self.expected.isdisjoint(row) and case["type"] != "abstention" and not has_criteria:
                unlabelled.append(f"{self.sheet.unit} {number}")
            else:
                cases[number] = case
        if unlabelled and not cases:
            raise BancError("no row has an expected answer: fill in `attendu`.")
        unknown = [case["type"] for case in cases.values() if not self._rule(case["type"])]
        if unknown and "type" in self.named and ("question" in self.templates or len(unknown) == len(cases)):
            raise BancError(
                f"`type`: {excerpt(unknown[0])!r} is unknown: {suggestion(unknown[0], RULES)} "
                'If that column is your own, give the type in banc.toml, as in type = "contient".'
            )
        return cases, unlabelled

    def _inferred_type(self, row: Row) -> str:
        kind = cell_kind(self._expected(row))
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

    def _read(self, number: int, case: Keys, keys: Iterable[str], wording: str | None = None) -> Keys:
        """Add to a row's case those of the keys that are given, in order, since one may quote another."""
        for key in filter(self.given.__contains__, keys):
            try:
                case[key] = self._value(key, self.rows[number], case, wording if key == "question" else None)
            except BancError as error:
                case[key] = error
        return case

    def _value(self, key: str, row: Row, case: Keys, wording: str | None) -> Any:
        written = self._filled(wording, key, row, case) if wording else self._written(key, row, case)
        kind, name = self.kinds[key], case.get("type")
        if key == "attendu":
            if not (rule := self._rule(name)):
                return "?"  # the fault is the type's
            if name not in RULES:
                return rule_text(written)
            kind = rule.expects
        if name == "liste" and key in ("attendu", "interdit", CHOICES) and not _is_a_choice(written, case):
            written = split_at_commas(written)
        # Only the question tells whether the spreadsheet's boolean was typed as TRUE or as VRAI.
        value = read_cell(written, kind, self._asked(row) if isinstance(written, bool) else "", self.month_first)
        return value.lower() if key == "type" and isinstance(value, str) else value

    def _written(self, key: str, row: Row, case: Keys) -> Any:
        """Give what a row holds for a key: the cell of its column, or its template with the holes filled."""
        template, index = self.templates.get(key), self.named.get(key)
        if template is None or index in row:
            return row.get(index)
        index = self._whole_column(template)
        if index is not None and (index in row or key not in COMMON_KEYS):
            return row.get(index)
        return self._filled(template, key, row, case)

    def _filled(self, template: Any, key: str, row: Row, case: Keys) -> Any:
        """Fill the holes of a template, which may be a text, a list or an object."""

        def text(hole: re.Match[str]) -> str:
            name = hole[1]
            if name == CHOICES and isinstance(labels := case.get(CHOICES), list):
                return (" ; " if "," in "".join(map(str, labels)) else ", ").join(map(str, labels))
            if name == BASE and self.shows_schema and case.get(BASE):
                return self.documents.schema(cell_text(case[BASE]))
            # A message may quote an empty cell, such as an e-mail's subject, beside a filled one.
            needed = holes_in(template) if key in ("question", "historique") and name not in (CHOICES, BASE) else [name]
            if row.keys().isdisjoint(map(self.holes.get, needed)):
                raise BancError(f"{hole[0]} is empty: fill it in.")
            return cell_text(row.get(self.holes[name], ""))

        if isinstance(template, dict):
            return {
                name: read_field(row.get(index), self.field_kinds[index])
                if key == "attendu" and (index := self._whole_column(part)) is not None
                else self._filled(part, key, row, case)
                for name, part in template.items()
            }
        if isinstance(template, list | tuple):
            return [self._filled(part, key, row, case) for part in template]
        return HOLE.sub(text, template) if isinstance(template, str) else template

    def _expected(self, row: Row) -> Any:
        """Give a row's expected answer as it is written, before its type is known."""
        with suppress(BancError):  # it is reported under `attendu`
            return self._written("attendu", row, {})
        return None

    def _asked(self, row: Row) -> str:
        return " ".join(map(str, [self.templates.get("question"), *map(row.get, self.of("question"))]))

    def _whole_column(self, template: Any) -> int | None:
        """Give the column of a template that is one hole. Its cell is taken as it is, not as a text."""
        hole = isinstance(template, str) and HOLE.fullmatch(template.strip())
        return self.holes.get(hole[1]) if hole else None

    def _letter_options(self, row: Row, columns: list[int], expected: int) -> None:
        """Rewrite a multiple-choice row: its options follow its question, and their letters are its `choix`."""
        asked = self.named["question"]
        try:
            cells: Any = [row.get(index, "") for index in columns]
            cells = cells if columns[1:] else read_cell(plain(*cells), "words")
            cells = cells.get("text", cells.values()) if isinstance(cells, dict) else cells  # as ARC writes them
            options = {letters(at): cell_text(cell) for at, cell in enumerate(cells) if cell not in (None, "")}
            text, answer = cell_text(row[asked]), cell_text(row[expected])
        except (KeyError, TypeError):  # no question, no answer yet, or no list
            return
        except BancError as error:
            row[asked] = error
            return
        letter = next((letter for letter in options if folded(options[letter]) == folded(answer)), None)
        is_offered = _names(text, options.values()) and (letter or re.search(rf"\b{re.escape(answer)} ?[).:]", text))
        if is_offered or not options:
            return
        row[asked] = text + "\n" + "".join(f"\n{letter}. {option}" for letter, option in options.items())
        row[self.named.setdefault(CHOICES, len(self.titles))] = list(options)
        if answer.isdecimal() and int(answer) <= len(cells):
            row[expected] = BancError(f"{answer} may count the options from 0 or from 1: write the letter, such as B.")
        elif letter and answer not in options:
            row[expected] = letter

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
            _names(HOLE.sub(" ", wording), labels)
            if wording
            else all(_names(self._asked(self.rows[n]), labels) for n in sorting)
            for wording in wordings.values()
        ):
            return False
        for case in sorting.values():
            case[CHOICES] = labels
        return not self.derives_choices

    def _with_abstention(self, row: Row, case: Keys) -> Keys:
        """Make the row an `abstention` if it is one, less the keys that the table gives to its other rows."""
        text = written if isinstance(written := self._expected(row), str) else None
        is_inferred = text and "type" not in self.given and _is_abstention(text) and not _is_a_choice(text, case)
        if is_inferred or case["type"] == "abstention":
            return {key: case.get(key) for key in COMMON_KEYS} | {"type": "abstention", "attendu": text}
        return case

    def _add_ids(self, cases: Cases) -> None:
        """Make ids from the cells that are sent. Rows that send the same are numbered whatever their order."""

        def order(number: int) -> tuple[str, str]:
            row = self.rows[number]
            return str(cases[number].get("attendu")), str([row.get(index) for index in range(max(row) + 1)])

        sent = sorted(self.of("question", "document", "historique"), key=self.titles.__getitem__)
        seen: Counter[str] = Counter()
        for number in sorted(cases, key=order):
            name = "q" + digest([str(own_value(self.rows[number].get(index))) for index in sent])[:8]
            seen[name] += 1
            cases[number]["id"] = name if seen[name] == 1 else f"{name}-{seen[name]}"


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


def _names(text: str, labels: Iterable[str]) -> bool:
    """Tell whether a text names every label, whatever the case and the accents."""
    words = " ".join(map(folded, text.split()))
    return all(re.search(rf"(?<!\w){re.escape(folded(label))}(?!\w)", words) for label in labels)


def _is_a_choice(text: Any, case: Keys) -> bool:
    return isinstance(labels := case.get(CHOICES), list) and folded(str(text)) in (
        folded(str(label)) for label in labels
    )
