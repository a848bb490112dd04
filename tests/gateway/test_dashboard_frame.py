"""Signing in, the live connection, the keyboard and a large archive, in Chromium."""

from playwright.async_api import expect

from labproof.runs.records import RunInfo
from labproof_executor import service as executor
from labproof_gateway.server import sign_in_link
from tests.gateway.running import TOKENS, lose_the_stream, note
from tests.support.waiting import eventually

# A headless browser never hides a tab.
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}"""


def run_number(number):
    time = f"2026-01-01T{number // 3600:02d}:{number // 60 % 60:02d}:{number % 60:02d}.000Z"
    return RunInfo(
        run_id=f"run-{number}",
        scenario=f"plan {number}",
        source="",
        correlation_id=None,
        plan="0" * 64,
        evidence_path="",
        devices=["dut-1"],
        state="judged",
        started_at=time,
        finished_at=time,
        steps=1,
        verdict="PASS" if number % 4000 else "FAIL",
    )


async def test_signing_in_and_out(gateway, dashboard):
    page = dashboard.page
    await page.goto(sign_in_link(gateway.url, "stale"))
    await expect(page.locator("#refusal")).to_contain_text("the token is unknown")
    await page.keyboard.type(f"{TOKENS['pipeline']}\n")
    await expect(page.locator("aside")).to_contain_text("Signed in as pipeline")

    await dashboard.sign_in()
    await expect(page.locator("aside")).to_contain_text("Signed in as viewer")
    assert page.url == f"{gateway.url}/#/"
    assert not any(token in url for url in dashboard.requests for token in TOKENS.values())

    await dashboard.open("lab")
    await expect(dashboard.main).to_contain_text("labproof serve landscape-agent")
    await dashboard.open("constructor/x")
    await dashboard.title_is("No such page")

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Token")).to_be_focused()
    assert await page.evaluate("localStorage.length") == 0


async def test_events_come_with_no_gap_and_no_repeat(servers, gateway, dashboard):
    page, ids = dashboard.page, dashboard.main.locator(".event-id")

    async def shows(*numbers):
        await expect(ids).to_have_text([str(number) for number in numbers])

    await servers.bus.publish(note(1), note(2, "wicked.door.opened"))
    await dashboard.sign_in()
    await dashboard.open("events")
    await shows(2, 1)
    await ids.last.click()

    await gateway.stop()
    await dashboard.connection_is("Reconnecting")
    await servers.bus.publish(note(3), note(4, "wicked.door.shut", by="Wind"))
    await gateway.start()
    await servers.bus.publish(note(5))
    await shows(5, 4, 3, 2, 1)
    await dashboard.connection_is("Live")
    await expect(dashboard.main.locator("details[open] summary")).to_be_focused()
    await expect(dashboard.main.locator("details[open]")).to_contain_text('"event_id": 1')

    await page.evaluate(SET_HIDDEN, True)
    await eventually(lambda: gateway.has_streams(0))
    await page.evaluate(SET_HIDDEN, False)
    await eventually(lambda: gateway.has_streams(2))

    await page.keyboard.type("/wicked.door.*\n")
    await shows(4, 2)
    await page.keyboard.press("Tab")
    await page.keyboard.type("wind\n")
    await shows(4)
    await page.go_back()
    await shows(4, 2)
    await expect(page.get_by_label("Containing")).to_have_value("")
    await dashboard.open("events?filter=door")
    await expect(dashboard.main).to_contain_text("is not a filter")

    await dashboard.open("events")
    await shows(5, 4, 3, 2, 1)
    await gateway.stop()
    await dashboard.open("events?filter=wicked.door.*")
    await expect(dashboard.main).to_contain_text("The gateway gives no events just now")
    await expect(dashboard.main).not_to_contain_text("Nothing matches")
    await gateway.start()
    await shows(4, 2)

    await dashboard.open("events")
    await shows(5, 4, 3, 2, 1)
    await gateway.stop()
    await lose_the_stream(servers)
    await servers.bus.publish(note(6))
    await gateway.start()
    await shows(1, 5, 4, 3, 2, 1)
    await expect(dashboard.main).to_contain_text("The event stream was lost")


async def test_ten_thousand_runs_by_keyboard(servers, gateway, dashboard):
    for start in range(0, 10_000, 1000):
        await servers.store.commit(*(run_number(start + n).put() for n in range(1000)))
    await servers.mount("executor", executor.parts)
    page, names = dashboard.page, dashboard.main.locator("a.row")
    listed = (await gateway.send("GET", "/api/runs?limit=2", "viewer")).json()
    assert [run["run_id"] for run in listed["runs"]] == ["run-9999", "run-9998"]

    await dashboard.sign_in()
    await page.keyboard.press("3")
    await expect(dashboard.main.locator("header")).to_contain_text("10,000 runs")
    await expect(dashboard.main.locator("h1")).to_be_focused()
    await expect(names).to_have_count(50)
    await page.keyboard.type("jjjk")
    await expect(page.get_by_role("link", name="plan 9998")).to_be_focused()

    # A storm of events costs a few requests, and the keyboard keeps its place.
    asked = len(dashboard.requests)
    await servers.store.commit(run_number(10_001).put())
    step = note(0, "wicked.testrun.step").model_copy(update={"domain": "wicked-testing"})
    await servers.bus.publish(*[step] * 2000)
    await expect(names.first).to_have_text("plan 10001")
    await expect(page.get_by_role("link", name="plan 9998")).to_be_focused()
    assert len(dashboard.requests) - asked < 200

    await page.get_by_role("link", name="Older").press("Enter")
    await expect(names.first).to_have_text("plan 9950")
    assert await page.evaluate("scrollY") == 0
    await page.go_back()
    await expect(names.first).to_have_text("plan 10001")
    await expect(page.get_by_role("link", name="Older")).to_be_in_viewport()
    await expect(page.get_by_role("link", name="Older")).to_be_focused()
    await page.get_by_label("Verdict").select_option("FAIL")
    await expect(names).to_have_text(["plan 8000", "plan 4000", "plan 0"])

    await page.keyboard.press("Escape")
    await page.keyboard.press("?")
    await expect(page.get_by_role("dialog")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_be_hidden()
