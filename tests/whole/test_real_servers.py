"""The bench against real Ollama and llama.cpp servers, on SmolLM2-135M: `make test-servers`."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from PIL import Image

import banc
from tests.helpers import ROOT, all_text, banc_command, free_port, serving, write_questions

pytestmark = pytest.mark.servers

OLLAMA, LLAMA_SERVER = ROOT / ".servers/ollama/bin/ollama", ROOT / ".servers/llamacpp/bin/llama-server"
CONTEXT_TOKENS, SHORT_TOKENS = (
    1500,
    400,
)  # no power of two, so that only the count's refusal to grow can show a slight cut
# The model's own template knows no tool. These give it the form of a call, which each server then parses.
OLLAMA_TOOLS = """<|im_start|>system
Tools: {{ range .Tools }}{{ .Function.Name }} {{ end }}<|im_end|>
{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
LLAMA_TOOLS = """<|im_start|>system
Tools: {% for tool in tools or [] %}{{ tool.function.name }} {% endfor %}<|im_end|>
{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
CITY = {"type": "object", "properties": {"ville": {"type": "string"}}, "required": ["ville"]}
WEATHER = {
    "type": "outil",
    "question": "Lyon",
    "attendu": {"nom": "meteo", "arguments": {"ville": "Lyon"}},
    "outils": [{"type": "function", "function": {"name": "meteo", "description": "Le temps", "parameters": CITY}}],
}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Its address, and the GGUF file that it made."""
    home, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    patterns = {"allow_patterns": ["*.json", "model.safetensors"], "ignore_patterns": ["*/*"]}
    shutil.copytree(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", **patterns), home / "weights")
    (home / "Modelfile").write_text(f"FROM {home / 'weights'}\nPARAMETER num_thread 1\n")
    settings = {"HOST": host, "MODELS": str(home / "models"), "NO_CLOUD": "1", "CONTEXT_LENGTH": str(CONTEXT_TOKENS)}
    environment = os.environ | {"HOME": str(home)} | {f"OLLAMA_{name}": value for name, value in settings.items()}
    with serving([OLLAMA, "serve"], f"http://{host}", environment):
        options = {"env": environment, "check": True, "capture_output": True, "text": True, "timeout": 300}
        subprocess.run([OLLAMA, "create", "smol", "--quantize", "q8_0", "-f", home / "Modelfile"], **options)
        variants = {"tools": f'TEMPLATE """{OLLAMA_TOOLS}"""', "short": f"PARAMETER num_ctx {SHORT_TOKENS}"}
        for name, line in variants.items():
            (home / "Modelfile").write_text(f"FROM smol\n{line}\n")
            subprocess.run([OLLAMA, "create", name, "-f", home / "Modelfile"], **options)
        modelfile = subprocess.run([OLLAMA, "show", "smol", "--modelfile"], **options).stdout
        yield f"http://{host}/v1", re.search(r"^FROM (.+)", modelfile, re.MULTILINE)[1]


@contextmanager
def llama_server(gguf, *options):
    port = free_port()
    options += ("--offline", "--threads", "1", "--ctx-size", str(CONTEXT_TOKENS), "--host", "127.0.0.1")
    with serving([LLAMA_SERVER, "-m", gguf, "--port", str(port), *options], f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="module")
def servers(ollama):
    with llama_server(ollama[1]) as url:
        yield {"ollama": ollama[0], "llamacpp": url}


@pytest.mark.parametrize("provider", ["ollama", "llamacpp"])
def test_the_bench_runs(project, servers, provider):
    shutil.copy(ROOT / "questions.json", ".")
    done = banc_command("run", f"{provider}:smol", "--base-url", servers[provider], "--max-tokens", 24)
    assert done.returncode == 0, done.stdout + done.stderr
    df = banc.load_results()
    assert df["ok"].count() == 15 and "truncated" in set(df["status"])
    assert (df["ttft_s"] <= df["latency_s"]).all() and df["output_tokens"].between(1, 24).all()
    assert df["tokens_per_s"].median() > 0
    assert df["answer"].str.contains("é").any() and not df["answer"].str.contains("Ã").any()
    # llama-server answers any name with the model that it has loaded, and may name it by its path.
    assert df["departures"].str.contains("answered by").all() == (provider == "llamacpp")
    assert "/blobs/" not in all_text("results")


def test_ollama_names_an_unknown_model(project, servers):
    assert "model's name" in banc.Client("ollama:absent", servers["ollama"]).discuter("Bonjour").error


@pytest.mark.parametrize(("provider", "context_tokens"), [("ollama", SHORT_TOKENS), ("llamacpp", CONTEXT_TOKENS)])
def test_a_document_past_the_context_is_an_error(project, servers, provider, context_tokens):
    article = "Article {} : le salarié pose ses congés deux mois avant la date prévue, avec l'accord de son chef.\n"
    lengths = {"fits": 6, "slightly-over": context_tokens // 34, "twenty-pages": 600}
    for name, count in lengths.items():
        Path(f"{name}.md").write_text("".join(map(article.format, range(count))), encoding="utf-8")
    asked = {"categorie": "lecture", "question": "Faut-il un accord ?", "type": "contient", "attendu": "OUI"}
    write_questions([asked | {"id": name, "document": f"{name}.md"} for name in lengths])
    df = banc.measure(f"{provider}:short", base_url=servers[provider], max_tokens=4)
    assert list(df["status"] == "error") == [False, True, True]
    assert df["reason"][1:].str.contains("OLLAMA_CONTEXT_LENGTH").all()


@pytest.mark.parametrize("provider", ["ollama", "llamacpp"])
def test_a_schema_is_followed_and_earlier_turns_are_read(project, servers, provider):
    asked = {"type": "json", "question": "Quelle est ma ville ?", "attendu": {"ville": "Lyon"}}
    closed = CITY | {"properties": {"ville": {"enum": ["Lyon"]}}, "additionalProperties": False}
    broken = CITY | {"properties": {"ville": {"$ref": "#/$defs/absente"}}}
    turns = ["J'habite à Lyon depuis dix ans.", "C'est noté : vous habitez à Lyon."]
    questions = [
        {"id": "closed", "schema": closed},
        {"id": "broken", "schema": broken},
        {"id": "turns", "historique": turns},
    ]
    df = banc.measure(
        f"{provider}:smol", [asked | each for each in questions], base_url=servers[provider], max_tokens=32
    )
    assert df["ok"][0], df["answer"][0]
    assert list(df["departures"].str.contains("schema rejected")) == [False, True, False]
    assert df["input_tokens"][2] > df["input_tokens"][1] + 20


@pytest.mark.parametrize("provider", ["ollama", "llamacpp"])
def test_a_model_without_images_or_tools_gets_errors_and_no_score(project, servers, provider):
    Image.new("RGB", (400, 300), "red").save("scan.png")
    questions = [
        {"question": "Quelle couleur ?", "type": "contient", "attendu": "rouge", "document": "scan.png"},
        WEATHER,
    ]
    df = banc.measure(f"{provider}:smol", questions, base_url=servers[provider], max_tokens=4)
    assert df["ok"].isna().all() and "images" in df["reason"][0] and "tools" in df["reason"][1]


def test_a_tool_call_is_graded(project, ollama):
    # So small a model calls a tool only by imitation.
    call = '<tool_call>\n{"name": "meteo", "arguments": {"ville": "%s"}}\n</tool_call>'
    cities = ("Paris", "Nice", "Lille", "Metz", "Brest", "Tours")  # with fewer, it garbles the call on some processors
    question = WEATHER | {"historique": [text for city in cities for text in (city, call % city)]}
    with llama_server(ollama[1], "--chat-template", LLAMA_TOOLS) as url:
        for model, base_url in (("ollama:tools", ollama[0]), ("llamacpp:smol", url)):
            row = banc.measure(model, [question], base_url=base_url, system="", max_tokens=48).iloc[0]
            assert (row["status"], row["ok"]) == ("answered", True), row["answer"]
            assert 0 < row["ttft_s"] <= row["latency_s"]
