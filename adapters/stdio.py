"""Speaks JSON-RPC to a child process, one message a line."""

import contextlib
import itertools
import json
import os
import secrets
import select
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import IO, Any, cast

import psutil

from forgetcheck.adapters.calls import Call, CallFailed
from forgetcheck.spec.errors import AdapterBroke, BadInput

MAX_LINE_BYTES = 64 * 2**20
# Error codes by which `serve` says that the outcome is not merely unknown.
FATAL_ERRORS = {-32091: BadInput, -32092: AdapterBroke}
_MAX_LINES_BETWEEN_REPLIES = 10_000
# Whatever the adapter starts inherits this, and so can be found after it has left the process group.
_MARK_VARIABLE = "FORGETCHECK_ADAPTER"
_STDERR_KEPT = 2000
_EXIT_SECONDS = 2


class Subprocess:
    def __init__(self, command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> None:
        self._mark = secrets.token_hex()
        try:
            # Its own session, so that one signal reaches whatever it has started.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                env={**(os.environ if env is None else env), _MARK_VARIABLE: self._mark},
            )
        except OSError as error:
            raise BadInput(f"cannot start {command[0]!r}: {error.strerror}") from error
        self._stdin = cast(IO[bytes], self._process.stdin)
        os.set_blocking(self._stdin.fileno(), False)
        self._timeout = timeout
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._open: dict[int, Call] = {}
        self._broken: AdapterBroke | None = None
        self._stderr = b""
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        self._reply_reader = threading.Thread(target=self._read_replies, daemon=True)
        self._reply_reader.start()
        threading.Thread(target=self._watch_exit, daemon=True).start()

    def send(self, call: Call) -> None:
        with self._lock:
            if self._broken:
                raise self._broken
            number = next(self._ids)
            self._open[number] = call
        request = {"jsonrpc": "2.0", "id": number, "method": call.method, "params": call.params}
        unsent = memoryview((json.dumps(request) + "\n").encode())
        while unsent:
            try:
                unsent = unsent[os.write(self._stdin.fileno(), unsent) :]
            except BlockingIOError:
                if not select.select([], [self._stdin], [], self._timeout)[1]:
                    self._break(f"the adapter hung: it read no input for {self._timeout:g} s")
                    return
            except BrokenPipeError:
                self._break(self._exit_cause("closed its input"))
                return

    def close(self) -> None:
        self._stdin.close()
        for patience, stop in (
            (0 if self._broken else _EXIT_SECONDS, signal.SIGTERM),
            (_EXIT_SECONDS, signal.SIGKILL),
        ):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, stop)
        self._process.wait()
        self._end_strays()

    def _end_strays(self) -> None:
        found = psutil.process_iter(["environ"])
        strays = [p for p in found if (p.info["environ"] or {}).get(_MARK_VARIABLE) == self._mark]
        for stop in (signal.SIGTERM, signal.SIGKILL):
            for stray in strays:
                with contextlib.suppress(psutil.Error):
                    stray.send_signal(stop)
            _, strays = psutil.wait_procs(strays, _EXIT_SECONDS)

    def _watch_exit(self) -> None:
        """A child that outlives the adapter keeps its output open, so a crash may bring no end of file."""
        if self._process.wait() != 0:
            self._reply_reader.join(0.5)
            self._break(self._exit_cause("ended"))

    def _read_replies(self) -> None:
        idle_lines = 0
        with cast(IO[bytes], self._process.stdout) as output:
            try:
                while line := output.readline(MAX_LINE_BYTES + 1):
                    if len(line) > MAX_LINE_BYTES:
                        raise AdapterBroke(
                            "the adapter flooded its output: a line passed the limit of 64 MiB"
                        )
                    idle_lines = 0 if line.strip() and self._take(line) else idle_lines + 1
                    if idle_lines > _MAX_LINES_BETWEEN_REPLIES:
                        raise AdapterBroke(
                            f"the adapter flooded its output: {idle_lines:,} lines and no reply"
                        )
                raise AdapterBroke(self._exit_cause("closed its output"))
            except AdapterBroke as error:
                self._break(str(error))

    def _take(self, line: bytes) -> bool:
        """Handles one message, and says whether it was a reply."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or not message.keys() & {"method", "result", "error"}:
            raise AdapterBroke(f"the adapter printed a line that is not JSON-RPC: {_excerpt(line)}")
        if "method" in message:
            self._notified(message["method"], message.get("params"))
            return False
        with self._lock:
            call = self._open.pop(message["id"], None) if isinstance(message.get("id"), int | float) else None
        if call is None:
            raise AdapterBroke(f"the adapter sent a reply whose id matches no open request: {_excerpt(line)}")
        error = message.get("error")
        if error is None:
            call.finish(message.get("result"))
        elif isinstance(error, dict) and isinstance(error.get("code"), int):
            call.finish(error=FATAL_ERRORS.get(error["code"], CallFailed)(str(error.get("message"))[:500]))
        else:
            call.finish(error=CallFailed(str(error)[:500]))
        return True

    def _notified(self, method: Any, params: Any) -> None:
        if method == "deliver" and isinstance(params, dict):
            with self._lock:
                reads = [call for call in self._open.values() if call.method == "read"]
            for read in reads:
                if read.params["id"] == params.get("id"):
                    read.deliver(params.get("values"))

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as errors:
            while chunk := os.read(errors.fileno(), 2**16):
                self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    def _exit_cause(self, otherwise: str) -> str:
        try:
            status = self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return f"the adapter {otherwise}"
        self._stderr_reader.join(0.5)
        how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        last_words = " | ".join(self._stderr.decode(errors="replace").strip().splitlines()[-3:])
        return f"the adapter crashed: it {how}" + (
            f", after printing: {last_words[-400:]}" if last_words else ""
        )

    def _break(self, cause: str) -> None:
        with self._lock:
            self._broken = self._broken or AdapterBroke(cause)
            calls, self._open = list(self._open.values()), {}
        for call in calls:
            call.finish(error=self._broken)


def _excerpt(line: bytes) -> str:
    return repr(line[:120].decode(errors="replace").strip())
