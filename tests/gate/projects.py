"""Small inventories, plans and repositories for gates to work on."""

import json
import subprocess

import yaml

from labproof_gate.inventories import compare_inventories
from labproof_network.inventory import load, memory_tree
from tests.support.cli import labproof


def server(name, *interfaces, kind="server", labels=None, **spec):
    return {
        "apiVersion": "netviz.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"interfaces": list(interfaces) or [interface()], **spec},
    }


def interface(name="eth0", *addresses, gateway=None, **fields):
    ipv4 = {"addresses": list(addresses)} | ({"gateway": gateway} if gateway else {})
    return {"name": name, "type": "ethernet", **({"ipv4": ipv4} if addresses else {}), **fields}


def dangling_cable():
    spec = {"endpoints": ["web-1:eth0", "nowhere:eth0"], "medium": "copper"}
    return {**server("dangling", kind="cable"), "spec": spec}


def element(kind, name, **spec):
    return {**server(name, kind=kind), "spec": spec}


def cable(a, b, name="lead", **spec):
    return element("cable", name, endpoints=[a, b], medium="copper", **spec)


def inventory(*documents):
    return yaml.safe_dump_all(documents)


def change_between(base, head, affected=()):
    """Each side is a list of documents, or gives each file's path a list of them."""
    sides = []
    for side in (base, head):
        files = side if isinstance(side, dict) else {"net.yaml": side}
        sides.append(load(memory_tree({path: inventory(*found) for path, found in files.items()})))
        assert not sides[-1].errors
    return compare_inventories(*sides, affected)


BASE = inventory(server("web-1"), server("printer-1"))
HEAD = inventory(server("web-1", model="newer"), server("printer-1"))
BROKEN_HEAD = inventory(server("web-1", model="newer"), server("printer-1"), dangling_cable())


def plan(command, device=None, check="exit_code EQUALS 0"):
    step = {"run": command, "device": device, "assert": [check] if check else []}
    return json.dumps({"name": "a plan", "steps": [step]})


ASKS_A_PERSON = plan("echo LED", check='stdout HUMAN_REVIEW "Is it lit?"')


class Repository:
    """`main` has the base. The head is on disk, on a branch of its own."""

    def __init__(self, folder, base=BASE, head=HEAD):
        self.folder = folder
        self.write("net/net.yaml", base)
        self.git("init", "-q", "-b", "main")
        self.commit()
        self.git("checkout", "-q", "-b", "change")
        self.write("net/net.yaml", head)
        self.configure()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return name

    def configure(self, **config):
        self.write("labproof.yaml", yaml.safe_dump({"inventory": "net", **config}))

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        done = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "A change")

    def gate(self, *arguments, **options):
        return labproof("gate", "--from", "main", *arguments, cwd=self.folder, **options)
