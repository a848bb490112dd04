"""The Landscape as a gate's lab: leased devices, set up by `apply` and torn down by `restore`."""

from collections.abc import Callable, Mapping

from labproof.errors import DeniedError, InputError, NoAnswerError
from labproof.events.gate import GateRequested, task_id
from labproof.formats.plan import Procedure
from labproof.lab import DeviceInfo, Fence, Lab, LeaseInfo, LeaseRequest, Want
from labproof.runs.targets import needs_devices
from labproof.runtime import Job
from labproof_gate.inventories import InventoryChange
from labproof_gate.labs.provider import LabDescription
from labproof_gate.records import ANCHORS
from labproof_gate.state import Event, Gate, Leased, LeaseLost, Queued
from labproof_gate.tasks import ApplyTask, RestoreTask
from labproof_gate.timeouts import Timeouts

_MAX_WANTS = 1000
_NO_CHECKS = "There is no Landscape, or its agent did not answer, so no check was generated."
_NO_AGENT = (
    "there is no Landscape; give --landscape FILE, or with --remote start "
    "`labproof serve landscape-agent`"
)


class LandscapeProvider:
    def __init__(self, job: Job[GateRequested], timeouts: Timeouts) -> None:
        self._job, self._timeouts = job, timeouts
        self._lab = Lab(job.ports.bus, patience=timeouts.service)
        self._fence: Fence | None = None

    async def describe(
        self, gate: Gate, change: InventoryChange, procedures: Mapping[str, Procedure]
    ) -> LabDescription:
        wants_devices = change.devices or any(map(needs_devices, procedures.values()))
        devices = await self._devices() if wants_devices else []
        return describe_landscape(gate.gate_id, self._job.payload, devices)

    def is_needed(self, gate: Gate) -> bool:
        return gate.needs_lease

    async def hold(self, gate: Gate, report: Callable[[Event], None]) -> None:
        def queued(lease: LeaseInfo) -> None:
            report(Queued(tuple(lease.behind)))

        epoch, wants = self._job.claim.epoch, [Want(name=name) for name in gate.wanted]
        anchor = await ANCHORS.get(self._job.ports.store, gate.gate_id)
        assert anchor, "a gate is stored with its anchor"
        request = LeaseRequest(
            name=gate.lease_name,
            epoch=epoch,
            holder=gate.holder,
            requested_by=gate.requested_by,
            wants=wants if len(wants) <= _MAX_WANTS else [Want(count="all")],
            ttl=self._timeouts.lease,
            secret=anchor.secret,
        )
        self._fence = Fence(name=request.name, epoch=epoch)
        try:
            lease = await self._lab.acquire(request, on_queued=queued)
            try:
                report(Leased(lease.info.granted_at))
                report(LeaseLost(await lease.lost()))
            finally:
                lease.abandon()  # A successor may be about to take it over.
        except (InputError, DeniedError) as error:
            report(LeaseLost(str(error)))

    async def release(self) -> None:
        if self._fence:
            await self._lab.release(self._fence)
            self._fence = None

    async def _devices(self) -> list[DeviceInfo] | None:
        try:
            return await self._lab.devices()
        except NoAnswerError:
            await self._job.ports.bus.extent()  # If the bus is what is away, this says so.
            return None


def describe_landscape(
    gate_id: str, request: GateRequested, devices: list[DeviceInfo] | None
) -> LabDescription:
    """`devices` is None if no agent answered. Plans that need no device can still run then."""
    set_up, tear_down = [], []
    if plan := request.apply:
        id, why = task_id(gate_id, "apply"), "puts the change on the lab"
        set_up.append(ApplyTask(id=id, name=plan.path, why=why, plan=plan.digest))
    if plan := request.restore:
        id, why = task_id(gate_id, "restore"), "always runs afterwards"
        tear_down.append(RestoreTask(id=id, name=plan.path, why=why, plan=plan.digest))
    return LabDescription(
        devices=devices or (),
        plans=dict(enumerate(request.plans, 1)),
        set_up=set_up,
        tear_down=tear_down,
        caveat=_NO_CHECKS if devices is None else "",
        unavailable=_NO_AGENT if devices is None else "",
    )
