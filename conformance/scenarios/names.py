"""Scopes that must stay apart, and names that sloppy stores confuse."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from forgetcheck.conformance import confusions
from forgetcheck.conformance.confusions import Pair
from forgetcheck.conformance.script import Record, Script
from forgetcheck.spec.declaration import Declaration
from forgetcheck.spec.operations import UPKEEP, ForgetKind

_PAIRS_IN_A_PROGRAM = 4


def essential(store: Declaration, can_reset: bool) -> Iterator[Script]:
    yield from (_existence(store, path) for path in store.paths if store.paths[path].by == "key")
    plain = Record(), Record(scope="away")
    likeliest = [plain, *confusions.in_field("scope", can_reset)[:3], confusions.joined()[0]]
    yield _confusable(Script(store), likeliest, store.forget[::-1])
    if can_reset:
        yield _confusable(Script(store), confusions.bare()[:1], store.forget[::-1])


def extended(store: Declaration, can_reset: bool) -> Iterator[Script]:
    families = [confusions.in_field(field, can_reset) for field in ("scope", "key", "subject")]
    families.append(confusions.joined())
    groups = [
        [family[start : start + _PAIRS_IN_A_PROGRAM] for start in range(0, len(family), _PAIRS_IN_A_PROGRAM)]
        for family in families
    ]
    if can_reset:
        groups.append([[pair] for pair in confusions.bare()])
    in_turn = [group for turn in zip_longest(*groups) for group in turn if group is not None]
    kinds = store.forget
    # Each kind of forget gets to be the first, and each name of a pair to be the one that is forgotten.
    for swapped in (False, True):
        for first in range(max(len(kinds), 1)):
            for turn, group in enumerate(in_turn):
                pairs = [(b, a) for a, b in group] if swapped else group
                start = (turn + first) % max(len(kinds), 1)
                yield _confusable(Script(store, turn), pairs, kinds[start:] + kinds[:start])


def _confusable(script: Script, pairs: Sequence[Pair], kinds: Sequence[ForgetKind]) -> Script:
    actors, bystanders = [actor.but() for actor, _ in pairs], [bystander.but() for _, bystander in pairs]
    for bystander in bystanders:
        script.write(bystander)
    # The bystanders are read first, to warm any cache that the actors' names would collide in.
    script.probe(*bystanders)
    script.glance(*actors)
    for actor in actors:
        script.write(actor)
    script.probe(*actors, *bystanders)
    for kind in kinds[:1]:
        for actor in actors:
            script.forget(actor, kind)
        script.probe(*bystanders, *actors)
        if any(map(script.store.offers, UPKEEP)):
            script.do(*UPKEEP)
            script.probe(*bystanders, *actors)
    return script


def _existence(store: Declaration, path: str) -> Script:
    script, holder = Script(store), Record()
    outsider = holder.but(scope="away")
    script.read(outsider, path)
    script.read(outsider, path)
    script.write(holder)
    script.probe(holder, paths=[path])
    script.read(outsider, path)
    script.read(outsider, path)
    script.read(outsider.but(key="fcnon"), path)
    return script
