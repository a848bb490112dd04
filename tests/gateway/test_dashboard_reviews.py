"""The pages of reviews in Chromium. The checks share one stack, since it is slow to start."""

import re

import pytest
from playwright.async_api import expect

from labproof.events.origin import Origin
from labproof_reviewer import network_service
from tests.gate.services import Services
from tests.network.flows.networks import enterprise
from tests.network.inventory.builder import document, text_of
from tests.network.review.office import Office
from tests.network.review.stored import ask, crowded, store_as_the_release_did

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)"
SCALE = "(img) => img.width / img.naturalWidth"
SCROLL = "(viewer) => [viewer.scrollLeft, viewer.scrollTop]"


class ReviewPage:
    def __init__(self, dashboard, servers):
        self.dashboard, self.servers, self.page = dashboard, servers, dashboard.page
        self.viewer, self.picked = self.page.locator(".viewer"), self.page.locator(".picked")

    async def open(self, base, head, **fields):
        return await self.show(await ask(self.servers, base, head, **fields))

    async def show(self, review):
        await self.dashboard.open(f"reviews/{review.review_id}")
        await expect(self.dashboard.main).to_contain_text(review.review_id)
        await expect(self.page.locator(".percent")).to_contain_text("%")
        await self.page.locator(".change-drawn").evaluate("(it) => it.scrollIntoView()")
        return review

    def drawn(self, name):
        return self.viewer.locator(f'rect[data-name="{name}"]')

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def scale(self):
        return await self.viewer.locator("img").evaluate(SCALE)

    async def find(self, text):
        await self.page.get_by_label("Find a device").fill(text)
        await self.page.keyboard.press("Enter")

    async def download(self):
        async with self.page.expect_download() as download:
            await self.page.locator(".zoom .download").click()
        return (await (await download.value).path()).read_text()


async def test_the_drawing(servers, dashboard):
    await servers.mount("reviewer", network_service.parts)
    await dashboard.sign_in()
    review = ReviewPage(dashboard, servers)
    base, head = crowded(41), crowded(41)
    head.remove("uplink")
    head.find("pc-7")["spec"]["model"] = "M7"
    await review.open(base, head)
    await opens_on_the_change_and_names_every_host(review)
    await zooms_by_buttons_keys_and_wheel(review)
    await pans_and_keeps_its_place(review)
    await finds_and_picks_a_device(review)
    await works_on_a_phone(review)
    await says_what_it_leaves_out(review)


async def opens_on_the_change_and_names_every_host(review):
    assert await review.scale() >= 0.9
    await expect(review.drawn("core/uplink")).to_be_in_viewport(ratio=1)
    names = review.dashboard.card("41 devices cut off").get_by_role("button")
    await expect(names).to_have_text([f"floor/pc-{n}" for n in range(1, 42)])
    await expect(review.viewer.locator("rect[data-name*='pc-']")).to_have_count(41)
    svg = await review.download()
    assert svg.count("CUT OFF") == 41 and "leaves out" not in svg


async def zooms_by_buttons_keys_and_wheel(review):
    page, near = review.page, pytest.approx
    await review.button("Zoom in").click()
    assert await review.scale() == near(1.25, 0.01)
    await review.viewer.press("-")
    assert await review.scale() == near(1, 0.01)
    await review.viewer.press("0")
    assert await review.viewer.evaluate("(it) => it.scrollHeight <= it.clientHeight + 1")
    await review.button("Next change").click()
    assert await review.scale() == near(0.9, 0.01)
    await review.button("Close").click()

    await review.drawn("floor/edge").hover()
    was = await review.drawn("floor/edge").bounding_box()
    await page.keyboard.down("Control")
    await page.mouse.wheel(0, -300)
    await page.keyboard.up("Control")
    await expect(page.locator(".percent")).to_have_text("255%")
    now = await review.drawn("floor/edge").bounding_box()
    assert now["y"] + now["height"] / 2 == near(was["y"] + was["height"] / 2, abs=4)


async def pans_and_keeps_its_place(review):
    page, (_, top) = review.page, await review.viewer.evaluate(SCROLL)
    box = await review.drawn("floor/edge").bounding_box()
    await page.mouse.move(box["x"] + 20, box["y"] + 20)
    await page.mouse.down()
    await page.mouse.move(box["x"] + 20, box["y"] - 80, steps=5)
    await page.mouse.up()
    place = await review.viewer.evaluate(SCROLL)
    assert place[1] == pytest.approx(top + 100, abs=3)
    await expect(review.picked).to_be_hidden()

    await review.dashboard.main.locator("h1").evaluate("(h1) => h1.append(' stale')")
    await page.evaluate("location.hash += '?again'")
    await review.dashboard.title_is("labproof")
    assert await review.viewer.evaluate(SCROLL) == place
    await review.viewer.press("Home")
    await expect(review.viewer).to_have_js_property("scrollTop", 0)
    await review.button("Fit the whole drawing").click()


async def finds_and_picks_a_device(review):
    await review.find("PC-4")
    await expect(review.picked.locator("h3")).to_contain_text("floor/pc-4cut off")
    await expect(review.drawn("floor/pc-4")).to_be_in_viewport(ratio=1)
    await review.page.keyboard.press("Enter")
    await expect(review.page.locator(".viewer-tools")).to_contain_text("2 of 3")
    await review.find("printer")
    await expect(review.page.locator(".viewer-tools")).to_contain_text("Nothing drawn")

    await review.drawn("floor/pc-7").click()
    await expect(review.picked).to_contain_text("spec.model: M7")
    await expect(review.picked).to_contain_text("LP001")
    await review.drawn("core/core").click()
    await expect(review.picked).to_contain_text("cable.core/uplink")
    await expect(review.picked).not_to_contain_text("M7")
    await review.dashboard.card("41 devices cut off").get_by_text("floor/pc-30").click()
    await expect(review.drawn("floor/pc-30")).to_be_in_viewport(ratio=1)


async def works_on_a_phone(review):
    page = review.page
    await page.set_viewport_size({"width": 390, "height": 800})
    await page.reload()
    await expect(page.locator(".percent")).to_have_text("100%")
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    await review.viewer.scroll_into_view_if_needed()
    await expect(review.drawn("core/uplink")).to_be_in_viewport(ratio=1)
    touch = await page.context.new_cdp_session(page)
    await touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    y = (await review.viewer.bounding_box())["y"] + 200

    async def fingers(kind, *places):
        points = [{"x": x, "y": y} for x, y in places]
        await touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    await fingers("touchStart", (150, y), (250, y))
    await fingers("touchMove", (100, y), (300, y))
    await fingers("touchEnd")
    await expect(page.locator(".percent")).to_have_text(re.compile("20[01]%"))
    _, top = await review.viewer.evaluate(SCROLL)
    await fingers("touchStart", (200, y))
    for up in (40, 80, 120):
        await fingers("touchMove", (200, y - up))
    await fingers("touchEnd")
    await expect(review.viewer).not_to_have_js_property("scrollTop", top)
    await touch.detach()
    await page.set_viewport_size({"width": 1280, "height": 720})


async def says_what_it_leaves_out(review):
    base, head = crowded(230), crowded(230)
    head.remove("uplink")
    await review.open(base, head)
    words = "This drawing leaves out 30 cut-off devices."
    await expect(review.page.locator(".change-drawn > .notice")).to_have_text(words)
    assert words in await review.download()
    names = review.dashboard.card("230 devices cut off")
    await names.get_by_role("button", name="Show the other 170").click()
    await expect(names.get_by_role("button")).to_have_count(230)
    await review.find("pc-230")
    await expect(review.picked).to_contain_text("It is not in the drawing.")
    await expect(review.picked).to_contain_text("LP001")


async def test_findings_changes_and_the_list(servers, dashboard):
    services = await Services(servers).start()
    await dashboard.sign_in()
    review = ReviewPage(dashboard, servers)
    await draws_paths(review)
    await shows_what_differs(review)
    await says_what_was_not_judged(review)
    await opens_what_the_release_stored(review)
    await searches_and_links_to_the_gate(review, services)


async def draws_paths(review):
    base, head = Office(), Office()
    head.remove("uplink")
    await review.open(base, head)
    before, after = await review.dashboard.row("LP001").locator(".path").all()
    await expect(before.get_by_role("button")).to_have_text(["db", "edge", "core", "gw"])
    await expect(after.get_by_role("button")).to_have_text(["db", "edge"])
    await expect(after.locator(".stop")).to_contain_text("edge")
    await expect(after.locator(".ending")).to_contain_text("removing cable uplink")

    site = enterprise()
    site.route("core1", "10.1.20.0/25", blackhole=True)
    await review.open(site.base_texts, site.texts())
    before, after = await review.dashboard.row("LP007").first.locator(".path").all()
    await expect(before.locator(".ending")).to_contain_text("delivered to erp")
    await expect(after.locator(".stop mark")).to_have_text("blackhole route 10.1.20.0/25")


async def shows_what_differs(review):
    base, head = Office(), Office()
    for office, name, word in ((base, "old", "first"), (head, "new", MARKUP)):
        office.find("core")["spec"]["vlans"] = [{"id": n, "name": f"v{n}"} for n in range(10, 70)]
        office.find("core")["spec"]["vlans"][50]["name"] = name
        office.find("gw")["metadata"]["description"] = f"{'a' * 300} {word} {'z' * 300}"
    head.remove("db", "db-link")
    ports = [{"name": f"p{n}", "type": "ethernet"} for n in range(20)]
    head[f"{MARKUP}/spare.yaml"] = [document("switch", "spare", interfaces=ports)]
    await review.open(base, head)
    row = review.dashboard.card("Changes").locator("tr").filter
    core, gateway = row(has_text="device.core/core"), row(has_text="device.core/gw")
    await expect(core.locator(".field")).to_have_text(["~ spec.vlans[id=60].name: old → new"])
    await expect(gateway.locator("mark")).to_have_text(["first", MARKUP])
    await gateway.get_by_role("button", name="261 characters alike").first.click()
    await expect(gateway.locator("del")).to_contain_text("a" * 300)
    await expect(row(has_text="device.floor/db")).to_contain_text("10.0.10.12/24")
    await row(has_text="/spare").get_by_role("button", name="Show the other").click()
    await expect(row(has_text="/spare")).to_contain_text("name: p19")
    await review.find("spare")
    await expect(review.picked.locator("h3")).to_contain_text(f"{MARKUP}/spare")
    await expect(review.dashboard.main.locator("script, img:not(.viewer img)")).to_have_count(0)


async def says_what_was_not_judged(review):
    base, head = Office(), Office()
    counting = {"assert": "count", "name": "two servers", "select": "kind=server", "equals": 2}
    head["tests.yaml"] = [document("testsuite", "intent", assertions=[counting])]
    head["netviz.toml"] = '[validate]\nignore = ["W102"]\n'
    head.find("web")["spec"]["model"] = "M2"
    await review.open(base, head, behind=3, base_name="origin/main", disable=["I002"])
    main = review.dashboard.main
    await expect(main).to_contain_text("This branch is 3 commits behind origin/main")
    await expect(main).to_contain_text("switched off for this review: I002")
    await expect(review.dashboard.card("weakens")).to_contain_text("netviz.toml silences W102")
    await expect(review.dashboard.card("1 assertion not evaluated")).to_contain_text("two servers")


async def opens_what_the_release_stored(review):
    base, head = crowded(41), crowded(41)
    head.remove("uplink")
    stored = await ask(review.servers, base, head, behind=2)
    await store_as_the_release_did(review.servers.store, stored)
    await review.show(stored)
    await expect(review.dashboard.main).to_contain_text("This branch is 2 commits behind base")
    await expect(review.page.locator(".change-drawn > .notice")).to_contain_text("left out")
    await expect(review.dashboard.card("41 devices cut off").locator("button")).to_have_count(41)
    await review.drawn("floor/edge").click()
    await expect(review.picked.locator("h3")).to_contain_text("floor/edge")


async def searches_and_links_to_the_gate(review, services):
    dashboard, page, head = review.dashboard, review.page, Office()
    head.find("web")["spec"]["model"] = "M3"
    origin = Origin(repository="acme/net", pull_request="#42", branch="models", commit="c0ffee" * 6)
    texts = (text_of(*(d for each in side.values() for d in each)) for side in (Office(), head))
    request = await services.request(*texts, origin=origin, dry_run=True)
    await services.ask(request)
    await dashboard.open("reviews")
    rows, search = dashboard.main.locator("tbody tr"), page.get_by_label("Search")
    for words, count in (("ME/net#42", 1), ("ERP", 1), ("0ffee model", 1), ("nobody", 0)):
        await search.fill(words)
        await search.press("Enter")
        await expect(rows).to_have_count(count)
    await expect(dashboard.main).to_contain_text("No review matches.")
    await search.fill("web")
    await page.get_by_label("Verdict").select_option("passed")
    await dashboard.row("acme/net#42").click()
    await dashboard.title_is("acme/net#42 · models")
    await page.get_by_role("link", name=request.gate_id).click()
    await expect(dashboard.card("Tasks")).to_be_visible()
    await review.drawn("web").click()
    await expect(review.picked).to_contain_text("spec.model: M3")
