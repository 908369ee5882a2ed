import io
import random
from pathlib import Path

import pypdf
import pytest
from PIL import Image

from banc.questions.check import check_questions, extracted_text
from banc.questions.load import load_questions
from tests.platforms import needs_links
from tests.questions.samples import docx_bytes, json_file, paragraphs, pdf_bytes, printed, question, refusal


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.txt").write_text("Ailleurs")
    (tmp_path / "set" / "docs").mkdir(parents=True)
    (tmp_path / "set" / "docs" / "frais.md").write_bytes("Repas : 25 €.\r\nHôtel : 90 €.\r\n".encode("cp1252"))
    return tmp_path / "set"


def test_questions_share_one_clean_text(folder):
    path = json_file(folder, [question(document="docs/frais.md"), question(id="q2", document="docs\\frais.md")])
    first, second = load_questions(path)
    assert first.document_text == "Repas : 25 €.\nHôtel : 90 €."
    assert first.document_text is second.document_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["5 €", "Brumazur : « Nous demandions 1,45 M€ »", "| a | é |\n|---|---|", "'été'"])
def test_short_texts_full_of_symbols_are_read_exactly(folder, text, encoding):
    (folder / "a.txt").write_text(text, encoding=encoding)
    assert load_questions(json_file(folder, [question(document="a.txt")]))[0].document_text == text


def test_an_edit_is_seen_by_the_next_load(folder):
    path = json_file(folder, [question(document="docs/frais.md")])
    before = load_questions(path)
    (folder / "docs" / "frais.md").write_text("Rien.")
    assert load_questions(path)[0].document_text == "Rien."
    assert load_questions(before)[0].document_text.startswith("Repas")


def test_a_list_finds_documents_from_the_project_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert load_questions([question(document="docs/frais.md")])[0].document_text.startswith("Repas")


def test_nothing_outside_the_folder_is_read(folder):
    for name in ("../outside.txt", str(folder.parent / "outside.txt")):
        assert "leads outside" in refusal(json_file(folder, [question(document=name)]))


@needs_links
def test_no_link_leads_outside_the_folder(folder):
    (folder / "link.txt").symlink_to(folder.parent / "outside.txt")
    assert "leads outside" in refusal(json_file(folder, [question(document="link.txt")]))


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.odt", 1, "is not a .txt, .md, .pdf"), ("a.txt", 0, "is empty"), ("a.txt", 10_000_001, "10 MB")],
)
def test_unusable_documents(folder, name, size, message):
    (folder / name).write_bytes(b"x" * size)
    assert message in refusal(json_file(folder, [question(document=name)]))


def test_a_missing_document_and_a_pasted_one(folder):
    assert "does not exist" in refusal(json_file(folder, [question(document="absent.md")]))
    assert "not its text" in refusal(json_file(folder, [question(document="Article 1. " * 100)]))


def test_a_document_is_named_from_its_folder_however_it_was_written(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a.md").write_text("Texte.")
    names = [str(tmp_path / "d/a.md"), "d\\a.md", f"../{tmp_path.name}/d/a.md"]
    path = json_file(tmp_path, [question(id=name, document=name) for name in names])
    assert [loaded.document for loaded in load_questions(path)] == ["d/a.md"] * 3


SCAN = "q 595 0 0 842 0 0 cm /Scan Do Q "
TABLE = printed("Article\nBureau\nChaise") + printed("Prix\n350,00 €\n89,90 €", x=300)  # drawn by column


def with_document(name, content):
    Path(name).write_bytes(content)
    return load_questions([question(document=name)])[0]


def picture_bytes(picture, kind="png", **options):
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def encrypted_pdf(password="secret", **options):
    writer, content = pypdf.PdfWriter(clone_from=io.BytesIO(pdf_bytes(TABLE))), io.BytesIO()
    writer.encrypt(password, "maître", **options)
    writer.write(content)
    return content.getvalue()


@pytest.mark.parametrize("content", [pdf_bytes(TABLE), pdf_bytes("/Block Do", block=TABLE)], ids=["page", "block"])
def test_the_table_of_a_pdf_stays_in_rows(content):
    loaded = with_document("a.pdf", content)
    rows = [" ".join(line.split()) for line in loaded.document_text.splitlines()]
    assert (rows, loaded.images) == (["Article Prix", "Bureau 350,00 €", "Chaise 89,90 €"], ())


def test_what_was_typed_in_a_form_is_kept():
    field = "/Annots [<< /Subtype /Widget /FT /Tx /T (nom) /V (Plumelune) /Rect [0 0 9 9] >>]"
    assert with_document("a.pdf", pdf_bytes(printed("Bon"), page_keys=field)).document_text == "Bon\nnom : Plumelune"


def test_no_page_is_dropped_unsaid():
    loaded = with_document("a.pdf", pdf_bytes(printed("Un"), SCAN, "", SCAN + printed("Reçu le 3 mai")))
    assert loaded.document_text.split("\n\n") == [
        "[Page 1]\nUn",
        "[Page 2]\n[Page jointe en image]",
        "[Page 3]\n[Page vide]",
        "[Page 4]\n[Page jointe en image]",
    ]
    assert len({image.digest for image in loaded.images}) == 2
    scan = with_document("b.pdf", pdf_bytes(SCAN))
    assert (scan.document_text, len(scan.images)) == (None, 1)


@pytest.mark.parametrize(("side", "is_said"), [(300, True), (60, False)])
def test_a_picture_amid_text_is_said_to_be_left_out_unless_it_is_a_mere_logo(side, is_said):
    loaded = with_document("a.pdf", pdf_bytes(f"q {side} 0 0 {side} 0 0 cm /Scan Do Q " + printed("Voir le tableau")))
    assert loaded.document_text.endswith("[Image non transmise]") == is_said
    assert ("are not sent" in str(check_questions([loaded]))) == is_said


def test_word_keeps_insertions_tables_and_headers():
    changes = (
        '<w:p><w:r><w:t xml:space="preserve">Préavis &lt; </w:t></w:r>'
        "<w:del><w:r><w:delText>15</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>30</w:t></w:r></w:ins></w:p>"
    )
    table = "".join(
        f"<w:tr><w:tc><w:tcPr><w:vMerge {merge}/></w:tcPr>{paragraphs(lot)}</w:tc>"
        f"<w:tc>{paragraphs(price)}</w:tc></w:tr>"
        for merge, lot, price in (('w:val="restart"', "Lot A", "350"), ("", "", "90"))
    )
    loaded = with_document("a.docx", docx_bytes(f"{changes}<w:tbl>{table}</w:tbl>", header=paragraphs("Plumelune")))
    assert loaded.document_text == "Plumelune\n\nPréavis < 30\n\n| Lot A | 350 |\n| Lot A | 90 |"


def test_a_photo_is_turned_upright_and_scaled_down():
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation
    noise = Image.frombytes("RGB", (2000, 1000), random.Random(0).randbytes(6_000_000))
    [image] = with_document("a.JPG", picture_bytes(noise, "jpeg", exif=exif)).images
    sent = Image.open(io.BytesIO(image.content))
    assert (image.media_type, sent.size, dict(sent.getexif())) == ("image/jpeg", (800, 1600), {})
    assert len(image.content) <= 1_000_000


@pytest.mark.parametrize(("mode", "colour", "grey"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 0x4000, 64)])
def test_a_picture_keeps_its_look(mode, colour, grey):
    [image] = with_document("a.png", picture_bytes(Image.new(mode, (4, 4), colour))).images
    assert Image.open(io.BytesIO(image.content)).getpixel((0, 0)) == (grey,) * 3


def test_the_digest_of_an_image_depends_on_its_file_alone(monkeypatch):
    content = picture_bytes(Image.new("L", (40, 40)))
    [before] = with_document("a.png", content).images
    monkeypatch.setattr("banc.questions.extract.MAX_SIDE_PX", 10)
    [after] = with_document("b.png", content).images
    assert before.digest == after.digest and before.content != after.content


def test_a_file_is_extracted_again_only_once_it_changes():
    first = with_document("a.pdf", pdf_bytes(printed("Un")))
    assert load_questions([question(document="a.pdf")])[0].document_text is first.document_text
    assert with_document("a.pdf", pdf_bytes(printed("Il"))).document_text == "Il"


def test_several_documents_and_what_check_shows_of_them(tmp_path):
    Path("a.md").write_text("Confidentiel")
    Path("b.pdf").write_bytes(pdf_bytes(SCAN))
    questions = load_questions([{"question": "Combien ?", "attendu": 1, "document": f"{tmp_path}/a.md | b.pdf"}])
    assert questions[0].document == ["a.md", "b.pdf"]
    assert questions[0].document_text == "=== a.md ===\n\nConfidentiel\n\n=== b.pdf ===\n\n[Joint en image]"
    shown = str(check_questions(questions))
    assert "sent with images" in shown and "Confidentiel" not in shown and str(tmp_path) not in shown
    assert "Confidentiel" in extracted_text(questions)
    assert load_questions([question(document=["a.md"])]) == load_questions([question(document="a.md")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", encrypted_pdf, "is damaged or encrypted"),
        ("a.pdf", lambda: pdf_bytes(TABLE)[:300], "is damaged"),
        ("a.pdf", lambda: pdf_bytes(""), "is empty"),
        ("a.pdf", lambda: pdf_bytes(*[""] * 301), "has 301 pages"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0", "is damaged or encrypted"),
        ("a.png", lambda: picture_bytes(Image.new("L", (99, 99)))[:50], "is damaged"),
        ("a.png", lambda: picture_bytes(Image.new("1", (10_000, 9_000))), "is over the limit of 89 megapixels"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_by_name(name, content, message):
    Path(name).write_bytes(content())
    assert f"'{name}': it {message}" in refusal([question(document=name)])


def test_a_refused_file_is_read_once_however_many_questions_name_it(monkeypatch):
    read = []
    monkeypatch.setattr("banc.questions.extract.extract", lambda *given: read.append(given) or ("", ()))
    Path("a.pdf").write_bytes(b"?")
    assert "has 5 faults" in refusal([question(id=number, document="a.pdf") for number in range(5)])
    assert len(read) == 1


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-256"])
def test_a_pdf_with_only_an_owners_password_is_read(algorithm):
    assert "350,00 €" in with_document("a.pdf", encrypted_pdf("", algorithm=algorithm)).document_text


def word_lines(name):
    text = with_document(name, (Path(__file__).with_name("files") / name).read_bytes()).document_text
    return [line for line in text.splitlines() if line]


def test_word_keeps_the_numbers_of_articles():
    assert word_lines("articles.docx")[1:] == [
        *("Article 1 Objet", "Le prestataire entretient les locaux.", "Article 2 Durée", "Le contrat dure un an."),
        *("Article 3 Résiliation", "  a) par lettre recommandée", "  b) avec trois mois de préavis"),
        *("Voir l'article 2.", "Article 4 Pénalités", "50 € par jour."),
    ]


@pytest.mark.parametrize(("name", "formula"), [("formulaire.docx", ""), ("formulaire-champs.docx", " 0,1×salaire")])
def test_word_gives_what_a_form_shows(name, formula):
    assert word_lines(name)[2:] == [
        *("Total TTC : 420,00 €", "Surface 12 m2, plafond 1 500¹", "☒ CDI  ☐ CDD", "Date : 3 avril 2026"),
        *(f"Prime ={formula}", "Clause déplacée : préavis de 2 mois."),
    ]


def test_word_numbers_headings_and_restarted_lists():
    def level(depth, form, text):
        return f'<w:lvl w:ilvl="{depth}"><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'

    def numbered(list_id, depth=0):
        return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'

    lists = [
        level(0, "upperRoman", "%1.") + level(1, "decimal", "%1.%2"),
        level(0, "decimal", "%1)"),
        level(0, "bullet", "o"),
    ]
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    numbering = "".join(f'<w:abstractNum w:abstractNumId="{n}">{xml}</w:abstractNum>' for n, xml in enumerate(lists))
    for list_id, (shared, more) in enumerate([(0, ""), (1, ""), (1, restart), (2, "")], 1):
        numbering += f'<w:num w:numId="{list_id}"><w:abstractNumId w:val="{shared}"/>{more}</w:num>'
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="Heading{depth + 1}"><w:pPr>{numbered(1, depth)}</w:pPr></w:style>'
        for depth in (0, 1)
    )
    title, subtitle = '<w:pStyle w:val="Heading1"/>', '<w:pStyle w:val="Heading2"/>'
    kinds = [title, subtitle, numbered(2), numbered(2), title, subtitle, numbered(3), numbered(2), numbered(4)]
    body = "".join(f"<w:p><w:pPr>{kind}</w:pPr><w:r><w:t>x</w:t></w:r></w:p>" for kind in kinds)
    text = with_document("a.docx", docx_bytes(body, numbering=numbering, styles=styles)).document_text
    assert text == "I. x\n\nI.1 x\n\n1. x\n2. x\n\nII. x\n\nII.1 x\n\n1. x\n2. x\n\n- x"
