"""The steps `config` and `parse`, from the plan to the verdict."""

import pytest

from labproof.errors import InputError
from labproof_executor.observations import Observation, Output
from labproof_executor.parsing import add_parsed
from tests.support.logins import frr_router
from tests.support.switches import simulated_switch


async def test_a_config_step_records_its_difference_and_no_secret(rig, tmp_path_factory):
    with frr_router(tmp_path_factory.mktemp("frr")) as server:
        entry = server.device(platform="frr")
        secret = {"identifier": "vty", "password": "very-secret"}
        await rig.add_lab([entry | {"credentials": [*entry["credentials"], secret]}])
        lines = ["ip route 10.9.0.0/16 blackhole", "password ${{ word }}"]
        result = await rig.run(
            {"config": lines, "assert": ["exit_code EQUALS 0", "stdout CONTAINS +ip route"]},
            {"config": lines[0], "assert": 'stdout EQUALS ""'},
            {"config": "nonsense", "assert": "exit_code EQUALS 1"},
            device="dut-1",
            secrets={"word": "vty"},
        )
        with pytest.raises(InputError, match="no templates"):
            await rig.run({"run": "show version", "parse": True}, device="dut-1")
    assert result.outcome == "PASS", result.verdict.reason
    files = (path for path in result.folder.rglob("*") if path.is_file())
    assert not any(b"very-secret" in path.read_bytes() for path in files)


NEIGHBOURS = (
    "Neighbor ID     Pri   State           Dead Time   Address         Interface\n"
    "10.0.0.1          0   FULL/  -        00:00:32    10.0.1.1        Port-channel1\n"
    "10.0.0.2 in a layout that no template knows\n"
)


async def test_parsed_output_proves_only_what_was_understood(rig, tmp_path):
    commands = {"show ip ospf neighbor": {"output": NEIGHBOURS}, "show x": {"output": "x"}}
    in_part = {
        'parsed $[?@.neighbor_id=="10.0.0.1"].priority EQUALS "0"': "PASS",
        'parsed $[?@.neighbor_id=="10.0.0.1"].priority EQUALS "1"': "FAIL",
        'parsed $[?@.neighbor_id=="10.0.0.2"] EXISTS': "INCONCLUSIVE",
        'parsed $[*].priority EQUALS "0"': "INCONCLUSIVE",
        "parsed NOT_CONTAINS 10.0.0.2": "INCONCLUSIVE",
    }
    whole = {
        'parsed $[?@.vlan_id=="50"].status EQUALS active': "PASS",
        'parsed $[?@.vlan_id=="51"] EXISTS': "FAIL",
    }
    steps = {
        "show ip ospf neighbor": in_part,
        "show vlan": whole,
        "show x": {"parsed $[0] EXISTS": "INCONCLUSIVE"},
    }
    with simulated_switch(tmp_path, "cisco_ios", commands) as entry:
        await rig.add_lab([entry])
        plan = ({"run": run, "parse": True, "assert": [*each]} for run, each in steps.items())
        result = await rig.run(*plan, device="sw1")
    verdicts = [[one.verdict for one in step.assertions] for step in result.verdict.steps]
    assert verdicts == [list(each.values()) for each in steps.values()]
    assert result.output("step-1")["stdout"] == NEIGHBOURS


@pytest.mark.parametrize("text", ["<vlans/>", "VLAN Name Status Ports\n1 ?\n"])
def test_other_output_is_never_an_empty_list(text):
    add_parsed(
        seen := Observation(output=Output(text.encode()), exit_code=0), "cisco_ios", "sh vlan"
    )
    assert seen.parse_problem


@pytest.mark.parametrize("terminal", [True, False])
async def test_a_refusal_does_not_prove_that_something_is_absent(rig, tmp_path_factory, terminal):
    absent = "stdout NOT_CONTAINS Active"
    with frr_router(tmp_path_factory.mktemp("frr")) as server:
        await rig.add_lab([server.device(platform="frr", terminal=terminal)])
        result = await rig.run(
            {"run": "show nonsense", "assert": absent},
            {"run": "show nonsense", "assert": [absent, "exit_code EQUALS 1"]},
            {"run": "show version", "assert": [absent, 'stderr EQUALS ""']},
            device="dut-1",
        )
    assert [step.verdict for step in result.verdict.steps] == ["INCONCLUSIVE", "PASS", "PASS"]
