"""No container runs here: the commands and files of compose.yaml and the unit run as processes."""

import configparser
import os
import shlex
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import trustme
import yaml

from labproof.adapters.jetstream.bus import NatsBus
from labproof.adapters.redis_store import RedisStore
from labproof.errors import UnavailableError
from labproof.settings import read_env_file
from labproof_cli.main import main
from labproof_cli.stack.servers import find_server
from tests.support.cli import LABPROOF, labproof, labproof_async
from tests.support.net import free_port
from tests.support.servers import Process, RedisServer
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import wait_until
from tests.twin.networks import two_ways

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
PLAN = "steps: [{device: dut-1, run: echo hello, assert: [stdout CONTAINS hello]}]"


class Deployment(ExitStack):
    """What a container has of its own, its paths and its ports, is mapped onto this machine."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.site = folder, folder / "deploy/site"
        self.ports = {name: free_port() for name in SERVICES}

    def provision(self):
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        pems = [certificate.cert_chain_pems[0], certificate.private_key_pem, authority.cert_pem]
        paths = [self.site / "tls" / name for name in ("server.pem", "server.key", "ca.pem")]
        (self.site / "tls").mkdir(parents=True)
        for pem, path in zip(pems, paths, strict=True):
            pem.write_to_path(path)
        (self.folder / "data").mkdir()
        result = labproof(
            *("provision", self.site, "--bind", "127.0.0.1", "--data", self.folder / "data"),
            *("--nats", self._address("nats"), "--redis", self._address("redis")),
            *("--url", f"http://{self._address('gateway')}", "--tls", *paths),
        )
        assert result.returncode == 0, result.stderr

    def start_server(self, name):
        source, target, _ = SERVICES[name]["volumes"][0].split(":")
        here = {target: self.folder / source, "8222": str(free_port())}
        program, *arguments = (here.get(word, word) for word in SERVICES[name]["command"])
        command = [find_server(program), *arguments]
        self.enter_context(Process(command, self.folder / f"{name}.log", self.ports[name]))

    def start_service(self, name):
        service = SERVICES[name]
        env = os.environ | read_env_file(self.folder / service["env_file"][0])
        env |= dict.fromkeys(service["environment"], self._address(name))
        arguments = [word.replace("/lab/", f"{self.folder}/") for word in service["command"]]
        process = Process(
            [*LABPROOF, *arguments], self.folder / f"{name}.log", self.ports[name], env
        )
        self.enter_context(process)

    def is_healthy(self, name):
        url = httpx.URL(SERVICES[name]["healthcheck"]["test"][-1]).copy_with(port=self.ports[name])
        return httpx.get(url, timeout=30, trust_env=False).is_success

    def env(self, role):
        return read_env_file(self.site / "access" / f"{role}.env")

    def _address(self, name):
        return f"127.0.0.1:{self.ports[name]}"


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    ours = [name for name, service in SERVICES.items() if "build" in service]
    with Sshd(folder / "sshd") as sshd, Deployment(folder) as deployment:
        write_lab(folder, [sshd.device()])
        deployment.provision()
        for name in SERVICES:
            (deployment.start_service if name in ours else deployment.start_server)(name)
        wait_until(lambda: all(map(deployment.is_healthy, ours)), 120)
        yield deployment


async def test_a_pipeline_runs_a_plan_over_tls_once_an_operator_approves_it(deployment, tmp_path):
    (tmp_path / "plan.yaml").write_text(PLAN)

    async def as_role(role, line):
        return await labproof_async(*line.split(), cwd=tmp_path, env=deployment.env(role))

    refused = await as_role("pipeline", "run --remote plan.yaml")
    assert (refused.returncode, "not approved" in refused.stderr) == (2, True)
    assert (await as_role("pipeline", "runs approve --remote plan.yaml")).returncode == 2
    assert (await as_role("operator", "runs approve --remote plan.yaml")).returncode == 0
    assert (await as_role("viewer", "run --remote plan.yaml")).returncode == 2
    passed = await as_role("pipeline", "run --remote plan.yaml")
    assert passed.returncode == 0, passed.stderr

    env = deployment.env("executor")
    for adapter, url in ((NatsBus, env["LABPROOF_BUS"]), (RedisStore, env["LABPROOF_STORE"])):
        with pytest.raises(UnavailableError, match="certificate"):
            async with adapter.connect(url.partition("?")[0]):
                pass


async def test_a_pipeline_s_gate_is_proved_on_the_twin_agent(deployment, tmp_path):
    (tmp_path / "labproof.yaml").write_text("{inventory: head, twin: true}")
    for side, port in (("base", 443), ("head", 8443)):
        net = two_ways()
        net.spec("left")["services"] = [{"port": port}]
        (tmp_path / side).mkdir()
        (tmp_path / side / "net.yaml").write_text(net.text)
    env = deployment.env("pipeline")
    done = await labproof_async("gate", "--remote", "--from", "base", cwd=tmp_path, env=env)
    assert done.returncode == 0 and "proved on the twin" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("tls", [False, True])
def test_the_health_check_of_redis_holds_with_tls_and_without(deployment, tmp_path, tls):
    def is_healthy(port):
        _, script = SERVICES["redis"]["healthcheck"]["test"]
        script = script.replace("redis-cli", f"redis-cli -p {port}")
        return subprocess.run(["sh", "-c", script], capture_output=True).returncode == 0

    with RedisServer(tmp_path) as plain:
        assert is_healthy(deployment.ports["redis"] if tls else plain.port)
    assert not is_healthy(plain.port)


@pytest.mark.parametrize("name", SERVICES)
def test_every_container_sees_the_certificates(name):
    assert "./deploy/site/tls:/etc/tls:ro" in SERVICES[name]["volumes"]


@pytest.mark.conda
def test_compose_accepts_the_file(tmp_path):
    assert labproof("provision", tmp_path / "deploy/site").returncode == 0
    command = [f"{sys.prefix}/linters/bin/docker-compose", "--file", ROOT / "compose.yaml"]
    command += ["--project-directory", tmp_path, "--profile", "*", "config", "--services"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert sorted(checked.stdout.split()) == sorted(SERVICES), checked.stderr


def test_secrets_are_private_and_survive_provisioning_again(tmp_path):
    def provision():
        assert labproof("provision", tmp_path / "site").returncode == 0
        return {path.name: path.read_text() for path in tmp_path.glob("site/access/*")}

    access = provision()
    assert provision() == access
    assert "LABPROOF_STORE" not in access["operator.env"] + access["gateway.env"]
    for folder in ("access", "config", "secrets"):
        assert stat.S_IMODE((tmp_path / "site" / folder).stat().st_mode) == 0o700


def test_the_units_command_line_is_one_that_labproof_takes():
    unit = configparser.ConfigParser()
    unit.read(ROOT / "deploy/systemd/labproof-agent.service")
    _, group, name, *arguments = shlex.split(unit["Service"]["ExecStart"])
    command = main.get_command(None, group).commands[name]
    assert command.make_context(name, arguments).params["monitor"] == ("127.0.0.1", 9100)
