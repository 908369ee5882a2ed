"""Fills the templates, and writes an executed notebook as one HTML file with no code, script or thing to fetch."""

from pathlib import Path
from typing import Any

import mistune
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from banc.files import write_whole
from banc.message import clipped
from banc.report.language import Language

# Cells that speak to whoever runs the notebook, and the banner that papermill adds when a gate fails.
_LEFT_OUT = {"analyst", "papermill-error-cell-tag"}
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters["lines"] = "".join  # on disk, a notebook holds each text as a list of lines


def render(name: str, language: Language, **values: Any) -> str:
    return _TEMPLATES.get_template(name).render(_=language.tr, clipped=clipped, **values)


def inert(markup: str) -> str:
    """Wrap markup in the classes in which Jupyter leaves `$…$` alone, and makes no link of an address."""
    return f'<div class="banc tex2jax_ignore mathjax_ignore">{markup}</div>'


def write_page(notebook: Any, path: Path) -> None:
    """Write the prose and the outputs of a notebook, in the language that its outputs state."""
    cells = [cell for cell in notebook["cells"] if _LEFT_OUT.isdisjoint(cell["metadata"].get("tags", []))]
    about_outputs = [output.get("metadata", {}) for cell in notebook["cells"] for output in cell.get("outputs", [])]
    lang = next((about["lang"] for about in reversed(about_outputs) if "lang" in about), "en")
    language = Language(lang)
    prose = [_prose(cell, language) if cell["cell_type"] == "markdown" else "" for cell in cells]
    title = next((text[2:].partition("\n")[0] for text in prose if text.startswith("# ")), path.stem)
    parts = zip(cells, prose, strict=True)
    write_whole(path, render("page.html.j2", language, cells=parts, lang=lang, title=title, markdown=mistune.html))


def _prose(cell: Any, language: Language) -> str:
    """Translate a Markdown cell. Only the shipped ones are in the catalogue, so her own stay as written."""
    text = language.tr("".join(cell["source"]).strip())
    for name, pasted in cell.get("attachments", {}).items():
        for media_type, content in pasted.items():
            text = text.replace(f"attachment:{name}", f"data:{media_type};base64,{content}")
    return text
