"""Keeps one worker process busy with a campaign: lease, run, merge."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from labproof.errors import InputError, LabproofError, UnavailableError
from labproof.events.fuzz import Finding, Progress
from labproof.ids import digest_of, new_id, now_ms
from labproof.ports import PutBlob
from labproof.runtime.parts import Effect
from labproof.tasks import first
from labproof_fuzzer.campaign import worker
from labproof_fuzzer.campaign.feedback import Schedules, States
from labproof_fuzzer.campaign.state import CampaignState, Lease
from labproof_fuzzer.campaign.store import CORPUS, COVERAGE, CampaignStore, merge_key
from labproof_fuzzer.campaign.worker import Batch, BatchResult, Reply
from labproof_fuzzer.findings.report import Report

_FIRST_BATCH = 16
_IDLE_SECONDS = 0.2
_RENEW_SECONDS = 1.1
_RELEASE_SECONDS = 2
_LONGEST_REPLY = 256 * 1024 * 1024


class LeaseLost(Exception):
    """The campaign was stopped, or another driver took over. The worker knows too much to go on."""


class WorkerDriver:
    def __init__(
        self, store: CampaignStore, campaign_id: str, command: list[str], corpus: Path | None
    ) -> None:
        self._corpus_folder = corpus
        self._store, self._campaign_id, self._command = store, campaign_id, command
        self._name = new_id()
        self._size = _FIRST_BATCH
        self._shrinking: str | None = None
        self._process: asyncio.subprocess.Process | None = None
        # Feedback from the merges up to `_read` that the worker has not been sent yet.
        self._read = 0
        self._states: list[States] = []
        self._corpus: list[Schedules] = []

    async def run(self) -> None:
        """Work until the campaign ends. Raises `InputError` if it cannot go on anywhere."""
        try:
            while (state := await self._store.edit(self._campaign_id, self._lease)).running:
                if lease := state.held_by(self._name):
                    await self._work(state, lease)
                else:
                    await asyncio.sleep(_IDLE_SECONDS)
        finally:
            await self._leave()

    async def _work(self, state: CampaignState, lease: Lease) -> None:
        await self._catch_up(state)
        batch = Batch(
            settings=state.campaign.settings,
            command=self._command,
            corpus_folder=self._corpus_folder,
            start=lease.start,
            stop=lease.stop,
            found_causes=frozenset(state.findings),
            states=self._states,
            corpus=self._corpus,
        )
        self._states, self._corpus = [], []
        result = await first(self._ask(batch), self._keep_lease())
        merged = await self._store.edit(self._campaign_id, partial(self._merge, result))
        self._read = merged.merges
        rate = result.episodes / max(result.seconds, 1e-3)
        self._size = max(1, min(int(rate * worker.BATCH_SECONDS), 4 * self._size))

    async def _lease(self, state: CampaignState) -> list[Effect] | None:
        if state.running and state.is_complete(now_ms()):
            return list(self._store.ending(state, *state.conclusion()))
        return [] if state.lease(self._name, self._size, now_ms()) else None

    async def _keep_lease(self) -> NoReturn:
        async def renew(state: CampaignState) -> list[Effect]:
            state.renew(self._own_lease(state), now_ms(), self._shrinking)
            return list(_progress(state))

        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._store.edit(self._campaign_id, renew)

    async def _keep_drafts(self, reply: Reply, state: CampaignState) -> list[Effect]:
        lease = self._own_lease(state)
        episode = state.campaign.progress.episodes + reply.episodes
        lease.drafts = [_finding(report, episode) for report in reply.drafts]
        return [PutBlob(data) for report in reply.drafts for data in report.files().values()]

    async def _merge(self, result: BatchResult, state: CampaignState) -> list[Effect]:
        lease = self._own_lease(state)
        await self._catch_up(state)
        states = set(result.states.unpack()).difference(*(s.unpack() for s in self._states))
        episode = state.campaign.progress.episodes + result.episodes
        new = state.note([_finding(report, episode) for report in result.reports], result.sightings)
        gain = Progress(
            episodes=result.episodes,
            states=len(states),
            unconfirmed=len(result.unconfirmed),
            known=result.known,
        )
        state.note_doubts(result.idle, result.unconfirmed)
        state.merge(lease, gain, self._store.ports.replica, now_ms())
        effects = [
            *_feedback(state, states, result.corpus),
            *_violations(state, new, result.reports),
        ]
        if state.is_complete(now_ms()):
            return [*effects, *self._store.ending(state, *state.conclusion())]
        return [*effects, *_progress(state)]

    def _own_lease(self, state: CampaignState) -> Lease:
        if (lease := state.held_by(self._name)) is None:
            raise LeaseLost
        return lease

    async def _catch_up(self, state: CampaignState) -> None:
        self._states += [s async for s in self._store.feedback(COVERAGE, state, self._read)]
        self._corpus += [s async for s in self._store.feedback(CORPUS, state, self._read)]
        self._read = state.merges

    async def _ask(self, batch: Batch) -> BatchResult:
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
            if reply.drafts:
                await self._store.edit(self._campaign_id, partial(self._keep_drafts, reply))
            if reply.error:
                raise InputError(reply.error)
            if reply.result:
                return reply.result

    async def _leave(self) -> None:
        async def release(state: CampaignState) -> list[Effect] | None:
            if (lease := state.held_by(self._name)) is None:
                return None
            state.release(lease)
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
            async with asyncio.timeout(_RELEASE_SECONDS):
                await self._store.edit(self._campaign_id, release)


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
        shrunk=report.shrunk,
        signature=report.signature,
        **{name: digest_of(data) for name, data in report.files().items()},
    )


def _feedback(state: CampaignState, states: set[int], corpus: Schedules) -> Iterator[Effect]:
    key = merge_key(state.id, state.merges)
    if states:
        yield COVERAGE.put(key, States.of(states))
    if corpus.count:
        yield CORPUS.put(key, corpus)
        yield from (CORPUS.delete(merge_key(state.id, m)) for m in state.keep_corpus(corpus.count))


def _violations(
    state: CampaignState, new: list[Finding], reports: list[Report]
) -> Iterator[Effect]:
    by_cause = {report.cause: report for report in reports}
    for finding in new:
        yield from map(PutBlob, by_cause[finding.id].files().values())
        yield state.violated(finding)


def _progress(state: CampaignState) -> Iterator[Effect]:
    if state.is_due_to_announce(now_ms()):
        yield state.announce(now_ms())
