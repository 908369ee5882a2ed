"""`sql`: the answer's query returns the same rows as the reference."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, islice

from banc.errors import BancError
from banc.files import digest
from banc.grading.database import database_schema, run_query
from banc.grading.reading.passages import final_block, own_answer
from banc.grading.rule import Finding, Rule, Verdict, excerpt, failure, is_text
from banc.grading.sql_worker import Rows
from banc.grading.typography import typed
from banc.language import N_, _, ngettext
from banc.question import Question

MAX_COLUMN_ORDERS = 24  # columns that hold the same values could be matched in very many ways
# The worker's own errors; the others are SQLite's.
STOPPED = {
    "interrupted": N_("The query runs past the time limit."),
    "out of memory": N_("The query runs past the memory limit."),
    "too many rows": N_("The query returns too many rows."),
    "not authorized": N_("The query does more than read."),
    "not a query": N_("The answer holds no query."),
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
_run_reference = lru_cache(maxsize=64)(run_query)


def faults(question: Question) -> Iterator[str]:
    if not is_text(question.attendu):
        yield "`attendu` must be a text: write the reference query"
    if not is_text(question.base):
        yield "`base` must be a text: give the SQL that creates and fills the tables"


def findings(question: Question) -> Iterator[Finding]:
    if not reference_rows(question):
        message = "The reference query returns no row, as many wrong ones do; add matching rows to `base`"
        yield Finding(message, is_fault=True)
    tables = re.findall(r'CREATE TABLE ("[^"]+"|[^\s(]+)', database_schema(question.base or "", question.database))
    trivial = ["SELECT 0", "SELECT 1", "SELECT NULL", *(f"SELECT * FROM {table}" for table in tables)]
    unfiltered = re.sub(r"(?is)\bwhere\b.*?(?=\bgroup\s+by\b|\border\s+by\b|\blimit\b|$)", "", question.attendu)
    if unfiltered != question.attendu:
        trivial.append(unfiltered)
    if query := next((query for query in trivial if grade(question, query).ok), ""):
        yield Finding("A trivial query passes; add rows to `base` that it gets wrong", excerpt(query, 60))


def reference_rows(question: Question) -> Rows:
    """What the reference query returns."""
    rows = _run_reference(question.base or "", question.database, question.attendu)
    if isinstance(rows, str):
        culprit = (
            "`base`"
            if isinstance(run_query(question.base or "", question.database, "SELECT 1"), str)
            else "the query in `attendu`"
        )
        raise BancError(f"Question {question.id}: {culprit} fails in SQLite ({excerpt(rows, 120)}); correct it.")
    return list(rows)


def grade(question: Question, answer: str) -> Verdict:
    expected, text = _rounded(reference_rows(question)), own_answer(question.question, answer, _queries)
    queries = _queries(text)
    if not queries:
        return failure(_("The answer holds no query."))
    query, is_clear = final_block(question.question, text, queries)
    rows = run_query(question.base or "", question.database, query)
    if isinstance(rows, str) and typed(query) != query:  # curly quotes, or no-break spaces
        rows = run_query(question.base or "", question.database, typed(query))
    if isinstance(rows, str) and sqlite3.sqlite_version_info < (3, 45) and _needs_a_newer_sqlite(query, rows):
        raise BancError(
            f"Question {question.id}: the answer's query needs a newer SQLite than {sqlite3.sqlite_version} "
            f"({excerpt(rows)}); grade this run with a more recent Python."
        )
    difference = _difference(question, expected, rows)
    others = (
        []
        if is_clear
        else [run_query(question.base or "", question.database, other) for other in queries[:3] if other != query]
    )
    doubtful = any(bool(_difference(question, expected, other)) != bool(difference) for other in others)
    value = None if isinstance(rows, str) else _digest(rows)
    if difference:
        return failure(difference, doubtful=doubtful or _tie_groups(question, expected) is None, value=value)
    bare = query.rstrip("; \n") == answer.rstrip("; \n")
    return Verdict(True, True, bare, doubtful, _("The query returns the same rows as the reference."), value)


def _queries(answer: str) -> list[str]:
    blocks = [json.loads(text, strict=False) for text in _IN_JSON.findall(answer)] or _TAGGED.findall(answer)
    blocks = blocks or [block for block in _FENCED.findall(answer) if re.search(_STATEMENT, block, re.I)]
    # A block that only sets up example tables is no query.
    queries = [block for block in blocks if re.search(r"\bselect\b", block, re.I)] or blocks
    if not queries:
        queries = [query.strip().removesuffix(".").removesuffix("**") for query in _UNFENCED.findall(answer)]
    return [query.strip() for query in queries]


def _needs_a_newer_sqlite(query: str, error: str) -> bool:
    sorts_an_aggregate = re.search(r"(?i)(?:concat|agg|array)\s*\((?:[^()]|\([^()]*\))*\border\s+by", query)
    return bool(
        re.search(r"(?i)function: (?:timediff|unhex|jsonb)", error) or (sorts_an_aggregate and "order" in error.lower())
    )


def _difference(question: Question, expected: Rows, rows: Rows | str) -> str | None:
    if isinstance(rows, str):
        return _(STOPPED.get(rows, N_("The query fails: {error}.")), error=excerpt(rows, 100).rstrip("."))
    rows = _rounded(rows)
    if len(rows) != len(expected):
        return ngettext(
            "The query returns {count} row, and the reference {expected}.",
            "The query returns {count} rows, and the reference {expected}.",
            len(rows),
            expected=len(expected),
        )
    arrangements = _arrangements(rows, expected)
    if not arrangements:
        extra = next(iter(Counter(rows) - Counter(expected)))
        return _("The query returns {row}, which the reference does not.", row=excerpt(extra, 60))
    groups = [] if expected in arrangements else _tie_groups(question, expected)
    for arranged in arrangements if groups is not None else ():
        if all(Counter(arranged[group]) == Counter(expected[group]) for group in groups or ()):
            return None
    return _("The query returns the right rows in the wrong order.")


def _arrangements(rows: Rows, expected: Rows) -> list[Rows]:
    """The rows, in each order of their columns that makes them the expected ones."""
    if rows == expected:
        return [rows]
    width = len(expected[0])
    orders: list[tuple[int, ...]] = [()] if len(rows[0]) == width else []
    for count in range(1, width + 1):
        wanted = Counter(row[:count] for row in expected)
        longer = ((*order, column) for order in orders for column in range(width) if column not in order)
        fitting = (order for order in longer if Counter(tuple(row[i] for i in order) for row in rows) == wanted)
        orders = list(islice(fitting, MAX_COLUMN_ORDERS))
    return [[tuple(row[i] for i in order) for row in rows] for order in orders]


def _digest(rows: Rows) -> str:
    """The same text for the same rows and columns, in any order."""
    cells = ([repr(int(v) if isinstance(v, float) and v.is_integer() else v) for v in row] for row in _rounded(rows))
    return f"{len(rows)} × #{digest(sorted(map(sorted, cells)))[:8]}"


def _rounded(rows: Rows) -> Rows:
    """Without the noise that a float sum owes to the order of its terms."""
    return [tuple(float(f"{round(v, 8):.13g}") if isinstance(v, float) else v for v in row) for row in rows]


def _tie_groups(question: Question, rows: Rows) -> list[slice] | None:
    """The stretches of rows that the reference leaves in any order; None if its LIMIT cuts through one."""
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
    up, down = (
        _run_reference(question.base or "", question.database, f"{query[:end]}\n{keys} {query[end:]}")
        for keys in tie_breaks
    )
    if isinstance(up, str) or isinstance(down, str) or Counter(up) != Counter(down):
        return None
    balances = accumulate(hash(repr(one)) - hash(repr(other)) for one, other in zip(up, down, strict=True))
    edges = [0, *(index for index, balance in enumerate(balances, 1) if balance == 0)]
    return list(map(slice, edges, edges[1:]))


RULE = Rule("text", faults, grade, lambda question: str(question.attendu), {"base": "text"}, findings)
