"""The fields of a verdict, JSON, faulty questions and hostile answers."""

import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banc.errors import BancError
from banc.grading import patterns
from banc.grading.grader import grade, noter
from banc.grading.registry import rule_for
from banc.grading.validation import as_question
from banc.report.language import Language

PRICE = {"type": "nombre", "attendu": 288}
ORDER = {"type": "json", "attendu": {"ville": "Tours", "taux": 0.055, "lignes": [{"n": 1}]}}
GOOD = '{"ville": "Tours", "taux": 0.055, "lignes": [{"n": 1}]}'
ONE_OF_EACH = [
    {**PRICE, "question": "Que font 1 et 2, sur 288 ?"},
    ORDER,
    {"type": "contient", "attendu": "NON", "question": "Réponds par OUI ou NON."},
    {"type": "date", "attendu": "2026-05-01"},
    {"type": "regex", "attendu": "^2;vendredi$"},
    {"type": "sql", "attendu": "SELECT n FROM t", "base": "CREATE TABLE t(n); INSERT INTO t VALUES (288)"},
    {"type": "contient", "attendu": "B", "question": "Lequel ?\nA. 288\nB. NON"},
    {"type": "liste", "attendu": ["oui", "288"], "interdit": ["NON"]},
    {"type": "regex", "attendu": "288|oui"},
]
PIECES = ["288", "1", "NON", "oui", " ", "\n", "{", "}", '{"a":', '"', "(", "*", "```", "\\boxed{", ",", ".", "-", "="]
PIECES += [
    " ou ",
    "pas ",
    "1er mai",
    "un ",
    "SELECT ",
    "'",
    "\u0301",
    "\x00",
    "\x01",
    "\ud800",
    "٣",
    "ı",
    "ſ",
    "e9",
    "\ufdfa",
    "?",
    *("B", "A. ", " € ", "e", " et demi", "h30", " million", " virgule ", "\nQuestion : ", "<sql>", "cent"),
]


@pytest.mark.parametrize(
    ("answer", "fields", "reason"),
    [
        ("288,00", (True, True, True, False), 'The answer settles on "288,00", as expected.'),
        ("**288**", (True, True, False, False), 'The answer settles on "288", as expected.'),
        ("288 € (240 € + 48 € de TVA)", (True, True, False, False), 'The answer settles on "288", as expected.'),
        ("290 pommes 288 poires", (True, True, False, True), 'The answer settles on "288", as expected.'),
        ("pas 288 mais 280", (False, True, False, False), 'The answer settles on "280", not "288".'),
        ("288 ou 290", (False, True, False, False), 'The answer offers several values, of which "288" is only one.'),
        ("Pas 288.", (False, True, False, False), 'The answer denies "288".'),
        ("288 + 2 = 290", (False, True, False, False), 'The answer settles on "290", not "288".'),
        ("280", (False, False, False, False), 'The answer settles on "280", not "288".'),
        ("<think>288", (False, False, False, False), "The model reasoned and gave no answer."),
    ],
)
def test_fields(answer, fields, reason):
    verdict = grade(PRICE, answer)
    assert (verdict.ok, verdict.found, verdict.format_ok, verdict.doubtful) == fields
    assert verdict.reason == reason


@pytest.mark.parametrize(
    ("answer", "ok"),
    [
        (GOOD.replace("0.055", "0.0552"), True),
        (GOOD.replace("0.055", "0.06"), False),
        (GOOD.replace("0.055", "1e999999999999999999999"), False),
        (GOOD.replace("1}", '1.0, "note": "{"}'), True),
        (GOOD.replace("1}", "true}"), False),
        (GOOD.replace("}]", '}, {"n": 2}]'), False),
        ('{"commande": ' + GOOD, False),
        ("{commande: " + GOOD + "}", False),
        ('{"a": 1,} puis ' + GOOD, True),
        ('```\n{"a": \n```\n' + GOOD, True),
        ("Une accolade { seule, puis " + GOOD, True),
    ],
)
def test_json(answer, ok):
    assert noter(ORDER, answer) == ok


@pytest.mark.parametrize(
    ("question", "answers", "value"),
    [
        (PRICE, ["504", "504,00 €", "Le total est de 504 € (dont 84 € de TVA)", "Pas 288 mais 504."], "504"),
        (PRICE, ["288,0", "240 × 1,2 = 288"], "288"),
        (PRICE, ["288 ou 290", "280 ou 290", "Je ne sais pas.", "Pas 280."], None),
        (ONE_OF_EACH[2], ["Oui.", "**OUI**, bien sûr"], "oui"),
        (ONE_OF_EACH[2], ["Réponds par OUI ou NON."], None),
        (ONE_OF_EACH[3], ["Le 2 mai 2026.", "02/05/26"], "2026-05-02"),
        (
            ORDER,
            ['{"ville": "Metz", "taux": 2}', '{"taux": 2.0, "x": 1, "ville": "METZ"}'],
            '{"taux": 2.0, "ville": "metz"}',
        ),
        (ONE_OF_EACH[5], ["SELECT rien"], None),
    ],
)
def test_one_value_for_every_spelling(question, answers, value):
    assert {grade(question, answer).value for answer in answers} == {value}


def test_queries_with_the_same_rows_have_the_same_value():
    values = [grade(ONE_OF_EACH[5], f"SELECT {what} FROM t").value for what in ("n + 1", "289.0", "n")]
    assert values[0] == values[1] != values[2]


def test_json_blocks_that_disagree_are_doubtful():
    verdict = grade(ORDER, GOOD.replace("Tours", "?") + GOOD)
    assert (verdict.ok, verdict.doubtful, verdict.reason) == (False, True, '`ville` is "?", where "Tours" is expected.')


@pytest.mark.parametrize(("result", "ok"), [("Réponse : 1 288", True), ("\\boxed{1288}", True), ("\\boxed{7}", False)])
def test_a_result_is_found_in_the_middle_of_a_long_working(result, ok):
    working = "".join(f"{n} + 1 = {n + 1}\n" for n in range(300, 400))
    assert noter({**PRICE, "attendu": 1288}, f"{working}Puis 1288 - 4 = 1284.\n{result}\n{working}") == ok


def test_every_wrong_field_is_named():
    question = {"type": "json", "attendu": {"ttc": 12, "client": {"nom": "Roux", "ville": "Pau"}, "lignes": [1, 2]}}
    verdict = grade(question, '{"ttc": 10, "client": {"nom": "ROUX"}, "lignes": [1]}')
    assert verdict.parts == {"ttc": False, "client.nom": True, "client.ville": False, "lignes": False}
    assert verdict.reason == (
        "`ttc` is 10, where 12 is expected. The key `client.ville` is missing. "
        "`lignes` is a list of 1 item, where a list of 2 items is expected."
    )
    for answer in ("", "Je ne sais pas."):
        assert grade(question, answer).parts == dict.fromkeys(verdict.parts, False)


def test_a_difference_of_punctuation_fails_as_doubtful_and_is_shown():
    address = "Zone industrielle des Quatre Vents, bâtiment des expéditions, 12{} rue Hugo"
    verdict = grade({"type": "json", "attendu": {"a": address.format(",")}}, f'{{"a": "{address.format("")}"}}')
    assert (verdict.ok, verdict.doubtful) == (False, True)
    assert "12 rue Hugo" in verdict.reason and "12, rue Hugo" in verdict.reason


def test_a_list_names_what_is_missing_and_what_is_too_much():
    question = {"type": "liste", "attendu": ["RH", ["PAIE", "salaires"], "VENTES"], "interdit": ["ACHATS"]}
    verdict = grade(question, "Salaires et achats")
    assert verdict.parts == {"RH": False, "PAIE": True, "VENTES": False}
    assert verdict.reason == "The answer does not commit to: RH, VENTES. The answer should not include: ACHATS."
    assert grade(question, "VENTES, RH et PAIE").value == grade(question, "Les RH, les salaires, les ventes.").value


@pytest.mark.parametrize(
    ("keys", "shown", "label"),
    [
        ({"type": "contient", "attendu": ["salaires", "paie"], "choix": ["RH", "Paie"]}, "salaires or paie", "Paie"),
        ({"type": "contient", "attendu": "Lyon"}, "Lyon", None),
        ({"type": "liste", "attendu": ["RH", ["PAIE", "salaires"]]}, "RH; PAIE or salaires", None),
        ({"type": "regex", "attendu": "^A\\d$", "exemples": {"justes": ["A1"]}}, "A1", None),
        ({"type": "regex", "attendu": "^A$"}, "A text that matches ^A$", None),
        ({"type": "json", "attendu": {"ville": "Nîmes"}}, '{"ville": "Nîmes"}', None),
    ],
)
def test_the_expected_answer_is_shown_for_a_reader(keys, shown, label):
    rule, question = rule_for(keys["type"]), as_question(keys)
    assert (rule.shown(question), rule.labels(question)) == (shown, [label] if label else [])


@pytest.mark.parametrize(
    "prompt",
    [
        "Réponds par RH, PAIE ou JURIDIQUE.",
        "Classe ce message.\n- RH : congés, carrière\n- PAIE : bulletins\n- JURIDIQUE : litiges",
        "Services : RH (congés), PAIE (bulletins), JURIDIQUE (litiges).",
    ],
)
def test_a_label_that_no_row_expects_is_still_a_rival(prompt):
    stated = as_question({"type": "contient", "attendu": "RH", "choix": ["RH", "PAIE"], "question": prompt})
    answers = ["Réponse : RH", "RH ou JURIDIQUE", "JURIDIQUE. Les RH seront informées."]
    assert [noter(replace(stated, choix_implied=True), answer) for answer in answers] == [True, False, False]


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("80 € HT, TVA 20 %. Quel est le prix ?", 96, "Le prix est de 96 €. La TVA sur ce prix est 80 × 0,2 = 16 €."),
        (
            "Fixe 1 900 €, 4 % de 15 000 €. Quel salaire ?",
            2500,
            "Le salaire est de 2 500 €.\n- Salaire variable = 600 €",
        ),
    ],
)
def test_a_calculation_after_the_answer_is_comment(question, expected, answer):
    assert noter({"type": "nombre", "attendu": expected, "question": question}, answer)


def test_the_value_is_spelt_as_in_choix():
    question = {"type": "contient", "attendu": ["Paie", "salaires"], "choix": ["Équipe RH", "Paie"]}
    answers = ["SALAIRES", "equipe rh", "Paie ou équipe RH", "Achats"]
    assert [grade(question, answer).value for answer in answers] == ["Paie", "Équipe RH", None, None]


@pytest.mark.parametrize(
    ("keys", "points_to_liste"),
    [
        ({"attendu": ["RH", "PAIE"], "choix": ["RH", "PAIE", "ACHATS"]}, True),
        ({"attendu": "paie, salaires"}, True),
        ({"attendu": ["PAIE", "salaires"], "choix": ["RH", "PAIE"]}, False),
        ({"attendu": "Oui, si", "choix": ["Oui, si", "Non"]}, False),
        ({"attendu": "5,5 %"}, False),
        ({"type": "liste", "attendu": ["RH,PAIE"]}, True),
    ],
)
def test_check_points_to_liste(keys, points_to_liste):
    question = as_question({"type": "contient", **keys})
    findings = rule_for(question.type).findings(question)
    assert ['"liste"' in finding.message for finding in findings] == [True] * points_to_liste


@pytest.mark.parametrize(
    ("kind", "expected", "keys", "message"),
    [
        *[("nombre", value, {}, "finite number") for value in (True, "288", float("nan"))],
        ("nombre", 1, {"tolerance": -1}, "`tolerance`"),
        *[("contient", value, {}, "list of words") for value in ([], [""], "_", 3, ["a", None])],
        ("contient", "PAIE", {"choix": ["RH"]}, "not among `choix`"),
        ("contient", "PAIE", {"choix": "PAIE"}, "`choix`: give a list"),
        *[("json", value, {}, "`attendu`") for value in ({}, [1], {"a": float("inf")})],
        *[("regex", value, {}, "pattern") for value in ("(", "", 3)],
        *[("date", value, {}, "2026-04-29") for value in ("2026-02-30", "20260101", 3)],
        ("sql", "SELECT 1", {}, "`base`"),
        ("juge", "Un texte.", {"grille": []}, "`grille`"),
        ("juge", "Un texte.", {"grille": ["poli"]}, "judge=MODEL, or --judge"),
        ("numero", 1, {}, "unknown"),
        ("json", {"a": 1}, {"schema": {"a": "number"}}, "`schema` must be"),
        ("json", {"a": 1}, {"schema": {"properties": {"b": {}}}}, "leaves out the expected key `a`"),
        ("liste", ["RH", 3], {}, "must list the required items"),
        ("liste", ["RH"], {"choix": ["PAIE"]}, "not among `choix`"),
        ("liste", ["RH"], {"interdit": ["rh"]}, "both in `attendu` and in `interdit`"),
        ("liste", ["RH"], {"interdit": [""]}, "`interdit`: give a list"),
    ],
)
def test_a_faulty_question_is_refused(kind, expected, keys, message):
    with pytest.raises(BancError, match=f"Question q1.*{message}"):
        grade({"id": "q1", "type": kind, "attendu": expected, **keys}, "288")


def test_an_answer_on_which_a_pattern_times_out_is_wrong(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_S", 0.05)
    verdict = grade({"type": "regex", "attendu": "^(a|aa)+$"}, "a" * 200 + "!")
    assert (verdict.ok, verdict.doubtful, verdict.reason) == (False, True, "The pattern was not found within 0.05 s.")


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(), st.sampled_from([1, 1, 1, 300]))
def test_any_text_gets_a_verdict_with_a_short_reason(text, repeats):
    for question in ONE_OF_EACH:
        verdict = grade(question, text * repeats)
        assert verdict.format_ok <= verdict.ok <= verdict.found
        assert len(verdict.reason) < 200
        assert "\n" not in verdict.reason


@pytest.mark.parametrize(
    ("expected", "answer", "ok"),
    [
        ("NON", "Non, c'est impossible.", True),
        ("NON", "Non, ce n'est pas le cas.", True),
        ("REFUSÉ", "REFUSÉ : trop cher.", True),
        ("REFUSÉ", "REFUSÉ serait faux.", False),
        ("REFUSÉ", "REFUSÉ : non", False),
    ],
)
def test_a_label_s_reason_does_not_deny_it(expected, answer, ok):
    assert noter({"type": "contient", "attendu": expected}, answer) == ok


def test_grading_loads_nothing_of_calls_runs_or_pandas():
    code = "import banc, sys; assert banc.noter({'type': 'nombre', 'attendu': 288}, '288,00'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"banc.calls", "banc.runs", "banc.questions", "pandas", "jsonschema"}.isdisjoint(loaded)


def test_a_list_that_only_denies_its_items_fails_as_doubtful():
    question = {"type": "liste", "attendu": ["lundi", "mardi"], "question": "Quels jours le dépôt est-il fermé ?"}
    verdict = grade(question, "Il n'ouvre pas le lundi ni le mardi.")
    assert (verdict.ok, verdict.doubtful) == (False, True)


@pytest.mark.parametrize(
    ("expected", "written", "keys", "ok"),
    [
        (1.859, "1.851", {}, False),
        (1.859, "1.86", {}, True),
        (1.859, "1.85", {}, False),
        (1.86, "1.8591", {}, True),
        (2, "2.004", {}, True),
        (2, "2.006", {}, False),
        (1.859, "1.851", {"tolerance": 0.01}, True),
        (75001, '"75001"', {}, True),
        ("75001", "75001", {}, True),
        (73282932000074, '"732 829 320 00074"', {}, True),
        (75001, '"75002"', {}, False),
        (7500, '"7500"', {}, False),
        (75001, '"75001"', {"schema": True}, False),
        ("01000", "1000", {}, False),
    ],
)
def test_numbers_in_an_object(expected, written, keys, ok):
    assert noter({"type": "json", "attendu": {"n": expected}, **keys}, f'{{"n": {written}}}') == ok


@pytest.mark.parametrize("question", ONE_OF_EACH, ids=lambda question: question["type"])
def test_every_rule_tells_an_abstention_from_a_wrong_answer(question):
    verdict = grade(question, "Le document ne le précise pas.")
    assert (verdict.ok, verdict.abstained, verdict.value) == (False, True, None)
    for answer in ("Je ne sais pas exactement, mais elle est de 120 €.", "Paris", ""):
        assert not grade(question, answer).abstained


def test_a_label_or_an_object_is_no_abstention():
    routing = {"type": "contient", "attendu": "RH", "choix": ["RH", "PAIE", "Non précisé"]}
    for answer, picked in (("Non précisé", "Non précisé"), ("PAIE. Le mois n'est pas précisé.", "PAIE")):
        verdict = grade(routing, answer)
        assert (verdict.abstained, verdict.picked) == (False, (picked,))
    assert not grade(ORDER, '{"ville": "non précisé"}').abstained


def test_the_labels_of_a_list_are_spelt_as_in_choix():
    question = as_question(
        {"type": "liste", "attendu": ["rh", ["salaires", "paie"]], "choix": ["Paie", "RH", "Achats"]}
    )
    assert rule_for("liste").labels(question) == ["Paie", "RH"]
    assert grade(question, "ACHATS, salaires\n\nLes RH suivront.").picked == ("Paie", "Achats")


@pytest.mark.parametrize(
    ("kind", "expected", "shown"),
    [("nombre", 1635.92, "1635,92"), ("nombre", 12000, "12\u202f000"), ("date", "2027-03-01", "1er mars 2027")],
)
def test_an_expected_value_is_shown_in_the_reader_s_language(kind, expected, shown):
    question = as_question({"type": kind, "attendu": expected})
    in_french = Language("fr").translated
    assert in_french(rule_for(kind).shown(question)) == shown
    assert shown.replace("\u202f", " ") in in_french(grade(question, "Rien.").reason).replace("\u202f", " ")


def test_a_reason_spells_a_label_as_the_question_does():
    label = {"type": "contient", "attendu": "Sinistre", "choix": ["Sinistre", "Résiliation"]}
    assert grade(label, "résiliation").reason == 'The answer settles on "Résiliation", not "Sinistre".'
    items = {"type": "liste", "attendu": ["vis"], "interdit": ["écrous"]}
    assert grade(items, "vis, écrous").reason == "The answer should not include: écrous."
