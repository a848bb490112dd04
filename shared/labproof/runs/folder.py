"""The user's copy of a run: it grows with each step, and ends as the sealed files."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVarTuple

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

Ts = TypeVarTuple("Ts")

_BATCH_SECONDS = 0.1
_BATCH_STEPS = 32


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
            await self._fetch({PLAN_FILE: started.plan})
            opening = evidence_report.opening(summary).encode()
            await _aside(self._write, {REPORT_FILE: opening, SUMMARY_FILE: summary.encode()})
            while True:
                summary = await self._add_steps(summary)
                await asyncio.sleep(_BATCH_SECONDS if self._heard.qsize() < _BATCH_STEPS else 0)
        except (LabproofError, OSError) as error:
            log.warning("the evidence will be written when the run is over: %s", error)

    async def complete(self, seal: str, document: str, decisions: str | None) -> Verdict:
        """Fetch what is missing of the sealed files, and write the verdict and its reports."""
        sealed, judged = await self._blobs.get_blobs([seal, document])
        await self._fetch(Seal.decode(sealed, SEAL_FILE).files)
        await self._fetch({SEAL_FILE: seal} | ({DECISIONS_FILE: decisions} if decisions else {}))
        verdict = Verdict.decode(judged, VERDICT_FILE)
        await _aside(write_reports, self.path, verdict)
        return verdict

    async def _add_steps(self, summary: Summary) -> Summary:
        events = [await self._heard.get()]
        while len(events) < _BATCH_STEPS and not self._heard.empty():
            events.append(self._heard.get_nowait())
        steps = [event.read(RunStep) for event in events]
        contents = await self._blobs.get_blobs([step.sha256 for step in steps])
        files, sections = {}, []
        for step, data in zip(steps, contents, strict=True):
            record = StepRecord.decode(data, step.file)
            await self._fetch({artifact.path: artifact.sha256 for artifact in record.artifacts()})
            files[step.file] = data
            sections.append(evidence_report.section(record))
            summary = summary.after(step.file, step.status)
        await _aside(self._extend, "".join(sections), files | {SUMMARY_FILE: summary.encode()})
        self._written |= {step.file: step.sha256 for step in steps}
        return summary

    async def _fetch(self, digests: Mapping[str, str]) -> None:
        """One file at a time, since each may be large."""
        for path, digest in digests.items():
            if self._written.get(path) != digest or not (self.path / path).exists():
                [data] = await self._blobs.get_blobs([digest])
                await _aside(self._write, {path: data})
                self._written[path] = digest

    def _extend(self, report: str, files: Mapping[str, bytes]) -> None:
        with (self.path / REPORT_FILE).open("ab") as file:
            file.write(report.encode())
        self._write(files)

    def _write(self, files: Mapping[str, bytes]) -> None:
        for path, data in files.items():
            write_file(self.path / path, data)


async def _aside(write: Callable[[*Ts], None], *arguments: *Ts) -> None:
    """A slow disk must not hold up a run. Even cancelled this ends only when the write has, or a
    draft could land on a sealed file."""
    work = asyncio.get_running_loop().run_in_executor(None, write, *arguments)
    try:
        await asyncio.shield(work)
    finally:
        await asyncio.wait([work])
