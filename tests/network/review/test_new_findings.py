"""Only new problems fail a review."""

import json

import pytest

from tests.network.inventory.builder import access, cable, device, document, port
from tests.network.review.office import Office, host, review_of, run, write


def with_legacy_problems():
    """An error and a warning on db's cable, an unused port, and a clash of MACs."""
    office = Office()
    office.port("db", "eth0").update(mtu=9000, mac="00:1e:8c:00:00:0b")
    office.find("edge")["spec"]["interfaces"].append(port("spare"))
    office["floor/cables.yaml"].append(cable("edge:nowhere", "ghost:eth0", "loose"))
    return office


def new_rules(base, head, **settings):
    return sorted(finding.rule for finding in review_of(base, head, **settings).new)


def looped(first, second):
    return [
        port(name, type="vlan", parent=parent, vlan=access(10))
        for name, parent in ((first, second), (second, first))
    ]


def test_the_office_is_clean(base):
    assert review_of(None, base).findings == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda office: None,
        lambda office: office.move("floor/cables.yaml", "floor/patching.yaml"),
        lambda office: office.move("floor/cables.yaml", "cabling/floor.yaml"),
        lambda office: office.move("floor/", "site/storey/"),
        lambda office: office.rename("edge", "access"),
        lambda office: office.rename("db", "zebra"),
        lambda office: office.rename("db-link", "a-link"),
        lambda office: office["floor/hosts.yaml"].reverse(),
        lambda office: office.find("edge")["spec"]["interfaces"].reverse(),
        lambda office: office.port("db", "eth0").update(mtu=9100),
    ],
    ids=[
        "nothing",
        "file",
        "file-to-folder",
        "folder",
        "switch",
        "host",
        "cable",
        "documents",
        "ports",
        "number",
    ],
)
@pytest.mark.parametrize("renames", [True, False])
def test_a_legacy_finding_stays_legacy(edit, renames):
    head = with_legacy_problems()
    edit(head)
    result = review_of(with_legacy_problems(), head, renames=renames, strict=True)
    assert (result.verdict, result.new, result.fixed) == ("passed", [], 0)
    assert result.carried >= 4


def test_the_same_problem_on_another_element_is_new():
    head = with_legacy_problems()
    head.port("db", "eth0")["mtu"] = 1500
    head.port("web", "eth0")["mtu"] = 9000
    result = review_of(with_legacy_problems(), head)
    assert ([f.element for f in result.new], result.fixed) == (["floor/web-link"], 1)


def test_joining_a_legacy_clash_is_new_and_leaving_it_is_not():
    def clash(*names):
        twins = [host(name, n, mac="00:1e:8c:00:00:01") for n, name in enumerate(names, 20)]
        return {"n.yaml": twins}

    assert "E003" in new_rules(clash("a", "b"), clash("a", "b", "c"))
    assert "E003" not in new_rules(clash("a", "b", "c"), clash("b", "c"))


def test_a_legacy_overload_stays_legacy_when_its_total_changes():
    def rack(*names):
        servers = [
            device(name, port("e"), kind="server", power={"draw_watts": 90, "inputs": [f"p:{n}"]})
            for n, name in enumerate(names, 1)
        ]
        return {"n.yaml": [document("pdu", "p", outlets="1-8", capacity_watts=100), *servers]}

    assert "E039" in new_rules(rack("a"), rack("a", "b"))
    assert "E039" not in new_rules(rack("a", "b"), rack("a", "b", "c"))


def test_a_split_network_is_a_new_finding_only_when_it_splits_further():
    def islands(*pairs):
        ends = [device(name, port("e")) for pair in pairs for name in pair]
        return {"n.yaml": [*ends, *(cable(f"{a}:e", f"{b}:e") for a, b in pairs)]}

    assert "W121" not in new_rules(islands("bc", "de"), islands("ca", "de"))
    assert "W121" in new_rules(islands("bc", "de"), islands("bc", "de", "fg"))


def test_a_finding_about_a_reference_or_a_note_follows_a_rename():
    def room(folder, pdu):
        server = device("s", port("e"), kind="server", power={"inputs": [f"{pdu}:9"]})
        note = document("note", "n", text="Gone", anchor={"element": "ghost"})
        return {f"{folder}/n.yaml": [document("pdu", pdu, outlets="1-8"), server, note]}

    assert {"E038", "W142"} <= set(new_rules(None, room("a", "left")))
    assert new_rules(room("a", "left"), room("b", "right")) == []


def test_an_unchanged_tree_with_templates_has_no_new_finding():
    ports = [{"range": "p[1-4]", "type": "ethernet"}]
    tree = {
        "t.yaml": [document("template", "t", interfaces=ports)],
        "sw.yaml": [document("switch", f"sw{n}", from_="t") for n in range(3)],
    }
    result = review_of(tree, tree)
    assert (result.new, result.fixed) == ([], 0)
    assert result.carried >= 12


def test_both_sides_are_graded_alike():
    head = with_legacy_problems()
    head["netviz.toml"] = '[validate]\nignore = ["I002"]\n[validate.severity]\nW102 = "error"\n'
    result = review_of(with_legacy_problems(), head, impact=False)
    assert (result.new, result.fixed) == ([], 0)
    assert new_rules(with_legacy_problems(), head) == ["LP004"]


def test_a_change_may_mend_the_settings_of_the_base(base, head):
    base["netviz.toml"] = "[validate"
    assert review_of(base, head).verdict == "passed"


def test_a_rejected_document_is_the_only_finding(base, head):
    head.find("edge")["spec"]["colour"] = "red"
    result = review_of(base, head)
    assert [finding.rule for finding in result.new] == ["load"]
    assert (result.verdict, result.summary["changes"], result.fixed) == ("broken", 0, 0)


def test_mending_the_base_is_not_blamed_for_what_the_breakage_hid():
    base = with_legacy_problems()
    base["bad.yaml"] = "a: ["
    result = review_of(base, with_legacy_problems())
    assert (result.verdict, result.fixed) == ("passed", 1)


def test_a_legacy_syntax_error_that_moves_is_not_new_but_still_breaks_the_head():
    result = review_of({"a.yaml": "a: ["}, {"b.yaml": "a: ["})
    assert (result.verdict, result.new) == ("broken", [])


def test_an_outage_fails_the_review_unless_impact_is_off(base, head):
    head.port("core", "down")["enabled"] = head.port("edge", "up")["enabled"] = False
    assert "LP001" in new_rules(base, head)
    assert "LP001" not in new_rules(base, head, impact=False)
    assert "LP001" not in new_rules(base, head, disable=["LP001"])


HEADS = {
    "same": lambda office: None,
    "edited": lambda office: office.find("web")["spec"].update(model="M2"),
    "warned": lambda office: office.port("web", "eth0").update(mtu=9000),
    "failed": lambda office: office["floor/cables.yaml"].append(cable("x:a", "y:b")),
    "broken": lambda office: office["floor/hosts.yaml"].append(device("no ports")),
}


@pytest.mark.parametrize(
    ("flags", "failing"),
    [
        ([], "failed broken"),
        (["--strict"], "warned failed broken"),
        (["--disable", "E001"], "broken"),
        (["--fail-on", "new-findings"], "warned failed broken"),
        (["--fail-on", "changes"], "edited warned failed broken"),
        (["--fail-on", "never"], ""),
    ],
)
def test_exit_codes(here, base, flags, failing):
    write(base, here / "old")
    codes = {}
    for name, edit in HEADS.items():
        edit(head := Office())
        done = run("-i", write(head, here / name), "review", "--from", "old", "-o", "c.md", *flags)
        codes[name] = done.exit_code
        assert (here / "c.md").read_text().startswith("<!-- netviz-review: netviz -->\n")
        (here / "c.md").unlink()
    assert codes == {name: int(name in failing.split()) for name in HEADS}


def test_the_side_documents(here, base, head):
    HEADS["warned"](head)
    write(base, here / "old"), write(head, here / "net")
    outs = ["--plan-out", "p.json", "--summary-out", "s.json", "--sarif-out", "h.sarif"]
    run("-i", "net", "review", "--from", "old", *outs)
    plan = run("-i", "net", "plan", "--from", "old", "--json")
    assert (here / "p.json").read_bytes() == plan.stdout_bytes
    assert (here / "h.sarif").read_text() == run("-i", "net", "validate", "-F", "sarif").stdout
    summary = json.loads((here / "s.json").read_text())
    assert summary.pop("tool")["name"] == "labproof"
    assert summary == {
        "schemaVersion": 1,
        "verdict": "warned",
        "broken": False,
        "changed": True,
        "changes": 1,
        "new": {"error": 0, "warning": 1, "info": 0, "total": 1},
        "fixed": 0,
        "carried": 0,
        "baseAbsent": False,
    }


def test_a_broken_head_has_no_plan(here, base, head):
    HEADS["broken"](head)
    write(base, here / "old"), write(head, here / "net")
    done = run("-i", "net", "review", "--from", "old", "--plan-out", "p.json")
    assert not (here / "p.json").exists()
    assert "does not load" in done.stdout and "mermaid" not in done.stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--diagram", ""], "--diagram is empty"),
        (["--disable", "E999"], "'E999' is not a rule"),
        (["-o", "/dev/null/x.md"], "/dev/null/x.md cannot be written"),
        (["--remote"], "labproof up"),
    ],
)
def test_bad_input_is_one_clear_error(here, base, flags, cause):
    done = run("-i", write(base, here / "net"), "review", "--from", "net", *flags)
    assert done.exit_code == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("rule", "was", "now"),
    [
        ("I004", [document("user", "backup")], [document("user", "anne")]),
        ("W103", *([device(n + end, port("e")) for n in "ab"] for end in ("1", "2"))),
        ("I002", *([device("a", port("e"), port(name))] for name in ("eth1", "eno1"))),
        ("E007", [device("a", *looped("x", "y"))], [device("a", *looped("y", "x"))]),
        (
            "I005",
            *(
                [device("a", port(a, peer=b), port(b, peer=a), kind="server")]
                for a, b in ("xy", "yx")
            ),
        ),
    ],
    ids=["user", "twins", "interface", "loop", "veth"],
)
def test_a_finding_outlives_a_name_or_an_order_that_the_changeset_cannot_follow(rule, was, now):
    result = review_of({"net.yaml": was}, {"net.yaml": now})
    assert rule in {finding.rule for finding in result.findings}
    assert (result.new, result.fixed) == ([], 0)


def test_the_same_problem_on_something_else_is_new():
    def spare(name, mac):
        return {"net.yaml": [device("a", port(name, mac=f"00:1e:8c:00:00:{mac}"))]}

    assert "I002" in new_rules(spare("eth1", "0a"), spare("eth2", "0b"))
    backup, monitor = (
        {"net.yaml": [document("user", n, full_name=n)]} for n in ("backup", "monitor")
    )
    assert new_rules(backup, monitor) == ["I004"]
