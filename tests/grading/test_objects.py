"""`json`: lists of objects, their parts and their order."""

import json

import pytest

from banc.errors import BancError
from banc.grading.grader import grade
from banc.message import Message

PEN, INK, PAD = ({"nom": name, "quantite": count} for name, count in (("stylo", 2), ("encre", 5), ("bloc", 2)))
INVOICE = {"type": "json", "attendu": {"total": 9, "lignes": [PEN, INK, PAD]}}
PARTS = ["total", "lignes.nom", "lignes.quantite"]


def verdict_on(lines, total=9, **keys):
    return grade(INVOICE | keys, json.dumps({"total": total, "lignes": lines}))


@pytest.mark.parametrize(
    ("lines", "keys", "parts"),
    [
        ([PEN, INK, PAD], {}, [True, True, True]),
        ([PEN, INK | {"quantite": 6}, PAD], {}, [True, True, False]),
        ([PEN, {"quantite": 5}, PAD], {}, [True, False, True]),
        ([PAD, INK, PEN], {}, [True, False, True]),
        ([PEN, INK], {}, [True, False, False]),
        ([PEN, INK, "bloc"], {}, [True, False, False]),
        (None, {}, [True, False, False]),
        ([INK, PAD, PEN], {"ordre": False}, [True, True, True]),
        ([INK | {"quantite": 6}, PAD | {"quantite": 3}, PEN], {"ordre": False}, [True, True, False]),
        ([PEN, PEN, INK], {"ordre": False}, [True, False, True]),
        ([PEN, INK, PAD, PAD], {"ordre": False}, [True, False, False]),
    ],
)
def test_a_list_of_objects_has_a_part_for_each_column(lines, keys, parts):
    verdict = verdict_on(lines, **keys)
    assert verdict.parts == dict(zip(PARTS, parts, strict=True))
    assert verdict.ok == all(parts)
    assert isinstance(verdict.reason, Message)


@pytest.mark.parametrize("answer", ["", "Aucune idée.", "{}"])
def test_no_object_misses_the_same_parts(answer):
    assert grade(INVOICE, answer).parts == dict.fromkeys(PARTS, False)


def test_the_right_items_in_another_order_are_doubtful_until_she_says_whether_it_matters():
    unsaid, ordered, free = (verdict_on([INK, PAD, PEN], ordre=ordre) for ordre in (None, True, False))
    assert [(each.ok, each.doubtful) for each in (unsaid, ordered, free)] == [
        (False, True),
        (False, False),
        (True, False),
    ]
    assert unsaid.reason == "`lignes` has the right items in another order; `ordre = false` accepts any order."
    assert free.value == verdict_on([PEN, INK, PAD], ordre=False).value
    assert not verdict_on([INK, PAD, PEN], total=8).doubtful


def test_the_reason_names_the_line_of_the_answer():
    verdict = verdict_on([INK | {"quantite": 6}, PAD, PEN], ordre=False)
    assert verdict.reason == "`lignes[0].quantite` is 6, where 5 is expected."


@pytest.mark.parametrize(
    ("expected", "found", "keys"),
    [
        ([10, 11], [10.5, 9.5], {"tolerance": 1}),
        ([{"a": 1}, {"a": 1, "b": 2}], [{"a": 1, "b": 2}, {"a": 1, "b": 3}], {}),
        ([{"lots": ["A", "B"]}, {"lots": []}], [{"lots": []}, {"lots": ["b", "a"]}], {}),
    ],
)
def test_any_pairing_that_fits_is_found(expected, found, keys):
    question = {"type": "json", "attendu": {"x": expected}, "ordre": False, **keys}
    assert grade(question, json.dumps({"x": found})).ok


def test_the_arguments_of_a_call_may_come_in_any_order():
    tools = [{"type": "function", "function": {"name": "commander", "parameters": {"properties": {"lignes": {}}}}}]
    question = {"type": "outil", "outils": tools, "attendu": {"nom": "commander", "arguments": {"lignes": [PEN, INK]}}}
    calls = [{"name": "commander", "arguments": json.dumps({"lignes": [INK, PEN]})}]
    assert grade(question, "", calls).doubtful
    parts = grade(question | {"ordre": False}, "", calls).parts
    assert parts == {"nom": True, "arguments.lignes.nom": True, "arguments.lignes.quantite": True}


@pytest.mark.parametrize(("found", "ok"), [("{}", True), ('{"total": 12}', False), ("[]", False), ("null", False)])
def test_an_expected_empty_object_must_be_empty(found, ok):
    assert grade({"type": "json", "attendu": {"avoir": {}}}, f'{{"avoir": {found}}}').ok == ok


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"ordre": "non"}, "true or false"), ({"type": "nombre", "attendu": 1, "ordre": False}, "json or outil")],
)
def test_a_misused_ordre_is_refused(keys, message):
    with pytest.raises(BancError, match=message):
        grade(INVOICE | keys, "{}")
