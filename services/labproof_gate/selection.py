"""Chooses the tasks that a change calls for, and says which of its devices they cover."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from labproof.events.fuzz import Settings
from labproof.events.gate import GateRequested, task_id
from labproof.formats.plaintext import first_few
from labproof.formats.plan import Plan, Procedure
from labproof.gates import Coverage
from labproof.lab import DeviceInfo, Want
from labproof_gate.checks import NoCheckError, check_of
from labproof_gate.inventories import InventoryChange, TouchedDevice
from labproof_gate.labs.provider import LabDescription
from labproof_gate.outcome import MAX_NAMED
from labproof_gate.state import Scoped
from labproof_gate.tasks import CampaignTask, CheckTask, LabTask, PlanTask, TestTask, title_of

_LabDevices = Mapping[str, DeviceInfo]


def matches(patterns: Sequence[str], device: TouchedDevice) -> bool:
    """Whether any is a glob on one of the device's names, or KEY=GLOB on one of its labels."""
    names = device.names
    labels = [f"{key}={value}" for key, value in device.element.metadata.labels.items()]
    return any(
        fnmatchcase(text, pattern)
        for pattern in patterns
        for text in (labels if "=" in pattern else names)
    )


class TaskSelection:
    """Takes the labs one by one, in the order in which the gate is to use them.

    `procedures` are the request's plans, and `checks` the generated ones, both by digest.
    """

    def __init__(
        self,
        gate_id: str,
        request: GateRequested,
        change: InventoryChange,
        procedures: Mapping[str, Procedure],
    ) -> None:
        self._gate_id, self._request, self._procedures = gate_id, request, procedures
        self._touched, self._changed = change.devices, bool(change.changeset.changes)
        self._runs: list[LabTask] = []
        self._wanted: set[str] = set()
        self._caveats: list[str] = []
        self._covers: dict[str, list[str]] = defaultdict(list)
        self._no_check: dict[str, str] = {}
        self.checks: dict[str, Plan] = {}

    def add_lab(self, lab: LabDescription) -> Sequence[LabTask]:
        """Choose what runs on it. With nothing to test or to put on it, it is left alone."""
        devices = {info.name: info for info in lab.devices}
        tests: list[TestTask] = [*self._generate_checks(devices), *self._choose_plans(lab, devices)]
        runs: Sequence[LabTask] = ()
        if tests or (self._changed and lab.set_up):
            runs = (*lab.set_up, *tests, *lab.tear_down)
            self._wanted |= self._to_lease(runs, devices)
        self._runs += runs
        if lab.caveat:
            self._caveats.append(lab.caveat)
        return runs

    def as_event(self) -> Scoped:
        return Scoped(
            tasks=(*self._runs, *self._choose_campaigns()),
            devices=tuple(map(self._coverage, self._touched)),
            wanted=tuple(sorted(self._wanted)),
            caveat=" ".join(self._caveats),
        )

    def _generate_checks(self, devices: _LabDevices) -> Iterator[CheckTask]:
        for device in self._touched:
            if device.action == "affected" or matches(self._request.untested, device):
                continue
            try:
                check = check_of(device, _in_lab(device, devices))
            except NoCheckError as error:
                self._no_check[device.name] = str(error)
                continue
            self.checks[check.digest] = check.plan
            self._covers[device.name].append("a generated check")
            yield CheckTask(
                id=task_id(self._gate_id, "check", len(self.checks)),
                name=device.name,
                why="it changed, and is a Linux device in the Landscape",
                plan=check.digest,
            )

    def _choose_plans(self, lab: LabDescription, devices: _LabDevices) -> Iterator[PlanTask]:
        for number, entry in lab.plans.items():
            if why := self._why_chosen(entry.when):
                id = task_id(self._gate_id, "plan", number)
                task = PlanTask(id=id, name=entry.path, why=why, plan=entry.digest)
                used = set(_used_by(self._procedures[entry.digest], devices))
                for device in self._touched:
                    info = _in_lab(device, devices)
                    if matches(entry.when or (), device) or (info and info.name in used):
                        self._covers[device.name].append(title_of(task))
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
        names = {name for run in runs for name in _used_by(procedures[run.plan], devices)}
        touched = (_in_lab(device, devices) for device in self._touched)
        return names | {info.name for info in touched if info and not info.skip}

    def _coverage(self, device: TouchedDevice) -> Coverage:
        entry = {"device": device.name, "action": device.action}
        if covers := self._covers[device.name]:
            return Coverage(**entry, status="covered", detail=first_few(covers, MAX_NAMED))
        if device.action == "affected":
            return Coverage(**entry, status="affected")
        if matches(self._request.untested, device):
            return Coverage(**entry, status="untested")
        return Coverage(**entry, status="uncovered", detail=self._no_check[device.name])


def _in_lab(device: TouchedDevice, devices: _LabDevices) -> DeviceInfo | None:
    return next((devices[name] for name in device.names if name in devices), None)


def _used_by(procedure: Procedure, devices: _LabDevices) -> Iterator[str]:
    for selector in {step.device for step in procedure.steps if step.device}:
        want = Want(**selector.model_dump())
        yield from (info.name for info in devices.values() if want.matches(info) and not info.skip)
