"""A Question and a text give a Verdict. Start with grader.py.

A long pattern that few answers need is kept as a text, so that it is compiled only when it is used.
"""
