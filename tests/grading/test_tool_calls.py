"""`outil`: the calls that a model makes, or does not make."""

import pytest

from banc.errors import BancError
from banc.grading.grader import grade
from banc.grading.registry import rule_for
from banc.grading.tools import calls_text
from banc.grading.validation import as_question

TOOLS = [
    {"type": "function", "function": {"name": "stock", "parameters": {"properties": {"depot": {}, "article": {}}}}},
    {"type": "function", "function": {"name": "heure"}},
]
STOCK = {"type": "outil", "outils": TOOLS, "attendu": {"nom": "stock", "arguments": {"depot": "Nîmes", "article": 12}}}
NO_TOOL = {**STOCK, "attendu": {"nom": None}}
ARGUMENTS = '{"article": 12.0, "depot": "N\\u00eemes"}'


def call(arguments=ARGUMENTS, name="stock"):
    return {"name": name, "arguments": arguments}


@pytest.mark.parametrize(
    ("calls", "parts", "reason"),
    [
        ([call()], [True, True, True], "with the expected arguments"),
        ([call(), call()], [True, True, True], "with the expected arguments"),
        ([call('{"depot": "Nîmes", "article": "12"}')], [True, True, False], '`article` is "12", where 12'),
        ([call("")], [True, False, False], "`depot` is missing"),
        ([call('{"depot": "Nî')], [True, False, False], "not a JSON object"),
        ([call("[12]")], [True, False, False], "not a JSON object"),
        ([call(name="heure")], [False, False, False], "calls `heure`, not `stock`"),
        ([call(), call("{}", "heure")], [False, False, False], "several different calls"),
        ([], [False, False, False], "The answer is empty"),
    ],
)
def test_a_call_is_graded_part_by_part(calls, parts, reason):
    verdict = grade(STOCK, "", calls)
    assert verdict.ok == all(parts)
    assert verdict.parts == dict(zip(["nom", "arguments.depot", "arguments.article"], parts, strict=True))
    assert reason in verdict.reason


@pytest.mark.parametrize(
    "text",
    [
        f'{{"nom": "stock", "arguments": {ARGUMENTS}}}',
        f'J\'appelle {{"name": "stock", "arguments": {ARGUMENTS}}}.',
    ],
)
def test_a_call_written_in_the_text_counts_only_when_the_calls_are_unknown(text):
    assert grade(STOCK, text).ok
    assert grade(STOCK, text, []).reason == "The model calls no tool, where `stock` is expected."


def test_no_tool_is_expected():
    assert grade(NO_TOOL, "Bonjour !", []).ok
    assert grade(NO_TOOL, '{"nom": null}').ok
    assert not grade(NO_TOOL, "", []).ok
    assert grade(NO_TOOL, "Bonjour !", [call()]).reason == "The model calls `stock`, where no tool should be called."


def test_a_tool_may_take_no_argument():
    assert grade({**STOCK, "attendu": {"nom": "heure"}}, "", [call("", "heure")]).ok


def test_a_call_is_no_answer_to_another_type_of_question():
    assert (
        grade({"type": "nombre", "attendu": 12}, "", [call()]).reason == "The model called a tool and gave no answer."
    )


def test_calls_are_shown_readably():
    assert calls_text([call(), call('{"a', "heure")]) == 'stock({"article": 12.0, "depot": "Nîmes"})\nheure({"a)'
    shown = [rule_for("outil").shown(as_question(question)) for question in (STOCK, NO_TOOL)]
    assert shown == ['stock({"depot": "Nîmes", "article": 12})', "No tool call"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        *[({"outils": tools}, "`outils` must list") for tools in (None, ["stock"], [{"name": "stock"}], TOOLS[0])],
        *[({"attendu": call}, "`attendu` must be") for call in ({"name": "stock"}, {"nom": "stock", "arguments": [1]})],
        ({"attendu": {"nom": "stok"}}, "not in `outils`: use stock, heure"),
        ({"attendu": {"nom": "stock", "arguments": {"ville": "Pau"}}}, "no parameter `ville`"),
    ],
)
def test_a_faulty_question_is_refused(keys, message):
    with pytest.raises(BancError, match=message):
        grade({**STOCK, **keys}, "")


REFUND = {
    "type": "object",
    "properties": {"commande": {"type": "integer"}, "motif": {"enum": ["casse", "retard"]}, "prix": {"type": "number"}},
    "required": ["commande", "motif"],
    "additionalProperties": False,
}


def refund(parameters=REFUND, **arguments):
    tools = [{"type": "function", "function": {"name": "stock", "parameters": parameters}}]
    return {"type": "outil", "outils": tools, "attendu": {"nom": "stock", "arguments": {"commande": 12, **arguments}}}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ('{"commande": 12, "motif": "casse"}', "The model calls `stock` with the expected arguments."),
        ('{"commande": 12, "motif": "vol"}', "`motif` breaks the rule `enum` of the tool's schema."),
        ('{"commande": 12}', "`motif` breaks the rule `required` of the tool's schema."),
        ('{"commande": 12, "motif": "casse", "x": 1}', "`x` breaks the rule `additionalProperties` of the tool's"),
    ],
)
def test_a_call_keeps_to_the_schema_of_its_tool(arguments, reason):
    verdict = grade(refund(), "", [call(arguments)])
    assert verdict.reason.startswith(reason)
    assert verdict.ok == ("expected" in reason)


def test_an_expected_call_that_leaves_a_required_argument_free_is_no_reference():
    references = [rule_for("outil").reference(as_question(each)) for each in (refund(), refund(motif="casse"))]
    assert [bool(reference) for reference in references] == [False, True]


@pytest.mark.parametrize("rule", [{"type": "float"}, {"$ref": "absent.json"}])
def test_a_schema_that_cannot_be_applied_fails_no_call(rule):
    assert grade(refund({"properties": {"commande": rule}}), "", [call('{"commande": 12}')]).ok


def test_calls_that_differ_in_a_free_argument_are_different():
    calls = [call(f'{{"commande": 12, "motif": "{motif}"}}') for motif in ("casse", "retard")]
    assert "several different calls" in grade(refund(), "", calls).reason


def test_a_tolerance_applies_to_the_arguments():
    calls = [call('{"commande": 12, "motif": "casse", "prix": 10.3}')]
    assert [grade({**refund(prix=10), "tolerance": margin}, "", calls).ok for margin in (0.5, None)] == [True, False]
