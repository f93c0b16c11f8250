"""The command line: picks the subcommand, and turns errors into one line and an exit status."""

import argparse
import atexit
import gc
import importlib
import io
import json
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any

from forgetcheck.spec.errors import Exit, ForgetcheckError

COMMANDS = ("certify", "replay", "audit", "prove", "verify", "keygen", "targets", "init")
_INTERRUPTED = 130
_STATUSES = "exit status: 0 holds, 1 violated, 2 wrong call or bad input, 3 could not tell"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("forgetcheck", version("forgetcheck"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    description = "Tests whether a memory store really forgets what it erased or let expire."
    parser = argparse.ArgumentParser(prog="forgetcheck", description=description, epilog=_STATUSES)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"forgetcheck.commands.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__, epilog=_STATUSES)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the verdict.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Collecting after every few hundred objects, and once more at exit, takes a tenth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # These unwind like Ctrl-C, so that adapters and servers are stopped.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        status = int(args.run(args))
        sys.stdout.flush()
    except ForgetcheckError as error:
        return _fail(args, str(error), error.exit_status)
    except KeyboardInterrupt:
        return _fail(args, "interrupted", _INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.COULD_NOT_TELL
    except Exception as error:
        # Python's own status for this would be 1, which reads as an accusation.
        traceback.print_exc()
        return _fail(args, f"internal error: {type(error).__name__}: {error}", Exit.COULD_NOT_TELL)
    return status


def _fail(args: argparse.Namespace, message: str, status: int) -> int:
    from forgetcheck.reports.wording import printable

    print(f"forgetcheck: {printable(message)}", file=sys.stderr)
    if getattr(args, "json", False):
        print(json.dumps({"error": message}))
    return int(status)
