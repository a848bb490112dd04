"""What counts as having been somewhere new.

A guide names the places that an episode visited, each with the operation that got there. The
names are hashes of integers alone, which are the same in every process.
"""

from collections.abc import Callable
from functools import lru_cache

from labproof_fuzzer.protocol import STATE, Event
from labproof_fuzzer.search.near_misses import ROLES, Visits, near_misses

Guide = Callable[[list[Event], int], Visits]

_WINDOW = 4


def abstract_states(events: list[Event], nodes: int) -> Visits:
    """The cluster after each operation that changed it, with the detail that Raft's rules read.

    Those rules only ever compare terms and indexes, so each is replaced by its rank. The nodes
    are sorted, so that renaming them changes nothing.
    """
    roles, terms, last_terms, lengths, commits = ([0] * nodes for _ in range(5))
    term_ranks = index_ranks = bytes(2 * nodes)
    visits: Visits = {}
    changed_in = in_flight = 0
    for event in events:
        if event[0] != STATE:
            continue
        if event[1] != changed_in:
            visits.setdefault(_name(in_flight > nodes, term_ranks, index_ranks, *roles), changed_in)
        _, changed_in, node, role, term, _, commit, log, in_flight, offset = event
        at = node - 1
        roles[at] = ROLES[role]
        if log is not None:
            last_terms[at], lengths[at] = log[-1][0] if log else 0, offset + len(log)
        if log is not None or term != terms[at]:
            terms[at] = term
            term_ranks = _ranks(*terms, *last_terms)
        if log is not None or commit != commits[at]:
            commits[at] = commit
            index_ranks = _ranks(*lengths, *commits)
    visits.setdefault(_name(in_flight > nodes, term_ranks, index_ranks, *roles), changed_in)
    return visits


@lru_cache(maxsize=2**16)  # Terms alone, or indexes alone, recur far more than whole clusters do.
def _ranks(*values: int) -> bytes:
    """The rank of each value among them all, as bytes, which remember their hash."""
    return bytes(map(sorted(set(values)).index, values))


@lru_cache(maxsize=2**16)
def _name(busy: bool, terms: bytes, indexes: bytes, *roles: int) -> int:
    """Terms and indexes each hold two runs of ranks, with one rank for each node in a run."""
    nodes = len(roles)
    cluster = zip(roles, terms, terms[nodes:], indexes, indexes[nodes:], strict=False)
    return hash((busy, *sorted(cluster)))


def trace_shapes(events: list[Event], nodes: int) -> Visits:
    """Each run of a few consecutive changes: which kind, and whether on one node or several."""
    known = dict.fromkeys(range(1, nodes + 1), (0, 0))
    visits: Visits = {}
    window: tuple[tuple[int, ...], ...] = ()
    previous = 0
    for event in events:
        if event[0] == STATE:
            _, op, node, role, term, _, commit, log, _, _ = event
            old_term, old_commit = known[node]
            change = (node == previous, ROLES[role], term != old_term, commit != old_commit)
            window = (*window[1 - _WINDOW :], (*change, log is None))
            visits.setdefault(hash(window), op)
            known[node], previous = (term, commit), node
    return visits


GUIDES: dict[str, Guide] = {
    "near-miss": near_misses,
    "state": abstract_states,
    "trace": trace_shapes,
    # It steers nothing, but is still measured, so that campaigns can be compared.
    "none": abstract_states,
}
