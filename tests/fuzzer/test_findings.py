from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof_fuzzer.episode import run_episode
from labproof_fuzzer.findings.loops import find_loops
from labproof_fuzzer.findings.report import investigate
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.replay import replay
from labproof_fuzzer.schedule import Schedule
from labproof_fuzzer.targets.process import Target
from tests.fuzzer.helpers import buggy_etcd, first_failure, unruly

NOISY_CRASH = Schedule(3, {}, [("tick", 1, 3), ("crash", 2), ("restart", 2), ("tick", 3, 1)])


@pytest.fixture(scope="module")
def forgetful():
    with Target(buggy_etcd("vote not persisted"), timeout=60) as target:
        yield target


@pytest.fixture(scope="module")
def report(forgetful):
    return investigate(forgetful, "etcd", *first_failure(forgetful, "single-vote"))


def test_a_finding_is_shrunk_until_every_operation_is_needed(forgetful, report):
    schedule = Trace.model_validate_json(report.trace).schedule
    assert "single-vote" in run_episode(forgetful, schedule).violations
    assert len(schedule.ops) == report.operations <= 15
    for at in range(len(schedule.ops)):
        shorter = schedule._replace(ops=schedule.ops[:at] + schedule.ops[at + 1 :])
        assert "single-vote" not in run_episode(forgetful, shorter).violations


def test_the_account_shows_the_cause_and_the_breach(report):
    assert report.account.startswith(f"# single-vote: {report.summary}\n")
    timeline = (
        "restarts from its disk",
        "forgotten its vote",
        "MsgVote term=",
        "Violation: single-vote",
    )
    places = [report.account.index(words) for words in timeline]
    assert places == sorted(places)


def test_the_diagram_has_an_arrow_for_each_message(report):
    shapes = ElementTree.fromstring(report.diagram).iter()
    assert (
        sum("marker-end" in shape.attrib for shape in shapes) == report.account.count(": Msg") > 0
    )


def test_the_same_trace_is_harmless_to_the_sound_library(etcd, report):
    assert replay(etcd, Trace.model_validate_json(report.trace)).report is None


def test_a_replay_leaves_out_what_the_target_does_not_claim_to_survive(pysyncobj):
    ops = [("tick", 1, 5), ("duplicate", 1, 2, 1)]
    trace = Trace(target="etcd", nodes=3, config={"PreVote": True}, ops=ops)
    replayed = replay(pysyncobj, trace)
    assert replayed.outcome.ops == ops[:1]
    assert [note.split()[-1] for note in replayed.omissions] == ["PreVote", "duplicate"]


@pytest.mark.parametrize(
    ("bug", "invariant"),
    [("unclamped heartbeat commit", "panic"), ("lost probe never resent", "progress")],
)
def test_panics_and_stalls_are_found_and_told(bug, invariant):
    with Target(buggy_etcd(bug), timeout=60) as target:
        target.description = target.description.model_copy(update={"features": frozenset()})
        schedule, cause = first_failure(target, invariant)
        found = investigate(target, "etcd", schedule, cause)
    assert found.invariant == invariant
    assert found.operations < len(schedule.ops) / 2
    assert f"Violation: {invariant}" in found.account
    assert found.account.count("\n") < 400
    assert {"panic": " in commitTo\n", "progress": " times over;"}[invariant] in found.account


@given(st.lists(st.integers(0, 2), max_size=5), st.integers(0, 40), st.lists(st.integers(0, 2)))
def test_a_loop_is_a_true_repeat_and_a_long_one_is_found(body, times, rest):
    items = body * times + rest
    loops = list(find_loops(items))
    for start, length, repeats in loops:
        assert items[start : start + length * repeats] == items[start : start + length] * repeats
    assert loops or not body or times < 20


def test_shrinking_stops_at_its_deadline_and_says_so(forgetful):
    schedule, cause = first_failure(forgetful, "single-vote")
    hasty = investigate(forgetful, "etcd", schedule, cause, seconds=0)
    assert (hasty.cause, hasty.shrunk) == (cause, False)
    finished = replay(forgetful, Trace.model_validate_json(hasty.trace), shrink=True).report
    assert finished.operations <= 15 < hasty.operations


def test_an_abort_keeps_the_events_so_far():
    with Target(unruly("abort"), timeout=60) as target:
        found = replay(target, Trace(target="any", nodes=3, ops=NOISY_CRASH.ops)).report
    assert found.cause == "death"
    assert "| n1 | leader | 7 |" in found.account


def test_a_death_is_shrunk_and_keeps_the_last_words():
    with Target(unruly("die"), timeout=60) as target:
        found = investigate(target, "any", NOISY_CRASH, "death")
    assert Trace.model_validate_json(found.trace).ops == [("crash", 2)]
    assert "the disk is on fire" in found.account
    assert "n2 crashes" in found.account


def test_an_alarm_that_does_not_come_back_is_not_reported():
    with Target(unruly("flake"), timeout=60) as target:
        [cause] = run_episode(target, NOISY_CRASH).violations
        assert investigate(target, "any", NOISY_CRASH, cause) is None


def test_a_targets_words_cannot_break_the_diagram():
    with Target(unruly("markup"), timeout=60) as target:
        found = replay(target, Trace(target="any", nodes=3, ops=NOISY_CRASH.ops)).report
    picture = ElementTree.fromstring(found.diagram)
    assert "<script>" in "".join(picture.itertext())
    assert not any(shape.tag.endswith("script") for shape in picture.iter())
