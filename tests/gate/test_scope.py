import pytest

from labproof.events.gate import ChosenCampaign, ChosenPlan, GateRequested, PlanRef
from labproof.events.review import Device, Interface
from labproof.formats.plans import parse_plan
from labproof.lab import DeviceInfo
from labproof.trees import Tree
from labproof_gate.scope import Scope, matches
from tests.gate.projects import plan

ETH0 = Interface(name="eth0", type="ethernet", enabled=True)
LOCAL, ON_WORKERS = (
    parse_plan(plan("true", device).encode(), "plan.yaml") for device in (None, {"role": "worker"})
)


def device(name, action="update", **fields):
    defaults = {"kind": "server", "labels": {}, "qualified_name": name, "interfaces": (ETH0,)}
    return Device(name=name, address=f"device.{name}", action=action, **defaults | fields)


def in_lab(name, **fields):
    return DeviceInfo(name=name, **{"device_type": "network/ssh", "extensions": ["ssh"]} | fields)


def chosen(when, file=LOCAL):
    return ChosenPlan(path="plan.yaml", digest=file.digest, when=when)


def scope(touched, lab=(), changed=True, **fields):
    request = GateRequested(head=Tree(files={}), **fields)
    procedures = {file.digest: file.plan for file in (LOCAL, ON_WORKERS)}
    return Scope("g", request, touched, lab, procedures).as_event(changed)


def statuses(scoped):
    return {entry.device: entry.status for entry in scoped.devices}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("sw-*", True),
        ("SW-*", False),
        ("sw", False),
        ("north/*", True),
        ("old-?", True),
        ("role=core", True),
        ("role=*", True),
        ("role=edge", False),
        ("core", False),
        ("*=*x", False),
    ],
)
def test_patterns_match_names_and_labels(pattern, expected):
    names = {"qualified_name": "north/sw-1", "previous_name": "south/old-1"}
    assert matches([pattern], device("sw-1", labels={"role": "core"}, **names)) is expected


def test_an_affected_device_chooses_plans_but_needs_no_cover():
    touched = [device("sw-1", "affected"), device("pc-1", "affected")]
    scoped = scope(touched, [in_lab("pc-1")], plans=[chosen(["ap-*", "sw-*"]), chosen(["ap-*"])])
    assert [(task.kind, task.why) for task in scoped.tasks] == [("plan", "sw-* matches sw-1")]
    assert statuses(scoped) == {"sw-1": "covered", "pc-1": "affected"}


def test_a_plan_with_no_when_covers_only_the_devices_that_it_runs_on():
    lab = [in_lab("sw-1", role="worker"), in_lab("sw-2"), in_lab("sw-3", role="worker", skip=True)]
    touched = [device(info.name, kind="switch") for info in lab]
    scoped = scope(touched, lab, plans=[chosen(None, ON_WORKERS)])
    assert statuses(scoped) == {"sw-1": "covered", "sw-2": "uncovered", "sw-3": "uncovered"}


def test_neither_a_campaign_nor_apply_covers_a_device():
    apply = PlanRef(path="apply.yaml", digest=ON_WORKERS.digest)
    fuzz = [ChosenCampaign(target="etcd", when=["etcd-*"]), ChosenCampaign(target="x", when=["y"])]
    lab = [in_lab("etcd-1", role="worker", platform="macos")]
    scoped = scope([device("etcd-1")], lab, apply=apply, fuzz=fuzz)
    assert [task.kind for task in scoped.tasks] == ["apply", "campaign"]
    assert statuses(scoped) == {"etcd-1": "uncovered"}


def test_an_untested_device_is_not_checked():
    scoped = scope([device("printer-1")], [in_lab("printer-1")], untested=["printer-*"])
    assert (scoped.tasks, statuses(scoped)) == ((), {"printer-1": "untested"})


@pytest.mark.parametrize(
    ("changed", "declared", "why"),
    [
        ({"action": "delete"}, {}, "deleted"),
        ({}, {"skip": True}, "says to skip it"),
        ({}, {"extensions": ["serial"]}, "no SSH"),
        ({}, {"platform": "windows"}, "not Linux"),
        ({"kind": "switch"}, {}, "platform: linux"),
        ({"qualified_name": "other", "previous_name": None}, None, "does not declare it"),
        ({"interfaces": (ETH0.model_copy(update={"name": 'e"; id'}),)}, {}, "not a name"),
        ({"interfaces": (ETH0.model_copy(update={"netns": "$(id)"}),)}, {}, "not a name"),
        ({"interfaces": (ETH0.model_copy(update={"netns": "-b"}),)}, {}, "not a name"),
        ({"interfaces": (ETH0.model_copy(update={"gateways": ("; id",)}),)}, {}, "IPv4 or IPv6"),
    ],
)
def test_a_device_with_no_check_is_told_why(changed, declared, why):
    lab = [] if declared is None else [in_lab("dut-1", **declared)]
    scoped = scope([device("dut-1", **changed)], lab)
    assert (scoped.tasks, scoped.devices[0].status) == ((), "uncovered")
    assert why in scoped.devices[0].detail


def test_a_renamed_device_is_checked_under_the_name_that_the_landscape_has():
    scoped = scope([device("new", "rename", previous_name="site/old")], [in_lab("old")])
    assert ([task.kind for task in scoped.tasks], scoped.wanted) == (["check"], ("old",))


def test_the_lease_is_for_the_plans_devices_and_the_touched_ones():
    lab = [in_lab("w-1", role="worker"), in_lab("sw-1"), in_lab("idle"), in_lab("off", skip=True)]
    touched = [device("sw-1", "affected"), device("off")]
    assert scope(touched, lab, plans=[chosen(None, ON_WORKERS)]).wanted == ("sw-1", "w-1")
    assert scope(touched, lab).wanted == ()


def test_with_no_change_and_no_plan_the_lab_is_left_alone():
    both = dict.fromkeys(("apply", "restore"), PlanRef(path="p.yaml", digest=LOCAL.digest))
    assert scope([], changed=False, **both).tasks == ()
    assert [task.kind for task in scope([], **both).tasks] == ["apply", "restore"]
