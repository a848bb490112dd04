"""What gates that queue for one device cost in CPU and bytes as their number grows tenfold.

All are asked for at once, wait behind a holder for `WAIT_SECONDS`, and then each checks the
device. Every service runs in this process, on real NATS and Redis.
"""

import asyncio
import sys
from contextlib import aclosing

from redis.asyncio import Redis

from bench.gate import compare, side, spent
from bench.leases import WAIT_SECONDS
from labproof.events import Envelope, Filter
from labproof.events.gate import GateDecided
from labproof.lab import Lab, LeaseRequest, Want
from labproof_landscape.virtual import Interface, VirtualDevice, virtual_lab
from tests.gate.services import Services
from tests.support.backends import open_servers

SIZES = (20, 200)


async def decisions(bus, count):
    async with aclosing(bus.follow(Filter.parse("wicked.gate.decided"), 0)) as events:
        return [(await anext(events)).read(GateDecided) for _ in range(count)]


async def cost_of_gates(folder, size):
    device = VirtualDevice("dut", [Interface("eth0", [], mtu=9000)])
    async with virtual_lab(folder / "lab", [device]) as lab, open_servers(folder) as servers:
        sides = {
            name: await side(servers.store, ["dut"], mtu)
            for name, mtu in (("base", 1500), ("head", 9000))
        }
        services = await Services(servers, claim_seconds=15).start(lab)
        requests = [(await services.request()).model_copy(update=sides) for _ in range(size)]
        async with Redis.from_url(servers.redis.url) as redis:
            before = await spent(redis)
            async with Lab(servers.bus).lease(LeaseRequest(wants=[Want()])):
                await servers.bus.publish(*map(Envelope.of, requests))
                await asyncio.sleep(WAIT_SECONDS)
            reasons = {gate.reason for gate in await decisions(servers.bus, size)}
            after = await spent(redis)
    assert reasons == {"the review and 1 check passed"}, reasons
    return {name: after[name] - before[name] for name in after}


if __name__ == "__main__":
    compare(cost_of_gates, [*map(int, sys.argv[1:] or SIZES)], "queued gates")
