"""What counts as having been somewhere new.

A guide names the places that an episode visited, each with the operation that got there. The
names are hashes of integers alone, which are the same in every process.
"""

from collections.abc import Callable
from functools import lru_cache

from labproof_fuzzer.protocol import Event

Visits = dict[int, int]
Guide = Callable[[list[Event], int], Visits]

_ROLES = {"down": 0, "follower": 1, "pre-candidate": 2, "candidate": 3, "leader": 4}
_WINDOW = 4


def abstract_states(events: list[Event], nodes: int) -> Visits:
    """The cluster after each operation that changed it, with the detail that Raft's rules read.

    Those rules only ever compare terms and indexes, so each is replaced by its rank. The nodes
    are sorted, so that renaming them changes nothing.
    """
    cluster = [(0, 0, 0, 0, 0)] * nodes
    visits: Visits = {}
    changed_in = in_flight = 0
    for event in events:
        if event[0] != "state":
            continue
        if event[1] != changed_in:
            visits.setdefault(_abstract(in_flight > nodes, *cluster), changed_in)
        _, changed_in, node, role, term, _, commit, log, in_flight = event
        if log is None:
            _, _, last_term, length, _ = cluster[node - 1]
        else:
            last_term, length = log[-1][0] if log else 0, len(log)
        cluster[node - 1] = (_ROLES[role], term, last_term, length, commit)
    visits.setdefault(_abstract(in_flight > nodes, *cluster), changed_in)
    return visits


@lru_cache(maxsize=2**16)  # A mutant retraces much of its parent.
def _abstract(busy: bool, *cluster: tuple[int, int, int, int, int]) -> int:
    _, terms, last_terms, lengths, commits = zip(*cluster, strict=True)
    term_rank = sorted({*terms, *last_terms}).index
    index_rank = sorted({*lengths, *commits}).index
    ranked = [
        (role, term_rank(term), term_rank(last_term), index_rank(length), index_rank(commit))
        for role, term, last_term, length, commit in cluster
    ]
    ranked.sort()
    return hash((busy, *ranked))


def trace_shapes(events: list[Event], nodes: int) -> Visits:
    """Each run of a few consecutive changes: which kind, and whether on one node or several."""
    known = dict.fromkeys(range(1, nodes + 1), (0, 0))
    visits: Visits = {}
    window: tuple[tuple[int, ...], ...] = ()
    previous = 0
    for event in events:
        if event[0] == "state":
            _, op, node, role, term, _, commit, log, _ = event
            old_term, old_commit = known[node]
            change = (node == previous, _ROLES[role], term != old_term, commit != old_commit)
            window = (*window[1 - _WINDOW :], (*change, log is None))
            visits.setdefault(hash(window), op)
            known[node], previous = (term, commit), node
    return visits


GUIDES: dict[str, Guide] = {
    "state": abstract_states,
    "trace": trace_shapes,
    # It steers nothing, but is still measured, so that campaigns can be compared.
    "none": abstract_states,
}
