"""containerlab topologies: imported, and as `-i` takes them."""

import json
import random

import pytest

from labproof_network.inventory import load
from labproof_network.sources.containerlab import read_file
from labproof_network.sources.output import as_files, loaded, summary
from labproof_network.sources.trees import read_tree
from labproof_reviewer.network_service import parts
from tests.network.review.office import git, run
from tests.network.sources.networks import write
from tests.support.cli import labproof_async

TOPOLOGY = """\
name: small
topology:
  defaults: {kind: linux}
  groups:
    hosts:
      exec: [ip link set eth1 up]
  nodes:
    r1:
      binds: ["__clabNodeName__:/etc/frr"]
    sw:
      kind: arista_ceos
      startup-config: |
        hostname other
        vlan 7
        username admin secret EosWord
        interface Ethernet1
           switchport access vlan 7
        interface Ethernet2/1
           switchport access vlan 7
    a:
      group: hosts
      env: {DB: EnvWord}
      exec:
        - ip a add 10.1.0.2/24 dev eth1
        - ip route replace default via 10.1.0.1
        - mysql -pExecWord
    b:
      group: hosts
      exec:
        - sh -c "ip addr add 10.2.0.2/24 dev eth1 && ip r add 10.1.0.0/24 via 10.2.0.1"
  links:
    - endpoints: ["a:eth1", "sw:eth1"]
    - endpoints: ["sw:eth2_1", "r1:eth1"]
    - type: veth
      endpoints: [{node: r1, interface: eth2}, {node: b, interface: eth1}]
"""
FRR = "interface eth1\n ip address 10.1.0.1/24\ninterface eth2\n ip address 10.2.0.1/24\n"
FILES = {"x.clab.yml": TOPOLOGY, "r1/frr.conf": FRR, "r1/daemons": "bgpd=no\n"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    write(FILES, tmp_path / "lab")
    return tmp_path


def imported(text):
    files = {path: each.encode() for path, each in (FILES | {"x.clab.yml": text}).items()}
    return read_file("x.clab.yml", files.get)


def host(*commands):
    nodes = {"h": {"kind": "linux", "exec": commands}, "br": {"kind": "bridge"}}
    links = [{"endpoints": [f"h:eth{n}", f"br:p{n}"]} for n in (1, 2)]
    inventory = loaded(imported(json.dumps({"topology": {"nodes": nodes, "links": links}})))
    return inventory.elements["h"]


def test_an_import_has_the_network_and_no_secret(here):
    result = run("import", "containerlab", "lab/x.clab.yml", "--out", "out", "--json")
    report = json.loads(result.stdout)
    assert (report["devices"], report["cables"], report["addresses"]) == (4, 3, 4)
    assert report["not_understood"] == [
        "x.clab.yml:26: exec > mysql <secret>",
        "x.clab.yml:22: env: <secret>",
    ]
    written = {path.name: path.read_text() for path in (here / "out").iterdir()}
    assert written == as_files(loaded(imported(TOPOLOGY)))
    assert "Word" not in str(written)
    for inventory in ("out", "lab/x.clab.yml"):
        assert run("-i", inventory, "trace", "a", "b").exit_code == 0


async def test_a_commit_a_remote_review_and_a_gate_read_the_bound_files(servers, here):
    await servers.mount("reviewer", parts)
    write({"labproof.yaml": 'inventory: lab/x.clab.yml\nuntested: ["*"]\n'}, here)
    git(here, "init", "-q"), git(here, "add", "-A"), git(here, "commit", "-qm", "base")
    head = {"r1/frr.conf": FRR + " shutdown\n", "x.clab.yml": TOPOLOGY.replace("EnvW", "NewW")}
    write(head, here / "lab")
    command = "-i", "lab/x.clab.yml", "review", "--from", "HEAD"
    local = run(*command).stdout
    assert "r1/frr.conf:5" in local and "(changed)" in local and "Word" not in local
    assert (await labproof_async(*command, "--remote", env=servers.env)).stdout == local
    gate = await labproof_async("gate", "--from", "HEAD", "-o", "comment.md", cwd=here)
    assert gate.returncode == 1 and "r1/frr.conf:5" in (here / "comment.md").read_text()


def test_ip_commands_stack_interfaces():
    ports = host(
        "ip link add bond0 type bond mode 802.3ad",
        "ip link set eth1 down",
        "ip link set eth1 master bond0",
        "ip link add link bond0 name v10 type vlan id 10",
        "ip -6 addr add 2001:db8::1/64 dev v10",
        "ip link set dev bond0 up mtu 9000",
    ).ports
    bond, tagged = ports["bond0"].interface, ports["v10"].interface
    assert (bond.members, bond.mtu, str(bond.vlan)) == (("eth1",), 9000, "trunk of 10")
    assert (tagged.parent, tagged.enabled, len(tagged.addresses)) == ("bond0", False, 1)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("ip route add default via 10.0.0.1", "the management network's route is there"),
        ("ip route add 10.0.0.0/8 via 10.0.0.1 table 7", "table 7"),
        ("ip addr add 10.0.0.1/24 dev eth9", "no link or command gives the node eth9"),
        ("ip link set eth1 down mtu 5", "mtu 5"),
        ("ip xfrm state add 0xabc", "exec > ip <secret>"),
        ("sh -c 'true || ip link set eth1 down'", "exec > sh <secret>"),
    ],
)
def test_a_command_that_is_not_understood_is_listed_and_does_nothing(command, said):
    spec = host(command).spec
    [entry] = spec.configuration.not_understood
    assert said in entry and (spec.interfaces, spec.routes) == (host().spec.interfaces, ())


def test_another_kind_keeps_its_cables_and_is_named():
    found = imported(TOPOLOGY.replace("arista_ceos", "nokia_srlinux"))
    report = summary(found, loaded(found))
    assert (report["devices"], report["cables"]) == (4, 3)
    assert "unsupported: of a nokia_srlinux node" in report["not_understood"][0]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("__clabNodeName__:", "../r1:", "only files in the topology's folder"),
        ("__clabNodeName__:", "/r1:", "only files in the topology's folder"),
        ("__clabNodeName__:", "r2:", "has no file r2/frr.conf"),
        ('"a:eth1"', '"c:eth1"', "no node 'c'"),
        ('"sw:eth2_1"', '"sw:Et1"', "sw:Ethernet1 already has the link on line 32"),
        ("kind: linux", "kind: linux.", "has the kind 'linux.'"),
        ("  links:", "  link:", "no key 'link'"),
        ("  nodes:\n", "  nodes:\n{{- range $i := seq 3 }}\n", "templates are not run"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(old, new, said):
    [problem] = imported(TOPOLOGY.replace(old, new)).problems
    assert said in problem.problem and problem.line


def test_a_link_out_of_the_folder_is_not_followed(here):
    (here / "lab/r1/frr.conf").rename(here / "elsewhere")
    (here / "lab/r1/frr.conf").symlink_to(here / "elsewhere")
    [error] = load(read_tree(here / "lab/x.clab.yml")).errors
    assert "has no file r1/frr.conf" in error.message


def test_a_damaged_topology_loads_or_says_why():
    chance, words = random.Random(1), TOPOLOGY.split(" ")
    for _ in range(150):
        damaged = list(words)
        at = chance.choice([n for n, word in enumerate(words) if word])
        damaged[at] = chance.choice([*filter(None, words), "[]", "7", "{}", "null", "''"])
        found = imported(" ".join(damaged))
        assert found.problems or loaded(found).devices


ADDRESS, ROUTE = "ip addr add 10.1.0.2/24 dev eth1", "ip route add 10.2.0.0/24 via 10.1.0.1"


@pytest.mark.parametrize(
    ("commands", "routes", "listed"),
    [
        ([ADDRESS, ROUTE], 1, 0),
        ([ROUTE, ADDRESS], 0, 1),
        ([ADDRESS.replace("ip", "ip -6"), ROUTE], 0, 2),
        ([ADDRESS, ROUTE, "ip link set eth1 down", "ip link set eth1 up"], 0, 0),
        ([ADDRESS, ROUTE, "ip link set eth2 down"], 1, 0),
    ],
)
def test_a_route_lasts_only_as_the_kernel_would_keep_it(commands, routes, listed):
    spec = host(*commands).spec
    assert (len(spec.routes), len(spec.configuration.not_understood)) == (routes, listed)


@pytest.mark.parametrize(("image", "is_listed"), [("alpine:3", True), ("frrouting/frr:9", False)])
def test_an_image_that_may_not_run_frr_is_listed(image, is_listed):
    text = TOPOLOGY.replace("    r1:\n", f"    r1:\n      image: {image}\n")
    assert ("taken to run FRR" in str(imported(text).drafts[0].not_understood)) == is_listed
