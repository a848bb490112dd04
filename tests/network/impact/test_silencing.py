"""LP004, and how flags, settings and annotations grade the other rules."""

import pytest

from labproof_reviewer.network.impact.assessment import Impact
from tests.network.impact.college import UPLINK_2
from tests.network.inventory.builder import cable, document, text_of


def mismatch_mtu(net):
    net.port("east-srv:eth0")["mtu"] = 9000
    net.port("east-acc-1:p2")["mtu"] = 1500


def annotate(net, name, rules):
    net[name]["metadata"]["annotations"] = {"netviz/ignore": rules}


@pytest.mark.parametrize(
    ("before", "after", "edit"),
    [
        ("", 'ignore = ["NV-C010"]', "silences W102, which hides 1 finding (1 W102): "),
        (
            "",
            'severity = {W102 = "info"}',
            "downgrades W102 from warning to info, which plays down 1",
        ),
        ("strict = true", "", "is no longer strict, which plays down "),
        ("", 'ignore = ["W102", "LP004"]', "silences W102"),
    ],
)
def test_settings_that_hide_findings(net, before, after, edit):
    net.files["netviz.toml"] = f"[validate]\n{before}"
    net.commit()
    mismatch_mtu(net)
    net.files["netviz.toml"] = f"[validate]\n{after}"
    [finding] = net.findings()
    assert finding.startswith(f"LP004 netviz.toml {edit}")


def test_settings_that_hide_nothing(net):
    net.files["netviz.toml"] = '[validate]\nignore = ["W102"]\nseverity = {W103 = "error"}'
    assert net.findings() == []


def test_a_new_annotation_that_hides_a_finding(net):
    mismatch_mtu(net)
    annotate(net, "east-srv", "W102, W103")
    [finding] = net.findings()
    assert finding.startswith(
        "LP004 the netviz/ignore annotation of east-srv now silences W102, which hides 1 finding"
    )
    assert net.findings(disable=["W102"]) == net.findings(disable=["LP004"]) == []


def test_an_old_annotation_stays_old_through_a_rename(net):
    mismatch_mtu(net)
    annotate(net, "east-srv", "W102")
    net.commit()
    net.replace_text("east-srv", "files")
    assert net.findings() == []


@pytest.mark.parametrize(
    "silence",
    [
        lambda net: annotate(net, "east-desk-2", "all"),
        lambda net: annotate(net, "east-uplink-2", "LP001"),
        lambda net: net.files.update({"netviz.toml": '[validate]\nignore = ["LP001"]'}),
    ],
)
def test_an_outage_can_be_silenced_but_not_quietly(net, silence):
    net.drop_vlan(10, *UPLINK_2)
    silence(net)
    [finding] = net.findings()
    assert finding.startswith("LP004")
    assert "LP001" in finding


def test_an_annotation_from_before_silences_an_outage(net):
    annotate(net, "east-desk-2", "LP001")
    net.commit()
    net.drop_vlan(10, *UPLINK_2)
    assert net.impact() == Impact()


def test_flags_apply_as_to_any_rule(net):
    net.remove("east-mid")
    assert [finding.severity for finding in net.impact(strict=True).findings] == ["error"]
    assert net.findings(disable=["lp003"]) == []


@pytest.fixture
def with_a_bad_file(net):
    net.add(cable("east-acc-2:p2", "nowhere:eth0", "dangling"), file="east/old.yaml")
    net.commit()
    return net


@pytest.mark.parametrize("where", [".netvizignore", "east/.netvizignore"])
def test_ignoring_a_file_with_findings(with_a_bad_file, where):
    with_a_bad_file.files[where] = "old.yaml\n"
    [finding] = with_a_bad_file.impact().findings
    assert finding.message.startswith(".netvizignore now excludes 1 file (east/old.yaml), and so")
    assert "E001" in finding.message
    assert finding.place.file == where


@pytest.mark.parametrize("hiding_place", ["_attic/old.yaml", "east/old.yaml.off"])
def test_moving_a_file_out_of_sight(with_a_bad_file, hiding_place):
    files = with_a_bad_file.files
    files[hiding_place] = text_of(*files.pop("east/old.yaml"))
    [finding] = with_a_bad_file.findings()
    assert finding.startswith(f"LP004 moving or renaming hides 1 file ({hiding_place}), and so")


def test_deleting_a_bad_file_is_a_fix(with_a_bad_file):
    del with_a_bad_file.files["east/old.yaml"]
    assert with_a_bad_file.findings() == []


def test_a_file_that_arrives_with_a_pattern_to_hide_it(net):
    net.files |= {"drafts/broken.yaml": "kind: [", ".netvizignore": "drafts/\n"}
    [finding] = net.findings()
    assert finding.startswith("LP004 .netvizignore now excludes 1 file (drafts/broken.yaml)")


def test_a_file_under_an_old_pattern_is_nobody_s_business(net):
    net.files[".netvizignore"] = "drafts/\n"
    net.commit()
    net.files["drafts/broken.yaml"] = "kind: ["
    assert net.findings() == []


def test_ignoring_the_suite_that_a_change_breaks(net):
    promise = {"assert": "reachable", "from": "east-desk-1", "to": "west-srv"}
    net.add(document("testsuite", "promises", assertions=[promise]), file="tests.yaml")
    net.commit()
    net.retire("west-srv")
    net.files[".netvizignore"] = "tests.yaml\n"
    [finding] = net.findings()
    assert finding.startswith("LP004 .netvizignore now excludes 1 file (tests.yaml), and so ")
    assert "LP005" in finding
