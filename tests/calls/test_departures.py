"""The notes beside a score."""

import pytest

from banc.calls.protocol import describe
from banc.calls.request import Contender
from tests.calls.calling import KEY, ask
from tests.fake_server import stream


def notes(model="m", served=None, codes=(), address="", **settings):
    return describe(Contender("name", address, model, **settings), codes, served)


@pytest.mark.parametrize(
    ("model", "served", "is_another"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", False),
        ("mistral-small-latest", "mistral-small-2506", False),
        ("gemma3", "gemma3:latest", False),
        ("openai/gpt-4o:nitro", "openai/gpt-4o", False),
        ("gpt-4o", "gpt-4o-mini", True),
        ("gemma3:4b", "gemma3:12b", True),
    ],
)
def test_another_model_answering_is_shown(model, served, is_another):
    assert notes(model, served) == [f"answered by {served}"] * is_another


def test_a_deployment_is_not_another_model():
    assert notes("prod", "gpt-4o", provider="azure") == []
    assert notes("prod", "gpt-4o", address="https://r.openai.azure.com/openai/deployments/prod") == []


def test_a_model_is_not_named_by_its_path(server):
    assert ask(server, stream("a", model="/srv/models/smol.gguf")).served_model == "smol.gguf"


def test_the_released_wordings_stay():
    released = ["top_p 1", "no temperature", "no stream_options", "token cap renamed", "not streamed"]
    released.append("system message put in the question")
    codes = ["top_p_1", "no_temperature", "no_stream_options", "cap_renamed", "not_streamed", "system_in_question"]
    assert notes(codes=codes) == released
    expected = ["seed = 1", "own system message", "cap of 50 tokens", "timeout of 2.5 s"]
    assert notes(extra={"seed": 1}, system="Bref.", max_tokens=50, timeout_s=2.5) == expected


def test_a_note_is_short_and_holds_no_key(project):
    shape = {"type": "json_schema", "json_schema": {"schema": {"properties": {}}}}
    extra = {"response_format": shape, "auth": {"api_key": "a1b2"}, "user": KEY}
    assert notes(extra=extra) == [
        'response_format = {"type": "json_schema", […] {"properties": {}}}}',
        'auth = {"api_key": "[hidden]"}',
        'user = "[hidden]"',
    ]
