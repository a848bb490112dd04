"""`make chaos`: runs and gates on a real sshd, while everything else is killed and paused."""

import argparse
import asyncio
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import labproof.client
from labproof.client import Client
from labproof.errors import LabproofError, UnavailableError
from labproof.formats.plans import parse_plan
from labproof.runs.client import Runs
from labproof.tasks import background
from tests.chaos.audit import STEPS, audit
from tests.chaos.gates import GateLoad
from tests.chaos.monkey import Monkey, stream_leader
from tests.support.cli import LABPROOF
from tests.support.disk import SmallDisk
from tests.support.seaweedfs import KEYS, SeaweedFs
from tests.support.servers import Process
from tests.support.site import Site
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import eventually

DEVICES = 12
_RUN_SECONDS = 900
_MOST_ROUNDS = 16


@dataclass
class Campaign:
    folder: Path
    seed: int
    runs: int
    nats_nodes: int = 1
    seconds_between_faults: float = 3
    gates: int = 0
    file_store: bool = False
    small_disk: bool = False
    turned_away: int = field(default=0, init=False)
    outwaited: int = field(default=0, init=False)

    async def run(self):
        """Gives the problems, and a line that tells what happened."""
        started = time.monotonic()
        with ExitStack() as stack:
            sshd, site = stack.enter_context(Sshd(self.folder / "sshd")), self._new_site(stack)
            self._gate_load = GateLoad(site, self.gates, DEVICES)
            victims = await self._start(stack.enter_context(site), sshd)
            monkey = Monkey(self.seed, victims, self.seconds_between_faults, self._disk)
            async with Client.connect(site.bus_url()) as client:
                await self._gate_load.prepare(client)
                async with background(monkey.revive_the_dead()):
                    verdicts = await self._run_plans(Runs(client), monkey, site)
                    await self._gate_load.read_outcomes(client)
                    with suppress(AssertionError):  # The subscriber may still be catching up.
                        await eventually(lambda: not self._audit(verdicts), 45)
        steps = Counter(step.status for v in verdicts for step in getattr(v, "steps", ()))
        faults = ", ".join(f"{name} x{n}" for name, n in sorted(monkey.faults.items()))
        seconds = time.monotonic() - started
        story = (
            f"{self.runs} runs in {seconds:.0f} s, {self.turned_away} turned away at first, "
            f"{self.outwaited} fetched after their client had given up; "
            f"steps: {dict(steps)}; {self._gate_load.story()}; faults: {faults}"
        )
        return [*self._audit(verdicts), *self._gate_load.audit()], story

    def _new_site(self, stack):
        site, self._disk = Site(self.folder, self.nats_nodes), None
        if self.small_disk:
            self._disk = stack.enter_context(SmallDisk(self.folder / "disk", megabytes=400))
            for server in (*site.nats, site.redis):
                self._disk.take_in(server)
        return site

    async def _start(self, site, sshd):
        devices = [sshd.device(f"dut-{n}") for n in range(DEVICES)]
        landscape, _ = write_lab(self.folder, devices)
        victims = {}
        if self.file_store:
            victims["file store"] = files = site.enter_context(SeaweedFs(self.folder))
            site.env |= KEYS | {"LABPROOF_FILES": files.url}
        victims |= self._gate_load.start_services()
        victims |= {f"executor-{n}": site.serve("executor", "--concurrency", 4) for n in range(3)}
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

        shares = count(1)

        async def work_goes_on():
            due = min(self.runs, next(shares) * self.runs // _MOST_ROUNDS)
            while self.runs - verdicts.count(None) < due:
                await asyncio.sleep(0.5)

        async with asyncio.TaskGroup() as group:
            group.create_task(monkey.run(finished, work_goes_on))
            async with background(self._depose_leaders(site, monkey)):
                await asyncio.gather(*map(use_device, range(DEVICES)), self._gate_load.run())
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
                    return await self._fetch_when_judged(runs, heard[0].payload["run_id"])
                self.turned_away += 1

    async def _fetch_when_judged(self, runs, run_id):
        """Its client has given up on a missing service. The run must still come to its end."""
        self.outwaited += 1
        while True:
            with suppress(LabproofError):
                return await runs.export(run_id, self.folder / "runs")
            await asyncio.sleep(2)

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
        """With a file store, each step prints enough of its own to become a file."""
        output = "; seq -f '{} %g' 1000" if self.file_store else ""
        steps = [
            {
                "device": f"dut-{number % DEVICES}",
                "run": f"echo {number} {step} >> '{self._ledger}'; sleep 0.2"
                + output.format(f"{number} {step}"),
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
    parser.add_argument("--gates", type=int, default=50)
    parser.add_argument("--nats-nodes", type=int, nargs="+", default=[1, 3])
    options = parser.parse_args()
    # A request stays queued when its client gives up, so sending it again would be a second run.
    labproof.client.OUTAGE_SECONDS = _RUN_SECONDS
    for nodes in options.nats_nodes:
        folder = Path(tempfile.mkdtemp(prefix="labproof-chaos-"))
        extras = {"gates": options.gates, "file_store": True, "small_disk": nodes == 1}
        campaign = Campaign(folder, options.seed, options.runs, nodes, **extras)
        problems, story = asyncio.run(campaign.run())
        print(f"seed {options.seed}, {nodes} NATS node(s): {story}", *problems, sep="\n  ")
        if problems:
            sys.exit(f"{len(problems)} problems; the logs are in {folder}")
        print("  none lost, no action twice, every restore once, every step event seen in order")
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
