"""Render the recipes with the embedded model: python -m tests.recipes.render [prompts] [replace]"""

import sys
import tempfile

import nbformat
from nbclient import NotebookClient

import banc
from tests.helpers import ROOT
from tests.recipes.marking import fill_in

# The reviews that the sample log gets wrong on purpose. These marks are model-labelled.
CORRECTED = {
    "Bravo, encore une commande perdue.": "NÉGATIF",
    "Merci pour les trois heures d'attente au téléphone.": "NÉGATIF",
    "Superbe sur la photo, et sur la photo seulement.": "NÉGATIF",
    "Je ne suis pas déçu, bien au contraire.": "POSITIF",
    "Aucun défaut, aucun retard, aucun regret.": "POSITIF",
}


def execute(notebook, project):
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=project)


def mark_the_sample(project):
    run = banc.open_run("results/replace-sample", project=project)

    def right_label(text):
        [logged] = next(question.attendu for question in run.questions if f"« {text} »" in question.question)
        return CORRECTED.get(text, logged)

    fill_in(run.folder / "marks-1.xlsx", right_label)


def render(name, project):
    path = ROOT / f"notebooks/recipes/{name}.ipynb"
    notebook = nbformat.read(path, 4)
    execute(notebook, project)
    if name == "replace":
        mark_the_sample(project)
        execute(notebook, project)
    nbformat.write(notebook, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for recipe in sys.argv[1:] or ["prompts", "replace"]:
            render(recipe, folder)
