"""Configurations as `-i` takes them: in reviews, in git, remotely, and in a gate."""

import json

import pytest

from labproof_cli.sides import read_sides
from labproof_network.inventory import load, memory_tree
from labproof_network.sources.trees import read_tree
from labproof_reviewer.network_service import parts
from tests.network.review.office import git, run
from tests.network.sources.networks import (
    EDGE,
    JUNOS,
    SECRETS,
    campus,
    edited,
    host,
    line_with,
    write,
)
from tests.support.cli import labproof_async

WEB = " permit tcp 10.1.0.0 0.0.0.255 any eq www\n"
SHUT = edited(campus(), "configs/leaf", "   network", "   neighbor CORE shutdown\n   network")
SWITCH = """\
apiVersion: netviz.dev/v1alpha1
kind: switch
metadata: {name: sw}
spec: {interfaces: [{name: e1, type: ethernet}]}
"""
SUITE = """\
apiVersion: labproof/v1
kind: testsuite
metadata: {name: intent}
spec:
  assertions:
    - {assert: reachable, from: pc, to: web, protocol: tcp, port: 80}
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return tmp_path


def review(here, base, head):
    """The comment, and its findings as (rule, file, line)."""
    write(base, here / "old"), write(head, here / "net")
    result = run("-i", "net", "review", "--from", "./old", "--sarif-out", "s", "--plan-out", "p")
    everything = result.output + (here / "s").read_text() + (here / "p").read_text()
    assert not [secret for secret in SECRETS if secret in everything]
    findings = []
    for each in json.loads((here / "s").read_text())["runs"][0]["results"]:
        place = each["locations"][0]["physicalLocation"]
        if each["ruleId"].startswith("LP"):
            file = place["artifactLocation"]["uri"].removeprefix("net/")
            findings.append((each["ruleId"], file, place["region"]["startLine"]))
    return result.stdout, findings


def committed(here, files):
    write(files, here)
    git(here, "init", "-q"), git(here, "add", "-A"), git(here, "commit", "-qm", "base")


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_a_finding_points_at_the_configuration(here):
    head = edited(campus(), "configs/edge.cfg", WEB, f"{WEB} permit tcp any any eq 22\n")
    comment, findings = review(here, campus(), head)
    assert findings == [("LP009", "configs/edge.cfg", line_with(EDGE, "eq www") + 1)]
    assert "inferred from shared subnets" in comment


def test_a_finding_points_at_the_iptables_file(here):
    base = edited(campus(), "hosts/web.json", '"web",', '"web", "iptablesFile": "iptables/web",')
    base["iptables/web"] = "*filter\n:INPUT ACCEPT [0:0]\nCOMMIT\n"
    head = edited(base, "iptables/web", "COMMIT", "-A INPUT -p tcp --dport 80 -j DROP\nCOMMIT")
    assert review(here, base, head)[1] == [("LP008", "iptables/web", 3)]


def test_a_host_that_joins_an_inferred_link_makes_no_single_point_of_failure(here):
    head = campus() | {"hosts/pc2.json": host("pc2", "10.1.0.11/24", "10.1.0.1")}
    assert review(here, campus(), head)[1] == []


def test_point_to_point_on_one_end_of_a_link_is_an_outage(here):
    port = "interface GigabitEthernet0/0\n"
    head = edited(campus(), "configs/edge.cfg", port, f"{port} ip ospf network point-to-point\n")
    assert [rule for rule, *_ in review(here, campus(), head)[1]] == ["LP007"]


def test_what_cannot_affect_traffic_is_no_change(here):
    head = edited(campus(), "configs/edge.cfg", "SnmpWord RO", "Other RO\nntp server 10.0.0.1")
    comment, findings = review(here, campus(), head)
    assert "✅" in comment and "no change to the network" in comment and not findings


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("configs/edge.cfg", "line vty", "ip nat pool A\nline vty", "ip nat pool"),
        ("configs/leaf", "7 SessionWord", "7 VtyWord", "(changed)"),
        ("configs/core/frr.conf", "SessionWord", "VtyWord", "(changed)"),
    ],
)
def test_a_change_that_is_not_understood_is_said(here, path, old, new, said):
    head = edited(campus(), path, old, new)
    comment, findings = review(here, campus(), head)
    assert findings == [("LP011", path, line_with(head[path], new.split("\n")[0]))]
    assert said in comment
    assert "` and `" not in comment, "the line is quoted once"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("SnmpWord\nVtyWord\n", "SnmpWord\nFrrWord\n", "FrrWord"),
        ("SnmpWord\nVtyWord\n", "SnmpWord\nFrrWord\nVtyWord\n", "FrrWord"),
        ("SnmpWord\nVtyWord\n", "VtyWord\nSnmpWord\n", "VtyWord"),
        ("SnmpWord\nVtyWord\n", "VtyWord\n", "VtyWord"),
        ("ip nat pool VtyWord\n", "ip nat pool FrrWord\nhostname renamed\n", "FrrWord"),
    ],
    ids=["edited", "added", "moved", "removed", "and the device renamed"],
)
def test_an_edit_of_hidden_words_is_said_at_its_line(here, old, new, line):
    start = "hostname edge\n"
    base, head = (edited(campus(), "configs/edge.cfg", start, start + each) for each in (old, new))
    place = "LP011", "configs/edge.cfg", line_with(head["configs/edge.cfg"], line)
    assert place in review(here, base, head)[1]
    assert review(here, head, head)[1] == []


MIXED = campus() | {"configs/fw.conf": JUNOS}


@pytest.mark.parametrize(
    "head",
    [
        edited(MIXED, "configs/fw.conf", "host-name fw", "host-name fw2"),
        edited(MIXED, "configs/edge.cfg", " ip access-group", " ip ospf cost 5\n ip access-group"),
        campus(),
    ],
    ids=["edited", "beside it", "removed"],
)
def test_another_vendor_never_gets_a_green_tick(here, head):
    comment, findings = review(here, MIXED, head)
    assert [rule for rule, _, _ in findings] == ["LP011"]
    assert "✅" not in comment and "unsupported" in comment


def test_validate_names_another_vendor_unless_it_is_ignored(here):
    write(MIXED, here / "net")
    assert "configs/fw.conf is unsupported (platform: junos)" in run("-i", "net", "validate").stdout
    (here / "net/.netvizignore").write_text("fw.conf\n")
    assert "fw" not in run("-i", "net", "validate").stdout


def test_an_mtu_difference_stops_ospf_only_if_the_change_brings_it(here):
    uplink = " ip address 10.0.12.1"
    jumbo = edited(campus(), "configs/edge.cfg", uplink, f" mtu 9000\n{uplink}")
    assert "LP007" in [rule for rule, _, _ in review(here, campus(), jumbo)[1]]
    assert run("-i", "net", "trace", "pc", "web").exit_code == 0
    assert review(here, jumbo, jumbo)[1] == []
    write(edited(jumbo, "configs/edge.cfg", " mtu", " ip mtu"), here / "net")
    assert run("-i", "net", "trace", "pc", "web").exit_code == 1


def test_a_test_suite_may_lie_beside_configurations(here):
    base = campus() | {"tests/intent.yaml": SUITE, "vars.yml": "password: VtyWord\n"}
    comment, findings = review(here, base, edited(base, "configs/edge.cfg", WEB, ""))
    assert "LP005" in [rule for rule, _, _ in findings], comment


@pytest.mark.parametrize("text", [SWITCH, SWITCH.replace("kind: switch", "kind:\n  switch")])
def test_an_inventory_in_yaml_means_the_same_beside_configurations(here, text):
    committed(here, under("net", campus() | {"sw.yaml": text}))
    sides = read_sides(here / "net", "HEAD")
    assert [list(load(side.tree).elements) for side in (sides.base, sides.head)] == [["sw"]] * 2


def test_a_commit_is_read_as_its_checkout_is_even_if_it_has_moved(here):
    committed(here, under("net", campus()))
    assert "no change to the network" in run("-i", "net", "review", "--from", "HEAD").stdout
    (here / "net").rename(here / "moved")
    write(SHUT, here / "moved")
    result = run("-i", "moved", "review", "--from", "HEAD")
    assert result.exit_code == 1 and "LP007" in result.stdout


def test_an_import_of_another_version_is_refused(here):
    tree = read_tree(write(campus(), here))
    files = dict(zip(tree.ids, tree.read(list(tree.ids)), strict=True))
    newer = {path: data.replace(b'"version":1', b'"version":2') for path, data in files.items()}
    assert "another version" in load(memory_tree(newer)).errors[0].message


async def test_a_remote_review_gets_no_secret_and_says_the_same(servers, here):
    await servers.mount("reviewer", parts)
    head = edited(SHUT, "configs/leaf", "SessionWord", "VtyWord") | {"a.yml": "key: VtyWord"}
    write(MIXED, here / "old"), write(head | {"configs/fw.conf": JUNOS}, here / "net")
    command = "-i", "net", "review", "--from", "./old"
    remote = await labproof_async(*command, "--remote", env=servers.env)
    assert (remote.returncode, remote.stdout) == (1, run(*command).stdout)
    sides = read_sides(here / "net", "./old")
    sent = f"{sides.base.files({})}{sides.head.files({})}"
    assert "10.0.23.1" in sent and not [secret for secret in SECRETS if secret in sent]


@pytest.mark.parametrize(
    ("head", "said"), [(SHUT, "LP007"), ({".netvizignore": "spare\n"}, "in place but unread")]
)
async def test_a_gate_takes_configurations(here, head, said):
    base = under("net", campus() | {"configs/spare": "version 15.2\nhostname spare\n"})
    committed(here, base | {"labproof.yaml": 'inventory: net\nuntested: ["*"]\n'})
    write(head, here / "net")
    result = await labproof_async("gate", "--from", "HEAD", "-o", "comment.md", cwd=here)
    assert result.returncode != 0 and said in (here / "comment.md").read_text(), result.stderr


@pytest.mark.parametrize(
    ("extra", "is_covered"),
    [
        ({}, True),
        ({"configs/old.cfg": "version 15.2\nhostname old\nrouter eigrp 1\n"}, False),
        ({"configs/fw.conf": JUNOS}, False),
    ],
)
async def test_a_twin_covers_nothing_beside_routes_that_it_lacks(here, extra, is_covered):
    base = campus() | extra
    committed(here, under("net", base) | {"labproof.yaml": "inventory: net\ntwin: true\n"})
    write(edited(base, "configs/leaf", "Ethernet2\n", "Ethernet2\n   mtu 9000\n"), here / "net")
    result = await labproof_async("gate", "--from", "HEAD", "--dry-run", "--json", cwd=here)
    [leaf] = [each for each in json.loads(result.stdout)["devices"] if each["device"] == "leaf"]
    assert (leaf["status"] == "covered", "(LP011)" in leaf["detail"]) == (
        is_covered,
        not is_covered,
    )
