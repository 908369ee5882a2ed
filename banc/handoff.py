"""How a `banc` command and the notebook that it runs speak to each other: by two files in a folder of the command's."""

import json
import os
from pathlib import Path
from typing import Any

VARIABLE = "BANC_COMMAND_FOLDER"  # set in the command's kernel
GIVEN, TOLD = "given.json", "told.jsonl"


def is_run_by_banc() -> bool:
    return VARIABLE in os.environ


def given() -> dict[str, Any]:
    """Gives the parameters that the command set. No cell of the notebook overrides them."""
    return dict(json.loads(Path(os.environ[VARIABLE], GIVEN).read_bytes())) if is_run_by_banc() else {}


def tell(**facts: Any) -> None:
    """Tells the command, if there is one. A fact replaces the earlier one of its name."""
    if is_run_by_banc():
        with Path(os.environ[VARIABLE], TOLD).open("a", encoding="utf-8") as file:
            file.write(json.dumps(facts, default=str) + "\n")
