"""From a model's name, as typed, to the address and the key that serve it."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from banc.calls.config import configured_models, variable
from banc.calls.providers import ANY_SERVER, PROVIDERS, Provider
from banc.calls.secrets import public_url, url_secrets
from banc.errors import BancError

# papermill saves parameters, so `banc run` passes an address without its secrets and leaves the whole one here.
WHOLE_URL_ENV = "BANC_WHOLE_URL"


@dataclass(frozen=True)
class Endpoint:
    name: str  # as typed
    model: str  # as the server knows it
    provider: Provider
    url: str  # safe to show
    key_env: str | None
    needs_key: bool
    config: dict[str, Any]  # its table in banc.toml
    whole_url: str = field(repr=False)
    key: str = field(repr=False)

    @property
    def identity(self) -> tuple[str, str]:
        """What a journal, and so a row of the report, belongs to."""
        return self.name, self.url

    @property
    def embedded(self) -> bool:
        return self.provider is PROVIDERS["local"]

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.key, *url_secrets(self.whole_url)) if secret]

    def check_key(self) -> None:
        if self.needs_key and not self.key:
            raise BancError(f"{self.name} needs a key: set {self.key_env} in the environment or in .env.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise BancError(f"{self.key_env} holds a line break or a character that no key has: copy the key again.")


def find_endpoint(name: str, base_url: str | None = None) -> Endpoint:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise BancError(f"A model's name is one line of text, such as 'ollama:gemma3:4b', not {name!r}.")
    config = configured_models().get(name, {})
    provider, model = _split(config.get("model", name))
    if provider is PROVIDERS["local"]:
        return Endpoint(name, model, provider, provider.url, None, False, config, "", "")

    key_env: str | None
    if base_url:
        url, key_env, needs_key = _with_secrets(base_url), ANY_SERVER.key_env, False
    elif "base_url" in config:
        url, key_env = config["base_url"], config.get("api_key_env", ANY_SERVER.key_env)
        needs_key = "api_key_env" in config
    elif provider is ANY_SERVER:
        raise BancError(
            f"No address is known for the model {name!r}. Write provider:name with one of {', '.join(PROVIDERS)}; "
            "or give base_url (--base-url); or describe it in banc.toml."
        )
    else:
        url, key_env = _own_url(provider), config.get("api_key_env", provider.key_env)
        needs_key = "api_key_env" in config or not provider.self_hosted

    url = _clean(url)
    _refuse_borrowed_key(name, key_env, url)
    key = variable(key_env) if key_env else ""
    config = {setting: value for setting, value in config.items() if setting != "base_url"}  # it may hold a secret
    return Endpoint(name, model, provider, public_url(url, key), key_env, needs_key, config, url, key)


def shares_address(name: str, other: Endpoint) -> bool:
    """Whether a `base_url` given for `other` is meant for this model too: it has no address, or the same provider."""
    config = configured_models().get(name, {})
    return "base_url" not in config and _split(config.get("model", name))[0] in (ANY_SERVER, other.provider)


def shown_url(base_url: str) -> str:
    return public_url(_clean(base_url), variable("BANC_API_KEY"))


def _split(name: str) -> tuple[Provider, str]:
    prefix, colon, model = name.partition(":")
    if not colon or prefix not in PROVIDERS:
        return ANY_SERVER, name
    if not model:
        raise BancError(f"{name!r} names no model: write {prefix}:NAME.")
    return PROVIDERS[prefix], model


def _with_secrets(base_url: str) -> str:
    whole = os.environ.get(WHOLE_URL_ENV)
    return whole if whole and shown_url(whole) == base_url else base_url


def _own_url(provider: Provider) -> str:
    if provider is not PROVIDERS["azure"]:
        return provider.url
    if not (resource := variable("AZURE_OPENAI_ENDPOINT")):
        raise BancError(
            "Azure needs AZURE_OPENAI_ENDPOINT (https://RESOURCE.openai.azure.com) and AZURE_OPENAI_API_KEY: "
            "set them in the environment or in .env."
        )
    return provider.url.format(AZURE_OPENAI_ENDPOINT=resource.rstrip("/").removesuffix("/openai/v1"))


def _clean(url: str) -> str:
    try:
        parts = urlsplit(str(url).strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"), fragment="").geturl()
    except ValueError:
        pass
    # Not quoted: an address that cannot be parsed cannot be rid of its secrets.
    raise BancError("base_url is not a web address: write it like http://localhost:8000/v1.")


def _refuse_borrowed_key(name: str, key_env: str | None, url: str) -> None:
    for owner, provider in PROVIDERS.items():
        is_its_key = provider.key_env == key_env and not provider.self_hosted
        if is_its_key and urlsplit(_own_url(provider))[:2] != urlsplit(url)[:2]:
            raise BancError(
                f"banc.toml, [models.{name}]: {key_env} goes to {owner}'s own address alone. "
                "Put this server's key in a variable of its own, and name that in `api_key_env`."
            )
