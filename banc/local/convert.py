"""Downloads a Llama model and converts it to CTranslate2 int8, once, with numpy: their converter needs torch."""

import json
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from filelock import FileLock
from huggingface_hub import cached_assets_path, errors, hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tqdm import tqdm

from banc.errors import BancError
from banc.files import digest

Fetch = Callable[[str], Path | None]  # a model's file by its name, None if it has no such file
Weights = dict[str, NDArray[np.float32]]

FORMAT = 2  # raise it when the conversion changes, so that older results are not reused
# Not 127: a processor without VNNI adds two products of bytes in 16 bits, and the overflow turns answers to gibberish.
LARGEST_WEIGHT = 64

# Any other value changes the arithmetic: the model would load, and be scored on answers that are not its own.
PLAIN_LLAMA = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_type": "default",
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
    "sliding_window": None,
    "quantization_config": None,
    "auto_map": None,
}


def converted_model(name: str, folder: Path) -> Path:
    """Give the converted model, made from `folder` if that exists. Once made, it is found without the network."""
    try:
        revision, fetch = _source(name, folder)
        target = cached_assets_path("banc", "models", f"int8-v{FORMAT}") / revision
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                # Renamed only when whole: a killed run leaves a draft, which the next one writes over.
                draft = target.with_suffix(".draft")
                _convert(fetch, draft)
                draft.rename(target)
    except BancError:
        raise
    except Exception as error:  # the files are anyone's: damage shows up as any kind of error
        raise BancError(
            f"local:{name} cannot be loaded ({type(error).__name__}: {error}). The embedded server runs plain Llama "
            "chat models, such as SmolLM2-Instruct; serve any other with Ollama, and name it ollama:NAME."
        ) from None
    return target


def _source(name: str, folder: Path) -> tuple[str, Fetch]:
    """Give the model's revision, and the way to its files."""
    if folder.is_dir():
        stamps = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.glob("*.*"))]
        return digest(repr(stamps)), lambda filename: next(folder.glob(filename), None)
    revision = _required(partial(_download, name, None), "config.json").parent.name
    return revision, partial(_download, name, revision)


def _download(repo: str, revision: str | None, filename: str) -> Path | None:
    # A text bar reads the same in a terminal, in Jupyter and under papermill; only the weights are worth one.
    bar: Any = partial(tqdm, mininterval=0.5, disable=not filename.endswith(".safetensors"))
    # The hub's warnings ask for a token and show local paths, in notebooks that get shared.
    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    try:
        # The cache comes first, so a model stays the same from one day of a run to the next.
        cached = try_to_load_from_cache(repo, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        with warnings.catch_warnings(action="ignore"):
            return Path(hf_hub_download(repo, filename, revision=revision, tqdm_class=bar))
    except Exception as error:  # the hub lets the errors of its transports through, and they share no base class
        if _is_not_found(error):
            return None
        raise BancError(
            f"local:{repo} is not a folder, and could not be downloaded from Hugging Face ({type(error).__name__}). "
            "Check its name (owner/model), the network and the disk space. A gated model needs `hf auth login`."
        ) from None


def _is_not_found(error: Exception) -> bool:
    """Tell whether the model lacks the file. A mirror says so by a plain 404, which the hub's client wraps."""
    is_plain_404 = isinstance(error.__cause__, errors.HfHubHTTPError) and error.__cause__.response.status_code == 404
    return is_plain_404 or isinstance(error, errors.RemoteEntryNotFoundError)


def _convert(fetch: Fetch, target: Path) -> None:
    """Write all that the server needs. The weights are fetched last, once nothing else can be refused."""
    config = _checked(_json(_required(fetch, "config.json")))
    tokenizer = Tokenizer.from_file(_required(fetch, "tokenizer.json"))
    compiled = tokenizer.compile()
    vocabulary = [compiled.id_to_token(i) or f"<unused {i}>" for i in range(config["vocab_size"])]
    chat = _chat_settings(fetch, config, vocabulary)
    spec = _spec(config, _weights(fetch))
    spec.register_vocabulary(vocabulary)
    spec.validate()
    spec.optimize()
    target.mkdir(exist_ok=True)
    spec.save(str(target))
    tokenizer.save(target / "tokenizer.json")
    (target / "chat.json").write_text(json.dumps(chat))


def _required(fetch: Fetch, filename: str) -> Path:
    if path := fetch(filename):
        return path
    raise ValueError(f"it has no {filename}")


def _json(path: Path | None) -> Any:
    return json.loads(path.read_bytes()) if path else {}


def _checked(config: dict[str, Any]) -> dict[str, Any]:
    """Give the model's configuration, or refuse one that is not a plain Llama's."""
    config = config | (config.get("rope_parameters") or {})  # where transformers 5 keeps rope_type and rope_theta
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    for key, supported in (PLAIN_LLAMA | {"head_dim": head_dim}).items():
        if config.get(key) not in (None, supported):
            raise ValueError(f"its {key} is {json.dumps(config[key])}")
    return config


def _chat_settings(fetch: Fetch, config: dict[str, Any], vocabulary: list[str]) -> dict[str, Any]:
    """Give what the server needs to write a prompt and to end an answer."""
    settings = _json(fetch("tokenizer_config.json"))
    template = settings.get("chat_template") or _required(fetch, "chat_template.jinja").read_text(encoding="utf-8")
    special = {
        key: token["content"] if isinstance(token, dict) else token
        for key, token in settings.items()
        if key.endswith("_token") and isinstance(token, str | dict)
    }
    ends = _json(fetch("generation_config.json")).get("eos_token_id", config.get("eos_token_id"))
    end_ids = [ends] if isinstance(ends, int) else ends or []
    if "eos_token" in special:
        end_ids.append(vocabulary.index(special["eos_token"]))
    context_tokens = config["max_position_embeddings"]
    return {"template": template, "special_tokens": special, "end_ids": end_ids, "context_tokens": context_tokens}


def _weights(fetch: Fetch) -> Weights:
    index = _json(fetch("model.safetensors.index.json"))
    weights = {}
    for shard in sorted(set(index["weight_map"].values())) if index else ["model.safetensors"]:
        tensors = safetensors.deserialize(_required(fetch, shard).read_bytes())  # type: ignore[no-untyped-call]
        while tensors:  # popped, so that the raw bytes are freed as the floats are made
            key, tensor = tensors.pop()
            if tensor["dtype"] == "BF16":  # unknown to numpy, but it is the upper half of a float32
                values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
            else:
                values = np.frombuffer(tensor["data"], {"F16": "<f2", "F32": "<f4"}[tensor["dtype"]]).astype(np.float32)
            weights[key.removeprefix("model.").removesuffix(".weight")] = values.reshape(tensor["shape"])
    return weights


def _spec(config: dict[str, Any], weights: Weights) -> Any:
    """Place each weight in CTranslate2's description of a decoder."""
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config.get("num_key_value_heads"),
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # the whole head
        rotary_interleave=False,
        rotary_base=config.get("rope_theta", 10_000),
    )
    spec.config.layer_norm_epsilon = config.get("rms_norm_eps", 1e-6)
    decoder = spec.decoder
    decoder.scale_embeddings = False
    embeddings = weights.pop("embed_tokens")
    _quantize(decoder.embeddings, embeddings)
    decoder.layer_norm.gamma = weights.pop("norm")
    if config.get("tie_word_embeddings"):
        weights.setdefault("lm_head", embeddings)
    _quantize(decoder.projection, weights.pop("lm_head"))
    for i, layer in enumerate(decoder.layer):
        attention, ffn = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weights.pop(f"layers.{i}.input_layernorm")
        _quantize(attention.linear[0], np.concatenate([weights.pop(f"layers.{i}.self_attn.{x}_proj") for x in "qkv"]))
        _quantize(attention.linear[1], weights.pop(f"layers.{i}.self_attn.o_proj"))
        ffn.layer_norm.gamma = weights.pop(f"layers.{i}.post_attention_layernorm")
        _quantize(ffn.linear_0, weights.pop(f"layers.{i}.mlp.gate_proj"))
        _quantize(ffn.linear_0_noact, weights.pop(f"layers.{i}.mlp.up_proj"))
        _quantize(ffn.linear_1, weights.pop(f"layers.{i}.mlp.down_proj"))
    unused = [key for key in weights if not key.endswith("inv_freq")]  # inv_freq follows from rope_theta
    if unused:
        raise ValueError(f"it has weights that would be ignored, such as {min(unused)}")
    return spec


def _quantize(layer: Any, weight: NDArray[np.float32]) -> None:
    largest = np.abs(weight).max(axis=1)
    layer.weight_scale = (LARGEST_WEIGHT / np.maximum(largest, 1e-12)).astype(np.float32)
    layer.weight = np.rint(weight * layer.weight_scale[:, None]).astype(np.int8)
