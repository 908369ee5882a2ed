"""The embedded server: the real 135M model over plain HTTP, and made-up models in local folders."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import psutil
import pytest
import requests
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

import banc.local
from banc.calls.models import find_contender
from banc.errors import BancError
from banc.local import convert
from banc.question import Image
from tests.calls.calling import send, send_cured

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def serving(name):
    server = banc.local.start(str(name))
    try:
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def smol():
    with serving(SMOL) as server:
        yield server


def post(server, text, http=requests, **fields):
    body = {"messages": [{"role": "user", "content": text}], "stream": True} | fields
    return http.post(f"{server.base_url}/chat/completions", json=body, stream=True, timeout=120)


def ask(server, text, **options):
    """The reply's text, and its last chunk."""
    *events, done = [line.removeprefix(b"data: ") for line in post(server, text, **options).iter_lines() if line]
    assert done == b"[DONE]"
    chunks = [json.loads(event) for event in events]
    return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks), chunks[-1]


def test_the_real_model_answers(smol):
    text, last = ask(smol, "What is the capital of France?")
    assert text.startswith("The capital of France is Paris.")
    assert (last["model"], last["choices"][0]["finish_reason"]) == (SMOL, "stop")
    usage = last["usage"]
    assert usage["prompt_tokens"] == 37 == usage["total_tokens"] - usage["completion_tokens"]
    assert len(text.split()) < usage["completion_tokens"] < 2 * len(text.split())


def test_characters_that_span_tokens_arrive_whole(smol):
    text, _ = ask(smol, "Repeat exactly: Noël 🎄 été", max_tokens=24)
    assert "🎄" in text
    assert "\ufffd" not in text


@pytest.mark.parametrize(("fields", "tokens"), [({"max_tokens": 1}, 1), ({"max_completion_tokens": 3}, 3), ({}, 96)])
def test_the_token_cap(smol, fields, tokens):
    _, last = ask(smol, "Write a long story about a cat.", **fields)
    assert (last["choices"][0]["finish_reason"], last["usage"]["completion_tokens"]) == ("length", tokens)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": [{"role": "user", "content": "mot " * 9000}]}, "maximum context length is 8192"),
        ({"messages": "Bonjour"}, "messages must be"),
        ({"max_tokens": 0}, "positive integer"),
        ({"stream": False}, "only streams"),
    ],
)
def test_bad_requests(smol, fields, message):
    response = post(smol, "Bonjour", **fields)
    assert response.status_code == 400
    assert message in response.json()["error"]["message"]


def test_the_connection_is_kept(smol):
    with requests.Session() as http:
        sockets = []
        for _ in range(2):
            response = post(smol, "Bonjour", http, max_tokens=2)
            sockets.append(response.raw.connection.sock)
            assert response.content.endswith(b"data: [DONE]\n\n")
    assert sockets[0] is sockets[1]


def test_a_cached_model_needs_no_network(smol, monkeypatch):
    monkeypatch.setattr("banc.local.convert.hf_hub_download", None)
    with serving(SMOL) as server:
        assert ask(server, "Bonjour", max_tokens=2)[0]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache for converted models, and no network."""
    assets = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "cache")
    monkeypatch.setattr("banc.local.convert.cached_assets_path", assets)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "cache"


@pytest.fixture
def tiny(tmp_path, cache):
    """Makes a one-layer Llama that says "a" for ever."""

    def make(template="{{ messages[0].content }}", extra_weights=(), **changes):
        config = {"model_type": "llama", "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
        config |= {"vocab_size": 2, "eos_token_id": 1, "max_position_embeddings": 16, "tie_word_embeddings": True}
        matrices = [f"self_attn.{x}_proj" for x in "qkvo"] + [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
        norms = ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"]
        weights = {f"model.layers.0.{key}.weight": np.zeros((8, 8), np.float16) for key in matrices}
        weights |= {key: np.ones(8, np.float32) for key in [*(f"model.{n}.weight" for n in norms), *extra_weights]}
        weights["model.embed_tokens.weight"] = np.array([[1] * 8, [-1] * 8], np.float32)
        folder = tmp_path / "tiny"
        folder.mkdir(exist_ok=True)
        save_file(weights, folder / "model.safetensors")
        Tokenizer(models.BPE({"a": 0, "b": 1}, [])).save(folder / "tokenizer.json")
        (folder / "config.json").write_text(json.dumps(config | changes))
        (folder / "chat_template.jinja").write_text(template)
        return folder

    return make


def test_a_reply_ends_with_the_context(tiny):
    with serving(tiny()) as server:
        _, last = ask(server, "aaa")
    assert (last["choices"][0]["finish_reason"], last["usage"]["total_tokens"]) == ("length", 16)


def test_hanging_up_frees_the_model(tiny):
    with serving(tiny(max_position_embeddings=10**7)) as server:
        with post(server, "a", max_tokens=10**7) as endless:
            lines = endless.iter_lines()
            assert any(b'"content": "a"' in line for line in lines)
        assert ask(server, "a", max_tokens=1)[0] == "a"


def test_templates_run_in_a_sandbox(tiny):
    with serving(tiny(template="{{ messages.__class__.__name__ }}")) as server:
        assert "unsafe" in post(server, "a").json()["error"]["message"]


def test_concurrent_starts_convert_once_and_clear_a_killed_draft(tiny, cache):
    folder = tiny()
    banc.local.start(str(folder)).stop()
    (converted,) = [file.parent for file in cache.rglob("model.bin")]
    converted.rename(converted.with_suffix(".draft"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: banc.local.start(str(folder)).stop(), range(2)))
    assert [file.parent for file in cache.rglob("model.bin")] == [converted]


def test_an_edited_folder_is_converted_again(tiny):
    banc.local.start(str(tiny())).stop()
    with serving(tiny(max_position_embeddings=4)) as server:
        assert post(server, "aaaa").status_code == 400


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "gpt2"},
        {"rope_scaling": {"rope_type": "llama3"}},
        {"rope_parameters": {"rope_type": "yarn"}},
        {"attention_bias": True},
        {"quantization_config": {"bits": 4}},
        {"head_dim": 16},
    ],
)
def test_other_architectures_are_refused_on_their_config_alone(tiny, change):
    folder = tiny(**change)
    (folder / "model.safetensors").unlink()
    with pytest.raises(BancError, match=rf"its {next(iter(change))[:4]}\w+ is .*Ollama"):
        banc.local.start(str(folder))


def test_weights_are_never_ignored(tiny):
    with pytest.raises(BancError, match=r"q_proj\.bias.*Ollama"):
        banc.local.start(str(tiny(extra_weights=["model.layers.0.self_attn.q_proj.bias"])))


@pytest.mark.parametrize("filename", ["config.json", "tokenizer.json", "model.safetensors"])
def test_damaged_and_missing_files(tiny, filename):
    folder = tiny()
    (folder / filename).write_text("{")
    with pytest.raises(BancError, match="reading its files"):
        banc.local.start(str(folder))
    (folder / filename).unlink()
    with pytest.raises(BancError, match=f"has no {filename}"):
        banc.local.start(str(folder))


@pytest.mark.parametrize(("name", "message"), [("./no/such/folder", "neither a folder"), ("no/model", "network")])
def test_a_model_that_cannot_be_had(cache, name, message):
    with pytest.raises(BancError, match=message):
        banc.local.start(name)


def test_a_server_that_dies_on_loading(tiny):
    with pytest.raises(BancError, match=r"died while loading .*TemplateSyntaxError"):
        banc.local.start(str(tiny(template="{% if")))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(BancError, match=r'pip install "\.\[local\]"'):
        banc.local.start(SMOL)


def test_the_server_dies_with_its_parent(smol):

    script = (
        "import sys, banc.local; assert not set(banc.local.EXTRA_MODULES) & set(sys.modules); "
        f"print(banc.local.start({SMOL!r}).process.pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(600):  # a container may have nobody to reap the orphan, which then stays as a zombie
        try:
            if server.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([server], timeout=0.1)[1]:
                return
        except psutil.NoSuchProcess:
            return
    server.kill()
    pytest.fail("the server outlived its parent")


def test_what_the_server_cannot_do_is_said(project):
    contender = find_contender(f"local:{SMOL}", max_tokens=2)
    with closing(contender.target):
        assert send(contender, images=(Image("digest", "image/png", b""),)).fault.code == "no_images"
        assert send(contender, tools=[{"type": "function"}]).fault.code == "no_tools"
        reply, _ = send_cured(contender, schema={"type": "object"}, history=["Bonjour", "Salut"])
    assert reply.text and reply.departures == ["no_schema"]


def test_converted_weights_cannot_overflow_a_16_bit_sum():
    layer, weight = SimpleNamespace(), np.random.default_rng(0).normal(size=(8, 64)).astype(np.float32)
    convert._quantize(layer, weight)
    assert 2 * 255 * int(np.abs(layer.weight).max()) < 2**15
    assert layer.weight / layer.weight_scale[:, None] == pytest.approx(weight, abs=float(np.abs(weight).max()) / 128)
