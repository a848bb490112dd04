import re

import pytest

from labproof.errors import InputError
from tests.plans.samples import SCENARIO, TEST_PLAN, meaning, read

ACTION = "`echo a,b | tee out.csv`"


def one_step(*lines):
    return read("# Test Plan: x\n\n### STEP-1: y\n" + "\n".join(lines) + "\n", "plan.md")


def test_a_test_plan():
    plan = read(TEST_PLAN, "plan.md")
    assert plan.name == "export"
    assert [(item.id, item.type, str(item.action)) for item in plan.steps[1].evidence] == [
        ("step-1-output", "command_output", "None"),
        ("step-1-table", "file_content", "get out.csv"),
    ]
    assert [(each.id, each.item, each.field, each.value) for each in plan.assertions] == [
        ("PRE-1:1", "pre-1-output", "exit_code", "0"),
        ("STEP-1:1", "step-1-output", None, "a,b"),
        ("STEP-1:2", "step-1-table", None, r"^\w,\w$"),
        ("STEP-1:3", "step-1-output", "exit_code", "0"),
    ]


def test_a_scenario():
    plan = read(SCENARIO, "greeting.md")
    assert [step.id for step in plan.steps] == ["SETUP-1", "STEP-1", "STEP-1b", "CLEANUP-1"]
    assert "not a command" not in plan.steps[1].action.command
    assert {step.timeout for step in plan.steps} == {30}
    assert [each.text for each in plan.assertions] == ["exit_code EQUALS 0"] * 2
    assert plan.optional == ["STEP-1b"]


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no last newline": lambda text: text.rstrip(),
    "star bullets": lambda text: re.sub(r"(?m)^( *)- ", r"\1* ", text),
    "no bullets": lambda text: re.sub(r"(?m)^- \*", "*", text),
    "tab indents": lambda text: re.sub(r"(?m)^  - ", "\t- ", text),
    "curly quotes": lambda text: re.sub(r'(CONTAINS|MATCHES) "(.*)"', "\\1 \u201c\\2\u201d", text),
    "heading case": lambda text: re.sub(r"(?m)^(## .*|### \w+)", lambda m: m[0].swapcase(), text),
    "label case": lambda text: re.sub(r"\*\*[\w ]+\*\*", lambda m: m[0].upper(), text),
    "no-break spaces": lambda text: re.sub(r"(?m)^(#+|-) (?=[A-Z*])(?!The)", "\\1\u00a0", text),
    "no colons": lambda text: text.replace("**:", "**"),
    "numbered assertions": lambda text: text.replace("- evidence.", "- **A3**: evidence."),
    "evidence only in the manifest": lambda text: text.replace(
        "  - `step-1-table` \u2014 The content of `out.csv`\n", ""
    ).replace("The table |", "`out.csv` |"),
    "colon in bold": lambda text: text.replace("**:", ":**"),
    "deeper headings": lambda text: re.sub(r"(?m)^##", "###", text),
    "tilde fences": lambda text: text.replace("```", "~~~"),
    "fenced action": lambda text: text.replace(ACTION, f"\n  ```sh\n  {ACTION[1:-1]}\n  ```"),
    "unindented fence": lambda text: text.replace(ACTION, f"\n```\n{ACTION[1:-1]}\n```"),
    "run before the action": lambda text: text.replace(ACTION, f"Run {ACTION}."),
    "comment": lambda text: text.replace("\n## ", "\n<!--\n### STEP-7: no\n-->\n\n## "),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [TEST_PLAN, SCENARIO], ids=["plan", "scenario"])
def test_a_plan_means_the_same_however_it_was_saved(text, saving):
    assert meaning(read(SAVINGS[saving](text), "a.md")) == meaning(read(text, "a.md"))


@pytest.mark.parametrize(
    "action",
    [
        "Reboot the router",
        "touch the file",
        "Open `config.yaml` and look at it",
        "`a` then `b`",
        "\n  ```python\n  print(1)\n  ```",
    ],
)
def test_prose_is_never_a_command(action):
    assert one_step(f"- **Action**: {action}").steps[0].action.kind == "prose"


@pytest.mark.parametrize(
    ("entry", "kind", "source"),
    [
        ("`step-1-file` — Contents of /tmp/a.txt.", "file_content", "get /tmp/a.txt"),
        ("`made` (file_exists) — `out/`", "file_exists", "look for out/"),
        ("`step-1-state` — Output of `ip -j a`", "state_snapshot", "ip -j a"),
        ("`step-1-response` — `GET http://a/b`", "api_response", "GET http://a/b"),
        ("`step-1-state` — The `users` table", "state_snapshot", None),
        ("`step-1-response` — `DELETE http://a/b`", "api_response", None),
        ("`step-1-file` — What was written", "file_content", None),
    ],
)
def test_evidence_is_captured_only_from_where_the_plan_says(entry, kind, source):
    plan = one_step("- **Action**: `true`", "- **Evidence required**:", f"  - {entry}")
    item = plan.steps[0].evidence[-1]
    assert (item.type, None if item.action.kind == "prose" else str(item.action)) == (kind, source)


def test_a_device_line_holds_for_a_step_or_the_whole_plan():
    steps = ["", "- **Device**: role: worker\n- **Timeout**: 5s", "- **Device**: local"]
    text = "# x\n- **Device**: `dut-1`\n" + "".join(
        f"### STEP-{n}: y\n- **Action**: `true`\n{lines}\n" for n, lines in enumerate(steps, 1)
    )
    assert [(str(step.device), step.timeout) for step in read(text, "a.md").steps] == [
        ("dut-1", 120),
        ("role worker", 5),
        ("None", 120),
    ]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("` CONTAINS", "` CONTANS", "18: unknown operator 'CONTANS'"),
        ("`step-1-table` M", "`step-1-tabel` M", "19: unknown evidence id 'step-1-tabel'; did"),
        ("**Assertions**", "**Asertions**", "17: unknown label"),
        ("**Assertions**", "**Outcome**", "18: put this assertion under"),
        ("| file_content", "| file_contents", "27: unknown evidence type"),
        ("### PRE-1", "### STEP-1", "12: there is already a STEP-1"),
        ("### PRE-1:", "### First", "5: this looks like a step"),
        (f"- **Action**: {ACTION}", "", "12: STEP-1 has no"),
        ("- **Action**", "- **Device**:\n- **Action**", "13: give one device"),
        ("- **Action**", "- **Action**: `a`\n- **Action**", "14: a step has one action"),
        ("the command succeeds", "`pre-1-check` HOLDS 1", "8: unknown operator"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, problem):
    with pytest.raises(InputError, match=f"^plan.md:{problem}"):
        read(TEST_PLAN.replace(old, new), "plan.md")


def test_a_device_line_is_never_passed_over():
    plan = read(TEST_PLAN.replace("## Test Steps\n", "## Test Steps\nDevice: dut-1\n"), "a.md")
    assert [str(step.device) for step in plan.steps] == ["None", "dut-1"]
    with pytest.raises(InputError, match="a scenario runs on the executor's host"):
        read(SCENARIO.replace("(tr)\n", "(tr)\n**Device**: dut-1\n"), "a.md")


def test_a_page_without_steps_is_no_plan():
    with pytest.raises(InputError, match="there are no steps"):
        read("# Notes\n\n```sh\nreboot\n```\n", "README.md")
