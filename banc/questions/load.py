"""Questions from a file, a table of banc.toml, a DataFrame or a list, with every fault reported at once."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from banc import config
from banc.errors import BancError, check_number
from banc.files import PathLike, project_folder, read_text, resolve, shown
from banc.grading.registry import rule_for
from banc.grading.validation import (
    NO_ID,
    RuleFinder,
    folded,
    key_kinds,
    known_rule,
    month_first_date,
    suggestion,
    validated,
    with_schemas,
)
from banc.question import REQUIRED_KEYS, Question
from banc.questions.benchmarks import plain_record
from banc.questions.cells import cell_text, read_cell
from banc.questions.delimited import csv_sheet
from banc.questions.documents import Documents
from banc.questions.layout import needed_titles
from banc.questions.sheet import Sheet, frame_sheet, records_sheet
from banc.questions.table import table_entries
from banc.questions.values import MAX_FILE_MB, Entry, check_count, listed, parse_json

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "PathLike | pd.DataFrame | Sequence[Question | Mapping[str, Any]] | None"
MAX_FAULTS_SHOWN = 50
MAX_ALIKE_SHOWN = 3
_WORKBOOKS = (".xlsx", ".xlsm")


def load_questions(source: Source = None, **keys: Any) -> list[Question]:
    """Read a file as it is now, a [questions.NAME] table of banc.toml, a DataFrame, or a list of dicts or questions.

    `keys` are given once for every row of a table, with {{column}} holes: question="Classe ce ticket : {{Texte}}".
    """
    source = default_files()[0] if source is None else source
    table = source if isinstance(source, str) and source in config.setting("questions") else None
    if table:
        source, given = _table(table)
        keys = given | keys
    return _load(resolve(source) if isinstance(source, str | os.PathLike) else source, table, keys, known_rule)


def reload_questions(file: Path, table: str | None) -> list[Question]:
    """The questions of a run that is being opened, where a type that this project lacks is no fault."""
    return _load(file, table, _table(table)[1] if table else {}, rule_for)


def default_files() -> list[str]:
    """Those that exist, the one to read first."""
    names = ["questions.json", "questions.xlsx", "questions.csv"]
    return [name for name in names if resolve(name).exists()] or names[:1]


def _table(name: str) -> tuple[str, dict[str, Any]]:
    """Its file, and its other keys."""
    table = config.setting("questions").get(name)
    if not isinstance(table, dict) or not isinstance(table.get("file"), str):
        raise BancError(f'banc.toml must hold a table [questions.{name}], with a line such as file = "tickets.xlsx".')
    return table["file"], {key: value for key, value in table.items() if key != "file"}


def _load(source: Any, table: str | None, keys: dict[str, Any], find_rule: RuleFinder) -> list[Question]:
    path = source if isinstance(source, Path) else None
    folder, find_rule = path.parent if path else project_folder(), cache(find_rule)
    name = shown(path) if path else "The question list"
    name += f" (the table `{table}` of banc.toml)" if table else ""
    keys = {key: value for key, value in keys.items() if value is not None and not key.startswith("_")}
    try:
        if unknown := [key for key in keys if key not in key_kinds()]:
            raise BancError(f"unknown key {unknown[0]!r}: {suggestion(unknown[0], key_kinds())}")
        content = _read_file(path, keys) if path else _read_list(source, keys)
        entries = table_entries(content, keys, find_rule, folder) if isinstance(content, Sheet) else content
    except BancError as error:
        is_named = path and str(error).startswith(shown(path))
        raise BancError(str(error) if is_named else f"{name}: {error}") from None
    if not entries:
        raise BancError(f"{name} holds no question: add one, with {', '.join(REQUIRED_KEYS)}.")
    questions, faults = _build(entries, Documents(folder), find_rule, {"source": path, "table": table})
    if faults:
        raise BancError("\n".join([f"{name} has {len(faults):,} fault{'s' * (len(faults) > 1)}:", *_summary(faults)]))
    return with_schemas(questions)


def read_sheet(path: Path, needed: set[str]) -> Sheet:
    """A workbook or a CSV file. Its header is the row that has the `needed` titles, in lower case without accents."""
    _check_size(path)
    if path.suffix.lower() in _WORKBOOKS:
        from banc.questions.xlsx import xlsx_sheet  # importing openpyxl takes longer than loading most JSON files

        return xlsx_sheet(path, needed)
    return csv_sheet(path, needed)


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BancError(f"it is over the limit of {MAX_FILE_MB} MB: split it, or move long texts to a `document`.")


def _read_file(path: Path, keys: dict[str, Any]) -> Sheet | list[Entry]:
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on an overlong name
        tables = ", ".join(config.setting("questions"))
        other = f"the name of a table of banc.toml ({tables})" if tables else "run `banc init` to get a starter set"
        raise BancError(f"no such file. Give the path of a question file, or {other}.")
    suffix = path.suffix.lower()
    if suffix in (*_WORKBOOKS, ".csv", ".tsv", ".txt"):  # Excel gives .txt to what it saves with tabs
        return read_sheet(path, needed_titles(keys))
    if suffix not in (".json", ".jsonl", ".ndjson", ""):
        raise BancError(f"{suffix} files are not read: save it as .xlsx, .csv or .json.")
    _check_size(path)
    if not (text := read_text(path)).strip():
        return []
    if suffix in (".jsonl", ".ndjson") or re.match(r"\s*\{.*\}\s*\n\{", text):
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        check_count(len(lines))
        return _read_records({number: parse_json(line, number) for number, line in lines.items()}, "line", keys)
    return _read_list(parse_json(text), keys)


def _read_list(items: Any, keys: dict[str, Any]) -> Sheet | list[Entry]:
    if hasattr(items, "itertuples"):  # a DataFrame, told without importing pandas
        return frame_sheet(items)
    if isinstance(items, Mapping) and "attendu" not in items:
        lists = {
            key: value
            for key, value in items.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        }
        if len(lists) > 1:
            raise BancError(f"it holds several lists, {', '.join(map(repr, lists))}: keep that of the questions.")
        items = next(iter(lists.values()), None)
    if not isinstance(items, list | tuple):
        raise BancError("the questions must be a list, as in [{…}, {…}], even when there is only one.")
    check_count(len(items))
    return _read_records(dict(enumerate(items, 1)), "item", keys)


def _read_records(records: dict[int, Any], unit: str, keys: dict[str, Any]) -> Sheet | list[Entry]:
    """Whole questions are taken as they are written. Anything less is a table, which may have columns of its own."""
    are_rows = bool(records) and all(isinstance(record, Mapping) for record in records.values())
    if are_rows and (keys or not any(record.keys() >= set(REQUIRED_KEYS) for record in records.values())):
        return records_sheet({number: plain_record(record) for number, record in records.items()}, unit)
    if keys and records:
        raise BancError(f"`{next(iter(keys))}` can be given once only to a table, whose rows are all objects.")
    return [Entry(f"{unit} {number}", record) for number, record in records.items()]


def _build(
    entries: list[Entry], documents: Documents, find_rule: RuleFinder, origin: dict[str, Any]
) -> tuple[list[Question], list[tuple[str, str]]]:
    """The questions, and each fault with where it is."""
    questions, all_faults = [], []
    first_place: dict[tuple[str, str | None], str] = {}
    month_first = month_first_date((each.values.get("attendu") for each in entries if type(each.values) is dict), ())
    for place, written, traits in entries:
        if not isinstance(written, Question | Mapping):
            not_an_object = f"a question is an object, {{…}}, with {', '.join(REQUIRED_KEYS)}."
            all_faults.append((place, str(written) if isinstance(written, BancError) else not_an_object))
            continue
        ready = written if isinstance(written, Question) else None
        keys = written.as_dict() if isinstance(written, Question) else written
        question, faults = validated(keys, find_rule, month_first=month_first, **origin, **traits, place=place)
        has_id = question.id_stated and question.id != NO_ID
        if has_id and (first := first_place.setdefault((question.id, (ready or question).prompt), place)) != place:
            faults.append(f"this id is repeated from {first}: give each question its own.")
        try:
            is_whole = ready and (ready.document_text or ready.images or not ready.document)
            questions.append(ready if ready and is_whole else documents.attach(ready or question))
        except BancError as error:
            faults.append(f"`document`: {error}")
        all_faults += [(f"{question.id[:40]} ({place})" if has_id else place, fault) for fault in faults]
    return questions, list(dict.fromkeys(all_faults))  # each wording meets the faults of its rows again


def _summary(faults: list[tuple[str, str]]) -> list[str]:
    """Many faults that differ only by their values read as one."""
    kinds = defaultdict(list)
    for where, fault in faults:
        kinds[re.sub(r"""(?<!key )(?<!column )('[^']*'|"[^"]*")|\d[\d ,./-]*""", "", fault)].append((where, fault))
    lines = []
    for alike in kinds.values():
        if len(alike) <= MAX_ALIKE_SHOWN:
            lines += [f"- {where}: {fault}" for where, fault in alike]
        else:
            (where, fault), *others = alike
            lines.append(f"- {where}: {fault} Likewise in {listed(where for where, _ in others)}.")
    hidden = len(lines) - MAX_FAULTS_SHOWN
    return lines[:MAX_FAULTS_SHOWN] + [f"… and {hidden:,} more."] * (hidden > 0)


def read_answers(path: Path) -> dict[str, dict[str, Any]]:
    """The rows of a file of answers, by id: each a `reponse`, a `latency_s`, a `cost` and a `currency`."""
    sheet, answers = read_sheet(path, {"id", "reponse"}), {}
    titles = [folded(title) for title in sheet.titles]
    if any(titles.count(title) != 1 for title in ("id", "reponse")):
        raise BancError(f"it needs one column `id` and one `reponse`, and has {', '.join(sheet.titles)}.")
    for number, row in sheet.rows.items():
        cells = {title: cell for title, cell in zip(titles, row, strict=False) if cell is not None}
        try:
            if number in sheet.faults:
                raise BancError(sheet.faults[number])
            if "id" not in cells or (id_ := read_cell(cells["id"], "text")) in answers:
                raise BancError("its id is empty or was given above: give each question one row.")
            if "cost" in cells and "currency" not in cells:
                raise BancError("a `cost` needs its `currency`, such as EUR, in a column of that name.")
            answers[id_] = {title: _declared(cells, title) for title in ("latency_s", "cost")} | {
                "reponse": cell_text(cells.get("reponse", "")),
                "currency": cell_text(cells["currency"]).upper() if "cost" in cells else None,
            }
        except BancError as error:
            raise BancError(f"row {number}: {error}") from None
    return answers


def _declared(cells: dict[str, Any], title: str) -> float | None:
    if title not in cells:
        return None
    cell = getattr(cells[title], "number", cells[title])  # however a workbook rounds it on screen
    with suppress(ValueError):  # 1.234 s has no thousands
        cell = float(cell.replace(",", ".")) if isinstance(cell, str) else cell
    check_number(title, cell, 0)
    return float(cell)
