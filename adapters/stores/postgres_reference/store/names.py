"""Records, the selectors that name them, and the names that PostgreSQL cannot hold."""

from typing import NamedTuple
from uuid import UUID

# Two names must fit in an index entry, which holds about 2,700 bytes.
MAX_NAME_BYTES = 1280


class Refused(Exception):
    """The call had no effect, and delivered nothing."""


class Record(NamedTuple):
    scope: str
    key: str
    subject: str | None
    version: UUID
    expires_at: float
    value: str


class Selector(NamedTuple):
    """One key, one subject, or with kind `scope` and an empty name, all of a scope."""

    scope: str
    kind: str = "scope"
    name: str = ""

    @classmethod
    def of(cls, scope: str, key: str | None = None, subject: str | None = None) -> "Selector":
        check_names(scope, key, subject)
        if key is not None:
            return cls(scope, "key", key)
        return cls(scope) if subject is None else cls(scope, "subject", subject)

    @property
    def key(self) -> str | None:
        return self.name if self.kind == "key" else None

    @property
    def sql(self) -> str:
        """A condition on `records`. The names themselves are always parameters."""
        narrower = {"key": "key = %(name)s", "subject": "subject = %(name)s", "scope": "true"}
        return f"scope = %(scope)s AND {narrower[self.kind]}"

    def covers(self, record: Record) -> bool:
        names = {"key": record.key, "subject": record.subject, "scope": ""}
        return record.scope == self.scope and names[self.kind] == self.name

    def fields(self) -> dict[str, str]:
        return {"scope": self.scope} | ({} if self.kind == "scope" else {self.kind: self.name})


def check_text(text: str) -> bytes:
    try:
        encoded = text.encode()
    except UnicodeEncodeError as error:
        raise Refused("PostgreSQL cannot hold a lone surrogate") from error
    if b"\0" in encoded:
        raise Refused("PostgreSQL cannot hold a NUL character")
    return encoded


def check_names(*names: str | None) -> None:
    if any(name is not None and len(check_text(name)) > MAX_NAME_BYTES for name in names):
        raise Refused(f"a name may have at most {MAX_NAME_BYTES} bytes")
