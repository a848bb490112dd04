"""Runs several plans at once. Those that share a device keep their order."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterator, Sequence
from typing import Any

from labproof.tasks import cancel


async def run_side_by_side(
    devices: Sequence[Collection[str]],
    run: Callable[[int], Coroutine[Any, Any, None]],
    jobs: int,
    stop: asyncio.Event,
) -> None:
    """`run` is called with the index of each plan. Once `stop` is set, no more are begun.

    If one raises, the others are stopped and waited for, so that their cleanups still run.
    """
    unfinished = dict(enumerate(devices))
    running: dict[asyncio.Task[None], int] = {}
    errors: list[BaseException] = []
    try:
        while True:
            for index in () if stop.is_set() else _free(unfinished):
                if len(running) < jobs and index not in running.values():
                    running[asyncio.create_task(run(index))] = index
            if not running:
                break
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                del unfinished[running.pop(task)]
                if error := task.exception():
                    errors.append(error)
                    stop.set()
    finally:
        await cancel(running)
    if errors:
        raise errors[0]


def _free(unfinished: dict[int, Collection[str]]) -> Iterator[int]:
    """The plans whose devices no earlier unfinished plan needs."""
    taken: set[str] = set()
    for index, names in unfinished.items():
        if taken.isdisjoint(names):
            yield index
        taken.update(names)
