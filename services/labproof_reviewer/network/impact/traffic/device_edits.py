"""What a change did to one device's interfaces, routes, protocols and rules, in words."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from labproof_network.forwarding.dataplane.rule_edits import Listed, edited_rules
from labproof_network.forwarding.routing import Origin
from labproof_network.inventory import Device, Port
from labproof_network.inventory.schema.addresses import FAMILIES
from labproof_network.inventory.schema.firewall import FilterRule, Firewall
from labproof_network.inventory.schema.protocols import Bgp, Ospf
from labproof_network.inventory.schema.route_maps import ROUTE_POLICY_KEYS
from labproof_network.inventory.schema.routing import Route

from ...trace_wording import nat_name, rule_name
from ..change import NetworkChange
from ..edits import Path
from ..triage import differs
from ..wording import listed
from .suspects import Suspect, Suspects, Topic

T = TypeVar("T")

_NO_FIREWALL = Firewall()


def of_device(change: NetworkChange, old: Device, new: Device) -> list[Suspect]:
    found, was, now = Suspects(change, new), old.spec, new.spec
    if was.forwarding != now.forwarding:
        found.add("link", "changing the forwarding of {}", "forwarding")
    for port in old.ports.values():
        if (successor := change.port_after(port)) is None:
            removal = found.add("link", f"removing interface {port.name} from {{}}", "interfaces")
            removal.ports = ((new.name, port.name),)
        elif differs(port.interface, successor.interface):
            _of_interface(found, port, successor)
    for port in (each for each in new.ports.values() if each.name not in old.ports):
        found.add("link", "adding {}", port=port)
    _of_list(found, "route", old, ("routes",), _route_name)
    _of_list(found, "policy", old, ("routing_policy",), lambda r, _: f"policy rule {r.priority}")
    _of_nat(found, old)
    _of_protocols(found, old)
    _of_filters(found, old)
    return found.found


def _of_interface(found: Suspects, old: Port, new: Port) -> None:
    was, now, count = old.interface, new.interface, len(found.found)
    if was.enabled != now.enabled:
        found.add("link", "enabling {}" if now.enabled else "shutting {}", "enabled", port=new)
    if was.vrf != now.vrf:
        where = f"VRF {now.vrf}" if now.vrf else "the global table"
        found.add("link", f"moving {{}} to {where}", "vrf", port=new)
    if differs(was.vlan, now.vlan):
        found.add("link", "changing the VLANs of {}", *["vlan"] * bool(now.vlan), port=new)
    if was.mtu != now.mtu:
        found.add("mtu", _mtu("MTU", now.mtu), "mtu", port=new)
    for family in FAMILIES:
        _of_family(found, old, new, family)
    if len(found.found) == count and old.owner.spec.forwarding == new.owner.spec.forwarding:
        found.add("link", "changing {}", port=new)


def _of_family(found: Suspects, old: Port, new: Port, family: str) -> None:
    was, now = old.interface, new.interface
    a, b = getattr(was, family), getattr(now, family)
    if (a.addresses if a else ()) != (b.addresses if b else ()):
        found.add("link", "changing the addresses of {}", family, port=new)
    if not (a and b):
        return
    if a.mtu != b.mtu and was.mtu == now.mtu:
        found.add("mtu", _mtu(f"{family} MTU", b.mtu), family, "mtu", port=new)
    if a.gateway != b.gateway:
        wording = f"changing the gateway of {{}} to {b.gateway}"
        wording = wording if b.gateway else "removing the gateway of {}"
        edit = found.add("route", wording, family, "gateway", port=new)
        edit.origins = tuple(Origin(p.owner, (*p.path, family, "gateway")) for p in (old, new))
    for key in ("access_list_in", "access_list_out"):
        if getattr(a, key) != (name := getattr(b, key)):
            wording = f"putting access list {name} on {{}}"
            wording = wording if name else f"taking access list {getattr(a, key)} off {{}}"
            found.add("filter", wording, family, key, port=new)


def _mtu(what: str, mtu: int | None) -> str:
    return f"setting the {what} of {{}} to {mtu}" if mtu else f"removing the {what} of {{}}"


def _route_name(route: Route, _: int) -> str:
    table = f" in {route.vrf or route.table}" if route.vrf or route.table else ""
    return f"the {'blackhole' if route.blackhole else 'route'} for {route.prefix}{table}"


def _of_list(
    found: Suspects, topic: Topic, old: Device, path: Path, name: Callable[[Any, int], str]
) -> None:
    sides = [_numbered(device, path) for device in (old, found.device)]
    for label, (was, now) in _paired(sides, lambda each: name(each[0], each[1])):
        entries = [tuple(entry for entry, _ in side) for side in (was, now)]
        if differs(*entries):
            wording = _verb(label, bool(was), bool(now))
            edit = found.add(topic, wording, *path, *([now[0][1]] if now else []))
            edit.origins = tuple(
                Origin(device, ("spec", *path, index))
                for device, side in ((old, was), (found.device, now))
                for _, index in side
            )
    is_reordered = sides[0] != sides[1] and not any(each.topic == topic for each in found.found)
    if topic == "nat" and is_reordered:
        found.add(topic, "reordering the NAT rules of {}", *path)


def _of_nat(found: Suspects, old: Device) -> None:
    """The translations of a firewall that came or went whole are one edit."""
    was, now = old.spec.firewall, found.device.spec.firewall
    if was and now:
        _of_list(found, "nat", old, ("firewall", "nat"), nat_name)
    elif (firewall := was or now) and firewall.nat:
        wording = _verb("the firewall", bool(was), bool(now))
        edit = found.add("nat", wording, *["firewall"] * bool(now))
        owner, numbers = old if was else found.device, range(len(firewall.nat))
        edit.origins = tuple(Origin(owner, ("spec", "firewall", "nat", n)) for n in numbers)


def _numbered(device: Device, path: Path) -> list[tuple[Any, int]]:
    value: Any = device.spec
    for key in path:
        value = getattr(value, str(key), ())
    return [(entry, index) for index, entry in enumerate(value)]


def _paired(
    sides: Sequence[Sequence[T]], label: Callable[[T], str]
) -> Iterator[tuple[str, tuple[list[T], list[T]]]]:
    pairs: defaultdict[str, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate(sides):
        for entry in entries:
            pairs[label(entry)][side].append(entry)
    yield from pairs.items()


def _verb(label: str, was: bool, now: bool) -> str:
    if was and now:
        return f"changing {label} on {{}}"
    return f"adding {label} to {{}}" if now else f"removing {label} from {{}}"


def _of_protocols(found: Suspects, old: Device) -> None:
    sides = [device.spec.routing_instances for device in (old, found.device)]
    for _, (was, now) in _paired(sides, lambda instance: instance.vrf or ""):
        path = now[0].path if now else ()
        for key in ("ospf", "ospf6", "bgp"):
            a, b = (getattr(side[0].routing, key) if side else None for side in (was, now))
            if isinstance(a, Bgp) and isinstance(b, Bgp) and differs(a, b):
                _of_bgp(found, a, b, (*path, key))
            elif isinstance(a, Ospf) and isinstance(b, Ospf) and differs(a, b):
                found.add("protocol", _of_ospf(a, b), *path, key)
            elif differs(a, b):
                found.add("protocol", _verb(key.upper(), bool(a), bool(b)), *path)
    for key in ROUTE_POLICY_KEYS:
        lists = [getattr(device.spec, key) for device in (old, found.device)]
        for name, (a, b) in _paired(lists, lambda each: each.name):
            if differs(tuple(a), tuple(b)):
                label = f"{key.replace('_', ' ').removesuffix('s')} {name}"
                found.add("protocol", _verb(label, bool(a), bool(b)), key)


def _of_ospf(was: Ospf, now: Ospf) -> str:
    if was.area != now.area:
        return f"moving {{}} to OSPF area {now.area}"
    kept = {each.name for each in now.interfaces}
    gone = [each.name for each in was.interfaces if each.name not in kept]
    if gone:
        return f"taking {listed(gone)} out of OSPF on {{}}"
    known = {each.name: each for each in was.interfaces}
    if edited := [e.name for e in now.interfaces if differs(known.get(e.name), e)]:
        return f"changing OSPF on {listed(edited)} of {{}}"
    keys = [key for key in Ospf.__struct_fields__ if differs(getattr(was, key), getattr(now, key))]
    return f"changing the OSPF {listed(keys)} of {{}}"


def _of_bgp(found: Suspects, was: Bgp, now: Bgp, path: Path) -> None:
    if was.asn != now.asn:
        found.add("protocol", f"moving {{}} from AS {was.asn} to AS {now.asn}", *path, "asn")
    for name, (a, b) in _paired([was.neighbors, now.neighbors], str):
        if differs(tuple(a), tuple(b)):
            verb = "changing" if a and b else "adding" if b else "removing"
            edit = found.add("protocol", f"{verb} BGP neighbour{{s}} {{}}", *path, "neighbors")
            edit.edit = edit.edit._replace(subject=f"{name} of {edit.edit.subject}")
            edit.peers = tuple(each.address for each in (*a, *b) if each.address)
    others = (key for key in Bgp.__struct_fields__ if key not in ("asn", "neighbors"))
    if keys := [key for key in others if differs(getattr(was, key), getattr(now, key))]:
        found.add("protocol", f"changing the BGP {listed(keys)} of {{}}", *path, keys[0])


def _of_filters(found: Suspects, old: Device) -> None:
    new = found.device
    was, now = old.spec.firewall, new.spec.firewall
    if differs(old.spec.zones, new.spec.zones):
        found.add("filter", "changing the zones of {}", "zones")
    if (was is None) != (now is None):
        found.add("filter", _verb("the firewall", bool(was), bool(now)), *["firewall"] * bool(now))
        return
    for key in ("default_input", "default_forward", "default_output"):
        if getattr(was or _NO_FIREWALL, key) != (action := getattr(now or _NO_FIREWALL, key)):
            found.add("filter", f"setting {key} of {{}} to {action}", "firewall", key)
    # A list that came or went whole matters by the interface that it was put on or taken off.
    shared = {a.name for a in old.spec.access_lists} & {a.name for a in new.spec.access_lists}
    went, came = (
        [each for each in side if _list_name(each) in (None, *shared)]
        for side in edited_rules(old, new)
    )
    # A rule that came with the meaning of one that went was moved, whatever it is now called.
    names: dict[Hashable, str] = {each.meaning: _entry_name(each) for each in went}
    for label, (a, b) in _paired([went, came], lambda e: names.get(e.meaning) or _entry_name(e)):
        wording = _verb(label, bool(a), bool(b))
        path = b[0].origin.path[1:] if b else a[0].origin.path[1:2]
        if a and b and a[0].meaning == b[0].meaning:
            wording, path = _moved(was, now) or (f"moving {label} on {{}}", path)
        found.add("filter", wording, *path).rules = (*a, *b)


def _moved(was: Firewall | None, now: Firewall | None) -> tuple[str, Path] | None:
    """Of two rules that swap places, the one that was given a new priority."""
    if not (was and now):
        return None
    old, new = ({rule.priority: rule for rule in side.rules} for side in (was, now))
    gone, come = old.keys() - new.keys(), new.keys() - old.keys()
    if not len(gone) == len(come) == 1:
        return None
    rule = new[come.pop()]
    wording = f"moving {rule_name(old[gone.pop()])} of {{}} to priority {rule.priority}"
    return wording, ("firewall", "rules", now.rules.index(rule))


def _entry_name(entry: Listed) -> str:
    rule, (_, path) = entry
    if isinstance(rule, FilterRule):
        return rule_name(rule)
    return f"entry {rule.seq or int(path[-1]) + 1} of access list {_list_name(entry)}"


def _list_name(entry: Listed) -> str | None:
    device, path = entry.origin
    return None if isinstance(entry.rule, FilterRule) else device.spec.access_lists[path[2]].name
