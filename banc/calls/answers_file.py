"""A file of answers made elsewhere, as a target."""

from dataclasses import replace
from typing import Any

from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.errors import BancError
from banc.files import digest
from banc.question import Question
from banc.reasoning import split_reasoning


class AnswersFile:
    may_cut_prompts = False

    def __init__(self, name: str, rows: dict[str, dict[str, Any]]) -> None:
        """`rows` gives, by id, a `reponse` with its declared `latency_s`, `cost` and `currency`."""
        self.name, self._replies = name, {id_: _reply(**row) for id_, row in rows.items()}
        self.version = digest(self._replies)

    def check(self, questions: list[Question]) -> None:
        if not all(question.id_stated for question in questions):
            raise BancError(f"The answers in {self.name} are matched by id: add an `id` column to the questions.")
        if not any(question.id in self._replies for question in questions):
            raise BancError(f"{self.name} shares no id with the questions: check that its `id` column holds theirs.")

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        if request.id not in self._replies:
            return Reply("error", fault=Fault("no_such_id", str(request.id), self.name))
        return replace(self._replies[request.id])

    def close(self) -> None:
        """Does nothing, since the file was read whole."""


def _reply(reponse: str, **declared: Any) -> Reply:
    reasoning, text = split_reasoning(reponse)
    return Reply("answered", text, reasoning, **declared)
