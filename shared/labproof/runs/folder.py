"""The user's copy of a run: it grows with each step, and ends as the sealed files."""

import asyncio
import logging
import os
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError, LabproofError
from labproof.events import Envelope
from labproof.events.testrun import RunStarted, RunStep
from labproof.formats import evidence_report
from labproof.formats.evidence import (
    PLAN_FILE,
    REPORT_FILE,
    SEAL_FILE,
    SUMMARY_FILE,
    Seal,
    StepRecord,
    Summary,
)
from labproof.formats.verdict import DECISIONS_FILE, VERDICT_FILE, Verdict
from labproof.ports import Blobs
from labproof.runs.reports import write_file, write_reports

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.25


class RunFolder:
    def __init__(self, path: Path, blobs: Blobs) -> None:
        self.path, self._blobs = path, blobs
        self._written: dict[str, str] = {}
        self._heard: asyncio.Queue[Envelope] = asyncio.Queue()

    def check_writable(self) -> None:
        """Say now, and not after the run, that its evidence has nowhere to go."""
        parent = self.path.parent
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep evidence in {parent}: {error.strerror}") from None
        if not os.access(parent, os.W_OK):
            raise InputError(f"cannot keep evidence in {parent}: it is not writable")

    def hear(self, event: Envelope) -> None:
        if event.holds(RunStarted) or event.holds(RunStep):
            self._heard.put_nowait(event)

    async def keep_up(self) -> None:
        """Write what is heard. Trouble here never stops the run: `complete` tries again."""
        try:
            started = (await self._heard.get()).read(RunStarted)
            summary = started.summary
            await self._fetch(PLAN_FILE, started.plan)
            write_file(self.path / REPORT_FILE, evidence_report.opening(summary).encode())
            write_file(self.path / SUMMARY_FILE, summary.encode())
            while True:
                summary = await self._add_steps(summary)
        except (LabproofError, OSError) as error:
            log.warning("the evidence will be written when the run is over: %s", error)

    async def complete(self, seal: str, document: str, decisions: str | None) -> Verdict:
        """Fetch what is missing of the sealed files, and write the verdict and its reports."""
        sealed = Seal.decode((await self._blobs.get_blobs([seal]))[0], SEAL_FILE)
        for path, digest in sealed.files.items():
            if self._written.get(path) != digest or not (self.path / path).exists():
                await self._fetch(path, digest)
        await self._fetch(SEAL_FILE, seal)
        if decisions:
            await self._fetch(DECISIONS_FILE, decisions)
        verdict = Verdict.decode((await self._blobs.get_blobs([document]))[0], VERDICT_FILE)
        write_reports(self.path, verdict)
        return verdict

    async def _add_steps(self, summary: Summary) -> Summary:
        """Each step's files as soon as it is heard of; the two that list them, once a batch."""
        sections: list[str] = []
        event: Envelope | None = await self._heard.get()
        due = asyncio.get_running_loop().time() + _BATCH_SECONDS
        while event:
            step = event.read(RunStep)
            sections.append(await self._add_step(step))
            summary = summary.after(step.file, step.status)
            event = await self._hear_by(due)
        with (self.path / REPORT_FILE).open("ab") as report:
            report.write("".join(sections).encode())
        write_file(self.path / SUMMARY_FILE, summary.encode())
        return summary

    async def _hear_by(self, due: float) -> Envelope | None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(due):
                return await self._heard.get()
        return None

    async def _add_step(self, step: RunStep) -> str:
        """Write a step's files, and give its part of the report."""
        [data] = await self._blobs.get_blobs([step.sha256])
        record = StepRecord.decode(data, step.file)
        for artifact in record.artifacts():
            await self._fetch(artifact.path, artifact.sha256)
        self._write(step.file, step.sha256, data)
        return evidence_report.section(record)

    async def _fetch(self, path: str, digest: str) -> None:
        self._write(path, digest, (await self._blobs.get_blobs([digest]))[0])

    def _write(self, path: str, digest: str, data: bytes) -> None:
        write_file(self.path / path, data)
        self._written[path] = digest
