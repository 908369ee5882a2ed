"""Her own function as a contender."""

import asyncio
import os
import sqlite3
import time
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import banc
from banc.calls.request import SYSTEM, WARM_UP
from banc.errors import BancError
from banc.question import Question
from tests.calls.calling import KEY, find_contender, send, toml
from tests.helpers import sums, write_questions

QUESTION = Question("q1", "rh", "Combien de jours ?", "nombre", 25)

pytestmark = pytest.mark.usefixtures("project")


def answer(function, question=QUESTION):
    contender = find_contender(function)
    return contender.target.send(contender.request(question), 30)


def answers(table=""):
    toml(f'[models.rag]\nfunction = "rag.py:repondre"\n{table}')
    write_questions(sums(2))
    return list(banc.measure("rag")["answer"])


@pytest.mark.parametrize("module", ["aide", "outils.aide"])
def test_it_is_asked_afresh_with_her_modules_as_they_are_now(module):
    Path("outils").mkdir()
    package, _, name = module.rpartition(".")
    line = f"from {package} import {name}" if package else f"import {name}"
    Path("rag.py").write_text(f"{line}\ndef repondre(texte): return aide.JOURS")
    for days in ("25", "30"):
        Path(module.replace(".", "/") + ".py").write_text(f"JOURS = {days}")
        assert answers() == [days] * 2


def test_its_paths_start_from_the_project_in_jupyter_too(monkeypatch):
    Path("rag.py").write_text("import decimal\ndef repondre(texte): return decimal.Decimal(open('jours.txt').read())")
    Path("jours.txt").write_text("25")
    answers()
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    assert list(banc.measure("rag")["answer"]) == ["25"] * 2
    client = banc.Client("rag")
    assert client.discuter("?").text == "25" and Path.cwd().name == "notebooks"


def test_a_stated_version_keeps_its_answers():
    for days, version, given in (("25", "a", "25"), ("30", "a", "25"), ("30", "b", "30")):
        Path("rag.py").write_text(f"def repondre(texte): return {days}")
        assert answers(f'version = "{version}"') == [given] * 2


def test_its_latest_measure_counts_when_every_call_raised():
    for body in ("return 1001", "raise OSError"):
        Path("rag.py").write_text(f"def repondre(texte): {body}")
        answers()
    run = banc.open_run()
    assert list(run.df["status"]) == ["error"] * 2 and run.decide(min_accuracy=0.1).status == 3


def test_her_rule_is_loaded_afresh_too():
    toml('[types]\nmaison = "regle.py:juger"')
    Path("regle.py").write_text("import seuils\ndef juger(question, answer): return len(answer) > seuils.MIN")
    write_questions([sums(1)[0] | {"type": "maison"}])
    Path("seuils.py").write_text("MIN = 1")
    assert banc.measure(str.upper)["ok"].all()
    Path("seuils.py").write_text("MIN = 999")
    assert not banc.load_results()["ok"].any()


def test_it_runs_as_in_a_script_even_under_an_event_loop():
    Path(".env").write_text("JOURS=25")
    Path("rag.py").write_text(
        "import asyncio, os, sqlite3\n"
        "base, debut = sqlite3.connect(':memory:'), asyncio.run(asyncio.sleep(0, os.environ['JOURS']))\n"
        "def repondre(texte):\n"
        "    [(jours,)] = base.execute('select ?', [debut + os.environ['JOURS']])\n"
        "    return asyncio.run(asyncio.sleep(0, jours))"
    )

    async def cell():
        given = answers()
        await asyncio.sleep(0)
        return given

    assert asyncio.run(cell()) == ["2525"] * 2 and "JOURS" not in os.environ


def test_a_callable_is_always_asked_afresh_and_has_no_known_cost():
    first, second = find_contender(str.upper), find_contender(str.upper)
    assert (first.name, first.address) == (second.name, second.address) and first.ask("?").key != second.ask("?").key
    reply = send(first)
    assert (reply.text, reply.cost, reply.ttft_s) == ("BONJOUR", None, None) and reply.latency_s > 0


def test_it_gets_what_its_signature_takes_and_never_the_expected_answer():
    seen = []

    def repondre(texte, messages, question, top_k=3):
        seen.append((texte, [message["content"] for message in messages], question.id, question.attendu))
        return "25"

    answer(repondre, replace(QUESTION, historique=["Bonjour", "Salut"]))
    assert seen == [(QUESTION.question, [SYSTEM, "Bonjour", "Salut", QUESTION.question], "q1", None)]
    assert send(find_contender(repondre), WARM_UP).status == "answered"
    assert find_contender(repondre).by_id and not find_contender(lambda question: question).by_id


def test_a_first_parameter_named_question_gets_the_text_and_messages_the_messages():
    assert answer(lambda question: question).text == QUESTION.question
    assert answer(lambda messages: messages[0]["role"]).text == "system"


def test_earlier_turns_are_not_dropped_unsaid():
    assert "`messages`" in answer(lambda texte: "25", replace(QUESTION, historique=["Bonjour", "Salut"])).error


@pytest.mark.parametrize("function", [lambda: "a", lambda texte, index: "a"])
def test_a_signature_that_cannot_be_called_is_refused(function):
    with pytest.raises(BancError, match="first parameter"):
        find_contender(function)


def test_a_generator_gives_a_first_token_time():
    def repondre(texte):
        for piece in ("", "<think>hum</think>", None, "2", "5"):
            time.sleep(0.01)
            yield piece

    reply = answer(repondre)
    assert (reply.text, reply.reasoning) == ("25", "hum")
    assert 0 < reply.ttft_s < reply.first_answer_s < reply.last_text_s <= reply.latency_s


def test_a_generator_ends_at_the_time_limit():
    reply = send(find_contender(lambda texte: iter(lambda: "a", None), timeout_s=0.01))
    assert (reply.status, reply.finish_reason) == ("truncated", "time limit")


def test_an_object_or_a_coroutine_is_an_answer_and_none_is_a_wrong_one():
    async def repondre(texte):
        return {"congés": 25}

    assert answer(repondre).text == '{"congés": 25}'
    assert banc.measure(lambda texte: None, sums(1))["ok"].tolist() == [False]


def test_an_exception_is_the_questions_error_and_shows_no_key(monkeypatch):
    def repondre(texte):
        raise ValueError(f"postgres://me:secret@base\n{KEY}")

    monkeypatch.setenv("INDEX_API_KEY", KEY)
    reply = answer(repondre)
    assert (reply.status, reply.fault.kind) == ("error", "question")
    assert reply.fault.detail == "ValueError: postgres://base [hidden]"


def in_a_cell(action):
    async def cell():
        return action()

    return asyncio.run(cell())


@pytest.mark.filterwarnings("error")
def test_a_function_of_the_notebook_sees_dotenv_and_may_call_asyncio_run():
    Path(".env").write_text("JOURS=25")
    contender = find_contender(lambda texte: asyncio.run(asyncio.sleep(0, os.environ["JOURS"])))
    assert in_a_cell(lambda: [send(contender).text for _ in range(2)]) == ["25"] * 2 and "JOURS" not in os.environ


def test_a_function_of_the_notebook_may_use_its_sqlite_connection():
    base = sqlite3.connect(":memory:")
    assert in_a_cell(lambda: answer(lambda texte: base.execute("select 25").fetchone()[0])).text == "25"
    base.close()


def test_a_reply_gives_its_tool_calls_and_its_cost_and_banc_times_it():
    calls = [{"name": "meteo", "arguments": {"ville": "Sète"}, "id": "1"}, {"name": "heure", "arguments": "{}"}]
    given = banc.Reply(text=None, tool_calls=calls, output_tokens=np.int64(900), cost=Decimal("0.5"), currency="eur")
    reply = send(find_contender(lambda texte: replace(given, latency_s=99)))
    assert reply.tool_calls == [{"name": "meteo", "arguments": '{"ville": "Sète"}'}, calls[1]]
    assert (reply.status, reply.text, reply.cost, reply.currency) == ("answered", "", 0.5, "EUR")
    assert type(reply.output_tokens) is int and reply.latency_s < 99


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"status": "Paris"}, "by name"),
        ({"text": ["Paris"]}, "`text` must be a text, not list"),
        ({"tool_calls": {"name": "f", "arguments": "{}"}}, "`tool_calls` must be a list"),
        ({"tool_calls": [{"function": {"name": "f"}}]}, '{"name": …, "arguments": …}'),
        ({"input_tokens": "12"}, "`input_tokens` must be a number"),
        ({"output_tokens": -1}, "`output_tokens` must be a number of at least 0"),
        ({"cost": float("nan"), "currency": "EUR"}, "`cost` must be a number"),
        ({"cost": 0.1}, "needs its `currency`"),
    ],
)
def test_a_bad_reply_is_an_error_that_names_its_field(fields, message):
    reply = answer(lambda texte: banc.Reply(**fields))
    assert reply.status == "error" and message in reply.error


def test_she_may_return_the_reply_of_a_client(server):
    with banc.Client("m", server.url) as client:
        reply = answer(lambda texte: client.discuter(WARM_UP))
    assert (reply.text, reply.input_tokens, reply.attempts) == ("Paris", 100, 0)
