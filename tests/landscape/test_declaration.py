import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from labproof.errors import InputError
from labproof.lab import Want
from labproof.runs.targets import resolve
from labproof_landscape import load_landscape
from labproof_landscape.errors import DeviceError
from tests.executor.rig import plan_of

CREDENTIALS = """\
credentials:
  - {identifier: root, category: ssh, username: root, password: hunter22}
  - {identifier: spare, categories: [ssh, basic], username: admin, password: 012345}
"""
SERVICES = """\
infrastructure:
  services:
    - {serviceType: network/tcpserial, name: con-1, host: 127.0.0.1, ports: {1: 7001, 2: 7002}}
    - {serviceType: power/command, name: LPC934, commands: {on: "a {port}", off: "b {port}"}}
"""


@pytest.fixture
def read(tmp_path):
    def read(devices, rest=SERVICES, credentials=CREDENTIALS, **options):
        (tmp_path / "credentials.yaml").write_text(credentials)
        (tmp_path / "lab.yaml").write_text(f"apod:\n  devices:\n{devices}\n{rest}")
        return load_landscape(tmp_path / "lab.yaml", **options)

    return read


async def test_a_device_of_another_tools_type_is_refused_only_when_used(read):
    players = "    - {deviceType: network/upnp, upnp: {USN: x}, role: r, credentials: [root]}\n" * 2
    rest = "  serial:\n    - {name: con, host: 127.0.0.1}"
    lab = read(players + device("role: r, features: {serial: 'con: 7001'}"), rest)
    infos = [each.describe() for each in lab.devices]
    assert [(i.name, i.extensions) for i in infos] == [
        ("upnp", []),
        ("upnp-2", []),
        ("a", ["ssh", "serial"]),
    ]
    assert [each.name for each in lab.select(role="r")] == ["a"]
    assert Want(role="r").candidates(infos) == infos[2:]
    with pytest.raises(DeviceError, match="upnp cannot be used: unknown deviceType 'network/upnp'"):
        lab.device("upnp").capability("commands")
    with pytest.raises(InputError, match="STEP-1 cannot use upnp: unknown deviceType"):
        resolve(plan_of({"run": "x"}, device={"role": "r"}).plan, infos, "plan.yaml")


def device(more="", name="a"):
    return f"    - {{deviceType: network/ssh, name: {name}, host: 127.0.0.1, {more}}}"


def test_all_three_layers_load(read):
    landscape = read("""\
    - deviceType: network/ssh   # primary access
      host: 127.0.0.9
      role: worker
      platform: rhel
      rack: B7
      credentials:
          - root
          - spare
      features:
          isolation: false
          serial: con-1: 1   # a reference
          power: LPC934: 1
          gpu_count: 4
      skip: false""")
    [found] = landscape.devices_by_role("worker")
    assert (found.name, found.platform, found.fields["rack"]) == ("ssh-127.0.0.9", "rhel", "B7")
    assert list(found.extensions) == ["ssh", "serial", "power"]
    assert (found.features["isolation"], found._features["gpu_count"]) == (False, 4)
    assert found.credentials.choose().username == "root"
    assert found.credentials.choose("spare").password == "012345"


@pytest.mark.parametrize(
    "form", ["{name: con-1, port: 2}", "{name: con-1, switch: 2}", "{con-1: 2}", '"con-1: 2"']
)
def test_each_form_of_reference(read, form):
    found = read(device(f"features: {{serial: {form}}}")).device("a")
    assert "127.0.0.1:7002" in str(found.serial.console)


def test_a_flag_attaches_nothing(read):
    found = read(device("features: {serial: true, power: no}")).device("a")
    assert not hasattr(found, "serial") and not hasattr(found, "power")


def test_files_of_other_tools_load(tmp_path):
    (tmp_path / "credentials.yaml").write_text(CREDENTIALS)
    (tmp_path / "lab.yaml").write_text("""\
environment: {label: test}
pod:
  devices:
    - {deviceType: network/client-windows, ipaddr: 127.0.0.2,
       features: {power: {name: dli, switch: 3}}}
    - {deviceType: network/client-osx, host: 127.0.0.3, features: {serial: {name: con, port: 1}}}
  power:
    - {name: dli, powerType: DliPowerSwitch, model: LPC934, ip: 127.0.0.4, credential: spare}
  serial:
    - {name: con, serialType: network/tcp, host: 127.0.0.5, port: 4001}
apod:
  pis:
    - {deviceType: network/raspberrypi-node, host: 127.0.0.6, port: 2222, skip: true}
infrastructure:
  devices:
    - {deviceType: network/client-linux, host: 127.0.0.7, group: infra}
""")
    landscape = load_landscape(tmp_path / "lab.yaml")
    assert {d.name: (d.platform, *d.extensions) for d in landscape.devices} == {
        "raspberrypi-node-127.0.0.6-2222": ("linux", "ssh"),
        "client-windows-127.0.0.2": ("windows", "ssh", "power"),
        "client-osx-127.0.0.3": ("macos", "ssh", "serial"),
        "client-linux-127.0.0.7": ("linux", "ssh"),
    }
    assert [d.group for d in landscape.select(platform="Linux")] == ["infra"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (device(), "name 'a' is already used by the device on line 3"),
        (device("credentials: [rot]", "b"), "unknown credential 'rot'.*did you mean 'root'"),
        (device("features: {power: 'LPC93: 2'}", "b"), "unknown service 'LPC93'.*'LPC934'"),
        (device("features: {power: {LPC934: 01}}", "b"), "outlet 1 .* twice: by b .* a on line 3"),
        (device("features: {serial: 'con-1: 1'}", "b"), "console .* claimed twice"),
        (device("features: {serial: 'con-1: 9'}", "b"), "con-1 has no port 9; it has 1, 2"),
        (device("features: {power: 'con-1: 2'}", "b"), "gives no power"),
        (device("features: {power: [1]}", "b"), "must name a service"),
        (device("port: 70000", "b"), "port: .* 65535"),
        (device("hostKey: nonsense", "b"), "hostKey is not a public key"),
        (device("jump: b", "b"), "in a circle"),
        ("    - {deviceType: network/shh, host: h}", "did you mean 'network/ssh'"),
        ("    - {deviceType: network/ssh}", "host is missing"),
        ("    - {host: h}", "deviceType is missing"),
        ("    - just text", "must be a mapping"),
    ],
)
def test_a_mistake_gets_file_line_and_cause(read, second, message):
    first = device("features: {power: 'LPC934: 1', serial: 'con-1: 1'}")
    with pytest.raises(InputError, match=rf"lab\.yaml:4: .*{message}"):
        read(f"{first}\n{second}")


def test_a_newer_format_is_refused(read):
    with pytest.raises(InputError, match="format 2"):
        read(device(), "formatVersion: 2")


def test_a_secret_can_come_from_the_environment(read, monkeypatch):
    credentials = "credentials:\n- identifier: root\n  username: u\n  password: ${LAB_PASSWORD}\n"
    with pytest.raises(InputError, match=r"credentials\.yaml:4: .*LAB_PASSWORD, which is not set"):
        read(device("credentials: root"), credentials=credentials)
    monkeypatch.setenv("LAB_PASSWORD", "from-outside")
    found = read(device("credentials: root"), credentials=credentials).device("a")
    assert found.credentials.choose().password == "from-outside"


@pytest.mark.parametrize("password", ["*hunter22", "!hunter22", "\n    *hunter22"])
def test_a_secret_that_breaks_the_yaml_is_not_repeated(read, password):
    with pytest.raises(InputError, match=r"credentials\.yaml:[34]") as raised:
        read(device(), credentials=f"credentials:\n- identifier: root\n  password: {password}\n")
    assert "hunter22" not in str(raised.value)


async def test_the_cooling_plugin_works_once_installed(tmp_path, monkeypatch):
    source = Path(__file__).parents[2] / "examples" / "cooling-plugin"
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "hwmon").mkdir()
    (path := tmp_path / "landscape.yaml").write_text((source / "landscape.yaml").read_text())
    assert "unknown deviceType 'cooling/chiller'" in load_landscape(path).devices[1].unsupported

    monkeypatch.syspath_prepend(tmp_path / "site")
    gpu, chiller = load_landscape(path).devices
    await gpu.cooling.set_speed(40)
    await chiller.cooling.set_speed(100)
    assert (gpu.is_isolated, gpu.gpu_count, chiller.is_isolated) == (True, 4, False)
    assert [(tmp_path / "hwmon" / f"pwm{n}").read_text() for n in (1, 2)] == ["255\n", "102\n"]
