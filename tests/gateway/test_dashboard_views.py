"""Each view in Chromium, fed by the real services."""

import asyncio
import json
from functools import partial
from types import SimpleNamespace

from playwright.async_api import expect

from labproof.events.fuzz import FuzzFinished, FuzzRequested
from labproof.formats.plans import parse_plan
from labproof.lab import Lab, LeaseRequest, Want
from labproof.runs.client import Runs
from labproof_fuzzer import service as fuzzer
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from labproof_landscape.virtual import virtual_lab
from tests.fuzzer.helpers import unruly
from tests.gate.services import Services
from tests.network.inventory.builder import text_of
from tests.network.review.office import Office
from tests.support.sshd import Sshd, write_lab
from tests.support.waiting import eventually

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>alert(1)</script><b>`bold`</b>"


def plan(name, *steps):
    return json.dumps({"name": name, "steps": steps})


def one_file(office):
    return text_of(*(document for documents in office.values() for document in documents))


def wait_for_file(path):
    return {"run": f"until [ -e {path} ]; do sleep 0.05; done", "assert": ["exit_code EQUALS 0"]}


async def test_a_run_step_by_step_with_hostile_output(servers, gateway, dashboard, tmp_path):
    (tmp_path / "output").write_bytes(f"{MARKUP}\x1b[2J\u202eevil\r\n".encode() + b"\xff")
    (tmp_path / "long").write_text("line\n" * 100_000)
    steps = [
        {"device": "dut-1", "run": f"cat {tmp_path}/long"},
        {"device": "dut-1", **wait_for_file(tmp_path / "go")},
        {
            "description": MARKUP,
            "device": "dut-1",
            "run": f"cat {tmp_path}/output",
            "assert": ["exit_code EQUALS 0", 'stdout EQUALS "calm"'],
        },
    ]
    page, badges = dashboard.page, dashboard.main.locator("summary .badge")
    with Sshd(tmp_path / "sshd") as sshd:
        landscape, credentials = write_lab(tmp_path, [sshd.device()])
        await Services(servers).start(SimpleNamespace(landscape=landscape, credentials=credentials))
        await dashboard.sign_in()
        await expect(dashboard.card("Runs")).to_contain_text("No run yet")
        file = parse_plan(plan(MARKUP, *steps).encode(), "plan.yaml")
        running = asyncio.create_task(Runs(servers.client).run(file, tmp_path / "evidence"))
        await expect(dashboard.row(MARKUP)).to_contain_text("1 of 3")
        await page.keyboard.type("j\n")
        await dashboard.title_is(MARKUP)
        await expect(badges).to_have_text(["captured", "running", "pending"])
        await page.keyboard.type("j\n")
        (tmp_path / "go").touch()
        verdict = await running

    await expect(badges).to_have_text(["captured", "PASS", "FAIL"])
    await expect(dashboard.main.locator("details[open]")).to_have_count(2)
    failed = dashboard.main.locator("details").last
    await expect(failed.locator("tbody .badge")).to_have_text(["PASS", "FAIL"])
    await expect(failed.locator(".evidence pre")).to_contain_text(f"{MARKUP}␛[2J\\u202eevil")
    await expect(dashboard.main.locator("img, script, b")).to_have_count(0)
    refusal = await page.evaluate("try { document.body.innerHTML = '<b>' } catch (e) { e.name }")
    assert refusal == "TypeError"
    assert "TrustedHTML" in await eventually(lambda: dashboard.errors and dashboard.errors.pop())

    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download").first.click()
    assert (await (await download.value).path()).read_text() == "line\n" * 100_000
    shown = (await gateway.send("GET", f"/api/runs/{verdict.run_id}?offset=2", "viewer")).json()
    assert shown["steps"][0]["record"]["evidence"]["step-3-output"]["stdout"].startswith(MARKUP)


async def test_gates_and_their_reviews(servers, dashboard, tmp_path):
    services, page = await Services(servers).start(), dashboard.page
    await dashboard.sign_in()
    await dashboard.open("gates")
    await expect(dashboard.main).to_contain_text("No gate yet")

    head = Office()
    head.find("web")["spec"]["model"] = MARKUP
    waiting = plan("waiting", wait_for_file(tmp_path / "go"))
    options = {"title": "A new model"}
    request = await services.request(
        one_file(Office()), one_file(head), plans=[waiting], options=options
    )
    gate = services.begin(request)
    await dashboard.row("A new model").click()
    tasks = dashboard.card("Tasks").locator(".badge")
    await expect(tasks).to_have_text(["PASS", "running"])
    (tmp_path / "go").touch()
    await gate
    await expect(tasks).to_have_text(["PASS", "PASS"])
    await expect(dashboard.main.locator("header .badge")).to_have_text("PASS")
    await expect(dashboard.card("Devices")).to_contain_text("covered")
    await dashboard.shows_a_drawing()
    await page.keyboard.type("jj\n")
    await dashboard.title_is("waiting")
    await page.go_back()
    await dashboard.title_is("A new model")

    head.remove("uplink")
    await services.ask(await services.request(one_file(Office()), one_file(head)))
    await page.keyboard.press("4")
    await dashboard.row("failed").click()
    await expect(dashboard.card("New problems").locator("tbody tr").first).to_contain_text("LP001")
    await expect(dashboard.row("cable.uplink")).to_contain_text("delete")
    await expect(dashboard.row("device.web")).to_contain_text("<script>alert(1)</script>")
    await dashboard.shows_a_drawing()


async def test_the_lab_and_a_campaign(servers, dashboard, tmp_path):
    await dashboard.sign_in()
    async with virtual_lab(tmp_path / "lab") as files:
        landscape = load_landscape(files.landscape, files.credentials)
        await servers.mount(
            "landscape-agent", partial(agent.parts, landscape=landscape, probe_seconds=30)
        )
        await dashboard.open("lab")
        await expect(dashboard.row("router-1").locator(".badge")).to_have_text(["up", "on"])
        lab, wants = Lab(servers.bus), [Want(name="dut-1")]
        async with lab.lease(LeaseRequest(wants=wants, holder="the first")):
            second = asyncio.create_task(
                lab.acquire(LeaseRequest(wants=wants, holder="the second"))
            )
            await expect(dashboard.card("Devices")).to_contain_text("the first")
            await expect(dashboard.card("Queue")).to_contain_text("the second")
            await dashboard.fits_a_phone()
        await expect(dashboard.card("Leases")).to_contain_text("the second")
        await expect(dashboard.card("Queue")).to_contain_text("Nobody is waiting")
        await (await second).release()

    await servers.mount(
        "fuzzer", partial(fuzzer.parts, workers=1, programs={"frail": unruly("die")})
    )
    await dashboard.open("campaigns")
    request = FuzzRequested(target="frail", episodes=50, fail_fast=True)
    [finding] = (await servers.client.ask(request, FuzzFinished)).violations
    await dashboard.row("FAIL").click()
    await expect(dashboard.card("Findings")).to_contain_text(finding.summary)
    await expect(dashboard.card("Coverage").locator("svg circle")).to_have_count(1)
    await dashboard.fits_a_phone()
    assert "NaN" not in await dashboard.card("Coverage").inner_html()
    await dashboard.shows_a_drawing()
