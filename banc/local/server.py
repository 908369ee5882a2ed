"""The server's process: a script, run in a converted model's folder, that prints its port or why it cannot start.

Only banc talks to it, so it always streams, and each request has `max_tokens`.
"""

import json
import os
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, NoReturn

import ctranslate2
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer


class Server(ThreadingTCPServer):
    """Holds the model. It is not http.server's own class, which looks its host name up: seconds on macOS."""

    request_queue_size = 512  # the default, 5, would make calls at once wait for a second try

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.chat = json.loads(Path("chat.json").read_bytes())
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self.template = sandbox.from_string(self.chat["template"], {"raise_exception": _reject})
        self.tokenizer = Tokenizer.from_file("tokenizer.json").compile()
        # Threads wait for each other at every layer, so one that loses its core stalls them all: leave half free.
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self.generator = ctranslate2.Generator(".", compute_type="int8", intra_threads=max(1, min(cores // 2, 4)))

    def prompt(self, request: dict[str, Any]) -> list[str]:
        """Give the tokens of a request's conversation, or reject what the model cannot take."""
        for field in ("tools", "response_format"):
            if request.get(field):
                _reject(f"This server does not support {field}.")
        if isinstance(request["messages"][-1]["content"], list):
            _reject("This server takes no image.")
        special_tokens, context_tokens = self.chat["special_tokens"], self.chat["context_tokens"]
        text = self.template.render(messages=request["messages"], add_generation_prompt=True, **special_tokens)
        tokens = self.tokenizer.tokenize(text, add_special_tokens=False, padding=None, truncation=None)
        if len(tokens) >= context_tokens:
            _reject(f"The prompt has {len(tokens)} tokens; the maximum context length is {context_tokens}.")
        return tokens


class Handler(BaseHTTPRequestHandler):
    """Streams the greedy reply to one request, then closes the connection."""

    disable_nagle_algorithm = True
    server: Server

    def do_POST(self) -> None:
        model, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            prompt = model.prompt(request)
        except (TypeError, TemplateError) as error:
            self.begin(400)
            self.wfile.write(str(error).encode())
            return
        self.begin(200)
        decoder = model.tokenizer.decode_stream(skip_special_tokens=True)  # holds a character back until it is whole
        max_tokens = min(request["max_tokens"], model.chat["context_tokens"] - len(prompt))
        end_ids = model.chat["end_ids"]
        # A write fails once the client has hung up, and closing the steps then stops the model.
        with closing(model.generator.generate_tokens(prompt, max_length=max_tokens, end_token=end_ids)) as steps:
            for step in steps:
                if step.token_id not in end_ids:
                    self.send_event(choices=[{"delta": {"content": decoder.step(step.token_id)}}])
        self.send_event(
            model=sys.argv[1],
            choices=[{"finish_reason": "stop" if step.token_id in end_ids else "length"}],
            usage={"prompt_tokens": len(prompt), "completion_tokens": step.step + 1},
        )

    def begin(self, status: int) -> None:
        self.send_response_only(status)
        self.end_headers()

    def send_event(self, **event: Any) -> None:
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


def _reject(message: str) -> NoReturn:
    raise TemplateError(message)


if __name__ == "__main__":
    sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}", flush=True)
    server = Server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_address[1], flush=True)
    sys.stdin.buffer.read()  # returns when the parent is gone, however it died: the system closes its end of the pipe
    os._exit(0)  # a normal exit would wait for a generation under way
