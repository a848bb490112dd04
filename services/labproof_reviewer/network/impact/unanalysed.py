"""LP011: what a change does that can affect traffic, and that nothing has analysed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from labproof_network.forwarding.coverage import NO_EFFECT, NOT_ANALYSED
from labproof_network.forwarding.dataplane.fields import is_beyond_flows
from labproof_network.inventory import Device, Element, VlanConfig
from labproof_network.inventory.schema.access_lists import AccessEntry
from labproof_network.inventory.schema.devices import Configuration
from labproof_network.inventory.schema.reading import KeyPath, Record, plain
from labproof_network.inventory.schema.routing import PolicyRule
from labproof_network.sources.labels import CHANGED

from ..findings import Problem
from .authenticated import new_peerings_with_passwords
from .change import NetworkChange
from .control_packets import dropped_control_packets
from .exits import new_exits
from .imported import beside_other_routing, uncabled_ports
from .own_traffic import filtered_own_traffic
from .redistribution import doubtful_redistribution
from .tunnel_mtu import overfull_tunnels
from .uncertain_routing import uncertain_routing
from .unsupported import beside_unsupported
from .wording import listed

_NAMED = 4
_LINE_WIDTH = 160


class _Edit(NamedTuple):
    """`what` is the same for edits that share a finding, and `where` tells them apart."""

    what: str
    where: str
    element: Element
    path: KeyPath


def unanalysed_edits(change: NetworkChange) -> Iterator[Problem]:
    alike = defaultdict(list)
    for name, old in change.base.elements.items():
        new = change.head.elements.get(change.renames.get(name, name))
        if new and new.spec is not old.spec and new.spec != old.spec:
            for edit in _edits(change, old, new):
                alike[edit.what].append(edit)
    for what, edits in alike.items():
        places = list(dict.fromkeys(edit.where for edit in edits))
        message = (
            f"changing {what} of {listed(places[:_NAMED], len(places))} can affect traffic, "
            "and is not analysed"
        )
        yield Problem(edits[0].element, edits[0].path, message, what, [e.element for e in edits])
    yield from _lines_not_understood(change)
    yield from beside_unsupported(change)
    yield from beside_other_routing(change)
    yield from uncabled_ports(change)
    yield from new_peerings_with_passwords(change)
    yield from filtered_own_traffic(change)
    yield from dropped_control_packets(change)
    yield from new_exits(change)
    yield from doubtful_redistribution(change)
    yield from uncertain_routing(change)
    yield from overfull_tunnels(change)


def _edits(change: NetworkChange, old: Element, new: Element) -> Iterator[_Edit]:
    name = change.name(new)
    for key, path, part in _differences(old.spec, new.spec, ("spec",), ""):
        yield _Edit(f"'{key}'", f"{name}:{part}" if part else name, new, path)
    if isinstance(old, Device) and isinstance(new, Device):
        if _edits_only_frr_conf(old, new):
            yield _Edit("only 'frr_conf'", name, new, ("spec", "configuration"))
        was, now = _rules_beyond_flows(old), _rules_beyond_flows(new)
        for rule, path in (was | now).items():
            if (rule in was) != (rule in now):
                yield _Edit(rule[0], name, new, path if rule in now else path[:2])


def _edits_only_frr_conf(old: Device, new: Device) -> bool:
    """An importer derives the other fields from that text, but nothing does so for YAML."""
    return (
        new.file.lower().endswith((".yaml", ".yml"))
        and _frr_commands(old) != _frr_commands(new)
        and _lines(old) == _lines(new)
        and plain(old.spec) | {"configuration": None} == plain(new.spec) | {"configuration": None}
    )


def _frr_commands(device: Device) -> list[list[str]]:
    text = device.spec.configuration and device.spec.configuration.frr_conf
    lines = (line.split() for line in (text or "").splitlines())
    return [words for words in lines if words and not words[0].startswith(("!", "#", "hostname"))]


def _differences(
    old: Any, new: Any, path: KeyPath, part: str
) -> Iterator[tuple[str, KeyPath, str]]:
    """The unanalysed fields that differ, each with the name of its interface or VRF."""
    if old == new or isinstance(new, Configuration):
        return
    if isinstance(old, tuple) and isinstance(new, tuple):
        earlier = {_key(each): each for each in old}
        for index, each in enumerate(new):
            if (key := _key(each)) and key in earlier:
                yield from _differences(earlier[key], each, (*path, index), part or str(key))
    elif isinstance(new, Record) and type(old) is type(new):
        for name, key in zip(new.__struct_fields__, new.__struct_encode_fields__, strict=True):
            was, now, field = getattr(old, name), getattr(new, name), (type(new), name)
            is_record = isinstance(was, Record) or isinstance(now, Record)
            if was == now or field in NO_EFFECT:
                continue
            if field not in NOT_ANALYSED or is_record:
                yield from _differences(was, now, (*path, key), part)
            elif not _is_harmless(old, new, name):
                yield key, (*path, key), part


def _key(entry: Any) -> Any:
    return (
        getattr(entry, "name", None) or getattr(entry, "ssid", None) or getattr(entry, "ip", None)
    )


def _is_harmless(old: Any, new: Any, name: str) -> bool:
    """A faster link, or a default that follows from a field that is analysed."""
    if name == "speed":
        return old.speed is None or new.speed is None or new.speed > old.speed
    if name == "mode":
        return old.mode is None or new.mode is None
    if name == "acceptable_frames":
        return all(each.acceptable_frames == _default_frames(each) for each in (old, new))
    return False


def _default_frames(config: VlanConfig) -> str | None:
    stated = config.mode, config.access_vlan, config.trunk_vlans, config.native_vlan
    return VlanConfig(*stated).acceptable_frames


def _rules_beyond_flows(device: Device) -> dict[tuple[Any, ...], KeyPath]:
    found: dict[tuple[Any, ...], KeyPath] = {}
    for index, rule in enumerate(device.spec.routing_policy):
        if is_beyond_flows(rule):
            what = "a policy rule on DSCP or the outgoing interface"
            found[what, *_effect(rule)] = ("spec", "routing_policy", index)
    for number, access_list in enumerate(device.spec.access_lists):
        for index, entry in enumerate(access_list.entries):
            if is_beyond_flows(entry):
                what = f"an entry for {entry.protocol} in access list '{access_list.name}'"
                found[what, *_effect(entry)] = ("spec", "access_lists", number, "entries", index)
    return found


def _effect(rule: PolicyRule | AccessEntry) -> list[Any]:
    return [getattr(rule, n) for n in rule.__struct_fields__ if (type(rule), n) not in NO_EFFECT]


def _lines_not_understood(change: NetworkChange) -> Iterator[Problem]:
    """The same lines changed on many devices are one finding."""
    earlier = {
        change.element_after(device): lines
        for device in change.base.devices
        if (lines := _lines(device))
    }
    alike = defaultdict(list)
    for device in change.head.devices:
        was, now = earlier.get(device, ()), _lines(device)
        if was != now:
            kept = set(was) & {line.removesuffix(CHANGED) for line in now}
            alike[tuple(line for line in (*now, *was) if line not in kept)].append(device)
    for lines, devices in alike.items():
        quoted = [f"'{_shortened(line)}'" for line in lines[:_NAMED]]
        which = listed(quoted, len(lines)) if lines else "their order or number"
        message = (
            f"the change edits configuration lines of {change.names(devices)} that were not "
            f"understood, and so are not analysed: {which}"
        )
        path: KeyPath = ("spec", "configuration", "not_understood")
        if lines and lines[0] in _lines(devices[0]):
            path = (*path, _lines(devices[0]).index(lines[0]))
        yield Problem(devices[0], path, message, "\n".join(lines), devices)


def _shortened(line: str) -> str:
    """Its sections come first, so what tells it from another line is usually at its end."""
    return line if len(line) <= _LINE_WIDTH else f"{line[:27]}...{line[30 - _LINE_WIDTH :]}"


def _lines(device: Device) -> tuple[str, ...]:
    return device.spec.configuration.not_understood if device.spec.configuration else ()
