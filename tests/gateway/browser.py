"""Headless Chromium, on a page that may raise no error and ask no other server."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from labproof_gateway.server import sign_in_link
from tests.gateway.running import TOKENS

_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)

expect.set_options(timeout=30_000)


class Dashboard:
    def __init__(self, page, gateway):
        self.page, self.gateway = page, gateway
        self.main = page.locator("main")
        self.requests, self.errors = [], []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("console", self._hear)

    async def sign_in(self, role="viewer"):
        await self.page.goto("about:blank")
        await self.page.goto(sign_in_link(self.gateway.url, TOKENS[role]))
        await self.connection_is("Live")

    async def confirm(self, label):
        dialog = self.page.locator("dialog.question")
        await dialog.get_by_role("button", name=label, exact=True).click()
        await expect(dialog).to_have_count(0)

    async def open(self, path):
        await self.page.goto(f"{self.gateway.url}/#/{path}")

    async def connection_is(self, word):
        await expect(self.page.get_by_role("status")).to_have_text(word)

    async def title_is(self, title):
        await expect(self.main.locator("h1")).to_have_text(title)

    def row(self, text):
        return self.main.locator("tbody tr", has_text=text)

    def card(self, title):
        return self.main.locator("section", has=self.page.get_by_role("heading", name=title))

    async def shows_a_drawing(self):
        image = self.main.locator(".viewer img")
        assert await image.evaluate("async (img) => (await img.decode(), img.naturalWidth)") > 100

    async def fits_a_phone(self):
        size = self.page.viewport_size
        await self.page.set_viewport_size({"width": 390, "height": 800})
        too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText)"
        assert await self.page.locator("html, .table").evaluate_all(too_wide) == []
        await self.page.set_viewport_size(size)

    def _hear(self, message):
        # Breaches of the Content-Security-Policy are reported here, and so are outages.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)


@asynccontextmanager
async def open_dashboard(gateway, **context_options):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is missing: install chromium"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=_FLAGS)
        context = await browser.new_context(**context_options)
        dashboard = Dashboard(await context.new_page(), gateway)
        yield dashboard
        await browser.close()
    assert dashboard.errors == []
    assert [url for url in dashboard.requests if not url.startswith(f"{gateway.url}/")] == []
