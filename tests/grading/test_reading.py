"""Any number or date, written in any listed way, is read back, and its neighbours are not."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

from banc.grading.grader import grade, noter
from banc.grading.labels import label_key

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
SENTENCES = st.sampled_from(["{}", "**{}**", "Réponse : {}", "C'est {}.", "\\boxed{{{}}}", "```\n{}\n```"])
SEPARATORS = [(group, mark) for group in ("", " ", "\xa0", "\u202f", "\u2009", "'", "’", "\\,") for mark in ",."]
SEPARATORS += [(".", ","), (",", "."), ("\\,", "{,}")]
SMALL = "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize"
TENS = {20: "vingt", 30: "trente", 40: "quarante", 50: "cinquante", 60: "soixante", 80: "quatre-vingt"}


def number(value, **keys):
    return {"type": "nombre", "attendu": value, **keys}


def in_words(value):
    if value <= 16:
        return SMALL.split()[value]
    for size, name in ((1000, "mille"), (100, "cent")):
        if value >= size:
            count, rest = divmod(value, size)
            return " ".join([in_words(count)] * (count > 1) + [name] + [in_words(rest)] * (rest > 0))
    tens = max(ten for ten in (10, *TENS) if ten <= value)
    link = " et " if value - tens in (1, 11) and tens != 80 else "-"
    return TENS.get(tens, "dix") + (link + in_words(value - tens) if value > tens else "")


@seeded
@given(
    st.integers(200, 10**12),
    st.sampled_from(["", "-", "−"]),
    st.sampled_from(SEPARATORS),
    st.sampled_from(["", " €", "€", " %", " euros"]),
    SENTENCES,
)
def test_numbers(cents, sign, separators, unit, sentence):
    value = Decimal(cents) / 100
    digits = f"{value:,.2f}".translate({ord(","): separators[0], ord("."): separators[1]})
    answer, value = sentence.format(sign + digits + unit), -value if sign else value
    assert noter(number(float(value)), answer)
    for neighbour in (value + Decimal("0.01"), value - Decimal("0.01"), -value, value * 10, value * 100):
        assert not noter(number(float(neighbour)), answer)


@seeded
@given(st.integers(0, 120) | st.integers(0, 999_999), SENTENCES)
def test_numbers_in_words(value, sentence):
    answer = sentence.format(in_words(value))
    assert noter(number(value), answer)
    assert not noter(number(value + 1), answer)


@seeded
@given(
    st.dates(date(1990, 1, 1), date(2080, 1, 1)),
    st.sampled_from(
        [("fr", form) for form in ("yyyy-MM-dd", "dd/MM/yyyy", "d/M/yy", "dd.MM.yyyy", "dd-MM-yyyy", "medium", "full")]
        + [("en", form) for form in ("long", "full", "medium", "d MMMM y", "dd-MMM-yyyy")]
    ),
    SENTENCES,
)
def test_dates(day, style, sentence):
    answer = sentence.format(format_date(day, style[1], locale=style[0]))
    assert noter({"type": "date", "attendu": day.isoformat()}, answer)
    for days in (-1, 1, 30, 365):
        assert not noter({"type": "date", "attendu": (day + timedelta(days)).isoformat()}, answer)


WORDS = ["a", "À", "B", "I", "non", "pas", "ou", "peut-être", "L'Oréal", "C++", "R&D", "N/A", "12", "20 %", "faux", "?"]
WORDS += ["Réponse :", "je ne sais pas", "Saint-Malo", "«", "»", "(", ")", "*", "Question :", "œuf", "-", "été", "."]
LABELS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join) | st.text(
    st.characters(categories=["L", "N", "P"]), min_size=1, max_size=8
)
QUESTIONS = st.sampled_from(
    ["", "{}", "Est-ce {} ou non ?", "Lequel n'est pas faux ?\nA. {}\nB. Autre", "Combien, en k€ ?"]
)


@seeded
@given(LABELS.filter(label_key), QUESTIONS, st.booleans())
def test_a_bare_label_passes(label, wording, listed):
    question = {"type": "contient", "attendu": label, "question": wording.format(label)}
    assert noter({**question, "choix": [label, "Autre"]} if listed else question, label)


@seeded
@given(st.integers(-3000, 3000) | st.decimals(-(10**9), 10**9, places=3).map(float), QUESTIONS)
def test_a_bare_number_passes(value, wording):
    for answer in (str(value), str(value).replace(".", ",")):
        assert noter(number(value, question=wording.format(answer)), answer)


@seeded
@given(st.dates(), QUESTIONS)
def test_a_bare_day_passes(day, wording):
    assert noter({"type": "date", "attendu": str(day), "question": wording.format(day)}, str(day))


@seeded
@given(
    st.sampled_from([["A", "B", "C"], ["OUI", "NON", "PEUT-ÊTRE"], ["conforme", "non conforme", "à revoir"]]),
    st.sampled_from(["", "Réponds par {}, {} ou {}.", "Lequel ?\nA. {}\nB. {}\nC. {}", "Ce n'est pas {1} ?"]),
    st.lists(st.sampled_from(["{0}", "{1}", "{2}", "**{1}**", "\n", ",", "mais", "donc", "est", *WORDS]), max_size=9),
)
def test_no_answer_passes_for_two_labels(labels, wording, pieces):
    question = {"type": "contient", "choix": labels, "question": wording.format(*labels)}
    verdicts = [grade({**question, "attendu": label}, " ".join(pieces).format(*labels)) for label in labels]
    assert sum(verdict.ok for verdict in verdicts) <= 1
    assert len({verdict.value for verdict in verdicts}) == 1


@pytest.mark.parametrize(
    ("answer", "value", "doubtful"),
    [("1,350", 1.35, False), ("1,350", 1350, True), ("1.350", 1350, False), ("1.350", 1.35, True)],
)
def test_of_two_readings_only_the_french_one_is_sure(answer, value, doubtful):
    verdict = grade(number(value), answer)
    assert (verdict.ok, verdict.doubtful) == (True, doubtful)


@pytest.mark.parametrize(
    ("question", "answer", "ok"),
    [
        (number(90), "1 350 / 15 = 90", True),
        (number(288), "288,009", True),
        (number(0.55), "5,5 %", False),
        (number(0.055), "0,0554", True),
        (number(0), "0,009", True),
        (number(5), ".5", False),
        (number(2), "deux virgule cinq", False),
        (number(100), "vingt pour cent", False),
        (number(12.5), "12€50", True),
        (number(10, tolerance=0), "10,0", True),
        (number(10, tolerance=0), "10,001", False),
        (number(10, tolerance=1), "11", False),
        (number(12), "12 k€", False),
        (number(12, question="Quel est le budget, en k€ ?"), "12 k€", True),
        (number(12), "Voir l'article 12.", False),
        (number(12, question="Quel article s'applique ?"), "L'article 12.", True),
        (number(12), "Meilleur mois : mars 12", True),
        (number(2), "2. Lille et Metz sont ouverts.", True),
        (number(288), "288 ?", True),
        ({"type": "date", "attendu": "2026-04-03"}, "03/04/2026", True),
        ({"type": "date", "attendu": "2026-03-04"}, "03/04/2026", False),
        ({"type": "contient", "attendu": "aujourd'hui"}, "Aujourd’hui.", True),
        ({"type": "contient", "attendu": "C"}, "C++", False),
        ({"type": "contient", "attendu": "12"}, "12,5", False),
        ({"type": "contient", "attendu": "à revoir"}, "A_REVOIR", True),
        ({"type": "regex", "attendu": "^OUI$"}, "oui", False),
        ({"type": "regex", "attendu": "^OUI$"}, "**OUI**", True),
        ({"type": "regex", "attendu": "^payé$"}, "paye\u0301", True),
    ],
)
def test_awkward_answer(question, answer, ok):
    assert noter(question, answer) == ok
