"""The project's `banc.toml` and `.env`, read afresh each time so that a live kernel sees an edit."""

import io
import os
import tomllib
from typing import Any

from dotenv import dotenv_values

from banc.errors import BancError
from banc.files import read_text, resolve

VERSION = "0.3.0"
# The variables that the command line sets for its kernel.
FINDING_FILE, IN_A_TERMINAL = "BANC_FINDING_FILE", "BANC_TERMINAL"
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
