"""The data that `sql` questions are asked on: SQL written in the question, a SQLite file or a script."""

import hashlib
from functools import lru_cache
from pathlib import Path

from banc.errors import BancError
from banc.files import digest, read_text, shown
from banc.grading import sql_worker
from banc.grading.rule import excerpt
from banc.language import _
from banc.question import Database

MAX_FILE_MB, MAX_SCRIPT_MB = 500, 100
_SCHEMA = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def open_database(path: Path) -> Database:
    """Check a SQLite file or a .sql script, and return it with its digest. Each state of the file is read once."""
    parts = [path, *filter(Path.exists, [Path(f"{path}-wal")])]  # the latest changes may still lie in the second
    try:
        return _opened(path, tuple((part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts))
    except OSError as error:
        raise BancError(f"{shown(path)} cannot be read: {error.strerror}.") from None


@lru_cache(maxsize=256)
def _opened(path: Path, parts: tuple[tuple[Path, int, int], ...]) -> Database:
    is_script = not _is_sqlite(path)
    if is_script and path.suffix.lower() != ".sql":
        raise BancError(f"{shown(path)} is neither a SQLite file nor a .sql script: export the tables as one of these.")
    limit_mb = MAX_SCRIPT_MB if is_script else MAX_FILE_MB
    if sum(size for _part, size, _time in parts) > limit_mb * 10**6:
        raise BancError(
            f"{shown(path)} is over the limit of {limit_mb} MB: keep only the rows that the questions need."
        )
    digests = []
    for part in (part for part, size, _time in parts if size):
        with part.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    database = Database(digest(digests), path)
    if not database_schema(shown(path), database):
        raise BancError(f"{shown(path)} holds no table: give the file that holds the data.")
    return database


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def database_schema(question_base: str, database: Database | None) -> str:
    """Return the CREATE statements of the base's tables and views, and none of its data."""
    rows = run_query(question_base, database, _SCHEMA)
    if isinstance(rows, str):
        name = question_base if database else "`base`"
        raise BancError(f"{name} fails in SQLite ({excerpt(rows, 120)}); correct it.")
    return "\n".join(f"{statement};" for (statement,) in rows)


def run_query(question_base: str, database: Database | None, query: str) -> sql_worker.Rows | str:
    """Return the rows of a query, or why there are none."""
    if database is None:
        return sql_worker.run(question_base, lambda: question_base, query)
    if not ((path := database.path) and path.exists()):
        raise BancError(_("The database file {name} is not there, so the query cannot be run.", name=question_base))
    return sql_worker.run(database.digest, lambda: path if _is_sqlite(path) else read_text(path), query)
