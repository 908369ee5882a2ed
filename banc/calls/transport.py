"""One timed HTTP exchange. While the clock runs, bytes are only stamped; they are parsed afterwards."""

import contextlib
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
        self._socket: socket.socket | None = None
        self._sent_at = 0.0

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        """The address's pool, whose connections start the clock once connected: a handshake is not a model's time."""
        if self._pool is None:
            transport = self
            self._pool = super().get_connection_with_tls_context(*args, **kwargs)
            plain: Any = self._pool.ConnectionCls

            class Timed(plain):  # type: ignore[misc]
                def request(self, *args: Any, **kwargs: Any) -> None:
                    if self.sock is None:
                        self.connect()
                    transport._socket, transport._sent_at = self.sock, perf_counter()
                    super().request(*args, **kwargs)

            self._pool.ConnectionCls = Timed
        return self._pool

    def post(self, body: bytes, timeout_s: float) -> Exchange:
        exchange = Exchange()
        self._request.prepare_body(body, None)
        self._socket, self._sent_at = None, perf_counter()
        # A socket's timeout only limits silence; the watchdog also ends a reply that trickles.
        watchdog = threading.Timer(timeout_s, self._hang_up, [exchange])
        watchdog.daemon = True
        watchdog.start()
        try:
            timeout = (min(CONNECT_TIMEOUT_S, timeout_s), timeout_s + 1)
            with self.send(self._request, timeout=timeout, **self._options) as response:
                exchange.status, exchange.headers = response.status_code, response.headers
                self._read(response.raw, exchange)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            exchange.failure = _root_cause(error)
        finally:
            exchange.elapsed_s, exchange.sent = perf_counter() - self._sent_at, self._socket is not None
            watchdog.cancel()
        if exchange.elapsed_s >= timeout_s:
            exchange.limit = "time"
        return exchange

    def _read(self, raw: Any, exchange: Exchange) -> None:
        size, tail = 0, b""
        while block := raw.read1(_READ_BYTES, decode_content=True):
            exchange.arrivals_s.append(perf_counter() - self._sent_at)
            exchange.blocks.append(block)
            size, tail = size + len(block), (tail + block[-32:])[-32:]
            if size > MAX_REPLY_BYTES:
                exchange.limit = "size"
                return
            if tail.rstrip().endswith((b"\ndata: [DONE]", b"\ndata:[DONE]")) and self._socket:
                # Reading the body's end keeps the connection, but a server that lingers is not waited for.
                with contextlib.suppress(OSError, urllib3.exceptions.HTTPError):
                    self._socket.settimeout(_END_GRACE_S)
                    raw.read1(_READ_BYTES, decode_content=True)
                return

    def _hang_up(self, exchange: Exchange) -> None:
        exchange.limit = "time"
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
