"""A change that weakens its own gate is told of, and under `--policy base` gains nothing by it."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.gate_config import read_stored_project
from labproof_cli.gate.policy import under_base_policy
from labproof_cli.gate.weakening import is_same, weakenings
from tests.gate.demo_site import Site
from tests.gate.projects import element, plan

STEP = {"run": "probe", "assert": ["exit_code EQUALS 0", "stdout CONTAINS up"]}
OTHER = {"run": "other", "assert": ["exit_code EQUALS 0"]}
SETTINGS = {
    "apply": "apply.yaml",
    "restore": "restore.yaml",
    "plans": [{"path": "a.yaml", "when": ["db-*"]}],
    "untested": ["sw-*"],
    "fuzz": [{"target": "etcd", "seconds": 60}],
}


def project(steps=(STEP,), script="true", **settings):
    put = {"put": {"from": "check.sh", "to": "/check.sh"}, "device": "db-1"}
    files = {
        "labproof.yaml": {"inventory": "net", **SETTINGS, **settings},
        "a.yaml": {"steps": [*steps, put]},
        "renamed.yaml": {"steps": [*steps, put]},
        "apply.yaml": {"steps": [OTHER]},
        "restore.yaml": {"steps": [OTHER]},
        "idle.yaml": {"steps": [{"run": "true"}]},
        "check.sh": script,
    }
    return read_stored_project(
        Path("labproof.yaml"), {}, lambda p: json.dumps(files[str(p)]).encode()
    )


WEAKER = {
    "untested gains db-*": {"untested": ["sw-*", "db-*"]},
    "untested gains sw-*=x": {"untested": ["sw-*=x"]},
    "the plan a.yaml is dropped": {"plans": []},
    "a.yaml runs only when db-1": {"plans": [{"path": "a.yaml", "when": "db-1"}]},
    "a.yaml loses 1 assertion": {"steps": [STEP | {"assert": ["exit_code EQUALS 0"]}]},
    "a.yaml drops or alters STEP-1": {"steps": [STEP | {"run": "echo up"}]},
    "a.yaml drops or alters STEP-2": {"script": "exit 0"},
    "apply is dropped": {"apply": None},
    "restore is dropped": {"restore": None},
    "idle.yaml drops or alters STEP-1": {"restore": "idle.yaml"},
    "the campaign on etcd is dropped": {"fuzz": []},
    "the campaign on etcd is cut down": {
        "fuzz": [{"target": "etcd", "seconds": 60, "episodes": 1}]
    },
}
NO_WEAKER = [
    {"untested": ["sw-1"]},
    {"plans": ["a.yaml", "idle.yaml"]},
    {"plans": [{"path": "renamed.yaml", "when": "d*"}]},
    {
        "steps": [
            OTHER,
            STEP | {"description": "reworded", "assert": [*STEP["assert"], "stdout EXISTS"]},
        ]
    },
    {"fuzz": [{"target": "etcd", "seconds": 90}], "timeout": "2h", "title": "north"},
]


@pytest.mark.parametrize("sentence", WEAKER)
def test_each_weakening_is_named(sentence):
    assert any(sentence in told for told in weakenings(project(), project(**WEAKER[sentence])))


@pytest.mark.parametrize("edit", NO_WEAKER)
def test_what_only_adds_is_no_weakening(edit):
    assert list(weakenings(project(), project(**edit))) == []


@given(st.lists(st.sampled_from([*WEAKER.values(), *NO_WEAKER]), max_size=4))
def test_the_bases_policy_is_never_weaker_and_runs_the_heads_plans_too(edits):
    base, head = project(), project(**{k: v for edit in edits for k, v in edit.items()})
    judged = under_base_policy(base, head)
    assert list(weakenings(base, judged)) == []
    chosen = [judged.plans[entry.path].plan for entry in judged.config.plans]
    for entry in head.config.plans:
        assert sum(is_same(head.plans[entry.path].plan, each) for each in chosen) == 1


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


def verdicts(site):
    return [site.summary("--policy", policy)["verdict"] for policy in ("base", "head")]


def test_the_comment_leads_with_an_edited_plan_and_the_bases_copy_still_runs(site):
    site.configure(plans=[site.write("p.yaml", plan("false"))])
    site.merge()
    site.write("p.yaml", plan("true"))
    ran = site.summary("--policy", "base")["plans"]
    assert [(t["name"], t["verdict"]) for t in ran] == [
        ("p.yaml (base)", "FAIL"),
        ("p.yaml", "PASS"),
    ]
    assert site.summary()["verdict"] == "PASS"
    lead, listed = site.comment.split("\n\n")[2:4]
    assert "weakens its own gate" in lead and "drops or alters STEP-1" in listed


@pytest.mark.parametrize("toml", ['ignore = ["*"]', 'severity = {LP001 = "info"}'])
def test_lower_grades_do_not_count_under_the_bases_policy(site, toml):
    site.cut_the_trunk()
    site.write("net/netviz.toml", f"[validate]\n{toml}")
    summary = site.summary("--policy", "base")
    assert summary["verdict"] == "FAIL" and "LP001" in site.comment
    assert summary["weakened"][0].startswith("netviz.toml ")


def test_a_new_annotation_counts_only_under_the_heads_policy(site):
    site.cut_the_trunk()
    for file in (site.folder / "net").iterdir():
        documents = list(filter(None, yaml.safe_load_all(file.read_text())))
        for document in documents:
            document["metadata"]["annotations"] = {"netviz/ignore": "*"}
        file.write_text(yaml.safe_dump_all(documents))
    assert verdicts(site) == ["FAIL", "PASS"]
    assert "netviz/ignore silences" in site.comment.split("\n\n")[3]


def test_a_branch_from_an_old_commit_gets_the_newest_settings(site):
    site.git("checkout", "-q", "main")
    site.configure(plans=[site.write("p.yaml", plan("false"))])
    site.commit()
    site.git("checkout", "-q", "change")
    assert verdicts(site) == ["FAIL", "PASS"]
    assert "weakens" not in site.comment


def test_a_branch_from_before_a_change_of_grading_must_be_updated(site):
    site.git("checkout", "-q", "main")
    site.write("net/netviz.toml", "[validate]\nstrict = true")
    site.commit()
    site.git("checkout", "-q", "change")
    assert "update the branch" in site.summary("--policy", "base")["reason"]


def test_an_edited_landscape_is_told_of(site):
    site.write("landscape.yaml", "apod: {devices: [{name: db-1, deviceType: network/ssh}]}")
    site.merge()
    (site.folder / "landscape.yaml").unlink()
    site.configure(landscape=site.write("lab.yaml", "apod: {devices: []}"))
    assert any("lab.yaml alters or drops" in line for line in site.summary()["weakened"])


def test_the_bases_policy_needs_a_base_that_has_one_that_reads(site):
    assert "needs --from to be a commit" in site.gate("--from", "net", "--policy", "base").stderr
    site.configure(typo=1)
    site.merge()
    site.configure()
    assert "cannot use the settings of main" in site.gate("--policy", "base").stderr
    assert "cannot be read" in site.summary()["weakened"][0]


ON_TWIN = {"path": "a.yaml", "when": ["db-*"], "lab": "twin"}


@pytest.mark.parametrize(
    ("base", "head", "told"),
    [
        ({"twin": True}, {}, "the twin is turned off"),
        ({}, {"twin": True}, "a.yaml moves from the landscape to the twin"),
        ({}, {"twin": True, "plans": [*SETTINGS["plans"], "idle.yaml"]}, "the twin is turned on"),
        (
            {"twin": True},
            {"twin": True, "plans": [ON_TWIN | {"lab": "landscape"}]},
            "a.yaml moves from the twin to the landscape",
        ),
    ],
)
def test_a_change_cannot_switch_the_twin_or_move_a_plan(base, head, told):
    base, head = project(**base), project(**head)
    assert any(line.startswith(told) for line in weakenings(base, head))
    judged = under_base_policy(base, head).config
    assert (judged.twin, judged.plans) == (base.config.twin, base.config.plans)


def test_naming_the_lab_that_a_plan_has_anyway_weakens_nothing():
    assert not list(weakenings(project(twin=True), project(twin=True, plans=[ON_TWIN])))


def test_a_plan_on_the_twin_needs_one():
    with pytest.raises(InputError, match="needs `twin: true`"):
        project(plans=[ON_TWIN])


def suite(*assertions, name="intent"):
    return yaml.safe_dump(element("testsuite", name, assertions=list(assertions)))


APART = {"assert": "not-reachable", "from": "web-1", "to": "db-1", "layer": "l2"}
ONE_HOP = {"assert": "reachable", "from": "locks-1", "to": "db-1", "max_hops": 2}


@pytest.mark.parametrize("rest", [None, suite(ONE_HOP), suite(APART | {"vlan": 99}, ONE_HOP)])
def test_an_assertion_that_a_change_drops_from_a_test_suite_still_counts(site, rest):
    site.write("net/suite.yaml", suite(APART, ONE_HOP))
    site.merge()
    (site.folder / "net/suite.yaml").unlink()
    if rest:
        site.write("net/suite.yaml", rest)
    for file, old, new in [
        (
            "net/network.yaml",
            "1500, vlan: {mode: access, access_vlan: 10",
            "1500, vlan: {mode: access, access_vlan: 20",
        ),
        (
            "net/servers.yaml",
            "10.0.10.11/24], gateway: 10.0.10.1",
            "10.0.20.13/24], gateway: 10.0.20.1",
        ),
    ]:
        site.write(file, (site.folder / file).read_text().replace(old, new))
    assert site.summary("--policy", "base")["verdict"] == "FAIL" and "LP005" in site.comment
    summary = site.summary()
    assert summary["verdict"] == "PASS"
    assert summary["weakened"][0].startswith("the test suite intent drops or alters")


def test_a_test_suite_that_is_reworded_and_added_to_is_no_weaker(site):
    site.write("net/suite.yaml", suite(APART))
    site.merge()
    site.write("net/suite.yaml", suite(ONE_HOP, APART | {"name": "apart"}, name="other"))
    summary = site.summary("--policy", "base")
    assert (summary["verdict"], summary["weakened"]) == ("PASS", [])


def test_an_edited_script_that_a_plan_runs_is_told_of(site):
    site.write("tests/probe.sh", "exit 1\n")
    site.write("same.sh", "true\n")
    site.configure(
        plans=[site.write("p.yaml", plan("sh same.sh net/network.yaml; sh './tests/probe.sh'"))]
    )
    site.merge()
    site.write("tests/probe.sh", "exit 0\n")
    site.write("same.sh", "true\r\n")
    site.write("net/network.yaml", (site.folder / "net/network.yaml").read_text() + "# A remark\n")
    assert site.summary("--policy", "base")["weakened"] == [
        "./tests/probe.sh, which p.yaml uses, is edited, which no policy undoes"
    ]
