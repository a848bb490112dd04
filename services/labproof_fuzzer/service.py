"""The fuzzer service: it accepts campaigns, works on all that run, and answers for them."""

import asyncio
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labproof import campaigns
from labproof.callers import Caller
from labproof.campaigns import (
    Campaign,
    CampaignDetail,
    CampaignPage,
    CampaignQuestion,
    FindingDetail,
    FindingQuestion,
    ListQuestion,
)
from labproof.errors import ConflictError, InputError, NotFoundError
from labproof.events import Envelope
from labproof.events.fuzz import FuzzRequested, Settings
from labproof.ids import new_id, now_ms
from labproof.reservations import require_unreserved, reserved_for
from labproof.runtime.parts import Effect, Endpoint, Every, Job, Lifespan, Part, Ports, Worker
from labproof_fuzzer.campaign.pool import MAX_RUNNING, WorkerPool
from labproof_fuzzer.campaign.state import CampaignState
from labproof_fuzzer.campaign.store import (
    BY_TIME,
    CAMPAIGNS,
    RUNNING,
    CampaignStore,
    Pointer,
    save,
    time_key,
)
from labproof_fuzzer.targets.catalog import installed_command
from labproof_fuzzer.targets.process import Target

_POLL_SECONDS = 0.5
_TIDY_SECONDS = 3600
_MAX_WAITING_REQUESTS = 8


def parts(
    ports: Ports,
    *,
    workers: int | None = None,
    concurrency: int = 2,
    max_seconds: float | None = 3600,
    max_episodes: int | None = 10_000_000,
    programs: Mapping[str, list[str]] | None = None,
    corpus: Path | None = None,
) -> list[Part]:
    """Each of `concurrency` campaigns gets `workers` processes here, by default one a core.

    `programs` gives names to further targets; a request itself can never bring a command.
    Nor can it name the folder `corpus`, in which campaigns keep their schedules for the next.
    """

    def find(name: str) -> list[str]:
        return (programs or {}).get(name) or installed_command(name)

    store = CampaignStore(ports)
    pool = WorkerPool(store, find, workers or _cores(), concurrency, corpus)
    handler = _RequestHandler(store, pool, find, max_seconds, max_episodes)
    calls = _CampaignCalls(store)
    return [
        Lifespan(pool),
        Worker(FuzzRequested, handler.accept, concurrency=4),
        Every(_POLL_SECONDS, pool.look_for_work),
        Every(_TIDY_SECONDS, store.forget_old),
        Endpoint(campaigns.LIST, calls.list),
        Endpoint(campaigns.SHOW, calls.show),
        Endpoint(campaigns.FINDING, calls.finding),
        Endpoint(campaigns.CANCEL, calls.cancel),
    ]


@dataclass(frozen=True)
class _RequestHandler:
    store: CampaignStore
    pool: WorkerPool
    find: Callable[[str], list[str]]
    max_seconds: float | None
    max_episodes: int | None

    async def accept(self, job: Job[FuzzRequested]) -> None:
        settings = self._within_limits(Settings(**dict(job.payload)))
        library = await asyncio.to_thread(self._library, settings)
        if await job.ports.store.count(RUNNING.name) >= MAX_RUNNING:
            raise InputError(
                f"{MAX_RUNNING} campaigns are waiting already; cancel some, or try later"
            )
        campaign_id = job.payload.campaign_id or new_id()
        campaign = Campaign(
            campaign_id=campaign_id,
            settings=settings,
            library=library,
            correlation_id=job.event.correlation_id,
            requested_at=now_ms(),
            requested_by=job.requested_by or await reserved_for(job.ports.store, campaign_id),
        )
        request = job.event.model_copy(update={"payload": {}, "metadata": None})
        while not job.finished:
            known, unchanged = await CAMPAIGNS.watch(job.ports.store, campaign.campaign_id)
            free = await require_unreserved(job.ports.store, campaign.campaign_id, job.event)
            with suppress(ConflictError):
                await job.finish(unchanged, free, *_start_or_resume(known, campaign, request))
        await self.pool.look_for_work()

    def _within_limits(self, settings: Settings) -> Settings:
        for name, asked, limit in (
            ("seconds", settings.seconds, self.max_seconds),
            ("episodes", settings.episodes, self.max_episodes),
        ):
            if asked and limit and asked > limit:
                raise InputError(f"{asked:,.0f} {name} is over this fuzzer's limit of {limit:,.0f}")
        return settings.model_copy(update={"seconds": settings.seconds or self.max_seconds})

    def _library(self, settings: Settings) -> str:
        with Target.of_campaign(self.find(settings.target), settings) as running:
            return running.description.library


def _start_or_resume(
    state: CampaignState | None, wanted: Campaign, request: Envelope
) -> Iterator[Effect]:
    """Start a campaign, resume it, or tell again how it ended."""
    state = state or CampaignState(campaign=wanted, requests=[])
    if (state.campaign.settings, state.campaign.library) != (wanted.settings, wanted.library):
        raise InputError(
            f"the campaign {state.id} was begun on {state.campaign.library}, and cannot go on "
            "with another library or other settings; start one with a new id"
        )
    if state.campaign.status == "completed":
        yield state.finished()
        return
    waiting = state.requests if state.running else []
    state.requests = [*waiting, request][-_MAX_WAITING_REQUESTS:]
    if not state.running:
        state.resume(wanted.requested_by)
    yield state.announce(now_ms())
    yield save(state)
    yield from (t.put(time_key(state), Pointer(campaign_id=state.id)) for t in (BY_TIME, RUNNING))


@dataclass(frozen=True)
class _CampaignCalls:
    store: CampaignStore

    async def list(self, question: ListQuestion, caller: Caller) -> CampaignPage:
        store, limit = self.store.ports.store, question.limit
        page = await BY_TIME.page(store, after=question.after, limit=limit + 1, reverse=True)
        states = [await CAMPAIGNS.get(store, pointer.campaign_id) for _, pointer in page[:limit]]
        return CampaignPage(
            campaigns=[state.overview() for state in states if state],
            next=page[limit - 1][0] if len(page) > limit else None,
        )

    async def show(self, question: CampaignQuestion, caller: Caller) -> CampaignDetail:
        return (await self.store.get(question.campaign_id)).detail()

    async def finding(self, question: FindingQuestion, caller: Caller) -> FindingDetail:
        state = await self.store.get(question.campaign_id)
        if (finding := state.findings.get(question.finding_id)) is None:
            raise NotFoundError(
                f"the campaign {state.id} has no finding {question.finding_id!r}; "
                f"it has: {', '.join(state.findings) or 'none'}"
            )
        blobs = self.store.ports.store
        account, diagram = await blobs.get_blobs([finding.account, finding.diagram])
        return FindingDetail(finding=finding, account=account.decode(), diagram=diagram.decode())

    async def cancel(self, question: CampaignQuestion, caller: Caller) -> Campaign:
        return (await self.store.cancel(question.campaign_id, caller)).campaign


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
