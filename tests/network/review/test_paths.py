"""The paths of findings, as the dashboard draws them."""

from labproof_network.inventory import ParseCache, memory_tree
from labproof_reviewer.network.review.engine import Snapshot, review
from labproof_reviewer.network.review.settings import Settings
from tests.network.flows.networks import enterprise
from tests.network.inventory.builder import access
from tests.network.review.office import files_of


def path_of(rule, base, head):
    """Each leg before and after, as its devices and its ending."""
    cache = ParseCache()
    sides = (Snapshot(memory_tree(files_of(side)), cache) for side in (base, head))
    paths = review(*sides, Settings(), with_paths=True).impact.paths
    path = next(path for (id, _), path in paths.items() if id == rule)
    return [
        f"{' '.join(hop.device for hop in leg.hops)} {'>' if leg.arrives else 'x'} {leg.ending}"
        for leg in (*path.before, *path.after)
    ]


REACHED = "floor/db floor/edge core/core core/gw > reaches gw:lan at 10.0.10.1"


def test_a_cut_off_host_gets_as_far_as_the_edit(base, head):
    head.port("core", "gw")["vlan"] = access(11)
    before, after = path_of("LP001", base, head)
    assert before == REACHED
    assert after.startswith("floor/db floor/edge core/core x cut off by moving core:gw")


def test_a_mistyped_gateway_stops_at_the_host_and_was_never_reached(base, head):
    head.port("db", "eth0")["ipv4"]["gateway"] = "10.0.10.254"
    assert path_of("LP001", base, head) == [
        REACHED,
        "floor/db x cut off by changing the gateway of db:eth0 from 10.0.10.1 to 10.0.10.254",
    ]


def test_a_renamed_device_has_its_new_name_on_both_sides(base, head):
    head.rename("edge", "rim")
    head.remove("gw-link")
    assert all(leg.startswith("floor/db floor/rim ") for leg in path_of("LP001", base, head))


def test_a_gateway_that_is_given_up(base, head):
    head.port("gw", "lan")["ipv4"] = ["10.0.10.2/24"]
    before, after = path_of("LP002", base, head)
    assert before == REACHED
    assert after.endswith("core/gw x cut off by renumbering gw:lan from 10.0.10.1 to 10.0.10.2")
    head.remove("gw", "gw-link")
    assert path_of("LP002", base, head)[1].endswith("core/core x cut off by removing router gw")


def test_a_lost_reply_is_drawn_with_its_request():
    site = enterprise()
    site.spec("fw")["firewall"]["nat"] = []
    *working, reply = path_of("LP007", site.base_texts, site.texts())
    assert [" > delivered" in leg for leg in working] == [True] * 3
    assert reply.startswith("internet isp x isp has no route to 10.1.")


def test_an_opened_flow_stops_before_and_arrives_after():
    site = enterprise()
    site.spec("fw")["firewall"]["rules"].append({"priority": 11, "action": "accept"})
    before, after = path_of("LP009", site.base_texts, site.texts())
    assert "fw x blocked on fw by" in before and " > delivered to" in after


def test_a_shrunk_flow_says_both_sizes():
    site = enterprise()
    for label in site.cable_on("plant:up")["spec"]["endpoints"]:
        site.port(label)["mtu"] = 1300
    before, after = path_of("LP010", site.base_texts, site.texts())
    assert before.endswith("up to 1400 bytes") and after.endswith("up to 1300 bytes")
