"""`banc run` on several servers, which a loopback proxy stands for."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import banc
from tests.fake_server import Script, failure
from tests.helpers import banc_command, solve, sums, write_questions
from tests.runs.test_judge import marks, open_questions


@pytest.fixture(autouse=True)
def providers(server):
    tables = [f'[models.{name}]\nbase_url = "http://{name[0]}.test/v1"' for name in ("a", "a2", "b", "c", "judge")]
    tables += [f'[models.ici]\nbase_url = "{server.url}"', '[models.rag]\nfunction = "rag.py:repondre"']
    Path("banc.toml").write_text("\n".join(tables))
    Path(".env").write_text(f"HTTP_PROXY={server.url.removesuffix('/v1')}")
    write_questions(sums(3))


def times(server, model):
    return [request.received_at for request in server.requests if request.body["model"] == model]


def test_servers_overlap_one_failure_stops_no_other_and_each_answer_is_judged_once(server):
    write_questions(sums(2) + open_questions(1))
    call = f"banc.Client('of-rag', {server.url!r}).discuter(texte).text"
    Path("rag.py").write_text(f"import banc\n\ndef repondre(texte):\n    return {call}")
    together = threading.Barrier(3, timeout=60)

    def answer(request):
        model = request.body["model"]
        if model in ("a", "b", "ici") and "font 1" in request.text:
            together.wait()
        return {"c": failure(401, "no"), "judge": marks(True, True)}.get(model) or solve(request)

    server.answer = answer
    done = banc_command("run", "rag", "a", "a2", "b", "c", "ici", "--judge", "judge")
    df = banc.load_results()
    assert done.returncode == 3 and "401" in done.stdout and "Traceback" not in done.stderr
    assert df["ok"].all() and df["timed"].all() and set(df["model"]) == {"rag", "a", "a2", "b", "ici"}
    assert max(times(server, "a")) < min(times(server, "a2")) > max(times(server, "ici"))
    assert min(times(server, "of-rag")) > max(times(server, "a2")) and len(times(server, "judge")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_stops_every_job_and_loses_no_answer(server):
    all_stuck = threading.Barrier(3, timeout=60)
    server.answer = lambda request: (all_stuck.wait(), Script([60]))[1] if "font 3" in request.text else solve(request)
    with subprocess.Popen([sys.executable, "-m", "banc", "run", "a", "a2", "b"], stderr=subprocess.PIPE) as command:
        all_stuck.wait()
        command.send_signal(signal.SIGINT)
        said = command.communicate(timeout=30)[1].decode()
    asked = len(server.requests)
    time.sleep(0.5)
    assert command.returncode == 130 and said.strip() == f"banc: {banc.errors.INTERRUPTED}"
    assert banc.load_results()["status"].tolist() == ["answered", "answered", "missing"] * 2
    assert len(server.requests) == asked and not times(server, "a2")
