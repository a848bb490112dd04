import copy
import random

import pytest

from labproof_network.forwarding.network import Network
from tests.network.impact.brute_force import VLANS, RandomNetwork, Search
from tests.network.impact.drafts import Draft
from tests.network.inventory.builder import access

BATCHES = [range(start, start + 25) for start in range(0, 100, 25)]


def modelled(seed, **options):
    documents = RandomNetwork(random.Random(seed), **options).documents
    network = Network(Draft(*documents).base)
    addressed = {(p.host.name, p.port.name): p for p in network.layer3.ip_interfaces if p.address}
    return documents, network, addressed


def edit_at_random(draft, rng):
    cables = [each for each in draft.documents() if each["kind"] == "cable"]
    ends = rng.choice(cables)["spec"]["endpoints"]
    config = draft.port(ends[1])["vlan"]
    match rng.randrange(4):
        case 0:
            draft.unplug(ends[0])
        case 1:
            draft.shut(*ends)
        case 2 if ends[1].startswith("sw"):
            draft.retire(ends[1].split(":")[0])
        case _:
            untagged = access(rng.choice(VLANS))
            fewer = {**config, "trunk_vlans": config.get("trunk_vlans", [])[1:]}
            draft.port(ends[1])["vlan"] = fewer if fewer["trunk_vlans"] else untagged


def single_points(documents, hosts):
    """For each host that reaches the router, the parts without which it does not."""
    whole = Search(documents)
    points = {host: set() for host in hosts if whole.reaches_edge(host)}
    for part in (each["metadata"]["name"] for each in documents):
        search = Search(documents, part)
        for host in points if "edge" in search.devices else ():
            if part != host[0] and not search.reaches_edge(host):
                points[host].add(part)
    return points


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_reachability(seeds):
    outcomes = set()
    for seed in seeds:
        documents, _, addressed = modelled(seed)
        search = Search(documents)
        for source, a in addressed.items():
            found = {
                key
                for key, b in addressed.items()
                if set(a.routing_domains) & set(b.routing_domains)
            }
            assert found | {source} == search.reached_from(source) | {source}, (seed, source)
            outcomes.add(len(found) == len(addressed))
    assert outcomes == {True, False}


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_single_failures(seeds):
    kinds = set()
    for seed in seeds:
        documents, network, addressed = modelled(seed, crosses_vlans=False)
        edge_needs = network.failures.needs(network.inventory.elements["edge"])
        hosts = [key for key in addressed if key[1] == "bond"]
        for host, expected in single_points(documents, hosts).items():
            parts = network.failures.uplink_group_of[addressed[host]].cut_by.keys() - edge_needs
            assert {part.name for part in parts} == expected, (seed, host)
            kinds.update(part.kind for part in parts)
    assert kinds == {"cable", "switch", "pdu"}


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_no_outage_is_missed_and_none_is_invented(seeds):
    outages = 0
    for seed in seeds:
        rng = random.Random(seed)
        draft = Draft(*RandomNetwork(rng).documents)
        before = Search(copy.deepcopy(draft.documents()))
        edit_at_random(draft, rng)
        after, impact = Search(draft.documents()), draft.impact()
        for host in (key for key in after.addressed if key[1] == "bond"):
            if before.reaches_edge(host) and not after.reaches_edge(host):
                assert host[0] in impact.cut_off, (seed, host)
                outages += 1
            elif host[0] in impact.cut_off:
                is_unplugged = not any(end[0] == host[0] for end in after.far_end)
                lost_neighbours = set(before.neighbours(host)) - set(after.neighbours(host))
                lost_peers = before.reached_from(host) - after.reached_from(host)
                assert is_unplugged or lost_neighbours or lost_peers, seed
        assert not any(finding.message.startswith("the change") for finding in impact.findings), (
            seed
        )
    assert outages


def test_an_unchanged_network_has_no_findings_even_when_both_sides_are_modelled():
    for seed in range(40):
        draft = Draft(*RandomNetwork(random.Random(seed)).documents)
        draft.move_folder("net.yaml", "elsewhere/net.yaml")
        assert draft.findings() == [], seed
