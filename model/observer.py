"""What an all-seeing observer remembers of a run, so that properties can speak of its past.

The machine's actions are defined without these fields, so its behaviour cannot depend on them.
"""

from collections import defaultdict

from forgetcheck.model.machine import Machine
from forgetcheck.model.state import EVERYTHING, PRIMARY, Forget, Name, Node, Read, Scope, Time, Write


class Observed(Machine):
    promised: defaultdict[Write, Time]  # The deadline that the caller asked for.
    erased: set[Write]  # Covered by a commit.
    receipted: set[Write]  # Covered by a receipt.
    cleared: defaultdict[Node, set[Write]]  # Erased, and the node has said so.
    ever_erased: defaultdict[tuple[Scope, Name], bool]

    asked_scope: defaultdict[Read, Scope]
    began_late: defaultdict[Read, bool]
    began_after_receipt: defaultdict[Read, bool]
    shifted: defaultdict[Read, bool]
    checked_blind: defaultdict[Read, bool]
    delivered: set[Read]
    leaked: set[Read]  # Delivered after its record's erasure had committed.

    decided: set[Forget]  # Has committed, whatever became of it afterwards.
    answered: set[Forget]
    current: set[Forget]  # Decided, with no covered write since.
    in_flight: defaultdict[Forget, set[Read]]
    covered: defaultdict[Forget, set[Write]]
    repeats: defaultdict[Forget, set[Forget]]
    supersedes: defaultdict[Forget, set[Forget]]

    def selects(self, f: Forget, w: Write) -> bool:
        name = self.forget_name[f]
        return (
            w in self.writes
            and self.scope_of[w] == self.forget_scope[f]
            and (name == self.key_of[w] or name == self.subject_of[w] or name == EVERYTHING)
        )

    def alike(self, f: Forget, g: Forget) -> bool:
        return self.forget_scope[f] == self.forget_scope[g] and self.forget_name[f] == self.forget_name[g]

    def admit(self, w: Write, scope: Scope, key: Name, subject: Name, ttl: Time) -> None:
        super().admit(w, scope, key, subject, ttl)
        self.promised[w] = self.now + ttl
        self.current -= self.those(self.current, lambda f: self.selects(f, w))

    def fetch(self, r: Read, scope: Scope, node: Node, w: Write, offset: Time) -> None:
        super().fetch(r, scope, node, w, offset)
        self.asked_scope[r] = scope
        self.began_late[r] = self.now >= self.promised[w]
        self.began_after_receipt[r] = w in self.receipted
        self.shifted[r] = offset != 0

    def check(self, r: Read) -> None:
        super().check(r)
        self.checked_blind[r] = self.cut_off

    def flush(self, r: Read) -> None:
        super().flush(r)
        self.delivered |= {r}
        if self.buffer[r] in self.erased:
            self.leaked |= {r}

    def arrive(self, f: Forget, scope: Scope, name: Name) -> None:
        super().arrive(f, scope, name)
        self.in_flight[f] = self.reading.copy()

    def commit(self, f: Forget) -> None:
        super().commit(f)
        self.covered[f] = self.those(self.writes, lambda w: self.selects(f, w))
        self.erased |= self.covered[f]
        self.cleared[PRIMARY] |= self.covered[f]
        self.ever_erased[self.forget_scope[f], self.forget_name[f]] = True
        earlier = self.those(self.decided, lambda g: self.alike(f, g))
        self.repeats[f], self.supersedes[f] = earlier & self.current, earlier - self.current
        self.decided |= {f}
        self.current |= {f}

    def purge(self, f: Forget, node: Node) -> None:
        super().purge(f, node)
        self.cleared[node] |= self.covered[f]

    def answer(self, f: Forget) -> None:
        super().answer(f)
        self.answered |= {f}
        self.receipted |= self.covered[f]
