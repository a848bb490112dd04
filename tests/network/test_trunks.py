"""The model of a ring of trunks grows with its ports, and not with switches times VLANs."""

from bench.vlans import ring
from labproof_network.inventory import load, memory_tree
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.impact.assessment import Side, assess


def test_a_vlan_has_relays_only_where_it_ends_or_is_cut():
    switches, vlans = 30, 60
    documents = ring(switches, vlans)
    base, head = (
        Side(load(memory_tree({"ring.yaml": "---\n".join(each)})))
        for each in (documents, documents[:-1])
    )
    [finding] = assess(base, head, {}, Grading(), Grading()).findings
    assert (finding.rule, finding.subject.split()[:3]) == (
        "LP003",
        ["removing", "cable", "sw-29-east"],
    )
    layer2 = base.network.layer2
    assert len(layer2.trunks.classes) == 1
    assert 2 * vlans < len(layer2.trunked_relays()) <= 4 * vlans
