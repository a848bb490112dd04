"""LP011 for filters on what a router sends itself, as its flows are those of its loopbacks."""

from collections.abc import Iterator

from labproof_network.inventory import Device
from labproof_network.inventory.schema.firewall import FilterRule

from ..findings import Problem
from .change import NetworkChange
from .triage import differs


def filtered_own_traffic(change: NetworkChange) -> Iterator[Problem]:
    for old in change.base.devices:
        new = change.element_after(old)
        if not isinstance(new, Device) or new.kind in ("computer", "server"):
            continue
        if _blocks_more(old, new):
            message = (
                f"the firewall of {change.name(new)} may block more of what the device sends "
                "itself, such as DNS, NTP and logs; what it sends from addresses other than "
                "its loopbacks is not analysed"
            )
            yield Problem(new, ("spec", "firewall"), message, "own traffic", [new])


def _blocks_more(old: Device, new: Device) -> bool:
    """By its default, by a new rule that blocks, or by losing an exception to either."""
    if _blocks_by_default(new) and not _blocks_by_default(old):
        return True
    blocking = _output_rules(new, "drop", "reject")
    if _has_other(blocking, _output_rules(old, "drop", "reject")):
        return True
    lost = _has_other(_output_rules(old, "accept"), _output_rules(new, "accept"))
    return lost and (bool(blocking) or _blocks_by_default(new))


def _blocks_by_default(device: Device) -> bool:
    firewall = device.spec.firewall
    return firewall is not None and firewall.default_output != "accept"


def _output_rules(device: Device, *actions: str) -> list[FilterRule]:
    rules = device.spec.firewall.rules if device.spec.firewall else ()
    return [rule for rule in rules if rule.hooks == ("output",) and rule.action in actions]


def _has_other(rules: list[FilterRule], known: list[FilterRule]) -> bool:
    return any(all(differs(rule, each) for each in known) for rule in rules)
