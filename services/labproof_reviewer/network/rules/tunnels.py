"""Tunnels."""

from collections.abc import Iterator

from labproof_network.graphs import loops
from labproof_network.inventory import Adapter, Device, Inventory, Node, Tunnel

from ..findings import Problem, rule
from .grouping import clashes, grouped
from .problems import by_name, dangling, on_end, on_port
from .wording import chain, names, unfit

_OVER = ("spec", "over")


def _underlays(inventory: Inventory) -> dict[Tunnel, Tunnel]:
    named = ((tunnel, tunnel.spec.over) for tunnel in inventory.tunnels)
    found = ((t, inventory.resolve(name, t.namespace)) for t, name in named if name)
    return {tunnel: underlay for tunnel, underlay in found if isinstance(underlay, Tunnel)}


def _terminators(inventory: Inventory, tunnel: Tunnel) -> list[Node]:
    ends = inventory.tunnel_ends[tunnel]
    return list(dict.fromkeys(end.owner for end in ends if isinstance(end.owner, Device | Adapter)))


@rule("E016", "NV-T002", title="unknown tunnel endpoint")
def dangling_tunnel(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel ends on an element or interface that cannot be found.

    The overlay is missing from every drawing and every reachability answer.
    """
    for tunnel, ends in inventory.tunnel_ends.items():
        yield from dangling(inventory, tunnel, ends)


@rule("E017", "NV-T003", title="tunnel on an ordinary interface")
def endpoint_not_a_tunnel(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel ends on an interface that is not of `type: tunnel`.

    Name the virtual interface, such as wg0. Its `parent` can name the physical port.
    """
    for tunnel, ends in inventory.tunnel_ends.items():
        for end in ends:
            if (
                end.port
                and end.port.interface.type != "tunnel"
                and end.port.owner.kind != "patchpanel"
            ):
                message = f"{tunnel} ends on {end.port}, whose type is {end.port.interface.type}"
                yield on_end(tunnel, end, f"{message}, not tunnel")


@rule("E018", "NV-T004", title="unknown underlay")
def unknown_underlay(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel's `over` names no tunnel.

    Its traffic may not be as protected as the document suggests.
    """
    for tunnel in inventory.tunnels:
        if name := tunnel.spec.over:
            found = inventory.resolve(name, tunnel.namespace)
            why = unfit(inventory, name, tunnel.namespace, "tunnel")
            if why and not isinstance(found, Tunnel):
                others = [] if found else inventory.names.candidates(name)
                yield Problem(
                    tunnel, _OVER, f"{tunnel} runs over '{name}', but {why}", others=others
                )


@rule("E019", "NV-T005", title="tunnels nested in a loop")
def encapsulation_loop(inventory: Inventory) -> Iterator[Problem]:
    """Following `over` leads back to the same tunnel.

    None of the tunnels in the loop reaches a real network.
    """
    for first, *others in loops({t: [under] for t, under in _underlays(inventory).items()}):
        order = chain(tunnel.name for tunnel in (first, *others))
        yield Problem(
            first, _OVER, f"tunnels run over each other in a loop: {order}", others=others
        )


@rule("W125", "NV-T006", title="overlay goes beyond its underlay", echo="when-named")
def beyond_underlay(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel ends on an element that the tunnel beneath it does not reach.

    Traffic to that end has no path, or an unprotected one.
    """
    for tunnel, underlay in _underlays(inventory).items():
        reached = set(_terminators(inventory, underlay))
        stranded = [node for node in _terminators(inventory, tunnel) if node not in reached]
        if reached and stranded:
            message = f"{tunnel} runs over {underlay}, which does not reach {names(stranded)}"
            yield Problem(tunnel, _OVER, message, others=[underlay, *stranded])


@rule("W126", "NV-T011", title="tunnel MTU too large for its underlay")
def mtu_does_not_fit(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel's MTU and its headers exceed the MTU of the tunnel beneath it.

    Full-size packets are fragmented or dropped. Headers are counted at their IPv4 worst case.
    """
    for tunnel, underlay in _underlays(inventory).items():
        mtu, outer = tunnel.spec.mtu, underlay.spec.mtu
        overhead = tunnel.spec.encapsulation.overhead
        if mtu and outer and mtu > outer - overhead:
            message = f"{tunnel} has MTU {mtu}, but {underlay} (MTU {outer}) leaves it only"
            yield Problem(
                tunnel, ("spec", "mtu"), f"{message} {outer - overhead}", others=[underlay]
            )


@rule("W127", "NV-T012", title="unencrypted tunnel")
def cleartext_tunnel(inventory: Inventory) -> Iterator[Problem]:
    """Neither a tunnel nor any tunnel beneath it encrypts.

    GRE, VXLAN, Geneve, L2TP and PPTP protect nothing. If something else does, say
    `encrypted: true`.
    """
    underlays = _underlays(inventory)
    overlays = grouped(underlays, underlays.__getitem__)
    pending = [t for t in inventory.tunnels if t.spec.encrypted or _over_rejected(inventory, t)]
    protected = set(pending)
    while pending:
        above = [tunnel for tunnel in overlays.get(pending.pop(), ()) if tunnel not in protected]
        protected.update(above)
        pending += above
    for tunnel in inventory.tunnels:
        if tunnel not in protected:
            message = (
                f"{tunnel} ({tunnel.spec.type}) is not encrypted, and runs over no tunnel that is"
            )
            yield Problem(tunnel, ("spec", "type"), message)


def _over_rejected(inventory: Inventory, tunnel: Tunnel) -> bool:
    return bool(
        tunnel.spec.over and inventory.names.is_rejected(tunnel.spec.over, tunnel.namespace)
    )


@rule("W128", "NV-T013", title="tunnel interface without a tunnel", echo="when-named")
def unused_tunnel_interface(inventory: Inventory) -> Iterator[Problem]:
    """No tunnel ends on an enabled interface of `type: tunnel`.

    The tunnel is not written down, or the interface outlived it.
    """
    used = {end.port for ends in inventory.tunnel_ends.values() for end in ends}
    for port in inventory.ports:
        if port.interface.type == "tunnel" and port.interface.enabled and port not in used:
            yield on_port(port, f"no tunnel ends on the tunnel interface {port}")


@rule("W129", "NV-T014", title="VNI used twice on one element")
def shared_vni(inventory: Inventory) -> Iterator[Problem]:
    """Two tunnels that end on one element have the same VNI.

    They will be bridged together. If that is meant, write one tunnel with several endpoints.
    """
    numbered = (tunnel for tunnel in inventory.tunnels if tunnel.spec.vni is not None)
    uses = ((node, tunnel) for tunnel in numbered for node in _terminators(inventory, tunnel))
    found = clashes(uses, lambda use: (use[0], use[1].spec.vni))
    sharers = ((by_name(tunnel for _, tunnel in same), node) for (node, _), same in found)
    for (first, *others), where in grouped(sharers, lambda sharer: tuple(sharer[0])).items():
        nodes = [node for _, node in where]
        message = f"{names([first, *others])} all use VNI {first.spec.vni} on {names(nodes)}"
        yield Problem(
            first, ("spec", "vni"), f"{message}, which joins them", others=[*others, *nodes]
        )


@rule("I003", "NV-T015", title="tunnel on an unusual port")
def unusual_port(inventory: Inventory) -> Iterator[Problem]:
    """A tunnel does not use the registered port of its type.

    Firewalls on the way need to know.
    """
    for tunnel in inventory.tunnels:
        spec = tunnel.spec
        if spec.port != spec.encapsulation.port:
            message = (
                f"{tunnel} uses port {spec.port}, where {spec.type} has {spec.encapsulation.port}"
            )
            yield Problem(tunnel, ("spec", "port"), message)
