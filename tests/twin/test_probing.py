"""That probes find a rare path, and report no path that they saw only in part."""

from labproof.twins import Flow
from tests.twin.networks import Net, probe, routes_of, shell, twin_of, two_ways

FLOWS = [Flow.parse("left", "right", "udp", port=port) for port in range(1000, 1100)]


async def test_a_flow_that_fails_on_one_combination_of_equal_paths_fails():
    net = Net()
    for name in ("r1", "r2", "r3"):
        net.device("router", name, routes=[])
    net.lan("r1", "10.1.0", "left")
    net.lan("r3", "10.2.0", "right")
    for hop, (near, far) in enumerate((("r1", "r2"), ("r2", "r3"))):
        for link in range(4):
            ip = f"10.0.{4 * hop + link}"
            net.link(f"{near}:out{link}", f"{ip}.1/30", f"{far}:in{link}", f"{ip}.2/30")
            net.spec(near)["routes"].append({"prefix": "10.2.0.0/24", "via": f"{ip}.2"})
    rule = {"priority": 1, "iif": "in3", "oif": "out3", "action": "drop"}
    net.spec("r2")["firewall"] = {"default_forward": "accept", "rules": [rule]}
    async with twin_of(net) as twin:
        reasons = {result.reason for result in await twin.probe(FLOWS)}
    assert reasons == {"on some of the equal paths, r2 drops it: rule 1"}


async def test_the_last_address_of_an_ipv6_subnet_is_a_host():
    net = two_ways()
    net.lan6("r1", "fd00:1", "six")
    net.port("r1:printers", "fd00:2::1/64")
    async with twin_of(net) as twin:
        assert (await probe(twin, "six", "fd00:2::ffff:ffff:ffff:ffff")).delivered


async def test_the_same_ports_get_the_same_answer_again():
    net = two_ways()
    rule = {"priority": 1, "protocol": "tcp", "dst_ports": ["23"], "action": "drop"}
    net.spec("r2")["firewall"] = {"default_forward": "accept", "rules": [rule]}
    async with twin_of(net) as twin:
        result = await probe(twin, "left", "right", port=443, source_port=23)
    assert result.reason == "the reply is lost: r2 drops it: rule 1"


async def test_packets_that_loop_leave_no_gap_in_the_paths_of_others():
    net = two_ways()
    net.spec("r2")["routes"].append({"prefix": "10.2.0.99/32", "via": "10.0.1.1"})
    async with twin_of(net) as twin:
        await shell(twin, "left", "ping -i 0.005 -t 255 -s 1400 10.2.0.99 > /dev/null 2>&1 &")
        for _ in range(5):
            for result in await twin.probe(FLOWS):
                assert (result.delivered, routes_of(result)) == (True, {"left r1 r2 right"})
