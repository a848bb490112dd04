import json
from types import SimpleNamespace

import pytest

from tests.chaos.audit import GATE_ACTIONS, STEPS, audit, audit_gates
from tests.chaos.campaign import Campaign


@pytest.mark.timeout(420)
async def test_a_short_campaign_loses_nothing_and_repeats_nothing(tmp_path):
    campaign = Campaign(tmp_path, seed=1, runs=48, seconds_between_faults=2)
    problems, story = await campaign.run()
    assert problems == [], story
    assert "kill" in story


def test_the_audit_notices_each_kind_of_problem():
    steps = [SimpleNamespace(step_id=name, status="captured", verdict="PASS") for name in STEPS]
    verdict = SimpleNamespace(run_id="r", steps=steps)
    ledger = [f"0 {name}" for name in STEPS]
    events = [
        json.dumps(
            {"idempotency_key": s, "payload": {"run_id": "r", "step": s, "status": "captured"}}
        )
        for s in STEPS
    ]

    def problems(verdict=verdict, ledger=ledger, events=events):
        return " ".join(audit([verdict], "\n".join(ledger), "\n".join(events)))

    assert problems() == problems(events=events + events[:2]) == ""
    assert "was lost" in problems(verdict=TimeoutError())
    assert "done 2 times" in problems(ledger=[*ledger, ledger[0]])
    assert "never ran" in problems(ledger=ledger[1:])
    assert "a subscriber saw" in problems(events=events[1:])
    assert "a subscriber saw" in problems(events=events[::-1])


def test_the_audit_of_gates_notices_each_kind_of_problem():
    tasks = [SimpleNamespace(kind=kind, verdict="PASS", reason="") for kind in GATE_ACTIONS]
    passed = SimpleNamespace(verdict="PASS", reason="", tasks=tasks)

    def problems(actions, gate=passed):
        return " ".join(audit_gates([gate], "\n".join(f"0 {kind}" for kind in actions.split())))

    assert problems("apply plan restore") == ""
    assert "was lost" in problems("", TimeoutError())
    assert "restore was done 2 times" in problems("apply plan restore restore")
    assert "did not restore" in problems("apply plan")
    assert "out of order" in problems("apply restore plan")
    assert "its plan, which the device never ran" in problems("apply restore")
