"""Names, banc.toml, .env, prices, and where keys may go."""

from dataclasses import replace
from pathlib import Path

import pytest

import banc
from banc import BancError, Client
from banc.calls.endpoint import find_endpoint
from banc.calls.providers import PROVIDERS
from tests.fake_server import USAGE, FakeServer, failure, stream
from tests.helpers import all_text, sums, write_questions

KEY = "sk-Zx81kQ0pLm33vTt7Yw9aB4cD"
HOSTED = [name for name, provider in PROVIDERS.items() if not provider.self_hosted]


def toml(text):
    Path("banc.toml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("name", HOSTED)
def test_a_missing_key_names_its_variable(project, name):
    with pytest.raises(BancError, match=PROVIDERS[name].key_env):
        find_endpoint(f"{name}:m").check_key()


@pytest.mark.parametrize("name", HOSTED)
def test_a_key_goes_to_its_own_provider_alone(server, monkeypatch, name):
    provider = replace(PROVIDERS[name], url=server.url)
    monkeypatch.setitem(PROVIDERS, name, provider)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv(provider.key_env, KEY)
    assert Client(f"{name}:a:b", max_tokens=5).discuter("?").status == "answered"
    request = server.requests[0]
    assert KEY in request.headers[provider.key_header or "Authorization"]
    assert (request.body["model"], request.body[provider.cap_field]) == ("a:b", 5)
    assert ("stream_options" in request.body) == (name not in ("mistral", "groq"))
    with FakeServer() as other:
        Client(f"{name}:m", other.url).discuter("?")
        assert KEY not in str(other.requests[0].headers)


def test_azure_builds_its_address(project, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://resource.example/")
    assert find_endpoint("azure:deployment").url == "https://resource.example/openai/v1"


def test_banc_toml_cannot_lend_a_providers_key(server):
    toml(f'[models.x]\nbase_url = "{server.url}"\napi_key_env = "OPENAI_API_KEY"')
    with pytest.raises(BancError, match="own address"):
        Client("x")


def test_a_redirect_is_not_followed(server, monkeypatch):
    monkeypatch.setenv("BANC_API_KEY", KEY)
    with FakeServer() as other:
        server.queue = [failure(307, "moved", location=f"{other.url}/chat/completions")]
        assert "Redirects" in Client("m", server.url).discuter("?").error
        assert other.requests == []


def test_netrc_and_proxies_leave_a_loopback_call_alone(server, monkeypatch, dead_url):
    Path("netrc").write_text("default login a password b")
    for name, value in {"NETRC": "netrc", "http_proxy": dead_url, "no_proxy": "", "BANC_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    assert Client("m", server.url).discuter("?").status == "answered"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_model_from_banc_toml_with_its_key_in_dotenv(server, encoding):
    config = f'[models.interne]\nmodel = "g"\nbase_url = "{server.url}/"\napi_key_env = "INTERNE_KEY"\n'
    Path("banc.toml").write_text(config + 'system = "Réponds."\nextra = {seed = 1}', encoding=encoding)
    Path(".env").write_text(f'INTERNE_KEY="{KEY}"\r\n', encoding=encoding)
    Client("interne").discuter("?")
    body = server.requests[0].body
    assert (body["model"], body["seed"], body["messages"][0]["content"]) == ("g", 1, "Réponds.")
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[models.x\n", "not valid TOML"),
        ("[model.x]\n", r"\[models.NAME\]"),
        (f'[models.x]\napi_key = "{KEY}"', "unknown setting `api_key`"),
        (f'[models.x]\napi_key_env = "{KEY}"', "name of a variable"),
        ("[models.gpt-4.1]\n", "needs quotes"),
        ("[models.x]\ninput_price = 1", "currency"),
        ('[models.x]\ninput_price = "1,5"', "a number"),
        ('[models.x]\nbase_url = "localhost:8000"', "not a web address"),
        ("", "No address"),
    ],
)
def test_a_bad_configuration_is_refused(project, config, message):
    toml(config)
    with pytest.raises(BancError, match=message) as refusal:
        Client("x")
    assert KEY not in str(refusal.value)


def test_a_key_with_a_line_break_is_refused_unseen(server, monkeypatch):
    monkeypatch.setenv("BANC_API_KEY", f"{KEY}\nsuite")
    with pytest.raises(BancError, match="BANC_API_KEY") as refusal:
        Client("m", server.url).discuter("?")
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize("address", ["{url}", "{url}?key={key}&api-version=2024-10-21", "http://user:{key}@{rest}"])
def test_no_key_is_stored_or_shown(server, monkeypatch, capsys, address):
    if address == "{url}":
        monkeypatch.setenv("BANC_API_KEY", KEY)
    write_questions(sums(2))
    echo = f"api_key:{KEY} is suspended ({KEY[:8]}*****{KEY[-4:]}, ****{KEY[-4:]})."
    server.queue = ["Paris", stream(KEY[:9], KEY[9:], model=KEY), failure(401, echo)]
    base_url = address.format(url=server.url, key=KEY, rest=server.url.removeprefix("http://"))
    df = banc.measure("m", base_url=base_url)
    everything = all_text("results") + str(capsys.readouterr()) + df.to_csv() + repr(Client("m", base_url).endpoint)
    assert "is suspended" in everything and KEY[:8] not in everything and KEY[-4:] not in everything
    assert KEY in server.requests[0].path or server.requests[0].headers["Authorization"]


def test_the_users_price_wins_then_the_providers_then_the_library(server):
    def cost(model, **usage):
        server.queue = [stream("a", usage=USAGE | usage)]
        reply = Client(model, server.url).discuter("?")
        return reply.cost, reply.currency

    toml('[models."openai:gpt-4o"]\ninput_price = 2\ncached_price = 1\noutput_price = 10\ncurrency = "EUR"')
    cached = {"prompt_tokens_details": {"cached_tokens": 40}}
    assert cost("openai:gpt-4o", cost=9, **cached) == (pytest.approx((60 * 2 + 40 + 10 * 10) / 1e6), "EUR")
    assert cost("openai:gpt-4o-mini", cost=9) == (9, "USD")
    assert cost("openai:gpt-4o-mini") == (pytest.approx((100 * 0.15 + 10 * 0.6) / 1e6), "USD")
    assert cost("openai:no-such-model") == cost("gpt-4o") == cost("ollama:big-cloud") == (None, None)
    assert cost("ollama:gemma3") == (0, None)


@pytest.mark.parametrize("address", ["http://h/{}/v1", "http://h/v1?{}", "http://h/v1?x={}"])
def test_what_looks_like_a_key_in_an_address_is_hidden_yet_tells_servers_apart(project, address):
    first, second = (find_endpoint("m", address.format(key)) for key in (KEY, KEY + "2"))
    assert KEY[:8] not in first.url != second.url and KEY in first.secrets


def test_a_changed_key_is_the_same_address_and_a_changed_deployment_is_not(project):
    template = "http://h/v1?key={}&deployment=mistral-{}-production"
    urls = [find_endpoint("m", template.format(*pair)).url for pair in [("a", "petit"), ("b", "petit"), ("a", "grand")]]
    assert urls[0] == urls[1] != urls[2]
