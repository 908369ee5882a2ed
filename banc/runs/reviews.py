"""A person's verdicts. They override the rule or the judge, for one question and one answer, in any run."""

from collections.abc import Iterable
from pathlib import Path

from banc.calls.request import document_digest
from banc.files import digest
from banc.project import Project
from banc.question import Question
from banc.runs.jsonl import Record, appending, locked, now, read_lines

FILE_NAME = "reviews.jsonl"
_FORMAT = 1  # its lines have always stood alone
_FIELDS: Record = {"at": str, "key": str, "ok": bool | None, "note": str}
_KEYED = ("type", "attendu", "tolerance", "base", "grille")
_NOT_KEYED = ("id", "categorie", "question", "document", "exemples", "choix", "schema")


def review_key(question: Question, answer: str) -> str:
    """Gives a digest of an answer and of all that says whether it is right, so not of the id or the category."""
    keys = question.as_dict()
    first = [question.question, document_digest(question.document_text), *(keys.get(key) for key in _KEYED), answer]
    others = {key: value for key, value in keys.items() if key not in _KEYED + _NOT_KEYED}
    if question.images:
        others["images"] = [image.digest for image in question.images]
    if question.database:
        others["database"] = question.database.digest
    return digest(*first, others) if others else digest(*first)


def save_review(project: Project, question: Question, answer: str, ok: bool | None, note: str = "") -> None:
    review = {"key": review_key(question, answer), "id": question.id, "answer": answer, "ok": ok, "note": note}
    _append(_beside(project, question.source), [{"format": _FORMAT, "at": now(), **review}])


def read_reviews(
    project: Project, questions: list[Question], folder: Path
) -> tuple[dict[str, Record], dict[Path, list[int]]]:
    """Gives the latest mark of each key, which may be a withdrawal, and the numbers of the damaged lines."""
    sources = {None, *(question.source for question in questions)}  # a question given as a dict has no file
    records, damaged = [], dict[Path, list[int]]()
    for path in sorted({folder / FILE_NAME, *(_beside(project, source) for source in sources)}):
        for number, record in read_lines(path):
            if record and all(name in record and isinstance(record[name], kind) for name, kind in _FIELDS.items()):
                records.append(record)
            else:
                damaged.setdefault(path, []).append(number)
    return {record["key"]: record for record in sorted(records, key=lambda record: record["at"])}, damaged


def keep_reviews(folder: Path, used: Iterable[Record]) -> None:
    """Copies these marks into the run's folder, so that they travel with it."""
    kept = {(record.get("key"), record.get("at")) for _, record in read_lines(folder / FILE_NAME) if record}
    if new := [record for record in used if (record["key"], record["at"]) not in kept]:
        _append(folder / FILE_NAME, new)


def _append(path: Path, records: list[Record]) -> None:
    with locked(path.parent, path.name), appending(path) as append:
        for record in records:
            append(record)


def _beside(project: Project, source: Path | None) -> Path:
    return (source.parent if source else project.folder) / FILE_NAME
