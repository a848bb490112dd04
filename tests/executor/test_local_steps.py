import asyncio
import hashlib
import json
import socket

import pytest

from labproof.formats.plans import parse_plan
from labproof_executor.observations import MAX_OUTPUT_BYTES
from tests.executor.rig import OK, Rig, is_alive, plan_of
from tests.plans.samples import SCENARIO, TEST_PLAN
from tests.support.net import free_port
from tests.support.waiting import eventually


async def test_the_evidence_is_laid_out_as_promised(backend, tmp_path):
    rig = await Rig(backend, tmp_path).start()
    result = await rig.run(
        {"description": "Fails", "run": "echo out; echo err >&2; exit 3", "assert": OK},
        {"run": "cat", "assert": OK},
        cleanup=[{"run": "true"}],
    )
    assert [step.verdict for step in result.verdict.steps] == ["FAIL", "PASS", None]
    step = result.read("step-1")
    assert step.keys() >= {"step_id", "executed_at", "duration_ms", "action", "execution_notes"}
    output = {"type": "command_output", "stdout": "out\n", "stderr": "err\n", "exit_code": 3}
    assert step["evidence"] == {"step-1-output": output}
    summary = result.read("evidence")
    assert (summary["steps_executed"], summary["steps_skipped"]) == (2, 0)
    assert summary["step_files"] == ["step-1.json", "step-2.json"]
    assert "### STEP-1: Fails\n" in (result.folder / "report.md").read_text()
    for name, digest in result.read("seal")["files"].items():
        data = (result.folder / name).read_bytes()
        assert hashlib.sha256(data).hexdigest() == digest
        assert b"FAIL" not in data and b"PASS" not in data
    events = await backend.events()
    assert [e.payload.get("step") or e.event_type for e in events] == [
        "wicked.testrun.requested",
        "wicked.testrun.started",
        *("STEP-1", "STEP-2", "CLEANUP-1"),
        "wicked.testrun.finished",
        "wicked.evidence.captured",
        "wicked.verdict.recorded",
    ]
    assert events[-1].producer_id.startswith("reviewer/")
    manifest, started = result.read("manifest"), events[1].payload
    assert started["started_at"] == manifest["started_at"] and events[-1].payload["verdict_id"]
    for payload in started, *(event.payload for event in events[-3:]):
        assert all(payload[key] == manifest[key] for key in ("project_id", "scenario_id"))


async def test_the_folder_is_written_as_the_run_goes(backend, tmp_path):
    rig, go = await Rig(backend, tmp_path).start(), tmp_path / "go"
    task = asyncio.create_task(rig.run({"run": "echo early"}, {"until": f"ls {go}", "every": 0.02}))

    def summary_of_one_step():
        found = tmp_path.glob("evidence/*/evidence.json")
        return next((path for path in found if json.loads(path.read_text())["step_files"]), None)

    folder = (await eventually(summary_of_one_step)).parent
    assert "early" in (folder / "step-1.json").read_text()
    assert "early" in (folder / "report.md").read_text()
    go.touch()
    assert (await task).statuses == ["captured"] * 2


async def test_all_five_types_of_evidence(rig, web):
    evidence = [
        {"id": "table", "file": "a.csv"},
        {"id": "lock", "exists": "a.lock"},
        {"id": "listing", "snapshot": "ls"},
        {"id": "health", "http": f"{web.url}/absent"},
    ]
    checks = ["table EQUALS a,b", "lock.exists EQUALS false", "listing EQUALS a.csv"]
    checks += ["status EQUALS 404", "health.headers $['x-kind'] EQUALS echo"]
    result = await rig.run(
        {"put": {"content": "a,b", "to": "a.csv"}, "evidence": evidence, "assert": checks},
        {
            "http": {"url": web.url, "method": "post", "json": [1]},
            "assert": 'json $.body EQUALS "[1]"',
        },
    )
    assert result.outcome == "PASS", result.verdict.reason
    assert len({item["type"] for item in result.read("step-1")["evidence"].values()}) == 5


async def test_what_cannot_be_captured_is_recorded_with_the_reason(rig):
    closed = f"http://127.0.0.1:{free_port()}"
    result = await rig.run(
        {"get": "absent"}, {"get": "."}, {"http": closed}, {"put": {"content": "", "to": "no/a"}}
    )
    errors = [result.output(f"step-{n}")["error"] for n in range(1, 5)]
    reasons = ["does not exist", "directory", "failed", "No such file"]
    assert all(reason in error for reason, error in zip(reasons, errors, strict=True)), errors


async def test_large_and_binary_output_become_artifacts(rig):
    result = await rig.run(
        {"run": r"printf 'a\377\000b'", "assert": "stdout CONTAINS b"},
        {"run": "seq 100000", "assert": ["stdout CONTAINS 100000", "stdout NOT_CONTAINS x"]},
        {
            "run": f"head -c {MAX_OUTPUT_BYTES + 1} /dev/zero",
            "assert": [OK, "stdout NOT_CONTAINS x"],
        },
    )
    assert [each.verdict for each in result.verdict.results()] == ["PASS"] * 4 + ["INCONCLUSIVE"]
    binary = result.output("step-1")["artifacts"]["stdout"]["path"]
    assert (result.folder / binary).read_bytes() == b"a\xff\0b"
    assert result.output("step-3")["truncated"] == ["stdout"]
    assert binary in result.read("seal")["files"]


async def test_a_timeout_kills_the_whole_process_group(rig):
    step = {"run": "trap '' TERM; sleep 300 & echo $!; wait", "timeout": 1, "assert": OK}
    result = await rig.run(step, {"run": "true", "assert": OK})
    assert [step.verdict for step in result.verdict.steps] == ["FAIL", "PASS"]
    await eventually(lambda: not is_alive(int(result.output("step-1")["stdout"])))


async def test_a_background_job_outlives_its_step_and_can_still_print(rig):
    job = "(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch done) & echo started"
    result = await rig.run(
        {"run": job, "assert": "stdout EQUALS started"},
        {"until": "touch go; test -e done", "every": 0.02, "timeout": 30},
    )
    assert result.outcome == "PASS"


async def test_polling_records_every_attempt(rig):
    result = await rig.run(
        {"until": "echo >> n; wc -l < n; [ $(wc -l < n) -eq 3 ]", "every": 0.02, "assert": OK},
        {"until": "false", "every": 0.05, "timeout": 0.2},
    )
    attempts = result.output("step-1")["attempts"]
    assert [(int(a["stdout"]), a["exit_code"]) for a in attempts] == [(1, 1), (2, 1), (3, 0)]
    assert [step.verdict for step in result.verdict.steps] == ["PASS", "FAIL"]


async def test_a_service_keeps_its_secrets_from_local_steps(embedded, tmp_path, monkeypatch):
    for name in ("LABPROOF_STORE", "REDIS_PASSWORD", "ANYTHING"):
        monkeypatch.setenv(name, "hunter2")
    rig = await Rig(embedded, tmp_path).start()
    step = {"run": "env", "assert": ["stdout NOT_CONTAINS hunter2", "stdout CONTAINS PATH="]}
    assert (await rig.run(step)).outcome == "PASS"


async def test_a_markdown_test_plan(rig):
    assert (await rig.run_plan(parse_plan(TEST_PLAN.encode(), "a.md"))).outcome == "PASS"


async def test_prose_reaches_no_shell(rig, tmp_path):
    text = TEST_PLAN.replace("`echo a,b | tee out.csv`", f"touch {tmp_path}/made")
    result = await rig.run_plan(parse_plan(text.encode(), "a.md"))
    assert (result.outcome, (tmp_path / "made").exists()) == ("INCONCLUSIVE", False)
    assert "not executable" in result.read("step-1")["execution_notes"]


@pytest.mark.parametrize("ending", ["", "exit 4", "trap 'echo mine' EXIT"])
async def test_a_scenarios_exports_reach_its_steps_and_cleanup(rig, ending):
    text = SCENARIO.replace('"big world"\n', f'"big world"\n{ending}\n')
    result = await rig.run_plan(parse_plan(text.encode(), "a.md"))
    assert (result.outcome, result.statuses[2]) == ("PASS", "skipped")
    assert result.output("cleanup-1")["stdout"] == "bye big world\n"


async def test_a_missing_required_tool_skips_the_scenario(rig):
    result = await rig.run_plan(
        parse_plan(SCENARIO.replace("[tr]", "[tr, nonesuch]").encode(), "a.md")
    )
    assert (result.outcome, set(result.statuses)) == ("INCONCLUSIVE", {"skipped"})
    assert result.read("manifest")["verdict"]["value"] == "SKIP"


async def test_hints_are_noted_and_change_nothing(rig, web, monkeypatch):
    plan = plan_of({"run": "TOKEN=secret echo hi", "assert": OK}, {"run": "echo again"})
    plain = await rig.run_plan(plan)
    monkeypatch.setenv("WICKED_BRAIN_PORT", str(web.server_port))
    hinted = await rig.run_plan(plan)
    assert "use tool v2" in hinted.read("step-1")["execution_notes"]
    assert hinted.output("step-1") == plain.output("step-1")
    [asked] = map(json.loads, web.bodies)
    assert (asked["action"], asked["params"]["query"].split()[0]) == ("search", "echo")


async def test_a_brain_that_is_silent_or_misnamed_goes_unnoticed(rig, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (silent.getsockname()[1], free_port(), "many"):
            monkeypatch.setenv("WICKED_BRAIN_PORT", str(port))
            result = await rig.run({"run": "true", "assert": OK})
            assert (result.outcome, result.read("step-1")["execution_notes"]) == ("PASS", "")
