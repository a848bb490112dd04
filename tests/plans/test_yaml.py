import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.formats.plan import Plan, Procedure
from labproof.formats.plans import parse_plan, read_plan
from labproof.formats.plans.draft import parse_seconds
from labproof.formats.plans.yaml_schema.plan import json_schema
from labproof.formats.yaml import load_document
from tests.plans.samples import SCENARIO, TEST_PLAN, YAML, read

SCHEMA = Path(__file__).parents[2] / "docs/schemas/plan.schema.json"


def test_reads_every_part_in_order():
    plan = read(YAML)
    assert [(step.id, str(step.device), str(step.action)) for step in plan.steps] == [
        ("PRE-1", "dut-1", "uname -r"),
        ("STEP-1", "dut-1", "ip -j link show eth0"),
        ("STEP-2", "dut-1", "power cycle"),
        ("STEP-3", "dut-1", "serial expect 'login:'"),
        ("STEP-4", "role worker", "wait for ssh"),
        ("CLEANUP-1", "dut-1", "rm -f /tmp/probe"),
    ]
    assert [each.text for each in plan.assertions] == [
        "exit_code EQUALS 0",
        "exit_code EQUALS 0",
        "stdout $[0].mtu EQUALS 9000",
        'stderr NOT_CONTAINS "error"',
    ]
    assert Plan.decode(plan.encode(), "plan.json") == plan


def test_a_procedure_holds_no_assertion():
    procedure = Procedure.decode(read(YAML).encode(), "plan.json")
    assert "NOT_CONTAINS" not in repr(procedure) + procedure.encode().decode()


def test_a_step_can_leave_the_plans_device():
    plan = read("device: a\ntimeout: 5\nsteps:\n- run: x\n- {device: null, run: true}\n")
    assert [(step.device and step.device.name, step.timeout) for step in plan.steps] == [
        ("a", 5),
        (None, 5),
    ]
    assert plan.steps[1].action.command == "true"


def test_the_digest_covers_variables_and_files_but_not_the_files_place(tmp_path):
    def digest(folder, payload, **variables):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "payload").write_text(payload)
        plan = tmp_path / folder / "plan.yaml"
        plan.write_text("vars: {to: /a}\nsteps:\n- put: {from: payload, to: '${{ to }}'}\n")
        return read_plan(plan, variables).digest

    assert digest("a", "one") == digest("b", "one")
    assert len({digest("a", "one"), digest("a", "two"), digest("a", "one", to="/b")}) == 3


def test_a_plans_digest_never_changes_between_releases():
    file = parse_plan(b"name: a\nsteps:\n- run: b\n  assert: exit_code EQUALS 0\n", "a.yaml")
    assert file.digest == "2ad95f8751d71598fb33f1f17bf394ba16d521b50c162f84750f731ea3b55f92"


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("{rnu: x}", "unknown key 'rnu'; did you mean 'run'"),
        ("{description: x}", "give one of run, until"),
        ("{run: x, get: y}", "run and get cannot go together"),
        ("{run: x, timeout: soon}", "'soon' is not a duration"),
        ("{run: x, timeout: 0}", "more than 0"),
        ("{run: x, every: 1s}", "every goes only with until"),
        ("{until: x, every: 1ms}", "over 10,000 attempts"),
        ("{power: cycle}", "power cycle needs a device"),
        ("{wait: ever}", "neither ssh nor a duration"),
        ("{device: {}, run: x}", "give a device's name"),
        ("{device: a, serial: {}}", "give send, expect or both"),
        ("{http: localhost}", "must start with http"),
        ("{put: {from: absent, to: x}}", "no file absent"),
        ("{run: 'echo ${{ nope }}'}", "unknown variable 'nope'"),
        ("{run: 'echo ${{ device }}'}", "no value in a step with no device"),
        ("{run: x, assert: [stdout CONTAIN a]}", "unknown operator 'CONTAIN'; did you mean"),
        ("{run: x, assert: [step-9-output EXISTS]}", "unknown evidence id 'step-9-output'"),
        ("{run: x, evidence: [{id: step-1-output, file: a}]}", "'step-1-output' is used twice"),
        ("{device: , run: x}", "device is blank"),
        ('{run: x, assert: [stdout CONTAINS "a: b"]}', "in single quotes"),
        ("echo hi", "mapping"),
    ],
)
def test_a_mistake_is_reported_with_its_line(step, problem):
    with pytest.raises(InputError, match=rf"^plan\.yaml:4: .*{problem}"):
        read(f"name: x\nsteps:\n  - run: fine\n  - {step}\n")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ("- run: x", "a plan is a mapping"),
        ("name: x", "steps is missing"),
        ("version: 2\nstages: []", "need a newer labproof"),
        ("vars: {a: }\nsteps: [{run: x}]", "give --var a=VALUE"),
    ],
)
def test_what_is_no_plan_is_refused(text, problem):
    with pytest.raises(InputError, match=problem):
        read(text)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("250ms", 0.25), ("1m30s", 90), ("2 minutes", 120), ("1h", 3600)],
)
def test_durations(text, seconds):
    assert parse_seconds(text) == seconds


def test_the_published_schema_is_current_and_agrees_with_the_reader():
    schema = json.loads(SCHEMA.read_text())
    assert schema == json_schema(), "write json_schema() to docs/schemas/plan.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(load_document(YAML, "plan.yaml").data)
    for step in ({"rnu": "x"}, {}, {"run": "x", "get": "y"}):
        assert not validator.is_valid({"steps": [step]})


@given(
    st.sampled_from([(YAML, "a.yaml"), (TEST_PLAN, "a.md"), (SCENARIO, "a.md")]),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.text("`*#-:[]{}$\"' \n\0é1")), max_size=4
    ),
)
def test_a_damaged_plan_is_read_or_refused_and_never_crashes(sample, edits):
    text, source = sample
    for place, length, insert in edits:
        at = int(place * len(text))
        text = text[:at] + insert + text[at + length :]
    try:
        plan = read(text, source)
    except InputError as error:
        assert str(error).startswith(source)
    else:
        assert Plan.decode(plan.encode(), "plan.json") == plan
