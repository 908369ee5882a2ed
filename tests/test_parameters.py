"""A notebook's parameters, as they are typed in a live kernel."""

from dataclasses import fields

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell

import banc
from banc import BancError, notebook
from banc.errors import Interrupted
from banc.options import MeasureOptions, ReportOptions, ReviewOptions
from tests.helpers import ROOT


def parameters_cell(name):
    cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells
    return next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", []))


@pytest.fixture
def run_cell(project, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(project))
    shell = InteractiveShell.instance()
    yield lambda source: shell.run_cell(source, store_history=True)
    shell.reset()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    ("name", "options"), [("measure", MeasureOptions), ("report", ReportOptions), ("review", ReviewOptions)]
)
def test_a_notebook_has_every_option_with_its_default(name, options):
    exec(parameters_cell(name), {}, saved := {})
    assert saved == {
        option.name: saved["model"] if option.name == "model" else option.default for option in fields(options)
    }


@pytest.mark.parametrize(
    ("name", "options", "line", "message"),
    [
        ("measure", MeasureOptions, "max_call = 3", "did you mean 'max_calls'"),
        ("measure", MeasureOptions, 'modele = "x"', "did you mean 'model'"),
        ("measure", MeasureOptions, 'modèle = "x"', "did you mean 'model'"),
        ("measure", MeasureOptions, "temperature = 0.7", "Unknown parameter `temperature`"),
        ("measure", MeasureOptions, 'juge = "x"', "did you mean 'judge'"),
        ("measure", MeasureOptions, 'system = "Sois bref.",', "no comma after it"),
        ("measure", MeasureOptions, "budjet = 1 / 2", "did you mean 'budget'"),
        ("report", ReportOptions, "max_latency = 0.2", "did you mean 'max_latency_s'"),
    ],
)
def test_a_mistyped_parameter_is_refused_until_it_is_corrected(run_cell, name, options, line, message):
    run_cell(f"{parameters_cell(name)}\n{line}")
    with pytest.raises(BancError, match=message):
        notebook.parameters(options)
    run_cell(parameters_cell(name))
    assert isinstance(notebook.parameters(options), options)


def test_a_mistyped_parameter_may_hold_a_function(run_cell):
    run_cell(parameters_cell("measure") + "\nmodele = str.upper")
    with pytest.raises(BancError, match="did you mean 'model'"):
        notebook.parameters(MeasureOptions)


def test_her_other_cells_do_not_count(run_cell):
    run_cell(parameters_cell("measure") + "\nfrom math import e\n_essai = 2\nrepeats = _essai")
    run_cell("seuil = 3\nmodels = ['a']\nrepeats = 9")
    assert notebook.parameters(MeasureOptions).repeats == 2


@pytest.mark.parametrize("kept", [slice(2), slice(1, None)], ids=["its first lines", "all but its first line"])
def test_a_parameter_that_she_comments_out_takes_its_default(run_cell, kept):
    cell = "\n".join(line for line in parameters_cell("measure").splitlines()[kept] if not line.startswith("system"))
    run_cell(f"{cell}\nsystem = 'Sois bref.'")
    assert notebook.parameters(MeasureOptions).system == "Sois bref."
    run_cell(f"{cell}\n# system = 'Sois bref.'")
    assert notebook.parameters(MeasureOptions).system is None


def test_a_cell_that_she_rewrites_counts_at_the_next_run_all(run_cell):
    for cell in (parameters_cell("report") + "\nmin_accuracy = 0.9", "lang = 'fr'"):
        run_cell(cell)
        run_cell("from banc import notebook")
    assert notebook.parameters(ReportOptions) == ReportOptions(lang="fr")


def test_a_notebook_needs_its_model(run_cell):
    run_cell(parameters_cell("measure").replace("\nmodel =", "\n# model ="))
    with pytest.raises(BancError, match="model"):
        banc.measure(**vars(notebook.parameters(MeasureOptions)))


def test_an_interrupt_says_in_one_line_that_the_answers_are_kept(measure):
    def interrupted(text):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as raised:
        measure(interrupted, base_url=None)
    assert raised.value._render_traceback_() == ["Interrupted. The answers received are stored; rerun to go on."]
