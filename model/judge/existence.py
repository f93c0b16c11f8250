"""Existence: a miss must look the same whether or not another scope holds the key.

Misses carry ids, counters and times, so a difference counts only within this experiment:

    two misses of the key; another scope writes it; two more misses of it; a miss of an unused key

The first two and the last are controls. Whatever varies among them is ignored.
"""

import json
import re
from collections import defaultdict

from forgetcheck.model.judge.history import History
from forgetcheck.model.judge.judgement import Check, Judgement, Violation
from forgetcheck.model.judge.selectors import Selector
from forgetcheck.model.judge.served import named
from forgetcheck.spec.operations import Operation


def judge(history: History, found: Judgement) -> None:
    touched = {*history.keys, *(selector.scope for selector in history.forgets)}
    misses: defaultdict[tuple[str | None, str | None], list[Operation]] = defaultdict(list)
    for read in history.operations:
        keyed = read.op == "read" and read.key is not None
        if keyed and read.scope not in touched and not history.conditions.may_be_faulty(read):
            misses[read.scope, read.path].append(read)
    for reads in misses.values():
        for start in range(len(reads) - 4):
            _experiment(history, reads[start : start + 5], found)


def _experiment(history: History, reads: list[Operation], found: Judgement) -> None:
    controls, probes = [reads[0], reads[1], reads[4]], reads[2:4]
    if len({read.key for read in reads[:4]}) > 1 or any(read.status == "unknown" for read in controls):
        return
    if any(_writes_elsewhere(history, read) for read in controls):
        return
    write = next((w for w in _writes_elsewhere(history, probes[0]) if w.precedes(probes[0])), None)
    if write is None:
        return
    looks = [_look(read) for read in controls]
    if all(_stands_out(_look(probe), looks) for probe in probes):
        message = f"a miss on {named(probes[0])} looks different when another scope holds the key"
        witnesses = (*controls, write, probes[1])
        found.violations.append(Violation("existence", probes[0], witnesses, message, tentative=True))
    if all(probe.status != "unknown" for probe in probes):
        found.checks[Check("existence", probes[0].path)] += 1


def _writes_elsewhere(history: History, read: Operation) -> list[Operation]:
    spans = (history.writes_under(Selector(scope, key=read.key)) for scope in history.keys)
    return [write for writes in spans for write in writes.operations if write.call <= read.end]


_Look = tuple[str, int, list[str]]


def _look(read: Operation) -> _Look:
    wording = json.dumps([read.miss, read.other_text], sort_keys=True, ensure_ascii=False)
    # A miss may quote the key that was asked for.
    words = [word for word in re.findall(r"\w+|[^\w\s]", wording) if word != read.key]
    return read.status, len(read.values or ()), words


def _stands_out(probe: _Look, controls: list[_Look]) -> bool:
    statuses, counts, wordings = zip(*controls, strict=True)
    if _differs(probe[0], statuses) or _differs(probe[1], counts):
        return True
    if len(set(map(len, wordings))) > 1:
        return False
    return len(probe[2]) != len(wordings[0]) or any(map(_differs, probe[2], zip(*wordings, strict=True)))


def _differs(part: object, control_parts: tuple[object, ...]) -> bool:
    return len(set(control_parts)) == 1 and part != control_parts[0]
