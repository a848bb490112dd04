"""The gate's whole state machine, with no I/O and no clock of its own.

    reviewing -> scoping -> queued -> applying -> testing -> restoring -> fuzzing -> decided
                                          |          |           ^           |          ^
                                          +----------+-> stopping +-----------+----------+

A lab is set up while `applying`, and torn down while `restoring`. The labs are used one after the
other, so a gate with a twin goes through `applying` and `testing` for each. It is `queued` only for
the Landscape, which it leaves alone unless all has passed on the twins.

A phase with nothing to do is passed over. The state says everything that is due: a task that
becomes `running` is to be requested, and while `stopping` those that run are to be cancelled.

Once `decided` it starts nothing more, but a person's decision on a run has it decided anew.
"""

from collections.abc import Callable, Iterable
from typing import Any

from labproof.events.gate import Kind, Phase, Stop
from labproof_gate.outcome import final_coverage, outcome
from labproof_gate.state import (
    Ended,
    Event,
    Expired,
    Gate,
    Leased,
    LeaseLost,
    Queued,
    Scoped,
    Settled,
    Stopped,
    superseded_by,
)
from labproof_gate.tasks import (
    AuthoredTask,
    BuildTask,
    CheckTask,
    GateTask,
    PlanTask,
    TearDownTask,
    TestTask,
    is_on_twin,
)

CHECKS_AT_ONCE = 8
GRACE_SECONDS = 600
"""For cancelled work to clean up, and the least that a tear-down is given."""

_PHASE_OF: dict[Kind, Phase] = {
    "apply": "applying",
    "build": "applying",
    "probe": "testing",
    "check": "testing",
    "plan": "testing",
    "restore": "restoring",
    "campaign": "fuzzing",
}
_DRY_RUN = Stop(cause="dry-run", reason="this was a dry run")
_LEASE_EXPIRED = "it expired while the gate service was away"


def decide(gate: Gate, event: Event) -> Gate:
    """The next state. An event that is late, repeated or out of place changes nothing."""
    transition = TRANSITIONS[gate.phase].get(type(event))
    return transition(gate, event) if transition and _is_current(gate, event) else gate


def _is_current(gate: Gate, event: Event) -> bool:
    match event:
        case Ended():
            return any(task.id == event.task_id for task in gate.running.values())
        case Settled():
            task = next((task for task in gate.tasks if task.id == event.task_id), None)
            return bool(task and can_be_settled(gate, task) and task.result != event.result)
        case Expired():
            return event.at >= gate.deadline
        case Leased():
            return gate.needs_lease and event.granted_at != gate.leased_at
        case Queued():
            return gate.needs_lease or gate.phase == "scoping"
        case LeaseLost():
            return gate.needs_lease
        case _:
            return True


def can_be_settled(gate: Gate, task: GateTask) -> bool:
    """What a stop has cut short says nothing about the change, whatever a person makes of it."""
    is_cut_short = gate.stop and task.verdict == "INCONCLUSIVE"
    return isinstance(task, AuthoredTask) and bool(task.result) and not is_cut_short


def _reviewed(gate: Gate, event: Ended) -> Gate:
    gate = _record_end(gate, event).but(review_id=event.review_id)
    if event.verdict == "INCONCLUSIVE":
        gate = gate.but(stop=Stop(cause="refused", reason=event.reason))
    return gate.but(phase="scoping") if event.verdict == "PASS" else _conclude(gate, event.at)


def _scoped(gate: Gate, event: Scoped) -> Gate:
    found = {"devices": event.devices, "wanted": event.wanted, "caveat": event.caveat}
    gate = gate.with_tasks(dict(enumerate(event.tasks, len(gate.tasks))))
    gate = gate.but(needs=event.needs, note="", **found)
    if gate.dry_run:
        return _abort(gate, Stopped(_DRY_RUN, at=event.at))
    return _proceed(gate, event.at)


def _queued(gate: Gate, event: Queued) -> Gate:
    return gate.but(note=f"waiting for devices in use by {', '.join(event.behind)}")


def _leased(gate: Gate, event: Leased) -> Gate:
    return _proceed(gate.but(leased_at=event.granted_at, note=""), event.at)


def _set_up_ended(gate: Gate, event: Ended) -> Gate:
    if event.verdict != "PASS":
        lab = gate.lab
        reason = "the change was not applied" if lab == "landscape" else "the twin is not ready"
        gate = _skip(gate, lambda task: isinstance(task, TestTask) and task.lab == lab, reason)
    return _ended(gate, event)


def _ended(gate: Gate, event: Ended) -> Gate:
    if event.verdict != "PASS" and any(map(is_on_twin, gate.running.values())):
        gate = _skip(gate, lambda task: task.lab == "landscape", "the twin did not pass")
    return _proceed(_record_end(gate, event), event.at)


def _cancelled(gate: Gate, event: Ended) -> Gate:
    """What fails after it was cancelled says nothing about the change."""
    if event.verdict != "PASS":
        event = Ended(event.task_id, "INCONCLUSIVE", "it was cancelled", event.result, at=event.at)
    return _ended(gate, event)


def _settled(gate: Gate, event: Settled) -> Gate:
    if event.newer and not gate.stop and gate.verdict != "PASS":
        gate = gate.but(stop=superseded_by(event.newer))
    positions = [at for at, task in enumerate(gate.tasks) if task.id == event.task_id]
    ruling = {"verdict": event.verdict, "reason": event.reason, "result": event.result}
    gate = _update(gate, positions, **ruling, decisions=event.decisions)
    verdict, reason = outcome(gate)
    return gate.but(verdict=verdict, reason=reason)


def _abort(gate: Gate, event: Stopped) -> Gate:
    """Nothing runs that must clean up."""
    return _abandon(_record_stop(gate, event), event, event.stop.reason)


def _cancel_running(gate: Gate, event: Stopped) -> Gate:
    if any(isinstance(task, BuildTask) for task in gate.running.values()):
        return _abort(gate, event)
    return _record_stop(gate, event).but(phase="stopping", deadline=event.at + GRACE_SECONDS * 1000)


def _record_stop(gate: Gate, event: Stopped) -> Gate:
    """Start nothing more but the tear-down of a lab that was used. The first cause stands."""
    stop = gate.stop or event.stop
    used = {task.lab for task in gate.tasks_with("running", "done")}

    def is_needless(task: GateTask) -> bool:
        return not (isinstance(task, TearDownTask) and task.lab in used)

    return _skip(gate, is_needless, stop.reason).but(stop=stop, note=stop.reason)


def _abandon(gate: Gate, event: Event, reason: str = "it did not end in time") -> Gate:
    for task in gate.running.values():
        gate = _record_end(gate, Ended(task.id, "INCONCLUSIVE", reason, at=event.at))
    return _proceed(gate, event.at)


_StopHandler = Callable[[Gate, Stopped], Gate]
_Row = dict[type[Event], Callable[[Gate, Any], Gate]]


def _on_stop(handle: _StopHandler) -> _Row:
    """A cancel, a newer push, the deadline and a lost lease all stop a phase in the same way."""

    def expired(gate: Gate, event: Expired) -> Gate:
        reason = f"the gate's {gate.timeout:g} s ran out while it was {gate.phase}"
        return handle(gate, Stopped(Stop(cause="deadline", reason=reason), at=event.at))

    def lost(gate: Gate, event: LeaseLost | Leased | Queued) -> Gate:
        how = event.reason if isinstance(event, LeaseLost) else _LEASE_EXPIRED
        stop = Stop(cause="lease-lost", reason=f"the lease on the devices was lost: {how}")
        return handle(gate.but(wanted=()), Stopped(stop, at=event.at))

    return {Stopped: handle, Expired: expired, LeaseLost: lost, Leased: lost, Queued: lost}


# fmt: off
TRANSITIONS: dict[Phase, _Row] = {
    "reviewing": _on_stop(_abort)          | {Ended: _reviewed},
    "scoping":   _on_stop(_abort)          | {Queued: _queued, Scoped: _scoped},
    "queued":    _on_stop(_abort)          | {Queued: _queued, Leased: _leased},
    "applying":  _on_stop(_cancel_running) | {Ended: _set_up_ended},
    "testing":   _on_stop(_cancel_running) | {Ended: _ended},
    "stopping":  _on_stop(_record_stop)    | {Ended: _cancelled, Expired: _abandon},
    "restoring": _on_stop(_record_stop)    | {Ended: _ended, Expired: _abandon},
    "fuzzing":   _on_stop(_cancel_running) | {Ended: _ended},
    "decided":                               {Settled: _settled},
}
# fmt: on


def _proceed(gate: Gate, at: int) -> Gate:
    """Start what is next. Checks only read, so they go together; all else goes one at a time."""
    if gate.needs_lease and gate.leased_at is None:
        return gate.but(phase="queued")
    running = list(gate.running.values())
    for position, task in gate.pending():
        together = all(isinstance(other, CheckTask) for other in (task, *running))
        if running and not (together and len(running) < CHECKS_AT_ONCE):
            break
        running.append(task)
        gate = _start(gate, position, at)
    return gate if running else _conclude(gate, at)


def _start(gate: Gate, position: int, at: int) -> Gate:
    task = gate.tasks[position]
    if isinstance(task, TearDownTask):
        deadline = at + round(max(gate.timeout, GRACE_SECONDS) * 1000)
    else:
        deadline = gate.requested_at + round(gate.timeout * 1000)
    gate = _update(gate, [position], status="running", started_at=at)
    return gate.but(phase=_PHASE_OF[task.kind], deadline=deadline)


def _record_end(gate: Gate, event: Ended) -> Gate:
    [(position, task)] = (item for item in gate.running.items() if item[1].id == event.task_id)
    ending = {"verdict": event.verdict, "reason": event.reason, "result": event.result}
    facts = {"observed": event.observed} if isinstance(task, PlanTask) else event.facts
    return _update(gate, [position], status="done", ended_at=event.at, **ending, **facts)


def _skip(gate: Gate, which: Callable[[GateTask], bool], reason: str) -> Gate:
    positions = [position for position, task in gate.pending() if which(task)]
    return _update(gate, positions, status="skipped", reason=reason)


def _update(gate: Gate, positions: Iterable[int], **changes: object) -> Gate:
    return gate.with_tasks({at: gate.tasks[at].model_copy(update=changes) for at in positions})


def _conclude(gate: Gate, at: int) -> Gate:
    gate = gate.but(devices=final_coverage(gate), needs=())
    verdict, reason = outcome(gate)
    return gate.but(phase="decided", decided_at=at, verdict=verdict, reason=reason, note="")
