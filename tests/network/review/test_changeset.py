import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof_network.changeset import ABSENT, compare
from labproof_network.changeset.apply import planned_state
from labproof_reviewer.network.changeset_output import Origin, as_document, as_json
from tests.network.inventory.builder import cable, device, document, port
from tests.network.review.office import Office, changes_of, host, run, states_of, write


def fields_of(base, head):
    changes = compare(*states_of(base, head)).changes
    return {field.path: (field.before, field.after) for c in changes for field in c.fields}


def test_another_spelling_of_the_same_network_is_no_change(base, head):
    head.find("uplink")["spec"]["endpoints"].reverse()
    head.find("edge")["spec"]["interfaces"].reverse()
    head.port("web", "eth0").update(enabled=True, mac="00-1E-8C-00-00-0B")
    head.move("floor/hosts.yaml", "floor/servers.yml")
    head["checks.yaml"] = [
        document("testsuite", "t", assertions=[{"assert": "reachable", "from": "web", "to": "db"}])
    ]
    assert changes_of(base, head) == []


def test_fields_name_interfaces_and_tell_absent_from_set(base, head):
    head.port("edge", "p2")["mtu"] = 9000
    head.find("edge")["spec"]["interfaces"].insert(0, port("p0"))
    head.find("edge")["kind"] = "router"
    del head.port("edge", "p1")["mtu"]
    fields = fields_of(base, head)
    assert fields["kind"] == ("switch", "router")
    assert fields["spec.interfaces[name=p2].mtu"] == (1500, 9000)
    assert fields["spec.interfaces[name=p1].mtu"] == (1500, ABSENT)
    assert fields["spec.interfaces[name=p0]"][0] is ABSENT


def test_changes_come_in_the_order_in_which_they_could_be_made(base, head):
    head.remove("db", "db-link")
    head["floor/new.yaml"] = [cable("zed:eth0", "core:gw", "a-link"), host("zed", 13)]
    head.rename("web", "www")
    head.find("gw")["spec"]["model"] = "R2"
    assert changes_of(base, head) == [
        ("delete", "cable.floor/db-link"),
        ("delete", "device.floor/db"),
        ("rename", "device.floor/web"),
        ("create", "device.floor/zed"),
        ("create", "cable.floor/a-link"),
        ("update", "device.core/gw"),
    ]


def test_groups_that_hold_each_other_are_still_planned():
    groups = [document("group", "a", members=["b"]), document("group", "b", members=["a"])]
    assert changes_of({}, {"g.yaml": groups}) == [("create", "group.a"), ("create", "group.b")]


def test_a_rename_is_one_change_with_its_references_folded_in(base, head):
    for version, name in ((base, "edge"), (head, "access")):
        version["art.yaml"] = [
            document("note", "n", text="Spare", anchor={"element": name}),
            document("area", "a", members=[name, "web"]),
            document("layout", "l", views={"l1": {"nodes": {name: {"position": [1, 2]}}}}),
        ]
    head.rename("edge", "access")
    [rename] = compare(*states_of(base, head)).changes
    assert (rename.action, rename.element.name) == ("rename", "floor/access")
    assert rename.references == (
        "area.a",
        "cable.core/uplink",
        "cable.floor/db-link",
        "cable.floor/web-link",
        "layout.l",
        "note.n",
    )


def test_a_renamed_pdu_takes_its_cords_along():
    def room(name):
        server = device("s", port("e"), kind="server", power={"inputs": [f"{name}:1"]})
        return {"room.yaml": [document("pdu", name, outlets="1-8"), server]}

    assert changes_of(room("left"), room("right")) == [("rename", "pdu.left")]


def test_an_edit_beside_a_rename_is_not_folded_away(base, head):
    head.rename("web", "www")
    head.find("web-link")["spec"].update(endpoints=["edge:p2", "www:eth0"], label="A7")
    assert fields_of(base, head) == {
        "spec.endpoints": (["edge:p1", "web:eth0"], ["edge:p2", "www:eth0"]),
        "spec.label": (ABSENT, "A7"),
    }


def test_a_renamed_folder_renames_everything_in_it_and_nothing_else(base, head):
    base.find("uplink")["spec"]["endpoints"][1] = "floor/edge:up"
    head.find("uplink")["spec"]["endpoints"][1] = "storey/edge:up"
    head.move("floor/", "storey/")
    assert [action for action, _ in changes_of(base, head)] == ["rename"] * 5


def test_twins_in_a_renamed_folder_are_told_apart_by_the_rest_of_their_path():
    def sites(top):
        return {f"{top}/{site}/sw.yaml": [device("sw", port("p"))] for site in ("east", "west")}

    assert compare(*states_of(sites("sites"), sites("places"))).renames == {
        "sites/east/sw": "places/east/sw",
        "sites/west/sw": "places/west/sw",
    }


@pytest.mark.parametrize(
    "evidence",
    [
        {"metadata": {"annotations": {"netviz.dev/id": "7"}}},
        {"serial": "X1"},
        {"metadata": {"location": {"rack": "r1", "position": 4}}},
    ],
)
def test_a_stated_identity_pairs_devices_that_look_nothing_alike(evidence):
    old, new = device("a", port("e0"), **evidence), device("b", port("g1"), **evidence)
    assert changes_of({"n.yaml": [old]}, {"n.yaml": [new]})[0] == ("rename", "device.a")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([host("a", 1)], [host("b", 2)]),
        ([device("a", port("p"), serial="1")], [device("b", port("p"), serial="2")]),
        ([device(n, port("p")) for n in "ab"], [device(n, port("p")) for n in "cd"]),
        ([document("user", "backup")], [document("user", "monitor")]),
    ],
    ids=["other MAC", "other serial", "ambiguous", "two people"],
)
def test_a_rename_is_never_guessed(old, new):
    actions = {action for action, _ in changes_of({"n.yaml": old}, {"n.yaml": new})}
    assert actions == {"delete", "create"}


def test_without_rename_detection_every_step_is_listed(base, head):
    head.rename("web", "www")
    assert changes_of(base, head, renames=False) == [
        ("delete", "device.floor/web"),
        ("create", "device.floor/www"),
        ("update", "cable.floor/web-link"),
    ]


EDITS = [
    lambda office: office.rename("gw", "gateway"),
    lambda office: office.remove("db", "db-link"),
    lambda office: office.move("floor/", "site/floor/"),
    lambda office: office.port("edge", "p1").update(mtu=9000, description="Jumbo"),
    lambda office: office.find("edge")["spec"]["interfaces"].append(port("Gi1/0.3")),
    lambda office: office.find("core")["metadata"].update(labels={"a.b/c": "d"}),
    lambda office: office.find("uplink")["spec"].update(label="U1", speed="10Gbps"),
    lambda office: office.find("core")["spec"].pop("vlans"),
    lambda office: office.update({"new.yaml": [host("new", 99)]}),
]


@given(*[st.sets(st.sampled_from(range(len(EDITS))))] * 2)
def test_a_plan_carried_out_gives_the_head(tmp_path_factory, before, after):
    versions = Office(), Office()
    for version, edits in zip(versions, (before, after), strict=True):
        for number in sorted(edits):
            EDITS[number](version)
    base, head = states_of(*versions)
    origin = Origin("folder", "x")
    plan = tmp_path_factory.getbasetemp() / "plan.json"
    plan.write_text(as_json(as_document(compare(base, head), (origin, base), (origin, head))))
    # A reference that followed a rename may be spelled in full, which is the same network.
    differences = compare(planned_state(base, plan), head).changes
    assert {field.path for change in differences for field in change.fields} <= {"spec.endpoints"}
    assert {change.action for change in differences} <= {"update"}
    ports = [
        {frozenset(p.label for p in link.ports) for link in state.inventory.links}
        for state in (planned_state(base, plan), head)
    ]
    assert ports[0] == ports[1]


@pytest.fixture
def plan(here, base, head):
    head.port("web", "eth0")["mtu"] = 9000
    head.remove("db", "db-link")
    write(base, here / "old"), write(head, here / "new")
    return lambda *flags: run("-i", "new", "plan", "--from", "old", *flags)


def test_plan_as_text(plan):
    done = plan()
    assert done.exit_code == 0
    assert "  ~ device.floor/web  [server]\n" in done.stdout
    assert "~ spec.interfaces[name=eth0].mtu: 1500 -> 9000\n" in done.stdout
    assert done.stdout.endswith("Plan: ~ 1 to change, - 2 to destroy.\n")


def test_plan_as_json_and_in_a_file(plan, here):
    done = plan("--json", "-out", "p.json", "--fail-on", "changes")
    written = json.loads(done.stdout)
    assert (done.exit_code, (here / "p.json").read_text()) == (1, done.stdout)
    assert written["summary"] == {"create": 0, "update": 1, "delete": 2, "rename": 0, "total": 3}
    assert written["changes"][2]["source"] == "floor/hosts.yaml#0:1"
    assert written["source"]["hash"] != written["target"]["hash"]


@pytest.mark.parametrize("target", ["web", "floor/w*", "device.floor/web"])
def test_plan_targets(plan, target):
    [change] = json.loads(plan("--json", "--target", target).stdout)["changes"]
    assert change["address"] == "device.floor/web"


def test_plan_refuses_a_side_that_does_not_load(plan, here):
    (here / "new/bad.yaml").write_text("a: [")
    done = plan()
    assert (done.exit_code, done.stdout) == (1, "")
    assert "bad.yaml" in done.stderr and "does not load" in done.stderr


@pytest.mark.parametrize("flags", [["--from-live", "caps.json"], ["--host", "x"]])
def test_plan_refuses_live_captures_by_name(plan, flags):
    done = plan(*flags)
    assert done.exit_code == 2
    assert f"{flags[0]} is not supported" in done.stderr
