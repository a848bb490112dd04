import asyncio
import json
import os
import select
import signal
import subprocess
import sys
from functools import partial

import pytest
from click.testing import CliRunner

from labproof.lab import Lab, LeaseRequest, Want
from labproof_cli.main import main
from labproof_landscape import load_landscape
from labproof_landscape.service import parts
from tests.support.cli import LABPROOF, labproof_async
from tests.support.net import free_port
from tests.support.sshd import write_lab
from tests.support.waiting import eventually, wait_until

SUITE = """
import pytest

@pytest.mark.lab(role="worker")
def test_it(lab_device):
    assert lab_device.ssh.run_cmd("hostname").text == lab_device.name + "\\n"
    lab_device.ssh.put("/tmp/a", b"abc")
    assert lab_device.ssh.get("/tmp/a") == b"abc"
    lab_device.power.cycle()
    assert b"Linux" in lab_device.serial.expect("login:")
    assert lab_device.serial.run_cmd("exit 4").exit_code == 4
    assert lab_device.power.status() == "on"

@pytest.mark.lab("router-1")
def test_skipped(lab_device):
    raise AssertionError
"""


@pytest.fixture
def lab(tmp_path, sshd, monkeypatch):
    """Runs `labproof lab` in a folder with a Landscape."""
    commands = {"on": "echo on >{port}", "off": "echo off >{port}", "status": "cat {port}"}
    devices = [
        sshd.device("w-1", role="worker", features={"power": "pdu: 1"}),
        sshd.device("w-2", role="worker"),
        sshd.device("w-3", role="worker", skip=True),
        sshd.device("new", hostKey=None),
        sshd.device("dead", port=free_port()),
    ]
    write_lab(
        tmp_path, devices, [{"serviceType": "power/command", "name": "pdu", "commands": commands}]
    )
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(main, ["lab", *args], catch_exceptions=False)


def test_list(lab):
    assert [line.split()[0] for line in lab("list", "w-*").stdout.splitlines()] == [
        "NAME",
        "w-1",
        "w-2",
    ]
    listed = json.loads(lab("--landscape", "landscape.yaml", "list", "--json").stdout)
    assert [device["skip"] for device in listed] == [False, False, True, False, False]


def test_check_and_trust(lab):
    checked = lab("check", "w-2", "new,dead", "--json")
    assert checked.exit_code == 1
    assert [device["state"] for device in json.loads(checked.stdout)] == ["up", "down", "down"]
    assert "now trusting SHA256:" in lab("trust", "new").stdout
    assert lab("check", "new").exit_code == 0


def test_a_changed_key_needs_replace(lab, sshd, own_sshd, tmp_path):
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {own_sshd.host_key}\n")
    assert "give --replace" in lab("trust", "new").stderr
    assert lab("trust", "--replace", "new").exit_code == lab("check", "new").exit_code == 0


def test_a_lab_of_consoles_has_no_key_to_trust(lab, tmp_path):
    write_lab(tmp_path, [{"deviceType": "serial/console", "name": "board", "port": "/dev/null"}])
    whole, named = lab("trust"), lab("trust", "board")
    assert (whole.exit_code, named.exit_code) == (0, 2)
    assert "no host key to record" in whole.stderr
    assert "board has no ssh" in named.stderr


def test_exec(lab):
    one = lab("exec", "w-1", r"printf '\377'; echo oh >&2; exit 5")
    assert (one.stdout_bytes, one.stderr, one.exit_code) == (b"\xff", "oh\n", 5)
    assert lab("exec", "w-1", "echo", "-n", "a  b").stdout == "a  b"
    both = lab("exec", "w-1", "w-2", "echo hi")
    assert sorted(both.stdout.splitlines()) == ["w-1 | hi", "w-2 | hi"]
    many = lab("exec", "--role", "worker", "--", "echo", "--json")
    assert sorted(many.stdout.splitlines()) == ["w-1 | --json", "w-2 | --json"]
    mixed = lab("exec", "--json", "w-1", "dead", "--", "true")
    assert mixed.exit_code == 1
    assert {json.loads(line)["status"] for line in mixed.stdout.splitlines()} == {"done", "failed"}
    assert lab("exec", "w-1", "--timeout", "0.5s", "sleep 60").exit_code == 124


def test_power(lab):
    assert lab("power", "status").stdout == "w-1: unknown\n"
    assert lab("power", "off", "w-1").stdout == lab("power", "w-1", "status").stdout == "w-1: off\n"


def test_a_command_under_a_lease_is_given_its_secret(lab):
    assert lab("lease", "w-1", "--", "sh", "-c", 'test -n "$LABPROOF_LEASE_SECRET"').exit_code == 0


def test_a_kept_lease_excludes_others_until_it_is_released(lab):
    name = json.loads(
        lab("lease", "--role", "worker", "--count", "2", "--for", "1h", "--json").stdout
    )["name"]
    assert "w-1, w-2" in lab("lease").stdout
    assert "still in use" in lab("exec", "--wait", "0", "w-1", "true").stderr
    assert lab("exec", "--lease", name, "w-1", "true").exit_code == 0
    lab("lease", "--release", name)
    assert (
        lab("lease", "w-1", "--", "sh", "-c", 'test "$LABPROOF_DEVICES" = w-1 && exit 6').exit_code
        == 6
    )
    assert json.loads(lab("lease", "--json").stdout) == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("exec w1 true", "did you mean 'w-1'"),
        ("exec w-1", "give a command"),
        ("exec --rol x -- true", "No such option"),
        ("exec w-1 ls --all", "w-1 is a device, where a command is expected"),
        ("exec w-1 w-2 uname -r", "put -- before the command"),
        ("exec w-1 ip --json link", "an option stands inside the command"),
        ("power on w-1 --timeout 0", "timeout"),
        ("exec dead true", "connection refused"),
        ("exec --role none true", "no device matches role=none"),
        ("exec --timeout soon w-1 true", "not a duration"),
        ("power off", "name a device"),
        ("power w-1", "say what to do"),
        ("power on w-2", "w-2 has no power feature"),
        ("console w-1", "w-1 has no serial feature"),
        ("lease --release nothing", "no lease is named"),
        ("list --landscape absent.yaml", "absent.yaml: cannot be read"),
        ("list --remote", "no services are configured"),
    ],
)
def test_bad_input(lab, args, message):
    result = lab(*args.split())
    assert result.exit_code == 2 and message in result.stderr


def test_an_interactive_console(board, tmp_path):
    write_lab(tmp_path, [board.device()])
    keyboard, terminal = os.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return text in screen

    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*LABPROOF, "lab", "console", "board"], cwd=tmp_path, **ends) as process:
        try:
            wait_until(lambda: shows(b"Ctrl-] leaves"))
            os.write(keyboard, b"admin\r")
            wait_until(lambda: shows(b"Password: "))
            os.write(keyboard, b"\x1d")
            assert process.wait(30) == 0
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


async def test_remote_exec_and_a_holder_killed_with_sigkill(servers, load, sshd):
    await servers.mount("landscape-agent", partial(parts, landscape=load(sshd.device())))
    ran = await labproof_async("lab", "exec", "--remote", "dut-1", "echo hi", env=servers.env)
    assert (ran.stdout, ran.stderr) == ("hi\n", "")

    hold = """
import asyncio
from labproof.client import Client
from labproof.lab import Lab, LeaseRequest, Want
async def hold():
    async with Client.connect() as client:
        await (await Lab(client.bus).acquire(LeaseRequest(wants=[Want()], ttl=2))).lost()
asyncio.run(hold())
"""
    lab = Lab(servers.bus)
    with subprocess.Popen([sys.executable, "-c", hold], env=os.environ | servers.env) as holder:
        try:
            await eventually(lab.leases)
            waiting = asyncio.create_task(lab.acquire(LeaseRequest(wants=[Want()])))
        finally:
            holder.send_signal(signal.SIGKILL)
    await (await waiting).release()
    released = await eventually(lambda: expired(servers))
    assert released[0].payload["device"] == "dut-1"


async def expired(backend):
    events = await backend.events("wicked.device.released")
    return [event for event in events if event.payload["reason"] == "expired"]


@pytest.mark.parametrize("remote", [False, True], ids=["embedded", "remote"])
async def test_the_pytest_fixture(virtual, servers, remote):
    folder, text = virtual.landscape.parent, virtual.landscape.read_text()
    virtual.landscape.write_text(text.replace("role: router", "skip: true"))
    (folder / "test_suite.py").write_text(SUITE)
    (folder / "pytest.ini").touch()
    if remote:
        await servers.mount(
            "landscape-agent", partial(parts, landscape=load_landscape(virtual.landscape))
        )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "labproof_cli.pytest_plugin",
        *["--lab-remote"] * remote,
    ]
    environment = (
        os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | (servers.env if remote else {})
    )
    ran = await asyncio.to_thread(
        subprocess.run, command, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert "1 passed, 1 skipped" in ran.stdout, ran.stdout + ran.stderr


def test_a_lease_that_an_earlier_process_left_behind_lapses(lab):
    assert lab("lease", "w-1", "--for", "0.1s").exit_code == 0
    wait_until(lambda: json.loads(lab("lease", "--json").stdout) == [])
