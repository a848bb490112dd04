"""The fields that a twin builds. One that is not listed here is not covered by it."""

from labproof_landscape.twin.design.draft import Draft

_IP = ("", ".enabled", ".forwarding", ".mtu", ".addresses.*", ".gateway", ".virtual_addresses")
_INTERFACE = (
    *("", ".type", ".enabled", ".mac", ".mtu", ".vrf", ".netns", ".peer", ".parent", ".members"),
    *(f".vlan{key}" for key in ("", ".mode", ".access_vlan", ".trunk_vlans", ".native_vlan")),
    *(f".ipv{n}{key}" for n in (4, 6) for key in (*_IP, ".access_list_in", ".access_list_out")),
)
_WHOLE = (
    *("forwarding", "netns", "route_tables", "routes", "routing_policy", "routing", "zones"),
    *("firewall", "access_lists", "prefix_lists", "community_lists", "as_path_lists"),
    *("route_maps", "services"),
)
FIELDS = [
    "metadata.name",
    *(f"spec.interfaces{key}" for key in _INTERFACE),
    *(f"spec.{key}.*" for key in _WHOLE),
    *("spec.vlans", "spec.vrfs", "spec.vrfs.routing.*", "spec.configuration.frr_conf"),
    *("link", "spec.endpoints"),
]
"""A path that ends in `.*` stands for itself and all that is under it."""


def tunnel_fields(draft: Draft) -> list[str]:
    """A gate names a tunnel's fields under the devices at its ends."""
    keys = ("", *(f".spec.{key}" for key in ("type", "endpoints", "over", "port", "mtu")))
    tunnels = (t for side in (draft.inventory, draft.base) if side for t in side.tunnels)
    return sorted({f"tunnel.{tunnel.name}{key}" for tunnel in tunnels for key in keys})


def note_what_is_never_built(draft: Draft) -> None:
    for device in draft.inventory.devices:
        if device.spec.configuration and device.spec.configuration.not_understood:
            reason = "the importer did not understand these lines"
            draft.left_out(device, "spec.configuration.not_understood", reason)
        if device.spec.firewall and any(r.action == "log" for r in device.spec.firewall.rules):
            draft.replaced(device, "spec.firewall.rules", "a rule that logs does nothing")
        if any(port.interface.wireless for port in device.ports.values()):
            draft.replaced(device, "spec.interfaces", "a radio link is a wire")
    for pdu in draft.inventory.pdus:
        draft.left_out(pdu, "", "each device has a power switch of its own")
    wires, segments = draft.blueprint.wires, draft.wired
    for number, wire in enumerate(wires):
        is_trunk = segments.bridges >= {wire.a.node, wire.b.node}
        if wire.enabled and is_trunk and number not in segments.forwarding:
            for name in wire.needs[:1]:
                draft.replaced(name, "", "the twin blocks this loop itself, with no spanning tree")
