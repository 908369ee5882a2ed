"""A corrected expected answer counts for every row that was asked the same case, whatever its wording."""

from collections import defaultdict
from dataclasses import replace

from banc.question import ANSWER_KEYS, Question

_OF_THE_CASE = (*ANSWER_KEYS, "tolerance", "ordre", "categorie")


def with_corrections(lists: list[list[Question]], latest_first: list[list[Question]]) -> list[list[Question]]:
    """Gives these lists of questions, each with what the latest list that has its case expects."""
    by_id = defaultdict(list)
    for questions in latest_first if lists else []:
        for question in questions:
            by_id[question.id].append(question)
    return [[_corrected(question, by_id[question.id]) for question in questions] for questions in lists]


def _corrected(question: Question, same_id: list[Question]) -> Question:
    latest = next(other for other in same_id if _has_same_text(question, other) or _has_same_cells(question, other))
    keys = [*_OF_THE_CASE]
    if _has_same_text(question, latest):
        keys += ["type", "choix", "choix_implied", "base", "database"]
    elif latest.attendu != question.attendu:
        keys += ["choix", "choix_implied"]  # the label may be a new one
    changes = {key: getattr(latest, key) for key in keys if getattr(latest, key) != getattr(question, key)}
    return replace(question, **changes) if changes else question


def _has_same_text(question: Question, other: Question) -> bool:
    return question.question == other.question and _has_same_context(question, other)


def _has_same_cells(question: Question, other: Question) -> bool:
    """Another task on the same cells takes its answer from another column, or grades it by another rule."""
    is_same_task = (question.type, question.answer_columns) == (other.type, other.answer_columns)
    has_same_cells = bool(question.quoted) and sorted(question.quoted) == sorted(other.quoted)
    return is_same_task and has_same_cells and _has_same_context(question, other)


def _has_same_context(question: Question, other: Question) -> bool:
    parts = ("document_text", "images", "historique")
    return all(getattr(question, part) == getattr(other, part) for part in parts)
