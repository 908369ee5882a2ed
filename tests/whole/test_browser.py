"""The report and the notebooks in a real browser: Chromium, found on the PATH."""

import io
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

import banc
from banc.cli import main
from tests.browser import CHROMIUM, MARKUP, jupyterlab
from tests.fake_server import stream
from tests.helpers import ROOT, banc_command, solve, sums, write_questions

REPORT = "results/questions/report.html"
A4_TEXT_WIDTH_PX = 688  # 210 mm, less the margins
STICKING_OUT = """selector => [...document.querySelectorAll(selector)].filter(element =>
    element.getBoundingClientRect().right > innerWidth + 1
    || (element.matches('html, .scores') && element.scrollWidth > element.clientWidth + 1)
).map(element => element.textContent.slice(0, 60))"""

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
    """Markup in a model's name, an id, a category, a question and two doubtful answers."""
    write_questions(
        [
            question | {name: question[name] + MARKUP for name in ("id", "categorie", "question")}
            for question in sums(3, 2)
        ]
    )
    server.queue = ["Paris", stream(MARKUP, finish="length"), stream(MARKUP, finish="length")]
    banc.measure(MARKUP, base_url=server.url)


@pytest.fixture
def run_all(page, project, tmp_path):
    """Open a notebook in JupyterLab, and choose Run All."""
    main(["init"])

    def run_all(name):
        page.goto(address(f"doc/tree/notebooks/{name}.ipynb"))
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()

    with jupyterlab(tmp_path) as address:
        yield run_all


def test_the_report_works_offline_and_text_stays_text(marked_up_run, page, project):
    assert banc_command("report").returncode == 0
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(address := Path(REPORT).resolve().as_uri())
    assert fetched == [address] and page.title() == "Which model to choose"
    assert page.locator("script, link, pre, a:not([href^='#'])").count() == 0
    figures = page.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.alt.length > 30)")
    assert figures == [True] * 2

    answer = page.locator(".grid details").first.get_by_text(MARKUP, exact=True).last
    expect(answer).to_be_hidden()
    page.locator(".grid summary").first.click()
    expect(answer).to_be_visible()
    assert not any(text in page.content() for text in (str(project), str(ROOT), "Warning", "Run All"))


def test_a_crowded_french_report_fits_on_a_phone_and_on_paper(server, page):
    write_questions(
        [question | {"question": question["question"] + " Voici le contexte." * 40} for question in sums(40, 4)]
    )
    banc.measure("fournisseur:un-modele-au-nom-assez-long-0", base_url=server.url, out="before")
    server.answer = lambda request: (
        f"Je ne sais pas {'https://exemple.invalid/' * 9}" if "font 7 +" in request.text else solve(request)
    )
    for number in range(12):
        banc.measure(f"fournisseur:un-modele-au-nom-assez-long-{number}", base_url=server.url, max_tokens=500)
    assert banc_command("report", "--lang", "fr", "--baseline", "before").returncode == 0
    page.goto(Path(REPORT).resolve().as_uri())

    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".warning a").click()
    expect(page.locator(".change").first).to_be_in_viewport()
    page.locator(".changes a").first.click()
    expect(page.locator(".opened .answer").first).to_be_visible()
    assert (
        page.evaluate(STICKING_OUT, "html, .choice *, .scores, .scores *, .figures *, .changes *, .grid [open] *") == []
    )

    page.set_viewport_size({"width": A4_TEXT_WIDTH_PX, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate(STICKING_OUT, "html, table, img") == []
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(pages) <= 10 and "Je ne sais pas" in " ".join(sheet.extract_text() for sheet in pages)


def test_run_all_in_jupyterlab_takes_a_review_into_account(marked_up_run, page, run_all):
    banc.record_review(banc.load_questions()[0], MARKUP, True, note="Acceptable.")
    Path(REPORT).write_text("The scores before the review.")
    run_all("report")
    expect(page.get_by_text("Wrote resultats.* in results/questions")).to_be_attached()
    page.locator(".jp-Notebook").get_by_role("heading", name="Which model to choose").scroll_into_view_if_needed()
    expect(page.get_by_text(f"{MARKUP} scores 2/3.")).to_be_attached()
    expect(page.locator(".scores").get_by_text("2/3")).to_be_attached()
    assert page.locator("mjx-container, img[src$=x]").count() == 0 and not Path(REPORT).exists()
