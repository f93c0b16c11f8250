"""Run as a script by `Sandbox`: outlives the harness, then stops its servers and removes their files.

It leads the process group that the servers join. Its input is a pipe from the harness, so it learns
of the harness's end however that comes. Every server inherits the writing end of a second pipe,
which therefore closes once the last of them is gone.
"""

import os
import select
import shutil
import signal
import sys

SECONDS_PER_SIGNAL = 3


def keep(folder: str, servers_alive: int) -> None:
    for ignored in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(ignored, signal.SIG_IGN)
    os.read(sys.stdin.fileno(), 1)
    for request in (signal.SIGINT, signal.SIGQUIT):
        os.killpg(os.getpid(), request)
        if select.select([servers_alive], [], [], SECONDS_PER_SIGNAL)[0]:
            break
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(sys.argv[1], int(sys.argv[2]))
