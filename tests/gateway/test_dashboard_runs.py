"""Runs and plans in Chromium: what an operator does, and that the pages say what is so."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from labproof.client import Client
from labproof.errors import LabproofError
from labproof.events import Envelope
from labproof.formats.plans import read_plan
from labproof.lab import Lab, LeaseRequest, Want
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof.runs.requests import request_for
from tests.executor.rig import OK, Rig, plan_of
from tests.gate.services import Services
from tests.gateway.test_dashboard_views import plan, wait_for_file
from tests.support.sshd import Sshd, write_lab


def button(within, label):
    return within.get_by_role("button", name=label, exact=True)


def fact(dashboard, name):
    return dashboard.main.locator(f".facts div:has(> dt:text-is('{name}')) dd")


async def status_is(dashboard, word):
    await expect(dashboard.main.locator("header .badge")).to_have_text(word)


async def test_an_operator_decides_and_cancels(servers, dashboard, tmp_path):
    rig, page, main = Rig(servers, tmp_path), dashboard.page, dashboard.main
    with Sshd(tmp_path / "sshd") as sshd:
        landscape, credentials = write_lab(tmp_path, [sshd.device()])
        lab = SimpleNamespace(landscape=landscape, credentials=credentials)
        services = await Services(servers).start(lab)
        review = {"run": "echo a banner", "assert": "stdout HUMAN_REVIEW"}
        run_id = (await rig.run(review, review)).verdict.run_id
        waiting = dashboard.card("Waits for a decision").locator("tbody tr")
        async with Lab(servers.bus).lease(LeaseRequest(wants=[Want(name="dut-1")], holder="other")):
            step = {"device": "dut-1", "run": "true", "assert": OK}
            queued = asyncio.create_task(rig.run(step, name="second in line"))
            await dashboard.sign_in("viewer")
            await expect(dashboard.row("second in line").locator(".badge")).to_have_text("waiting")
            await dashboard.row("second in line").click()
            await expect(main).to_contain_text("It waits for its devices")
            await expect(button(main, "Cancel run")).to_have_count(0)
            its_page = page.url
            await dashboard.open(f"runs/{run_id}")
            await expect(waiting).to_have_count(2)
            await expect(button(main, "Accept").or_(button(main, "Reject"))).to_have_count(0)

            await dashboard.sign_in("operator")
            await page.goto(its_page)
            await button(main, "Cancel run").click()
            await button(page.get_by_role("dialog"), "Back").click()
            await status_is(dashboard, "waiting")
            await button(main, "Cancel run").click()
            await dashboard.confirm("Cancel run")
            assert (await queued).statuses == ["skipped"]
        await status_is(dashboard, "INCONCLUSIVE")
        await expect(fact(dashboard, "Cancelled by")).to_have_text("operator")

    await dashboard.open(f"runs/{run_id}")
    await button(waiting.first, "Accept").click()
    await expect(page.get_by_role("dialog")).to_contain_text("a banner")
    await page.get_by_label("Note").fill("reads well")
    await dashboard.confirm("Accept")
    await expect(waiting).to_have_count(1)
    await button(main.locator("details").last, "Reject").click()
    await page.get_by_label("Note").fill("<b>garbled</b>")
    await dashboard.confirm("Reject")
    await status_is(dashboard, "FAIL")
    await expect(dashboard.card("Decisions").locator("tbody tr")).to_contain_text(
        ["rejectedSTEP-2:1operator", "acceptedSTEP-1:1operator"]
    )
    await expect(dashboard.card("Decisions")).to_contain_text("<b>garbled</b>")
    reason = (await rig.runs.show(run_id)).steps[0].verdict.assertions[0].found
    assert reason == "it accepted by operator: reads well"

    decisions = dashboard.card("Decisions").locator("tbody tr")
    await button(decisions.first, "Accept").click()
    await dashboard.confirm("Accept")
    await status_is(dashboard, "PASS")
    await expect(decisions.nth(1)).to_contain_text("replaced by a later one")
    await dashboard.fits_a_phone()
    await button(decisions.last, "Reject").click()
    await services.settle(run_id, note="I looked again")
    await button(page.get_by_role("dialog"), "Reject").click()
    await expect(page.get_by_role("dialog")).to_contain_text("accepted meanwhile by on-call")
    assert (await rig.runs.show(run_id)).run.verdict == "PASS"


async def test_plans_refused_to_a_run_and_a_gate_are_read_and_approved(
    servers, dashboard, tmp_path
):
    services, page, main = await Services(servers).start(), dashboard.page, dashboard.main
    (tmp_path / "setup.sh").write_text("echo \x1b[8mwhat the file does\n")
    steps = [
        {"device": "dut-1", "put": {"from": "setup.sh", "to": "/tmp/setup.sh"}},
        {"device": "dut-1", "run": "sh", "stdin": "what is typed", "sudo": True, "assert": OK},
    ]
    (tmp_path / "plan.yaml").write_text(plan("with a file", *steps))
    pipeline = Runs(Client(await servers.connect("pipeline")))
    with pytest.raises(LabproofError, match="not approved"):
        await pipeline.run(read_plan(tmp_path / "plan.yaml"), tmp_path)
    test = plan("test", {"run": "true", "assert": OK})
    apply = await services.upload(plan("deploy", {"run": "true"}), approve=False)

    async def gate():
        request = await services.request(plans=[test], restore=plan("undo", {"run": "false"}))
        return await services.ask(request.model_copy(update={"apply": apply}))

    refused = await gate()
    await dashboard.sign_in("viewer")
    await dashboard.open(f"gates/{refused.gate_id}")
    await main.get_by_role("link", name="Read and approve its plans").click()
    waiting = dashboard.card("Waiting for approval").locator("tbody tr")
    await expect(waiting).to_contain_text(["deploy"])
    await expect(waiting).to_have_count(1)
    await expect(button(main, "Approve")).to_have_count(0)

    await dashboard.sign_in("operator")
    await dashboard.open("runs")
    await main.get_by_role("link", name="2 plans").click()
    await button(dashboard.row("with a file"), "Approve").click()
    for words in ("what is typed", "sudotrue", "exit_code EQUALS 0", "␛[8mwhat the file does"):
        await page.get_by_role("dialog").locator("log-viewer").scroll_into_view_if_needed()
        await expect(page.get_by_role("dialog")).to_contain_text(words)
    await dashboard.confirm("Approve")
    await expect(waiting).to_have_count(1)
    await waiting.get_by_role("link", name="deploy").click()
    await status_is(dashboard, "not approved")
    await button(main, "Approve").click()
    await dashboard.confirm("Approve")
    await expect(fact(dashboard, "Approved by")).to_have_text("operator")

    # The gate and the runs agree on an apply and a restore that have no assertion.
    decided = await gate()
    tasks = {task.kind: task for task in (await services.show(decided.gate_id)).tasks}
    assert (tasks["apply"].verdict, tasks["restore"].verdict) == ("PASS", "FAIL")
    await dashboard.open(f"runs?gate={decided.gate_id}")
    await expect(dashboard.row("deploy")).to_contain_text("PASSdeploy1 step carried out")
    await expect(dashboard.row("undo")).to_contain_text("FAILundoSTEP-1 exited 1")
    await dashboard.row("deploy").click()
    await status_is(dashboard, "PASS")
    await fact(dashboard, "Gate").get_by_role("link").click()
    assert page.url.endswith(f"#/gates/{decided.gate_id}")


async def test_finding_a_run_its_failed_step_and_a_flaky_one(servers, dashboard, tmp_path):
    rig, main = await Rig(servers, tmp_path).start(), dashboard.main
    passing = {"run": "true", "assert": OK}
    flaky = {"description": "toggle", "run": f"rm {tmp_path}/a || ! touch {tmp_path}/a"}
    for _ in range(3):
        await rig.run(passing, flaky | {"assert": OK}, name="Link flaps")
    spaced = {"run": "echo 'a  b'", "assert": f"stdout EQUALS {json.dumps('a b')}"}
    await rig.run_plan(plan_of(*[{"wait": "0.001s"}] * 105, spaced, name="A long soak"))

    await dashboard.sign_in()
    await dashboard.open("runs")
    await status_is(dashboard, "4 runs")
    await dashboard.fits_a_phone()
    await main.get_by_label("Plan").fill("FLAP")
    await main.get_by_label("Verdict").select_option("FAIL")
    await status_is(dashboard, "2 of 4 runs")
    await dashboard.row("Link flaps").first.click()
    await main.get_by_role("link", name="History").click()
    await expect(main.locator("tbody tr")).to_have_text(
        ["The whole run✕✓✕", "STEP-2 toggle2 flips✕✓✕", "STEP-1 true✓✓✓"]
    )
    await dashboard.row("toggle").get_by_role("link", name="PASS").click()
    await expect(main.locator("details[open] summary")).to_contain_text("toggle")
    await dashboard.open("runs?device=dut")
    await expect(main).to_contain_text("No run matches.")

    await dashboard.open("runs?text=soak")
    await dashboard.row("A long soak").click()
    failed = main.locator("details[open]")
    await expect(failed.locator("summary")).to_contain_text("STEP-106")
    await expect(failed.locator("summary")).to_be_in_viewport()
    expected, found = await failed.locator("td:nth-child(n+3)").all_inner_texts()
    assert (expected, found[:6]) == ('"a b"', '"a  b"')
    await main.get_by_role("link", name="First steps").click()
    await expect(main).to_contain_text("1 to 100 of 106")
    await main.get_by_role("link", name="STEP-106").click()
    await expect(failed.locator("summary")).to_be_in_viewport()


async def test_a_queued_or_cancelled_run_is_not_said_to_be_running(servers, dashboard, tmp_path):
    rig, main = await Rig(servers, tmp_path).start(concurrency=1), dashboard.main
    step = {"run": f"touch {tmp_path}/begun; sleep 300"}
    busy = plan_of(step, cleanup=[wait_for_file(tmp_path / "go")])
    first = await rig.begin(busy, until=tmp_path / "begun")
    request = await request_for(servers.client.blobs, plan_of({"run": "true", "assert": OK}))
    await rig.runs.ask(calls.APPROVE, calls.PlanDigest(plan=request.plan))
    await servers.bus.publish(Envelope.of(request))
    await dashboard.sign_in()
    await dashboard.open("runs")
    await expect(main).to_contain_text("Queued for an executor, and not listed: 1 run.")
    [run] = await rig.runs.newest(calls.ListRuns(), 1)
    await rig.runs.ask(calls.CANCEL, calls.Cancel(run_id=run.run_id))
    await expect(dashboard.row("test").locator(".badge")).to_have_text("stopping")
    await dashboard.open(f"runs/{request.run_id}")
    await expect(main).to_contain_text("If it is queued, it shows here")
    (tmp_path / "go").touch()
    await first
    await status_is(dashboard, "PASS")
