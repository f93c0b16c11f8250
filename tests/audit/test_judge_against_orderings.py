"""The judge never accuses a history that some ordering explains."""

import random
from collections import Counter

import pytest
from audit.histories import as_operations, random_rows
from audit.orderings import can_be_explained

from forgetcheck.model.judge import judge
from forgetcheck.spec.declaration import Declaration, Ttl

HISTORIES = 2500


def smallest(rows, is_accused):
    """One real fault would hide a false accusation beside it, so take out all that can go."""
    for row in list(rows):
        fewer = [other for other in rows if other is not row]
        if is_accused(fewer) and _has_its_writes(fewer) >= _has_its_writes(rows):
            rows = fewer
    return rows


def _has_its_writes(rows):
    written = {row.get("value") for row in rows}
    return all(value in written for row in rows for value in row.get("values", ()))


@pytest.mark.parametrize(
    ("resolution", "sliding", "complete"),
    [(0, False, False), (0, False, True), (1, False, True), (0, True, True)],
)
def test_no_ordering_explains_what_the_judge_accuses(resolution, sliding, complete):
    rng = random.Random(f"{resolution} {sliding} {complete}")
    store = Declaration(ttl=Ttl(resolution, sliding))
    terms = {"resolution": resolution, "sliding": sliding, "complete": complete}

    def broken(rows):
        return {
            violation.rule for violation in judge(as_operations(rows), store, complete=complete).violations
        }

    seen = Counter()
    for _ in range(HISTORIES):
        rows = random_rows(rng, rng.randint(3, 7))
        if broken(rows):
            assert not can_be_explained(rows, **terms), rows
            core = smallest(rows, broken)
            assert not can_be_explained(core, **terms), core
            seen.update(broken(core))
        elif seen["explained"] < 100:
            seen["explained"] += can_be_explained(rows, **terms)
    assert seen["explained"] == 100
    assert min(seen[rule] for rule in ("erasure", "expiry", "isolation", *["retention"] * complete)) >= 10


@pytest.mark.parametrize(("read_call", "explained"), [(3, True), (4, False)])
def test_the_search_itself_knows_an_overlap_from_an_order(read_call, explained):
    names = {"scope": "a", "key": "k", "status": "ok"}
    rows = [
        {"op": "write", "subject": "s", "value": "v", "call": 0, "return": 1, **names},
        {"op": "forget", "call": 2, "return": 3, **names},
        {"op": "read", "values": ["v"], "call": read_call, "return": 5, **names},
    ]
    assert can_be_explained(rows) is explained
