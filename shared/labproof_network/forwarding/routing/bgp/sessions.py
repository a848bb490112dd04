"""Whether a BGP session comes up, and if not, why."""

from labproof_network.inventory import Node, Port
from labproof_network.inventory.schema.addresses import IPAddress

from ..links import LinkState
from ..process import Probe, RoutingState
from ..undeclared import ip_config
from ..walk import endings, hop_count, source_for
from .neighbors import Session, named_ports

_BGP_PORT = 179
_ANY_TTL = 255


def problem_of(session: Session, state: RoutingState) -> str | None:
    peer, name = session.peer, session.device.name
    if session.neighbor.shutdown:
        return f"{name} has shut its neighbour {session.neighbor} down"
    if peer is None:
        return _unpaired(session, state)
    if problem := _disagreement(session, peer) or _disagreement(peer, session):
        return problem
    between = f"{name} and {peer.device.name}"
    if session.families.keys().isdisjoint(peer.families):
        return f"{between} have no address family in common"
    if session.is_internal and session.speaker.router_id == peer.speaker.router_id:
        return f"{between} have the same router id"
    if session.neighbor.passive and peer.neighbor.passive:
        return f"{between} are both passive"
    if session.is_direct and not _is_linked(session, peer, state.links):
        return f"the link between {between} is down"
    if not (_opens(session, peer, state) or _opens(peer, session, state)):
        return f"{between} cannot open TCP {_BGP_PORT} to each other"
    return _too_far(session, state) or _too_far(peer, state)


def _disagreement(near: Session, far: Session) -> str | None:
    if far.neighbor.shutdown:
        return f"{far.device.name} has shut its neighbour {far.neighbor} down"
    if near.neighbor.accepts(near.asn, far.asn):
        return None
    stated = near.neighbor.remote_asn
    expected = f"AS {stated}" if isinstance(stated, int) else f"an {stated} neighbour"
    return f"{near.device.name} expects {expected}, but {far.device.name} is in AS {far.asn}"


def _unpaired(session: Session, state: RoutingState) -> str | None:
    """A neighbour that the inventory does not declare is taken to agree, if it can be reached."""
    links, port, address = state.links, session.port, session.neighbor.address
    name = session.device.name
    if holders := named_ports(session, links):
        owner = holders[0].owner
        declared = getattr(owner.spec, "routing_instances", ())
        if not any(each.routing.bgp for each in declared):
            return f"{owner.name}, which has {address}, does not run BGP"
        return f"{owner.name} does not name {name} as a neighbour"
    if port and not links.is_up(port, address.version if address else 6):
        return f"{port.label} is down"
    if address is None:
        is_uncabled = port is not None and not links.domains(port)
        return None if is_uncabled else f"no neighbour on {name}:{session.neighbor} names it back"
    instance = session.speaker.scope.instance(address.version)
    if port and links.answer(port, address).kind != "outside":
        return f"no device has {address}"
    if not port and {end.how for end in endings(state, instance, address)} != {"outside"}:
        return f"{name} cannot reach {address}, and no device has it"
    if not _opens_with_outside(session, address, state):
        return f"{name} and {address} cannot open TCP {_BGP_PORT} to each other"
    return None


def _opens_with_outside(session: Session, address: IPAddress, state: RoutingState) -> bool:
    """Either end may open the connection, but a passive one waits for its neighbour."""
    if address.is_link_local or (session.port and not _may_filter(session.device)):
        return True
    instance = session.speaker.scope.instance(address.version)
    own = _stated_source(session, address.version) or source_for(state, instance, address)
    if own is None:
        return True
    outward = Probe(instance, own, address, "tcp", _BGP_PORT)
    if not session.neighbor.passive and state.works(outward):
        return True
    ports = [session.port] if session.port else [e.port for e in endings(state, instance, address)]
    inward = outward._replace(source=address, destination=own)
    return any(state.works(inward._replace(ingress=port)) for port in ports if port)


def _is_linked(near: Session, far: Session, links: LinkState) -> bool:
    assert near.port and far.port
    family = near.neighbor.address.version if near.neighbor.address else 6
    return links.is_up(near.port, family) and links.hears(near.port, far.port, family)


def _opens(near: Session, far: Session, state: RoutingState) -> bool:
    """An end that states no source address uses the one that its peer expects, or its route's."""
    if near.neighbor.passive:
        return False
    source, destination = far.neighbor.address, near.neighbor.address
    if not (source and destination) or destination.is_link_local:
        return near.is_direct
    instance = near.speaker.scope.instance(destination.version)
    own = _stated_source(near, destination.version)
    if own is None and near.speaker.bgp.source_from_route:
        own = source_for(state, instance, destination)
    if own not in (None, source):
        return False
    is_filtered = _may_filter(near.device) or _may_filter(far.device)
    if near.is_direct and not is_filtered and _is_longest(near.port, destination, state):
        return True
    return state.works(Probe(instance, source, destination, "tcp", _BGP_PORT))


def _stated_source(session: Session, family: int) -> IPAddress | None:
    port = session.device.ports.get(session.neighbor.source_interface or "")
    config = ip_config(port, family) if port else None
    if not (config and config.addresses):
        return session.neighbor.source_address
    expected = session.peer.neighbor.address if session.peer else None
    return next((a.ip for a in config.addresses if a.ip == expected), config.addresses[0].ip)


def _is_longest(port: Port | None, ip: IPAddress, state: RoutingState) -> bool:
    """Whether no route anywhere is more specific than the interface's subnet."""
    longest = state.prefixes.covering(ip)[0]
    return port is not None and any(each.network == longest for each in port.interface.addresses)


def _too_far(session: Session, state: RoutingState) -> str | None:
    limit, address = session.neighbor.ebgp_multihop, session.neighbor.address
    if limit == _ANY_TTL or session.is_internal or session.is_direct or address is None:
        return None
    instance = session.speaker.scope.instance(address.version)
    if hop_count(state, instance, address) <= limit and (limit > 1 or session.port):
        return None
    return f"{address} is further from {session.device.name} than ebgp_multihop {limit} allows"


def _may_filter(device: Node) -> bool:
    return bool(device.spec.firewall or device.spec.access_lists or device.spec.routing_policy)
