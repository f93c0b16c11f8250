"""What the subcommands share: naming a target, and putting out a result."""

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any

from forgetcheck.progress import progress

if TYPE_CHECKING:
    from forgetcheck.spec.results import Result

__all__ = ["add_output_arguments", "add_target_arguments", "emit", "progress", "target_settings"]


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET", help="a built-in name, module:factory, a YAML file, or exec:COMMAND")
    add(
        "--option",
        action="append",
        default=[],
        type=_option,
        metavar="NAME=VALUE",
        help="passed to the target",
    )
    add(
        "--disposable",
        action="store_true",
        default=None,
        help="the store may be reset, and sent bare wildcards",
    )
    add("--timeout", type=float, metavar="SECONDS", help="how long one call may take (default 20)")


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def target_settings(args: argparse.Namespace) -> dict[str, Any]:
    given = {"options": dict(args.option), "disposable": args.disposable, "timeout": args.timeout}
    return {name: value for name, value in given.items() if value is not None}


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def emit(result: "Result", args: argparse.Namespace) -> int:
    if args.json:
        print(json.dumps(result.to_json()))
    else:
        from forgetcheck.terminal import show

        show(result)
    if result.error is not None:
        from forgetcheck.reports.wording import printable

        print(f"forgetcheck: {printable(result.error)}", file=sys.stderr)
    return result.exit_status
