"""Read and write one trace file, whole. Large logs go through `audit` instead."""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.errors import BadInput
from forgetcheck.spec.operations import Operation

TRACE_FORMAT = 1


@dataclass
class Trace:
    operations: list[Operation]
    store: Declaration = field(default_factory=Declaration)
    # The header's other fields, such as `title`, `rule`, `path` and `case`.
    about: dict[str, Any] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        header = {"forgetcheck": TRACE_FORMAT, **self.about, **msgspec.to_builtins(self.store)}
        for row in (header, *(operation.to_row() for operation in self.operations)):
            yield json.dumps(row, separators=(",", ":")) + "\n"


def read_trace(path: Path) -> Trace:
    """The trace's operations in order of `call`, then of line."""
    trace = Trace([])
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise BadInput(f"{path}: {error}") from error
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            if "forgetcheck" in row:
                trace.store = msgspec.convert(row, Declaration)
                trace.about = {k: row[k] for k in row if k not in {"forgetcheck", *Declaration.__struct_fields__}}
            else:
                trace.operations.append(msgspec.convert(row | {"file": str(path), "line": number}, Operation))
        except (ValueError, TypeError) as error:
            raise BadInput(f"{path}:{number}: {error}") from error
    trace.operations.sort(key=lambda operation: operation.call)
    return trace


def write_trace(path: Path, trace: Trace) -> None:
    write_whole(path, "".join(trace.lines()).encode())


def write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Writes the file completely, or leaves what was there."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
            draft = Path(folder, path.name)
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
                file.write(content)
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error
