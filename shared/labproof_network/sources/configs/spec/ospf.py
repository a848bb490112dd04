"""Which interfaces run OSPF, in which area and at what cost."""

from collections.abc import Iterator

from ...drafts import Stated
from ..names import default_bandwidth, is_lan
from ..settings import Settings
from .interfaces import addresses_of

_FLAT_COST = 10
_GIGABIT_KBPS = 1_000_000


def ospf_of(settings: Settings, built: list[Stated], vrf: str | None, family: str) -> Stated | None:
    if (process := settings.ospf.get((vrf, family))) is None:
        return None
    ospf = Stated(process.line, family=family, maximum_paths=settings.dialect.ospf_paths)
    if vrf is None:
        ospf.take(settings.system, "router_id")
    ospf.take(process, "router_id", "maximum_paths", "distance", "default_originate")
    entries = (_entry(settings, process, each, family) for each in built if each.get("vrf") == vrf)
    ospf["interfaces"] = [entry for entry in entries if entry]
    ospf["redistribute"] = list(_redistributed(settings, process, family))
    return ospf


def _entry(settings: Settings, process: Stated, interface: Stated, family: str) -> Stated | None:
    name = interface["name"]
    own = Stated().take(process.get("interfaces", {}).get(name, Stated()))
    own.take(settings.interfaces[name].get("ospf", {}).get(family, Stated()))
    if "process" in own and own["process"] != process.get("id"):
        settings.doubt(own.line_of("process"), "not the process that is modelled")
        return None
    addresses = addresses_of(interface, family)
    covering = [_network_of(process, int(address.ip)) for address in addresses]
    network = next(filter(None, covering if settings.dialect.name == "frr" else covering[:1]), None)
    if "area" not in own and network is None:
        return None
    stating = own if "area" in own or network is None else network
    entry = Stated(stating.line_of("area"), name=name, area=stating["area"])
    if stating is network and not all(covering):
        settings.doubt(network.line, f"every subnet of {name} is taken to be announced")
    if interface["type"] == "loopback" and "network_type" not in own:
        for address, written in zip(
            addresses, interface.get(family, {}).get("addresses", ()), strict=True
        ):
            if address.network.num_addresses > 1 and settings.dialect.name != "eos":
                settings.doubt(
                    written.line, "OSPF announces a host route here, and the model the subnet"
                )
    entry.put("cost", _cost(settings, process, interface), settings.interfaces[name].line)
    entry.put("passive", process.get("passive_by_default"), process.line_of("passive_by_default"))
    if interface["type"] != "loopback" and is_lan(name, settings.dialect.name):
        entry.put("network_type", "broadcast", settings.interfaces[name].line)
    elif interface["type"] != "loopback" and "network_type" in own:
        settings.doubt(own.line_of("network_type"), "taken to agree with an end that states none")
    return entry.take(own, "cost", "passive", "network_type", "mtu_ignore")


def _network_of(process: Stated, ip: int) -> Stated | None:
    """The most specific `network` statement that covers the address."""
    covering = (n for n in process.get("networks", ()) if ip & ~n["wildcard"] == n["first"])
    return min(covering, key=lambda network: network["wildcard"], default=None)


def _cost(settings: Settings, process: Stated, interface: Stated) -> int:
    reference = process.get("reference_mbps", settings.dialect.ospf_reference_mbps)
    if reference is None:
        return _FLAT_COST
    if interface["type"] == "loopback":
        return 1
    name = interface["name"]
    lower = [name] if "kbps" in settings.interfaces[name] else _lower(interface)
    kbps = sum(_bandwidth(settings, each) for each in lower)
    return int(min(max(reference * 1000 // max(kbps, 1), 1), 65535))


def _lower(interface: Stated) -> list[str]:
    return list(interface.get("members") or [interface.get("parent", interface["name"])])


def _bandwidth(settings: Settings, name: str) -> int:
    stated = settings.interfaces[name]
    default = default_bandwidth(name, settings.dialect.name)
    if (kbps := stated.get("kbps", stated.get("speed_kbps", default))) is None:
        settings.doubt(stated.line, "with no bandwidth, OSPF takes it to have 1 Gbit/s")
    return _GIGABIT_KBPS if kbps is None else int(kbps)


def _redistributed(settings: Settings, process: Stated, family: str) -> Iterator[Stated]:
    is_ios = settings.dialect.name == "ios"
    is_classful = is_ios and family == "ipv4" and settings.system.get("version", "") < "16"
    for source, stated in process.get("redistribute", {}).items():
        if is_classful and "subnets" not in stated:
            settings.doubt(stated.line, "taken to include subnets, which IOS may leave out")
        entry = Stated(stated.line, metric=1 if is_ios and source == "bgp" else None)
        if "default_metric" in process and not (is_ios and source == "connected"):
            entry.put("metric", process["default_metric"], process.line_of("default_metric"))
        yield entry.take(stated, "source", "route_map", "metric", "metric_type")
