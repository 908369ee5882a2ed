"""A corrected expected answer counts for every row that was asked the same case, whatever its wording."""

from collections import defaultdict
from dataclasses import replace

from banc.question import Question

_EXPECTED = ("attendu", "tolerance", "ordre", "grille", "interdit")


def with_corrections(lists: list[list[Question]], latest_first: list[list[Question]]) -> list[list[Question]]:
    """Gives these lists of questions, each with what the latest list that has its case expects."""
    by_id = defaultdict(list)
    for questions in latest_first:
        for question in questions:
            by_id[question.id].append(question)
    return [[_corrected(question, by_id[question.id]) for question in questions] for questions in lists]


def _corrected(question: Question, same_id: list[Question]) -> Question:
    latest = next(other for other in same_id if _is_same_case(question, other))
    stated = {key: getattr(latest, key) for key in _EXPECTED if getattr(latest, key) is not None}
    changes = {key: value for key, value in stated.items() if value != getattr(question, key)}
    if "attendu" in changes and question.choix:  # the label may be a new one
        changes["choix"] = list(dict.fromkeys([*question.choix, *(latest.choix or [])]))
    return replace(question, **changes) if changes else question


def _is_same_case(question: Question, other: Question) -> bool:
    """Another task on the same text takes its answer from another column, or grades it by another rule."""
    shared = ("type", "answer_columns", "document_text", "images", "historique")
    has_same_cells = bool(question.quoted) and sorted(question.quoted) == sorted(other.quoted)
    has_same_text = question.question == other.question
    return (has_same_text or has_same_cells) and all(getattr(question, name) == getattr(other, name) for name in shared)
