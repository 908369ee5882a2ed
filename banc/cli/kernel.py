"""Runs notebooks with papermill, on a kernel of the Python that runs banc, emptied between two of them."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from typing import Any, Self

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_core.utils import ensure_event_loop
from tqdm import tqdm

from banc import handoff
from banc.cli.notebooks import read_notebook, write_notebook
from banc.errors import BancError
from banc.project import Project

LOOK_EVERY_S = 0.1  # an endless wait would not hear Ctrl-C on Windows
_READY_S = 120
# Run while the command checks its input. Collecting garbage less often shortens a large run.
_PRELOAD = "import gc; gc.set_threshold(100_000); import banc.runs.measuring, banc.notebook"
_EMPTY = "__import__('os').chdir({folder!r}); get_ipython().reset()"

Told = dict[str, Any]  # see `handoff.tell`


@dataclass(frozen=True)
class Executed:
    notebook: Any  # None if it never started
    told: Told
    failure: str | None

    def save(self, path: Path) -> None:
        if self.notebook:
            # papermill notes where the files were, and executed notebooks get shared.
            self.notebook["metadata"]["papermill"].update(input_path=None, output_path=None)
            write_notebook(path, self.notebook)


class _AboveTheBars:
    """Prints what a notebook prints, without breaking the progress bars."""

    def write(self, text: str) -> None:
        tqdm.write(text, end="")

    def flush(self) -> None:
        sys.stdout.flush()


class _Manager(KernelManager):
    """Notes its clients, since papermill leaves its own open when the kernel is not its own."""

    clients: list[Any]

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]


class Kernel:
    """It starts at once, in a thread of its own, and is stopped at the end of a `with` block."""

    def __init__(self, project: Project) -> None:
        self._project, self._is_stopped = project, False
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._scratch = Path(self._temporary.name)
        # zmq cannot use the event loop that Windows makes by default.
        self._thread = ThreadPoolExecutor(1, initializer=lambda: ensure_event_loop(prefer_selector_loop=True))
        self._thread.submit(self._start).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._thread.submit(self._stop).result()
        self._thread.shutdown()
        self._temporary.cleanup()

    def kill(self) -> None:
        """Ends the notebook under way, from any thread. Answers are stored as they come, so none is lost."""
        self._is_stopped = True
        process = getattr(self._manager.provisioner, "process", None)
        if process:
            process.kill()

    def run(self, source: Path, parameters: dict[str, Any], watch: Callable[[Told], None] | None = None) -> Executed:
        """Executes a notebook. What it prints reaches the terminal, and what it tells goes to `watch` as it comes."""
        output, told = self._scratch / "executed.ipynb", Told()
        output.unlink(missing_ok=True)
        parameters = parameters | {"project": "."}  # the kernel works in it, and its path is not to be shared
        (self._scratch / handoff.GIVEN).write_text(json.dumps(parameters), encoding="utf-8")
        (self._scratch / handoff.TOLD).write_bytes(b"")
        execution = self._thread.submit(self._execute, source, output, parameters)
        with (self._scratch / handoff.TOLD).open("rb") as file:
            unread, is_over = b"", False
            while not is_over:
                is_over = bool(wait([execution], LOOK_EVERY_S).done)
                *lines, unread = (unread + file.read()).split(b"\n")
                for line in lines:
                    told |= json.loads(line)
                if self._is_stopped:
                    raise KeyboardInterrupt
                if watch and lines:
                    watch(told)
        failure = execution.result()
        if not failure and "status" not in told:
            failure = f"{source.name} has lost its last cell, which gives the exit status: run `banc init --update`."
        notebook = None
        with suppress(BancError):
            notebook = read_notebook(output)
        return Executed(notebook, told, failure)

    def _execute(self, source: Path, output: Path, parameters: dict[str, Any]) -> str | None:
        """Gives why the notebook failed, if it did."""
        import papermill  # it takes a second, during which the kernel starts

        for name in ("papermill", "asyncio"):  # after Ctrl-C, they mourn the kernel that we stop
            logging.getLogger(name).setLevel(logging.CRITICAL)
        paths = [str(path).replace("{", "{{").replace("}", "}}") for path in (source, output)]  # they are templates
        try:
            self._empty()
            papermill.execute_notebook(
                *paths,
                parameters,
                kernel_name="python3",
                km=self._manager,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=_AboveTheBars(),
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in ("KeyboardInterrupt", "Interrupted"):
                raise KeyboardInterrupt from None
            if error.ename == "BancError":
                return str(error.evalue)
            return f"{source.name} failed with {error.ename}: {error.evalue}."
        except (RuntimeError, TimeoutError) as error:  # nbclient's word for a kernel that dies or never starts
            return f"{source.name} lost its kernel ({error}). Check that memory is free, then rerun."
        except OSError as error:
            return f"{source.name} could not be saved ({error.strerror}). Free some disk space, then rerun."
        return None

    def _start(self) -> None:
        # Older ipykernels print a debugger's warning when imported, here and in the kernel.
        os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")
        # With no folder to look in, `python3` is this very Python, and never a kernel installed elsewhere.
        self._manager = _Manager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        self._manager.clients = []
        self._manager.start_kernel(
            cwd=str(self._project.folder),
            env=os.environ | {handoff.VARIABLE: str(self._scratch)},
            extra_arguments=[
                "--log-level=ERROR",
                "--HistoryManager.enabled=False",
                f"--IPKernelApp.exec_lines={_PRELOAD}",
            ],
        )
        self._own_client = self._manager.blocking_client()
        self._own_client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        self._manager.clients.append(self._own_client)

    def _stop(self) -> None:
        for client in self._manager.clients:
            client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def _empty(self) -> None:
        if not self._manager.is_alive() and not self._is_stopped:
            self._stop()
            self._start()
        code = _EMPTY.format(folder=str(self._project.folder))
        self._own_client.execute(code, silent=True)
        for _ in range(int(_READY_S / LOOK_EVERY_S)):
            with suppress(Empty):
                self._own_client.get_shell_msg(timeout=LOOK_EVERY_S)
                return
            if not self._manager.is_alive():
                break
        raise RuntimeError("it did not start")
