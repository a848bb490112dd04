from pathlib import Path

import pytest

from labproof_reviewer.network import rule_pages
from labproof_reviewer.network.catalogue import CATALOGUE
from labproof_reviewer.network.rules import RULES
from labproof_reviewer.network.rules.grouping import MAX_PARTNERS
from tests.network.inventory.builder import findings_of, port
from tests.network.rules.cases import CASES, camera, host, ip, lag, link, pair, racked, radio

each_case = pytest.mark.parametrize("case", CASES, ids=[case.rule for case in CASES])


def reported(rule, documents):
    findings = findings_of(*documents)
    assert [finding.message for finding in findings if finding.is_load_error] == []
    return [finding for finding in findings if finding.rule == rule]


@each_case
def test_a_broken_rule_is_reported_at_its_field(case):
    [finding] = reported(case.rule, case.build(case.broken))
    assert f"{finding.element} {finding.pointer}" == case.at
    assert f"'{finding.element}" in finding.message


@each_case
def test_a_kept_rule_is_silent(case):
    assert reported(case.rule, case.build(case.sound)) == []


@each_case
def test_an_annotation_on_the_element_silences_the_rule(case):
    documents = case.build(case.broken)
    [metadata] = (d["metadata"] for d in documents if d["metadata"]["name"] == case.at.split()[0])
    metadata["annotations"] = {**metadata.get("annotations", {}), "netviz/ignore": case.rule}
    assert reported(case.rule, documents) == []


@each_case
def test_a_finding_keeps_its_identity_when_interfaces_are_reordered(case):
    documents = case.build(case.broken)
    [before] = reported(case.rule, documents)
    for written in documents:
        written["spec"].get("interfaces", []).reverse()
    assert [finding.identity for finding in reported(case.rule, documents)] == [before.identity]


def test_there_are_109_rules_and_each_has_a_case():
    assert len(RULES) == 109
    assert {case.rule for case in CASES} == {rule.id for rule in RULES}


def test_no_two_rules_answer_to_one_name():
    names = [name for rule in CATALOGUE for name in (rule.id, *rule.aliases)]
    assert len(names) == len(set(names))


def test_the_manual_is_current():
    page = Path(__file__).parents[3] / "docs" / "validation-rules.md"
    assert page.read_text() == rule_pages.manual(), f"run: labproof rules --markdown > {page}"


def test_stacked_interfaces_may_share_a_mac():
    mac = "00:1e:8c:00:00:01"
    assert reported("E003", [host("a", port("e", mac=mac), lag("e", mac=mac))]) == []


def test_an_address_in_a_network_namespace_is_private_to_its_machine():
    inside = port("e", **ip("172.17.0.2/16"), netns="n")
    assert reported("E004", [host(name, inside, netns=[{"name": "n"}]) for name in "ab"]) == []


def test_a_cable_on_a_missing_port_still_connects_its_device():
    assert reported("W103", pair(b="b:gone")) == []


def test_power_comes_only_over_the_first_cable_of_a_port():
    *devices, powered = camera({"standard": "802.3at"})
    plain = link(b="x:e", name="c2")
    assert len(reported("E041", [*devices, host("x"), plain, powered])) == 1
    assert reported("E041", [*devices, host("x"), powered, plain]) == []


def test_a_misspelt_port_gets_a_suggestion():
    [finding] = reported("E001", [host("a"), host("b", port("eth0")), link(b="b:eht0")])
    assert "did you mean 'eth0'?" in finding.message


@pytest.mark.parametrize(
    ("rule", "crowd"),
    [
        ("E025", lambda size: [racked(f"h{n}", position=1) for n in range(size)]),
        ("W134", lambda size: [host("a", *(port(f"w{n}", **radio()) for n in range(size)))]),
        (
            "W111",
            lambda size: [host("a", *(port(f"e{n}", **ip(f"10.0.0.{n}/8")) for n in range(size)))],
        ),
    ],
)
def test_a_rule_about_pairs_names_every_pair_of_a_few_and_stays_linear_in_a_crowd(rule, crowd):
    assert len(reported(rule, crowd(4))) == 6
    assert 199 <= len(reported(rule, crowd(200))) <= 200 * MAX_PARTNERS
