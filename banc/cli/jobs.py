"""Run a notebook with papermill: the analyst's own where she has it, else the packaged one."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill

from banc.errors import BancError, refusing_disk_faults
from banc.paths import project_folder, resolve, shown
from banc.runs.folder import write_whole

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the starter files; in a clone they are at its root.
STARTER = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent


def run_notebook(name: str, output: Path, parameters: dict[str, Any]) -> Any:
    """The executed notebook. What it prints reaches the terminal; one that fails is saved too, to be read."""
    source = own if (own := resolve(Path("notebooks", name))).is_file() else STARTER / "notebooks" / name
    read_notebook(source)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    draft = output.with_name(f".{os.getpid()}-{output.name}")
    try:
        with refusing_disk_faults(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            return papermill.execute_notebook(
                *(str(path).replace("{", "{{").replace("}", "}}") for path in (source, draft)),  # they are templates
                parameters,
                kernel_name="python3",
                cwd=project_folder(),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stdout_file=sys.stdout,
                stderr_file=sys.stderr,
                extra_arguments=["--log-level=ERROR"],
                shutdown_kernel="immediate",  # a graceful one interrupts the kernel, which then prints an error
            )
    except papermill.PapermillExecutionError as error:
        if error.ename == "BancError":
            raise BancError(error.evalue) from None
        if error.ename == "KeyboardInterrupt":
            raise KeyboardInterrupt from None
        raise BancError(f"{name} failed with {error.ename}: {error.evalue}. See {shown(output)}.") from None
    except RuntimeError as error:  # nbclient's word for a kernel that dies or never starts
        raise BancError(f"{name} lost its kernel ({error}). Check that memory is free, then rerun.") from None
    finally:
        _keep_without_paths(draft, output)


def read_notebook(path: Path) -> Any:
    try:
        return nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    except (ValueError, nbformat.ValidationError):
        raise BancError(f"{shown(path)} is not a valid notebook: delete it, and `banc init` restores it.") from None


def write_notebook(path: Path, notebook: Any) -> None:
    write_whole(path, nbformat.writes(notebook) + "\n")  # type: ignore[no-untyped-call]


def _keep_without_paths(draft: Path, output: Path) -> None:
    """papermill notes where the files were, and executed notebooks get shared."""
    # A full disk leaves no draft, or half of one: its own error is the one to show.
    with suppress(BancError, OSError):
        notebook = read_notebook(draft)
        notebook.metadata.papermill.update(input_path=None, output_path=None)
        write_notebook(output, notebook)
    with suppress(OSError):
        draft.unlink()
