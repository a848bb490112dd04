"""Keeps one worker process busy with a campaign: lease, run, merge."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn

from labproof.errors import InputError, LabproofError, UnavailableError
from labproof.events.fuzz import Finding, FuzzViolated, Progress
from labproof.ids import digest_of, new_id, now_ms
from labproof.ports import PutBlob
from labproof.runtime.parts import Effect
from labproof.tasks import first
from labproof_fuzzer.campaign import worker
from labproof_fuzzer.campaign.ledger import Lease, Ledger
from labproof_fuzzer.campaign.lessons import Schedules, States
from labproof_fuzzer.campaign.records import CORPUS, COVERAGE, Records, merge_key
from labproof_fuzzer.campaign.worker import Batch, Haul, Reply
from labproof_fuzzer.findings.report import Report

_FIRST_BATCH = 16
_IDLE_SECONDS = 0.2
_RENEW_SECONDS = 1.1
_FAREWELL_SECONDS = 2
_LONGEST_REPLY = 256 * 1024 * 1024


class LeaseLost(Exception):
    """The campaign was stopped, or another lane took over. The worker knows too much to go on."""


class Lane:
    def __init__(self, records: Records, campaign_id: str, command: list[str]) -> None:
        self._records, self._campaign_id, self._command = records, campaign_id, command
        self._name = new_id()
        self._size = _FIRST_BATCH
        self._shrinking: str | None = None
        self._process: asyncio.subprocess.Process | None = None
        # What the merges up to `_read` taught, and the worker has yet to hear.
        self._read = 0
        self._states: list[States] = []
        self._corpus: list[Schedules] = []

    async def run(self) -> None:
        """Work until the campaign ends. Raises `InputError` if it cannot go on anywhere."""
        try:
            while (ledger := await self._records.edit(self._campaign_id, self._lease)).running:
                if lease := ledger.held_by(self._name):
                    await self._work(ledger, lease)
                else:
                    await asyncio.sleep(_IDLE_SECONDS)
        finally:
            await self._leave()

    async def _work(self, ledger: Ledger, lease: Lease) -> None:
        await self._catch_up(ledger)
        batch = Batch(
            settings=ledger.campaign.settings,
            command=self._command,
            start=lease.start,
            stop=lease.stop,
            known_causes=frozenset(ledger.findings),
            states=self._states,
            corpus=self._corpus,
        )
        self._states, self._corpus = [], []
        haul = await first(self._ask(batch), self._keep_lease())
        merged = await self._records.edit(self._campaign_id, partial(self._merge, haul))
        self._read = merged.merges
        rate = haul.episodes / max(haul.seconds, 1e-3)
        self._size = max(1, min(int(rate * worker.BATCH_SECONDS), 4 * self._size))

    async def _lease(self, ledger: Ledger) -> list[Effect] | None:
        if ledger.running and ledger.is_complete(now_ms()):
            return list(self._records.ending(ledger, "completed"))
        return [] if ledger.lease(self._name, self._size, now_ms()) else None

    async def _keep_lease(self) -> NoReturn:
        async def renew(ledger: Ledger) -> list[Effect]:
            ledger.renew(self._own_lease(ledger), now_ms(), self._shrinking)
            return list(_progress(ledger))

        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._records.edit(self._campaign_id, renew)

    async def _merge(self, haul: Haul, ledger: Ledger) -> list[Effect]:
        lease = self._own_lease(ledger)
        await self._catch_up(ledger)
        states = set(haul.states.unpack()).difference(*(s.unpack() for s in self._states))
        episode = ledger.campaign.progress.episodes + haul.episodes
        new = ledger.note([_finding(report, episode) for report in haul.reports], haul.sightings)
        gain = Progress(episodes=haul.episodes, states=len(states), unconfirmed=haul.unconfirmed)
        ledger.merge(lease, gain, self._records.ports.replica, now_ms())
        effects = [*_lessons(ledger, states, haul.corpus), *_violations(ledger, new, haul.reports)]
        if ledger.is_complete(now_ms()):
            return [*effects, *self._records.ending(ledger, "completed")]
        return [*effects, *_progress(ledger)]

    def _own_lease(self, ledger: Ledger) -> Lease:
        if (lease := ledger.held_by(self._name)) is None:
            raise LeaseLost
        return lease

    async def _catch_up(self, ledger: Ledger) -> None:
        self._states += [s async for s in self._records.lessons(COVERAGE, ledger, self._read)]
        self._corpus += [s async for s in self._records.lessons(CORPUS, ledger, self._read)]
        self._read = ledger.merges

    async def _ask(self, batch: Batch) -> Haul:
        if self._process is None:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", worker.__name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=_LONGEST_REPLY,
                process_group=0,  # Ctrl-C is for us, and we stop it in good order.
            )
        assert self._process.stdin
        self._process.stdin.write(batch.encode() + b"\n")
        while True:
            reply = await _next_reply(self._process)
            self._shrinking = reply.shrinking
            if reply.error:
                raise InputError(reply.error)
            if reply.haul:
                return reply.haul

    async def _leave(self) -> None:
        async def release(ledger: Ledger) -> list[Effect] | None:
            if (lease := ledger.held_by(self._name)) is None:
                return None
            ledger.release(lease)
            return []

        if self._process:
            with suppress(ProcessLookupError):
                self._process.terminate()
            try:
                await self._process.wait()
            except asyncio.CancelledError:
                await self._process.wait()  # It takes a moment, and must not outlive us.
                raise
        # A courtesy: the lease would run out in any case.
        with suppress(LabproofError, TimeoutError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._records.edit(self._campaign_id, release)


async def _next_reply(process: asyncio.subprocess.Process) -> Reply:
    assert process.stdout
    if (line := await process.stdout.readline()).endswith(b"\n"):
        return Reply.model_validate_json(line)
    status = await process.wait()
    killed = status < 0 or status == worker.TERMINATED
    raise (UnavailableError if killed else InputError)(f"a worker ended with status {status}")


def _finding(report: Report, episode: int) -> Finding:
    return Finding(
        id=report.cause,
        invariant=report.invariant,
        summary=report.summary,
        follows=report.follows,
        episode=episode,
        operations=report.operations,
        **{name: digest_of(data) for name, data in report.files().items()},
    )


def _lessons(ledger: Ledger, states: set[int], corpus: Schedules) -> Iterator[Effect]:
    key = merge_key(ledger.id, ledger.merges)
    if states:
        yield COVERAGE.put(key, States.of(states))
    if corpus.count:
        yield CORPUS.put(key, corpus)
        yield from (
            CORPUS.delete(merge_key(ledger.id, m)) for m in ledger.keep_corpus(corpus.count)
        )


def _violations(ledger: Ledger, new: list[Finding], reports: list[Report]) -> Iterator[Effect]:
    by_cause = {report.cause: report for report in reports}
    for finding in new:
        yield from map(PutBlob, by_cause[finding.id].files().values())
        yield FuzzViolated(
            campaign_id=ledger.id, target=ledger.campaign.settings.target, **dict(finding)
        )


def _progress(ledger: Ledger) -> Iterator[Effect]:
    if ledger.is_due_to_announce(now_ms()):
        yield ledger.announce(now_ms())
