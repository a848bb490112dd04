"""Each feature does on each real library what the protocol says."""

from typing import get_args

import pytest

from bench.fuzz_bugs import BUGS, Bug
from labproof.errors import InputError
from labproof.events.fuzz import Ingredient, Settings
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.protocol import OPERATIONS
from labproof_fuzzer.targets.process import Target
from tests.fuzzer.helpers import elect, first_failure, round_trips, run

ETCD_RAFT = pytest.param("etcd_raft", marks=pytest.mark.new_go)


def on(*names):
    return pytest.mark.parametrize("target", names, indirect=True)


def beats(*peers, times=3):
    return [("tick", 1, 1), *round_trips(1, *peers, times=2)] * times


def led(target):
    return [*elect(target, 2, 3), ("request", 1), *beats(2, 3)]


def last(outcome, kind, node):
    assert outcome.violations == {}
    return next((e[3:] for e in reversed(outcome.events) if e[0] == kind and e[2] == node), None)


def test_a_request_can_name_just_what_some_operation_needs():
    assert set(get_args(Ingredient)) == {kind.needs for kind in OPERATIONS.values()} - {None}


def test_a_follower_that_fell_behind_catches_up_from_a_snapshot_and_keeps_it(target):
    write = [("request", 1), *beats(2, times=1)]
    ops = [*elect(target), *write * 3, ("snapshot", 1, 0), *write, ("drop", 1, 3, 99)]
    ops += [*beats(2, 3, times=5), ("crash", 3), ("restart", 3), *beats(2, 3)]
    outcome = run(target, ops)
    assert last(outcome, "state", 3)[-1] >= 3
    assert last(outcome, "applied", 3)[1] == [1, 2, 3, 4]


def test_a_member_is_removed_and_added_again(target):
    removal = [*led(target), ("remove", 0, 3), *beats(2, 3)]
    assert sorted(last(run(target, removal), "members", 2)[0]) == [1, 2]
    outcome = run(target, [*removal, ("request", 1), ("add", 0, 3), *beats(2, 3, times=6)])
    assert sorted(last(outcome, "members", 2)[0]) == [1, 2, 3]
    assert last(outcome, "applied", 3)[1] == [1, 2]


@on("etcd", ETCD_RAFT, "libraft")
def test_a_learner_gets_the_log_and_its_copy_commits_nothing(target):
    ops = [*led(target), ("learner", 0, 3), *beats(2, 3), ("request", 1), *beats(3, times=1)]
    outcome = run(target, ops)
    assert last(outcome, "members", 1) == [[1, 2], [], [3]]
    assert last(outcome, "ack", 1) == [1]
    assert last(run(target, [*ops, *beats(2, 3)]), "applied", 3)[1] == [1, 2]


@on("etcd", ETCD_RAFT)
def test_an_explicit_joint_change_lasts_until_it_is_left(target):
    ops = [*led(target), ("boolean", 1, 1), ("joint", 0, 2, 3), *beats(2, 3)]
    assert last(run(target, ops), "members", 2) == [[1, 2], [1, 2, 3], []]
    assert last(run(target, [*ops, ("leave", 0), *beats(2)]), "members", 2) == [[1, 2], [], []]


def test_leadership_is_transferred(target):
    ops = [*led(target), ("transfer", 1, 2), *round_trips(1, 2), ("tick", 2, 1)]
    ops += round_trips(2, 3)
    assert last(run(target, ops), "state", 2)[0] == "leader"


@on("etcd", ETCD_RAFT, "libraft")
def test_a_read_waits_for_a_majority_and_returns_the_writes(target):
    ops = [*led(target), ("read", 1)]
    assert last(run(target, ops), "answer", 1) is None
    assert last(run(target, [*ops, *beats(2)]), "answer", 1) == [len(ops), [1]]


def test_a_library_that_never_answers_a_read_makes_no_progress(etcd):
    assert run(etcd, [("read", 1)], calm=2).violations == {}
    deaf = Bug("rawnode.go", r"_ = rn.raft.Step\(pb.Message{Type: pb.MsgReadIndex.*", "").command()
    with Target(deaf, timeout=60) as target:
        assert list(run(target, [("read", 1)], calm=2).violations) == ["progress.read"]
    assert "read" in check_target(deaf, Settings(target="any", episodes=10, timeout=60)).unseen


def test_a_checkout_that_the_adapter_cannot_drive_is_not_said_to_panic():
    renamed = Bug("raft.go", "randomizedElectionTimeout", "timeout").command()
    with Target(renamed, 60) as target, pytest.raises(InputError, match="not its library"):
        run(target, [])


@on(ETCD_RAFT, "libraft")
def test_a_stalled_disk_holds_up_a_commit_and_a_crash_loses_its_writes(target):
    def after(*ops):
        stalled = [*led(target), ("stall", 2), ("request", 1), *beats(2, times=1), *ops]
        return run(target, stalled, AsyncStorageWrites=True)

    assert last(after(), "ack", 1) == [1]
    for completion in (("sync", 2, 9), ("resume", 2)):
        assert last(after(completion, *beats(2)), "ack", 1) == [2]
    assert last(after(("crash", 2), ("restart", 2)), "state", 2)[4][-1][1] == 1


def test_libraft_commits_an_old_entry_by_counting(libraft):
    assert first_failure(libraft, "valid-commit.old-term", episodes=100)


@pytest.mark.new_go
@pytest.mark.parametrize(
    ("bug", "cause"),
    [
        ("append acknowledged before it is stored", "valid-commit.minority"),
        ("vote sent before it is stored", "election-safety.minority"),
    ],
)
def test_a_checkout_of_the_module_that_answers_before_its_disk_is_caught(bug, cause):
    with Target(BUGS[bug].command(), timeout=60) as target:
        assert "(checkout " in target.description.library
        assert first_failure(target, cause)
