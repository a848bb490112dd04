"""Working under a claim."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from labproof.errors import FencedError, UnavailableError
from labproof.ports import Claim, Store
from labproof.tasks import first

T = TypeVar("T")

_RENEWALS = 5


async def under(store: Store, claim: Claim, seconds: float, work: Coroutine[Any, Any, T]) -> T:
    """Renew the claim while the work runs. If it is lost, cancel the work and say so."""

    async def renew() -> NoReturn:
        while True:
            await asyncio.sleep(seconds / _RENEWALS)
            with suppress(UnavailableError):
                if not await store.renew(claim, seconds):
                    raise FencedError(f"the claim on {claim.name} has expired")

    return await first(work, renew())


async def release(store: Store, claim: Claim) -> None:
    """Give a claim up, unless the store is away: then it expires by itself."""
    with suppress(UnavailableError, TimeoutError):
        async with asyncio.timeout(1):
            await store.renew(claim, 0)
