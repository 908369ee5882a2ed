"""The report and the notebooks in a real browser: Chromium, found on the PATH."""

import os
import secrets
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import banc
from banc.cli import main
from tests.fake_server import stream
from tests.helpers import ROOT, banc_command, free_port, serving, sums, write_questions

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '<img src=x onerror="document.title=1"> $\\frac{a}{b$ | \\(y\\) **z**'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture
def page():
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(viewport={"width": 1400, "height": 1000})
        browser.close()


@pytest.fixture
def marked_up_run(server):
    """Markup in a model's name, a category, a question and two doubtful answers."""
    write_questions(
        [question | {"categorie": MARKUP, "question": question["question"] + MARKUP} for question in sums(3)]
    )
    server.queue = ["Paris", stream(MARKUP, finish="length"), stream(MARKUP, finish="length")]
    banc.measure(MARKUP, base_url=server.url)


@pytest.fixture
def run_all(page, project, tmp_path):
    """Open a notebook in JupyterLab, and choose Run All."""
    main(["init"])
    port, token = free_port(), secrets.token_hex()
    settings = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": token,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        *(f"--{key}={value}" for key, value in settings.items()),
    ]
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}

    def run_all(name):
        page.goto(f"http://127.0.0.1:{port}/doc/tree/notebooks/{name}.ipynb?token={token}&reset")
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()

    with serving(command, f"http://127.0.0.1:{port}/api", os.environ | folders):
        yield run_all


def test_the_report_works_offline_and_text_stays_text(marked_up_run, page, project):
    assert banc_command("report").returncode == 0
    path = Path("results/questions/report.html").resolve()
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(path.as_uri())
    assert fetched == [path.as_uri()] and page.title() == "Which model to choose"
    assert page.locator("script, link, pre").count() == 0
    figures = page.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.alt.length > 30)")
    assert figures == [True] * 4

    answer = page.locator("details").first.get_by_role("cell", name=MARKUP, exact=True).first
    expect(answer).to_be_hidden()
    page.locator("summary").first.click()
    expect(answer).to_be_visible()
    assert not any(text in page.content() for text in (str(project), str(ROOT), "Warning", "Run All"))


def test_review_by_clicking_then_report_in_jupyterlab(marked_up_run, page, run_all):
    def click(name, then):
        page.get_by_role("button", name=name, exact=True).click()
        expect(page.get_by_text(then)).to_be_visible()

    run_all("review")
    expect(page.get_by_text("Answer 1 of 2")).to_be_visible()
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(1)  # the answer, and not the model's name
    click("Wrong", then="Answer 2 of 2")
    click("Undo", then="Answer 1 of 2")
    page.get_by_placeholder("Note (optional)").fill("Acceptable.")
    click("Right", then="Answer 2 of 2")
    click("Skip", then="1 saved")
    assert list(banc.load_results().query("reviewed")["reason"]) == ["Reviewed as right. Acceptable."]

    run_all("report")
    expect(page.get_by_text("1 verdict reviewed by a person, 1 overturned.")).to_be_attached()
    page.locator(".jp-Notebook").get_by_role("heading", name="Which model to choose").scroll_into_view_if_needed()
    expect(page.get_by_text(f"the recommended model is {MARKUP} (2/3")).to_be_attached()
    assert page.locator("mjx-container, img[src$=x]").count() == 0
