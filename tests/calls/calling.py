"""One attempt at a target, without the ask loop."""

from pathlib import Path

from banc.calls import models
from banc.calls.cost import billed
from banc.project import find_project

KEY = "sk-Zx81kQ0pLm33vTt7Yw9aB4cD"


def find_contender(*arguments, **options):
    return models.find_contender(find_project(), *arguments, **options)


def toml(text):
    Path("banc.toml").write_text(text, encoding="utf-8")


def send(contender, text="Bonjour", cures=(), **parts):
    request = contender.ask(text, **parts)
    contender.target.check([])
    return billed(contender, request, contender.target.send(request, contender.timeout_s, cures))


def ask(server, script, text="Bonjour", model="m", timeout_s=30, **parts):
    server.answer = script if callable(script) else lambda request: script
    contender = find_contender(model, server.url, timeout_s=timeout_s)
    try:
        return send(contender, text, **parts)
    finally:
        contender.target.close()


def send_cured(contender, text="?", **parts):
    """The last reply, and how many attempts it took to follow the cures."""
    cures = ()
    while (reply := send(contender, text, cures, **parts)).fault and reply.fault.cure:
        cures += (reply.fault.cure,)
    return reply, len(cures) + 1
