"""Every expected value that can be computed is computed again, without the package."""

import json
import re
import sqlite3
from collections import Counter, namedtuple
from contextlib import closing
from datetime import date

import pytest

from tests.sets.answers import donnees, echeances, extraction, politiques, sql, starter, tri, tva
from tests.sets.shipped import QUESTIONS

ANSWERS = {
    name.replace("_", "-"): function
    for module in (starter, tva, echeances, extraction, tri, politiques, donnees, sql)
    for name, function in vars(module).items()
    if re.fullmatch(r"[a-z]+_?\d\d", name)
}
# These turn on understanding a text: there is nothing to compute.
READING_ONLY = {
    *(f"q{n:02}" for n in (5, 6, 7, 8, 9)),
    *(f"extraction-{n:02}" for n in (6, 7, 11, 13)),
    *(f"tri-{n:02}" for n in (1, 2, 6, 9, 10, 11, 12, 15)),
}
QUERIES = [name for name, question in QUESTIONS.items() if question["type"] == "sql"]


def test_every_question_is_recomputed_or_declared_a_matter_of_reading():
    assert ANSWERS.keys() == QUESTIONS.keys() - READING_ONLY


@pytest.mark.parametrize("name", [name for name in ANSWERS if name not in QUERIES])
def test_the_expected_value_is_the_computed_one(name):
    question, answer = QUESTIONS[name], ANSWERS[name]()
    if question["type"] == "regex":
        assert re.fullmatch(question["attendu"], answer)
    elif question["type"] == "contient":
        assert question["attendu"] == [answer]
    else:
        as_json = json.dumps(answer, default=lambda value: str(value) if isinstance(value, date) else float(value))
        assert question["attendu"] == json.loads(as_json)


@pytest.mark.parametrize("name", QUERIES)
def test_the_reference_query_returns_the_computed_rows_even_with_any_row_removed(name):
    question = QUESTIONS[name]
    arranged = list if "Trie par" in question["question"] else Counter
    with closing(sqlite3.connect(":memory:")) as base:
        base.executescript(question["base"])
        sizes = {table: len(rows) for table, rows in read_tables(base).items()}
        removals = [
            f"DELETE FROM {table} WHERE rowid = (SELECT rowid FROM {table} LIMIT 1 OFFSET {n})"
            for table, size in sizes.items()
            for n in range(size)
        ]
        for change in ["", *removals]:
            base.execute(change)
            assert arranged(base.execute(question["attendu"])) == arranged(ANSWERS[name](**read_tables(base))), change
            base.rollback()


@pytest.mark.parametrize("name", QUERIES)
def test_the_wrong_queries_run_and_are_wrong_by_their_rows(name):
    question = QUESTIONS[name]
    with closing(sqlite3.connect(":memory:")) as base:
        base.executescript(question["base"])
        right = base.execute(question["attendu"]).fetchall()
        assert right not in [base.execute(query).fetchall() for query in question["exemples"]["faux"]]


def read_tables(base):
    tables = {}
    for (name,) in base.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
        cursor = base.execute(f"SELECT * FROM {name}")
        tables[name] = list(map(namedtuple(name, [column[0] for column in cursor.description])._make, cursor))
    return tables
