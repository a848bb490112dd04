"""One replica's share of the campaigns that are running."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from labproof.errors import InputError, LabproofError
from labproof.tasks import cancel
from labproof_fuzzer.campaign.driver import LeaseLost, WorkerDriver
from labproof_fuzzer.campaign.store import RUNNING, CampaignStore

log = logging.getLogger(__name__)

MAX_RUNNING = 100

_RETRY_SECONDS = 1
_LONGEST_REASON = 4000


class WorkerPool:
    def __init__(
        self,
        store: CampaignStore,
        find: Callable[[str], list[str]],
        workers: int,
        concurrency: int,
        corpus: Path | None,
    ) -> None:
        """`find` gives the command for a target's name."""
        self._store, self._find, self._corpus = store, find, corpus
        self._workers, self._concurrency = workers, concurrency
        self._joined: dict[str, asyncio.Task[None]] = {}
        self._declined: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await cancel(self._joined.values())

    async def look_for_work(self) -> None:
        """Join the oldest campaigns that this replica can run."""
        page = await RUNNING.page(self._store.ports.store, limit=MAX_RUNNING)
        running = [pointer.campaign_id for _, pointer in page]
        self._declined.intersection_update(running)
        self._joined = {id: task for id, task in self._joined.items() if not task.done()}
        for id in running:
            is_new = id not in self._joined and id not in self._declined
            if is_new and len(self._joined) < self._concurrency:
                self._joined[id] = asyncio.create_task(self._join(id))

    async def _join(self, campaign_id: str) -> None:
        try:
            settings = (await self._store.get(campaign_id)).campaign.settings
            command = await asyncio.to_thread(self._find, settings.target)
            async with asyncio.TaskGroup() as drivers:
                for _ in range(min(self._workers, settings.workers or self._workers)):
                    drivers.create_task(self._keep_driving(campaign_id, command))
            await self._store.clean_up(campaign_id)
        except InputError as error:
            log.warning("leaving the campaign %s to other replicas: %s", campaign_id, error)
            self._declined.add(campaign_id)
        except Exception:
            log.exception("the campaign %s will be joined again", campaign_id)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_driving(self, campaign_id: str, command: list[str]) -> None:
        while True:
            try:
                with suppress(LeaseLost):
                    return await WorkerDriver(self._store, campaign_id, command, self._corpus).run()
            except InputError as error:
                await self._store.stop(campaign_id, "failed", str(error)[:_LONGEST_REASON])
                return None
            except LabproofError as error:
                log.warning("a worker of the campaign %s starts again: %s", campaign_id, error)
                await asyncio.sleep(_RETRY_SECONDS)
