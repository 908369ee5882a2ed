import csv

import pandas as pd
import pytest

from banc.errors import BancError, refuse_faults
from banc.questions.check import check_questions
from banc.questions.load import load_questions
from tests.questions.samples import HEADER, TEXT, question, refusal, row, text_file


def csv_file(folder, rows, delimiter=";", encoding="utf-8"):
    with (folder / "q.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return folder / "q.csv"


@pytest.mark.parametrize("delimiter", ";,\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(tmp_path, delimiter, encoding):
    rows = [
        ["sep=;"],
        ["Questions, édition 2026"],
        [],
        ["ID", "Catégorie ", "Commentaire", "Question", "TYPE", "Attendu", ""],
        ["007", "Na", "à revoir", 'Un "cœur" ; 5 €,\r\net après ?', "Nombre", "59,90", ""],
        [""] * 7,
        ["", "", "une note seule", "", "", "", ""],
    ]
    [loaded] = load_questions(csv_file(tmp_path, rows, delimiter, encoding))
    text = 'Un "cœur" ; 5 €,\net après ?'
    assert loaded.as_dict() == question(id="007", categorie="Na", question=text, attendu=59.9)


@pytest.mark.parametrize(
    ("type_", "cell", "attendu"),
    [
        ("nombre", "1 350", 1350),
        ("nombre", "1\u202f350,50 €", 1350.5),
        ("nombre", "1.350,00", 1350),
        ("nombre", "1,350.00", 1350),
        ("nombre", "1'350.5", 1350.5),
        ("nombre", "−0,125", -0.125),
        ("nombre", "2,1250", 2.125),
        ("nombre", "1,5E-03", 0.0015),
        ("date", "03/04/2026", "2026-04-03"),
        ("date", "29.4.2026", "2026-04-29"),
        ("date", "2026-04-29 00:00:00", "2026-04-29"),
        ("contient", "NULL", ["NULL"]),
        ("contient", "PAIE | RH|", ["PAIE", "RH"]),
        ("contient", "PAIE\nRH", ["PAIE", "RH"]),
        ("contient", '["A|B"]', ["A|B"]),
        ("regex", r"[ab]|\d", r"[ab]|\d"),
        ("json", '{"a": "x|y", "b": null}', {"a": "x|y", "b": None}),
    ],
)
def test_cells(tmp_path, type_, cell, attendu):
    assert load_questions(csv_file(tmp_path, [HEADER, row(type_, cell)]))[0].attendu == attendu


@pytest.mark.parametrize(
    ("type_", "cell", "message"),
    [
        ("nombre", "2,125", "2,125 has two readings: write 2,1250 for the decimal number, or 2125"),
        ("nombre", "1.350", "two readings"),
        ("nombre", "5,5 %", "without %"),
        ("nombre", "12 34", "not a number"),
        ("date", "3/4/2026", "day or the month"),
        ("date", "04/29/2026", "cannot be read as a day"),
        ("json", "{“a”: 1}", "curly"),
        ("contient", "1,23457E+13", "spelling is lost"),
        ("contient", "#N/A", "shows the error #N/A"),
    ],
)
def test_doubtful_cells_are_named(tmp_path, type_, cell, message):
    found = refusal(csv_file(tmp_path, [["Titre"], HEADER, row(id_="q\n0"), row(type_, cell)]))
    assert "q1 (row 4): `attendu`: " in found
    assert message in found


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ([*HEADER, "Tolérence"], "did you mean 'tolerance'?"),
        ([*HEADER, "tolérance (%)"], "did you mean 'tolerance'?"),
        ([*HEADER, "Attendu"], "`attendu` is given twice"),
        (HEADER[:-1], "lacks attendu"),
        (list("abcde"), "The columns found are 'a', 'b', 'c', 'd', 'e'."),
    ],
)
def test_bad_headers(tmp_path, header, message):
    assert message in refusal(csv_file(tmp_path, [header, row()]))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("q1,tva,Prix ?,nombre,5,\nq2,tva,Prix ?,nombre,59,90,", "row 3: it has more cells"),
        ("q1,tva,Prix ?,nombre,59,90,", "more cells"),
        ('q1,tva,"Prix ?,nombre,5,\nq2,tva,Prix ?,nombre,6,', "line 2 has a stray quote"),
    ],
)
def test_missing_quotes_never_shift_a_value(tmp_path, lines, message):
    (tmp_path / "q.csv").write_text(f"{','.join(HEADER)},note\n{lines}\n")
    assert message in refusal(tmp_path / "q.csv")


def test_a_dataframe_gives_the_same_questions_as_a_list():
    written = [
        question(id=1, tolerance=0.5),
        question(id=2, type="contient", attendu=["A"], choix=["A", "B"]),
        question(id=3, type="json", attendu={"a": [1]}),
        question(id=4, type="date", attendu=pd.Timestamp("2026-04-29")),
    ]
    frame = pd.DataFrame(written).assign(_auteur="moi")
    assert load_questions(frame) == load_questions(frame.set_index("id")) == load_questions(written)


def test_a_dataframe_is_read_like_a_sheet():
    frame = pd.DataFrame([[1.0, "tva", TEXT, "contient", "A | B"], [None] * 5], columns=HEADER)
    assert [loaded.as_dict() for loaded in load_questions(frame)] == [
        question(id="1", type="contient", attendu=["A", "B"])
    ]


def test_a_column_named_after_a_missing_key_is_refused_and_a_mere_lookalike_is_not(tmp_path):
    assert "did you mean 'document'?" in refusal(csv_file(tmp_path, [[*HEADER, "Documents"], row()]))
    assert (
        len(load_questions(csv_file(tmp_path, [[*HEADER, "Choix du client", "Case", "Question traduite"], row()]))) == 1
    )
    assert len(load_questions(csv_file(tmp_path, [[*HEADER, "Documents"], row()]), type="nombre")) == 1


def test_a_header_fault_comes_with_those_of_the_rows(tmp_path):
    message = refusal(csv_file(tmp_path, [[*HEADER, "tolérence"], row("nombre", "beaucoup")]))
    assert "2 faults" in message and "header: unknown column" in message and "q1 (row 2)" in message


def prices(*rows):
    lines = [f"q{number},c,Prix ?,nombre,{cells}" for number, cells in enumerate(rows)]
    return text_file("q.csv", "\n".join(["id,categorie,question,type,attendu,tolerance", *lines]))


@pytest.mark.parametrize("rows", [["59,90"], ["288,", "1350,50"], ["129,5"], ["420,0.5", "59,90"], ["0.5,", "200,05"]])
def test_a_price_is_not_read_as_a_number_and_its_tolerance(rows):
    assert f"{rows[-1]} may be one number or two cells" in refusal(prices(*rows))


@pytest.mark.parametrize(
    ("rows", "read"),
    [
        (["9,0.5", "129,5"], (129, 5)),
        (["288,1"], (288, 1)),
        (["3,0"], (3, 0)),
        (["59,90.0"], (59, 90)),
        (['"59,90",', "1350,50"], (1350, 50)),
    ],
)
def test_a_plain_tolerance_is_read(rows, read):
    last = load_questions(prices(*rows))[-1]
    assert (last.attendu, last.tolerance) == read


def test_a_text_of_several_lines_is_one_question():
    text = 'Question,Réponse\n"Bonjour,\nmerci, Paul",RH\n"Il coûte 59,90\nCombien ?",60\n"ville,total\nLyon,12",12'
    assert len(load_questions(text_file("q.csv", text))) == 3
    text = 'id,categorie,question,type,attendu\n1,c,"id,date,montant\n1,2026-04-03,12",nombre,12'
    assert load_questions(text_file("q.csv", text))[0].question.endswith("03,12")


@pytest.mark.parametrize(
    "written", ["03/04/26", "3 avril 2026", "3 Apr 2026", "03-avr.-26", "vendredi 3 avril 2026", "April 3, 2026"]
)
def test_ordinary_spellings_of_a_day(tmp_path, written):
    assert load_questions(csv_file(tmp_path, [HEADER, row("date", written)]))[0].attendu == "2026-04-03"
    assert load_questions([question(type="date", attendu=written)])[0].attendu == "2026-04-03"


@pytest.mark.parametrize("written", ["3 jui 2026", "31/04/2026", "12/05/65", "avril 2026"])
def test_what_is_not_one_day_is_refused(written):
    assert "cannot be read as a day" in refusal([question(type="date", attendu=written)])


def test_american_dates_put_the_others_in_doubt(tmp_path):
    doubt = "11/12/2026 may start with the day or the month, since the file also holds 4/29/2026"
    rows = [[*HEADER, "Créé le"], row("date", "11/12/2026", "4/29/2026 10:00")]
    assert doubt in refusal(csv_file(tmp_path, rows))
    assert doubt in refusal([question(id=day, type="date", attendu=day) for day in ("11/12/2026", "4/29/2026")])
    proof = row("date", "29/04/2026", "", id_="q2")
    assert load_questions(csv_file(tmp_path, [*rows, proof]))[0].attendu == "2026-12-11"


def test_reading_stops_at_the_limit():
    assert "more than 100,000 questions" in refusal(text_file("q.csv", "question;attendu\n" + "a;1\n" * 100_001 + '"'))


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
@pytest.mark.parametrize("text", ["très", "reçu", "ça va", "où", "forêt", "hôtel", "coût", "Écart"])
def test_a_mac_or_dos_file_ends_in_advice_to_save_it_again(tmp_path, text, encoding):
    path = csv_file(tmp_path, [["question", "attendu"], [f"{text} ?", 5]], encoding=encoding)
    with pytest.raises(BancError, match="UTF-8"):
        refuse_faults(check_questions(load_questions(path)).faults)


@pytest.mark.parametrize(("text", "encoding"), [("Le chat … noir", "utf-8"), ("Hôtel … Paris–Lyon", "cp1252")])
def test_an_ellipsis_is_no_garbled_accent(tmp_path, text, encoding):
    path = csv_file(tmp_path, [["question", "attendu"], [text, 5]], encoding=encoding)
    assert check_questions(load_questions(path)).faults == []


@pytest.mark.parametrize("title", ["Historique", "Exemples", "Historiques", "Schéma", "Schéma de base"])
@pytest.mark.parametrize("note", ["vu", "créé | revu", "créé le 3 mai\nrevu le 4", "[2025] créé"])
def test_her_notes_are_not_taken_for_a_conversation_or_a_schema(tmp_path, title, note):
    [loaded] = load_questions(csv_file(tmp_path, [[*HEADER, title], row("json", '{"a": 1}', note)]))
    assert (loaded.historique, loaded.schema, loaded.columns) == (None, None, {title: note})


def test_a_column_of_json_lists_is_a_conversation(tmp_path):
    rows = [[*HEADER, "Historique"], row("nombre", 1, '["Bonjour", "Oui ?"]'), row(id_="q2")]
    assert [q.historique for q in load_questions(csv_file(tmp_path, rows))] == [["Bonjour", "Oui ?"], None]
    [loaded] = load_questions(csv_file(tmp_path, [rows[0], row("nombre", 1, "Bonjour | Oui ?")]))
    assert loaded.unused_columns == ("Historique",)


@pytest.mark.parametrize("delimiter", ";,\t")
def test_a_quoted_cell_may_hold_a_table(tmp_path, delimiter):
    text = f"Quel total ?\nJanvier{delimiter}12\nFévrier{delimiter}15"
    rows = [["question", "attendu"], [text, 27], [text[13:], 15]]
    assert [q.question for q in load_questions(csv_file(tmp_path, rows, delimiter))] == [text, text[13:]]


def test_a_line_of_banc_toml_confirms_a_tolerance():
    [loaded] = load_questions(prices("59,90"), tolerance="{{tolerance}}")
    assert (loaded.attendu, loaded.tolerance) == (59, 90)


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_a_repeated_row_of_titles_is_no_question(bom):
    file = text_file("t.csv", f"{bom}Texte;Catégorie\na;RH\n{bom}Texte;Catégorie\nb;PAIE")
    questions = load_questions(file, question="{{choix}} : {{Texte}}", attendu="{{Catégorie}}")
    assert [q.question for q in questions] == ["PAIE, RH : a", "PAIE, RH : b"]


def test_a_file_with_no_titles():
    file = text_file("t.tsv", 'Léa a 3 pommes, puis "une" de plus. Combien ?\t4\nEt Paul, lui ?\t2\n')
    assert 'titles = ["question", "attendu"]' in refusal(file)
    text_file("banc.toml", '[questions.t]\nfile = "t.tsv"\ntitles = ["question", "attendu"]')
    assert [(q.place, q.question[:7], q.attendu) for q in load_questions("t")] == [
        ("row 1", "Léa a 3", 4),
        ("row 2", "Et Paul", 2),
    ]
    assert "more cells than titles" in refusal(text_file("u.tsv", "a\t1\t2"), titles=["question", "attendu"])
    assert "`titles` must list" in refusal(file, titles="question")
