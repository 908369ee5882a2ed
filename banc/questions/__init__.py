"""Question files: reading them, checking them and writing them as a workbook."""

from banc.questions.load import load_questions

__all__ = ["load_questions"]
