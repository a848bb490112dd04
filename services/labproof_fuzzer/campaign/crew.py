"""One replica's share of the campaigns that are running."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from labproof.errors import InputError, LabproofError
from labproof.tasks import cancel
from labproof_fuzzer.campaign.lane import Lane, LeaseLost
from labproof_fuzzer.campaign.records import RUNNING, Records

log = logging.getLogger(__name__)

MAX_RUNNING = 100

_RETRY_SECONDS = 1
_LONGEST_REASON = 4000


class Crew:
    def __init__(
        self, records: Records, find: Callable[[str], list[str]], workers: int, concurrency: int
    ) -> None:
        """`find` gives the command for a target's name."""
        self._records, self._find = records, find
        self._workers, self._concurrency = workers, concurrency
        self._joined: dict[str, asyncio.Task[None]] = {}
        self._declined: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await cancel(self._joined.values())

    async def look_for_work(self) -> None:
        """Join the oldest campaigns that this replica can run."""
        page = await RUNNING.page(self._records.ports.store, limit=MAX_RUNNING)
        running = [pointer.campaign_id for _, pointer in page]
        self._declined.intersection_update(running)
        self._joined = {id: task for id, task in self._joined.items() if not task.done()}
        for id in running:
            is_new = id not in self._joined and id not in self._declined
            if is_new and len(self._joined) < self._concurrency:
                self._joined[id] = asyncio.create_task(self._join(id))

    async def _join(self, campaign_id: str) -> None:
        try:
            settings = (await self._records.get(campaign_id)).campaign.settings
            command = await asyncio.to_thread(self._find, settings.target)
            async with asyncio.TaskGroup() as lanes:
                for _ in range(min(self._workers, settings.workers or self._workers)):
                    lanes.create_task(self._keep_a_lane(campaign_id, command))
            await self._records.wind_up(campaign_id)
        except InputError as error:
            log.warning("leaving the campaign %s to other replicas: %s", campaign_id, error)
            self._declined.add(campaign_id)
        except Exception:
            log.exception("the campaign %s will be joined again", campaign_id)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_a_lane(self, campaign_id: str, command: list[str]) -> None:
        while True:
            try:
                with suppress(LeaseLost):
                    return await Lane(self._records, campaign_id, command).run()
            except InputError as error:
                await self._records.stop(campaign_id, "failed", str(error)[:_LONGEST_REASON])
                return None
            except LabproofError as error:
                log.warning("a lane of the campaign %s starts again: %s", campaign_id, error)
                await asyncio.sleep(_RETRY_SECONDS)
