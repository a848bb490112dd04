import asyncio
import json

import pytest

from labproof.client import Client
from labproof.errors import DeniedError, InputError
from labproof.events.testrun import VerdictRecorded
from labproof.lab import Lab, LeaseRequest, Want
from labproof.messages import GateRef
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof.runs.requests import request_for
from tests.executor.rig import OK, Rig, plan_of
from tests.support.waiting import eventually

PLAN = plan_of({"run": "true", "assert": OK})


async def as_pipeline(backend):
    return Runs(Client(await backend.connect("pipeline")))


async def test_a_pipeline_runs_only_what_is_approved(backend, tmp_path):
    rig, pipeline = await Rig(backend, tmp_path).start(), await as_pipeline(backend)
    digest = calls.PlanDigest(plan=PLAN.digest)
    with pytest.raises(InputError, match=f"{PLAN.digest} is not approved.*labproof runs approve"):
        await rig.run_plan(PLAN, pipeline)
    with pytest.raises(DeniedError):
        await pipeline.ask(calls.APPROVE, digest)
    await rig.runs.ask(calls.APPROVE, digest)
    assert (await rig.run_plan(PLAN, pipeline)).outcome == "PASS"
    with pytest.raises(InputError, match="not approved"):
        await rig.run_plan(plan_of({"run": "true ", "assert": OK}), pipeline)
    await rig.runs.ask(calls.REVOKE, digest)
    with pytest.raises(InputError, match="not approved"):
        await rig.run_plan(PLAN, pipeline)


@pytest.mark.parametrize("is_approved", [True, False])
async def test_only_a_gate_may_call_a_run_its_apply(rig, is_approved):
    client = Client(await rig.backend.connect("pipeline"))
    request = await request_for(client.blobs, plan_of({"run": "true"}))
    if is_approved:
        await rig.runs.ask(calls.APPROVE, calls.PlanDigest(plan=request.plan))
    claim = request.model_copy(update={"gate": GateRef(gate_id="theirs", kind="apply")})
    with pytest.raises(InputError, match="no task of a running gate theirs"):
        await client.ask(claim, VerdictRecorded)
    with pytest.raises(DeniedError, match="no task of a running gate theirs"):
        await Runs(client).ask(calls.CHECK, claim)
    assert not (await rig.runs.ask(calls.REFUSALS, calls.ListRefusals(gate_id="theirs"))).refusals


async def test_an_allowance_is_for_one_plan_and_one_run(rig):
    client = rig.backend.client
    request = await request_for(client.blobs, PLAN)
    await rig.runs.ask(calls.ALLOW, calls.Allow(run_id=request.run_id, plan=request.plan))
    for other in (
        await request_for(client.blobs, PLAN),
        await request_for(client.blobs, plan_of({"run": "false"}), run_id=request.run_id),
    ):
        with pytest.raises(DeniedError, match="not approved"):
            await rig.runs.ask(calls.CHECK, other)
    await rig.runs.ask(calls.CHECK, request)
    assert (await client.ask(request, VerdictRecorded)).verdict == "PASS"
    with pytest.raises(InputError, match="has been used"):
        await client.ask(request, VerdictRecorded)


@pytest.mark.parametrize(
    "step",
    [
        {"run": "true"},
        {"until": "true"},
        {"get": "a"},
        {"put": {"content": "", "to": "a"}},
        {"wait": 1, "evidence": [{"id": "a", "exists": "a"}]},
        {"device": "dut-1", "http": "URL"},
        {"device": "dut-1", "run": "true", "evidence": [{"id": "a", "http": "URL"}]},
    ],
)
async def test_local_steps_need_the_flag(embedded, tmp_path, web, step):
    rig = await Rig(embedded, tmp_path).start(allow_local_shell=False)
    step = json.loads(json.dumps(step).replace("URL", web.url))
    with pytest.raises(InputError, match=r"CLEANUP-1 would use.*--allow-local-shell"):
        await rig.run({"wait": 0.01}, cleanup=[step])


async def test_a_pipeline_can_cancel_only_its_own_run(rig, tmp_path):
    pipeline, cancel = await as_pipeline(rig.backend), asyncio.Event()
    wait = {"until": f"touch {tmp_path}/begun; ls {tmp_path}/go", "every": 0.02}
    plan = plan_of(wait, {"wait": 0.6}, {"run": f"touch {tmp_path}/later; sleep 300"})
    await rig.runs.ask(calls.APPROVE, calls.PlanDigest(plan=await rig.runs.upload(plan)))
    task = await rig.begin(plan, until=tmp_path / "begun", runs=pipeline, cancel=cancel)
    [run] = await pipeline.newest(calls.ListRuns(), 1)
    with pytest.raises(DeniedError):
        await pipeline.ask(calls.CANCEL, calls.Cancel(run_id=run.run_id))
    await pipeline.ask(calls.CANCEL, calls.Cancel(run_id=run.run_id, key="another"))
    (tmp_path / "go").touch()
    await eventually(lambda: (tmp_path / "later").exists() or task.done())
    cancel.set()
    assert (await task).statuses == ["captured", "captured", "interrupted"]


async def test_a_pipeline_borrows_a_lease_only_with_its_secret(
    backend, tmp_path, sshd, monkeypatch
):
    rig, pipeline = await Rig(backend, tmp_path).start(), await as_pipeline(backend)
    await rig.add_lab([sshd.device()])
    plan = plan_of({"device": "dut-1", "run": f"touch {tmp_path}/ran", "assert": OK})
    await rig.runs.ask(calls.APPROVE, calls.PlanDigest(plan=await rig.runs.upload(plan)))
    lab, client = Lab(backend.bus), Client(await backend.connect("pipeline"))
    async with lab.lease(LeaseRequest(name="mine", wants=[Want(name="dut-1")])) as lease:
        for secret in (None, "a guess"):
            with pytest.raises(InputError, match="needs its secret; set LABPROOF_LEASE_SECRET"):
                await rig.run_plan(plan, pipeline, lease="mine", lease_secret=secret)
        seen = await request_for(client.blobs, plan, lease="mine", lease_secret=lease.secret)
        with pytest.raises(InputError, match="needs its secret"):
            await client.ask(seen.model_copy(update={"run_id": "another"}), VerdictRecorded)
        assert not (tmp_path / "ran").exists()
        monkeypatch.setenv("LABPROOF_LEASE_SECRET", lease.secret)
        assert (await rig.run_plan(plan, pipeline, lease="mine")).outcome == "PASS"
        public = [*await backend.events(), *await lab.leases(), *await lab.devices()]
        assert not any(lease.secret.encode() in each.encode() for each in public)
