"""`sql`: the answer's query returns the same rows as the reference."""

import hashlib
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.files import digest, read_text
from banc.grading import sql_worker
from banc.grading.commitment import final_block
from banc.grading.mentions import own_answer
from banc.grading.numbers import is_number, is_same_number
from banc.grading.objects import as_json
from banc.grading.rule import Finding, Rule, Verdict, excerpt, failure, is_text
from banc.grading.sql_worker import Rows
from banc.grading.typography import typed
from banc.message import _, ngettext
from banc.question import Database, Question

MAX_FILE_MB, MAX_SCRIPT_MB = 500, 100
MAX_COLUMN_ORDERS = 24  # columns that hold the same values could be matched in very many ways
# What the errors of the worker and of SQLite mean.
ERRORS = {  # messages
    "interrupted": "The query runs past the time limit.",
    "out of memory": "The query runs past the memory limit.",
    "too many rows": "The query returns too many rows.",
    "not authorized": "The query does more than read.",
    "not a query": "The answer holds no query.",
    "no such table": "The table {name} does not exist.",
    "no such column": "The column {name} does not exist.",
    "no such function": "SQLite has no function {name}.",
    "ambiguous column": "Several tables have a column {name}.",
    "syntax error": "The query has a syntax error near {name}.",
    "incomplete input": "The query is incomplete.",
    "one statement": "The answer holds more than one statement.",
    "": 'SQLite refuses the query: "{error}".',
}
_STATEMENT = (
    r"(?:select\b|values ?\(|with\s++(?:recursive\s++)?\S{1,60}?\s*+(?:\([^()]{0,200}\)\s*+)?as\b|insert\s++into"
    r"|update\s++\S++\s++set|delete\s++from|(?:create|drop|alter)\s++(?:table|view|index)|attach\b|pragma\b|vacuum\b)"
)
_QUOTED = r"""'[^']*+'?|"[^"]*+"?|`[^`]*+`?|\[[^\]]*+\]?|--[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"""
_TAGGED = re.compile(rf"(?:<\w[^<>\n]{{0,80}}>|\[SQL\])\s*+({_STATEMENT}.*?)(?:</\w+>|\[/SQL\]|\Z)", re.I | re.S)
_IN_JSON = re.compile(r'(?:\A|":\s*)("\s*(?:SELECT|select|WITH|with)\b(?:[^"\\]|\\["\\/nrt]|\\u[\da-fA-F]{4})*+")')
_FENCED = re.compile(r"```(?:(?!select|with)\w*+[ \r]*\n|sql(?:ite)? )?(.*?)(?:```|\Z)", re.I | re.S)
# Outside a fence, a query ends at its semicolon or at the first line that reads as a sentence.
_UNFENCED = re.compile(
    rf"(?<=`){_STATEMENT}[^`]*+|(?:^[ \t]*+|(?<=: )|\b(?=(?-i:SELECT|WITH)))(?={_STATEMENT})(?![^\n]{{0,200}}:\r?$)"
    rf"(?:{_QUOTED}|;\s*+(?={_STATEMENT})|[^;\n]|\n(?![^\n]*[.:!] ?\r?$|(?-i:(?<=\n\n)[A-Z][a-zé']+ [a-zé])))*+",
    re.I | re.M,
)
# A query, then its error: a function or a sorted aggregate that SQLite has had only since 3.45.
_TOO_RECENT = re.compile(
    r'function: (?:timediff|unhex|jsonb)|(?:concat|agg|array)\s*\((?:[^()]|\([^()]*\))*\border\s+by.*near "order"',
    re.I | re.S,
)
_SCHEMA = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def open_database(path: Path) -> Database:
    """Check a SQLite file or a .sql script, and return it with its digest. Each state of the file is read once."""
    parts = [path, *filter(Path.exists, [Path(f"{path}-wal")])]  # the latest changes may still lie in the second
    try:
        return _opened(path, tuple((part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts))
    except OSError as error:
        raise BancError(f"{path.name} cannot be read: {error.strerror}.") from None


@lru_cache(maxsize=256)
def _opened(path: Path, parts: tuple[tuple[Path, int, int], ...]) -> Database:
    is_script = not _is_sqlite(path)
    if is_script and path.suffix.lower() != ".sql":
        raise BancError(f"{path.name} is neither a SQLite file nor a .sql script: export the tables as one of these.")
    limit_mb = MAX_SCRIPT_MB if is_script else MAX_FILE_MB
    if sum(size for _part, size, _time in parts) > limit_mb * 10**6:
        raise BancError(f"{path.name} is over the limit of {limit_mb} MB: keep only the rows that you need.")
    digests = []
    for part in (part for part, size, _time in parts if size):
        with part.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    database = Database(digest(digests), path)
    if not database_schema(path.name, database):
        raise BancError(f"{path.name} holds no table: give the file that holds the data.")
    return database


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def database_schema(base: str, database: Database | None) -> str:
    """Return the CREATE statements of the base's tables and views, and none of its data."""
    rows = _run(base, database, _SCHEMA)
    if isinstance(rows, str):
        raise BancError(f"{base if database else '`base`'} fails in SQLite ({excerpt(rows, 120)}); correct it.")
    return "\n".join(f"{statement};" for (statement,) in rows)


def _run(base: str, database: Database | None, query: str) -> Rows | str:
    """Return the rows of a query, less the noise that a float sum owes to the order of its terms; or the error."""
    path = database and database.path
    rows = sql_worker.run(
        database.digest if database else base,
        lambda: base if not path else path if _is_sqlite(path) else read_text(path),
        query,
    )
    if isinstance(rows, str):
        return rows
    return [tuple(float(f"{round(v, 8):.13g}") if isinstance(v, float) else v for v in row) for row in rows]


_run_reference = lru_cache(maxsize=64)(_run)


def _base(question: Question) -> tuple[str, Database | None]:
    """Return the data that a question is asked on. A run's copy of the questions does not hold a database file."""
    if (database := question.database) and not (database.path and database.path.exists()):
        raise BancError(_("The database file {name} is not there, so the query cannot be run.", name=question.base))
    return question.base or "", database


def _faults(question: Question) -> Iterator[str]:
    if not is_text(question.attendu):
        yield "`attendu` must be a text: write the reference query"
    if not is_text(question.base):
        yield "`base` must be a text: name a SQLite file or a .sql script, or write the SQL that creates the tables"


def _findings(question: Question) -> Iterator[Finding]:
    if not reference_rows(question):
        message = "The reference query returns no row, as many wrong ones do; add matching rows to `base`"
        yield Finding(message, is_fault=True)
    unfiltered = re.sub(r"(?is)\bwhere\b.*?(?=\bgroup\s+by\b|\border\s+by\b|\blimit\b|$)", "", question.attendu)
    trivial = ("SELECT 0", "SELECT 1", "SELECT NULL", unfiltered)
    if query := next((each for each in trivial if each != question.attendu and _grade(question, each).ok), ""):
        yield Finding("A trivial query passes; add rows to `base` that it gets wrong", excerpt(query, 60))


def reference_rows(question: Question) -> Rows:
    """Return the rows of the reference query."""
    rows = _run_reference(*_base(question), question.attendu)
    if isinstance(rows, str):
        culprit = "`base`" if isinstance(_run(*_base(question), "SELECT 1"), str) else "the query in `attendu`"
        raise BancError(f"Question {question.id}: {culprit} fails in SQLite ({excerpt(rows, 120)}); correct it.")
    return rows


def _grade(question: Question, answer: str) -> Verdict:
    expected, text = reference_rows(question), own_answer(question.question, answer, _queries)
    queries = _queries(text)
    if not queries:
        return failure(_("The answer holds no query."))
    query, is_clear = final_block(question.question, text, queries)
    rows = _run(*_base(question), query)
    if isinstance(rows, str) and typed(query) != query:  # curly quotes, or no-break spaces
        rows = _run(*_base(question), typed(query))
    if isinstance(rows, str) and sqlite3.sqlite_version_info < (3, 45) and _TOO_RECENT.search(f"{query}\n{rows}"):
        raise BancError(
            f"Question {question.id}: the answer's query needs a newer SQLite than {sqlite3.sqlite_version} "
            f"({excerpt(rows)}); grade this run with a more recent Python."
        )
    difference = _difference(question, expected, rows)
    value = None if isinstance(rows, str) else _digest(rows)
    if difference:
        return failure(difference, doubtful=not is_clear or _tie_groups(question, expected) is None, value=value)
    bare = query.rstrip("; \n") == answer.rstrip("; \n")
    return Verdict(True, True, bare, not is_clear, _("The query returns the same rows as the reference."), value)


def _queries(answer: str) -> list[str]:
    blocks = [json.loads(text, strict=False) for text in _IN_JSON.findall(answer)] or _TAGGED.findall(answer)
    blocks = blocks or [block for block in _FENCED.findall(answer) if re.search(_STATEMENT, block, re.I)]
    # A block that only sets up example tables is no query.
    queries = [block for block in blocks if re.search(r"\bselect\b", block, re.I)] or blocks
    return [query.strip().removesuffix(".").removesuffix("**") for query in queries or _UNFENCED.findall(answer)]


def _difference(question: Question, expected: Rows, rows: Rows | str) -> str | None:
    if isinstance(rows, str):
        message = next(message for cause, message in ERRORS.items() if cause in rows)
        name = rows.removesuffix(": syntax error").removeprefix("near ").split(": ")[-1]
        return _(message, name=excerpt(name), error=excerpt(rows, 100))
    if len(rows) != len(expected):
        return ngettext(
            "The query returns {count} row, and the reference {expected}.",
            "The query returns {count} rows, and the reference {expected}.",
            len(rows),
            expected=len(expected),
        )
    arrangements = _arrangements(question, rows, expected)
    if not arrangements:
        # A reason goes into files that get shared, and a database file may hold anyone's data.
        extra = "(…)" if question.database else next(iter(Counter(rows) - Counter(expected)))
        return _("The query returns {row}, which the reference does not.", row=excerpt(extra, 60))
    groups = [] if expected in arrangements else _tie_groups(question, expected)
    if groups is None:  # only the reference's own order is known to be right
        groups = [slice(index, index + 1) for index in range(len(rows))]
    if any(all(_are_same(question, expected[group], each[group]) for group in groups) for each in arrangements):
        return None
    return _("The query returns the right rows in the wrong order.")


def _arrangements(question: Question, rows: Rows, expected: Rows) -> list[Rows]:
    """Return the rows, in each order of their columns that makes them the expected ones."""
    if rows == expected:
        return [rows]

    def arranged(order: tuple[int, ...]) -> Rows:
        return [tuple(row[column] for column in order) for row in rows]

    width = len(expected[0])
    orders: list[tuple[int, ...]] = [()] if len(rows[0]) == width else []
    for count in range(1, width + 1):
        wanted = [row[:count] for row in expected]
        longer = ((*order, column) for order in orders for column in range(width) if column not in order)
        orders = list(
            islice((each for each in longer if _are_same(question, wanted, arranged(each))), MAX_COLUMN_ORDERS)
        )
    return list(map(arranged, orders))


def _are_same(question: Question, expected: Rows, rows: Rows) -> bool:
    """Compare rows in any order, and their numbers as in an object."""

    def rank(row: tuple[Any, ...]) -> tuple[Any, ...]:
        numbers = list(filter(is_number, row))
        return repr([0 if is_number(cell) else cell for cell in row]), [round(each, 2) for each in numbers], numbers

    return all(
        one == other
        or (is_number(one) and is_number(other) and is_same_number(one, Decimal(str(other)), question.tolerance))
        for pair in zip(sorted(expected, key=rank), sorted(rows, key=rank), strict=True)
        for one, other in zip(*pair, strict=True)
    )


def _digest(rows: Rows) -> str:
    """Return the same text for the same rows and columns, in any order."""
    cells = ([repr(round(v + 0.0, 2) if is_number(v) else v) for v in row] for row in rows)
    return f"{len(rows)} × #{digest(sorted(map(sorted, cells)))[:8]}"


def _tie_groups(question: Question, rows: Rows) -> list[slice] | None:
    """Return the stretches of rows that the reference leaves in any order, or None if its LIMIT cuts through one."""
    query = question.attendu
    depth, ordered, end = 0, False, len(query)
    for token in re.finditer(rf"{_QUOTED}|[();]|\w+", query):
        word = token[0].lower()
        depth += (word == "(") - (word == ")")
        ordered |= depth == 0 and word == "order"
        if depth == 0 and word in ("limit", ";"):
            end = min(end, token.start())
    if not ordered or not rows:
        return [slice(None)]
    # Break the ties one way, then the other: a group ends wherever both results have held the same rows so far.
    tie_breaks = ("".join(f", {column + 1} {way}" for column in range(len(rows[0]))) for way in ("ASC", "DESC"))
    up, down = (_run_reference(*_base(question), f"{query[:end]}\n{keys} {query[end:]}") for keys in tie_breaks)
    if isinstance(up, str) or isinstance(down, str) or Counter(up) != Counter(down):
        return None
    balances = accumulate(hash(repr(one)) - hash(repr(other)) for one, other in zip(up, down, strict=True))
    edges = [0, *(index for index, balance in enumerate(balances, 1) if balance == 0)]
    return list(map(slice, edges, edges[1:]))


def _parts(question: Question) -> list[str]:
    _base(question)  # without the file, not even an empty answer is graded
    return []


SQL = Rule("text", _faults, _grade, as_json, {"base": "text", "tolerance": "number"}, _findings, parts=_parts)
