"""Shows progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

# In a log, where a line cannot be redrawn, one is added this often.
_SECONDS_BETWEEN_LINES = 3


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """While it is open, whatever a store prints goes to standard error too, so `--json` stays one object."""
    with redirect_stdout(sys.stderr):
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            with Console(stderr=True).status("starting") as status:
                yield _throttled(lambda text: status.update(Text(text)), 0.1)
        else:
            yield _throttled(lambda text: print(text, file=sys.stderr, flush=True), _SECONDS_BETWEEN_LINES)


def _throttled(show: Callable[[str], None], seconds: float) -> Callable[[str], None]:
    due = 0.0

    def report(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            show(text)

    return report
