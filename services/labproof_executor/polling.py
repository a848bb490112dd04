"""Trying a command until it exits 0, with every attempt recorded."""

import asyncio
import time

from labproof.formats.actions import Poll
from labproof.formats.evidence import Attempt, timestamp
from labproof.formats.plan import Step
from labproof_executor.observations import ActionTarget, Observation, Output, timed_out
from labproof_executor.stops import look_for_stop

_ATTEMPT_BYTES = 1024
_ALL_ATTEMPTS_BYTES = 64 * 1024


async def poll(
    target: ActionTarget, action: Poll, step: Step, key: str, attempts: list[Attempt]
) -> Observation:
    """Gives the last attempt. `attempts` is the caller's, so that a cancelled poll keeps them."""
    timeout = step.timeout
    deadline, left = time.monotonic() + timeout, timeout
    room = min(_ATTEMPT_BYTES, int(_ALL_ATTEMPTS_BYTES * action.every / timeout))
    while left > 0:
        executed_at, began = timestamp(), time.monotonic()
        seen = await target.perform(action.attempt, left, f"{key}.try-{len(attempts)}")
        await look_for_stop(step.stop_on, seen)
        attempts.append(
            Attempt(
                executed_at=executed_at,
                duration_ms=round((time.monotonic() - began) * 1000),
                exit_code=seen.exit_code,
                stdout=_start(seen.output, room),
                stderr=_start(seen.stderr, room),
                error=seen.error,
            )
        )
        if seen.exit_code == 0 or seen.stopped:
            return seen
        await asyncio.sleep(min(action.every, deadline - time.monotonic()))
        left = deadline - time.monotonic()
    seen.timed_out, seen.interrupted = True, False
    seen.error = f"{timed_out(timeout)}: none of {len(attempts)} attempts exited 0"
    return seen


def _start(output: Output | None, room: int) -> str:
    return output.data[:room].decode(errors="replace") if output else ""
