import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from labproof_cli.gate.weakening import keeps
from labproof_gate import tasks
from labproof_gate.decide import decide
from labproof_gate.state import Ended, Gate

RELEASED = Path(__file__).with_name("released_gate.json").read_bytes().strip()
"""A gate in its testing phase, as the first release encodes it."""


def test_a_released_gate_opens_with_typed_tasks_and_loses_nothing():
    gate = Gate.model_validate_json(RELEASED)
    assert [type(task) for task in gate.tasks] == [
        *(tasks.ReviewTask, tasks.ApplyTask, tasks.CheckTask),
        *(tasks.PlanTask, tasks.RestoreTask, tasks.CampaignTask),
    ]
    released, saved = json.loads(RELEASED), json.loads(gate.encode())
    for old, new in zip(released.pop("tasks"), saved["tasks"], strict=True):
        assert keeps(new, old)
    assert released.items() <= saved.items()


def test_a_released_gate_goes_on_to_its_verdict():
    gate = Gate.model_validate_json(RELEASED)
    for name in ("check", "plan", "restore", "campaign"):
        gate = decide(gate, Ended(name, "PASS", "it holds", at=3))
    assert gate.reason == "the review, 1 check, 1 plan and 1 campaign passed"


@pytest.mark.parametrize("kind", ["apply", "check", "plan", "restore", "campaign"])
def test_a_task_must_have_what_its_kind_runs(kind):
    with pytest.raises(ValidationError, match="Field required"):
        TypeAdapter(tasks.GateTask).validate_python({"id": "a", "kind": kind, "name": "a"})
