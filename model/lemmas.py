"""Facts that make the properties inductive. They are proved along with them, and promise nothing to users."""

from forgetcheck.model.claims import Claims, implies
from forgetcheck.model.observer import Observed
from forgetcheck.model.state import EVERYTHING, PRIMARY, Forget, Mark, Name, Node, Read, Scope, Write

LEMMAS = Claims()

# Bookkeeping


@LEMMAS.add()
def index_is_exact(m: Observed, name: Name, w: Write) -> bool:
    named = name == m.key_of[w] or name == m.subject_of[w] or name == EVERYTHING
    return (w in m.index[name]) == bool(w in m.writes and named)


@LEMMAS.add()
def records_were_written(m: Observed, node: Node, w: Write) -> bool:
    mentioned = w in m.admitted or w in m.copies[node] or w in m.erased or w in m.cleared[node]
    return not mentioned or w in m.writes


@LEMMAS.add()
def copies_are_on_nodes(m: Observed, node: Node, w: Write) -> bool:
    return PRIMARY in m.nodes and implies(w in m.copies[node], node in m.nodes)


@LEMMAS.add()
def reads_move_forward(m: Observed, r: Read) -> bool:
    if r in m.reading:
        return r in m.reads and r not in m.delivered
    return r not in m.checked and implies(r in m.delivered, r in m.reads)


@LEMMAS.add()
def forgets_move_forward(m: Observed, f: Forget) -> bool:
    if f in m.decided:
        return f in m.forgets and f not in m.arrived
    unfinished = f not in m.committed and f not in m.answered and f not in m.current
    return unfinished and implies(f in m.arrived, f in m.forgets)


@LEMMAS.add()
def only_decided_forgets_are_compared(m: Observed, f: Forget, g: Forget) -> bool:
    return not (g in m.repeats[f] or g in m.supersedes[f]) or (f in m.decided and g in m.decided)


# Deadlines and scopes


@LEMMAS.add()
def deadlines_have_a_margin(m: Observed, w: Write) -> bool:
    return w not in m.writes or m.deadline[w] + m.skew <= m.promised[w]


@LEMMAS.add()
def copies_keep_the_deadline(m: Observed, node: Node, w: Write) -> bool:
    return w not in m.copies[node] or m.copy_deadline[node, w] == m.deadline[w]


@LEMMAS.add()
def buffers_hold_written_records(m: Observed, r: Read) -> bool:
    return r not in m.reads or m.buffer[r] in m.writes


@LEMMAS.add()
def buffers_were_live(m: Observed, r: Read) -> bool:
    return r not in m.reads or (not m.began_late[r] and m.buffer_deadline[r] == m.deadline[m.buffer[r]])


@LEMMAS.add()
def buffers_are_in_scope(m: Observed, r: Read) -> bool:
    return r not in m.reads or m.scope_of[m.buffer[r]] == m.asked_scope[r]


# Epochs and tombstones


@LEMMAS.add()
def stamps_are_past(m: Observed, w: Write) -> bool:
    return w not in m.writes or m.stamp[w] <= m.epoch


@LEMMAS.add()
def stored_epochs_are_past(m: Observed, scope: Scope, name: Name) -> bool:
    return m.stored_epoch[scope, name] <= m.epoch


@LEMMAS.add()
def covered_records_are_older(m: Observed, f: Forget, w: Write) -> bool:
    if f in m.decided and w in m.covered[f]:
        return m.selects(f, w) and m.stamp[w] < m.receipt_epoch[f] and w in m.erased
    return True


@LEMMAS.add()
def primary_knows_every_erasure(m: Observed, w: Write) -> bool:
    return w not in m.erased or m.knows_erased(PRIMARY, w)


@LEMMAS.add()
def settled_selectors_have_tombstones(m: Observed, scope: Scope, name: Name) -> bool:
    place = PRIMARY, scope, name
    entombed = m.mark[place] == Mark.ERASED and m.mark_epoch[place] >= m.stored_epoch[scope, name]
    return not m.settled[scope, name] or entombed


@LEMMAS.add()
def settled_selectors_are_erased(m: Observed, scope: Scope, name: Name, w: Write) -> bool:
    if m.settled[scope, name] and m.covers(scope, name, w):
        return m.stamp[w] < m.stored_epoch[scope, name] and w in m.erased and w in m.cleared[PRIMARY]
    return True


@LEMMAS.add()
def cleared_records_cannot_return(m: Observed, node: Node, w: Write) -> bool:
    return w not in m.cleared[node] or m.knows_erased(node, w) or not m.at_large(w)


# The fence


@LEMMAS.add()
def checked_reads_are_safe(m: Observed, r: Read) -> bool:
    return r not in m.checked or m.buffer[r] not in m.erased


@LEMMAS.add()
def checked_reads_were_confirmed(m: Observed, r: Read) -> bool:
    return r not in m.checked or not m.checked_blind[r]


@LEMMAS.add()
def reads_after_receipts_hold_erased_records(m: Observed, r: Read) -> bool:
    return not (r in m.reads and m.began_after_receipt[r]) or m.buffer[r] in m.erased


# Receipts


@LEMMAS.add()
def acks_follow_purges(m: Observed, f: Forget, node: Node, w: Write) -> bool:
    return node not in m.acks[f] or (f in m.decided and implies(w in m.covered[f], w in m.cleared[node]))


@LEMMAS.add()
def receipts_follow_erasure(m: Observed, w: Write) -> bool:
    return w not in m.receipted or w in m.erased


@LEMMAS.add()
def receipts_follow_purges(m: Observed, node: Node, w: Write) -> bool:
    return not (w in m.receipted and node in m.nodes) or w in m.cleared[node]


@LEMMAS.add()
def current_receipts_are_stored(m: Observed, f: Forget, r: Read) -> bool:
    selector = m.forget_scope[f], m.forget_name[f]
    return f not in m.current or (
        m.settled[selector]
        and m.receipt_epoch[f] == m.stored_epoch[selector]
        and (r in m.receipt_reads[f]) == (r in m.stored_reads[selector])
    )


@LEMMAS.add()
def older_receipts_have_lower_epochs(m: Observed, f: Forget) -> bool:
    selector = m.forget_scope[f], m.forget_name[f]
    if f not in m.decided:
        return True
    if f not in m.current and m.settled[selector]:
        return m.receipt_epoch[f] < m.stored_epoch[selector]
    return m.receipt_epoch[f] <= m.stored_epoch[selector]


@LEMMAS.add()
def reads_in_flight_are_noted(m: Observed, f: Forget, r: Read) -> bool:
    selector = m.forget_scope[f], m.forget_name[f]
    if r not in m.in_flight[f]:
        return True
    if f not in m.arrived or not m.selects(f, m.buffer[r]):
        return r in m.reads
    stored = not (r in m.delivered and m.settled[selector]) or r in m.stored_reads[selector]
    return r in m.reads and r in m.found_reading[selector] and stored
