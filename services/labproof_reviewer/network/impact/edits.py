"""What the change did to one link or one address, in words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from labproof_network.forwarding.layer3 import IpInterface
from labproof_network.inventory import Element, Port, Run, Tunnel
from labproof_network.topology.chassis import (
    DOWN,
    UNTAGGED,
    Relay,
    Termination,
    parent_of,
    untagged_vlan,
)
from labproof_network.topology.links import DataLink

from .change import NetworkChange
from .triage import ends_of
from .wording import listed

Path = tuple[str | int, ...]

_EDITS_NAMED = 4


class Edit(NamedTuple):
    """`wording` has `{}` for the `subject`, `{s}` for a plural and `{vlans}`, so
    that like edits can share one sentence.

    `element` and `path` are the head's field at edit. What was removed has neither.
    `tunnel` is the base's, when this edit only follows from one in that tunnel's underlay.
    """

    wording: str
    subject: str
    element: Element | None = None
    path: Path = ()
    link: Element | None = None
    vlan: int = UNTAGGED
    tunnel: Tunnel | None = None


class EditFinder:
    def __init__(self, change: NetworkChange) -> None:
        self._change = change
        self._tunnel_endpoints = {
            (endpoint.tunnel, endpoint.port) for endpoint in change.after.tunnel_endpoints
        }
        # A new element can take over the name that an untouched cable refers to.
        self._kept_runs = set(map(ends_of, change.head.runs))

    def of_link(self, link: DataLink, tag: int) -> list[Edit]:
        run, touched = link.run, self._change.touched
        if (
            run
            and run.a.owner not in touched
            and run.b.owner not in touched
            and ends_of(run) in self._kept_runs
        ):
            return []
        ports = [port for port in (link.a, link.b) if port]
        if gone := [self._removed(p.owner) for p in ports if not self._change.node_after(p.owner)]:
            return gone
        successor = self._change.run_after(run) if run else None
        if run and not successor:
            return self._of_run(run)
        a, b = self._change.port_after(ports[0]), self._change.port_after(ports[-1])
        if a is None or b is None:
            return [self._port_removed(p) for p in ports if not self._change.port_after(p)]
        cable = successor.cables[0] if successor else None
        was = self._change.before.layer2.terminations(link)
        now = self._change.after.layer2.terminations(DataLink(a, b if link.b else None))
        edits = [
            edit._replace(link=cable)
            for port, old, new in zip((a, b)[: len(ports)], was, now, strict=False)
            for edit in self._of_termination(port, tag, old, new)
        ]
        return edits or (self._of_tunnel(link.tunnel, a) if link.tunnel else [])

    def of_ip_interface(self, old: IpInterface) -> list[Edit]:
        """What keeps an address from the subnet that it was on, short of its links."""
        new = self._change.successors.get(old)
        if new is None:
            return [self._withdrawn(old)]
        if old.port.owner not in self._change.touched:
            return []
        if shut := self._shut(new.port):
            return [shut]
        interface = new.port.interface
        config = interface.ipv4 if new.family == 4 else interface.ipv6
        if config and not config.enabled:
            return [self._at(new.port, f"disabling IPv{new.family} on {{}}", f"ipv{new.family}")]
        if old.address and (not new.address or new.address.network != old.address.network):
            wording = f"readdressing {{}} from {_address(old)} to {_address(new)}"
            return [self._at(new.port, wording, f"ipv{new.family}")]
        was, now = untagged_vlan(old.port), untagged_vlan(new.port)
        if interface.type == "vlan" and was != now:
            return [self._at(new.port, f"moving {{}} from VLAN {was} to VLAN {now}", "vlan")]
        return []

    def of_forwarding(self, old: IpInterface) -> list[Edit]:
        new = self._change.successors.get(old)
        if new is None:
            return [self._withdrawn(old)]
        if not new.forwards:
            wording = "turning off forwarding on {}"
            return [Edit(wording, self._change.name(new.host), new.host, ("spec", "forwarding"))]
        was, now = old.port.interface.vrf, new.port.interface.vrf
        if was != now:
            return [self._at(new.port, f"moving {{}} from {_vrf(was)} to {_vrf(now)}", "vrf")]
        return []

    def of_gateway(self, old: IpInterface) -> list[Edit]:
        """An edit of the host's own gateway or default route."""
        new = self._change.successors.get(old)
        if new is None:
            return []
        was, now = (
            {hop.ip for hop in side.next_hops.get(p.host, ()) if hop.is_default and hop.source is p}
            for side, p in ((self._change.before, old), (self._change.after, new))
        )
        if not was - now:
            return []
        wording = f"removing the gateway {min(was - now)} of {{}}"
        if now - was:
            wording = f"changing the gateway of {{}} from {min(was - now)} to {min(now - was)}"
        return [self._at(new.port, wording, f"ipv{new.family}", "gateway")]

    @cached_property
    def _run_of(self) -> dict[Element, Run]:
        return {cable: run for run in self._change.head.runs for cable in run.cables}

    def _of_run(self, run: Run) -> list[Edit]:
        change = self._change
        if gone := [
            self._removed(panel) for panel in run.panels if not change.element_after(panel)
        ]:
            return gone
        ends = f"{change.port_name(run.a)} to {change.port_name(run.b)}"
        edits = []
        for cable in run.cables:
            successor = change.element_after(cable)
            if successor is None:
                edits.append(Edit("removing cable{s} {}", f"{change.name(cable)} ({ends})"))
            elif successor.spec.endpoints != cable.spec.endpoints:
                subject = f"{change.name(successor)} (was {ends}; {self._where_now(successor)})"
                edits.append(Edit("moving cable{s} {}", subject, successor, ("spec", "endpoints")))
        edits = edits or [self._port_removed(p) for p in (run.a, run.b) if not change.port_after(p)]
        return edits or [edit for panel in run.panels for edit in self._of_panel(panel)]

    def _where_now(self, cable: Element) -> str:
        if run := self._run_of.get(cable):
            return f"now {self._with_vlan(run.a)} to {self._with_vlan(run.b)}"
        return "now reaching no device"

    def _with_vlan(self, port: Port) -> str:
        config = port.effective.interface.vlan
        vlan = config.access_vlan if config else None
        return self._change.port_name(port) + (f" in VLAN {vlan}" if vlan else "")

    def _of_panel(self, panel: Element) -> Iterator[Edit]:
        successor = self._change.element_after(panel)
        if successor and successor.spec != panel.spec:
            yield Edit(
                "rewiring patch panel{s} {}", self._change.name(successor), successor, ("spec",)
            )

    def _of_termination(
        self, port: Port, tag: int, old: Termination, new: Termination
    ) -> Iterator[Edit]:
        if shut := self._shut(port):
            yield shut
            return
        was, now = old.end(tag), new.end(tag)
        vlan = was.vlan if isinstance(was, Relay) else tag
        config = port.effective
        if new is DOWN and port.interface.wireless:
            yield self._at(port, "changing the SSID of {}", "wireless")
        elif isinstance(was, Relay) and not new.bridge and old.bridge:
            yield self._at(config, "taking {} out of its bridge")
        elif now is None and tag != UNTAGGED and tag == untagged_vlan(config):
            yield self._at(config, f"untagging VLAN {tag} on {{}}", "vlan")
        elif now is None and tag != UNTAGGED:
            yield self._at(config, "dropping {vlans} from {}", "vlan", "trunk_vlans")._replace(
                vlan=tag
            )
        elif now is None:
            yield self._at(config, f"no longer carrying VLAN {vlan} untagged on {{}}", "vlan")
        elif isinstance(now, Relay) and isinstance(was, Relay) and now.vlan != vlan:
            who, field = (
                ("the clients of ", "wireless") if port.interface.wireless else ("", "vlan")
            )
            yield self._at(config, f"moving {who}{{}} from VLAN {vlan} to VLAN {now.vlan}", field)
        elif isinstance(now, Relay) and isinstance(was, Relay) and now.bridge != was.bridge:
            yield self._at(config, "moving {} to another bridge")

    def _of_tunnel(self, tunnel: Tunnel, port: Port) -> list[Edit]:
        successor = self._change.element_after(tunnel)
        if successor is None:
            return [self._removed(tunnel)]
        if (successor, port) in self._tunnel_endpoints:
            return []
        if successor.spec.endpoints != tunnel.spec.endpoints:
            wording, path = "changing the ends of tunnel {}", ("spec", "endpoints")
            return [Edit(wording, self._change.name(successor), successor, path)]
        return [
            Edit(
                "cutting the path that tunnel {} runs over",
                self._change.name(successor),
                successor,
                tunnel=tunnel,
            )
        ]

    def _shut(self, port: Port) -> Edit | None:
        """The port, or what it is stacked on or in, if that is disabled."""
        masters = self._change.after.layer2.chassis[port.owner].masters
        for each in (port, parent_of(port), masters.get(port), masters.get(port.effective)):
            if each and not each.interface.enabled:
                return self._at(each, "shutting {}", "enabled")
        return None

    def _withdrawn(self, old: IpInterface) -> Edit:
        owner = self._change.node_after(old.port.owner)
        if owner is None:
            return self._removed(old.port.owner)
        port = self._change.port_after(old.port)
        if port is None:
            return self._port_removed(old.port)
        if owner is not self._change.after.layer2.chassis[owner].host or owner.kind == "adapter":
            return Edit(
                "detaching adapter {}", self._change.name(owner), owner, ("spec", "upstream")
            )
        return self._at(port, f"removing {_address(old)} from {{}}")

    def _removed(self, element: Element) -> Edit:
        return Edit("removing {}", f"{element.kind} {self._change.name(element)}")

    def _port_removed(self, port: Port) -> Edit:
        owner = self._change.node_after(port.owner)
        return Edit("removing {}", self._change.port_name(port), owner, ("spec", "interfaces"))

    def _at(self, port: Port, wording: str, *field: str) -> Edit:
        return Edit(wording, self._change.port_name(port), port.owner, (*port.path, *field))


def describe(edits: Iterable[Edit]) -> str:
    """The subject of a sentence: `shutting a:1 and b:2 and removing cable c`."""
    vlans: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for edit in edits:
        vlans[edit.wording, edit.subject].add(edit.vlan)
    subjects: defaultdict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)
    for (wording, subject), ids in sorted(vlans.items()):
        subjects[wording, tuple(sorted(ids))].append(subject)
    clauses = [
        wording.format(
            listed(names[:_EDITS_NAMED], len(names)),
            s="s" * (len(names) > 1),
            vlans=f"VLAN{'s' * (len(ids) > 1)} {listed(list(map(str, ids)))}",
        )
        for (wording, ids), names in subjects.items()
    ]
    return listed(clauses[:_EDITS_NAMED], len(clauses)) if clauses else "the change"


def _address(ip_interface: IpInterface) -> str:
    return str(ip_interface.address or "no address")


def _vrf(name: str | None) -> str:
    return f"VRF {name}" if name else "the global table"
