"""Compares an inventory with what was observed. What was not seen neither matches nor drifts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from labproof_network.inventory import Device, Inventory
from labproof_network.inventory.documents import read_spec
from labproof_network.inventory.schema.devices import DeviceSpec
from labproof_network.inventory.schema.formats import LABPROOF
from labproof_network.inventory.schema.interfaces import Interface, VlanConfig

from ..drafts import bare
from .cabling import End, seen_cables
from .captures import NOT_INSTALLED, Aspect, Observation
from .facts import PRESENT, Fact, forwarding_facts, port_facts, route_facts, routing_facts

ABSENT = "absent"
_DEFAULT_VLAN = VlanConfig(mode="access")
_NEVER_READ = ("firewall", "routing_policy", "netns", "services")
_SECTIONS: dict[str, Aspect] = {
    "access_lists": "filters",
    **dict.fromkeys(("prefix_lists", "community_lists", "as_path_lists", "route_maps"), "routing"),
    "routing_instances": "routing",
}


class Check(NamedTuple):
    """`observed` is None for what could not be seen, and `reason` says why."""

    device: str
    subject: str
    declared: str
    observed: str | None = None
    reason: str = ""

    @property
    def state(self) -> Literal["matches", "drift", "not observed"]:
        if self.observed is None:
            return "not observed"
        return "matches" if self.observed == self.declared else "drift"


def compare(inventory: Inventory, observations: Sequence[Observation]) -> list[Check]:
    by_name = {seen.capture.device: seen for seen in observations}
    qualified = {element: name for name, element in inventory.elements.items()}
    short = Counter(device.name for device in inventory.devices)
    checks, lab_names = [], dict[object, str]()
    for device in inventory.devices:
        name = qualified[device]
        seen = by_name.pop(name, None)
        if seen is None and short[device.name] == 1:
            seen = by_name.pop(device.name, None)
        if seen is None or seen.draft is None:
            reason = seen.unseen["interfaces"] if seen else "no device of this name was read"
            checks.append(Check(name, "device", PRESENT, reason=reason))
        else:
            lab_names[device] = seen.capture.device
            checks += _DeviceComparison(name, device, seen).checks()
    for name, seen in by_name.items():
        observed = PRESENT if seen.draft else None
        checks.append(Check(name, "device", ABSENT, observed, seen.unseen.get("interfaces", "")))
    checks += _cables(inventory, observations, lab_names)
    for tunnel in inventory.tunnels:
        checks.append(Check("links", f"tunnel {tunnel.name}", PRESENT, reason="this is not read"))
    return sorted(checks, key=lambda check: (check.device, check.subject))


class _DeviceComparison:
    def __init__(self, name: str, device: Device, seen: Observation) -> None:
        assert seen.draft
        self._name, self._seen, self._declared = name, seen, device.spec
        self._actual: DeviceSpec = read_spec(
            seen.draft.kind, seen.draft.name, bare(seen.draft.spec), LABPROOF
        )
        self._is_linux = seen.capture.platform == "linux"

    def checks(self) -> Iterator[Check]:
        declared, actual = self._declared, self._actual
        ports = {port.name: port for port in actual.interfaces}
        for port in declared.interfaces:
            yield from self._port(port, ports.pop(port.name, None))
        for port in (port for port in ports.values() if port.addresses):
            held = ", ".join(f"{each.ip}/{each.prefix_length}" for each in port.addresses)
            yield self._check("interfaces", f"interface {port.name}", ABSENT, held)
        yield from self._compare(route_facts(declared), route_facts(actual))
        yield from self._compare(routing_facts(declared), routing_facts(actual))
        yield from self._sections()
        for aspect in ("routes", "forwarding", "vlans", "routing"):
            # Else what the lab has and the inventory lacks would pass unseen.
            reason = self._seen.unseen.get(aspect)
            if reason and not (aspect == "routing" and self._runs_no_frr(reason)):
                yield Check(self._name, f"undeclared {aspect}", ABSENT, reason=reason)

    def _port(self, declared: Interface, actual: Interface | None) -> Iterator[Check]:
        virtual = {str(each.ip) for each in declared.virtual_addresses}
        facts = list(port_facts(declared, virtual))
        if actual is None:
            if declared.name != "lo" or len(facts) > 1:
                reason = "namespaces are not read" if declared.netns else self._stand_in_reason()
                yield self._check(
                    "interfaces", f"interface {declared.name}", PRESENT, ABSENT, reason
                )
            return
        if self._seen.capture.is_twin and not actual.enabled:
            state = "enabled" if declared.enabled else "disabled"
            reason = "the twin takes down both ends of a link, and their addresses"
            subject = f"{declared.name} state"
            yield self._check("interfaces", subject, state, "disabled", reason * declared.enabled)
            yield from (Check(self._name, *fact[1:], reason=reason) for fact in facts[1:])
            return
        found_facts = list(port_facts(actual, virtual))
        if declared.name in self._seen.switched:
            subject = f"{declared.name} VLANs"
            facts, found_facts = (
                [f for f in fs if f.subject != subject] for fs in (facts, found_facts)
            )
            yield from self._vlans(subject, declared, actual)
        yield from self._compare(facts, found_facts)
        for ours, theirs in forwarding_facts(declared, actual):
            yield from self._compare([ours], [theirs])
        for label, want, found in (
            ("MTU", declared.mtu, actual.mtu),
            ("MAC", declared.mac, actual.mac),
        ):
            if want:
                reason = "" if found else "the device does not show it"
                subject = f"{declared.name} {label}"
                yield self._check("interfaces", subject, str(want), str(found), reason)

    def _vlans(self, subject: str, declared: Interface, actual: Interface) -> Iterator[Check]:
        """A switch port that declares no VLAN is in the first."""
        ours, theirs = (port.vlan or _DEFAULT_VLAN for port in (declared, actual))
        native, found = (each.access_vlan or each.native_vlan for each in (ours, theirs))
        reason = self._seen.switched[declared.name]
        is_same = (native, ours.carried) == (found, theirs.carried)
        is_within = found in (native, None) and not theirs.carried - ours.carried
        if self._seen.capture.is_twin and is_within and not is_same:
            reason = reason or "the twin builds only the VLANs that are in use at both ends"
        if declared.vlan or reason or not is_same:
            observed = str(ours if is_same else theirs)
            yield self._check("vlans", subject, str(ours), observed, reason)

    def _compare(self, declared: Iterable[Fact], actual: Iterable[Fact]) -> Iterator[Check]:
        ours, theirs = ({fact[:2]: fact.value for fact in each} for each in (declared, actual))
        for key in sorted(ours.keys() | theirs.keys()):
            aspect, subject = key
            if key not in ours and aspect in self._seen.unseen:
                continue
            want, found = ours.get(key, ABSENT), theirs.get(key, ABSENT)
            if aspect == "switching" and want == found:  # Linux shows the tags of sub-interfaces.
                yield Check(self._name, subject, want, found)
            else:
                yield self._check(aspect, subject, want, found, self._doubt(key, want, found))

    def _doubt(self, key: tuple[Aspect, str], want: str, found: str) -> str:
        aspect, subject = key
        if want == found:
            return ""
        if aspect == "routes" and self._is_linux and found == ABSENT:
            if " in " in subject:
                return "only the kernel's main table is read"
            if self._declared.routing and "routing" in self._seen.unseen:
                return self._seen.unseen["routing"]
        return self._stand_in_reason() if " member " in subject or "VLANs" in subject else ""

    def _sections(self) -> Iterator[Check]:
        """Only an imported device is written as a reading writes it, and can be held to that."""
        configuration = self._declared.configuration
        is_imported = configuration and configuration.platform
        for key, aspect in _SECTIONS.items():
            want, found = getattr(self._declared, key), getattr(self._actual, key)
            subject = "other routing settings" if key == "routing_instances" else key
            if want or (found and aspect not in self._seen.unseen and key != "routing_instances"):
                is_clear = want == found or is_imported or not (want and found)
                reason = "" if is_clear else "it is written differently, and may mean the same"
                if want != found:
                    reason = self._stand_in_reason() or reason
                declared = "as declared" if want else ABSENT
                observed = declared if want == found else "different" if found else ABSENT
                yield self._check(aspect, subject, declared, observed, reason)
        for key in _NEVER_READ:
            if getattr(self._declared, key):
                yield Check(self._name, key, PRESENT, reason="this is not read")
        actual = self._actual.configuration
        lines = [set(each.not_understood if each else ()) for each in (configuration, actual)]
        if count := len(lines[0] | lines[1]):
            reason = f"{count} are not compared; `import lab` lists the device's"
            yield Check(self._name, "lines that are not understood", PRESENT, reason=reason)

    def _runs_no_frr(self, reason: str) -> bool:
        """Outside a twin, vtysh finds no daemon if the login only lacks its group, too."""
        is_stopped = self._seen.capture.is_twin and "connect to any daemons" in reason
        return is_stopped or reason.endswith(NOT_INSTALLED)

    def _stand_in_reason(self) -> str:
        return "the twin builds this in another form" if self._seen.capture.is_twin else ""

    def _check(self, aspect: Aspect, subject: str, want: str, found: str, doubt: str = "") -> Check:
        reason = self._seen.unseen.get(aspect) or doubt
        return Check(self._name, subject, want, None if reason else found, reason)


def _cables(
    inventory: Inventory, observations: Sequence[Observation], lab_names: dict[object, str]
) -> Iterator[Check]:
    """A cable is only contradicted if both of its devices were read, since LLDP can cross one."""
    cables, unplaced = seen_cables(observations)
    far_ends = {near: far for a, b in cables for near, far in ((a, b), (b, a))}
    declared, is_twin = set[End](), any(seen.capture.is_twin for seen in observations)
    for run in inventory.runs:
        a, b = sorted((lab_names.get(port.owner, ""), port.name) for port in (run.a, run.b))
        declared |= {a, b}
        subject = f"cable {' - '.join(sorted((run.a.label, run.b.label)))}"
        found = sorted({_label(end, far_ends[end]) for end in (a, b) if end in far_ends})
        if found == [_label(a, b)]:
            yield Check("links", subject, PRESENT, PRESENT)
        elif found and a[0] and not is_twin:
            yield Check("links", subject, PRESENT, " and ".join(found))
        else:
            yield Check("links", subject, PRESENT, reason="neither end was seen to reach the other")
    for a, b in cables:
        if declared.isdisjoint((a, b)):
            reason = "the twin may have added it" if is_twin else ""
            yield Check(
                "links", f"cable {_label(a, b)}", ABSENT, None if reason else PRESENT, reason
            )
    for end, reason in unplaced:
        if end not in declared:
            yield Check("links", f"neighbour of {_label(end)}", ABSENT, reason=reason)


def _label(*ends: End) -> str:
    return " - ".join(sorted(":".join(end) for end in ends))
