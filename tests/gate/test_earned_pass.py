"""No change and no sequence of events passes with a task unfinished or a field uncovered.

The test's own table says what can cover each edit, so it does not take the gate's word for it.
"""

import random
from collections import Counter

from labproof.events.gate import GateRequested, PlanRef, Stop
from labproof.trees import Tree
from labproof_gate.decide import decide
from labproof_gate.labs.landscape import describe_landscape
from labproof_gate.selection import TaskSelection
from labproof_gate.state import Ended, Expired, Gate, Leased, LeaseLost, Queued, Stopped
from tests.gate.projects import change_between, interface, server
from tests.gate.test_decide import new_gate
from tests.gate.test_selection import LOCAL, ON_WORKERS, chosen, in_lab

NOTHING, A_CHECK, A_PLAN = range(3)
PORT_EDITS = [
    (NOTHING, {"description": "the uplink"}),
    (A_CHECK, {"mtu": 9000}),
    (A_CHECK, {"mac": "02:00:00:00:00:01"}),
    (A_CHECK, {"ipv6": ["fd00::2/64"]}),
    (A_PLAN, {"vlan": {"mode": "trunk", "trunk_vlans": [10]}}),
]
DEVICE_EDITS = [
    (NOTHING, {"location": "the cellar"}),
    (NOTHING, {"labels": {"tier": "scratch"}}),
    (A_CHECK, {"routes": [{"prefix": "10.9.0.0/16", "blackhole": True}]}),
    (A_CHECK, {"routing_policy": [{"priority": 5, "table": "main"}]}),
    (A_PLAN, {"firewall": {"default_input": "drop"}}),
    (A_PLAN, {"routing": {"bgp": {"asn": 65001}}}),
]
NAMES = ("a", "b", "c")
UPSETS = [
    Stopped(Stop(cause="cancelled", reason="cancelled"), at=3),
    LeaseLost("revoked", at=3),
    Leased(7, at=7),
    Queued(("someone",), at=3),
    Expired(at=10**9),
]


def some(rng, choices, share):
    return [choice for choice in choices if rng.random() < share]


class Scenario:
    def __init__(self, rng):
        head, self.needs = [], {}
        for name in NAMES:
            port, spec = (some(rng, edits, 0.15) for edits in (PORT_EDITS, DEVICE_EDITS))
            self.needs[name] = max((need for need, _ in port + spec), default=NOTHING)
            merged = [{k: v for _, e in edits for k, v in e.items()} for edits in (port, spec)]
            head.append(server(name, interface(**merged[0]), **merged[1]))
        self.lab = {
            name: in_lab(name, skip=rng.random() < 0.15, role=rng.choice(["worker", None]))
            for name in some(rng, NAMES, 0.85)
        }
        self.untested, self.when = some(rng, NAMES, 0.1), some(rng, NAMES, 0.15)
        plans = [chosen(self.when), chosen(None, ON_WORKERS)]
        around = dict.fromkeys(
            some(rng, ["apply", "restore"], 0.5), PlanRef(path="p", digest=LOCAL.digest)
        )
        request = GateRequested(
            head=Tree(files={}), plans=plans, untested=[*self.untested, "tier=scratch"], **around
        )
        change = change_between([server(name) for name in NAMES], head)
        procedures = {file.digest: file.plan for file in (LOCAL, ON_WORKERS)}
        selection = TaskSelection("g", request, change, procedures)
        selection.add_lab(describe_landscape("g", request, list(self.lab.values())))
        self.scoped = selection.as_event()

    def is_covered(self, name, passed, observed):
        info = self.lab.get(name)
        if self.needs[name] == NOTHING or name in self.untested:
            return True
        if info and info.skip:
            return False
        has_check = any((task.kind, task.name) == ("check", name) for task in passed)
        has_step = info and info.role == "worker" and name in observed
        return name in self.when or has_step or (self.needs[name] == A_CHECK and has_check)


def play(rng, scoped):
    """Gives the decided gate, the answers that came while they were due, and whom plans saw."""
    gate, answers, observed = new_gate(), {}, set()
    ids = ["review", *(task.id for task in scoped.tasks)]
    while gate.phase != "decided":
        due = {task.id: task for task in gate.tasks_with("running")}
        verdict = rng.choices(["PASS", "FAIL", "PARTIAL", "INCONCLUSIVE"], [40, 1, 1, 1])[0]
        id = rng.choice(list(due) if due and rng.random() < 0.8 else ids)
        ended = Ended(id, verdict, "because", observed=tuple(some(rng, NAMES, 0.7)), at=2)
        event = rng.choices([ended, scoped, Leased(1, at=1), rng.choice(UPSETS)], [40, 8, 8, 1])[0]
        if event is ended and id in due:
            answers[id] = verdict
            observed |= set(ended.observed) if due[id].plan == ON_WORKERS.digest else set()
        gate = decide(
            Gate.model_validate_json(gate.encode()) if rng.random() < 0.2 else gate, event
        )
    return gate, answers, observed


def test_a_pass_is_given_when_it_is_earned_and_only_then():
    rng, seen = random.Random(13), Counter()
    for _ in range(100):
        scenario = Scenario(rng)
        for _ in range(8):
            gate, answers, observed = play(rng, scenario.scoped)
            passed = [task for task in scenario.scoped.tasks if answers.get(task.id) == "PASS"]
            finished = answers.get("review") == "PASS" and len(passed) == len(scenario.scoped.tasks)
            finished &= not gate.stop
            covered = all(scenario.is_covered(name, passed, observed) for name in NAMES)
            assert (gate.verdict == "PASS") == (finished and covered), (vars(scenario), gate)
            seen[finished, covered] += 1
    assert len(seen) == 4 and min(seen.values()) > 30
