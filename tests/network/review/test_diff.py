import json
import os
import sys
from xml.etree import ElementTree

import pygraphviz
import pytest

from labproof_reviewer.network.review.documents import Documents
from labproof_reviewer.network.review.drawings import small_drawing
from tests.network.inventory.builder import cable, device, document, port
from tests.network.inventory.test_v1 import v1
from tests.network.review.office import host, review_of, run, write

ODD = 'a" -- "b\\ <script>x()<script> &amp; \\N'


@pytest.fixture
def diff(here, base, head):
    def draw(*flags):
        sides = "--from", write(base, here / "old"), "--to", write(head, here / "new")
        return run("diff", *sides, *flags)

    return draw


@pytest.fixture
def reworked(head):
    head.remove("db", "db-link")
    head.rename("web", "www")
    head.port("edge", "p2")["mtu"] = 9000
    head["floor/new.yaml"] = [host("new", 13), cable("new:eth0", "edge:p2", "new-link")]


def marks(done):
    found = json.loads(done.stdout)["diff"]
    return found["nodes"] | found["edges"]


def svg_texts(svg):
    root = ElementTree.fromstring(svg)
    assert not [part for part in root.iter() if part.tag.endswith("script")]
    return [part.text for part in root.iter("{http://www.w3.org/2000/svg}text")]


def test_json_marks_every_part_and_carries_the_plan(diff, reworked, here):
    done = diff("-f", "json")
    graph = json.loads(done.stdout)
    assert marks(done) == {
        "floor/db": "removed",
        "floor/db-link": "removed",
        "floor/edge": "changed",
        "floor/www": "changed",
        "floor/new": "added",
        "floor/new-link": "added",
    }
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert nodes["floor/www"]["diff"] == {"mark": "changed", "renamedFrom": "floor/web"}
    assert nodes["floor/edge"]["diff"]["fields"] == ["spec.interfaces[name=p2].mtu"]
    assert (nodes["floor/new"]["vlans"], nodes["core/gw"]["diff"]) == ([10], {"mark": "unchanged"})
    plan = run("plan", "--from", here / "old", "--to", here / "new", "--json")
    assert graph["changeset"] == json.loads(plan.stdout)
    assert done.stderr == "diff at layer l1: 2 added, 2 changed, 2 removed\n"


def test_dot_has_devices_as_nodes_and_cables_as_edges(diff, reworked):
    graph = pygraphviz.AGraph(string=diff().stdout)
    assert (len(graph.nodes()), len(graph.edges())) == (6, 5)
    assert "dashed" in graph.get_node("floor/db").attr["style"]
    assert graph.get_edge("floor/edge", "floor/new").attr["label"].startswith(" + new-link")


@pytest.mark.parametrize(("picture", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_pictures(diff, reworked, here, picture, start):
    diff("-f", picture, "-o", "new/picture", "--routing", "orthogonal", "--rankdir", "lr")
    assert (here / "new/picture").read_bytes().startswith(start)


def test_only_fontconfigs_warnings_are_held_back(diff, monkeypatch, capfd):
    def draw(graph, **options):
        os.write(2, b"Fontconfig warning: unknown element\nWarning: no room\n")
        return b"<svg/>"

    monkeypatch.setattr("pygraphviz.AGraph.draw", draw)
    said = diff("-f", "svg").stderr + capfd.readouterr().err
    assert "no room" in said and "Fontconfig" not in said


def test_text_from_the_inventory_stays_text(diff, head):
    head.move("floor/", f"{ODD}/")
    head.find("gw")["metadata"]["description"] = ODD
    flags = "--group-by-namespace", "--element-ids", "--link-template", "https://git.example/{file}"
    assert ODD in svg_texts(diff("-f", "svg", *flags).stdout)
    page = diff("-f", "html", "--title", ODD, *flags).stdout
    assert "<script" not in page and "<svg" in page


def test_the_reviews_own_drawing_needs_no_graphviz(base, head, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    base.move("core/", f"{ODD}/")
    head.remove("uplink")
    review = review_of(base, head)
    texts = svg_texts(small_drawing(review, Documents(review)))
    assert {"- uplink", "server, CUT OFF", f"was {ODD}/gw"} <= set(texts)


def test_without_the_extra_the_message_says_how_to_install_it(diff, reworked, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    done = diff("-f", "svg")
    assert done.exit_code == 2
    assert "labproof[draw]" in done.stderr and "pip install" in done.stderr
    assert "+ new-link" in diff("-f", "html").stdout


def test_a_moved_cable_is_also_drawn_where_it_was(diff, head):
    head.find("db-link")["spec"]["endpoints"] = ["core:gw", "db:eth0"]
    graph = pygraphviz.AGraph(string=diff("--context", "0").stdout)
    assert sorted(graph.nodes()) == ["core/core", "floor/db", "floor/edge"]
    assert graph.get_edge("floor/edge", "floor/db").attr["style"] == "dashed"


def test_targets_narrow_the_marks_and_not_the_graph(diff, reworked):
    done = diff("-f", "json", "--target", "device.*/new")
    assert marks(done) == {"floor/new": "added"}
    assert len(json.loads(done.stdout)["nodes"]) == 6


def test_a_large_network_is_drawn_near_its_change(diff, base, head):
    base["many.yaml"] = head["many.yaml"] = [device(f"s{n}", port("p")) for n in range(300)]
    head.find("web")["spec"]["model"] = "M2"
    done = diff("-f", "mermaid")
    assert "drew the 2 of 305 nodes" in done.stderr


def layered(changed):
    def router(name, number):
        neighbours = [{"address": f"10.9.0.{3 - number}", "remote_asn": 65000}] * changed
        return device(
            name,
            port("e", ipv4=[f"10.9.0.{number}/{30 if changed else 29}"]),
            port("wg", type="tunnel"),
            kind="router",
            routing={"bgp": {"asn": 65000, "neighbors": neighbours}},
            power={"inputs": [f"pdu:{number + 2 * changed}"]},
        )

    return [
        router("a", 1),
        router("b", 2),
        document("pdu", "pdu", outlets="1-4"),
        document("patchpanel", "pp", ports="1-2"),
        cable("a:e", "pp:front/1", "near"),
        cable("pp:rear/1", "b:e", "far", length_m=1 + changed),
        document("tunnel", "vpn", type="wireguard", endpoints=["a:wg", "b:wg"], mtu=1400 + changed),
        document("user", "backup"),
        document("group", "staff", members=["backup"] * changed),
    ]


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("physical", {"far": "changed", "near": None}),
        ("l1", {"near": "changed", "vpn": "changed"}),
        ("l3", {"subnet:10.9.0.0/30": "added", "subnet:10.9.0.0/29": "removed"}),
        ("overlay", {"tunnel:vpn": "changed"}),
        ("routing", {"a#bgp#b": "added"}),
        ("power", {"pdu:1#power:a": "removed", "pdu:3#power:a": "added"}),
        ("identity", {"staff#backup": "added"}),
    ],
)
def test_layers(diff, base, head, layer, expected):
    base["wan.yaml"], head["wan.yaml"] = layered(0), layered(1)
    found = marks(diff("-f", "json", "--layer", layer))
    assert {name: found.get(name) for name in expected} == expected
    assert svg_texts(diff("-f", "svg", "--layer", layer).stdout)


def test_an_unnumbered_session_of_a_vrf_is_drawn(diff, head):
    bgp = {"asn": 1, "neighbors": [{"interface": "e", "remote_asn": "internal"}]}
    vrfs = [{"name": "red", "routing": {"bgp": bgp}}]
    routers = (v1(device(name, port("e", vrf="red"), kind="router", vrfs=vrfs)) for name in "ab")
    head["wan.yaml"] = [*routers, cable("a:e", "b:e")]
    assert "a#bgp#b" in marks(diff("-f", "json", "--layer", "routing"))


def test_a_saved_plan_is_drawn_only_on_the_state_that_it_was_made_from(diff, reworked, here):
    expected = marks(diff("-f", "json"))
    run("-i", "old", "plan", "--to", "new", "-out", "p.json")
    assert marks(run("-i", "old", "diff", "--plan", "p.json", "-f", "json")) == expected
    stale = run("-i", "new", "diff", "--plan", "p.json")
    assert stale.exit_code == 1 and "another state" in stale.stderr
    plan = json.loads((here / "p.json").read_text())
    for damage in ({"schemaVersion": 2}, {"changes": [{"action": "delete", "address": "x"}]}):
        (here / "p.json").write_text(json.dumps(plan | damage))
        assert run("-i", "old", "diff", "--plan", "p.json").exit_code == 1


def test_a_side_that_does_not_load_needs_force(diff, head):
    head["bad.yaml"] = "a: ["
    assert (diff().exit_code, diff("--force").exit_code) == (1, 0)


@pytest.mark.parametrize(
    "flags", ["--theme mono", "--select kind=switch", "--vlan 1", "--layer rack", "--against x"]
)
def test_what_is_out_of_scope_is_refused_by_name(diff, flags):
    done = diff(*flags.split())
    assert done.exit_code == 2
    assert f"Error: {flags.split()[0]}" in done.stderr
