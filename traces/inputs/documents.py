"""JSON that is not one object a line: a list of rows, or objects printed over several lines."""

import json
import re
from collections.abc import Iterator

from forgetcheck.traces.logfile import LogFile, as_object
from forgetcheck.traces.rows import BadRow, Row, check_nesting, located

MAX_DOCUMENT = 64 << 20

_BETWEEN = re.compile(r"[\s,\[\]]*")


def is_document(first_line: bytes) -> bool:
    return first_line.startswith(b"[") or (first_line.startswith(b"{") and first_line.endswith((b"{", b"[")))


def document_rows(log: LogFile) -> Iterator[tuple[int, Row]]:
    """Each object with the line where it starts."""
    text = _text(log)
    decoder = json.JSONDecoder()
    line, counted, position = 1, 0, 0
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        try:
            raw, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            with located(log.name, error.lineno):
                raise BadRow(f"not valid JSON at column {error.colno}: {error.msg}") from None
        except ValueError:
            with located(log.name, line):
                raise BadRow("a number has too many digits") from None
        with located(log.name, line):
            row = as_object(raw)
        yield line, row
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        log.cuts.append(f"the list is cut off after line {line}")


def _text(log: LogFile) -> str:
    content = bytearray()
    for number, line in log.lines():
        content += line
        if len(content) > MAX_DOCUMENT:
            with located(log.name, number):
                raise BadRow(f"JSON over {MAX_DOCUMENT >> 20} MiB must have one object a line")
    with located(log.name, 1):
        check_nesting(bytes(content))
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        with located(log.name, content.count(b"\n", 0, error.start) + 1):
            raise BadRow("not UTF-8; save the file as UTF-8") from None
