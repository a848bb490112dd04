"""`labproof up`, used as its first user would."""

import asyncio
import json
import os
import re
import signal
import stat
import subprocess
from contextlib import contextmanager

import httpx
import nats
import pytest
from redis import Redis

from labproof.settings import read_env_file
from tests.support.cli import LABPROOF, labproof, labproof_async
from tests.support.servers import Process, RedisServer
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import eventually, wait_until

CHILDREN = "nats redis reviewer executor landscape-agent fuzzer gate gateway"
PLAN = """
steps:
  - {device: dut-1, run: echo one, assert: [stdout CONTAINS one]}
  - {device: dut-1, run: exit 3, assert: [exit_code EQUALS 3]}
"""
CABLE_TO_NOWHERE = """
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: dangling}
spec: {endpoints: ["a:eth0", "b:eth0"], medium: copper}
"""


@contextmanager
def up(folder, *flags):
    command = [*LABPROOF, "up", "--dir", folder / "data", *flags]
    (folder / "up.log").unlink(missing_ok=True)
    with Process(command, folder / "up.log") as process:
        wait_until(lambda: "is up" in process.log.read_text() or process.popen.poll(), 150)
        assert process.popen.poll() is None, process.log.read_text()
        yield process


def pids(folder):
    return {path.stem: int(path.read_text()) for path in folder.glob("data/run/*.pid")}


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.returncode == 0 and not state.stdout.strip().startswith("Z")


def session(env, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{env['LABPROOF_URL']}/api/session", headers=headers, trust_env=False).json()


async def review_with_a_bare_client(url):
    client = await nats.connect(url)
    answers = await client.subscribe("labproof.events.labproof.wicked.review.completed")
    payload = {
        "base": {"files": {"net.yaml": ""}},
        "head": {"files": {"net.yaml": CABLE_TO_NOWHERE}},
    }
    request = {"event_type": "wicked.review.requested", "domain": "labproof", "payload": payload}
    data = json.dumps({**request, "correlation_id": "pr-42"}).encode()
    await client.publish("labproof.events.labproof.wicked.review.requested", data)
    answer = json.loads((await answers.next_msg(90)).data)
    await client.close()
    return answer["correlation_id"], answer["payload"]["summary"]["verdict"]


@pytest.mark.timeout(400)
async def test_a_day_with_up(tmp_path):
    data, plan = tmp_path / "data", tmp_path / "plan.yaml"
    plan.write_text(PLAN)
    local = {"LABPROOF_DIR": str(data)}

    async def command(*args):
        result = await labproof_async(*args, cwd=tmp_path, env=local)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    with Sshd(tmp_path / "sshd") as sshd:
        landscape, _ = write_lab(tmp_path, [sshd.device()])
        with up(tmp_path, "--landscape", landscape) as process:
            env, before = read_env_file(data / "env"), pids(tmp_path)
            assert sorted(before) == sorted(CHILDREN.split())
            assert stat.S_IMODE((data / "env").stat().st_mode) == 0o600
            assert "another `labproof up`" in labproof("up", "--dir", data).stderr
            assert await review_with_a_bare_client(env["LABPROOF_BUS"]) == ("pr-42", "failed")
            links = dict(re.findall(r"(\S+) +http\S+/#token=(\S+)", process.log.read_text()))
            roles = {label: session(env, token)["role"] for label, token in links.items()}
            assert roles == {"dashboard": "operator", "read-only": "viewer"}
            added = await labproof_async("tokens", "add", "wall", "--role=viewer", env=local)

            for name in ("nats", "redis", "executor"):
                os.kill(before[name], signal.SIGKILL)
                await eventually(lambda name=name: pids(tmp_path)[name] != before[name])

            async def all_is_back():
                return (await labproof_async("status", env=local)).returncode == 0

            await eventually(all_is_back, 90)
            [run] = await command("run", "--remote", "--json", plan)
            assert run["verdict"] == "PASS"
            follow = "events subscribe --filter wicked.testrun.step --cursor-init oldest --limit 2"
            steps = await command(*follow.split(), "--json")
            assert [event["payload"]["step"] for event in steps] == ["STEP-1", "STEP-2"]

            [status] = await command("status", "--json")
            [reviewer] = (one for one in status["replicas"] if one["service"] == "reviewer")
            metrics = httpx.get(f"{reviewer['monitor']}/metrics", trust_env=False).text
            assert 'outcome="finished",queue="reviewer_wicked_review_requested"} 1.0' in metrics
            logged = map(json.loads, (data / "logs/reviewer.log").read_text().splitlines())
            assert "pr-42" in {line.get("correlation_id") for line in logged}

            with Redis.from_url(read_env_file(data / "access/gate.env")["LABPROOF_STORE"]) as redis:
                redis.config_set("maxmemory", 1)
                full = await labproof_async("status", env=local)
            assert (full.returncode, "FULL" in full.stdout) == (1, True)

            last = pids(tmp_path)
            assert await asyncio.to_thread(process.terminate) == 0
    assert not any(map(is_running, last.values()))
    assert (pids(tmp_path), (data / "env").exists()) == ({}, False)

    with up(tmp_path):
        assert read_env_file(data / "env") == env
        token = {"Authorization": f"Bearer {env['LABPROOF_TOKEN']}"}
        runs = httpx.get(f"{env['LABPROOF_URL']}/api/runs", headers=token, trust_env=False)
        assert run["run_id"] in runs.text
        assert session(env, added.stdout.strip())["name"] == "wall"
        orphans = pids(tmp_path)
    wait_until(lambda: not any(map(is_running, orphans.values())))


@pytest.mark.parametrize("flags", [["--landscape", "lab.yaml"], []], ids=["given", "default"])
def test_a_bad_landscape_is_reported_before_anything_starts(tmp_path, flags):
    name = flags[-1] if flags else "landscape.yaml"
    (tmp_path / name).write_text("apod:\n  devices:\n    - {deviceType: network/shh}\n")
    result = labproof("up", "--dir", "data", *flags, cwd=tmp_path)
    assert (result.returncode, pids(tmp_path)) == (2, {})
    assert f"{name}:3" in result.stderr


@pytest.mark.parametrize("damaged", ["*.incr.aof", "*.base.rdb", "*.manifest"])
def test_a_corrupt_append_only_log_is_named_as_the_cause(tmp_path, damaged):
    with RedisServer(tmp_path) as server, Redis.from_url(server.url) as redis:
        redis.mset(dict.fromkeys("abcdef", "value"))
    [path] = server.data.glob(f"appendonlydir/{damaged}")
    with path.open("r+b") as file:
        file.seek(12)
        file.write(b"garbage" * 3)
    result = labproof("up", "--dir", tmp_path)
    assert "redis did not start: its append-only log (AOF)" in result.stderr
    assert (result.returncode, "redis-check-aof --fix" in result.stderr) == (2, True)


def test_a_service_with_no_servers_says_what_it_needs():
    result = labproof("serve", "gate")
    assert result.returncode == 2
    assert "LABPROOF_BUS and LABPROOF_STORE" in result.stderr
