"""Make a key pair for signing results."""

import argparse

from forgetcheck.spec.errors import Exit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="writes NAME.key and NAME.pub, unless either exists")


def run(args: argparse.Namespace) -> int:
    from forgetcheck.evidence.keys import generate_keys, load_public_key
    from forgetcheck.reports.wording import printable

    private, public = generate_keys(args.name)
    print(printable(f"{private}: keep it secret, and pass it to `certify --sign`"))
    print(printable(f"{public}: give it to those who run `verify --key`"))
    print(f"Key id: {load_public_key(public).keyid}")
    return Exit.HOLDS
