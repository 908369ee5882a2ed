"""The text and the images of a PDF, a Word file or a picture."""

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
from xml.etree import ElementTree
from zipfile import ZipFile

import mammoth
import pypdf
import pypdfium2
from PIL import Image as Pillow
from PIL import ImageOps

from banc.errors import BancError
from banc.files import digest
from banc.grading.validation import clean_text
from banc.question import Image
from banc.questions.documents import MAX_IMAGES, PICTURE_LEFT_OUT, Content
from banc.questions.values import check_unpacked_size

MAX_PAGES = 300
MAX_SIDE_PX = 1600  # an A4 page at 137 dpi, where small print is still legible
MAX_IMAGE_BYTES = 1_000_000
STAMP_CHARS = 200  # what a scanner or a mail room adds to a scanned page
SCAN_SHARE, LOGO_SHARE = 0.5, 0.05  # of the page that pictures cover: at least for a scan, at most for a logo
_SENT_AS_IMAGE = "[Page jointe en image]"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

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
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted:
        raise BancError("it is encrypted: save or print it again as a PDF with no password.")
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
                images += [] if is_blank else [_fitted(picture, digest(file_digest, number))]
                text = "" if is_blank else _SENT_AS_IMAGE
            elif share > LOGO_SHARE:
                text += f"\n{PICTURE_LEFT_OUT}"
            if len(images) > MAX_IMAGES:
                raise BancError(f"it has more than {MAX_IMAGES} scanned pages, which is the limit: keep fewer.")
            texts.append(text)
    if set(texts) <= {"", _SENT_AS_IMAGE}:
        return "", tuple(images)
    pages = [f"[Page {number}]\n{text or '[Page vide]'}" for number, text in enumerate(texts, 1)]
    return "\n\n".join(pages if len(texts) > 1 else texts), tuple(images)


def _page_text(page: pypdf.PageObject, drawing: pypdfium2.PdfPage) -> str:
    """Layout mode keeps a table's rows. What was typed in a form is not part of the page, and comes after it."""
    text = page.extract_text(extraction_mode="layout", layout_mode_strip_rotated=False) if "/Contents" in page else ""
    lines = [text, *_nested_lines(drawing)]
    for annotation in page.annotations or []:
        field = annotation.get_object()
        field = field if "/T" in field else field.get("/Parent", field).get_object()
        if field.get("/V") and field.get("/FT") != "/Sig":
            lines.append(f"{field.get('/T', '')} : {str(field['/V']).removeprefix('/')}")
    return "\n".join(lines)


def _nested_lines(page: pypdfium2.PdfPage) -> Iterator[str]:
    """Layout mode skips the blocks that a page includes, which is all of it once it was stamped or merged."""
    rows = defaultdict(list)
    for piece in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT], textpage=page.get_textpage()):
        if piece.level:
            rows[piece.container, round(piece.get_matrix().f)].append((*piece.get_bounds(), piece.extract()))
    for row in rows.values():
        line, end = "", min(row)[0]
        for left, bottom, right, top, text in sorted(row):
            line, end = line + "  " * (left - end > (top - bottom) / 2) + text, right
        yield line


def _picture_share(page: pypdfium2.PdfPage) -> float:
    bounds = [picture.get_bounds() for picture in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / (page.get_width() * page.get_height()))


def _word(data: bytes) -> str:
    with ZipFile(io.BytesIO(data)) as archive:
        check_unpacked_size(archive)
        header, footer = _margin_text(archive, "header"), _margin_text(archive, "footer")
    html = mammoth.convert_to_html(
        io.BytesIO(data), convert_image=mammoth.images.img_element(lambda image: {}), include_embedded_style_map=False
    ).value
    body = _html_text(ElementTree.fromstring(f"<body>{html}</body>"))
    if PICTURE_LEFT_OUT in body and not body.replace(PICTURE_LEFT_OUT, "").strip():
        raise BancError("it holds pictures and no text: save it as a PDF, whose pages are then sent as images.")
    return f"{header}\n\n{body}\n\n{footer}"


def _margin_text(archive: ZipFile, part: str) -> str:
    """mammoth leaves out headers and footers, where an invoice names its sender."""
    names = sorted(name for name in archive.namelist() if re.fullmatch(rf"word/{part}\d*\.xml", name))
    lines = [
        "".join(node.text or " " for node in paragraph.iter() if node.tag in (f"{_WORD}t", f"{_WORD}tab")).strip()
        for name in names
        for paragraph in ElementTree.fromstring(archive.read(name)).iter(f"{_WORD}p")
    ]
    return "\n".join(dict.fromkeys(lines))


def _html_text(node: ElementTree.Element) -> str:
    if node.tag == "table":
        return _table_text(node)
    inner = [_html_text(child) + (child.tail or "") for child in node]
    if node.tag in ("ol", "ul"):
        marks = [f"{number}." if node.tag == "ol" else "-" for number in range(1, len(inner) + 1)]
        items = [f"\n{mark} " + item.strip().replace("\n", "\n  ") for mark, item in zip(marks, inner, strict=True)]
        return "".join(items) + "\n\n"
    text = (node.text or "") + "".join(inner)
    if re.fullmatch(r"p|h\d", node.tag):
        return f"{text}\n\n"
    return {"br": "\n", "img": PICTURE_LEFT_OUT, "s": f"~~{text}~~"}.get(node.tag, text)


def _table_text(table: ElementTree.Element) -> str:
    """A row on each line. A merged cell is repeated in each row that it covers, so that no value changes column."""
    grid: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for top, row in enumerate([*table.iterfind("thead/tr"), *table.iterfind("tbody/tr"), *table.iterfind("tr")]):
        for cell in row:
            left, text = next(at for at in count() if at not in grid[top]), " ".join(_html_text(cell).split())
            for down, across in product(
                range(int(cell.get("rowspan", 1))), range(min(int(cell.get("colspan", 1)), 63))
            ):
                grid[top + down][left + across] = "" if across else text
    return "".join(f"| {' | '.join(row[at] for at in sorted(row))} |\n" for row in grid.values()) + "\n"


def _picture(data: bytes, file_digest: str) -> Image:
    picture: Any = Pillow.open(io.BytesIO(data), formats=["PNG", "JPEG"])
    if picture.mode == "I;16":  # a scanner's 16-bit grey, which a plain conversion turns white
        picture = picture.point(lambda level: level / 256)
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    upright.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
    return _fitted(Pillow.alpha_composite(Pillow.new("RGBA", upright.size, "white"), upright), digest(file_digest))


def _fitted(picture: Pillow.Image, image_digest: str) -> Image:
    """Lossless where that is small enough. Saving anew also drops a photo's date and place."""
    for kind, quality in (("png", 0), ("jpeg", 85), ("jpeg", 50)):
        saved = io.BytesIO()
        picture.convert("RGB").save(saved, kind, quality=quality, compress_level=3)
        if saved.tell() <= MAX_IMAGE_BYTES:
            break
    return Image(image_digest, f"image/{kind}", saved.getvalue())
