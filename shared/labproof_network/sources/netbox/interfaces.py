"""One device's interfaces, with their VLANs, VRFs and addresses."""

import re
from ipaddress import ip_interface

from labproof_network.inventory import VlanSet

from ..drafts import Stated, as_name
from ..secrets import redact_prose
from ..specs import Values, port_name, refusal, tag_on
from .omissions import Omissions
from .records import Address, Interface, Ref

_AGGREGATES = ("lag", "bridge")
_SHARED = ("anycast", "vip", "glbp", "carp")
_SVI = re.compile(r"(?i)(?:vlan|irb)[ .]?(\d{1,4})")
_MODELLED = re.compile(r"virtual|lag|bridge|ieee802\.11.*|.*base-?.*")
_LONGEST_VLAN_NAME = 32
_NO_INTERFACE = {"name": "none", "type": "loopback", "enabled": False}


class Interfaces:
    def __init__(
        self,
        device: str,
        ports: list[Interface],
        addresses: dict[int, list[Address]],
        omissions: Omissions,
    ) -> None:
        self._device, self._omissions = device, omissions
        self._vlans: dict[int, str] = {}
        self._vrfs: dict[int, Values] = {}
        self._virtual = {port.id for port in ports if port.type.value == "virtual" and port.parent}
        self.built: dict[int, Values] = {}
        for port in ports:
            self.built[port.id] = self._interface(port, addresses.get(port.id, []))
        for port in ports:
            self._join(port)
        for port in ports:
            if port.type.value == "virtual":
                self._place_virtual(port)
            elif port.type.value in _AGGREGATES and "members" not in self.built[port.id]:
                self._omit("LAGs and bridges with no member, which are written as down", port)
                self.built[port.id]["enabled"] = False

    def spec(self) -> Values:
        if not self.built:
            self._omissions.add(
                "devices with no interface, which get one that is down", self._device
            )
        vlans = []
        for id, name in sorted(self._vlans.items()):
            vlans.append(Stated(id=id, name=name[:_LONGEST_VLAN_NAME] or None))
            if len(name) > _LONGEST_VLAN_NAME:
                reason = f"VLAN names that are cut to {_LONGEST_VLAN_NAME} characters"
                self._omissions.add(reason, f"{self._device}: VLAN {id}")
        interfaces = list(self.built.values()) or [_NO_INTERFACE]
        return {"interfaces": interfaces, "vlans": vlans, "vrfs": list(self._vrfs.values())}

    def _omit(self, reason: str, port: Interface) -> None:
        self._omissions.add(reason, f"{self._device}:{port.name}")

    def _interface(self, port: Interface, addresses: list[Address]) -> Values:
        name = port_name(port.name)
        if any(other["name"] == name for other in self.built.values()):
            name = f"{name[:50]}-{port.id}"
        if name != port.name:
            self._omissions.add(
                "interfaces that get another name", f"{self._device}:{name} (had {port.name!r})"
            )
        if not _MODELLED.fullmatch(port.type.value):
            self._omit(f"interfaces of the type {port.type.value}, written as Ethernet", port)
        built = Stated(
            name=name,
            type="wifi" if port.type.value.startswith("ieee802.11") else "ethernet",
            enabled=port.enabled,
            description=redact_prose(port.description) or None,
            vlan=self._switching(port),
        )
        self._address(port, built, addresses)
        for key, value in (("mtu", port.mtu), ("mac", port.mac_address)):
            alone = {"name": name, "type": "ethernet", key: value, "ipv6": built.get("ipv6", {})}
            if value and refusal("server", {"interfaces": [alone]}):
                self._omit(f"{key.upper()}s that the interface cannot have", port)
            elif value:
                built[key] = value
        return built

    def _switching(self, port: Interface) -> Values | None:
        untagged, mode = port.untagged_vlan, port.mode and port.mode.value
        self._vlans |= {vlan.vid: vlan.name for vlan in (untagged, *port.tagged_vlans) if vlan}
        native = untagged and untagged.vid
        if mode == "tagged-all":
            return Stated(mode="trunk", trunk_vlans="1-4094", native_vlan=native)
        if mode == "tagged" and port.tagged_vlans:
            tags = str(VlanSet.of(*(vlan.vid for vlan in port.tagged_vlans)))
            return Stated(mode="trunk", trunk_vlans=tags, native_vlan=native)
        if mode in ("access", "tagged") and native:
            return Stated(mode="access", access_vlan=native)
        if mode:
            self._omit("802.1Q modes that have no VLAN, or are Q-in-Q", port)
        return None

    def _address(self, port: Interface, built: Values, addresses: list[Address]) -> None:
        vrf = port.vrf or next((each.vrf for each in addresses), None)
        if vrf:
            built["vrf"] = self._vrf(vrf)
        seen = set()
        for address in addresses:
            parsed, role = ip_interface(address.address), address.role and address.role.value
            if parsed.ip in seen or (address.vrf and vrf and address.vrf.id != vrf.id):
                reason = "addresses that their interface has already, or that are in another VRF"
                self._omissions.add(reason, address.address)
                continue
            seen.add(parsed.ip)
            family = built.setdefault(f"ipv{parsed.version}", {})
            entry: Values = {"ip": str(parsed.ip)}
            if role in ("vrrp", "hsrp"):
                family.setdefault("virtual_addresses", []).append(entry | {"protocol": role})
            else:
                entry |= {"prefix_length": parsed.network.prefixlen, "anycast": role in _SHARED}
                family.setdefault("addresses", []).append(entry)

    def _vrf(self, vrf: Ref) -> str:
        if vrf.id not in self._vrfs:
            name = as_name(vrf.name or "")
            if any(other["name"] == name for other in self._vrfs.values()):
                name = f"{name}-{vrf.id}"
            if name != vrf.name:
                renamed = f"{self._device}: {name} (had {vrf.name!r})"
                self._omissions.add("VRFs that get another name", renamed)
            built = self._vrfs[vrf.id] = Stated(name=name, rd=vrf.rd or None)
            if refusal("router", {"interfaces": [_NO_INTERFACE], "vrfs": [built]}):
                self._omissions.add("malformed route distinguishers", f"{self._device}: {name}")
                del built["rd"]
        return str(self._vrfs[vrf.id]["name"])

    def _join(self, port: Interface) -> None:
        for kind, master in (("lag", port.lag), ("bridge", port.bridge)):
            if master is None:
                continue
            built = self.built.get(master.id)
            if built is None or built["type"] not in ("ethernet", kind) or master.id == port.id:
                self._omit("members of another device's LAG or bridge", port)
            else:
                built["type"] = kind
                built.setdefault("members", []).append(self.built[port.id]["name"])

    def _place_virtual(self, port: Interface) -> None:
        """NetBox has one type for loopbacks, SVIs, sub-interfaces and tunnels."""
        built, parent = self.built[port.id], port.parent and self.built.get(port.parent.id)
        if "members" in built:
            return
        named = re.fullmatch(r".*\.(\d{1,4})", port.name) if parent else _SVI.fullmatch(port.name)
        tag = port.untagged_vlan.vid if port.untagged_vlan else int(named[1]) if named else 0
        is_stacked = port.parent and port.parent.id in self._virtual
        if is_stacked or not 0 < tag < 4095:
            built["type"] = "loopback"
            built.pop("vlan", None)
            if is_stacked:
                self._omit("Q-in-Q sub-interfaces, which are written as loopbacks", port)
            elif not port.name.lower().startswith(("lo", "dummy")):
                self._omit("virtual interfaces with no VLAN, which are written as loopbacks", port)
            return
        if not port.untagged_vlan:
            self._omit("interfaces whose VLAN is taken from their name", port)
        if parent:
            tag_on(parent, built, tag)
        else:
            built.update(type="vlan", vlan={"mode": "access", "access_vlan": tag})
