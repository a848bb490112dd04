"""What must hold after a campaign. The device's own ledger is the judge of what was done."""

import json
from collections import Counter, defaultdict

STEPS = [f"STEP-{n}" for n in range(1, 6)]
GATE_ACTIONS = ("apply", "plan", "restore")


def audit(verdicts, ledger, subscriber_output):
    """`verdicts` has each run's Verdict or exception, by its number. Gives what is wrong."""
    done, seen = Counter(ledger.splitlines()), _steps_by_run(subscriber_output)
    problems = [f"run {action} was done {n} times" for action, n in done.items() if n > 1]
    for number, verdict in enumerate(verdicts):
        if isinstance(verdict, BaseException):
            problems.append(f"run {number} was lost: {verdict!r}")
            continue
        recorded = [(step.step_id, step.status) for step in verdict.steps]
        if [name for name, _ in recorded] != STEPS or seen[verdict.run_id] != recorded:
            problems.append(f"run {number} has {recorded}; a subscriber saw {seen[verdict.run_id]}")
        for step in verdict.steps:
            if step.verdict == "PASS" and not done[f"{number} {step.step_id}"]:
                problems.append(f"run {number} passed {step.step_id}, which the device never ran")
            if step.verdict != "PASS" and step.status != "interrupted":
                problems.append(f"run {number} did not run {step.step_id}: {step.reason}")
    return problems


def audit_gates(gates, ledger):
    """`gates` has each decided gate's detail or exception, by its number. Gives what is wrong."""
    lines = ledger.splitlines()
    problems = [
        f"gate {action} was done {n} times" for action, n in Counter(lines).items() if n > 1
    ]
    for number, gate in enumerate(gates):
        if isinstance(gate, BaseException):
            problems.append(f"gate {number} was lost: {gate!r}")
            continue
        done = [line.split()[1] for line in lines if line.split()[0] == str(number)]
        tasks = {task.kind: task for task in gate.tasks if task.kind in GATE_ACTIONS}
        if done != [kind for kind in GATE_ACTIONS if kind in done]:
            problems.append(f"gate {number} acted out of order: {done}")
        if done and "restore" not in done:
            problems.append(f"gate {number} did not restore the lab: {tasks['restore'].reason}")
        if gate.verdict == "FAIL" or not tasks:
            problems.append(f"gate {number} ended as {gate.verdict}: {gate.reason}")
        for kind, task in tasks.items():
            if task.verdict == "PASS" and kind not in done:
                problems.append(f"gate {number} passed its {kind}, which the device never ran")
    return problems


def _steps_by_run(output):
    """Delivery is at least once, so an event counts where it first appears."""
    lines = (line for line in output.splitlines() if line.startswith("{") and line.endswith("}"))
    events = {}
    for event in map(json.loads, lines):
        events.setdefault(event["idempotency_key"], event["payload"])
    steps = defaultdict(list)
    for payload in events.values():
        steps[payload["run_id"]].append((payload["step"], payload["status"]))
    return steps
