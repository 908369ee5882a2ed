"""Render notebooks/report.ipynb and the README's plot from the recorded run: python -m tests.recorded.render"""

import base64
import contextlib
import shutil
import tempfile

import nbformat
from nbclient import NotebookClient

from tests.helpers import ROOT


def lay_out_project():
    """In the working folder: the notebooks, and the recorded run where they look by default."""
    shutil.copytree(ROOT / "notebooks", "notebooks")
    shutil.copytree(ROOT / "tests/recorded/starter", "results/questions")


def main():
    path = ROOT / "notebooks/report.ipynb"
    notebook = nbformat.read(path, 4)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lay_out_project()
        NotebookClient(notebook, record_timing=False).execute()
    nbformat.write(notebook, path)
    outputs = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    plot = next(data["image/png"] for data in outputs if "image/png" in data)
    (ROOT / "docs/score-latency.png").write_bytes(base64.b64decode(plot))


if __name__ == "__main__":
    main()
