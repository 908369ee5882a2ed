"""The command line, as an analyst runs it."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest

import banc
from banc.calls.models import model_entry
from banc.cli import main, reporting
from banc.cli.notebooks import notebook_path
from banc.grading.registry import rule_for
from banc.project import find_project
from tests.fake_server import FakeServer, failure
from tests.helpers import ROOT, all_text, banc_command, python, solve, sums, write_questions

KEY = "sk-Zx81kQ0pLm33vTt7Yw9aB4cD"


def knows_the_starter(request):
    for question in banc.load_questions(ROOT / "questions.json"):
        if question.question == request.text:
            return rule_for(question.type).reference(question) or question.exemples["justes"][0]
    return "Paris"


def test_the_main_job_with_one_server_down(project, server, dead_url):
    assert banc_command("init").returncode == 0
    Path("banc.toml").write_text(f'[models.down]\nbase_url = "{dead_url}"\n[models.good]\nbase_url = "{server.url}"')
    server.answer = knows_the_starter
    done = banc_command("run", "down", "good")
    assert done.returncode == 3 and "Traceback" not in done.stderr
    assert "Stopped, incomplete" in done.stdout and "Start the server" in done.stdout
    assert re.search(r"\| good +\| 15/15 ", done.stdout) and "results/questions/report.html" in done.stdout
    folder = Path("results/questions")
    assert len(list(folder.glob("measure-*.ipynb"))) == 2
    assert {"report.ipynb", "resultats.json", "resultats.md", "resultats.xlsx"} <= {
        path.name for path in folder.iterdir()
    }
    assert str(project) not in all_text(folder) and str(ROOT) not in all_text(folder)

    server.requests.clear()
    again = banc_command("run", "good")
    assert again.returncode == 0 and "15 reused" in again.stdout and server.requests == []
    assert banc_command("report").returncode == 0


def test_caps_cover_the_whole_command_and_a_key_in_the_url_is_saved_nowhere(server):
    write_questions(sums(3))
    Path(".env").write_text(f"CLE={KEY}")
    done = banc_command("run", "a", "b", "--base-url", server.url + "?key=${CLE}", "--max-calls", 6, "--out", "{run}")
    assert done.returncode == 3 and [request.body["model"] for request in server.requests] == ["a"] * 4 + ["b"] * 2
    assert KEY in server.requests[0].path and KEY not in all_text("{run}") + done.stdout + done.stderr

    price = 'input_price = 0\noutput_price = 100000\ncurrency = "EUR"\n'  # 1 EUR a call
    Path("banc.toml").write_text(f"[models.c]\n{price}[models.d]\n{price}")
    server.requests.clear()
    assert banc_command("run", "c", "d", "--base-url", server.url, "--budget", 6.5).returncode == 3
    assert len(server.requests) == 6


def test_a_gate_and_a_baseline_with_the_analysts_own_notebook(server):
    write_questions(sums(4))
    banc.measure("m", base_url=server.url, out="before")
    server.queue = ["Paris", "0"]
    banc.measure("m", base_url=server.url)
    main(["init"])
    notebook = nbformat.read("notebooks/report.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("A note of my own."))
    nbformat.write(notebook, "notebooks/report.ipynb")
    server.requests.clear()
    done = banc_command("report", "--min-accuracy", 0.8, "--baseline", "before", "--metric", "tokens_per_s")
    page = Path("results/questions/report.html").read_text("utf-8")
    assert done.returncode == 1 and "no model meets the limits" in done.stdout.lower() and "gate failed" in done.stderr
    assert "A note of my own." in page and "Since the baseline" in page
    assert server.requests == []


def save_in(name, line):
    notebook = nbformat.read(f"notebooks/{name}.ipynb", 4)
    next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])).source += f"\n{line}"
    nbformat.write(notebook, f"notebooks/{name}.ipynb")


def test_values_saved_in_the_notebooks_steer_the_report_and_never_a_batch(server, dead_url, tmp_path, monkeypatch):
    write_questions(sums(2))
    main(["init"])
    Path("banc.toml").write_text(f'[models.m]\nbase_url = "{server.url}"')
    save_in("measure", f"base_url = {dead_url!r}\nrepeats = 5")
    notebook = nbformat.read("notebooks/measure.ipynb", 4)
    notebook.cells.insert(3, nbformat.v4.new_code_cell("model = 'petit'\nmax_calls = 1"))  # below papermill's cell
    nbformat.write(notebook, "notebooks/measure.ipynb")
    save_in("report", "min_accuracy = 0.9\nfolder = 'ailleurs'")
    # A kernel of the user's own, under the usual name, is not the one that runs.
    (tmp_path / "kernels/python3").mkdir(parents=True)
    spec = {"argv": ["no-such-python", "{connection_file}"], "display_name": "Other", "language": "python"}
    (tmp_path / "kernels/python3/kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    server.queue = ["Paris", "0"]
    assert banc_command("run", "m", "--out", "ailleurs").returncode == 1 and len(server.requests) == 3
    done = banc_command("report", "--min-accuracy", 0.5)
    assert done.returncode == 0 and "ailleurs/report.html" in done.stdout


def test_notebooks_of_an_earlier_version_are_refused_until_they_are_updated(server, capsys):
    write_questions(sums(1))
    Path("notebooks").mkdir()
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("mine = 1")]), "notebooks/report.ipynb")
    hers = Path("notebooks/report.ipynb").read_bytes()
    assert main(["run", "m", "--base-url", server.url]) == 2 and server.requests == []
    assert "banc init --update" in capsys.readouterr().err
    assert main(["init", "--update"]) == main(["init", "--update"]) == 0
    assert [path.read_bytes() for path in Path("notebooks").glob("*-old*")] == [hers]
    assert notebook_path(find_project(), "report.ipynb") == Path("notebooks/report.ipynb").resolve()


@pytest.mark.parametrize(
    ("arguments", "folder", "baseline"),
    [
        ("--baseline a b", "b", ["a"]),
        ("--baseline a --baseline b", None, ["a", "b"]),
    ],
)
def test_several_baselines_and_the_folder(monkeypatch, arguments, folder, baseline):
    monkeypatch.setattr(
        reporting, "report", lambda **flags: (flags.get("folder"), flags["baseline"]) == (folder, baseline)
    )
    assert main(["report", *arguments.split()]) == 1


def test_jobs_side_by_side_fill_one_run(server):
    write_questions(sums(3))
    main(["init"])
    with FakeServer(solve) as other:
        job = [sys.executable, "-m", "papermill", "notebooks/measure.ipynb", "b.ipynb", "-p", "model", "b"]
        with subprocess.Popen([*job, "-p", "base_url", other.url], stderr=subprocess.DEVNULL) as scheduled:
            assert banc_command("run", "a", "--base-url", server.url).returncode == 0
    df = banc.load_results()
    assert scheduled.returncode == 0 and list(df["model"]) == list("aaabbb") and df["ok"].all() and df["alone"].all()


def test_a_dry_run_needs_no_price_for_a_judge_that_would_not_be_called(server):
    write_questions(sums(1))
    assert main(["run", "ollama:a", "--base-url", server.url, "--judge", "j", "--budget", "1", "--dry-run"]) == 0


def test_a_dry_run_sends_and_writes_nothing(server, capsys):
    write_questions(sums(2))
    banc.measure("a", base_url=server.url)
    write_questions(sums(5))
    Path("banc.toml").write_text('[models.a]\ninput_price = 0\noutput_price = 100000\ncurrency = "EUR"')
    server.requests.clear()
    before = all_text(".")
    assert main(["run", "a", "b", "--base-url", server.url, "--dry-run"]) == 0
    printed = capsys.readouterr().out
    assert "a: 4 calls (3 questions and a warm-up), 2 answers reused, about 4.00 EUR" in printed
    assert "b: 6 calls (5 questions and a warm-up), 0 answers reused, cost unknown" in printed
    assert server.requests == [] and all_text(".") == before


@pytest.mark.parametrize(
    ("questions", "arguments", "message"),
    [
        (sums(1) * 2, [], "q1 (item 2): this id is repeated"),
        ([sums(1)[0] | {"type": "regex", "attendu": ".*"}], [], "An empty answer passes"),
        (sums(1), ["--min-accuracy", "80"], "0.8 for 80 %"),
        (sums(1), ["--baseline", "nowhere"], "nowhere holds no run"),
        (sums(1), ["--budget", "1"], "no price is known"),
        (sums(1), ["--out", "questions.json"], "is a file"),
        (sums(1), ["--repeats", "0"], "repeats"),
        (sums(1), ["--prompt", "court"], "no wording named 'court'"),
        (sums(1), ["--by", "Agnce"], "no column 'Agnce'"),
        (sums(1), ["--by", "category"], "no column 'category'"),
        (sums(1), ["--models", "n"], "'n' is not in this run, whose rows are m"),
        (sums(1), ["--max-drop", "0.1"], "max_drop needs an earlier run"),
        (sums(1), ["--lang", "de"], "lang must be one of en, fr"),
    ],
)
def test_bad_input_is_refused_before_any_request(server, capsys, questions, arguments, message):
    write_questions(questions)
    assert main(["run", "m", "--base-url", server.url, *arguments]) == 2
    assert message in capsys.readouterr().err and server.requests == [] and not Path("results").exists()


def test_a_model_given_as_a_flag_does_not_start_the_embedded_ones(project, capsys):
    write_questions(sums(1))
    assert main(["run", "--model", "ollama:a", "--dry-run"]) == 2 and "banc run MODEL" in capsys.readouterr().err


def test_init_overwrites_nothing_and_check_reads_what_it_wrote(project, capsys):
    assert main(["init", "--xlsx", "--hard"]) == main(["check"]) == 0
    assert "105 questions" in capsys.readouterr().out
    assert not any(cell.get("outputs") for cell in nbformat.read("notebooks/report.ipynb", 4).cells)
    write_questions([sums(1)[0] | {"exemples": {"faux": ["1001"]}}])
    assert (main(["init"]), main(["check"])) == (0, 2)


def test_init_keeps_keys_out_of_git_and_her_own_questions_in_use(project):
    Path("questions.csv").write_text("question;attendu\nCombien font 1 + 1 ?;2")
    Path(".gitignore").write_text("*.tmp")
    assert main(["init"]) == main(["init"]) == 0
    assert Path(".gitignore").read_text() == "*.tmp\n.env\n" and len(banc.load_questions()) == 1
    Path("tickets.csv").write_text("Texte;Catégorie\nMa prime ?;PAIE\nMon écran ?;ACHATS", "utf-8")
    Path("banc.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", Path("banc.toml").read_text("utf-8")), "utf-8")
    assert (
        main(["check", "tickets"]) == 0
        and model_entry(find_project(), "interne")
        and model_entry(find_project(), "rag")
    )


def test_a_wrong_value_saved_in_the_report_is_refused_before_any_request(server, capsys):
    write_questions(sums(1))
    main(["init"])
    save_in("report", "by = 'Agnce'")
    assert main(["run", "m", "--base-url", server.url]) == 2 and server.requests == []
    assert "Agnce" in capsys.readouterr().err


def test_a_column_that_her_own_cell_adds_is_not_refused(server):
    write_questions(sums(1))
    main(["init"])
    notebook = nbformat.read("notebooks/report.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("df = df.assign(taille=1)"))
    nbformat.write(notebook, "notebooks/report.ipynb")
    command = ["run", "m", "--base-url", server.url, "--dry-run", "--by"]
    assert main([*command, "taille"]) == 0


def test_under_plain_papermill_a_job_that_falls_short_fails_once_all_is_written(server):
    write_questions(sums(2))
    main(["init"])
    server.queue = ["Paris", "0", failure(400, "no")]
    job = ["-m", "papermill", "notebooks/measure.ipynb", "done.ipynb", "-p", "model", "m", "-p", "base_url", server.url]
    short = python(*job)
    assert short.returncode == 1 and re.search("Incomplete: 1 of 2 answers have no verdict.*HTTP 400", short.stderr)
    banc.measure("m", base_url=server.url)
    gate = python("-m", "papermill", "notebooks/report.ipynb", "done.ipynb", "-p", "min_accuracy", 0.9)
    assert gate.returncode == 1 and "The gate failed" in gate.stderr
    assert Path("results/questions/resultats.json").is_file()
    again = banc_command("report")
    assert again.returncode == 1 and "last report: min_accuracy = 0.9." in again.stdout


def test_a_run_remembers_how_it_was_last_reported(server, capsys):
    write_questions(sums(2))
    banc.measure("m", base_url=server.url)
    page = banc.write_report(lang="fr", max_latency_s=60, min_accuracy=0.5, models="m")
    assert page == Path("results/questions/report.html").resolve() and "last report" not in capsys.readouterr().out
    main(["init"])
    save_in("report", "min_accuracy = 0.7")
    assert main(["report", "--max-latency-s", "none"]) == 0 and "last report: lang = fr. " in capsys.readouterr().out
    assert '<html lang="fr">' in page.read_text("utf-8")
    assert json.loads(page.with_name("last-report.json").read_bytes()) == {"lang": "fr", "min_accuracy": 0.7}


def test_plain_papermill_from_the_notebooks_folder_or_from_elsewhere(server, project):
    write_questions(sums(2))
    main(["init"])
    job = ["-m", "papermill", "measure.ipynb", "done.ipynb", "-p", "model", "m", "-p", "base_url", server.url]
    misspelt = python(*job, "-p", "budjet", 1, cwd="notebooks")
    assert "Unknown parameter `budjet`" in misspelt.stderr and server.requests == []
    assert python(*job, cwd="notebooks").returncode == 0
    write_questions([sums(1)[0] | {"attendu": 7}, sums(2)[1]])
    report = ["-m", "papermill", project / "notebooks/report.ipynb", "done.ipynb", "-r", "min_accuracy", "0.5"]
    assert python(*report, "-p", "project", project, cwd=project.parent).returncode == 0
    assert json.loads(Path("results/questions/resultats.json").read_text("utf-8"))["models"][0]["score"] == 1


def test_a_wheel_holds_all_that_the_main_job_needs(server, tmp_path, monkeypatch):
    """The new environment borrows this one's dependencies, but not its editable banc."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    interpreter = shutil.which("python", path=tmp_path / "env" / Path(sysconfig.get_path("scripts")).name)
    installed = python("-m", "pip", "--python", interpreter, "install", "--no-deps", ROOT)
    assert installed.returncode == 0, installed.stderr
    packages = next((tmp_path / "env").rglob("site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share/jupyter")))
    server.answer = knows_the_starter
    for arguments in (["init"], ["run", "m", "--base-url", server.url]):
        done = subprocess.run([interpreter, "-m", "banc", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "15/15" in done.stdout


def test_a_real_embedded_model_is_measured_though_another_cannot_be_loaded(project):
    write_questions(json.loads((ROOT / "questions.json").read_text("utf-8"))[7:10])
    Path("other").mkdir()
    Path("other/config.json").write_text('{"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]}')
    done = banc_command("run", "local:other", "local:HuggingFaceTB/SmolLM2-135M-Instruct", "--max-tokens", 24)
    assert done.returncode == 3 and "Ollama" in done.stdout
    df = banc.load_results().query("model != 'local:other'")
    assert df["ok"].count() == 3 and (df["answer"] != "").all() and (df["ttft_s"] < df["latency_s"]).all()
