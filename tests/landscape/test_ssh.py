import asyncio
import os
import tracemalloc

import pytest

from labproof.errors import InputError
from labproof_landscape import DeviceError, DeviceTimeoutError, LinkLostError, Result
from labproof_landscape.errors import MissingFileError
from labproof_landscape.masking import Masker
from labproof_landscape.ssh import command, pool
from labproof_landscape.ssh.shells import SHELLS
from tests.landscape.hardware import Cable, is_running
from tests.support.sshd import Sshd
from tests.support.waiting import eventually


@pytest.fixture
def ssh(load, sshd):
    return load(sshd.device()).device("dut-1").ssh


async def test_a_command_gives_both_streams_and_its_exit_code(ssh):
    result = await ssh.run_cmd("echo out; echo err >&2; exit 7")
    assert (result.stdout, result.stderr, result.exit_code) == (b"out\n", b"err\n", 7)
    assert (await ssh.run_cmd("kill -TERM $$")).exit_code == 143
    assert (await ssh.run_cmd("if then")).exit_code == 2
    assert (await ssh.run_cmd(["echo", "a  b", "$HOME;'"])).text == "a  b $HOME;'\n"


async def test_output_that_is_not_utf8(ssh):
    assert (await ssh.run_cmd(r"printf '\377\000\376'")).stdout == b"\xff\x00\xfe"
    assert (await ssh.run_cmd("echo next")).text == "next\n"


async def test_a_command_that_reads_stdin(ssh):
    assert (await ssh.run_cmd("cat")).exit_code == 0
    data = os.urandom(3_000_000)
    assert (await ssh.run_cmd("cat", stdin=data)).stdout == data
    assert (await ssh.run_cmd("true", stdin=data)).exit_code == 0


async def test_a_background_job_does_not_hold_the_channel_and_lives_on(ssh):
    result = await ssh.run_cmd("sleep 60 & echo $! >&2; head -c 3000000 /dev/zero", timeout=30)
    assert (result.exit_code, len(result.stdout)) == (0, 3_000_000)
    assert (await ssh.run_cmd(f"kill {int(result.stderr)}")).exit_code == 0


async def test_output_is_capped_and_the_rest_counted(ssh):
    result = await ssh.run_cmd("head -c 5000000 /dev/zero", into=Result(Masker(), 1000))
    assert (len(result.stdout), result.out.dropped, result.truncated) == (1000, 4_999_000, True)


async def test_fifty_commands_run_at_once(ssh, tmp_path):
    (tmp_path / "here").mkdir()
    os.mkfifo(gate := tmp_path / "gate")
    held = os.open(gate, os.O_RDWR)
    line = "exec <{0}/gate; : >{0}/here/{1}; read _; echo {1}"
    running = asyncio.gather(*(ssh.run_cmd(line.format(tmp_path, n)) for n in range(50)))
    await eventually(lambda: len(list((tmp_path / "here").iterdir())) == 50)
    os.close(held)
    assert [int(result.stdout) for result in await running] == list(range(50))


async def test_a_server_that_allows_one_session(load, tmp_path):
    with Sshd(tmp_path / "sshd", options={"MaxSessions": 1}) as server:
        ssh = load(server.device()).device("dut-1").ssh
        results = await asyncio.gather(*(ssh.run_cmd(f"sleep 0.3; echo {n}") for n in range(4)))
        assert [int(result.stdout) for result in results] == [0, 1, 2, 3]


async def test_commands_in_a_row_share_one_connection(ssh):
    assert len({(await ssh.run_cmd("echo $SSH_CLIENT")).text for _ in range(30)}) == 1


async def test_two_devices_on_one_host(load, sshd, own_sshd):
    landscape = load(sshd.device("a"), own_sshd.device("b"))
    seen = [(await d.ssh.run_cmd("echo $SSH_CLIENT")).text.split()[-1] for d in landscape.devices]
    assert seen == [str(sshd.port), str(own_sshd.port)]


async def test_many_devices_behind_a_server_that_limits_logins(load, tmp_path):
    with Sshd(tmp_path / "sshd", options={"MaxStartups": 10}) as server:
        devices = load(*(server.device(f"d-{n}") for n in range(30))).devices
        results = await asyncio.gather(*(device.ssh.run_cmd("true") for device in devices))
        assert {result.exit_code for result in results} == {0}


async def test_a_timeout_kills_the_process_group(ssh):
    await ssh.run_cmd("true")
    result = Result(Masker())
    with pytest.raises(DeviceTimeoutError, match="timed out after 1 s; it was killed"):
        await ssh.run_cmd(
            "trap '' TERM HUP; sleep 60 & bash -mc 'sleep 60 & echo $!; wait' & echo $$; wait",
            timeout=1,
            into=result,
        )
    shell, own_group = result.stdout.split()
    await eventually(lambda: not is_running(shell) and not is_running(own_group))
    assert result.exit_code is None


async def test_a_link_that_freezes_until_the_timeout(load, sshd, monkeypatch):
    monkeypatch.setattr(command, "KILL_SECONDS", 0.3)
    async with Cable(sshd.port).plugged_in() as cable:
        ssh, result = load(sshd.device(port=cable.port)).device("dut-1").ssh, Result(Masker())
        await ssh.run_cmd("true")
        running = asyncio.create_task(ssh.run_cmd("echo $$; sleep 60", timeout=1.5, into=result))
        await eventually(lambda: result.stdout)
        cable.freeze()
        with pytest.raises(DeviceTimeoutError, match="the link is dead"):
            await running
        assert (await ssh.run_cmd(f"kill -KILL -{int(result.stdout)}", timeout=9)).exit_code == 0


async def test_keepalives_notice_a_frozen_link(load, sshd, monkeypatch):
    monkeypatch.setattr(pool, "KEEPALIVE_SECONDS", 0.3)
    async with Cable(sshd.port).plugged_in() as cable:
        ssh, result = load(sshd.device(port=cable.port)).device("dut-1").ssh, Result(Masker())
        running = asyncio.create_task(ssh.run_cmd("echo $$; sleep 60", into=result))
        await eventually(lambda: result.stdout)
        cable.freeze()
        with pytest.raises(LinkLostError):
            await running
        assert (await ssh.run_cmd(f"kill -KILL -{int(result.stdout)}")).exit_code == 0


async def test_it_reconnects_after_a_reboot(load, own_sshd):
    ssh = load(own_sshd.device()).device("dut-1").ssh
    await ssh.run_cmd("true")
    own_sshd.stop()
    own_sshd.start()
    assert (await ssh.run_cmd("echo back")).text == "back\n"

    own_sshd.stop()
    await ssh.wait_until_down()
    with pytest.raises(DeviceTimeoutError, match="connection refused"):
        await ssh.wait_until_reachable(timeout=0.3)
    waiting = asyncio.create_task(ssh.wait_until_reachable())
    await asyncio.to_thread(own_sshd.start)
    await waiting
    assert (await ssh.run_cmd("true")).exit_code == 0


async def test_a_command_a_power_cycle_then_a_command(load, own_sshd, tmp_path):
    commands = {"on": "touch on", "off": "touch off"}
    pdu = {"serviceType": "power/command", "name": "pdu", "commands": commands, "cycleDelay": 0}
    async with Cable(own_sshd.port).plugged_in() as cable:
        entry = own_sshd.device(port=cable.port, features={"power": "pdu: 1"})
        device = load(entry, services=[pdu]).device("dut-1")
        await device.ssh.run_cmd("true")
        cable.freeze()
        await device.power.cycle()
        assert (await device.ssh.run_cmd("echo again", timeout=10)).text == "again\n"


@pytest.mark.parametrize("sftp", [{}, {"Subsystem": None}], ids=["sftp", "no-sftp"])
async def test_put_and_get(load, tmp_path, sftp):
    with Sshd(tmp_path / "sshd", options=sftp) as server:
        ssh = load(server.device()).device("dut-1").ssh
        path, data = tmp_path / "it's a file", os.urandom(700_000)
        await ssh.put(str(path), data, mode=0o751)
        assert (path.read_bytes(), path.stat().st_mode & 0o777) == (data, 0o751)
        assert await ssh.get(str(path)) == data
        part = Result(Masker(), 10)
        assert (await ssh.get(str(path), into=part), part.out.dropped) == (data[:10], 699_990)
        with pytest.raises(MissingFileError, match="no such file"):
            await ssh.get(str(tmp_path / "absent"))
        with pytest.raises(DeviceError, match="directory"):
            await ssh.get(str(tmp_path))


async def test_a_secret_is_masked_even_where_the_output_is_cut(load, sshd):
    secret = {"identifier": "other", "username": "u", "password": "sesame-1234"}
    landscape = load(sshd.device(), credentials=[secret])
    ssh = landscape.device("dut-1").ssh
    assert (await ssh.run_cmd("printf a-sesa; sleep .1; echo me-1234")).text == "a-***********\n"
    cut = await ssh.run_cmd("echo a-sesame-1234", into=Result(landscape.site.masker, 8))
    assert cut.text == "a-******"
    assert sshd.keyfile.read_text().split("\n")[2].encode() not in await ssh.get(str(sshd.keyfile))


async def test_a_short_secret_is_masked_where_it_is_a_word_of_a_text(load, sshd):
    secret = {"identifier": "other", "username": "u", "password": "10"}
    ssh = load(sshd.device(), credentials=[secret]).device("dut-1").ssh
    printed = await ssh.run_cmd("echo 10 pw=10. 100 10.0.0.1 eth-10")
    assert printed.text == "** pw=**. 100 10.0.0.1 eth-10\n"
    assert (await ssh.run_cmd(r"printf '\0 10 '")).stdout == b"\0 10 "


def test_output_is_held_once():
    result = Result(Masker(["sesame"]))
    tracemalloc.start()
    for _ in range(64):
        result.out.add(bytes(2**16))
    both = result.stdout, result.stdout
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(both[1]) == 2**22 and peak < 1.5 * 2**22


async def test_a_credential_must_be_the_devices_own(ssh):
    with pytest.raises(InputError, match="not one of its credentials"):
        await ssh.run_cmd("true", credential="another")


async def test_a_windows_client_gets_its_own_quoting(load, tmp_path):
    options = {"ForceCommand": 'printf %s "$SSH_ORIGINAL_COMMAND"'}
    with Sshd(tmp_path / "sshd", options=options) as server:
        ssh = load(server.device(deviceType="network/client-windows")).device("dut-1").ssh
        assert (await ssh.run_cmd(r"dir C:\ & ver")).text == r"dir C:\ & ver"
        sent = await ssh.run_cmd([r"C:\Program Files\a.exe", "x & y", "%PATH%"])
        assert sent.text == r'"C:\Program Files\a.exe" ^"x ^& y^" ^%PATH^%'
    assert SHELLS["powershell"].line(["a b", "it's"]) == "& 'a b' 'it''s'"


async def test_a_command_is_killed_however_early_it_is_cancelled(ssh, tmp_path):
    for delay in range(10):
        await ssh.run_cmd("true")
        running = asyncio.create_task(ssh.run_cmd(f"echo $$ >> {tmp_path}/pids; sleep 60"))
        await asyncio.sleep(delay / 2000)
        running.cancel()
        await asyncio.wait([running])
    await ssh.run_cmd(f"touch {tmp_path}/pids")
    await eventually(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))
