"""Measure the grader on files of labelled cases: python -m tests.benchmarks.grading FILE..."""

import argparse
import hashlib
import json
import re
import time
from pathlib import Path

from banc.grading.grader import grade
from banc.grading.validation import as_question

HOSTILE_PIECES = ["{", '{"a":', "9", "1 ", "un ", "A-", "*a ", "\\boxed{", "pas 288 ou NON. ", "select 1;", "\ufdfa"]
HOSTILE_PIECES += ["A. ", "B ou ", '{"a": 1}', "\nQuestion : ", "<sql>", "Paris ou "]


def read_cases(path):
    """One JSON object a line, with `question`, `answer` and the right verdict `ok`."""
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n") if line.strip()]


def half(case):
    """All the answers to one question fall in the same half, on any machine."""
    text = case["question"].get("question", "")
    return "held-out" if hashlib.sha256(text.encode()).digest()[0] % 2 else "working"


def accuracy_line(graded):
    misjudged = [verdict for case, verdict in graded if verdict.ok != case["ok"]]
    false_passes = sum(verdict.ok for verdict in misjudged)
    counts = {
        "accuracy": len(graded) - len(misjudged),
        "false passes": false_passes,
        "false fails": len(misjudged) - false_passes,
        "doubtful": sum(verdict.doubtful for _, verdict in graded),
        "misjudged without doubt": sum(not verdict.doubtful for verdict in misjudged),
        "base rule's accuracy": sum(verdict.found == case["ok"] for case, verdict in graded),
    }
    return ", ".join(f"{name} {count / len(graded):.1%} ({count})" for name, count in counts.items())


def seconds_each(function, cases):
    start = time.process_time()
    for case in cases:
        function(case)
    return (time.process_time() - start) / len(cases)


def speed_line(cases):
    """CPU time, against a baseline timed in the same run, which only lists the words of the question and the answer."""
    cases = [case for case in cases if case["question"]["type"] != "sql"] or cases
    pairs = [(as_question(case["question"]), case["answer"]) for case in cases] * (1 + 500 // len(cases))
    grading_s = seconds_each(lambda pair: grade(*pair), pairs)
    baseline_s = seconds_each(lambda pair: re.findall(r"\w+", f"{pair[0].question} {pair[1]}"), pairs)
    longest = sorted(pairs, key=lambda pair: -len(re.findall(r"\d+", pair[1])))[: 1 + len(pairs) // 20]
    return (
        f"{grading_s * 1000:.2f} ms an answer, {grading_s / baseline_s:.0f} times the baseline; "
        f"{seconds_each(lambda pair: grade(*pair), longest) * 1000:.1f} ms for the 5 % that hold most numbers"
    )


def growth_line(cases):
    """The slowest hostile answer of 1 MB, against the same text ten times shorter."""
    questions = {case["question"]["type"]: as_question(case["question"]) for case in cases}.values()

    def seconds(question, piece, size):
        return seconds_each(lambda text: grade(question, text), [piece * (size // len(piece))])

    timings = [(seconds(question, piece, 10**6), question, piece) for question in questions for piece in HOSTILE_PIECES]
    slowest_s, question, piece = max(timings, key=lambda timing: timing[0])
    ratio = slowest_s / seconds(question, piece, 10**5)
    return f"slowest 1 MB answer ({piece!r}, {question.type}): {slowest_s:.1f} s, {ratio:.0f} times that of 100 kB"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--half", choices=["working", "held-out"], help="keep one half of the questions")
    parser.add_argument("--show", action="store_true", help="print the misjudged cases")
    parser.add_argument("--hostile", action="store_true", help="also time hostile answers of 1 MB")
    options = parser.parse_args(arguments)
    for path in options.files:
        cases = [case for case in read_cases(path) if options.half in (None, half(case))]
        print(f"{path.name}: {len(cases)} cases")
        if not cases:
            continue
        graded = [(case, grade(case["question"], case["answer"])) for case in cases]
        print(f"  {accuracy_line(graded)}\n  {speed_line(cases)}")
        if options.hostile:
            print(f"  {growth_line(cases)}")
        for case, verdict in graded:
            if options.show and verdict.ok != case["ok"]:
                doubt = " (doubtful)" if verdict.doubtful else ""
                print(f"- {case['question'].get('id')}: {case['answer'][-300:]!r}\n    {verdict.reason}{doubt}")


if __name__ == "__main__":
    main()
