"""Small question files for the tests."""

import io
import json
import re
from pathlib import Path
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from banc.errors import BancError
from banc.questions.load import load_questions

HEADER = ["id", "categorie", "question", "type", "attendu"]
TEXT = "Quel est le coût ? Réponds uniquement par le nombre."


def question(**changes):
    return {"id": "q1", "categorie": "tva", "question": TEXT, "type": "nombre", "attendu": 288} | changes


def row(type_="nombre", attendu=288, *more, id_="q1"):
    return [id_, "tva", TEXT, type_, attendu, *more]


def refusal(source, **keys):
    with pytest.raises(BancError) as error:
        load_questions(source, **keys)
    return str(error.value)


def json_file(folder, questions):
    path = folder / "questions.json"
    path.write_text(json.dumps(questions), encoding="utf-8")
    return path


def xlsx_file(folder, rows, edit=lambda sheet: None):
    book = Workbook()
    for cells in rows:
        book.active.append(cells)
    edit(book.active)
    book.save(folder / "questions.xlsx")
    return folder / "questions.xlsx"


def text_file(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def printed(text, x=50, y=700):
    """The PDF operators that print a text, a line below the other."""
    lines = enumerate(text.splitlines())
    return "".join(f"BT /F 11 Tf {x} {y - 15 * n} Td <{line.encode('cp1252').hex()}> Tj ET " for n, line in lines)


def pdf_bytes(*pages, block="", page_keys=""):
    """Each page is a text of operators. `/Block Do` draws the block, and `/Scan Do` a grey picture."""

    def stream(content, keys=""):
        return f"<< {keys} /Length {len(content)} >>\nstream\n{content}\nendstream"

    resources = "/Resources << /Font << /F 3 0 R >> /XObject << /Block 4 0 R /Scan 5 0 R >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{6 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        stream(block, "/Subtype /Form /BBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>"),
        stream("z", "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8"),
    ]
    for page in pages:
        keys = f"/MediaBox [0 0 595 842] {resources} {page_keys} /Contents {len(objects) + 2} 0 R"
        objects += [f"<< /Type /Page /Parent 2 0 R {keys} >>", stream(page)]
    pdf, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    return f"{pdf}xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(pdf)}\n%%EOF".encode()


def paragraphs(text):
    return "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in text.splitlines())


def docx_bytes(body, header="", **parts):
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/header1.xml", f"<w:hdr {names}>{header}</w:hdr>")
        for name, xml in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {names}>{xml}</w:{name}>")
    return content.getvalue()


def write_manual_files(page):
    """Writes, in the working folder, each file that a page of the manual names in the sentence before a block."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    for sentence, block in re.findall(r"\n\n((?:[^\n]+\n)+)\n```(?:csv|toml)\n(.*?)```", text, re.DOTALL):
        path = Path(re.findall(r"`([\w/-]+\.(?:csv|toml))`", sentence)[-1])
        with path.open("ab") as file:
            file.write(block.encode())
    if page == "documents.md":
        Path("factures").mkdir()
        Path("factures/f-101.pdf").write_bytes(pdf_bytes(printed("Papeterie Plumelune\nTotal TTC : 420,00 €")))
        Path("factures/f-102.docx").write_bytes(docx_bytes(paragraphs("Total TTC : 120,45 €")))
