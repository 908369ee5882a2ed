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

    gate = "The exit status is 1 when no model meets the limits, or when a score fell by more than --max-drop."
    run = command("commands", "run", "measure each model, then report")
    run.add_argument("names", nargs="*", metavar="MODEL", help="provider:name (default: the two embedded models)")
    _add_flags(run, MeasureOptions)
    run.add_argument("--dry-run", action="store_true", help="say what would be sent, and its cost; send nothing")
    _add_flags(run.add_argument_group("report", gate), ReportOptions, leave_out=("folder", "questions"))

    report = command("reporting", "report", "grade and render again, with no call")
    report.add_argument("folder", nargs="?", metavar="FOLDER", help="default: results/questions, or the only run")
    _add_flags(report.add_argument_group("report", gate), ReportOptions, leave_out=("folder",))

    load = command("commands", "load", "find how many users a server can take")
    load.add_argument(
        "model", metavar="MODEL", help="provider:name, a name from banc.toml, or any name with --base-url"
    )
    _add_flags(load, LoadNotebookOptions)
    load.add_argument("--dry-run", action="store_true", help="say what would be sent, and its cost; send nothing")

    forget = command("project", "forget", "take a row out of a run; its answers stay stored")
    forget.add_argument("name", metavar="NAME", help="a row's label, or a name with all its wordings")
    forget.add_argument("folder", nargs="?", metavar="FOLDER", help="default: results/questions, or the only run")

    check = command("project", "check", "validate the questions and test them, with no model")
    check.add_argument("file", nargs="?", metavar="FILE", help="a file or a table's name (default: questions.json)")
    check.add_argument("--documents", action="store_true", help="show the text that was extracted from each document")

    init = command("project", "init", "write the notebooks, banc.toml and starter questions; overwrites nothing")
    init.add_argument("folder", nargs="?", default=".", metavar="FOLDER")
    init.add_argument("--xlsx", action="store_true", help="write the questions as a workbook")
    init.add_argument("--hard", action="store_true", help="the 105 hard questions in place of the 15 easy ones")
    init.add_argument("--update", action="store_true", help="bring the notebooks up to date, keeping yours beside them")
    return parser


def _add_flags(parser: Any, options: Any, leave_out: tuple[str, ...] = ()) -> None:
    """Adds a flag for each declared option. Its value stays a text, which `from_texts` reads."""
    for declared in fields(options):
        rules = declared.metadata
        if not rules or declared.name in leave_out:
            continue
        flag: dict[str, Any] = {"help": rules["help"].replace("%", "%%")}
        if rules["kind"] is bool:
            flag |= {"action": "store_true", "default": None}
        else:
            flag["metavar"] = rules["metavar"]
        if rules.get("many"):  # one baseline at a time, or it would take the folder that follows it
            flag |= {"action": "extend", "nargs": 1 if declared.name == "baseline" else "+"}
        parser.add_argument(f"--{declared.name.replace('_', '-')}", **flag)
