"""The fast way in: DuckDB parses a trace file in chunks, and hands back the lines that it is unsure of."""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import duckdb

from forgetcheck.traces.audit.database import Database, literals
from forgetcheck.traces.logfile import LogFile, LongLine
from forgetcheck.traces.rows import MAX_NESTING, check_nesting, located

CHUNK_BYTES = 32 << 20
_MEMORY_PER_WORKER = 128 << 20

# A block's outline is its line ends and opening brackets, which is enough to count lines and to
# notice those that are blank or may be nested too deeply.
_BRACKETS = bytes.maketrans(b"[", b"{")
_NOT_OUTLINE = bytes(set(range(256)) - set(b"[{\n"))
_BLANK = re.compile(rb"^[ \t\r]*\n", re.MULTILINE)
_FIRST_CALL = re.compile(rb'"call"\s*:\s*("|\d*)')
_SPELLINGS = {
    1: ("from_seconds", "DOUBLE"),
    13: ("from_millis", "DOUBLE"),
    16: ("from_micros", "DOUBLE"),
    19: ("from_nanos", "BIGINT"),
    0: ("from_date", "VARCHAR"),
}
_PLACEHOLDER = b'{"":"a blank line"}\n'


@dataclass
class _Chunk:
    file: Path
    lines_before: int
    lines: int = 0
    size: int = 0
    longest_block: int = 0
    spelling: tuple[str, str] | None = None
    # A last line with no line end may be cut off, so DuckDB does not get it.
    tail: bytes = b""


class ChunkLoader:
    """Line N of the file gets the id `first_id + N`."""

    def __init__(self, database: Database, log: LogFile, first_id: int, slack: int | None) -> None:
        self._database = database
        self._log = log
        self._first_id = first_id
        self._slack = slack
        self.lines = 0

    def load(self, memory: int) -> Iterator[Iterator[tuple[int, bytes]]]:
        """Loads the file. For each chunk in turn, gives the numbered lines that are left to Python."""
        workers = max(1, min(os.cpu_count() or 1, 4, memory // _MEMORY_PER_WORKER))
        running: deque[tuple[_Chunk, Future[list[int] | None]]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for chunk in self._chunks(files=workers + 1):
                running.append((chunk, pool.submit(self._insert, chunk)))
                if len(running) > workers:
                    yield _left_over(*running.popleft())
            while running:
                yield _left_over(*running.popleft())

    def _chunks(self, files: int) -> Iterator[_Chunk]:
        """A few files take turns, since writing over old pages costs far less than getting new ones."""
        blocks = self._log.blocks()
        for number in count():
            chunk = _Chunk(self._database.folder / f"chunk-{number % files}.jsonl", self.lines)
            chunk.file.touch()
            try:
                with chunk.file.open("r+b") as file:
                    while chunk.size < CHUNK_BYTES and (block := next(blocks, None)) is not None:
                        chunk.size += file.write(self._prepare(block, chunk))
                    file.truncate()
            except LongLine:
                with located(self._log.name, self.lines + 1):
                    raise
            yield chunk
            if chunk.size < CHUNK_BYTES:
                return

    def _prepare(self, block: bytes, chunk: _Chunk) -> bytes:
        if not block.endswith(b"\n"):
            chunk.tail = block
            self.lines += bool(block)
            return b""
        outline = block.translate(_BRACKETS, _NOT_OUTLINE)
        if b"{" * (MAX_NESTING + 1) in outline:
            for number, line in enumerate(io.BytesIO(block), self.lines + 1):
                with located(self._log.name, number):
                    check_nesting(line)
        if chunk.spelling is None and (call := _FIRST_CALL.search(block)):
            chunk.spelling = _SPELLINGS.get(0 if call[1] == b'"' else len(call[1]) or 1, _SPELLINGS[1])
        lines = outline.count(b"\n")
        chunk.lines += lines
        self.lines += lines
        has_blanks = outline.startswith(b"\n") or outline.count(b"\n{") < lines - 1
        chunk.longest_block = max(chunk.longest_block, len(block))
        return _BLANK.sub(_PLACEHOLDER, block) if has_blanks else block

    def _insert(self, chunk: _Chunk) -> list[int] | None:
        """The lines that DuckDB did not take, or None if it took none."""
        if chunk.spelling is None:
            return None
        database = self._database.for_thread()
        first_id = self._first_id + chunk.lines_before
        own_rows = f"loaded WHERE id BETWEEN {first_id + 1} AND {first_id + chunk.lines}"
        with database.connection:
            try:
                database.run(
                    "load_lines",
                    file=literals([str(chunk.file)]),
                    largest=chunk.longest_block + 1024,
                    first_id=first_id,
                    first_line=chunk.lines_before,
                    read_time=chunk.spelling[0],
                    time_type=literals(chunk.spelling[1:]),
                    slack=self._slack or 0,
                    no_return="never()" if self._slack is None else f"called + {self._slack}",
                )
            except (duckdb.InvalidInputException, duckdb.ConversionException):
                return None
            rows, left = database.row(f"SELECT count(*), list(line) FILTER (op IS NULL) FROM {own_rows}")
            if rows != chunk.lines:
                database.rows(f"DELETE FROM {own_rows}")
                return None
            return sorted(left or ())


def _left_over(chunk: _Chunk, job: Future[list[int] | None]) -> Iterator[tuple[int, bytes]]:
    left = job.result()
    if left != []:
        wanted = set(left or ())
        with chunk.file.open("rb") as file:
            for number, line in enumerate(file, chunk.lines_before + 1):
                if (left is None or number in wanted) and line != _PLACEHOLDER:
                    yield number, line
                if left and number == left[-1]:
                    break
    if chunk.tail:
        yield chunk.lines_before + chunk.lines + 1, chunk.tail
