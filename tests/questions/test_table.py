import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from banc.errors import BancError
from banc.grading.grader import noter
from banc.project import find_project
from banc.questions.check import check_questions
from banc.questions.load import load_questions, reload_questions
from tests.questions.samples import (
    HEADER,
    refusal,
    row,
    text_file,
    write_manual_files,
    xlsx_file,
)

KEYS = {"question": "Parmi {{choix}} : {{Texte}}", "attendu": "{{Catégorie}}"}


def tickets(*rows, header="Texte;Catégorie", **keys):
    return load_questions(text_file("t.csv", "\n".join([header, *rows])), **KEYS | keys)


def test_the_tables_of_the_manual():
    write_manual_files("tables.md")
    text_file("requetes.csv", "Demande;Requête\nQui sont nos clients ?;SELECT nom FROM client")
    with closing(sqlite3.connect("assur.db")) as database:
        database.executescript(SCRIPT)
    text_file("evals.jsonl", '{"item": {"texte": "Ma prime manque.", "service": "PAIE"}}')
    loaded = {name: load_questions(name) for name in ("tickets", "faq.csv", "requetes", "appels", "evals")}
    assert [check_questions(questions).faults for questions in loaded.values()] == [[]] * 5
    first = loaded["tickets"][0]
    assert first.question.startswith("Classe ce ticket parmi ACHATS, PAIE, RH. Réponds par un seul mot.\n\nMa prime")
    assert (first.type, first.attendu, first.choix) == ("contient", ["PAIE"], ["ACHATS", "PAIE", "RH"])
    assert (first.categorie, first.prompt, first.id_stated) == ("général", None, False)
    assert (first.table, first.source.name) == ("tickets", "tickets.csv")
    assert [(q.type, q.attendu) for q in loaded["faq.csv"]] == [
        ("nombre", 288),
        ("date", "2026-06-15"),
        ("abstention", "Je ne sais pas"),
    ]
    assert loaded["requetes"][0].question.startswith("CREATE TABLE client(nom TEXT);\n\nÉcris")
    assert loaded["appels"][2].attendu == {"nom": None}
    assert loaded["appels"][0].outils[0]["function"]["name"] == "suivre_commande"


def test_the_invoices_of_the_manual():
    write_manual_files("documents.md")
    pdf, word = questions = load_questions("factures-schema")
    assert word.attendu == {"numero": "F-102", "date": "2026-04-29", "ttc": 120.45}
    assert (pdf.document_text, word.document_text) == (
        "Papeterie Plumelune\nTotal TTC : 420,00 €",
        "Total TTC : 120,45 €",
    )
    assert pdf.schema["properties"]["ttc"] == {"type": "number"}
    assert check_questions(questions).faults == []
    assert [q.schema for q in load_questions("factures")] == [None] * 2


def test_each_wording_asks_the_same_cases():
    questions = tickets("a;X", "b;Y", question={"court": "{{Texte}}", "poli": "Merci : {{Texte}}"})
    assert [(q.prompt, q.id) for q in questions] == [
        (p, q.id) for p in ("court", "poli") for q in tickets("a;X", "b;Y")
    ]
    assert load_questions(questions) == questions


def test_a_conversation_is_filled_from_the_row():
    [first] = tickets("a;X;b;c", header="Texte;Catégorie;Avant;Après", historique=["{{Avant}}", "Voici {{Après}}"])
    assert first.historique == ["b", "Voici c"]


def test_ids_survive_sorting_inserting_and_correcting():
    before = tickets("a;X", "b;Y", "b;X", "b;X")
    assert len({q.id for q in before}) == 4
    after = tickets("b;X", "c;Y", "b;X", "b;Y", "a;X")
    assert {(q.id, q.question, *q.attendu) for q in before} < {(q.id, q.question, *q.attendu) for q in after}
    corrected = tickets("a;Y;vu", "b;X;", header="Texte;Catégorie;Note", question="Autre : {{texte}}")
    assert corrected[0].id == before[0].id


def test_holes_are_filled_in_one_pass_and_single_braces_stay():
    [first, _] = tickets("{{Catégorie}} \\1;X", "b;Y", question='{"a": {"b": {{ Texte }}}} {Texte}')
    assert first.question == '{"a": {"b": {{Catégorie}} \\1}} {Texte}'
    assert first.choix is None


def test_a_question_knows_the_cells_that_fill_its_wording():
    wordings = {"a": "{{choix}} : {{Objet}}, {{Texte}}, {{Objet}}", "b": "{{Texte}}"}
    questions = tickets("Prime;X;Mars", header="Texte;Catégorie;Objet", question=wordings)
    assert [q.quoted for q in questions] == [("Mars", "Prime"), ("Prime",)]


def test_choices():
    assert tickets("a;Été", "b;paie", "c;PAIE", "d;PAIE", "e;Eau, gaz")[0].question == "Parmi Eau, gaz ; Été ; PAIE : a"
    assert [(q.type, q.choix) for q in tickets("a;1", "b;2")] == [("contient", ["1", "2"])] * 2
    [given] = tickets("a;X", choix=["Z", "X"])
    assert given.question == "Parmi Z, X : a"
    assert tickets("a;X;X|W", header="Texte;Catégorie;choix")[0].question == "Parmi X, W : a"
    assert tickets("a;X|Y", "b;Z", type="liste")[0].choix == ["X", "Y", "Z"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"question": "{{Text}}"}, "{{Text}} names no column"),
        ({"question": "{{Text}}"}, "The columns found are 'Texte', 'Catégorie'."),
        ({"question": "Classe {Texte}"}, "would be the same for every row"),
        ({"question": {"a": 1}}, "named wordings"),
        ({"atendu": "x"}, "did you mean 'attendu'?"),
        ({"attendu": None}, "lacks attendu"),
        ({}, "- row 3: `question`: {{Texte}} is empty"),
        ({"question": {"a": "{{Texte}} ?", "b": "{{Texte}} !"}}, "has 1 fault"),
    ],
)
def test_faults_of_a_table(keys, message):
    file = text_file("t.csv", "Texte;Catégorie\nBonjour, je, vous, écris;X\n;Y\nc;\n")
    assert message in refusal(file, **KEYS | keys)


def test_a_table_of_banc_toml_is_checked_and_named():
    text_file("banc.toml", '[questions.a]\nquestion = "x"\n[questions.b]\nfile = "absent.csv"')
    assert 'file = "tickets.xlsx"' in refusal("a")
    assert refusal("b").startswith("absent.csv (the table `b` of banc.toml): no such file")


def test_a_type_that_the_project_lacks_only_opens_a_run():
    path = Path(text_file("t.csv", "question;attendu;type\nQuel compte ?;FR76;iban"))
    assert "'iban' is unknown" in refusal(path)
    assert reload_questions(find_project(), path.resolve(), None)[0].type == "iban"


def test_her_columns_are_kept_and_those_that_answer_are_hidden():
    [first] = tickets("a;X;Nord;secret", header="Texte;Catégorie;Région;_note", categorie="{{Catégorie}}")
    assert first.columns == {"Texte": "a", "Catégorie": "X", "Région": "Nord"}
    seen = first.without_answer()
    assert (seen.attendu, seen.categorie, seen.columns) == (None, "", {"Texte": "a", "Région": "Nord"})


def test_a_column_in_a_hole_is_not_a_key_too():
    [first] = tickets("a;X;panne", header="Historique;Catégorie;Type", question="{{Type}} {{Historique}}")
    assert (first.question, first.type, first.historique) == ("panne a", "contient", None)


def test_a_column_named_as_a_key_of_another_type_is_her_own(tmp_path):
    [loaded] = load_questions(xlsx_file(tmp_path, [[*HEADER, "Outils"], row("nombre", 1, "Excel")]))
    assert (loaded.outils, loaded.columns) == (None, {"Outils": "Excel"})


@pytest.mark.parametrize(
    ("cell", "type_", "attendu"),
    [
        ("1 350,50 €", "nombre", 1350.5),
        ("0,5", "nombre", 0.5),
        ("01200", "contient", ["01200"]),
        ("12E3", "contient", ["12E3"]),
        ("+33 612", "contient", ["+33 612"]),
        ("3 avril 2026", "date", "2026-04-03"),
        ("3 lots 2026", "contient", ["3 lots 2026"]),
        ('{"a": 1}', "json", {"a": 1}),
        ("oui | ok", "contient", ["oui", "ok"]),
    ],
)
def test_the_type_follows_from_the_expected_answer(cell, type_, attendu):
    [loaded] = load_questions(text_file("t.csv", f"input;Expected_Answer\nQuoi ?;{cell}"))
    assert (loaded.type, loaded.attendu) == (type_, attendu)


def test_a_column_left_empty_is_inferred_but_not_an_empty_cell():
    text = "id;categorie;question;type;attendu\n;;Combien ?;;5"
    assert load_questions(text_file("t.csv", text))[0].type == "nombre"
    assert "row 2: `type` is missing" in refusal(text_file("t.csv", f"{text}\n;;Qui ?;contient;RH"))


@pytest.mark.parametrize("text", ["", "Texte;Catégorie"])
def test_an_empty_table(text):
    assert "holds no question" in refusal(text_file("t.csv", text), **KEYS)


def test_a_key_selects_its_type():
    assert load_questions([{"question": "?", "attendu": "SELECT 1", "base": "CREATE TABLE t(a)"}])[0].type == "sql"
    assert load_questions([{"question": "?", "attendu": "Oui.", "grille": ["Poli"]}])[0].type == "juge"


def test_the_most_explicit_title_wins_and_a_tie_is_refused():
    [loaded] = load_questions(text_file("t.csv", "Question;Réponse;Réponse attendue\n?;faux;juste"))
    assert loaded.attendu == ["juste"]
    assert "given twice, by 'instruction', 'input'" in refusal([{"instruction": "a", "input": "b", "output": "c"}])


def test_json_lines_and_a_list_under_a_key():
    records = [{"input": "2+2 ?", "target": "4", "niveau": 1}, {"input": "Où ?", "target": ["Tours"], "niveau": 2}]
    lines = "".join(f"{json.dumps(record)}\r\n" for record in records)
    expected = load_questions(pd.DataFrame(records))
    assert [(q.attendu, q.columns) for q in expected] == [(4, {"niveau": 1}), (["Tours"], {"niveau": 2})]
    for name, text in (("a.jsonl", lines), ("b.json", lines), ("c.json", json.dumps({"v": [1], "examples": records}))):
        assert load_questions(text_file(name, text)) == expected
    assert "at line 4" in refusal(text_file("a.jsonl", f"{lines}\n{{"))
    assert "did you mean 'tolerance'?" in refusal([records[0] | {"tolerence": 1}])


def test_the_fields_of_an_expected_object():
    text = "question;attendu.ttc;attendu.cp;attendu.client.Nom;\na;1 350,50;75001;Plumelune;\nb;;01200;7;"
    assert [q.attendu for q in load_questions(text_file("t.csv", text))] == [
        {"ttc": 1350.5, "cp": "75001", "client": {"Nom": "Plumelune"}},
        {"ttc": None, "cp": "01200", "client": {"Nom": "7"}},
    ]
    assert "row 2: `attendu`: 1,350 has two readings" in refusal(text_file("t.csv", "question;attendu.ttc\na;1,350"))
    assert "another column gives too" in refusal(text_file("t.csv", "question;attendu.a;attendu.a.b\na;1;2"))


def test_the_fields_of_a_workbook_keep_their_types(tmp_path):
    rows = [
        ["question", *(f"attendu.{name}" for name in ("ttc", "code", "numero", "date", "paye", "ht"))],
        ["a", 59.9, "75001", 12, datetime(2026, 4, 29), True, "12,50"],
        ["b", "60", "13001", "F-1", None, False, "13"],
    ]
    first, second = load_questions(xlsx_file(tmp_path, rows))
    assert list(first.attendu.values()) == [59.9, "75001", "12", "2026-04-29", True, 12.5]
    assert list(second.attendu.values()) == [60, "13001", "F-1", None, False, 13]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1350.5, '#,##0.00\\ "€"', "1350,50 €"),
        (-12.125, "#,##0.00\\ [$€-40C];[Red]-#,##0.00", "-12,13 €"),
        (0.055, "0.0%", "5,5%"),
        (12000, '#,##0," k€"', "12 k€"),
        (1200, "00000", "01200"),
        (12.5, "0.###", "12,5"),
        (1200, "#,##0.##", "1200"),
        (500, '[>=1000000]0.0,," M";[>=1000]0," k";0', "500"),
        (0.1 + 0.2, "General", "0,3"),
        (datetime(2026, 4, 3), "mm-dd-yy", "03/04/2026"),
    ],
)
def test_a_cell_enters_a_text_as_it_is_shown(tmp_path, value, number_format, text):
    path = xlsx_file(tmp_path, [["x", "y"], [value, 1]], lambda s: setattr(s["A2"], "number_format", number_format))
    assert load_questions(path, question="<{{x}}>", attendu="{{y}}")[0].question == f"<{text}>"


def test_a_derived_schema_is_strict_and_tells_no_answer():
    objects = [
        {"b": 1, "a": "secret", "lignes": [{"q": 2.5}]},
        {"b": None, "a": "x", "lignes": []},
        {"a": "y", "c": True},
    ]
    records = [{"question": f"q{n}", "attendu": each} for n, each in enumerate(objects)]
    schemas = {json.dumps(q.schema) for rows in (records, records[::-1]) for q in load_questions(rows, schema=True)}
    line = {"type": "object", "properties": {"q": {"type": "number"}}, "required": ["q"], "additionalProperties": False}
    assert [json.loads(schema) for schema in schemas] == [
        {
            "type": "object",
            "properties": {
                "b": {"type": ["number", "null"]},
                "a": {"type": "string"},
                "lignes": {"type": ["array", "null"], "items": line},
                "c": {"type": ["boolean", "null"]},
            },
            "required": ["b", "a", "lignes", "c"],
            "additionalProperties": False,
        }
    ]


def test_unused_columns_are_listed_and_one_that_names_files_is_refused():
    file = text_file("t.csv", "Question;Réponse;Écart toléré;Pièce jointe;\nPrix ?;5;1;pj/a.pdf;vu")
    assert load_questions(file)[0].unused_columns == ("Écart toléré", "Pièce jointe", "(column E)")
    text_file("pj/a.pdf", "")
    with pytest.raises(BancError, match=r"'Pièce jointe' names files that would not be sent \(pj/a.pdf\)"):
        load_questions(file)
    assert len(load_questions(text_file("t.csv", "Question;Réponse;_Pièce\nPrix ?;5;pj/a.pdf"))) == 1


def test_a_column_that_is_named_as_an_answer_is_hidden_too():
    [first] = tickets("a;X;X;X", header="Texte;Bon;Réponse attendue;Catégorie", attendu="{{Bon}}", question="{{Texte}}")
    assert "'X'" not in repr(vars(first.without_answer()))


def test_her_own_column_type_is_named_as_the_cause():
    file = text_file("t.csv", "Texte;Catégorie;Type\na;X;courriel\nb;Y;date")
    assert "If that column is your own" in refusal(file, **KEYS)
    assert load_questions(file, **KEYS, type="contient")[0].columns["Type"] == "courriel"


def said(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("record", "keys"),
    [
        ({"question": "Total ?", "answer": "Soit 1000+250=<<1000+250=1250>>1250.\n#### 1,250"}, {"attendu": 1250}),
        ({"question": "Total ?", "answer": None, "answer_number": 18}, {"type": "nombre", "attendu": 18}),
        (
            {"input": "Payée ?", "target_scores": {"Oui": 1, "Non": 0}},
            {"question": "Payée ?\n\n- Non\n- Oui", "attendu": ["Oui"], "choix": ["Non", "Oui"]},
        ),
        (
            {"input": [said("system", "Sois bref."), said("user", "2+2 ?")], "ideal": "4"},
            {"question": "Sois bref.\n\n2+2 ?", "attendu": 4},
        ),
        (
            {"input": [said("user", "2+2 ?"), said("assistant", "4"), said("user", "Et 2 de plus ?")], "ideal": "6"},
            {"question": "Et 2 de plus ?", "historique": ["2+2 ?", "4"]},
        ),
    ],
)
def test_the_shapes_of_public_question_files(record, keys):
    [loaded] = load_questions(text_file("q.jsonl", json.dumps(record)))
    assert {key: getattr(loaded, key) for key in keys} == keys


@pytest.mark.parametrize(
    ("asked", "day", "count"),
    [("AAAA-MM-JJ", "03/04/2026", 1), ("JJ/MM/AAAA", "2026-04-03", 1), ("JJ/MM/AAAA", "03/04/2026", 0)],
)
def test_an_expected_day_is_in_the_format_that_is_asked(asked, day, count):
    questions = load_questions(text_file("t.csv", f"question;attendu.date\nEn JSON, la date ({asked});{day}"))
    assert len(check_questions(questions).faults) == count


def sheet(*lines, **keys):
    return load_questions(text_file("t.csv", "\n".join(lines)), **keys)


def test_an_empty_quoted_cell_is_an_empty_text_unless_all_are():
    keys = {"header": "Objet;Texte;Catégorie", "question": "{{choix}} [{{Objet}}] {{Texte}}"}
    assert [q.question for q in tickets(";a;X", "b;;Y", **keys)] == ["X, Y [] a", "X, Y [b]"]
    with pytest.raises(BancError, match=r"row 3: `question`: \{\{Objet}} is empty"):
        tickets(";a;X", ";;Y", **keys)


def test_rows_that_are_not_labelled_are_left_out_and_counted():
    questions = tickets("a;X", "b;", "c;Y", "d;")
    assert [q.id for q in questions] == [q.id for q in tickets("a;X", "c;Y")]
    assert check_questions(questions).notes == ["Left out for lack of an expected answer: 2 (row 3, row 5)."]
    assert check_questions(tickets("a;X")).notes == []
    with pytest.raises(BancError, match="no row has an expected answer"):
        tickets("a;", "b;")


@pytest.mark.parametrize(
    "lines",
    [
        ["Question;A;B;C;D;Réponse", "Capitale ?;Lyon;Paris;;Nice;B"],
        ["Question;Option 1;Option 2;Option 3;Option 4;Réponse", "Capitale ?;Lyon;Paris;;Nice;B"],
        ["Question;Option A;Option B;Option C;Option D;Réponse", "Capitale ?;Lyon;Paris;;Nice;paris"],
        ["question;choices;answer", 'Capitale ?;["Lyon", "Paris", "", "Nice"];B'],
    ],
)
def test_multiple_choice(lines):
    [loaded] = sheet(*lines)
    assert loaded.question == "Capitale ?\n\nA. Lyon\nB. Paris\nD. Nice"
    assert (loaded.type, loaded.attendu, loaded.choix) == ("contient", ["B"], ["A", "B", "D"])
    assert noter(loaded, "B. Paris") and not noter(loaded, "D")


def test_the_options_tell_two_questions_apart_and_an_index_is_refused():
    records = [{"question": "Laquelle ?", "choices": options, "answer": "A"} for options in ([12, 13], [14, 15])]
    first, second = load_questions(records)
    assert first.id not in second.id and load_questions(pd.DataFrame(records)) == [first, second]
    assert load_questions([records[0] | {"answer": 13}])[0].attendu == ["B"]
    by_letter = records[0] | {"choices": {"text": ["12", "13"], "label": ["A", "B"]}}
    assert load_questions([by_letter])[0].question == first.question
    assert "from 0 or from 1: write the letter" in refusal([records[0] | {"answer": 1}])


def test_options_that_the_question_offers_are_not_sent_twice():
    assert sheet("Question;A;B;Réponse", "A. Lyon ou B. Paris ?;Lyon;Paris;B")[0].question == "A. Lyon ou B. Paris ?"
    assert sheet("Question;A;B;Réponse", "Qui a gagné, Lyon ou Paris ?;Lyon;Paris;A")[0].question.endswith("\nB. Paris")
    assert sheet("Question;Options;Réponse", "Quel prix ?;GPS | ABS;2")[0].question == "Quel prix ?"


@pytest.mark.parametrize(
    ("cell", "keys", "attendu"),
    [
        ("RECLAMATION, SINISTRE", {}, ["RECLAMATION", "SINISTRE"]),
        ('"RECLAMATION; SINISTRE"', {}, ["RECLAMATION", "SINISTRE"]),
        ("TVA 5,5,TAXE", {}, ["TVA 5,5", "TAXE"]),
        ("Eau, gaz | Bail", {}, ["Eau, gaz", "Bail"]),
        ('["Eau, gaz"]', {}, ["Eau, gaz"]),
        ("Eau, gaz", {"choix": ["Eau, gaz", "Bail"]}, ["Eau, gaz"]),
    ],
)
def test_a_comma_separates_the_items_of_a_list(cell, keys, attendu):
    assert tickets(f"a;{cell}", type="liste", **keys)[0].attendu == attendu


@pytest.mark.parametrize(
    ("title", "cell"), [("Grille", "Cadre"), ("Base", "Brut"), ("Type", "CDI"), ("Outils", "Excel")]
)
def test_a_column_that_may_be_hers_asks_for_the_type(title, cell):
    file, keys = text_file("t.csv", f"Texte;Catégorie;{title}\na;X;{cell}"), KEYS | {"question": "Classe {{Texte}}"}
    assert 'type = "contient"' in refusal(file, **keys)
    [loaded] = load_questions(file, **keys, type="contient")
    assert (loaded.type, loaded.columns[title]) == ("contient", cell)


def test_dashes_booleans_and_lists_among_expected_fields():
    questions = sheet(
        "question;attendu.ttc;attendu.paye;attendu.lots", 'a;420,00;VRAI;["A"]', "b;N/A;faux;[]", "c;1;-;"
    )
    assert [list(q.attendu.values()) for q in questions] == [[420, True, ["A"]], [None, False, []], [1, None, None]]


def test_the_labels_that_a_prompt_names_are_its_choix():
    prompt = "Paie : salaires. Réclamation : plaintes. {{Texte}}"
    [first, _] = tickets("a;PAIE", "b;RECLAMATION", question=prompt)
    assert (first.choix, first.choix_implied) == (["PAIE", "RECLAMATION"], True)
    assert not noter(first, "PAIE ou RECLAMATION")
    assert tickets("a;PAIE", "b;RECLAMATION", "RH;RH", question=prompt)[0].choix is None
    assert sheet("question;attendu", "Oui ou non ?;OUI", "Non ou oui ?;NON")[0].choix == ["NON", "OUI"]


def test_an_expected_abstention_selects_its_type_unless_it_is_a_label():
    questions = sheet("question;attendu", "Combien ?;5", "Et en 2031 ?;Je ne sais pas", tolerance=1)
    assert [(q.type, q.tolerance) for q in questions] == [("nombre", 1), ("abstention", None)]
    assert check_questions(questions).faults == []
    for question in ("{{choix}} : {{Texte}}", "Oui, ou je ne sais pas : {{Texte}}"):
        assert [q.type for q in tickets("a;Oui", "b;Je ne sais pas", question=question)] == ["contient"] * 2


def test_an_abstention_needs_no_expected_answer():
    questions = sheet("question;type;attendu", "a;nombre;5", "b;Abstention;", "c;nombre;")
    assert [(q.question, q.attendu) for q in questions] == [("a", 5), ("b", None)]
    assert sheet("question", "b", type="abstention") == sheet("question;type", "b;abstention") == questions[1:]


SCRIPT = "CREATE TABLE client(nom TEXT); INSERT INTO client VALUES ('Plumelune');"


@pytest.mark.parametrize("base", ["a.db", "a.sql", SCRIPT])
@pytest.mark.parametrize("is_a_column", [False, True])
def test_her_database_and_its_schema(base, is_a_column):
    text_file("a.sql", SCRIPT)
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript(SCRIPT)
    row = {"Demande": "Qui ?", "attendu": "SELECT nom FROM client"}
    keys = {"type": "sql"} if is_a_column else {"base": base}
    [loaded] = load_questions([row | {"base": base} if is_a_column else row], question="{{base}}\n{{Demande}}", **keys)
    assert (loaded.type, loaded.question) == ("sql", "CREATE TABLE client(nom TEXT);\nQui ?")
    assert (loaded.base, bool(loaded.database)) == (base, base != SCRIPT)
    assert noter(loaded, "SELECT * FROM client") and not noter(loaded, "SELECT 1")


@pytest.mark.parametrize(("base", "message"), [("absent.db", "does not exist"), ("../a.db", "leads outside")])
def test_a_database_is_found_as_documents_are(base, message):
    assert f"`base`: {base!r}: it {message}" in refusal([{"question": "Qui ?", "attendu": "SELECT 1", "base": base}])


def test_her_own_column_base_is_quoted_like_any_other():
    assert sheet("Base;attendu", "2000;200", question="10 % de {{base}} ?")[0].question == "10 % de 2000 ?"
