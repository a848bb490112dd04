"""Which interfaces switch and which route, and what each then carries."""

from collections import defaultdict
from collections.abc import Iterator
from ipaddress import ip_address, ip_interface
from typing import Any

from labproof_network.inventory import VlanSet

from ...drafts import Stated, Text
from ..commands.switching import ALL_VLANS
from ..commands.words import family_of
from ..names import interface_type
from ..settings import Settings

_SWITCHING = ("mode", "access_vlan", "native_vlan", "allowed")
_ADDRESSING = ("primary", "addresses", "anycast")
_FILTERS = tuple(f"ipv{n}_access_list_{way}" for n in (4, 6) for way in ("in", "out"))


class Interfaces:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._dialect = settings, settings.dialect.name
        self._children: defaultdict[str, list[Stated]] = defaultdict(list)
        self._members: defaultdict[str, list[str]] = defaultdict(list)
        for name, stated in list(settings.interfaces.items()):
            if "lag" in stated:
                self._members[stated["lag"]].append(Text(name, stated.line_of("lag")))
            if "tag" in stated and self._dialect != "frr":
                parent = settings.interface(name.partition(".")[0], stated.line)
                self._children[parent["name"]].append(stated)
        if not settings.interfaces:
            settings.interface("lo" if self._dialect == "frr" else "Loopback0", None)
        every = settings.interfaces.values()
        self._has_switching = any(
            s.get("switchport") or _has(s, _SWITCHING) or s["name"].startswith("Vlan")
            for s in every
        )
        self.switch_ports = {stated["name"] for stated in every if self._switches(stated)}
        self.forwarding = self._forwarding()
        self._existing = self._existing_vlans()
        self.built = [self._interface(stated) for stated in every]

    def _switches(self, stated: Stated) -> bool:
        name = stated["name"]
        is_port = interface_type(name, self._dialect) in ("ethernet", "lag")
        if self._dialect == "frr" or not is_port or "lag" in stated or name.startswith("Manage"):
            return False
        if "switchport" in stated:
            return bool(stated["switchport"])
        if self._dialect == "eos":
            return self._settings.system.get("default_port_mode") != "routed"
        # IOS prints `no ip address` on a routed port that has none, and nothing on a switch port.
        is_routed = _has(stated, _ADDRESSING) or name in self._children
        return _has(stated, _SWITCHING) or (self._has_switching and not is_routed)

    def _forwarding(self) -> Stated:
        """IOS routes by default on a router and not on a switch, and prints neither default."""
        settings, dialect = self._settings, self._settings.dialect
        has_routed_port = any(
            "primary" in stated and "vrf" not in stated and not name.startswith(("Vlan", "Loop"))
            for name, stated in settings.interfaces.items()
        )
        routes = has_routed_port or settings.ospf or settings.bgp or settings.routes
        default = dialect.routes_ipv4 and bool(routes or not self.switch_ports)
        if default and self.switch_ports and "routes_ipv4" not in settings.system:
            settings.remarks.append(
                "with no `ip routing` line, this is taken to route; a switch would not"
            )
        forwarding = Stated(ipv4=default, ipv6=dialect.routes_ipv6)
        for family in ("ipv4", "ipv6"):
            if (key := f"routes_{family}") in settings.system:
                forwarding.put(family, settings.system[key], settings.system.line_of(key))
        return forwarding

    def _existing_vlans(self) -> VlanSet:
        """Under VTP, IOS keeps its VLANs outside the configuration, so any of them may exist."""
        settings = self._settings
        existing = VlanSet.of(1, *settings.vlans)
        if self._dialect == "ios" and settings.system.get("vtp") not in ("transparent", "off"):
            existing |= ALL_VLANS - VlanSet.of(*settings.system.get("deleted_vlans", ()))
        accessing = [stated for stated in settings.interfaces.values() if "access_vlan" in stated]
        for stated in accessing:
            if (vlan := stated["access_vlan"]) not in existing:
                reason = f"VLAN {vlan} is not declared, and is taken to exist"
                settings.doubt(stated.line_of("access_vlan"), reason)
        return existing | VlanSet.of(*(stated["access_vlan"] for stated in accessing))

    def _interface(self, stated: Stated) -> Stated:
        name = stated["name"]
        built = Stated(stated.line, name=name, type=interface_type(name, self._dialect))
        built.take(stated, "description", "mtu", "mac")
        if stated.get("shutdown"):
            built.put("enabled", False, stated.line_of("shutdown"))
        self._stack(stated, built)
        if self._dialect == "ios" and "lag" in stated and _has(stated, _SWITCHING):
            lag = self._settings.interfaces[stated["lag"]]
            if any(stated.get(key) != lag.get(key) for key in _SWITCHING):
                reason = "taken to be bundled, though IOS suspends a member whose VLANs differ"
                self._settings.doubt(stated.line_of("lag"), reason)
        if name in self.switch_ports or "lag" in stated:
            self._doubt(stated, _ADDRESSING + _FILTERS, "not applied to a port that does not route")
            if name in self.switch_ports:
                built["vlan"] = self._switch_port(stated)
            return built
        built.take(stated, "vrf")
        for family in ("ipv4", "ipv6"):
            built.put(family, self._family(stated, family) or None, None)
        if self.switch_ports and built["type"] in ("ethernet", "lag"):
            built.setdefault("ipv4", Stated())  # On a switch, a port with no family is bridged.
        return built

    def _stack(self, stated: Stated, built: Stated) -> None:
        name = stated["name"]
        if built["type"] == "lag" and name in self._members:
            built["members"] = self._members[name]
        elif built["type"] == "vlan" and "tag" in stated:
            built["parent"] = name.partition(".")[0]
            built["vlan"] = Stated(stated.line_of("tag"), mode="access", access_vlan=stated["tag"])
        elif built["type"] == "vlan" and name[4:].isdecimal() and len(name) <= 8:
            built["vlan"] = Stated(stated.line, mode="access", access_vlan=int(name[4:]))
        elif built["type"] in ("lag", "vlan"):
            built.update(type="ethernet", enabled=False)  # With no member or no tag, it is down.
        if children := self._children.get(name):
            tags = str(VlanSet.of(*(child["tag"] for child in children)))
            native = next((child["tag"] for child in children if child["is_native"]), None)
            built["vlan"] = Stated(stated.line, mode="trunk", trunk_vlans=tags, native_vlan=native)

    def _switch_port(self, stated: Stated) -> Stated:
        vlan = Stated(stated.line_of("mode"), mode=stated.get("mode", "access"))
        if vlan["mode"] == "access":
            vlan.line = stated.lines.get("access_vlan", vlan.line)
            return vlan.take(stated, "access_vlan")
        groups = set(stated.get("trunk_groups", ()))
        barred = (
            id
            for id, each in self._settings.vlans.items()
            if "trunk_groups" in each and groups.isdisjoint(each["trunk_groups"])
        )
        carried = (stated.get("allowed", ALL_VLANS) & self._existing) - VlanSet.of(*barred)
        vlan.line = stated.lines.get("allowed", vlan.line)
        vlan["trunk_vlans"] = str(carried)
        is_tagged = stated.get("tags_native", self._settings.system.get("tags_native"))
        if (native := stated.get("native_vlan", 1)) in carried and not is_tagged:
            vlan.put("native_vlan", native, stated.lines.get("native_vlan"))
        return vlan

    def _family(self, stated: Stated, family: str) -> Stated:
        written = [*filter(None, [stated.get("primary")]), *stated.get("addresses", ())]
        own = list(dict.fromkeys(each for each in written if family_of(each) == family))
        shared = stated.get("anycast", ())
        if stated["name"] == self._settings.system.get("vtep"):
            own, shared = [], [*own, *shared]
        config = Stated(
            own[0].line if own else stated.line,
            addresses=[*own, *self._anycast(shared, family, own)] or None,
            virtual_addresses=list(_virtual_addresses(stated, family)) or None,
        )
        for key in ("mtu", "access_list_in", "access_list_out"):
            config.put(key, stated.get(f"{family}_{key}"), stated.line_of(f"{family}_{key}"))
        if family == "ipv6" and stated.get("ipv6"):
            config["enabled"] = True
        if config and self._dialect == "eos" and "vrf" in stated:
            vrf, key = self._settings.vrfs[stated["vrf"]], f"routes_{family}"
            config.put("forwarding", vrf.get(key, False), vrf.line_of(key))
        return config

    def _anycast(self, shared: list[Text], family: str, own: list[Text]) -> Iterator[Stated]:
        for written in shared:
            if family_of(written) != family:
                continue
            ip = written.partition("/")[0]
            subnets = (
                ip_interface(each).network for each in ([written] if "/" in written else own)
            )
            if subnet := next((each for each in subnets if ip_address(ip) in each), None):
                yield Stated(written.line, ip=ip, prefix_length=subnet.prefixlen, anycast=True)
            else:
                self._settings.doubt(written.line, "in no subnet of the interface")

    def _doubt(self, stated: Stated, keys: tuple[str, ...], reason: str) -> None:
        for key in keys:
            value: Any = stated.get(key, [])
            lines = (
                [each.line for each in value] if isinstance(value, list) else [stated.lines[key]]
            )
            for line in lines:
                self._settings.doubt(line, reason)


def _has(stated: Stated, keys: tuple[str, ...]) -> bool:
    return not stated.keys().isdisjoint(keys)


def _virtual_addresses(stated: Stated, family: str) -> Iterator[Stated]:
    for (protocol, number, group_family), group in stated.get("groups", {}).items():
        for ip in group.get("ips", ()) if group_family == family else ():
            yield Stated(ip.line, ip=ip, protocol=protocol, group=number).take(group, "priority")


def addresses_of(interface: dict[str, Any], family: str) -> list[Any]:
    """Those of a built interface, as `ipaddress` has them."""
    config = interface.get(family, {})
    return [
        ip_interface(each if isinstance(each, str) else f"{each['ip']}/{each['prefix_length']}")
        for each in (config if isinstance(config, list) else config.get("addresses", ()))
    ]
