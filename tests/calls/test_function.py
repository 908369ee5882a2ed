"""Her own function as a contender."""

import time
from dataclasses import replace
from pathlib import Path

import pytest

from banc.calls.models import find_contender
from banc.calls.request import SYSTEM, WARM_UP
from banc.errors import BancError
from banc.question import Question
from tests.calls.calling import KEY, send, toml

QUESTION = Question("q1", "rh", "Combien de jours ?", "nombre", 25)

pytestmark = pytest.mark.usefixtures("project")


def answer(function, question=QUESTION):
    contender = find_contender(function)
    return contender.target.send(contender.request(question), 30)


def test_editing_its_file_asks_again():
    def key_and_text(source):
        Path("rag.py").write_text(source)
        contender = find_contender("rag")
        return contender.request(QUESTION).key, send(contender).text

    toml('[models.rag]\nfunction = "rag.py:repondre"')
    first, edited, undone = (key_and_text(f"def repondre(texte): return '{days}'") for days in (25, 30, 25))
    assert first == undone and first[0] != edited[0] and (first[1], edited[1]) == ("25", "30")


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


def test_an_object_or_a_coroutine_is_an_answer_and_nothing_is_not():
    async def repondre(texte):
        return {"congés": 25}

    assert answer(repondre).text == '{"congés": 25}'
    assert "returned None" in answer(lambda texte: None).error


def test_an_exception_is_the_questions_error_and_shows_no_key(monkeypatch):
    def repondre(texte):
        raise ValueError(f"postgres://me:secret@base\n{KEY}")

    monkeypatch.setenv("INDEX_API_KEY", KEY)
    reply = answer(repondre)
    assert (reply.status, reply.fault.kind) == ("error", "question")
    assert reply.fault.detail == "ValueError: postgres://base [hidden]"
