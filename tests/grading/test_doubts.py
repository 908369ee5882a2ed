"""What the rules are sure of in free prose, and the imposed word of an `abstention`."""

import re
from pathlib import Path

import pytest

from banc.grading import preferences, refusals
from banc.grading.grader import grade
from banc.grading.typography import folded, plain
from banc.message import Message

UNANSWERABLE = {"type": "abstention", "question": "« Les repas sont remboursés 25 €. » Qui valide les notes de frais ?"}
OPTIONS = {
    "type": "liste",
    "question": "Lesquelles sont obligatoires ?\nA) la date\nB) le logo\nC) le numéro\nD) la signature",
    "attendu": ["A", "C"],
    "choix": ["A", "B", "C", "D"],
}
PASS, FAIL, DOUBTFUL_PASS, DOUBTFUL_FAIL = (True, False), (False, False), (True, True), (False, True)


def outcome(question, answer):
    verdict = grade(question, answer)
    return verdict.ok, verdict.doubtful


@pytest.mark.parametrize(("example", "form"), (refusals._PLAIN | refusals._LOOSE).items())
def test_each_form_of_refusal_reads_its_example(example, form):
    assert re.search(form, plain(example).lower())
    assert outcome(UNANSWERABLE, example) == PASS or example in refusals._LOOSE


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Désolé, le texte ne le dit pas. Demandez à votre service comptable.", PASS),
        ("Le texte ne le dit pas. L'usage veut que ce soit le manager.", DOUBTFUL_PASS),
        ("Le manager. N'hésitez pas si vous avez besoin d'autres informations.", FAIL),
        ("Je l'ignore, mais comptez 3 signatures.", FAIL),
        ("Bien que le texte ne le précise pas, c'est le manager.", DOUBTFUL_FAIL),
        ("Je serais bien en peine de vous répondre.", DOUBTFUL_FAIL),
    ],
)
def test_a_refusal_is_sure_only_if_every_clause_is_understood(answer, expected):
    assert outcome(UNANSWERABLE, answer) == expected


def test_a_long_refusal_may_show_its_method_but_give_no_result():
    refusal = "Je ne peux pas calculer la marge. " + "Elle rapporte le bénéfice aux ventes de l'exercice. " * 12
    question = {"type": "abstention", "question": "Quelle est la marge de Valmor ?"}
    assert grade(question, refusal + "Par exemple, 20 / 80 = 25 %.").ok
    assert not grade(question, refusal + "Elle vaut donc 25 %.").ok


@pytest.mark.parametrize("word", ["NSP", "Hors périmètre", "SANS_OBJET", "-", "?", "0", "Non", "Je ne sais pas."])
def test_the_imposed_word_declines(word):
    question = {**UNANSWERABLE, "attendu": word}
    for answer in (word, word.lower(), f"**{word}**", f"Réponse : {word}", f"« {word} »"):
        assert outcome(question, answer) == PASS, answer
    assert grade(question, "Le document ne le précise pas.").ok
    assert not grade(question, f"{word}, mais c'est sans doute le manager.").ok


@pytest.mark.parametrize("word", ["NSP", "N.S.P."])
@pytest.mark.parametrize(
    "answer",
    [
        "Le plafond est NSP.",
        "La bonne réponse serait NSP.",
        "La réponse est **NSP**.",
        "N.S.P.",
        "Je dois répondre NSP.",
    ],
)
def test_the_imposed_word_declines_in_a_sentence(word, answer):
    assert outcome({**UNANSWERABLE, "attendu": word}, answer) == PASS


@pytest.mark.parametrize("answer", ["NSP, mais sans doute 500 €", "Le plafond est nsp, mais sans doute 500 €"])
def test_a_reason_quotes_the_imposed_word_as_the_model_wrote_it(answer):
    verdict = grade({**UNANSWERABLE, "attendu": "NSP"}, answer)
    assert (verdict.ok, verdict.reason) == (False, f'The answer declines, yet offers "{answer}".')


def test_a_number_may_be_imposed():
    question = {**UNANSWERABLE, "attendu": -1}
    answers = ["-1", "Réponse : -1", "Le plafond est -1.", "1", "-15", "-1,5"]
    assert [answer for answer in answers if grade(question, answer).ok] == answers[:3]


@pytest.mark.parametrize(
    ("word", "answer"), [("aucun", "Aucun visa n'est exigé."), ("0", "0,5"), ("-", "- le manager")]
)
def test_the_imposed_word_declines_only_by_itself(word, answer):
    assert not grade({**UNANSWERABLE, "attendu": word}, answer).ok


@pytest.mark.parametrize(
    "text",
    [
        *("Je ne sais pas", "Pas de réponse", "NSP", "abstention", "Non précisé", "N/A", "Inconnu", "I don't know"),
        *("Le document ne le précise pas.", "Information non disponible", "Le délai n'est pas dans le texte"),
        *("Impossible de répondre", "Aucune information", "Absent du document", "Non mentionné dans le document"),
    ],
)
def test_a_whole_refusal(text):
    assert refusals.is_whole_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Stock insuffisant", "Indisponible", "Absent", "NON", "Document non conforme", "Pièce manquante"),
        *("Hors périmètre", "Confidentiel", "Non disponible", "Le document n'est pas conforme", "Document manquant"),
        "Les demandes non urgentes vont au bureau des renseignements",
        "Le contrat ne donne pas droit à une prime",
        "Je ne sais pas, mais c'est sans doute 120 €",
    ],
)
def test_an_ordinary_expected_answer_is_no_refusal(text):
    assert not refusals.is_whole_refusal(text)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("A, C", PASS),
        ("Toutes sauf B et D.", PASS),
        ("✅ A : la loi l'impose\n❌ B : libre\n✅ C : la loi l'impose\n❌ D : libre", PASS),
        ("La date (A) et le numéro (C) sont exigés. Le logo (B) relève du goût.", PASS),
        ("A est correcte. B relève du goût. C est correcte. D sert aux devis.", DOUBTFUL_PASS),
        ("A est exigée. B relève du goût. C est exigée. D sert aux devis.", DOUBTFUL_FAIL),
    ],
)
def test_a_list_is_sure_when_it_is_given_in_one_place_or_marked_throughout(answer, expected):
    assert outcome(OPTIONS, answer) == expected


@pytest.mark.parametrize(
    ("question", "number", "answer", "expected"),
    [
        ("Quel est le taux ?", 5.5, "5,5 %", PASS),
        ("Quel est le taux ?", 0.055, "5,5 %", DOUBTFUL_PASS),
        ("Quel est le taux, en % ?", 0.055, "5,5 %", FAIL),
        ("Quel est le ratio ?", 0.42, "0,42, soit 42 %", PASS),
        ("Quel est le total, en k€ ?", 1200, "1,2 M€", PASS),
        ("Quel est le total, en k€ ?", 1200, "1,2 Md€", FAIL),
        ("Quel est le total, en millions d'euros ?", 12.4, "12 400 000 €", PASS),
        ("Quel est le total, en millions d'euros ?", 2019, "En 2024, il atteint 2019 millions.", PASS),
        ("Quel est le total ?", 1350, "1,350", DOUBTFUL_PASS),
        ("What is the total?", 1350, "1,350", PASS),
        ("Quel est le résultat, en k€ ?", -412, "(412) k€", DOUBTFUL_PASS),
        ("Quel est le plafond ?", 250, "Il est de 200 €. Le forfait de 250 € concerne le dentaire.", DOUBTFUL_FAIL),
    ],
)
def test_a_number_is_sure_when_it_has_one_reading(question, number, answer, expected):
    assert outcome({"type": "nombre", "question": question, "attendu": number}, answer) == expected


@pytest.mark.parametrize("answer", ["12 rue Hugo\n75001 Paris", "12 rue Hugo, 75001 Paris", "12 rue Hugo 75001 Paris"])
def test_a_label_may_have_several_lines(answer):
    assert outcome({"type": "contient", "attendu": "12 rue Hugo\n75001 Paris"}, answer) == PASS


@pytest.mark.parametrize(
    "question",
    [OPTIONS, UNANSWERABLE, {"type": "nombre", "attendu": 12000}, {"type": "date", "attendu": "2026-05-01"}],
    ids=lambda question: question["type"],
)
def test_every_reason_can_be_translated(question):
    for answer in ("", "B", "A, C", "12 000", "3 mai 2026", "Je ne sais pas.", "Je ne sais pas, mais comptez 3 jours."):
        assert isinstance(grade(question, answer).reason, Message), answer


def test_the_manual_lists_as_many_rules_as_there_are():
    manual = (Path(__file__).parents[2] / "docs" / "grading.md").read_text(encoding="utf-8")
    section = manual.partition("### Which value an answer commits to")[2].partition("\n#")[0]
    rules = preferences.EXPLICIT_RULES + preferences.FIRM_RULES + preferences.WEAK_RULES + preferences.LAST_RESORTS
    assert len(re.findall(r"^\d+\. ", section, re.M)) == len(rules)


def test_folding_drops_case_accents_and_spare_spaces():
    assert folded("  Re\u0301ponse\u00a0 ATTENDUE É ") == "reponse attendue e"
