import socket

import pytest

import banc
from banc.calls import client
from banc.calls.protocol import PROVIDERS
from tests.fake_server import FakeServer
from tests.helpers import solve, sums, write_questions


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder, with none of the developer's keys, and retries that do not wait."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):  # so that other jobs and the tests take no turns
        monkeypatch.setenv(name, str(tmp_path / "state"))
    for name in ["BANC_API_KEY", "AZURE_OPENAI_ENDPOINT", *(p.key_env for p in PROVIDERS.values() if p.key_env)]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(client, "RETRY_WAITS_S", (0, 0, 0))
    monkeypatch.setattr(client, "OUTAGE_WAITS_S", (0,) * len(client.OUTAGE_WAITS_S))
    return folder


@pytest.fixture
def server(project):
    with FakeServer(solve) as started:
        yield started


@pytest.fixture
def dead_url():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture
def measure(server):
    """Measures on the fake server, whose `requests` are then those of that measure alone."""
    write_questions(sums(4))

    def measure(model="m", **options):
        server.requests.clear()
        return banc.measure(model, **{"base_url": server.url} | options)

    return measure
