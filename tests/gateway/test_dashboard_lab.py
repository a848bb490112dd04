"""What an operator does with the lab in Chromium, on a real agent and virtual devices."""

import asyncio
from functools import partial

import pytest
from playwright.async_api import expect

from labproof.lab import Lab, LeaseRequest, Power, Want
from labproof_gateway.server import sign_in_link
from labproof_landscape import load_landscape
from labproof_landscape import service as agent
from labproof_landscape.virtual import virtual_lab
from tests.gateway.running import add_token
from tests.support.waiting import eventually


def asking(holder):
    return LeaseRequest(wants=[Want(name="dut-1")], holder=holder)


@pytest.fixture
async def lab(servers, tmp_path):
    async with virtual_lab(tmp_path / "lab") as files:
        landscape = load_landscape(files.landscape, files.credentials)
        await servers.mount(
            "landscape-agent", partial(agent.parts, landscape=landscape, probe_seconds=300)
        )
        yield Lab(servers.bus)


async def test_an_operator_releases_a_lease_and_switches_power(lab, dashboard, tmp_path):
    page, outlet = dashboard.page, tmp_path / "lab/outlets/2"
    button, dialog = partial(page.get_by_role, "button"), page.locator("dialog.question")
    lease = await lab.acquire(asking("nightly"))
    await dashboard.sign_in("viewer")
    await dashboard.open("lab")
    await expect(dashboard.card("Leases")).to_contain_text("nightly")
    await expect(dashboard.main.locator("td button")).to_have_count(0)
    await dashboard.card("Devices").get_by_role("link", name="dut-1").click()
    await expect(dashboard.main.locator("header .badge")).to_have_text("up")
    await expect(dashboard.main.locator("button")).to_have_count(0)

    await dashboard.sign_in("operator")
    await dashboard.open("lab/dut-1")
    await button(name="Power off").click()
    await dialog.get_by_role("button", name="Power off").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("in use by nightly")
    await button(name="Back").click()
    await button(name="Release").click()
    await button(name="Back").click()
    assert [each.holder for each in await lab.leases()] == ["nightly"]
    assert outlet.read_text() == "on\n"

    await button(name="Release").click()
    await dashboard.confirm("Release")
    assert "revoked" in await lease.lost()
    await button(name="Power off").click()
    await dashboard.confirm("Power off")
    assert outlet.read_text() == "on\noff\n"
    assert await lab.leases() == []

    await dashboard.open("lab")
    await expect(dashboard.row("dut-1").locator(".badge")).to_have_text(["off", "off"])
    await dashboard.open("lab/dut-1")
    await button(name="Power on").click()
    await dashboard.confirm("Power on")
    await expect(dashboard.main.locator("header .badge")).to_have_text("unknown")


async def test_a_watched_console_gives_way_and_goes_on(servers, lab, gateway, dashboard):
    page, console = dashboard.page, dashboard.card("Console")
    await page.goto(sign_in_link(gateway.url, await add_token(servers, "on-call", "operator")))
    await dashboard.connection_is("Live")
    await dashboard.open("lab/dut-1")
    await page.get_by_role("button", name="Watch").click()
    await expect(dashboard.card("Leases")).to_contain_text("watching dut-1")
    await expect(dashboard.card("Leases")).to_contain_text("on-call")
    await page.get_by_role("button", name="Power cycle").click()
    await dashboard.confirm("Power cycle")
    await expect(console).to_contain_text("dut-1 login:")

    async def boots():
        return (await console.inner_text()).count("dut-1 login:") == 2

    async with asyncio.timeout(30), lab.lease(asking("nightly")) as lease:
        await expect(console).to_contain_text("the device changed hands")
        await lease.act("dut-1", Power(operation="cycle"))
        await eventually(boots)

    await expect(dashboard.card("Leases")).to_contain_text("watching dut-1")
    await page.keyboard.press("1")

    async def is_free():
        return not await lab.leases()

    await eventually(is_free)
