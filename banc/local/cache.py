"""From a model's name to its converted folder: downloaded once, converted once, then found without network."""

import hashlib
import logging
import shutil
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import cached_assets_path, errors, hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from banc.errors import BancError
from banc.files import resolve
from banc.local.convert import Fetch, convert

FORMAT = 2  # raise it when the conversion changes, so that older results are not reused


def converted_model(name: str) -> Path:
    try:
        revision, fetch = _source(name)
        target = cached_assets_path("banc", "models", f"int8-v{FORMAT}") / revision
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                # Renamed only when whole: a killed run leaves a draft, which the next one clears.
                draft = target.with_suffix(".draft")
                shutil.rmtree(draft, ignore_errors=True)
                convert(fetch, draft)
                draft.rename(target)
    except BancError as error:
        raise BancError(f"local:{name} {error}") from None
    except OSError as error:
        raise BancError(
            f"local:{name} could not be read or stored ({error.strerror or type(error).__name__}). "
            "Check permissions and disk space, or set HF_HOME to another folder."
        ) from None
    return target


def _source(name: str) -> tuple[str, Fetch]:
    """The model's revision, and the way to its files."""
    folder = resolve(name)
    if folder.is_dir():
        stamps = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.glob("*.*"))]
        revision = hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]
        return revision, lambda filename: folder / filename if (folder / filename).is_file() else None
    config = _download(name, None, "config.json")
    if not config:
        raise BancError("has no config.json. If it is a GGUF model, serve it with Ollama and name it ollama:NAME.")
    return config.parent.name, partial(_download, name, config.parent.name)


def _download(repo: str, revision: str | None, filename: str) -> Path | None:
    # A text bar reads the same in a terminal, in Jupyter and under papermill; only the weights are worth one.
    bar: Any = partial(tqdm, mininterval=0.5, disable=not filename.endswith(".safetensors"))
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)  # its warnings ask for a token and show local paths, in notebooks that get shared
    try:
        # The cache comes first, so a model stays the same from one day of a run to the next.
        if isinstance(cached := try_to_load_from_cache(repo, filename, revision=revision), str):
            return Path(cached)
        with warnings.catch_warnings(action="ignore"):
            return Path(hf_hub_download(repo, filename, revision=revision, tqdm_class=bar))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError:
        raise BancError("is gated. Accept its terms on huggingface.co, then run `hf auth login`.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise BancError(
            "is neither a folder nor a public Hugging Face repository. Check its spelling (owner/model)."
        ) from None
    except Exception as error:  # the hub lets the errors of its transports through, and they share no base class
        raise BancError(
            f"could not be downloaded from Hugging Face ({type(error.__cause__ or error).__name__} on {filename}). "
            "Check its name, the network, the disk space and that HF_HUB_OFFLINE is unset, then run again."
        ) from None
    finally:
        logger.setLevel(level)
