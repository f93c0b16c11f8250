"""No published store is allowed beyond loopback, or into the user's home."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from stores import offline_run

PUBLISHED = [
    "langgraph-memory", "langgraph-sqlite", "langgraph-postgres", "mem0",
    "mcp-memory", "anthropic-memory", "chroma", "qdrant",
]  # fmt: skip

# The same guard for the one store that runs in Node.
NODE_GUARD = """
const refuse = (...target) => {
  require("fs").appendFileSync(%s, JSON.stringify(target) + "\\n");
  throw new Error("refused by the test");
};
require("net").Socket.prototype.connect = require("dns").lookup = require("dgram").createSocket = refuse;
require("fs").appendFileSync(%s, "");
"""


def test_every_path_serves_a_value_with_no_other_host_contacted(needs, tmp_path):
    for target in PUBLISHED:
        needs(target)
    home, programs, node_log = tmp_path / "home", tmp_path / "bin", tmp_path / "node.log"
    home.mkdir()
    guard_node(programs, node_log)
    environment = os.environ | {
        "HOME": str(home),
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        # A user's own settings must not turn telemetry back on.
        "MEM0_TELEMETRY": "True",
        "ANONYMIZED_TELEMETRY": "True",
        "LANGSMITH_TRACING": "true",
    }
    command = [sys.executable, offline_run.__file__, *PUBLISHED]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    report = json.loads(run.stdout)
    assert report["attempts"] == []
    assert node_log.read_text() == ""
    assert list(home.iterdir()) == []
    for target in PUBLISHED:
        assert set(report["paths"][target].values()) == {True}, target


def guard_node(programs: Path, log: Path):
    """Puts a `node` first on PATH that loads the guard."""
    programs.mkdir()
    (programs / "guard.cjs").write_text(NODE_GUARD % (json.dumps(str(log)), json.dumps(str(log))))
    node = shlex.join([shutil.which("node"), "--require", str(programs / "guard.cjs")])
    (programs / "node").write_text(f'#!/bin/sh\nexec {node} "$@"\n')
    (programs / "node").chmod(0o755)


@pytest.mark.parametrize(
    ("event", "arguments"),
    [("socket.connect", (None, ("192.0.2.1", 443))), ("socket.getaddrinfo", (b"telemetry.invalid", 443))],
)
def test_the_guard_refuses_and_records(monkeypatch, event, arguments):
    # The guard is called as a function, so no socket is involved.
    monkeypatch.setattr(offline_run, "attempts", [])
    offline_run.guard("socket.connect", (None, ("127.0.0.1", 80)))
    with pytest.raises(OSError, match="refused by the test"):
        offline_run.guard(event, arguments)
    assert len(offline_run.attempts) == 1
