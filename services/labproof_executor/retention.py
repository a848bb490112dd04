"""Removing runs that are over, on request or by age and size, and freeing their evidence."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from labproof.callers import Caller
from labproof.errors import NotFoundError
from labproof.formats.evidence import SEAL_FILE, Seal, timestamp
from labproof.formats.plaintext import counted
from labproof.ids import now_ms
from labproof.messages import Message
from labproof.ports import Store
from labproof.runs import calls
from labproof.runs.holds import QUESTIONS, RUN_HOLDS
from labproof.runs.records import RUN_KEYS, RUNS, STEPS, RunInfo, step_key
from labproof.runtime.policy import KEEP_SECONDS
from labproof.tables import Table
from labproof_executor.journal import PROGRESS
from labproof_executor.signals import HEARTBEATS, is_stalled

log = logging.getLogger(__name__)

CHECK_SECONDS = 10
_PRUNED_AT_ONCE = 100
# A pass over a large store is followed by a pause this many times as long.
_REST = 50


@dataclass(frozen=True)
class RunRetention:
    """With neither limit, runs stay until an operator prunes them."""

    days: float | None = None
    megabytes: float | None = None


class _Size(Message):
    bytes: int


_SIZES = Table("runs.sizes", _Size)


def _awaits_decision(run: RunInfo) -> bool:
    recently = timestamp(datetime.now(UTC) - timedelta(seconds=KEEP_SECONDS))
    return run.verdict == "PARTIAL" and (run.finished_at or "") > recently


@dataclass(frozen=True)
class Pruner:
    store: Store
    retention: RunRetention

    async def prune(self, question: calls.Prune, caller: Caller | None = None) -> calls.Pruned:
        return await self._prune(question, by_limit=False)

    async def _prune(self, question: calls.Prune, *, by_limit: bool) -> calls.Pruned:
        page = await RUNS.page(self.store, after=question.cursor, limit=_PRUNED_AT_ONCE)
        old = [run for position, run in page if position < question.before]
        pruned, held = [], await self._held(old, by_limit=by_limit)
        for run in (run for run in old if run.run_id not in held):
            if await self._is_over(run) and not (question.keep_failed and run.verdict == "FAIL"):
                if not question.dry_run:
                    await self._forget(run)
                pruned.append(run.run_id)
        more = len(old) == _PRUNED_AT_ONCE
        if not (more or question.dry_run):
            await self.store.collect_blobs(KEEP_SECONDS)
        return calls.Pruned(run_ids=pruned, next=old[-1].position if more else None, held=len(held))

    async def _held(self, runs: Sequence[RunInfo], *, by_limit: bool) -> set[str]:
        """A limit spares more than an operator does: also what a client or a person waits for."""
        wanted = {run.run_id for run in runs if by_limit and _awaits_decision(run)}
        async for _, hold in RUN_HOLDS.items(self.store):
            if hold.until > now_ms() and (hold.is_open or by_limit):
                wanted.update(hold.run_ids)
        wanted.update([run.run_id for run in runs if await self._has_news_for_its_gate(run)])
        return wanted.intersection(run.run_id for run in runs)

    async def _has_news_for_its_gate(self, run: RunInfo) -> bool:
        """A gate would keep its PASS if a rejection went before it had been taken in."""
        question = await QUESTIONS.get(self.store, run.run_id) if run.decisions else None
        return question is not None and question.result != run.document

    async def enforce(self) -> None:
        """The claim is never given up, so all the replicas together act once a period."""
        if not (claim := await self.store.claim("runs.retention", CHECK_SECONDS)):
            return
        started, before = time.monotonic(), max(self._too_old(), await self._too_large())
        oldest = await RUNS.page(self.store, limit=1)
        cursor, count = "" if oldest and oldest[0][0] < before else None, 0
        while cursor is not None:
            page = await self._prune(calls.Prune(before=before, cursor=cursor), by_limit=True)
            cursor, count = page.next, count + len(page.run_ids)
        if count:
            log.info("retention removed %s", counted(count, "run"))
        pause = max(CHECK_SECONDS, _REST * (time.monotonic() - started))
        if not await self.store.renew(claim, pause):
            await self.store.claim(claim.name, pause)

    def _too_old(self) -> str:
        """The position of the first run that is young enough."""
        days = self.retention.days
        return timestamp(datetime.now(UTC) - timedelta(days)) if days else ""

    async def _too_large(self) -> str:
        """The position of the oldest run that fits beside the newer ones, or of the newest."""
        if not self.retention.megabytes:
            return ""
        sizes = {position: size.bytes async for position, size in _SIZES.items(self.store)}
        async for position, run in RUNS.items(self.store):
            if position not in sizes and run.seal:
                sizes[position] = await self._measure(run)
                await self.store.commit(_SIZES.put(position, _Size(bytes=sizes[position])))
        room, kept = self.retention.megabytes * 1e6, ""
        for position in sorted(sizes, reverse=True):
            if (room := room - sizes[position]) < 0 and kept:
                return kept
            kept = position
        return ""

    async def _measure(self, run: RunInfo) -> int:
        total = 0
        for digest in await self._evidence(run):
            with suppress(NotFoundError):
                total += (await self.store.read_blob(digest, 0, 0))[1]
        return total

    async def _evidence(self, run: RunInfo) -> Sequence[str]:
        """Not its plan, which a request that waits in the queue may name too."""
        with suppress(NotFoundError):
            for data in await self.store.get_blobs([run.seal] if run.seal else []):
                return list(set(Seal.decode(data, SEAL_FILE).files.values()) - {run.plan})
        return []

    async def _is_over(self, run: RunInfo) -> bool:
        """An embedded run that was killed leaves no progress for anyone to take over."""
        if run.state == "running":
            stalled = await is_stalled(self.store, run.run_id)
            return stalled and not await PROGRESS.get(self.store, run.run_id)
        return run.state == "judged"

    async def _forget(self, run: RunInfo) -> None:
        evidence = await self._evidence(run)
        await self.store.commit(
            RUNS.delete(run.position),
            _SIZES.delete(run.position),
            RUN_KEYS.delete(run.run_id),
            HEARTBEATS.delete(run.run_id),
            *(STEPS.delete(step_key(run.run_id, index)) for index in range(run.steps_done)),
        )
        if run.finished_at:
            # Another run may have printed the same since, and be about to record it.
            age = datetime.now(UTC) - datetime.fromisoformat(run.finished_at)
            await self.store.expire_blobs(evidence, max(0, age.total_seconds() - 1))
        own = (run.seal, run.document, run.decisions)
        await self.store.expire_blobs([digest for digest in own if digest], 0)
