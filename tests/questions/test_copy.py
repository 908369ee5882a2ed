import json
import shutil
from pathlib import Path

import pytest

from banc.errors import BancError
from banc.questions.load import load_questions
from banc.runs.copies import AS_LAST_USED, AS_MEASURED, copy_path, read_copy, write_copy
from tests.platforms import needs_links
from tests.questions.samples import pdf_bytes, printed, question, text_file

RUN = Path("run")
COPY = copy_path(RUN, AS_MEASURED)


@pytest.fixture
def questions():
    text_file("banc.toml", '[types]\niban = "regles.py:iban"')
    Path("a.pdf").write_bytes(pdf_bytes(printed("Un"), "q 595 0 0 842 0 0 cm /Scan Do Q"))
    text_file("t.csv", 'Texte;Bon;type;document;schema\na;X;iban;a.pdf;\nb;{"n": 1};json;a.pdf;VRAI\nc;Y;contient;;')
    loaded = load_questions("t.csv", question={"un": "1 {{Texte}}", "deux": "2 {{Texte}}"}, attendu="{{Bon}}")
    write_copy(RUN.resolve(), loaded, AS_MEASURED)
    for name in ("banc.toml", "a.pdf", "t.csv"):
        Path(name).unlink()
    return loaded


def test_a_copy_stands_alone(questions):
    copy = read_copy(RUN, AS_MEASURED)
    assert copy == questions
    assert copy[0].images[0].content == questions[0].images[0].content
    assert copy[0].source == questions[0].source
    assert "Bon" not in copy[0].without_answer().columns


def test_documents_are_stored_once(questions):
    stored = {path: path.stat().st_ino for path in COPY.parent.iterdir()}
    write_copy(RUN.resolve(), questions[:1], AS_LAST_USED)
    assert sorted(path.suffix for path in COPY.parent.iterdir()) == [".json", ".json", ".png", ".txt"]
    assert stored == {path: path.stat().st_ino for path in stored}


def test_a_copy_of_format_1_opens():
    shutil.copytree(Path(__file__).parents[1] / "recorded/starter/questions-copy", "starter/questions-copy")
    assert len(read_copy(Path("starter"), AS_MEASURED)) == 15
    text_file("starter/questions-copy/a.md", "Texte.")
    text_file("starter/questions-copy/questions.json", json.dumps([question(document="a.md")]))
    [old] = read_copy(Path("starter"), AS_MEASURED)
    assert (old.document_text, old.source) == ("Texte.", None)


@pytest.mark.parametrize(
    "change",
    [{"text": "../../outside.txt"}, {"text": 3}, {"images": [{}]}],
)
def test_a_damaged_record_is_refused(questions, change):
    text_file("outside.txt", "Ailleurs")
    copy = json.loads(COPY.read_bytes())
    copy["questions"][0] |= change
    COPY.write_text(json.dumps(copy))
    with pytest.raises(BancError, match="cannot be read"):
        read_copy(RUN, AS_MEASURED)


@pytest.mark.parametrize("text", ["", "{}", "[1]", "null", '{"format": 99}', '{"format": 2, "questions": [1]}'])
def test_a_damaged_file_is_refused(questions, text):
    COPY.write_text(text)
    with pytest.raises(BancError, match="cannot be read"):
        read_copy(RUN, AS_MEASURED)


@needs_links
def test_a_document_that_is_altered_or_stands_for_another_file_is_refused(questions):
    [stored] = COPY.parent.glob("*.txt")
    stored.unlink()
    stored.symlink_to(Path(text_file("outside.txt", "Ailleurs")).resolve())
    with pytest.raises(BancError, match="was altered"):
        read_copy(RUN, AS_MEASURED)
