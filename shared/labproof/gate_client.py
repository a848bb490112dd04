"""Gates for anyone who has a `Client`: ask for one, wait for its verdict, collect its documents."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labproof.calls import A, Call, Q
from labproof.client import Client
from labproof.errors import (
    DeniedError,
    LabproofError,
    NoAnswerError,
    NotFoundError,
    UnavailableError,
)
from labproof.events import Envelope
from labproof.events.fuzz import FuzzFinished
from labproof.events.gate import (
    ChosenPlan,
    Documents,
    GateDecided,
    GateRequested,
    PlanRef,
    task_id,
)
from labproof.events.review import MAX_REMARKS, SHOW_REVIEW, ReviewRequested, ShowReview
from labproof.findings import download_finding
from labproof.formats.plaintext import one_line, shorten
from labproof.formats.plan import Procedure
from labproof.gate_config import Project
from labproof.gates import (
    CANCEL_GATE,
    LIST_GATES,
    SHOW_GATE,
    GateDetail,
    ListedGate,
    ListGates,
    ShowGate,
    Summary,
    TaskSummary,
    WhichGate,
)
from labproof.ids import new_id
from labproof.runs import calls
from labproof.runs.client import Runs

_RETRY_SECONDS = 0.1
_POLL_SECONDS = 1
_PATIENCE = 10
_REMARK_WIDTH = 500


@dataclass(frozen=True)
class GateResult:
    """The documents of a gate that is decided."""

    summary: Summary
    comment: str
    junit: bytes
    review_comment: str | None
    checks: dict[str, Procedure]
    """The generated checks of a dry run, by run id."""


class Gates:
    """Call `prepare`, `decide` and `collect`, in that order."""

    def __init__(self, client: Client) -> None:
        self._client, self._runs = client, Runs(client)

    async def prepare(
        self,
        project: Project,
        review: ReviewRequested,
        *,
        change: str | None = None,
        dashboard: str | None = None,
        dry_run: bool = False,
        weakened: Sequence[str] = (),
        unread: Sequence[str] = (),
    ) -> GateRequested:
        """Upload the project's plans and allow them to run, and give the request for the gate."""
        config, gate_id = project.config, new_id()
        refs = {
            path: PlanRef(path=path, digest=await self._runs.upload(plan))
            for path, plan in project.plans.items()
        }
        chosen = [(p.lab, ChosenPlan(**dict(refs[p.path]), when=p.when)) for p in config.plans]
        request = GateRequested(
            gate_id=gate_id,
            change=change,
            dashboard=dashboard,
            dry_run=dry_run,
            **dict(review),
            weakened=_remarks(weakened),
            more_weakened=len(weakened[MAX_REMARKS:]),
            unread=_remarks(unread),
            more_unread=len(unread[MAX_REMARKS:]),
            apply=refs.get(config.apply or ""),
            restore=refs.get(config.restore or ""),
            plans=tuple(plan for lab, plan in chosen if lab != "twin"),
            twin=config.twin,
            twin_plans=tuple(plan for lab, plan in chosen if lab == "twin"),
            untested=tuple(config.untested),
            fuzz=tuple(entry.campaign() for entry in config.fuzz),
            timeout=config.timeout,
        )
        # Anyone but an operator must rely on the plans that an operator has approved. If there is
        # no executor, the gate says so, and only if the change calls for one.
        with suppress(DeniedError, UnavailableError):
            for allowance in () if dry_run else _allowances(gate_id, request):
                await self._runs.ask(calls.ALLOW, allowance)
        return request

    async def decide(
        self, request: GateRequested, *, on_event: Callable[[Envelope], object] | None = None
    ) -> GateDecided:
        """Start the gate and wait for its verdict, giving `on_event` each event on the way."""
        return await self._client.ask(request, GateDecided, on_event=on_event)

    async def cancel(self, request: GateRequested) -> None:
        """Stop a gate that `decide` is waiting for. It still restores the lab and is decided."""
        assert request.gate_id
        while True:
            with suppress(NotFoundError):  # The request may still be on its way.
                await CANCEL_GATE(self._client.bus, WhichGate(gate_id=request.gate_id))
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def wait_for_decision(self, gate_id: str) -> GateDetail:
        """Until the gate is no longer PARTIAL, or has a newer one. It bears with any outage."""
        while True:
            with suppress(UnavailableError):
                gate = await self.ask(SHOW_GATE, ShowGate(gate_id=gate_id, limit=1))
                if gate.verdict != "PARTIAL" or gate.newer:
                    return gate
            await asyncio.sleep(_POLL_SECONDS)

    async def newest(self, wanted: ListGates, count: int) -> list[ListedGate]:
        found: list[ListedGate] = []
        while True:
            page = await self.ask(LIST_GATES, wanted)
            found += page.gates
            if len(found) >= count or not page.next:
                return found[:count]
            wanted = wanted.model_copy(update={"after": page.next})

    async def show(self, gate_id: str) -> GateDetail:
        """A gate with all of its tasks and devices."""
        gate = page = await self.ask(SHOW_GATE, ShowGate(gate_id=gate_id))
        while page.next is not None:
            page = await self.ask(SHOW_GATE, ShowGate(gate_id=gate_id, offset=page.next))
            more = {"tasks": gate.tasks + page.tasks, "devices": gate.devices + page.devices}
            gate = page.model_copy(update=more)
        return gate

    async def ask(self, call: Call[Q, A], question: Q) -> A:
        """Make one of the calls in `labproof.gates`, and name the service if none answers."""
        try:
            return await call(self._client.bus, question, patience=_PATIENCE)
        except NoAnswerError as error:
            raise UnavailableError(
                f"no gate answers ({error}); start one with `labproof serve gate`"
            ) from None

    async def collect(
        self, decided: Documents, evidence_dir: Path | None, *, warn: Callable[[str], object]
    ) -> GateResult:
        """Fetch the documents, and write each task's evidence to `evidence_dir/<task id>`.

        `warn` is told of evidence that could not be saved.
        """
        digests = [decided.summary, decided.comment, decided.junit]
        data, comment, junit = await self._client.blobs.get_blobs(digests)
        summary = Summary.decode(data, "the gate's summary")
        if evidence_dir:
            plans = [await self._export(task, evidence_dir, warn) for task in summary.plans]
            fuzzed = [await self._export(task, evidence_dir, warn) for task in summary.campaigns]
            summary = summary.model_copy(update={"plans": tuple(plans), "campaigns": tuple(fuzzed)})
        checks = {
            task.id: Procedure.decode(await self._blob(task.plan), task.name)
            for task in summary.plans
            if task.kind == "check" and task.plan and summary.is_dry_run
        }
        review_comment = await self._review_comment(summary.review_id)
        return GateResult(summary, comment.decode(), junit, review_comment, checks)

    async def _review_comment(self, review_id: str | None) -> str | None:
        if not review_id:
            return None
        stored = await SHOW_REVIEW(self._client.bus, ShowReview(review_id=review_id))
        return (await self._blob(stored.review.comment)).decode()

    async def _export(
        self, task: TaskSummary, evidence_dir: Path, warn: Callable[[str], object]
    ) -> TaskSummary:
        if not task.result or (task.campaign and not task.problems):
            return task
        folder = evidence_dir / task.id
        try:
            if task.campaign:
                finished = FuzzFinished.model_validate_json(await self._blob(task.result))
                for finding in finished.violations:
                    await download_finding(self._client.blobs, finding, folder)
            elif task.kind == "build":
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "twin.json").write_bytes(await self._blob(task.result))
            else:
                await self._runs.export(task.id, evidence_dir)
        except (LabproofError, OSError) as error:  # The store has it, and the verdict must stay.
            warn(f"the evidence of {task.id} was not saved here: {error}")
            return task
        return task.model_copy(update={"evidence_dir": str(folder.absolute())})

    async def _blob(self, digest: str) -> bytes:
        return (await self._client.blobs.get_blobs([digest]))[0]


def _remarks(sentences: Sequence[str]) -> tuple[str, ...]:
    return tuple(shorten(one_line(each), _REMARK_WIDTH) for each in sentences[:MAX_REMARKS])


def _allowances(gate_id: str, request: GateRequested) -> Iterator[calls.Allow]:
    plans = {task_id(gate_id, "apply"): request.apply, task_id(gate_id, "restore"): request.restore}
    numbered = enumerate((*request.plans, *request.twin_plans), 1)
    plans |= {task_id(gate_id, "plan", number): plan for number, plan in numbered}
    return (calls.Allow(run_id=id, plan=plan.digest) for id, plan in plans.items() if plan)
