"""Run queries in a process of their own: SQLite's memory limit holds for a whole process and cannot be lifted."""

import atexit
import faulthandler
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from functools import cache, lru_cache
from typing import Any

Rows = list[tuple[Any, ...]]

MAX_STEPS = 30_000_000  # SQLite's own instructions: unlike seconds, their count does not depend on the machine's load
MAX_TIME_S = 10  # for the rare query whose single steps are slow
MAX_MEMORY_BYTES = 128_000_000
MAX_VALUE_BYTES = 100_000
MAX_RESULT_BYTES = 20_000_000
MAX_ROWS = 100_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_ERRORS = {"interrupted": "it runs past the time limit", "not authorized": "it does more than read"}
_LOCK = threading.Lock()


def run(base: str, query: str) -> Rows | str:
    """The rows of a query on a fresh copy of the base, or why there are none."""
    with _LOCK:
        if _worker(os.getpid()).poll() is not None:
            _worker.cache_clear()
        worker = _worker(os.getpid())
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((base, query), worker.stdin)
            worker.stdin.flush()
            result: Rows | str = pickle.load(worker.stdout)
        except BaseException as error:  # after Ctrl-C too, or the next query would get this one's rows
            _stop(worker)
            _worker.cache_clear()
            if not isinstance(error, EOFError | OSError):
                raise
            return _ERRORS["interrupted"]
        return result


@cache
def _worker(owner_pid: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", __file__]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


def _connect() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.executescript(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES}; PRAGMA temp_store = MEMORY")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.set_progress_handler(lambda: True, MAX_STEPS)
    return database


@lru_cache(maxsize=1)
def _filled(base: str) -> sqlite3.Connection:
    database = _connect()
    database.executescript(base)
    database.commit()
    return database


def _rows(base: str, query: str) -> Rows | str:
    with closing(_connect()) as database:
        _filled(base).backup(database)
        # The first use of these two writes to the schema, which the authorizer would refuse.
        with suppress(sqlite3.OperationalError):
            database.execute("SELECT 1 FROM json_each('1'), json_tree('1')").fetchall()
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
        cursor, size_bytes = database.execute(query), 0
        rows: Rows = []
        for row in cursor:
            rows.append(row)
            size_bytes += sum(map(sys.getsizeof, row))
            if size_bytes > MAX_RESULT_BYTES or len(rows) > MAX_ROWS:
                return "it returns too many rows"
        return rows if cursor.description else "it is not a query"


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the owner
    while True:
        base, query = pickle.load(sys.stdin.buffer)  # EOFError ends the worker with its owner
        faulthandler.dump_traceback_later(MAX_TIME_S, exit=True)
        try:
            result = _rows(base, query)
        except MemoryError:
            result = "it runs past the memory limit"
        except (sqlite3.Error, ValueError) as error:
            result = _ERRORS.get(str(error), str(error))
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
