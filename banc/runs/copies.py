"""A run's copies of its questions. They get passed around, so they need nothing outside their folder."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.files import write_whole
from banc.question import FIELD_KEYS, Database, Image, Question
from banc.runs.jsonl import FORMAT
from banc.runs.migration import format_1_questions

COPIES = "questions-copy"
# A copy of the run's file has one of these names. Questions given in Python are named by their digest.
AS_MEASURED, AS_LAST_USED = "questions", "last-used"

_SUFFIXES = {"image/png": "png", "image/jpeg": "jpg"}
_KEPT = ("prompt", "columns", "answer_columns", "id_stated", "choix_implied", "quoted")


def copy_path(folder: Path, name: str) -> Path:
    return folder / COPIES / f"{Path(name).name}.json"


def relative(path: Path, folder: Path) -> str:
    """Gives the path from the folder, so that a project can move. Windows has none from one drive to another."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def write_copy(folder: Path, questions: Sequence[Question], name: str | None = None) -> str:
    """Writes the questions, and each of their documents once, and gives the copy's name. A database is not copied."""

    @cache  # many questions share one long document
    def store(content: str | bytes, suffix: str) -> str:
        data = content.encode() if isinstance(content, str) else content
        path = folder / COPIES / f"{_digest(data)}.{suffix}"
        if not path.exists():
            write_whole(path, data)
        return path.name

    lines = ",\n".join(json.dumps(_record(question, store), ensure_ascii=False) for question in questions)
    source = json.dumps(questions[0].source and relative(questions[0].source, folder))
    text = f'{{"format": {FORMAT}, "source": {source}, "questions": [\n{lines}\n]}}\n'
    name = name or _digest(text.encode(errors="backslashreplace"))[:16]
    write_whole(copy_path(folder, name), text)
    return name


def read_copy(folder: Path, name: str, source: Path | None = None) -> list[Question]:
    """Gives the questions of a copy, or none if there is no such copy. They were checked when it was written.

    Their `source`, beside which reviews are kept, is the file that they came from, if its folder is still there.
    """
    path = copy_path(folder, name)
    if not path.is_file():
        return []
    try:
        copy = json.loads(path.read_bytes())
        if isinstance(copy, list):
            return format_1_questions(copy, path.parent, source)
        if copy["format"] > FORMAT:
            raise BancError("its format is not known to this version of banc, which may need an upgrade")
        if copy.get("source"):
            source = (folder / copy["source"]).resolve()
        source = source if source and source.parent.is_dir() else None
        content = cache(lambda file: _content(path.with_name(file)))  # many questions share one long document
        text = cache(lambda file: content(file).decode())
        return [_restored(record, source, content, text) for record in copy["questions"]]
    except (BancError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, BancError) else getattr(error, "strerror", None) or "it is damaged"
        raise BancError(
            f"{folder.name}/{COPIES}/{path.name}, the run's copy of its questions, cannot be read "
            f"({str(cause).rstrip('.')}): restore the folder {COPIES}, or delete it and measure again, which reuses "
            "the answers."
        ) from None


def _record(question: Question, store: Callable[[str | bytes, str], str]) -> dict[str, Any]:
    images = [
        {"digest": image.digest, "type": image.media_type, "file": store(image.content, _SUFFIXES[image.media_type])}
        for image in question.images
    ]
    return {
        "keys": question.as_dict(),
        **{name: getattr(question, name) for name in _KEPT},
        "database": question.database and question.database.digest,
        "text": question.document_text and store(question.document_text, "txt"),
        "images": images,
    }


def _restored(
    record: dict[str, Any], source: Path | None, content: Callable[[str], bytes], text: Callable[[str], str]
) -> Question:
    kept: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items() if name in _KEPT
    }
    keys: dict[str, Any] = {key: record["keys"].get(key) for key in FIELD_KEYS}
    return Question(
        **keys,
        **kept,
        images=tuple(Image(str(each["digest"]), each["type"], content(each["file"])) for each in record["images"]),
        document_text=record["text"] and text(record["text"]),
        database=Database(record["database"]) if record.get("database") else None,
        source=source,
    )


def _content(path: Path) -> bytes:
    """Gives a stored document. It is named by its content, so no name can bring in another file of this machine."""
    found = path.read_bytes()
    with_unix_endings = found.replace(b"\r\n", b"\n")  # git may have changed them, either way
    for content in (found, with_unix_endings, with_unix_endings.replace(b"\n", b"\r\n")):
        if _digest(content) == path.stem:
            return content
    raise BancError(f"{path.name} was altered")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
