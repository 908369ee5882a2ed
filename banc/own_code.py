"""Load the analyst's own Python, a function to measure or a rule, and let it run as it does in a script."""

import importlib
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from banc.errors import BancError
from banc.files import read_text
from banc.project import Project

_folders: list[str] = []  # that her code imports from, the latest first


def load_function(project: Project, reference: object) -> Callable[..., Any]:
    """Gives the function that "rag.py:repondre" names, from her files as they are now. Only banc.toml may name one."""
    file, _, name = str(reference).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise BancError(f'banc.toml: {reference!r} must name a file and a function, as in "rag.py:repondre".')
    if not (path := project.resolve(file)).is_file():
        raise BancError(f"banc.toml names {file}, which does not exist: give its path from the project's folder.")
    _folders[:] = dict.fromkeys([str(path.parent), str(project.folder), *_folders])
    sys.path[:] = [folder for folder in sys.path if folder not in _folders] + _folders
    _forget_modules()
    module = sys.modules[f"banc_{path.stem}"] = ModuleType(f"banc_{path.stem}")
    module.__file__ = str(path)
    try:
        with as_in_a_script(project, project.folder), no_running_loop():
            exec(compile(read_text(path), path.name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise BancError(f"{path.name} cannot be loaded ({type(error).__name__}: {error}): correct it.") from None
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise BancError(f"{path.name} has no function `{name}`: correct the name in banc.toml.")
    return function


def _forget_modules() -> None:
    """Makes Python import afresh the modules under her folders, except banc and the installed ones."""
    inside, stdlib = tuple(folder + os.sep for folder in _folders), sysconfig.get_path("stdlib")
    own = {}
    for name, module in sys.modules.copy().items():
        if (spec := getattr(module, "__spec__", None)) and name.partition(".")[0] not in ("banc", "__main__"):
            place = str(spec.origin or next(iter(spec.submodule_search_locations or []), ""))
            if place.startswith(inside) and not place.startswith(stdlib) and f"-packages{os.sep}" not in place:
                own[name] = spec.cached
    for name, bytecode in own.items():
        del sys.modules[name]
        if bytecode and os.access(bytecode, os.W_OK):  # it would hide an edit made within the same second
            Path(bytecode).unlink()
    importlib.invalidate_caches()


def as_in_a_script(project: Project, folder: Path) -> ExitStack:
    """Exports the variables of `.env` and works from this folder, until the stack that it gives is closed."""
    exported = ExitStack()
    exported.enter_context(chdir(folder))
    for name, value in project.env_file.items():
        if value and name not in os.environ:
            os.environ[name] = value
            exported.callback(os.environ.pop, name, None)
    return exported


@contextmanager
def no_running_loop() -> Iterator[None]:
    """Hides Jupyter's event loop, so that `asyncio.run` works. A thread would break her SQLite connections."""
    import asyncio  # slow to import, and only her own code needs it

    with ExitStack() as restore:
        if loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                restore.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            restore.callback(asyncio._set_running_loop, loop)
            restore.callback(asyncio.set_event_loop, loop)
        yield
