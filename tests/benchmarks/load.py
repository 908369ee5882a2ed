"""Up to how many users are the load figures true? `python -m tests.benchmarks.load`

Each figure is a ratio to the truth, so 1 is right. The true waits are those that the server logged. The true throughput
is that of users who lose no time: as many of them as have a slot, divided by the service time.
"""

import io
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout

import pandas as pd
import requests

import banc
from tests.helpers import ROOT, sums

DURATION_S = 10
# Slots, seconds for an answer, its tokens, and the users.
SERVERS = {
    "a queue for 8 slots": (8, 0.2, 10, [1, 5, 20, 200]),
    "no queue, 50 tokens a second each": (1000, 2.0, 100, [20, 100, 200, 300]),
    "no queue, and almost no wait": (1000, 0.02, 1, [1, 20, 100]),
}


@contextmanager
def queue_server(slots, service_s, tokens):
    command = [sys.executable, "-m", "tests.benchmarks.queue_server", *map(str, (slots, service_s, tokens))]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


def ratios(url, users, true_rate):
    with tempfile.TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        df = banc.measure_load(
            "m", sums(50), base_url=url + "/v1", out=out, users=users, duration_s=DURATION_S, max_calls=100_000
        )
    logged = pd.DataFrame(requests.get(url, timeout=10).json()[1:], columns=["ttft_s", "wait_s"])  # less the warm-up
    return {
        "requests": len(df) / len(logged),
        "median wait": df.wait_s.median() / logged.wait_s.median(),
        "p95 wait": df.wait_s.quantile(0.95) / logged.wait_s.quantile(0.95),
        "answers a second": len(df) / df.ended_s.max() / true_rate,
        "(first token, ms late)": 1000 * (df.ttft_s.median() - logged.ttft_s.median()),
        "(client's share)": (df.client_s.mean() + 2 * df.client_lag_s.mean()) / df.wait_s.mean(),  # as in load.ipynb
    }


def main():
    for name, (slots, service_s, tokens, counts) in SERVERS.items():
        with queue_server(slots, service_s, tokens) as url:
            table = {users: ratios(url, users, min(users, slots) / service_s) for users in counts}
        print(f"\n{name}\n{pd.DataFrame(table).T.rename_axis('users').round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
