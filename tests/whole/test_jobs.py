"""The manual's worked examples, from their files to the decision."""

import json
import shutil
from pathlib import Path

import pytest

import banc
from banc.cli import main
from banc.grading.registry import rule_for
from tests.fake_server import delta, stream
from tests.helpers import all_text, banc_command
from tests.questions.samples import write_manual_files

JOBS = {
    "tickets": ("tables.md", 6),
    "formulations": ("tables.md", 18),
    "faq.csv": ("tables.md", 3),
    "relances": ("tables.md", 2),
    "appels": ("tables.md", 3),
    "factures": ("documents.md", 2),
    "factures-schema": ("documents.md", 2),
}


def knowing(questions):
    """A model that gives each of these questions its right answer, by a tool call where one is expected."""

    def answer(request):
        for question in questions:
            if request.text.endswith(question.question) and (question.document_text or "") in request.text:
                if not question.outils:
                    return rule_for(question.type).reference(question)
                if not question.attendu["nom"]:
                    return "Avec plaisir."
                call = {"name": question.attendu["nom"], "arguments": json.dumps(question.attendu["arguments"])}
                return stream(delta(tool_calls=[{"index": 0, "id": "a", "function": call}]), finish="tool_calls")
        return "Paris"

    return answer


@pytest.mark.parametrize("job", JOBS)
def test_a_job_is_measured_once_reviewed_and_sent_elsewhere(server, project, monkeypatch, capsys, job):
    page, count = JOBS[job]
    write_manual_files(page)
    questions = banc.load_questions(job)
    assert main(["run", "ollama:grand", "--base-url", server.url, "--questions", job, "--dry-run"]) == 0
    assert f"{count + 1} calls" in capsys.readouterr().out

    def measure(model):
        server.requests.clear()
        return banc.measure(f"ollama:{model}", job, base_url=server.url, budget=1)

    server.answer = lambda request: "Je ne peux pas."
    measure("petit")
    server.answer = knowing(questions)
    assert measure("grand")["ok"].tolist() == [True] * count
    assert measure("grand")["ok"].all() and server.requests == []

    run = banc.open_run(questions=job)
    assert run.name == f"results/{Path(job).stem}" and run.decide().model.startswith("ollama:grand")
    banc.record_review(questions[0], run.df["answer"][0], False)
    measure("petit")
    here = banc.load_results(run.folder)
    assert here["reviewed"].sum() == 1
    monkeypatch.chdir(shutil.copytree(run.folder, project.parent / "sent" / "run").parent)
    assert banc.load_results("run").equals(here)


def test_wordings_are_rows_and_a_new_label_asks_them_all_again(server):
    write_manual_files("tables.md")
    assert set(banc.measure("m", "formulations", base_url=server.url, prompt="court")["model"]) == {"m · court"}
    assert set(banc.measure("m", "formulations", base_url=server.url)["prompt"]) == {"court", "role", "inverse"}
    header, *rows = Path("tickets.csv").read_text("utf-8").splitlines()
    Path("tickets.csv").write_text("\n".join([header, "Où est ma fiche de paie ?;PAIE", *sorted(rows)]), "utf-8")
    server.requests.clear()
    banc.measure("m", "formulations", base_url=server.url)
    assert len(server.asked) == 3
    Path("tickets.csv").write_text("\n".join([header, *rows, "Mon écran est noir.;INFORMATIQUE"]), "utf-8")
    assert set(banc.measure("m", "formulations", base_url=server.url, max_calls=0)["status"]) == {"missing"}


def test_documents_and_her_columns_stay_out_of_what_a_manager_gets(server):
    write_manual_files("documents.md")
    header, *rows = Path("factures.csv").read_text("utf-8").splitlines()
    lines = [f"{header};agence;contact", *(f"{row};Agence-{n};Confidentiel" for n, row in enumerate(rows))]
    Path("factures.csv").write_text("\n".join(lines), "utf-8")
    server.answer = knowing(banc.load_questions("factures"))
    done = banc_command("run", "a", "b", "--base-url", server.url, "--questions", "factures", "--by", "agence")
    assert done.returncode == 0, done.stderr
    assert all_text("results").count("Plumelune") == 1
    for folder in ("questions-copy", "answers"):
        shutil.rmtree(f"results/factures/{folder}")
    sent = all_text("results")
    assert "Agence-1" in sent and "Confidentiel" not in sent and "Plumelune" not in sent
