"""Which flows a gate probes, and what it makes of the answers. No twin is built."""

import pytest

from labproof.twins import FlowHop, FlowPath, FlowResult
from labproof_gate.inventories import compare_inventories
from labproof_gate.probes import choice
from labproof_gate.probes.choice import choose_flows
from labproof_gate.probes.review import Warnings
from labproof_gate.probes.ruling import rule
from tests.twin.networks import fabric, two_ways

HTTPS = "left (10.1.0.10) to right (10.2.0.10), tcp/443"


def blocking(protocol="tcp", **match):
    net, dropping = two_ways(), {"priority": 1, "action": "drop", "protocol": protocol, **match}
    net.spec("r2")["firewall"] = {"default_forward": "accept", "rules": [dropping]}
    return net


def flows_of(head, is_warned=False):
    warnings = Warnings(cut_off=frozenset(["left", "right"] * is_warned))
    return choose_flows(compare_inventories(two_ways().load(), head.load()), warnings)


def answers(flows, is_head=True, **others):
    """As the model expects, but for the flow named HTTPS."""
    found = {}
    for at, (_, chosen, side) in enumerate(flows.on(is_head)):
        works = others.get("https", side.works) if chosen.title == HTTPS else side.works
        hops = [FlowHop(device="left"), FlowHop(device="r1")]
        hops += (FlowHop(device=name) for name in side.stopped_by)
        path = FlowPath(delivered=False, arrived=False, reason="", hops=hops, reply_hops=[])
        found[at] = FlowResult(flow=side.flow, delivered=works, reason="no route", paths=[path])
    return found


def rule_head(flows, **others):
    before = rule(flows, answers(flows, is_head=False), is_head=False)
    assert before.verdict == "PASS"
    return rule(flows, answers(flows, **others), is_head=True, worked_before=before.delivered)


def test_the_same_change_gives_the_same_flows_and_the_changed_ones_first():
    flows = flows_of(blocking(dst_ports=["443"]))
    assert flows == flows_of(blocking(dst_ports=["443"]))
    assert (flows.flows[0].why, flows.flows[-1].why) == ("changed", "sampled")
    assert HTTPS in [each.title for each in flows.flows if each.why == "changed"]


def test_a_loss_fails_unless_the_review_or_an_assertion_has_it():
    head = blocking(dst="10.2.0.10/32", dst_ports=["443"])
    assert rule_head(flows_of(head))[:2] == ("FAIL", f"lost: {HTTPS}")
    assert rule_head(flows_of(head, is_warned=True)).verdict == "PASS"
    said = {"assert": "not-reachable", "from": "left", "to": "right", "protocol": "tcp"}
    head.add("testsuite", "intent", assertions=[said | {"port": 443}])
    ruling = rule_head(flows_of(head))
    assert ruling.verdict == "PASS"
    assert any(line.startswith(f"lost as intended: {HTTPS}") for line in ruling.findings)


@pytest.mark.parametrize(
    ("was_isolated", "by_filter", "verdict"),
    [(False, False, "PASS"), (True, False, "FAIL"), (False, True, "FAIL")],
)
def test_an_assertion_excuses_the_way_back_only_if_routing_parts_the_two(
    was_isolated, by_filter, verdict
):
    inward = {"src": "10.2.0.0/24", "ct_state": ["new"]}
    base, head = (blocking(None, **inward) if was_isolated else two_ways() for _ in range(2))
    if by_filter:
        head = blocking(None)
    else:
        head.spec("r2")["routes"] = [{"prefix": "10.1.0.0/24", "blackhole": True}]
    said = {"assert": "not-reachable", "from": "right", "to": "left"}
    head.add("testsuite", "intent", assertions=[said])
    flows = choose_flows(compare_inventories(base.load(), head.load()), Warnings())
    assert rule_head(flows).verdict == verdict


def finding(rule_id, text="", **properties):
    return {"ruleId": rule_id, "message": {"text": text}, "properties": properties}


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (finding("LP008", flow={"senders": ["left"], "receivers": ["right"]}), "PASS"),
        (finding("LP008", flow={"senders": ["right"], "receivers": ["left"]}), "PASS"),
        (finding("LP007", flow={"senders": ["left"], "receivers": ["r2"]}), "FAIL"),
        (finding("LP009", flow={"senders": ["left"], "receivers": ["right"]}), "FAIL"),
        (finding("LP001", cutOff=["right"]), "PASS"),
        (finding("LP001", cutOff=["r2"]), "FAIL"),
        (finding("LP002"), "FAIL"),
        (finding("LP004", "netviz.toml silences LP007"), "FAIL"),
    ],
)
def test_a_warning_excuses_only_the_losses_that_it_names(result, verdict):
    head = blocking(dst="10.2.0.10/32", dst_ports=["443"])
    change = compare_inventories(two_ways().load(), head.load())
    flows = choose_flows(change, Warnings.read({"runs": [{"results": [result]}]}))
    assert rule_head(flows).verdict == verdict


def test_each_changed_device_gets_a_flow_however_small_the_sample(monkeypatch):
    for name in ("PAIRS_ELSEWHERE", "PAIRS_NEAR_THE_CHANGE"):
        monkeypatch.setattr(choice, name, 0)
    base, head = fabric(1, 2, 6), fabric(1, 2, 6)
    hosts = tuple(f"host{n}" for n in range(6))
    for name in hosts:
        head.spec(name)["interfaces"][0]["mtu"] = 1500
    flows = choose_flows(compare_inventories(base.load(), head.load()), Warnings())
    assert flows.witnessed == hosts
    assert all(any(name in each.title for each in flows.flows) for name in hosts)


def test_no_probe_stands_for_a_host_with_no_address_or_a_switch_far_from_any():
    head = two_ways()
    for kind, name in (("switch", "near"), ("switch", "apart"), ("computer", "laptop")):
        head.device(kind, name)
        head.port(f"{name}:p1")
    head.port("near:p2")
    head.port("r1:office", "10.7.0.1/24")
    head.cable("r1:office", "near:p1")
    head.cable("laptop:p1", "near:p2")
    assert flows_of(head).witnessed == ("near", "r1")


def test_a_loss_that_the_model_does_not_foresee_fails_and_shows_both_paths():
    ruling = rule_head(flows_of(two_ways(), is_warned=True), https=False)
    assert ruling.verdict == "FAIL"
    assert ruling.findings == (
        f"lost: {HTTPS}: on the twin left > r1 (no route); "
        "in the model left > r1 > r2 > right (delivered)",
    )


@pytest.mark.parametrize(("answer", "words"), [(True, "disagree"), (None, "not probed")])
def test_a_flow_that_is_disputed_or_not_probed_is_inconclusive(answer, words):
    ruling = rule_head(flows_of(blocking(dst_ports=["443"]), is_warned=True), https=answer)
    assert ruling.verdict == "INCONCLUSIVE" and words in ruling.reason


@pytest.mark.parametrize(("is_foreseen", "verdict"), [(True, "FAIL"), (False, "INCONCLUSIVE")])
def test_a_loss_on_a_partial_twin_fails_only_if_the_model_sees_it_too(is_foreseen, verdict):
    flows = flows_of(blocking(dst_ports=["443"]) if is_foreseen else two_ways())
    found, worked = answers(flows, https=False), range(len(flows.flows))
    ruling = rule(flows, found, is_head=True, worked_before=worked, is_partial=True)
    assert ruling.verdict == verdict
    assert ("may lack a router" in ruling.findings[0]) != is_foreseen


def test_a_flow_that_never_worked_on_the_twin_is_not_the_change_s_loss():
    flows = flows_of(two_ways())
    assert rule(flows, answers(flows, https=False), is_head=True).verdict == "INCONCLUSIVE"


def test_a_flow_that_somebody_else_answers_is_inconclusive():
    flows = flows_of(two_ways())
    found = answers(flows)
    at = next(at for at, each in enumerate(flows.flows) if each.title == HTTPS)
    found[at].paths[0] = found[at].paths[0].model_copy(update={"delivered": True})
    ruling = rule(flows, found, is_head=True)
    assert ruling[:2] == ("INCONCLUSIVE", f"the twin and the model disagree: {HTTPS}")


def test_a_missing_answer_is_inconclusive():
    assert rule(flows_of(two_ways()), {}, is_head=True).verdict == "INCONCLUSIVE"


def test_a_changed_flow_that_no_probe_can_send_is_inconclusive():
    ruling = rule_head(flows_of(blocking("sctp"), is_warned=True))
    assert ruling.verdict == "INCONCLUSIVE" and "sctp" in ruling.reason


def test_many_intended_losses_are_counted_and_do_not_hide_what_was_not_probed():
    flows = flows_of(blocking(dst_ports=[443]), is_warned=True)
    lost = next(each for each in flows.flows if each.may_be_lost)
    note = "'all reach all' is probed for 25 of its pairs"
    flows = flows.model_copy(update={"flows": (lost,) * 60, "notes": (note,)})
    answer = answers(flows)[0]
    ruling = rule(flows, dict.fromkeys(range(60), answer), is_head=True, worked_before=range(60))
    assert (ruling.verdict, len(ruling.findings)) == ("PASS", 50)
    assert (ruling.findings[0], ruling.findings[-1]) == (note, "and 12 more")


def with_path(found, flows, **fields):
    at = next(at for at, (_, each, _) in enumerate(flows.on(True)) if each.title == HTTPS)
    found[at].paths[0] = found[at].paths[0].model_copy(update=fields)
    return found


def test_a_flow_that_is_lost_before_it_gets_to_its_rule_is_inconclusive():
    flows = flows_of(blocking(dst_ports=["443"]), is_warned=True)
    found = with_path(answers(flows), flows, hops=[FlowHop(device="left")])
    assert rule(flows, found, is_head=True)[0] == "INCONCLUSIVE"


@pytest.mark.parametrize(("is_declared", "verdict"), [(True, "FAIL"), (False, "PASS")])
def test_a_closed_port_is_a_loss_while_its_service_is_declared(is_declared, verdict):
    head = two_ways()
    del head.spec("right")["services"][: not is_declared]
    flows = flows_of(head)
    found = with_path(answers(flows), flows, listening=False)
    ruling = rule(flows, found, is_head=True, worked_before=range(len(flows.flows)))
    assert ruling.verdict == verdict
    assert ("it ends at a closed port" in "".join(ruling.findings)) == is_declared


def test_an_assertion_that_is_not_probed_is_said_and_an_unreadable_one_is_inconclusive():
    head = two_ways()
    head.device("computer", "bare")
    head.port("bare:eth0")
    said = head.add("testsuite", "s", assertions=[])["assertions"]
    said.append({"name": "idle", "assert": "not-reachable", "from": "bare", "to": "left"})
    ruling = rule_head(flows_of(head))
    assert ruling[::2] == ("PASS", ("'idle' is not probed, as it names no two addresses",))
    said.append({"name": "odd", "assert": "reachable", "from": "colour=red", "to": "left"})
    ruling = rule_head(flows_of(head))
    assert ruling.verdict == "INCONCLUSIVE"
    assert ruling.reason.startswith("not probed: 'odd', as it cannot be read: its selector has")


def test_the_limits_that_cut_the_probes_are_said(monkeypatch):
    assert flows_of(blocking(dst_ports=["443"])).notes == ()
    monkeypatch.setattr(choice, "PAIRS_OF_A_CAUSE", 0)
    head = blocking(dst_ports=["443"])
    head.spec("right")["services"] += [{"port": 22}, {"port": 80}]
    examples, services = flows_of(head).notes
    assert "where flows change, only 0 examples are probed" in examples
    assert services == "pairs are probed on only the first 3 services of right"


@pytest.mark.parametrize("stated", [None, 5432])
def test_an_excused_loss_does_not_stand_for_the_outage_beside_it(stated):
    """The lowest address that loses these ports is a router's."""
    head = blocking(src="10.1.0.0/24", dst_ports=["5432-5433"])
    head.spec("r2")["firewall"]["rules"].append(
        {"priority": 2, "action": "accept", "dst_zone": "local"}
    )
    if stated:
        said = {"assert": "not-reachable", "from": "left", "to": "right", "protocol": "tcp"}
        head.add("testsuite", "intent", assertions=[said | {"port": stated}])
    lost = f"lost: left (10.1.0.10) to right (10.2.0.10), tcp/{5433 if stated else 5432}"
    assert rule_head(flows_of(head))[:2] == ("FAIL", lost)
