import pytest

from labproof_fuzzer.invariants import Referee

A, B, C = [1, 1], [2, 2], [3, 3]


def state(node, role, term, log=None, commit=0):
    return ["state", 1, node, role, term, 0, commit, log, 0]


def ack(node, write):
    return ["ack", 1, node, write]


def causes(*events):
    referee = Referee(3)
    referee.follow(events)
    return list(referee.violations)


BROKEN = {
    "two leaders, one after the other": (
        [state(1, "leader", 1), state(1, "down", 1), state(2, "leader", 1)],
        ["election-safety"],
    ),
    "two writes under one index and term": (
        [state(1, "follower", 1, [A]), state(2, "follower", 1, [[1, 9]])],
        ["log-matching"],
    ),
    "one entry after different pasts": (
        [state(1, "follower", 3, [A, C]), state(2, "follower", 3, [B, C])],
        ["log-matching"],
    ),
    "a leader without a committed entry": (
        [state(1, "leader", 1, [A], commit=1), state(2, "leader", 2, [B])],
        ["leader-completeness"],
    ),
    "a commit behind the new leader's back": (
        [state(1, "leader", 1, [A]), state(2, "leader", 2, [B]), state(1, "leader", 1, commit=1)],
        ["leader-completeness"],
    ),
    "two commits at one index": (
        [state(1, "follower", 1, [A], commit=1), state(2, "follower", 2, [B], commit=1)],
        ["state-machine-safety"],
    ),
    "an acknowledged write committed over": (
        [state(1, "leader", 1, [A], commit=1), ack(1, 1), state(2, "follower", 2, [B], commit=1)],
        ["state-machine-safety", "acknowledged-write"],
    ),
    "an acknowledgement before the commit": (
        [state(1, "leader", 1, [A]), ack(1, 1)],
        ["acknowledged-write.uncommitted"],
    ),
    "a term that falls": ([state(1, "follower", 2), state(1, "follower", 1)], ["monotonic-term"]),
    "a term that is forgotten": (
        [state(1, "follower", 2), state(1, "down", 2), state(1, "follower", 0)],
        ["monotonic-term.restart"],
    ),
    "a commit index that falls": (
        [state(1, "follower", 1, [A], commit=1), state(1, "follower", 1, commit=0)],
        ["monotonic-commit"],
    ),
    "a committed entry that is removed": (
        [state(1, "follower", 1, [A], commit=1), state(1, "follower", 1, [], commit=1)],
        ["monotonic-commit"],
    ),
}
SOUND = {
    "a commit index that is not kept on disk": [
        state(1, "follower", 1, [A], commit=1),
        state(1, "down", 1, commit=1),
        state(1, "follower", 1, commit=0),
    ],
    "an uncommitted entry that is replaced": [
        state(1, "leader", 1, [A]),
        state(2, "leader", 2, [B], commit=1),
        state(1, "follower", 2, [B], commit=1),
    ],
    "late votes that elect a leader of an old term": [
        state(2, "leader", 2, [B], commit=1),
        state(1, "leader", 1, [A]),
    ],
}


@pytest.mark.parametrize(("events", "expected"), BROKEN.values(), ids=BROKEN)
def test_each_broken_promise_is_named(events, expected):
    assert causes(*events) == expected


@pytest.mark.parametrize("events", SOUND.values(), ids=SOUND)
def test_what_raft_allows_raises_no_alarm(events):
    assert causes(*events) == []


def test_progress_needs_a_new_write_on_every_node():
    referee = Referee(3)
    referee.follow(state(node, "follower", 2, [A, B], min(node, 2)) for node in (1, 2, 3))
    referee.judge_progress(9, first_calm_write=1)
    assert not referee.violations
    referee.judge_progress(9, first_calm_write=2)
    assert "but n1 committed no" in referee.violations["progress"].summary
