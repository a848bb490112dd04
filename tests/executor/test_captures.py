"""Captured values and required steps, from a real shell to the verdict."""

import pytest

from tests.executor.rig import OK


@pytest.mark.parametrize("device", [None, "dut-1"])
async def test_a_value_is_only_ever_text(rig, sshd, device):
    await rig.add_lab([sshd.device()])
    same = ["stdout EQUALS ${{ v }}"]
    links = '[{"name": "a\'\\"b", "mtu": 9000, "os": "1.10"}, {"name": "c", "mtu": 1}]'
    result = await rig.run(
        {"run": "cat", "stdin": 'a\'b "$(echo no)"; `id` \\ *\n.*', "capture": {"v": "stdout"}},
        {"run": "printf %s ${{ v }}", "assert": [*same, "stdout MATCHES ^${{ v }}$"]},
        {"run": 'printf %s "${{ v }}"', "assert": same},
        {"run": "cat", "stdin": "${{ v }}", "assert": [*same, "stdout CONTAINS $(echo no)"]},
        {
            "run": "cat",
            "stdin": links,
            "capture": {
                "nic": "stdout $[0].name",
                "os": "stdout $[0].os",
                "n": r"stdout MATCHES (\d+),",
            },
        },
        {
            "run": "cat",
            "stdin": links,
            "assert": [
                "stdout $[?@.name == '${{ nic }}'].mtu GTE ${{ n }}",
                "stdout $[0].os EQUALS ${{ os }}",
                "stdout $[1].mtu LT ${{ n }}",
            ],
        },
        device=device,
    )
    assert result.outcome == "PASS", result.verdict.reason


async def test_colour_codes_are_no_part_of_a_value(rig):
    result = await rig.run(
        {"run": r"printf '\033[31mdown\033[0m'", "capture": {"v": "stdout"}},
        {"run": "echo link down", "assert": "stdout NOT_CONTAINS ${{ v }}"},
    )
    assert result.outcome == "FAIL"


async def test_each_device_reads_its_own_value(rig, sshd):
    await rig.add_lab([sshd.device(name=name, role="r") for name in ("a", "b")])
    result = await rig.run(
        {"run": "echo ${{ device }}", "capture": {"v": "stdout"}},
        {"run": "echo ${{ v }}", "assert": "stdout EQUALS ${{ device }}"},
        {"run": "echo ${{ v }}", "device": None, "assert": OK},
        device={"role": "r"},
    )
    assert [step.verdict for step in result.verdict.steps] == [None, "PASS", "INCONCLUSIVE"]
    assert "a value for each of 2 devices" in result.verdict.reason


@pytest.mark.parametrize(
    ("command", "source", "why"),
    [
        ("true", "stdout", "is empty"),
        ("echo Invalid; exit 1", "stdout", "exited 1"),
        ("echo {}", "stdout $.a", "nothing at $.a"),
        ("echo [1,2]", "stdout $[*]", "selects 2 values"),
        ("echo a", "json", "not JSON"),
        ("echo a", "stdout MATCHES b", "nothing matches"),
        (r"printf 'a\377'", "stdout", "not text"),
        ("seq 30000", "stdout", "limit of 65,536"),
    ],
)
async def test_a_value_that_was_not_captured_is_never_used(rig, tmp_path, command, source, why):
    result = await rig.run(
        {"run": command, "capture": {"v": source}},
        {"run": f"touch {tmp_path}/ran${{{{ v }}}}"},
        {"run": "echo b", "assert": "stdout NOT_CONTAINS ${{ v }}"},
    )
    assert [(s.verdict, why in s.reason) for s in result.verdict.steps] == [
        ("INCONCLUSIVE", True)
    ] * 3
    assert not list(tmp_path.glob("ran*"))


@pytest.mark.parametrize(
    ("step", "outcome"),
    [
        ({"run": "exit 4", "required": True}, "FAIL"),
        ({"run": "exit 4", "required": True, "assert": "exit_code EQUALS 4"}, "INCONCLUSIVE"),
        ({"run": "sleep 9", "timeout": 0.1, "required": True}, "INCONCLUSIVE"),
        ({"run": "true", "required": True, "capture": {"v": "stdout"}}, "INCONCLUSIVE"),
        ({"run": "echo Kernel panic >&2", "stop_on": "panic$", "assert": OK}, "FAIL"),
        ({"until": "echo panic; false", "stop_on": ["oops", "panic"]}, "FAIL"),
    ],
)
async def test_after_a_required_step_fails_only_the_cleanup_runs(rig, step, outcome):
    result = await rig.run(step, {"run": "true", "assert": OK}, cleanup=[{"run": "true"}])
    assert (result.outcome, result.statuses) == (outcome, ["captured", "skipped", "captured"])
    assert "the required step STEP-1 failed" in result.read("step-2")["execution_notes"]


async def test_an_assertion_stops_nothing_and_the_last_required_step_counts(rig):
    result = await rig.run(
        {"run": "echo a", "assert": "stdout EQUALS b"},
        {"run": "false", "required": False},
        {"run": "false"},
        required=True,
    )
    assert [step.verdict for step in result.verdict.steps] == ["FAIL", None, "FAIL"]
