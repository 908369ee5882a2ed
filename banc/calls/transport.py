"""One timed HTTP exchange. While the clock runs, bytes are only stamped; they are parsed afterwards."""

import contextlib
import http.client
import io
import json
import math
import socket
import ssl
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import requests
import truststore
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, should_bypass_proxies

from banc.calls.keys import LOOPBACK
from banc.config import env_file, variable
from banc.errors import BancError
from banc.files import resolve

CONNECT_TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 32_000_000  # some 100,000 streamed tokens
_READ_BYTES = 65_536
_END_GRACE_S = 0.2
_WATCH_EVERY_S = 0.05
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


@dataclass
class Exchange:
    """The bytes that one request got back, with the time of each block."""

    sent: bool = False
    status: int = 0  # 0 when no reply began
    headers: Mapping[str, str] = field(default_factory=dict)
    blocks: list[bytes] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)  # of each block, from the sending
    elapsed_s: float = 0.0
    limit: str | None = None  # "time" or "size", when we hung up
    failure: str = ""  # of the network
    untrusted: bool = False  # the failure is the server's certificate
    interrupted: bool = False


@dataclass
class _Clock:
    """Times a call at the socket, so that no handshake and no work of the HTTP libraries counts as the model's."""

    sock: socket.socket | None = None
    sent_at: float = 0.0
    received_at: float = 0.0
    timeout_s: float = math.inf

    def hang_up(self) -> None:
        if sock := self.sock:
            with contextlib.suppress(OSError):
                getattr(sock, "socket", sock).shutdown(socket.SHUT_RDWR)  # TLS within TLS wraps it


class _StampedReader(io.RawIOBase):
    """Notes the time of each read from the socket."""

    def __init__(self, source: Any, clock: _Clock) -> None:
        self._source, self._clock = source, clock

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        count = self._source.readinto(buffer)
        self._clock.received_at = perf_counter()
        return count

    def close(self) -> None:
        self._source.close()
        super().close()


def _timed_connection(plain: Any, clock: _Clock) -> Any:
    """Derive from a class of connections one that starts the clock at the sending, and stamps what comes."""

    class Response(http.client.HTTPResponse):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.fp = io.BufferedReader(_StampedReader(self.fp.detach(), clock), _READ_BYTES)

    class Connection(plain):  # type: ignore[misc]
        response_class = Response

        def endheaders(self, *args: Any, **kwargs: Any) -> None:
            if self.sock is None:
                self.connect()
            self.sock.settimeout(clock.timeout_s + 1)  # an upload may take longer than a connection
            clock.sent_at, clock.sock = perf_counter(), self.sock
            super().endheaders(*args, **kwargs)

    return Connection


class _Line(HTTPAdapter):
    """One kept-alive connection, which serves one call at a time.

    An adapter used without a session follows no redirect, keeps no cookie and reads no `.netrc`,
    so a key goes to this address alone.
    """

    def __init__(self, request: requests.PreparedRequest, proxies: dict[str, str], authorities: list[Path]) -> None:
        super().__init__()
        self.clock = _Clock()
        self._request, self._proxies, self._authorities = request, proxies, authorities
        self._pool: Any = None

    def post(self, body: bytes, timeout_s: float) -> Exchange:
        exchange, clock = Exchange(), self.clock
        self._request.prepare_body(body, None)
        clock.timeout_s = timeout_s
        try:
            with self.send(
                self._request, timeout=(CONNECT_TIMEOUT_S, timeout_s + 1), proxies=self._proxies
            ) as response:
                self._read(response, exchange)
            if exchange.headers.get("server") == "llama.cpp":  # it offers to keep a connection, then closes it
                clock.hang_up()
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            cause = _root_cause(error)
            exchange.failure = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
            exchange.untrusted = isinstance(cause, ssl.SSLCertVerificationError)
        finally:
            exchange.sent, clock.sock = clock.sock is not None, None
        exchange.elapsed_s = perf_counter() - clock.sent_at
        if exchange.sent and exchange.elapsed_s >= timeout_s:
            exchange.limit = "time"
        return exchange

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        if self._pool is None:
            self._pool = super().get_connection_with_tls_context(*args, **kwargs)
            self._pool.ConnectionCls = _timed_connection(self._pool.ConnectionCls, self.clock)
            # urllib3 leaves this off behind a proxy, where a request's body then waits 40 ms for its headers.
            self._pool.conn_kw["socket_options"] = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
            if self._pool.scheme == "https":  # one each, as truststore lets a context do one handshake at a time
                self._pool.conn_kw["ssl_context"] = _tls_context(self._authorities)
        return self._pool

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.startswith("https:"):
            options["proxy_ssl_context"] = _tls_context(self._authorities)
        return super().proxy_manager_for(proxy, **options)

    def build_response(self, req: Any, resp: Any) -> Any:
        """Give urllib3's response as it is: dressing it up would delay the first read."""
        return resp

    def _read(self, response: Any, exchange: Exchange) -> None:
        exchange.status, exchange.headers = response.status, response.headers
        clock, size, tail = self.clock, 0, b""
        # The decoder costs time on every block, even when there is nothing to decode.
        read = partial(response.read1, _READ_BYTES, "content-encoding" in response.headers)
        while block := read():
            exchange.arrivals_s.append(clock.received_at - clock.sent_at)
            exchange.blocks.append(block)
            size, tail = size + len(block), (tail + block[-32:])[-32:]
            if size > MAX_REPLY_BYTES:
                exchange.limit = "size"
                return
            if tail.rstrip().endswith((b"\ndata: [DONE]", b"\ndata:[DONE]")) and clock.sock:
                # Reading the body's end keeps the connection, but a server that lingers is not waited for.
                with contextlib.suppress(OSError, urllib3.exceptions.HTTPError):
                    clock.sock.settimeout(_END_GRACE_S)
                    read()
                return


class Transport:
    """As many connections to one address as there are calls at once. Threads may share it; once closed, it is spent."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        parts = urlsplit(url)
        headers = {"Content-Type": "application/json", "User-Agent": "banc", **headers}
        self._request = requests.Request("POST", url, headers).prepare()
        self._proxies = {} if parts.hostname in LOOPBACK else _proxies(url)
        self._authorities = _authorities() if parts.scheme == "https" else []
        self._lines: list[_Line] = []
        self._idle: list[_Line] = []
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def post(self, body: dict[str, Any], timeout_s: float) -> Exchange:
        """Send a JSON body, and read the reply for at most `timeout_s`. A failure is an Exchange too."""
        try:
            line = self._idle.pop()  # the last one used is the likeliest to be still open
        except IndexError:
            line = _Line(self._request.copy(), self._proxies, self._authorities)
            self._lines.append(line)
        exchange = line.post(json.dumps(body).encode(), timeout_s)
        self._idle.append(line)
        exchange.interrupted = self._closed.is_set()
        return exchange

    def close(self) -> None:
        self._closed.set()
        for line in list(self._lines):
            line.clock.hang_up()
            line.close()

    def _watch(self) -> None:
        """Hang up on calls past their time limit. A socket's own timeout would let a reply trickle for ever."""
        while not self._closed.wait(_WATCH_EVERY_S):
            for clock in [line.clock for line in self._lines]:
                if clock.sock and perf_counter() - clock.sent_at >= clock.timeout_s:
                    clock.hang_up()


def _proxies(url: str) -> dict[str, str]:
    """Give the proxies of the environment or the system, else those of `.env`."""
    in_file = {
        name.lower().removesuffix("_proxy"): value
        for name, value in env_file().items()
        if value and name.lower().endswith("_proxy")
    }
    no_proxy = variable("no_proxy") or variable("NO_PROXY") or None
    return {} if should_bypass_proxies(url, no_proxy) else in_file | get_environ_proxies(url, no_proxy)


def _authorities() -> list[Path]:
    """Give the files of certificates that the variables name, and refuse one that cannot be read."""
    paths = {name: resolve(variable(name)) for name in _CERTIFICATE_VARIABLES if variable(name)}
    for name, path in paths.items():
        try:
            _tls_context([path])
        except OSError:
            raise BancError(f"{name} does not name a file of certificates in PEM format: correct it.") from None
    return list(paths.values())


def _tls_context(authorities: list[Path]) -> ssl.SSLContext:
    """Make a TLS context that trusts these files and the system's store. requests adds the public authorities."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in authorities:
        context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
    return context


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
