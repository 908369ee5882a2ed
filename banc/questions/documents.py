"""The files that questions name: the text and the images of a `document`, and the database of `base`."""

import hashlib
import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from banc.errors import BancError
from banc.files import read_text
from banc.grading.sql import database_schema, open_database
from banc.grading.validation import clean_text
from banc.question import MAX_IMAGES, Content, Database, Question

LIMITS_MB = {".txt": 10, ".md": 10, ".pdf": 30, ".docx": 30, ".png": 30, ".jpg": 30, ".jpeg": 30}
DATABASE_FILE = re.compile(r"[^\n;]+\.(?i:db3?|sqlite3?|sql)$")


class Documents:
    """The files in or under one folder. Each is read once, and its questions share the text."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        # Thousands of rows may name the same files.
        self._document = cache(self._read_document)
        self._joined = cache(_joined)
        self._database = cache(self._open_database)
        self.schema = cache(self._read_schema)

    def attach(self, question: Question) -> Question:
        """Give the question the files that it lacks, named from the folder whichever way they were written."""
        if not question.database and isinstance(question.base, str) and DATABASE_FILE.match(question.base):
            base, database = self._database(question.base)
            question = replace(question, base=base, database=database)
        if question.document_text or question.images or not question.document:
            return question
        files: dict[str, Content] = {}
        for name in question.document_names:
            found = self._document(name)
            if isinstance(found, str):
                raise BancError(f"`document`: {name[:100]!r}: {found}")
            files |= found
        images = tuple(image for _, pictures in files.values() for image in pictures)
        if len(images) > MAX_IMAGES:
            raise BancError(f"{', '.join(files)} make {len(images)} images, and the limit is {MAX_IMAGES}: give fewer.")
        text = self._joined(*((name, text) for name, (text, _) in files.items()))
        document = list(files) if len(files) > 1 else next(iter(files))
        return replace(question, document=document, document_text=text or None, images=images)

    def _open_database(self, name: str) -> tuple[str, Database]:
        try:
            path = self._locate(name)
        except BancError as error:
            raise BancError(f"`base`: {name[:100]!r}: {error}") from None
        try:
            return path.relative_to(self.folder).as_posix(), open_database(path)
        except OSError as error:
            raise BancError(f"`base`: {name[:100]!r}: {unreadable(error)}") from None

    def _read_schema(self, base: str) -> str:
        """Give the CREATE statements of a `base`, which is a file's name or SQL."""
        return database_schema(base, self._database(base)[1] if DATABASE_FILE.match(base) else None)

    def _read_document(self, name: str) -> dict[str, Content] | str:
        """Give a document's content under its name, or why it is refused, which may take as long to find out."""
        try:
            limit_mb = LIMITS_MB.get(Path(name.strip()).suffix.lower())
            if not limit_mb:
                return f"it is not a {', '.join(LIMITS_MB)} file: give the name of such a file, not its text."
            path = self._locate(name)
            if path.stat().st_size > limit_mb * 1e6:
                return f"it is over the limit of {limit_mb} MB: keep the part that is asked about."
            content = _content(path, hashlib.sha256(path.read_bytes()).hexdigest())
            return {path.relative_to(self.folder).as_posix(): content}
        except OSError as error:
            return unreadable(error)
        except BancError as error:
            return str(error)

    def _locate(self, name: str) -> Path:
        path = Path(os.path.realpath(self.folder / name.strip().replace("\\", "/").replace("\0", "")))
        # A question file may come from someone else: it must not send any file of this machine to a model.
        if not path.is_relative_to(self.folder):
            raise BancError("it leads outside the folder of the questions: copy the file in or under it.")
        if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on an overlong name
            raise BancError("it does not exist: give its path from the folder of the questions.")
        return path


def unreadable(error: OSError) -> str:
    """Say why a file cannot be read. On Windows, one that another program holds is "denied"."""
    fix = ": close it in Excel or in whichever program holds it, or check your rights to it"
    return f"it cannot be read ({error.strerror}){fix if isinstance(error, PermissionError) else ''}."


@cache
def _content(path: Path, file_digest: str) -> Content:
    """Read a document. It is kept, since a run loads its questions several times and a PDF is slow to read."""
    content: Content
    if path.suffix.lower() in (".txt", ".md"):
        content = clean_text(read_text(path)).strip(), ()
    else:
        from banc.questions.extract import extract  # its libraries take longer to import than most files to load

        content = extract(path.read_bytes(), path.suffix.lower(), file_digest)
    if not any(content):
        raise BancError("it is empty: put the text in it.")
    return content


def _joined(*files: tuple[str, str]) -> str:
    """Join the texts of several documents under their names, which the question may use."""
    if len(files) == 1 or not any(text for _, text in files):
        return files[0][1]
    return "\n\n".join(f"=== {PurePosixPath(name).name} ===\n\n{text or '[Joint en image]'}" for name, text in files)
