"""Subnets of unlisted machines that several routers serve, so that one copy can be drained."""

from .comparison import FlowChange
from .endpoints import Endpoint
from .headers import Packet, ip_of
from .packets import SRC, PacketSet
from .ranges import merged
from .steps import Drop


def from_drained_copies(change: FlowChange) -> PacketSet:
    """Those of some stopped flows that come from a subnet whose traffic another copy has taken."""
    drop = change.drop
    if drop and drop.reason != "unrecognised":
        return change.flows.space.nothing
    subnets = (each for each in change.comparison.senders(change) if each.kind == "subnet")
    drained = (each for each in subnets if _is_taken_over(each, change, drop))
    return change.flows.where(SRC, merged(each for old in drained for each in old.addresses))


def _is_taken_over(old: Endpoint, change: FlowChange, drop: Drop | None) -> bool:
    """Either the replies to it end at another copy, or it is down and its router sends to one.

    Namesakes in two VRFs or behind two NATs do neither. A copy that only the head has is a hijack.
    """
    (before, after), successors = change.comparison.planes, change.comparison.pairing.successors
    others = (e for e in before.endpoints.subnets if e is not old and e.prefix == old.prefix)
    copies = {successors[each].instance for each in others if each in successors}
    if drop:
        return drop.instance in copies
    new = successors[old]
    port, own = new.holdings[0]
    if not (copies and new.instance) or after.routing.links.is_up(port, after.family):
        return False
    probe = Packet(own.ip, ip_of(after.family, new.addresses[0][0]), "icmp", None)
    trace = after.trace(new.instance, probe)
    return trace.arrives and all(path.end.instance in copies for path in trace.paths)
