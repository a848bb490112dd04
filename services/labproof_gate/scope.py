"""Chooses what a change calls for, and says which of its devices that covers."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from labproof.events.fuzz import Settings
from labproof.events.gate import GateRequested, Kind, PlanRef, Task, task_id
from labproof.events.review import Device
from labproof.formats.plan import Plan, Procedure
from labproof.gates import Coverage
from labproof.lab import DeviceInfo, Want
from labproof_gate.checks import NoCheckError, check_of
from labproof_gate.outcome import some_of, title_of
from labproof_gate.state import Scoped


def matches(patterns: Sequence[str], device: Device) -> bool:
    """Whether any is a glob on one of the device's names, or KEY=GLOB on one of its labels."""
    names = _names(device)
    labels = [f"{key}={value}" for key, value in device.labels.items()]
    return any(
        fnmatchcase(text, pattern)
        for pattern in patterns
        for text in (labels if "=" in pattern else names)
    )


def _names(device: Device) -> list[str]:
    """The most exact first. The Landscape may still know a renamed device by its old name."""
    names = [device.qualified_name, device.name]
    if old := device.previous_name:
        names += [old, old.rpartition("/")[2]]
    return names


class Scope:
    """`procedures` are the request's plans, and `checks` the generated ones, both by digest."""

    def __init__(
        self,
        gate_id: str,
        request: GateRequested,
        touched: Sequence[Device],
        lab: Sequence[DeviceInfo],
        procedures: Mapping[str, Procedure],
    ) -> None:
        self._gate_id, self._request, self._touched = gate_id, request, touched
        self._lab, self._procedures = {info.name: info for info in lab}, procedures
        self._covers: dict[str, list[str]] = {device.address: [] for device in touched}
        self._no_check: dict[str, str] = {}
        self.checks: dict[str, Plan] = {}
        self._tests = [*self._generate_checks(), *self._choose_plans()]

    def as_event(self, changed: bool, caveat: str = "") -> Scoped:
        runs = self._tests
        if runs or changed:
            apply = self._fixed("apply", self._request.apply, "puts the change on the lab")
            restore = self._fixed("restore", self._request.restore, "always runs afterwards")
            runs = [*apply, *runs, *restore] if apply or runs else []
        coverage = tuple(map(self._coverage, self._touched))
        return Scoped((*runs, *self._choose_campaigns()), coverage, self._wanted(runs), caveat)

    def _generate_checks(self) -> Iterator[Task]:
        for device in self._touched:
            if device.action == "affected" or matches(self._request.untested, device):
                continue
            try:
                check = check_of(device, self._in_lab(device))
            except NoCheckError as error:
                self._no_check[device.address] = str(error)
                continue
            self.checks[check.digest] = check.plan
            self._covers[device.address].append("a generated check")
            yield Task(
                id=task_id(self._gate_id, "check", len(self.checks)),
                kind="check",
                name=device.qualified_name,
                why="it changed, and is a Linux device in the Landscape",
                plan=check.digest,
            )

    def _choose_plans(self) -> Iterator[Task]:
        for number, entry in enumerate(self._request.plans, 1):
            if why := self._why(entry.when):
                task = self._run("plan", entry, why, number)
                used = set(self._used_by(self._procedures[entry.digest]))
                for device in self._touched:
                    info = self._in_lab(device)
                    if matches(entry.when or (), device) or (info and info.name in used):
                        self._covers[device.address].append(title_of(task))
                yield task

    def _choose_campaigns(self) -> Iterator[Task]:
        for number, entry in enumerate(self._request.fuzz, 1):
            if why := self._why(entry.when):
                yield Task(
                    id=task_id(self._gate_id, "campaign", number),
                    kind="campaign",
                    name=entry.target,
                    why=why,
                    campaign=Settings(**entry.model_dump(exclude={"when"})),
                )

    def _fixed(self, kind: Kind, plan: PlanRef | None, why: str) -> list[Task]:
        return [self._run(kind, plan, why)] if plan else []

    def _run(self, kind: Kind, plan: PlanRef, why: str, number: int = 1) -> Task:
        id = task_id(self._gate_id, kind, number)
        return Task(id=id, kind=kind, name=plan.path, why=why, plan=plan.digest)

    def _why(self, when: Sequence[str] | None) -> str | None:
        if when is None:
            return "it runs for every change"
        chosen = [device for device in self._touched if matches(when, device)]
        patterns = [one for one in when if any(matches([one], device) for device in chosen)]
        names = [device.qualified_name for device in chosen]
        return f"{some_of(patterns)} matches {some_of(names)}" if chosen else None

    def _in_lab(self, device: Device) -> DeviceInfo | None:
        return next((self._lab[name] for name in _names(device) if name in self._lab), None)

    def _used_by(self, procedure: Procedure) -> Iterator[str]:
        for selector in {step.device for step in procedure.steps if step.device}:
            want = Want(**selector.model_dump())
            yield from (i.name for i in self._lab.values() if want.matches(i) and not i.skip)

    def _wanted(self, runs: Sequence[Task]) -> tuple[str, ...]:
        """A plan may reach the touched devices from the executor's shell, without naming them."""
        procedures = {**self._procedures, **self.checks}
        names = {name for run in runs if run.plan for name in self._used_by(procedures[run.plan])}
        touched = filter(None, map(self._in_lab, self._touched if runs else ()))
        return tuple(sorted(names | {info.name for info in touched if not info.skip}))

    def _coverage(self, device: Device) -> Coverage:
        covers = self._covers[device.address]
        entry = {"device": device.qualified_name, "action": device.action}
        if covers:
            return Coverage(**entry, status="covered", detail=some_of(covers))
        if device.action == "affected":
            return Coverage(**entry, status="affected")
        if matches(self._request.untested, device):
            return Coverage(**entry, status="untested")
        return Coverage(**entry, status="uncovered", detail=self._no_check[device.address])
