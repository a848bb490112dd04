"""A college of three sites on a ring, and the pieces that tests build smaller networks from.

Each site has a router, a routing switch, and two access switches. `east-acc-1` has a desk in
VLAN 10 and a server in VLAN 20; `east-acc-2` has a desk and a spare port. VLAN 99 is for
managing the switches, in a VRF of its own. Only the desks name their gateway.
"""

from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import access, cable, device, port, trunk

SITES = {"east": 1, "mid": 2, "west": 3}
ROUTES = {"ipv4": True, "ipv6": True}
MANAGEMENT = [{"name": "mgmt", "rd": "65000:99"}]
UPLINK_1 = ("east-dist:down1", "east-acc-1:up")
UPLINK_2 = ("east-dist:down2", "east-acc-2:up")
CORE_LINK = ("east-rtr:down", "east-dist:up")


def college():
    files = {}
    for site, number in SITES.items():
        files[f"{site}/switches.yaml"] = [_router(site, number), *_switches(site, number)]
        files[f"{site}/hosts/hosts.yaml"] = _hosts(site, number)
        files[f"{site}/cables.yaml"] = _cables(site)
    ring = [("east", "mid"), ("mid", "west"), ("west", "east")]
    files["ring.yaml"] = [cable(f"{a}-rtr:next", f"{b}-rtr:prev", f"{a}-{b}") for a, b in ring]
    return Draft(files=files)


def ipv4(address, gateway=None):
    return {"addresses": [address], **({"gateway": gateway} if gateway else {})}


def host(name, address=None, gateway=None, metadata=None, **spec):
    nic = port("eth0", ipv4=ipv4(address, gateway)) if address else port("eth0")
    return device(name, nic, kind="server", metadata=metadata, **spec)


def bonded_host(name, address, **spec):
    bond = port("bond0", type="lag", members=["eth0", "eth1"], ipv4=ipv4(address))
    return device(name, port("eth0"), port("eth1"), bond, kind="server", **spec)


def svi(vlan, address, parent="br0", **fields):
    return port(
        f"vlan{vlan}", type="vlan", parent=parent, vlan=access(vlan), ipv4=ipv4(address), **fields
    )


def bridged(*ports):
    return [*ports, port("br0", type="bridge", members=[each["name"] for each in ports])]


def uplink(name):
    return port(name, vlan=trunk(10, 20, 30, 99))


def add_uplink(draft, switch, parent="east-dist"):
    draft.add_port(switch, uplink("up2"))
    draft.add_port(parent, uplink(f"to-{switch}"))
    draft.add(cable(f"{switch}:up2", f"{parent}:to-{switch}", f"second-{switch}"))


def plug_in(draft, nic, switch, vlan):
    name = nic.replace(":", "-")
    draft.add_port(switch, port(name, vlan=access(vlan)))
    draft.add(cable(nic, f"{switch}:{name}", f"to-{name}"))


def _router(site, number):
    return device(
        f"{site}-rtr",
        port("down", ipv4=ipv4(f"10.{number}.0.1/30")),
        port("next", ipv4=ipv4(f"172.16.{number}.1/30")),
        port("prev", ipv4=ipv4(f"172.16.{(number + 1) % 3 + 1}.2/30")),
        kind="router",
    )


def _switches(site, number):
    yield device(
        f"{site}-dist",
        *bridged(uplink("down1"), uplink("down2")),
        port("up", ipv4=ipv4(f"10.{number}.0.2/30")),
        svi(10, f"10.{number}.10.1/24"),
        svi(20, f"10.{number}.20.1/24"),
        svi(99, f"10.{number}.99.1/24", vrf="mgmt"),
        forwarding=ROUTES,
        vrfs=MANAGEMENT,
        routes=[{"prefix": "0.0.0.0/0", "via": f"10.{number}.0.1"}],
    )
    for index in (1, 2):
        yield device(
            f"{site}-acc-{index}",
            *bridged(uplink("up"), port("p1", vlan=access(10)), port("p2", vlan=access(20))),
            svi(99, f"10.{number}.99.1{index}/24", vrf="mgmt"),
            vrfs=MANAGEMENT,
        )


def _hosts(site, number):
    desks = (
        host(f"{site}-desk-{n}", f"10.{number}.10.5{n}/24", f"10.{number}.10.1") for n in (1, 2)
    )
    return [*desks, host(f"{site}-srv", f"10.{number}.20.11/24")]


def _cables(site):
    return [
        cable(f"{site}-rtr:down", f"{site}-dist:up", f"{site}-core"),
        cable(f"{site}-dist:down1", f"{site}-acc-1:up", f"{site}-uplink-1"),
        cable(f"{site}-dist:down2", f"{site}-acc-2:up", f"{site}-uplink-2"),
        cable(f"{site}-acc-1:p1", f"{site}-desk-1:eth0", f"{site}-patch-1"),
        cable(f"{site}-acc-2:p1", f"{site}-desk-2:eth0", f"{site}-patch-2"),
        cable(f"{site}-acc-1:p2", f"{site}-srv:eth0", f"{site}-patch-3"),
    ]
