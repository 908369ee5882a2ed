"""One timed HTTP exchange. While the clock runs, bytes are only stamped; they are parsed afterwards."""

import json
import os
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import truststore
import urllib3
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies, select_proxy, should_bypass_proxies

from banc.calls.connection import Clock, Connection
from banc.calls.keys import LOOPBACK
from banc.errors import BancError
from banc.project import Project

MAX_REPLY_BYTES = 32_000_000  # some 100,000 streamed tokens
_READ_BYTES = 65_536
_END_GRACE_S = 0.2
_STREAM_ENDS = (b"\ndata: [DONE]", b"\ndata:[DONE]")
_USUAL_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "banc"}
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_NETWORK_ERRORS = (OSError, ValueError, urllib3.exceptions.HTTPError)


@dataclass
class Exchange:
    """The bytes that one request got back, with the time of each block."""

    status: int = 0  # 0 when no reply began
    headers: dict[str, str] = field(default_factory=dict)  # by name, in lower case
    blocks: list[bytes] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)  # of each block, from the sending
    elapsed_s: float = 0.0
    limit: str | None = None  # "time" or "size", when we hung up
    failure: str = ""  # of the network
    obstacle: str | None = None  # the code of the fault that kept the request from being sent
    interrupted: bool = False


class Transport:
    """As many connections to one address as there are calls at once. Threads may share it; once closed, it is spent.

    It follows no redirect, keeps no cookie and reads no `.netrc`, so a key goes to this address alone.
    """

    def __init__(self, project: Project, url: str, headers: dict[str, str]) -> None:
        self._request = requests.Request("POST", url, _USUAL_HEADERS | headers).prepare()
        self._proxy = _proxy(project, url)
        self._needs_tls = any(address.startswith("https:") for address in (url, self._proxy or ""))
        self._authorities = _authorities(project) if self._needs_tls else []
        self._idle: list[Connection] = []
        self._closed = threading.Event()

    def post(self, body: dict[str, Any], timeout_s: float) -> Exchange:
        """Sends a JSON body, and reads the reply for at most `timeout_s`. A failure is an Exchange too."""
        request = self._request.copy()
        request.prepare_body(json.dumps(body).encode(), files=None)
        exchange, clock, connection = Exchange(), Clock(timeout_s, self._closed), self._connection()
        try:
            with closing(connection.post(request, clock)) as response:
                _read(response, clock, exchange)
        except _NETWORK_ERRORS as error:
            cause = _root_cause(error)
            exchange.failure = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
            if clock.sent_at is None:
                exchange.obstacle = self._obstacle(cause)
        exchange.elapsed_s, exchange.interrupted = clock.elapsed_s, self._closed.is_set()
        if exchange.elapsed_s >= timeout_s:
            exchange.limit = "time"
        # llama.cpp offers to keep a connection, then closes it.
        if exchange.interrupted or exchange.headers.get("server") == "llama.cpp":
            connection.close()
        else:
            self._idle.append(connection)
        return exchange

    def close(self) -> None:
        self._closed.set()
        for connection in self._idle.copy():
            connection.close()

    def _connection(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            # A context each, as truststore lets one do one handshake at a time.
            return Connection(self._proxy, _tls_context(self._authorities) if self._needs_tls else None)

    def _obstacle(self, cause: BaseException) -> str:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "certificate"
        if "Tunnel connection failed: 407" in str(cause):
            return "proxy_login"
        return "proxy" if self._proxy else "unreachable"


def _read(response: requests.Response, clock: Clock, exchange: Exchange) -> None:
    """Reads a reply into the exchange, up to the end of its stream."""
    exchange.status = response.status_code
    exchange.headers = dict(response.headers.lower_items())
    size, tail = 0, b""
    while not tail.rstrip().endswith(_STREAM_ENDS):
        block = response.raw.read1(_READ_BYTES, decode_content=True)  # a gateway may compress, though unasked
        if not block:
            return
        exchange.blocks.append(block)
        exchange.arrivals_s.append(clock.arrival_s)
        size, tail = size + len(block), (tail + block)[-32:]
        if size > MAX_REPLY_BYTES:
            exchange.limit = "size"
            return
    # Reading the body's end keeps the connection, but a server that lingers is not waited for.
    clock.limit_s = clock.elapsed_s + _END_GRACE_S
    with suppress(*_NETWORK_ERRORS):
        response.raw.read(_READ_BYTES, decode_content=True)


def _proxy(project: Project, url: str) -> str | None:
    """Gives the proxy that the environment names for this address, else that of `.env`, else the system's."""
    address = urlsplit(url)
    if address.hostname in LOOPBACK:
        return None
    by_priority = [*project.env_file.items(), *sorted(os.environ.items())]  # lower case comes last, and wins
    variables = {name.lower(): value.strip() for name, value in by_priority if value}
    exceptions = variables.get("no_proxy")
    if exceptions and should_bypass_proxies(url, exceptions):
        return None
    stated = variables.get(f"{address.scheme}_proxy") or variables.get("all_proxy")
    return stated or select_proxy(url, get_environ_proxies(url))


def _authorities(project: Project) -> list[Path]:
    """Gives the files of certificates that the variables name, and refuses one that cannot be read."""
    paths = {name: project.resolve(project.variable(name)) for name in _CERTIFICATE_VARIABLES if project.variable(name)}
    for name, path in paths.items():
        try:
            _tls_context([path])
        except OSError:
            raise BancError(f"{name} does not name a file of certificates in PEM format: correct it.") from None
    return list(paths.values())


def _tls_context(authorities: list[Path]) -> ssl.SSLContext:
    """Makes a TLS context that trusts these files, the public authorities and the system's store."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in [Path(DEFAULT_CA_BUNDLE_PATH), *authorities]:
        if path.is_dir():
            context.load_verify_locations(capath=path)
        else:
            context.load_verify_locations(cafile=path)
    return context


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
