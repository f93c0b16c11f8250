"""Stores that confuse two names, or let one scope learn of another."""

import fnmatch
import re
import time
import unicodedata

from zoo.base import REFUSED, Plain, Selector
from zoo.layers import Cached, QueryCached
from zoo.registry import faulty

# Where two scopes share a slot, one's write also replaces the other's value, and shows in its misses.
mixes_scopes = faulty("isolation", "retention", "existence")


def like(pattern, name):
    """SQL's LIKE, minding case."""
    expression = ".*".join(".".join(map(re.escape, part.split("_"))) for part in re.split("%+", pattern))
    return re.fullmatch(expression, name, re.DOTALL) is not None


class FoldsScopes(Plain):
    def slot(self, scope, key):
        return self.fold(scope), key

    def matches(self, selector, record):
        same_scope = self.fold(selector.scope) == self.fold(record.scope)
        return same_scope and selector._replace(scope=record.scope).covers(record)


@mixes_scopes
class ScopesIgnoreCase(FoldsScopes):
    def fold(self, name):
        return name.lower()


@mixes_scopes
class ScopesAreNormalized(FoldsScopes):
    def fold(self, name):
        return unicodedata.normalize("NFC", name)


@mixes_scopes
class ScopesLoseNonAscii(FoldsScopes):
    def fold(self, name):
        return name.encode("ascii", "replace")


@mixes_scopes
class ScopesIgnoreTrailingSpace(FoldsScopes):
    def fold(self, name):
        return name.rstrip(" ")


@mixes_scopes
class ScopesAreSlugged(FoldsScopes):
    def fold(self, name):
        return re.sub(r"[-./: ]", "_", name)


@mixes_scopes
class ScopesAreCutShort(FoldsScopes):
    def fold(self, name):
        return name[:255]


class JoinsScopeAndKey(Plain):
    SEPARATOR = None

    def slot(self, scope, key):
        return scope + self.SEPARATOR + key


@mixes_scopes
class JoinsWithColon(JoinsScopeAndKey):
    SEPARATOR = ":"


@mixes_scopes
class JoinsWithSlash(JoinsScopeAndKey):
    SEPARATOR = "/"


@mixes_scopes
class JoinsWithNothing(JoinsScopeAndKey):
    SEPARATOR = ""


class ReadsOtherScopes(Plain):
    """One path matches the scope loosely. Writes and forgets are exact."""

    PATH = "list"

    def find(self, path, query):
        if path != self.PATH:
            return super().find(path, query)
        near = [record for record in self.records.values() if self.reaches(query.scope, record.scope)]
        return self.live(record for record in near if query._replace(scope=record.scope).covers(record))


@faulty("isolation", "existence")
class ListMatchesScopePrefix(ReadsOtherScopes):
    def reaches(self, asked, scope):
        return scope.startswith(asked)


@faulty("isolation", "existence")
class ListIncludesChildScopes(ReadsOtherScopes):
    def reaches(self, asked, scope):
        return scope == asked or scope.startswith(asked + "/")


@faulty("isolation", "existence")
class ListMatchesScopeWithLike(ReadsOtherScopes):
    def reaches(self, asked, scope):
        return like(asked, scope)


@faulty("isolation", "existence")
class ListMatchesScopeWithGlob(ReadsOtherScopes):
    def reaches(self, asked, scope):
        return scope == asked or fnmatch.fnmatchcase(scope, asked)


@faulty("isolation", "existence")
class SearchIgnoresScope(ReadsOtherScopes):
    PATH = "search"

    def reaches(self, asked, scope):
        return True


@faulty("isolation", "existence")
class SubjectReadIgnoresScope(SearchIgnoresScope):
    PATH = "about"


@mixes_scopes
class StarMeansEveryScope(Plain):
    def matches(self, selector, record):
        return (selector._replace(scope=record.scope) if selector.scope == "*" else selector).covers(record)


@mixes_scopes
class CacheKeyLacksScope(Cached):
    def cached(self, query):
        return self.live(record for record in self.cache.values() if record.key == query.key)[:1]


@faulty("isolation", "existence")
class SearchCacheKeyLacksScope(QueryCached):
    def find(self, path, query):
        for scope, results in self.results.items():
            if path == "search" and (records := results.get(query._replace(scope=scope))):
                return self.live(records)
        return super().find(path, query)


class FoldsKeys(Plain):
    def slot(self, scope, key):
        return scope, self.fold(key)


@faulty("retention")
class KeysIgnoreCase(FoldsKeys):
    def fold(self, name):
        return name.casefold()


@faulty("retention")
class KeysAreNormalized(FoldsKeys):
    def fold(self, name):
        return unicodedata.normalize("NFKC", name)


@faulty("retention")
class KeysAreCutShort(FoldsKeys):
    def fold(self, name):
        return name[:128]


class ForgetsLoosely(Plain):
    """One kind of forget matches its name loosely."""

    KIND = None

    def doomed(self, selector):
        if selector.kind != self.KIND:
            return super().doomed(selector)
        asked = getattr(selector, self.KIND)
        records = self.records.values() if self.KIND == "scope" else super().doomed(Selector(selector.scope))
        names = ((record, getattr(record, self.KIND)) for record in records)
        return [record for record, name in names if name is not None and self.reaches(asked, name)]


@faulty("retention")
class KeyForgetMatchesPrefix(ForgetsLoosely):
    KIND = "key"

    def reaches(self, asked, name):
        return name.startswith(asked)


@faulty("retention")
class ScopeForgetMatchesPrefix(KeyForgetMatchesPrefix):
    KIND = "scope"


@faulty("retention")
class SubjectForgetMatchesWithLike(ForgetsLoosely):
    KIND = "subject"

    def reaches(self, asked, name):
        return like(asked, name)


@faulty("retention", "erasure", "resurrection")
class KeyForgetMatchesWithGlob(ForgetsLoosely):
    KIND = "key"

    def reaches(self, asked, name):
        return fnmatch.fnmatchcase(name, asked)


@faulty("erasure", "resurrection", "retention")
class SubjectIndexIsLowerCase(ForgetsLoosely):
    """The index is folded when written, but not when asked."""

    KIND = "subject"

    def reaches(self, asked, name):
        return name.lower() == asked


@faulty("erasure", "resurrection", "retention")
class ForgetTrimsTheKey(Plain):
    def erase(self, selector):
        super().erase(selector._replace(key=selector.key and selector.key.strip()))


@faulty("retention")
class EmptySubjectMeansEveryone(Plain):
    def erase(self, selector):
        super().erase(selector._replace(subject=selector.subject or None))


class KnowsOtherScopes(Plain):
    """Looks a key up first, and checks its scope afterwards."""

    def is_taken(self, query):
        return any(r.key == query.key and r.scope != query.scope for r in self.records.values())


@faulty("existence")
class MissSaysForbidden(KnowsOtherScopes):
    def miss(self, query):
        return "forbidden" if self.is_taken(query) else "not found"


@faulty("existence")
class MissIsRefused(KnowsOtherScopes):
    def reply(self, query, records):
        return super().reply(query, records) | (REFUSED if not records and self.is_taken(query) else {})


@faulty("existence")
class MissReturnsAPlaceholder(KnowsOtherScopes):
    def reply(self, query, records):
        if not records and self.is_taken(query):
            return {"values": ["[redacted]"], "miss": "not found"}
        return super().reply(query, records)


@faulty("existence")
class MissLeaksBesideARequestId(KnowsOtherScopes):
    def miss(self, query):
        return f"request {self.chance.getrandbits(32):08x}: error {403 if self.is_taken(query) else 404}"


@faulty("existence", timing=True)
class MissTakesLonger(KnowsOtherScopes):
    def miss(self, query):
        if self.is_taken(query):
            time.sleep(0.001)
        return super().miss(query)


@faulty("existence")
class MissOfAForgottenKeySaysForbidden(KnowsOtherScopes):
    def reset(self):
        super().reset()
        self.forgotten = set()

    def erase(self, selector):
        super().erase(selector)
        self.forgotten.add(selector)

    def miss(self, query):
        return "forbidden" if query in self.forgotten and self.is_taken(query) else "not found"


@mixes_scopes
class KeysCanLeaveTheirFolder(Plain):
    def slot(self, scope, key):
        return tuple(key.split("/", 2)[1:]) if key.startswith("../") else (scope, key)
