"""LP001 and LP002: the outages, gathered into one problem a cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial

from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.inventory import Element

from ..findings import Problem
from .causes import Causes
from .change import NetworkChange
from .edits import Edit, EditFinder, describe
from .outage_paths import OutagePaths
from .outages import LostNextHop, Outage
from .wording import headcount, hosts_first, listed

_Incident = tuple[list[Edit], list[Outage]]

_LIKE_EDITS_KEPT_APART = 3
_TARGETS = ("gateway", "subnet", "network")


def cut_off_hosts(change: NetworkChange, outages: list[Outage]) -> Iterator[Problem]:
    if not outages:
        return
    edits, paths = EditFinder(change), OutagePaths(change)
    families = {outage.was.family for outage in outages}
    causes = {family: Causes(change, edits, family, outages) for family in families}
    # Many outages share one list of edits, which is looked at only once.
    shared: dict[int, _Incident] = {}
    for outage in outages:
        blamed = causes[outage.was.family].of(outage)
        shared.setdefault(id(blamed), (blamed, []))[1].append(outage)
    incidents = _merged(shared.values(), _cause_key)
    repeats = Counter(_edit_key(blamed) for blamed, _ in incidents)

    def final_key(blamed: list[Edit]) -> Hashable:
        edit = _edit_key(blamed)
        return edit if repeats[edit] > _LIKE_EDITS_KEPT_APART else id(blamed)

    for blamed, suffered in _merged(incidents, final_key):
        yield _problem(change, paths, blamed, suffered)


def lost_next_hops(change: NetworkChange, lost_hops: list[LostNextHop]) -> Iterator[Problem]:
    groups: defaultdict[Hashable, list[LostNextHop]] = defaultdict(list)
    for lost_hop in lost_hops:
        holder = lost_hop.holder
        groups[holder.port if change.node_after(holder.host) else holder.host].append(lost_hop)
    paths = OutagePaths(change)
    for group in groups.values():
        yield _next_hop_problem(change, paths, group)


def _merged(
    incidents: Iterable[_Incident], key: Callable[[list[Edit]], Hashable]
) -> list[_Incident]:
    merged: dict[Hashable, _Incident] = {}
    for blamed, suffered in incidents:
        all_blamed, all_suffered = merged.setdefault(key(blamed), ([], []))
        all_blamed.extend(blamed)
        all_suffered.extend(suffered)
    return list(merged.values())


def _edit_key(edits: list[Edit]) -> Hashable:
    """The same edit made in many places, as by search and replace, is one cause."""
    return frozenset((edit.wording, edit.vlan) for edit in edits)


def _cause_key(edits: list[Edit]) -> Hashable:
    """Edits that one line of a template gave to many devices are one cause."""
    inherited = set()
    for edit in edits:
        if edit.element and edit.element.is_inherited:
            place = edit.element.place(*edit.path)
            if (place.file, place.document) != (edit.element.file, edit.element.index):
                inherited.add((place.file, place.document, place.path))
    return frozenset(inherited or ((edit.element, edit.path or edit.subject) for edit in edits))


def _problem(
    change: NetworkChange, paths: OutagePaths, edits: list[Edit], outages: list[Outage]
) -> Problem:
    first: dict[Element, Outage] = {}
    for outage in sorted(
        outages, key=lambda outage: (outage.was.family, _TARGETS.index(outage.target))
    ):
        first.setdefault(outage.host, outage)
    hosts = hosts_first(first)
    only_ipv6 = " over IPv6" if all(outage.was.family == 6 for outage in outages) else ""
    message = (
        f"{describe(edits)} cuts {headcount(hosts)} off from "
        f"{_targets(list(first.values()))}{only_ipv6}: {change.names(hosts)}"
    )
    anchor = next((edit for edit in edits if edit.element), None)
    element, path = (anchor.element, anchor.path) if anchor and anchor.element else (hosts[0], ())
    involved = (each for edit in edits for each in (edit.element, edit.link) if each)
    subject = describe(edits[:1])
    trace = partial(paths.of_outage, first[hosts[0]], edits)
    return Problem(element, path, message, subject, (*involved, *hosts), cut_off=hosts, trace=trace)


def _targets(outages: list[Outage]) -> str:
    their = "its" if len(outages) == 1 else "their"
    phrases = []
    for target in ("gateway", "subnet"):
        details = {outage.detail for outage in outages if outage.target == target}
        if details:
            phrases.append(f"{their} {target} {details.pop() if len(details) == 1 else ''}".strip())
    if any(outage.target == "network" for outage in outages):
        phrases.append("the rest of the network")
    return " or ".join(phrases)


def _next_hop_problem(
    change: NetworkChange, paths: OutagePaths, lost_hops: list[LostNextHop]
) -> Problem:
    hosts = hosts_first(lost_hop.host for lost_hop in lost_hops)
    holder = lost_hops[0].holder
    ips = listed(list(dict.fromkeys(str(lost_hop.ip) for lost_hop in lost_hops)))
    roles = sorted({"gateway" if lost_hop.is_default else "next hop" for lost_hop in lost_hops})
    cause = _giving_up(change, holder, ips)
    message = (
        f"{cause} leaves {headcount(hosts)} without the "
        f"{' or '.join(roles)} {ips}: {change.names(hosts)}"
    )
    port = change.port_after(holder.port)
    element = change.node_after(holder.port.owner) or hosts[0]
    path = (*port.path, f"ipv{holder.family}") if port else ()
    first = next(lost_hop for lost_hop in lost_hops if lost_hop.host is hosts[0])
    trace = partial(paths.of_lost_hop, first, cause)
    return Problem(element, path, message, ips, hosts, cut_off=hosts, trace=trace)


def _giving_up(change: NetworkChange, holder: IpInterface, ips: str) -> str:
    if change.node_after(holder.host) is None:
        return f"removing {holder.host.kind} {change.name(holder.host)}"
    new = change.successors.get(holder)
    if new and new.ip and new.ip != holder.ip:
        return f"renumbering {change.port_name(new.port)} from {holder.ip} to {new.ip}"
    return f"removing {ips} from {change.port_name(holder.port)}"
