"""Guards for the notebooks."""

import re

from IPython.core.getipython import get_ipython

from banc.errors import BancError
from banc.question import Question
from banc.questions.check import check_questions


def refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, and a misspelt `budget` would be no budget."""
    shell = get_ipython()
    known: list[str] = []
    for cell in shell.user_ns["In"] if shell else []:
        names = re.findall(r"^(\w+)(?::[^=\n]+)? = ", cell, re.MULTILINE)
        if known and cell.startswith("# Parameters\n") and (unknown := [name for name in names if name not in known]):
            raise BancError(f"Unknown parameter `{unknown[0]}`: this notebook takes {', '.join(known)}.")
        known += names


def refuse_faulty_questions(questions: list[Question], *, quiet: bool = False) -> None:
    """Print what `banc check` finds. A fault would make every model's score wrong, so it stops the run."""
    findings = check_questions(questions)
    if not quiet:
        print(findings, flush=True)
    if findings.faults:
        raise BancError("\n- ".join(["The questions have faults; mend them, then run again:", *findings.faults]))
