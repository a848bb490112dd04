"""An inventory that a test edits as an engineer would, and the review of that edit."""

import copy

from labproof_network.changeset import State, compare
from labproof_network.inventory import load, memory_tree
from labproof_reviewer.network.config import read_grading
from labproof_reviewer.network.impact.assessment import Side, assess
from tests.network.inventory.builder import text_of

_DRAWN = ("LP001", "LP002", "LP007", "LP008", "LP009", "LP010")


class Draft:
    """`files` holds a list of documents for each YAML file, and text for any other."""

    def __init__(self, *documents, files=None):
        self.files = files or {"net.yaml": list(documents)}
        self.commit()

    def commit(self):
        """Makes the edits so far a part of the base."""
        self.base = self.inventory()

    def inventory(self):
        texts = {p: c if isinstance(c, str) else text_of(*c) for p, c in self.files.items()}
        inventory = load(memory_tree(texts))
        assert [error.message for error in inventory.errors] == []
        return inventory

    def impact(self, **flags):
        head = self.inventory()
        renames = compare(State(self.base), State(head)).renames
        gradings = (read_grading(side.tree).with_flags(**flags) for side in (self.base, head))
        impact = assess(Side(self.base), Side(head), renames, *gradings, with_paths=True)
        # Every scenario also shows that its harm can be drawn.
        harms = {(each.rule, each.message) for each in impact.findings if each.rule in _DRAWN}
        assert harms <= impact.paths.keys(), harms
        return impact._replace(paths={})

    def findings(self, **flags):
        return [f"{finding.rule} {finding.message}" for finding in self.impact(**flags).findings]

    def documents(self):
        return [
            each for content in self.files.values() if isinstance(content, list) for each in content
        ]

    def __getitem__(self, name):
        [document] = [each for each in self.documents() if each["metadata"]["name"] == name]
        return document

    def spec(self, name):
        return self[name]["spec"]

    def port(self, label):
        device, name = label.split(":")
        [found] = [each for each in self.spec(device)["interfaces"] if each.get("name") == name]
        return found

    def cable_on(self, label):
        cables = (each for each in self.documents() if each["kind"] == "cable")
        return next(each for each in cables if label in each["spec"]["endpoints"])

    def add(self, *documents, file="added.yaml"):
        self.files.setdefault(file, []).extend(copy.deepcopy(documents))

    def add_port(self, device, interface):
        self.spec(device)["interfaces"].append(interface)

    def remove(self, *names):
        for path, content in self.files.items():
            if isinstance(content, list):
                self.files[path] = [d for d in content if d["metadata"]["name"] not in names]

    def remove_port(self, label):
        self.spec(label.split(":")[0])["interfaces"].remove(self.port(label))

    def retire(self, *devices):
        """Removes devices with their cables."""
        for document in self.documents():
            ends = document["spec"].get("endpoints", ())
            if any(end.split(":")[0] in devices for end in ends):
                self.remove(document["metadata"]["name"])
        self.remove(*devices)

    def unplug(self, *labels):
        for label in labels:
            self.remove(self.cable_on(label)["metadata"]["name"])

    def replug(self, old, new):
        ends = self.cable_on(old)["spec"]["endpoints"]
        ends[ends.index(old)] = new

    def swap(self, a, b):
        self.replug(a, "spare")
        self.replug(b, a)
        self.replug("spare", b)

    def shut(self, *labels):
        for label in labels:
            self.port(label)["enabled"] = False

    def drop_vlan(self, vlan, *labels):
        for label in labels:
            self.port(label)["vlan"]["trunk_vlans"].remove(vlan)

    def replace_text(self, old, new):
        """Search and replace in every value."""

        def replaced(value):
            if isinstance(value, dict):
                return {key: replaced(item) for key, item in value.items()}
            if isinstance(value, list):
                return [replaced(item) for item in value]
            return value.replace(old, new) if isinstance(value, str) else value

        self.files = replaced(self.files)

    def move_folder(self, old, new):
        self.files = {path.replace(old, new, 1): content for path, content in self.files.items()}
