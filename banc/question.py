"""A question, as every other module sees it."""

import base64
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

REQUIRED_KEYS = ("id", "categorie", "question", "type", "attendu")
FIELD_KEYS = (  # the fields of a Question that a file may give
    *REQUIRED_KEYS,
    *("choix", "tolerance", "base", "grille", "document", "exemples"),
    *("historique", "outils", "interdit", "schema", "ordre"),
)
ANSWER_KEYS = ("attendu", "exemples", "grille", "interdit")
MAX_IMAGES = 20  # with one question; past that, providers refuse the request or shrink them
PICTURE_LEFT_OUT = "[Image non transmise]"  # its place in a document's text


@dataclass(frozen=True)
class Image:
    """A picture or a scanned page, ready to send."""

    digest: str  # of the original, so that another version of the imaging library asks nothing again
    media_type: str
    content: bytes = field(repr=False, compare=False)

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


Content = tuple[str, tuple[Image, ...]]  # what a model gets of a document: its text, and its images


@dataclass(frozen=True)
class Database:
    """The SQLite file or the SQL script that `base` names."""

    digest: str  # of its content
    path: Path | None = field(default=None, compare=False)  # None in a run's copy, which does not hold the file


@dataclass(frozen=True)
class Question:
    """The keys of the question file, holding plain JSON values, and where they were read."""

    id: str
    categorie: str
    question: str
    type: str
    attendu: Any
    choix: list[str] | None = None
    tolerance: float | None = None
    base: str | None = None
    grille: list[str] | None = None
    document: str | list[str] | None = None
    exemples: dict[str, list[str]] | None = None
    historique: list[str] | None = None
    outils: list[dict[str, Any]] | None = None
    interdit: list[str] | None = None
    schema: dict[str, Any] | None = None
    ordre: bool | None = None
    # The fields above are FIELD_KEYS.
    prompt: str | None = None  # the name of its wording, in a table that has several
    columns: dict[str, Any] = field(default_factory=dict, repr=False)  # the analyst's own
    answer_columns: tuple[str, ...] = field(default=(), repr=False)  # those that fill or are named as an answer
    id_stated: bool = field(default=True, repr=False)
    choix_implied: bool = field(default=False, repr=False)  # its `choix` are the labels that its prompt spells out
    images: tuple[Image, ...] = field(default=(), repr=False)
    document_text: str | None = field(default=None, repr=False)
    database: Database | None = field(default=None, repr=False)  # when `base` names a file
    quoted: tuple[str, ...] = field(default=(), repr=False, compare=False)  # the cells that fill its template
    table: str | None = field(default=None, repr=False, compare=False)  # its name in banc.toml
    source: Path | None = field(default=None, repr=False, compare=False)
    place: str = field(default="", repr=False, compare=False)  # "row 4"
    unused_columns: tuple[str, ...] = field(default=(), repr=False, compare=False)  # of its file
    left_out: tuple[str, ...] = field(default=(), repr=False, compare=False)  # its file's unlabelled rows

    @property
    def document_names(self) -> list[str]:
        return [self.document] if isinstance(self.document, str) else self.document or []

    @property
    def label(self) -> str:
        """Name the question in a message: by its row when its id is derived, and so nowhere in the file."""
        return self.id if self.id_stated or not self.place else self.place

    def as_dict(self) -> dict[str, Any]:
        """Give the question as a JSON file would hold it."""
        return {key: getattr(self, key) for key in FIELD_KEYS if getattr(self, key) is not None}

    def without_answer(self) -> "Question":
        """Give what a system under test may see. The category goes too: it is often the expected label."""
        hidden: dict[str, Any] = dict.fromkeys(ANSWER_KEYS)
        columns = {name: value for name, value in self.columns.items() if name not in self.answer_columns}
        return replace(self, **hidden, columns=columns, categorie="", source=None)


def with_document(text: str, document: str | None) -> str:
    """Give the message that a model gets: the document's text, if there is one, then the question."""
    return text if document is None else f"Document :\n\n{document}\n\n---\n\n{text}"
