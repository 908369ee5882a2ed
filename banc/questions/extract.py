"""Extract the text and the images of a PDF, a Word file or a picture."""

import io
import logging
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdf
import pypdfium2
from PIL import Image as Pillow
from PIL import ImageOps

from banc.errors import BancError
from banc.files import digest
from banc.grading.validation import clean_text
from banc.question import Image
from banc.questions.documents import MAX_IMAGES, PICTURE_LEFT_OUT, Content
from banc.questions.word import word_text

MAX_PAGES = 300
MAX_SIDE_PX = 1600  # an A4 page at 137 dpi, where small print is still legible
MAX_IMAGE_BYTES = 1_000_000
STAMP_CHARS = 200  # what a scanner or a mail room adds to a scanned page
SCAN_SHARE, LOGO_SHARE = 0.5, 0.05  # of the page that pictures cover: at least for a scan, at most for a logo
_SENT_AS_IMAGE = "[Page jointe en image]"

logging.getLogger("pypdf").setLevel(logging.ERROR)  # it logs each quirk that it works around


def extract(data: bytes, suffix: str, file_digest: str) -> Content:
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", Pillow.DecompressionBombWarning)
            if suffix == ".pdf":
                text, images = _pdf(data, file_digest)
            elif suffix == ".docx":
                text, images = word_text(data), ()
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
    if reader.is_encrypted and not reader.decrypt(""):  # with only an owner's password, any viewer opens it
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
            line, end = line + "  " * (left - end > (top - bottom) / 2) + text, right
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
