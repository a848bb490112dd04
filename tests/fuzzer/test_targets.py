import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.events.fuzz import Settings
from labproof_fuzzer.conformance import check_target
from labproof_fuzzer.episode import run_episode
from labproof_fuzzer.protocol import ALL, AMOUNTS, FEATURES, LEADER, OPERATIONS
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.etcd import build_etcd
from labproof_fuzzer.targets.process import Target
from tests.fuzzer.helpers import elect, run, unruly

CRASH = Schedule(3, {}, [("crash", 2)])
ROUND_TRIP = [("deliver", 1, 2, ALL), ("deliver", 2, 1, ALL)]


def states(outcome, node):
    return [event[3:7] for event in outcome.events if event[0] == "state" and event[2] == node]


def received(outcome):
    return [event[3] for event in outcome.events if event[0] == "receive"]


def test_a_write_is_committed_and_acknowledged(target):
    outcome = run(target, [*elect(target), ("request", LEADER), ("tick", 1, 1), *ROUND_TRIP * 2])
    role, _, vote, _ = states(outcome, 1)[-1]
    assert (role, vote) == ("leader", 1)
    assert [event[2:] for event in outcome.events if event[0] == "ack"] == [[1, 1]]
    assert not outcome.violations


def test_a_restart_keeps_the_term_and_the_vote(target):
    outcome = run(target, [*elect(target), ("crash", 2), ("restart", 2)])
    term = states(outcome, 1)[-1][1]
    assert [s[:3] for s in states(outcome, 2)[-2:]] == [["down", term, 1], ["follower", term, 1]]


def test_operations_that_do_not_apply_do_nothing(target):
    idle = [("restart", 1), ("crash", 2), ("tick", 2, ALL), ("request", 2), ("request", LEADER)]
    idle += [("deliver", 1, 2, ALL), ("deliver", 1, 1, 1), ("drop", 3, 1, 4)]
    assert run(target, [("crash", 2), *idle]).events == run(target, [("crash", 2)]).events


def test_the_integer_sets_the_election_timeout(target):
    shortest = target.description.election_ticks
    for integer, ticks in ((0, shortest), (ALL, 2 * shortest - 1)):
        ops = [("integer", 1, integer), ("crash", 1), ("restart", 1), ("tick", 1, ticks - 1)]
        assert states(run(target, ops), 1)[-1][0] == "follower"
        assert states(run(target, [*ops, ("tick", 1, 1)]), 1)[-1][0] == "candidate"


def test_the_calm_revives_a_cluster_that_is_down(target):
    outcome = run(target, [("crash", node) for node in (1, 2, 3)], calm=6)
    assert not outcome.violations
    assert all(states(outcome, node)[-1][3] > 3 for node in (1, 2, 3))


@pytest.mark.parametrize(
    ("fault", "arrivals"), [("drop", [3]), ("duplicate", [1, 3, 1]), ("reorder", [3, 1])]
)
def test_link_faults_act_on_the_oldest_messages(etcd, fault, arrivals):
    ops = [("tick", 1, 20), (fault, 1, 2, 1), ("deliver", 1, 2, ALL)]
    assert received(run(etcd, ops)) == arrivals


def test_a_tcp_connection_loses_everything_or_nothing(pysyncobj):
    assert pysyncobj.description.faults == {"drop", "crash"}
    assert len(received(run(pysyncobj, [("tick", 1, 10), *ROUND_TRIP[:1]]))) == 2
    broken = run(pysyncobj, [("tick", 1, 10), ("drop", 2, 1, 1), *ROUND_TRIP])
    assert received(broken) == []
    assert [event[2] for event in broken.events if event[0] == "lose"] == [2, 2]


def test_etcds_boolean_loses_the_commit_index_that_was_not_synced(etcd):
    def commit_after_crash(boolean):
        ops = [*elect(etcd), ("boolean", 1, boolean), ("crash", 1), ("restart", 1)]
        return states(run(etcd, ops), 1)[-1][3]

    assert (commit_after_crash(0), commit_after_crash(1)) == (1, 0)


def any_op(kind):
    node, amount = st.integers(1, 3), st.integers(0, ALL)
    arguments = (amount if name in AMOUNTS else node for name in kind.arguments)
    return st.tuples(st.just(kind), *arguments)


CORE = [kind for kind in OPERATIONS.values() if kind.needs not in FEATURES]


@settings(max_examples=40)
@given(st.lists(st.one_of(*map(any_op, CORE)), max_size=40))
def test_etcd_survives_any_list_of_operations_and_then_makes_progress(etcd, ops):
    schedule = Schedule(3, etcd.description.defaults(), ops, calm=6)
    assert not run_episode(etcd, schedule).violations


@pytest.mark.parametrize(
    "name", ["etcd", pytest.param("etcd-raft", marks=pytest.mark.new_go), "libraft", "pysyncobj"]
)
def test_the_shipped_targets_are_deterministic(name):
    conformance = check_target(
        installed_command(name), Settings(target=name, episodes=32, timeout=60)
    )
    assert (conformance.identical, conformance.problems, conformance.unseen) == (32, [], [])


def test_a_target_that_varies_is_caught():
    conformance = check_target(unruly("vary"), Settings(target="any", episodes=10, timeout=60))
    assert conformance.identical < 10
    assert "the next time" in conformance.problems[0]


@pytest.mark.parametrize(
    ("habit", "timeout", "cause", "words"),
    [("hang", 0.2, "hang", "within 0.2 s"), ("die", 60, "death", "status 1\nthe disk is on fire")],
)
def test_a_lost_target_is_a_violation_and_is_started_again(habit, timeout, cause, words):
    with Target(unruly(habit), timeout) as target:
        for _ in range(2):
            assert words in run_episode(target, CRASH).violations[cause].summary


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (unruly("chatty"), "its first line, 'hello', is no description"),
        (unruly("future"), "speaks protocol 3, and this labproof speaks 1 to 2"),
        (["./no-such-adapter"], "cannot be run: No such file"),
        (["true"], "did not describe itself: it exited with status 0"),
    ],
)
def test_a_program_that_is_no_target_is_explained(command, words):
    with pytest.raises(InputError, match=words):
        Target(command)


@pytest.mark.parametrize(
    ("variable", "lack"), [("PATH", "Go"), ("LABPROOF_GOPATH", "etcd's source")]
)
def test_without_go_or_etcd_the_message_says_what_to_install(monkeypatch, tmp_path, variable, lack):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(InputError, match=f"needs {lack}.*install golang-go golang-etcd-server-dev"):
        build_etcd()


def test_a_targets_own_error_is_not_blamed_on_its_library():
    with Target(unruly("err"), 60) as target, pytest.raises(InputError, match=r"not its lib.*slip"):
        run_episode(target, CRASH)


def faulty_pysyncobj(method):
    program = (
        "import os, labproof_fuzzer.targets.pysyncobj as p\n"
        f"class Faulty(p.PySyncObjCluster):\n    {method}\nFaulty.serve()"
    )
    return Target([sys.executable, "-c", program], 60)


def test_a_python_target_tells_its_own_exceptions_from_the_librarys():
    own = faulty_pysyncobj("def stop(self, node): {}[node]")
    with own, pytest.raises(InputError, match=r"not its library: KeyError: 2\n.* in stop"):
        run(own, CRASH.ops)
    with faulty_pysyncobj("def stop(self, node): self._objects[1].setCodeVersion(9)") as target:
        [panic] = run(target, CRASH.ops).violations.values()
    assert re.match(r"n2 panicked: Exception: wrong version.*\n  syncobj.py:\d+ in ", panic.summary)


def test_a_python_target_that_aborts_leaves_its_events():
    with faulty_pysyncobj("def stop(self, node): os._exit(1)") as target:
        outcome = run(target, [*elect(target), ("crash", 2)])
    assert (list(outcome.violations), states(outcome, 1)[-1][0]) == (["death"], "leader")


def test_followers_that_apply_nothing_are_caught():
    idle = (
        "def start(self, node): super().start(node); "
        "node == 1 or setattr(self._objects[node], '_SyncObj__doApplyCommand', id)"
    )
    with faulty_pysyncobj(idle) as target:
        outcome = run(target, [*elect(target), ("request", 1), *[("tick", 1, 1), *ROUND_TRIP] * 2])
    assert list(outcome.violations) == ["state-machine-safety.applied"]


def test_check_target_reports_panics():
    conformance = check_target(unruly("markup"), Settings(target="any", episodes=10, timeout=60))
    [(text, count)] = conformance.panics.items()
    assert text.startswith("n1 panicked: <script>")
    assert 0 < count <= 10
