"""Makes sure that all of a gate's tasks can run before any does.

A lab must not be set up when its tear-down would be refused.
"""

from collections.abc import Mapping, Sequence

from labproof import admin, roles
from labproof.errors import DeniedError, InputError, NoAnswerError
from labproof.events.testrun import RunRequested
from labproof.formats.plan import Procedure
from labproof.messages import GateRef, Nothing
from labproof.ports import UserBus
from labproof.runs import calls
from labproof.runs.targets import needs_devices, resolve
from labproof_gate.labs.provider import LabDescription
from labproof_gate.tasks import (
    CampaignTask,
    CheckTask,
    GateTask,
    LabTask,
    ProbeTask,
    RunTask,
    is_on_twin,
)


def require_devices(
    lab: LabDescription, runs: Sequence[LabTask], procedures: Mapping[str, Procedure]
) -> None:
    for task in runs:
        if procedure := procedures.get(task.plan or ""):
            if lab.unavailable and needs_devices(procedure):
                raise InputError(f"{task.name} needs devices, but {lab.unavailable}")
            resolve(procedure, lab.devices, task.name)


async def require_services(bus: UserBus, tasks: Sequence[GateTask], patience: float) -> None:
    if any(isinstance(task, CampaignTask) for task in tasks):
        await require_service(bus, roles.FUZZER, patience)
    if any(isinstance(task, RunTask) for task in tasks):
        await require_service(bus, roles.EXECUTOR, patience)


async def require_service(bus: UserBus, service: str, patience: float) -> None:
    try:
        await admin.PING.at(service)(bus, Nothing(), patience=patience)
    except NoAnswerError:
        await bus.extent()  # If the bus is what is away, this says so.
        raise InputError(
            f"no {service} is running; start one with `labproof serve {service}`"
        ) from None


async def require_approval(bus: UserBus, gate_id: str, tasks: Sequence[GateTask]) -> None:
    """The gate allows the plans that it wrote itself. Others need an operator's approval."""
    denials = []
    for task in tasks:
        match task:
            case CheckTask() | ProbeTask():
                await calls.ALLOW(bus, calls.Allow(run_id=task.id, plan=task.plan))
            case RunTask():
                denials.append(await _denial(bus, gate_id, task))
    if any(denials):  # All at once, since each costs a trip to an operator.
        raise DeniedError("\n".join(dict.fromkeys(filter(None, denials))))


async def _denial(bus: UserBus, gate_id: str, task: RunTask) -> str | None:
    gate = GateRef(gate_id=gate_id, kind=task.kind)
    request = RunRequested(run_id=task.id, plan=task.plan, source=task.name, gate=gate)
    try:
        await calls.CHECK(bus, request)
    except DeniedError as error:
        return str(error) if str(error).startswith(task.name) else f"{task.name}: {error}"
    except InputError:
        if not is_on_twin(task):  # The executor cannot find its devices before the twin is built.
            raise
    return None
