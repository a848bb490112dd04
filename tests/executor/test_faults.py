import asyncio

import pytest

from labproof.formats.plans import parse_plan
from labproof.runs import calls
from labproof_executor import service
from tests.executor.rig import OK, Rig, plan_of
from tests.plans.samples import SCENARIO
from tests.support.waiting import eventually


def counted(folder, **fields):
    """Three steps and a cleanup that keep a ledger. The second waits for the file `go`."""
    steps = [{"run": f"echo {n} >> {folder}/ledger", "assert": OK} for n in (1, 2, 3, 4)]
    steps[1]["run"] += f"; touch {folder}/begun; until [ -e {folder}/go ]; do sleep 0.02; done"
    return plan_of(*steps[:3], cleanup=steps[3:], **fields)


def ledger(folder):
    return (folder / "ledger").read_text().split()


async def test_after_a_takeover_the_step_in_flight_is_not_repeated(backend, tmp_path, sshd):
    rig = await Rig(backend, tmp_path).start(claim_seconds=2)
    await rig.add_lab([sshd.device("dut-1")])
    task = await rig.begin(counted(tmp_path, device="dut-1"), until=tmp_path / "begun")
    await rig.executor.abort()
    await rig.add_executor()
    result = await task
    assert result.statuses == ["captured", "interrupted", "captured", "captured"]
    assert (result.outcome, ledger(tmp_path)) == ("INCONCLUSIVE", ["1", "2", "3", "4"])
    steps = [event.payload["step"] for event in await backend.events("wicked.testrun.step")]
    assert steps == ["STEP-1", "STEP-2", "STEP-3", "CLEANUP-1"]
    assert result.read("evidence")["steps_executed"] == 3


async def test_a_late_successor_leases_the_devices_anew(embedded, tmp_path, sshd, monkeypatch):
    monkeypatch.setattr(service, "_LEASE_SECONDS", 2)
    rig = await Rig(embedded, tmp_path).start(claim_seconds=2)
    await rig.add_lab([sshd.device("dut-1")])
    task = await rig.begin(counted(tmp_path, device="dut-1"), until=tmp_path / "begun")
    await rig.executor.abort()
    await eventually(lambda: embedded.events("wicked.device.released"))
    monkeypatch.setattr(service, "_LEASE_SECONDS", 45)
    await rig.add_executor()
    assert (await task).statuses == ["captured", "interrupted", "captured", "captured"]
    assert ledger(tmp_path) == ["1", "2", "3", "4"]


async def test_a_successor_has_the_setups_exports(embedded, tmp_path):
    rig = await Rig(embedded, tmp_path).start(claim_seconds=1)
    text = SCENARIO.replace("# The name", f"touch {tmp_path}/begun; sleep 300 #")
    task = await rig.begin(parse_plan(text.encode(), "a.md"), until=tmp_path / "begun")
    await rig.executor.abort()
    await rig.add_executor()
    assert (await task).output("cleanup-1")["stdout"] == "bye big world\n"


async def test_a_successor_has_the_captured_values_and_stops_as_required(embedded, tmp_path):
    rig = await Rig(embedded, tmp_path).start(claim_seconds=1)
    plan = plan_of(
        {"run": "echo 'a b'", "capture": {"v": "stdout"}},
        {"run": f"touch {tmp_path}/begun; sleep 300", "required": True},
        {"run": "true", "assert": OK},
        cleanup=[{"run": "echo ${{ v }}"}],
    )
    task = await rig.begin(plan, until=tmp_path / "begun")
    await rig.executor.abort()
    await rig.add_executor()
    result = await task
    assert result.statuses == ["captured", "interrupted", "skipped", "captured"]
    assert result.output("cleanup-1")["stdout"] == "a b\n"


async def test_a_stopping_executor_hands_over_between_steps(embedded, tmp_path, sshd):
    rig = await Rig(embedded, tmp_path).start(finish_seconds=0, hand_over_seconds=30)
    await rig.add_lab([sshd.device("dut-1")])
    task = await rig.begin(counted(tmp_path, device="dut-1"), until=tmp_path / "begun")
    stopping = asyncio.create_task(rig.executor.stop())
    await eventually(lambda: all(runner.stopping.is_set() for runner in rig.executor.runners))
    (tmp_path / "go").touch()
    await stopping
    assert ledger(tmp_path) == ["1", "2"]
    await rig.add_executor()
    assert ((await task).outcome, ledger(tmp_path)) == ("PASS", ["1", "2", "3", "4"])


async def test_a_run_goes_on_while_the_bus_is_down(servers, tmp_path):
    rig = await Rig(servers, tmp_path).start()
    task = await rig.begin(counted(tmp_path), until=tmp_path / "begun")
    servers.nats.kill()
    (tmp_path / "go").touch()
    await eventually(lambda: len(ledger(tmp_path)) == 4)
    await asyncio.to_thread(servers.nats.start)
    assert (await task).outcome == "PASS"


@pytest.mark.parametrize("stage", ["running", "queued"])
async def test_cancel(embedded, tmp_path, stage):
    rig, seen = await Rig(embedded, tmp_path).start(concurrency=1), []
    task = await rig.begin(counted(tmp_path), until=tmp_path / "begun", on_event=seen.append)
    if stage == "queued":
        cancel = asyncio.Event()
        cancel.set()
        second = asyncio.create_task(rig.run_plan(counted(tmp_path), cancel=cancel))
        await eventually(lambda: embedded.store.count("runs.cancels"))
    started = await eventually(lambda: seen[1:] and seen[1].payload)
    await rig.runs.ask(calls.CANCEL, calls.Cancel(run_id=started["run_id"]))
    result = await task
    assert result.statuses == ["captured", "interrupted", "skipped", "captured"]
    assert (result.outcome, result.verdict.reason) == ("INCONCLUSIVE", "the run was cancelled")
    if stage == "queued":
        assert set((await second).statuses) == {"skipped"}
    assert ledger(tmp_path) == ["1", "2", "4"]
