"""Other servers and login shells: what was not seen of a command is never reported as seen."""

import asyncio
import random
import shlex

import pytest

from labproof_landscape import (
    DeviceError,
    DeviceTimeoutError,
    LinkLostError,
    Result,
    load_landscape,
)
from labproof_landscape.masking import Masker
from labproof_landscape.ssh import command
from labproof_landscape.ssh.kill import kill_command
from tests.landscape.hardware import is_running, program
from tests.support.logins import dropbear, frr_router, scripted_server, sshd_with_shell
from tests.support.sshd import Sshd
from tests.support.waiting import eventually

AWKWARD = ["a  b", "$HOME;'", "back\\\\slash\\", "bang!s", "*", "~", "{a,b}", ""]


async def test_a_channel_that_closes_with_no_exit_status(load, tmp_path):
    with Sshd(tmp_path / "sshd", options={"ChannelTimeout": "session*=1s"}) as server:
        ssh = load(server.device()).device("dut-1").ssh
        with pytest.raises(LinkLostError, match="no exit status"):
            await ssh.run_cmd("sleep 6; exit 7")


@pytest.mark.parametrize("shell", ["fish", "tcsh", "dash"])
async def test_commands_run_under_any_login_shell(load, tmp_path, shell):
    with sshd_with_shell(tmp_path / "sshd", program(shell)) as server:
        ssh = load(server.device()).device("dut-1").ssh
        result = await ssh.run_cmd("echo out; false")
        assert (result.stdout, result.stderr, result.exit_code) == (b"out\n", b"", 1)
        assert (await ssh.run_cmd(["printf", "%s\\n", *AWKWARD])).text.splitlines() == AWKWARD
        result = Result(Masker())
        with pytest.raises(DeviceTimeoutError, match="it was killed"):
            line = "setsid --wait sh -c 'echo $$; exec sleep 60'; true"
            await ssh.run_cmd(line, timeout=1.5, into=result)
        assert not is_running(result.stdout)


async def test_a_group_is_only_ever_killed_by_the_builtin_of_sh():
    """Nothing is run here: the kill of procps would take this group for every process."""
    lines = []

    async def device_without_proc(line):
        lines.append(shlex.split(line))
        return Result(Masker())

    assert not await kill_command(1234, device_without_proc)
    assert ["sh", "-c", "kill -KILL -1234"] in lines
    assert {tuple(line[:-1]) for line in lines} == {("sh", "-c")}


async def test_a_command_that_never_started_has_no_exit_code(load, tmp_path):
    with Sshd(tmp_path / "sshd", options={"ForceCommand": "echo maintenance"}) as server:
        ssh, result = load(server.device()).device("dut-1").ssh, Result(Masker())
        with pytest.raises(DeviceError, match=r"never started .* said 'maintenance'"):
            await ssh.run_cmd("false", into=result)
        assert result.exit_code is None


async def test_vtysh_gets_the_command_alone(load, tmp_path_factory):
    with frr_router(tmp_path_factory.mktemp("frr")) as server:
        lab = load(server.device("named", platform="frr.frr.frr"), server.device("unnamed"))
        shown = await lab.device("named").ssh.run_cmd("show version")
        assert (shown.exit_code, shown.text.split()[0]) == (0, "FRRouting")
        assert (await lab.device("named").ssh.run_cmd("show nonsense")).exit_code == 1
        with pytest.raises(DeviceError, match=r"never started .* set its platform"):
            await lab.device("unnamed").ssh.run_cmd("show version")


async def test_a_timeout_on_dropbear_kills_the_children_and_nothing_else(load, tmp_path):
    with dropbear(tmp_path / "dropbear") as entry:
        ssh, result = load(entry).device("dut-1").ssh, Result(Masker())
        beside = asyncio.create_task(ssh.run_cmd("until [ -e go ]; do sleep 0.1; done"))
        await ssh.run_cmd("true")
        line = "(sleep 60 & echo $!); sleep 60 >/dev/null 2>&1 & echo $! $$; wait"
        with pytest.raises(DeviceTimeoutError, match="it was killed"):
            await ssh.run_cmd(line, timeout=1, into=result)
        assert [is_running(pid) for pid in result.stdout.split()] == [False] * 3
        await ssh.run_cmd("touch go")
        assert (await beside).exit_code == 0

        line, result = "(sleep 60 >/dev/null 2>&1 & echo $!); sleep 60", Result(Masker())
        with pytest.raises(DeviceTimeoutError, match="may still run"):
            await ssh.run_cmd(line, timeout=1, into=result)
        await ssh.run_cmd(f"kill {int(result.stdout)}")
        await eventually(lambda: not is_running(result.stdout))


@pytest.mark.parametrize("ending", ["eof", "close", "silence", "disconnect"])
async def test_a_server_that_sends_its_exit_status_early(load, tmp_path, monkeypatch, ending):
    data = random.Random(13).randbytes(14_000_000)
    if ending == "silence":
        monkeypatch.setattr(command, "_SILENCE_SECONDS", 1)

    async def serve(process):
        process.channel._send_request(b"exit-status", bytes(4))
        for at in range(0, len(data), 7_000_000):
            await asyncio.sleep(0.25)
            process.stdout.write(data[at : at + 7_000_000])
            await process.stdout.drain()
        if ending == "eof":
            process.stdout.write_eof()
        elif ending == "close":
            process.close()
        elif ending == "disconnect":
            process.channel.get_connection().abort()

    server, entry = await scripted_server(tmp_path / "server", serve)
    async with server:
        landscape = load(entry)
        result = await landscape.device("dut-1").ssh.run_cmd("x", into=Result(Masker(), 2**24))
        await landscape.close()
    assert result.truncated == (ending in ("silence", "disconnect"))
    assert data.startswith(result.stdout) if result.truncated else result.stdout == data


async def test_a_virtual_devices_output_arrives_byte_for_byte(virtual):
    async with load_landscape(virtual.landscape, virtual.credentials) as landscape:
        ssh, data = landscape.device("dut-1").ssh, random.Random(14).randbytes(1_000_000)
        command = "cat >f; cat" + " f" * 14
        result = await ssh.run_cmd(command, stdin=data, into=Result(Masker(), 2**24))
    assert (result.stdout == data * 14, result.truncated) == (True, False)
