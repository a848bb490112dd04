"""Kills and pauses processes and fills their disk, in an order that a seed decides."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from subprocess import TimeoutExpired

import nats

from labproof.runtime.policy import Policy
from labproof.tasks import first

_PAST_THE_CLAIM = Policy().claim_seconds + 5


class Monkey:
    """`victims` are processes by name. Each has one fault at a time, and several may overlap."""

    def __init__(self, seed, victims, mean_pause, disk=None):
        self._random, self._victims, self._mean_pause = random.Random(seed), victims, mean_pause
        self._disk, self._hurting = disk, {}
        self.faults = Counter()

    async def run(self, until, work_goes_on):
        """Strike each victim in turn, round after round, until the event is set.

        Between rounds it awaits `work_goes_on()`. On a slow machine each victim would otherwise
        be struck again before it had started, and nothing would ever be done.
        """
        try:
            while not until.is_set():
                for name in self._random.sample(sorted(self._victims), len(self._victims)):
                    fault, seconds = self._choose(name)
                    await asyncio.sleep(self._mean_pause * self._random.uniform(0.5, 1.5))
                    if not until.is_set():
                        self.strike(name, fault, seconds)
                if self._disk and not until.is_set():
                    await self._strike_disk(self._random.uniform(5, 25))
                await first(work_goes_on(), until.wait())
            await asyncio.gather(*self._hurting.values())
        finally:
            for task in self._hurting.values():
                task.cancel()

    def strike(self, name, fault, seconds):
        if name not in self._hurting or self._hurting[name].done():
            self.faults[f"{fault} {name.rstrip('-0123456789')}"] += 1
            self._hurting[name] = asyncio.create_task(self._hurt(name, fault, seconds))

    async def revive_the_dead(self):
        """As a supervisor would: a process that starts while a server is away may give up."""
        while True:
            for name, process in self._victims.items():
                is_hurt = name in self._hurting and not self._hurting[name].done()
                if not is_hurt and process.popen.poll() is not None:
                    await _start(process)
            await asyncio.sleep(0.5)

    async def _strike_disk(self, seconds):
        """NATS and Redis are on it, and have no other fault meanwhile."""
        await asyncio.gather(*(self._hurting[name] for name in ("nats", "redis")))
        self.faults["fill disk"] += 1
        filling = asyncio.create_task(self._fill_disk(seconds))
        self._hurting["nats"] = self._hurting["redis"] = filling

    async def _fill_disk(self, seconds):
        await asyncio.to_thread(self._disk.fill)
        await asyncio.sleep(seconds)
        self._disk.free()
        await self._hurt("nats", "kill", 0)  # Its JetStream stays off until it is restarted.

    def _choose(self, name):
        faults = [("kill", self._random.uniform(0, 2)), ("pause", self._random.uniform(0.5, 4))]
        if name in ("gateway", "file store"):
            faults = faults[:1]
        if name.startswith(("executor", "gate-")):
            faults += [("kill", 0), ("terminate", 0), ("pause", _PAST_THE_CLAIM)]
        return self._random.choice(faults)

    async def _hurt(self, name, fault, seconds):
        process = self._victims[name]
        try:
            await asyncio.to_thread(getattr(process, fault))
        except TimeoutExpired:  # As a supervisor would.
            self.faults["kill after terminate"] += 1
            await asyncio.to_thread(process.kill)
        await asyncio.sleep(seconds)
        await (asyncio.to_thread(process.resume) if fault == "pause" else _start(process))


async def _start(process):
    with suppress(AssertionError):  # It is slow, or it has ended and will be revived.
        await asyncio.to_thread(process.start)


async def stream_leader(nodes):
    """The name of the NATS node that leads the stream."""

    async def ignore(_error):
        pass

    client = await nats.connect([node.url("admin") for node in nodes], error_cb=ignore)
    try:
        while True:
            with suppress(nats.errors.Error):
                if leader := (await client.jetstream().stream_info("LABPROOF")).cluster.leader:
                    return leader
            await asyncio.sleep(0.2)
    finally:
        await client.close()
