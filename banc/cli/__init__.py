"""The `banc` command."""

import argparse
import sys
from importlib.metadata import version

from banc.cli import commands
from banc.errors import BancError
from banc.report.metrics import METRICS

INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    # A console that cannot show a name must not end the run.
    sys.stdout.reconfigure(errors="replace", line_buffering=True)  # type: ignore[union-attr]
    options = {name: value for name, value in vars(_parser().parse_args(argv)).items() if value is not None}
    try:
        return int(options.pop("command")(**options))
    except BancError as error:
        print(f"banc: {error}", file=sys.stderr)
        return commands.REFUSED
    except KeyboardInterrupt:
        print("\nbanc: interrupted. The answers received are stored; rerun to go on.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="banc",
        description="Measure language models on your own questions.",
        epilog="Exit status: 0 done, 1 a gate failed, 2 input refused, 3 incomplete (the report is still written).",
    )
    parser.add_argument("--version", action="version", version=f"banc {version('banc-llm')}")
    subparsers = parser.add_subparsers(required=True, title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=getattr(commands, name))
        return subparser

    run = command("run", "measure each model, then report")
    run.add_argument("models", nargs="*", metavar="MODEL", help="provider:name (default: the two embedded models)")
    run.add_argument("--questions", metavar="FILE", help="JSON, xlsx or CSV (default: questions.json)")
    run.add_argument("--out", metavar="FOLDER", help="default: results/NAME, after the question file")
    run.add_argument("--base-url", metavar="URL", help="any OpenAI-compatible server; its key is BANC_API_KEY")
    run.add_argument("--repeats", type=int, metavar="N", help="ask each question N times (default: 1)")
    run.add_argument("--system", metavar="TEXT", help="a system message in place of the protocol's")
    run.add_argument("--max-tokens", type=int, metavar="N", help="cap each answer")
    run.add_argument("--timeout-s", type=float, metavar="S", help="limit on a whole answer (default: 300)")
    run.add_argument("--pause-s", type=float, metavar="S", help="wait between calls, for tight quotas")
    run.add_argument("--judge", metavar="MODEL", help="the model that grades `juge` questions")
    run.add_argument("--budget", type=float, metavar="AMOUNT", help="stop when the next call would pass this amount")
    run.add_argument("--max-calls", type=int, metavar="N", help="stop after N calls, of any kind")
    run.add_argument("--dry-run", action="store_true", help="count the calls and their cost; send nothing")

    report = command("report", "grade and render again, with no call")
    report.add_argument("folder", nargs="?", metavar="FOLDER", help="default: results/questions, or the only run")
    for subparser in (run, report):
        group = subparser.add_argument_group("report", "The exit status is 1 when no model meets the limits.")
        group.add_argument("--min-accuracy", type=float, metavar="SHARE", help="limit on the score: 0.8 for 80 %%")
        group.add_argument("--max-latency-s", type=float, metavar="S", help="limit on the median latency")
        group.add_argument("--max-cost", type=float, metavar="AMOUNT", help="limit on the cost of 1,000 questions")
        group.add_argument("--margin", type=float, metavar="SHARE", help="loss that speed is worth (default: 0.05)")
        group.add_argument("--metric", choices=METRICS, help="what the score is plotted against")
        group.add_argument("--baseline", metavar="FOLDER", help="an earlier run to compare with")

    check = command("check", "validate a question file and test its questions, with no model")
    check.add_argument("file", nargs="?", metavar="FILE", help="default: questions.json")

    init = command("init", "copy the notebooks and a starter question file; overwrites nothing")
    init.add_argument("folder", nargs="?", default=".", metavar="FOLDER")
    init.add_argument("--xlsx", action="store_true", help="write the questions as a workbook")
    init.add_argument("--hard", action="store_true", help="the 105 hard questions in place of the 15 easy ones")
    return parser
