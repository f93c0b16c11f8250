"""Run a saved trace's operations again on a store."""

import argparse

from forgetcheck.commands.shared import (
    add_output_arguments,
    add_target_arguments,
    emit,
    progress,
    target_settings,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="a trace from certify, audit or the corpus")
    add_target_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from forgetcheck.api import replay

    with progress() as report:
        result = replay(args.trace, args.target, **target_settings(args), progress=report)
    return emit(result, args)
