"""Runs for anyone who has a `Client`."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from labproof import roles
from labproof.calls import A, Call, Q
from labproof.client import Client
from labproof.errors import DeniedError, InputError, NoAnswerError, UnavailableError
from labproof.events import Envelope
from labproof.events.testrun import RunRequested, VerdictRecorded
from labproof.formats.plans import PlanFile
from labproof.formats.verdict import Verdict
from labproof.ids import digest_of
from labproof.messages import TwinRef
from labproof.runs import calls
from labproof.runs.folder import RunFolder
from labproof.runs.records import RunInfo
from labproof.runs.requests import request_for, upload
from labproof.tasks import background

DEFAULT_EVIDENCE_DIR = Path(".wicked-testing/evidence")
_PATIENCE = 10


class Runs:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def run(
        self,
        plan: PlanFile,
        evidence_dir: Path = DEFAULT_EVIDENCE_DIR,
        *,
        lease: str | None = None,
        lease_secret: str | None = None,
        twin: TwinRef | None = None,
        on_event: Callable[[Envelope], object] | None = None,
        cancel: asyncio.Event | None = None,
    ) -> Verdict:
        """Run a plan to its verdict, filling `evidence_dir/<run id>` as it goes.

        An operator's plan always runs; anyone else's must have been approved. Setting `cancel`
        stops the run, which still cleans up and is judged. To borrow a `lease`, anyone but an
        operator needs its secret, which is by default read from LABPROOF_LEASE_SECRET.
        """
        client, key = self._client, secrets.token_hex(16)
        request = await request_for(client.blobs, plan, lease=lease, lease_secret=lease_secret)
        folder = RunFolder(evidence_dir / request.run_id, client.blobs)
        folder.check_writable()
        extras = {"evidence_path": str(folder.path), "cancel_lock": digest_of(key.encode())}
        request = request.model_copy(update={**extras, "twin": twin})
        with suppress(DeniedError):
            await self.ask(calls.ALLOW, calls.Allow(run_id=request.run_id, plan=request.plan))

        def hear(event: Envelope) -> None:
            folder.hear(event)
            if on_event:
                on_event(event)

        async with background(folder.keep_up(), self._cancel_when(cancel, request, key)):
            answer = await client.ask(request, VerdictRecorded, on_event=hear)
        return await folder.complete(answer.seal, answer.document, answer.decisions)

    async def export(self, run_id: str, evidence_dir: Path) -> Verdict:
        """Write a stored run's folder, `evidence_dir/<run id>`."""
        run = (await self.ask(calls.SHOW, calls.ShowRun(run_id=run_id, limit=0))).run
        if not (run.seal and run.document):
            raise InputError(f"run {run_id} is {run.state}; it can be exported once it is judged")
        folder = RunFolder(evidence_dir / run_id, self._client.blobs)
        return await folder.complete(run.seal, run.document, run.decisions)

    async def upload(self, plan: PlanFile) -> str:
        return await upload(self._client.blobs, plan)

    async def newest(self, wanted: calls.ListRuns, count: int) -> list[RunInfo]:
        found: list[RunInfo] = []
        while True:
            page = await self.ask(calls.LIST, wanted)
            found += page.runs
            if len(found) >= count or not page.next:
                return found[:count]
            wanted = wanted.model_copy(update={"cursor": page.next})

    async def show(self, run_id: str) -> calls.RunDetail:
        """A run with all of its steps."""
        page = await self.ask(calls.SHOW, calls.ShowRun(run_id=run_id))
        steps = list(page.steps)
        while page.next is not None:
            page = await self.ask(calls.SHOW, calls.ShowRun(run_id=run_id, offset=page.next))
            steps += page.steps
        return calls.RunDetail(run=page.run, steps=steps, next=None)

    async def ask(self, call: Call[Q, A], question: Q) -> A:
        """Make one of the calls in `labproof.runs.calls`, and name the service if none answers."""
        try:
            return await call(self._client.bus, question, patience=_PATIENCE)
        except NoAnswerError as error:
            service = roles.EXECUTOR if call.name.startswith("runs.") else roles.REVIEWER
            raise UnavailableError(
                f"no {service} answers ({error}); start one with `labproof serve {service}`"
            ) from None

    async def _cancel_when(
        self, wanted: asyncio.Event | None, request: RunRequested, key: str
    ) -> None:
        await (wanted or asyncio.Event()).wait()
        while True:
            with suppress(UnavailableError):
                question = calls.Cancel(run_id=request.run_id, queued=True, key=key)
                await self.ask(calls.CANCEL, question)
                return
            await asyncio.sleep(1)
