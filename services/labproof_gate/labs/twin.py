"""The twins as a gate's labs: first the base's, then the head's.

A gate holds one at a time, so gates cannot block each other however few twins the agents take.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping

from labproof.errors import DeniedError, InputError, NoAnswerError, NotFoundError
from labproof.events.gate import ChosenPlan, GateRequested, LabName, Stop, task_id
from labproof.formats.plaintext import counted, first_few, first_lines, one_line, shorten
from labproof.formats.plan import Procedure
from labproof.formats.verdict import Outcome
from labproof.lab import DeviceInfo, Lab, LeaseRequest, Want
from labproof.messages import TwinRef
from labproof.runtime import Job
from labproof.tasks import first
from labproof.twins import TwinInfo, TwinReport, TwinRequest, Twins, bus_of
from labproof_gate.cover import Need
from labproof_gate.inventories import InventoryChange
from labproof_gate.labs.provider import LabDescription, selected
from labproof_gate.patterns import matches
from labproof_gate.probes.choice import ROUTERS_FOR_THE_SAMPLE, choose_flows
from labproof_gate.probes.extent import every_router
from labproof_gate.probes.flows import FlowList
from labproof_gate.probes.plan import probe_plan
from labproof_gate.probes.review import Warnings
from labproof_gate.probes.sides import has_base
from labproof_gate.records import ANCHORS
from labproof_gate.state import Ended, Event, Gate, Stopped
from labproof_gate.tasks import BuildTask, ProbeTask
from labproof_gate.timeouts import Timeouts
from labproof_network.inventory import Device

_LEAST_TTL = 60
_MAX_FINDINGS = 50
_WIDTH = 900
_NO_FLOWS = "The inventory has no two addresses to send a flow between, so no twin was probed."
_GONE = (DeniedError, InputError, NoAnswerError, NotFoundError)


def twin_providers(job: Job[GateRequested], timeouts: Timeouts) -> list["TwinProvider"]:
    flows = _SharedFlows(job)
    labs: tuple[LabName, ...] = ("base-twin", "twin") if job.payload.twin else ()
    return [TwinProvider(job, timeouts, lab, flows) for lab in labs]


class _SharedFlows:
    """Both twins are asked the same, so the flows are chosen once."""

    def __init__(self, job: Job[GateRequested]) -> None:
        self._store = job.ports.store
        self.is_change = job.payload.base != job.payload.head
        """By its files, since a changeset leaves out the test suites."""
        self._flows: FlowList | None = None

    async def of(self, gate: Gate, change: InventoryChange) -> FlowList:
        if not self.is_change:
            return FlowList(flows=())
        if self._flows is None:
            assert gate.review.result
            warnings = await Warnings.of_review(gate.review.result, self._store)
            self._flows = await asyncio.to_thread(choose_flows, change, warnings)
        return self._flows


class TwinProvider:
    def __init__(
        self, job: Job[GateRequested], timeouts: Timeouts, lab: LabName, flows: _SharedFlows
    ) -> None:
        self._job, self._lab, self._flows = job, lab, flows
        self._is_head, self._ttl = lab == "twin", max(timeouts.lease, _LEAST_TTL)
        self._twins = Twins(job.ports.bus, patience=timeouts.service)
        self._held: TwinRef | None = None

    async def describe(
        self, gate: Gate, change: InventoryChange, procedures: Mapping[str, Procedure]
    ) -> LabDescription | None:
        if not (self._is_head or has_base(change)):
            return None
        request, flows = self._job.payload, await self._flows.of(gate, change)
        inventory = change.head if self._is_head else change.base
        devices = {device.name: _as_built(device) for device in inventory.devices}
        plans = request.twin_plans if self._is_head else ()
        steps = (step for plan in plans for step in procedures[plan.digest].steps)
        focus = selected({step.device for step in steps if step.device}, devices)
        focus |= {*flows.devices, *(side.name for each in change.devices for side in each.sides)}
        routers = await asyncio.to_thread(every_router, change)
        why = "labproof.yaml turns the twin on"
        # A plan may cut any cable, or assert that nothing gets through, so it needs every router.
        if any(_is_chosen(plan, change) for plan in plans):
            focus |= routers
        if len(needed := focus & routers) > ROUTERS_FOR_THE_SAMPLE:
            why += f", and the change, its probes and its plans involve {len(needed):,} routers"
        build = BuildTask(
            id=task_id(gate.gate_id, "build", 1 + self._is_head),
            name=self._name,
            lab=self._lab,
            why=why,
            focus=tuple(sorted(focus & devices.keys())),
            has_base=self._is_head and has_base(change),
        )
        is_mute = self._is_head and self._flows.is_change and not flows.on(is_head=True)
        return LabDescription(
            name=self._lab,
            devices=list(devices.values()),
            plans=dict(enumerate(plans, len(request.plans) + 1)),
            set_up=[build],
            probes=await self._probes(gate, flows, next(iter(build.focus or devices), None)),
            witnessed=frozenset(flows.witnessed),
            unused=flows.unused,
            caveat=_NO_FLOWS if is_mute else "",
        )

    def is_needed(self, gate: Gate) -> bool:
        return gate.lab == self._lab

    async def hold(self, gate: Gate, report: Callable[[Event], None]) -> None:
        build = gate.build_of(self._lab)
        is_built = build.status == "done"
        try:
            self._held = twin = build.twin or await self._twins.create(self._request(build))
            info = await self._twins.built(twin)
            if info.state != "ready":
                report(await self._ended(gate, build, info))
                return
            lease = await Lab(bus_of(self._job.ports.bus, twin)).acquire(await self._lease(gate))
            try:
                report(await self._ended(gate, build, info))
                is_built = True
                how = await first(lease.lost(), self._twins.keep(twin))
            finally:
                lease.abandon()  # It ends with the twin, unless a successor takes both over.
        except _GONE as error:
            how = str(error)
        reason = shorten(f"{self._name} was lost: {how}", _WIDTH)
        lost = Stopped(Stop(cause="lease-lost", reason=reason))
        report(lost if is_built else Ended(build.id, "INCONCLUSIVE", shorten(str(how), _WIDTH)))

    async def release(self) -> None:
        if self._held:
            await self._twins.remove(self._held)
            self._held = None

    @property
    def _name(self) -> str:
        return f"the twin of the {'head' if self._is_head else 'base'}"

    async def _probes(self, gate: Gate, flows: FlowList, device: str | None) -> ProbeTask | None:
        if not (device and flows.on(self._is_head) and flows.on(is_head=True)):
            return None
        file = await asyncio.to_thread(probe_plan, flows, device, is_head=self._is_head)
        plan, listed = await self._job.ports.store.put_blobs([file.plan.encode(), flows.encode()])
        return ProbeTask(
            id=task_id(gate.gate_id, "probe", 1 + self._is_head),
            name=self._name,
            lab=self._lab,
            why="the flows that changed, the assertions, and a sample of the rest",
            plan=plan,
            flows=listed,
        )

    def _request(self, build: BuildTask) -> TwinRequest:
        request = self._job.payload
        inventory = request.head if self._is_head else request.base
        assert inventory
        base = request.base if build.has_base else None
        return TwinRequest(
            name=build.id, inventory=inventory, base=base, focus=list(build.focus), ttl=self._ttl
        )

    async def _lease(self, gate: Gate) -> LeaseRequest:
        """On all of it, so that no run but the gate's own can touch it."""
        anchor = await ANCHORS.get(self._job.ports.store, gate.gate_id)
        assert anchor, "a gate is stored with its anchor"
        return LeaseRequest(
            name=gate.twin_lease_name,
            epoch=self._job.claim.epoch,
            holder=f"gate {gate.gate_id}",
            wants=[Want(count="all")],
            ttl=self._ttl,
            secret=anchor.secret,
        )

    async def _ended(self, gate: Gate, build: BuildTask, info: TwinInfo) -> Ended:
        [result] = await self._job.ports.store.put_blobs([info.encode()])
        needs = [need for need in gate.needs if self._answers_for(need, info.report)]
        facts = {
            "twin": info.ref,
            "unbuilt": _unbuilt(needs, info.report) if info.report else {},
            "is_partial": bool(info.report and info.report.is_partial),
            "findings": first_lines(
                [shorten(each, _WIDTH) for each in _findings(info)], _MAX_FINDINGS
            ),
        }
        verdict, reason = _judge(info)
        return Ended(build.id, verdict, shorten(reason, _WIDTH), result, facts=facts)

    def _answers_for(self, need: Need, report: TwinReport | None) -> bool:
        """An edit shows only if both twins build the field, since it may be one that is removed."""
        if self._is_head:
            return need.action != "delete"
        return need.action == "delete" or bool(report and need.device in report.devices)


def _is_chosen(plan: ChosenPlan, change: InventoryChange) -> bool:
    return plan.when is None or any(matches(plan.when, device) for device in change.devices)


def _as_built(device: Device) -> DeviceInfo:
    """As the twin will offer it, so that a plan's mistakes are told before anything is built."""
    return DeviceInfo(
        name=device.name,
        device_type="twin",
        role=device.metadata.labels.get("role") or device.kind,
        group=device.namespace or None,
        platform="linux",
        extensions=["twin", "power"],
        capabilities={"commands": "twin", "files": "twin", "power": "power"},
        shell="posix",
    )


def _judge(info: TwinInfo) -> tuple[Outcome, str]:
    if info.state != "ready" or not (report := info.report):
        return "INCONCLUSIVE", info.problem
    routers = f", with {counted(report.routers, 'router')} converged" * bool(report.routers)
    part = "; routers that the change does not affect are left out" * report.is_partial
    return "PASS", f"{counted(len(report.devices), 'device')} built{routers}{part}"


def _unbuilt(needs: list[Need], report: TwinReport) -> dict[str, tuple[str, ...]]:
    found = {
        need.device: tuple(path for path in need.fields if not report.covers(need.device, path))
        for need in needs
    }
    return {device: paths for device, paths in found.items() if paths}


def _findings(info: TwinInfo) -> Iterator[str]:
    yield from (f"{router}: {one_line(state)}" for router, state in info.daemons.items())
    for note in info.report.notes if info.report else ():
        field = f"{note.field} of " if note.field else ""
        yield f"{note.kind.replace('-', ' ')}: {field}{first_few(note.elements, 5)}: {note.reason}"
