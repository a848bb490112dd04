"""Small inventories for tests, written as plain data."""

import yaml

from labproof_network.inventory import load, memory_tree
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.validation import validate


def document(kind, name, /, metadata=None, **spec):
    """A trailing underscore is dropped from a key, so that `from_` can be written."""
    return {
        "apiVersion": "netviz.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": name, **(metadata or {})},
        "spec": {key.removesuffix("_"): value for key, value in spec.items()},
    }


def device(name, *interfaces, kind="switch", metadata=None, **spec):
    return document(kind, name, metadata, interfaces=list(interfaces), **spec)


def port(name, **fields):
    return {"name": name, "type": "ethernet", **fields}


def access(vlan):
    return {"mode": "access", "access_vlan": vlan}


def trunk(*vlans, native=None):
    tagged = {"mode": "trunk", "trunk_vlans": list(vlans)}
    return {**tagged, "native_vlan": native} if native else tagged


def cable(a, b, name=None, metadata=None, **spec):
    name = name or f"{a}-{b}".replace(":", "-").replace("/", "-")
    return document("cable", name, metadata, **{"endpoints": [a, b], "medium": "copper", **spec})


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    def ignore_aliases(self, data):
        return True


def text_of(*documents):
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def inventory_of(*documents, files=None):
    return load(memory_tree(files or {"net.yaml": text_of(*documents)}))


def findings_of(*documents, files=None):
    return validate(inventory_of(*documents, files=files), Grading()).findings
