from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from labproof.events.gate import Phase, Stop
from labproof.gates import Coverage
from labproof_gate.decide import CHECKS_AT_ONCE, TRANSITIONS, decide
from labproof_gate.state import (
    Ended,
    Expired,
    Gate,
    Leased,
    LeaseLost,
    Queued,
    Scoped,
    Settled,
    Stopped,
)
from labproof_gate.tasks import GateTask, ReviewTask

CANCEL = Stopped(Stop(cause="cancelled", reason="cancelled"), at=5)
EVERYTHING = ("apply", "check-1", "check-2", "plan-1", "plan-2", "restore", "campaign")
ON_TWINS = ("build-base", "probe-base", "build-head", "probe-head", "plan-head")
LABS = {"base": "base-twin", "head": "twin"}
GRANTED = Leased(1, at=1)
TASKS = TypeAdapter(GateTask)


def new_gate(**fields):
    review = ReviewTask(id="review", name="net", status="running")
    times = {"requested_at": 0, "deadline": 60_000, "timeout": 60}
    return Gate(gate_id="g", title="labproof", tasks=(review,), **times, **fields)


def task_named(name):
    kind, _, side = name.partition("-")
    on_lab = {"plan": "0" * 64, "flows": "1" * 64, "lab": LABS.get(side, "landscape")}
    work = {"campaign": {"target": "etcd"}} if kind == "campaign" else on_lab
    return TASKS.validate_python({"id": name, "kind": kind, "name": name, **work})


def scoped(names=EVERYTHING, wanted=("dut-1",), **fields):
    tasks = tuple(map(task_named, names))
    return Scoped(tasks, wanted=wanted, at=1, **fields)


def ended(name, verdict="PASS"):
    return Ended(name, verdict, "because", "2" * 64, at=2)


def settled(name, verdict="PASS", newer=None, number=1):
    return Settled(name, verdict, "a person said so", f"{number:064}", "d" * 64, newer, at=9)


def after(*events, gate=None):
    gate = gate or new_gate()
    for event in events:
        gate = decide(gate, event)
    return gate


def running(gate):
    return [task.id for task in gate.tasks_with("running")]


def skipped(gate):
    return [task.id for task in gate.tasks_with("skipped")]


APPLYING = after(ended("review"), scoped(), GRANTED)
PLANNING = after(ended("apply"), ended("check-1"), ended("check-2"), gate=APPLYING)


def test_every_phase_has_a_row():
    assert tuple(TRANSITIONS) == Phase.__args__


def test_a_sound_change_goes_through_every_phase_in_order():
    gate, seen = new_gate(), []
    events = [ended("review"), scoped(), Queued(("someone",), at=1), GRANTED]
    for event in [*events, *map(ended, EVERYTHING)]:
        gate = decide(gate, event)
        seen.append((gate.phase, running(gate), gate.needs_lease))
    assert seen == [
        ("scoping", [], False),
        ("queued", [], True),
        ("queued", [], True),
        ("applying", ["apply"], True),
        ("testing", ["check-1", "check-2"], True),
        ("testing", ["check-2"], True),
        ("testing", ["plan-1"], True),
        ("testing", ["plan-2"], True),
        ("restoring", ["restore"], True),
        ("fuzzing", ["campaign"], False),
        ("decided", [], False),
    ]
    assert gate.verdict == "PASS"
    assert gate.reason == "the review, 2 checks, 2 plans and 1 campaign passed"


def test_a_failed_review_decides_at_once():
    gate = after(ended("review", "FAIL"), scoped(), GRANTED)
    assert (gate.verdict, len(gate.tasks)) == ("FAIL", 1)


def test_a_failed_apply_skips_the_tests_but_not_the_restore():
    gate = after(ended("apply", "FAIL"), gate=APPLYING)
    assert running(gate) == ["restore"]
    assert skipped(gate) == ["check-1", "check-2", "plan-1", "plan-2"]


def test_a_failed_plan_does_not_hide_the_next():
    gate = after(ended("plan-1", "FAIL"), gate=PLANNING)
    assert running(gate) == ["plan-2"]
    gate = after(ended("plan-2", "PARTIAL"), ended("restore"), ended("campaign"), gate=gate)
    assert (gate.verdict, gate.reason) == ("FAIL", "plan plan-1 failed: because")


def test_only_so_many_checks_run_at_once():
    names = [f"check-{number}" for number in range(CHECKS_AT_ONCE + 2)]
    gate = after(ended("review"), scoped(names), GRANTED, ended("check-0"))
    assert running(gate) == names[1:-1]


def test_an_uncovered_device_is_inconclusive_unless_something_failed():
    devices = (Coverage(device="web-1", action="update", status="uncovered"),)
    gate = after(ended("review"), scoped(["plan"], (), devices=devices))
    assert after(ended("plan"), gate=gate).reason == "no plan or check covers web-1"
    assert after(ended("plan"), gate=gate).verdict == "INCONCLUSIVE"
    assert after(ended("plan", "FAIL"), gate=gate).verdict == "FAIL"


def test_a_cancel_waits_for_the_run_and_then_restores():
    gate = after(CANCEL, gate=PLANNING)
    assert (gate.phase, running(gate)) == ("stopping", ["plan-1"])
    gate = after(ended("plan-1", "FAIL"), CANCEL, gate=gate)
    assert (gate.phase, running(gate)) == ("restoring", ["restore"])
    gate = after(ended("restore"), gate=gate)
    assert (gate.verdict, gate.reason) == ("INCONCLUSIVE", "cancelled")


def test_a_cancel_in_the_queue_has_nothing_to_restore():
    gate = after(ended("review"), scoped(), CANCEL)
    assert (gate.verdict, skipped(gate)) == ("INCONCLUSIVE", list(EVERYTHING))


def test_each_wait_has_a_deadline_and_the_restore_has_its_own():
    assert after(Expired(at=59_999), gate=PLANNING) == PLANNING
    gate, phases = PLANNING, []
    while gate.phase != "decided":
        assert after(Expired(at=gate.deadline - 1), gate=gate) == gate
        gate = after(Expired(at=gate.deadline), gate=gate)
        phases.append(gate.phase)
    assert phases == ["stopping", "restoring", "decided"]
    assert gate.reason == "the gate's 60 s ran out while it was testing"


def test_a_lease_that_is_taken_over_goes_on_and_one_granted_anew_was_lost():
    assert after(Leased(1, at=9), gate=PLANNING) == PLANNING
    gate = after(Leased(9, at=9), ended("plan-1"), gate=PLANNING)
    assert (gate.stop.cause, running(gate), gate.needs_lease) == ("lease-lost", ["restore"], False)


def test_a_dry_run_starts_nothing_and_never_passes():
    gate = after(ended("review"), scoped(), gate=new_gate(dry_run=True))
    assert (gate.verdict, skipped(gate)) == ("INCONCLUSIVE", list(EVERYTHING))


BUILDING = after(ended("review"), scoped(ON_TWINS + EVERYTHING))


def test_the_landscape_is_leased_only_once_the_twin_has_passed():
    gate = BUILDING
    for name in ON_TWINS:
        assert (running(gate), gate.needs_lease) == ([name], False)
        gate = after(GRANTED, ended(name), gate=gate)
    assert (gate.phase, gate.needs_lease) == ("queued", True)
    assert running(after(GRANTED, gate=gate)) == ["apply"]


def test_a_base_that_is_not_built_leaves_the_head_to_be_tried():
    gate = after(ended("build-base", "INCONCLUSIVE"), gate=BUILDING)
    assert running(gate) == ["build-head"]
    assert skipped(gate) == ["probe-base", *EVERYTHING[:-1]]


def test_a_cancel_drops_a_twin_that_is_being_built_and_restores_nothing():
    gate = after(CANCEL, gate=BUILDING)
    assert (gate.verdict, gate.reason) == ("INCONCLUSIVE", "cancelled")
    assert "restore" in skipped(gate)


WAITING = after(ended("plan-1", "PARTIAL"), *map(ended, EVERYTHING[4:]), gate=PLANNING)


def test_a_decision_settles_a_gate_and_the_latest_stands():
    assert WAITING.verdict == "PARTIAL"
    gate = after(settled("plan-1"), gate=WAITING)
    assert (gate.verdict, gate.decided_at) == ("PASS", WAITING.decided_at)
    assert after(settled("plan-1", newer="h", number=2), gate=gate).verdict == "PASS"
    assert after(settled("plan-1", "FAIL", number=2), gate=gate).verdict == "FAIL"
    assert after(settled("check-1", "FAIL"), settled("unknown"), gate=WAITING) == WAITING


def test_accepting_a_plan_on_the_twin_does_not_prove_the_landscape():
    gate = after(*map(ended, ON_TWINS[:-1]), ended("plan-head", "PARTIAL"), gate=BUILDING)
    gate = after(ended("campaign"), settled("plan-head"), gate=gate)
    assert (gate.verdict, running(gate)) == ("INCONCLUSIVE", [])


VERDICTS = st.sampled_from(["PASS"] * 6 + ["FAIL", "PARTIAL", "INCONCLUSIVE"])
UPSETS = st.sampled_from(
    [CANCEL, LeaseLost("revoked", at=3), Leased(7, at=7), Queued(("x",), at=3), None]
)
NAMES = st.sampled_from(["review", *ON_TWINS, *EVERYTHING])
STRAYS = st.builds(ended, NAMES, VERDICTS) | st.builds(settled, NAMES, VERDICTS)


@given(st.data(), st.sets(st.sampled_from(EVERYTHING)), st.booleans(), st.sampled_from([5, 2, 0]))
def test_whatever_happens_the_promises_hold(data, chosen, uses_devices, left_out):
    on_twins = ON_TWINS[left_out:]
    order = (*on_twins, *(name for name in EVERYTHING if name in chosen))
    scope = scoped(order, ("dut-1",) * uses_devices)
    gate, started = new_gate(), []
    for _ in range(200):
        due = [st.builds(ended, st.just(name), VERDICTS) for name in running(gate)]
        expected = st.one_of(due) if due else st.just(scope if gate.phase == "scoping" else GRANTED)
        event = data.draw(data.draw(st.sampled_from([expected] * 8 + [UPSETS, STRAYS])))
        event = event or Expired(at=gate.deadline)
        before, gate = gate, decide(Gate.model_validate_json(gate.encode()), event)
        if isinstance(event, Ended | Scoped | Stopped):
            assert decide(gate, event) == gate
        fresh = [name for name in running(gate) if name not in running(before)]
        assert not gate.stop or set(fresh) <= {"restore"}
        if "restore" in fresh:
            assert running(gate) == ["restore"]
        verdicts = {task.id: task.verdict for task in gate.tasks}
        assert len({task.lab for task in gate.running.values()}) <= 1
        if gate.needs_lease or any(task.lab == "landscape" for task in gate.running.values()):
            assert all(verdicts[name] == "PASS" for name in on_twins)
        for name in set(fresh) & set(on_twins):
            assert "build" in name or verdicts[f"build-{name[-4:]}"] == "PASS"
        started += fresh
        if gate.phase == "decided":
            break
    assert gate.verdict and not list(gate.tasks_with("pending", "running"))
    assert started == [name for name in order if name in started]
    assert not started or gate.tasks[0].verdict == "PASS"
    if "restore" in chosen and set(started) - {"campaign", *on_twins}:
        assert "restore" in started
    if started[-1:] == ["restore"] and chosen - {"restore", "campaign"}:
        assert set(started) - {"restore", *on_twins}, "a lab that was never used was restored"
    all_passed = all(task.verdict == "PASS" for task in gate.tasks)
    assert (gate.verdict == "PASS") == (all_passed and not gate.stop)


@given(st.data(), st.booleans(), st.booleans(), st.booleans())
def test_no_decision_passes_what_it_does_not_settle(data, twin, is_uncovered, is_unread):
    devices = (Coverage(device="web-1", action="update", status="uncovered"),) * is_uncovered
    gate = new_gate(unread=("a submodule",) * is_unread)
    gate = after(ended("review"), scoped(ON_TWINS * twin + EVERYTHING, devices=devices), gate=gate)
    verdicts = st.sampled_from(["PASS"] * 12 + ["PARTIAL"] * 3 + ["FAIL", "INCONCLUSIVE", None])
    while gate.phase != "decided":
        verdict, name = data.draw(verdicts), next(iter(running(gate)), None)
        gate = decide(gate, CANCEL if not verdict else ended(name, verdict) if name else GRANTED)
    first = gate
    for number, name in enumerate(data.draw(st.permutations([t.id for t in gate.tasks]))):
        newer = data.draw(st.sampled_from([None] * 15 + ["h"]))
        event = settled(name, data.draw(verdicts) or "PASS", newer, number)
        before, gate = gate, decide(Gate.model_validate_json(gate.encode()), event)
        assert decide(gate, event) == gate
        assert (gate.phase, gate.devices) == ("decided", first.devices)
        assert gate.stop == before.stop or (newer and not before.stop)
        for was, task in zip(before.tasks, gate.tasks, strict=True):
            assert task.status == was.status
            assert task == was or (task.id == name and task.kind in ("apply", "plan", "restore"))
        is_proved = all(task.verdict == "PASS" for task in gate.tasks)
        is_whole = not (gate.stop or is_uncovered or is_unread)
        assert (gate.verdict == "PASS") == (is_proved and is_whole)
        assert not (newer and gate.verdict == "PASS" != before.verdict)
