"""What a run with 1 MB of logs leaves in Redis, with a file store and without."""

import asyncio
import tempfile
from pathlib import Path

from redis.asyncio import Redis

from labproof.runs import calls
from tests.executor.rig import OK, Rig
from tests.support.backends import open_servers

RUNS, STEPS, LOG_BYTES = 20, 10, 1_000_000
ROOM = 0.9 * 2 * 1024**3
"""New work is refused at nine tenths of maxmemory."""


async def measure(folder, files):
    async with open_servers(folder, files) as servers, Redis.from_url(servers.redis.url) as redis:

        async def used():
            await redis.client_kill_filter(_type="normal", skipme=True)  # Their buffers count too.
            return (await redis.info("memory"))["used_memory"]

        rig = await Rig(servers, folder).start()
        log = f"base64 /dev/urandom | head -c {LOG_BYTES // STEPS}"
        steps = [{"run": log, "assert": OK}] * STEPS
        await rig.run(*steps)
        before = await used()
        for _ in range(RUNS):
            assert (await rig.run(*steps)).outcome == "PASS"
        full = await used()
        await rig.runs.ask(calls.PRUNE, calls.Prune(before="9"))
        return (full - before) / RUNS, (full - await used()) / (RUNS + 1)


def main():
    for name in ("no file store", "a file store"):
        with tempfile.TemporaryDirectory() as scratch:
            files = f"{scratch}/files" if name == "a file store" else None
            each, freed = asyncio.run(measure(Path(scratch), files))
        print(
            f"with {name}: {each / 1000:,.0f} kB of Redis a run, so 2 GB hold {ROOM / each:,.0f}; "
            f"a prune frees {freed / 1000:,.0f} kB of each"
        )


if __name__ == "__main__":
    main()
