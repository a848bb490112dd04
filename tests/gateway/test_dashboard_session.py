"""Signing in and out, in Chromium."""

import re

from playwright.async_api import expect

from labproof_gateway.server import sign_in_link
from tests.gateway.running import TOKENS, add_token, revoke_token


async def is_signed_in(page, who):
    await expect(page.locator("aside")).to_contain_text(f"Signed in as {who}")
    await expect(page.locator("#connection")).to_have_text("Live")


async def asks_for_a_token(page, reason=""):
    await expect(page.get_by_label("Token")).to_be_visible()
    await expect(page.locator("#refusal")).to_have_text(re.compile(reason or "^$"))
    await expect(page.locator("#app")).to_be_hidden()


async def paste(page, token):
    await page.get_by_label("Token").fill(token)
    await page.get_by_role("button", name="Sign in").click()


async def sign_out(page):
    await page.get_by_role("button", name="Sign out").click()
    await asks_for_a_token(page)


async def test_links_and_tabs(servers, gateway, dashboard):
    await servers.mount("reviewer", lambda ports: [])
    token, page = await add_token(servers, "on-call", "operator"), dashboard.page
    shared = f"{gateway.url}/#/events?filter=wicked.gate.*"

    # A shared link survives a wrong token, and then a pasted one or a token link.
    await page.goto(shared)
    await asks_for_a_token(page)
    await paste(page, "t\u00f6ken \u2026")
    await asks_for_a_token(page, "Could not sign in: a token is one word")
    await paste(page, f" {token} ")
    await is_signed_in(page, "on-call (operator)")
    assert page.url == shared
    await sign_out(page)
    await page.goto("about:blank")
    await page.goto(sign_in_link(gateway.url, token))
    await is_signed_in(page, "on-call (operator)")
    assert page.url == shared

    # An old link signs nobody out.
    other = await page.context.new_page()
    await other.goto(sign_in_link(gateway.url, "stale"))
    await is_signed_in(other, "on-call")
    await expect(other.locator("#stale-link")).to_contain_text("the token is unknown")
    await is_signed_in(page, "on-call")

    # Signing out reaches the other tab, and so does signing in. Each keeps its page.
    await sign_out(other)
    await asks_for_a_token(page)
    await other.goto(sign_in_link(gateway.url, TOKENS["viewer"]))
    for tab in (other, page):
        await is_signed_in(tab, "viewer")
    await other.goto(sign_in_link(gateway.url, token))
    for tab in (other, page):
        await is_signed_in(tab, "on-call")
    assert (other.url, page.url) == (f"{gateway.url}/#/", shared)

    await revoke_token(servers, "on-call")
    for tab in (other, page):
        await asks_for_a_token(tab, "the token on-call was revoked by operator")
    assert page.url == shared


async def test_an_outage_at_load_is_not_a_bad_token(servers, gateway, dashboard):
    host = await servers.mount("reviewer", lambda ports: [])
    token, page = await add_token(servers, "wall", "viewer"), dashboard.page

    async def waits(why):
        await expect(page.locator("#outage")).to_contain_text(why)
        await expect(page.get_by_label("Token")).to_be_hidden()

    await host.abort()
    await page.goto(sign_in_link(gateway.url, token))
    await waits("cannot check the token just now")
    await page.reload()
    await waits("cannot check the token just now")
    await gateway.stop()
    await waits("The gateway does not answer")
    await servers.mount("reviewer", lambda ports: [])
    await gateway.start()
    await is_signed_in(page, "wall (viewer)")

    await page.route("**/api/session", lambda route: route.fulfill(status=502, body="<h1>"))
    await page.reload()
    await waits("The gateway answered 502")
    await page.unroute("**/api/session")
    await is_signed_in(page, "wall (viewer)")
    await expect(page.locator("#outage")).to_have_count(0)
