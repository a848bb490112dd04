"""The time of one SSH command, beside labgrid's SSHDriver on the same OpenSSH server."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from labproof.lab import Lab, LeaseRequest, Run, Want
from labproof_cli.wiring import landscape_agent, open_client
from labproof_landscape import load_landscape
from tests.support.sshd import Sshd, write_lab

COMMANDS, ROUNDS, TARGET = 50, 7, 2.5
PEER_PYTHON = Path(sys.prefix) / "peers" / "bin" / "python"

# It connects once, and then times a round for each line that it reads.
_LABGRID = """
import sys, time
from labgrid import Target
from labgrid.driver import SSHDriver
from labgrid.resource import NetworkService

port, username, keyfile, count = sys.argv[1:]
target = Target("bench")
NetworkService(target, None, address="127.0.0.1", port=int(port), username=username)
target.activate(ssh := SSHDriver(target, None, keyfile=keyfile))
for _ in sys.stdin:
    began = time.perf_counter()
    for number in range(int(count)):
        assert ssh.run(f"echo {number}")[0] == [str(number)]
    print((time.perf_counter() - began) / int(count), flush=True)
target.deactivate_all_drivers()
"""


async def _round(run: Callable[[str], Awaitable[bytes]]) -> float:
    began = time.perf_counter()
    for number in range(COMMANDS):
        assert await run(f"echo {number}") == b"%d\n" % number
    return (time.perf_counter() - began) / COMMANDS


async def _measure(folder: Path, sshd: Sshd) -> dict[str, list[float]]:
    landscape = load_landscape(*write_lab(folder, [sshd.device()]))
    arguments = map(str, (sshd.port, sshd.username, sshd.keyfile, COMMANDS))
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    peer = await asyncio.create_subprocess_exec(PEER_PYTHON, "-c", _LABGRID, *arguments, **pipes)
    agent = landscape_agent(landscape, embedded=True)

    async def labgrid() -> float:
        peer.stdin.write(b"\n")
        return float(await peer.stdout.readline())

    async def directly(command: str) -> bytes:
        return (await landscape.device("dut-1").ssh.run_cmd(command)).stdout

    async def leased(command: str) -> bytes:
        return (await lease.act("dut-1", Run(command=command))).stdout.data

    contenders = {
        "labgrid SSHDriver.run": labgrid,
        "device.ssh.run_cmd": partial(_round, directly),
        "embedded agent, fenced": partial(_round, leased),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    async with (
        open_client(False, [agent], keep=False) as client,
        Lab(client.bus).lease(LeaseRequest(wants=[Want()])) as lease,
    ):
        for _ in range(1 + ROUNDS):
            for name, one_round in contenders.items():
                times[name].append(await one_round())
    peer.stdin.close()
    await peer.wait()
    return {name: rounds[1:] for name, rounds in times.items()}


def main() -> None:
    if not PEER_PYTHON.exists():
        sys.exit(f"{PEER_PYTHON} is missing; `make bench` installs the peers")
    with tempfile.TemporaryDirectory() as folder, Sshd(Path(folder) / "sshd") as sshd:
        (peer, theirs), *ours = asyncio.run(_measure(Path(folder), sshd)).items()
    print(f"One `echo` over SSH: medians of {ROUNDS} interleaved rounds of {COMMANDS}")
    print(f"  {peer:24}{statistics.median(theirs) * 1000:7.2f} ms")
    for name, rounds in ours:
        ratio = statistics.median(a / b for a, b in zip(theirs, rounds, strict=True))
        verdict = f"{ratio:.1f} times as fast (target {TARGET})"
        print(f"  {name:24}{statistics.median(rounds) * 1000:7.2f} ms  {verdict}")


if __name__ == "__main__":
    main()
