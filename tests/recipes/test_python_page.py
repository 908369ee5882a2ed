"""docs/python.md: its examples run, and its tables miss no public name."""

import dataclasses
import re
from pathlib import Path

import pandas as pd
import pytest

import banc
from tests.helpers import ROOT

PAGE = (ROOT / "docs/python.md").read_text("utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def answer(request):
    """The small model names no label on one ticket in four."""
    found = re.search(r"n° (\d+)", request.text)
    if not found:
        return "4"
    number = int(found[1])
    return "Bonne question !" if request.body["model"] == "petit" and number % 4 == 0 else ["PAIE", "RH"][number % 2]


def test_the_examples(server, capsys):
    tickets = {"Texte": [f"Ticket n° {number}" for number in range(20)], "Catégorie": ["PAIE", "RH"] * 10}
    pd.DataFrame(tickets).to_csv("tickets.csv", sep=";", index=False)
    table = '[models.{}]\nbase_url = "{}"\ninput_price = {}\noutput_price = 0\ncurrency = "EUR"\n'
    Path("banc.toml").write_text(table.format("petit", server.url, 1) + table.format("grand", server.url, 10))
    server.answer, hers = answer, {}
    code = "\n".join(EXAMPLES).replace("ollama:gemma3:4b", "petit").replace("ollama:gemma3:12b", "grand")
    assert "ollama" not in code and len(EXAMPLES[0].splitlines()) <= 10
    exec(code, hers)

    assert "Le modèle recommandé est grand" in Path("results/tickets/report.html").read_text("utf-8")
    assert hers["decision"].model == "small, then large"
    ranking = hers["decision"].ranking.set_index("model")
    assert ranking["accuracy"].to_dict() == {"small, then large": 1, "grand": 1, "petit": 0.75}
    assert ranking["cost_per_1000"]["small, then large"] == pytest.approx(0.1 + 1 / 4)
    assert capsys.readouterr().out.endswith("True\n")


def test_the_tables_name_everything(measure):
    df = measure()
    fields = [field.name for field in dataclasses.fields(banc.Comparison)]
    named = set(re.findall(r"`(?:banc\.)?(\w+)[`(]", PAGE))
    assert {*banc.__all__, *df.columns, *banc.summarize(df).columns, *fields} - named == set()
