"""Plans on boards: U-Boot under QEMU, and a virtual Linux whose console the test can write to."""

import asyncio
import json
from functools import partial

import pytest

from labproof.errors import InputError
from labproof.formats.plan import Procedure
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from labproof_landscape.virtual import virtual_lab
from labproof_reviewer.evidence.folder import judge_folder
from tests.executor.rig import OK, plan_of
from tests.support.qemu import qemu_board
from tests.support.waiting import eventually

BUG = b"[    7.000000] \x1b[31mBUG\x1b[0m: unable to handle page fault\r\n"
TRUE = {"run": "true", "assert": OK}


def uboot(command, *assertions):
    return {"serial": {"run": command, "shell": "uboot"}, "assert": assertions}


@pytest.fixture
async def wired(rig, sshd):
    """A device with SSH and a console. Gives the far end of each connection to the console."""
    writers = []
    server = await asyncio.start_server(lambda _, writer: writers.append(writer), "127.0.0.1", 0)
    ports = {1: server.sockets[0].getsockname()[1]}
    tty = {"serviceType": "network/tcpserial", "name": "tty", "host": "127.0.0.1", "ports": ports}
    await rig.add_lab([sshd.device(features={"serial": "tty: 1"}), sshd.device("bare")], [tty])
    yield writers
    for each in (server, *writers):
        each.close()


async def during_a_step(rig, happen, step=None, **fields):
    """Run three steps, and let something happen in the second."""
    began, go = rig.folder / "began", rig.folder / "go"
    wait = {"run": f"echo waiting; touch {began}; until [ -e {go} ]; do sleep 0.05; done"}
    plan = plan_of(TRUE, wait | (step or {}), TRUE, device="dut-1", **fields)
    running = await rig.begin(plan, until=began)
    await happen()
    if not step:
        go.touch()
    return await running


async def say(writers, data):
    writers[-1].write(data)
    await writers[-1].drain()
    await asyncio.sleep(0.05)


async def test_uboot_in_a_plan(rig, tmp_path):
    with qemu_board(tmp_path) as (device, services):
        await rig.add_lab([device], services)
        result = await rig.run(
            {"reboot": {"power": True, "until": "uboot"}},
            uboot("setenv a 5; printenv a", OK, "stdout EQUALS a=5"),
            {"serial": {"send": "version", "expect": ["barebox", "U-Boot 2"]}},
            {"serial": {"expect": r"GNU ld .* \d+\.\d+", "regex": True}},
            {"reboot": {"shell": "uboot", "until": "uboot"}, "assert": "stdout CONTAINS came back"},
            uboot("printenv a", "exit_code EQUALS 1"),
            {"reboot": {"run": "version", "shell": "uboot", "until": "uboot"}, "timeout": 1},
            {"serial": {"break": True}, "assert": OK},
            {"reboot": "power"},
            device="board",
        )
    verdicts = [step.verdict for step in result.verdict.steps]
    assert verdicts == [None, "PASS", None, None, "PASS", "PASS", "FAIL", "PASS", "INCONCLUSIVE"]
    assert "no Unix shell" in result.verdict.steps[-1].reason
    assert "was not seen to go down" in result.verdict.reason
    [log] = result.read("consoles")["logs"]
    printed = (result.folder / log["file"]["path"]).read_bytes()
    assert b"resetting" in printed[slice(*log["steps"]["STEP-5"])]


async def test_a_bug_that_no_step_read_fails_the_run(rig, wired):
    result = await during_a_step(rig, partial(say, wired, BUG), fail_on=["Oops", "BUG:"])
    assert [step.verdict for step in result.verdict.steps] == ["PASS", "FAIL", "PASS"]
    assert "BUG: unable to handle page fault" in result.verdict.reason
    assert (result.folder / "console-dut-1.log").read_bytes() == BUG
    assert 'href="console-dut-1.log"' in (result.folder / "report.html").read_text()
    assert "](console-dut-1.log)" in (result.folder / "report.md").read_text()
    assert await judge_folder(result.folder) == result.verdict


async def test_a_clean_log_passes_until_it_is_cut_or_lost(rig, wired):
    result = await during_a_step(rig, partial(say, wired, b"all is well\r\n"), fail_on="BUG:")
    assert result.outcome == "PASS"
    assert result.verdict.reason.endswith("no fail_on pattern is in 13 bytes of console log")
    for name in ("console-dut-1.log", "consoles.json"):
        whole = (file := result.folder / name).read_bytes()
        for damage in (partial(file.write_bytes, whole[:-2]), file.unlink):
            damage()
            assert (await judge_folder(result.folder)).verdict == "INCONCLUSIVE"
        file.write_bytes(whole)


async def test_a_console_that_drops_out_cannot_pass(rig, wired):
    async def hang_up():
        wired[0].close()
        await eventually(lambda: len(wired) > 1)

    result = await during_a_step(rig, hang_up, fail_on="BUG:")
    assert (result.outcome, "a gap at byte 0" in result.verdict.reason) == ("INCONCLUSIVE", True)
    assert (await rig.run(TRUE, device="dut-1", fail_on="BUG:")).outcome == "PASS"


@pytest.mark.parametrize(("said", "outcome"), [(b"fine\r\n", "INCONCLUSIVE"), (BUG, "FAIL")])
async def test_a_successor_keeps_the_log_and_marks_a_gap(rig, wired, said, outcome):
    await rig.executor.abort()
    await rig.add_executor(claim_seconds=2)

    async def take_over():
        await say(wired, said)
        await rig.executor.abort()
        await rig.add_executor()

    result = await during_a_step(rig, take_over, fail_on="BUG:")
    [log] = result.read("consoles")["logs"]
    assert (result.outcome, (result.folder / "console-dut-1.log").read_bytes()) == (outcome, said)
    assert [gap["reason"] for gap in log["gaps"]] == ["another executor took the run over"]


async def test_a_log_over_its_limit_cannot_pass(rig, wired, monkeypatch):
    monkeypatch.setattr("labproof_executor.consoles.output_limit", lambda _: 10)
    result = await during_a_step(rig, partial(say, wired, b"." * 10 + BUG), fail_on="BUG:")
    assert (result.outcome, "first 10 bytes" in result.verdict.reason) == ("INCONCLUSIVE", True)


async def test_fail_on_with_no_console_or_nothing_on_it_proves_nothing(rig, wired):
    assert (await rig.run(TRUE, device="bare", fail_on="BUG:")).outcome == "INCONCLUSIVE"
    silent = await rig.run({"run": "true"}, device="dut-1", fail_on="BUG:")
    assert silent.outcome == "INCONCLUSIVE"


async def test_a_panic_on_the_console_ends_a_step_over_ssh(rig, wired):
    stop = {"stop_on": "BUG:", "timeout": 600}
    result = await during_a_step(rig, partial(say, wired, BUG), stop, cleanup=[TRUE])
    assert (result.outcome, result.statuses[2:]) == ("FAIL", ["skipped", "captured"])
    assert (result.output("step-2")["stopped"], result.output("step-2")["stdout"]) == (
        "BUG:",
        "waiting\n",
    )


async def test_reboots_of_a_virtual_device(rig, tmp_path):
    async with virtual_lab(tmp_path / "lab") as lab:
        landscape = load_landscape(lab.landscape, lab.credentials)
        await rig.backend.mount("landscape-agent", partial(agent.parts, landscape=landscape))
        mark, gone = {"run": "touch /tmp/a"}, {"run": "cat /tmp/a", "assert": "exit_code GT 0"}
        ways = (True, "power", {"until": "console"})
        steps = [step for way in ways for step in (mark, {"reboot": way}, gone)]
        result = await rig.run(*steps, device="dut-1", fail_on="Kernel panic", timeout=30)
        assert result.outcome == "PASS", result.verdict.reason
        idle = {"reboot": "echo", "timeout": 1}
        result = await rig.run(idle, {"reboot": "exit 1"}, TRUE, device="dut-1")
    assert [step.verdict for step in result.verdict.steps] == ["FAIL", "INCONCLUSIVE", "PASS"]
    assert "'exit 1' exited 1" in result.verdict.steps[1].reason


async def test_an_outage_of_ssh_alone_is_no_reboot(rig, sshd, tmp_path):
    async def carry(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def join(reader, writer):
        far = await asyncio.open_connection("127.0.0.1", sshd.port)
        await asyncio.gather(carry(reader, far[1]), carry(far[0], writer), return_exceptions=True)

    server = await asyncio.start_server(join, "127.0.0.1", 0)
    await rig.add_lab([sshd.device(port=(port := server.sockets[0].getsockname()[1]))])
    plan = plan_of({"reboot": f"touch {tmp_path}/down", "timeout": 6}, TRUE, device="dut-1")
    running = await rig.begin(plan, until=tmp_path / "down")
    server.close()
    await asyncio.sleep(1.5)
    server = await asyncio.start_server(join, "127.0.0.1", port)
    result = await running
    server.close()
    assert result.outcome == "FAIL"
    assert "its boot id is the same" in result.verdict.reason


async def test_a_reboot_that_the_device_cannot_take_is_rejected(rig, wired):
    for reboot, need in (("power", "power"), ({"until": "uboot"}, "serial")):
        with pytest.raises(InputError, match=f"STEP-1 needs {need}"):
            await rig.run({"reboot": reboot}, device="bare")


def test_the_executor_is_not_told_fail_on_and_an_older_reviewer_refuses_it():
    stored = plan_of(TRUE, fail_on="BUG:").plan.encode()
    assert json.loads(stored)["schema_version"] == "2.0"
    assert b"BUG" not in Procedure.decode(stored, "plan.json").encode()
    old = plan_of({"serial": {"send": "a", "expect": "b"}}, device="d").plan.encode()
    assert json.loads(old)["schema_version"] == "1.0"
    assert json.loads(old)["steps"][0]["action"] == {"kind": "serial", "send": "a", "expect": "b"}


@pytest.mark.parametrize(
    ("step", "fields", "problem"),
    [
        (TRUE, {"fail_on": "("}, "not a regular expression"),
        (TRUE, {"fail_on": "${{ device }}"}, "only vars and the matrix"),
        ({"serial": {"expect": "(", "regex": True}}, {}, "not a regular expression"),
        ({"serial": {"expect": ["a", "b"], "regex": True}}, {}, "needs one expect"),
        ({"serial": {"send": "a", "shell": "uboot"}}, {}, "only with run"),
        ({"serial": {"run": "a", "break": True}}, {}, "or else run"),
        ({"reboot": False}, {}, "leave the step out"),
        ({"reboot": {"power": True, "run": "a"}}, {}, "not both"),
    ],
)
def test_mistakes_in_a_boards_plan(step, fields, problem):
    with pytest.raises(InputError, match=problem):
        plan_of(step, device="d", **fields)
