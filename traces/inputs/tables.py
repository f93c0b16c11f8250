"""CSV, as programs and spreadsheets write it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from forgetcheck.traces.logfile import MAX_LINE, LogFile
from forgetcheck.traces.rows import FIELDS, OBSERVER_TIMES, STORE_TIMES, BadRow, NotJson, Row, decode, located

_NUMBERS = (*OBSERVER_TIMES, *STORE_TIMES, "ttl", "seconds", "duration", "expires_at")
_STRUCTURES = ("values", "other_text", "receipt", "tombstone", "entries")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def csv_rows(
    log: LogFile, first_line: bytes, sources: Mapping[str, Sequence[str]]
) -> Iterator[tuple[int, Row]]:
    """Each row with the line where it starts. `sources` gives a mapping's columns for each field."""
    delimiter = max(",;\t|", key=lambda mark: first_line.count(mark.encode()))
    records = _records(log, delimiter)
    line, header, _ = next(records, (1, [], True))
    with located(log.name, line):
        columns = _columns(header, sources)
    for line, cells, is_ended in records:
        if len(cells) < len(header) and not is_ended:
            log.note_cut(line)
        elif cells != header:
            with located(log.name, line):
                if len(cells) < len(header) or any(cells[len(header) :]):
                    raise BadRow(f"{len(cells)} cells, but the header has {len(header)}")
                row = {
                    name: _cell(field, cells[index])
                    for index, name, field in columns
                    if cells[index] or field == "values"
                }
            yield line, row


def _records(log: LogFile, delimiter: str) -> Iterator[tuple[int, list[str], bool]]:
    """The first line and the cells of each record that is not blank, and whether a line end follows."""
    is_ended, size, start = True, 0, 1

    def text() -> Iterator[str]:
        nonlocal is_ended, size
        for number, line in log.lines():
            is_ended, size = line.endswith(b"\n"), size + len(line)
            if size > MAX_LINE:
                raise csv.Error
            try:
                yield line.decode()
            except UnicodeError as error:
                if not is_ended and "unexpected end" in str(error):
                    raise csv.Error from None
                with located(log.name, number):
                    raise BadRow("not UTF-8; save the file as UTF-8") from None

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(text(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells, is_ended
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        cause = str(error)
        if not is_ended and reader.line_num <= start and (not cause or "unexpected end" in cause):
            log.note_cut(start)
            return
        with located(log.name, start):
            if "new-line" in cause:
                raise BadRow("a carriage return with no line feed; save with LF or CRLF line ends") from None
            raise BadRow("not valid CSV: a quote is not closed, or not doubled") from None


def _columns(header: list[str], sources: Mapping[str, Sequence[str]]) -> list[tuple[int, str, str]]:
    """For each column in use: its index, the name to give it, and the field that it feeds."""
    names = [name.strip().casefold() for name in header]
    wanted = {"op": ["op"], **sources} if sources else {field: [field] for field in FIELDS}
    columns = []
    for field, paths in wanted.items():
        for path in paths:
            # A dotted path may lead into a cell that holds JSON.
            name = next((n for n in (path, path.partition(".")[0]) if n.casefold() in names), None)
            if name is None and field in sources:
                raise BadRow(f"the header has no column `{path}`, which the mapping gives for `{field}`")
            if name is not None:
                if Counter(names)[name.casefold()] > 1:
                    raise BadRow(f"the header has two columns named `{name}`")
                columns.append((names.index(name.casefold()), name, field if name == path else "entries"))
    if not sources and "op" not in names:
        raise BadRow("neither a JSON object nor a CSV header with an `op` column; other names need --mapping")
    # A column that holds a write's value, and also a read's, is plain text.
    plain = {index for index, _, field in columns if field == "value"}
    return [(index, name, field) for index, name, field in columns if field == "value" or index not in plain]


def _cell(field: str, cell: str) -> object:
    if field in _NUMBERS and _DECIMAL_COMMA.fullmatch(cell.strip()):
        if _MAYBE_THOUSANDS.fullmatch(cell.strip()):
            raise BadRow(f"the comma in `{field}` could mark decimals or thousands; use a decimal point")
        return cell.replace(",", ".")
    if field in _STRUCTURES and cell.startswith("[" if field == "values" else ("[", "{")):
        try:
            return decode(cell.encode())
        except NotJson:
            raise BadRow(f"a cell for `{field}` is not valid JSON, which needs double quotes") from None
    if field == "values":
        return [cell] if cell else []
    return cell
