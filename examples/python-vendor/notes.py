"""The vendor's product: notes in SQLite, with a second table for search. It knows nothing of forgetcheck."""

import sqlite3
import time

SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (tenant, key, user, text, expires, PRIMARY KEY (tenant, key));
CREATE TABLE IF NOT EXISTS search (tenant, key, user, text, expires, PRIMARY KEY (tenant, key));
"""
TABLES = ("notes", "search")
LIVE = "(expires IS NULL OR expires > ?)"


class Notes:
    def __init__(self, file, clock=time.time):
        self.db = sqlite3.connect(file)
        self.db.executescript(SCHEMA)
        self.clock = clock

    def remember(self, tenant, key, text, user=None, ttl=None):
        row = tenant, key, user, text, None if ttl is None else self.clock() + ttl
        with self.db:
            for table in TABLES:
                self.db.execute(f"REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)", row)

    def get(self, tenant, key):
        return self._texts(f"FROM notes WHERE tenant = ? AND key = ? AND {LIVE}", tenant, key)

    def list(self, tenant):
        return self._texts(f"FROM notes WHERE tenant = ? AND {LIVE}", tenant)

    def search(self, tenant, word):
        return self._texts(
            f"FROM search WHERE tenant = ? AND instr(text, ?) AND {LIVE} LIMIT 10", tenant, word
        )

    def delete(self, tenant, key):
        self._delete("tenant = ? AND key = ?", tenant, key)

    def delete_user(self, tenant, user):
        self._delete("tenant = ? AND user = ?", tenant, user)

    def delete_tenant(self, tenant):
        self._delete("tenant = ?", tenant)

    def sweep(self):
        self._delete("expires <= ?", self.clock())

    def _texts(self, query, *terms):
        return [text for (text,) in self.db.execute(f"SELECT text {query}", (*terms, self.clock()))]

    def _delete(self, condition, *terms):
        with self.db:
            for table in TABLES:
                self.db.execute(f"DELETE FROM {table} WHERE {condition}", terms)
