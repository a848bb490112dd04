"""A step's stop patterns, which are looked for in what its action printed."""

import asyncio
from collections.abc import Sequence

from labproof.formats.patterns import search
from labproof.formats.terminal import readings
from labproof_executor.observations import Observation


async def look_for_stop(patterns: Sequence[str], seen: Observation) -> None:
    """Note on the observation the first pattern that it meets."""
    if not patterns or seen.stopped or seen.output is None:
        return
    streams = (seen.output.data, seen.stderr.data)
    try:
        seen.stopped = await asyncio.to_thread(first_met, patterns, streams)
    except (TimeoutError, ValueError) as error:
        seen.error = seen.error or f"its stop patterns could not be searched for: {error}"


def first_met(patterns: Sequence[str], streams: Sequence[bytes]) -> str | None:
    texts = [text for data in streams for text in readings(data)]
    return next((each for each in patterns if any(search(each, text) for text in texts)), None)
