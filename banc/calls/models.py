"""From a model as typed to the contender that it names. Nothing is called yet, and no key is needed."""

import json
import re
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from banc.calls.answers_file import AnswersFile
from banc.calls.function import Function, NamedFunction
from banc.calls.keys import HIDDEN, KEY_VARIABLE, expanded, holes, known_keys, public_address, without_keys
from banc.calls.protocol import ANY_SERVER, PROVIDERS, Provider
from banc.calls.request import SYSTEM, TIMEOUT_S, Contender
from banc.calls.server import ChatServer
from banc.errors import BancError, check_number
from banc.files import digest
from banc.project import Project

EMBEDDED_MAX_TOKENS = 96  # small models loop


def find_contender(
    project: Project,
    model: str | Callable[..., Any],
    base_url: str | None = None,
    *,
    name: str | None = None,
    system: str | None = None,
    max_tokens: int | None = None,
    timeout_s: float = TIMEOUT_S,
    pause_s: float = 0,
    concurrency: int | None = None,
    read_answers: Callable[[Path], Any] | None = None,
) -> Contender:
    """Gives the contender for a name or a function. The options override banc.toml; `read_answers` reads a file."""
    typed = getattr(model, "__name__", type(model).__name__) if callable(model) else model
    for label in (typed, name or typed):
        if not isinstance(label, str) or not label.strip() or not label.isprintable():
            raise BancError(f"A model's name is one line of text, such as 'ollama:gemma3:4b', not {label!r}.")
    entry = {} if callable(model) else model_entry(project, typed)
    concurrency = entry.get("concurrency", 1) if concurrency is None else concurrency

    if callable(model) or "function" in entry:
        found = _of_function(project, model, typed, entry)
    elif "answers" in entry:
        found, system = _of_answers(project, project.resolve(entry["answers"]), read_answers), None
    else:
        found = _of_server(project, typed, entry, base_url, max_tokens or entry.get("max_tokens"))
    return replace(
        found,
        name=name or typed,
        entry=typed,
        system=entry.get("system", SYSTEM) if system is None else str(system),
        price=stated_price(entry),
        timeout_s=timeout_s,
        pause_s=pause_s,
        concurrency=concurrency,
    )


def started(contender: Contender) -> Contender:
    """Loads a function that banc.toml names, which tells what it takes. Any other contender is ready as it is."""
    if isinstance(contender.target, NamedFunction):
        return replace(contender, by_id=contender.target.takes_question())
    return contender


def shares_address(project: Project, judge_name: str, contender: Contender) -> bool:
    """Whether a `base_url` given for the contender is meant for the judge too: it has none, or the same provider."""
    entry = model_entry(project, judge_name)
    has_its_own = any(key in entry for key in ("base_url", "function", "answers"))
    provider, _ = _split(entry.get("model", judge_name))
    return not has_its_own and provider in (None, contender.provider)


def current_price(project: Project, contender: Contender) -> dict[str, Any]:
    """Gives the price that banc.toml states now, else the one that it stated when the model was measured."""
    typed = contender.entry or contender.name
    try:
        entry = model_entry(project, typed)
        _, model = _split(entry.get("model", typed))
    except BancError:  # a run opens whatever the state of banc.toml
        return contender.price
    is_same = model == contender.model or (contender.version and ("function" in entry or "answers" in entry))
    return stated_price(entry) if is_same and "input_price" in entry else contender.price


def _of_function(project: Project, model: str | Callable[..., Any], typed: str, entry: dict[str, Any]) -> Contender:
    # Without a stated version, nothing tells whether the function has changed: a new one asks it afresh.
    version = f"stated {entry['version']}" if "version" in entry else uuid.uuid4().hex
    if callable(model):
        address = f"{typed}()"
        target = Function(project, address, model)
        return Contender("", address, address, version=version, by_id="question" in target.takes, target=target)
    address = entry["function"]
    return Contender("", address, address, version=version, target=NamedFunction(project, address))


def _of_answers(project: Project, path: Path, read_answers: Callable[[Path], Any] | None) -> Contender:
    name = project.shown(path)
    if not read_answers:
        raise BancError(f"{name} is a file of answers, which takes no new question: name a server or a function.")
    if not path.is_file():
        raise BancError(f"banc.toml names {name}, which does not exist: give its path from the project's folder.")
    try:
        file = AnswersFile(name, read_answers(path))
    except BancError as error:
        raise BancError(f"{name}: {error}") from None
    return Contender("", name, name, version=file.version, is_imported=True, target=file)


def _of_server(
    project: Project, typed: str, entry: dict[str, Any], base_url: str | None, max_tokens: int | None
) -> Contender:
    prefix, model = _split(entry.get("model", typed))
    provider, extra, headers = PROVIDERS.get(prefix or "", ANY_SERVER), entry.get("extra", {}), entry.get("headers", {})
    settings = {"model": model, "extra": extra, "variables": _variables_digest(project, extra), "provider": prefix}
    if prefix == "local":
        target = ChatServer(project, typed, provider, None, variables=holes(extra))
        return Contender("", provider.url, max_tokens=max_tokens or EMBEDDED_MAX_TOKENS, target=target, **settings)

    url, key_env = _url_and_key(project, typed, entry, provider, base_url)
    address, variables = public_address(project, url), holes(url, headers, extra)
    _refuse_borrowed_keys(project, typed, [key_env, *variables], address)
    if base_url and holes(headers, extra):
        own_url = entry.get("base_url") or _own_url(project, provider)
        if own_url and not _is_same_server(public_address(project, own_url), address):
            raise BancError(
                f"[models.{typed}] sends {holes(headers, extra)[0]} to its own address alone: "
                "leave base_url (--base-url) out, or describe the other server in banc.toml."
            )
    is_optional = base_url or (provider.self_hosted and "api_key_env" not in entry)
    needed = [key_env] if key_env and not is_optional else []
    target = ChatServer(project, typed, provider, url, key_env, headers, needed + variables)
    # A header that is written out may choose the model, as a query item may.
    written = {header: value for header, value in headers.items() if not holes(value)}
    version = digest(written) if written else None
    return Contender("", address, max_tokens=max_tokens, version=version, target=target, **settings)


def _variables_digest(project: Project, extra: dict[str, Any]) -> str | None:
    """Gives a digest of `extra` with its variables filled in, which a change of key leaves as it is."""
    values = {name: HIDDEN if KEY_VARIABLE.search(name) else project.variable(name) for name in holes(extra)}
    if not (values and all(values.values())):
        return None
    return digest(without_keys(expanded(extra, values.__getitem__), known_keys(project).values()))


def _url_and_key(
    project: Project, typed: str, entry: dict[str, Any], provider: Provider, base_url: str | None
) -> tuple[str, str | None]:
    """Gives the server's address and the variable of its key. Each key has one destination."""
    if base_url:
        return str(base_url), ANY_SERVER.key_env
    if "base_url" in entry:
        return entry["base_url"], entry.get("api_key_env")
    if provider is ANY_SERVER:
        raise BancError(
            f"No address is known for the model {typed!r}. Write provider:name with one of {', '.join(PROVIDERS)}; "
            "or give base_url (--base-url); or describe it in banc.toml."
        )
    return _own_url(project, provider), entry.get("api_key_env", provider.key_env)


def _split(name: str) -> tuple[str | None, str]:
    prefix, colon, model = name.partition(":")
    if not colon or prefix not in PROVIDERS:
        return None, name
    if not model:
        raise BancError(f"{name!r} names no model: write {prefix}:NAME.")
    return prefix, model


def _own_url(project: Project, provider: Provider) -> str:
    if provider is not PROVIDERS["azure"]:
        return provider.url
    resource = project.variable("AZURE_OPENAI_ENDPOINT")
    if not resource:
        raise BancError(
            "Azure needs AZURE_OPENAI_ENDPOINT (https://RESOURCE.openai.azure.com) and AZURE_OPENAI_API_KEY: "
            "set them in the environment or in .env."
        )
    return provider.url.format(AZURE_OPENAI_ENDPOINT=resource.rstrip("/").removesuffix("/openai/v1"))


def _is_same_server(url: str, other_url: str) -> bool:
    one, other = urlsplit(url), urlsplit(other_url)
    return (one.scheme, one.netloc) == (other.scheme, other.netloc)


def _refuse_borrowed_keys(project: Project, typed: str, variables: list[str | None], address: str) -> None:
    for owner, provider in PROVIDERS.items():
        is_its_key = provider.key_env in variables and not provider.self_hosted
        if is_its_key and not _is_same_server(_own_url(project, provider), address):
            raise BancError(
                f"{typed}: {provider.key_env} goes to {owner}'s own address alone. "
                "Put this server's key in a variable of its own, and name that one."
            )


PRICE_KEYS = ("input_price", "cached_price", "cache_write_price", "output_price", "currency")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("model", "base_url", "api_key_env", "function", "answers", "system", "currency"), str),
    **dict.fromkeys(("max_tokens", "concurrency"), int),
    **dict.fromkeys(("headers", "extra"), dict),
    **dict.fromkeys(("input_price", "cached_price", "cache_write_price", "output_price"), float),
    "version": object,
}
_FOR_A_SERVER = {"model", "base_url", "api_key_env", "headers", "extra", "max_tokens"}
_NEEDED_FOR_A_PRICE = {"input_price", "output_price", "currency"}


def model_entry(project: Project, name: str) -> dict[str, Any]:
    """Gives the model's table of banc.toml, checked, or an empty one. A fault in another table does not matter."""
    models = project.setting("models")
    if not all(isinstance(entry, dict) for entry in models.values()):
        raise BancError("banc.toml: put each setting of a model under its own [models.NAME] table.")
    before_dot, dot, after_dot = name.partition(".")
    if dot and name not in models and after_dot in models.get(before_dot, {}):
        raise BancError(f'banc.toml: a name with a dot needs quotes, as in [models."{name}"].')
    entry: dict[str, Any] = models.get(name, {})
    try:
        _check_kinds(entry)
        _check_together(project, entry)
    except BancError as error:
        raise BancError(f"banc.toml, [models.{name}]: {error}") from None
    return entry


def stated_price(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in PRICE_KEYS if key in entry}


def _check_kinds(entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        kind = _KINDS.get(key)
        if not kind:
            raise BancError(f"unknown setting `{key}`. The settings are {', '.join(_KINDS)}. API keys go in .env.")
        if kind is int:
            check_number(f"`{key}`", value, 1, 500 if key == "concurrency" else 1e9, whole=True)
        elif kind is float:
            check_number(f"`{key}`", value, 0)
        elif not isinstance(value, kind):
            raise BancError(f"`{key}` must be {'a table' if kind is dict else 'a text in quotes'}.")
    if not entry.get("api_key_env", "KEY").isidentifier():
        raise BancError("`api_key_env` is the name of a variable, such as MY_KEY. The key itself goes in .env.")
    for header, value in entry.get("headers", {}).items():
        is_plain_text = isinstance(value, str) and value.isascii() and value.isprintable()
        if not (is_plain_text and re.fullmatch(r"[\w-]+", header, re.ASCII)):
            raise BancError('`headers` holds names and texts without accents, as in { "X-Team" = "compta" }.')
    try:
        json.dumps(entry.get("extra"), allow_nan=False)
    except (TypeError, ValueError):
        raise BancError("`extra` holds a value that JSON lacks, such as a date: put it in quotes.") from None


def _check_together(project: Project, entry: dict[str, Any]) -> None:
    """Refuses settings that exclude or need each other, and a key that is written out."""
    excluded_by = {"function": {"answers", *_FOR_A_SERVER}, "answers": {"system", *_FOR_A_SERVER}}
    for kind, excluded in excluded_by.items():
        useless = excluded.intersection(entry)
        if kind in entry and useless:
            raise BancError(f"`{min(useless)}` does not go with `{kind}`: remove one of them.")
    if "version" in entry and "function" not in entry:
        raise BancError("`version` is for a `function`: remove it. To measure a server afresh, use a new `out` folder.")
    if any(key.endswith("_price") for key in entry) and not all(key in entry for key in _NEEDED_FOR_A_PRICE):
        raise BancError(
            'a price needs `input_price` and `output_price`, per million tokens, and `currency`, such as "EUR".'
        )
    for reserved in ("messages", "model"):
        if reserved in entry.get("extra", {}):
            raise BancError(f"`extra` cannot set `{reserved}`: remove it.")
    for table in ("extra", "headers"):
        for field, masked in without_keys(entry.get(table, {}), known_keys(project).values()).items():
            if masked != entry[table][field]:
                raise BancError(
                    f"`{table}` holds a key in `{field}`. Put it in .env as MY_KEY=…, and write ${{MY_KEY}} here."
                )
