"""The consoles of a run's devices: kept as evidence, and watched for a step's stop patterns."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from labproof.errors import LabproofError
from labproof.formats.actions import Http, Poll, Sleep
from labproof.formats.console_logs import CONSOLES_FILE, ConsoleLog, ConsoleLogs
from labproof.formats.evidence import Artifact
from labproof.formats.plan import Step
from labproof.lab import Lease
from labproof.ports import Blobs
from labproof.runs.targets import Targets
from labproof.tasks import background, cancel
from labproof_executor.console_log import ConsoleRecorder
from labproof_executor.devices import output_limit
from labproof_executor.items import file_name
from labproof_executor.observations import Observation
from labproof_executor.stops import first_met

_LOOK_SECONDS = 0.5
_STOPPED = "stopped early, as the console showed a stop pattern"


class Consoles:
    def __init__(self, lease: Lease | None, targets: Targets) -> None:
        self._lease, self._targets = lease, targets
        names = targets.consoles
        self._recorders = (
            {name: ConsoleRecorder(name, lease, output_limit(len(names))) for name in names}
            if lease
            else {}
        )

    @asynccontextmanager
    async def recording(self, *, taken_over: bool) -> AsyncIterator[None]:
        recorders = self._recorders.values()
        if taken_over:
            await self._catch_up(self._recorders)
            for recorder in recorders:
                recorder.note_gap("another executor took the run over")
                recorder.end_step(None)
        async with background(*(recorder.follow() for recorder in recorders)):
            yield
        await asyncio.gather(*(recorder.finish() for recorder in recorders))

    async def end_step(self, step: Step) -> None:
        await self._catch_up(self._targets.of(step))
        for recorder in self._recorders.values():
            recorder.end_step(step.id)

    async def watch(
        self, step: Step, device: str | None, action: Coroutine[Any, Any, Observation]
    ) -> Observation:
        """Carry out the step's action, and end it if the device's console shows a stop pattern."""
        if not (step.stop_on and device and (recorder := self._recorders.get(device))):
            return await action
        acting = asyncio.create_task(action)
        try:
            while not acting.done():
                if pattern := await _shown(step.stop_on, recorder):
                    return replace(await self._stop(step, device, acting), stopped=pattern)
                news = asyncio.create_task(recorder.grown.wait(_LOOK_SECONDS))
                await asyncio.wait([acting, news], return_when=asyncio.FIRST_COMPLETED)
                news.cancel()
            seen = acting.result()
            await recorder.catch_up()
            return replace(seen, stopped=seen.stopped or await _shown(step.stop_on, recorder))
        except (TimeoutError, ValueError) as error:
            seen, why = await acting, f"its stop patterns could not be searched for: {error}"
            return replace(seen, error=seen.error or why)
        finally:
            await cancel([acting])

    async def save(self, blobs: Blobs) -> dict[str, str]:
        """Store the logs and their index. Gives each file's digest, by its path."""
        if not self._recorders:
            return {}
        logs = []
        for name, recorder in self._recorders.items():
            [digest] = await blobs.put_blobs([bytes(recorder.data)])
            path = f"console-{file_name(name)}.log"
            file = Artifact(path=path, sha256=digest, bytes=len(recorder.data))
            steps, gaps, masked = recorder.steps, recorder.gaps, recorder.masked
            logs.append(ConsoleLog(device=name, file=file, steps=steps, gaps=gaps, masked=masked))
        others = [name for name in self._targets.active if name not in self._recorders]
        [index] = await blobs.put_blobs([ConsoleLogs(logs=logs, without_console=others).encode()])
        return {CONSOLES_FILE: index} | {log.file.path: log.file.sha256 for log in logs}

    async def _catch_up(self, devices: Iterable[str]) -> None:
        if recorders := [self._recorders[name] for name in devices if name in self._recorders]:
            await asyncio.gather(*(recorder.catch_up() for recorder in recorders))

    async def _stop(
        self, step: Step, device: str, acting: asyncio.Task[Observation]
    ) -> Observation:
        """An action that the agent stops keeps its output so far."""
        if acting.done():
            return acting.result()
        if self._lease and not isinstance(step.action, Poll | Sleep | Http):
            with suppress(LabproofError):
                await self._lease.cancel(device, step.id)
                seen = await acting
                return replace(seen, interrupted=False, error=seen.error and _STOPPED)
        return Observation(error=_STOPPED)


async def _shown(patterns: Sequence[str], recorder: ConsoleRecorder) -> str | None:
    return await asyncio.to_thread(first_met, patterns, [bytes(recorder.recent)])
