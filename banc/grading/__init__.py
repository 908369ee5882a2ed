"""A Question and a text give a Verdict. Start with grader.py."""
