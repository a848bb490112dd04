"""Finding runs, a plan's history, and the plans that were refused."""

import pytest

from labproof.client import Client
from labproof.errors import LabproofError
from labproof.events import Envelope
from labproof.events.testrun import RunRequested, RunStep
from labproof.messages import GateRef
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof.runs.records import RunInfo
from labproof_cli.events.subscriber import _line
from labproof_executor import refusals
from tests.executor.rig import OK, plan_of


def stored_run(number, **fields):
    usual = {"scenario": f"plan {number}", "source": "", "devices": [], "verdict": "PASS"}
    return RunInfo(
        run_id=f"{number:08d}-db",
        started_at=f"2020-01-01T00:00:00.{number:06d}Z",
        correlation_id=None,
        plan="0" * 64,
        evidence_path="",
        state="judged",
        steps=1,
        **usual | fields,
    )


async def test_runs_are_found_by_parts_of_names(rig):
    gate = GateRef(gate_id="g", kind="plan")
    runs = [
        stored_run(0, scenario="BGP sessions come up", devices=["spine-1", "leaf-2"]),
        stored_run(1, scenario="bgp failover", source="plans/db.yaml", verdict="FAIL", gate=gate),
        *(stored_run(number) for number in range(2, 1100)),
    ]
    await rig.backend.store.commit(*(run.put() for run in runs))

    async def found(call=calls.SEARCH, **wanted):
        page = await rig.runs.ask(call, calls.ListRuns(**wanted))
        return [runs.index(run) for run in page.runs], page.next

    assert await found(text="bgp", limit=2) == ([1, 0], None)
    assert await found(text="bgp", limit=1) == ([1], runs[1].position)
    assert await found(text="bgp", cursor=runs[1].position) == ([0], None)
    assert await found(text="up  SESS") == await found(device="LEAF") == ([0], None)
    assert await found(text="db") == await found(gate_id="g") == ([1], None)
    assert await found(text="bgp", verdict="FAIL") == await found(text="00000001") == ([1], None)
    assert await found(scenario="bgp") == await found(text="bgp", device="dut") == ([], None)
    assert await found(calls.LIST, text="bgp") == ([], runs[100].position)
    assert await rig.runs.newest(calls.ListRuns(text="bgp"), 5) == [runs[1], runs[0]]


async def test_a_history_puts_the_step_that_flips_first(rig, tmp_path):
    steady = {"run": "true", "assert": OK}
    flaky = {"description": "toggle", "run": f"rm {tmp_path}/a || ! touch {tmp_path}/a"}
    for last in ("echo old", "echo old", "echo new"):
        await rig.run(steady, flaky | {"assert": OK}, {"run": last, "assert": OK})
    await rig.run(steady, name="test of something else")
    history = await rig.runs.ask(calls.HISTORY, calls.ShowHistory(scenario="test"))
    assert [(step.title, step.verdicts, step.flips) for step in history.steps] == [
        ("toggle", ["FAIL", "PASS", "FAIL"], 2),
        ("true", ["PASS"] * 3, 0),
        ("echo new", ["PASS", None, None], 0),
        ("echo old", [None, "PASS", "PASS"], 0),
    ]


async def test_a_refused_plan_is_kept_until_it_is_approved_or_old(rig, monkeypatch):
    async def refused(**wanted):
        page = await rig.runs.ask(calls.REFUSALS, calls.ListRefusals(**wanted))
        return [(each.scenario, each.gate_id) for each in page.refusals]

    pipeline = Runs(Client(await rig.backend.connect("pipeline")))
    first, second = (plan_of({"run": "true"}, name=name) for name in ("first", "second"))
    with pytest.raises(LabproofError, match="not approved"):
        await rig.run_plan(first, pipeline)
    digest = await pipeline.upload(second)
    gate = await rig.backend.connect("gate")
    for gate_id, plan in (("a", digest), ("b", digest), ("c", "0" * 64)):
        request = RunRequested(run_id="r", plan=plan, gate=GateRef(gate_id=gate_id, kind="plan"))
        with pytest.raises(LabproofError, match="not approved"):
            await calls.CHECK(gate, request)
    assert await refused(gate_id="a") == [("second", "a")]
    assert [name for name, _ in await refused()] == ["second", "first"]

    await rig.backend.store.collect_blobs(0)
    await rig.runs.ask(calls.APPROVE, calls.PlanDigest(plan=digest))
    assert await refused() == [("first", None)]
    monkeypatch.setattr(refusals, "KEEP_SECONDS", -1)
    await refusals.Refusals(rig.backend.store).sweep()
    assert await refused() == []


def test_a_subscriber_is_told_whose_step_it_is():
    whose = {"scenario": "boot\n", "requested_by": "deploy-ci", "device_count": 200}
    step = RunStep(run_id="r", step="STEP-2", status="captured", devices=[*"abcd"], **whose)
    line = _line(Envelope.of(step).delivered(1, 0))
    assert line.endswith("boot : STEP-2 captured on a, b, c and 197 more for deploy-ci (run r)")
