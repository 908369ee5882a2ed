"""Nothing is asked twice, and nothing stored is lost."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import banc
from banc import BancError
from banc.calls.client import OUTAGE_WAITS_S
from banc.calls.request import WARM_UP
from tests.fake_server import FakeServer, Script, delta, failure, stream
from tests.helpers import all_text, measured, python, solve, sums, write_questions


def program(server):
    return f"import banc; banc.measure('m', base_url={server.url!r})"


def stored_answers():
    lines = [line for path in Path("results/questions/answers").iterdir() for line in path.read_bytes().splitlines()]
    return [line for line in lines if b'"record": "answer"' in line and line.endswith(b"}")]


def test_a_warm_up_comes_first_and_a_rerun_sends_nothing(measure, server, capsys):
    first = measure()
    assert first["ok"].all() and [request.text == WARM_UP for request in server.requests] == [True] + [False] * 4
    assert measure().equals(first) and server.requests == []
    assert banc.load_results().equals(first)
    assert "4 reused" in capsys.readouterr().out


def test_changing_attendu_changes_the_verdict_with_no_request(measure, server):
    measure()
    questions = sums(4)
    questions[1] |= {"attendu": 7, "id": "renamed"}
    write_questions(questions)
    assert list(banc.load_results()["ok"]) == list(measure()["ok"]) == [True, False, True, True]
    assert server.requests == []


def test_a_reworded_question_is_the_only_one_asked(measure, server):
    measure()
    questions = sums(4)
    questions[2]["question"] += " Merci."
    write_questions(questions)
    assert list(banc.load_results()["status"]) == ["answered", "answered", "missing", "answered"]
    assert measure()["ok"].all() and server.asked == [questions[2]["question"]]


def test_editing_a_document_asks_its_questions_alone(measure, server):
    questions = [question | {"document": "docs/règle.md"} for question in sums(2)] + sums(4)[2:]
    write_questions(questions)
    Path("docs").mkdir()
    Path("docs/règle.md").write_text("Première version.", encoding="utf-8")
    measure()
    Path("docs/règle.md").write_text("Seconde version.", encoding="utf-8")
    df = measure()
    assert len(server.asked) == 2 and all("Seconde version." in text for text in server.asked)
    assert "Seconde" not in df.to_csv()
    assert all_text("results").count("Seconde") == 1
    shutil.rmtree("docs")
    Path("questions.json").unlink()
    assert banc.load_results().equals(df)


def test_the_latest_settings_count_and_earlier_answers_stay(measure, server):
    measure()
    server.answer = lambda request: "0"
    assert not measure(system="Autre.")["ok"].any() and len(server.asked) == 4
    assert set(banc.load_results()["departures"]) == {"own system message"}
    assert measure()["ok"].all() and server.requests == []


def test_more_time_asks_again_only_what_the_timeout_cut(measure, server):
    server.queue = ["Paris", Script([delta("1001"), 60])]
    cut = measure(timeout_s=1).iloc[0]
    assert (cut["status"], cut["ok"], cut["doubtful"]) == ("truncated", True, True)
    assert measure(timeout_s=1)["status"][0] == "truncated" and server.requests == []
    assert set(measure(timeout_s=60)["status"]) == {"answered"} and len(server.asked) == 1


def test_repeats_run_in_rounds(measure, server):
    measure()
    df = measure(repeats=3)
    assert server.asked == [question["question"] for question in sums(4)] * 2
    assert list(df["repeat"]) == [1] * 4 + [2] * 4 + [3] * 4


def test_how_each_status_is_graded(measure, server):
    thinking = stream(delta(reasoning="1001"), finish="length")
    server.queue = ["Paris", thinking, stream("1002", finish="content_filter"), failure(400, "no")]
    summary = banc.summarize(measure()).iloc[0]
    assert list(summary[["score", "total", "errors", "truncated", "refused"]]) == [1, 3, 1, 1, 1]


def test_a_failing_question_does_not_stop_the_others_and_is_asked_again(measure, server):
    server.answer = lambda request: (
        solve(request) if "font 4" in request.text or "font" not in request.text else failure(500, "x")
    )
    assert list(measure()["status"]) == ["error", "error", "error", "answered"]
    server.answer = solve
    assert measure()["ok"].all() and len(server.asked) == 3


@pytest.mark.parametrize(
    ("fault", "requests"), [(failure(401, "no"), 3), (failure(500, "x"), 3 + len(OUTAGE_WAITS_S) + 1)]
)
def test_a_lost_server_stops_the_model_with_one_message(measure, server, capsys, fault, requests):
    server.queue, server.answer = ["Paris", "1001"], lambda request: fault
    assert list(measure()["status"]) == ["answered", "error", "missing", "missing"]
    assert len(server.requests) == requests and capsys.readouterr().out.count("HTTP") == 1


def test_bad_input_is_refused_before_any_request(measure, server):
    for options in (
        {"repeats": 0},
        {"timeout_s": "1 s"},
        {"max_tokens": 1.5},
        {"budget": -1},
        {"questions": sums(1) * 2},
    ):
        with pytest.raises(BancError):
            measure(**options)
    assert server.requests == [] and not Path("results").exists()


def test_questions_tried_from_a_cell_leave_the_run_alone(measure):
    measure()
    assert len(measure(questions=sums(1))) == 1
    assert len(measure(questions=banc.load_questions()[:2], out="results/questions")) == 2
    assert (len(banc.load_results()), len(banc.load_results("results/scratch"))) == (4, 1)


def test_paths_mean_the_same_from_the_notebooks_folder(measure, server, monkeypatch):
    measure()
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    assert measure()["ok"].all() and server.requests == []


def test_two_servers_with_one_name_stay_two_rows(measure, server):
    measure()
    with FakeServer() as other:
        label = banc.measure("m", base_url=other.url)["model"][0]
    scores = banc.summarize(banc.load_results()).set_index("model")["score"]
    assert scores.to_dict() == {f"m @ 127.0.0.1:{server.server_port}": 4, label: 0}


def test_copying_journals_merges_runs(measure, server):
    measure("a", out="one")
    measure("b", out="two")
    Path("all/answers").mkdir(parents=True)
    for number, path in enumerate([*Path("one/answers").iterdir(), *Path("two/answers").iterdir()] * 2):
        shutil.copy(path, f"all/answers/{number}.jsonl")
    assert list(banc.summarize(banc.load_results("all"))["total"]) == [4, 4]
    assert measure("a", out="all")["ok"].all() and server.requests == []


def test_a_price_given_later_applies_to_stored_answers(measure):
    assert measure()["cost"].isna().all()
    Path("banc.toml").write_text('[models.m]\ninput_price = 1\noutput_price = 10\ncurrency = "EUR"')
    summary = banc.summarize(banc.load_results()).iloc[0]
    assert (summary["cost_per_1000"], summary["currency"]) == (pytest.approx(0.2), "EUR")


def test_a_journal_from_a_later_version_is_refused(measure):
    measure()
    Path("results/questions/answers/new.jsonl").write_text(json.dumps({"format": 4}))
    with pytest.raises(BancError, match="upgrade banc"):
        banc.load_results()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_past_a_half_written_line(measure, server, stop):
    third_asked = threading.Event()
    server.queue, server.answer = ["Paris", "1001", "1002"], lambda request: third_asked.set() or Script([60])
    with subprocess.Popen([sys.executable, "-c", program(server)], stderr=subprocess.DEVNULL) as process:
        assert third_asked.wait(60)
        process.send_signal(getattr(signal, stop))
    with next(Path("results/questions/answers").iterdir()).open("ab") as journal:
        journal.write('{"format": 2, "record": "answer", "text": "é'.encode()[:-1])
    assert list(banc.load_results()["status"]) == ["answered", "answered", "missing", "missing"]
    server.answer = solve
    assert measure()["ok"].all() and len(server.asked) == 2
    run = banc.open_run()
    assert run.df["ok"].all() and run.warnings == []


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits")
def test_a_full_disk_loses_no_stored_answer(measure, server):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    assert "Free some disk space" in python("-B", "-c", limit + program(server)).stderr
    stored = banc.load_results()["ok"].count()
    assert 0 < stored < 4
    assert measure()["ok"].all() and len(server.asked) == 4 - stored


def test_two_runs_on_one_folder_ask_each_question_once(measure, server):
    server.answer = lambda request: stream(0.2, solve(request))
    runs = [subprocess.Popen([sys.executable, "-c", program(server)], stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait(60) for run in runs] == [0, 0]
    assert len(server.asked) == len(stored_answers()) == 4


def test_one_model_measured_in_two_places_merges_without_overwriting(measure):
    measure(questions=sums(2), out="one")
    shutil.copytree("one", "two")
    measure(questions=sums(3), out="one")
    measure(questions=sums(4)[3:], out="two")
    names = [{path.name for path in Path(folder, "answers").iterdir()} for folder in ("one", "two")]
    for name in names[1] - names[0]:
        shutil.copy(Path("two/answers", name), "one/answers")
    assert banc.load_results("one", "questions.json")["ok"].count() == 4


def test_the_same_request_under_several_ids_is_asked_once_and_is_one_case(measure, server):
    write_questions([sums(1)[0] | {"id": name} for name in "abc"] + [sums(1)[0] | {"id": "d", "attendu": 5}])
    assert list(measure()["case"]) == ["a", "a", "a", "d"] and len(server.asked) == 1


def test_a_mistyped_option_is_named(measure, server):
    with pytest.raises(BancError, match="`max_call`: did you mean 'max_calls'"):
        measure(max_call=3)
    with pytest.raises(BancError, match="no comma after it"):
        measure(system=("Sois bref.",))
    assert server.requests == []


def test_no_progress_bar_reaches_a_log(measure, capsys):
    measure()
    assert capsys.readouterr().err == ""


def test_who_cut_an_answer(measure, server):
    server.answer = lambda request: stream("1", finish="length")
    assert set(measure()["cut_by"]) == {"server"}
    assert set(measure(max_tokens=10)["cut_by"]) == {"max_tokens"}


def test_her_own_columns_come_last_and_displace_none_of_ours(measure):
    Path("cas.csv").write_text("question;attendu;agence;status\nCombien font 1 + 1000 ?;1001;Lyon;clos", "utf-8")
    row = measure(questions="cas.csv").iloc[0]
    assert (row["agence"], row["status_table"], row["status"]) == ("Lyon", "clos", "answered")


def test_editing_a_column_that_her_function_can_read_asks_that_row_again(project):
    Path("rag.py").write_text("def repondre(texte, question):\n    return question.columns['agence']")
    Path("banc.toml").write_text('[models.rag]\nfunction = "rag.py:repondre"\nversion = "1"')
    for second in ("Brest", "Metz"):
        Path("cas.csv").write_text(f"id;question;attendu;agence\na;Où ?;Lyon;Lyon\nb;Où ?;Metz;{second}", "utf-8")
        done = measured("rag", "cas.csv")
        assert list(done.df["answer"]) == ["Lyon", second]
    assert done.facts["calls"] == 2  # with the warm-up


def test_rows_with_no_expected_answer_are_counted_aloud(measure, capsys):
    Path("cas.csv").write_text("question;attendu\nCombien font 1 + 1000 ?;1001\nEt 2 ?;")
    assert len(measure(questions="cas.csv")) == 1 and "expected answer: 1." in capsys.readouterr().out


def test_the_word_that_the_abstentions_impose_declines_the_other_questions_too(measure, server):
    write_questions([sums(1)[0], sums(2)[1] | {"type": "abstention", "attendu": "INTROUVABLE"}])
    server.answer = lambda request: "Introuvable."
    assert measure()[["ok", "abstained"]].to_numpy().tolist() == [[False, True], [True, True]]
