"""The shapes that public evaluation sets and other tools give their cases."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from banc.errors import BancError
from banc.grading.rule import excerpt

_FINAL_NUMBER = re.compile(r"\n#### (-?\d[\d,]*(\.\d+)?)\s*$")  # after GSM8K's working
# promptfoo writes an expected answer as `contains-all:a,b`. banc has a type for these assertions only.
_ASSERTION_TYPES = {
    **dict.fromkeys(("equals", "contains", "icontains", "contains-any", "icontains-any"), "contient"),
    **dict.fromkeys(("contains-all", "icontains-all"), "liste"),
    "regex": "regex",
}
_ASSERTION = re.compile(
    r"(?P<name>(?:not-)?(?:equals|regex|i?contains(?:-\w+)?|starts-with|is-(?:json|sql|xml|refusal)|javascript|python|fn"
    r"|similar|levenshtein|llm-rubric|grade|factuality|model-graded-\w+))(?:\([\d.]+\))?(?::(?P<value>.+)|(?<=-json))",
    re.DOTALL,
)


class Assertion(NamedTuple):
    type: str
    attendu: Any  # or the BancError that says why banc cannot grade it


def assertion(cell: Any) -> Assertion | None:
    """Read a cell that holds an assertion of promptfoo."""
    found = _ASSERTION.fullmatch(cell) if isinstance(cell, str) else None
    if not found:
        return None
    name, value = found["name"], (found["value"] or "").strip()
    if name not in _ASSERTION_TYPES:
        fault = (
            f"{excerpt(cell)!r} is an assertion of promptfoo that banc has no rule for: write the expected answer, "
            'or have a judge apply it, with type = "juge" and that column as `grille` in place of `attendu`. '
            "If it is a label of yours, list it in `choix`."
        )
        return Assertion("contient", BancError(fault))
    if name.endswith(("-any", "-all")):
        return Assertion(_ASSERTION_TYPES[name], [item.strip() for item in value.split(",")])
    return Assertion(_ASSERTION_TYPES[name], value)


def as_row(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """Rewrite a case of a public benchmark as a row, with its text and its bare answer."""
    row = dict(record)
    final_number = _FINAL_NUMBER.search(str(row.get("answer")))
    if final_number:
        row["answer"] = float(final_number[1].replace(",", ""))
    if "answer_number" in row:  # MGSM
        row["answer"] = row.pop("answer_number")
    if isinstance(row.get("target_scores"), dict) and isinstance(row.get("input"), str):  # BIG-bench
        scores = row.pop("target_scores")
        row["target"] = [label for label, score in scores.items() if score == 1]
        row["choix"] = sorted(scores)  # the right one is often written first
        row["input"] += "\n\n" + "\n".join(f"- {label}" for label in row["choix"])
    turns = _turns(row.get("input"))
    if turns:  # OpenAI's evals
        row["input"], row["historique"] = turns[-1], turns[:-1] or None
    return row


def _turns(messages: Any) -> list[str]:
    """Give messages as texts that alternate from the user's. A system message opens the first."""
    turns, assistant_has_the_turn = [""], False
    for message in messages if isinstance(messages, list) else []:
        if not (isinstance(message, dict) and isinstance(message.get("content"), str)):
            return []
        is_from_assistant = message.get("role") == "assistant" or message.get("name") == "example_assistant"
        if is_from_assistant != assistant_has_the_turn:
            turns.append("")
            assistant_has_the_turn = is_from_assistant
        turns[-1] = f"{turns[-1]}\n\n{message['content']}".strip()
    return turns if all(turns) else []
