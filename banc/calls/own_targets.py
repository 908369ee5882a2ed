"""The targets that are no server: the analyst's own Python function, and a file of answers made elsewhere."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from numbers import Number
from pathlib import Path
from time import perf_counter
from typing import Any

from banc.calls.keys import hide_keys, known_keys, safe_line
from banc.calls.protocol import messages
from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.calls.stream import first_answer_s
from banc.errors import BancError
from banc.files import digest
from banc.own_code import as_in_a_script, no_running_loop
from banc.project import Project
from banc.question import Question
from banc.reasoning import split_reasoning


class Function:
    may_cut_prompts = False

    def __init__(self, project: Project, function: Callable[..., Any], name: str, folder: Path) -> None:
        signature = inspect.signature(function)
        first, *others = list(signature.parameters) or [""]
        self.takes = [other for other in others if other in ("messages", "question")]
        try:
            signature.bind("", **dict.fromkeys(self.takes))
        except TypeError:
            raise BancError(
                f"{name} must take the question's text as its first parameter. Give any other a default value, "
                "but for `messages` and `question`."
            ) from None
        self._function, self._name, self._messages_first = function, name, first == "messages"
        self._keys, self._closed_at = list(known_keys(project).values()), 0.0
        self._project = project
        self._folder = folder  # that its relative paths start from
        self._lock, self._calls_inside = threading.Lock(), 0

    def check(self, questions: list[Question]) -> None:
        """Refuses nothing, since the function's signature is already checked."""

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        if (request.history or request.images) and not (self.takes or self._messages_first):
            return Reply("error", fault=Fault("text_only", name=self._name))
        # A warm-up or a judge's request has no question of its own.
        question = request.question or Question("", "", request.text, "contient", None)
        offered = {"messages": messages(request), "question": question.without_answer()}
        first = offered["messages"] if self._messages_first else request.prompt
        try:
            with self._as_in_a_script(), no_running_loop():
                started_at = perf_counter()
                result = self._function(first, **{name: offered[name] for name in self.takes})
                if inspect.iscoroutine(result):
                    result = asyncio.run_coroutine_threadsafe(result, _event_loop()).result()
                if isinstance(result, Iterator):
                    return self._streamed(result, started_at, timeout_s)
                latency_s = perf_counter() - started_at
            if isinstance(result, Number) and not isinstance(result, bool):  # numpy's and Decimal too
                result = str(result)
            elif isinstance(result, dict | list | bool):
                result = json.dumps(result, ensure_ascii=False, default=str)
        except (Exception, SystemExit) as error:
            detail = safe_line(f"{type(error).__name__}: {error}", self._keys)
            return Reply("error", fault=Fault("raised", detail, self._name))
        return self._reply(result or "", latency_s) if isinstance(result, str | None) else self._not_text(result)

    def close(self) -> None:
        """Ends the generators under way. Python cannot interrupt a plain function."""
        self._closed_at = perf_counter()

    @contextmanager
    def _as_in_a_script(self) -> Iterator[None]:
        """The working folder and the variables are the whole process's, so the last thread out restores them."""
        with self._lock:
            if not self._calls_inside:
                self._restore = as_in_a_script(self._project, self._folder)
            self._calls_inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls_inside -= 1
                if not self._calls_inside:
                    self._restore.close()

    def _streamed(self, texts: Iterator[Any], started_at: float, timeout_s: float) -> Reply:
        pieces, is_late = [], False
        for text in texts:
            if self._closed_at > started_at:
                return Reply("error", fault=Fault("hung_up"))
            if not isinstance(text, str | None):
                return self._not_text(text)
            at_s = perf_counter() - started_at
            pieces += [(at_s, text)] if text else []
            if is_late := at_s > timeout_s:
                break
        reply = self._reply("".join(text for _, text in pieces), perf_counter() - started_at)
        if is_late:
            reply.status, reply.finish_reason = "truncated", "time limit"
        if reply.latency_s:
            reply.ttft_s, reply.last_text_s, reply.first_answer_s = pieces[0][0], pieces[-1][0], first_answer_s(pieces)
        return reply

    def _reply(self, content: str, latency_s: float) -> Reply:
        reasoning, text = split_reasoning(hide_keys(content, self._keys))
        return Reply("answered", text, reasoning, latency_s=latency_s if text or reasoning else None)

    def _not_text(self, result: object) -> Reply:
        return Reply("error", fault=Fault("not_text", type(result).__name__, self._name))


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """Gives one loop for all calls, since an async client stays bound to its first loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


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
