"""Keys live in variables. They are read when a request is sent, and kept out of all that is shown or stored."""

import base64
import os
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlsplit

from banc.calls.reply import Reply
from banc.errors import BancError
from banc.project import Project

HIDDEN = "[hidden]"
HOLE = re.compile(r"\$\{(\w+)\}")
KEY_VARIABLE = re.compile(r"(^|_)(API)?(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_KEY_FIELD = re.compile(
    r"(^|(?<!cache)[_-]|api)key$|(^|access|auth|api|hf)[_-]?token$|secret$|password$|authorization$", re.IGNORECASE
)
_KEY_SHAPE = re.compile(r"(sk-|Bearer )\S{8}")
_ERROR_CHARS = 400


def is_telling(value: str) -> bool:
    """Tell a real key from a placeholder such as `ollama`, which an answer may hold in good faith."""
    return len(value) >= (16 if value.isalpha() else 8)


def known_keys(project: Project) -> dict[str, str]:
    """Give the value of each variable that is named like a key, or that banc.toml takes a key from."""
    variables = project.env_file | {name: value for name, value in os.environ.items() if value}
    named = []
    with suppress(BancError):  # a report needs no banc.toml
        named = [entry.get("api_key_env") for entry in project.setting("models").values() if isinstance(entry, dict)]
    keys = {
        name: (value or "").strip() for name, value in variables.items() if name in named or KEY_VARIABLE.search(name)
    }
    return {name: value for name, value in keys.items() if is_telling(value)}


def holes(*templates: Any) -> list[str]:
    """List the variables that are named as ${NAME}, at any depth."""
    return list(dict.fromkeys(HOLE.findall(repr(templates))))


def expanded(template: Any, value_of: Callable[[str], str]) -> Any:
    """Replace each ${NAME} by its value, at any depth."""
    return map_texts(template, lambda _, text: HOLE.sub(lambda hole: value_of(hole[1]), text))


def without_keys(fields: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Give `extra` or `headers` with a mask in place of each key that is written out."""

    def masked(field: str, text: str) -> str:
        is_key = not HOLE.search(text) and (_KEY_FIELD.search(field) or _KEY_SHAPE.match(text))
        return HIDDEN if text and is_key else hide_keys(text, keys)

    return dict(map_texts(fields, masked))


def map_texts(node: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    """Apply `change(field, text)` to each text of a JSON value."""
    if isinstance(node, dict):
        return {name: map_texts(value, change, name) for name, value in node.items()}
    if isinstance(node, list):
        return [map_texts(item, change, field) for item in node]
    return change(field, node) if isinstance(node, str) else node


def hide_keys(text: str, secrets: Iterable[str], mask: str = HIDDEN) -> str:
    """Mask each whole key in a model's words, and touch nothing else."""
    for secret in secrets:
        if is_telling(secret):
            text = text.replace(secret, mask).replace(quote(secret, safe=""), mask)
    return text


def reply_without_keys(reply: Reply, keys: Collection[str]) -> Reply:
    if not any(keys):
        return reply
    return Reply(**map_texts(vars(reply), lambda _, text: hide_keys(text, keys)))


def safe_line(text: str, secrets: list[str]) -> str:
    """Put an error on one line without any key, nor its start or its end, which servers echo."""
    traces = [trace for secret in secrets if is_telling(secret) for trace in (secret[:8], secret[-4:])]

    def hide(word: re.Match[str]) -> str:
        bare = word[0].strip(".")
        masked = any(bare.startswith(trace) or bare.endswith(trace) for trace in traces)
        return HIDDEN if bare and (bare in secrets or masked) else word[0]

    text = re.sub(r"(?<=://)\S+@", "", text)  # a proxy's password, or a database's
    return one_line(re.sub(r"[\w*.-]+", hide, hide_keys(text, secrets)))


def one_line(text: str) -> str:
    """Shorten a text to one line that is safe to print."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:_ERROR_CHARS]).split())


LOOPBACK = ("localhost", "127.0.0.1", "::1")
_KEY_PARAMETER = re.compile(
    r"(x-)?(api|access|auth|subscription)?[_-]?(key|token)|code|sig|(client_)?secret|password", re.IGNORECASE
)
_KEY_HEADER = re.compile(r"(key|token|secret|password|auth|authorization|cookie|signature|jeton)$", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")


def public_address(project: Project, base_url: str) -> str:
    """Give the address as a run stores it: host, port, path, and the query items that are written out."""
    keys = known_keys(project)
    _refuse_keys(base_url, keys)

    def public_value(name: str) -> str:
        if name in keys or KEY_VARIABLE.search(name):
            return "hidden"
        if not project.variable(name):
            raise BancError(f"The address needs the variable {name}: set it in the environment or in .env.")
        return project.variable(name)

    head, query = _head_and_query(base_url)
    parts = _parsed(expanded(_LOGIN.sub("", head), public_value))
    return parts._replace(
        netloc=parts.netloc.rpartition("@")[2],
        path=hide_keys(parts.path, keys.values(), "hidden"),
        query="&".join(item for item in query.split("&") if not HOLE.search(item)),
    ).geturl()


def _head_and_query(base_url: str) -> tuple[str, str]:
    head, _mark, query = base_url.strip().partition("#")[0].partition("?")
    return head, query


def whole_url(project: Project, base_url: str, path: str = "chat/completions") -> str:
    """Give the URL to call, keys included. A `path` that starts with a slash goes beside /v1, any other under it."""

    def quoted(name: str) -> str:
        return quote(project.variable(name), safe="")

    head, query = _head_and_query(base_url)
    parts = _parsed(expanded(_LOGIN.sub(lambda login: expanded(login[0], quoted), head), project.variable))
    path = parts.path.removesuffix("/v1") + path if path.startswith("/") else f"{parts.path}/{path}"
    return parts._replace(path=path, query="&".join(filter(None, [parts.query, expanded(query, quoted)]))).geturl()


def sent_keys(project: Project, base_url: str, headers: dict[str, str], extra: dict[str, Any]) -> list[str]:
    """List the keys that a request carries, as the name of their variable or their place tells."""
    known = known_keys(project)
    names = [name for name in holes(base_url, headers, extra) if name in known]
    names += holes(_LOGIN.findall(base_url))
    names += holes(map_texts(extra, lambda field, text: text if _KEY_FIELD.search(field) else ""))
    for header, value in headers.items():
        if _KEY_HEADER.search(header) or value.startswith(("Bearer ", "Basic ")):
            names += holes(value)
    keys = [project.variable(name) for name in names]
    for login in _LOGIN.findall(whole_url(project, base_url)):  # it travels in base 64
        keys += [unquote(login.rpartition(":")[2]), base64.b64encode(unquote(login).encode()).decode()]
    for name, value in query_variables(project, base_url):
        if _KEY_HEADER.search(name) or _KEY_PARAMETER.fullmatch(name):
            keys.append(value)
    return keys


def query_variables(project: Project, base_url: str) -> list[tuple[str, str]]:
    """List the name and the value of each query item that a variable fills."""
    items = urlsplit(whole_url(project, base_url)).query.split("&")
    filled = [item.partition("=") for item in items if item not in base_url]
    return [(name, unquote(value or name)) for name, _, value in filled]


def _parsed(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"), fragment="")
    except ValueError:
        pass
    raise BancError("base_url is not a web address: write it like http://localhost:8000/v1.")


def _refuse_keys(base_url: str, keys: dict[str, str]) -> None:
    """Refuse an address that holds a key, without quoting it: papermill and Jupyter save it as it is typed."""
    fix = "Put the secret in .env as MY_KEY=…, and write {} in its place (in single quotes in a shell)."
    login = _LOGIN.search(base_url)
    if login and not HOLE.fullmatch(login[0].rpartition(":")[2]):
        raise BancError("base_url holds a password. " + fix.format("user:${MY_KEY}@"))
    for item in base_url.partition("?")[2].split("&"):
        name, _, value = item.partition("=")
        if _KEY_PARAMETER.fullmatch(name) and value and not HOLE.search(value):
            raise BancError(f"base_url holds a key in `{name}`. " + fix.format(f"{name}=${{MY_KEY}}"))
    for name, value in keys.items():
        if value in unquote(base_url) or value in base_url:
            raise BancError(f"base_url holds the value of {name}: write ${{{name}}} in its place.")
