"""Writes a device's check, and says which of its changed fields that covers."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from labproof.errors import InputError
from labproof.formats.plans import PlanFile, parse_plan
from labproof.lab import DeviceInfo
from labproof.platforms import find_platform
from labproof_gate.checks import frr, ios, junos, linux
from labproof_gate.checks.expectations import Expectation
from labproof_gate.checks.interfaces import InterfaceExpectations
from labproof_gate.checks.protocols import declared_protocols, modelled_protocols
from labproof_gate.checks.renderer import Query, Renderer
from labproof_gate.checks.routing import routing_expectations
from labproof_gate.checks.switching import vlan_expectations
from labproof_gate.fields import HARDWARE, NAME, declared_fields
from labproof_gate.inventories import InventoryChange, TouchedDevice
from labproof_network.inventory import Device

RENDERERS = (linux.RENDERER, frr.RENDERER, *ios.RENDERERS, junos.RENDERER)

_LINUX_UNLESS_SAID = ("server", "computer")


class NoCheckError(Exception):
    """Says why no check can be generated."""


@dataclass(frozen=True)
class Check:
    file: PlanFile
    fields: tuple[str, ...]
    """The changed fields that it asserts."""
    routes_left_out: int = 0


def check_of(
    touched: TouchedDevice, info: DeviceInfo | None, change: InventoryChange | None = None
) -> Check:
    """With the whole `change`, it also has the neighbours and routes that the model expects."""
    if not isinstance(device := touched.element, Device):
        raise NoCheckError(f"no check can read a {device.kind}")
    info = _reachable(touched, info)
    renderer = _renderer_for(device, info)
    # A device that was replaced has to show all that it declares.
    declared = set() if HARDWARE.isdisjoint(touched.fields) else set(declared_fields(device))
    expectations = _expectations(touched, device, {*touched.fields, *declared})
    left_out = 0
    if change and device.spec.routing_instances:
        modelled, left_out = modelled_protocols(device, change.network)
        expectations += modelled
    try:
        queries = [(expectation, renderer.render(expectation)) for expectation in expectations]
        steps = [(str(expectation), query) for expectation, query in queries if query]
        if not steps:
            raise NoCheckError(f"nothing that it declares can be read on {info.platform}")
        file = _as_plan(f"{device.name} matches the inventory"[-200:], info.name, steps)
    except (InputError, ValueError) as error:
        raise NoCheckError(f"no check can be written for it: {error}") from None
    asserted = {path for expectation, query in queries if query for path in expectation.fields}
    asserted -= {path for expectation, query in queries if not query for path in expectation.fields}
    asserted |= {NAME, *(HARDWARE if declared <= asserted else ())}
    return Check(file, tuple(path for path in touched.fields if path in asserted), left_out)


def _reachable(touched: TouchedDevice, info: DeviceInfo | None) -> DeviceInfo:
    if touched.action == "delete":
        raise NoCheckError("it is deleted, which leaves nothing to compare")
    if info is None and touched.ambiguous:
        name = min(touched.ambiguous)
        raise NoCheckError(f"the Landscape cannot tell it from another device named {name}")
    if info is None:
        raise NoCheckError("the Landscape does not declare it")
    if info.skip:
        raise NoCheckError("the Landscape says to skip it")
    if not info.extension_for("commands"):
        raise NoCheckError("the Landscape gives it no SSH, console or other way to run commands")
    return info


def _renderer_for(device: Device, info: DeviceInfo) -> Renderer:
    if not info.platform and device.kind in _LINUX_UNLESS_SAID:
        return linux.RENDERER
    if not info.platform:
        raise NoCheckError(f"a {device.kind} is checked only if the Landscape gives its platform")
    platform = find_platform(info.platform)
    if renderer := next((each for each in RENDERERS if each.platform == platform), None):
        return renderer
    known = ", ".join(each.platform.name for each in RENDERERS)
    raise NoCheckError(f"its platform is {info.platform}, and checks are written for {known}")


def _expectations(
    touched: TouchedDevice, device: Device, changed: Collection[str]
) -> list[Expectation]:
    before = touched.previous if touched.change else device
    assert isinstance(before, Device | None)
    interfaces = InterfaceExpectations(before, device)
    found = (
        *interfaces.declared(),
        *interfaces.recabled(touched.attachments),
        *routing_expectations(before, device),
        *vlan_expectations(before, device),
        *declared_protocols(before, device),
        *interfaces.removed(),
    )
    return [each for each in found if each.always or any(path in changed for path in each.fields)]


def _as_plan(name: str, device: str, steps: list[tuple[str, Query]]) -> PlanFile:
    def as_step(description: str, query: Query) -> dict[str, object]:
        return {"description": description, "run": query.command, "assert": query.assertions}

    prerequisites = dict(need for _, query in steps for need in query.needs)
    plan = {
        "name": name,
        "device": device,
        "timeout": "20s",
        "prerequisites": [as_step(*need) for need in prerequisites.items()],
        "steps": [as_step(*step) for step in steps],
    }
    return parse_plan(json.dumps(plan).encode(), "check.json")
