"""Gates with real twins."""

import json

from labproof.events.gate import ChosenPlan
from labproof.twins import TwinInfo
from labproof_executor import admission, runner
from labproof_gate.probes import choice
from labproof_landscape.agent import stored_book
from labproof_landscape.twin import hosting, limits, machine
from labproof_landscape.virtual import Interface, VirtualDevice, virtual_lab
from tests.gate.projects import plan
from tests.gate.services import Services
from tests.twin.networks import fabric, two_ways

FAILOVER = [
    {"device": "r1", "invoke": "twin.cut", "with": {"cable": "main"}},
    {"device": "left", "run": "ping -c1 -W5 10.2.0.10", "assert": ["exit_code EQUALS 0"]},
]


def edited():
    net = two_ways()
    net.spec("right")["interfaces"][0]["mtu"] = 1500
    return net


async def request_for(services, head, *plans, base=None, approve=True, **fields):
    refs = [await services.upload(text, "twin.yaml", approve) for text in plans]
    chosen = [ChosenPlan(**dict(ref)) for ref in refs]
    sides = (base or two_ways()).text, head.text
    return await services.request(*sides, twin=True, twin_plans=chosen, **fields)


async def summary_of(services, *arguments, **fields):
    request = await request_for(services, *arguments, **fields)
    return await services.summary(await services.ask(request))


def verdicts(summary):
    return [(task.kind, task.lab, task.verdict) for task in summary.plans]


async def test_a_pipeline_proves_a_failover_on_the_twin_and_then_checks_the_real_device(
    servers, tmp_path
):
    real = VirtualDevice("right", [Interface("eth0", ["10.2.0.10/24"])], gateway="10.2.0.1")
    gateway = VirtualDevice("gateway", [Interface("eth0", ["10.2.0.1/24"])])
    async with virtual_lab(tmp_path / "lab", [real, gateway]) as lab:
        services = await Services(servers, claim_seconds=15).start(lab, twins=1)
        summary = await summary_of(services, edited(), json.dumps({"steps": FAILOVER}))
    assert summary.reason == "the review, the twin's probes, 1 check and 1 plan passed"
    assert [(kind, lab) for kind, lab, _ in verdicts(summary)] == [
        *(("build", "base-twin"), ("probe", "base-twin")),
        *(("build", "twin"), ("probe", "twin"), ("plan", "twin"), ("check", "landscape")),
    ]


async def test_a_loss_that_only_the_twin_sees_fails_and_spares_the_landscape(embedded, monkeypatch):
    broken = edited()
    broken.spec("r2")["routes"] = [{"prefix": "10.1.0.0/24", "blackhole": True}]
    design = hosting.design

    def design_another_head(inventory, base, **options):
        return design(broken.load() if base else inventory, base=base, **options)

    monkeypatch.setattr(hosting, "design", design_another_head)
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    request = await request_for(services, edited(), apply=plan("true"), restore=plan("true"))
    decided = await services.ask(request)
    assert decided.verdict == "FAIL" and "lost: " in decided.reason
    assert verdicts(await services.summary(decided))[3:] == [
        *(("probe", "twin", "FAIL"), ("apply", "landscape", None), ("restore", "landscape", None))
    ]
    comment = await services.text(decided.comment)
    assert "on the twin" in comment and "in the model" in comment
    assert "proved on the twin" not in comment


async def test_no_test_on_the_twin_covers_a_field_that_it_does_not_build(embedded):
    head = edited()
    head.spec("right")["model"] = "newer"
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    summary = await summary_of(services, head, plan("true", "right"))
    assert {task.verdict for task in summary.plans} == {"PASS"}
    assert (summary.verdict, summary.devices[0].fields) == ("INCONCLUSIVE", ("spec.model",))
    assert summary.devices[0].detail.startswith("the twin does not build spec.model")


async def test_the_probes_cover_no_device_that_they_do_not_reach(embedded):
    head = two_ways()
    head.device("server", "spare")
    head.port("spare:eth0")
    summary = await summary_of(await Services(embedded, claim_seconds=15).start(twins=1), head)
    assert summary.verdict == "INCONCLUSIVE"
    assert summary.devices[0].detail.startswith("no probe of the twin reaches it")


async def test_a_loss_that_the_review_warns_of_is_confirmed_and_listed(embedded, monkeypatch):
    monkeypatch.setattr(stored_book, "_MOST_INLINE_NAMES", 1)  # As for a twin of many devices.
    head = two_ways()
    rule = {"priority": 1, "action": "drop", "protocol": "tcp", "dst_ports": ["23"]}
    accept = {"default_forward": "accept", "default_input": "accept"}
    head.spec("r2")["firewall"] = {**accept, "rules": [rule]}
    summary = await summary_of(await Services(embedded, claim_seconds=15).start(twins=1), head)
    assert summary.verdict == "PASS", summary.reason
    lost = "lost as intended: left (10.1.0.10) to right (10.2.0.10), tcp/23"
    assert any(line.startswith(lost) for line in summary.plans[-1].problems)


async def test_a_local_change_is_proved_on_a_part_of_a_large_network(embedded, monkeypatch):
    for name in ("WHOLE_ROUTERS", "WHOLE_DEVICES"):
        monkeypatch.setattr(limits, name, 1)
    monkeypatch.setattr(choice, "ROUTERS_FOR_THE_SAMPLE", 1)
    base, head = two_ways(), edited()
    for net in (base, head):
        net.device("router", "far")
        net.lan("far", "10.9.0", "apart")
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    summary = await summary_of(services, head, base=base)
    assert summary.verdict == "PASS", summary.reason
    build, probe = summary.plans[-2:]
    assert build.reason.endswith("routers that the change does not affect are left out")
    assert any(line.startswith("left out: ") and "far" in line for line in build.problems)
    assert any(line.startswith("the sample leaves out") for line in probe.problems)
    summary = await summary_of(services, head, plan("true", "right"), base=base)
    assert summary.verdict == "PASS" and "left out" not in summary.plans[-3].reason


async def test_a_rule_that_no_probe_uses_is_not_covered(embedded):
    head = two_ways()
    head.spec("r1")["routes"].append({"prefix": "10.2.0.0/24", "blackhole": True, "distance": 250})
    summary = await summary_of(await Services(embedded, claim_seconds=15).start(twins=1), head)
    assert summary.verdict == "INCONCLUSIVE"
    assert summary.devices[0].detail.startswith(
        "no probe of the twin uses the route to 10.2.0.0/24"
    )


async def test_a_port_that_is_forwarded_past_its_service_fails(embedded):
    base, head = two_ways(), two_ways()
    for net, port in ((base, 443), (head, 444)):
        rule = {"type": "dnat", "dst": "10.2.0.1/32", "protocol": "tcp", "dst_ports": ["8443"]}
        rule |= {"to_address": "10.2.0.10", "to_port": port}
        accept = {"default_forward": "accept", "default_input": "accept"}
        net.spec("r2")["firewall"] = {**accept, "nat": [rule]}
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    summary = await summary_of(services, head, base=base)
    assert summary.verdict == "FAIL"
    assert "it ends at a closed port" in summary.plans[-1].problems[0]


async def test_the_probes_do_not_cover_what_an_undeclared_neighbour_is_told(embedded):
    base, head = two_ways(), two_ways()
    for net, networks in ((base, ["10.1.0.0/24"]), (head, [])):
        net.port("r1:wan", "203.0.113.2/30")
        provider = {"address": "203.0.113.1", "remote_asn": 64500}
        bgp = {"asn": 65001, "neighbors": [provider], "networks": networks}
        net.spec("r1")["routing"] = {"bgp": bgp}
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    summary = await summary_of(services, head, base=base)
    assert summary.verdict == "INCONCLUSIVE"
    assert summary.devices[0].detail.startswith("the twin lacks what the review could not analyse")


async def test_untested_does_not_excuse_what_the_review_could_not_analyse(embedded):
    services, verdicts = await Services(embedded).start(), []
    for rule in ({"dst": "10.8.0.0/16"}, {"dscp": 4}):
        head = two_ways()
        head.spec("r1")["routing_policy"] = [{"priority": 5, "action": "blackhole", **rule}]
        request = await services.request(two_ways().text, head.text, untested=["*"])
        summary = await services.summary(await services.ask(request))
        verdicts.append(summary.verdict)
    assert verdicts == ["PASS", "INCONCLUSIVE"]
    assert "(LP011)" in summary.devices[0].detail


async def test_a_twin_that_does_not_converge_leaves_the_state_of_its_daemons(embedded, monkeypatch):
    hosted = hosting._HostedTwin

    def with_no_time(ports, request):
        return hosted(ports, request.model_copy(update={"timeout": 0}))

    monkeypatch.setattr(hosting, "_HostedTwin", with_no_time)
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    request = await request_for(services, fabric(1, 1, 1))
    summary = await services.summary(await services.ask(request.model_copy(update={"base": None})))
    assert verdicts(summary) == [("build", "twin", "INCONCLUSIVE"), ("probe", "twin", None)]
    assert TwinInfo.model_validate_json(await services.text(summary.plans[0].result)).daemons


async def test_where_no_twin_can_run_the_gate_says_what_to_do(embedded, monkeypatch):
    monkeypatch.setattr(machine, "has_program", lambda name: name != "nft")
    summary = await summary_of(await Services(embedded).start(twins=1), edited())
    assert summary.verdict == "INCONCLUSIVE"
    assert "the twin cannot run here" in summary.reason and "install nftables" in summary.reason


async def test_a_twin_that_is_lost_stops_the_gate(embedded, monkeypatch):
    services = await Services(embedded, claim_seconds=15).start(twins=1)
    request = await request_for(services, two_ways(), plan("sleep 600", "left"))
    deciding = services.begin(request)
    await services.reaches(request, "testing")
    monkeypatch.setattr(limits, "LIFETIME_SECONDS", 0)
    decided = await deciding
    assert decided.verdict == "INCONCLUSIVE"


async def test_another_replica_takes_over_the_twin(servers):
    services = await Services(servers).start(twins=1)
    request = await request_for(services, two_ways(), plan("sleep 2", "left"), plan("true", "left"))
    deciding = services.begin(request)
    await services.reaches(request, "testing")
    await services.gate.stop()
    await services.start_gate()
    assert (await deciding).reason == "the review and 2 plans passed"


async def test_an_executor_that_knows_no_twin_touches_no_real_device(
    embedded, monkeypatch, tmp_path
):
    for module in (admission, runner):
        monkeypatch.setattr(module, "bus_of", lambda bus, twin: bus)
    real = VirtualDevice("left", [Interface("eth0", ["10.1.0.10/24"])])
    async with virtual_lab(tmp_path / "lab", [real]) as lab:
        services = await Services(embedded, claim_seconds=15).start(lab, twins=1)
        summary = await summary_of(services, two_ways(), plan("true", "left"))
    assert verdicts(summary) == [("build", "twin", "PASS"), ("plan", "twin", "INCONCLUSIVE")]
    assert "lease" in summary.reason


async def test_a_new_assertion_is_probed_although_no_element_changes(embedded):
    head = two_ways()
    head.add(
        "testsuite", "web", assertions=[{"assert": "reachable", "from": "left", "to": "right"}]
    )
    summary = await summary_of(await Services(embedded, claim_seconds=15).start(twins=1), head)
    assert summary.verdict == "PASS" and "3 asserted" in summary.plans[-1].reason


async def test_a_plan_is_vetted_before_any_twin_is_built(embedded):
    services = await Services(embedded).start(twins=1)
    summary = await summary_of(services, edited(), plan("true", "lefft"))
    assert summary.stop.cause == "refused" and "did you mean 'left'" in summary.reason
    summary = await summary_of(services, edited(), plan("id", "left"), approve=False)
    assert summary.stop.cause == "refused" and "approve" in summary.reason
