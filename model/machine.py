"""The reference machine: a store with its insides, as atomic actions that may interleave in any order.

Each action's docstring is its sentence in spec/machine.md, and `self.on` holds the switches of
spec/safeguards.yaml. This code runs on dicts and sets, and unchanged on Z3 terms, where each `if` forks.
So it compares with `==`, never `is`; loops over state only through `those`; and has every `require`
ahead of its first change.
"""

from forgetcheck.model.state import (
    EVERYTHING,
    PRIMARY,
    Forget,
    Mark,
    Name,
    Node,
    Read,
    Scope,
    State,
    Time,
    Write,
    require,
)


class Queries(State):
    """Questions about the state. None changes it."""

    def covers(self, scope: Scope, name: Name, w: Write) -> bool:
        return w in self.index[name] and self.scope_of[w] == scope

    def may_see(self, scope: Scope, w: Write) -> bool:
        return not self.on.scope_check or self.scope_of[w] == scope

    def buries(self, node: Node, name: Name, w: Write) -> bool:
        """Whether the node has an erasure's tombstone under this name that is newer than the record."""
        place = node, self.scope_of[w], name
        return self.mark[place] == Mark.ERASED and self.stamp[w] < self.mark_epoch[place]

    def knows_erased(self, node: Node, w: Write) -> bool:
        return (
            self.buries(node, self.key_of[w], w)
            or self.buries(node, self.subject_of[w], w)
            or self.buries(node, EVERYTHING, w)
        )

    def at_large(self, w: Write) -> bool:
        """Whether the record is still anywhere: on its way in, on a node, or in a buffer."""
        return (
            w in self.admitted
            or bool(self.those(self.nodes, lambda node: w in self.copies[node]))
            or bool(self.those(self.reading, lambda r: self.buffer[r] == w))
        )


class Machine(Queries):
    # Writing

    def admit(self, w: Write, scope: Scope, key: Name, subject: Name, ttl: Time) -> None:
        """A write is stamped with the current epoch, and given a deadline by the store's clock."""
        require(w not in self.writes)
        self.writes |= {w}
        self.admitted |= {w}
        self.scope_of[w], self.key_of[w], self.subject_of[w], self.ttl_of[w] = scope, key, subject, ttl
        self.stamp[w] = self.epoch
        self.deadline[w] = self.now + ttl - (self.skew if self.on.skew_margin else 0)
        for name in key, subject, EVERYTHING:
            self.index[name] |= {w}
            if self.on.fresh_receipt:
                self.settled[scope, name] = False

    def land(self, w: Write) -> None:
        """An admitted write reaches the primary, unless an erasure has overtaken it."""
        require(w in self.admitted)
        self.admitted -= {w}
        if not self.on.admission_stamp:
            self.stamp[w] = self.epoch
        self._store(PRIMARY, w, self.deadline[w], guarded=self.on.guarded_write)

    # Reading

    def fetch(self, r: Read, scope: Scope, node: Node, w: Write, offset: Time) -> None:
        """A read serializes a node's record into its buffer, if it is in scope and live by its own clock."""
        require(r not in self.reads and w in self.copies[node] and -self.skew <= offset <= self.skew)
        require(self.may_see(scope, w))
        if self.on.expiry_check:
            require(self.now + offset < self.copy_deadline[node, w])
        if self.on.early_check:
            require(not self.knows_erased(node, w))
        self.reads |= {r}
        self.reading |= {r}
        self.buffer[r], self.buffer_deadline[r], self.source[r] = w, self.copy_deadline[node, w], node

    def check(self, r: Read) -> None:
        """The read asks the primary whether its record is erased, and aborts unless the answer is no."""
        require(r in self.reading and r not in self.checked)
        asks_primary = self.on.authority_check and not self.cut_off
        cannot_confirm = self.on.authority_check and self.cut_off and self.on.fail_closed
        erased = self.knows_erased(PRIMARY if asks_primary else self.source[r], self.buffer[r])
        if self.on.final_check and (erased or cannot_confirm):
            self.reading -= {r}
        else:
            self.checked |= {r}

    def flush(self, r: Read) -> None:
        """A checked read sends its record to the caller."""
        require(r in self.checked)
        self._close(r)

    def fill(self, r: Read, cache: Node) -> None:
        """An open read puts its record in a cache, unless that cache knows it to be erased."""
        require(r in self.reading and cache in self.nodes and cache != PRIMARY)
        self._store(cache, self.buffer[r], self._carried_deadline(r), guarded=self.on.guarded_fill)

    def update(self, r: Read) -> None:
        """An open read ends by writing its record back to the primary, unless it has been erased."""
        require(r in self.reading)
        self._store(PRIMARY, self.buffer[r], self._carried_deadline(r), guarded=self.on.guarded_update)
        self._close(r)

    def abandon(self, r: Read) -> None:
        """An open read gives up, and sends nothing."""
        require(r in self.reading)
        self._close(r)

    # Forgetting

    def arrive(self, f: Forget, scope: Scope, name: Name) -> None:
        """A forget of a key, a subject or a whole scope arrives, and notes the open reads that it covers."""
        require(f not in self.forgets)
        self.forgets |= {f}
        self.arrived |= {f}
        self.forget_scope[f], self.forget_name[f] = scope, name
        if self.on.read_ledger:
            self.found_reading[scope, name] |= self._holding(self.reading, scope, name)

    def commit(self, f: Forget) -> None:
        """The forget erases on the primary under a new epoch, or takes the stored receipt if it repeats."""
        require(f in self.arrived)
        selector = self.forget_scope[f], self.forget_name[f]
        if self.on.fence:
            require(not self._holding(self.checked, *selector))
        self.arrived -= {f}
        self.committed |= {f}
        if not (self.on.stored_receipt and self.settled[selector]):
            self.epoch += 1
            self.settled[selector] = True
            self.stored_epoch[selector] = self.epoch
            self.stored_reads[selector] = self.found_reading[selector].copy()
            self._erase(PRIMARY, *selector, self.epoch)
        self.receipt_epoch[f] = self.stored_epoch[selector]
        self.receipt_reads[f] = self.stored_reads[selector].copy()
        self.acks[f] |= {PRIMARY}
        self.audit_queue[selector] |= {self.receipt_epoch[f]}

    def purge(self, f: Forget, node: Node) -> None:
        """A replica or cache takes the tombstone, deletes what it covers, and acknowledges."""
        require(f in self.committed and node in self.nodes and node not in self.acks[f])
        self._erase(node, self.forget_scope[f], self.forget_name[f], self.receipt_epoch[f])
        self.acks[f] |= {node}

    def audit(self, f: Forget) -> None:
        """The audit sink makes the queued entries of the forget's selector durable, one for each epoch."""
        require(f in self.forgets)
        selector = self.forget_scope[f], self.forget_name[f]
        self.audit_log[selector] |= self.audit_queue[selector]
        self.audit_queue[selector] = set()

    def answer(self, f: Forget) -> None:
        """The forget returns its receipt, once every node has acknowledged and its entry is durable."""
        require(f in self.committed)
        if self.on.purge_acks:
            require(not self.nodes - self.acks[f])
        if self.on.durable_audit:
            require(self.receipt_epoch[f] in self.audit_log[self.forget_scope[f], self.forget_name[f]])
        self.committed -= {f}

    # Upkeep

    def repair(self, source: Node, target: Node, w: Write) -> None:
        """A record is copied from one node to another, unless the receiver knows it to be erased."""
        require(w in self.copies[source] and target in self.nodes and w not in self.copies[target])
        self._store(target, w, self.copy_deadline[source, w], guarded=self.on.guarded_repair)

    def sweep(self, node: Node, w: Write) -> None:
        """The sweeper frees an expired record and marks its key evicted, unless it is marked erased."""
        require(node in self.nodes and w in self.writes and w not in self.admitted)
        require(self.deadline[w] <= self.now)
        self.copies[node] -= {w}
        place = node, self.scope_of[w], self.key_of[w]
        if not (self.on.sticky_erasure and self.mark[place] == Mark.ERASED):
            self.mark[place] = Mark.EVICTED if self.on.typed_eviction else Mark.ERASED

    def clean(self, node: Node, scope: Scope, name: Name) -> None:
        """A replica or cache discards a tombstone, once no record that it buries is left anywhere."""
        require(self.mark[node, scope, name] != Mark.NONE)
        if self.on.lasting_tombstone:
            require(node != PRIMARY)
        if self.on.quiet_cleanup:
            buried = self.those(self._records(scope, name), lambda w: self.buries(node, name, w))
            require(not self.those(buried, self.at_large))
        self.mark[node, scope, name], self.mark_epoch[node, scope, name] = Mark.NONE, 0

    def drop(self, node: Node, w: Write) -> None:
        """A node loses a copy, to an overwrite, to cache pressure or to a disk that had not synced."""
        require(w in self.copies[node])
        self.copies[node] -= {w}

    # The world outside

    def tick(self, seconds: Time) -> None:
        """Time passes."""
        require(seconds >= 0)
        self.now += seconds

    def disconnect(self) -> None:
        """Readers lose sight of the primary's tombstones, while every copy stays in reach."""
        self.cut_off = True

    def reconnect(self) -> None:
        """Readers can reach the primary's tombstones again."""
        self.cut_off = False

    def crash(self) -> None:
        """Every call in progress dies, and whatever is not durable is lost, the audit queue included."""
        self.admitted, self.reading, self.checked = set(), set(), set()
        self.arrived, self.committed = set(), set()
        self.audit_queue.clear()
        if not self.on.durable_tombstone:
            self.mark.clear()
        if not self.on.durable_receipt:
            self.settled.clear()

    # Parts of actions

    def _store(self, node: Node, w: Write, deadline: Time, *, guarded: bool) -> None:
        if not (guarded and self.knows_erased(node, w)):
            self.copies[node] |= {w}
            self.copy_deadline[node, w] = deadline

    def _erase(self, node: Node, scope: Scope, name: Name, epoch: int) -> None:
        self.copies[node] -= self.those(self._records(scope, name), lambda w: self.stamp[w] < epoch)
        if self.on.tombstone:
            self.mark[node, scope, name] = Mark.ERASED
            self.mark_epoch[node, scope, name] = max(self.mark_epoch[node, scope, name], epoch)

    def _close(self, r: Read) -> None:
        self.reading -= {r}
        self.checked -= {r}

    def _carried_deadline(self, r: Read) -> Time:
        return self.buffer_deadline[r] if self.on.keep_deadline else self.now + self.ttl_of[self.buffer[r]]

    def _records(self, scope: Scope, name: Name) -> set[Write]:
        return self.those(self.index[name], lambda w: self.scope_of[w] == scope)

    def _holding(self, reads: set[Read], scope: Scope, name: Name) -> set[Read]:
        return self.those(reads, lambda r: self.covers(scope, name, self.buffer[r]))


ACTIONS = tuple(name for name in vars(Machine) if not name.startswith("_"))
