"""An OpenAI-compatible server on a real loopback socket, whose every byte and pause a test can script."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from banc.calls.request import WARM_UP

DONE = b"data: [DONE]\n\n"
DROP = object()  # as a step: close the connection there
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Script:
    """Steps are bytes to send, seconds to wait, or DROP. With no status, they are the raw connection."""

    steps: object
    status: int | None = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})
    chunked: bool = True


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    client_port: int
    received_at: float

    @property
    def text(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[-1]["text"]  # after the images


def event(**fields):
    return f"data: {json.dumps(fields, ensure_ascii=False)}\n\n".encode()


def delta(content=None, finish=None, **fields):
    return event(choices=[{"delta": {"content": content, **fields}, "finish_reason": finish}])


def tool_call(name=None, arguments=None, **fields):
    """A delta that holds one call, or a part of one. `fields` are its `id` and `index`."""
    function = {key: value for key, value in {"name": name, "arguments": arguments}.items() if value is not None}
    return delta(tool_calls=[{"type": "function", "function": function, **fields}])


def stream(*steps, finish="stop", usage=USAGE, **last_fields):
    """A whole stream, in which a text stands for its delta."""
    steps = [delta(step) if isinstance(step, str) else step for step in steps]
    last = event(choices=[], usage=usage, **last_fields)
    return Script([delta("", role="assistant"), *steps, delta(finish=finish), last, DONE])


def whole(body, status=200, **headers):
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
    return Script([json.dumps(body).encode()], status, headers)


def failure(status, message, **headers):
    return whole({"error": {"message": message}}, status, **headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, self.headers, body, self.client_address[1], time.monotonic())
        self.server.requests.append(request)
        script = self.server.queue.pop(0) if self.server.queue else self.server.answer(request)
        self._play(stream(script) if isinstance(script, str) else script)

    def _play(self, script):
        chunked = script.chunked and script.status
        if script.status:
            self.send_response(script.status)
            framing = {"Transfer-Encoding": "chunked"} if chunked else {"Connection": "close"}
            for name, value in (script.headers | framing).items():
                self.send_header(name, value)
            self.end_headers()
        for step in script.steps:
            if isinstance(step, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step) if chunked else step)
            elif step is DROP or self.server.closing.wait(step):
                self.close_connection = True
                return
        if chunked:
            self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the client hung up
            super().handle()

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    """Plays the scripts of `queue` first, then what `answer(request)` gives: a Script, or the answer's text."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, answer=lambda request: "OK", port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.queue, self.requests, self.closing = answer, [], [], threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def asked(self):
        """The questions received, without the warm-ups."""
        return [request.text for request in self.requests if request.text != WARM_UP]

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()
