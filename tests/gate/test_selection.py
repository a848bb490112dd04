import json
from dataclasses import replace

import pytest

from labproof.events.gate import ChosenCampaign, ChosenPlan, GateRequested, PlanRef
from labproof.formats.plans import parse_plan
from labproof.lab import DeviceInfo
from labproof.trees import Tree
from labproof_gate.labs.landscape import describe_landscape
from labproof_gate.labs.provider import LabDescription
from labproof_gate.patterns import matches
from labproof_gate.selection import TaskSelection
from tests.gate.projects import change_between, interface, plan, server

LOCAL, ON_WORKERS = (
    parse_plan(plan("true", device).encode(), "plan.yaml") for device in (None, {"role": "worker"})
)


def device(name, action="update", **fields):
    before, after = (server(name, model=model, **fields) for model in ("older", "newer"))
    head = {"update": [after], "affected": [before], "delete": []}[action]
    [touched] = change_between([before], head, [name] if action == "affected" else []).devices
    return touched


def renamed(old, new, **fields):
    def side(qualified_name):
        folder, _, name = qualified_name.rpartition("/")
        return {f"{folder}/net.yaml": [server(name, interface(mac="02:00:00:00:00:01"), **fields)]}

    [touched] = change_between(side(old), side(new)).devices
    assert touched.action == "rename"
    return touched


def in_lab(name, **fields):
    return DeviceInfo(name=name, **{"device_type": "network/ssh", "extensions": ["ssh"]} | fields)


def chosen(when, file=LOCAL):
    return ChosenPlan(path="plan.yaml", digest=file.digest, when=when)


def selection_of(request, touched, changed=True, files=()):
    change = replace(change_between([], [server("any")] * changed), devices=touched)
    procedures = {file.digest: file.plan for file in (LOCAL, ON_WORKERS, *files)}
    return TaskSelection("g", request, change, procedures)


def scope(touched, lab=(), changed=True, files=(), **fields):
    request = GateRequested(head=Tree(files={}), **fields)
    selection = selection_of(request, touched, changed, files)
    selection.add_lab(describe_landscape("g", request, lab))
    return selection.as_event()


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
    switch = renamed("south/old-1", "north/sw-1", labels={"role": "core"})
    assert matches([pattern], switch) is expected


def edited(old_name, old_labels, new_name, new_labels):
    sides = ((old_name, old_labels, 1500), (new_name, new_labels, 9000))
    base, head = (
        [server(name, interface(mac="02:00:00:00:00:01", mtu=mtu), labels=labels)]
        for name, labels, mtu in sides
    )
    return change_between(base, head).devices


@pytest.mark.parametrize(("old", "new"), [("database", "cache"), ("cache", "database")])
def test_when_matches_before_or_after_the_change(old, new):
    touched, when = edited("db", {"service": old}, "db", {"service": new}), ["service=database"]
    scoped = scope(touched, plans=[chosen(when)], fuzz=[ChosenCampaign(target="etcd", when=when)])
    assert [task.kind for task in scoped.tasks] == ["plan", "campaign"]


@pytest.mark.parametrize(
    ("sides", "status"),
    [
        (("db", {}, "db", {"tier": "scratch"}), "covered"),
        (("db", {"tier": "scratch"}, "db", {}), "covered"),
        (("db", {}, "printer-1", {}), "covered"),
        (("printer-1", {}, "db", {}), "covered"),
        (("printer-1", {}, "printer-2", {}), "untested"),
        (("printer-1", {}, "db", {"tier": "scratch"}), "untested"),
    ],
)
def test_untested_must_match_before_and_after_the_change(sides, status):
    scoped = scope(edited(*sides), [in_lab("db")], untested=["printer-*", "tier=scratch"])
    assert (scoped.devices[0].status, len(scoped.tasks)) == (status, status == "covered")


def test_a_device_that_is_out_of_service_is_covered_by_nothing():
    lab = [in_lab("w-1", role="worker", skip=True)]
    scoped = scope([device("w-1")], lab, plans=[chosen(["w-*"], ON_WORKERS), chosen(["*"])])
    assert statuses(scoped) == {"w-1": "uncovered"}


@pytest.mark.parametrize(
    ("steps", "when_only"),
    [
        ({"steps": [{"device": "sw-1", "run": "true", "assert": "exit_code EQUALS 0"}]}, False),
        ({"steps": [{"device": "sw-1", "run": "true"}]}, True),
        ({"steps": [{"device": "sw-1", "wait": "1s", "assert": "exit_code EQUALS 0"}]}, True),
        (
            {
                "prerequisites": [{"device": "sw-1", "run": "true", "assert": "stdout NOT_EMPTY"}],
                "steps": [{"run": "true", "assert": "exit_code EQUALS 0"}],
            },
            True,
        ),
    ],
)
def test_only_a_step_that_tests_the_device_is_more_than_a_when(steps, when_only):
    file = parse_plan(json.dumps({"name": "a plan", **steps}).encode(), "plan.yaml")
    touched, lab = [device("sw-1", kind="switch")], [in_lab("sw-1")]
    [named], [unnamed] = (
        scope(touched, lab, files=[file], plans=[chosen(when, file)]).devices
        for when in (["sw-*"], None)
    )
    assert (named.status, named.when_only) == ("covered", when_only)
    assert unnamed.status == ("uncovered" if when_only else "covered")


def test_one_device_of_the_lab_does_not_stand_for_two_of_the_inventory():
    base, head = (
        {"north/net.yaml": [server("web", interface(mtu=mtu))], "south/net.yaml": [server("web")]}
        for mtu in (1500, 9000)
    )
    [entry] = scope(change_between(base, head).devices, [in_lab("web")]).devices
    assert entry.status == "uncovered" and "cannot tell it from another" in entry.detail


def test_a_device_with_only_a_console_is_checked():
    assert statuses(scope([device("a")], [in_lab("a", extensions=["serial"])])) == {"a": "covered"}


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
        ({}, {"extensions": ["power"]}, "no SSH"),
        ({}, {"platform": "windows"}, "checks are written for linux"),
        ({"kind": "switch"}, {}, "gives its platform"),
        ({}, None, "does not declare it"),
    ],
)
def test_a_device_with_no_check_is_told_why(changed, declared, why):
    lab = [] if declared is None else [in_lab("dut-1", **declared)]
    scoped = scope([device("dut-1", **changed)], lab)
    assert (scoped.tasks, scoped.devices[0].status) == ((), "uncovered")
    assert why in scoped.devices[0].detail


@pytest.mark.parametrize(
    ("field", "text"), [("name", 'e"; id'), ("netns", "$(id)"), ("netns", "-b")]
)
def test_a_name_that_got_past_the_loader_still_reaches_no_command(field, text):
    touched = device("dut-1")
    setattr(touched.element.spec.interfaces[0], field, text)
    scoped = scope([touched], [in_lab("dut-1")])
    assert scoped.tasks == () and "not a name" in scoped.devices[0].detail


def test_a_renamed_device_is_checked_under_the_name_that_the_landscape_has():
    scoped = scope([renamed("site/old", "site/new")], [in_lab("old")])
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


def test_labs_are_used_in_order_and_each_adds_to_the_cover():
    both = dict.fromkeys(("apply", "restore"), PlanRef(path="p.yaml", digest=LOCAL.digest))
    request = GateRequested(head=Tree(files={}), **both)
    selection = selection_of(request, [device("a"), device("b"), device("c")])
    selection.add_lab(LabDescription([in_lab("b")], plans={}))
    selection.add_lab(describe_landscape("g", request, [in_lab("a")]))
    scoped = selection.as_event()
    assert [task.kind for task in scoped.tasks] == ["check", "apply", "check", "restore"]
    assert len({task.id for task in scoped.tasks}) == 4
    assert statuses(scoped) == {"a": "covered", "b": "covered", "c": "uncovered"}
