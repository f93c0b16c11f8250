"""Test a store against every rule."""

import argparse

from forgetcheck.commands.shared import (
    add_output_arguments,
    add_target_arguments,
    emit,
    progress,
    target_settings,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add(
        "--level", help="what the exit status demands: hint, unreadable (the default), barrier or evidentiary"
    )
    add("--seed", type=int, metavar="N", help="seeds the random search (default 0)")
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--budget", type=float, metavar="SECONDS", help="how long to search (default 30)")
    effort.add_argument(
        "--examples", type=int, metavar="N", help="run every scenario, then N random programs"
    )
    add("--shrink-budget", type=float, metavar="SECONDS", help="how long to shrink the findings (default 30)")
    add("--timing", action="store_true", help="also test whether misses differ in how long they take")
    add("--out", metavar="DIR", default="forgetcheck-out", help="where traces go (default forgetcheck-out)")
    add("--exit-zero", action="store_true", help="exit 0 whatever the verdicts, unless the adapter broke")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from forgetcheck.api import certify

    names = ("level", "seed", "budget", "examples", "shrink_budget", "timing", "out")
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    with progress() as report:
        result = certify(args.target, **given, **target_settings(args), progress=report)
    status = emit(result, args)
    return 0 if args.exit_zero and result.error is None else status
