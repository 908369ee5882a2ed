"""Questions from a file, a table of banc.toml, a DataFrame or a list, with every fault reported at once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from banc.errors import BancError, check_number, suggestion
from banc.files import PathLike, read_text
from banc.grading.dates import month_first_date
from banc.grading.registry import known_rule, rule_for
from banc.grading.rule import is_text_list
from banc.grading.typography import folded
from banc.grading.validation import NO_ID, RuleFinder, key_kinds, validated, with_schemas
from banc.message import listed
from banc.project import QUESTION_FILES, Project, check_path, find_project
from banc.question import REQUIRED_KEYS, Question
from banc.questions.cells import Formatted, cell_text, parse_json, read_cell
from banc.questions.columns import BASE, CHOICES, holes_in, needed_keys
from banc.questions.documents import DATABASE_FILE, Documents, unreadable
from banc.questions.public import as_row
from banc.questions.spreadsheet import MAX_FILE_MB, Sheet, Wanted, check_count, csv_sheet, frame_sheet, records_sheet
from banc.questions.table import Entry, Table

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "PathLike | pd.DataFrame | Sequence[Question | Mapping[str, Any]] | None"
MAX_FAULTS_SHOWN = 50
_WORKBOOKS = (".xlsx", ".xlsm")
_END_OF_NAME = re.compile(r"(\.\w+|\}\})\s*\n\s*")  # a line break there separates two documents
_JSON_LINES = re.compile(r"\s*(\Z|\{.*\}\s*\n\{)")  # nothing, or an object on each of the first two lines
# What changes from one fault to another of the same kind: a quoted value, a number.
_VALUES = re.compile(r"""(?<!key )(?<!column )('[^']*'|"[^"]*")|\d[\d ,./-]*""")


def load_questions(source: Source = None, *, project: PathLike | Project | None = None, **keys: Any) -> list[Question]:
    """Read a file as it is now, a [questions.NAME] table of banc.toml, a DataFrame, or a list of dicts or questions.

    `keys` are given once for every row of a table, with {{column}} holes: question="Classe ce ticket : {{Texte}}".
    """
    project = find_project(project)
    source = default_file(project) if source is None else source
    table = source if isinstance(source, str) and source in project.setting("questions") else None
    if table:
        source, given = _table(project, table)
        keys = given | keys
    if isinstance(source, str | os.PathLike):
        source = project.resolve(source)
    return _load(project, source, table, keys, partial(known_rule, project=project))


def reload_questions(project: Project, file: Path, table: str | None) -> list[Question]:
    """Read the questions of a run that is being opened, where a type that this project lacks is no fault."""
    keys = _table(project, table)[1] if table else {}
    return _load(project, file, table, keys, partial(rule_for, project=project))


def default_file(project: Project) -> str:
    """Name the question file that is read when none is given."""
    return next((name for name in QUESTION_FILES if project.resolve(name).exists()), QUESTION_FILES[0])


def _table(project: Project, name: str) -> tuple[str, dict[str, Any]]:
    """Give the file of a table of banc.toml, and its other keys."""
    table = project.setting("questions").get(name)
    if not isinstance(table, dict) or not isinstance(table.get("file"), str):
        raise BancError(f'banc.toml must hold a table [questions.{name}], with a line such as file = "tickets.xlsx".')
    return table["file"], {key: value for key, value in table.items() if key != "file"}


def _load(
    project: Project, source: Any, table: str | None, keys: dict[str, Any], find_rule: RuleFinder
) -> list[Question]:
    path = source if isinstance(source, Path) else None
    name = _name(project, source, table)
    documents = Documents(path.parent if path else project.folder)
    keys = {key: value for key, value in keys.items() if value is not None and not key.startswith("_")}
    try:
        _check_keys(keys)
        titles, sheet = keys.pop("titles", ()), str(keys.pop("sheet", ""))
        needed = {*map(folded, holes_in(keys)), *needed_keys(keys)} - {CHOICES, BASE}
        content = (
            _read_file(path, keys, Wanted(needed, titles, sheet)) if path else _read_list(source, keys, is_file=False)
        )
        entries = Table(content, keys, find_rule, documents).entries() if isinstance(content, Sheet) else content
    except BancError as error:
        fault = str(error).removeprefix(f"{path.name} ") if path else error
        raise BancError(f"{name}: {fault}") from None
    if not entries:
        raise BancError(f"{name} holds no question: add one, with {', '.join(REQUIRED_KEYS)}.")
    questions, faults = _build(entries, documents, find_rule, {"source": path, "table": table})
    if faults:
        raise BancError(f"{name} has {len(faults):,} {'faults' if len(faults) > 1 else 'fault'}:{_summary(faults)}")
    return with_schemas(questions)


def _name(project: Project, source: Any, table: str | None) -> str:
    if not isinstance(source, Path):
        return "The DataFrame" if _is_frame(source) else "The question list"
    return f"{project.shown(source)} (the table `{table}` of banc.toml)" if table else project.shown(source)


def _is_frame(source: Any) -> bool:
    return hasattr(source, "itertuples")  # told without importing pandas


def _check_keys(keys: dict[str, Any]) -> None:
    """Check the keys that are given once for a whole table."""
    known = [*key_kinds(), "titles", "sheet"]
    for key in keys:
        if key not in known:
            raise BancError(f"unknown key {key!r}: {suggestion(key, known)}")
    if "titles" in keys and not is_text_list(keys["titles"]):
        raise BancError('`titles` must list the title of each column, as in ["question", "attendu"].')
    base, documents = str(keys.get(BASE)), keys.get("document", [])
    if DATABASE_FILE.match(base.replace("\n", "")) and "(" not in base:  # else it is SQL
        check_path(base)
    for names in documents if isinstance(documents, list) else [documents]:
        check_path(_END_OF_NAME.sub("", str(names).strip()))


def _read_sheet(path: Path, wanted: Wanted) -> Sheet:
    if path.suffix.lower() not in _WORKBOOKS:
        return csv_sheet(path, wanted)
    from banc.questions.workbook import workbook_sheet  # importing openpyxl takes longer than loading most files

    try:
        return workbook_sheet(path, wanted)
    except OSError as error:  # Excel may let a file be opened, and lock what it holds
        raise BancError(unreadable(error)) from None


def _check_file(path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise BancError(unreadable(error)) from None
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BancError(f"it is over the limit of {MAX_FILE_MB} MB: split it, or move long texts to a `document`.")


def _read_file(path: Path, keys: dict[str, Any], wanted: Wanted) -> Sheet | list[Entry]:
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on an overlong name
        raise BancError(
            "no such file. Give the path of a question file or the name of a table of banc.toml, "
            "or run `banc init` to get a starter set."
        )
    _check_file(path)
    suffix = path.suffix.lower()
    if suffix in (*_WORKBOOKS, ".csv", ".tsv", ".txt"):  # Excel gives .txt to what it saves with tabs
        return _read_sheet(path, wanted)
    if suffix not in (".json", ".jsonl", ".ndjson", ""):
        raise BancError(f"{suffix} files are not read: save it as .xlsx, .csv or .json.")
    text = read_text(path)
    if suffix in (".jsonl", ".ndjson") or _JSON_LINES.match(text):
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        records = {number: parse_json(line, number) for number, line in lines.items()}
        return _read_records(records, "line", keys, is_file=True)
    return _read_list(parse_json(text), keys, is_file=True)


def _read_list(items: Any, keys: dict[str, Any], *, is_file: bool) -> Sheet | list[Entry]:
    if _is_frame(items):
        return frame_sheet(items)
    if isinstance(items, Mapping) and "attendu" not in items:  # the one list of objects that it holds
        lists = [value for value in items.values() if isinstance(value, list) and dict in map(type, value)]
        items = lists[0] if len(lists) == 1 else None
    if not isinstance(items, list | tuple):
        raise BancError("the questions must be one list, as in [{…}, {…}], even when there is only one.")
    return _read_records(dict(enumerate(items, 1)), "item", keys, is_file=is_file)


def _read_records(records: dict[int, Any], unit: str, keys: dict[str, Any], *, is_file: bool) -> Sheet | list[Entry]:
    """Take whole questions as they are written. Anything less is a table, which may have columns of its own."""
    check_count(len(records))
    are_rows = bool(records) and all(isinstance(record, Mapping) for record in records.values())
    if are_rows and (keys or not any(map(_is_whole, records.values()))):
        return records_sheet({number: as_row(record) for number, record in records.items()}, unit, is_file)
    if keys and records:
        raise BancError(f"`{next(iter(keys))}` can be given once only to a table, whose rows are all objects.")
    return [Entry(f"{unit} {number}", record, {}) for number, record in records.items()]


def _is_whole(record: Mapping[Any, Any]) -> bool:
    return all(key in record for key in REQUIRED_KEYS)


def _build(
    entries: list[Entry], documents: Documents, find_rule: RuleFinder, origin: dict[str, Any]
) -> tuple[list[Question], list[tuple[str, str]]]:
    """Give the questions, and each fault with where it is."""
    questions, all_faults = [], []
    first_places: dict[tuple[str, str | None], str] = {}  # by id and wording
    expected = (entry.written.get("attendu") for entry in entries if isinstance(entry.written, dict))
    month_first = month_first_date(expected, ())
    for place, written, fields in entries:
        if not isinstance(written, Question | Mapping):
            all_faults.append((place, str(written) if isinstance(written, BancError) else "it must be an object, {…}."))
            continue
        keys = written.as_dict() if isinstance(written, Question) else written
        checked, faults = validated(keys, find_rule, month_first=month_first, **origin, **fields, place=place)
        question = written if isinstance(written, Question) else checked
        where = place
        if checked.id_stated and checked.id != NO_ID:
            where = f"{checked.id[:40]} ({place})"
            first_place = first_places.setdefault((checked.id, question.prompt), place)
            if first_place != place:
                faults.append(f"this id is repeated from {first_place}: give each question its own.")
        try:
            questions.append(documents.attach(question))
        except BancError as error:
            faults.append(str(error))
        all_faults += [(where, fault) for fault in faults]
    return questions, list(dict.fromkeys(all_faults))  # every wording meets the faults of its rows


def _summary(faults: Iterable[tuple[str, str]]) -> str:
    """Give a line to each kind of fault: those that differ only by their values are of one kind."""
    kinds = defaultdict(list)
    for where, fault in faults:
        kinds[_VALUES.sub("", fault)].append((where, fault))
    text = ""
    for (where, fault), *others in list(kinds.values())[:MAX_FAULTS_SHOWN]:
        text += f"\n- {where}: {fault}"
        if others:
            text += f" Likewise in {listed(place for place, _fault in others)}."
    return text


def read_answers(path: Path) -> dict[str, dict[str, Any]]:
    """Read the rows of a file of answers, by id: each a `reponse`, a `latency_s`, a `cost` and a `currency`."""
    _check_file(path)
    sheet, answers = _read_sheet(path, Wanted({"id", "reponse"})), {}
    titles = [folded(title) for title in sheet.titles]
    if any(titles.count(title) != 1 for title in ("id", "reponse")):
        raise BancError(f"it needs one column `id` and one `reponse`, and has {', '.join(sheet.titles)}.")
    for number, row in sheet.rows.items():
        cells = {titles[index]: cell for index, cell in row.items()}
        try:
            id_ = read_cell(cells.get("id"), "text")
            if id_ is None or id_ in answers:
                raise BancError("its id is empty or was given above: give each question one row.")
            if "cost" in cells and "currency" not in cells:
                raise BancError("a `cost` needs its `currency`, such as EUR, in a column of that name.")
            answers[id_] = {
                "latency_s": _declared(cells, "latency_s"),
                "cost": _declared(cells, "cost"),
                "reponse": cell_text(cells.get("reponse", "")),
                "currency": cell_text(cells["currency"]).upper() if "cost" in cells else None,
            }
        except BancError as error:
            raise BancError(f"row {number}: {error}") from None
    return answers


def _declared(cells: dict[str, Any], title: str) -> float | None:
    if title not in cells:
        return None
    cell = cells[title]
    if isinstance(cell, Formatted):  # however a workbook rounds it on screen
        cell = cell.number
    with suppress(ValueError):  # 1.234 s has no thousands
        cell = float(cell.replace(",", ".")) if isinstance(cell, str) else cell
    check_number(title, cell, 0)
    return float(cell)
