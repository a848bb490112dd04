"""What a twin keeps from its commands, and what it leaves behind."""

import asyncio
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from labproof_landscape.errors import DeviceTimeoutError, MissingFileError
from labproof_landscape.twin import machine
from labproof_landscape.twin.devices import landscape_of
from labproof_landscape.twin.machine import TwinError
from tests.executor.rig import is_alive
from tests.support.cli import LABPROOF
from tests.support.waiting import eventually, wait_until
from tests.twin.networks import shell, twin_of, two_ways
from tests.twin.processes import descendants


async def test_commands_see_no_file_secret_process_or_socket_of_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_SECRET", "hunter2")
    (tmp_path / "mine").write_text("private")
    before = set(descendants())
    with socket.create_server(("127.0.0.1", 0)) as server:
        async with twin_of(two_ways()) as twin:
            assert (await shell(twin, "left", f"test -e {tmp_path} -o -e {__file__}"))[0] == 1
            assert (await shell(twin, "left", "touch /usr/x || touch /etc/x || touch /x"))[0] == 1
            _, seen = await shell(twin, "left", "env; cat /proc/*/environ /proc/*/cmdline")
            assert "PATH=" in seen
            assert not re.search("hunter2|pytest|supervisor", seen)
            port = server.getsockname()[1]
            assert (
                "refused"
                in (await shell(twin, "left", f"bash -c ': < /dev/tcp/127.0.0.1/{port}'"))[1]
            )
            _, links = await shell(twin, "left", "ip -brief link")
            assert re.findall(r"^\w+", links, re.MULTILINE) == ["lo", "eth0"]
            _, capabilities = await shell(twin, "left", "grep CapEff /proc/self/status")
            assert int(capabilities.split()[1], 16) == 0x3420, "kill, and three of the network's"
            assert await shell(twin, "left", "ulimit -Ht; ulimit -Hd") == (0, "600\n1048576\n")
            statuses = [
                Path(f"/proc/{pid}/status").read_text() for pid in set(descendants()) - before
            ]
    assert statuses
    assert not any(re.search(r"^Uid:\s+0\b", status, re.MULTILINE) for status in statuses)


async def test_a_device_keeps_its_files_and_jobs_until_its_power_goes():
    async with twin_of(two_ways()) as twin:
        left = landscape_of(twin).device("left")
        await left.twin.put("my file", b"\xff\0", mode=0o640)
        assert await left.twin.get("my file") == b"\xff\0"
        started = await left.twin.run_cmd("sleep 600 & stat -c %a 'my file' > /dev/stdout")
        assert (started.text, started.left_open) == ("640\n", True)
        with pytest.raises(DeviceTimeoutError):
            await left.twin.run_cmd("sleep 700", timeout=0.3)

        async def sleepers():
            listing = await left.twin.run_cmd("cat /proc/*/cmdline")
            assert not listing.left_open
            return re.findall(r"sleep\0(\d+)", listing.text)

        async def only_the_job_is_left():
            return await sleepers() == ["600"]

        await eventually(only_the_job_is_left)
        await left.power.off()
        with pytest.raises(TwinError, match="left is powered off"):
            await left.twin.run_cmd("true")
        await left.power.on()
        assert await sleepers() == []
        with pytest.raises(MissingFileError):
            await left.twin.get("my file")


def test_nothing_is_left_after_kill_9(tmp_path):
    net = two_ways()
    net.spec("r1")["routing"] = {"ospf": {"interfaces": ["main"]}}
    (tmp_path / "net.yaml").write_text(net.text)
    command = [*LABPROOF, "-i", tmp_path, "twin", "exec", "r1", "--", "echo; sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"\n"
        processes = descendants(owner.pid)
        names = {Path(f"/proc/{pid}/comm").read_text().strip() for pid in processes}
        owner.kill()
    assert {"zebra", "ospfd"} <= names
    wait_until(lambda: not any(map(is_alive, processes)))
    assert [path.name for path in tmp_path.iterdir()] == ["net.yaml"]


async def test_a_twin_whose_supervisor_is_killed_says_so():
    before = set(descendants())
    async with twin_of(two_ways()) as twin:
        running = asyncio.create_task(shell(twin, "left", "sleep 600"))
        await shell(twin, "left", "true")
        supervisor, *others = (pid for pid in descendants() if pid not in before)
        os.kill(supervisor, 9)
        with pytest.raises(TwinError, match="the twin has stopped"):
            await running
        await eventually(lambda: not any(map(is_alive, others)))


def test_where_user_namespaces_are_forbidden_one_message_says_what_to_do(tmp_path):
    (tmp_path / "net.yaml").write_text(two_ways().text)
    # The limit holds only inside this new user namespace.
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    command = ["unshare", "-Ur", "sh", "-ec", forbid, "sh", *LABPROOF, "-i", tmp_path, "twin", "up"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert re.fullmatch(
        r"error: the twin cannot run here: .*forbids user namespaces.*sysctl.*\n", done.stderr
    )


def test_a_missing_program_and_another_system_are_named(monkeypatch):
    monkeypatch.setattr(machine, "PATH", machine.PATH.partition(":/usr/lib/frr")[0])
    with pytest.raises(TwinError, match="apt-get install frr`"):
        machine.check_machine()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(TwinError, match="it needs Linux"):
        machine.check_machine()
