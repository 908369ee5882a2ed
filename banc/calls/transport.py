"""One timed HTTP exchange. While the clock runs, bytes are only stamped; they are parsed afterwards."""

import contextlib
import json
import socket
import ssl
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import urlsplit

import httptools
import requests
import truststore
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies, select_proxy, should_bypass_proxies
from urllib3.connection import HTTPConnection

from banc.calls.keys import LOOPBACK
from banc.errors import BancError
from banc.project import Project

CONNECT_TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 32_000_000  # some 100,000 streamed tokens
_READ_BYTES = 65_536
_END_GRACE_S = 0.2
_WATCH_EVERY_S = 0.05
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_NETWORK_ERRORS = (
    OSError,
    ValueError,
    zlib.error,
    HTTPException,
    httptools.HttpParserError,
    urllib3.exceptions.HTTPError,
)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# The slips of servers and gateways that other Python clients let pass.
_SLIPS = ("headers", "chunked_length", "data_after_close", "optional_cr_before_lf", "spaces_after_chunk_size")
_LENIENCIES = {f"lenient_{slip}": True for slip in _SLIPS}


@dataclass
class Exchange:
    """The bytes that one request got back, with the time of each block."""

    sent: bool = False
    status: int = 0  # 0 when no reply began
    headers: dict[str, str] = field(default_factory=dict)  # by name, in lower case
    blocks: list[bytes] = field(default_factory=list)
    arrivals_s: list[float] = field(default_factory=list)  # of each block, from the sending
    elapsed_s: float = 0.0
    limit: str | None = None  # "time" or "size", when we hung up
    failure: str = ""  # of the network
    untrusted: bool = False  # the failure is the server's certificate
    interrupted: bool = False


class _Call:
    """Times a call at the socket, so that no handshake and no work of the HTTP libraries counts as the model's."""

    def __init__(self, sock: Any, timeout_s: float, exchange: Exchange) -> None:
        self.sock, self.timeout_s, self._exchange = sock, timeout_s, exchange
        self.may_serve_again = self._is_whole = self._is_done = False
        self._size, self._tail = 0, b""
        self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        self.parser = httptools.HttpResponseParser(self)
        self.parser.set_dangerous_leniencies(**_LENIENCIES)
        sock.settimeout(timeout_s + 1)
        self.sent_at = perf_counter()

    def play(self, message: bytes) -> None:
        """Send the message, and read the reply into the exchange."""
        with contextlib.suppress(ConnectionError):  # a server may refuse an upload before its end, and say why
            self.sock.sendall(message)
        while not (self._is_whole or self._is_done or self._exchange.limit):
            self._receive()
        if self._is_done and not self._is_whole:
            # Reading the body's end keeps the connection, but a server that lingers is not waited for.
            self.sock.settimeout(_END_GRACE_S)
            with contextlib.suppress(*_NETWORK_ERRORS):
                self._receive()

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            getattr(self.sock, "socket", self.sock).shutdown(socket.SHUT_RDWR)  # TLS within TLS wraps it

    def _receive(self) -> None:
        data = self.sock.recv(_READ_BYTES) or b""  # at its end, TLS within TLS may give 0
        self._arrival_s = perf_counter() - self.sent_at
        self._size += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:  # it would pass Ctrl-C off as a broken reply
            raise error.__context__ or error from None
        if self._size > MAX_REPLY_BYTES:
            self._exchange.limit = "size"
        if not data:
            if not self._exchange.status or self._exchange.headers.keys() & {"content-length", "transfer-encoding"}:
                raise ConnectionError("closed before the end of the reply")
            self._is_whole = True

    # The parser calls these.

    def on_header(self, name: bytes, value: bytes) -> None:
        self._exchange.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._exchange.status = self.parser.get_status_code()

    def on_body(self, block: bytes) -> None:
        # We ask for no compression, yet a gateway may apply one.
        if self._exchange.headers.get("content-encoding", "").lower().endswith(("gzip", "deflate")):
            block = self._inflater.decompress(block)
            self._size += len(block)
        if not self._is_done:
            self._exchange.arrivals_s.append(self._arrival_s)
            self._exchange.blocks.append(block)
            self._tail = (self._tail + block)[-32:]
            self._is_done = self._tail.rstrip().endswith((b"\ndata: [DONE]", b"\ndata:[DONE]"))

    def on_message_complete(self) -> None:
        self._is_whole = self._exchange.status >= 200  # a 100 only announces the reply
        # llama.cpp offers to keep a connection, then closes it.
        is_kept = self.parser.should_keep_alive() and self._exchange.headers.get("server") != "llama.cpp"
        self.may_serve_again = self._is_whole and is_kept


class Transport:
    """As many connections to one address as there are calls at once. Threads may share it; once closed, it is spent.

    It follows no redirect, keeps no cookie and reads no `.netrc`, so a key goes to this address alone.
    """

    def __init__(self, project: Project, url: str, headers: dict[str, str]) -> None:
        usual = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": "banc"}
        self._request: Any = requests.Request("POST", url, usual | headers).prepare()
        del self._request.headers["Content-Length"]
        self._proxies = {} if urlsplit(url).hostname in LOOPBACK else _proxies(project, url)
        self._authorities = _authorities(project) if "https:" in f"{url} {select_proxy(url, self._proxies)}" else []
        self._idle: list[HTTPConnection] = []
        self._in_flight: set[_Call] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def post(self, body: dict[str, Any], timeout_s: float) -> Exchange:
        """Send a JSON body, and read the reply for at most `timeout_s`. A failure is an Exchange too."""
        exchange, content = Exchange(), json.dumps(body).encode()
        try:
            self._send(b"%sContent-Length: %d\r\n\r\n%s" % (self._head, len(content), content), timeout_s, exchange)
        except _NETWORK_ERRORS as error:
            cause = _root_cause(error)
            exchange.failure = getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
            exchange.untrusted = isinstance(cause, ssl.SSLCertVerificationError)
        if exchange.elapsed_s >= timeout_s:
            exchange.limit = "time"
        exchange.interrupted = self._closed.is_set()
        return exchange

    def close(self) -> None:
        self._closed.set()
        for call in self._in_flight.copy():
            call.hang_up()
        for connection in self._idle.copy():
            connection.close()

    def _send(self, message: bytes, timeout_s: float, exchange: Exchange) -> None:
        connection = self._connection()
        exchange.sent, call = True, _Call(connection.sock, timeout_s, exchange)
        self._in_flight.add(call)
        try:
            call.play(message)
        finally:
            self._in_flight.remove(call)
            del call.parser  # each holds the other, and so the reply, until garbage is next collected
            exchange.elapsed_s = perf_counter() - call.sent_at
            if call.may_serve_again:
                self._idle.append(connection)
            else:
                connection.close()

    def _connection(self) -> Any:
        """Give the last connection used that is still open, or else a new one."""
        with contextlib.suppress(IndexError):
            while not (connection := self._idle.pop()).is_connected:
                connection.close()
            return connection
        pool = self._pool
        new = pool._new_conn()
        # Behind a proxy, urllib3 would let the end of a long request wait 40 ms.
        new.timeout, new.socket_options = CONNECT_TIMEOUT_S, HTTPConnection.default_socket_options
        if pool.scheme == "https":  # a context each, as truststore lets one do one handshake at a time
            new.ssl_context = _tls_context(self._authorities)
        if pool.proxy and pool.proxy.scheme == "https":
            new.proxy_config = pool.proxy_config._replace(ssl_context=_tls_context(self._authorities))
        if pool.proxy and self._request.url.startswith("https"):
            pool._prepare_proxy(new)
        else:
            new.connect()
        return new

    @cached_property
    def _pool(self) -> Any:
        """The maker of connections to the address, or to its proxy."""
        return HTTPAdapter().get_connection_with_tls_context(self._request, True, self._proxies)

    @cached_property
    def _head(self) -> bytes:
        """The lines that every request starts with."""
        request = self._request
        target = HTTPAdapter().request_url(request, self._proxies)
        request.headers.setdefault("Host", urlsplit(request.url).netloc.rpartition("@")[2])
        if target != request.path_url:  # the proxy reads the request, where over TLS it only opens a tunnel
            request.headers.update(self._pool.proxy_headers)
        lines = [f"POST {target} HTTP/1.1", *map(": ".join, request.headers.items()), ""]
        return "\r\n".join(lines).encode("latin-1")

    def _watch(self) -> None:
        """Hang up on calls past their time limit. A socket's own timeout would let a reply trickle for ever."""
        while not self._closed.wait(_WATCH_EVERY_S):
            for call in self._in_flight.copy():
                if perf_counter() - call.sent_at >= call.timeout_s:
                    call.hang_up()


def _proxies(project: Project, url: str) -> dict[str, str]:
    """Give the proxies of the environment or the system, else those of `.env`."""
    in_file = {
        name.lower().removesuffix("_proxy"): value
        for name, value in project.env_file.items()
        if value and name.lower().endswith("_proxy")
    }
    no_proxy = project.variable("no_proxy") or project.variable("NO_PROXY") or None
    return {} if should_bypass_proxies(url, no_proxy) else in_file | get_environ_proxies(url, no_proxy)


def _authorities(project: Project) -> list[Path]:
    """Give the files of certificates that the variables name, and refuse one that cannot be read."""
    paths = {name: project.resolve(project.variable(name)) for name in _CERTIFICATE_VARIABLES if project.variable(name)}
    for name, path in paths.items():
        try:
            _tls_context([path])
        except OSError:
            raise BancError(f"{name} does not name a file of certificates in PEM format: correct it.") from None
    return list(paths.values())


def _tls_context(authorities: list[Path]) -> ssl.SSLContext:
    """Make a TLS context that trusts these files, the public authorities and the system's store."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in [Path(DEFAULT_CA_BUNDLE_PATH), *authorities]:
        context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
    return context


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
