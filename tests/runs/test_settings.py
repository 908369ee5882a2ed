"""Which settings count under a name, and what a failed try may not change."""

from pathlib import Path

import pytest

import banc
from tests.fake_server import failure, stream
from tests.helpers import all_text, scores, solve, sums, write_questions


@pytest.mark.parametrize("setting", [{"system": "Autre."}, {"max_tokens": 20}])
def test_new_settings_replace_the_earlier_ones_and_two_names_keep_both(measure, server, setting):
    measure()
    server.answer = lambda request: "0"
    measure(**setting)
    assert scores() == {"m": "0/4"}
    measure(name="avant")
    assert scores() == {"m": "0/4", "avant": "4/4"} and server.asked == []


@pytest.mark.parametrize("attempt", [{"system": "Autre."}, {"system": "Autre.", "max_calls": 0}, {"repeats": 3}])
def test_settings_that_get_no_answer_change_no_score(measure, server, attempt):
    finished = measure()
    server.answer = lambda request: failure(401, "no")
    tried = measure(**attempt)
    assert tried["ok"].isna().any()
    assert banc.load_results().equals(finished)


def test_a_plain_rerun_hides_no_round(measure, server):
    server.queue, server.answer = ["Paris", "1001", "1002", "1003", "1004"], lambda request: "0"
    measure(repeats=5)
    measure()
    assert scores() == {"m": "4/20"} and server.requests == []
    write_questions(sums(5))
    server.answer = solve
    measure()
    assert scores() == {"m": "5/21"} and banc.load_results()["ok"].notna().all()


def test_a_server_that_answered_nothing_leaves_no_row(measure, server, dead_url):
    assert set(measure(base_url=dead_url)["status"]) == {"missing"}
    with pytest.raises(banc.BancError, match=r"no model has answered\. m: .*no connection"):
        banc.open_run()
    measure()
    server.queue = [failure(404, "no such model")]
    measure("typo")
    assert scores() == {"m": "4/4"}
    assert set(banc.open_run().silent) == {f"m @ {dead_url.split('/')[2]}", "typo"}


def serving(model, answer=solve):
    return lambda request: stream(answer(request), model=model)


def test_answers_pass_to_a_new_name_only_when_the_warm_up_shows_the_same_model(measure, server):
    server.answer = serving("qwen.gguf")
    measure(name="qwen")
    server.answer = lambda request: failure(401, "no")
    assert measure(name="gemma")["ok"].isna().all() and scores() == {"qwen": "4/4"}
    server.answer = serving("gemma.gguf", lambda request: "0")
    assert not measure(name="gemma")["ok"].any() and len(server.asked) == 4
    measure(name="gemma bis")
    assert len(server.requests) == 1
    for name in ("qwen", "gemma"):
        measure(name=name)
        assert server.requests == []
    server.answer = serving("qwen.gguf")
    measure(name="qwen bis")
    assert len(server.requests) == 1
    assert scores() == {"gemma": "0/4", "gemma bis": "0/4", "qwen": "4/4", "qwen bis": "4/4"}


def test_a_variable_in_extra_tells_requests_apart_unless_it_is_a_key(measure, server):
    Path("banc.toml").write_text(
        f'[models.m]\nbase_url = "{server.url}"\nextra = {{ effort = "${{EFFORT}}", api_key = "${{CLE}}" }}'
    )
    asked = []
    for effort, key in (("faible", "1"), ("intense", "1"), ("faible", "2")):
        Path(".env").write_text(f"EFFORT={effort}\nCLE=cle-secrete-000{key}")
        measure(base_url=None)
        asked.append(len(server.asked))
    assert asked == [4, 4, 0] and "intense" not in all_text("results")


def test_a_decision_is_worded_in_the_language_asked_for(measure, server):
    measure("a")
    measure("b", max_tokens=50)
    run = banc.open_run()
    english, french = run.decide(), run.decide(lang="fr")
    assert "plafond" in french.ranking["notes"].sum().lower() and "cap of 50" in english.ranking["notes"].sum()
    assert french.text != english.text == run.decide().text
