"""A bare loopback server that logs its own service time: from a request's first byte to the reply's last write.

It prints its port, serves one connection at a time, and answers `GET /` with the times logged since the last one.
Its arguments are the delay between two tokens, then the labels to answer in turn; with none, it answers a number.
"""

import itertools
import json
import re
import socket
import sys
import time

from tests.fake_server import stream

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
ANSWERS = [("Ce ", "ticket ", "relève ", "de ", label, ".") for label in sys.argv[2:]] or [
    ("Le ", "total ", "est ", "1", "001", ".")
]
REPLIES = itertools.cycle([[b"%x\r\n%s\r\n" % (len(step), step) for step in stream(*words).steps] for words in ANSWERS])


def serve(connection, token_delay_s, log_s):
    while request := connection.recv(65536):
        started = time.perf_counter()
        if request.startswith(b"GET"):
            body = json.dumps(log_s).encode()
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            log_s.clear()
            continue
        length = int(re.search(rb"(?i)content-length: (\d+)", request)[1])
        while len(request.partition(b"\r\n\r\n")[2]) < length:
            request += connection.recv(65536)
        chunks = next(REPLIES)
        connection.sendall(HEAD)
        for chunk in chunks[:-1]:
            if token_delay_s:
                time.sleep(token_delay_s)
            connection.sendall(chunk)
        log_s.append(time.perf_counter() - started)
        connection.sendall(chunks[-1] + b"0\r\n\r\n")


def main():
    log_s = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)  # ends by itself if the benchmark died
        print(listener.getsockname()[1], flush=True)
        while True:
            with listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                serve(connection, float(sys.argv[1]), log_s)


if __name__ == "__main__":
    main()
