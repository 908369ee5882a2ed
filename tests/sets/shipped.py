"""The two question sets, read without the package's loader."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
STARTER_FILE, HARD_FILE = ROOT / "questions.json", ROOT / "questions-hard.json"
STARTER, HARD = (json.loads(path.read_text(encoding="utf-8")) for path in (STARTER_FILE, HARD_FILE))
QUESTIONS = {question["id"]: question for question in STARTER + HARD}
