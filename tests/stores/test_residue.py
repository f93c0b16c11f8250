"""Bytes are called live only where that is sure."""

import json
import sqlite3
import struct
from contextlib import closing

import pytest

from forgetcheck.adapters.embedding import embed
from forgetcheck.adapters.residue import Needles, scan_files

VALUE = 'memo "é" fc0a1b2c3d4e5f'


def places(path, value=VALUE):
    return {entry["place"]: entry["live"] for entry in scan_files([path], [value, "never written"], embed)}


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as connection:
        connection.executescript('PRAGMA secure_delete = 0; CREATE TABLE "my ""notes" (body)')
        yield connection


def insert(database, *cells):
    database.executemany('INSERT INTO "my ""notes" VALUES (?)', [(cell,) for cell in cells])


def test_a_row_is_live_and_a_deleted_one_is_not(database, tmp_path):
    insert(database, VALUE, "a neighbour")
    assert places(tmp_path / "store.db") == {'store.db, table my "notes': True}
    database.execute('DELETE FROM "my ""notes" WHERE rowid = 1')
    assert places(tmp_path / "store.db") == {"store.db, free space": False}
    database.execute("VACUUM")
    assert places(tmp_path / "store.db") == {}


def test_the_write_ahead_log_is_applied_and_left_untouched(database, tmp_path):
    database.execute("PRAGMA journal_mode = wal")
    insert(database, VALUE)
    assert places(tmp_path / "store.db") == {'store.db, table my "notes': True, "store.db-wal": False}
    database.execute('DELETE FROM "my ""notes"')
    log = (tmp_path / "store.db-wal").read_bytes()
    assert not any(places(tmp_path / "store.db").values())
    assert (tmp_path / "store.db-wal").read_bytes() == log


def test_a_value_that_spans_pages_is_found(database, tmp_path):
    large = VALUE + " filler" * 40_000
    insert(database, json.dumps({"text": large}))
    assert places(tmp_path / "store.db", large) == {'store.db, table my "notes': True}


def test_an_embedding_is_found_without_its_text(database, tmp_path):
    vector = embed(VALUE)
    insert(database, struct.pack(f"<{len(vector)}f", *vector))
    assert places(tmp_path / "store.db") == {'store.db, table my "notes (embedding)': True}
    assert places(tmp_path / "store.db", VALUE + "0") == {}


def test_what_a_full_text_index_has_marked_deleted_is_not_live(database, tmp_path):
    word = "fc0a1b2c3d4e5f"
    database.execute("CREATE VIRTUAL TABLE words USING fts5(body)")
    database.execute("INSERT INTO words VALUES (?)", [word])
    assert places(tmp_path / "store.db", word) == {"store.db, table words": True}
    database.execute("DELETE FROM words")
    assert places(tmp_path / "store.db", word) == {"store.db, free space": False}


@pytest.mark.parametrize(
    ("name", "content", "live"),
    [
        ("memories.jsonl", json.dumps({"text": VALUE}).encode(), True),
        ("catalog.md", VALUE.encode(), True),
        ("appendonly.aof", VALUE.encode(), False),
        ("000003.log", VALUE.encode(), False),
        ("wal/0001", VALUE.encode(), False),
        ("segment.bin", b"text" * 2000 + b"\0\1" + VALUE.encode(), False),
    ],
)
def test_other_files(tmp_path, name, content, live):
    file = tmp_path / "data" / name
    file.parent.mkdir(parents=True)
    file.write_bytes(content)
    assert places(tmp_path / "data") == {f"data/{name}": live}


def test_a_value_cut_by_a_chunk_boundary_is_found():
    assert Needles(["canary"]).found_in([b"..ca", b"n", b"ary.."]) == [("canary", False)]


def test_a_path_that_is_gone_holds_nothing(tmp_path):
    assert places(tmp_path / "absent") == {}


def test_the_embedding_has_unit_length_and_follows_the_words():
    query, near, far = embed("n3x"), embed("memo n3x fc01"), embed("memo q7y fc02")
    assert sum(x * x for x in near) == 1
    assert sum(q * x for q, x in zip(query, near, strict=True)) > sum(
        q * x for q, x in zip(query, far, strict=True)
    )
