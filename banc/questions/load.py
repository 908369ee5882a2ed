"""Questions from a file, a table of banc.toml, a DataFrame or a list, with every fault reported at once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from banc.errors import BancError, check_number, suggestion
from banc.files import PathLike, read_text
from banc.grading.dates import month_first_date
from banc.grading.registry import rule_for
from banc.grading.rule import is_text_list
from banc.grading.validation import (
    NO_ID,
    RuleFinder,
    folded,
    key_kinds,
    known_rule,
    validated,
    with_schemas,
)
from banc.message import listed
from banc.project import Project, find_project
from banc.question import REQUIRED_KEYS, Question
from banc.questions.cells import cell_text, parse_json, read_cell
from banc.questions.columns import BASE, CHOICES, holes_in, needed_keys
from banc.questions.documents import Documents
from banc.questions.spreadsheet import (
    MAX_FILE_MB,
    Sheet,
    Wanted,
    check_count,
    csv_sheet,
    frame_sheet,
    records_sheet,
)
from banc.questions.table import Entry, Table

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "PathLike | pd.DataFrame | Sequence[Question | Mapping[str, Any]] | None"
MAX_FAULTS_SHOWN = 50
_WORKBOOKS = (".xlsx", ".xlsm")
_FINAL_NUMBER = re.compile(r"\n#### (-?\d[\d,]*(\.\d+)?)\s*$")  # after GSM8K's working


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
    return _load(project, source, table, keys, partial(known_rule, project))


def reload_questions(project: Project, file: Path, table: str | None) -> list[Question]:
    """Read the questions of a run that is being opened, where a type that this project lacks is no fault."""
    keys = _table(project, table)[1] if table else {}
    return _load(project, file, table, keys, partial(rule_for, project=project))


def default_file(project: Project) -> str:
    """Name the question file that is read when none is given."""
    names = ["questions.json", "questions.xlsx", "questions.csv"]
    return next((name for name in names if project.resolve(name).exists()), names[0])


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
    documents, find_rule = Documents(path.parent if path else project.folder), cache(find_rule)
    name = project.shown(path) if path else "The question list"
    name += f" (the table `{table}` of banc.toml)" if table else ""
    keys = {key: value for key, value in keys.items() if value is not None and not key.startswith("_")}
    try:
        wanted = _wanted(keys)
        content = _read_file(path, keys, wanted) if path else _read_list(source, keys)
        entries = Table(content, keys, find_rule, documents).entries() if isinstance(content, Sheet) else content
    except BancError as error:
        raise BancError(f"{name}: {str(error).removeprefix(f'{path and path.name} ')}") from None
    if not entries:
        raise BancError(f"{name} holds no question: add one, with {', '.join(REQUIRED_KEYS)}.")
    questions, faults = _build(entries, documents, find_rule, {"source": path, "table": table})
    if faults:
        raise BancError(f"{name} has {len(faults):,} fault{'s' * (len(faults) > 1)}:{_summary(faults)}")
    return with_schemas(questions)


def _wanted(keys: dict[str, Any]) -> Wanted:
    """Take `titles` and `sheet` out of a table's keys, and check the others."""
    known = [*key_kinds(), "titles", "sheet"]
    if unknown := [key for key in keys if key not in known]:
        raise BancError(f"unknown key {unknown[0]!r}: {suggestion(unknown[0], known)}")
    if "titles" in keys and not is_text_list(keys["titles"]):
        raise BancError('`titles` must list the title of each column, as in ["question", "attendu"].')
    titles, sheet = keys.pop("titles", ()), str(keys.pop("sheet", ""))
    return Wanted({*map(folded, holes_in(keys)), *needed_keys(keys)} - {CHOICES, BASE}, titles, sheet)


def _read_sheet(path: Path, wanted: Wanted) -> Sheet:
    if path.suffix.lower() not in _WORKBOOKS:
        return csv_sheet(path, wanted)
    from banc.questions.workbook import workbook_sheet  # importing openpyxl takes longer than loading most files

    return workbook_sheet(path, wanted)


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise BancError(f"it is over the limit of {MAX_FILE_MB} MB: split it, or move long texts to a `document`.")


def _read_file(path: Path, keys: dict[str, Any], wanted: Wanted) -> Sheet | list[Entry]:
    if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on an overlong name
        raise BancError(
            "no such file. Give the path of a question file or the name of a table of banc.toml, "
            "or run `banc init` to get a starter set."
        )
    _check_size(path)
    suffix = path.suffix.lower()
    if suffix in (*_WORKBOOKS, ".csv", ".tsv", ".txt"):  # Excel gives .txt to what it saves with tabs
        return _read_sheet(path, wanted)
    if suffix not in (".json", ".jsonl", ".ndjson", ""):
        raise BancError(f"{suffix} files are not read: save it as .xlsx, .csv or .json.")
    text = read_text(path)
    if suffix in (".jsonl", ".ndjson") or re.match(r"\s*(\Z|\{.*\}\s*\n\{)", text):
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        return _read_records({number: parse_json(line, number) for number, line in lines.items()}, "line", keys)
    return _read_list(parse_json(text), keys)


def _read_list(items: Any, keys: dict[str, Any]) -> Sheet | list[Entry]:
    if hasattr(items, "itertuples"):  # a DataFrame, told without importing pandas
        return frame_sheet(items)
    if isinstance(items, Mapping) and "attendu" not in items:  # the one list of objects that it holds
        lists = [value for value in items.values() if isinstance(value, list) and dict in map(type, value)]
        items = lists[0] if len(lists) == 1 else None
    if not isinstance(items, list | tuple):
        raise BancError("the questions must be one list, as in [{…}, {…}], even when there is only one.")
    return _read_records(dict(enumerate(items, 1)), "item", keys)


def _read_records(records: dict[int, Any], unit: str, keys: dict[str, Any]) -> Sheet | list[Entry]:
    """Take whole questions as they are written. Anything less is a table, which may have columns of its own."""
    check_count(len(records))
    are_rows = bool(records) and all(isinstance(record, Mapping) for record in records.values())
    if are_rows and (keys or not any(record.keys() >= set(REQUIRED_KEYS) for record in records.values())):
        return records_sheet({number: _plain_record(record) for number, record in records.items()}, unit)
    if keys and records:
        raise BancError(f"`{next(iter(keys))}` can be given once only to a table, whose rows are all objects.")
    return [(f"{unit} {number}", record, {}) for number, record in records.items()]


def _plain_record(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """Rewrite a case of a public benchmark as a row, with its text and its bare answer."""
    row = dict(record)
    if final := _FINAL_NUMBER.search(str(row.get("answer"))):
        row["answer"] = float(final[1].replace(",", ""))
    if "answer_number" in row:  # MGSM
        row["answer"] = row.pop("answer_number")
    if isinstance(scores := row.get("target_scores"), dict) and isinstance(row.get("input"), str):  # BIG-bench
        row["target"] = [label for label, score in row.pop("target_scores").items() if score == 1]
        row["choix"] = sorted(scores)  # the right one is often written first
        row["input"] += "\n\n" + "\n".join(f"- {label}" for label in row["choix"])
    if turns := _turns(row.get("input")):  # OpenAI's evals
        row["input"], row["historique"] = turns[-1], turns[:-1] or None
    return row


def _turns(messages: Any) -> list[str]:
    """Give messages as texts that alternate from the user's. A system message opens the first."""
    turns = [""]
    for message in messages if isinstance(messages, list) else []:
        if not (isinstance(message, dict) and isinstance(message.get("content"), str)):
            return []
        if (message.get("role") == "assistant" or message.get("name") == "example_assistant") == len(turns) % 2:
            turns.append("")
        turns[-1] = f"{turns[-1]}\n\n{message['content']}".strip()
    return turns if all(turns) else []


def _build(
    entries: list[Entry], documents: Documents, find_rule: RuleFinder, origin: dict[str, Any]
) -> tuple[list[Question], dict[tuple[str, str], None]]:
    """Give the questions, and each fault once with where it is: every wording meets the faults of its rows."""
    questions, all_faults = [], []
    first_place: dict[tuple[str, str | None], str] = {}
    month_first = month_first_date((keys.get("attendu") for _, keys, _ in entries if type(keys) is dict), ())
    for place, written, fields in entries:
        ready = written if isinstance(written, Question) else None
        if not (ready or isinstance(written, Mapping)):
            all_faults.append((place, str(written) if isinstance(written, BancError) else "it must be an object, {…}."))
            continue
        keys = ready.as_dict() if ready else written
        question, faults = validated(keys, find_rule, month_first=month_first, **origin, **fields, place=place)
        has_id = question.id_stated and question.id != NO_ID
        if has_id and (first := first_place.setdefault((question.id, (ready or question).prompt), place)) != place:
            faults.append(f"this id is repeated from {first}: give each question its own.")
        try:
            questions.append(documents.attach(ready or question))
        except BancError as error:
            faults.append(str(error))
        all_faults += [(f"{question.id[:40]} ({place})" if has_id else place, fault) for fault in faults]
    return questions, dict.fromkeys(all_faults)


def _summary(faults: Iterable[tuple[str, str]]) -> str:
    """Give a line to each kind of fault: those that differ only by their values are of one kind."""
    kinds = defaultdict(list)
    for where, fault in faults:
        kinds[re.sub(r"""(?<!key )(?<!column )('[^']*'|"[^"]*")|\d[\d ,./-]*""", "", fault)].append((where, fault))
    return "".join(
        f"\n- {where}: {fault}" + f" Likewise in {listed(where for where, _ in others)}." * bool(others)
        for (where, fault), *others in list(kinds.values())[:MAX_FAULTS_SHOWN]
    )


def read_answers(path: Path) -> dict[str, dict[str, Any]]:
    """Read the rows of a file of answers, by id: each a `reponse`, a `latency_s`, a `cost` and a `currency`."""
    _check_size(path)
    sheet, answers = _read_sheet(path, Wanted({"id", "reponse"})), {}
    titles = [folded(title) for title in sheet.titles]
    if any(titles.count(title) != 1 for title in ("id", "reponse")):
        raise BancError(f"it needs one column `id` and one `reponse`, and has {', '.join(sheet.titles)}.")
    for number, row in sheet.rows.items():
        cells = {titles[index]: cell for index, cell in row.items()}
        try:
            if "id" not in cells or (id_ := read_cell(cells["id"], "text")) in answers:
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
    cell = getattr(cells[title], "number", cells[title])  # however a workbook rounds it on screen
    with suppress(ValueError):  # 1.234 s has no thousands
        cell = float(cell.replace(",", ".")) if isinstance(cell, str) else cell
    check_number(title, cell, 0)
    return float(cell)
