"""What banc adds to a latency and to a run, beside baselines: python -m tests.benchmarks.speed (Linux or macOS)."""

import compileall
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import requests

from tests.helpers import ROOT, sums, write_questions

ROUNDS = 7
# Each program runs in a process of its own, with `port` and `out` set, and leaves its figures in `result`.
_PRELUDE = """
import json, sys, time
port, out = int(sys.argv[1]), sys.argv[2]
url = f"http://127.0.0.1:{port}/v1"
def bodies():
    for question in json.load(open("questions.json", encoding="utf-8")):
        yield {"model": "m", "stream": True, "messages": [{"role": "user", "content": question["question"]}]}
result = []
"""
# On Linux, ru_maxrss starts from the parent's size, so the process's own status is read.
_EPILOGUE = """
import os, re, resource
linux = os.path.exists("/proc/self/status")
peak_kb = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) if linux else None
print(json.dumps([result, (peak_kb or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3) / 1e3]))
"""
BARE = """
import http.client
connection = http.client.HTTPConnection("127.0.0.1", port)
for body in map(json.dumps, bodies()):
    started = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body.encode())
    connection.getresponse().read()
    result.append(time.perf_counter() - started)
"""
REQUESTS = """
import requests
session = requests.Session()
for body in bodies():
    lines = session.post(url + "/chat/completions", json=body, stream=True).iter_lines()
    events = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]
"""
BANC = """
import banc
result = list(banc.measure("m", base_url=url, out=out)["latency_s"])
"""
LOAD = """
from banc import load_results
started = time.perf_counter()
load_results(out)
result = time.perf_counter() - started
"""


@contextlib.contextmanager
def timing_server(token_delay_s, *labels):
    command = [sys.executable, "-m", "tests.benchmarks.timing_server", str(token_delay_s), *labels]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def run(program, port, out=None):
    """The program's result, its whole time in seconds and its peak memory in MB."""
    command = [sys.executable, "-c", _PRELUDE + program + _EPILOGUE, str(port), out or tempfile.mkdtemp(dir=".")]
    started = time.perf_counter()
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    elapsed_s = time.perf_counter() - started
    result, peak_mb = json.loads(printed.splitlines()[-1])
    return result, elapsed_s, peak_mb


def excess_ms(program, port):
    reported_s = run(program, port)[0]
    served_s = requests.get(f"http://127.0.0.1:{port}/", timeout=5).json()[-len(reported_s) :]
    return [1000 * (reported - served) for reported, served in zip(reported_s, served_s, strict=True)]


def latency_excess():
    write_questions(sums(100))
    for kind, token_delay_s in (("streamed over 20 ms", 0.002), ("instant", 0)):
        with timing_server(token_delay_s) as port:
            rounds = [(excess_ms(BARE, port), excess_ms(BANC, port)) for _ in range(ROUNDS)]
        bare_ms, banc_ms = (median(value for pair in rounds for value in pair[side]) for side in (0, 1))
        first_ms = median(ours[0] for _, ours in rounds)
        print(
            f"Excess latency, {kind}: banc {banc_ms:.3f} ms (first question {first_ms:.3f} ms), "
            f"http.client {bare_ms:.3f} ms, ratio {banc_ms / bare_ms:.2f}"
        )


def whole_process():
    write_questions(sums(1000))
    with timing_server(0) as port:
        rounds = [(run(REQUESTS, port), run(BANC, port)) for _ in range(3 * ROUNDS)]
    plain_s, banc_s = (median(pair[side][1] for pair in rounds) for side in (0, 1))
    plain_mb, banc_mb = (max(pair[side][2] for pair in rounds) for side in (0, 1))
    print(
        f"1,000 questions, whole process: banc {banc_s:.2f} s and {banc_mb:.0f} MB, "
        f"requests {plain_s:.2f} s and {plain_mb:.0f} MB, ratio {banc_s / plain_s:.2f}"
    )


def loading():
    per_answer_ms = []
    for count in (1000, 10_000):
        write_questions(sums(count))
        with timing_server(0) as port:
            run(BANC, port, f"run-{count}")
        elapsed_s = median(run(LOAD, 0, f"run-{count}")[0] for _ in range(3))
        per_answer_ms.append(1000 * elapsed_s / count)
        print(f"load_results, {count:,} answers: {elapsed_s:.2f} s, {per_answer_ms[-1]:.3f} ms each")
    print(f"load_results, cost of an answer at 10,000 over that at 1,000: {per_answer_ms[1] / per_answer_ms[0]:.2f}")


if __name__ == "__main__":
    compileall.compile_dir(ROOT / "banc", quiet=1)  # as pip does on installing it, and did for requests
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        latency_excess()
        whole_process()
        loading()
