"""One model, asked one question at a time, with retries that never enter a latency."""

import json
import re
import sys
import time
import weakref
from contextlib import ExitStack
from typing import Self

from banc import local
from banc.calls import cut_prompts, protocol
from banc.calls.budget import Budget
from banc.calls.endpoint import find_endpoint
from banc.calls.faults import CONTEXT_FIX, Fault
from banc.calls.prices import call_cost, estimated_cost
from banc.calls.providers import ANY_SERVER
from banc.calls.reply import Reply
from banc.calls.secrets import hide_key_traces, hide_keys
from banc.calls.stream import read_reply, tokens_written
from banc.calls.transport import Transport
from banc.errors import BancError, check_number

RETRY_WAITS_S = (0.5, 1.0, 2.0)
_ERROR_CHARS = 400


class Client:
    """`Client("ollama:gemma3:4b").discuter("Bonjour")`. A failed call is a Reply too, whose status is `error`."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        system: str | None = None,
        max_tokens: int | None = None,
        timeout_s: float = protocol.TIMEOUT_S,
        pause_s: float = 0.0,
        budget: Budget | None = None,
    ) -> None:
        check_number("max_tokens", max_tokens, 1, whole=True, optional=True)
        check_number("timeout_s", timeout_s, 0.001, 86_400)
        check_number("pause_s", pause_s, 0, 86_400)
        self.endpoint = find_endpoint(model, base_url)
        self.system: str = self.endpoint.config.get("system", protocol.SYSTEM) if system is None else str(system)
        self.max_tokens = max_tokens or (protocol.EMBEDDED_MAX_TOKENS if self.endpoint.embedded else None)
        self.timeout_s, self.pause_s, self.budget = timeout_s, pause_s, budget or Budget()
        self.last_fault: Fault | None = None
        self.dearest_cost = 0.0  # what the budget must have left for a call to be sent
        self._secrets = self.endpoint.secrets
        self._cures: list[str] = []
        self._transport: Transport | None = None
        self._reached = False
        self._opened = ExitStack()
        weakref.finalize(self, self._opened.close)

    def discuter(self, text: str) -> Reply:
        """Ask one question."""
        self.endpoint.check_key()
        calls_before, self.last_fault = self.budget.calls, None
        try:
            reply = self._ask(text, self.max_tokens)
            attempts = self.budget.calls - calls_before
            if self._was_cut(text, reply):
                message = f"the server cut the prompt (it read {reply.input_tokens or 0} tokens)"
                raise Fault("too long", message, CONTEXT_FIX)
        except Fault as fault:
            self.last_fault, attempts = fault, self.budget.calls - calls_before
            reply = Reply("refused" if fault.kind == "refused" else "error", error=self._explain(fault))
            reply.request = protocol.request_body(self.endpoint, self.system, text, self.max_tokens, self._cures)
        reply.attempts = attempts
        return reply

    def close(self) -> None:
        """Hang up, and stop the embedded server if there is one."""
        self._opened.close()
        self._transport = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, text: str, max_tokens: int | None) -> Reply:
        cures, retries, cold = list(self._cures), 0, False
        while True:
            try:
                if cold:  # a server that is back may have to load its model again
                    self._attempt(protocol.WARM_UP, max_tokens, cures)
                    cold = False
                reply = self._attempt(text, max_tokens, cures)
            except Fault as fault:
                if fault.kind == "rejected" and (cure := protocol.cure_for(fault.message, cures)):
                    cures.append(cure)
                    continue
                cold = cold or fault.kind == "unreachable"
                worth_retrying = fault.kind in ("passing", "dropped", "unreachable") and self._reached
                if not worth_retrying or retries == len(RETRY_WAITS_S):
                    raise
                # Some servers close a kept-alive connection just as the next request leaves: no need to wait.
                if retries or fault.kind != "dropped":
                    self._wait(RETRY_WAITS_S[retries] if fault.wait_s is None else fault.wait_s)
                retries += 1
            else:
                self._cures = cures  # kept only once they have worked
                return reply

    def _wait(self, wait_s: float) -> None:
        if wait_s > RETRY_WAITS_S[-1]:
            print(f"\n{self.endpoint.name}: the server is busy; waiting {wait_s:g} s.", file=sys.stderr, flush=True)
        time.sleep(wait_s)

    def _attempt(self, text: str, max_tokens: int | None, cures: list[str]) -> Reply:
        prompt_chars = len(self.system) + len(text)
        self.budget.allow_call(max(self._estimate(prompt_chars, max_tokens or 1), self.dearest_cost))
        if self._reached and self.pause_s:
            time.sleep(self.pause_s)
        request = protocol.request_body(self.endpoint, self.system, text, max_tokens, cures)
        exchange = self._connected().post(json.dumps(request).encode(), self.timeout_s)
        self._reached |= exchange.sent
        try:
            reply = read_reply(exchange, text, self.endpoint.key_env)
        except Fault:
            if exchange.status == 200:  # the model was at work, which may be billed
                self._spend(self._estimate(prompt_chars, tokens_written(exchange)))
            raise
        reply.request = request
        self._pay(reply, prompt_chars)
        self._label(reply, cures)
        return reply

    def _connected(self) -> Transport:
        if self._transport is None:
            url, key, key_header = self.endpoint.whole_url, self.endpoint.key, self.endpoint.provider.key_header
            if self.endpoint.embedded:
                try:
                    server = local.start(self.endpoint.model)
                except BancError as error:
                    raise Fault("fatal", "the model could not be loaded", str(error)) from None
                self._opened.callback(server.stop)
                url = server.base_url
            headers = {key_header: key} if key_header else {"Authorization": f"Bearer {key}"}
            try:
                self._transport = Transport(url, headers if key else {})
            except ValueError:
                raise Fault("fatal", "the address is not valid", "Check base_url.") from None
            self._opened.callback(self._transport.close)
        return self._transport

    def _pay(self, reply: Reply, prompt_chars: int) -> None:
        tokens = reply.input_tokens, reply.cached_tokens, reply.output_tokens
        reply.cost, reply.currency = call_cost(self.endpoint, *tokens, billed=(reply.cost, reply.currency))
        written_tokens = len(reply.text + reply.reasoning) // 3 + 1
        self._spend(self._estimate(prompt_chars, written_tokens) if reply.cost is None else reply.cost)

    def _estimate(self, prompt_chars: int, output_tokens: int) -> float:
        if self.budget.money is None:
            return 0.0
        return estimated_cost(self.endpoint, prompt_chars, output_tokens)[0] or 0.0

    def _spend(self, cost: float) -> None:
        self.budget.spent += cost
        self.dearest_cost = max(self.dearest_cost, cost)

    def _label(self, reply: Reply, cures: list[str]) -> None:
        """Say how the call left the protocol, and take out any key that the server echoed."""
        for name in ("text", "reasoning", "served_model", "fingerprint", "finish_reason"):
            if value := getattr(reply, name):
                setattr(reply, name, hide_keys(value, self._secrets))
        reply.departures = list(dict.fromkeys(cures + reply.departures))
        if reply.served_model:
            # llama.cpp names a model by the path of its file, which is nobody else's business.
            reply.served_model = _one_line(re.sub(r"^([A-Za-z]:|\.*)[/\\](.*[/\\])?", "", reply.served_model))
            if not protocol.is_same_model(self.endpoint.model, reply.served_model):
                reply.departures.append(f"answered by {reply.served_model}")

    def _was_cut(self, text: str, reply: Reply) -> bool:
        if cut_prompts.is_plainly_cut(text, reply):
            return True
        provider = self.endpoint.provider
        if not (provider.self_hosted or provider is ANY_SERVER) or not cut_prompts.may_be_stuck(reply):
            return False
        try:
            longer = self._ask(text + cut_prompts.PADDING, 16)
        except Fault as fault:
            if fault.kind == "too long":  # a server that says so does not cut
                return False
            raise Fault("lasting", f"the prompt may have been cut, and the check failed ({fault.message})") from None
        return 0 < (longer.input_tokens or 0) <= (reply.input_tokens or 0)

    def _explain(self, fault: Fault) -> str:
        where = f"{self.endpoint.url}: " if fault.kind == "unreachable" else ""
        return f"{where}{_one_line(hide_key_traces(fault.message, self._secrets)).rstrip('.')}. {fault.fix}".strip()


def _one_line(text: str) -> str:
    """A server's words, fit for a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:_ERROR_CHARS]).split())
