"""Finding stored runs. There is no index, so runs of any release are found alike."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from labproof.calls import CHUNK_BYTES
from labproof.ports import Store
from labproof.runs.calls import ListRuns
from labproof.runs.records import RUNS, RunInfo

# The store and this replica do nothing else while a batch is read.
_BATCH = 500

QUICK_SEARCH, LONG_SEARCH = 1_000, 20_000
"""How many runs are read for one answer. The bus repeats a slow `.list`, so it is quick."""


class Matches(NamedTuple):
    runs: list[RunInfo]
    next: str | None


async def find_runs(store: Store, wanted: ListRuns, depth: int) -> Matches:
    """Newest first. It looks for one more than fits, to know whether a next page has any."""
    runs: list[RunInfo] = []
    room, searched = CHUNK_BYTES, 0
    async for run in _newest_first(store, wanted.cursor, wanted.limit + 1):
        if _is_wanted(run, wanted):
            if len(runs) == wanted.limit or room < 0:
                return Matches(runs, runs[-1].position)
            runs.append(run)
            room -= len(run.encode())
        if (searched := searched + 1) == depth:
            return Matches(runs, run.position)
    return Matches(runs, None)


async def _newest_first(store: Store, after: str, size: int) -> AsyncIterator[RunInfo]:
    while page := await RUNS.page(store, after=after, limit=size, reverse=True):
        for _, run in page:
            yield run
        after, size = page[-1][0], _BATCH


def _is_wanted(run: RunInfo, wanted: ListRuns) -> bool:
    if wanted.verdict not in (None, run.verdict) or wanted.scenario not in (None, run.scenario):
        return False
    if wanted.gate_id and not (run.gate and run.gate.gate_id == wanted.gate_id):
        return False
    if wanted.device and wanted.device.casefold() not in "\n".join(run.devices).casefold():
        return False
    # A short word, such as "db", is in many a random id.
    names = f"{run.scenario}\n{run.source}".casefold()
    return all(
        word in names or (len(word) >= 8 and run.run_id.casefold().startswith(word))
        for word in wanted.text.casefold().split()
    )
