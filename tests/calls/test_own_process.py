"""A function that banc.toml names runs in a process of its own."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import banc
from banc.calls.models import started
from banc.errors import BancError
from banc.question import Question
from tests.calls.calling import KEY, find_contender, send, toml
from tests.helpers import sums


@pytest.fixture
def named(project):
    """Gives the contender for a function's code, not yet started."""
    contenders = []

    def named(code, table=""):
        Path("rag.py").write_text(code, encoding="utf-8")
        toml(f'[models.rag]\nfunction = "rag.py:repondre"\n{table}')
        contenders.append(find_contender("rag"))
        return contenders[-1]

    yield named
    for contender in contenders:
        contender.target.close()


def test_it_is_loaded_only_once_started_and_never_sees_the_expected_answer(named):
    contender = named("open('lu', 'w').close()\ndef repondre(texte, question): return [question.id, question.attendu]")
    assert not Path("lu").exists() and not contender.by_id
    contender = started(contender)
    assert Path("lu").exists() and contender.by_id
    assert contender.target.send(contender.request(Question("q1", "", "?", "nombre", 25)), 30).text == '["q1", null]'


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import absent", r"rag.py cannot be loaded \(ModuleNotFoundError"),
        ("import os; os._exit(7)", "ended with status 7"),
        ("def reponds(texte): pass", "no function `repondre`"),
        ("def repondre(): pass", "first parameter"),
    ],
)
def test_one_that_cannot_be_loaded_is_refused(named, code, message):
    with pytest.raises(BancError, match=message):
        started(named(code))


def test_two_functions_share_no_variable(named):
    code = "import os\nos.environ.setdefault('INDEX', '{}')\ndef repondre(texte): return os.environ['INDEX']"
    assert [send(named(code.format(index))).text for index in "ab"] == ["a", "b"] and "INDEX" not in os.environ


def test_its_lock_is_free_for_the_next_measure_and_its_exit_is_orderly(named):
    named(
        "import atexit, filelock\n"
        "verrou = filelock.FileLock('index.lock')\n"
        "verrou.acquire(timeout=0)\n"
        "atexit.register(lambda: open('fins', 'a').write('x'))\n"
        "def repondre(texte): return 1001"
    )
    assert all(banc.measure("rag", sums(1))["ok"].all() for _ in range(2))
    assert Path("fins").read_text() == "xx"


def test_an_edit_outside_the_project_is_seen(named, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for days in ("25", "30"):
        (tmp_path / "commun.py").write_text(f"JOURS = {days}")
        assert send(named("import commun\ndef repondre(texte): return commun.JOURS")).text == days
    assert "commun" not in sys.modules


def test_what_it_prints_is_shown_and_is_no_part_of_its_answer(named, capsys):
    Path(".env").write_text(f"INDEX_KEY={KEY}")
    contender = named(
        "import os, sys\n"
        "def repondre(texte):\n"
        "    print('déjà → lu')\n"
        "    os.write(1, b'brut\\n')\n"
        "    return sys.stdin.read() + os.environ['INDEX_KEY']"
    )
    assert send(contender).text == "[hidden]"
    contender.target.close()
    assert capsys.readouterr().err == "déjà → lu\nbrut\n"


def test_calls_at_once_get_their_own_answers(named):
    contender = named(
        "import threading\nensemble = threading.Barrier(8, timeout=30)\n"
        "def repondre(texte):\n    ensemble.wait()\n    yield texte"
    )
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: send(contender, text), "abcdefgh"))
    assert "".join(reply.text for reply in replies) == "abcdefgh" and all(reply.ttft_s for reply in replies)


def test_a_crash_fails_one_question_and_the_others_go_on(named):
    contender = named("import os\ndef repondre(texte): return os._exit(9) if texte == 'trop' else texte")
    assert "crashed (“its process ended with status 9”)" in send(contender, "trop").error
    assert send(contender, "peu").text == "peu"


def test_closing_ends_a_call_that_never_would(named):
    contender = named("import os, time\ndef repondre(texte): os.mkdir(f'pid{os.getpid()}'); time.sleep(3600)")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(send, contender)
        while not list(Path().glob("pid*")):
            time.sleep(0.01)
        contender.target.close()
        assert call.result(30).fault.code == "hung_up"
    assert not psutil.pid_exists(int(next(Path().glob("pid*")).name.removeprefix("pid")))


def test_its_tool_call_is_graded_and_its_tokens_are_priced(named):
    named(
        "import banc\ndef repondre(texte): return banc.Reply("
        "tool_calls=[{'name': 'meteo', 'arguments': '{}'}], input_tokens=1000, output_tokens=2000)",
        'input_price = 1\noutput_price = 2\ncurrency = "EUR"',
    )
    tools = [{"type": "function", "function": {"name": "meteo", "parameters": {"type": "object", "properties": {}}}}]
    question = {"question": "Quel temps ?", "type": "outil", "outils": tools, "attendu": {"nom": "meteo"}}
    assert banc.measure("rag", [question])[["ok", "cost"]].values.tolist() == [[True, 0.005]]
