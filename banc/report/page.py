"""Writes an executed notebook as one HTML file, with no code, no script and nothing to fetch."""

from functools import cache
from pathlib import Path
from typing import Any

import mistune
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from banc.files import write_whole
from banc.language import _, clipped, translations

# Cells that speak to whoever runs the notebook, and the banner that papermill adds when a gate fails.
_LEFT_OUT = {"analyst", "papermill-error-cell-tag"}


@cache
def template(name: str) -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["lines"] = "".join  # on disk, a notebook holds each text as a list of lines
    return environment.get_template(name, globals={"_": _, "clipped": clipped})


def write_page(notebook: Any, path: Path) -> None:
    """Write the prose and the outputs of a notebook, in the language that its outputs state."""
    cells = [cell for cell in notebook["cells"] if _LEFT_OUT.isdisjoint(cell["metadata"].get("tags", []))]
    about_outputs = [output.get("metadata", {}) for cell in notebook["cells"] for output in cell.get("outputs", [])]
    lang = next((about["lang"] for about in reversed(about_outputs) if "lang" in about), "en")
    prose = [_prose(cell, lang) if cell["cell_type"] == "markdown" else "" for cell in cells]
    title = next((text[2:].partition("\n")[0] for text in prose if text.startswith("# ")), path.stem)
    page = template("page.html.j2")
    write_whole(path, page.render(cells=zip(cells, prose, strict=True), lang=lang, title=title, markdown=mistune.html))


def _prose(cell: Any, lang: str) -> str:
    """Translate a Markdown cell. Only the shipped ones are in the catalogue, so her own stay as written."""
    source = "".join(cell["source"]).strip()
    text = source and translations(lang).gettext(source)
    for name, pasted in cell.get("attachments", {}).items():
        for media_type, content in pasted.items():
            text = text.replace(f"attachment:{name}", f"data:{media_type};base64,{content}")
    return text
