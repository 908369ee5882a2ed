"""A table of cases as questions: each row's keys are filled in, and those that nobody gave are inferred."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from banc.errors import BancError, suggestion
from banc.files import digest
from banc.grading.dates import month_first_date
from banc.grading.numbers import is_number
from banc.grading.refusals import is_whole_refusal
from banc.grading.registry import RULES
from banc.grading.rule import Kind, Rule, excerpt
from banc.grading.typography import folded
from banc.grading.validation import COMMON_KEYS, RuleFinder, key_kinds
from banc.message import listed
from banc.question import ANSWER_KEYS
from banc.questions.cells import BOOLEANS, JSON_LIST, Formatted, cell_kind, cell_text, own_value, read_cell, rule_text
from banc.questions.columns import BASE, CHOICES, HOLE, Columns, holes_in
from banc.questions.documents import DATABASE_FILE, Documents
from banc.questions.expected import (
    are_items_numbered,
    boolean_word,
    check_synonyms,
    declared_kind,
    expected_labels,
    field_kind,
    has_numbered_labels,
    list_items,
    names_all,
    read_field,
)
from banc.questions.multiple_choice import letter_options
from banc.questions.public import assertion
from banc.questions.spreadsheet import Row, Sheet, check_count, title_key

Keys = dict[str, Any]  # a value that cannot be read is the BancError that says why
Cases = dict[int, Keys]  # by row
ONE_CATEGORY = "général"
MAX_CHOICES = 500
# A cell that is plainly written for banc, whatever else its column's title may mean to her.
_FOR_BANC = re.compile(rf"[\[{{]|.*create\s+table|{DATABASE_FILE.pattern}", re.IGNORECASE | re.DOTALL)


class Entry(NamedTuple):
    """A question before it is validated."""

    place: str  # "row 4"
    written: Any  # its keys, or a whole Question, or the BancError of a header
    fields: Keys  # those of its Question that are not keys


class Table(Columns):
    """Reads the keys of a sheet's rows, which go by their numbers."""

    def __init__(self, sheet: Sheet, templates: Keys, find_rule: RuleFinder, documents: Documents) -> None:
        super().__init__(sheet, templates)
        self.rows, self.find_rule, self.documents = sheet.rows, find_rule, documents
        self.answer_columns, self.kinds = self.of("attendu"), key_kinds()
        letter_options(self)
        self.given = {*self.templates, *(key for key, index in self.named.items() if sheet.column(index))}
        self.derives_choices = CHOICES in holes_in(templates) and CHOICES not in self.given
        self.wordings = self._wordings()
        self.field_kinds = self._field_kinds(self.templates.get("attendu"))
        answers = [cell for index in self.answer_columns for cell in sheet.column(index)]
        self.are_items_numbered = are_items_numbered(answers)
        self.month_first = month_first_date(answers, (cell for row in self.rows.values() for cell in row.values()))

    def entries(self) -> list[Entry]:
        """Give a question for each labelled row, in each wording."""
        cases, unlabelled = self._typed_cases()
        self._check_wordings(len(cases))
        valid_keys = self._keep_keys_of({str(case["type"]) for case in cases.values()})
        for number, case in cases.items():
            self._read(number, case, [CHOICES, BASE, "attendu"])
        if "id" not in self.given:
            self._add_ids(cases)
        implied_choices = self._implied_choices(cases)
        choices = self._derived_choices(cases) if self.derives_choices else implied_choices
        for number, labels in choices.items():
            cases[number][CHOICES] = labels
        own = self.own()
        shared = {
            "choix_implied": bool(implied_choices),
            "id_stated": "id" in self.given,
            "answer_columns": self._revealing(own),
            "unused_columns": tuple(title for title, cells in self.unused().items() if cells),
            "left_out": tuple(unlabelled),
        }
        entries = [Entry("header", fault, {}) for fault in self.strays(valid_keys, self.documents.folder)]
        for prompt, wording in self.wordings.items():
            quoted = [self.holes[name] for name in dict.fromkeys(holes_in(wording)) if name not in (CHOICES, BASE)]
            for number, case in cases.items():
                row = self.rows[number]
                unread_keys = sorted(self.given - case.keys())
                keys = self._read(number, {"categorie": ONE_CATEGORY} | case, unread_keys, wording)
                is_readable = isinstance(keys.get("question"), str)
                fields = {
                    "prompt": prompt,
                    "columns": {title: own_value(row.get(index)) for title, index in own.items()},
                    "quoted": tuple(cell_text(row[index]) for index in quoted if index in row) if is_readable else (),
                }
                entries.append(Entry(f"{self.sheet.unit} {number}", self._with_abstention(row, keys), shared | fields))
        return entries

    def _revealing(self, own: dict[str, int]) -> tuple[str, ...]:
        """Give the titles of her columns that fill an answer, or are named as one."""
        answers = self.of(*ANSWER_KEYS)
        return tuple(title for title, index in own.items() if index in answers or title_key(title)[0] in ANSWER_KEYS)

    def _wordings(self) -> dict[Any, Any]:
        """Give each wording by its name. None stands for no name, and for the text of the column `question`."""
        given = self.templates.get("question")
        if given is None:
            return {None: None}
        wordings = given if isinstance(given, dict) else {None: given}
        if not (wordings and all(isinstance(text, str) and text for text in wordings.values())):
            example = 'question.court = "…"' if self.sheet.is_file else 'question = {"court": "…"}'
            raise BancError(f"`question` must be a text, or named wordings, as in {example}.")
        return wordings

    def _check_wordings(self, row_count: int) -> None:
        check_count(row_count * len(self.wordings))
        if row_count < 2 or self.of("document", "historique", CHOICES):  # then rows may share a text
            return
        if any(text and self.holes.keys().isdisjoint(holes_in(text)) for text in self.wordings.values()):
            raise BancError(
                "`question` would be the same for every row: name a column in each wording, "
                f"between double braces, as in {{{{{self.titles[0]}}}}}."
            )

    def _field_kinds(self, template: Any) -> dict[int, Kind]:
        """Tell what each column that gives a field of the expected object holds."""
        if not isinstance(template, dict):
            return {}
        prompts = [text for text in self.wordings.values() if text]
        prompt = " ".join(prompts or map(str, self.sheet.column(self.named["question"])))
        schemas = [self.templates.get("schema"), self.templates.get("outils")]
        has_schema = not self.given.isdisjoint(("schema", "outils"))
        kinds: dict[int, Kind] = {}
        for name, part in template.items():
            index = self.whole_column(part)
            if index is None:
                kinds |= self._field_kinds(part)
            else:
                cells, declared = self.sheet.column(index), declared_kind(name, prompt, schemas)
                kinds[index] = field_kind(cells, declared, typed=self.sheet.typed, has_schema=has_schema)
        return kinds

    def _typed_cases(self) -> tuple[Cases, list[str]]:
        """Give each labelled row with its type, and the places of the rows that have no expected answer yet."""
        cases, unlabelled, used = {}, [], self.of(*self.kinds)
        for number, row in self.rows.items():
            case = self._read(number, {}, ["type"]) if "type" in self.given else {"type": self._inferred_type(row)}
            if used.isdisjoint(row):
                continue
            has_criteria = case["type"] == "juge" and ("grille" in self.templates or self.named.get("grille") in row)
            if case["type"] == "juge" and self.vague_answer and not has_criteria:
                naming = self.sheet.setting(f'attendu = "{{{{{self.vague_answer}}}}}"')
                raise BancError(
                    f"the column {self.vague_answer!r} may not be the judge's reference answer. If it is, {naming}; "
                    "if there is none, give the criteria in `grille`."
                )
            has_empty_answer = self.answer_columns and self.answer_columns.isdisjoint(row)
            if has_empty_answer and not (has_criteria or case["type"] == "abstention"):
                unlabelled.append(f"{self.sheet.unit} {number}")
            else:
                cases[number] = case
        if unlabelled and not cases:
            raise BancError("no row has an expected answer: fill in `attendu`.")
        unknown = [case["type"] for case in cases.values() if not self._rule(case["type"])]
        if unknown and "type" in self.named and ("question" in self.templates or len(unknown) == len(cases)):
            naming = self.sheet.setting('type = "contient"')
            raise BancError(
                f"`type`: {excerpt(unknown[0])!r} is unknown: {suggestion(unknown[0], RULES)} "
                f"If that column is your own, {naming} or another type."
            )
        return cases, unlabelled

    def _inferred_type(self, row: Row) -> str:
        expected = self._expected(row)
        asserted = assertion(expected)
        if asserted and "grille" not in self.templates:
            return asserted.type
        cells = {key: row[index] for key, index in self.named.items() if index in row and key not in COMMON_KEYS}
        cells.pop("ordre", None)  # only an expected object, which selects its own type, has an order
        sure_keys = {*self.templates, *(key for key in cells if key == CHOICES or _FOR_BANC.match(str(cells[key])))}
        if self.derives_choices:
            sure_keys.add(CHOICES)
        kind = cell_kind(expected)
        name = _fitting_type(kind, sure_keys.union(cells))
        if cells and "question" in self.templates and name != _fitting_type(kind, sure_keys):
            titles = listed(repr(self.titles[self.named[key]]) for key in cells if key not in sure_keys)
            naming = self.sheet.setting(f'type = "{_fitting_type(kind, sure_keys)}" or "{name}"')
            raise BancError(f"the column {titles} may be your own, or make these questions `{name}`: {naming}.")
        return name

    def _keep_keys_of(self, types: set[str]) -> set[str]:
        """Give the keys of these types. A column "Outils" or "Base" that none of them reads becomes her own."""
        valid_keys = set(COMMON_KEYS).union(*(rule.keys if rule else self.kinds for rule in map(self._rule, types)))
        unread = self.given - valid_keys - self.templates.keys()
        if self.vague_answer and types == {"juge"}:
            unread.add("attendu")
        for key in unread:
            del self.named[key]
        self.given -= unread
        return valid_keys

    def _rule(self, name: Any) -> Rule | None:
        with suppress(BancError):  # it is reported under `type`
            return self.find_rule(str(name))
        return None

    def _read(self, number: int, case: Keys, keys: Iterable[str], wording: str | None = None) -> Keys:
        """Add to a row's case those of the keys that are given, in order, since one may quote another."""
        for key in keys:
            try:
                if key in self.given:
                    case[key] = self._value(key, self.rows[number], case, wording)
            except BancError as error:
                case[key] = error
        return case

    def _value(self, key: str, row: Row, case: Keys, wording: str | None) -> Any:
        if key == "attendu":
            return self._answer(row, case)
        written = (
            self._filled(wording, key, row, case) if key == "question" and wording else self._written(key, row, case)
        )
        if key in ("interdit", CHOICES) and case.get("type") == "liste" and not _is_a_choice(written, case):
            written = list_items(written, are_numbered=False)
        value = read_cell(written, self.kinds[key], self._asked(row) if isinstance(written, bool) else "")
        return value.lower() if key == "type" and isinstance(value, str) else value

    def _answer(self, row: Row, case: Keys) -> Any:
        """Read a row's expected answer, as its type needs it."""
        name, rule = case["type"], self._rule(case["type"])
        if name == "juge" and self.vague_answer:
            return None
        written = self._written("attendu", row, case)
        if not rule:
            return "?"  # the fault is the type's
        if name not in RULES:
            return rule_text(written)
        asserted = assertion(written)
        if asserted and (name == asserted.type or rule.expects == "words") and not _is_a_choice(written, case):
            if name == "contient" and asserted.type == "liste" and len(asserted.attendu) > 1:
                raise BancError(f'{excerpt(written)!r} requires all its words: give type = "liste", or no type.')
            return asserted.attendu
        if name == "liste" and not _is_a_choice(written, case):
            written = list_items(written, self.are_items_numbered and not has_numbered_labels(case.get(CHOICES)))
        if name == "contient" and isinstance(written, bool | str):
            return self._synonyms(written, row, case)
        return read_cell(written, rule.expects, self._asked(row) if isinstance(written, bool) else "", self.month_first)

    def _synonyms(self, written: bool | str, row: Row, case: Keys) -> Any:
        """Read the expected answer of a `contient`."""
        if str(written).lower() in BOOLEANS:
            [word] = read_cell(written, "words", self._asked(row))
            prompts = [str(case.get(CHOICES) or self._instructions(text, row)) for text in self.wordings.values()]
            return list(dict.fromkeys(boolean_word(word, prompt) for prompt in prompts))
        if self.sheet.is_json and not JSON_LIST.match(str(written)):
            return [written]
        check_synonyms(str(written))
        return read_cell(written, "words")

    def _written(self, key: str, row: Row, case: Keys) -> Any:
        """Give what a row holds for a key: the cell of its column, or its template with the holes filled."""
        template, index = self.templates.get(key), self.named.get(key)
        if template is None or index in row:
            return row.get(index)
        index = self.whole_column(template)
        if index is not None and (index in row or key not in COMMON_KEYS):
            return row.get(index)
        return self._filled(template, key, row, case)

    def _filled(self, template: Any, key: str, row: Row, case: Keys) -> Any:
        """Fill the holes of a template, which may be a text, a list or an object."""

        def text(hole: re.Match[str]) -> str:
            name = hole[1]
            if name == CHOICES and isinstance(case.get(CHOICES), list):
                labels = [str(label) for label in case[CHOICES]]
                separator = " ; " if any("," in label for label in labels) else ", "
                return separator.join(labels)
            if name == BASE and self.shows_schema and case.get(BASE):
                return self.documents.schema(cell_text(case[BASE]))
            # A message may quote an empty cell, such as an e-mail's subject, beside a filled one.
            needed = holes_in(template) if key in ("question", "historique") and name not in (CHOICES, BASE) else [name]
            if not any(self.holes.get(each) in row for each in needed):
                raise BancError(f"{hole[0]} is empty: fill it in.")
            return cell_text(row.get(self.holes[name], ""))

        def field(part: Any) -> Any:
            index = self.whole_column(part)
            if key == "attendu" and index in self.field_kinds:
                return read_field(row.get(index), self.field_kinds[index])
            return self._filled(part, key, row, case)

        if isinstance(template, dict):
            return {name: field(part) for name, part in template.items()}
        if isinstance(template, list | tuple):
            return [self._filled(part, key, row, case) for part in template]
        return HOLE.sub(text, template) if isinstance(template, str) else template

    def _expected(self, row: Row) -> Any:
        """Give a row's expected answer as it is written, before its type is known."""
        with suppress(BancError):  # it is reported under `attendu`
            return self._written("attendu", row, {})
        return None

    def _asked(self, row: Row) -> str:
        """Give all the words of a row's question, in all its wordings."""
        return " ".join(map(str, [*self.wordings.values(), *map(row.get, self.of("question"))]))

    def _instructions(self, wording: str | None, row: Row) -> str:
        """Give what she wrote of a question: not the ticket that a wording quotes, which may hold any word."""
        return wording if wording and self.whole_column(wording) is None else self._asked(row)

    def _derived_choices(self, cases: Cases) -> dict[int, list[str]]:
        """Give each row the labels that {{choix}} stands for: all those that are expected."""
        expected = [case.get("attendu") for case in cases.values()]
        labels = expected_labels(expected)
        is_another_fault = not cases or any(isinstance(value, BancError) for value in expected)
        if len(labels) > MAX_CHOICES or not (labels or is_another_fault):
            raise BancError(f"{{{{choix}}}} lists 1 to {MAX_CHOICES} labels, not {len(labels):,}: give `choix`.")
        return dict.fromkeys(cases, labels)

    def _implied_choices(self, cases: Cases) -> dict[int, list[str]]:
        """Give the expected labels to each row that expects some, if there is no `choix` and the prompt names all."""
        if CHOICES in self.given or self.derives_choices:
            return {}
        numbers = [number for number, case in cases.items() if case["type"] in ("contient", "liste")]
        labels = expected_labels([cases[number].get("attendu") for number in numbers])
        are_implied = 1 < len(labels) <= MAX_CHOICES and self._are_offered(labels, numbers)
        return dict.fromkeys(numbers, labels) if are_implied else {}

    def _are_offered(self, labels: list[str], numbers: list[int]) -> bool:
        """Tell whether one of the wordings names all the labels, or else the question of each of these rows does."""
        if "question" in self.templates:
            return any(names_all(HOLE.sub(" ", wording), labels) for wording in self.wordings.values())
        return all(names_all(self._asked(self.rows[number]), labels) for number in numbers)

    def _with_abstention(self, row: Row, case: Keys) -> Keys:
        """Make the row an `abstention` if it is one, less the keys that the table gives to its other rows."""
        written = self._expected(row)
        is_a_word = isinstance(written, str | Formatted) or is_number(written)  # NSP, or -1
        text = cell_text(written) if is_a_word else None
        may_be_inferred = "type" not in self.given and case.get("attendu") is not None
        is_inferred = may_be_inferred and text and is_whole_refusal(text) and not _is_a_choice(text, case)
        if is_inferred or case["type"] == "abstention":
            return {key: case.get(key) for key in COMMON_KEYS} | {"type": "abstention", "attendu": text}
        return case

    def _add_ids(self, cases: Cases) -> None:
        """Make ids from the cells that are sent. Rows that send the same are numbered whatever their order."""

        def order(number: int) -> tuple[str, str]:
            row = self.rows[number]
            return str(cases[number].get("attendu")), str([row.get(index) for index in range(max(row) + 1)])

        sent = sorted(self.of("question", "document", "historique"), key=lambda index: self.titles[index])
        seen: Counter[str] = Counter()
        for number in sorted(cases, key=order):
            name = "q" + digest([str(own_value(self.rows[number].get(index))) for index in sent])[:8]
            seen[name] += 1
            cases[number]["id"] = name if seen[name] == 1 else f"{name}-{seen[name]}"


def _fitting_type(kind: Kind, keys: set[str]) -> str:
    """Choose a type. The keys come first: 3 among `choix` is a label, and a text with a `base` is a query."""
    own_keys = keys.difference(COMMON_KEYS)
    if "grille" in own_keys:
        return "juge"
    fitting = [
        name
        for name, rule in RULES.items()
        if own_keys.issubset(rule.keys) and (rule.expects == kind or "words" in (kind, rule.expects))
    ]
    names = fitting or list(RULES)  # a key that does not fit is then reported as such
    return next((name for name in names if RULES[name].expects == kind), names[0])


def _is_a_choice(text: Any, case: Keys) -> bool:
    labels = case.get(CHOICES)
    return isinstance(labels, list) and folded(str(text)) in (folded(str(label)) for label in labels)
