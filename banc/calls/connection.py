"""One connection of `requests`, timed at its socket so that no handshake counts as the model's time."""

import io
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPResponse
from time import perf_counter
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection
from urllib3.exceptions import ConnectTimeoutError

CONNECT_TIMEOUT_S = 5.0
_LOOPBACK_TIMEOUT_S = 0.05
_LOOK_EVERY_S = 0.25


@dataclass
class Clock:
    """The time of one call, which starts when the request is written to an open connection."""

    limit_s: float
    hung_up: threading.Event
    sent_at: float | None = None
    arrival_s: float = 0.0  # of the last bytes received

    @property
    def elapsed_s(self) -> float:
        return 0.0 if self.sent_at is None else perf_counter() - self.sent_at


class Connection(HTTPAdapter):
    """Carries one call at a time to one address, and connects again when it has to."""

    clock: Clock  # of the call in hand

    def __init__(self, proxy: str | None, tls: ssl.SSLContext | None) -> None:
        super().__init__(pool_connections=1, pool_maxsize=1)
        self._proxies, self._tls = {"all": proxy} if proxy else {}, tls
        self._pool: Any = None

    def post(self, request: PreparedRequest, clock: Clock) -> Response:
        """Sends the request. The response's body is still to be read."""
        self.clock = clock
        return self.send(request, stream=True, timeout=CONNECT_TIMEOUT_S, proxies=self._proxies)

    # `requests` calls these.

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        if not self._pool:
            self._pool = super().get_connection_with_tls_context(*arguments, **options)
            self._pool.ConnectionCls = _timed(self._pool.ConnectionCls, lambda: self.clock)
        return self._pool

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, settings = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**settings, "ssl_context": self._tls}

    def proxy_manager_for(self, proxy: str, **settings: Any) -> Any:
        if proxy.startswith("https:"):
            settings["proxy_ssl_context"] = self._tls
        return super().proxy_manager_for(proxy, **settings)

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """Leaves the check of certificates to our TLS context, which already holds the authorities."""

    def close(self) -> None:
        super().close()
        if self._pool:
            self._pool.close()


def _timed(base: Any, current_clock: Callable[[], Clock]) -> type:
    """Gives a connection class of urllib3 that starts the clock, and reads its replies through a `_Receiver`."""

    class Timed(base):  # type: ignore[misc]
        def connect(self) -> None:
            self.response_class: Any = HTTPResponse  # for a proxy's answer, which is no part of the call
            # Behind a proxy, urllib3 would let the end of a request wait 40 ms.
            self.socket_options = HTTPConnection.default_socket_options
            if base is HTTPConnection and self.host == "localhost":
                self._try_ipv4()
            if self.is_closed:
                super().connect()

        def _try_ipv4(self) -> None:
            """Windows tries ::1 first, where few servers listen, and takes 2 s to be refused."""
            self.host, self.timeout = "127.0.0.1", _LOOPBACK_TIMEOUT_S
            with suppress(ConnectTimeoutError):  # a refusal is one too
                super().connect()
            self.host, self.timeout = "localhost", CONNECT_TIMEOUT_S

        def endheaders(self) -> None:
            """Writes the first bytes of a request."""
            if self.is_closed:
                self.connect()
            clock = current_clock()
            self.response_class = partial(_response, clock)
            self.sock.settimeout(clock.limit_s)  # an upload may take longer than connecting
            clock.sent_at = perf_counter()
            super().endheaders()

        def send(self, data: bytes) -> None:
            with suppress(ConnectionError):  # a server may refuse an upload before its end, and say why
                super().send(data)

    return Timed


def _response(clock: Clock, sock: Any, **options: Any) -> HTTPResponse:
    receiver: Any = _Receiver(sock, clock)
    return HTTPResponse(receiver, **options)


class _Receiver(io.RawIOBase):
    """Stands for the socket of a reply: it notes when bytes arrive, and ends at the time limit or at a hang-up.

    It waits in short spells, since on Windows neither Ctrl-C nor another thread can end a wait on a socket.
    """

    def __init__(self, sock: Any, clock: Clock) -> None:
        self._sock, self._clock = sock, clock
        self._hold = sock.makefile("rb", buffering=0)  # keeps the socket open until the reply is read

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        clock = self._clock
        while not clock.hung_up.is_set():
            left_s = clock.limit_s - clock.elapsed_s
            if left_s <= 0:
                break
            self._sock.settimeout(min(left_s, _LOOK_EVERY_S))
            try:
                count: int = self._sock.recv_into(buffer, len(buffer))
            except TimeoutError as error:
                if error.errno:  # the system has given the connection up
                    raise
            else:
                clock.arrival_s = clock.elapsed_s
                return count
        raise TimeoutError("timed out")

    def close(self) -> None:
        self._hold.close()
        super().close()
