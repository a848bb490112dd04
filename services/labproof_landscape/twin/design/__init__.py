"""Reads an inventory as a network to build. It shares no code with the reviewer's model."""

from collections import Counter
from collections.abc import Sequence
from ipaddress import ip_address

from labproof.errors import InputError
from labproof.twins import TwinReport
from labproof_landscape.twin import limits
from labproof_landscape.twin.blueprint import STAND_IN, Blueprint
from labproof_landscape.twin.design import coverage
from labproof_landscape.twin.design.draft import Draft
from labproof_landscape.twin.design.filters import Ruleset
from labproof_landscape.twin.design.frr import add_routing
from labproof_landscape.twin.design.part import keep_part
from labproof_landscape.twin.design.stacks import add_stacks
from labproof_landscape.twin.design.stand_ins import StandIns
from labproof_landscape.twin.design.static_routes import add_routing_policy, is_netns
from labproof_landscape.twin.design.tunnels import add_tunnels
from labproof_landscape.twin.design.unseen import note_unseen_edits
from labproof_landscape.twin.design.wiring import Wiring
from labproof_landscape.twin.flows import find_name
from labproof_network.inventory import Inventory
from labproof_network.inventory.schema.addresses import IPAddress


def design(
    inventory: Inventory,
    *,
    base: Inventory | None = None,
    focus: Sequence[str] = (),
    addresses: Sequence[str] = (),
) -> tuple[Blueprint, TwinReport]:
    """The arguments are those of a `TwinRequest`."""
    if inventory.errors:
        raise InputError(
            f"the inventory does not load: {inventory.errors[0]}; see labproof validate"
        )
    if not inventory.devices:
        raise InputError("the inventory has no devices to build a twin of; name it with -i")
    focus = [find_name(name, [d.name for d in inventory.devices], "device") for name in focus]
    draft, unlisted = Draft(inventory, base), list(map(_address, addresses))
    Wiring(draft, add_stacks(draft)).lay()
    add_tunnels(draft)
    stand_ins = StandIns(draft)
    stand_ins.add(unlisted)
    add_routing(draft, stand_ins.outside)
    for name, device in draft.devices.items():
        stack = draft.blueprint.stacks[name]
        if not is_netns(stack):
            stack.nftables = Ruleset(draft, stack, device).text()
        if not stack.instance:
            add_routing_policy(draft, stack, device)
    coverage.note_what_is_never_built(draft)
    note_unseen_edits(draft)
    is_partial = keep_part(draft, {*focus, *_devices_at(draft, unlisted)})
    _check_size(draft.blueprint)
    return draft.blueprint, _report(draft, is_partial)


def _address(text: str) -> IPAddress:
    try:
        return ip_address(text.replace("%", " "))
    except ValueError:
        raise InputError(f"{text!r} is not an IP address") from None


def _devices_at(draft: Draft, addresses: Sequence[IPAddress]) -> set[str]:
    """Who holds each address, or else routes its subnet."""
    stacks = draft.blueprint.stacks.values()
    found = {draft.nics[port][0].device for ip in addresses for port in draft.holders.get(ip, ())}
    for ip in set(addresses) - draft.holders.keys():
        found.update(s.device for s in stacks if s.is_router and draft.link_to(s, ip))
    return found


def _check_size(blueprint: Blueprint) -> None:
    ports = Counter(end.node for wire in blueprint.wires for end in (wire.a, wire.b))
    sizes = {
        "routers": (sum(bool(s.daemons) for s in blueprint.stacks.values()), limits.MAX_ROUTERS),
        "network namespaces": (len(blueprint.stacks) - 1, limits.MAX_STACKS),
        "links": (len(blueprint.wires), limits.MAX_WIRES),
        "ports in one VLAN of a switch": (max(ports.values(), default=0), limits.MAX_BRIDGE_PORTS),
    }
    for what, (count, most) in sizes.items():
        if count > most:
            raise InputError(
                f"the twin would have {count:,} {what}, and the limit is {most:,}; "
                "build the part around fewer devices (twin up --focus DEVICE)"
            )


def _report(draft: Draft, is_partial: bool) -> TwinReport:
    blueprint = draft.blueprint
    built = [stack for stack in blueprint.stacks.values() if stack.kind != STAND_IN]
    return TwinReport(
        devices=[stack.name for stack in built if not stack.instance],
        routers=len({stack.device for stack in built if stack.is_router}),
        links=sorted(blueprint.cables.keys() & {n for wire in blueprint.wires for n in wire.needs}),
        fields=[*coverage.FIELDS, *coverage.tunnel_fields(draft)],
        notes=draft.notes,
        is_partial=is_partial,
    )
