"""The files that questions name under `document`, as the text and the images that every model gets."""

import hashlib
import os
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from banc.errors import BancError
from banc.files import read_text
from banc.grading.validation import clean_text
from banc.question import Image, Question

Content = tuple[str, tuple[Image, ...]]
LIMITS_MB = {".txt": 10, ".md": 10, ".pdf": 30, ".docx": 30, ".png": 30, ".jpg": 30, ".jpeg": 30}
MAX_IMAGES = 20  # with one question; past that, providers refuse the request or shrink them
PICTURE_LEFT_OUT = "[Image non transmise]"


class Documents:
    """The documents in or under one folder. Each is read once, and its questions share the text."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._found, self._joined = cache(self._read), cache(_joined)

    def attach(self, question: Question) -> Question:
        """The question with its documents, named from the folder whichever way they were written."""
        files = dict(self._file(name) for name in question.document_names)
        if not files:
            return question
        images = tuple(image for _, pictures in files.values() for image in pictures)
        if len(images) > MAX_IMAGES:
            raise BancError(f"{', '.join(files)} make {len(images)} images, and the limit is {MAX_IMAGES}: give fewer.")
        text = self._joined(*((name, text) for name, (text, _) in files.items()))
        document = list(files) if len(files) > 1 else next(iter(files))
        return replace(question, document=document, document_text=text or None, images=images)

    def _file(self, name: str) -> tuple[str, Content]:
        if isinstance(found := self._found(name), str):
            raise BancError(f"{name[:100]!r}: {found}")
        return found

    def _read(self, name: str) -> tuple[str, Content] | str:
        """Its name and content, or why it is refused, which may take as long to find out."""
        try:
            path = self._locate(name.strip())
            content = _content(path, hashlib.sha256(path.read_bytes()).hexdigest())
            return path.relative_to(self.folder).as_posix(), content
        except OSError as error:
            return f"it cannot be read: {error.strerror}."
        except BancError as error:
            return str(error)

    def _locate(self, name: str) -> Path:
        path = Path(os.path.realpath(self.folder / name.replace("\\", "/").replace("\0", "")))
        # A question file may come from someone else: it must not send any file of this machine to a model.
        if not path.is_relative_to(self.folder):
            raise BancError("it leads outside the folder of the questions: copy the file in or under it.")
        if not (limit_mb := LIMITS_MB.get(path.suffix.lower())):
            raise BancError(f"it is not a {', '.join(LIMITS_MB)} file: give the name of such a file, not its text.")
        if not path.is_file():
            raise BancError("it does not exist: give its path from the folder of the questions.")
        if path.stat().st_size > limit_mb * 1e6:
            raise BancError(f"it is over the limit of {limit_mb} MB: keep the part that is asked about.")
        return path


@cache
def _content(path: Path, file_digest: str) -> Content:
    """A run loads its questions several times, and a PDF is slow to read."""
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
    """One document is its own text. Several are told apart by their names, which the question may use."""
    if len(files) == 1 or not any(text for _, text in files):
        return files[0][1]
    return "\n\n".join(f"=== {PurePosixPath(name).name} ===\n\n{text or '[Joint en image]'}" for name, text in files)
