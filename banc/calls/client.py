"""Asks one model, with retries, waits and caps: `Client` for a question or two, `Asker` for a run."""

import math
import re
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from time import monotonic, perf_counter
from typing import Any, Literal, Self, TypeVar

from banc.calls.cost import VERY_LONG_TOKENS, Budget, Stop, billed, longest_tokens, tariff
from banc.calls.models import find_contender, started
from banc.calls.pace import Pace
from banc.calls.reply import Fault, Reply
from banc.calls.request import WARM_UP, Contender, Request
from banc.calls.server import OLLAMA
from banc.options import MeasureOptions
from banc.project import find_project

RETRY_WAITS_S = (0.5, 1.0, 2.0)
OUTAGE_WAITS_S = (2.0, 3.0, 5.0, 5.0, 10.0, 10.0, 10.0, 15.0, 15.0, 15.0, 15.0, 15.0)
PATIENCE_S = 120.0  # with a server that has stopped answering
UNCHECKED = "cut_not_checked"  # marks an answer whose prompt may have been cut
_RETRIED = ("passing", "busy", "unreachable")
_CROWDED_REJECTIONS = 20  # that our other calls may have caused, and that are not held against a question
_LEAST_CAP_TOKENS, _LEAST_AFFORDED_TOKENS = 1000, 20
_PADDING = "\n\n" + "Fin du message. " * 8
_MIN_CONTEXT_TOKENS = 256
_USUAL_CONTEXT_TOKENS = [2**power for power in range(9, 22)]
_LOOK_EVERY_S = 0.2  # an endless wait would not hear Ctrl-C on Windows

Item = TypeVar("Item")
_Step = Literal["give up", "stop", "retry", "wait for the server"]


class Client:
    """Asks one model: `Client("ollama:gemma3:4b").discuter("Bonjour")`. Threads may share one.

    The settings are `system`, `max_tokens`, `timeout_s` and `pause_s`, as for `measure`.
    """

    def __init__(self, model: Any, base_url: str | None = None, **settings: Any) -> None:
        project = find_project(settings.pop("project", None))
        checked = MeasureOptions(model, base_url=base_url, **settings)
        settings = {name: getattr(checked, name) for name in settings}
        self._asker = Asker(started(find_contender(project, model, base_url, **settings)), Budget(), patient=False)

    def discuter(self, text: str) -> Reply:
        """Ask one question. A failed call is a Reply too, whose status is `error`."""
        self._asker.target.check([])
        request = self._asker.contender.ask(text)
        try:
            return self._asker.checked(request, self._asker.ask(request))
        except Stop as stop:
            return stop.reply or Reply("error", fault=stop.fault)

    def close(self) -> None:
        """Hang up, and stop the embedded server if there is one."""
        self._asker.target.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass
class _Tries:
    """What the attempts at one request have shown so far."""

    cures: tuple[str, ...] = ()
    most_tokens: int = sys.maxsize  # lowered when the server objects to the token cap
    attempts: int = 0
    rejections: int = 0  # attempts that met a rate limit
    failures: int = 0  # other attempts that failed, and were made again
    retries_used: int = 0  # of RETRY_WAITS_S
    began_at: float | None = None
    last_reply: Reply | None = None

    def note(self, reply: Reply) -> None:
        """Count an attempt, and write the counts so far in its reply."""
        self.attempts += 1
        if reply.fault and reply.fault.kind == "busy":
            self.rejections += 1
        reply.attempts, reply.rejections, reply.retries = self.attempts, self.rejections, self.failures
        self.last_reply = reply

    def count_retry(self, fault: Fault) -> None:
        if fault.kind != "busy":
            self.failures += 1
        if self.retries_used < len(RETRY_WAITS_S):
            self.retries_used += 1
        else:  # a rate limit that was not this request's doing: it gets all its retries again
            self.retries_used = 0


class Asker:
    """Sends a contender's requests, and tries again when they fail.

    A `patient` one tells an outage from a failing question by the warm-up question, and waits for the outage to end.
    Any other behaves as a user's program would: it tries three more times, and gives up.
    """

    def __init__(self, contender: Contender, budget: Budget, *, patient: bool = True) -> None:
        assert contender.target
        self.contender, self.target, self.budget = contender, contender.target, budget
        self.served: set[str] = set()  # the names that the server has given to this model
        self.output_tokens: list[int] = []  # of each answer so far
        self._patient = patient and self.contender.is_server
        self._price = None if budget.money is None else tariff(contender)
        self._pace, self._warm_up = Pace(contender.pause_s), contender.ask(WARM_UP)
        self._has_answered = self._has_mute_warm_up = False
        self._most_tokens = sys.maxsize  # the lowered token cap that the server has accepted
        self._threads = 1
        self._watching = threading.Lock()
        # An outage is the server's, so all the threads share what is known of it.
        self._failing_since, self._outage_waits, self._down_at = math.inf, 0, -math.inf
        self._ended = threading.Event()
        self._why_ended: BaseException = KeyboardInterrupt()

    def warm_up(self) -> Reply:
        """Send the warm-up question, which takes the cold start. Raises Stop if a server fails it."""
        reply = self._ask(self._warm_up, patient=False)
        if self._patient and reply.fault and reply.fault.kind == "busy":  # another model may have used up the quota
            reply = self._ask(self._warm_up, patient=True)
        if reply.fault and reply.status == "error" and self.contender.is_server:
            raise Stop(reply.fault)
        self._refuse_another_model(reply)
        self._has_mute_warm_up = reply.is_empty
        return reply

    def ask(self, request: Request) -> Reply:
        """Give the reply, even a failed one. Raises Stop at a cap, or when no question would get through."""
        reply = self._ask(request, self._patient)
        if reply.served_model:
            self.served.add(reply.served_model)
        return reply

    def checked(self, request: Request, reply: Reply) -> Reply:
        """Give the reply, or an error if the server cut its prompt. One that cannot be checked now is marked."""
        if not self.contender.is_server or not reply.is_answer:
            return reply
        try:
            if is_plainly_cut(request.prompt, reply) or self._count_is_stuck(request, reply):
                fault = Fault("prompt_cut", str(reply.input_tokens or 0))
                return Reply("error", fault=fault, attempts=reply.attempts, retries=reply.retries)
        except Stop:
            return replace(reply, departures=[*reply.departures, UNCHECKED])
        return reply

    def each(self, items: Iterable[Item], do: Callable[[Item], None], threads: int = 1) -> None:
        """Run `do` on each item. After a Stop, the calls in flight end and are kept; an interrupt leaves them."""
        self._threads, left = max(1, threads), iter(list(items))  # threads may share a list's iterator

        def work() -> None:
            try:
                for item in left:
                    self._raise_if_ended()
                    do(item)
            except BaseException as error:
                self._end(error)

        try:
            if threads > 1:
                _run_in_threads(work, threads)
            else:
                work()
        except KeyboardInterrupt as interrupt:
            self._end(interrupt)
            raise
        self._raise_if_ended()

    def _ask(self, request: Request, patient: bool) -> Reply:
        """Ask with retries. A Stop carries the last reply to this request, or none if it was never sent."""
        tries = _Tries()
        try:
            while True:
                reply = self._call(request, tries)
                fault = self._fault_in(reply) if patient else reply.fault
                if not fault:
                    return reply
                match self._next_step(fault, tries, patient):
                    case "give up":
                        return reply
                    case "stop":
                        raise Stop(fault)
                    case "retry":
                        self._wait_to_retry(fault, tries, patient)
                    case "wait for the server":
                        if not self._is_the_servers_doing(fault, tries):
                            return reply
                tries.count_retry(fault)
        except Stop as stop:
            raise Stop(stop.fault, tries.last_reply) from None  # threads share the one that ended them all

    def _next_step(self, fault: Fault, tries: _Tries, patient: bool) -> _Step:
        if fault.kind == "question":
            return "give up"
        if fault.kind == "fatal" or (fault.kind == "unreachable" and not self._has_answered):
            return "stop"
        allowed_retries = 1 if fault.code == "empty" else len(RETRY_WAITS_S)
        if fault.kind in _RETRIED and tries.retries_used < allowed_retries:
            return "retry"
        return "wait for the server" if patient else "give up"

    def _wait_to_retry(self, fault: Fault, tries: _Tries, patient: bool) -> None:
        if fault.code != "empty":
            wait_s = fault.wait_s or RETRY_WAITS_S[tries.retries_used]
            self._wait(wait_s, aloud=self._patient and wait_s > RETRY_WAITS_S[-1])
        # A server that is back may have to load its model again. Under a rate limit, it has not gone away.
        if patient and self._has_answered and fault.kind != "busy":
            self._waited_for_server()

    def _is_the_servers_doing(self, fault: Fault, tries: _Tries) -> bool:
        """Waits for the end of any outage, and tells whether the request deserves another attempt."""
        was_down = self._waited_for_server()
        if fault.kind == "busy":
            is_crowded = self._threads > 1 and tries.rejections < _CROWDED_REJECTIONS
            return was_down or is_crowded
        # Not for ever, since this very question may be what brings the server down.
        return was_down and tries.retries_used < len(RETRY_WAITS_S)

    def _waited_for_server(self) -> bool:
        """Send the warm-up question until it gets through. Tell whether it failed meanwhile, in any thread."""
        asked_at = perf_counter()
        with self._watching:
            while down := self._warm_up_fault():
                is_late = perf_counter() - self._failing_since >= PATIENCE_S
                has_waited_enough = is_late or self._outage_waits == len(OUTAGE_WAITS_S)
                may_come_back = self._has_answered or down.kind == "busy"
                if has_waited_enough or down.kind not in _RETRIED or not may_come_back:
                    self._end(Stop(down))  # before the threads that wait for this one try in their turn
                    raise Stop(down)
                usual_s = OUTAGE_WAITS_S[self._outage_waits]
                self._outage_waits += 1
                self._wait(max(usual_s, down.wait_s or 0.0), aloud=True)
                self._down_at = perf_counter()
                if down.kind == "busy":  # the warm-up would take the question's place in the quota
                    break
        return self._down_at >= asked_at

    def _fault_in(self, reply: Reply) -> Fault | None:
        """Give the reply's fault. Being empty is one, unless this model is silent on the warm-up question too."""
        is_suspect = reply.is_empty and not (self._has_mute_warm_up and self._has_answered)
        return Fault("empty") if is_suspect else reply.fault

    def _warm_up_fault(self) -> Fault | None:
        reply = self._call(self._warm_up, _Tries())
        self._refuse_another_model(reply)
        return None if reply.status == "refused" else self._fault_in(reply)

    def _refuse_another_model(self, warm_up: Reply) -> None:
        """Stop if another model answers the warm-up. Questions are not compared: a router may spread them."""
        if warm_up.served_model:
            if self.served and warm_up.served_model not in self.served:
                raise Stop(Fault("swapped", ", ".join(sorted(self.served)), warm_up.served_model))
            self.served.add(warm_up.served_model)

    def _count_is_stuck(self, request: Request, reply: Reply) -> bool:
        """Tell whether a slightly longer prompt counts no more tokens, which proves a cut.

        It is sent when the count is at a usual context size, or comes from Ollama, which cuts at any size.
        """
        tokens = reply.input_tokens or 0
        if not self.target.may_cut_prompts or tokens < _MIN_CONTEXT_TOKENS:
            return False
        is_at_a_usual_size = any(abs(tokens - size) <= 8 for size in _USUAL_CONTEXT_TOKENS)
        if reply.fingerprint != OLLAMA and not is_at_a_usual_size:
            return False
        longer = self._ask(replace(request, text=request.text + _PADDING, max_tokens=16), patient=False)
        if longer.fault and longer.fault.kind != "question":  # a server that says "too long" does not cut
            raise Stop(longer.fault)
        return 0 < (longer.input_tokens or 0) <= tokens

    def _call(self, request: Request, tries: _Tries) -> Reply:
        """Make one attempt, and another for each rejection that a cure or a lower token cap may get past."""
        while True:
            reply, cap = self._attempt(request, tries)
            fault = reply.fault
            if not fault:
                self._most_tokens = min(self._most_tokens, tries.most_tokens)
                if reply.finish_reason == "budget":  # a cap that cuts answers was lowered too far
                    self._most_tokens *= 2
                return reply
            if fault.cure:
                tries.cures += (fault.cure,)
                continue
            lower_cap = self._lower_cap(request, fault, cap)
            if lower_cap >= cap:
                return reply
            tries.most_tokens, tries.cures = lower_cap, ()
            if fault.kind == "busy":  # the lower cap goes with the next retry, after the wait
                return reply

    def _lower_cap(self, request: Request, fault: Fault, cap: int) -> int:
        """Give the token cap to try after this fault. It is no lower than `cap` unless that may be the cause."""
        afforded = re.search(r"can only afford (\d+)", fault.detail)  # OpenRouter, when little credit is left
        if afforded and int(afforded[1]) >= _LEAST_AFFORDED_TOKENS:
            return min(int(afforded[1]), VERY_LONG_TOKENS) * 9 // 10
        is_her_own_cap = cap == longest_tokens(request)
        limits_the_calls = re.search("RPM|requests per|call rate", fault.detail)
        if afforded or is_her_own_cap or limits_the_calls:
            return cap
        if fault.kind == "busy":  # Azure counts the cap against its tokens per minute
            return max(cap // 4, _LEAST_CAP_TOKENS, *self.output_tokens)
        is_too_high = fault.code == "long_wait" or (fault.kind not in _RETRIED and "token" in fault.detail)
        return max(cap // 2, _LEAST_CAP_TOKENS) if is_too_high else cap

    def _attempt(self, request: Request, tries: _Tries) -> tuple[Reply, int]:
        """Send the request once, and pay for it. Gives the reply, and the most tokens that it was allowed."""
        if self.contender.is_imported:  # nothing is called, so nothing is counted
            return billed(self.contender, request, self.target.send(request, self.contender.timeout_s)), 0
        recent = self.output_tokens[-20:] or [0]
        usual_tokens = max(1, sum(recent) / len(recent))
        with (
            self._pace.turn(self._raise_if_ended) as is_alone,
            self.budget.call(request, self._price, usual_tokens, self._threads) as paid_tokens,
        ):
            cap = min(paid_tokens, self._most_tokens, tries.most_tokens)
            sent = replace(request, max_tokens=cap) if cap < longest_tokens(request) else request
            tries.began_at = tries.began_at or perf_counter()
            reply = self.target.send(sent, self.contender.timeout_s, tries.cures)
            reply.wait_s, reply.alone = perf_counter() - tries.began_at, is_alone()
            reply = billed(self.contender, request, reply)
            self.budget.pay(reply.cost or 0.0)
        is_cut_by_our_cap = reply.finish_reason == "length" and (reply.output_tokens or cap) >= 0.9 * cap
        if sent is not request and is_cut_by_our_cap:
            reply.finish_reason = "budget"
        tries.note(reply)
        self._learn_from(reply)
        return reply, cap

    def _learn_from(self, reply: Reply) -> None:
        """Note what an attempt shows of the server's health, and of the length of its answers."""
        fault = reply.fault
        if fault and fault.kind == "busy" and self._patient:
            self._pace.slow_down(fault.wait_s or 0.0)
        if fault and fault.kind in _RETRIED:
            self._failing_since = min(self._failing_since, perf_counter())
        elif not fault and not reply.is_empty:
            self._has_answered, self._failing_since, self._outage_waits = True, math.inf, 0
        if written_tokens := reply.written_tokens:
            self.output_tokens.append(written_tokens)

    def _wait(self, wait_s: float, *, aloud: bool) -> None:
        if aloud:
            print(f"\n{self.contender.name}: the server is busy or down; waiting {wait_s:g} s.", file=sys.stderr)
        ends_at = monotonic() + wait_s
        while monotonic() < ends_at and not self._ended.is_set():
            self._ended.wait(min(_LOOK_EVERY_S, ends_at - monotonic()))

    def _end(self, why: BaseException) -> None:
        if not self._ended.is_set():
            self._why_ended = why
            self._ended.set()

    def _raise_if_ended(self) -> None:
        if self._ended.is_set():
            raise self._why_ended


def _run_in_threads(work: Callable[[], None], count: int) -> None:
    workers = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        while worker.is_alive():
            worker.join(_LOOK_EVERY_S)


def is_plainly_cut(prompt: str, reply: Reply) -> bool:
    """Tell whether a long prompt got far too low a token count, or no count and no reply at all."""
    # Tokenizers split text about here before they merge anything, so there are hardly fewer tokens than pieces.
    pieces = len(re.findall(r"[^\W\d_]+|\d{1,3}", prompt))
    if pieces < _MIN_CONTEXT_TOKENS:
        return False
    if reply.input_tokens:
        return reply.input_tokens < 0.8 * pieces
    return reply.is_empty and not reply.output_tokens
