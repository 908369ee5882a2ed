"""Keep keys out of all that is shown or stored."""

import base64
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile("key|token|secret|sig|auth|pass|pwd|code|cred", re.IGNORECASE)
_KEY_LIKE_CHARS = 20
# A shorter key is a placeholder such as `ollama`, which an answer may hold in good faith.
_REAL_KEY_CHARS = 8


def url_secrets(url: str) -> list[str]:
    """The password, in each form that it travels in, and the query values that look like keys."""
    parts = urlsplit(url)
    found = [
        value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name) or len(value) >= _KEY_LIKE_CHARS
    ]
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        found += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
    return found


def public_url(url: str, key: str) -> str:
    """The address without its secrets: the same before and after a key is changed."""
    parts, secrets = urlsplit(url), url_secrets(url)
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if value not in [*secrets, key]])
    return hide_keys(parts._replace(netloc=parts.netloc.rpartition("@")[2], query=query).geturl(), [key])


def hide_keys(text: str, secrets: Iterable[str]) -> str:
    """For a model's words, where only a whole key is touched."""
    for secret in secrets:
        if len(secret) >= _REAL_KEY_CHARS:
            text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
    return text


def hide_key_traces(text: str, secrets: list[str]) -> str:
    """For errors, where servers echo a short key whole, and the start or the end of a long one."""
    traces = [trace for secret in secrets if len(secret) >= _REAL_KEY_CHARS for trace in (secret[:8], secret[-4:])]

    def hide(word: re.Match[str]) -> str:
        bare = word[0].strip(".")
        masked = any(bare.startswith(trace) or bare.endswith(trace) for trace in traces)
        return HIDDEN if bare and (bare in secrets or masked) else word[0]

    return re.sub(r"[\w*.-]+", hide, hide_keys(text, secrets))
