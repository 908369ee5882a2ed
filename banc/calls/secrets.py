"""Keep keys out of all that is shown or stored."""

import base64
import hashlib
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote, urlsplit

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile("key|token|secret|sig|auth|pass|pwd|code|cred", re.IGNORECASE)
_KEY_LIKE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16}|^sk-")
# A shorter key is a placeholder such as `ollama`, which an answer may hold in good faith.
_REAL_KEY_CHARS = 8


def url_secrets(url: str) -> list[str]:
    """The password, in each form that it travels in, and whatever is named or shaped like a key."""
    parts = urlsplit(url)
    found = [value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name)]
    found += filter(_KEY_LIKE.search, map(unquote, re.split("[/&=]", f"{parts.path}&{parts.query}")))
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        found += [password or user, base64.b64encode(f"{user}:{password}".encode()).decode()]
    return found


def public_url(url: str, key: str) -> str:
    """The address without its secrets.

    A known key leaves no trace, so that changing it asks nothing again. What only looks like one may tell two
    servers apart, so it leaves a short digest.
    """
    parts = urlsplit(url)
    query = "&".join(item for item in parts.query.split("&") if not _SECRET_NAME.search(item.rpartition("=")[0]))

    def masked(word: re.Match[str]) -> str:
        is_key = _KEY_LIKE.search(unquote(word[0]))
        return f"hidden-{hashlib.sha256(word[0].encode()).hexdigest()[:6]}" if is_key else word[0]

    path, query = (re.sub("[^/&=]+", masked, hide_keys(part, [key], "hidden")) for part in (parts.path, query))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query).geturl()


def hide_keys(text: str, secrets: Iterable[str], mask: str = HIDDEN) -> str:
    """For a model's words, where only a whole key is touched."""
    for secret in secrets:
        if len(secret) >= _REAL_KEY_CHARS:
            text = text.replace(secret, mask).replace(quote(secret, safe=""), mask)
    return text


def hide_key_traces(text: str, secrets: list[str]) -> str:
    """For errors, where servers echo a short key whole, and the start or the end of a long one."""
    traces = [trace for secret in secrets if len(secret) >= _REAL_KEY_CHARS for trace in (secret[:8], secret[-4:])]

    def hide(word: re.Match[str]) -> str:
        bare = word[0].strip(".")
        masked = any(bare.startswith(trace) or bare.endswith(trace) for trace in traces)
        return HIDDEN if bare and (bare in secrets or masked) else word[0]

    return re.sub(r"[\w*.-]+", hide, hide_keys(text, secrets))
