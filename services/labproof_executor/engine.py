"""Carries out one step at a time and records what happened. It is never told what should."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from labproof.formats.actions import Action, Http, Poll, Prose, Sleep
from labproof.formats.captures import CapturedValues
from labproof.formats.evidence import Attempt, Item, StepRecord, StepStatus, timestamp
from labproof.formats.plan import Capture, Step
from labproof.formats.variables import names_in
from labproof.ports import Blobs
from labproof.runs.targets import Targets
from labproof.tasks import cancel
from labproof_executor.binding import bind
from labproof_executor.consoles import Consoles
from labproof_executor.devices import LeasedDevice
from labproof_executor.hints import Hints
from labproof_executor.host import Host
from labproof_executor.items import ItemWriter
from labproof_executor.observations import Observation, Output
from labproof_executor.polling import poll
from labproof_executor.stops import look_for_stop

CANCELLED = "the run was cancelled"
_NOTED = 200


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
    notes: list[str] = field(default_factory=list)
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
            execution_notes="; ".join(filter(None, dict.fromkeys([*notes, *self.notes, hint]))),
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
    devices: Mapping[str, LeasedDevice]
    blobs: Blobs
    hints: Hints
    captured: CapturedValues
    consoles: Consoles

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
        own = await self.consoles.watch(
            step, place, self._do(step.action, step.id, gathered, place)
        )
        await look_for_stop(step.stop_on, own)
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
        step = gathered.step
        is_local = place is None or isinstance(action, Http)
        try:
            action = self._bound(action, gathered, place, is_local=is_local)
        except ValueError as error:
            return Observation(error=f"not run: {error}")
        target = self.devices[place].for_step(step) if place and not is_local else self.host
        match action:
            case Prose():
                return Observation(error=f"not captured: {action.reason}")
            case Sleep():
                await asyncio.sleep(action.seconds)
                return Observation(output=Output(), exit_code=0)
            case Poll():
                return await poll(
                    target, action, step, key, gathered.attempts.setdefault(place, [])
                )
        return await target.perform(action, step.timeout, key)

    def _bound(
        self, action: Action, gathered: _StepEvidence, place: str | None, *, is_local: bool
    ) -> Action:
        """The action with what only a run knows filled in. A device's secrets are the agent's."""
        names, secrets = names_in(vars(action)), gathered.step.secrets
        if not names:
            return action
        values = {name: value.text for name, value in self.captured.among(names, place).items()}
        for name, value in values.items():
            gathered.notes.append(f"{name} is {value[:_NOTED]!r}{f' on {place}' if place else ''}")
            if secrets and not is_local and "${{" in value:
                raise ValueError(
                    f"{name} has ${{{{ in it, which could be taken for a secret's name"
                )
        if is_local:
            values |= {name: self.host.secret(secrets[name]) for name in names if name in secrets}
        builtins = {"run_id": self.run_id} | ({"device": place} if place else {})
        return bind(action, builtins, values, self.targets.dialects.get(place or "", "posix"))
