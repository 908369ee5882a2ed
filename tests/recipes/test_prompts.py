"""prompts.ipynb, on a model that learns its examples by heart and nothing else."""

import json
import re

import pandas as pd
import pytest

import banc
from tests.recipes.running import PROMPTS, run_all


def number_in(text):
    found = re.search(r"n° (\d+)", text)
    return int(found[1]) if found else 0


def label(number):
    return ["PAIE", "RH"][number % 2]


def by_heart(request):
    earlier = [number_in(message["content"]) for message in request.body["messages"][:-1]]
    return label(number_in(request.text)) if number_in(request.text) in earlier else "PAIE"


def write_tickets(numbers):
    texts = [f"Ticket n° {number}, de {{{{prénom}}}}" for number in numbers]
    pd.DataFrame({"Texte": texts, "Catégorie": map(label, numbers)}).to_csv("tickets.csv", sep=";", index=False)


@pytest.fixture
def prompts(server):
    write_tickets(range(1, 61))
    server.answer = by_heart
    hers = {"file": "tickets.csv", "text_column": "Texte", "label_column": "Catégorie"}
    return lambda **more: run_all(PROMPTS, **hers | {"model": "m", "base_url": server.url} | more)


def test_quoting_failures_wins_on_the_working_part_alone(prompts, server, capsys):
    hers = prompts()
    assert hers["gaps"]["working"].winner == "mended"
    assert hers["gap"].winner is None and hers["gap"].difference == 0
    assert "Neither is proven better" in capsys.readouterr().out

    held_back = set(hers["parts"]["held-back"].text.map(number_in))
    examples = json.dumps([request.body["messages"][:-1] for request in server.requests], ensure_ascii=False)
    quoted = set(map(int, re.findall(r"n° (\d+)", examples)))
    assert len(quoted) == 10 and quoted.isdisjoint(held_back) and hers["gap"].questions == len(held_back)

    server.requests.clear()
    assert prompts()["gaps"] == hers["gaps"] and not server.asked


def test_a_real_gain_is_proven_and_a_ticket_never_changes_sides(prompts, server):
    server.answer = lambda request: label(number_in(request.text)) if "Tu tries" in str(request.body) else "PAIE"
    first = prompts(old="plain", new="role", held_back_share="0.5", concurrency="2")
    assert first["gap"].winner == "role"
    write_tickets([*range(70, 0, -1), 3, 3])
    second = prompts(old="plain", new="role")
    assert len(second["tickets"]) == 70
    assert all(set(part.text) < set(second["parts"][name].text) for name, part in first["parts"].items())


@pytest.mark.parametrize(
    ("mistake", "said"),
    [({"new": "mendd"}, "plain, role, examples, mended"), ({"held_back_share": 50}, "must be a share")],
)
def test_a_mistyped_parameter_is_refused(prompts, mistake, said):
    write_tickets(range(1, 11))
    with pytest.raises(banc.BancError, match=said):
        prompts(**mistake)
