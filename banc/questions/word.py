"""The text of a Word file. mammoth reads it, once what it would lose is written as ordinary text."""

import io
import re
from collections import defaultdict
from itertools import count, product
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from zipfile import ZipFile

import mammoth

from banc.errors import BancError
from banc.questions.documents import PICTURE_LEFT_OUT
from banc.questions.spreadsheet import check_unpacked_size

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_NUMBERED = "\ufdd0"  # opens a paragraph that holds its own number; no text has this character
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
# A field that holds its value, and the plain parts of a formula, under names that mammoth reads.
_RENAMED = {"fldSimple": "smartTag", "oMathPara": "smartTag", "oMath": "smartTag", "r": "r", "t": "t"}


def word_text(data: bytes) -> str:
    archive, mended = ZipFile(io.BytesIO(data)), io.BytesIO()
    check_unpacked_size(archive)
    parts = {
        name: _mended(fromstring(archive.read(name)))
        for name in sorted(archive.namelist())
        if re.fullmatch(r"word/(document|header|footer|footnotes|endnotes|styles|numbering)\d*\.xml", name)
    }
    if {"word/document.xml", "word/numbering.xml"} <= parts.keys():
        _write_numbers(
            parts["word/document.xml"], parts["word/numbering.xml"], parts.get("word/styles.xml", Element(""))
        )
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
        elif name == "AlternateContent" and (boxes := node.findall("{*}Choice//{*}txbxContent")):
            if not node.findall("{*}Fallback//{*}txbxContent"):  # the only form that mammoth reads
                node.tag, node[:] = f"{_W}pict", boxes
        elif name == "oMath" and len(node.findall("{*}r")) < len(node.findall(".//{*}r")):
            node.clear()  # a fraction or a power, which would be wrong on one line
            SubElement(SubElement(node, f"{_W}r"), f"{_W}t").text = "[Formule non transmise]"
        if name in _RENAMED and (name == "fldSimple" or "/math}" in node.tag):
            node.tag = _W + _RENAMED[name]
    return part


def _setting(node: Element, path: str, default: str = "") -> str:
    """Give the value of a child element: `default` if it has none, and nothing if there is no such child."""
    return "" if (child := node.find("{*}" + path)) is None else child.get(f"{_W}val", default)


def _write_numbers(document: Element, numbering: Element, styles: Element) -> None:
    """Start each numbered paragraph with the number that Word shows, such as "Article 2" or "b)"."""
    by_id = {(node.tag, value): node for node in [*numbering, *styles] for name, value in node.items() if "Id" in name}
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)  # for each list, by level
    restarted = set()
    for paragraph in document.iter(f"{_W}p"):
        style = by_id.get((f"{_W}style", _setting(paragraph, "pPr/{*}pStyle")), paragraph)
        list_id, level = (
            _setting(paragraph, path) or _setting(style, path) or "0"
            for path in ("pPr/{*}numPr/{*}numId", "pPr/{*}numPr/{*}ilvl")
        )
        instance = by_id.get((f"{_W}num", list_id), paragraph)
        shared_id, depth = _setting(instance, "abstractNumId"), int(level)
        levels = by_id.get((f"{_W}abstractNum", shared_id), paragraph).findall("{*}lvl")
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
            paragraph.insert(0, run := Element(f"{_W}r"))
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
            mark = "" if inner.startswith(_NUMBERED) else f"{number}. " if node.tag == "ol" else "- "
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
            left, text = next(at for at in count() if at not in grid[top]), " ".join(_html_text(cell).split())
            for down, across in product(
                range(int(cell.get("rowspan", 1))), range(min(int(cell.get("colspan", 1)), 63))
            ):
                grid[top + down][left + across] = "" if across else text
    return "".join(f"| {' | '.join(row[at] for at in sorted(row))} |\n" for row in grid.values()) + "\n"
