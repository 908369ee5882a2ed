"""Runs the functions that banc.toml names, a system to measure or a rule, each in a Python process of its own.

Her code is thus read afresh, shares nothing with her notebook or with another function, and works from the project's
folder. `OwnProcess` is our end of the pipe, and `serve` the other.
"""

import io
import itertools
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from operator import methodcaller
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import IO, Any, TypeVar

from banc.errors import BancError
from banc.files import read_text
from banc.project import Project

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from banc.own_code import serve; serve()"
_RULE_IDLE_S = 1.0
_EXIT_S = 2.0  # that a process is given to flush its files and free its locks
_MOST_THREADS = 10_000

Result = TypeVar("Result")


class ProcessEnded(Exception):
    """The process ended before it replied."""


def load_function(project: Project, reference: object) -> Callable[..., Any]:
    """Gives a function that calls her rule, such as "regles.py:iban", whose files its first call reads afresh."""
    return _OwnRule(OwnProcess(project, reference))


class _OwnRule:
    """Nobody tells when grading is over, so its process ends after an idle second, and a later call starts another."""

    def __init__(self, process: "OwnProcess") -> None:
        self._process, self._calling = process, threading.Lock()
        self._load_failure = ""  # remembered, or else each answer would start a process

    def __call__(self, *arguments: Any) -> Any:
        with self._calling:
            if not self._process.is_running:
                self._start()
            try:
                return self._process.call(methodcaller("__call__", *arguments))
            finally:
                self._used_at = time.monotonic()

    def _start(self) -> None:
        if self._load_failure:
            raise BancError(self._load_failure)
        try:
            self._process.start()
        except BancError as error:
            self._load_failure = str(error)
            raise
        self._used_at = time.monotonic()
        threading.Thread(target=self._end_when_idle, daemon=True).start()

    def _end_when_idle(self) -> None:
        while self._process.is_running:
            time.sleep(_RULE_IDLE_S / 4)
            with self._calling:
                if time.monotonic() - self._used_at > _RULE_IDLE_S:
                    self._process.close()


def _locate(project: Project, reference: object) -> tuple[Path, str]:
    """Gives the file and the name of the function that "rag.py:repondre" stands for. It runs none of her code."""
    file, _, name = str(reference).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise BancError(f'banc.toml: {reference!r} must name a file and a function, as in "rag.py:repondre".')
    path = project.resolve(file)
    if not path.is_file():
        raise BancError(f"banc.toml names {file}, which does not exist: give its path from the project's folder.")
    return path, name


def unset_variables(project: Project) -> dict[str, str]:
    """Gives the variables of `.env` that the environment lacks."""
    return {name: value for name, value in project.env_file.items() if value and name not in os.environ}


def result_of(future: Future[Result]) -> Result:
    """Waits for a result in short spells, since an endless wait would not hear Ctrl-C on Windows."""
    while not future.done():
        wait([future], 0.25)
    return future.result()


class OwnProcess:
    """Her function, loaded in another process. Threads may share it."""

    def __init__(self, project: Project, reference: object, wrap: Callable[[Any], Any] | None = None) -> None:
        """The process holds what `wrap` makes of the function, or else the function itself."""
        self._project, self._wrap = project, wrap
        self._path, self._name = _locate(project, reference)
        self._pipe: _Pipe | None = None
        self._starting = threading.Lock()

    @property
    def is_running(self) -> bool:
        return bool(self._pipe and self._pipe.is_open)

    def start(self) -> "_Pipe":
        """Starts the process unless it is running. Raises BancError if the function cannot be loaded."""
        with self._starting:
            if self._pipe and self._pipe.is_open:
                return self._pipe
            pipe = self._pipe = _Pipe(self._project)
            weakref.finalize(self, pipe.close)
            try:
                pipe.ask(methodcaller("load", self._path, self._name, self._wrap))
            except ProcessEnded as error:
                raise BancError(f"{self._path.name} cannot be loaded ({error}): correct it.") from None
            except BaseException:
                pipe.close()
                raise
            return pipe

    def call(self, job: Callable[[Any], Any]) -> Any:
        """Gives `job(held)`, computed in the process. The job and its result travel by pickle."""
        return self.start().ask(methodcaller("run", job))

    def close(self) -> None:
        if self._pipe:
            self._pipe.close()


class _Pipe:
    """One life of the process: it numbers the jobs, and hands each outcome to the thread that waits for it."""

    def __init__(self, project: Project) -> None:
        self._process = subprocess.Popen(
            # With no bytecode written, an edit counts even within the second.
            [sys.executable, "-B", "-c", _SERVE, *map(os.path.abspath, sys.path)],
            cwd=project.folder,
            env=os.environ | unset_variables(project),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Out of reach of Ctrl-C, on POSIX and on Windows: it is for us to end it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin
        self.is_open, self._jobs = True, self._process.stdin
        self._waiting: dict[int, Future[_Outcome]] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._printer = threading.Thread(target=_print_lines, args=[self._process.stderr], daemon=True)
        self._printer.start()
        threading.Thread(target=self._hand_out, args=[self._process.stdout], daemon=True).start()

    def ask(self, job: Callable[["_Host"], Any]) -> Any:
        pickled = pickle.dumps(job)
        outcome: Future[_Outcome] = Future()
        with self._lock:
            if not self.is_open:
                raise ProcessEnded("its process has ended")
            number, is_alone = next(self._numbers), not self._waiting
            self._waiting[number] = outcome
            with suppress(OSError):  # the process has died, which `_hand_out` is about to say
                _write(self._jobs, (number, is_alone, pickled))
        return result_of(outcome).value()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self.is_open = False
            self._jobs.close()
        try:
            self._process.wait(0 if self._waiting else _EXIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._printer.join(0.2)  # for her last lines; a process that hers has started may hold the pipe

    def _hand_out(self, outcomes: IO[bytes]) -> None:
        for number, outcome in _read(outcomes):
            self._waiting.pop(number).set_result(outcome)
        with self._lock:
            self.is_open = False
        ended = ProcessEnded(f"its process ended with status {self._process.wait()}")
        for future in self._waiting.values():
            future.set_exception(ended)


def _print_lines(printed: IO[bytes]) -> None:
    """Shows what her code prints, which a notebook would otherwise leave in Jupyter's terminal."""
    with io.TextIOWrapper(printed, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            with suppress(OSError, ValueError):  # the pipe must be emptied all the same
                sys.stderr.write(line)


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _read(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


@dataclass(repr=False)
class _Outcome:
    """What a job returned or raised. It stands for a value that cannot travel, such as a match of `re`."""

    shown: str
    pickled: bytes = b""
    exception_name: str | None = None

    def __repr__(self) -> str:
        return self.shown

    def value(self) -> Any:
        if self.exception_name == BancError.__name__:
            raise BancError(self.shown)
        if self.exception_name:  # its class may be one of hers, which is not to be imported here
            raise type(self.exception_name, (Exception,), {})(self.shown)
        try:
            return pickle.loads(self.pickled)
        except Exception:
            return self


class _Host:
    """Holds her function, in its process."""

    def load(self, path: Path, name: str, wrap: Callable[[Any], Any] | None) -> None:
        sys.argv = [str(path)]
        sys.path[:0] = [str(path.parent), str(Path.cwd())]
        module = sys.modules[f"banc_{path.stem}"] = ModuleType(f"banc_{path.stem}")
        module.__file__ = str(path)
        try:
            exec(compile(read_text(path), path.name, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise BancError(f"{path.name} cannot be loaded ({type(error).__name__}: {error}): correct it.") from None
        function = getattr(module, name, None)
        if not callable(function):
            raise BancError(f"{path.name} has no function `{name}`: correct the name in banc.toml.")
        self._held = wrap(function) if wrap else function

    def run(self, job: Callable[[Any], Any]) -> Any:
        return job(self._held)

    def outcome(self, pickled_job: bytes) -> _Outcome:
        try:
            result = pickle.loads(pickled_job)(self)
            outcome = _Outcome(repr(result))
        except BaseException as error:
            return _Outcome(str(error), exception_name=type(error).__name__)
        with suppress(Exception):
            outcome.pickled = pickle.dumps(result)
        return outcome


def serve() -> None:
    """Does the jobs that come down the pipe, until it is closed."""
    jobs, outcomes = _take_standard_streams()
    host, writing, threads = _Host(), threading.Lock(), ThreadPoolExecutor(_MOST_THREADS)
    # A job that comes alone runs in the thread that loaded her file, as her SQLite connections require.
    lone_jobs: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()

    def do(number: int, job: bytes) -> None:
        outcome = host.outcome(job)
        with writing:
            _write(outcomes, (number, outcome))

    def dispatch() -> None:
        for number, is_alone, job in _read(jobs):
            if is_alone:
                lone_jobs.put((number, job))
            else:
                threads.submit(do, number, job)
        lone_jobs.put(None)
        time.sleep(_EXIT_S)
        os._exit(1)  # banc was killed during a call

    threading.Thread(target=dispatch, daemon=True).start()
    for number, job in iter(lone_jobs.get, None):
        do(number, job)


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Gives the input and the output for our own use. Her code then reads nothing, and prints to the error stream."""
    jobs, outcomes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    return jobs, outcomes
