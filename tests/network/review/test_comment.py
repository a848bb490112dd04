import itertools
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from labproof.formats import markdown
from tests.network.inventory.builder import cable, device, document, port
from tests.network.review.office import comment_of, host, run, write

LIVE = re.compile(r"@\w|#\d|\bwww\.")
HOSTILE = "@team <img src=x> [a](http://evil.example) www.evil.example #1 `|` **b** &lt; -->\n::x::"


class Page(HTMLParser):
    """A comment as GitHub's dialect of Markdown renders it."""

    def __init__(self, comment):
        super().__init__()
        self.tags, self.targets, self.prose, self.text, self._in_code = [], [], "", "", False
        # Of addresses with no scheme, GitHub links only what LIVE finds.
        renderer = MarkdownIt("gfm-like")
        renderer.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
        self.feed(renderer.render(comment))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.targets += [value for name, value in attributes if name in ("href", "src")]
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


def finding_rows(comment):
    return re.findall(r"^\| \S+ (?:error|warning|info)\b.*", comment, re.MULTILINE)


def fleet(switches=31, **template_port):
    ports = [{"range": "p[1-48]", "type": "ethernet", "mtu": 1500} | template_port]
    tree = {"template.yaml": [document("template", "access", interfaces=ports)]}
    for number in range(switches):
        hosts = [device(f"h{number}-{n}", port("e", mtu=1500), kind="server") for n in (1, 2)]
        cables = [cable(f"h{number}-{n}:e", f"sw{number}:p{n}") for n in (1, 2)]
        tree[f"sw{number}.yaml"] = [document("switch", f"sw{number}", from_="access")]
        tree[f"hosts{number}.yaml"] = [*hosts, *cables]
    return tree


def test_errors_come_first_and_link_to_their_lines(base, head):
    head.port("web", "eth0")["mtu"] = 9000
    head["z z.yaml"] = [cable("web:eth9", "db:eth9", "loose")]
    where = {"repository_url": "https://git.example/o/r/", "head_sha": "abc", "path_prefix": "net"}
    comment = comment_of(base, head, **where)
    assert "— 2 elements change, **2 new errors and 1 new warning** introduced" in comment
    error, _, warning = finding_rows(comment)
    assert "E001" in error and "(https://git.example/o/r/blob/abc/net/z%20z.yaml#L" in error
    assert "| [`W102`](https://" in warning and "`labproof rules E001`" in comment
    assert comment.count("](") == comment.count("](https://")
    ours = comment_of(base, head, rules_url="https://docs.example/rules.md")
    assert "[`W102`](https://docs.example/rules.md#w102)" in ours


def test_one_line_of_a_template_is_one_row():
    comment = comment_of(fleet(enabled=False), fleet(), impact=False)
    [row] = [row for row in finding_rows(comment) if "I002" in row]
    assert "template.yaml:" in row and "on 31 elements" in row
    assert "`spec.interfaces[*].enabled`: `false` → `true`, on 48 interfaces" in comment


def test_a_template_that_gets_every_switch_rejected_is_one_row():
    [row] = finding_rows(comment_of(fleet(), fleet(mtu="large")))
    assert "template.yaml:" in row and "(31)" in row


def test_findings_on_cables_are_traced_to_the_template_that_caused_them():
    [row] = finding_rows(comment_of(fleet(), fleet(mtu=9000)))
    assert "**62 findings from this template**" in row and "template.yaml:" in row


@pytest.mark.parametrize("with_cables", [False, True])
def test_the_findings_that_one_removal_leaves_behind_are_one_row(with_cables):
    def star(*hubs, cabled):
        documents = [device(hub, *(port(f"p{n}") for n in range(9))) for hub in hubs]
        for hub, n in itertools.product("ab", range(9)):
            documents.append(device(f"{hub}{n}", port("e"), kind="server"))
            documents += [cable(f"{hub}{n}:e", f"{hub}:p{n}")] * (hub in cabled)
        return {"net.yaml": documents}

    head = star(cabled="" if with_cables else "ab")
    rows = finding_rows(comment_of(star("a", "b", cabled="ab"), head))
    rule = "I002" if with_cables else "E001"
    assert ["**9 findings from one cause**" in row for row in rows if rule in row] == [True, True]


def test_changed_fields_show_before_and_after(base, head):
    head.port("web", "eth0")["ipv4"]["addresses"] = ["10.0.10.21/24"]
    for version, last in ((base, "old"), (head, "new")):
        version.find("db")["metadata"]["description"] = "word " * 100 + last
    comment = comment_of(base, head)
    assert "`[10.0.10.11/24]` → `[10.0.10.21/24]`" in comment
    assert re.search(r"`…[ word]+ old` → `…[ word]+ new`", comment)


def test_the_limits_say_what_they_left_out(base, head):
    head["new.yaml"] = [cable(f"a{n}:p", f"b{n}:p", f"c{n}") for n in range(5)]
    comment = comment_of(base, head, max_changes=2, max_findings=1)
    assert len(finding_rows(comment)) == 1
    assert "…and 3 more, left out" in comment and "8 of E001" in comment


def test_a_huge_change_fits_in_a_github_comment_with_its_errors():
    folder = "very/" * 30
    cables = [cable(f"{'x' * 50}{n}:p", f"{'y' * 50}{n}:p", f"c{n}") for n in range(600)]
    head = {f"{folder}net.yaml": [*cables, *(host(f"h{n}", n % 250 + 1) for n in range(300))]}
    comment = comment_of({}, head, max_changes=10_000, max_findings=10_000, title="t" * 100_000)
    assert len(comment.encode()) < 65_536
    assert "error" in finding_rows(comment)[20]
    assert comment.count("left out") == 3
    assert comment.count("```") == 2 and comment.endswith("</sub>\n")


@pytest.mark.parametrize("broken", [False, True])
def test_text_from_the_inventory_stays_text(base, head, broken):
    head.find("web")["metadata"]["description"] = HOSTILE
    head.find("uplink")["spec"]["label"] = HOSTILE
    head[f"{HOSTILE.replace('/', '')}/odd.yaml"] = [host("odd", 40)]
    if broken:
        head.find("db")["spec"][HOSTILE] = HOSTILE
    comment = comment_of(base, head, title=HOSTILE, base_name=HOSTILE, artifact_name=HOSTILE)
    marker, body = comment.split("\n", 1)
    page = Page(body)
    assert marker.count("-->") == 1
    assert "img" not in page.tags and "evil" not in "".join(page.targets)
    assert not LIVE.search(page.prose)
    assert not re.search(r"^\s*::", comment, re.MULTILINE)
    assert "**b**" in page.text


@given(st.lists(st.sampled_from([*"\\`'|*_[]()<>&@#!:~$ \na1", "http://a.bc", "a@b.cd", "&lt;"])))
def test_any_text_survives_in_a_cell_as_it_was_written(pieces):
    words = f"x{''.join(pieces)}x"
    for form in (markdown.text, markdown.code, lambda w: markdown.message(w, 10_000)):
        page = Page(markdown.table(("h", "i"), [(form(words[:190]), "end")]))
        assert set(page.tags) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
        assert not LIVE.search(page.prose)
        shown = re.sub("[\u200b'\\s]", "", page.text)
        assert shown == "hi" + re.sub("['\\s]", "", words[:190]) + "end"


def test_diagrams_are_linked_or_embedded(here, base, head):
    head.find("web")["spec"]["model"] = "M2"
    write(base, here / "old"), write(head, here / "net")
    done = run(
        *("-i", "net", "review", "--from", "old", "--title", "Campus"),
        *("--diagram", "out/diff.svg", "--diagram", "Layer 3=l3.svg", "--diagram", "diff.png"),
        *("--diagram-url", "https://pages.example/diff.png?v=1&w=2"),
        *("--artifact-url", "https://ci.example/run#artifacts", "--artifact-name", "bundle"),
    )
    assert done.stdout.startswith("<!-- netviz-review: Campus -->\n\n### ✅ Campus — 1 element ch")
    assert Page(done.stdout).targets == [
        "https://pages.example/diff.png?v=1&w=2",
        "https://ci.example/run#artifacts",
    ]
    assert "(SVG, Layer 3)](https://ci.example/run#artifacts) from `bundle`" in done.stdout


def test_a_head_with_nothing_in_it_is_pointed_out():
    assert "no YAML file" in comment_of(None, {"README.md": "Not here"})


def test_assertions_that_were_not_evaluated_are_listed(base, head):
    assertion = {"assert": "count", "name": "one router", "select": "kind=router", "equals": 1}
    head["checks.yaml"] = [document("testsuite", "checks", assertions=[assertion])]
    comment = comment_of(base, head)
    assert "1 assertion not evaluated" in comment and "`one router`" in comment
