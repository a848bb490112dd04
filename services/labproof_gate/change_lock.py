"""Keeps the gates of one pull request off the lab while another of them is on it.

The lease does that only where they want the same devices. An `apply` that runs in the executor's
shell may want none, and the older gate's restore would then undo the newer gate's change.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from labproof.errors import FencedError
from labproof.ids import digest_of
from labproof.ports import Store
from labproof.runtime import claims

_CLAIM_SECONDS = 15
_POLL_SECONDS = 0.2


class ChangeLock:
    def __init__(self, store: Store, change: str) -> None:
        # Replicas of different releases share this claim, so its name must not change.
        self._store, self._name = store, f"gates.turn.{digest_of(change.encode())}"
        self._tried, self._held = asyncio.Event(), asyncio.Event()

    async def hold(self) -> None:
        """Take the lock when it is free, and keep it until cancelled."""
        while True:
            if claim := await self._store.claim(self._name, _CLAIM_SECONDS):
                self._held.set()
                self._tried.set()
                try:
                    with suppress(FencedError):
                        forever = asyncio.Event().wait()
                        await claims.under(self._store, claim, _CLAIM_SECONDS, forever)
                finally:
                    await claims.release(self._store, claim)
            self._tried.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def wait_until_held(self, on_waiting: Callable[[], object]) -> None:
        await self._tried.wait()
        if not self._held.is_set():
            on_waiting()
            await self._held.wait()
