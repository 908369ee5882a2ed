"""A refusal speaks of what she gave: a DataFrame, a path in banc.toml, a file that Excel holds."""

import io
from pathlib import Path

import pandas as pd
import pytest

from banc.errors import BancError
from banc.project import find_project
from banc.questions.load import load_questions, read_answers
from tests.questions.samples import HEADER, question, refusal, row, text_file, xlsx_file

TICKETS = pd.DataFrame({"Texte": ["a", "b"], "Service": ["RH", "PAIE"]}, index=[40, 7])
KEYS = {"question": "Classe {{Texte}}", "attendu": "{{Service}}"}


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (TICKETS, {}, 'pass question = "{{Its title}}" to load_questions'),
        (TICKETS, KEYS | {"question": "{{Text}}"}, "The columns found are 'Texte', 'Service'."),
        (TICKETS.assign(Type="CDI"), KEYS, 'pass type = "contient"'),
        (TICKETS.assign(Grille="Cadre"), KEYS, 'pass type = "contient" or "juge"'),
        (TICKETS.assign(Texte=["a", None]), KEYS, "row 7: `question`: {{Texte}} is empty"),
        (TICKETS.assign(Service=[1.5, 2]), KEYS | {"type": "contient"}, "in a DataFrame, make it a `str`"),
        (TICKETS.head(0), KEYS, "holds no question"),
    ],
)
def test_an_error_about_a_dataframe_speaks_of_it(frame, keys, message):
    found = refusal(frame, **keys)
    assert found.startswith("The DataFrame") and message in found
    assert "banc.toml" not in found and "file" not in found


@pytest.mark.parametrize(
    "lines",
    [
        r'file = "data\tickets.csv"',
        r'file = "C:\Users\moi\t.csv"',
        r'file = "data\cas.csv"',
        *(f'file = "t.csv"\n{line}' for line in (r'base = "data\notes.db"', r'document = "docs\notes.pdf"')),
        'file = "t.csv"\n' + r'document = ["a.pdf", "docs\f-101.pdf"]',
    ],
)
def test_a_path_with_backslashes_says_how_to_write_one(lines):
    text_file("t.csv", "question;attendu\na;b")
    text_file("banc.toml", f"[questions.t]\n{lines}")
    assert "with forward slashes" in refusal("t")


def test_any_path_of_the_project_is_shown_as_it_was_typed():
    with pytest.raises(BancError, match=r'"code\\rag.py".*forward slashes'):
        find_project().resolve("code\rag.py")


def test_documents_may_still_be_given_on_several_lines():
    names = [text_file(name, "Texte.") for name in ("a.md", "b.md")]
    assert load_questions([{"question": "a", "attendu": "b"}], document="\n".join(names))[0].document == names


@pytest.mark.parametrize("name", ["questions.xlsx", "t.csv", "a.md", "a.sql"])
def test_a_file_that_another_program_holds_is_to_be_closed(tmp_path, monkeypatch, name):
    xlsx_file(tmp_path, [HEADER, row()])
    for other in ("t.csv", "a.md", "a.sql"):
        text_file(other, "CREATE TABLE t(a)")
    real_open = io.open

    def held_open(path, *arguments, **options):
        if Path(path).name == name:
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", held_open)
    sources = {"a.md": [question(document=name)], "a.sql": [question(type="sql", attendu="SELECT 1", base=name)]}
    assert "close it in Excel" in refusal(sources.get(name, name))
    with pytest.raises(BancError, match="close it in Excel"):
        read_answers(tmp_path / name)
