"""One timed HTTP exchange. While the clock runs, bytes are only stamped; they are parsed afterwards."""

import contextlib
import http.client
import io
import math
import socket
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

CONNECT_TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 32_000_000  # some 100,000 streamed tokens
_READ_BYTES = 65_536
_END_GRACE_S = 0.2
_WATCH_EVERY_S = 0.05


@dataclass
class Exchange:
    sent: bool = False
    status: int = 0  # 0 when no reply began
    headers: Mapping[str, str] = field(default_factory=dict)
    blocks: list[bytes] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)  # of each block, from the sending
    elapsed_s: float = 0.0
    limit: str | None = None  # "time" or "size", when we hung up
    failure: str | None = None  # of the network


@dataclass
class _Clock:
    """Read at the socket, so that neither a handshake nor the HTTP libraries' own work counts as the model's time."""

    sock: socket.socket | None = None
    sent_at: float = 0.0
    received_at: float = 0.0
    timeout_s: float = math.inf


class _StampedReader(io.RawIOBase):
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
    class Response(http.client.HTTPResponse):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.fp = io.BufferedReader(_StampedReader(self.fp.detach(), clock), _READ_BYTES)

    class Connection(plain):  # type: ignore[misc]
        response_class = Response

        def endheaders(self, *args: Any, **kwargs: Any) -> None:
            if self.sock is None:
                self.connect()
            clock.sent_at, clock.sock = perf_counter(), self.sock
            super().endheaders(*args, **kwargs)

    return Connection


class Transport(HTTPAdapter):
    """A kept-alive connection to one address.

    An adapter used without a session follows no redirect, keeps no cookie and reads no `.netrc`,
    so a key goes to this address alone.
    """

    def __init__(self, base_url: str, headers: dict[str, str]) -> None:
        super().__init__()
        parts = urlsplit(base_url)
        url = parts._replace(path=parts.path + "/chat/completions").geturl()
        headers = {"Content-Type": "application/json", "User-Agent": "banc", **headers}
        self._request = requests.Request("POST", url, headers).prepare()
        with requests.Session() as session:
            self._options: dict[str, Any] = dict(session.merge_environment_settings(url, {}, True, None, None))
        if parts.hostname in ("localhost", "127.0.0.1", "::1"):
            self._options["proxies"] = {}
        self._pool: Any = None
        self._clock, self._closed = _Clock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def post(self, body: bytes, timeout_s: float) -> Exchange:
        exchange, clock = Exchange(), self._clock
        self._request.prepare_body(body, None)
        clock.timeout_s = timeout_s
        try:
            with self.send(self._request, timeout=(CONNECT_TIMEOUT_S, timeout_s + 1), **self._options) as response:
                self._read(response, exchange)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            exchange.failure = _root_cause(error)
        finally:
            exchange.sent, clock.sock = clock.sock is not None, None
        exchange.elapsed_s = perf_counter() - clock.sent_at
        if exchange.sent and exchange.elapsed_s >= timeout_s:
            exchange.limit = "time"
        return exchange

    def close(self) -> None:
        self._closed.set()
        super().close()

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        if self._pool is None:
            self._pool = super().get_connection_with_tls_context(*args, **kwargs)
            self._pool.ConnectionCls = _timed_connection(self._pool.ConnectionCls, self._clock)
            # urllib3 leaves this off behind a proxy, where a request's body then waits 40 ms for its headers.
            self._pool.conn_kw["socket_options"] = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
        return self._pool

    def build_response(self, req: Any, resp: Any) -> Any:
        """urllib3's response as it is: dressing it up would delay the first read."""
        return resp

    def _read(self, response: Any, exchange: Exchange) -> None:
        exchange.status, exchange.headers = response.status, response.headers
        clock, size, tail = self._clock, 0, b""
        while block := response.read1(_READ_BYTES, decode_content=True):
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
                    response.read1(_READ_BYTES, decode_content=True)
                return

    def _watch(self) -> None:
        """A socket's timeout only limits silence; this also ends a reply that trickles."""
        clock = self._clock
        while not self._closed.wait(_WATCH_EVERY_S):
            if (sock := clock.sock) and perf_counter() - clock.sent_at >= clock.timeout_s:
                with contextlib.suppress(OSError):
                    getattr(sock, "socket", sock).shutdown(socket.SHUT_RDWR)  # TLS within TLS wraps it


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
