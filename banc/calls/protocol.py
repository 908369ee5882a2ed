"""The request that every server gets, what each provider changes in it, and the notes that say so."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from banc.calls.keys import without_keys
from banc.calls.request import SYSTEM, TIMEOUT_S, WARM_UP, Contender, Request
from banc.message import _, clipped


@dataclass(frozen=True)
class Provider:
    """What differs from one provider to the next. Anything else is learnt from the server's own errors."""

    url: str
    key_env: str | None = None
    price_id: str | None = None  # its name in genai-prices
    self_hosted: bool = False  # needs no key and sends no bill
    cap_field: str = "max_tokens"
    ask_for_usage: bool = True  # False where usage comes unasked and `stream_options` may be rejected
    key_header: str | None = None  # in place of `Authorization: Bearer`
    fields: dict[str, Any] = field(default_factory=dict)  # added to each request


ANY_SERVER = Provider("", "BANC_API_KEY")

PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "openai", cap_field="max_completion_tokens"),
    "azure": Provider(
        "{AZURE_OPENAI_ENDPOINT}/openai/v1",
        "AZURE_OPENAI_API_KEY",
        "azure",
        cap_field="max_completion_tokens",
        key_header="api-key",
    ),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral", ask_for_usage=False),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY", "groq", ask_for_usage=False),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        # Left on, this plugin cuts the middle out of long prompts.
        fields={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
    "scaleway": Provider("https://api.scaleway.ai/v1", "SCW_SECRET_KEY"),
    "ovhcloud": Provider("https://oai.endpoints.kepler.ai.cloud.ovh.net/v1", "OVHCLOUD_API_KEY", "ovhcloud"),
    "albert": Provider("https://albert.api.etalab.gouv.fr/v1", "ALBERT_API_KEY"),
    "deepseek": Provider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek"),
    "ollama": Provider("http://localhost:11434/v1", self_hosted=True),
    "llamacpp": Provider("http://localhost:8080/v1", "LLAMA_API_KEY", self_hosted=True),
    "vllm": Provider("http://localhost:8000/v1", "VLLM_API_KEY", self_hosted=True),
    "lmstudio": Provider("http://localhost:1234/v1", "LM_API_TOKEN", self_hosted=True),
    "local": Provider("embedded", self_hosted=True),
}


def provider_of(contender: Contender) -> Provider:
    return PROVIDERS.get(contender.provider or "", ANY_SERVER)


_OTHER_CAP_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NOT_FOR_A_WARM_UP = ("response_format", "tools", "tool_choice", "parallel_tool_calls")
_UNSUPPORTED = r"support|permitted|forbidden|unknown|unrecogni|unexpected|deprecated|instead"
# A cure is a change to a request that a server rejected. Here is each one, and the words that call for it.
_CURES = {
    "top_p_1": r"top_p must be 1",
    "no_reasoning": r"^(?=.*\btools\b).*reasoning_effort",
    "schema_not_streamed": r"^(?=.*\bstream(ing)?\b).*(response_format|json|structured)",
    "no_schema": r"response_format|schema|grammar|structured output",
    "no_temperature": r"temperature",
    "no_stream_options": r"stream_options|include_usage",
    "cap_renamed": rf"^(?=.*max_(completion_)?tokens).*({_UNSUPPORTED})",
    "system_in_question": r"\bsystem\b|developer instruction|messages\[0\]\.role|roles must alternate",
    "not_streamed": r"\bstream(ing)?\b",
}


def messages(request: Request, system_in_question: bool = False) -> list[dict[str, Any]]:
    """Give the conversation in OpenAI's format."""
    system, turns = request.system, [*(request.history or []), request.prompt]
    if system_in_question:
        system, turns[0] = "", f"{system}\n\n{turns[0]}"
    sent: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    sent += [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(turns)]
    if request.images:
        pictures = [{"type": "image_url", "image_url": {"url": image.url}} for image in request.images]
        sent[-1]["content"] = [*pictures, {"type": "text", "text": turns[-1]}]
    return sent


def request_body(request: Request, provider: Provider, extra: dict[str, Any], cures: Collection[str]) -> dict[str, Any]:
    """Build the JSON that is sent. `extra` is the request's own, with its variables expanded."""
    body: dict[str, Any] = {"model": request.model, "messages": messages(request, "system_in_question" in cures)}
    body |= {"temperature": 0, "stream": True} | provider.fields | extra
    if request.max_tokens:  # of two caps, the lower one holds: a budget may depend on it
        stated_caps = [body.pop(name, None) for name in _OTHER_CAP_FIELD]
        caps = [cap for cap in stated_caps if isinstance(cap, int) and cap > 0]
        name = _OTHER_CAP_FIELD[provider.cap_field] if "cap_renamed" in cures else provider.cap_field
        body[name] = min([request.max_tokens, *caps])
    if request.text == WARM_UP and request.question is None:
        body = {name: value for name, value in body.items() if name not in _NOT_FOR_A_WARM_UP}
    if request.tools:
        body["tools"] = request.tools
    if request.schema and "no_schema" not in cures:
        described = {"name": "reponse", "schema": request.schema, "strict": _is_strict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    if "top_p_1" in cures:
        body["top_p"] = 1
    if "no_reasoning" in cures:
        body["reasoning_effort"] = "none"
    if "no_temperature" in cures:
        del body["temperature"]
    if "not_streamed" in cures or "schema_not_streamed" in cures:
        body["stream"] = False
    if body["stream"] and provider.ask_for_usage and "no_stream_options" not in cures:
        body.setdefault("stream_options", {"include_usage": True})
    return body


def applying(cures: Collection[str], request: Request) -> list[str]:
    """Keep the cures that would change this request."""
    needs = {
        "no_reasoning": request.tools or "tools" in request.extra,
        "schema_not_streamed": request.schema and "no_schema" not in cures,
        "no_schema": request.schema,
        "cap_renamed": request.max_tokens,
        "system_in_question": request.system,
    }
    return [cure for cure in _CURES if cure in cures and needs.get(cure, True)]


def cure_for(rejection: str, request: Request, tried: Collection[str]) -> str | None:
    """Give the untried cure that a rejection calls for. Where it names none, the schema is the likeliest cause."""
    named = [cure for cure, words in _CURES.items() if re.search(words, rejection, re.IGNORECASE | re.DOTALL)]
    untried = (cure for cure in [*named, "no_schema"] if cure not in tried)
    return next((cure for cure in untried if cure in applying([*tried, cure], request)), None)


def _is_strict(node: Any) -> bool:
    """Tell whether every object of a schema is closed. OpenAI enforces only those, and rejects `strict` on others."""
    if isinstance(node, list):
        return all(map(_is_strict, node))
    if not isinstance(node, dict):
        return True
    kind = node.get("type")
    if kind == "object" or (isinstance(kind, list) and "object" in kind):
        optional = set(node.get("properties", ())) - set(node.get("required", ()))
        if optional or node.get("additionalProperties") is not False:
            return False
    return _is_strict(list(node.values()))


# What the report says of each departure.
NOTES = {  # messages
    "top_p_1": "top_p 1",
    "no_temperature": "no temperature",
    "no_stream_options": "no stream_options",
    "cap_renamed": "token cap renamed",
    "system_in_question": "system message put in the question",
    "not_streamed": "not streamed",
    "no_schema": "schema rejected, so asked without it",
    "no_reasoning": "reasoning turned off, as its tools require",
    "cut_not_checked": "not checked for a cut prompt",
}


def describe(
    contender: Contender, codes: Collection[str], served_model: str | None, keys: Collection[str] = ()
) -> list[str]:
    """Give the short notes, shown beside a score, on how a contender left the common protocol."""
    notes: list[str] = [_(NOTES[code]) for code in codes if code in NOTES]
    is_deployment = contender.provider == "azure" or ".azure.com/" in contender.address  # its name is free
    if served_model and not is_deployment and not is_same_model(contender.model, served_model):
        notes.append(_("answered by {model}", model=served_model))
    for name, value in without_keys(contender.extra, keys).items():
        notes.append(f"{name} = {clipped(json.dumps(value, ensure_ascii=False), 60)}")
    if contender.system != SYSTEM:
        notes.append(_("own system message") if contender.system else _("no system message"))
    if contender.max_tokens:
        notes.append(_("cap of {count} tokens", count=contender.max_tokens))
    if contender.timeout_s != TIMEOUT_S:
        notes.append(_("timeout of {seconds:g} s", seconds=contender.timeout_s))
    return notes


def is_same_model(asked: str, served: str) -> bool:
    """Tell whether `served` is the model asked for, a dated release of it or a route to it."""
    ending = r"^.*/|[-:]latest$|:(nitro|floor|free|online|exacto)$"
    asked, served = (re.sub(ending, "", name.lower()) for name in (asked, served))
    return re.fullmatch(re.escape(asked) + r"([-@](\d{3,8}|(\d{4}-)?\d\d-\d\d))?", served) is not None
