"""What a run costs over bare SSH, how it spreads over devices, and its memory under a flood."""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import asyncssh

from labproof import settings
from labproof.client import Client
from labproof.formats.plans import parse_plan
from labproof.runs.client import Runs
from labproof_cli.wiring import open_client, run_services
from tests.support.cli import LABPROOF
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import eventually

STEPS, ROUNDS, DEVICES, SLOW_STEPS = 200, 5, 50, 5
FLOOD = {"run": "yes 'a line of a very long log' | head -c 1000000000"}
MEGABYTE = 1000 * 1000


def plan_text(steps, device):
    checked = [{"assert": "exit_code EQUALS 0", **step} for step in steps]
    return json.dumps({"name": "bench", "device": device, "steps": checked})


async def timed_run(client, folder, steps, device):
    """From the request to the verdict, with the whole evidence folder written."""
    plan = parse_plan(plan_text(steps, device).encode(), "bench.json")
    began = time.perf_counter()
    verdict = await Runs(client).run(plan, folder / "evidence")
    assert verdict.verdict == "PASS", verdict.reason
    return time.perf_counter() - began


async def compare_steps(name, target, client, sshd, folder):
    """The two take turns, so that a busy moment costs both. The first round only warms up."""
    steps = [{"run": f"echo {n}", "assert": f"stdout EQUALS {n}"} for n in range(STEPS)]
    login = {"username": sshd.username, "client_keys": [sshd.keyfile], "known_hosts": None}
    bare, ours = [], []
    async with asyncssh.connect(sshd.host, sshd.port, **login) as connection:
        for _ in range(1 + ROUNDS):
            began = time.perf_counter()
            for step in steps:
                await connection.run(step["run"], check=True)
            bare.append(time.perf_counter() - began)
            ours.append(await timed_run(client, folder, steps, "dut-0"))
    bare, ours = (statistics.median(times[1:]) * 1000 / STEPS for times in (bare, ours))
    print(
        f"{STEPS} SSH steps, {name}: {ours:.2f} ms a step, bare asyncssh {bare:.2f} ms: "
        f"{ours / bare:.2f}x (target: at most {target}x)"
    )


async def compare_devices(client, folder):
    steps = [{"run": "sleep 1"}] * SLOW_STEPS
    one = await timed_run(client, folder, steps, "dut-0")
    cold, warm = [await timed_run(client, folder, steps, {"role": "worker"}) for _ in range(2)]
    print(
        f"{DEVICES} devices, {SLOW_STEPS} one-second steps: {warm:.2f} s, one device {one:.2f} s: "
        f"{warm / one:.2f}x (target: at most 1.5x); with the first logins {cold / one:.2f}x"
    )


def flood(folder, device, *options):
    """The peak memory of `labproof run` for a step that prints 1 GB."""
    checks = ["exit_code EQUALS 0", "stdout CONTAINS line"]
    (folder / "flood.json").write_text(plan_text([{**FLOOD, "assert": checks}], device))
    command = [*LABPROOF, "run", "flood.json", *options]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, peak_memory(process.pid))
        time.sleep(0.01)
    assert process.returncode == 0
    return peak


def peak_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def report_memory(name, peaks):
    each = ", ".join(f"{process} {peak / MEGABYTE:.0f}" for process, peak in peaks.items())
    print(f"a step that prints 1 GB, {name}, peak MB: {each} (target: each under 200)")


@asynccontextmanager
async def services(landscape):
    data = settings.data_dir()
    command = [*LABPROOF, "up", "--dir", data, "--landscape", landscape, "--allow-local-shell"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as up:
        try:
            await eventually((data / "env").exists, timeout=120)
            yield {path.stem: int(path.read_text()) for path in data.glob("run/*.pid")}
        finally:
            up.terminate()


async def measure(folder, sshd):
    devices = [sshd.device(f"dut-{n}", role="worker") for n in range(DEVICES)]
    landscape, credentials = write_lab(folder, devices)
    async with open_client(False, run_services(landscape, credentials)) as client:
        await compare_steps("embedded", 1.5, client, sshd, folder)
        await compare_devices(client, folder)
    places = {"local": None, "on a device": "dut-0"}
    peaks = {name: flood(folder, at, "--landscape", landscape) for name, at in places.items()}
    report_memory("embedded", peaks)
    landscape, _ = write_lab(folder, devices[:1])
    async with services(landscape) as pids, Client.connect() as client:
        await compare_steps("through NATS and Redis", 3, client, sshd, folder)
        peaks = {"client": max(flood(folder, at, "--remote") for at in places.values())}
        busy = ("executor", "landscape-agent", "reviewer", "redis", "nats")
        report_memory("remote", peaks | {name: peak_memory(pids[name]) for name in busy})


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in [name for name in os.environ if name.startswith(("LABPROOF_", "WICKED_"))]:
            del os.environ[name]
        os.environ["LABPROOF_DIR"] = str(folder / ".labproof")
        with Sshd(folder / "sshd", options={"MaxStartups": 2 * DEVICES}) as sshd:
            asyncio.run(measure(folder, sshd))


if __name__ == "__main__":
    main()
