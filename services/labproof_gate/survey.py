"""Gathers what `Scope` needs, and makes sure that all it chooses can run before any of it does."""

import asyncio
from collections.abc import Sequence

from labproof import roles
from labproof.errors import DeniedError, InputError, NoAnswerError, NotFoundError
from labproof.events.gate import GateRequested, PlanRef, Task
from labproof.events.review import Device, Devices, ReviewCompleted
from labproof.events.testrun import RunRequested
from labproof.formats.plan import Procedure
from labproof.lab import DeviceInfo, Lab
from labproof.runs import calls
from labproof.runs.targets import needs_devices, resolve
from labproof.runtime import Ports
from labproof_gate.opening import require
from labproof_gate.scope import Scope
from labproof_gate.state import Gate, Scoped

_NO_LAB = "There is no Landscape, or its agent did not answer, so no check was generated."
_NO_AGENT = (
    "there is no Landscape; give --landscape FILE, or with --remote start "
    "`labproof serve landscape-agent`"
)


class Survey:
    def __init__(self, ports: Ports, request: GateRequested, patience: float) -> None:
        self._bus, self._store = ports.bus, ports.store
        self._request, self._patience = request, patience

    async def scope(self, gate: Gate) -> Scoped:
        request = self._request
        review = ReviewCompleted.model_validate_json(await self._blob(gate.tasks[0].result))
        touched = Devices.model_validate_json(await self._blob(review.devices)).devices
        plans = filter(None, (request.apply, *request.plans, request.restore))
        procedures = {plan.digest: await self._procedure(plan) for plan in plans}
        lab = await self._lab(touched, list(procedures.values()))
        scope = await asyncio.to_thread(
            Scope, gate.gate_id, request, touched, lab or (), procedures
        )
        await self._store.put_blobs([plan.encode() for plan in scope.checks.values()])
        scoped = scope.as_event(review.summary.changed, _NO_LAB if lab is None else "")
        for task in scoped.tasks:
            if procedure := procedures.get(task.plan or ""):
                if lab is None and needs_devices(procedure):
                    raise InputError(f"{task.name} needs devices, but {_NO_AGENT}")
                resolve(procedure, lab or (), task.name)
        await self._vet(scoped.tasks)
        return scoped

    async def _blob(self, digest: str | None) -> bytes:
        assert digest
        return (await self._store.get_blobs([digest]))[0]

    async def _procedure(self, plan: PlanRef) -> Procedure:
        try:
            return Procedure.decode(await self._blob(plan.digest), plan.path)
        except NotFoundError:
            raise InputError(f"the plan {plan.path} ({plan.digest}) was not uploaded") from None

    async def _lab(
        self, touched: Sequence[Device], procedures: Sequence[Procedure]
    ) -> list[DeviceInfo] | None:
        if not touched and not any(map(needs_devices, procedures)):
            return []
        try:
            return await Lab(self._bus, patience=self._patience).devices()
        except NoAnswerError:
            await self._bus.extent()  # If the bus is what is away, this says so.
            return None

    async def _vet(self, tasks: Sequence[Task]) -> None:
        """An apply must not start when its restore would be refused."""
        if any(task.campaign for task in tasks):
            await require(self._bus, roles.FUZZER, self._patience)
        if any(task.plan for task in tasks):
            await require(self._bus, roles.EXECUTOR, self._patience)
        denials = []
        for task in () if self._request.dry_run else tasks:
            if task.plan and task.kind == "check":
                await calls.ALLOW(self._bus, calls.Allow(run_id=task.id, plan=task.plan))
            elif task.plan:
                run = RunRequested(run_id=task.id, plan=task.plan, source=task.name)
                denials.append(await self._denial(run))
        if any(denials):  # All at once, since each costs a trip to an operator.
            raise DeniedError("\n".join(dict.fromkeys(filter(None, denials))))

    async def _denial(self, run: RunRequested) -> str | None:
        try:
            await calls.CHECK(self._bus, run)
        except DeniedError as error:
            return str(error) if str(error).startswith(run.source) else f"{run.source}: {error}"
        return None
