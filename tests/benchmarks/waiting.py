"""How long an analyst waits, beside baselines: python -m tests.benchmarks.waiting"""

import contextlib
import io
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

import nbformat

import banc
from tests.benchmarks.speed import REQUESTS, run, timing_server
from tests.fake_server import FakeServer, stream
from tests.helpers import ROOT, solve, sums, write_questions

ROUNDS = 5
SERVICE_S, SLOWING, CONCURRENCY = 0.05, 0.02, 16
PROVIDER_S = 0.5
SUBJECTS = ("AUTO", "MOTO", "SANTE", "VOYAGE", "HABITATION", "RETRAITE", "EPARGNE", "SCOLAIRE", "CHASSE", "BATEAU")
TICKETS = """
[questions.tickets]
file = "tickets.csv"
attendu = "{{Motif}}"
question = "Classe ce ticket parmi {{choix}}. Réponds par un seul mot. {{Texte}}"
"""


def timed_s(action):
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        result = action()
    return time.perf_counter() - started, result


def command_s(*arguments):
    return timed_s(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))[0]


def slowing_server():
    """Each request in flight beyond the first adds 2 % to the time of the next."""
    inside, lock = [], threading.Lock()

    def answer(request):
        with lock:
            service_s = SERVICE_S * (1 + SLOWING * len(inside))
            inside.append(request)
        time.sleep(service_s)
        with lock:
            inside.pop()
        return solve(request)

    with FakeServer(answer) as server:
        print(server.url, flush=True)
        sys.stdin.read()


def parallel_calls():
    """2,000 questions in 7 categories on one model, at 50 ms an answer where a real job has 2 s."""
    write_questions(sums(2000, categories=7))
    program = "from tests.benchmarks.waiting import slowing_server; slowing_server()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, text=True, **pipes) as process:
        url, measure = process.stdout.readline().strip(), banc.measure
        one_s, one = timed_s(lambda: measure("m", base_url=url, out="one"))
        many_s, many = timed_s(lambda: measure("m", base_url=url, out="many", concurrency=CONCURRENCY))
    alone = many["alone"].sum()
    ideal_s = SERVICE_S * (1 + alone + (2000 - alone) / CONCURRENCY * (1 + SLOWING * (CONCURRENCY - 1)))
    one_ms, many_ms = (1000 * banc.summarize(df)["latency_median_s"][0] for df in (one, many))
    print(f"Parallel: {many_s:.1f} s, ideal {ideal_s:.1f} s, ratio {many_s / ideal_s:.2f}; one at a time {one_s:.1f} s")
    print(f"Median latency: {many_ms:.2f} ms against {one_ms:.2f} ms, ratio {many_ms / one_ms:.3f}")
    print(f"Median of the parallel answers, which is not reported: {1000 * many['latency_s'].median():.2f} ms")


def commands():
    Path("questions.json").write_bytes((ROOT / "questions.json").read_bytes())
    bare = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("import pandas, matplotlib.pyplot")])
    nbformat.write(bare, "bare.ipynb")
    for arguments in (["-c", "pass"], ["-m", "banc", "--help"], ["-m", "banc", "check"]):
        print(f"python {' '.join(arguments)}: {median(command_s(*arguments) for _ in range(ROUNDS)):.2f} s")
    with FakeServer() as server:
        papermill = ["-m", "papermill", "bare.ipynb", "done.ipynb", "-k", "python3", "-l", "python"]
        command = ["-m", "banc", "run", *"abcd", "--base-url", server.url, "--out"]
        rounds = [(command_s(*papermill), command_s(*command, f"run-{number}")) for number in range(ROUNDS)]
    bare_s, banc_s = map(median, zip(*rounds, strict=True))
    print(f"banc run, 4 models: {banc_s:.2f} s, bare papermill {bare_s:.2f} s, ratio {banc_s / bare_s:.2f}")


def tickets():
    """The whole command on 2,000 tickets of 40 labels and 4 instant models, beside a plain loop of as many calls."""
    labels = [f"{kind}_{subject}" for kind in ("DEVIS", "AVENANT", "SINISTRE", "LITIGE") for subject in SUBJECTS]
    rows = [f"Bonjour, je vous écris au sujet du dossier {number}.;{labels[number % 40]}" for number in range(2000)]
    Path("tickets.csv").write_text("\n".join(["Texte;Motif", *rows]), encoding="utf-8")
    Path("banc.toml").write_text(TICKETS, encoding="utf-8")
    write_questions([question.as_dict() for question in banc.load_questions("tickets")] * 4)
    with timing_server(0, *labels) as port:
        command = ["-m", "banc", "run", *"abcd", "--questions", "tickets", "--base-url", f"http://127.0.0.1:{port}/v1"]
        rounds = [(run(REQUESTS, port)[1], command_s(*command, "--out", f"run-{number}")) for number in range(3)]
    plain_s, banc_s = map(median, zip(*rounds, strict=True))
    print(
        f"banc run, 2,000 tickets on 4 models: {banc_s:.1f} s, requests {plain_s:.1f} s, ratio {banc_s / plain_s:.2f}"
    )
    print(f"banc check, 2,000 tickets: {command_s('-m', 'banc', 'check', 'tickets'):.2f} s")


def providers():
    """Four providers that take 0.5 s an answer, on 40 questions, beside one. A loopback proxy stands for them."""
    write_questions(sums(40))
    Path("banc.toml").write_text("".join(f'[models.{name}]\nbase_url = "http://{name}.test/v1"\n' for name in "abcd"))
    with FakeServer(lambda request: stream(PROVIDER_S, solve(request))) as proxy:
        Path(".env").write_text(f"HTTP_PROXY={proxy.url.removesuffix('/v1')}")
        one_s, four_s = (command_s("-m", "banc", "run", *names, "--out", names) for names in ("a", "abcd"))
    excess_ms = 1000 * (banc.summarize(banc.load_results("abcd"))["latency_median_s"] - PROVIDER_S)
    print(f"banc run, 4 providers: {four_s:.1f} s, one provider {one_s:.1f} s, ratio {four_s / one_s:.2f}")
    print(f"Their medians exceed the server's pause by {excess_ms.min():.1f} to {excess_ms.max():.1f} ms")


def rerun():
    questions = sums(1000, categories=7)
    write_questions(questions)
    with FakeServer(lambda request: stream(f"Cela fait {solve(request)}, selon {request.body['model']}.")) as server:
        timed_s(lambda: [banc.measure(model, base_url=server.url) for model in "abcd"])
    rounds_s = []
    for number in range(ROUNDS):
        questions[number]["attendu"] = 0
        write_questions(questions)
        rounds_s.append(timed_s(lambda: banc.open_run().decide())[0])
    print(f"Scores after an edit, 1,000 questions on 4 models: {median(rounds_s):.2f} s")


if __name__ == "__main__":
    for benchmark in (commands, tickets, providers, rerun, parallel_calls):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                benchmark()
