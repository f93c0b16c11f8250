"""YAML targets against real MCP servers, over standard input and over HTTP."""

import subprocess
import sys
from pathlib import Path

import pytest

from forgetcheck.adapters.declarative.answers import NoAnswer
from forgetcheck.spec.errors import AdapterBroke, BadInput

COMMAND = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]
NOTE = {"user": "{scope}", "title": "{key}"}


@pytest.fixture
def notes(monkeypatch):
    monkeypatch.setenv("NOTES_KEY", "key-0123456789")
    return {
        "name": "notes",
        "mcp": {"command": COMMAND, "env": {"NOTES_KEY": "${NOTES_KEY}"}, "timeout": 120},
        "write": {"tool": "remember", "arguments": NOTE | {"text": "{value}"}, "refused": "invalid"},
        "read": {
            "recall": {
                "by": "key",
                "tool": "recall",
                "arguments": NOTE,
                "values": "$.result",
                "absent": "no such",
            },
            "browse": {
                "by": "scope",
                "tool": "browse",
                "arguments": {"user": "{scope}", "start": "{cursor}"},
                "values": "$.texts[*]",
                "paging": {"by": "cursor", "next": "$.next"},
            },
            "share": {"by": "key", "tool": "share", "arguments": NOTE},
        },
        "forget": {"key": {"tool": "erase", "arguments": NOTE}},
    }


@pytest.fixture
def over_http(notes):
    with subprocess.Popen([*COMMAND, "--http"], stdout=subprocess.PIPE, text=True) as server:
        url = f"http://127.0.0.1:{server.stdout.readline().strip()}/mcp"
        yield notes | {"mcp": {"url": url, "headers": {"Authorization": "Bearer ${NOTES_KEY}"}}}, server
        server.kill()


def exercise(store):
    user = 'a"}, ${NOTES_KEY} {key}'
    for number in range(5):
        assert store.write(user, f"k{number}", f"v{number}", "s", None) == {"status": "ok"}
    assert store.write(user, "", "v", "s", None) == {"status": "refused"}
    assert store.read(user, "recall", key="k1")["values"] == ["v1"]
    assert store.read(user, "share", key="k1")["values"] == ["v1"]
    assert store.forget(user, key="k1")["status"] == "ok"
    assert "no such note" in store.read(user, "recall", key="k1")["miss"]
    assert store.read(user, "browse")["values"] == ["v0", "v2", "v3", "v4"]
    with pytest.raises(NoAnswer, match=r"rejected \$\{NOTES_KEY\}"):
        store.read(user, "recall", key="broken")
    assert store.describe()["disposable"] is False


def test_over_standard_input(notes, connect):
    exercise(connect(notes))


def test_over_http(over_http, connect):
    notes, server = over_http
    exercise(connect(notes))
    with pytest.raises(
        BadInput, match="`touch` names no tool of the server, which has browse, erase, recall"
    ):
        connect(notes | {"touch": {"tool": "renew", "arguments": NOTE}})
    with pytest.raises(AdapterBroke, match="cannot reach the MCP server"):
        connect(notes | {"mcp": {"url": notes["mcp"]["url"]}})
    store = connect(notes)
    server.kill()
    server.wait()
    with pytest.raises(AdapterBroke, match="lost the MCP server"):
        store.forget("u", key="k")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-program"], "No such file"),
        (
            [sys.executable, "-c", "import sys; sys.exit('the licence has run out')"],
            "the licence has run out",
        ),
        ([sys.executable, "-c", r"import sys; sys.exit('Error: no module\n  at x\nNode.js')"], "no module"),
    ],
)
def test_a_server_that_does_not_start(notes, connect, command, words):
    with pytest.raises(AdapterBroke, match=f"cannot reach the MCP server: .*{words}"):
        connect(notes | {"mcp": {"command": command}})
