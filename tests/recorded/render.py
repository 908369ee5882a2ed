"""Render two notebooks and the README's picture from the recorded run: python -m tests.recorded.render"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

from banc.report.page import write_page
from tests.helpers import ROOT


def lay_out_project(run="example"):
    """In the working folder: the notebooks, the questions, and a recorded run where they look by default."""
    shutil.copytree(ROOT / "notebooks", "notebooks")
    shutil.copy(ROOT / "questions.json", "questions.json")
    shutil.copytree(ROOT / "tests/recorded" / run, "results/questions")


def photograph_first_screen(page_path, picture_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1000}, device_scale_factor=1.5)
        page.goto(page_path.as_uri())
        scores = page.locator(".scores").bounding_box()
        page.screenshot(
            path=picture_path, clip={"x": 0, "y": 0, "width": 1000, "height": scores["y"] + scores["height"] + 16}
        )


def render(name):
    path = ROOT / f"notebooks/{name}.ipynb"
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, record_timing=False).execute()
    nbformat.write(notebook, path)
    return notebook


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lay_out_project()
        render("explore")
        write_page(render("report"), page_path := Path(folder, "report.html"))
        photograph_first_screen(page_path, ROOT / "docs/first-screen.png")


if __name__ == "__main__":
    main()
