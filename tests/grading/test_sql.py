import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from banc.errors import BancError
from banc.grading import sql
from banc.grading.grader import grade, noter
from banc.grading.sql import SQL, database_schema, open_database, reference_rows
from banc.question import Database, Question

BASE = """CREATE TABLE t(id INTEGER PRIMARY KEY, client TEXT, montant REAL);
INSERT INTO t VALUES (1, 'A', 0.1), (2, 'B', 0.2), (3, 'B', 0.3), (4, 'C', 0.3)"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def question(reference="SELECT COUNT(*) FROM t", base=BASE):
    return Question("q1", "sql", "", "sql", reference, base=base)


@pytest.mark.parametrize(
    ("reference", "answer", "ok"),
    [
        ("SELECT id FROM t", "SELECT id FROM t ORDER BY id DESC", True),
        ("SELECT id FROM (SELECT id FROM t ORDER BY id)", "SELECT id FROM t ORDER BY id DESC", True),
        ("SELECT RANK() OVER (ORDER BY id) FROM t", "SELECT id FROM t ORDER BY id DESC", True),
        ("SELECT id FROM t WHERE client <> 'order by' -- order by", "SELECT id FROM t ORDER BY id DESC", True),
        ("SELECT id FROM t ORDER BY montant;", "SELECT id FROM t ORDER BY montant, id DESC", True),
        ("SELECT id FROM t ORDER BY montant -- croissant", "SELECT id FROM t ORDER BY client, id DESC", False),
        ("SELECT id FROM t ORDER BY montant DESC LIMIT 2", "SELECT 3 UNION ALL SELECT 4", True),
        ("SELECT id FROM t ORDER BY montant DESC LIMIT 2", "SELECT 4 UNION ALL SELECT 3", True),
        ("SELECT 1 UNION SELECT 2 ORDER BY 1", "SELECT 2 UNION ALL SELECT 1", False),
        ("SELECT client FROM t", "SELECT DISTINCT client FROM t", False),
        ("SELECT id, client FROM t", "SELECT client, id FROM t", True),
        ("SELECT id, client FROM t ORDER BY id", "SELECT client, id FROM t ORDER BY id DESC", False),
        ("SELECT id, 5 - id FROM t ORDER BY id", "SELECT 5 - id, id FROM t ORDER BY id", True),
        ("SELECT id, client FROM t", "SELECT client, 5 - id FROM t", False),
        ("SELECT id FROM t", "SELECT id, client FROM t", False),
        ("SELECT 1, 1, 2", "SELECT 1, 2, 2", False),
        ("SELECT 'if(0.3'", "SELECT concat('if(', 0.1 + 0.2)", True),
        ("SELECT '0.3 €'", "SELECT SUM(montant) || ' €' FROM t WHERE id < 3", True),
        ("SELECT 'moyenne 0.333333333333333'", "SELECT 'moyenne 0.33333333333333332'", True),
        ("SELECT '1.10'", "SELECT '1.1'", False),
        ("SELECT NULL", "SELECT concat_ws(NULL, 'a')", True),
        ("SELECT SUM(montant) FROM t WHERE id < 3", "SELECT 0.3", True),
        ("SELECT 1234567890.12", "SELECT 1234567890.13", False),
        ("SELECT 4", "SELECT 4.0", True),
        ("SELECT AVG(montant) * 11 FROM t", "SELECT ROUND(AVG(montant) * 11, 2) FROM t", True),
        ("SELECT ROUND(10 / 3.0, 2)", "SELECT 10 / 3.0", True),
        ("SELECT 10 / 3.0", "SELECT ROUND(10 / 3.0, 1)", False),
        ("SELECT 1.859", "SELECT 1.851", False),
        ("SELECT client, 10.0 / SUM(id) FROM t GROUP BY 1", "VALUES (2.5, 'C'), (10, 'A'), (2, 'B')", True),
        ("VALUES (1.231, 9), (1.234, 5)", "VALUES (1.23, 5), (1.23, 9)", True),
        ("SELECT id / 3.0 + 1 FROM t ORDER BY id", "SELECT ROUND(id / 3.0 + 1, 2) FROM t ORDER BY id DESC", False),
        ("SELECT 1e999", "SELECT 1", False),
        ("SELECT 1", "SELECT 1e999", False),
        ("SELECT 4", "SELECT '4'", False),
        ("SELECT 4", "SELECT value FROM json_each('[4]')", True),
    ],
)
def test_same_rows(reference, answer, ok):
    assert noter(question(reference), answer) == ok


@pytest.mark.parametrize(
    ("answer", "doubtful", "reason"),
    [
        ("SELECT montant, id, client FROM t ORDER BY id", True, "returns 3 columns, and the reference 2."),
        ("SELECT montant, id, 'A' FROM t ORDER BY id", False, "returns 3 columns, and the reference 2."),
        ("SELECT * FROM t ORDER BY id DESC", False, "wrong order"),
        ("SELECT * FROM t WHERE id > 1", False, "returns 3 rows, and the reference 4."),
        ("SELECT id FROM t", False, "returns 1 column, and the reference 2."),
    ],
)
def test_the_right_rows_with_an_extra_column_fail_as_doubtful(answer, doubtful, reason):
    verdict = grade(question("SELECT id, client FROM t ORDER BY id"), answer)
    assert (verdict.ok, verdict.doubtful) == (False, doubtful)
    assert reason in verdict.reason


@pytest.mark.parametrize(
    "query",
    [
        "SELECT COUNT(*)\n-- On garde le client B.\nFROM t\nWHERE client = 'B'",
        "SELECT COUNT(*) FROM t\nWHERE client = 'B' -- c'est le client B.",
        "SELECT COUNT(*) -- on compte :\nFROM t /* la table.\nEn entier. */\nWHERE client = 'B'",
    ],
)
def test_a_comment_does_not_end_a_bare_query(query):
    reference = question("SELECT 2")
    assert grade(reference, query).format_ok
    assert noter(reference, f"{query}\nElle compte les lignes.")


def test_a_limit_that_cuts_through_a_tie_is_doubtful():
    reference = question("SELECT id FROM t ORDER BY montant DESC LIMIT 1")
    failed = [verdict for verdict in (grade(reference, f"SELECT {id}") for id in (3, 4)) if not verdict.ok]
    assert [verdict.doubtful for verdict in failed] == [True]


@pytest.mark.parametrize(
    "answer",
    [
        "La requête est `SELECT COUNT(*) FROM t`, tout simplement.",
        "Voici : select count(*) from t; elle compte les lignes.",
        "To select the count, use SELECT COUNT(*) FROM t.",
        "Select them with this query:\nSELECT COUNT(*)\n\nFROM t\nC'est tout.",
        "**SELECT COUNT(*) FROM t**",
        "```sql SELECT COUNT(*) FROM t```",
        "```SELECT\nCOUNT(*) FROM t```",
        "```sql\n-- l'effectif\nSELECT COUNT(*) FROM t WHERE client <> ';';",
        "```sql\nCREATE TABLE t(id);\nINSERT INTO t VALUES (1);\n```\n```sql\nSELECT COUNT(*) FROM t\n```",
        "```sql\nSELECT COUNT(*) FROM t\n```\nPour le détail :\n```sql\nSELECT * FROM t\n```",
        "```sql\nSELECT * FROM t\n```\nPardon :\n```sql\nSELECT COUNT(*) FROM t\n```",
    ],
)
def test_the_query_is_found(answer):
    assert noter(question(), answer)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("DELETE FROM t", "more than read"),
        ("WITH x AS (SELECT 1) DELETE FROM t", "more than read"),
        ("PRAGMA hard_heap_limit = 1", "more than read"),
        ("ATTACH '{file}' AS other", "more than read"),
        ("VACUUM INTO '{file}'", "refuses"),
        ("SELECT load_extension('{file}')", "The query"),
        ("SELECT COUNT(*) FROM t; DROP TABLE t", "one statement"),
        ("SELECT zeroblob(1000000000)", "too big"),
        ("SELECT printf('%1000000000d', 1)", "query"),  # NULL or an error, by SQLite's version
        (ENDLESS + "SELECT group_concat(i) FROM (SELECT i FROM n LIMIT 100000)", "too big"),
        (ENDLESS + "SELECT printf('%90000d', i) FROM n ORDER BY 1", "memory limit"),
        (ENDLESS + "SELECT i FROM n", "too many rows"),
        (ENDLESS + "SELECT zeroblob(90000) FROM n", "too many rows"),
    ],
)
def test_a_query_is_confined_and_leaves_no_trace(query, reason, tmp_path):
    verdict = grade(question(), query.format(file=tmp_path / "other.db"))
    assert not verdict.ok
    assert reason in verdict.reason
    assert list(tmp_path.iterdir()) == []
    assert noter(question(), "SELECT COUNT(id) FROM t")


@pytest.mark.parametrize("query", ["group_concat(id ORDER BY id) FROM t", "'1,2,3,4' WHERE unhex('41') IS NOT NULL"])
def test_a_query_that_needs_a_newer_sqlite_is_never_wrong(query):
    with suppress(BancError):
        assert noter(question("SELECT '1,2,3,4'"), f"SELECT {query}")


@pytest.mark.parametrize(
    ("reference", "messages"),
    [
        ("SELECT SUM(id) FROM t WHERE id > 1", []),
        ("SELECT id FROM t WHERE id > 9", ["returns no row"]),
        ("SELECT id FROM t WHERE id > 0", ["A trivial query passes"]),
    ],
)
def test_findings(reference, messages):
    found = list(SQL.findings(question(reference)))
    assert [message in finding.message for message, finding in zip(messages, found, strict=True)] == [True] * len(found)


def test_threads_get_their_own_rows():
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(lambda n: noter(question(), f"SELECT {n % 5}"), range(40)))
    assert verdicts == [n % 5 == 4 for n in range(40)]


def test_reference_rows():
    assert reference_rows(question()) == [(4,)]
    with pytest.raises(BancError, match=r"q1: the query in `attendu` fails.*no such table"):
        reference_rows(question("SELECT * FROM absente"))
    with pytest.raises(BancError, match="q1: `base` fails"):
        grade(question(base="CREATE TABL t"), "Je ne sais pas.")


def test_a_tolerance_applies_to_every_number():
    assert [noter(replace(question(), tolerance=1.5), f"SELECT {n}") for n in (5, 6)] == [True, False]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT * FROM clients", "The table clients does not exist."),
        ("SELECT t.nom FROM t", "The column t.nom does not exist."),
        ("SELECT YEAR(id) FROM t", "SQLite has no function YEAR."),
        ("SELECT id FROM t, t u", "Several tables have a column id."),
        ("SELECT TOP 1 id FROM t", 'The query has a syntax error near "1".'),
        ("SELECT id FROM t WHERE SUM(id) > 1", 'SQLite refuses the query: "misuse of aggregate function SUM()".'),
    ],
)
def test_an_error_is_said_in_words_that_can_be_translated(query, reason):
    assert grade(question(), query).reason == reason


@pytest.mark.parametrize("name", ["assur.db", "wal.db", "assur.sql"])
def test_a_database_file_is_queried_and_never_written_to(tmp_path, name):
    path = tmp_path / name
    if path.suffix == ".sql":
        path.write_text(BASE)
    else:
        with closing(sqlite3.connect(path)) as base:
            base.executescript(f"PRAGMA journal_mode = {'WAL' if name == 'wal.db' else 'DELETE'}; {BASE}")
    content = path.read_bytes()
    asked = replace(question(base=name), database=open_database(path))
    assert [noter(asked, query) for query in ("DELETE FROM t", "SELECT MAX(id) FROM t")] == [False, True]
    assert database_schema(name, asked.database) == BASE.splitlines()[0]
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def test_an_edited_file_has_another_digest_and_other_rows(tmp_path):
    path, seen = tmp_path / "assur.sql", []
    for script in (BASE, f"{BASE}; DELETE FROM t WHERE id = 1"):
        path.write_text(script)
        seen.append(replace(question(base="assur.sql"), database=open_database(path)))
        assert reference_rows(seen[-1]) == [(5 - len(seen),)]
    assert seen[0].database != seen[1].database


@pytest.mark.parametrize("answer", ["SELECT 4", "Je ne sais pas.", ""])
def test_without_its_file_no_answer_is_graded(answer):
    with pytest.raises(BancError, match=r"assur\.db is not there"):
        grade(replace(question(base="assur.db"), database=Database("0123")), answer)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("big.sql", " " * 1_000_001, "over the limit of 1 MB"),
        ("notes.db", "Bonjour", "neither a SQLite file nor"),
        ("empty.sql", "SELECT 1", "holds no table"),
        ("broken.sql", "CREATE TABL t", "fails in SQLite"),
    ],
    ids=["big", "other", "empty", "broken"],
)
def test_a_file_that_cannot_serve_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(sql, "MAX_SCRIPT_MB", 1)
    (tmp_path / name).write_text(content)
    with pytest.raises(BancError, match=message):
        open_database(tmp_path / name)
