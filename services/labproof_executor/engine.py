"""Carries out one step at a time and records what happened. It is never told what should."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from labproof.formats.actions import Action, Http, Poll, Prose, Sleep
from labproof.formats.evidence import Attempt, Item, StepRecord, StepStatus, timestamp
from labproof.formats.plan import Capture, Step, fill_in
from labproof.ports import Blobs
from labproof.runs.targets import Targets
from labproof.tasks import cancel
from labproof_executor.hints import Hints
from labproof_executor.host import Host
from labproof_executor.items import ItemWriter
from labproof_executor.observations import ActionTarget, Observation, Output
from labproof_executor.polling import poll

CANCELLED = "the run was cancelled"


@dataclass
class _StepEvidence:
    """A step's evidence while it is gathered, on all of its devices at once."""

    step: Step
    places: list[str | None]
    writer: ItemWriter
    executed_at: str = field(default_factory=timestamp)
    began: float = field(default_factory=time.monotonic)
    items: dict[str, Item] = field(default_factory=dict)
    attempts: dict[str | None, list[Attempt]] = field(default_factory=dict)
    interrupted: bool = False

    def key(self, capture: Capture, place: str | None) -> str:
        fans_out = self.step.device and not self.step.device.name
        return f"{capture.id}@{place}" if fans_out else capture.id

    async def add(self, capture: Capture, place: str | None, seen: Observation) -> None:
        if capture.action is None:
            seen.attempts = self.attempts.get(place, [])
        key = self.key(capture, place)
        self.interrupted |= seen.interrupted
        self.items[key] = await self.writer.write(key, capture.type, place, seen)

    async def add_rest(self, seen: Observation) -> None:
        for place in self.places:
            for capture in self.step.evidence:
                if self.key(capture, place) not in self.items:
                    await self.add(capture, place, replace(seen))

    def record(self, hint: str = "") -> StepRecord:
        keys = (self.key(capture, place) for capture in self.step.evidence for place in self.places)
        evidence = {key: self.items[key] for key in keys}
        notes = [item.error or item.skipped for item in evidence.values()]
        notes += [f"only the start of {key} is kept" for key, i in evidence.items() if i.truncated]
        return StepRecord(
            step_id=self.step.id,
            description=self.step.description,
            status=self._status(),
            executed_at=self.executed_at,
            duration_ms=round((time.monotonic() - self.began) * 1000),
            action=str(self.step.action),
            evidence=evidence,
            execution_notes="; ".join(filter(None, dict.fromkeys([*notes, hint]))),
        )

    def _status(self) -> StepStatus:
        if self.interrupted:
            return "interrupted"
        return "skipped" if all(item.skipped for item in self.items.values()) else "captured"


@dataclass(frozen=True)
class Engine:
    run_id: str
    targets: Targets
    host: Host
    devices: Mapping[str, ActionTarget]
    blobs: Blobs
    hints: Hints

    async def perform(self, step: Step, cancelled: asyncio.Future[None] | None) -> StepRecord:
        """Act and capture. If `cancelled` is done first, what is in flight is stopped."""
        if isinstance(step.action, Prose):
            return await self.skip(step, f"not executable: {step.action.reason}")
        if missing := self.host.lacks(step.tools):
            return await self.skip(step, f"{', '.join(missing)} is not installed")
        hint = await self.hints.about(step.action)
        gathered = self._new_evidence(step)
        visits = [asyncio.create_task(self._visit(gathered, place)) for place in gathered.places]
        everywhere = asyncio.gather(*visits, return_exceptions=True)
        endings: list[asyncio.Future[Any]] = [everywhere, cancelled] if cancelled else [everywhere]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if everywhere.done():
                for visit in visits:
                    visit.result()
                return gathered.record(hint)
        finally:
            await cancel(visit for visit in visits if not visit.done())
        await gathered.add_rest(Observation(interrupted=True, error=CANCELLED))
        return gathered.record(hint)

    async def skip(self, step: Step, reason: str) -> StepRecord:
        return await self._without_acting(step, Observation(skipped=reason))

    async def record_interrupted(self, step: Step, reason: str) -> StepRecord:
        """Record a step that may have begun, and so must not be begun again."""
        return await self._without_acting(step, Observation(interrupted=True, error=reason))

    async def _without_acting(self, step: Step, seen: Observation) -> StepRecord:
        gathered = self._new_evidence(step)
        await gathered.add_rest(seen)
        return gathered.record()

    def _new_evidence(self, step: Step) -> _StepEvidence:
        places: list[str | None] = [*self.targets.of(step)] or [None]
        return _StepEvidence(step, places, ItemWriter(self.blobs, len(places) * len(step.evidence)))

    async def _visit(self, gathered: _StepEvidence, place: str | None) -> None:
        step = gathered.step
        if place and place not in self.devices:
            why = "has skip: true" if place in self.targets.skipped else "could not be leased"
            for capture in step.evidence:
                await gathered.add(capture, place, Observation(skipped=f"{place} {why}"))
            return
        own = await self._do(step.action, step.id, gathered, place)
        for capture in sorted(step.evidence, key=lambda capture: capture.action is not None):
            seen = (
                await self._do(capture.action, f"{step.id}.{capture.id}", gathered, place)
                if capture.action
                else own
            )
            await gathered.add(capture, place, seen)

    async def _do(
        self, action: Action, key: str, gathered: _StepEvidence, place: str | None
    ) -> Observation:
        action = _bound(action, {"run_id": self.run_id} | ({"device": place} if place else {}))
        target, timeout = self.devices[place] if place else self.host, gathered.step.timeout
        match action:
            case Prose():
                return Observation(error=f"not captured: {action.reason}")
            case Sleep():
                await asyncio.sleep(action.seconds)
                return Observation(output=Output(), exit_code=0)
            case Http():
                return await self.host.perform(action, timeout, key)
            case Poll():
                return await poll(
                    target, action, timeout, key, gathered.attempts.setdefault(place, [])
                )
        return await target.perform(action, timeout, key)


def _bound(action: Action, values: Mapping[str, str]) -> Action:
    """The action with the variables that only a run knows filled in."""
    return action.model_copy(update=_filled(vars(action), values))


def _filled(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, values) for item in value]
    return fill_in(value, values) if isinstance(value, str) else value
