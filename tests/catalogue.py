"""Bring the French catalogue up to date with the code, and list what is left to translate: python -m tests.catalogue"""

import ast
import io
import json

from babel.messages.catalog import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from banc.report.language import CATALOGUES

ROOT = CATALOGUES.parents[1]
FRENCH = CATALOGUES / "fr.po"
MARKERS = {"_": 1, "tr": 2, "ngettext": 2}  # how many of their arguments may be messages
TABLE_MARK = "# messages"  # ends the first line of a dict whose values are translated when they are shown
RENDERED_NOTEBOOKS = ("report", "load")


def messages():
    """Each message of the package and of the rendered notebooks, with the file that holds it."""
    for path in sorted((ROOT / "banc").rglob("*.py")):
        yield from ((message, path) for message in _marked(path.read_text("utf-8")))
        yield from ((message, path) for message in _tabled(path.read_text("utf-8")))
    for path in sorted((ROOT / "banc").rglob("*.j2")):
        found = extract("jinja2", io.BytesIO(path.read_bytes()), options={"silent": "false"})
        yield from ((message, path) for _, message, *_ in found)
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        for cell in json.loads(path.read_text("utf-8"))["cells"] if path.stem in RENDERED_NOTEBOOKS else []:
            source = "".join(cell["source"]).strip()
            if cell["cell_type"] == "code":
                yield from ((message, path) for message in _marked(source))
            elif "analyst" not in cell["metadata"].get("tags", []):
                yield source, path


def _marked(source):
    """Babel's own reader misses the calls inside an f-string."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        texts = call.args[: MARKERS.get(getattr(call.func, "id", None) or getattr(call.func, "attr", None), 0)]
        if texts and all(isinstance(text, ast.Constant) for text in texts):
            yield texts[0].value if len(texts) == 1 else tuple(text.value for text in texts)


def _tabled(source):
    lines = source.split("\n")
    for node in ast.parse(source).body:
        if lines[node.lineno - 1].endswith(TABLE_MARK):
            yield from _texts(ast.literal_eval(node.value))


def _texts(value):
    if not isinstance(value, str):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif value != "{detail}":
        yield value


def updated_catalogue():
    stored = read_po(io.BytesIO(FRENCH.read_bytes()))
    template = Catalog(creation_date=stored.creation_date)
    for message, path in messages():
        template.add(message, locations=[(path.relative_to(ROOT).as_posix(), None)])
    stored.update(template, no_fuzzy_matching=True)
    for message in stored:
        message.flags.discard("python-format")  # Babel takes "95 % sure" for a placeholder
    return stored


def untranslated(catalogue):
    return [
        message.id
        for message in catalogue
        if message.id and not all(message.string if message.pluralizable else [message.string])
    ]


if __name__ == "__main__":
    catalogue = updated_catalogue()
    with FRENCH.open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False)
    for message in untranslated(catalogue):
        print(f"To translate: {message!r}")
