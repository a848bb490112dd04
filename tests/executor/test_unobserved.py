"""From a real device to the verdict: what a step did not observe is INCONCLUSIVE, and says why."""

import pytest

from tests.executor.rig import OK
from tests.landscape.hardware import KERNEL_LINE, PASSWORD, Board, program
from tests.support.logins import sshd_with_shell
from tests.support.sshd import Sshd

CLEAN = "stdout NOT_CONTAINS FATAL"


async def check(rig, device, *cases):
    """Each case is a step, its verdict, and a part of the reason."""
    result = await rig.run(*(step for step, _, _ in cases), device=device)
    for found, (step, verdict, why) in zip(result.verdict.steps, cases, strict=True):
        assert (found.verdict, why in found.reason) == (verdict, True), (step, found.reason)


@pytest.mark.parametrize("device", [None, "dut-1"])
async def test_commands(rig, sshd, device):
    await rig.add_lab([sshd.device()])
    job = "(sleep 5; echo FATAL) & echo started"
    await check(
        rig,
        device,
        ({"run": job, "assert": CLEAN}, "INCONCLUSIVE", "background job"),
        ({"run": job, "assert": "stdout EQUALS started"}, "PASS", ""),
        ({"run": "no-such-tool", "assert": CLEAN}, "INCONCLUSIVE", "exited 127"),
        ({"run": "if then", "assert": CLEAN}, "INCONCLUSIVE", "exited 2"),
        ({"run": "cat /no/log", "assert": CLEAN}, "INCONCLUSIVE", "exited 1"),
        ({"run": "cat /no/log", "assert": [CLEAN, "exit_code EQUALS 1"]}, "PASS", ""),
        ({"run": "echo a | grep FATAL", "assert": CLEAN}, "PASS", ""),
        ({"run": "echo a; kill -9 $$", "assert": CLEAN}, "INCONCLUSIVE", "exited 137"),
        ({"run": r"printf 'F\0A\0T\0A\0L\0'", "assert": CLEAN}, "INCONCLUSIVE", "UTF-16"),
        ({"wait": "1ms", "assert": CLEAN}, "INCONCLUSIVE", "records no output"),
        ({"run": "echo 40", "assert": "stdout COUNT_GTE 1"}, "PASS", "write GTE 1"),
        ({"run": "echo 40", "assert": "json COUNT_GTE 40"}, "PASS", ""),
        (
            {"until": "no-such-tool", "timeout": 1, "assert": "timed_out EQUALS true"},
            "INCONCLUSIVE",
            "",
        ),
    )


async def test_a_channel_that_the_server_closes(rig, tmp_path):
    with Sshd(tmp_path / "sshd", options={"ChannelTimeout": "session*=1s"}) as server:
        await rig.add_lab([server.device()])
        step = {"run": "sleep 6; exit 7", "assert": OK}
        await check(rig, "dut-1", (step, "INCONCLUSIVE", "no exit status"))


async def test_fish(rig, tmp_path):
    with sshd_with_shell(tmp_path / "sshd", program("fish")) as server:
        await rig.add_lab([server.device()])
        files = [{"id": "there", "exists": "/etc/passwd"}, {"id": "gone", "exists": "/etc/it's!"}]
        found = ["there EXISTS", "gone.exists EQUALS false"]
        await check(
            rig,
            "dut-1",
            ({"run": "false", "assert": OK}, "FAIL", "found 1"),
            ({"run": "echo $?", "assert": CLEAN}, "INCONCLUSIVE", "never started"),
            ({"run": "true", "evidence": files, "assert": found}, "PASS", ""),
        )


async def test_a_console(rig, tmp_path):
    (tmp_path / "saved").write_bytes(KERNEL_LINE)
    (tmp_path / "mixed").write_bytes(b"boot\n" + KERNEL_LINE)
    absent, flash = "stdout NOT_CONTAINS eth0", "false && echo FLASH_OK"
    with Board(tmp_path) as board:
        await rig.add_lab([board.device()])
        await check(
            rig,
            "board",
            ({"run": "cat saved", "assert": absent}, "FAIL", "eth0"),
            ({"run": "cat mixed", "assert": absent}, "INCONCLUSIVE", "on a console"),
            ({"run": "echo no >&2", "assert": "stderr NOT_CONTAINS no"}, "INCONCLUSIVE", "console"),
            ({"run": "echo fine", "assert": absent}, "PASS", ""),
            (
                {"run": f"echo 'pw {PASSWORD}'", "assert": f'stdout NOT_CONTAINS "pw {PASSWORD}"'},
                "INCONCLUSIVE",
                "masked secret",
            ),
            ({"serial": {"send": flash, "expect": "FLASH_OK"}, "timeout": 2}, "FAIL", "timed out"),
            (
                {"serial": {"send": flash, "expect": "board#"}, "assert": "stdout CONTAINS _OK"},
                "FAIL",
                "",
            ),
            ({"serial": {"send": "echo FATAL"}, "assert": CLEAN}, "INCONCLUSIVE", "add expect"),
        )


async def test_outlets(rig, sshd):
    def switch(name, **status):
        commands = {"on": "true", "off": "true", **status}
        return {"serviceType": "power/command", "name": name, "commands": commands, "settleTime": 0}

    await rig.add_lab(
        [sshd.device(name, features={"power": f"{name}-pdu: 1"}) for name in ("stuck", "mute")],
        [switch("stuck-pdu", status="echo on"), switch("mute-pdu")],
    )
    await check(
        rig,
        "mute",
        ({"device": "stuck", "power": "off", "assert": OK}, "INCONCLUSIVE", "still on"),
        ({"device": "stuck", "power": "cycle"}, "INCONCLUSIVE", "still on"),
        ({"power": "off", "assert": OK}, "PASS", "does not tell its state"),
        ({"power": "on", "assert": "stdout NOT_CONTAINS off"}, "INCONCLUSIVE", "not be read"),
        ({"power": "status", "assert": OK}, "INCONCLUSIVE", "not be read"),
    )


async def test_http(rig, web):
    clean, absent = "body NOT_CONTAINS FATAL", f"{web.url}/absent"
    await check(
        rig,
        None,
        ({"http": web.url, "assert": clean}, "PASS", ""),
        ({"http": absent, "assert": clean}, "INCONCLUSIVE", "HTTP 404"),
        ({"http": absent, "assert": [clean, "status EQUALS 404"]}, "PASS", ""),
        (
            {"http": {"url": web.url, "method": "HEAD"}, "assert": clean},
            "INCONCLUSIVE",
            "no output",
        ),
    )
