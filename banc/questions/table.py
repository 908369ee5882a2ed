"""A table of cases as questions: each row's keys are filled in, and those that nobody gave are inferred."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.files import digest
from banc.grading.registry import RULES, known_rules
from banc.grading.rule import Rule, excerpt
from banc.grading.validation import COMMON_KEYS, RuleFinder, clean_text, folded, key_kinds, plain, suggestion
from banc.question import ANSWER_KEYS
from banc.questions.cells import Formatted, cell_kind
from banc.questions.filling import Filler
from banc.questions.layout import CHOICES, WRITTEN_AS_JSON, Layout, holes_in, read_layout, stray_faults, unused_columns
from banc.questions.sheet import FIELD_TITLE, Sheet, title_key
from banc.questions.values import Entry, check_count

Cases = dict[int, dict[str, Any]]  # the keys of each row, but for `question`
ONE_CATEGORY = "général"
MAX_CHOICES = 500
_INFERRED = {"id": "from each row's text", "categorie": "one for all", "type": "from each expected answer"}


def table_entries(sheet: Sheet, templates: dict[str, Any], find_rule: RuleFinder, folder: Path) -> list[Entry]:
    layout = read_layout(sheet, templates)
    filler, used = Filler(sheet, layout), layout.used
    numbers = [number for number in sheet.rows if any(sheet.has(number, index) for index in used)]
    wordings = _wordings(layout, len(numbers))
    check_count(len(numbers) * len(wordings))
    given = {*layout.templates, *(key for key, index in layout.named.items() if sheet.column(index))}
    derives_choices = CHOICES in holes_in(templates) and CHOICES not in given

    types = {
        number: filler.value("type", "text", number) if "type" in given else _type(filler, number, derives_choices)
        for number in numbers
    }
    rules = {number: _rule(name, find_rule) for number, name in types.items()}
    if "type" in layout.named and rules and not any(rules.values()):
        raise BancError(
            f"`type`: {excerpt(types[numbers[0]])!r} is unknown: {suggestion(types[numbers[0]], known_rules())} "
            "If that column is your own, start its name with `_`, or give `type` in banc.toml."
        )
    valid_keys = {*COMMON_KEYS, *(key for rule in rules.values() for key in (rule.keys if rule else key_kinds()))}
    for key in given - valid_keys - templates.keys():
        del layout.named[key]  # "Outils" or "Base" is her own column where no type has that key
        given.remove(key)

    cases: Cases = {}
    for number, name in types.items():
        expected = filler.value("attendu", rule.expects, number) if (rule := rules[number]) else "?"
        attendu = BancError(sheet.faults[number]) if number in sheet.faults else expected
        cases[number] = {"type": name, "attendu": attendu}
    choices = _choices(cases) if derives_choices and cases else None
    ids = {} if "id" in given else _derived_ids(sheet, layout, cases)
    others = {key: kind for key, kind in key_kinds().items() if key in given - {"type", "attendu", "question", CHOICES}}
    for number, case in cases.items():
        labels = filler.value(CHOICES, "words", number) if CHOICES in given else choices
        case |= {"id": ids.get(number), "categorie": ONE_CATEGORY, CHOICES: labels}
        case |= {key: filler.value(key, kind, number, labels) for key, kind in others.items()}

    entries = [Entry("header", BancError(fault)) for fault in stray_faults(sheet, layout, valid_keys, folder)]
    traits = _traits(sheet, layout, numbers, id_stated=not ids, notes=tuple(_notes(filler, given, choices)))
    for prompt, wording in wordings.items():
        derived = derives_choices and CHOICES in holes_in([wording, templates.get("historique")])
        for number, case in cases.items():
            text = filler.text(wording, number, case[CHOICES]) if wording else filler.value("question", "text", number)
            holes = [name for name in dict.fromkeys(holes_in(wording)) if name != CHOICES]
            quoted = tuple(str(filler.text("{{" + name + "}}", number, None)) for name in holes)
            row_traits = traits[number] | {"prompt": prompt, "derived": derived, "quoted": quoted}
            entries.append(Entry(f"{sheet.unit} {number}", case | {"question": text}, row_traits))
    return entries


def _wordings(layout: Layout, row_count: int) -> dict[str | None, str | None]:
    """Each text by its name. None stands for no name, and for the text of the column `question`."""
    if (given := layout.templates.get("question")) is None:
        return {None: None}
    wordings = given if isinstance(given, dict) else {None: given}
    if not (wordings and all(isinstance(text, str) and text for text in wordings.values())):
        raise BancError('`question` must be a text, or named wordings, as in question.court = "…".')
    rows_differ = row_count < 2 or layout.columns_of("document", "historique", CHOICES)
    for name, text in wordings.items():
        if not rows_differ and layout.holes.keys().isdisjoint(holes_in(text)):
            raise BancError(
                f"`question{f'.{name}' if name else ''}` would be the same for every row: name a column in it, "
                "between double braces, as in {{" + layout.titles[0] + "}}."
            )
    return wordings


def _type(filler: Filler, number: int, has_choices: bool) -> str:
    try:
        kind = cell_kind(filler.written("attendu", number)[0])
    except BancError:  # it is reported under `attendu`
        kind = "words"
    filled = [key for key, index in filler.layout.named.items() if filler.sheet.has(number, index)]
    keys = {*filler.layout.templates, *filled, *[CHOICES] * has_choices} - COMMON_KEYS.keys()
    # The row's keys come first: 3 among `choix` is a label, and a text with a `base` is a query.
    fitting = [
        name
        for name, rule in RULES.items()
        if keys <= rule.keys.keys() and (rule.expects == kind or "words" in (kind, rule.expects))
    ]
    names = fitting or list(RULES)
    return next((name for name in names if RULES[name].expects == kind), names[0])


def _rule(name: object, find_rule: RuleFinder) -> Rule | None:
    try:
        return find_rule(name.lower()) if isinstance(name, str) else None
    except BancError:  # it is reported under `type`
        return None


def _choices(cases: Cases) -> list[str]:
    """Each expected label once, in its commonest spelling. Of a list of synonyms, the first."""
    expected = [case["attendu"] for case in cases.values()]
    items = [item for value in expected if isinstance(value, list) for item in value]
    counts = Counter(clean_text(str(item[0] if isinstance(item, list) and item else item)) for item in items)
    labels = {folded(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    if len(labels) > MAX_CHOICES or not (labels or any(isinstance(value, BancError) for value in expected)):
        raise BancError("{{choix}} " + f"lists 1 to {MAX_CHOICES} expected labels, not {len(labels):,}: give `choix`.")
    return [labels[name] for name in sorted(labels)]


def _derived_ids(sheet: Sheet, layout: Layout, cases: Cases) -> dict[int, str]:
    """From the cells that are sent. Rows that send the same are numbered in an order that no sorting changes."""
    sent = sorted(layout.columns_of("question", "document", "historique"), key=lambda index: layout.titles[index])
    seen: Counter[str] = Counter()
    ids = {}
    for number in sorted(cases, key=lambda number: (str(cases[number]["attendu"]), str(sheet.rows[number]))):
        name = "q" + digest([str(_own_value(sheet.cell(number, index))) for index in sent])[:8]
        seen[name] += 1
        ids[number] = name if seen[name] == 1 else f"{name}-{seen[name]}"
    return ids


def _traits(sheet: Sheet, layout: Layout, numbers: list[int], **shared: Any) -> dict[int, dict[str, Any]]:
    """For each row, her own columns: those that are neither a key nor a note."""
    own = {
        title: index
        for index, title in enumerate(layout.titles)
        if sheet.titles[index][:1] not in ("", "_") and not FIELD_TITLE.match(title)
        if index not in layout.named.values()
    }
    answers = layout.columns_of(*ANSWER_KEYS)
    shared["answer_columns"] = tuple(
        title for title, index in own.items() if index in answers or title_key(title)[0] in ANSWER_KEYS
    )
    return {
        number: shared | {"columns": {title: _own_value(sheet.cell(number, index)) for title, index in own.items()}}
        for number in numbers
    }


def _own_value(cell: Any) -> Any:
    """A cell of one of her columns as a JSON value. None of them can stop the file from loading."""
    try:
        return None if isinstance(cell, BancError) else plain(cell.number if isinstance(cell, Formatted) else cell)
    except (BancError, ValueError, RecursionError):
        return str(cell)


def _notes(filler: Filler, given: set[str], choices: list[str] | None) -> Iterator[str]:
    layout = filler.layout
    for key, index in layout.named.items():
        if folded(layout.titles[index]) != key:
            yield f"The column {layout.titles[index]!r} is read as `{key}`."
    if inferred := [f"`{key}`, {how}" for key, how in _INFERRED.items() if key not in given]:
        yield f"Inferred: {'; '.join(inferred)}."
    if choices:
        yield f"Inferred: `choix`, from the expected labels: {excerpt(' | '.join(choices), 500)}."
    if isinstance(layout.templates.get("attendu"), dict):
        numbers = [layout.titles[index] for index in sorted(filler.number_columns)]
        yield f"Expected fields that are read as numbers: {', '.join(numbers) or 'none'}."
    if unused := unused_columns(filler.sheet, layout):
        yield f"Columns that banc does not use: {', '.join(unused)}."
    for key in sorted(set(map(folded, unused)) & WRITTEN_AS_JSON.keys() - given):
        yield f"The column `{key}` is taken for your own notes, and is not sent: to send it, write its cells as JSON."
