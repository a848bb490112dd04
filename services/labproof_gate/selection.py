"""Chooses the tasks that a change calls for, and notes what each of them is to cover."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from labproof.events.fuzz import Settings
from labproof.events.gate import GateRequested, task_id
from labproof.formats.actions import device_access
from labproof.formats.plaintext import first_few
from labproof.formats.plan import Plan, Selector
from labproof.lab import DeviceInfo
from labproof.platforms import find_platform
from labproof_gate.checks import NoCheckError, check_of
from labproof_gate.cover import Cover, Need, assess
from labproof_gate.inventories import InventoryChange, TouchedDevice
from labproof_gate.labs.provider import LabDescription, selected
from labproof_gate.outcome import MAX_NAMED
from labproof_gate.patterns import is_untested, matches
from labproof_gate.probes.fields import probed_fields
from labproof_gate.probes.review import Warnings
from labproof_gate.state import Scoped
from labproof_gate.tasks import (
    CampaignTask,
    CheckTask,
    LabTask,
    PlanTask,
    RunTask,
    TestTask,
    title_of,
)
from labproof_network.inventory import Device, Element, Pdu

_UNANALYSED = (
    "`untested` does not excuse a change that the review could not analyse (LP011); "
    "test it with a plan, or silence that finding"
)
_BEYOND_TWIN = "the twin lacks what the review could not analyse (LP011)"
_LabDevices = Mapping[str, DeviceInfo]


class TaskSelection:
    """Takes the labs one by one, in the order in which the gate is to use them.

    `procedures` are the request's plans, and `checks` the generated ones, both by digest.
    """

    def __init__(
        self,
        gate_id: str,
        request: GateRequested,
        change: InventoryChange,
        procedures: Mapping[str, Plan],
        *,
        warnings: Warnings | None = None,
    ) -> None:
        self._warnings = warnings or Warnings()
        self._gate_id, self._request, self._procedures = gate_id, request, procedures
        self._touched, self._changed = change.devices, bool(change.changeset.changes)
        self._change = change
        self._runs: list[LabTask] = []
        self._wanted: set[str] = set()
        self._caveats: list[str] = []
        self._covers: dict[Element, list[Cover]] = defaultdict(list)
        self._no_check: dict[Element, str] = {}
        self._unprobed: dict[Element, str] = {}
        self._check_count = 0
        self.checks: dict[str, Plan] = {}

    def add_lab(self, lab: LabDescription) -> Sequence[LabTask]:
        """Choose what runs on it. With nothing to test or to put on it, it is left alone."""
        devices = {info.name: info for info in lab.devices}
        is_real = lab.name == "landscape"
        tests: list[TestTask] = [
            *(self._generate_checks(devices) if is_real else self._probes(lab))
        ]
        tests += self._choose_plans(lab, devices)
        runs: Sequence[LabTask] = ()
        if tests or (is_real and self._changed and lab.set_up):
            runs = (*lab.set_up, *tests, *lab.tear_down)
        if is_real and runs:
            self._wanted |= self._to_lease(runs, devices)
        self._runs += runs
        if lab.caveat:
            self._caveats.append(lab.caveat)
        return runs

    def as_event(self) -> Scoped:
        needs = tuple(map(self._need, self._touched))
        return Scoped(
            tasks=(*self._runs, *self._choose_campaigns()),
            devices=assess(needs),
            needs=needs,
            wanted=tuple(sorted(self._wanted)),
            caveat=" ".join(self._caveats),
        )

    def _probes(self, lab: LabDescription) -> Iterator[TestTask]:
        """The head's twin answers for the change, as far as it turns out to have built it."""
        if not lab.probes:
            return
        cover = Cover(task=lab.probes.id, title="the twin", by="probe", on_twin=True)
        for device in self._touched if lab.name == "twin" else ():
            if not device.fields:
                continue
            if self._warnings.is_beyond_twin:
                self._unprobed[device.element] = _BEYOND_TWIN
                continue
            # The flows that remain are the test of a deletion.
            if device.name not in lab.witnessed and device.action != "delete":
                self._unprobed[device.element] = "no probe of the twin reaches it"
                continue
            unused = lab.unused.get(device.name, {})
            if fields := probed_fields(device, unused):
                self._covers[device.element].append(cover.model_copy(update={"fields": fields}))
            if unused:
                names = first_few(list(unused.values()), MAX_NAMED)
                self._unprobed[device.element] = f"no probe of the twin uses {names}"
        yield lab.probes

    def _generate_checks(self, devices: _LabDevices) -> Iterator[CheckTask]:
        for device in self._touched:
            if not (device.change or device.fields) or is_untested(self._request.untested, device):
                continue
            try:
                check = check_of(device, info := _in_lab(device, devices), self._change)
            except NoCheckError as error:
                self._no_check[device.element] = str(error)
                continue
            self.checks[check.file.digest] = check.file.plan
            self._check_count += 1
            id = task_id(self._gate_id, "check", self._check_count)
            cover = Cover(task=id, title="a generated check", by="check", fields=check.fields)
            self._covers[device.element].append(cover)
            cause = "it changed" if device.change else "it has a changed link or adapter"
            platform = find_platform(info.platform if info else None)
            kind = (
                f"runs {platform.name}"
                if platform and platform.command_line
                else "is a Linux device"
            )
            why = f"{cause}, and {kind} in the Landscape"
            if check.routes_left_out:
                why += f"; the check leaves out {check.routes_left_out:,} of its learned routes"
            yield CheckTask(id=id, name=device.name, why=why, plan=check.file.digest)

    def _choose_plans(self, lab: LabDescription, devices: _LabDevices) -> Iterator[PlanTask]:
        for number, entry in lab.plans.items():
            if not (why := self._why_chosen(entry.when)):
                continue
            id = task_id(self._gate_id, "plan", number)
            task = PlanTask(id=id, name=entry.path, lab=lab.name, why=why, plan=entry.digest)
            tested = selected(_tested_by(self._procedures[entry.digest]), devices)
            named = Cover(task=id, title=title_of(task), by="when", on_twin=lab.name == "twin")
            for device in self._touched:
                info, covers = _in_lab(device, devices), self._covers[device.element]
                if info and info.name in tested:
                    covers.append(named.model_copy(update={"by": "step", "lab_name": info.name}))
                # Nothing can be tested on a device that is out of service.
                if matches(entry.when or (), device) and not (info and info.skip):
                    covers.append(named)
            yield task

    def _choose_campaigns(self) -> Iterator[CampaignTask]:
        for number, entry in enumerate(self._request.fuzz, 1):
            if why := self._why_chosen(entry.when):
                yield CampaignTask(
                    id=task_id(self._gate_id, "campaign", number),
                    name=entry.target,
                    why=why,
                    campaign=Settings(**entry.model_dump(exclude={"when"})),
                )

    def _why_chosen(self, when: Sequence[str] | None) -> str | None:
        if when is None:
            return "it runs for every change"
        if not (chosen := [device for device in self._touched if matches(when, device)]):
            return None
        patterns = [one for one in when if any(matches([one], device) for device in chosen)]
        names = [device.name for device in chosen]
        return f"{first_few(patterns, MAX_NAMED)} matches {first_few(names, MAX_NAMED)}"

    def _to_lease(self, runs: Sequence[LabTask], devices: _LabDevices) -> set[str]:
        """A plan may reach the touched devices from the executor's shell, without naming them."""
        procedures = {**self._procedures, **self.checks}
        plans = (procedures[run.plan] for run in runs if isinstance(run, RunTask))
        steps = (step for plan in plans for step in plan.steps)
        names = selected({step.device for step in steps if step.device}, devices)
        touched = (_in_lab(device, devices) for device in self._touched)
        return names | {info.name for info in touched if info and not info.skip}

    def _need(self, device: TouchedDevice) -> Need:
        covers = self._covers[device.element]
        is_checked = any(cover.by == "check" for cover in covers)
        reasons = self._unprobed.get(device.element), self._no_check.get(device.element)
        untested, why = (
            is_untested(self._request.untested, device),
            ", and ".join(filter(None, reasons)),
        )
        # `untested` leaves a device to the review, which here says that it could not judge.
        if untested and self._warnings.is_unanalysed:
            untested, why = False, _UNANALYSED
        return Need(
            device=device.name,
            action=device.action,
            fields=device.fields,
            shared=tuple(device.attachments.fields),
            untested=untested,
            no_check="" if is_checked else why,
            covers=tuple(covers),
        )


def _in_lab(device: TouchedDevice, devices: _LabDevices) -> DeviceInfo | None:
    names = device.lab_names if isinstance(device.element, Device | Pdu) else ()
    return next((devices[name] for name in names if name in devices), None)


def _tested_by(plan: Plan) -> set[Selector]:
    """The devices from which it takes evidence that it asserts on, prerequisites apart."""
    prerequisites = {step.id for step in plan.steps if step.phase == "prerequisite"}
    asserted = {each.item for each in plan.assertions if each.step not in prerequisites}
    return {
        step.device
        for step in plan.steps
        for item in step.evidence
        if step.device and item.id in asserted and device_access(item.action or step.action)
    }
