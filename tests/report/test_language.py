"""The French catalogue, and figures in each language."""

import re
from datetime import date
from pathlib import Path
from string import Formatter

import pytest

from banc import BancError
from banc.message import _
from banc.project import find_project
from banc.report.language import Language, find_language
from tests.catalogue import untranslated, updated_catalogue


@pytest.fixture(scope="module")
def catalogue():
    return updated_catalogue()


def pairs(catalogue):
    for message in catalogue:
        if message.id:
            yield from (
                zip(message.id, message.string, strict=True) if message.pluralizable else [(message.id, message.string)]
            )


def test_every_message_is_translated(catalogue):
    assert untranslated(catalogue) == [], "run `python -m tests.catalogue`, then fill in banc/locale/fr.po"


def test_a_translation_has_the_holes_of_its_message(catalogue):
    def holes(text):
        return {part[1:3] for part in Formatter().parse(text) if part[1] is not None}

    assert [english for english, french in pairs(catalogue) if french and holes(english) != holes(french)] == []


def test_french_typography(catalogue):
    assert [
        french for english, french in pairs(catalogue) if re.search(r" [:;!?»%]|« |\w'\w|\w[;!?] ", french or "")
    ] == []


def figures(language):
    return [
        language.percent(0.999),
        language.seconds(1.5),
        language.money(1234.5, "EUR"),
        language.money(0.000123456, "EUR"),
        language.day(date(2026, 3, 2)),
        language.translated(_("timeout of {seconds:g} s", seconds=2.5)),
        language.tr("{count:,} doubtful verdict", "{count:,} doubtful verdicts", count=0),
    ]


def test_figures_are_written_as_each_language_writes_them():
    assert figures(Language("en")) == [
        *("99.9 %", "1.50 s", "1,234.50 EUR", "0.000123 EUR"),
        *("2026-03-02", "timeout of 2.5 s", "0 doubtful verdicts"),
    ]
    assert [" ".join(text.split()) for text in figures(Language("fr"))] == [
        *("99,9 %", "1,50 s", "1 234,50 €", "0,000123 €"),
        *("2 mars 2026", "délai maximal de 2,5 s", "0 verdict douteux"),
    ]


def test_the_first_of_a_month_is_an_ordinal_in_french():
    assert Language("fr").day(date(2026, 3, 1)) == "1er mars 2026"


def test_a_half_is_rounded_up():
    assert [Language("en").percent(right / 40) for right in (23, 25, 27)] == ["58 %", "63 %", "68 %"]


def test_a_project_sets_its_language_once(project):
    Path("banc.toml").write_text('lang = "fr"')
    assert (find_language(None, find_project()).code, find_language("en", find_project()).code) == ("fr", "en")
    Path("banc.toml").write_text('lang = "de"')
    with pytest.raises(BancError, match="en, fr"):
        find_language(None, find_project())


def test_a_text_that_is_no_message_stays_as_it_is():
    assert Language("fr").translated("Right") == "Right" and Language("fr").tr('{"a": 1}') == '{"a": 1}'
