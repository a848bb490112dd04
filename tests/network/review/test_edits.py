"""Lists are compared by their keys, in the plan's text and in the comment."""

from hypothesis import example, given
from hypothesis import strategies as st

from labproof_network.changeset import compare, edits_of
from labproof_reviewer.network.changeset_output import Origin, as_document, as_text
from tests.network.inventory.builder import device, port
from tests.network.inventory.test_v1 import v1
from tests.network.review.office import comment_of, states_of

HERE = Origin("tree", "here")


def version(**spec):
    return {"r.yaml": [v1(device("r", port("e"), port("f"), kind="router", **spec))]}


def lines(before, after):
    text = as_text(compare(*states_of(before, after)), HERE, HERE)
    return [line.strip() for line in text.splitlines() if line.startswith("      ")]


def allow(priority, to, **fields):
    return {"priority": priority, "protocol": "tcp", "dst_ports": [to], "action": "accept"} | fields


def firewall(*rules, **fields):
    return version(firewall={"rules": list(rules), **fields})


def test_a_deleted_rule_is_one_line_however_many_there_are():
    rules = [allow(10 * n, n) for n in range(1, 60)]
    before, after = firewall(*rules), firewall(*rules[:21], *rules[22:])
    path = "spec.firewall.rules[priority=220]"
    entry = "{priority: 220, protocol: tcp, dst_ports: [22], action: accept}"
    assert lines(before, after) == [f"- {path}: {entry}"]
    assert f"`{path}`: removed `{entry}`" in comment_of(before, after)


def test_the_json_holds_the_list_whole():
    base, head = states_of(firewall(allow(1, 22), allow(2, 80)), firewall(allow(1, 22)))
    [field] = as_document(compare(base, head), (HERE, base), (HERE, head))["changes"][0]["fields"]
    assert (field["path"], len(field["before"]), len(field["after"])) == (
        "spec.firewall.rules",
        2,
        1,
    )


def test_an_edited_rule_names_the_field():
    assert lines(firewall(allow(10, 22, name="ssh")), firewall(allow(10, 23, name="ssh"))) == [
        "~ spec.firewall.rules[priority=10,name=ssh].dst_ports: [22] -> [23]"
    ]


def test_making_room_for_a_rule_is_one_addition_and_one_renumbering():
    before = firewall(*(allow(n, 100 + n) for n in range(1, 7)))
    after = firewall(allow(1, 101), allow(2, 22), *(allow(n + 1, 100 + n) for n in range(2, 7)))
    assert lines(before, after) == [
        "+ spec.firewall.rules[priority=2]: "
        "{priority: 2, protocol: tcp, dst_ports: [22], action: accept}",
        "~ spec.firewall.rules: 5 renumbered, in the same order (2 to 3, 3 to 4, 4 to 5, …)",
    ]


def test_a_priority_that_passes_another_rule_is_a_move():
    for before, after, label, places, numbers in (
        ((10, 20), (30, 20), 30, "1 to place 2", "10 -> 30"),
        ((10, 20), (10, 5), 5, "2 to place 1", "20 -> 5"),
    ):
        sides = (firewall(allow(a, 22), allow(b, 80)) for a, b in (before, after))
        assert lines(*sides) == [
            f"~ spec.firewall.rules[priority={label}]: moved from place {places}",
            f"~ spec.firewall.rules[priority={label}].priority: {numbers}",
        ]


def test_rules_that_are_only_listed_differently_say_so():
    rules = allow(10, 22), allow(20, 80)
    assert lines(firewall(*rules), firewall(*rules[::-1])) == [
        "~ spec.firewall.rules: the same entries, listed in another order"
    ]


def test_nat_rules_need_no_name():
    def nat(*targets):
        return firewall(nat=[{"type": "dnat", "protocol": "tcp", "to_address": t} for t in targets])

    assert lines(nat("10.0.0.1", "10.0.0.2"), nat("10.0.0.1", "10.0.0.3")) == [
        "~ spec.firewall.nat[1].to_address: 10.0.0.2 -> 10.0.0.3"
    ]
    assert lines(nat("10.0.0.1"), nat()) == [
        "- spec.firewall.nat[0]: {type: dnat, protocol: tcp, to_address: 10.0.0.1}"
    ]


def test_neighbours_routes_and_ospf_interfaces():
    def router(neighbors, vias, interfaces):
        peers = [{"address": f"10.0.0.{n}", "remote_asn": asn} for n, asn in neighbors.items()]
        return version(
            routes=[{"prefix": "0.0.0.0/0", "via": f"10.0.0.{n}"} for n in vias],
            routing={"ospf": {"interfaces": interfaces}, "bgp": {"asn": 1, "neighbors": peers}},
        )

    before = router({2: 2, 3: 3}, (2, 3), ["e", "f"])
    after = router({3: 4}, (4, 3), ["e", {"name": "f", "passive": True}])
    assert lines(before, after) == [
        "~ spec.routes[prefix=0.0.0.0/0].via: 10.0.0.2 -> 10.0.0.4",
        "+ spec.routing.ospf.interfaces[name=f].passive: true",
        "- spec.routing.bgp.neighbors[address=10.0.0.2]: {address: 10.0.0.2, remote_asn: 2}",
        "~ spec.routing.bgp.neighbors[address=10.0.0.3].remote_asn: 3 -> 4",
    ]


def test_a_new_list_shows_each_of_its_entries():
    entries = [{"action": "deny", "src": "10.0.0.1"}, {"action": "permit"}]
    assert lines(version(), version(access_lists=[{"name": "a", "entries": entries}])) == [
        "+ spec.access_lists[name=a]: {name: a}",
        "+ spec.access_lists[name=a].entries[0]: {action: deny, src: 10.0.0.1/32}",
        "+ spec.access_lists[name=a].entries[1]: {action: permit}",
    ]


def test_a_configuration_is_compared_line_by_line():
    def configured(*text):
        return version(configuration={"not_understood": list(text), "frr_conf": "\n".join(text)})

    assert lines(configured("a", "b", "c"), configured("a", "x", "c")) == [
        "- spec.configuration.not_understood: b",
        "+ spec.configuration.not_understood: x",
        "- spec.configuration.frr_conf: b",
        "+ spec.configuration.frr_conf: x",
    ]


RULES = st.dictionaries(st.integers(1, 9), st.integers(1, 5), min_size=1, max_size=6)


@example({1: 1, 2: 2, 3: 1}, {3: 1, 4: 2, 5: 1})
@given(RULES, RULES)
def test_rules_that_act_differently_never_read_as_merely_renumbered(before, after):
    sides = (firewall(*(allow(*rule) for rule in rules.items())) for rules in (before, after))
    fields = [field for change in compare(*states_of(*sides)).changes for field in change.fields]
    kinds = [edit.kind for edit in edits_of(fields)]
    old, new = ([rules[priority] for priority in sorted(rules)] for rules in (before, after))
    assert bool(kinds) == bool(fields)
    assert kinds.count("added") - kinds.count("removed") == len(new) - len(old)
    assert (set(kinds) <= {"renumbered", "reordered"}) == (old == new)
