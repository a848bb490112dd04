"""What a queue for one device costs in CPU and bytes as it grows tenfold.

All waiters ask at once, wait behind a holder for `WAIT_SECONDS`, and then take their turns. The
agent is a process of its own, on real NATS and Redis.
"""

import asyncio
import sys
import time

from prometheus_client.parser import text_string_to_metric_families
from redis.asyncio import Redis

from bench.gate import MEGABYTE, compare
from labproof.client import Client
from labproof.lab import Lab, LeaseRequest, Want
from labproof_landscape.virtual import VirtualDevice, virtual_lab
from tests.support.site import Site

SIZES, WAIT_SECONDS = (100, 1000), 10


async def spent(redis, services):
    info = await redis.info()
    costs = {f"CPU s of the {name}": cpu_seconds(service) for name, service in services.items()}
    return costs | {
        "CPU s of the clients": time.process_time(),
        "CPU s of Redis": info["used_cpu_sys"] + info["used_cpu_user"],
        "MB to Redis": info["total_net_input_bytes"] / MEGABYTE,
        "MB from Redis": info["total_net_output_bytes"] / MEGABYTE,
    }


def cpu_seconds(service):
    metrics = text_string_to_metric_families(service.get("/metrics").text)
    return next(m.samples[0].value for m in metrics if m.name == "process_cpu_seconds")


async def wait_in_line(lab, size):
    """A waiter that fails ends the benchmark."""
    queued, served = asyncio.Queue(), []

    async def take_turn():
        async with lab.lease(LeaseRequest(wants=[Want()]), on_queued=queued.put_nowait) as lease:
            served.append(lease.info.name)

    async with asyncio.TaskGroup() as group, lab.lease(LeaseRequest(wants=[Want()])):
        for _ in range(size):
            group.create_task(take_turn())
        for _ in range(size):
            await queued.get()
        await asyncio.sleep(WAIT_SECONDS)
        line = [lease.name for lease in await lab.leases() if lease.state == "waiting"]
    assert served == line and len(served) == size


async def cost_of_waiters(folder, size):
    async with virtual_lab(folder / "lab", [VirtualDevice("dut", [])]) as lab:
        with Site(folder) as site:
            files = "--landscape", lab.landscape, "--credentials", lab.credentials
            services = {"agent": site.serve("landscape-agent", *files)}
            await asyncio.to_thread(site.wait_until_ready)
            async with (
                Client.connect(site.bus_url()) as client,
                Redis.from_url(site.redis.url) as redis,
            ):
                before = await spent(redis, services)
                await wait_in_line(Lab(client.bus), size)
                after = await spent(redis, services)
    return {name: after[name] - before[name] for name in after}


if __name__ == "__main__":
    compare(cost_of_waiters, [*map(int, sys.argv[1:] or SIZES)], "waiters")
