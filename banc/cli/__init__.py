"""The `banc` command: it checks its input, then starts notebooks with papermill."""

import argparse
import os
import sys
from dataclasses import fields
from importlib import import_module
from typing import Any

from banc.errors import INTERRUPTED, REFUSED, BancError
from banc.files import VERSION
from banc.options import LoadNotebookOptions, MeasureOptions, ReportOptions

_INTERRUPTED_STATUS, _BROKEN_PIPE_STATUS = 130, 141  # as a shell reports them


def main(argv: list[str] | None = None) -> int:
    # A console that cannot show a name must not end the run.
    sys.stdout.reconfigure(errors="replace", line_buffering=True)  # type: ignore[union-attr]
    # jsonschema would spend a second building this grammar, for a format that banc never checks.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    parsed = _parser().parse_args(argv)
    options = {name: value for name, value in vars(parsed).items() if value is not None}
    module, command = options.pop("command")
    try:
        return int(getattr(import_module(f"banc.cli.{module}"), command)(**options))
    except BancError as error:
        print(f"banc: {error}", file=sys.stderr)
        return REFUSED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE_STATUS
    except KeyboardInterrupt:
        print(f"\nbanc: {INTERRUPTED if command == 'run' else 'Interrupted.'}", file=sys.stderr)
        return _INTERRUPTED_STATUS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="banc",
        description="Measure language models on your own questions.",
        epilog="Exit status: 0 done, 1 a gate failed, 2 input refused, 3 incomplete (the report is still written).",
    )
    parser.add_argument("--version", action="version", version=f"banc {VERSION}")
    subparsers = parser.add_subparsers(required=True, title="commands")

    def command(module: str, name: str, summary: str) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=(module, name))
        return subparser

    def add_flags(to: Any, options: Any, leave_out: tuple[str, ...] = ()) -> None:
        for declared in fields(options):
            if (rules := declared.metadata) and declared.name not in leave_out:
                flag: dict[str, Any] = {"metavar": rules["metavar"], "help": rules["help"].replace("%", "%%")}
                flag["type"] = rules["kind"] if rules["kind"] in (int, float) else str
                if rules.get("many"):
                    flag |= {"action": "extend", "nargs": 1 if declared.name == "baseline" else "+"}
                to.add_argument(f"--{declared.name.replace('_', '-')}", **flag)

    gate = "The exit status is 1 when no model meets the limits, or when a score fell by more than --max-drop."
    run = command("commands", "run", "measure each model, then report")
    run.add_argument("names", nargs="*", metavar="MODEL", help="provider:name (default: the two embedded models)")
    add_flags(run, MeasureOptions)
    run.add_argument("--dry-run", action="store_true", help="say what would be sent, and its cost; send nothing")
    add_flags(run.add_argument_group("report", gate), ReportOptions, leave_out=("folder", "questions"))

    report = command("commands", "report", "grade and render again, with no call")
    report.add_argument("folder", nargs="?", metavar="FOLDER", help="default: results/questions, or the only run")
    add_flags(report.add_argument_group("report", gate), ReportOptions, leave_out=("folder",))

    load = command("commands", "load", "find how many users a server can take")
    load.add_argument(
        "model", metavar="MODEL", help="provider:name, a name from banc.toml, or any name with --base-url"
    )
    load.add_argument("--users", nargs="+", action="extend", metavar="N", help="users in each step (default: 1 5 20)")
    add_flags(load, LoadNotebookOptions, leave_out=("users",))  # which may be typed with commas
    load.add_argument("--dry-run", action="store_true", help="say what would be sent, and its cost; send nothing")

    check = command("project", "check", "validate the questions and test them, with no model")
    check.add_argument("file", nargs="?", metavar="FILE", help="a file or a table's name (default: questions.json)")
    check.add_argument("--documents", action="store_true", help="show the text that was extracted from each document")

    init = command("project", "init", "write the notebooks, banc.toml and starter questions; overwrites nothing")
    init.add_argument("folder", nargs="?", default=".", metavar="FOLDER")
    init.add_argument("--xlsx", action="store_true", help="write the questions as a workbook")
    init.add_argument("--hard", action="store_true", help="the 105 hard questions in place of the 15 easy ones")
    init.add_argument("--update", action="store_true", help="bring the notebooks up to date, keeping yours beside them")
    return parser
