"""The embedded model server: a small Hugging Face model behind an OpenAI-compatible address on loopback."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from banc.errors import BancError


@contextmanager
def serving(name: str, folder: Path) -> Iterator[str]:
    """Serve `folder` if it exists, or else the Hugging Face repository. Gives the address once the model is loaded."""
    try:
        from banc.local.convert import converted_model
    except ImportError as error:
        raise BancError(
            f'local:{name} needs the `local` extra ({error}). Run `pip install ".[local]"` in your clone of banc.'
        ) from None
    # A process of its own never shares the GIL with the client's clock. As a script, it does not import `banc`.
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("server.py"), name],
        cwd=converted_model(name, folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # Out of reach of Ctrl-C, on POSIX and on Windows: an interrupted cell must not take the server with it.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as process:
        try:
            assert process.stdout
            said = process.stdout.readline().strip()
            if not said.isdigit():
                raise BancError(
                    f"local:{name} died while loading ({said or 'no message'}). Check that memory is free, or have it "
                    "converted again by deleting assets/banc in the Hugging Face cache, or serve it with Ollama."
                )
            yield f"http://127.0.0.1:{said}/v1"
        finally:
            process.kill()
