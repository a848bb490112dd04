import pytest

from labproof_fuzzer.referee import Referee

A, B, C = [1, 1], [2, 2], [3, 3]


def state(node, role, term, log=None, commit=0, vote=0, offset=0, op=1):
    return ["state", op, node, role, term, vote, commit, log, 0, offset]


def event(kind, node, *values, op=1):
    return [kind, op, node, *values]


def referee_of(*events):
    referee = Referee(3)
    referee.follow(events)
    return referee


COMMITTED = [state(3, "follower", 1, [A]), state(1, "leader", 1, [A], commit=1)]
"""n1 has committed A, which n2 lacks."""
VOTED = [state(1, "candidate", 1, vote=1), state(2, "follower", 1, vote=1)]

BROKEN = {
    "two leaders, one after the other": (
        [state(1, "leader", 1), state(1, "down", 1), state(2, "leader", 1)],
        "election-safety",
    ),
    "a leader with its own vote alone": (
        [state(1, "leader", 1, vote=1)],
        "election-safety.minority",
    ),
    "a leader by a vote that is not stored": (
        [
            state(2, "follower", 0),
            event("disk", 2, [0, 0, 0]),
            *VOTED,
            state(1, "leader", 1, vote=1),
        ],
        "election-safety.minority",
    ),
    "a leader of only the new half of a joint change": (
        [event("members", 1, [1, 2], [1, 3], [], op=0), *VOTED, state(1, "leader", 1, vote=1)],
        "election-safety.minority",
    ),
    "two votes in one term": (
        [
            *VOTED,
            state(2, "down", 1, vote=1),
            state(2, "follower", 1),
            state(2, "follower", 1, vote=3),
        ],
        "single-vote",
    ),
    "a leader that truncates its own log": (
        [state(1, "leader", 1, [A]), state(1, "leader", 1, [])],
        "leader-append-only",
    ),
    "two writes under one index and term": (
        [state(1, "follower", 1, [A]), state(2, "follower", 1, [[1, 9]])],
        "log-matching",
    ),
    "one entry after different pasts": (
        [state(1, "follower", 3, [A, C]), state(2, "follower", 3, [B, C])],
        "log-matching",
    ),
    "a leader without a committed entry": (
        [*COMMITTED, state(2, "leader", 2, [B])],
        "leader-completeness",
    ),
    "a commit behind the new leader's back": (
        [COMMITTED[0], state(2, "leader", 2, [B]), COMMITTED[1]],
        "leader-completeness",
    ),
    "a commit index beyond the log": (
        [*COMMITTED, state(2, "follower", 1, commit=1)],
        "valid-commit.beyond-log",
    ),
    "a commit on a minority": (COMMITTED[1:], "valid-commit.minority"),
    "a commit on a copy that is not stored": (
        [COMMITTED[0], event("disk", 3, [1, 0, 0]), COMMITTED[1]],
        "valid-commit.minority",
    ),
    "a commit on a learner's copy": (
        [event("members", 1, [1, 2], [], [3], op=0), *COMMITTED],
        "valid-commit.minority",
    ),
    "an old entry committed by counting": (
        [COMMITTED[0], state(1, "leader", 3, [A], commit=1)],
        "valid-commit.old-term",
    ),
    "a snapshot of what is not committed": (
        [state(2, "follower", 1, [], offset=1)],
        "valid-commit.snapshot",
    ),
    "a committed entry lost in a restart": (
        [*COMMITTED, state(3, "down", 1), state(3, "follower", 1, [])],
        "durable-commit",
    ),
    "a restart that loses two committed entries, of which a majority still has the first": (
        [
            state(2, "follower", 1, [A]),
            state(3, "follower", 2, [A, B]),
            state(1, "leader", 2, [A, B], commit=2),
            state(3, "down", 2),
            state(3, "follower", 2, []),
        ],
        "durable-commit",
    ),
    "two commits at one index": (
        [*COMMITTED, state(2, "follower", 2, [B], commit=1)],
        "state-machine-safety",
    ),
    "a state machine that skips a write": (
        [*COMMITTED, event("applied", 1, 1, [])],
        "state-machine-safety.applied",
    ),
    "a state machine ahead of the commit": (
        [COMMITTED[0], event("applied", 3, 1, [1])],
        "state-machine-safety.uncommitted",
    ),
    "a state machine that goes back": (
        [*COMMITTED, event("applied", 1, 1, [1]), event("applied", 1, 0, [])],
        "state-machine-safety.rewound",
    ),
    "other members after the same log": (
        [
            *COMMITTED,
            event("applied", 1, 1, [1]),
            event("members", 3, [1, 3], [], []),
            event("applied", 3, 1, [1]),
        ],
        "membership",
    ),
    "an acknowledged write committed over": (
        [*COMMITTED, event("ack", 1, 1), state(2, "follower", 2, [B], commit=1)],
        "state-machine-safety acknowledged-write",
    ),
    "an acknowledgement before the commit": (
        [state(1, "leader", 1, [A]), event("ack", 1, 1)],
        "acknowledged-write.uncommitted",
    ),
    "a read that misses an acknowledged write": (
        [*COMMITTED, event("ack", 1, 1), event("answer", 2, 2, [], op=3)],
        "linearizable-read",
    ),
    "a read that misses what an earlier read saw": (
        [*COMMITTED, event("answer", 1, 1, [1]), event("answer", 2, 2, [], op=3)],
        "linearizable-read",
    ),
    "a read of what is not committed": (
        [COMMITTED[0], event("answer", 3, 1, [1])],
        "linearizable-read.uncommitted",
    ),
    "a term that falls": ([state(1, "follower", 2), state(1, "follower", 1)], "monotonic-term"),
    "a term that is forgotten": (
        [state(1, "follower", 2), state(1, "down", 2), state(1, "follower", 0)],
        "monotonic-term.restart",
    ),
    "a term that was led and never stored": (
        [
            state(1, "leader", 1),
            event("disk", 1, [0, 0, 0]),
            state(1, "down", 1),
            state(1, "follower", 0),
        ],
        "monotonic-term.leader",
    ),
    "a commit index that falls": ([*COMMITTED, state(1, "leader", 1)], "monotonic-commit"),
    "a committed entry that is removed": (
        [*COMMITTED, state(1, "follower", 1, [], commit=1)],
        "monotonic-commit",
    ),
}
SOUND = {
    "a commit index that is not kept on disk": [
        *COMMITTED,
        state(1, "down", 1, commit=1),
        state(1, "follower", 1, commit=0),
    ],
    "an uncommitted entry that is replaced": [
        state(1, "leader", 1, [A]),
        state(3, "follower", 2, [B]),
        state(2, "leader", 2, [B], commit=1),
        state(1, "follower", 2, [B], commit=1),
    ],
    "late votes that elect a leader of an old term": [
        state(3, "follower", 2, [B]),
        state(2, "leader", 2, [B], commit=1),
        state(1, "leader", 1, [A]),
    ],
    "an old entry that every node holds": [
        *(state(node, "follower", 1, [A]) for node in (2, 3)),
        state(1, "leader", 3, [A], commit=1),
    ],
    "a term and a vote lost before they were stored": [
        state(2, "follower", 0),
        event("disk", 2, [0, 0, 0]),
        *VOTED,
        state(2, "down", 1, vote=1),
        state(2, "follower", 0),
        state(2, "follower", 1, vote=3),
    ],
    "a log that starts at a snapshot": [
        *COMMITTED,
        state(1, "leader", 1, [[1, 2]], commit=1, offset=1),
        state(2, "follower", 1, [[1, 2]], commit=1, offset=1),
        state(1, "leader", 1, commit=2, offset=1),
        event("applied", 1, 2, [1, 2]),
    ],
    "the only voter commits alone": [event("members", 1, [1], [], [2, 3], op=0), COMMITTED[1]],
    "a read that began before the write was acknowledged": [
        *COMMITTED,
        event("ack", 1, 1, op=3),
        event("answer", 2, 2, [], op=4),
    ],
}


@pytest.mark.parametrize(("events", "expected"), BROKEN.values(), ids=BROKEN)
def test_each_broken_promise_is_named(events, expected):
    assert list(referee_of(*events).violations) == expected.split()


@pytest.mark.parametrize("events", SOUND.values(), ids=SOUND)
def test_what_raft_allows_raises_no_alarm(events):
    assert referee_of(*events).violations == {}


def stuck(first_calm_write, *further):
    """All have A and B, and n1 has committed only A."""
    logs = (state(node, "follower", 2, [A, B]) for node in (1, 2, 3))
    commits = (state(node, "follower", 2, commit=min(node, 2)) for node in (1, 2, 3))
    referee = referee_of(*logs, *commits, *further)
    referee.judge_progress(9, first_calm_write)
    return [violation.summary for violation in referee.violations.values()]


def test_progress_needs_a_new_write_committed_and_applied_on_every_member():
    assert stuck(1) == []
    assert stuck(2) == ["faults stopped, but n1 committed no new write"]
    assert stuck(1, event("applied", 3, 0, [])) == ["faults stopped, but n3 applied no new write"]
    assert stuck(2, event("members", 2, [2, 3], [], [])) == []
    assert len(stuck(2, event("members", 2, [2, 3], [], [1]))) == 1
