"""A run's durable record. Every write is fenced, and carries the events that announce it."""

import platform
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from labproof import __version__
from labproof.events.testrun import (
    EvidenceCaptured,
    RunFinished,
    RunRequested,
    RunStarted,
    RunStep,
)
from labproof.formats import evidence_report
from labproof.formats.captures import CapturedValues
from labproof.formats.console_logs import console_logs_among
from labproof.formats.evidence import (
    PLAN_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    Artifact,
    Seal,
    StepRecord,
    Summary,
    timestamp,
)
from labproof.formats.manifest import scenario_ids
from labproof.formats.plan import Procedure, Step
from labproof.formats.required import failure
from labproof.ids import digest_of
from labproof.messages import Message
from labproof.ports import WORK_PREFIX, Put, PutBlob
from labproof.reservations import reserved_for
from labproof.runs.records import RUN_KEYS, STEPS, RunInfo, RunKey, StepEntry, find_run, step_key
from labproof.runs.targets import Targets
from labproof.runtime import Job
from labproof.runtime.parts import Effect
from labproof.tables import Table

_MAX_REPORT_CHARACTERS = 16 * 1024 * 1024
_MAX_DESCRIPTION = 200
_MAX_DEVICES = 100


class Progress(Message):
    """What a successor needs, besides the recorded steps, to go on with a run."""

    targets: Targets
    exports: dict[str, str] = Field(default_factory=dict)


PROGRESS = Table(f"{WORK_PREFIX}runs", Progress)


@dataclass
class Journal:
    job: Job[RunRequested]
    procedure: Procedure
    run: RunInfo
    progress: Progress
    has_acted: bool = False
    """Some step has been begun, so there may be something to clean up."""
    halted: str | None = None
    """Why only the cleanup is left to run, once a required step has failed."""
    captured: CapturedValues = field(init=False)
    _summary: Summary = field(init=False)
    _files: dict[str, str] = field(init=False)
    _report: list[str] = field(default_factory=list)
    _report_size: int = 0

    def __post_init__(self) -> None:
        self.captured = CapturedValues(self._read_artifact)
        self._files = {PLAN_FILE: self.run.plan}
        self._summary = Summary(
            scenario=self.run.scenario,
            run_id=self.run.run_id,
            started_at=self.run.started_at,
            evidence_directory=self.run.evidence_path,
            source=self.run.source,
            environment={"os": platform.system().lower(), "labproof": __version__},
            gate=self.run.gate,
        )

    @classmethod
    async def begin(
        cls, job: Job[RunRequested], procedure: Procedure, targets: Targets, *also: Effect
    ) -> Self:
        request = job.payload
        run = RunInfo(
            run_id=request.run_id,
            scenario=procedure.name,
            source=request.source,
            correlation_id=job.event.correlation_id,
            gate=request.gate,
            plan=request.plan,
            evidence_path=request.evidence_path or f".wicked-testing/evidence/{request.run_id}",
            devices=targets.active,
            started_at=timestamp(),
            requested_by=job.requested_by or await reserved_for(job.ports.store, request.run_id),
            steps=len(procedure.steps),
        )
        journal = cls(job, procedure, run, Progress(targets=targets))
        started = RunStarted(
            run_id=run.run_id,
            plan=run.plan,
            steps=run.steps,
            devices=run.devices,
            summary=journal._summary,
            started_at=run.started_at,
            **scenario_ids(run.evidence_path, run.scenario),
        )
        key = journal._put_key()
        await job.commit(
            RUN_KEYS.absent(run.run_id), key, run.put(), journal._put_progress(), *also, started
        )
        return journal

    @classmethod
    async def resume(cls, job: Job[RunRequested], procedure: Procedure, progress: Progress) -> Self:
        store, run_id = job.ports.store, job.payload.run_id
        journal = cls(job, procedure, (await find_run(store, run_id)).run, progress)
        steps = {step.id: step for step in procedure.steps}
        async for _, entry in STEPS.items(store, f"{run_id}/"):
            [data] = await store.get_blobs([entry.sha256])
            record = StepRecord.decode(data, entry.file)
            await journal._learn(steps[entry.step], record)
            journal._note(entry, record)
        return journal

    @property
    def remaining(self) -> list[Step]:
        return self.procedure.steps[self.run.steps_done :]

    async def intend(self, step: Step) -> None:
        """Once this is stored, nobody else will ever begin the step."""
        self.run = self.run.model_copy(update={"current_step": step.id})
        await self.job.commit(self.run.put())

    async def record(
        self, step: Step, record: StepRecord, exports: dict[str, str], then: Step | None
    ) -> None:
        """Store a step's result and, to save a commit, the intent to begin `then`."""
        await self._learn(step, record)
        then = None if self.halted else then
        data, run_id, index = record.encode(), self.run.run_id, self.run.steps_done
        entry = StepEntry(
            step=step.id, status=record.status, file=step.file, sha256=digest_of(data)
        )
        blobs = [entry.sha256, *(artifact.sha256 for artifact in record.artifacts())]
        advance = {"steps_done": index + 1, "current_step": then.id if then else None}
        self.run = self.run.model_copy(update=advance)
        effects: list[Effect] = [PutBlob(data), STEPS.put(step_key(run_id, index), entry, blobs)]
        if exports != self.progress.exports:
            self.progress = Progress(targets=self.progress.targets, exports=dict(exports))
            effects.append(self._put_progress())
        devices = self.progress.targets.of(step)
        event = RunStep(
            run_id=run_id,
            scenario=self.run.scenario,
            step=step.id,
            devices=devices[:_MAX_DEVICES],
            device_count=len(devices),
            requested_by=self.run.requested_by,
            status=record.status,
            description=step.description[:_MAX_DESCRIPTION],
            duration_ms=record.duration_ms,
            file=entry.file,
            sha256=entry.sha256,
        )
        await self.job.commit(*effects, self.run.put(), event)
        self._note(entry, record)

    async def seal(self, *also: Effect, logs: dict[str, str], cancelled_by: str | None) -> None:
        """`logs` has the digests of the console logs' files, which are stored already."""
        run_id, path, finished_at = self.run.run_id, self.run.evidence_path, timestamp()
        cancelled = cancelled_by is not None
        ending = {"finished_at": finished_at, "cancelled": cancelled}
        summary = self._summary.model_copy(update=ending)
        closing = evidence_report.closing(summary, console_logs_among(logs))
        report = [evidence_report.opening(summary), *self._report, closing]
        last = {SUMMARY_FILE: summary.encode(), REPORT_FILE: "".join(report).encode()}
        digests = {name: digest_of(data) for name, data in last.items()} | logs
        seal = Seal(run_id=run_id, files=self._files | digests).encode()
        run = self.run.model_copy(
            update={
                **ending,
                "state": "sealed",
                "seal": digest_of(seal),
                "cancelled_by": cancelled_by,
            }
        )
        await self.job.finish(
            *(PutBlob(data) for data in (*last.values(), seal)),
            run.put(),
            self._put_key(*digests.values()),
            PROGRESS.delete(run_id),
            *also,
            RunFinished(
                run_id=run_id,
                status="cancelled" if cancelled else "completed",
                started_at=run.started_at,
                finished_at=finished_at,
                steps_executed=summary.steps_executed,
                steps_skipped=summary.steps_skipped,
                evidence_path=path,
                **scenario_ids(path, run.scenario),
            ),
            EvidenceCaptured(
                run_id=run_id,
                seal=digest_of(seal),
                artifact_count=len(self._files) + len(digests),
                evidence_path=path,
                **scenario_ids(path, run.scenario),
            ),
        )

    async def _learn(self, step: Step, record: StepRecord) -> None:
        """What later steps depend on is all in the record, so a successor learns the same."""
        uncaptured = await self.captured.take(step, record)
        if step.required and not self.halted:
            why = failure(step, record) or next(iter(uncaptured), None)
            self.halted = why and f"the required step {step.id} failed: {why}"

    async def _read_artifact(self, artifact: Artifact) -> bytes:
        return (await self.job.ports.store.get_blobs([artifact.sha256]))[0]

    def _note(self, entry: StepEntry, record: StepRecord) -> None:
        self.has_acted |= entry.status != "skipped"
        self._summary = self._summary.after(entry.file, entry.status)
        self._files[entry.file] = entry.sha256
        self._files |= {artifact.path: artifact.sha256 for artifact in record.artifacts()}
        section = evidence_report.section(record)
        self._report_size += len(section)
        is_full = self._report_size > _MAX_REPORT_CHARACTERS
        self._report.append(f"\n### {entry.step}: see {entry.file}\n" if is_full else section)

    def _put_key(self, *blobs: str) -> Put:
        key = RunKey(position=self.run.position, job=self.job.id, owner=self.job.requested_by)
        return RUN_KEYS.put(self.run.run_id, key, blobs)

    def _put_progress(self) -> Put:
        return PROGRESS.put(self.run.run_id, self.progress, list(self.procedure.file_digests()))
