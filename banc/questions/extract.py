"""Extract the text and the images of a PDF, a Word file or a picture."""

import io
import logging
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import count, product
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from zipfile import ZipFile

import mammoth
import pypdf
import pypdfium2
from PIL import Image as Pillow
from PIL import ImageOps

from banc.errors import BancError
from banc.files import digest
from banc.grading.validation import clean_text
from banc.question import MAX_IMAGES, PICTURE_LEFT_OUT, Content, Image
from banc.questions.spreadsheet import check_unpacked_size

MAX_PAGES = 300
MAX_SIDE_PX = 1600  # an A4 page at 137 dpi, where small print is still legible
MAX_IMAGE_BYTES = 1_000_000
STAMP_CHARS = 200  # what a scanner or a mail room adds to a scanned page
SCAN_SHARE, LOGO_SHARE = 0.5, 0.05  # of the page that pictures cover: at least for a scan, at most for a logo
_MAX_WORD_COLUMNS = 63
_SENT_AS_IMAGE = "[Page jointe en image]"
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ABSENT = Element("")  # stands for an element that the file lacks: it has no setting
_NUMBERED = "\ufdd0"  # opens a paragraph that holds its own number; no text has this character
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
# A field that holds its value, and the plain parts of a formula, under names that mammoth reads.
_RENAMED = {"fldSimple": "smartTag", "oMathPara": "smartTag", "oMath": "smartTag", "r": "r", "t": "t"}

logging.getLogger("pypdf").setLevel(logging.ERROR)  # it logs each quirk that it works around


def extract(data: bytes, suffix: str, file_digest: str) -> Content:
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", Pillow.DecompressionBombWarning)
            if suffix == ".pdf":
                text, images = _pdf(data, file_digest)
            elif suffix == ".docx":
                text, images = _word(data), ()
            else:
                text, images = "", (_picture(data, file_digest),)
    except (BancError, MemoryError):
        raise
    except (Pillow.DecompressionBombWarning, Pillow.DecompressionBombError):
        raise BancError("it is over the limit of 89 megapixels: save it smaller.") from None
    except Exception as error:  # these libraries let through whatever a damaged file causes
        raise BancError(
            f"it is damaged or encrypted ({type(error).__name__}): save it again as {suffix}, with no password."
        ) from error
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    lines = [line.rstrip() for line in clean_text(text.encode(errors="replace").decode()).split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n"), images


def _pdf(data: bytes, file_digest: str) -> Content:
    reader = pypdf.PdfReader(io.BytesIO(data))  # it opens a file that has only an owner's password
    if len(reader.pages) > MAX_PAGES:
        raise BancError(
            f"it has {len(reader.pages):,} pages, and the limit is {MAX_PAGES}: keep those that are asked about."
        )
    texts, images = [], []
    with closing(pypdfium2.PdfDocument(data)) as drawn:
        drawn.init_forms()
        for number, (page, drawing) in enumerate(zip(reader.pages, drawn, strict=True), 1):
            text, share = _page_text(page, drawing), _picture_share(drawing)
            if not text.strip() or (share > SCAN_SHARE and len("".join(text.split())) <= STAMP_CHARS):
                picture = drawing.render(scale=MAX_SIDE_PX / max(drawing.get_size())).to_pil()
                is_blank = picture.convert("L").getextrema()[0] > 250
                if not is_blank:
                    images.append(_fitted(picture, digest(file_digest, number)))
                text = "" if is_blank else _SENT_AS_IMAGE
            elif share > LOGO_SHARE:
                text += f"\n{PICTURE_LEFT_OUT}"
            if len(images) > MAX_IMAGES:
                raise BancError(f"it has more than {MAX_IMAGES} scanned pages, which is the limit: keep fewer.")
            texts.append(text)
    if all(text in ("", _SENT_AS_IMAGE) for text in texts):
        return "", tuple(images)
    pages = [f"[Page {number}]\n{text or '[Page vide]'}" for number, text in enumerate(texts, 1)]
    return "\n\n".join(pages if len(texts) > 1 else texts), tuple(images)


def _page_text(page: pypdf.PageObject, drawing: pypdfium2.PdfPage) -> str:
    """Give a page's text, with its tables in rows, then what was typed in its form."""
    text = page.extract_text(extraction_mode="layout", layout_mode_strip_rotated=False) if "/Contents" in page else ""
    lines = [text, *_nested_lines(drawing)]
    for annotation in page.annotations or []:
        field = annotation.get_object()
        field = field if "/T" in field else field.get("/Parent", field).get_object()
        if field.get("/V") and field.get("/FT") != "/Sig":
            lines.append(f"{field.get('/T', '')} : {str(field['/V']).removeprefix('/')}")
    return "\n".join(lines)


def _nested_lines(page: pypdfium2.PdfPage) -> Iterator[str]:
    """Give the text of the blocks that a page includes, which pypdf skips: all of it, once stamped or merged."""
    rows = defaultdict(list)
    for piece in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT], textpage=page.get_textpage()):
        if piece.level:
            rows[piece.container, round(piece.get_matrix().f)].append((*piece.get_bounds(), piece.extract()))
    for row in rows.values():
        line, end = "", min(row)[0]
        for left, bottom, right, top, text in sorted(row):
            is_apart = left - end > (top - bottom) / 2
            line += f"  {text}" if is_apart else text
            end = right
        yield line


def _picture_share(page: pypdfium2.PdfPage) -> float:
    bounds = [picture.get_bounds() for picture in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / (page.get_width() * page.get_height()))


def _picture(data: bytes, file_digest: str) -> Image:
    picture: Any = Pillow.open(io.BytesIO(data), formats=["PNG", "JPEG"])
    if picture.mode == "I;16":  # a scanner's 16-bit grey, which a plain conversion turns white
        picture = picture.point(lambda level: level / 256)
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    upright.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
    return _fitted(Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright), digest(file_digest))


def _fitted(picture: Pillow.Image, image_digest: str) -> Image:
    """Save a picture without loss where that is small enough. Saving anew also drops a photo's date and place."""
    for kind, quality in (("png", 0), ("jpeg", 85), ("jpeg", 50)):
        saved = io.BytesIO()
        picture.convert("RGB").save(saved, kind, quality=quality, compress_level=3)
        if saved.tell() <= MAX_IMAGE_BYTES:
            break
    return Image(image_digest, f"image/{kind}", saved.getvalue())


def _word(data: bytes) -> str:
    """Give the text of a Word file. mammoth reads it, once what it would lose is written as ordinary text."""
    archive, mended = ZipFile(io.BytesIO(data)), io.BytesIO()
    check_unpacked_size(archive)
    parts = {
        name: _mended(fromstring(archive.read(name)))
        for name in sorted(archive.namelist())
        if re.fullmatch(r"word/(document|header|footer|footnotes|endnotes|styles|numbering)\d*\.xml", name)
    }
    if "word/document.xml" in parts and "word/numbering.xml" in parts:
        _write_numbers(parts["word/document.xml"], parts["word/numbering.xml"], parts.get("word/styles.xml", _ABSENT))
    with ZipFile(mended, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, tostring(parts[name]) if name in parts else archive.read(name))
    html = mammoth.convert_to_html(
        mended, convert_image=mammoth.images.img_element(lambda image: {}), include_embedded_style_map=False
    ).value
    body = _html_text(fromstring(f"<body>{html}</body>")).replace(_NUMBERED, "")
    if PICTURE_LEFT_OUT in body and not body.replace(PICTURE_LEFT_OUT, "").strip():
        raise BancError("it holds pictures and no text: save it as a PDF, whose pages are then sent as images.")
    return f"{_margin_text(parts, 'header')}\n\n{body}\n\n{_margin_text(parts, 'footer')}"


def _mended(part: Element) -> Element:
    """Drop the hidden text, and bring fields, text boxes and formulas within mammoth's reach."""
    for node in part.iter():
        name = node.tag.rpartition("}")[2]
        if name == "r" and _setting(node, "rPr/{*}vanish", "1") in ("1", "true", "on"):
            node.clear()
        elif name == "AlternateContent":
            boxes = node.findall("{*}Choice//{*}txbxContent")
            if boxes and not node.findall("{*}Fallback//{*}txbxContent"):  # the only form that mammoth reads
                node.tag, node[:] = f"{_W}pict", boxes
        elif name == "oMath" and len(node.findall("{*}r")) < len(node.findall(".//{*}r")):
            node.clear()  # a fraction or a power, which would be wrong on one line
            SubElement(SubElement(node, f"{_W}r"), f"{_W}t").text = "[Formule non transmise]"
        if name in _RENAMED and (name == "fldSimple" or "/math}" in node.tag):
            node.tag = _W + _RENAMED[name]
    return part


def _setting(node: Element, path: str, default: str = "") -> str:
    """Give the value of a child element: `default` if it has none, and nothing if there is no such child."""
    child = node.find("{*}" + path)
    return "" if child is None else child.get(f"{_W}val", default)


def _list_setting(paragraph: Element, style: Element, name: str) -> str:
    """Give a paragraph's list or its level in it: its own, or else its style's."""
    path = "pPr/{*}numPr/{*}" + name
    return _setting(paragraph, path) or _setting(style, path) or "0"


def _write_numbers(document: Element, numbering: Element, styles: Element) -> None:
    """Start each numbered paragraph with the number that Word shows, such as "Article 2" or "b)"."""
    by_id = {(node.tag, value): node for node in [*numbering, *styles] for name, value in node.items() if "Id" in name}
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # for each list, by level
    restarted = set()
    for paragraph in document.iter(f"{_W}p"):
        style = by_id.get((f"{_W}style", _setting(paragraph, "pPr/{*}pStyle")), _ABSENT)
        list_id, depth = _list_setting(paragraph, style, "numId"), int(_list_setting(paragraph, style, "ilvl"))
        instance = by_id.get((f"{_W}num", list_id), _ABSENT)
        shared_id = _setting(instance, "abstractNumId")  # several lists may share one definition, and its count
        levels = by_id.get((f"{_W}abstractNum", shared_id), _ABSENT).findall("{*}lvl")
        is_removed = paragraph.findall("{*}pPr/{*}rPr/{*}del") + paragraph.findall("{*}pPr/{*}rPr/{*}moveFrom")
        if depth >= len(levels) or is_removed or _setting(levels[depth], "numFmt") == "bullet":
            continue
        starts = [int(_setting(each, "start") or 1) for each in levels]
        numbers = counts[shared_id] = {at: number for at, number in counts[shared_id].items() if at <= depth}
        restart = _setting(instance, f"lvlOverride[@{_W}ilvl='{depth}']/{{*}}startOverride")
        is_restart = restart and (list_id, depth) not in restarted
        numbers[depth] = int(restart) if is_restart else numbers.get(depth, starts[depth] - 1) + 1
        restarted.add((list_id, depth))
        label = _setting(levels[depth], "lvlText")
        for at, each in enumerate(levels):
            label = label.replace(f"%{at + 1}", _numeral(numbers.get(at, starts[at]), _setting(each, "numFmt")))
        if label and paragraph.findall(".//{*}t"):
            run = Element(f"{_W}r")
            paragraph.insert(0, run)
            SubElement(run, f"{_W}t").text = _NUMBERED + re.sub(r"^\W*(\d+)\W*$", r"\1.", label).strip() + " "


def _numeral(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter"):
        text = chr(ord("A") + (number - 1) % 26) * min((number + 25) // 26, 9)
    elif form.endswith("Roman") and number < 40:
        text = "X" * (number // 10) + ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"][number % 10]
    return text.lower() if form.startswith("lower") else text


def _margin_text(parts: dict[str, Element], margin: str) -> str:
    """Give the headers or the footers, which mammoth leaves out, and where an invoice names its sender."""
    lines = [
        "".join(node.text or " " for node in paragraph.iter() if node.tag in (f"{_W}t", f"{_W}tab")).strip()
        for name, part in parts.items()
        if margin in name
        for paragraph in part.iter(f"{_W}p")
    ]
    return "\n".join(dict.fromkeys(lines))


def _html_text(node: Element) -> str:
    if node.tag == "table":
        return _table_text(node)
    text = node.text or ""
    for number, child in enumerate(node, 1):
        inner = _html_text(child)
        if child.tag == "li":
            mark = f"{number}. " if node.tag == "ol" else "- "
            if inner.startswith(_NUMBERED):
                mark = ""
            inner = f"\n{mark}" + inner.strip().replace("\n", "\n  ")
        elif child.tag == "sup" and text[-1:].isdigit():  # 1 500¹ is not 1 5001
            inner = inner.translate(_RAISED) if inner[:1] != "[" else inner
        text += inner + (child.tail or "")
    if re.fullmatch(r"p|h\d|ol|ul", node.tag):
        return f"{text}\n\n"
    tick = "☒" if node.get("checked") else "☐"
    return {"br": "\n", "img": PICTURE_LEFT_OUT, "s": f"~~{text}~~", "input": tick}.get(node.tag, text)


def _table_text(table: Element) -> str:
    """Give a row on each line. A merged cell is repeated in its rows, so that no value changes column."""
    grid: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for top, row in enumerate([*table.iterfind("thead/tr"), *table.iterfind("tbody/tr"), *table.iterfind("tr")]):
        for cell in row:
            left = next(at for at in count() if at not in grid[top])
            text = " ".join(_html_text(cell).split())
            height, width = int(cell.get("rowspan", 1)), min(int(cell.get("colspan", 1)), _MAX_WORD_COLUMNS)
            for down, across in product(range(height), range(width)):
                grid[top + down][left + across] = "" if across else text
    return "".join(f"| {' | '.join(row[at] for at in sorted(row))} |\n" for row in grid.values()) + "\n"
