"""Links, in the brief form and the extended one."""

from typing import NamedTuple

from labproof_network.inventory.schema.reading import InvalidError
from labproof_network.inventory.schema.scalars import read_netviz_port_name

from ..drafts import LineIn
from .kinds import port_name
from .topology import Node, Setting, Topology

_OUTSIDE = ("host", "mgmt-net", "macvlan")
_BETWEEN_NODES = ("", "veth", "veth-stitch")
_SETTINGS = ("mac", "ipv4", "ipv6")


class End(NamedTuple):
    """`leads_to` says what is at the far end, if that is no node."""

    node: Node
    interface: str
    line: LineIn
    settings: dict[str, str]
    leads_to: str = ""


def read_links(topology: Topology, nodes: dict[str, Node]) -> list[list[End]]:
    links, taken = [], dict[tuple[str, str], End]()
    for link in topology.members(topology.child(topology.root, "links", list), dict):
        links.append(ends := _ends(topology, nodes, link))
        for end in ends:
            port = end.node.name, port_name(end.node.kind, end.interface)
            if (other := taken.setdefault(port, end)) is not end:
                problem = f"{':'.join(port)} already has the link on line {int(other.line)}"
                raise topology.error(link, problem)
    return links


def _ends(topology: Topology, nodes: dict[str, Node], link: Setting) -> list[End]:
    kind = topology.child(link, "type", str).value
    if kind in _BETWEEN_NODES:
        listed = topology.child(link, "endpoints", list)
        if len(listed.value) != 2:
            raise topology.error(link, "a link has two `endpoints`")
        written = [Setting(value, (*listed.path, n)) for n, value in enumerate(listed.value)]
        leads_to = ""
    else:
        written = [topology.child(link, "endpoint", dict)]
        keys = ("host-interface", "remote", "vni")
        leads_to = " ".join([kind, *(str(link.value[key]) for key in keys if key in link.value)])
    ends = []
    for index, end in enumerate(written):
        name, interface, settings = _endpoint(topology, link, end, index)
        if name in _OUTSIDE and name not in nodes:
            leads_to = f"{name}:{interface}"
            continue
        if name not in nodes:
            raise topology.error(end, f"the topology has no node {name!r}")
        try:
            read_netviz_port_name(port_name(nodes[name].kind, interface))
        except InvalidError:
            raise topology.error(end, f"{interface!r} is no interface name") from None
        settings["mtu"] = topology.child(link, "mtu", str).value
        stated = {key: value for key, value in settings.items() if value}
        ends.append(End(nodes[name], interface, topology.line(link), stated))
    return [end._replace(leads_to=leads_to) for end in ends]


def _endpoint(
    topology: Topology, link: Setting, end: Setting, index: int
) -> tuple[str, str, dict[str, str]]:
    if isinstance(end.value, dict):
        name, interface = (topology.child(end, key, str).value for key in ("node", "interface"))
        return name, interface, {key: topology.child(end, key, str).value for key in _SETTINGS}
    name, colon, interface = topology.shaped(end, str).value.partition(":")
    if not colon:
        raise topology.error(end, "write an endpoint as node:interface")
    lists = {key: topology.members(topology.child(link, key, list), str) for key in _SETTINGS[1:]}
    return name, interface, {key: each[index].value for key, each in lists.items() if each[index:]}
