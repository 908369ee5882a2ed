"""Names, banc.toml, .env, and where keys may go."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from banc.calls.models import shares_address
from banc.calls.protocol import PROVIDERS
from banc.errors import BancError
from banc.project import find_project
from tests.calls.calling import KEY, find_contender, send, toml
from tests.fake_server import FakeServer, failure, stream, tool_call
from tests.helpers import python

HOSTED = [name for name, provider in PROVIDERS.items() if not provider.self_hosted]


@pytest.mark.parametrize("name", HOSTED)
def test_a_key_goes_to_its_own_provider_alone(server, monkeypatch, name):
    provider = replace(PROVIDERS[name], url=server.url)
    monkeypatch.setitem(PROVIDERS, name, provider)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    without_key = find_contender(f"{name}:m")
    with pytest.raises(BancError, match=provider.key_env):
        without_key.target.check([])
    monkeypatch.setenv(provider.key_env, KEY)
    assert send(find_contender(f"{name}:a:b", max_tokens=5)).status == "answered"
    request = server.requests[0]
    assert KEY in request.headers[provider.key_header or "Authorization"]
    assert (request.body["model"], request.body[provider.cap_field]) == ("a:b", 5)
    assert ("stream_options" in request.body) == (name not in ("mistral", "groq"))
    with FakeServer() as other:
        send(find_contender(f"{name}:m", other.url))
        assert KEY not in str(other.requests[0].headers)


def test_azure_builds_its_address(project, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://resource.example/")
    assert find_contender("azure:deployment").address == "https://resource.example/openai/v1"


def test_finding_a_model_imports_nothing_heavy(project):
    program = "import sys, banc; banc.Client('local:m'); print(*sys.modules)"
    loaded = python("-c", f"import sys; sys.path[:] = {sys.path}; {program}").stdout.split()
    assert "banc.calls.server" in loaded and not {"requests", "openpyxl", "genai_prices", "pandas"} & set(loaded)


@pytest.mark.parametrize("setting", ['api_key_env = "OPENAI_API_KEY"', 'headers = {X-Key = "${OPENAI_API_KEY}"}'])
def test_banc_toml_cannot_lend_a_providers_key(server, setting):
    toml(f'[models.x]\nbase_url = "{server.url}"\n{setting}')
    with pytest.raises(BancError, match="own address"):
        find_contender("x")


def test_an_entrys_secrets_do_not_follow_the_option_to_another_server(server, dead_url):
    toml(f'[models.x]\nbase_url = "{server.url}"\nheaders = {{X-Key = "${{GATEWAY}}"}}')
    with pytest.raises(BancError, match="GATEWAY to its own address"):
        find_contender("x", dead_url)


def test_the_options_key_is_not_sent_to_an_entry(server, monkeypatch):
    monkeypatch.setenv("BANC_API_KEY", KEY)
    toml(f'[models.x]\nbase_url = "{server.url}"')
    server.queue = [failure(401, "Unauthorized")]
    assert "api_key_env" in send(find_contender("x")).error
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_model_from_banc_toml_with_its_key_in_dotenv(server, encoding):
    config = f'[models.interne]\nmodel = "g"\nbase_url = "{server.url}/"\napi_key_env = "INTERNE_KEY"\n'
    Path("banc.toml").write_text(config + 'system = "Réponds."\nextra = {seed = 1}', encoding=encoding)
    Path(".env").write_text(f'INTERNE_KEY="{KEY}"\r\n', encoding=encoding)
    send(find_contender("interne"))
    body = server.requests[0].body
    assert (body["model"], body["seed"], body["messages"][0]["content"]) == ("g", 1, "Réponds.")
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_options_override_the_entry(project):
    toml('[models.x]\nmodel = "ollama:g"\nsystem = "A"\nmax_tokens = 9\nconcurrency = 4\n[models.other]\nodd = 1')
    found = [find_contender("x"), find_contender("x", name="y", system="", max_tokens=5, concurrency=1)]
    assert [
        (each.name, each.entry, each.provider, each.system, each.max_tokens, each.concurrency) for each in found
    ] == [
        ("x", "x", "ollama", "A", 9, 4),
        ("y", "x", "ollama", "", 5, 1),
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[models.x\n", "not valid TOML"),
        ("[model.x]\n", r"\[models.NAME\]"),
        (f'[models.x]\napi_key = "{KEY}"', "unknown setting `api_key`"),
        (f'[models.x]\napi_key_env = "{KEY}"', "name of a variable"),
        ("[models.x]\ninput_price = 1", "currency"),
        ('[models.x]\ninput_price = "1,5"', "a number"),
        ("[models.x]\nconcurrency = 0", "from 1 to 500"),
        ("[models.x]\nheaders = {X-Team = 3}", "`headers` holds names and texts"),
        ('[models.x]\nfunction = "a.py:f"\nmodel = "m"', "does not go with"),
        ('[models.x]\nbase_url = "localhost:8000"', "not a web address"),
        ('[models.x]\nbase_url = "http://${HOTE}/v1"', "needs the variable HOTE"),
        ('[models.x]\nextra = {sources = [{authentication = {key = "a1b2"}}]}', "a key in `sources`"),
        (f'[models.x]\nextra = {{user = "{KEY}"}}', "a key in `user`"),
        ('[models.x]\nheaders = {X-Api-Key = "a1b2"}', r"\$\{MY_KEY\}"),
        ("", "No address"),
    ],
)
def test_a_bad_configuration_is_refused(project, config, message):
    toml(config)
    with pytest.raises(BancError, match=message) as refusal:
        find_contender("x")
    assert KEY not in str(refusal.value) and "a1b2" not in str(refusal.value)


def test_a_name_with_a_dot_needs_quotes(project):
    toml('[models."ollama:qwen2".5]\n[models.gpt-4.1]\nsystem = ""')
    with pytest.raises(BancError, match="needs quotes"):
        find_contender("gpt-4.1")


def test_fields_that_are_only_named_like_keys_are_sent(project):
    toml('[models."ollama:m"]\nextra = {prompt_cache_key = "banc", eos_token = "</s>"}')
    assert find_contender("ollama:m").extra == {"prompt_cache_key": "banc", "eos_token": "</s>"}


def test_a_key_with_a_line_break_is_refused_unseen(server, monkeypatch):
    monkeypatch.setenv("BANC_API_KEY", f"{KEY}\nsuite")
    with pytest.raises(BancError, match="BANC_API_KEY") as refusal:
        send(find_contender("m", server.url))
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "http://user:{}@h/v1",
        "http://{}@h/v1",
        "http://h/v1?key={}",
        "http://h/v1?a=1&API-Key={}",
        "http://h/v1?token={}",
    ],
)
def test_a_key_written_in_an_address_is_refused_unseen(project, address):
    with pytest.raises(BancError, match=r"\$\{MY_KEY\}") as refusal:
        find_contender("m", address.format("a1b2"))
    assert "a1b2" not in str(refusal.value)


def test_a_known_key_is_refused_wherever_it_is_written(project):
    Path(".env").write_text("PASSERELLE_KEY=a1b2c3d4e5")
    with pytest.raises(BancError, match=r"write \$\{PASSERELLE_KEY\}"):
        find_contender("m", "http://h/a1b2c3d4e5/v1")
    toml('[models."ollama:m"]\nextra = {user = "a1b2c3d4e5"}')
    with pytest.raises(BancError, match="holds a key"):
        find_contender("ollama:m")


@pytest.mark.parametrize(
    "settings",
    [
        'base_url = "URL"\napi_key_env = "ACCES"',
        'base_url = "URL?key=${ACCES}&api-version=2024-10-21"',
        'base_url = "http://user:${ACCES}@HOST"',
        'base_url = "URL/${ACCES_TOKEN}"',
        'base_url = "${ADRESSE}"',
        'base_url = "URL"\nheaders = {Authorization = "Token ${ACCES}"}',
        'base_url = "URL"\nextra = {sources = [{key = "${ACCES}"}]}',
    ],
)
def test_a_key_is_sent_and_reaches_nothing_that_is_stored(server, settings):
    Path(".env").write_text(
        f"ACCES={KEY}\nADRESSE={server.url}?key={KEY}\n" + f"ACCES_TOKEN={KEY}" * ("_T" in settings)
    )
    toml("[models.x]\n" + settings.replace("URL", server.url).replace("HOST", server.url.removeprefix("http://")))
    echo = f"api_key:{KEY} is suspended ({KEY[:8]}*****{KEY[-4:]}, ****{KEY[-4:]})."
    server.queue = [stream(KEY[:9], KEY[9:], tool_call("f", KEY), model=KEY), failure(401, echo)]
    contender = find_contender("x")
    everything = repr([contender, send(contender), send(contender)])
    assert "is suspended" in everything and KEY[:8] not in everything and KEY[-4:] not in everything
    request = server.requests[0]
    assert KEY in f"{request.path} {request.headers} {request.body}" or "Basic" in request.headers["Authorization"]


def test_an_ordinary_word_from_a_variable_stays_in_an_answer(server):
    Path(".env").write_text("AGENCE=Marseille")
    toml(f'[models.x]\nbase_url = "{server.url}?agence=${{AGENCE}}"')
    server.queue = ["Marseille"]
    assert send(find_contender("x")).text == "Marseille"


def test_an_unset_variable_is_named_before_any_call(server):
    toml(f'[models.x]\nbase_url = "{server.url}"\nheaders = {{X-Key = "${{ABSENTE}}"}}')
    contender = find_contender("x")
    with pytest.raises(BancError, match="x needs ABSENTE"):
        contender.target.check([])


def test_what_tells_requests_apart(project):
    def key(host="a", secret="1", query="prod", route="petit"):
        Path(".env").write_text(f"HOTE={host}\nCLE={secret}")
        url = f"http://${{HOTE}}/v1?key=${{CLE}}&code_env={query}"
        toml(f'[models.x]\nbase_url = "{url}"\nheaders = {{X-Route = "{route}", X-Key = "${{CLE}}"}}')
        return find_contender("x").ask("?").key

    assert key() == key(secret="2") and find_contender("x").address == "http://a/v1?code_env=prod"
    assert len({key(), key(host="b"), key(query="test"), key(route="grand")}) == 4


def test_a_judge_shares_an_address_unless_it_has_its_own(server):
    toml(f'[models.own]\nbase_url = "{server.url}"\n[models.code]\nfunction = "a.py:f"')
    contender = find_contender("ollama:m", server.url)
    names = ["bare", "ollama:j", "mistral:j", "own", "code"]
    assert [name for name in names if shares_address(find_project(), name, contender)] == ["bare", "ollama:j"]
