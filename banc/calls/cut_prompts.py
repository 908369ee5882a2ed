"""Signs that a server dropped part of a prompt without saying so."""

import re
from collections.abc import Callable
from typing import Any

from banc.calls.reply import Fault, Reply
from banc.calls.request import Request

PADDING = "\n\n" + "Fin du message. " * 8
_MIN_CONTEXT_TOKENS = 256
_OLLAMA, _LLAMA_CPP = "fp_ollama", re.compile(r"b\d+-\w+")  # their fingerprints
# Tokenizers split text about here before they merge anything, so there are hardly fewer tokens than such pieces.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}")


def is_plainly_cut(prompt: str, reply: Reply) -> bool:
    pieces = len(_PIECE.findall(prompt)) if len(prompt) > _MIN_CONTEXT_TOKENS else 0
    if pieces < _MIN_CONTEXT_TOKENS:
        return False
    if reply.input_tokens:
        return reply.input_tokens < 0.8 * pieces
    return reply.status == "answered" and not (reply.text or reply.reasoning or reply.output_tokens)


def may_be_stuck(reply: Reply) -> bool:
    """The count is at a usual context size, or comes from Ollama, which cuts at any size that it was given.

    An honest prompt can have that length too: only a longer one that counts no more tokens proves the cut.
    """
    tokens = reply.input_tokens or 0
    if tokens < _MIN_CONTEXT_TOKENS:
        return False
    return reply.fingerprint == _OLLAMA or any(abs(tokens - 2**power) <= 8 for power in range(9, 22))


def unread_part(request: Request, reply: Reply, enquire: Callable[[str, Any], dict[str, Any]]) -> Fault | None:
    """Ollama answers without the images that a model cannot read, and llama.cpp without the tools.

    `enquire` posts to one of their own paths, which runs no model, and gives {} where there is no such path.
    """
    if request.images and reply.fingerprint == _OLLAMA:
        capabilities = enquire("/api/show", {"model": request.model}).get("capabilities")
        if capabilities and "vision" not in capabilities:
            return Fault("no_images", "Ollama")
    if request.tools and not reply.tool_calls and _LLAMA_CPP.fullmatch(reply.fingerprint or ""):
        tool = {"type": "function", "function": {"name": "outil_temoin", "description": "", "parameters": {}}}
        chat = {"model": request.model, "messages": [{"role": "user", "content": "?"}], "tools": [tool]}
        prompt = enquire("/apply-template", chat).get("prompt")
        if prompt and "outil_temoin" not in prompt:
            return Fault("no_tools", "llama.cpp")
    return None
