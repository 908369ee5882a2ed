"""The embedded model server: a small Hugging Face model behind an OpenAI-compatible address on loopback."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from banc.errors import BancError

EXTRA_MODULES = ("ctranslate2", "huggingface_hub", "safetensors", "tokenizers")


@dataclass(frozen=True)
class Server:
    base_url: str
    process: subprocess.Popen[bytes]

    def stop(self) -> None:
        _end(self.process)


def start(name: str) -> Server:
    """Serve a Hugging Face repository or a local folder; return once the model is loaded."""
    if missing := [module for module in EXTRA_MODULES if not find_spec(module)]:
        raise BancError(
            f"local:{name} needs the `local` extra ({', '.join(missing)} not installed). "
            'Run `pip install ".[local]"` in your clone of banc.'
        )
    from banc.local.convert import converted_model

    folder = converted_model(name)
    with tempfile.TemporaryFile() as log:
        # A process of its own never shares the GIL with the client's clock. As a script, it does not import `banc`.
        process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("server.py")), name],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            # Out of reach of Ctrl-C, on POSIX and on Windows: an interrupted cell must not take the server with it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert process.stdout
        try:
            port = process.stdout.readline().decode().strip()
        except BaseException:
            _end(process)
            raise
        if port.isdigit():
            return Server(f"http://127.0.0.1:{port}/v1", process)
        _end(process)
        log.seek(0)
        cause = log.read().decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {process.returncode}"
    raise BancError(
        f"local:{name} died while loading ({cause}). Check that memory is free, or have it converted again by deleting "
        "assets/banc in the Hugging Face cache (~/.cache/huggingface by default), or serve it with Ollama."
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:  # closes the pipes and waits
        process.kill()
