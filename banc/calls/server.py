"""Sends a request to an OpenAI-compatible server, and keeps keys out of its reply."""

import re
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from banc import local
from banc.calls.keys import (
    expanded,
    holes,
    one_line,
    query_variables,
    reply_without_keys,
    safe_line,
    sent_keys,
    whole_url,
)
from banc.calls.protocol import ANY_SERVER, PROVIDERS, Provider, applying, cure_for, request_body
from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.calls.stream import read_reply
from banc.errors import BancError
from banc.files import digest
from banc.garbage import collector_paused
from banc.project import Project
from banc.question import Question

if TYPE_CHECKING:
    from banc.calls.transport import Transport

_ENQUIRY_S = 10.0
OLLAMA, _LLAMA_CPP = "fp_ollama", re.compile(r"b\d+-\w+")  # their fingerprints


class ChatServer:
    """The Target behind an address. It remembers the cures that the server has needed."""

    def __init__(
        self,
        project: Project,
        name: str,
        provider: Provider,
        url: str | None,
        key_env: str | None = None,
        headers: dict[str, str] | None = None,
        variables: Sequence[str] = (),
    ) -> None:
        """With no `url`, it starts the embedded server. `variables` are those that must be set."""
        self.may_cut_prompts = provider.self_hosted or provider is ANY_SERVER
        self._project, self._name, self._provider, self._url = project, name, provider, url
        self._key_env, self._headers, self._needed = key_env, headers or {}, variables
        self._values = {name: project.variable(name) for name in (key_env, *variables) if name}
        self._keys: list[str] = []  # masked in answers
        self._secrets: list[str] = []  # masked in errors: the keys, and the other variables that are sent
        self._cures: set[tuple[str, str]] = set()  # that have worked, each with the schema that it is for
        self._enquired: dict[str, bytes] = {}
        self._transport: Transport | None = None
        self._lock, self._opened = threading.Lock(), ExitStack()
        weakref.finalize(self, self._opened.close)

    def check(self, questions: list[Question]) -> None:
        for name, value in self._values.items():
            if not value and name in self._needed:
                raise BancError(f"{self._name} needs {name}: set it in the environment or in .env.")
            if name in (self._key_env, *holes(self._headers)) and not (value.isascii() and value.isprintable()):
                raise BancError(f"{name} holds a line break or a character that no key has: copy the key again.")

    def send(self, request: Request, timeout_s: float, cures: tuple[str, ...] = ()) -> Reply:
        try:
            transport = self._connected(request)
        except BancError as error:
            return Reply("error", fault=Fault("not_set_up", str(error)))
        except ValueError:
            return Reply("error", fault=Fault("bad_address"))
        schema = digest(request.schema) if request.schema else ""
        tried = [*cures, *(cure for cure, scope in self._cures.copy() if scope in ("", schema))]
        applied = applying(tried, request)
        body = request_body(request, self._provider, expanded(request.extra, self._values.__getitem__), applied)
        # Anthropic's compatibility layer counts the thinking that it hides, and does not say how much.
        hides_thinking = self._provider is PROVIDERS["anthropic"] or "claude" in request.model
        with collector_paused():  # it would count in the latency
            exchange = transport.post(body, timeout_s)
        reply = read_reply(exchange, request, hides_thinking)
        if fault := self._unread_part(request, reply):
            return Reply("error", fault=fault)
        if reply.fault:
            return replace(reply, fault=self._explained(reply.fault, request, tried))
        self._cures.update([(cure, schema if "schema" in cure else "") for cure in applied])
        reported = (cure.replace("schema_not_streamed", "not_streamed") for cure in applied)
        reply.departures = list(dict.fromkeys([*reported, *reply.departures]))
        return self._without_keys(reply)

    def close(self) -> None:
        """Hang up, and stop the embedded server if there is one."""
        self._transport = None
        self._opened.close()

    def _connected(self, request: Request) -> "Transport":
        """Give the transport, which the first call opens."""
        with self._lock:
            if not self._transport:
                model = request.model
                url = self._url or self._opened.enter_context(local.serving(model, self._project.resolve(model)))
                self._list_secrets(url, request.extra)
                self._transport = self._opened.enter_context(self._open(whole_url(self._project, url)))
            return self._transport

    def _list_secrets(self, url: str, extra: dict[str, Any]) -> None:
        self._keys = [self._values.get(self._key_env or "", ""), *sent_keys(self._project, url, self._headers, extra)]
        self._secrets = self._keys + [self._values[name] for name in holes(self._headers, extra)]
        self._secrets += [value for _, value in query_variables(self._project, url)]

    def _open(self, url: str) -> "closing[Transport]":
        from banc.calls.transport import Transport  # it imports requests, which a report has no use for

        key, key_header = self._values.get(self._key_env or ""), self._provider.key_header
        headers = {}
        if key and key_header:
            headers[key_header] = key
        elif key:
            headers["Authorization"] = f"Bearer {key}"
        for header, value in self._headers.items():
            headers[header] = expanded(value.strip(), self._project.variable)
        return closing(Transport(self._project, url, headers))

    def _unread_part(self, request: Request, reply: Reply) -> Fault | None:
        """Find out whether Ollama answered without the images, or llama.cpp without the tools, as they silently do."""
        if request.images and reply.fingerprint == OLLAMA:
            shown = self._enquire("/api/show", model=request.model)
            if b'"capabilities"' in shown and b'"vision"' not in shown:
                return Fault("no_images", "Ollama")
        if request.tools and not reply.tool_calls and _LLAMA_CPP.fullmatch(reply.fingerprint or ""):
            tool = {"type": "function", "function": {"name": "outil_temoin", "description": "", "parameters": {}}}
            chat = [{"role": "user", "content": "?"}]
            shown = self._enquire("/apply-template", model=request.model, messages=chat, tools=[tool])
            if b'"prompt"' in shown and b"outil_temoin" not in shown:
                return Fault("no_tools", "llama.cpp")
        return None

    def _enquire(self, path: str, **body: Any) -> bytes:
        """Post once to one of the server's own paths, which runs no model."""
        if not self._enquired.get(path):
            with self._open(whole_url(self._project, self._url or "", path)) as transport:
                exchange = transport.post(body, _ENQUIRY_S)
            self._enquired[path] = b"".join(exchange.blocks) if exchange.status == 200 else b""
        return self._enquired[path]

    def _explained(self, fault: Fault, request: Request, tried: list[str]) -> Fault:
        """Give the fault without any key, with the name that its fix needs and the cure that it calls for."""
        code = "no_key" if fault.code == "bad_key" and not self._key_env else fault.code
        name = fault.name or request.address
        if code in ("bad_key", "forbidden"):
            name = self._key_env or "api_key_env"
        cure = cure_for(fault.detail, request, tried) if code == "rejected" else None
        return Fault(code, safe_line(fault.detail, self._secrets).rstrip("."), name, fault.wait_s, cure)

    def _without_keys(self, reply: Reply) -> Reply:
        reply = reply_without_keys(reply, self._keys)
        if reply.served_model:  # llama.cpp names a model by the path of its file, which is nobody else's business
            reply.served_model = one_line(re.sub(r"^([A-Za-z]:|\.*)[/\\](.*[/\\])?", "", reply.served_model))
        return reply
