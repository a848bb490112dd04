"""Each expectation against the kernel: the check fails before a change is deployed, and not after.

The steps run straight in a network namespace, and the reviewer's operators judge their output.
"""

from contextlib import ExitStack

import pytest

from labproof.lab import DeviceInfo
from labproof_gate.checks import check_of
from labproof_reviewer.evidence.operators import Text, on_text
from tests.gate.namespaces import new_namespace
from tests.gate.projects import cable, change_between, interface, server

WIRING = """
    echo 0 > /proc/sys/net/ipv4/ip_forward
    for n in 0 1 2; do
        ip link add eth$n type veth peer name far$n; ip link set eth$n up; ip link set far$n up
    done
    ip addr add 10.0.0.2/24 dev eth0; ip addr add fd00::2/64 dev eth0 nodad
    ip addr add 10.0.0.1/32 dev lo; ip addr add 10.0.0.9/32 dev lo
"""
TABLES = [{"name": "blue", "id": 100}]


def host(*more, eth0=None, eth1=None, **spec):
    addresses = {"ipv4": {"addresses": ["10.0.0.2/24"]}, "ipv6": ["fd00::2/64"]}
    ports = interface("eth0", **addresses | (eth0 or {})), interface("eth1", **eth1 or {})
    return [server("dut", *ports, interface("eth2"), *more, **spec)]


def via(gateway, **spec):
    return host(eth0={"ipv4": {"addresses": ["10.0.0.2/24"], "gateway": gateway}}, **spec)


def routes(*entries, **spec):
    return host(routes=[{"prefix": "10.9.0.0/16"} | entry for entry in entries], **spec)


def rules(*entries):
    return host(routing_policy=[{"priority": 10} | entry for entry in entries])


def bridge(*members, type="bridge"):
    return host({"name": "br0", "type": type, "members": list(members)})


def cabled(port):
    return [*host(), server("peer"), cable(f"dut:{port}", "peer:eth0")]


@pytest.fixture
def namespace():
    with ExitStack() as stack:
        namespace = new_namespace(stack)
        namespace.sh(WIRING)
        yield namespace


def check_between(base, head):
    touched = change_between(base, head).devices[0]
    check = check_of(touched, DeviceInfo(name="dut", device_type="any", extensions=["ssh"]))
    return check.file.plan, set(touched.fields) - set(check.fields)


def unmet(plan, namespace):
    """The descriptions of the steps whose assertions do not hold."""
    steps, outputs, found = {step.id: step for step in plan.steps}, {}, {}
    for assertion in plan.assertions:
        command = steps[assertion.step].action.command
        done = outputs[command] = outputs.get(command) or namespace.run(command)
        text = str(done.returncode) if assertion.field == "exit_code" else done.stdout
        if on_text(assertion, Text(text)).verdict != "PASS":
            found[steps[assertion.step].description] = None
    return list(found)


ROUTE, VIA_3, VIA_4 = "the route to 10.9.0.0/16", {"via": "10.0.0.3"}, {"via": "10.0.0.4"}
PREFERRED = "should be preferred to any that the inventory lacks"
GATEWAY_GONE = "the gateway 10.0.0.9 should be gone"
RULE, OLD_RULE = (
    "the IPv4 policy rule 10 should be installed",
    "the old IPv4 policy rule 10 should be gone",
)
SELECTORS = {"src": "10.1.0.0/16", "dst": "10.2.0.1/32", "fwmark": "0x1/0xff", "dscp": 4}
BRIDGE = "ip link add br0 up type bridge; ip link set eth1 master br0"
# The base, the head, a device that is not as the head says, what is wrong with it, and the remedy.
CASES = {
    "blackhole": (
        *(host(), routes({"blackhole": True}), "ip route add unreachable 10.9.0.0/16"),
        "the blackhole route to 10.9.0.0/16 should be installed",
        "ip route replace blackhole 10.9.0.0/16",
    ),
    "IPv6 blackhole removed": (
        *(routes({"prefix": "fd09::/64", "blackhole": True}), host()),
        "ip route add blackhole fd09::/64",
        "the blackhole route to fd09::/64 should be gone",
        "ip route del blackhole fd09::/64",
    ),
    "host route": (
        *(host(), routes({"prefix": "10.9.0.1/32", **VIA_3})),
        "ip route add 10.9.0.0/24 via 10.0.0.3",
        "the route to 10.9.0.1/32 via 10.0.0.3 should be installed",
        "ip route add 10.9.0.1 via 10.0.0.3",
    ),
    "undeclared route with a lower metric": (
        *(host(), routes(VIA_3)),
        "ip route add 10.9.0.0/16 via 10.0.0.3 metric 9; ip route add blackhole 10.9.0.0/16",
        f"{ROUTE} via 10.0.0.3 {PREFERRED}",
        "ip route del blackhole 10.9.0.0/16; ip route add blackhole 10.9.0.0/16 metric 10",
    ),
    "undeclared default route ahead of the gateway": (
        *(host(), via("10.0.0.1")),
        "ip route add default via 10.0.0.4; ip route append default via 10.0.0.1 dev eth0",
        f"the route to 0.0.0.0/0 via 10.0.0.1 dev eth0 {PREFERRED}",
        "ip route del default via 10.0.0.4",
    ),
    "backup route behind a declared one": (
        *(routes(VIA_3), routes(VIA_3, VIA_4 | {"metric": 9})),
        "ip route add 10.9.0.0/16 via 10.0.0.3",
        f"{ROUTE} via 10.0.0.4 metric 9 should be installed",
        "ip route add 10.9.0.0/16 via 10.0.0.4 metric 9",
    ),
    "undeclared hole in a blackhole": (
        *(host(), routes({"blackhole": True}, {"prefix": "10.9.0.1/32", **VIA_4})),
        "ip route add blackhole 10.9.0.0/16; ip route add 10.9.0.1 via 10.0.0.4;"
        "ip route add 10.9.8.0/24 via 10.0.0.4",
        "the blackhole route to 10.9.0.0/16 should be free of longer prefixes that the inventory "
        "lacks",
        "ip route replace blackhole 10.9.8.0/24",
    ),
    "one of two next hops removed": (
        *(routes(VIA_3, VIA_4), routes(VIA_4)),
        "ip route add 10.9.0.0/16 nexthop via 10.0.0.3 nexthop via 10.0.0.4",
        f"{ROUTE} via 10.0.0.3 should be gone",
        "ip route replace 10.9.0.0/16 via 10.0.0.4",
    ),
    "metric": (
        *(routes(VIA_3), routes(VIA_3 | {"metric": 7})),
        "ip route add 10.9.0.0/16 via 10.0.0.3; ip route add 10.9.0.0/16 via 10.0.0.3 metric 7",
        [
            f"{ROUTE} via 10.0.0.3 metric 7 {PREFERRED}",
            f"{ROUTE} via 10.0.0.3 metric 0 should be gone",
        ],
        "ip route del 10.9.0.0/16 metric 0",
    ),
    "interface route": (
        *(routes({"dev": "eth1"}), routes({"dev": "eth2"})),
        "ip route add 10.9.0.0/16 dev eth1; ip route append 10.9.0.0/16 dev eth2",
        [f"{ROUTE} dev eth2 {PREFERRED}", f"{ROUTE} dev eth1 should be gone"],
        "ip route del 10.9.0.0/16 dev eth1",
    ),
    "table": (
        *(host(), routes(VIA_3 | {"table": "blue"}, route_tables=TABLES)),
        "ip route add 10.9.0.0/16 via 10.0.0.3; ip route add 10.9.0.0/16 via 10.0.0.3 table 10;"
        "ip route add blackhole 10.8.0.0/16 table 100",
        f"{ROUTE} via 10.0.0.3 table 100 should be installed",
        "ip route add 10.9.0.0/16 via 10.0.0.3 table 100",
    ),
    "gateway in a multipath route": (
        *(via("10.0.0.9"), via("10.0.0.1")),
        "ip route add default nexthop via 10.0.0.1 dev eth0 nexthop via 10.0.0.9 dev eth0",
        GATEWAY_GONE,
        "ip route replace default via 10.0.0.1 dev eth0",
    ),
    "gateway becomes a static route": (
        *(via("10.0.0.9"), routes({"prefix": "0.0.0.0/0", "via": "10.0.0.9"}), "true"),
        [
            "the route to 0.0.0.0/0 via 10.0.0.9 should be installed",
            "eth0 should have the default gateway 10.0.0.9",
        ],
        "ip route add default via 10.0.0.9 dev eth0",
    ),
    "gateway in a group of next hop objects": (
        *(via("10.0.0.3"), host()),
        "ip nexthop add id 1 via 10.0.0.3 dev eth0; ip nexthop add id 2 via 10.0.0.4 dev eth0;"
        "ip nexthop add id 3 group 1/2; ip route add default nhid 3",
        [
            "the gateway 10.0.0.3 should be gone",
            "the next hop object for 10.0.0.3 should be gone",
        ],
        "ip nexthop del id 1",
    ),
    "next hop object that the route does not spell out": (
        *(routes(VIA_3), routes(VIA_4)),
        "echo 0 > /proc/sys/net/ipv4/nexthop_compat_mode;"
        "ip nexthop add id 1 via 10.0.0.3 dev eth0; ip route add 10.9.0.0/16 nhid 1",
        [f"{ROUTE} via 10.0.0.4 should be installed", f"{ROUTE} via 10.0.0.3 should be gone"],
        "ip nexthop replace id 1 via 10.0.0.4 dev eth0",
    ),
    "group that the route does not spell out": (
        *(routes(VIA_3), host()),
        "echo 0 > /proc/sys/net/ipv4/nexthop_compat_mode;"
        "ip nexthop add id 1 via 10.0.0.3 dev eth0; ip nexthop add id 3 group 1;"
        "ip route add 10.9.0.0/16 nhid 3",
        f"ip shows the next hops of {ROUTE} (sysctl net.ipv4.nexthop_compat_mode=1)",
        "ip route del 10.9.0.0/16",
    ),
    "rule with one selector more": (
        *(host(), rules(SELECTORS | {"iif": "eth1", "table": "main"})),
        "r='pref 10 from 10.1.0.0/16 to 10.2.0.1 fwmark 1/0xff tos 0x10 iif eth1 lookup main';"
        "ip rule add $r ipproto tcp",
        RULE,
        "ip rule add pref 10 from 10.1.0.0/16 to 10.2.0.1 fwmark 1/0xff tos 0x10 iif eth1 "
        "lookup main protocol static",
    ),
    "inverted rule": (
        *(host(), rules({"src": "10.1.0.0/16", "invert": True, "action": "prohibit"})),
        *("ip rule add pref 10 from 10.1.0.0/16 prohibit", RULE),
        "ip rule del pref 10; ip rule add pref 10 not from 10.1.0.0/16 prohibit",
    ),
    "rule for both families": (
        *(host(), rules({"action": "goto", "goto": 32766}), "ip rule add pref 10 goto 32766"),
        *(RULE.replace("IPv4", "IPv6"), "ip -6 rule add pref 10 goto 32766"),
    ),
    "rule replaced": (
        rules({"dst": "10.2.0.0/16", "action": "blackhole"}),
        rules({"dst": "10.2.0.0/16", "fwmark": 1, "action": "blackhole"}),
        "ip rule add pref 10 to 10.2.0.0/16 blackhole;"
        "ip rule add pref 10 to 10.2.0.0/16 fwmark 1 blackhole",
        *(OLD_RULE, "ip rule del pref 10"),
    ),
    "bridge member added": (
        *(bridge("eth1"), bridge("eth1", "eth2"), BRIDGE),
        *("eth2 should be a member of br0", "ip link set eth2 master br0"),
    ),
    "bridge member removed": (
        *(bridge("eth1", "eth2"), bridge("eth1"), f"{BRIDGE}; ip link set eth2 master br0"),
        *("eth2 should be out of br0", "ip link set eth2 nomaster"),
    ),
    "address moved": (
        host(eth1={"ipv4": ["10.1.0.2/24"]}),
        host(eth0={"ipv4": ["10.0.0.2/24", "10.1.0.2/24"]}),
        "ip addr add 10.1.0.2/24 dev eth0; ip addr add 10.1.0.2/24 dev eth1",
        *("the address 10.1.0.2/24 should be gone from eth1", "ip addr flush dev eth1"),
    ),
    "prefix length": (
        *(host(), host(eth0={"ipv4": ["10.0.0.2/25"]}), "ip addr add 10.0.0.2/25 dev eth0"),
        *("the address 10.0.0.2/24 should be gone from eth0", "ip addr del 10.0.0.2/24 dev eth0"),
    ),
    "family switched off": (
        *(host(), host(eth0={"ipv6": {"addresses": ["fd00::2/64"], "enabled": False}}), "true"),
        *("the address fd00::2 should be gone", "ip -6 addr flush dev eth0"),
    ),
    "duplicate address, just added": (
        *(host(), host(eth1={"ipv6": ["fd01::2/64"]})),
        "ip addr add fd01::2/64 dev far1 nodad; ip addr add fd01::2/64 dev eth1",
        "eth1 should have the address fd01::2/64",
        "ip addr flush dev far1; ip addr flush dev eth1; ip addr add fd01::2/64 dev eth1 nodad",
    ),
    "port dropped": (
        *(host(interface("far1")), host(), "ip addr add 10.7.0.1/24 dev far1"),
        *("far1 should be out of use", "ip -4 addr flush dev far1"),
    ),
    "forwarding": (
        *(host(), host(forwarding={"ipv4": True, "ipv6": False}), "true"),
        *("eth0 IPv4 forwarding should be on", "echo 1 > /proc/sys/net/ipv4/ip_forward"),
    ),
    "cable moved": (
        *(cabled("eth1"), cabled("eth2"), "ip link set far2 down"),
        ["eth2 should have a carrier", "eth1 should be unplugged"],
        "ip link set far2 up; ip link set far1 down",
    ),
}


@pytest.mark.parametrize(("base", "head", "script", "wrong", "remedy"), CASES.values(), ids=CASES)
def test_a_check_holds_only_once_the_change_is_made(namespace, base, head, script, wrong, remedy):
    plan, uncovered = check_between(base, head)
    namespace.sh(script)
    assert unmet(plan, namespace) == (wrong if isinstance(wrong, list) else [wrong])
    namespace.sh(remedy)
    assert (unmet(plan, namespace), uncovered) == ([], set())


def test_a_bridge_does_not_pass_for_a_lag(namespace):
    """Many kernels that run tests have no bonding, so this cannot go on to make the LAG."""
    plan, uncovered = check_between(host(), bridge("eth1", "eth2", type="lag"))
    namespace.sh(BRIDGE)
    wrong = ["br0 should be of type lag", "eth2 should be a member of br0"]
    assert (unmet(plan, namespace), uncovered) == (wrong, set())


def test_nothing_is_gone_from_a_device_whose_ip_fails(namespace):
    eth9 = interface("eth9", "10.9.0.2/24", netns="blue")
    base, head = (host(*ports, netns=[{"name": "blue"}]) for ports in ([eth9], []))
    assert unmet(check_between(base, head)[0], namespace) == [
        "eth9 should be out of use",
        "the address 10.9.0.2 should be gone",
    ]
