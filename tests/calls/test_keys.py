"""What is masked in an answer, and in an error."""

from pathlib import Path

import pytest

import banc
from banc import project as project_module
from tests.calls.calling import find_contender, send, toml
from tests.fake_server import failure
from tests.helpers import sums

VALUE = "service-client"


@pytest.mark.parametrize(
    ("address", "setting", "is_key"),
    [
        ("{host}/v1", 'headers = { "X-Team" = "${VALEUR}" }', False),
        ("{host}/v1", 'extra = { user = "${VALEUR}", prompt_cache_key = "${VALEUR}" }', False),
        ("{host}/v1?team=${{VALEUR}}", "", False),
        ("{host}/v1", 'headers = { "Authorization" = "Bearer ${VALEUR}" }', True),
        ("{host}/v1", 'headers = { "X-Gateway" = "Bearer ${VALEUR}" }', True),
        ("{host}/v1", 'headers = { "X-Token" = "${VALEUR}" }', True),
        ("{host}/v1", 'headers = { "X-Team" = "${TEAM_KEY}" }', True),
        ("{host}/v1", 'extra = { gateway = { api_key = "${VALEUR}" } }', True),
        ("{host}/v1", 'api_key_env = "VALEUR"', True),
        ("{host}/v1?api-key=${{VALEUR}}", "", True),
        ("moi:${{VALEUR}}@{host}/v1", "", True),
    ],
)
def test_an_answer_loses_only_keys_and_an_error_every_variable(server, address, setting, is_key):
    Path(".env").write_text(f"{'TEAM_KEY' if 'TEAM_KEY' in setting else 'VALEUR'}={VALUE}")
    address = address.format(host=f"127.0.0.1:{server.server_port}")
    toml(f'[models.m]\nbase_url = "http://{address}"\n{setting}')
    server.queue = [VALUE, failure(500, f"{VALUE} is suspended")]
    contender = find_contender("m")
    assert send(contender).text == ("[hidden]" if is_key else VALUE)
    assert send(contender).fault.detail == "HTTP 500: [hidden] is suspended"


@pytest.mark.parametrize("model", ["m", str.upper])
def test_no_setting_is_read_again_for_each_call(server, monkeypatch, model):
    Path(".env").write_text(f"VALEUR={VALUE}")
    toml(f'[models.m]\nbase_url = "{server.url}"\nheaders = {{ "X-Team" = "${{VALEUR}}" }}')
    read = []
    monkeypatch.setattr(project_module, "read_text", lambda path: read.append(path.name) or path.read_text())
    assert banc.measure(model, sums(5))["answer"].notna().all()
    assert sorted(read) == [".env", "banc.toml"]
