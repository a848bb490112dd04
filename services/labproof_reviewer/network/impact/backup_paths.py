"""The second ways that the base had and the change closed: the causes of lost redundancy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.failures import FailureAnalysis, UplinkGroup, part_for
from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.inventory import Element
from labproof_network.topology.chassis import Relay
from labproof_network.topology.links import DataLink

from .change import NetworkChange
from .edits import Edit, EditFinder
from .trunk_edits import base_links

_ROUTING_LOST = {
    "ospf": ("ending the OSPF adjacency on {}", "routing"),
    "bgp": ("ending the exchange of BGP routes on {}", "routing"),
    "static": ("taking the static routes off {}", "routes"),
    "tunnel": ("taking a tunnel's outer traffic off {}", "routes"),
    "gateway": ("giving up {} as a gateway", "interfaces"),
}


class _Break(NamedTuple):
    a: Relay | IpInterface
    b: Relay
    part: Element | None
    edits: list[Edit]


class BackupPaths:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self._breaks = list(_breaks(change))
        self.edits = [edit for each in self._breaks for edit in each.edits]
        # A switch that a VLAN only passes through has no relay for it until one is asked for.
        for end in (end for each in self._breaks for end in (each.a, each.b)):
            if isinstance(end, Relay):
                change.relay_after(end)
        change.before.refresh_failures()
        change.after.refresh_failures()

    def closed(self, old: UplinkGroup, parts: Iterable[Element]) -> list[Edit]:
        """What closed the ways round `parts`: in the network, or along one of the host's links."""
        failures = self._change.before.failures
        # A link that others hang off was never a router's way round anything.
        spurs = failures.parts_that_cut if old.weight else ()
        ways = (attachment for attachment in old.attachments if _part(attachment.link) not in spurs)
        along = {
            part: None
            for attachment in ways
            for part in (_part(attachment.link), *failures.cuts_at(attachment.relay).members())
            if part and part in self._on_link
        }
        known = old.cut_by
        found = [self._on_link[part] for part in along if part not in known]
        found += [self._round.get(part, []) for part in parts]
        return list({edit: None for edits in {id(e): e for e in found}.values() for edit in edits})

    @cached_property
    def _on_link(self) -> dict[Element | None, list[Edit]]:
        edits = defaultdict(list)
        for each in self._breaks:
            edits[each.part].extend(each.edits)
        return dict(edits)

    @cached_property
    def _round(self) -> dict[Element, list[Edit]]:
        """A redundant link led round the parts that now lie between its two ends."""
        before = self._change.before.failures
        edits: defaultdict[Element, dict[Edit, None]] = defaultdict(dict)
        for a, b, link, found in self._breaks:
            if link not in _cuts(before, a) and link not in _cuts(before, b):
                blamed = dict.fromkeys(found)
                for part in self._cuts_after(a).keys() ^ self._cuts_after(b).keys():
                    edits[part].update(blamed)
        return {part: list(found) for part, found in edits.items()}

    def _cuts_after(self, end: Relay | IpInterface) -> dict[Element, None]:
        change = self._change
        if isinstance(end, Relay):
            return _cuts(change.after.failures, change.relay_after(end))
        host = change.node_after(end.host)
        siblings = change.after.layer3.of_host.get(host, []) if host else []
        # A router's port may be down while the router is not.
        live = (
            each for each in (change.successors.get(end), *siblings) if each and each.attachments
        )
        return _cuts(change.after.failures, next(live, None))


def _cuts(failures: FailureAnalysis, end: Relay | IpInterface | None) -> dict[Element, None]:
    if end is None:
        return {}
    return (
        failures.cuts_at(end).members()
        if isinstance(end, Relay)
        else failures.uplink_group_of[end].cut_by
    )


def _part(link: DataLink | None) -> Element | None:
    return None if link is None else part_for(link.run) if link.run else link.tunnel


def _breaks(change: NetworkChange) -> Iterator[_Break]:
    """The base's links and addresses that the change has tampered with, but for retired hosts'."""
    edits = EditFinder(change)
    for a, b, link, tag in base_links(change).others:
        if found := edits.of_link(link, tag):
            yield _Break(a, b, _part(link), found)
    for old in change.before.layer3.ip_interfaces:
        if not old.forwards and old not in change.successors and not change.node_after(old.host):
            continue
        own = edits.of_ip_interface(old) or (edits.of_forwarding(old) if old.forwards else [])
        own = own or _routing_lost(change, old)
        for attachment in old.attachments:
            if (
                found := (edits.of_link(attachment.link, attachment.tag) if attachment.link else [])
                or own
            ):
                yield _Break(old, attachment.relay, _part(attachment.link), found)


def _routing_lost(change: NetworkChange, old: IpInterface) -> list[Edit]:
    """What left a link in place, but with no routing on it."""
    use = change.before.routed_links.uses.get(old.port)
    new = change.successors.get(old) if use else None
    if use is None or new is None:
        return []
    now = change.after.routed_links
    if new.port not in now.idle or now.uses.get(new.port) == use:
        return []
    wording, field = _ROUTING_LOST[use]
    subject = change.port_name(new.port)
    if old.host in change.touched:
        return [Edit(wording, subject, new.host, ("spec", field))]
    return [Edit(wording, subject)]
