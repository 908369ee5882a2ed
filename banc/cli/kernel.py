"""Run notebooks with papermill, on one kernel of the Python that runs banc, emptied between two of them."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from banc.cli.project import STARTER, read_notebook, write_notebook
from banc.errors import BancError
from banc.files import FINDING_FILE, IN_A_TERMINAL
from banc.project import find_project

_READY_S = 120
# Run while the command checks its input. Collecting garbage less often shortens a large run.
_PRELOAD = "import gc; gc.set_threshold(100_000); import banc.runs.measuring, matplotlib.pyplot"
_EMPTY = "__import__('os').chdir({folder!r}); get_ipython().reset()"


@dataclass(frozen=True)
class Executed:
    notebook: Any  # None if it never started
    finding: dict[str, Any]
    failure: str | None

    def save(self, path: Path) -> None:
        if self.notebook:
            # papermill notes where the files were, and executed notebooks get shared.
            self.notebook["metadata"]["papermill"].update(input_path=None, output_path=None)
            write_notebook(path, self.notebook)


def notebook_path(name: str) -> Path:
    """Gives the project's notebook of this name, or the packaged one if the project has none."""
    packaged, own = STARTER / "notebooks" / name, find_project().resolve(Path("notebooks", name))
    if not own.is_file():
        return packaged
    if read_notebook(own)["metadata"].get("banc") != read_notebook(packaged)["metadata"]["banc"]:
        raise BancError(
            f"notebooks/{name} is from another version of banc. "
            "Run `banc init --update`, which keeps it beside the new."
        )
    return own


class Kernel:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._clients = scratch, list[Any]()
        self._start()

    def run(self, source: Path, parameters: dict[str, Any]) -> Executed:
        """Executes a notebook with these parameters. What it prints reaches the terminal."""
        import papermill  # meanwhile, the kernel starts

        logging.getLogger("papermill").setLevel(logging.ERROR)
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # after Ctrl-C, it mourns the kernel that we stop
        output, finding, failure = self._scratch / "executed.ipynb", self._scratch / "finding.json", None
        for path in (output, finding):
            path.unlink(missing_ok=True)
        try:
            self._empty()
            papermill.execute_notebook(
                *(str(path).replace("{", "{{").replace("}", "}}") for path in (source, output)),  # they are templates
                parameters,
                kernel_name="python3",
                km=self._manager,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=sys.stdout,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename in ("KeyboardInterrupt", "Interrupted"):
                raise KeyboardInterrupt from None
            is_refusal = error.ename == "BancError"
            failure = error.evalue if is_refusal else f"{source.name} failed with {error.ename}: {error.evalue}."
        except (RuntimeError, TimeoutError) as error:  # nbclient's word for a kernel that dies or never starts
            failure = f"{source.name} lost its kernel ({error}). Check that memory is free, then rerun."
        except OSError as error:
            failure = f"{source.name} could not be saved ({error.strerror}). Free some disk space, then rerun."
        if not failure and not finding.is_file():
            failure = f"{source.name} has lost its last cell, which gives the exit status: run `banc init --update`."
        notebook = None
        with suppress(BancError):
            notebook = read_notebook(output)
        return Executed(notebook, json.loads(finding.read_bytes()) if finding.is_file() else {}, failure)

    def stop(self) -> None:
        for client in self._clients:
            client.stop_channels()
        self._clients.clear()
        self._manager.shutdown_kernel(now=True)

    def _start(self) -> None:
        clients = self._clients

        class Manager(KernelManager):
            def client(self, **options: Any) -> Any:
                """papermill leaves its client open when the kernel is not its own."""
                clients.append(super().client(**options))
                return clients[-1]

        # With no folder to look in, `python3` is this very Python, and never a kernel installed elsewhere.
        self._manager = Manager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        environment = os.environ | {FINDING_FILE: str(self._scratch / "finding.json")}
        environment.pop("JPY_SESSION_NAME", None)
        if sys.stderr.isatty():
            environment[IN_A_TERMINAL] = "1"
        self._manager.start_kernel(
            cwd=str(find_project().folder),
            env=environment,
            extra_arguments=[
                "--log-level=ERROR",
                "--HistoryManager.enabled=False",
                f"--IPKernelApp.exec_lines={_PRELOAD}",
            ],
        )
        self._own_client = self._manager.blocking_client()
        self._own_client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        clients.append(self._own_client)

    def _empty(self) -> None:
        if not self._manager.is_alive():
            self.stop()
            self._start()
        code = _EMPTY.format(folder=str(find_project().folder))
        self._own_client.execute(code, silent=True, reply=True, timeout=_READY_S)


@contextmanager
def started_kernel() -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory() as scratch:
        kernel = Kernel(Path(scratch))
        try:
            yield kernel
        finally:
            kernel.stop()
