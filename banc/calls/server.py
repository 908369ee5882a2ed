"""The target behind an OpenAI-compatible address."""

import json
import re
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from banc import local
from banc.calls.keys import expanded, hide_keys, holes, known_keys, one_line, safe_line, url_secrets, whole_url
from banc.calls.protocol import ANY_SERVER, SCHEMA_CURES, Provider, applying, cure_for, request_body
from banc.calls.reply import Fault, Reply
from banc.calls.request import Request
from banc.config import variable
from banc.errors import BancError
from banc.files import digest
from banc.question import Question

if TYPE_CHECKING:
    from banc.calls.transport import Transport

_ENQUIRY_S = 10.0
OLLAMA, _LLAMA_CPP = "fp_ollama", re.compile(r"b\d+-\w+")  # their fingerprints


class ChatServer:
    is_server = True

    def __init__(
        self,
        name: str,
        provider: Provider,
        url: str | None,
        key_env: str | None = None,
        headers: dict[str, str] | None = None,
        variables: Sequence[str] = (),
    ) -> None:
        """With no `url`, it starts the embedded server. `variables` are those that must be set."""
        self.may_cut_prompts = provider.self_hosted or provider is ANY_SERVER
        self._name, self._provider, self._url = name, provider, url
        self._key_env, self._headers, self._needed = key_env, headers or {}, variables
        self._values = {name: variable(name) for name in (key_env, *variables) if name}
        self._secrets: list[str] = []
        self._cures: set[tuple[str, str]] = set()  # that have worked, each with the schema that it is for
        self._enquired: dict[str, dict[str, Any]] = {}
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
        from banc.calls.stream import read_reply  # it imports requests, which a report has no use for

        try:
            transport = self._connected(request.model)
        except BancError as error:
            return Reply("error", fault=Fault("not_set_up", str(error)))
        except ValueError:
            return Reply("error", fault=Fault("bad_address"))
        schema = digest(request.schema) if request.schema else ""
        known = [cure for cure, scope in self._cures.copy() if scope in ("", schema)]
        applied = applying([*known, *cures], request)
        body = request_body(request, self._provider, expanded(request.extra, self._values.__getitem__), applied)
        reply = read_reply(transport.post(json.dumps(body).encode(), timeout_s), request)
        if unread := unread_part(request, reply, self._enquire):
            return Reply("error", fault=unread)
        if reply.fault:
            reply.fault = self._explained(reply.fault, request, [*known, *cures])
        else:
            self._cures.update([(cure, schema if cure in SCHEMA_CURES else "") for cure in applied])
        reported = ("not_streamed" if cure == "schema_not_streamed" else cure for cure in applied)
        reply.departures = list(dict.fromkeys([*reported, *reply.departures]))
        return self._without_keys(reply)

    def close(self) -> None:
        """Also stops the embedded server."""
        self._transport = None
        self._opened.close()

    def _connected(self, model: str) -> "Transport":
        from banc.calls.transport import Transport

        with self._lock:
            if transport := self._transport:
                return transport
            if self._url is None:
                server = local.start(model)
                self._opened.callback(server.stop)
            url = server.base_url if self._url is None else self._url
            self._secrets = self._find_secrets(url)
            transport = self._transport = Transport(whole_url(url), self._sent_headers())
            self._opened.callback(transport.close)
            return transport

    def _sent_headers(self) -> dict[str, str]:
        key, key_header = self._values.get(self._key_env or ""), self._provider.key_header
        signed = {key_header or "Authorization": key if key_header else f"Bearer {key}"} if key else {}
        return signed | {header: expanded(value.strip()) for header, value in self._headers.items()}

    def _find_secrets(self, url: str) -> list[str]:
        """What a variable gives to the host or the path is public, unless it is a key."""
        public = set(holes(url)) - known_keys().keys()
        return [value for name, value in self._values.items() if value and name not in public] + url_secrets(url)

    def _enquire(self, path: str, body: Any) -> dict[str, Any]:
        from banc.calls.transport import Transport

        if path not in self._enquired:
            with closing(Transport(whole_url(self._url or "", path), self._sent_headers())) as transport:
                exchange = transport.post(json.dumps(body).encode(), _ENQUIRY_S)
            with suppress(ValueError, TypeError):
                self._enquired[path] = dict(json.loads(b"".join(exchange.blocks)))
        return self._enquired.get(path, {})

    def _explained(self, fault: Fault, request: Request, tried: list[str]) -> Fault:
        code, name = fault.code, fault.name
        if code == "bad_key" and not self._key_env:
            code = "no_key"
        elif code in ("bad_key", "forbidden"):
            name = self._key_env or "api_key_env"
        elif code in ("unreachable", "certificate"):
            name = request.address
        cure = cure_for(fault.detail, request, tried) if code == "rejected" else None
        return replace(
            fault, code=code, detail=safe_line(fault.detail, self._secrets).rstrip("."), name=name, cure=cure
        )

    def _without_keys(self, reply: Reply) -> Reply:
        if reply.served_model:  # llama.cpp names a model by the path of its file, which is nobody else's business
            reply.served_model = re.sub(r"^([A-Za-z]:|\.*)[/\\](.*[/\\])?", "", reply.served_model)
        for name in ("served_model", "fingerprint", "finish_reason"):
            if value := getattr(reply, name):
                setattr(reply, name, one_line(hide_keys(value, self._secrets)))
        reply.text, reply.reasoning = hide_keys(reply.text, self._secrets), hide_keys(reply.reasoning, self._secrets)
        reply.tool_calls = [
            {key: hide_keys(text, self._secrets) for key, text in call.items()} for call in reply.tool_calls
        ]
        return reply


def unread_part(request: Request, reply: Reply, enquire: Callable[[str, Any], dict[str, Any]]) -> Fault | None:
    """Ollama answers without the images that a model cannot read, and llama.cpp without the tools.

    `enquire` posts to one of their own paths, which runs no model, and gives {} where there is no such path.
    """
    if request.images and reply.fingerprint == OLLAMA:
        capabilities = enquire("/api/show", {"model": request.model}).get("capabilities")
        if capabilities and "vision" not in capabilities:
            return Fault("no_images", "Ollama")
    if request.tools and not reply.tool_calls and _LLAMA_CPP.fullmatch(reply.fingerprint or ""):
        tool = {"type": "function", "function": {"name": "outil_temoin", "description": "", "parameters": {}}}
        chat = {"model": request.model, "messages": [{"role": "user", "content": "?"}], "tools": [tool]}
        prompt = enquire("/apply-template", chat).get("prompt")
        if prompt and "outil_temoin" not in prompt:
            return Fault("no_tools", "llama.cpp")
    return None
