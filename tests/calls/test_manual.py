"""The worked examples of docs/models.md, from the files to the scores."""

import re
from pathlib import Path

import banc
from tests.calls.calling import KEY, toml
from tests.fake_server import failure, stream
from tests.helpers import ROOT, all_text

QUESTIONS = [
    {"id": "conges", "question": "Combien de jours de congés ai-je ?", "attendu": 25},
    {"id": "preavis", "question": "Mon préavis dure combien de mois ?", "attendu": 2},
]


def example(start):
    page = (ROOT / "docs/models.md").read_text(encoding="utf-8")
    return next(block for block in re.findall(r"```\w+\n(.*?)```", page, re.DOTALL) if block.startswith(start))


def test_her_own_system(project):
    Path("rag.py").write_text('def repondre(texte):\n    return 25 if "jours" in texte else 2', encoding="utf-8")
    toml(example("[models.rag]"))
    df = banc.measure("rag", QUESTIONS)
    assert list(df["ok"]) == [True, True] and df["latency_s"].notna().all() and df["cost"].isna().all()


def test_a_makers_own_library(project):
    Path("anthropic.py").write_text(
        "from types import SimpleNamespace as Object\n"
        "blocks = [Object(type='thinking'), Object(type='text', text='25')]\n"
        "message = Object(content=blocks, usage=Object(input_tokens=1000, output_tokens=3000))\n"
        "def AnthropicBedrock(): return Object(messages=Object(create=lambda **request: message))"
    )
    Path("rag.py").write_text(example("import anthropic"), encoding="utf-8")
    toml(example("[models.rag]") + 'input_price = 1\noutput_price = 5\ncurrency = "EUR"')
    assert banc.measure("rag", QUESTIONS)[["ok", "cost"]].values.tolist() == [[True, 0.016], [False, 0.016]]


def test_a_vendors_answers(project):
    Path("editeur.csv").write_text("id;reponse;latency_s\nconges;25 jours;1,2\npreavis;3 mois;0,9", encoding="utf-8")
    toml('[models.editeur]\nanswers = "editeur.csv"')
    df = banc.measure("editeur", QUESTIONS)
    assert df[["ok", "latency_s"]].values.tolist() == [[True, 1.2], [False, 0.9]]


def test_a_gateways_key_is_neither_stored_nor_shown(server, capsys):
    Path(".env").write_text(f"PASSERELLE_HOTE=127.0.0.1:{server.server_port}\nPASSERELLE_KEY={KEY}")
    toml(example("[models.passerelle]").replace("https", "http") + 'extra = { api_key = "${PASSERELLE_KEY}" }')
    server.queue = ["Paris", stream(KEY), failure(401, f"{KEY} is suspended")]
    df = banc.measure("passerelle", QUESTIONS)
    everything = all_text("results") + str(capsys.readouterr()) + df.to_csv()
    assert "is suspended" in everything and KEY[:8] not in everything
    assert server.requests[0].headers["X-Api-Key"] == server.requests[0].body["api_key"] == KEY
