"""A campaign's page in Chromium, while a violation is being shrunk."""

from functools import partial

from playwright.async_api import expect

from labproof.events import Envelope
from labproof.events.fuzz import FuzzRequested
from labproof_fuzzer import service as fuzzer
from tests.fuzzer.helpers import unruly


async def test_a_violation_that_is_being_shrunk_is_told_and_can_be_cancelled(servers, dashboard):
    programs = {"stuck": unruly("hang")}
    await servers.mount("fuzzer", partial(fuzzer.parts, workers=1, programs=programs))
    await dashboard.sign_in("operator")
    await dashboard.open("campaigns")
    await servers.bus.publish(Envelope.of(FuzzRequested(target="stuck", episodes=20, timeout=2)))
    await dashboard.row("being shrunk").click()
    await expect(dashboard.card("Findings")).to_contain_text("A violation was found")

    await dashboard.page.get_by_role("button", name="Cancel").click()
    await dashboard.confirm("Cancel campaign")
    await expect(dashboard.main.locator("header .badge")).to_have_text("FAIL")
    await expect(dashboard.card("Findings")).to_contain_text("not fully shrunk")
    await expect(dashboard.page.get_by_role("button", name="Cancel")).to_have_count(0)
