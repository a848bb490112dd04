"""What a gate costs in CPU and bytes as the number of changed devices grows tenfold.

Every service runs in this process, on real NATS and Redis. Each changed device gets its own check
over its own SSH connection, and one virtual device answers them all.
"""

import asyncio
import resource
import sys
import tempfile
import time
from pathlib import Path

import yaml
from redis.asyncio import Redis

from labproof.trees import Tree
from labproof_landscape.virtual import Interface, VirtualDevice, virtual_lab
from tests.gate.projects import interface, inventory, server
from tests.gate.services import Services
from tests.support.backends import open_servers

SIZES, TARGET = (300, 3000), 15
MEGABYTE = 1000 * 1000


def declare_many(landscape, names):
    document = yaml.safe_load(landscape.read_text())
    [device] = document["apod"]["devices"]
    devices = [device | {"name": name, "features": {}} for name in names]
    landscape.write_text(yaml.safe_dump({"apod": {"devices": devices}}))


async def side(store, names, mtu):
    text = inventory(*(server(name, interface(mtu=mtu)) for name in names))
    return await Tree.pack(store, {"net.yaml": text.encode()})


async def spent(redis):
    info = await redis.info()
    return {
        "CPU s of the services": time.process_time(),
        "CPU s of Redis": info["used_cpu_sys"] + info["used_cpu_user"],
        "MB to Redis": info["total_net_input_bytes"] / MEGABYTE,
        "MB from Redis": info["total_net_output_bytes"] / MEGABYTE,
    }


async def cost_of_gate(folder, size):
    names = [f"dut-{number}" for number in range(size)]
    device = VirtualDevice("dut", [Interface("eth0", [], mtu=9000)])
    async with virtual_lab(folder / "lab", [device]) as lab, open_servers(folder) as servers:
        declare_many(lab.landscape, names)
        base, head = [await side(servers.store, names, mtu) for mtu in (1500, 9000)]
        services = await Services(servers, claim_seconds=15).start(lab)
        request = (await services.request()).model_copy(update={"base": base, "head": head})
        async with Redis.from_url(servers.redis.url) as redis:
            before = await spent(redis)
            decided = await services.ask(request)
            after = await spent(redis)
    assert decided.reason == f"the review and {size:,} checks passed", decided.reason
    return {name: after[name] - before[name] for name in after}


def compare(measure, sizes, what):
    costs = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            costs.append(asyncio.run(measure(Path(scratch), size)))
    for name, small in costs[0].items():
        large = costs[1][name]
        print(
            f"{name}: {small:.2f} for {sizes[0]:,} {what}, {large:.2f} for {sizes[1]:,}: "
            f"{large / small:.1f}x (target: at most {TARGET}x)"
        )


def main():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    compare(cost_of_gate, [*map(int, sys.argv[1:] or SIZES)], "changed devices")


if __name__ == "__main__":
    main()
