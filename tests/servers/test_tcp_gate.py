"""The gate and its hold points, in front of an echo server."""

import socket
import socketserver
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from forgetcheck.adapters.servers.gate import Gate
from forgetcheck.adapters.servers.gate_holds import GateHolds
from forgetcheck.adapters.servers.sandbox import wait_until


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            while chunk := self.request.recv(1 << 16):
                self.request.sendall(chunk)


@contextmanager
def serving(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server.server_address
        server.shutdown()


@pytest.fixture
def gate():
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo)) as address, Gate(address) as gate:
        yield gate


def connect(gate):
    return socket.create_connection(gate.address, timeout=30)


def ask(client, message=b"ping"):
    client.sendall(message)
    with client.makefile("rb") as replies:
        return replies.read(len(message))


def is_silent(client):
    client.settimeout(0.1)
    try:
        client.recv(1, socket.MSG_PEEK)
    except TimeoutError:
        return True
    finally:
        client.settimeout(30)
    return False


def is_closed(client):
    with suppress(ConnectionResetError):
        return client.recv(1) == b""
    return True


def test_passes_every_byte_in_order_even_after_the_client_has_finished_speaking(gate):
    message = bytes(range(256)) * 20_000

    def speak():
        client.sendall(message)
        client.shutdown(socket.SHUT_WR)

    with connect(gate) as client, client.makefile("rb") as replies:
        threading.Thread(target=speak).start()
        assert replies.read() == message
    assert gate.address[0] == "127.0.0.1"


def test_a_pause_holds_old_and_new_connections_and_loses_nothing(gate):
    with connect(gate) as old:
        ask(old)
        gate.pause()
        with connect(gate) as new:
            for client in (old, new):
                client.sendall(b"x")
                assert is_silent(client)
            gate.resume()
            assert old.recv(1) == new.recv(1) == b"x"


def test_a_drop_loses_what_was_held(gate):
    with connect(gate) as client:
        ask(client)
        gate.pause()
        client.sendall(b"x")
        gate.drop()
        gate.resume()
        assert is_closed(client)


def test_a_cut_turns_connections_away_until_it_ends(gate):
    gate.cut()
    with connect(gate) as client:
        assert is_closed(client)
    gate.resume()
    with connect(gate) as client:
        assert ask(client) == b"ping"


def test_a_dead_server_closes_the_client(gate):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        gate.upstream = not_listening.getsockname()
        with connect(gate) as client:
            assert is_closed(client)


def test_a_unix_socket_is_gated_by_a_private_one(tmp_path):
    path = tmp_path / "s"
    with serving(socketserver.ThreadingUnixStreamServer(str(path), Echo)), Gate(path) as gate:
        assert stat.S_IMODE(gate.address.parent.stat().st_mode) == 0o700
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(gate.address))
            assert ask(client) == b"ping"
    assert not gate.address.parent.exists()


class Chatty(GateHolds):
    """Each call takes some round trips, and notes the replies that it has had."""

    def __init__(self, gate):
        super().__init__(gate)
        self.gate = gate

    def call(self, op, trips, seen, flush_after=None):
        with self.watch(op) as flushed, connect(self.gate) as client:
            for trip in range(1, trips + 1):
                ask(client)
                seen.append(trip)
                if trip == flush_after:
                    flushed()


@pytest.mark.parametrize("point", [1, 2, 3])
def test_each_reply_is_held_in_turn_while_other_calls_pass(gate, point):
    store, seen, other = Chatty(gate), [], []
    store.hold("read", f"reply-{point}")
    store.call("write", 3, other)
    with ThreadPoolExecutor() as pool:
        pool.submit(store.call, "read", 3, seen)
        wait_until(lambda: store.held()["held"], "the hold")
        store.call("read", 3, other)
        before_release = list(seen)
        store.release()
    assert (before_release, seen, other) == ([1, 2, 3][: point - 1], [1, 2, 3], [1, 2, 3] * 2)
    assert store.held() == {"held": False}


def test_the_replies_of_other_calls_are_never_counted(gate):
    store = Chatty(gate)
    for _ in range(20):
        seen = []
        store.hold("read", "reply-3")
        with ThreadPoolExecutor() as pool:
            for op, log in [("write", []), ("read", seen), ("write", [])]:
                pool.submit(store.call, op, 5, log)
            wait_until(lambda: store.held()["held"], "the hold")
            before_release = list(seen)
            store.release()
        assert before_release == [1, 2]


@pytest.mark.parametrize("call", [{"trips": 1}, {"trips": 3, "flush_after": 1}])
def test_a_reply_that_never_comes_or_comes_after_the_flush_is_not_held(gate, call):
    store, seen = Chatty(gate), []
    store.hold("read", "reply-2")
    store.call("read", seen=seen, **call)
    assert (len(seen), store.held()) == (call["trips"], {"held": False})
