"""LP001 and LP002: the losses, gathered into one problem a cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from labproof_network.findings import Problem
from labproof_network.inventory import Node

from .causes import Causes
from .change import Change
from .faults import Fault, Faults, describe
from .losses import Loss, Orphan
from .routing import Presence
from .wording import headcount, hosts_first, listed

Outage = tuple[list[Fault], list[Loss]]

_LIKE_EDITS_KEPT_APART = 3
_TARGETS = ("gateway", "subnet", "network")


def cut_off_hosts(change: Change, losses: list[Loss]) -> Iterator[Problem]:
    if not losses:
        return
    faults = Faults(change)
    families = {loss.was.family for loss in losses}
    causes = {family: Causes(change, faults, family, losses) for family in families}
    # Many losses share one list of faults, which is looked at only once.
    shared: dict[int, Outage] = {}
    for loss in losses:
        blamed = causes[loss.was.family].of(loss)
        shared.setdefault(id(blamed), (blamed, []))[1].append(loss)
    outages = _merged(shared.values(), _cause_key)
    repeats = Counter(_edit_key(blamed) for blamed, _ in outages)

    def final_key(blamed: list[Fault]) -> Hashable:
        edit = _edit_key(blamed)
        return edit if repeats[edit] > _LIKE_EDITS_KEPT_APART else id(blamed)

    for blamed, suffered in _merged(outages, final_key):
        yield _outage(change, blamed, suffered)


def orphaned_next_hops(change: Change, orphans: list[Orphan]) -> Iterator[Problem]:
    groups: defaultdict[Hashable, list[Orphan]] = defaultdict(list)
    for orphan in orphans:
        holder = orphan.holder
        groups[holder.port if change.node_after(holder.host) else holder.host].append(orphan)
    for group in groups.values():
        yield _orphaning(change, group)


def _merged(outages: Iterable[Outage], key: Callable[[list[Fault]], Hashable]) -> list[Outage]:
    merged: dict[Hashable, Outage] = {}
    for blamed, suffered in outages:
        all_blamed, all_suffered = merged.setdefault(key(blamed), ([], []))
        all_blamed.extend(blamed)
        all_suffered.extend(suffered)
    return list(merged.values())


def _edit_key(faults: list[Fault]) -> Hashable:
    """The same edit made in many places, as by search and replace, is one cause."""
    return frozenset((fault.wording, fault.vlan) for fault in faults)


def _cause_key(faults: list[Fault]) -> Hashable:
    """Faults that one line of a template gave to many devices are one cause."""
    inherited = set()
    for fault in faults:
        if fault.element and fault.element.is_inherited:
            place = fault.element.place(*fault.path)
            if (place.file, place.document) != (fault.element.file, fault.element.index):
                inherited.add((place.file, place.document, place.path))
    return frozenset(
        inherited or ((fault.element, fault.path or fault.subject) for fault in faults)
    )


def _outage(change: Change, faults: list[Fault], losses: list[Loss]) -> Problem:
    first: dict[Node, Loss] = {}
    for loss in sorted(losses, key=lambda loss: (loss.was.family, _TARGETS.index(loss.target))):
        first.setdefault(loss.host, loss)
    hosts = hosts_first(first)
    only_ipv6 = " over IPv6" if all(loss.was.family == 6 for loss in losses) else ""
    message = (
        f"{describe(faults)} cuts {headcount(hosts)} off from "
        f"{_targets(list(first.values()))}{only_ipv6}: {change.names(hosts)}"
    )
    anchor = next((fault for fault in faults if fault.element), None)
    element, path = (anchor.element, anchor.path) if anchor and anchor.element else (hosts[0], ())
    involved = (each for fault in faults for each in (fault.element, fault.link) if each)
    subject = describe(faults[:1])
    return Problem(element, path, message, subject, (*involved, *hosts))


def _targets(losses: list[Loss]) -> str:
    their = "its" if len(losses) == 1 else "their"
    phrases = []
    for target in ("gateway", "subnet"):
        details = {loss.detail for loss in losses if loss.target == target}
        if details:
            phrases.append(f"{their} {target} {details.pop() if len(details) == 1 else ''}".strip())
    if any(loss.target == "network" for loss in losses):
        phrases.append("the rest of the network")
    return " or ".join(phrases)


def _orphaning(change: Change, orphans: list[Orphan]) -> Problem:
    hosts = hosts_first(orphan.host for orphan in orphans)
    holder = orphans[0].holder
    ips = listed(list(dict.fromkeys(str(orphan.ip) for orphan in orphans)))
    roles = sorted({"gateway" if orphan.is_default else "next hop" for orphan in orphans})
    message = (
        f"{_giving_up(change, holder, ips)} leaves {headcount(hosts)} without the "
        f"{' or '.join(roles)} {ips}: {change.names(hosts)}"
    )
    port = change.port_after(holder.port)
    element = change.node_after(holder.port.owner) or hosts[0]
    path = (*port.path, f"ipv{holder.family}") if port else ()
    return Problem(element, path, message, ips, hosts)


def _giving_up(change: Change, holder: Presence, ips: str) -> str:
    if change.node_after(holder.host) is None:
        return f"removing {holder.host.kind} {change.name(holder.host)}"
    new = change.successors.get(holder)
    if new and new.ip and new.ip != holder.ip:
        return f"renumbering {change.port_name(new.port)} from {holder.ip} to {new.ip}"
    return f"removing {ips} from {change.port_name(holder.port)}"
