"""The bus beside raw nats-py, a step's way to a subscriber, and what more executors give."""

import asyncio
import json
import statistics
import tempfile
import time
import uuid
from contextlib import aclosing
from pathlib import Path

import nats

from labproof.adapters.jetstream.bus import NatsBus
from labproof.adapters.redis_store import RedisStore
from labproof.client import Client
from labproof.events import Envelope, Filter
from labproof.events.testrun import RunStep
from labproof.formats.plans import parse_plan
from labproof.runs.client import Runs
from labproof.runtime import Ports
from tests.support.site import Site

EVENTS, WINDOW, ROUNDS = 20_000, 1000, 5
STEPS = 1000
RUNS, CONCURRENCY, WAIT_SECONDS = 32, 2, 2


def step(number):
    text = "The uplink has jumbo frames"
    return RunStep(run_id="bench", step=str(number), status="captured", description=text)


async def throughput(site):
    """Both wait for the stream's acknowledgements, and give each message an id to deduplicate."""
    raw, data = await nats.connect(site.bus_url("admin")), Envelope.of(step(0)).encode()
    stream, subject = raw.jetstream(), RunStep.subject()

    async def raw_window():
        await asyncio.gather(
            *[
                await stream.publish_async(subject, data, headers={"Nats-Msg-Id": uuid.uuid4().hex})
                for _ in range(WINDOW)
            ]
        )

    async def typed_window():
        await bus.publish(*(Envelope.of(step(number)) for number in range(WINDOW)))

    async def rate(window):
        started = time.perf_counter()
        for _ in range(EVENTS // WINDOW):
            await window()
        return EVENTS / (time.perf_counter() - started)

    async with NatsBus.connect(site.bus_url("executor")) as bus:
        pairs = [(await rate(raw_window), await rate(typed_window)) for _ in range(ROUNDS)]
    await raw.close()
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"pipelined events of {len(data)} bytes: typed {ours:,.0f}/s, raw nats-py {theirs:,.0f}/s: "
        f"{ours / theirs:.0%} (target: at least 60%)"
    )


async def latency(site):
    """From before a step's commit, through the outbox and an executor's relay, to a follower."""
    delays = []
    async with (
        NatsBus.connect(site.bus_url("viewer")) as bus,
        RedisStore.connect(site.redis.url) as store,
        aclosing(bus.follow(Filter(), (await bus.extent()).last)) as events,
    ):
        ports = Ports("executor", bus, store)
        for number in range(STEPS + 1):
            started = time.perf_counter()
            await ports.commit(step(number))
            await anext(events)
            delays.append(1000 * (time.perf_counter() - started))
    cuts = statistics.quantiles(delays[1:], n=100)
    print(f"step to subscriber: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")


async def seconds_for_runs(site):
    steps = [{"run": f"sleep {WAIT_SECONDS}", "assert": ["exit_code EQUALS 0"]}]
    plan = parse_plan(json.dumps({"name": "wait", "steps": steps}).encode(), "wait.json")
    async with Client.connect(site.bus_url()) as client:
        started = time.perf_counter()
        runs = (Runs(client).run(plan, site.folder / "runs") for _ in range(RUNS))
        assert {verdict.verdict for verdict in await asyncio.gather(*runs)} == {"PASS"}
        return time.perf_counter() - started


def add_executors(site, count):
    for _ in range(count):
        site.serve("executor", "--allow-local-shell", "--concurrency", CONCURRENCY)
    site.wait_until_ready()


def main():
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.serve("reviewer")
        add_executors(site, 1)
        asyncio.run(latency(site))
        one = asyncio.run(seconds_for_runs(site))
        add_executors(site, 3)
        four = asyncio.run(seconds_for_runs(site))
        print(
            f"{RUNS} runs that wait {WAIT_SECONDS} s, {CONCURRENCY} at once on each executor: "
            f"one {one:.1f} s, four {four:.1f} s: {one / four:.2f} times (target: at least 3.5)"
        )
        asyncio.run(throughput(site))


if __name__ == "__main__":
    main()
