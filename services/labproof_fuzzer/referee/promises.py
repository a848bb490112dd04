"""The invariants, and a violation of one."""

from typing import NamedTuple

from labproof.formats.plaintext import shorten
from labproof_fuzzer.protocol import Event

PROMISES = {
    "election-safety": "At most one leader is elected in a term, by a majority.",
    "single-vote": "A node votes for at most one candidate in a term, even across a restart.",
    "leader-append-only": "A leader never removes an entry from its own log.",
    "log-matching": "Logs that share an entry's index and term are identical up to that entry.",
    "leader-completeness": "A leader holds every entry that was committed in an earlier term.",
    "valid-commit": "An entry is committed once a majority has stored one of the leader's term.",
    "durable-commit": "A restart does not leave a committed entry on a minority.",
    "state-machine-safety": "All nodes commit the same entries, and apply just those, in order.",
    "monotonic-term": "A node's term never falls, even across a restart.",
    "monotonic-commit": "A running node never takes back an entry that it has committed.",
    "membership": "Nodes that have applied the same log agree on the members.",
    "acknowledged-write": "A write that a client was told is done stays in the committed log.",
    "linearizable-read": "A read sees all that any client had been told before it began.",
    "progress": "Once faults stop, every member applies a new write, and a read is answered.",
    "panic": "The library does not panic or raise under the faults that it claims to survive.",
    "hang": "The target finishes every episode.",
    "death": "The target's process survives every episode.",
}


_LONGEST_HEADLINE = 300


class Violation(NamedTuple):
    invariant: str
    summary: str
    op: int
    """The operation that showed it, counting from 1."""
    event: Event | None = None
    """The event that did, unless the episode as a whole is at fault."""
    variant: str = ""
    """What tells two causes under one invariant apart."""

    @property
    def cause(self) -> str:
        return f"{self.invariant}.{self.variant}" if self.variant else self.invariant

    @property
    def headline(self) -> str:
        return shorten(self.summary.splitlines()[0], _LONGEST_HEADLINE)
