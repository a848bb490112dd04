"""The dashboard's pages of gates."""

from playwright.async_api import expect

from labproof.events.gate import task_id
from labproof.events.origin import Origin
from labproof_gate import archive
from tests.gate.projects import ASKS_A_PERSON, inventory, plan, server
from tests.gate.services import Services
from tests.gate.test_finding import stored

MARKUP = "<img src=x onerror=alert(1)>"


def origin(number, url="https://example.org/acme/network/pull/42"):
    names = {"repository": "acme/network", "branch": f"topic-{number}", "commit": "5eed" * 10}
    return Origin(**names, pull_request=f"#{number}", url=url)


async def test_a_gate_is_found_and_says_all_that_its_comment_does(servers, dashboard, monkeypatch):
    services, main, page = await Services(servers).start(), dashboard.main, dashboard.page
    waits = {"plans": [ASKS_A_PERSON], "change": "acme/network#42", "origin": origin(42)}
    older, newer = [await services.request(**waits) for _ in range(2)]
    firewalled = server("printer-1", firewall={"default_input": "drop"})
    doubtful = await services.request(
        head=inventory(server("web-1"), firewalled),
        origin=origin(7, "javascript:alert(1)"),
        weakened=[f"it drops {MARKUP}"],
        more_weakened=30,
        unread=["a submodule is unread"],
    )
    for request in (older, newer, doubtful):
        await services.ask(request)

    await dashboard.sign_in()
    await dashboard.open("gates")
    await main.get_by_label("Verdict").select_option("PARTIAL")
    await expect(main.locator("tbody .badge")).to_have_text(["PARTIAL"] * 2)
    await dashboard.row("has a newer gate").click()
    await expect(main).not_to_contain_text("waits for a person's decision")
    await main.get_by_role("link", name="a newer gate").click()
    await expect(main).to_contain_text(newer.gate_id)
    await dashboard.title_is("acme/network#42 · topic-42")
    await expect(main.get_by_role("link", name="#42")).to_have_attribute("href", origin(42).url)
    await expect(main).to_contain_text("The lab was tested as it stood")
    run_id = task_id(newer.gate_id, "plan")
    leads_on = main.locator(".notice", has_text="waits for a person's decision").locator("a")
    await expect(leads_on).to_have_attribute("href", f"#/runs/{run_id}")
    await services.settle(run_id, note=MARKUP)
    await expect(main.locator("header .badge")).to_have_text("PASS")
    await expect(dashboard.card("Decisions")).to_contain_text("on-call")
    await expect(dashboard.card("Decisions")).to_contain_text(MARKUP)
    await dashboard.fits_a_phone()

    await page.route("**/calls/reviews.show", lambda route: route.abort())
    await dashboard.open("gates")
    await main.get_by_label("Search").fill("PRINT 5eed")
    await page.keyboard.press("Enter")
    await expect(main.locator("tbody tr")).to_have_count(1)
    await dashboard.row("topic-7").click()
    weakened = dashboard.card("This change weakens its own gate").locator("li")
    await expect(weakened).to_have_text([f"it drops {MARKUP}", "and 30 more, which are left out"])
    await expect(dashboard.card("Not all of the change was read")).to_contain_text("a submodule")
    await expect(dashboard.card("Devices")).to_contain_text("spec.firewall")
    await expect(main).to_contain_text("The drawing of the change could not be had")
    await expect(main.get_by_role("link", name="#7")).to_have_count(0)

    await servers.store.commit(*(change for n in range(20) for change in stored(n)))
    monkeypatch.setattr(archive, "SEARCH_BUDGET", 2)
    await dashboard.open("gates?search=nowhere")
    await expect(main).to_contain_text("Only 20 gates were searched")
    await main.get_by_role("link", name="Older").click()
    await expect(main).not_to_contain_text("were searched")


async def test_an_operator_cancels_a_gate_whose_apply_passed(servers, dashboard):
    services, main = await Services(servers).start(), dashboard.main
    plans = [ASKS_A_PERSON, plan("sleep 600")]
    request = await services.request(apply=plan("true", check=None), plans=plans)
    answer, cancel = services.begin(request), main.get_by_role("button", name="Cancel gate")
    await services.reaches(request, "testing")
    await dashboard.sign_in()
    await dashboard.open(f"gates/{request.gate_id}")
    await expect(dashboard.row("apply.yaml").locator(".badge")).to_have_text("PASS")
    await expect(cancel).to_have_count(0)
    await dashboard.row("apply.yaml").click()
    await dashboard.title_is("a plan")
    await expect(main.locator("header .badge")).to_have_text("PASS")

    await dashboard.sign_in("operator")
    await dashboard.open(f"gates/{request.gate_id}")
    await expect(dashboard.row("PARTIAL")).to_have_count(1)
    await cancel.click()
    assert (await services.show(request.gate_id)).stop is None
    await dashboard.confirm("Cancel gate")
    assert (await answer).stop.cause == "cancelled"
    await expect(main.locator("header .badge")).to_have_text("cancelled")
    await expect(main.locator(".facts")).to_contain_text("Cancelled byoperator")
    await expect(main).to_contain_text("Accepting it is not enough for this gate to pass")
    await expect(cancel).to_have_count(0)
