"""The project's `banc.toml` and `.env`, read afresh each time so that a live kernel sees an edit."""

import io
import os
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from dotenv import dotenv_values

from banc.errors import BancError
from banc.files import digest, read_text, resolve

# The variables that the command line sets for its kernel.
FINDING_FILE, IN_A_TERMINAL = "BANC_FINDING_FILE", "BANC_TERMINAL"
_SETTINGS = {"lang": str, "models": dict, "questions": dict, "types": dict}


def variable(name: str) -> str:
    """From the environment, else from `.env`; empty when unset."""
    return (os.environ.get(name) or env_file().get(name) or "").strip()


def env_file() -> dict[str, str | None]:
    path = resolve(".env")
    return dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False) if path.is_file() else {}


def setting(name: str) -> Any:
    """One top-level entry of banc.toml, empty when absent. Whoever reads a table checks what is in it."""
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


def function_file(reference: object) -> tuple[Path, str]:
    """The file and the function that "rag.py:repondre" names."""
    file, _, name = str(reference).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise BancError(f'banc.toml: {reference!r} must name a file and a function, as in "rag.py:repondre".')
    if not resolve(file).is_file():
        raise BancError(f"banc.toml names {file}, which does not exist: give its path from the project's folder.")
    return resolve(file), name


def load_function(reference: object) -> Callable[..., Any]:
    """Runs the file as it is now, once for each version of it. Only banc.toml may name one."""
    path, name = function_file(reference)
    source = read_text(path)
    module_name = f"banc_{path.stem}_{digest(path, source)[:8]}"
    if module_name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # it may import its neighbours
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path.name, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            raise BancError(f"{path.name} cannot be loaded ({type(error).__name__}: {error}): correct it.") from None
    function: Callable[..., Any] | None = getattr(sys.modules[module_name], name, None)
    if not callable(function):
        raise BancError(f"{path.name} has no function `{name}`: correct the name in banc.toml.")
    return function
