"""Connections: threads, hanging up, proxies and certificates."""

import _thread
import base64
import contextlib
import gc
import gzip
import os
import select
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trustme

from banc.calls import connection, transport
from banc.garbage import collector_paused
from tests import fake_server
from tests.calls.calling import KEY, find_contender, send
from tests.fake_server import DROP, FakeServer, Script, delta, failure, stream
from tests.platforms import needs_certificates


@pytest.fixture(autouse=True)
def no_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in transport._CERTIFICATE_VARIABLES:
            monkeypatch.delenv(name)


def test_threads_get_their_own_answers_and_share_the_connections(server, monkeypatch):
    monkeypatch.setattr(transport, "_END_GRACE_S", 30)  # on a busy machine, a server would seem to linger
    together = threading.Barrier(200, timeout=30)

    def echo(request):
        together.wait()
        return request.text

    server.answer, contender = echo, find_contender("m", server.url)
    texts = [f"question {number}" for number in range(200)]
    for _ in range(2):  # with new threads
        with ThreadPoolExecutor(200) as pool:
            assert [reply.text for reply in pool.map(lambda text: send(contender, text), texts)] == texts
    assert len({request.client_port for request in server.requests}) == 200


def test_closing_ends_the_calls_in_flight_and_a_later_call_connects_again(server):
    server.queue = [Script([delta("a"), 3600]), Script([3600], status=None)]
    contender = find_contender("m", server.url, timeout_s=20)
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(send, contender) for _ in range(2)]
        while server.queue:
            time.sleep(0.01)
        contender.target.close()
        assert [call.result(10).fault.code for call in calls] == ["hung_up"] * 2
    assert send(contender).status == "answered"


def test_a_connection_that_llama_cpp_is_about_to_close_is_not_used_again(server, monkeypatch):
    monkeypatch.setattr(fake_server._Handler, "version_string", lambda handler: "llama.cpp")
    contender = find_contender("m", server.url)
    assert [send(contender).status for _ in range(3)] == ["answered"] * 3
    assert len({request.client_port for request in server.requests}) == 3


@pytest.mark.parametrize("ending", [[DROP], [b"0\r\n\r\n", DROP], [3600]], ids=["cut", "closed", "lingering"])
def test_a_connection_that_cannot_serve_again_is_replaced(server, ending):
    body = b"".join(stream("42").steps)
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    server.queue = [Script([b"%s%x\r\n%s\r\n" % (head, len(body), body), *ending], status=None)]
    contender = find_contender("m", server.url, timeout_s=20)
    assert send(contender).text == "42"
    time.sleep(0.2)  # for the server to close its end
    assert send(contender).status == "answered"


def test_a_reply_of_a_stated_length_keeps_its_connection_unless_it_is_cut_short(server):
    body = b'{"choices": [{"message": {"content": "42"}}]}'
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    server.queue = [Script([reply], status=None), Script([reply[:-9], DROP], status=None)]
    contender = find_contender("m", server.url)
    assert (send(contender).text, send(contender).fault.code) == ("42", "unfinished")
    assert len({request.client_port for request in server.requests}) == 1


@pytest.mark.parametrize(
    "head",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n",
        b"HTTP/1.1 200\r\n",
        b"HTTP/1.1 200 OK\nServer: mine\n",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: UTF-8\r\n",
        b"HTTP/1.1 200 OK\r\nUpgrade: h2,h2c\r\nConnection: Upgrade\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nX-Team: comptabilit\xe9\x01\r\n",
    ],
)
def test_the_ways_of_gateways_are_read(server, head):
    chunks = [b"%x \r\n%s\r\n" % (len(step), step) for step in [*stream("4", "2").steps, b""]]
    server.queue = [Script([head, b"Transfer-Encoding: chunked\r\n\r\n", *chunks], status=None)]
    assert send(find_contender("m", server.url, timeout_s=20)).text == "42"


def test_no_garbage_is_collected_during_a_lone_call(server):
    server.answer = lambda request: str(gc.isenabled())
    assert send(find_contender("m", server.url)).text == "False"
    assert gc.isenabled()


def test_a_raw_reply_is_freed_without_the_collector(server):
    contender = find_contender("m", server.url)
    gc.collect()
    with collector_paused():
        assert send(contender).status == "answered"
        assert not any(isinstance(each, transport.Exchange) for each in gc.get_objects())


def test_an_interrupt_is_heard_while_the_model_is_silent(server):
    """Jupyter on Windows interrupts in this way, which ends no wait on a socket."""
    server.answer = lambda request: threading.Timer(0.05, _thread.interrupt_main).start() or Script([3600], status=None)
    with pytest.raises(KeyboardInterrupt):
        send(find_contender("m", server.url, timeout_s=3600))


def test_localhost_is_tried_on_ipv4_first_and_keeps_its_name(server, monkeypatch):
    looked_up, look_up = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: looked_up.append(host) or look_up(host, *rest))
    contender = find_contender("m", server.url.replace("127.0.0.1", "localhost"))
    assert send(contender).status == "answered" and looked_up == ["127.0.0.1"]
    assert "localhost" in contender.address and server.requests[0].headers["Host"].startswith("localhost:")


def test_localhost_still_reaches_a_server_that_is_not_on_ipv4(server, monkeypatch, dead_url):
    ports, look_up = {"127.0.0.1": urlsplit(dead_url).port, "localhost": server.server_port}, socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port, *rest: look_up("127.0.0.1", ports[host], *rest))
    assert send(find_contender("m", server.url.replace("127.0.0.1", "localhost"))).status == "answered"


def test_no_handshake_counts_in_the_latency(server, monkeypatch):
    now, look_up = [0.0], socket.getaddrinfo

    def slow_look_up(*arguments):
        now[0] += 10
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slow_look_up)
    monkeypatch.setattr(connection, "perf_counter", lambda: now[0])
    assert (send(find_contender("m", server.url)).latency_s, now) == (0, [10])


def test_a_plain_address_needs_no_certificate(server, monkeypatch):
    monkeypatch.setattr(transport, "LOOPBACK", ())
    Path(".env").write_text("SSL_CERT_FILE=gone.pem\nNO_PROXY=elsewhere")
    assert send(find_contender("m", server.url)).status == "answered"


def test_a_refusal_that_comes_before_the_end_of_the_upload_is_read(server, monkeypatch):
    monkeypatch.setattr(fake_server._Handler, "do_POST", lambda handler: handler.send_error(413))
    assert send(find_contender("m", server.url), "x" * 20_000_000).fault.code == "too_large"


def test_the_request_names_its_host_and_asks_for_no_compression(server):
    send(find_contender("m", f"{server.url}/modèle 1?version=2"), "Où ?")
    (request,) = server.requests
    assert (request.path, request.text) == ("/v1/mod%C3%A8le%201/chat/completions?version=2", "Où ?")
    assert request.headers.get_all("Host") == [f"127.0.0.1:{server.server_port}"]
    assert request.headers["Accept-Encoding"] == "identity"
    assert len(request.headers.get_all("Content-Length")) == 1


def test_a_compressed_reply_is_read(server):
    server.queue = [Script([gzip.compress(b"".join(stream("42").steps))], headers={"Content-Encoding": "gzip"})]
    assert send(find_contender("m", server.url)).text == "42"


def test_a_dead_server_is_named(project, dead_url):
    reply = send(find_contender("m", dead_url))
    assert reply.fault.kind == "unreachable" and dead_url in reply.error and "Start the server" in reply.error


def test_an_upload_may_outlast_the_limit_on_connecting(server, monkeypatch):
    read_body = fake_server._Handler.do_POST
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT_S", 0.2)
    monkeypatch.setattr(fake_server._Handler, "do_POST", lambda handler: time.sleep(0.6) or read_body(handler))
    assert send(find_contender("m", server.url), "x" * 20_000_000).status == "answered"


def test_a_redirect_is_not_followed(server):
    with FakeServer() as other:
        server.queue = [failure(307, "moved", location=f"{other.url}/chat/completions")]
        assert "Redirects" in send(find_contender("m", server.url)).error
        assert other.requests == []


def test_netrc_and_proxies_leave_a_loopback_call_alone(server, monkeypatch, dead_url):
    Path("netrc").write_text("default login a password b")
    for name, value in {"NETRC": "netrc", "http_proxy": dead_url, "BANC_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    assert send(find_contender("m", server.url)).status == "answered"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(("exception", "proxied"), [("", True), ("NO_PROXY=127.0.0.1", False)])
def test_a_proxy_may_be_set_in_dotenv(server, monkeypatch, exception, proxied):
    monkeypatch.setattr(transport, "LOOPBACK", ())
    with FakeServer() as proxy:
        Path(".env").write_text(f"HTTP_PROXY={proxy.url.removesuffix('/v1')}\n{exception}")
        assert send(find_contender("m", server.url)).status == "answered"
        assert [request.path for request in proxy.requests] == [f"{server.url}/chat/completions"] * proxied


def test_the_proxy_of_dotenv_beats_the_systems_and_not_the_environments(server, monkeypatch, dead_url):
    monkeypatch.setattr(transport, "LOOPBACK", ())
    with FakeServer(lambda request: "system") as system, FakeServer(lambda request: "hers") as hers:
        monkeypatch.setattr("requests.utils.getproxies", lambda: {"http": system.url.removesuffix("/v1")})
        assert send(find_contender("m", server.url)).text == "system"
        Path(".env").write_text(f"HTTP_PROXY={hers.url.removesuffix('/v1')}")
        monkeypatch.setattr("requests.utils.proxy_bypass", lambda host: True)  # the system's exceptions
        assert send(find_contender("m", server.url)).text == "hers"
    monkeypatch.setenv("HTTP_PROXY", dead_url.removesuffix("/v1"))
    assert "no connection through the proxy" in send(find_contender("m", server.url)).error


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_login_is_named(server, monkeypatch, dead_url, scheme):
    monkeypatch.setattr(transport, "LOOPBACK", ())
    monkeypatch.setattr(fake_server._Handler, "do_CONNECT", lambda handler: handler.send_error(407), raising=False)
    server.answer = lambda request: failure(407, "Proxy Authentication Required")
    Path(".env").write_text(f"{scheme}_proxy={server.url.removesuffix('/v1')}")
    reply = send(find_contender("m", dead_url.replace("http", scheme)))
    assert reply.fault.kind == "fatal" and "The proxy asks for a login" in reply.error


def relay(handler):
    """Answers CONNECT as a proxy does, and notes the headers that came with it."""
    handler.server.requests.append(handler)
    with socket.create_connection(("127.0.0.1", int(handler.path.rpartition(":")[2]))) as far:
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        other_end = {handler.connection: far, far: handler.connection}
        with contextlib.suppress(OSError):
            while data := (source := select.select([*other_end], [], [])[0][0]).recv(65536):
                other_end[source].sendall(data)
    handler.close_connection = True


@pytest.mark.parametrize("proxy_has_tls", [False, pytest.param(True, marks=needs_certificates)])
@pytest.mark.parametrize("server_has_tls", [False, pytest.param(True, marks=needs_certificates)])
def test_a_proxy_gets_its_password_and_the_server_does_not(project, monkeypatch, proxy_has_tls, server_has_tls):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("company.pem")
    monkeypatch.setattr(transport, "LOOPBACK", ())
    monkeypatch.setattr(fake_server._Handler, "do_CONNECT", relay, raising=False)
    with FakeServer(tls=server_has_tls and tls) as server, FakeServer(tls=proxy_has_tls and tls) as proxy:
        address = proxy.url.removesuffix("/v1").replace("//", "//user:p%40ss@")
        Path(".env").write_text(f"HTTP_PROXY={address}\nHTTPS_PROXY={address}\nREQUESTS_CA_BUNDLE=company.pem")
        contender = find_contender("m", server.url, timeout_s=1)
        assert [send(contender).text for _ in range(2)] == ["OK"] * 2
        (server if server_has_tls else proxy).queue = [Script([3600])]
        assert send(contender).fault.code == "timeout"
        contender.target.close()
    passwords = [request.headers["Proxy-Authorization"] for request in proxy.requests]
    assert passwords == [f"Basic {base64.b64encode(b'user:p@ss').decode()}"] * (1 if server_has_tls else 3)
    assert [request.headers["Proxy-Authorization"] for request in server.requests] == [None] * 3 * server_has_tls


@needs_certificates
def test_a_company_certificate_is_trusted_once_named_in_dotenv(project):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with FakeServer(tls=tls) as server:
        assert send(find_contender("m", server.url)).fault.code == "certificate"
        Path(".env").write_text("REQUESTS_CA_BUNDLE=company.pem")
        assert "REQUESTS_CA_BUNDLE does not name a file" in send(find_contender("m", server.url)).error
        authority.cert_pem.write_to_path("company.pem")
        assert send(find_contender("m", server.url)).text == "OK"
        assert send(find_contender("m", server.url.replace("127.0.0.1", "localhost"))).fault.code == "certificate"
