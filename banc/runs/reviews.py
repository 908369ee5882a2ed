"""A person's verdicts. They override the rule or the judge, for one question and one answer, in any run."""

from pathlib import Path

from banc.calls.request import document_digest
from banc.files import digest, project_folder
from banc.question import Question
from banc.runs.jsonl import Record, appending, damage_warning, locked, now, read_lines

FILE_NAME = "reviews.jsonl"
_FORMAT = 1  # its lines have always stood alone
_FIELDS: Record = {"at": str, "key": str, "ok": bool | None, "note": str}
_KEYED = ("type", "attendu", "tolerance", "base", "grille")
_NOT_KEYED = ("id", "categorie", "question", "document", "exemples", "choix", "schema")


def review_key(question: Question, answer: str) -> str:
    """All that says which answer is right. The id and the category do not, so they may change."""
    keys = question.as_dict()
    first = [question.question, document_digest(question.document_text), *(keys.get(key) for key in _KEYED), answer]
    others = {key: value for key, value in keys.items() if key not in _KEYED + _NOT_KEYED}
    if question.images:
        others["images"] = [image.digest for image in question.images]
    return digest(*first, others) if others else digest(*first)


def save_review(question: Question, answer: str, ok: bool | None, note: str = "") -> None:
    review = {"key": review_key(question, answer), "id": question.id, "answer": answer, "ok": ok, "note": note}
    _append(_beside(question.source), [{"format": _FORMAT, "at": now(), **review}])


def read_reviews(questions: list[Question], folder: Path) -> tuple[dict[str, Record], list[str]]:
    """By key, the latest mark, which may be a withdrawal; and the warnings about damaged lines."""
    sources = {None, *(question.source for question in questions)}  # a question given as a dict has no file
    records, warnings = [], []
    for path in sorted({folder / FILE_NAME, *map(_beside, sources)}):
        whole, damaged = _read(path)
        records += whole
        warnings += damage_warning(path, damaged)
    return {record["key"]: record for record in sorted(records, key=lambda record: record["at"])}, warnings


def keep_reviews(folder: Path, used: list[Record]) -> None:
    """In the run's folder too, so that they travel with it."""
    kept = {(record["key"], record["at"]) for record in _read(folder / FILE_NAME)[0]}
    if new := [record for record in used if (record["key"], record["at"]) not in kept]:
        _append(folder / FILE_NAME, new)


def _read(path: Path) -> tuple[list[Record], list[int]]:
    whole, damaged = [], []
    for number, _, record in read_lines(path):
        if record and all(name in record and isinstance(record[name], kind) for name, kind in _FIELDS.items()):
            whole.append(record)
        else:
            damaged.append(number)
    return whole, damaged


def _append(path: Path, records: list[Record]) -> None:
    with locked(path.parent, path.name), appending(path) as append:
        for record in records:
            append(record)


def _beside(source: Path | None) -> Path:
    return (source.parent if source else project_folder()) / FILE_NAME
