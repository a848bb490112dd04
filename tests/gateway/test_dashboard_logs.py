"""The log viewer, on a run's output and on a text that grows."""

import asyncio

from playwright.async_api import expect

from labproof.formats.plans import parse_plan
from labproof.runs.client import Runs
from tests.executor.rig import Rig
from tests.gate.services import Services
from tests.gateway.test_dashboard_views import plan
from tests.support.sshd import Sshd

MOUNT = """async (options) => {
  const { logViewer } = await import("./dashboard/log/viewer.js");
  document.querySelector("#page").prepend((window.log = logViewer("log", options)));
}"""

# The same log, cut at random places, must come out as it does in one piece.
CUT_AT_RANDOM = """async () => {
  const { LogText } = await import("./dashboard/log/text.js");
  const bits = "a \\r\\n \\r \\x1b [ m \\x1b[K \\x1b[31m \\x1b[0m \\x1b[1;44m".split(" ");
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const read = (pieces) => {
    const text = new LogText();
    pieces.forEach((piece, i) => text.add(piece, i === pieces.length - 1));
    return JSON.stringify([...text.plain].map((letter, i) => [letter, text.styleAt(i).classes]));
  };
  const logs = Array.from({ length: 2000 }, () =>
    Array.from({ length: 12 }, () => bits[below(bits.length)]).join(""));
  const cut = (log) => log.match(new RegExp(`[^]{1,${1 + below(6)}}`, "g"));
  return logs.filter((log) => read([log]) !== read(cut(log)));
}"""


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


def line(viewer, number):
    return viewer.locator(f'[data-number="{number}"]')


async def press(viewer, label):
    await viewer.get_by_role("button", name=label, exact=True).click()


async def test_any_output_can_be_read_to_its_end(servers, dashboard, tmp_path):
    outputs = {
        "inline": numbered(5_000).encode(),
        "large": numbered(400_000).encode(),
        "stray": b"\xff\0 boot\r\nsetup\r\n" + numbered(900).encode() + b"\x1b[31mup\x1b[0m\r\n",
    }
    for name, data in outputs.items():
        (tmp_path / name).write_bytes(data)
    steps = [
        {"run": f"cat {tmp_path}/{name}", "assert": ["exit_code EQUALS 1"]} for name in outputs
    ]
    steps[2]["assert"] = [r"stdout NOT_MATCHES (?m)^up\s*$"]
    await Services(servers).start()
    file = parse_plan(plan("logs", *steps).encode(), "plan.yaml")
    verdict = await Runs(servers.client).run(file, tmp_path / "evidence")
    await dashboard.sign_in()
    await dashboard.open(f"runs/{verdict.run_id}")
    page = dashboard.page
    inline, large, stray = (page.locator("log-viewer").nth(index) for index in range(3))

    await press(inline, "End")
    await expect(line(inline, 5_000)).to_be_in_viewport()

    await expect(large).to_contain_text("This is a preview, the start of 4,688,895 bytes.")
    await page.route("**/api/blobs/*", lambda route: route.abort(), times=1)
    await large.get_by_role("searchbox").fill("LINE 39999")
    await expect(large).to_contain_text("could not be fetched: the gateway does not answer")
    await expect(large).to_contain_text("No match in the preview")
    await press(large, "Show all")
    await expect(large).to_contain_text("1 of 11")
    await expect(large.get_by_text("This is a preview")).to_be_hidden()
    await large.scroll_into_view_if_needed()
    for button, number in (("Next", 399_990), ("Previous", 39_999), ("Previous", 399_999)):
        await press(large, button)
        await expect(line(large, number).locator("mark.current")).to_be_in_viewport()
    assert await large.locator("[data-number]").count() < 10_000

    await page.locator("button.matched").click()
    await expect(stray.locator("[data-tone=bad]")).to_have_text("up")
    await expect(line(stray, 903).locator(".fg-red")).to_be_in_viewport()
    await expect(line(stray, 1)).to_have_text("\ufffd␀ boot")

    for viewer, name in ((inline, "inline"), (stray, "stray")):
        async with page.expect_download() as download:
            await press(viewer, "Download")
        assert (await download.value).suggested_filename.endswith("-output.stdout.txt")
        assert (await (await download.value).path()).read_bytes() == outputs[name]


async def test_a_console_and_a_record_too_large_for_an_answer(servers, dashboard, tmp_path):
    def boot(_, writer):
        writer.write(numbered(500).encode() + b"\x1b[31mBUG\x1b[0m: a page fault\r\n")
        consoles.append(writer)

    rig, consoles, main = await Rig(servers, tmp_path).start(), [], dashboard.main
    # In JSON each of these bytes takes six.
    (tmp_path / "controls").write_text("\x01" * 60_000 + "\nthe end\n")
    large = {"run": f"cat {tmp_path}/controls; cat {tmp_path}/controls >&2"}
    async with await asyncio.start_server(boot, "127.0.0.1", 0) as server:
        tty = {"serviceType": "network/tcpserial", "name": "tty", "host": "127.0.0.1"}
        tty["ports"] = {1: server.sockets[0].getsockname()[1]}
        with Sshd(tmp_path / "sshd") as sshd:
            await rig.add_lab([sshd.device(features={"serial": "tty: 1"})], [tty])
            result = await rig.run({"device": "dut-1", "run": "true"}, large, fail_on="BUG:")
        for writer in consoles:
            writer.close()
    await dashboard.sign_in()
    await dashboard.open(f"runs/{result.verdict.run_id}")
    console = dashboard.card("Consoles").locator("log-viewer")
    await console.scroll_into_view_if_needed()
    await expect(console.locator("[data-tone=bad]")).to_have_text("BUG: a page fault")

    await main.locator("summary", has_text="STEP-2").click()
    await main.get_by_role("link", name="Show it").click()
    stderr = main.locator("[data-field=stderr]")
    await press(stderr, "End")
    await expect(line(stderr, 2)).to_have_text("the end")


async def test_a_live_log_follows_its_end_until_the_reader_leaves_it(dashboard):
    await dashboard.sign_in()
    page, viewer = dashboard.page, dashboard.page.locator("log-viewer")

    async def write(text):
        await page.evaluate("(text) => log.write(text)", text)

    await page.evaluate(MOUNT, {"name": "console.log", "text": numbered(2_000), "live": True})
    await expect(line(viewer, 2_000)).to_be_in_viewport()
    await write(numbered(3_000) + "\x1b[1;3")
    await write("2mgreen\x1b[m\x1b[K \x1b[38;5;196mred \x1b[8;48;2;0;0;255mblue\x1b[2J pan")
    await expect(line(viewer, 5_001)).to_have_text("green red blue␛[2J pan")
    await expect(line(viewer, 5_001)).to_be_in_viewport()
    looks = await line(viewer, 5_001).locator("span").evaluate_all("s => s.map(e => e.className)")
    assert looks == ["bold fg-green", "fg-red", "fg-red bg-blue"]

    await viewer.get_by_role("searchbox").fill("panic")
    await expect(viewer).to_contain_text("No match")
    await press(viewer, "Start")
    await write("ic\n" + numbered(100))
    await expect(viewer).to_contain_text("1 of 1")
    await expect(line(viewer, 1)).to_be_in_viewport()
    await press(viewer, "End")
    await write("the last\n")
    await expect(line(viewer, 5_102)).to_be_in_viewport()
    assert await page.evaluate(CUT_AT_RANDOM) == []
