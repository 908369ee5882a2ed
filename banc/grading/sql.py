"""`sql`: the answer's query returns the same rows as the reference."""

import hashlib
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import islice, pairwise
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
_UP_TO_A_COMMENT = r"(?:(?!--|/\*)[^\n])"
_SENTENCE = rf"{_UP_TO_A_COMMENT}*[.:!] ?\r?$|(?-i:(?<=\n\n)[A-Z][a-zé']+ [a-zé])"
_QUERY_START = rf"(?:^[ \t]*+|(?<=: )|\b(?=(?-i:SELECT|WITH)))(?={_STATEMENT})(?!{_UP_TO_A_COMMENT}{{0,200}}:\r?$)"
# Outside a fence, a query ends at its semicolon or at the first line that reads as a sentence.
_UNFENCED = re.compile(
    rf"(?<=`){_STATEMENT}[^`]*+|{_QUERY_START}(?:{_QUOTED}|;\s*+(?={_STATEMENT})|[^;\n]|\n(?!{_SENTENCE}))*+",
    re.I | re.M,
)
# A query, then its error: a function or a sorted aggregate that SQLite has had only since 3.45.
_TOO_RECENT = re.compile(
    r'function: (?:timediff|unhex|jsonb)|(?:concat|agg|array)\s*\((?:[^()]|\([^()]*\))*\border\s+by.*near "order"',
    re.I | re.S,
)
_LONG_DECIMAL = re.compile(r"(?<![\d.])(?=[\d.]{17})\d{1,15}\.\d{1,21}(?!\d)")
_SCHEMA = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def open_database(path: Path) -> Database:
    """Check a SQLite file or a .sql script, and return it with its digest."""
    journal = Path(f"{path}-wal")  # the latest changes may still lie there
    parts = [path, journal] if journal.exists() else [path]
    return _opened(path, tuple((part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts))


@lru_cache(maxsize=256)  # a run loads its questions several times, and a large base takes seconds to read
def _opened(path: Path, parts: tuple[tuple[Path, int, int], ...]) -> Database:
    is_script = not _is_sqlite(path)
    if is_script and path.suffix.lower() != ".sql":
        raise BancError(f"{path.name} is neither a SQLite file nor a .sql script: export the tables as one of these.")
    limit_mb = MAX_SCRIPT_MB if is_script else MAX_FILE_MB
    if sum(size for _part, size, _time in parts) > limit_mb * 10**6:
        raise BancError(f"{path.name} is over the limit of {limit_mb} MB: keep only the rows that you need.")
    digests = []
    for part, size, _time in parts:
        if size:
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
    rows = _run_exactly(base, database, _SCHEMA)
    if isinstance(rows, str):
        raise BancError(f"{base if database else '`base`'} fails in SQLite ({excerpt(rows, 120)}); correct it.")
    return "\n".join(f"{statement};" for (statement,) in rows)


def _run_exactly(base: str, database: Database | None, query: str) -> Rows | str:
    """Return the rows of a query, or its error."""

    def source() -> str | Path:
        if database is None or database.path is None:
            return base
        return database.path if _is_sqlite(database.path) else read_text(database.path)

    return sql_worker.run(database.digest if database else base, source, query)


def _run(base: str, database: Database | None, query: str) -> Rows | str:
    """Return the rows of a query as they are compared, or its error."""
    rows = _run_exactly(base, database, query)
    return rows if isinstance(rows, str) else [tuple(map(_without_noise, row)) for row in rows]


_run_reference = lru_cache(maxsize=64)(_run)  # each model's answer is compared with the same rows


def _without_noise(cell: Any) -> Any:
    """Drop the last digits of a float, which depend on the order of a sum's terms."""
    if isinstance(cell, str):  # in a text, SQLite writes a float with 15 digits, or with 17 in its recent versions
        return _LONG_DECIMAL.sub(lambda found: str(float(f"{float(found[0]):.15g}")), cell)
    return float(f"{round(cell, 8):.13g}") if isinstance(cell, float) else cell


def _base(question: Question) -> tuple[str, Database | None]:
    """Return the data that a question is asked on. A run's copy of the questions does not hold a database file."""
    database = question.database
    if database and not (database.path and database.path.exists()):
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
    for query in ("SELECT 0", "SELECT 1", "SELECT NULL", unfiltered):
        if query != question.attendu and _grade(question, query).ok:
            yield Finding("A trivial query passes; add rows to `base` that it gets wrong", excerpt(query, 60))
            return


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
    if isinstance(rows, str):
        return failure(_explained(rows), doubtful=not is_clear or _tie_groups(question, expected) is None)
    value, difference = _digest(rows), _difference(question, expected, rows)
    if difference:
        is_tie_cut = _tie_groups(question, expected) is None
        return failure(difference, doubtful=not is_clear or is_tie_cut, value=value)
    if rows and len(rows[0]) > len(expected[0]):  # she may or may not mind the extra column
        return failure(_column_counts(expected, rows), doubtful=True, value=value)
    is_bare = query.rstrip("; \n") == answer.rstrip("; \n")
    reason = _("The query returns the same rows as the reference.")
    return Verdict(True, format_ok=is_bare, doubtful=not is_clear, reason=reason, value=value)


def _queries(answer: str) -> list[str]:
    blocks = [json.loads(text, strict=False) for text in _IN_JSON.findall(answer)] or _TAGGED.findall(answer)
    blocks = blocks or [block for block in _FENCED.findall(answer) if re.search(_STATEMENT, block, re.I)]
    # A block that only sets up example tables is no query.
    queries = [block for block in blocks if re.search(r"\bselect\b", block, re.I)] or blocks
    return [_without_closing_marks(query.strip()) for query in queries or _UNFENCED.findall(answer)]


def _without_closing_marks(query: str) -> str:
    """Take off the full stop or the bold that closes the sentence around a query. A comment keeps its own."""
    ends_in_a_comment = any(each[0][:2] == "--" and each.end() == len(query) for each in re.finditer(_QUOTED, query))
    return query if ends_in_a_comment else query.removesuffix(".").removesuffix("**")


def _explained(error: str) -> str:
    message = next(message for cause, message in ERRORS.items() if cause in error)
    name = error.removesuffix(": syntax error").removeprefix("near ").split(": ")[-1]
    return _(message, name=excerpt(name), error=excerpt(error, 100))


def _column_counts(expected: Rows, rows: Rows) -> str:
    return ngettext(
        "The query returns {count} column, and the reference {expected}.",
        "The query returns {count} columns, and the reference {expected}.",
        len(rows[0]),
        expected=len(expected[0]),
    )


def _difference(question: Question, expected: Rows, rows: Rows) -> str | None:
    """Say why no choice of these columns gives the expected rows, if none does."""
    if len(rows) != len(expected):
        return ngettext(
            "The query returns {count} row, and the reference {expected}.",
            "The query returns {count} rows, and the reference {expected}.",
            len(rows),
            expected=len(expected),
        )
    arrangements = _arrangements(question, rows, expected)
    if not arrangements and len(rows[0]) != len(expected[0]):
        return _column_counts(expected, rows)
    if not arrangements:
        # A reason goes into files that get shared, and a database file may hold anyone's data.
        extra = "(…)" if question.database else next(iter(Counter(rows) - Counter(expected)))
        return _("The query returns {row}, which the reference does not.", row=excerpt(extra, 60))
    if expected in arrangements:
        return None
    groups = _tie_groups(question, expected)
    if groups is None:  # only the reference's own order is known to be right
        groups = [slice(index, index + 1) for index in range(len(rows))]
    if any(all(_are_same(question, expected[group], each[group]) for group in groups) for each in arrangements):
        return None
    return _("The query returns the right rows in the wrong order.")


def _arrangements(question: Question, rows: Rows, expected: Rows) -> list[Rows]:
    """Return the rows, in each choice and order of their columns that makes them the expected ones."""
    if rows == expected:
        return [rows]

    def arranged(order: tuple[int, ...]) -> Rows:
        return [tuple(row[column] for column in order) for row in rows]

    orders: list[tuple[int, ...]] = [()]
    for count in range(1, len(expected[0]) + 1):  # one more expected column is matched at each turn
        wanted = [row[:count] for row in expected]
        longer = ((*order, column) for order in orders for column in range(len(rows[0])) if column not in order)
        fitting = (order for order in longer if _are_same(question, wanted, arranged(order)))
        orders = list(islice(fitting, MAX_COLUMN_ORDERS))
    return list(map(arranged, orders))


def _are_same(question: Question, expected: Rows, rows: Rows) -> bool:
    """Compare rows in any order, and their numbers as in an object."""

    def rank(row: tuple[Any, ...]) -> tuple[Any, ...]:
        numbers = list(filter(is_number, row))
        return repr([0 if is_number(cell) else cell for cell in row]), [round(each, 2) for each in numbers], numbers

    def is_same(wanted: Any, found: Any) -> bool:
        if wanted == found:
            return True
        return (
            is_number(wanted) and is_number(found) and is_same_number(wanted, Decimal(str(found)), question.tolerance)
        )

    pairs = zip(sorted(expected, key=rank), sorted(rows, key=rank), strict=True)
    return all(all(map(is_same, wanted_row, row)) for wanted_row, row in pairs)


def _digest(rows: Rows) -> str:
    """Return the same text for the same rows and columns, in any order."""
    cells = ([repr(round(cell + 0.0, 2) if is_number(cell) else cell) for cell in row] for row in rows)  # 0.0, not -0.0
    return f"{len(rows)} × #{digest(sorted(map(sorted, cells)))[:8]}"


def _tie_groups(question: Question, rows: Rows) -> list[slice] | None:
    """Return the stretches of rows that the reference leaves in any order, or None if its LIMIT cuts through one."""
    query, end = question.attendu, _order_by_end(question.attendu)
    if end is None or not rows:
        return [slice(None)]

    def with_ties_broken(way: str) -> Rows | str:
        keys = "".join(f", {column + 1} {way}" for column in range(len(rows[0])))
        return _run_reference(*_base(question), f"{query[:end]}\n{keys} {query[end:]}")

    up, down = with_ties_broken("ASC"), with_ties_broken("DESC")
    if isinstance(up, str) or isinstance(down, str) or Counter(up) != Counter(down):
        return None
    edges = [0]
    surplus: Counter[str] = Counter()  # how many more times each row has come in `up` than in `down`
    for count, (one, other) in enumerate(zip(up, down, strict=True), 1):
        for row, change in ((repr(one), 1), (repr(other), -1)):
            surplus[row] += change
            if not surplus[row]:
                del surplus[row]
        if not surplus:  # both have held the same rows so far: a group ends here
            edges.append(count)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _order_by_end(query: str) -> int | None:
    """Find where the outermost ORDER BY of a query ends, if it has one."""
    depth, is_ordered = 0, False
    for token in re.finditer(rf"{_QUOTED}|[();]|\w+", query):
        word = token[0].lower()
        if word == "(":
            depth += 1
        elif word == ")":
            depth -= 1
        elif depth == 0 and word == "order":
            is_ordered = True
        elif depth == 0 and word in ("limit", ";") and is_ordered:
            return token.start()
    return len(query) if is_ordered else None


SQL = Rule(
    expects="text",
    faults=_faults,
    grade=_grade,
    check_gradable=_base,
    reference=as_json,
    keys={"base": "text", "tolerance": "number"},
    findings=_findings,
)
