"""How files are read and written."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from banc.errors import BancError

VERSION = "0.4.0"

PathLike = str | os.PathLike[str]
_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)


def read_text(path: Path) -> str:
    """Gives the text of a file, without its BOM and with its line endings as they are."""
    try:
        # Left free to choose, the detector takes short French files for Central European ones. With no sample
        # to score, it keeps what decodes, UTF-8 first: its scores prefer "Mâ‚¬" to "M€" and reject Markdown tables.
        match = charset_normalizer.from_path(
            path, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
        ).best()
    except OSError as error:
        raise BancError(f"{path.name} cannot be read: {error.strerror}. Close the program that holds it.") from error
    if match is None:
        raise BancError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    return str(match)


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces a file in one step, so that a reader or a kill never meets half of one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with refusing_disk_faults(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            _replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Insists for a second, since Windows refuses while another job or an antivirus is reading the file."""
    for _ in range(10):
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(0.1)
    draft.replace(path)


def digest(*parts: Any) -> str:
    """Gives a stable name for what the parts say. Stored data is found by it, so it never changes."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:32]


@contextmanager
def refusing_disk_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BancError(
            f"{path.name} cannot be written ({error.strerror}). Free some disk space, check the folder's rights or "
            "close the program that holds it, then rerun: what is stored is safe."
        ) from None
