"""A small clean network to edit, and ways to compare two versions of it."""

import copy
import subprocess

from click.testing import CliRunner

from labproof_cli.main import main
from labproof_network.changeset import State, compare
from labproof_network.inventory import ParseCache, load, memory_tree
from labproof_reviewer.network.review.documents import Documents
from labproof_reviewer.network.review.engine import Snapshot, review
from labproof_reviewer.network.review.settings import Settings
from tests.network.inventory.builder import access, cable, device, port, text_of, trunk


def host(name, number, **fields):
    ipv4 = {"addresses": [f"10.0.10.{number}/24"], "gateway": "10.0.10.1"}
    settings = {"mac": f"00:1e:8c:00:00:{number:02x}", "mtu": 1500, "ipv4": ipv4} | fields
    return device(name, port("eth0", **settings), kind="server")


class Office(dict):
    """Paths and their documents: gw - core - edge, with web and db on edge."""

    def __init__(self):
        lan = port("lan", vlan=access(10), ipv4=["10.0.10.1/24"])
        desks = [port(name, mtu=1500, vlan=access(10)) for name in ("p1", "p2")]
        vlans = [{"id": 10, "name": "staff"}]
        super().__init__(
            {
                "core/gw.yaml": [device("gw", lan, kind="router", vlans=vlans)],
                "core/core.yaml": [
                    device(
                        "core",
                        port("gw", vlan=access(10)),
                        port("down", vlan=trunk(10)),
                        vlans=vlans,
                    ),
                    cable("gw:lan", "core:gw", "gw-link"),
                    cable("core:down", "edge:up", "uplink"),
                ],
                "floor/edge.yaml": [
                    device("edge", port("up", vlan=trunk(10)), *desks, vlans=vlans)
                ],
                "floor/hosts.yaml": [host("web", 11), host("db", 12)],
                "floor/cables.yaml": [
                    cable("edge:p1", "web:eth0", "web-link"),
                    cable("edge:p2", "db:eth0", "db-link"),
                ],
            }
        )

    def edited(self):
        return copy.deepcopy(self)

    def find(self, name):
        found = (d for content in self.values() if isinstance(content, list) for d in content)
        return next(document for document in found if document["metadata"]["name"] == name)

    def port(self, name, interface):
        return next(i for i in self.find(name)["spec"]["interfaces"] if i["name"] == interface)

    def remove(self, *names):
        for path, documents in self.items():
            self[path] = [d for d in documents if d["metadata"]["name"] not in names]

    def rename(self, old, new):
        self.find(old)["metadata"]["name"] = new
        for spec in (document["spec"] for documents in self.values() for document in documents):
            for index, end in enumerate(spec.get("endpoints", ())):
                if end.startswith(f"{old}:"):
                    spec["endpoints"][index] = new + end.removeprefix(old)

    def move(self, old, new):
        for path in [path for path in self if path.startswith(old)]:
            self[new + path.removeprefix(old)] = self.pop(path)


def files_of(version):
    return {p: c if isinstance(c, str) else text_of(*c) for p, c in version.items()}


def states_of(*versions):
    cache = ParseCache()
    states = [State(load(memory_tree(files_of(version)), cache)) for version in versions]
    assert [state.inventory.errors for state in states] == [[]] * len(states)
    return states


def changes_of(base, head, **options):
    return [(c.action, c.address) for c in compare(*states_of(base, head), **options).changes]


def review_of(base, head, **settings):
    cache = ParseCache()
    before = None if base is None else Snapshot(memory_tree(files_of(base)), cache)
    return review(before, Snapshot(memory_tree(files_of(head)), cache), Settings(**settings))


def comment_of(base, head, **settings):
    return Documents(review_of(base, head, **settings)).comment()


def write(version, folder):
    for stale in list(folder.rglob("*.yaml")):
        stale.unlink()
    for path, text in files_of(version).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder


def run(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def git(folder, *arguments):
    settings = ["user.name=tests", "user.email=tests@example.invalid", "commit.gpgsign=false"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()
