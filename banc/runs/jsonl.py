"""Append-only files of JSON lines, which survive a kill, a full disk, a second writer and a damaged byte."""

import json
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from banc.errors import BancError
from banc.files import refusing_disk_faults
from banc.message import _
from banc.project import Project

FORMAT = 3
_SEAL = b', "crc": "'

Record = dict[str, Any]
Line = tuple[int, Record | None]  # its number, and None when it cannot be read


def read_lines(path: Path) -> Iterator[Line]:
    if not path.is_file():
        return
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            record = _record(text.strip())
            if record and record["format"] > FORMAT:
                raise BancError(f"{path.name}, line {number}, is in format {record['format']}: upgrade banc.")
            # An unfinished last line is being written, or was when a run was killed.
            if record or (text.strip() and text.endswith(b"\n")):
                yield number, record


def _record(text: bytes) -> Record | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        return None
    is_sealed = 1 < record["format"] <= FORMAT or "crc" in record
    return None if is_sealed and text != _sealed(text.rpartition(_SEAL)[0]) else record


def _sealed(start: bytes) -> bytes:
    return b'%s%s%08x"}' % (start, _SEAL, zlib.crc32(start))


def damage_warnings(project: Project, damaged: dict[Path, list[int]]) -> list[str]:
    """Gives a sentence for each file, from the numbers of its damaged lines."""
    shown_lines = {project.shown(path): ", ".join(map(str, numbers[:10])) for path, numbers in damaged.items()}
    return [
        _("{file} is damaged at line {lines}. The other lines were read.", file=file, lines=lines)
        for file, lines in shown_lines.items()
    ]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@contextmanager
def locked(folder: Path, name: str, waiting: Callable[[], str] | None = None) -> Iterator[None]:
    """Holds the lock of this name in the folder. If another job keeps it for long, it prints what `waiting` gives."""
    lock = FileLock(folder / ".locks" / f"{name}.lock")
    with refusing_disk_faults(folder):
        try:
            lock.acquire(timeout=1)
        except Timeout:
            if waiting:
                print(waiting(), flush=True)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def ends_whole(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        return file.read(1) in (b"", b"\n")


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Record], None]]:
    """Gives a function that appends a record, and hands it to the operating system at once. Threads may share it."""
    with refusing_disk_faults(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab", buffering=0)
    writing = threading.Lock()

    def write(data: bytes) -> None:
        with writing, refusing_disk_faults(path):
            while data:
                data = data[file.write(data) :]

    def append(record: Record) -> None:
        text = json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace")
        write((_sealed(text[:-1]) if record["format"] == FORMAT else text) + b"\n")

    with file:
        if not ends_whole(path):
            write(b"\n")
        yield append
        with refusing_disk_faults(path):
            os.fsync(file.fileno())
