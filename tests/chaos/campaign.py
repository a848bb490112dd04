"""`make chaos`: many runs on a real sshd, while everything else is killed and paused."""

import argparse
import asyncio
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from labproof.client import Client
from labproof.errors import UnavailableError
from labproof.formats.plans import parse_plan
from labproof.runs.client import Runs
from labproof.tasks import background
from tests.chaos.audit import STEPS, audit
from tests.chaos.monkey import Monkey, stream_leader
from tests.support.cli import LABPROOF
from tests.support.servers import Process
from tests.support.site import Site
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import eventually

DEVICES = 12
_RUN_SECONDS = 300


@dataclass
class Campaign:
    folder: Path
    seed: int
    runs: int
    nats_nodes: int = 1
    seconds_between_faults: float = 3
    turned_away: int = field(default=0, init=False)

    async def run(self):
        """Gives the problems, and a line that tells what happened."""
        started = time.monotonic()
        with Sshd(self.folder / "sshd") as sshd, Site(self.folder, self.nats_nodes) as site:
            victims = await self._start(site, sshd)
            monkey = Monkey(self.seed, victims, self.seconds_between_faults)
            async with (
                Client.connect(site.bus_url()) as client,
                background(monkey.revive_the_dead()),
            ):
                verdicts = await self._run_plans(Runs(client), monkey, site)
                with suppress(AssertionError):  # The subscriber may still be catching up.
                    await eventually(lambda: not self._audit(verdicts), 45)
        steps = Counter(step.status for v in verdicts for step in getattr(v, "steps", ()))
        faults = ", ".join(f"{name} x{n}" for name, n in sorted(monkey.faults.items()))
        seconds = time.monotonic() - started
        story = (
            f"{self.runs} runs in {seconds:.0f} s, {self.turned_away} turned away at first; "
            f"steps: {dict(steps)}; faults: {faults}"
        )
        return self._audit(verdicts), story

    async def _start(self, site, sshd):
        devices = [sshd.device(f"dut-{n}") for n in range(DEVICES)]
        landscape, _ = write_lab(self.folder, devices)
        victims = {f"executor-{n}": site.serve("executor", "--concurrency", 4) for n in range(3)}
        victims |= {f"reviewer-{n}": site.serve("reviewer") for n in range(2)}
        victims["agent"] = site.serve("landscape-agent", "--landscape", landscape)
        await asyncio.to_thread(site.wait_until_ready)
        follow = "subscribe --plugin audit --filter wicked.testrun.step --cursor-init oldest --json"
        env = os.environ | {"LABPROOF_BUS": site.bus_url("viewer")}
        subscriber = Process([*LABPROOF, "events", *follow.split()], self._subscriber_log, env=env)
        victims |= {"subscriber": site.enter_context(subscriber), "redis": site.redis}
        if self.nats_nodes == 1:
            victims["nats"] = site.nats[0]
        return victims

    async def _run_plans(self, runs, monkey, site):
        verdicts, finished = [None] * self.runs, asyncio.Event()

        async def use_device(first):
            for number in range(first, self.runs, DEVICES):
                try:
                    async with asyncio.timeout(_RUN_SECONDS):
                        verdicts[number] = await self._submit(runs, number)
                except Exception as error:
                    verdicts[number] = error

        async with asyncio.TaskGroup() as group:
            group.create_task(monkey.run(until=finished))
            async with background(self._depose_leaders(site, monkey)):
                await asyncio.gather(*map(use_device, range(DEVICES)))
            finished.set()
        return verdicts

    async def _submit(self, runs, number):
        """A request that is turned away for want of a service is sent again, as a pipeline would.

        Had it been taken after all, the ledger would show its actions twice.
        """
        while True:
            heard = []
            try:
                return await runs.run(
                    self._plan(number), self.folder / "runs", on_event=heard.append
                )
            except UnavailableError:
                if heard:
                    raise
                self.turned_away += 1

    async def _depose_leaders(self, site, monkey):
        """One node at a time, since a cluster of three needs two."""
        while len(site.nats) > 1:
            await asyncio.sleep(self.seconds_between_faults)
            leader = site.nats[int((await stream_leader(site.nats)).removeprefix("nats-"))]
            leader.kill()
            monkey.faults["kill nats leader"] += 1
            try:
                await asyncio.sleep(15)
            finally:
                leader.start()
            await asyncio.sleep(20)

    def _plan(self, number):
        steps = [
            {
                "device": f"dut-{number % DEVICES}",
                "run": f"echo {number} {step} >> '{self._ledger}'; sleep 0.2",
                "assert": ["exit_code EQUALS 0"],
            }
            for step in STEPS
        ]
        return parse_plan(json.dumps({"name": f"run-{number}", "steps": steps}).encode(), "p.json")

    def _audit(self, verdicts):
        self._ledger.touch()
        return audit(verdicts, self._ledger.read_text(), self._subscriber_log.read_text())

    @property
    def _ledger(self):
        return self.folder / "ledger"

    @property
    def _subscriber_log(self):
        return self.folder / "subscriber.log"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--nats-nodes", type=int, nargs="+", default=[1, 3])
    options = parser.parse_args()
    for nodes in options.nats_nodes:
        folder = Path(tempfile.mkdtemp(prefix="labproof-chaos-"))
        problems, story = asyncio.run(Campaign(folder, options.seed, options.runs, nodes).run())
        print(f"seed {options.seed}, {nodes} NATS node(s): {story}", *problems, sep="\n  ")
        if problems:
            sys.exit(f"{len(problems)} problems; the logs are in {folder}")
        print("  no run lost, no action twice, every step event seen in order")
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
