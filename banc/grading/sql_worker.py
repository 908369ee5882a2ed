"""Run queries in a process of their own: SQLite's memory limit holds for a whole process and cannot be lifted."""

import atexit
import faulthandler
import os
import pickle
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

Rows = list[tuple[Any, ...]]

MAX_STEPS = 30_000_000  # SQLite's own instructions: unlike seconds, their count does not depend on the machine's load
STEPS_PER_BYTE = 3  # on top of those, so that a large base can be read whole
MIN_STEPS_PER_S = 3_000_000  # stops the rare query whose single steps are slow
MAX_LOADING_S = 120
MAX_MEMORY_BYTES = 512_000_000
MAX_VALUE_BYTES = 100_000
MAX_RESULT_BYTES = 20_000_000
MAX_ROWS = 100_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_NEWER_NAMES = {"string_agg": "group_concat", "if": "iif"}  # of two functions that every SQLite has
_LOCK = threading.Lock()


def run(name: str, source: Callable[[], str | Path], query: str) -> Rows | str:
    """Return the rows of a query, or why there are none. `source` gives the script or file of a base not met yet."""
    with _LOCK:
        if _worker(os.getpid()).poll() is not None:
            _worker.cache_clear()
        worker = _worker(os.getpid())
        assert worker.stdin and worker.stdout
        try:
            result: Rows | str | None = _exchange((name, query), worker.stdin, worker.stdout)
            return _exchange(source(), worker.stdin, worker.stdout) if result is None else result
        except BaseException as error:  # after Ctrl-C too, or the next query would get this one's rows
            _stop(worker)
            _worker.cache_clear()
            if not isinstance(error, EOFError | OSError):
                raise
            return "interrupted"


def _exchange(message: object, outgoing: IO[bytes], incoming: IO[bytes]) -> Any:
    pickle.dump(message, outgoing)
    outgoing.flush()
    return pickle.load(incoming)


@cache  # one for each process: a fork must not share its parent's
def _worker(owner_pid: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", __file__]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


def _joined(separator: str | None, *values: object) -> str | None:
    """Do what `concat_ws` does since SQLite 3.44."""
    return None if separator is None else separator.join(str(value) for value in values if value is not None)


@lru_cache(maxsize=8)  # a base is loaded once, not for each query
def _private_copy(name: str) -> tuple[sqlite3.Connection, int]:
    """Ask the owner for a base, and return a copy that can only be read, with the steps that a query may take."""
    source = _exchange(None, sys.stdout.buffer, sys.stdin.buffer)
    faulthandler.dump_traceback_later(MAX_LOADING_S, exit=True)
    # "" is a temporary file with no name. A cached statement would add up its steps from one run to the next.
    base = sqlite3.connect("" if isinstance(source, Path) else ":memory:", isolation_level=None, cached_statements=0)
    base.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES}")
    base.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    if sqlite3.sqlite_version_info < (3, 44):
        base.create_function("concat", -1, lambda *values: _joined("", *values))
        base.create_function("concat_ws", -1, _joined)
    if isinstance(source, Path):
        _restore(source, base)
    else:
        base.set_progress_handler(lambda: True, MAX_STEPS)
        base.executescript(f"PRAGMA temp_store = MEMORY; {source}")
    base.executescript("PRAGMA temp_store = MEMORY")
    # The first use of these two writes to the schema, which the authorizer would refuse.
    with suppress(sqlite3.OperationalError):
        base.execute("SELECT 1 FROM json_each('1'), json_tree('1')").fetchall()
    (size_bytes,) = base.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    steps = MAX_STEPS + STEPS_PER_BYTE * size_bytes
    base.set_progress_handler(lambda: True, steps)
    base.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    base.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY)
    return base, steps


def _restore(path: Path, base: sqlite3.Connection) -> None:
    """Fill the base from a copy of the file: even to read a file in WAL mode, SQLite writes beside it."""
    with TemporaryDirectory() as folder:
        shutil.copyfile(path, f"{folder}/base")
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", f"{folder}/base-wal")
        with closing(sqlite3.connect(f"{folder}/base")) as copy:
            copy.backup(base)


def _rows(name: str, query: str) -> Rows | str:
    base, steps = _private_copy(name)
    faulthandler.dump_traceback_later(steps / MIN_STEPS_PER_S, exit=True)
    query = re.sub(r"'[^']*'|\b\w+(?=\s*\()", lambda word: _NEWER_NAMES.get(word[0].lower(), word[0]), query)
    rows: Rows = []
    size_bytes = 0
    with closing(base.execute(query)) as cursor:
        for row in cursor:
            rows.append(row)
            size_bytes += sum(map(sys.getsizeof, row))
            if size_bytes > MAX_RESULT_BYTES or len(rows) > MAX_ROWS:
                return "too many rows"
        return rows if cursor.description else "not a query"


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the owner
    request = pickle.load(sys.stdin.buffer)
    while True:
        try:
            result = _rows(*request)
        except MemoryError:
            result = "out of memory"
        except (sqlite3.Error, ValueError, OSError) as error:
            result = str(error)
        faulthandler.cancel_dump_traceback_later()
        request = _exchange(result, sys.stdout.buffer, sys.stdin.buffer)  # EOFError ends the worker with its owner


if __name__ == "__main__":
    _serve()
