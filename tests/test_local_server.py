"""The embedded server: the real 135M model over plain HTTP, and made-up models in local folders."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import psutil
import pytest
import requests
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

import banc.local
from banc.errors import BancError
from banc.local import convert
from banc.question import Image
from tests.calls.calling import find_contender, send, send_cured

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def serving(name):
    return banc.local.serving(str(name), Path(name))


def load(name):
    with serving(name):
        pass


@pytest.fixture(scope="module")
def smol():
    with serving(SMOL) as server:
        yield server


def post(server, text, max_tokens=96):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": max_tokens}
    return requests.post(f"{server}/chat/completions", json=body, stream=True, timeout=120)


def ask(server, text, max_tokens=96):
    with banc.Client("m", server, system="", max_tokens=max_tokens) as client:
        return client.discuter(text)


def test_the_real_model_answers(smol):
    reply = ask(smol, "What is the capital of France?")
    assert reply.text.startswith("The capital of France is Paris.")
    assert (reply.served_model, reply.finish_reason, reply.input_tokens) == (SMOL, "stop", 37)
    assert len(reply.text.split()) < reply.output_tokens < 2 * len(reply.text.split())
    assert reply.ttft_s < reply.last_text_s and reply.tokens_per_s


def test_characters_that_span_tokens_arrive_whole(smol):
    text = ask(smol, "Repeat exactly: 🎄 🎄 🎄 🎄", max_tokens=24).text
    assert "🎄" in text
    assert "\ufffd" not in text


@pytest.mark.parametrize("tokens", [1, 3])
def test_the_token_cap(smol, tokens):
    reply = ask(smol, "Write a long story about a cat.", tokens)
    assert (reply.finish_reason, reply.output_tokens) == ("length", tokens)


def test_a_prompt_longer_than_the_context(smol):
    reply = ask(smol, "mot " * 9000)
    assert reply.fault.code == "too_long" and "maximum context length is 8192" in reply.error


def test_a_cached_model_needs_no_network(smol, monkeypatch):
    monkeypatch.setattr("banc.local.convert.hf_hub_download", None)
    with serving(SMOL) as server:
        assert ask(server, "Bonjour", max_tokens=2).text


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


def test_a_mirror_says_by_a_plain_404_that_a_file_is_absent(tiny, tmp_path):
    folder = tiny()

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            if content:
                self.send_header("ETag", hashlib.sha256(content).hexdigest())
                self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}", "HF_HOME": str(tmp_path / "hub")}
        hub["HF_HUB_DISABLE_SYMLINKS"] = "1"  # wine only pretends to make them
        program = "import banc; reply = banc.Client('local:une/lettre').discuter('a'); print(reply.error or reply.text)"
        done = subprocess.run([sys.executable, "-c", program], env=os.environ | hub, capture_output=True, text=True)
        mirror.shutdown()
    assert done.stdout.startswith("a a"), done.stdout + done.stderr


def test_a_reply_ends_with_the_context(tiny):
    with serving(tiny()) as server:
        reply = ask(server, "aaa")
    assert (reply.finish_reason, reply.input_tokens + reply.output_tokens) == ("length", 16)


def test_hanging_up_frees_the_model(tiny):
    with serving(tiny(max_position_embeddings=10**7)) as server:
        with post(server, "a", max_tokens=10**7) as endless:
            lines = endless.iter_lines()
            assert any(b'"content": "a"' in line for line in lines)
        assert ask(server, "a", max_tokens=1).text == "a"


def test_templates_run_in_a_sandbox(tiny):
    with serving(tiny(template="{{ messages.__class__.__name__ }}")) as server:
        assert "unsafe" in post(server, "a").text


def test_concurrent_starts_convert_once_and_clear_a_killed_draft(tiny, cache):
    folder = tiny()
    load(folder)
    (converted,) = [file.parent for file in cache.rglob("model.bin")]
    converted.rename(converted.with_suffix(".draft"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: load(folder), range(2)))
    assert [file.parent for file in cache.rglob("model.bin")] == [converted]


def test_an_edited_folder_is_converted_again(tiny):
    load(tiny())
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
        load(folder)


def test_weights_are_never_ignored(tiny):
    with pytest.raises(BancError, match=r"q_proj\.bias.*Ollama"):
        load(tiny(extra_weights=["model.layers.0.self_attn.q_proj.bias"]))


@pytest.mark.parametrize("filename", ["config.json", "tokenizer.json", "model.safetensors"])
def test_damaged_and_missing_files(tiny, filename):
    folder = tiny()
    (folder / filename).write_text("{")
    with pytest.raises(BancError, match="cannot be loaded"):
        load(folder)
    (folder / filename).unlink()
    with pytest.raises(BancError, match=f"has no {filename}"):
        load(folder)


@pytest.mark.parametrize(("name", "message"), [("./no/such/folder", "not a folder"), ("no/model", "network")])
def test_a_model_that_cannot_be_had(cache, name, message):
    with pytest.raises(BancError, match=message):
        load(name)


def test_a_server_that_dies_on_loading(tiny):
    with pytest.raises(BancError, match=r"died while loading .*TemplateSyntaxError"):
        load(tiny(template="{% if"))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2.specs", None)
    monkeypatch.delitem(sys.modules, "banc.local.convert")
    with pytest.raises(BancError, match=r'pip install "\.\[local\]"'):
        load(SMOL)


def test_the_server_dies_with_its_parent(smol):
    script = (
        "import pathlib, sys, banc.local; assert 'ctranslate2' not in sys.modules\n"
        f"with banc.local.serving({SMOL!r}, pathlib.Path('absent')) as url: print(url, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        (server,) = psutil.Process(parent.pid).children()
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
