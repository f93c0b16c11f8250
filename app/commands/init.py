"""Write a working adapter, to be changed into one for your store."""

import argparse
import shlex
from pathlib import Path

from forgetcheck.spec.errors import BadInput, Exit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path("my_store.py"), help="the new file (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    import sys
    from importlib.resources import files

    file: Path = args.file
    if file.suffix != ".py" or not file.stem.isidentifier():
        raise BadInput(f"{file}: an adapter needs the name of a Python module, such as my_store.py")
    if file.stem in sys.stdlib_module_names or file.stem in sys.modules:
        raise BadInput(f"{file}: Python already has a module named {file.stem}; choose another name")
    try:
        with file.open("xb") as new:
            new.write((files("forgetcheck.commands") / "skeleton.py").read_bytes())
    except FileExistsError:
        raise BadInput(f"{file} exists, and was left as it is; choose another name") from None
    except OSError as error:
        raise BadInput(f"cannot write {file}: {error.strerror}") from None
    go_there = "" if file.parent == Path() else f"cd {shlex.quote(str(file.parent))} && "
    print(f"Wrote {file}. Try it with:\n\n  {go_there}forgetcheck certify {file.stem}:MyStore")
    return Exit.HOLDS
