"""Waiting for a condition, never for a fixed time."""

import asyncio
import inspect
import time


async def eventually(check, timeout=30):
    """The first true value of `check`, which may be async."""
    deadline = time.monotonic() + timeout
    while True:
        value = check()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"{check} was not true within {timeout} s"
        await asyncio.sleep(0.02)


def wait_until(check, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"{check} was not true within {timeout} s"
        time.sleep(0.02)
    return value
