"""The project's files: where paths start, how they are read and written, and what banc.toml and .env say."""

import hashlib
import io
import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
from dotenv import dotenv_values

from banc.errors import BancError

VERSION = "0.3.0"
# The variables that the command line sets for its kernel.
FINDING_FILE, IN_A_TERMINAL = "BANC_FINDING_FILE", "BANC_TERMINAL"

PathLike = str | os.PathLike[str]
_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)


def project_folder() -> Path:
    """Gives the working folder, or its parent when that is `notebooks/`, where Jupyter starts."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def resolve(path: PathLike) -> Path:
    return (project_folder() / Path(path).expanduser()).resolve()


def shown(path: Path) -> str:
    """Writes a path for messages and shared notebooks: relative inside the project, else its name alone."""
    root = project_folder().resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def portable(path: Path) -> str:
    """Writes a path that can be opened again, relative inside the project, since notebooks save their parameters."""
    return shown(path) if path.is_relative_to(project_folder().resolve()) else str(path)


def read_text(path: Path) -> str:
    """Gives the text of a file, without its BOM and with its line endings as they are."""
    try:
        # Left free to choose, the detector takes short French files for Central European ones. With no sample
        # to score, it keeps what decodes, UTF-8 first: its scores prefer "Mâ‚¬" to "M€" and reject Markdown tables.
        match = charset_normalizer.from_path(
            path, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
        ).best()
    except OSError as error:
        raise BancError(f"{shown(path)} cannot be read: {error.strerror}.") from error
    if match is None:
        raise BancError(f"{shown(path)} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8.")
    return str(match)


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces a file in one step, so that a reader or a kill never meets half of one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with refusing_disk_faults(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def digest(*parts: Any) -> str:
    """Gives a stable name for what the parts say. Stored data is found by it, so it never changes."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:32]


@contextmanager
def refusing_disk_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BancError(
            f"{shown(path)} cannot be written ({error.strerror}). Free some disk space, check the folder's rights or "
            "close the program that holds it, then rerun: what is stored is safe."
        ) from None


# The settings, read afresh each time so that a live kernel sees an edit

_SETTINGS = {"lang": str, "models": dict, "questions": dict, "types": dict}


def variable(name: str) -> str:
    """Gives a variable of the environment, or else of `.env`. It is empty when unset."""
    return (os.environ.get(name) or env_file().get(name) or "").strip()


def env_file() -> dict[str, str | None]:
    path = resolve(".env")
    return dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False) if path.is_file() else {}


def setting(name: str) -> Any:
    """Gives one top-level entry of banc.toml, empty when absent. Whoever reads a table checks what is in it."""
    path = resolve("banc.toml")
    try:
        config = tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise BancError(f"banc.toml is not valid TOML: {error}. Correct that line.") from None
    for key, value in config.items():
        if type(value) is not _SETTINGS.get(key):
            raise BancError(
                f'banc.toml: `{key}` is out of place. The file holds lang = "fr" at its top, then the tables '
                "[models.NAME], [questions.NAME] and [types]."
            )
    return config.get(name, _SETTINGS[name]())
