"""A run's own copy of its questions. It gets passed around, so it needs nothing, and may name nothing, outside it."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from banc.errors import BancError
from banc.files import shown, write_whole
from banc.grading.registry import RULES
from banc.grading.validation import validated
from banc.question import FIELD_KEYS, Database, Image, Question
from banc.questions.documents import Documents

FORMAT = 2
_SUFFIXES = {"image/png": "png", "image/jpeg": "jpg"}
_KEPT = ("prompt", "columns", "answer_columns", "id_stated", "choix_implied", "quoted")


def write_copy(questions: Sequence[Question], path: Path) -> None:
    """Writes the questions, and each of their documents once. A database is named by its digest alone."""

    @cache
    def store(content: str | bytes, suffix: str) -> str:
        data = content.encode() if isinstance(content, str) else content
        name = f"{_digest(data)}.{suffix}"
        if not (path.parent / name).exists():
            write_whole(path.parent / name, data)
        return name

    lines = []
    for question in questions:
        record = {"keys": question.as_dict(), **{name: getattr(question, name) for name in _KEPT}}
        record["database"] = question.database and question.database.digest
        record["text"] = question.document_text and store(question.document_text, "txt")
        record["images"] = [
            {
                "digest": image.digest,
                "type": image.media_type,
                "file": store(image.content, _SUFFIXES[image.media_type]),
            }
            for image in question.images
        ]
        lines.append(json.dumps(record, ensure_ascii=False))
    write_whole(path, f'{{"format": {FORMAT}, "questions": [\n' + ",\n".join(lines) + "\n]}\n")


def read_copy(path: Path) -> list[Question]:
    """Gives the questions of a copy, or none if there is no copy. They were checked when it was written."""

    @cache
    def stored(name: str) -> bytes:
        """A file is named by its content, so no name can bring in another file of this machine."""
        content = path.with_name(name).read_bytes()
        if _digest(content) != name[:32]:
            raise BancError(f"{name} was altered")
        return content

    if not path.is_file():
        return []
    try:
        copy = json.loads(path.read_bytes())
        if isinstance(copy, list):  # format 1: a question file, with its documents under their own names
            documents = Documents(path.parent)
            return [documents.attach(validated(keys, RULES.get)[0]) for keys in copy]
        if copy["format"] != FORMAT:
            raise BancError("its format is not known to this version of banc, which may need an upgrade")
        text = cache(lambda name: stored(name).decode())
        return [_restored(record, stored, text) for record in copy["questions"]]
    except (BancError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = error if isinstance(error, BancError) else getattr(error, "strerror", None) or "it is damaged"
        raise BancError(
            f"{shown(path)}, the run's copy of its questions, cannot be read ({str(cause).rstrip('.')}): "
            f"restore the folder {path.parent.name}, or delete it and measure again, which reuses the answers."
        ) from None


def _restored(record: dict[str, Any], stored: Callable[[str], bytes], text: Callable[[str], str]) -> Question:
    kept: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items() if name in _KEPT
    }
    keys: dict[str, Any] = {key: record["keys"].get(key) for key in FIELD_KEYS}
    return Question(
        **keys,
        **kept,
        images=tuple(Image(str(each["digest"]), each["type"], stored(each["file"])) for each in record["images"]),
        document_text=record["text"] and text(record["text"]),
        database=Database(record["database"]) if record.get("database") else None,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
