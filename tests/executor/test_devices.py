import asyncio

import pytest

from labproof.errors import InputError
from labproof.events.testrun import RunWaiting
from labproof.lab import Lab, LeaseRequest, Want
from tests.executor.rig import OK, Rig, is_alive, plan_of
from tests.support.net import free_port
from tests.support.waiting import eventually


async def test_commands_and_files_on_a_device(backend, tmp_path, sshd):
    rig = await Rig(backend, tmp_path).start(allow_local_shell=False)
    await rig.add_lab([sshd.device("dut-1")])
    file = str(tmp_path / "it's here")
    evidence = [{"id": "there", "exists": file}, {"id": "gone", "file": f"{file}.not"}]
    checks = ["there EXISTS", "gone.exists EQUALS false"]
    result = await rig.run(
        {
            "run": "echo $SSH_CONNECTION; exit 7",
            "assert": ["exit_code EQUALS 7", "stdout NOT_EMPTY"],
        },
        {
            "put": {"content": "abc", "to": file, "mode": "0600"},
            "evidence": evidence,
            "assert": checks,
        },
        {"get": file, "assert": "content EQUALS abc"},
        {"run": "seq 200000", "assert": "lines COUNT_GTE 200000"},
        {"wait": "ssh"},
        device="dut-1",
    )
    assert result.outcome == "PASS", result.verdict.reason
    assert (tmp_path / "it's here").stat().st_mode & 0o777 == 0o600
    assert await Lab(backend.bus).leases() == []


async def test_a_role_runs_on_all_its_devices_at_once(rig, sshd, tmp_path):
    workers = [sshd.device(f"w-{n}", role="worker", skip=n == 3) for n in range(4)]
    await rig.add_lab([*workers, sshd.device("other")])
    meet = f"touch {tmp_path}/at-${{{{ device }}}}; [ $(ls {tmp_path}/at-* | wc -l) -eq 3 ]"
    result = await rig.run(
        {"until": meet, "every": 0.05, "timeout": 30},
        {
            "run": "echo ${{ device }}",
            "assert": ["stdout EQUALS ${{ device }}", "stdout CONTAINS 1"],
        },
        device={"role": "worker"},
    )
    found = [(each.device, each.verdict) for each in result.verdict.results()]
    assert found[:3] == [("w-0", "PASS"), ("w-1", "PASS"), ("w-2", "PASS")]
    assert found[3:] == [("w-0", "FAIL"), ("w-1", "PASS"), ("w-2", "FAIL")]
    assert "skip: true" in result.read("step-2")["evidence"]["step-2-output@w-3"]["skipped"]


async def test_skipped_and_unreachable_devices_prove_nothing(rig, sshd, tmp_path):
    await rig.add_lab([sshd.device("off", skip=True), sshd.device("far", port=free_port())])
    step = {"run": f"touch {tmp_path}/made", "assert": OK}
    result = await rig.run({"device": "off", **step}, {"device": "far", **step})
    assert [step.verdict for step in result.verdict.steps] == ["INCONCLUSIVE"] * 2
    assert (result.statuses, (tmp_path / "made").exists()) == (["skipped", "captured"], False)
    assert result.read("evidence")["steps_skipped"] == 1


async def test_a_power_cycle_and_its_console(rig, sshd, tmp_path):
    state = tmp_path / "outlet"

    async def console(reader, writer):
        await eventually(lambda: state.exists() and state.read_text() == "on\n")
        writer.write(b"booting\r\nlogin: ")
        writer.write(b"hello " + await reader.readuntil(b"\r"))
        await reader.read()
        writer.close()

    server = await asyncio.start_server(console, "127.0.0.1", 0)
    commands = {"on": f"echo on > {state}", "off": f"echo off > {state}", "status": f"cat {state}"}
    ports = {1: server.sockets[0].getsockname()[1]}
    services = [
        {"serviceType": "power/command", "name": "pdu", "commands": commands},
        {"serviceType": "network/tcpserial", "name": "tty", "host": "127.0.0.1", "ports": ports},
    ]
    await rig.add_lab([sshd.device(features={"power": "pdu: 1", "serial": "tty: 1"})], services)
    result = await rig.run(
        {"power": "cycle"},
        {"serial": {"expect": "login:"}, "assert": "stdout CONTAINS booting"},
        {"serial": {"send": "root", "expect": "hello root"}},
        {"power": "status", "assert": "stdout EQUALS on"},
        {"serial": {"expect": "never"}, "timeout": 0.1},
        device="dut-1",
        timeout=30,
    )
    server.close()
    assert [step.verdict for step in result.verdict.steps] == [None, "PASS", None, "PASS", "FAIL"]


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ({"device": "dut-2", "run": "x"}, "unknown device 'dut-2'; did you mean 'dut-1'"),
        ({"device": {"role": "cook"}, "run": "x"}, "unknown role 'cook'"),
        ({"device": "dut-1", "power": "on"}, "STEP-2 needs power"),
    ],
)
async def test_what_the_lab_cannot_do_is_rejected_before_any_step(rig, sshd, step, problem):
    await rig.add_lab([sshd.device("dut-1")])
    with pytest.raises(InputError, match=f"plan.yaml:1: {problem}"):
        await rig.run({"run": f"touch {rig.folder}/made"}, step)
    assert not (rig.folder / "made").exists()


async def test_cancelling_stops_a_devices_command_and_cleans_up(rig, sshd, tmp_path):
    await rig.add_lab([sshd.device("dut-1")])
    pid, cancel = tmp_path / "pid", asyncio.Event()
    step = {"run": f"echo $$ > {pid}.new; mv {pid}.new {pid}; sleep 300"}
    plan = plan_of(step, {"run": "true"}, cleanup=[{"run": "true"}], device="dut-1")
    task = await rig.begin(plan, until=pid, cancel=cancel)
    cancel.set()
    assert (await task).statuses == ["interrupted", "skipped", "captured"]
    await eventually(lambda: not is_alive(int(pid.read_text())))


async def test_a_run_waits_for_held_devices_or_borrows_them(embedded, tmp_path, sshd):
    rig = await Rig(embedded, tmp_path).start(concurrency=1)
    await rig.add_lab([sshd.device("dut-1")])
    plan = plan_of({"device": "dut-1", "run": "true", "assert": OK}, cleanup=[{"run": "true"}])
    request = LeaseRequest(name="gate-1", holder="the gate", wants=[Want(name="dut-1")])
    cancel, seen = asyncio.Event(), []
    async with Lab(rig.backend.bus).lease(request):
        queued = asyncio.create_task(rig.run_plan(plan, on_event=seen.append, cancel=cancel))
        [waiting] = await eventually(lambda: [event for event in seen if event.holds(RunWaiting)])
        assert waiting.payload["behind"] == ["the gate"]
        assert (await rig.run_plan(plan, lease="gate-1")).outcome == "PASS"
        cancel.set()
        assert (await queued).statuses == ["skipped", "skipped"]
    late = await rig.run_plan(plan, lease="gate-1")
    assert (late.outcome, "could not be leased" in late.verdict.reason) == ("INCONCLUSIVE", True)
