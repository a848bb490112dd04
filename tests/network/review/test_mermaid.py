"""The comment's summary, rendered by the real Mermaid library in Chromium."""

import html
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.network.review.office import Office, comment_of, host, run, write

MERMAID = Path(sys.prefix) / "mermaid/node_modules/mermaid/dist/mermaid.min.js"
ODD_FOLDER = 'end"]; click n0 "x" <b>@a $$x$$ fa:fa-car `_i_` #35; %% www.a.bc'
PAGE = """<meta charset="utf-8"><pre id="out"></pre><script src="{library}"></script><script>
const texts = (root, selector) => [...root.querySelectorAll(selector)].map(label =>
  label.innerHTML.replaceAll("<br>", "|")).map(markup =>
  new DOMParser().parseFromString(markup, "text/html").body.textContent);
(async () => {{
  const drawn = {{}};
  for (const [name, source] of Object.entries({sources})) {{
    const root = document.createElement("div");
    try {{ root.innerHTML = (await mermaid.render(name, source)).svg; }}
    catch (error) {{ drawn[name] = {{error: String(error)}}; continue; }}
    drawn[name] = {{
      nodes: texts(root, ".node .nodeLabel"), cutOff: texts(root, ".node.cutoff .nodeLabel"),
      edges: texts(root, "span.edgeLabel"), frames: texts(root, ".cluster .nodeLabel"),
      live: root.querySelectorAll("a, b, i, em, img, code, math, .katex").length,
    }};
  }}
  out.textContent = JSON.stringify(drawn);
}})();
</script>"""


def summary(head):
    return re.search(r"```mermaid\n(.*?)```", comment_of(Office(), head), re.DOTALL)[1]


def sources(folder):
    outage, odd, many = Office(), Office(), Office()
    outage.remove("uplink")
    odd.move("floor/", f"{ODD_FOLDER}/")
    odd.rename("web", "end")
    many["many.yaml"] = [host(f"h{number}", number) for number in range(20, 220)]
    sides = "--from", write(Office(), folder / "old"), "--to", write(odd, folder / "new")
    whole = run("diff", *sides, "-f", "mermaid", "--group-by-namespace", "--title", "- 1. <b>")
    return {"outage": summary(outage), "many": summary(many), "odd": whole.stdout}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    assert MERMAID.exists(), "`make test` installs Mermaid"
    folder = tmp_path_factory.mktemp("mermaid")
    page = folder / "page.html"
    script = json.dumps(sources(folder)).replace("<", "\\u003c")
    page.write_text(PAGE.format(library=MERMAID.as_uri(), sources=script), encoding="utf-8")
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or "google-chrome"
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=60000", "--dump-dom"]
    dom = subprocess.run([browser, *flags, page.as_uri()], capture_output=True, check=True).stdout
    result = json.loads(html.unescape(re.search('"out">(.*?)</pre>', dom.decode(), re.DOTALL)[1]))
    assert [picture["error"] for picture in result.values() if "error" in picture] == []
    return result


def test_the_summary_draws_cables_as_edges_and_marks_who_is_cut_off(drawn):
    outage = drawn["outage"]
    assert "- uplink|down ↔ up" in outage["edges"]
    assert {"gw|router", "core|switch"} < set(outage["nodes"])
    assert sorted(outage["cutOff"]) == ["db|server, CUT OFF", "web|server, CUT OFF"]


def test_a_large_change_is_drawn_small(drawn):
    assert "+ h20|server" in drawn["many"]["nodes"]
    assert len(drawn["many"]["nodes"]) < 30


def test_text_from_the_inventory_stays_text(drawn):
    odd = drawn["odd"]
    assert ODD_FOLDER in odd["frames"]
    assert "- 1. <b>" in odd["nodes"]
    assert odd["live"] == 0
