"""What differs from one provider to the next. Anything else is learnt from the server's own errors."""

from dataclasses import dataclass, field
from typing import Any

from banc.language import N_


@dataclass(frozen=True)
class Provider:
    url: str
    key_env: str | None = None
    price_id: str | None = None  # its name in genai-prices
    self_hosted: bool = False  # needs no key and sends no bill
    cap_field: str = "max_tokens"
    ask_for_usage: bool = True  # False where usage comes unasked and `stream_options` may be rejected
    key_header: str | None = None  # in place of `Authorization: Bearer`
    fields: dict[str, Any] = field(default_factory=dict)
    caveat: str = ""


ANY_SERVER = Provider("", "BANC_API_KEY")

PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "openai", cap_field="max_completion_tokens"),
    "azure": Provider(
        "{AZURE_OPENAI_ENDPOINT}/openai/v1",
        "AZURE_OPENAI_API_KEY",
        "azure",
        cap_field="max_completion_tokens",
        key_header="api-key",
        caveat=N_("Azure filters text in blocks by default, so its first token is a first block."),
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
        caveat=N_("OpenRouter spreads requests over hosts of unequal speed, and some ignore the temperature."),
    ),
    "scaleway": Provider("https://api.scaleway.ai/v1", "SCW_SECRET_KEY"),
    "ovhcloud": Provider("https://oai.endpoints.kepler.ai.cloud.ovh.net/v1", "OVHCLOUD_API_KEY", "ovhcloud"),
    "albert": Provider(
        "https://albert.api.etalab.gouv.fr/v1",
        "ALBERT_API_KEY",
        caveat=N_("Albert counts tokens with a vocabulary other than the model's."),
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        "deepseek",
        caveat=N_("DeepSeek ignores the temperature while it reasons."),
    ),
    "ollama": Provider("http://localhost:11434/v1", self_hosted=True),
    "llamacpp": Provider("http://localhost:8080/v1", "LLAMA_API_KEY", self_hosted=True),
    "vllm": Provider("http://localhost:8000/v1", "VLLM_API_KEY", self_hosted=True),
    "lmstudio": Provider("http://localhost:1234/v1", "LM_API_TOKEN", self_hosted=True),
    "local": Provider("embedded", self_hosted=True),
}
