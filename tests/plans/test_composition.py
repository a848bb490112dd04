"""Includes, the matrix, and the bounds on what a plan file can grow to."""

import json
import os
from pathlib import Path

import pytest

from labproof.errors import InputError
from labproof.formats.patterns import compile_pattern
from labproof.formats.plan import Plan
from labproof.formats.plans import parse_plan, parse_plans, read_plan
from labproof.gate_config import read_stored_project
from tests.plans.samples import YAML, read

LINK = """\
vars: {nic: eth0, mtu: 1500}
prerequisites: [run: which ip]
steps:
  - run: ip link set ${{ nic }} mtu ${{ mtu }}
    capture: {said: stdout}
  - put: {from: motd, to: /etc/motd}
cleanup:
  - run: undo ${{ nic }}
"""


def plans(text, variables=None, **files):
    def read_file(name):
        key = name.replace("/", "_").removesuffix(".yaml")
        if key not in files:
            raise InputError(f"no {name}")
        return files[key].encode()

    return parse_plans(text.encode(), "plan.yaml", variables, read_file)


def test_an_include_brings_its_steps_files_and_cleanup():
    text = """\
vars: {mtu: 9000}
device: dut
steps:
  - include: lib/link.yaml
  - {include: lib/link.yaml, with: {nic: 1.10}, device: other, required: true}
  - run: echo ${{ said }}
cleanup: [run: own]
"""
    [file] = plans(text, lib_link=LINK, lib_motd="hello")
    assert [(s.id, s.line, str(s.device), str(s.action), s.required) for s in file.plan.steps] == [
        ("PRE-1", 4, "dut", "which ip", False),
        ("PRE-2", 5, "other", "which ip", True),
        ("STEP-1", 4, "dut", "ip link set eth0 mtu 9000", False),
        ("STEP-2", 4, "dut", "put motd at /etc/motd", False),
        ("STEP-3", 5, "other", "ip link set 1.10 mtu 9000", True),
        ("STEP-4", 5, "other", "put motd at /etc/motd", True),
        ("STEP-5", 2, "dut", "echo ${{ said }}", False),
        ("CLEANUP-1", 2, "dut", "own", False),
        ("CLEANUP-2", 5, "other", "undo 1.10", False),
        ("CLEANUP-3", 4, "dut", "undo eth0", False),
    ]
    assert list(file.files.values()) == [b"hello"]
    [edited] = plans(text, lib_link=LINK.replace("undo", "rm"), lib_motd="hello")
    assert edited.digest != file.digest


@pytest.mark.parametrize(
    ("step", "other", "problem"),
    [
        ("include: gone.yaml", "", "plan.yaml:2.*no gone.yaml"),
        ("include: a.yaml", "steps: [include: ./a.yaml]", "circle: a.yaml -> a.yaml"),
        ("include: a.yaml", "steps: [include: plan.yaml]", "circle"),
        ("include: a.yaml", "steps:\n- run: x\n  assert: stdout IS 1", "a.yaml:3.*operator"),
        ("include: a.yaml", "steps:\n- run: ${{ nope }}", "a.yaml:2.*unknown variable"),
        ("include: a.yaml", "vars: {n: }\nsteps: [run: x]", "give with: {n: VALUE}"),
        ("include: a.yaml", "matrix: {n: [1]}\nsteps: [run: x]", "has a matrix"),
        ("include: a.yaml", "steps: [{run: x, assert: step-1-output EXISTS}]", "include decides"),
        ("include: a.yaml\n- {run: x, assert: step-1-output EXISTS}", "steps: [run: x]", "decides"),
        ("{include: a.yaml, with: {nci: 1}}", LINK, "did you mean 'nic'"),
        ("{include: a.yaml, assert: stdout EXISTS}", LINK, "include takes only"),
        ("{run: 'echo ${{ v }}', capture: {v: stdout}}", "", "reads v before it is captured"),
        ("{run: x, capture: {v: stdout}, assert: 'stdout GT ${{ v }}'}", "", "an earlier step"),
        ("{run: x, capture: {v: stdot}}", "", "did you mean 'stdout'"),
        ("{run: x, capture: {v: stdout EQUALS 1}}", "", "neither a JSONPath"),
        ("{run: x, capture: {device: stdout}}", "", "labproof sets device"),
        ("{run: x, capture: {v: stdout}}\n- put: {content: '${{ v }}', to: f}", "", "stdin"),
        ("{run: x, assert: stdout LT many}", "", "LT needs a number"),
        ("{run: x, sudo: true}", "", "need a device"),
        ("{get: x, stdin: y}", "", "only with run"),
        ("{run: x, stop_on: '('}", "", "not a regular expression"),
        ("run: x\ncleanup: [{run: y, required: true}]", "", "cleanup always runs"),
        (
            "run: x\nassert: stdout EXISTS",
            "",
            "'assert' does not belong here; it goes under .*steps",
        ),
        ("serial:\n    expect: x\n    assert: y", "", "it goes under steps, so check"),
        ("{run: x, name: y}", "", "'name' does not belong here; it goes at the top level"),
        ("{run: x, expect: y}", "", "it goes under steps.serial"),
        ("serial: {expect: x, asert: y}", "", "unknown key 'asert'$"),
    ],
)
def test_mistakes(step, other, problem):
    with pytest.raises(InputError, match=problem):
        plans(f"steps:\n- {step}\n", a=other)


def test_a_matrix_makes_a_plan_of_each_combination():
    text = "name: m\nmatrix: {v: [1.10, b], d: [x, y]}\ndevice: ${{ d }}\nsteps:\n- run: ${{ v }}"
    found = [
        (f.plan.name, f.plan.steps[0].device.name, str(f.plan.steps[0].action)) for f in plans(text)
    ]
    assert (len(found), found[1]) == (4, ("m [v=1.10, d=y]", "y", "1.10"))
    assert [f.variant for f in plans(text, {"v": "c"})] == ["[v=c, d=x]", "[v=c, d=y]"]
    with pytest.raises(InputError, match="makes 4 plans where one is needed"):
        parse_plan(text.encode(), "plan.yaml")
    with pytest.raises(InputError, match="at least one value"):
        plans("matrix: {v: []}\nsteps: [run: x]")


def test_a_gate_reads_includes_and_a_matrix_from_a_commit():
    files = {
        "lab/labproof.yaml": "inventory: net\nplans: [plans/a.yaml]",
        "lab/plans/a.yaml": "matrix: {mtu: [1, 2]}\nsteps: [include: lib/link.yaml]",
        "lab/plans/lib/link.yaml": LINK,
        "lab/plans/lib/motd": "hello",
    }
    project = read_stored_project(Path("lab/labproof.yaml"), {}, lambda p: files[str(p)].encode())
    assert {
        e.path: str(project.plans[e.path].plan.steps[1].action) for e in project.config.plans
    } == {
        "plans/a.yaml [mtu=1]": "ip link set eth0 mtu 1",
        "plans/a.yaml [mtu=2]": "ip link set eth0 mtu 2",
    }


def test_a_plan_with_nothing_new_keeps_its_digest_and_format():
    assert (
        parse_plan(YAML.encode(), "plan.yaml").digest
        == "fe8a1824670508a93f1f1c739c93a8ba279e9a3945de31357dba6cd54cfa7449"
    )
    assert parse_plan(f"{YAML}tags: [smoke]\n".encode(), "plan.yaml").plan == read(YAML)
    literal = read("steps:\n- run: echo '${{ secrets.TOKEN }}'").steps[0]
    assert (literal.secrets, str(literal.action)) == ({}, "echo '${{ secrets.TOKEN }}'")


@pytest.mark.parametrize(
    "more",
    [
        "sudo: true",
        "stdin: x",
        "required: true",
        "credential: c",
        "capture: {v: stdout}",
        "assert: stdout GT 1",
    ],
)
def test_anything_new_is_a_format_that_older_executors_refuse(more):
    plan = read(f"device: d\nsteps: [{{run: x, {more}}}]")
    assert json.loads(plan.encode())["schema_version"] == "2.0"
    assert Plan.decode(plan.encode(), "plan.json") == plan


BIG = f"vars: {{v: {'x' * 1_000_000}}}\n"
AXIS = list(range(16))


@pytest.mark.parametrize(
    "text",
    [
        BIG + "steps:\n" + "- run: ${{ v }}\n" * 3000,
        BIG + "steps:\n- run: " + "${{ v }}" * 3000,
        BIG + f"matrix: {{a: {AXIS}, b: {AXIS}}}\nsteps: [run: x]",
        f"matrix: {{a: {AXIS}, b: {AXIS}, c: [1, 2]}}\nsteps: [run: x]",
        "steps: [put: {from: /dev/zero, to: x}]",
        "steps: [include: /dev/zero]",
        "steps:\n" + "- include: padded.yaml\n" * 10,
        'steps:\n- run: x\n  assert: stdout MATCHES "((a{1000}){1000}){1000}"',
        "steps:\n- run: x\n  capture:\n    v: stdout MATCHES (a{1000}){1000}",
    ],
    ids=range(9),
)
def test_what_would_exhaust_memory_is_refused(tmp_path, text):
    (tmp_path / "padded.yaml").write_text(f"# {'x' * 1_000_000}\nsteps: [run: x]")
    (tmp_path / "plan.yaml").write_text(text)
    with pytest.raises(InputError, match=r"the limit of [0-9,]+"):
        read_plan(tmp_path / "plan.yaml")


def test_the_size_of_a_pattern():
    nested = "(" * 30 + "a" + ")+" * 30
    for pattern in (
        nested,
        "(?x)a{1 000 000}",
        "(a{999}[)]){999}",
        "(a{999})(?#x){999}",
        "a{1" + "0" * 5000 + "}",
    ):
        with pytest.raises(ValueError, match="limit"):
            compile_pattern(pattern)
    uuid = r"\w{8}-\w{4}-\w{4}-\w{4}-\w{12}"
    for pattern in (f"({uuid} ){{20}}", "a{0,9999999}", r"(\d{1,3}\.){3}\d+", r"[{]9999999\}"):
        assert compile_pattern(pattern).pattern == pattern


@pytest.mark.parametrize("step", ["put: {from: pipe, to: x}", "include: pipe"])
def test_a_named_pipe_is_not_waited_for(tmp_path, step):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "plan.yaml").write_text(f"steps:\n- {step}")
    with pytest.raises(InputError, match="is a named pipe"):
        read_plan(tmp_path / "plan.yaml")
