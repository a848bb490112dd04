"""A plugin's extension, reached over the bus: by its own actions and by its capabilities."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from labproof.errors import InputError
from labproof.lab import DeviceInfo, Invoke, Lab, LeaseRequest, Power, Run, Want
from labproof_landscape import (
    CommandRunner,
    DeviceError,
    Extension,
    FileTransfer,
    MissingFileError,
    PowerSwitch,
    Result,
    action,
    load_landscape,
)
from labproof_landscape.masking import Masker
from labproof_landscape.remote import RemoteDevice
from labproof_landscape.service import parts
from tests.executor.rig import OK, Rig, plan_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "cooling-plugin"
SECRET = 'sé"cret\\'
SUITE = """
import pytest

@pytest.mark.lab(name="chiller")
def test_fan(lab_device):
    lab_device.cooling.set_speed(40)
    assert lab_device.cooling.speed() == 40
"""


class Container(Extension, CommandRunner, FileTransfer, PowerSwitch):
    def __init__(self):
        self.files, self.state = {}, "on"

    async def run_cmd(self, command, *, into, **_):
        into.out.add(f"ran {command}".encode())
        into.exit_code = 0
        return into

    async def put(self, path, data, **_):
        self.files[path] = data

    async def get(self, path, *, into, **_):
        if path not in self.files:
            raise MissingFileError(path)
        into.out.add(self.files[path])
        return into.stdout

    async def on(self, **_):
        self.state = "on"

    async def off(self, **_):
        self.state = "off"

    cycle = on

    async def status(self, **_):
        return self.state

    @action
    async def echo(self, value):
        return value

    @action
    async def hang(self, into: Result):
        into.out.add(b"so far")
        await asyncio.Event().wait()

    @action
    async def finish(self, code: int | None):
        result = Result(Masker(), limit=4)
        result.out.add(b"output")
        result.exit_code = code
        return result


class Lamp:
    on, off, cycle, status = Container.on, Container.off, Container.cycle, Container.status


@pytest.fixture
def landscape(tmp_path, monkeypatch):
    """The example's Landscape, with the entry points that its pyproject.toml declares."""
    shutil.copytree(EXAMPLE, folder := tmp_path / "plugin")
    groups = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["entry-points"]
    (installed := folder / "labproof_cooling-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: labproof-cooling\nVersion: 1\n")
    with (installed / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *map(" = ".join, points.items()), sep="\n", file=file)
    monkeypatch.syspath_prepend(folder)
    (folder / "hwmon").mkdir()
    (folder / "hwmon" / "pwm1").write_text("255\n")
    credential = {"identifier": "x", "username": "x", "password": SECRET}
    (folder / "credentials.yaml").write_text(json.dumps({"credentials": [credential]}))
    return load_landscape(folder / "landscape.yaml")


@pytest.fixture
def boxed(landscape):
    landscape.device("chiller").attach_extension("box", Container())
    return landscape


async def chiller_lease(backend, landscape):
    await backend.mount("landscape-agent", partial(parts, landscape=landscape))
    return Lab(backend.bus).lease(LeaseRequest(wants=[Want(name="chiller")]))


async def rig_for(backend, landscape, tmp_path):
    await backend.mount("landscape-agent", partial(parts, landscape=landscape))
    return await Rig(backend, tmp_path).start(allow_local_shell=False)


def cooling(name, **kwargs):
    return Invoke(extension="cooling", name=name, arguments=kwargs)


async def test_an_action_crosses_the_bus_at_most_once(backend, landscape, tmp_path):
    pwm = tmp_path / "plugin" / "hwmon" / "pwm1"
    async with await chiller_lease(backend, landscape) as lease:
        done = await lease.act("chiller", cooling("set_speed", percent=40), "once")
        assert (done.status, done.stdout.data, pwm.read_text()) == ("done", b"", "102\n")
        pwm.write_text("51\n")
        await lease.act("chiller", cooling("set_speed", percent=40), "once")
        assert (await lease.act("chiller", cooling("speed"))).stdout.data == b"20"


async def test_a_bad_invocation_fails_with_its_cause_and_does_nothing(embedded, landscape):
    causes = [
        (cooling("set_sped"), "did you mean 'set_speed'"),
        (cooling("lease_ended"), "no action 'lease_ended'"),
        (cooling("__init__", pwm="x"), "it has set_speed, speed"),
        (cooling("set_speed"), "percent"),
        (cooling("set_speed", percent=101), "percent"),
        (cooling("set_speed", percent=1, fan=2), "fan"),
        (cooling("set_speed", percent=1, into=2), "the agent sets it"),
        (Invoke(extension="site", name="claim"), "chiller has no site"),
    ]
    async with await chiller_lease(embedded, landscape) as lease:
        for invocation, cause in causes:
            outcome = await lease.act("chiller", invocation)
            assert outcome.status == "failed"
            assert cause in outcome.error
        assert (await lease.act("chiller", cooling("speed"))).stdout.data == b"100"


async def test_a_timeout_keeps_the_output_so_far(embedded, boxed):
    async with await chiller_lease(embedded, boxed) as lease:
        outcome = await lease.act("chiller", Invoke(extension="box", name="hang", timeout=0.2))
    assert (outcome.status, outcome.stdout.data) == ("timeout", b"so far")


async def test_a_remote_device_has_the_actions_and_capabilities(embedded, boxed):
    async with await chiller_lease(embedded, boxed) as lease:
        device = RemoteDevice(lease, boxed.device("chiller").describe(), embedded.client.blobs)
        assert await device.cooling.set_speed(40, timeout=5) is None
        assert await device.cooling.speed() == 40
        assert await device.box.echo({"a": [SECRET, 1]}) == {"a": ["*" * 9, 1]}
        assert (await device.box.run_cmd("id")).text == "ran id"
        result = await device.box.finish(code=3)
        assert (result.exit_code, result.stdout, result.truncated) == (3, b"outp", True)
        with pytest.raises(DeviceError, match="no exit code"):
            await device.box.finish(code=None)


async def test_the_remote_pytest_fixture_has_the_actions(servers, landscape, tmp_path):
    await servers.mount("landscape-agent", partial(parts, landscape=landscape))
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "test_fan.py").write_text(SUITE)
    plugin = ["-p", "labproof_cli.pytest_plugin", "--lab-remote"]
    ran = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "pytest", *plugin, "test_fan.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | servers.env,
        capture_output=True,
        text=True,
    )
    assert "1 passed" in ran.stdout, ran.stdout + ran.stderr


async def test_a_plan_invokes_actions_and_uses_capabilities(embedded, boxed, tmp_path):
    rig = await rig_for(embedded, boxed, tmp_path)
    result = await rig.run(
        {"invoke": "cooling.set_speed", "with": {"percent": 40}, "assert": OK},
        {"invoke": "cooling.speed", "assert": "stdout EQUALS 40"},
        {
            "invoke": "box.echo",
            "with": {"value": ["${{ device }}", 2]},
            "assert": "stdout $[0] EQUALS chiller",
        },
        {"run": "id", "assert": "stdout CONTAINS ran"},
        {"put": {"content": "abc", "to": "f"}},
        {"get": "f", "assert": "content EQUALS abc"},
        {"power": "off", "assert": "stdout EQUALS off"},
        device="chiller",
    )
    assert result.outcome == "PASS", result.verdict.reason
    assert (await Lab(embedded.bus).probe((await Lab(embedded.bus).devices())[1])).power == "off"


async def test_a_plan_never_passes_on_an_action_that_was_not_taken(embedded, landscape, tmp_path):
    rig = await rig_for(embedded, landscape, tmp_path)
    result = await rig.run({"invoke": "cooling.stop", "assert": OK}, device="chiller")
    assert result.outcome == "INCONCLUSIVE"
    with pytest.raises(InputError, match="needs heating, which the Landscape does not give"):
        await rig.run({"invoke": "heating.stop", "assert": OK}, device="chiller")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"invoke": "cooling.speed"}, "needs a device"),
        ({"invoke": "speed", "device": "a"}, "is not EXTENSION.ACTION"),
        ({"run": "true", "with": {}}, "with goes only with invoke"),
    ],
)
def test_a_badly_written_step_is_refused(step, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(step)


async def test_methods_alone_do_not_make_a_capability(embedded, landscape):
    landscape.device("chiller").attach_extension("lamp", Lamp())
    async with await chiller_lease(embedded, landscape) as lease:
        assert "has no power" in (await lease.act("chiller", Power(operation="off"))).error
        assert "has no ssh" in (await lease.act("chiller", Run(command="id"))).error


def test_the_console_runs_commands_only_as_a_last_resort(landscape):
    device = landscape.device("chiller")
    device.attach_extension("serial", object())
    assert device.describe().capabilities == {"commands": "serial"}
    device.attach_extension("box", box := Container())
    assert device.capability("commands") is box


def test_an_agent_that_lists_no_capabilities_has_the_built_in_ones():
    info = DeviceInfo(name="a", device_type="network/ssh", extensions=["serial", "ssh"])
    assert [info.extension_for(c) for c in ("commands", "files", "power")] == ["ssh", "ssh", None]


class Careless(Container):
    """Returns what it should add to `into`, has no exit code for `lost`, and never switches."""

    async def run_cmd(self, command, **_):
        result = Result(Masker())
        result.out.add(b"FATAL")
        result.exit_code = None if command == "lost" else 7
        return result

    async def get(self, path, **_):
        return b"FATAL"

    async def off(self, **_):
        pass


async def test_a_careless_plugin_earns_no_pass(embedded, landscape, tmp_path):
    landscape.device("chiller").attach_extension("box", Careless())
    rig = await rig_for(embedded, landscape, tmp_path)
    result = await rig.run(
        {"run": "x", "assert": OK},
        {"get": "x", "assert": "content NOT_CONTAINS FATAL"},
        {"run": "lost", "assert": OK},
        {"power": "off", "timeout": 0.1, "assert": OK},
        {"invoke": "cooling.set_speed", "with": {"percent": 1}, "assert": "stdout NOT_CONTAINS x"},
        device="chiller",
    )
    verdicts = [step.verdict for step in result.verdict.steps]
    assert verdicts == ["FAIL", "FAIL", *["INCONCLUSIVE"] * 3]
