"""Runs a notebook's cells in this process, which is much quicker than a kernel."""

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import pandas as pd

from tests.helpers import ROOT

EXPLORE = ROOT / "notebooks/explore.ipynb"
PROMPTS = ROOT / "notebooks/recipes/prompts.ipynb"
REPLACE = ROOT / "notebooks/recipes/replace.ipynb"


def code_cells(path, tag=None):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    return [cell for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


def run_all(path, **parameters):
    """Gives the notebook's variables. Its settings of pandas and matplotlib do not outlive it."""
    variables = {}
    matplotlib.use("Agg")
    with matplotlib.rc_context(), pd.option_context("max_colwidth", 50, "display.max_rows", 60, "use_mathjax", True):
        try:
            for cell in code_cells(path):
                exec(cell.source, variables)
                if "parameters" in cell.metadata.get("tags", []):
                    assert parameters.keys() <= variables.keys()
                    variables.update(parameters)
        finally:
            plt.close("all")
    return variables


def printed(path):
    """Gives the text that an executed notebook shows."""
    outputs = [output for cell in code_cells(path) for output in cell.outputs]
    return "\n".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)
