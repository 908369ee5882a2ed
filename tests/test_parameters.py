"""A notebook's parameters, as they are typed into its real cells in a live kernel."""

from dataclasses import fields

import nbformat
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

from banc import BancError
from banc.errors import Interrupted
from banc.options import LoadNotebookOptions, MeasureOptions, ReportOptions, ReviewOptions
from tests.helpers import ROOT, sums, write_questions

KINDS = {"measure": MeasureOptions, "report": ReportOptions, "review": ReviewOptions, "load": LoadNotebookOptions}


def cells(name):
    """The code above the parameters, their cell, and the line that reads them."""
    code = [cell for cell in nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells if cell.cell_type == "code"]
    place = next(place for place, cell in enumerate(code) if "parameters" in cell.metadata.get("tags", []))
    reading = next(line for cell in code for line in cell.source.splitlines() if "read_parameters" in line)
    return [cell.source for cell in code[:place]], code[place].source, reading


@pytest.fixture
def run(project, monkeypatch):
    """Runs cells in one kernel, and gives its variables."""
    monkeypatch.setenv("IPYTHONDIR", str(project))
    shell = InteractiveShell.instance()
    monkeypatch.setattr(shell, "enable_gui", lambda gui=None: None, raising=False)

    def run(*sources):
        for source in sources:
            shell.run_cell(source, store_history=True).raise_error()
        return shell.user_ns

    yield run
    shell.reset()
    InteractiveShell.clear_instance()


@pytest.fixture
def run_all(run):
    def run_all(name, added="", below=(), rewritten=None):
        above, parameters, reading = cells(name)
        return run(*above, f"{rewritten or parameters}\n{added}", *below, reading)["options"]

    return run_all


@pytest.mark.parametrize("name", KINDS)
def test_a_notebook_has_every_option_with_its_default(name):
    exec(cells(name)[1], {}, saved := {})
    defaults = {option.name: option.default for option in fields(KINDS[name]) if option.name != "measured"}
    assert saved.keys() == defaults.keys() and KINDS[name](**saved) == KINDS[name](saved.get("model"))


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("measure", "max_call = 3", "did you mean 'max_calls'"),
        ("measure", 'modèle = "x"', "did you mean 'model'"),
        ("measure", "modele = str.upper", "did you mean 'model'"),
        ("measure", "temperature = 0.7", "Unknown parameter `temperature`"),
        ("measure", 'juge = "x"', "did you mean 'judge'"),
        ("measure", 'system = "Sois bref.",', "no comma after it"),
        ("measure", "budjet = 1 / 2", "did you mean 'budget'"),
        ("report", "max_latency = 0.2", "did you mean 'max_latency_s'"),
    ],
)
def test_a_mistyped_parameter_is_refused_until_it_is_corrected(run_all, name, line, message):
    for _ in range(2):
        with pytest.raises(BancError, match=message):
            run_all(name, line)
    assert isinstance(run_all(name), KINDS[name])


def test_any_unknown_name_of_papermills_cell_is_refused(run_all):
    with pytest.raises(BancError, match="`temperature`"):
        run_all("measure", below=["# Parameters\ntemperature = 0.5"])


def test_a_cell_that_she_rewrites_counts_and_a_line_that_is_gone_takes_its_default(run_all):
    assert run_all("report", "lang = 'fr'").lang == "fr"
    assert run_all("report", rewritten="min_accuracy = 0.99") == ReportOptions(min_accuracy=0.99)


def test_a_cell_below_adds_to_the_parameters_and_may_hold_her_own_variables(run_all):
    options = run_all("measure", "max_calls = 3", ["seuil = 3", 'v1, v2 = "grand", "petit"\nmodel = v2'])
    assert (options.model, options.max_calls) == ("petit", 3)


def test_no_cell_is_run_twice(run, run_all):
    run("import pandas as pd\ndf = pd.DataFrame({'question': range(99)})")
    options = run_all("measure", "questions = df.sample(20)")
    assert options.questions is run()["questions"] and "questions = a DataFrame of 20" in str(options)


def test_her_later_cells_steer_nothing_and_the_parameters_can_be_read_again(run, run_all):
    options, (_above, parameters, reading) = run_all("measure"), cells("measure")
    run("for name in 'ab':\n    question = name\n    print(question)\nseuil = 3", "models = ['a']")
    assert options.name is None
    assert run(f"{parameters}\nrepeats = 2", reading)["options"].repeats == 2
    with pytest.raises(BancError, match="did you mean 'budget'"):
        run(f"{parameters}\nbudjet = 2", reading)


def test_a_scheduler_may_give_every_parameter_as_a_text(run_all):
    texts = "min_accuracy = '0.9'\nmodels = \"['a', 'b']\"\nmax_cost = ''\nlang = 'None'\nbaseline = 'none'"
    assert run_all("report", texts) == ReportOptions(min_accuracy=0.9, models=["a", "b"], baseline=["none"])
    options = run_all("measure", "repeats = '2'\njudge_doubts = 'True'\nsystem = ''\nname = '4'")
    assert (options.repeats, options.judge_doubts, options.system, options.name) == (2, True, "", "4")
    assert run_all("load", "users = '1, 5'").users == [1, 5]
    with pytest.raises(BancError, match="min_accuracy"):
        run_all("report", "min_accuracy = 'haut'")


def test_the_calls_cell_first_says_what_is_in_force(server, run, run_all, capsys):
    write_questions(sums(2))
    run_all("measure", f"model = 'm'\nbase_url = {server.url!r}\nmax_calls = 2")
    notebook = nbformat.read(ROOT / "notebooks/measure.ipynb", 4)
    variables = run(next(cell.source for cell in notebook.cells if "report.measure(" in cell.source))
    assert capsys.readouterr().out.startswith(f"In force: model = 'm', base_url = {server.url!r}, max_calls = 2.")
    assert isinstance(variables["df"], pd.DataFrame)
    with pytest.raises(BancError, match=r"1 of 2 answers have no verdict\. max_calls is reached"):
        run(notebook.cells[-1].source)


def test_an_interrupt_says_in_one_line_that_the_answers_are_kept(measure):
    def interrupted(text):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as raised:
        measure(interrupted, base_url=None)
    assert raised.value._render_traceback_() == ["Interrupted. The answers received are stored; rerun to go on."]
