"""The project: its folder, where paths start, and what its banc.toml and .env say."""

import io
import json
import os
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from banc.errors import BancError
from banc.files import PathLike, read_text

_SETTINGS = {"lang": str, "models": dict, "questions": dict, "types": dict}
QUESTION_FILES = ("questions.json", "questions.xlsx", "questions.csv")  # the first that exists is the default
_MARKS = ("banc.toml", "results", *QUESTION_FILES)  # of a project's folder
_HOW_TO_WRITE_A_PATH = 'Write a path with forward slashes, as in "C:/data/tickets.csv": they work on Windows too.'


@dataclass(frozen=True)
class Project:
    """Each public function makes one and hands it down, so a call reads each file once, and the next sees an edit."""

    folder: Path

    def resolve(self, path: PathLike) -> Path:
        check_path(os.fspath(path))
        return (self.folder / Path(path).expanduser()).resolve()

    def shown(self, path: Path) -> str:
        """Writes a path for messages and shared notebooks: relative inside the project, else its name alone."""
        return path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else path.name

    def portable(self, path: Path) -> str:
        """Writes a path that can be opened again, relative inside the project, as notebooks save their parameters."""
        return self.shown(path) if path.is_relative_to(self.folder) else str(path)

    def variable(self, name: str) -> str:
        """Gives a variable of the environment, or else of `.env`. It is empty when unset."""
        return (os.environ.get(name) or self.env_file.get(name) or "").strip()

    def setting(self, name: str) -> Any:
        """Gives one top-level entry of banc.toml, empty when absent. Whoever reads a table checks what is in it."""
        return self._settings.get(name, _SETTINGS[name]())

    @cached_property
    def env_file(self) -> dict[str, str | None]:
        path = self.folder / ".env"
        return dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False) if path.is_file() else {}

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """Read at first need, so that a run opens whatever the state of banc.toml."""
        path = self.folder / "banc.toml"
        try:
            settings = tomllib.loads(read_text(path)) if path.is_file() else {}
        except tomllib.TOMLDecodeError as error:
            is_a_backslash = re.match("Invalid hex value|Unescaped|Escaped character", str(error))
            fix = (
                f"Between double quotes, a backslash is a code. {_HOW_TO_WRITE_A_PATH}"
                if is_a_backslash
                else "Correct that line."
            )
            raise BancError(f"banc.toml is not valid TOML: {error}. {fix}") from None
        for key, value in settings.items():
            if type(value) is not _SETTINGS.get(key):
                raise BancError(
                    f'banc.toml: `{key}` is out of place. The file holds lang = "fr" at its top, then the tables '
                    "[models.NAME], [questions.NAME] and [types]."
                )
        return settings


def check_path(path: str) -> None:
    """Refuses a path in which TOML or Python took a backslash and its letter for a tab or another code."""
    if re.search(r"[\x00-\x1f]", path):
        as_typed = json.dumps(path[:200], ensure_ascii=False)
        raise BancError(
            f"In the path {as_typed}, a backslash was read as a code, such as a tab. {_HOW_TO_WRITE_A_PATH}"
        )


def find_project(folder: PathLike | Project | None = None) -> Project:
    """Gives the project in this folder. By default it is the working folder, or the one above `notebooks/`."""
    if isinstance(folder, Project):
        return folder
    if folder:
        check_path(os.fspath(folder))
        path = Path(folder).expanduser().resolve()
        if not path.is_dir():
            raise BancError(f"project: {folder} is not a folder. Give the one that holds your questions and banc.toml.")
        return Project(path)
    here = Path.cwd().resolve()
    for path in (here, *here.parents):
        if path.name == "notebooks":
            return Project(path.parent)
        if any((path / name).exists() for name in _MARKS):  # a project that she keeps in ~/notebooks/
            break
    return Project(here)
