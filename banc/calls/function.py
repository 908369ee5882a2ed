"""The analyst's own Python function as a target: called here if she passes it, in its own process if she names it."""

import asyncio
import inspect
import json
import os
import re
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from numbers import Number
from operator import attrgetter, methodcaller
from time import perf_counter
from typing import Any

from banc.calls.keys import known_keys, reply_without_keys, safe_line
from banc.calls.protocol import messages
from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.calls.stream import first_answer_s
from banc.errors import BancError, check_number
from banc.own_code import OwnProcess, ProcessEnded, result_of, unset_variables
from banc.project import Project
from banc.question import Question
from banc.reasoning import split_reasoning

_TOKEN_COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens")


class NamedFunction:
    """A function that banc.toml names. Its process holds a `Function`, which takes the time."""

    may_cut_prompts = False

    def __init__(self, project: Project, reference: str) -> None:
        self._process = OwnProcess(project, reference, wrap=partial(Function, project, reference))
        self._name, self._closed_at = reference, 0.0

    def takes_question(self) -> bool:
        """Loads the function to read its signature. Raises BancError if it cannot be loaded or called."""
        return "question" in self._process.call(attrgetter("takes"))

    def check(self, questions: list[Question]) -> None:
        """Refuses nothing, since only loading the function would tell."""

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        sent_at = perf_counter()
        if request.question:
            request = replace(request, question=request.question.without_answer())
        try:
            reply: Reply = self._process.call(methodcaller("send", request, timeout_s))
        except BancError as error:
            return Reply("error", fault=Fault("not_set_up", str(error)))
        except ProcessEnded as error:
            fault = Fault("hung_up") if self._closed_at > sent_at else Fault("crashed", str(error), self._name)
            return Reply("error", fault=fault)
        except Exception as error:  # one that ends a script, such as KeyboardInterrupt
            return Reply("error", fault=Fault("raised", type(error).__name__, self._name))
        return reply

    def close(self) -> None:
        self._closed_at = perf_counter()
        self._process.close()


class Function:
    """A function of this process."""

    may_cut_prompts = False

    def __init__(self, project: Project, name: str, function: Callable[..., Any]) -> None:
        signature = inspect.signature(function)
        parameters = list(signature.parameters)
        self.takes = [parameter for parameter in parameters[1:] if parameter in ("messages", "question")]
        try:
            signature.bind("", **dict.fromkeys(self.takes))
        except TypeError:
            raise BancError(
                f"{name} must take the question's text as its first parameter. Give any other a default value, "
                "but for `messages` and `question`."
            ) from None
        self._project, self._name, self._function = project, name, function
        self._messages_first = parameters[0] == "messages"
        self._keys, self._closed_at = list(known_keys(project).values()), 0.0
        self._lock, self._calls_inside = threading.Lock(), 0
        self._exported: dict[str, str] = {}
        self._aside: ThreadPoolExecutor | None = None  # a thread with no event loop, once the function has needed one

    def check(self, questions: list[Question]) -> None:
        """Refuses nothing, since the function's signature is already checked."""

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        if (request.history or request.images) and not (self.takes or self._messages_first):
            return Reply("error", fault=Fault("text_only", name=self._name))
        try:
            with self._env_file_exported():
                reply = self._in_a_fit_thread(partial(self._call, request, timeout_s))
        except (Exception, SystemExit) as error:
            detail = safe_line(f"{type(error).__name__}: {error}", self._keys)
            return Reply("error", fault=Fault("raised", detail, self._name))
        return reply_without_keys(reply, self._keys)

    def close(self) -> None:
        """Ends the generators under way. Python cannot interrupt a plain function."""
        self._closed_at = perf_counter()

    @contextmanager
    def _env_file_exported(self) -> Iterator[None]:
        """The variables are the whole process's, so the last thread out removes them."""
        with self._lock:
            if not self._calls_inside:
                self._exported = unset_variables(self._project)
                os.environ.update(self._exported)
            self._calls_inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls_inside -= 1
                if not self._calls_inside:
                    for name in self._exported:
                        os.environ.pop(name, None)

    def _in_a_fit_thread(self, call: Callable[[], Reply]) -> Reply:
        """Calls in this thread, as her SQLite connections require, unless `asyncio.run` objects to Jupyter's loop."""
        if not _is_loop_running():
            return call()
        if not self._aside:
            try:
                return call()
            except Exception as error:
                if not re.search("event loop|asyncio", str(error)):
                    raise
                with warnings.catch_warnings(action="ignore"):  # that her coroutine was never awaited
                    traceback.clear_frames(error.__traceback__)
            self._aside = ThreadPoolExecutor(1)
        return result_of(self._aside.submit(call))

    def _call(self, request: Request, timeout_s: float) -> Reply:
        # A warm-up or a judge's request has no question of its own.
        question = request.question or Question("", "", request.text, "contient", None)
        offered = {"messages": messages(request), "question": question.without_answer()}
        first = offered["messages"] if self._messages_first else request.prompt
        started_at = perf_counter()
        result = self._function(first, **{name: offered[name] for name in self.takes})
        if inspect.iscoroutine(result):
            result = result_of(asyncio.run_coroutine_threadsafe(result, _event_loop()))
        if isinstance(result, Iterator):
            return self._streamed(result, started_at, timeout_s)
        latency_s = perf_counter() - started_at
        reply = self._reply(result)
        if reply.status != "error" and not reply.is_empty:  # saying nothing is no speed
            reply.latency_s = latency_s
        return reply

    def _streamed(self, texts: Iterator[Any], started_at: float, timeout_s: float) -> Reply:
        pieces, is_late = [], False
        for text in texts:
            if self._closed_at > started_at:
                return Reply("error", fault=Fault("hung_up"))
            if not isinstance(text, str | None):
                return self._not_text(text)
            at_s = perf_counter() - started_at
            if text:
                pieces.append((at_s, text))
            is_late = at_s > timeout_s
            if is_late:
                break
        latency_s = perf_counter() - started_at
        reply = self._reply("".join(text for _, text in pieces))
        if not reply.is_empty:
            reply.latency_s, reply.first_answer_s = latency_s, first_answer_s(pieces)
            reply.ttft_s, reply.last_text_s = pieces[0][0], pieces[-1][0]
        if is_late:
            reply.status, reply.finish_reason = "truncated", "time limit"
        return reply

    def _reply(self, result: object) -> Reply:
        """Gives the Reply, not yet timed, for what the function returned."""
        if isinstance(result, Reply):
            try:
                return _checked(result)
            except BancError as error:
                return Reply("error", fault=Fault("bad_reply", safe_line(str(error), self._keys), self._name))
        if isinstance(result, dict | list | bool):
            result = json.dumps(result, ensure_ascii=False, default=str)
        elif isinstance(result, Number):  # numpy's and Decimal too
            result = str(result)
        if not isinstance(result, str | None):
            return self._not_text(result)
        reasoning, text = split_reasoning(result or "")
        return Reply("answered", text, reasoning)

    def _not_text(self, result: object) -> Reply:
        return Reply("error", fault=Fault("not_text", type(result).__name__, self._name))


def _checked(given: Reply) -> Reply:
    """Gives a copy of what her Reply says of the answer and of its cost, in plain values. Timings are banc's."""
    if given.status == "error":  # as from a `Client` that she called
        raise BancError(given.error or "Its `status` is error.")
    if given.status not in ("answered", "truncated", "refused"):
        raise BancError("Give its fields by name, as in Reply(text=…).")
    for name in ("text", "reasoning", "currency"):
        if not isinstance(getattr(given, name), str | None):
            raise BancError(f"`{name}` must be a text, not {type(getattr(given, name)).__name__}.")
    if not isinstance(given.tool_calls, list | tuple | None):
        raise BancError(f"`tool_calls` must be a list, not {type(given.tool_calls).__name__}.")
    reasoning, text = split_reasoning(given.text or "")
    reply = Reply(given.status, text, given.reasoning or reasoning, list(map(_tool_call, given.tool_calls or [])))
    for name in _TOKEN_COUNTS:
        if getattr(given, name) is not None:
            setattr(reply, name, round(_amount(name, getattr(given, name))))
    if given.cost is not None:
        reply.cost, reply.cost_estimated = _amount("cost", given.cost), bool(given.cost_estimated)
        reply.currency = (given.currency or "").strip().upper() or None
        if reply.cost and not reply.currency:
            raise BancError('A `cost` needs its `currency`, such as "EUR".')
    return reply


def _amount(name: str, value: Any) -> float:
    is_number = isinstance(value, Number) and not isinstance(value, bool | complex)  # numpy's and Decimal too
    check_number(f"`{name}`", float(value) if is_number else value, 0)
    return float(value)


def _tool_call(call: object) -> dict[str, str]:
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and "arguments" in call):
        raise BancError('Write each of `tool_calls` as {"name": …, "arguments": …}.')
    arguments = call["arguments"]
    if not isinstance(arguments, str):  # some makers' libraries have already parsed them
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return {"name": call["name"].strip(), "arguments": arguments}


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """Gives one loop for all calls, since an async client stays bound to its first loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
