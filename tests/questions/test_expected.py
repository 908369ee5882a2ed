"""Expected answers as exports and public evaluation sets write them."""

import json

import pandas as pd
import pytest

from banc.grading.grader import grade, noter
from banc.questions.check import check_questions
from banc.questions.load import load_questions
from tests.questions.samples import refusal, text_file, xlsx_file

ADDRESS = "12 rue des Lilas\n37000 Tours"
CRITERIA = ["Reste courtoise."]


def csv(*lines):
    return text_file("t.csv", "\n".join(lines))


def jsonl(*records):
    return text_file("t.jsonl", "\n".join(map(json.dumps, records)))


def expected(source, **keys):
    return [question.attendu for question in load_questions(source, **keys)]


@pytest.mark.parametrize("write", [jsonl, lambda *records: list(records), lambda *records: pd.DataFrame(records)])
def test_a_hole_reaches_a_field_inside_another(write):
    cases = [("Ma prime", "PAIE"), ("Mon congé", "RH")]
    source = write(*({"item": {"texte": text, "note": {"label": label}, "zone": "Nord"}} for text, label in cases))
    first, second = load_questions(source, question="{{choix}} : {{ item.Texte }}", attendu="{{item.note.label}}")
    assert (first.question, first.attendu, first.quoted) == ("PAIE, RH : Ma prime", ["PAIE"], ("Ma prime",))
    assert first.without_answer().columns == {"item.texte": "Ma prime", "item.zone": "Nord"}
    assert first.id != second.id and first.unused_columns == ("item.zone",)
    assert "are 'item.texte', 'item.note', 'item.zone'." in refusal(source, question="{{item.text}}", attendu="x")


def test_a_field_may_be_an_object_or_be_absent_and_a_title_may_hold_a_dot():
    source = jsonl({"item": {"q": "a", "bon": {"n": 1}}}, {"item": {"q": "b"}}, {"item": None})
    [loaded] = load_questions(source, question="{{item.q}}", attendu="{{item.bon}}")
    assert (loaded.attendu, loaded.left_out) == ({"n": 1}, ("line 2",))
    assert load_questions([{"a.b": "plat", "a": {"b": "x"}}], question="{{a.b}}", attendu="x")[0].question == "plat"


def test_in_json_a_text_is_one_text():
    address, bars = questions = load_questions(
        jsonl(*({"input": "Où ?", "ideal": each} for each in (ADDRESS, "a | b")))
    )
    assert (address.attendu, bars.attendu) == ([ADDRESS], ["a | b"])
    assert noter(address, ADDRESS) and noter(address, "12 rue des Lilas, 37000 Tours")
    assert not noter(address, "3 avenue Foch\n37000 Tours")
    assert any("write synonyms as a list" in advice for advice in check_questions(questions).advice)
    assert expected(jsonl({"input": "Qui ?", "ideal": "RH, PAIE"}), type="liste") == [["RH", "PAIE"]]


def test_the_lines_of_a_cell_are_synonyms_and_an_address_is_refused():
    assert expected(csv("question;attendu", 'Délai ?;"30 jours\nun mois"')) == [["30 jours", "un mois"]]
    file = csv("question;attendu", f'Où ?;"{ADDRESS}"')
    assert 'type = "liste"' in refusal(file)
    assert expected(file, type="liste") == [ADDRESS.splitlines()]


@pytest.mark.parametrize(
    "town",
    [
        *("17000 La Rochelle", "72000 Le Mans", "F-75011 Paris", "75 011 Paris", "1003 Lausanne", "1000 Bruxelles"),
        *("95290 L'Isle-Adam", "76260 Eu", "91000 Évry", "17000 la rochelle"),
    ],
)
def test_an_address_is_refused_whatever_its_town(town):
    assert "holds an address" in refusal(pd.DataFrame({"question": ["Où ?"], "attendu": [f"1 quai Duperré\n{town}"]}))


@pytest.mark.parametrize("cell", ["douze mille euros\n12 000 EUR", "2 km\n2000 mètres", "T1 2024\n2024 T1"])
def test_a_line_that_starts_with_a_number_may_be_a_synonym(cell):
    assert expected(pd.DataFrame({"question": ["Combien ?"], "attendu": [cell]})) == [cell.splitlines()]


def test_a_number_may_be_the_imposed_word(tmp_path):
    frame = pd.DataFrame({"question": ["Quel plafond ?"], "attendu": [-1]})
    for source in (frame, frame.astype({"attendu": float}), xlsx_file(tmp_path, [list(frame), ["Plafond ?", -1]])):
        [loaded] = load_questions(source, type="abstention")
        assert loaded.attendu == "-1" and noter(loaded, "-1")


@pytest.mark.parametrize(("offer", "type_"), [("Oui, Non ou N/A", "contient"), ("Oui ou Non", "abstention")])
def test_a_refusal_that_the_prompt_offers_among_the_labels_is_a_label(offer, type_):
    frame = pd.DataFrame({"Texte": ["a", "b", "c"], "attendu": ["Oui", "Non", "N/A"]})
    assert load_questions(frame, question=f"Réponds par {offer}. {{{{Texte}}}}")[2].type == type_


def test_items_lose_numbers_that_end_in_a_hyphen():
    frame = pd.DataFrame({"question": ["a", "b"], "attendu": ["1- RH\n2- PAIE", "1-2 jours"]})
    assert expected(frame, type="liste") == [["RH", "PAIE"], ["1-2 jours"]]


@pytest.mark.parametrize("cells", [(True, False), ("True", "False"), ("VRAI", "FAUX")])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"question": "Urgent ? Réponds par OUI ou NON. {{Texte}}"}, [["OUI"], ["NON"]]),
        ({"question": "Urgent? Yes or no. {{Texte}}"}, [["YES"], ["NO"]]),
        ({"question": "{{choix}} : {{Texte}}", "choix": ["Oui", "Non"]}, [["OUI"], ["NON"]]),
        ({"question": {"a": "Oui ou non ? {{Texte}}", "b": "Yes/no {{Texte}}"}}, [["OUI", "YES"], ["NON", "NO"]] * 2),
    ],
)
def test_true_and_false_are_the_words_that_the_prompt_offers(cells, keys, words):
    frame = pd.DataFrame({"Texte": ["Un faux billet, un vrai souci", "Rien"], "attendu": cells})
    assert expected(frame, **keys) == words


def test_true_and_false_stay_when_the_prompt_offers_them_or_nothing():
    file = csv("Texte;attendu", "Oui et non;True", "b;False")
    for question, advice_count in (("True or false? {{Texte}}", 0), ("{{choix}} : {{Texte}}", 0), ("? {{Texte}}", 1)):
        questions = load_questions(file, question=question)
        assert [q.attendu for q in questions] == [["True"], ["False"]]
        assert len(check_questions(questions).advice) == advice_count
    assert expected(csv("question;attendu", "Payée, oui ou non ?;True")) == [["OUI"]]
    [advice] = check_questions(load_questions(csv("question;attendu", "Payée, oui ou non ?;1"))).advice
    assert "a number is expected" in advice


@pytest.mark.parametrize(
    "cell",
    ['"1. RH\n2. Eau, gaz"', "1) RH | 2) Eau, gaz", "1. RH, 2. Eau, gaz", "1. RH 2. Eau, gaz", '"- RH\n- Eau, gaz"'],
)
def test_the_items_of_a_list_lose_their_numbers_and_bullets(cell):
    assert expected(csv("question;attendu", f"a;{cell}", "b;1. RH"), type="liste") == [["RH", "Eau, gaz"], ["RH"]]


def test_numbers_that_belong_to_the_labels_stay():
    assert expected(csv("question;attendu", "a;1. RH | 2. PAIE", "b;2. PAIE"), type="liste")[0] == ["1. RH", "2. PAIE"]
    labels = ["1. RH", "2. PAIE"]
    assert expected(csv("question;attendu", "a;1. RH | 2. PAIE"), type="liste", choix=labels) == [labels]


@pytest.mark.parametrize(
    ("cell", "type_", "attendu"),
    [
        ("contains-all:Matériel", "liste", ["Matériel"]),
        ("icontains-all: RH, PAIE", "liste", ["RH", "PAIE"]),
        ("contains-any:oui,ok", "contient", ["oui", "ok"]),
        ("equals: a | b", "contient", ["a | b"]),
        (r"regex:^F-\d+$", "regex", r"^F-\d+$"),
        ("Motif: retard", "contient", ["Motif: retard"]),
    ],
)
def test_an_assertion_of_promptfoo_is_read(cell, type_, attendu):
    [loaded] = load_questions(csv("question;__expected", f"Quoi ?;{cell}"), attendu="{{__expected}}")
    assert (loaded.type, loaded.attendu) == (type_, attendu)


@pytest.mark.parametrize("cell", ["llm-rubric: poli", "not-contains:RH", "similar(0.8):Bonjour", "is-json"])
def test_an_assertion_that_no_rule_applies_is_refused(cell):
    file = csv("question;__expected", f"Quoi ?;{cell}")
    assert "assertion of promptfoo" in refusal(file, attendu="{{__expected}}")
    assert load_questions(file, type="juge", grille="{{__expected}}")[0].grille == [cell]


def test_all_of_several_words_is_not_read_as_any_of_them():
    assert 'type = "liste"' in refusal(csv("question;attendu", "Quoi ?;contains-all:RH,PAIE"), type="contient")


@pytest.mark.parametrize(
    ("cell", "keys", "numero"),
    [
        ("1042", {"question": 'Donne "numero" (texte) et "ttc" (nombre).'}, "1042"),
        ("1042", {"question": "Donne numéro : chaîne, ttc : nombre."}, "1042"),
        ("1042", {"question": 'Donne "numero" (nombre) et "ttc".'}, 1042),
        ("1042", {"question": 'Donne "numero" et "ttc".'}, 1042),
        ("1042", {"question": "?", "schema": {"properties": {"numero": {"type": "string"}, "ttc": {}}}}, "1042"),
        ("10425", {"question": 'Donne "numero" (texte).', "schema": True}, "10425"),
    ],
)
def test_digits_are_a_text_when_the_prompt_or_the_schema_says_so(cell, keys, numero):
    [loaded] = load_questions(csv("attendu.numero;attendu.ttc", f"{cell};420,00"), **keys)
    assert loaded.attendu == {"numero": numero, "ttc": 420}


def test_the_prompt_settles_the_cells_of_a_workbook_too(tmp_path):
    path = xlsx_file(
        tmp_path, [["question", "attendu.numero", "attendu.n"], ['"numero" (texte), "n" (entier)', 1042, "3"]]
    )
    assert expected(path) == [{"numero": "1042", "n": 3}]


def test_an_object_that_contradicts_its_prompt_is_a_fault():
    rows = [{"question": 'Donne "numero" (texte).', "attendu": {"numero": number}} for number in (1042, 10425)]
    [fault] = check_questions(load_questions(rows)).faults
    assert fault.endswith("change one: item 1 (numero).")


def test_a_judge_with_criteria_needs_no_reference():
    whole = {"id": "a", "categorie": "c", "question": "Relance.", "type": "juge", "grille": CRITERIA}
    for source, keys in (
        ([whole], {}),
        ([whole, whole | {"id": "b", "attendu": "Merci."}], {}),
        (csv("question;grille", "Relance.;Reste courtoise."), {}),
        (pd.DataFrame({"Texte": ["a"]}), {"question": "{{Texte}}", "grille": CRITERIA}),
    ):
        questions = load_questions(source, **keys)
        assert (questions[0].type, questions[0].attendu, questions[0].grille) == ("juge", None, CRITERIA)
        assert "Expected: • Reste courtoise." in str(check_questions(questions))
    assert "or criteria in `grille`" in refusal([whole | {"attendu": None, "grille": None}])
    assert "criteria in `grille`" in refusal([{"question": "Relance."}], type="juge")


@pytest.mark.parametrize("title", ["output", "Label", "solution"])
def test_a_vague_title_gives_no_reference_unless_she_names_it(title):
    frame = pd.DataFrame({"question": ["Relance."], title: [1]})
    for source, keys in ((frame, {"grille": CRITERIA}), (frame.assign(grille=CRITERIA), {})):
        [loaded] = load_questions(source, **keys)
        assert (loaded.type, loaded.attendu, loaded.columns) == ("juge", None, {title: 1})
    assert f'attendu = "{{{{{title}}}}}"' in refusal(frame, type="juge")
    assert expected(frame, type="juge", attendu=f"{{{{{title}}}}}") == ["1"]


def test_a_vague_title_still_answers_the_other_rows():
    assert expected(csv("question;label;grille", "Qui ?;RH;", "Relance.;RH;Polie")) == [["RH"], None]


@pytest.mark.parametrize(
    ("cell", "type_"),
    [
        *((cell, "abstention") for cell in ("NSP", "Pas de réponse", "abstention")),
        ("Les demandes non urgentes vont au bureau des renseignements", "contient"),
        ("Hors périmètre", "contient"),
    ],
)
def test_only_a_whole_refusal_selects_abstention(cell, type_):
    file = csv("question;attendu", "Combien ?;5", f"Et demain ?;{cell}")
    questions = load_questions(file)
    assert questions[1].type == type_
    advice = " ".join(check_questions(questions).advice)
    assert ('"abstention"' in advice) == (cell == "Hors périmètre")
    labelled = load_questions(file, choix=["5", cell])
    assert labelled[1].type == "contient" and '"abstention"' not in " ".join(check_questions(labelled).advice)


def test_a_column_ordre_is_the_key_only_when_it_holds_booleans():
    text = 'question;attendu;Ordre\na;{"x": [1, 2]};%s'
    [key], [hers] = (load_questions(csv(text % cell)) for cell in ("FAUX", "12"))
    assert (key.ordre, key.columns, hers.ordre, hers.columns) == (False, {}, None, {"Ordre": "12"})
    assert grade(key, '{"x": [2, 1]}').ok
    assert load_questions(csv(text % "12"), ordre=False)[0].ordre is False
