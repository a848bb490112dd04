"""One side of a comparison: every element by its address, and a hash of what they mean."""

import hashlib
import json
from functools import cached_property

import msgspec

from labproof_network.changeset.model import address_of
from labproof_network.inventory import Element, Inventory
from labproof_network.inventory.schema.formats import NETVIZ

_encode = msgspec.json.Encoder(order="sorted").encode


def _canonical(value: object) -> bytes:
    """In ASCII, as netviz hashes it, so that each accepts the other's plans."""
    data = _encode(value)
    if data.isascii():
        return data
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def is_same(before: Element, after: Element) -> bool:
    """This costs nothing for an unchanged file, whose parts the parse cache shares."""
    return (before.kind, before.spec, before.metadata) == (after.kind, after.spec, after.metadata)


class State:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._encoded: dict[str, bytes] = {}
        self._hash = ""

    @cached_property
    def elements(self) -> dict[str, Element]:
        # A test suite is about the network and no part of it, so editing one changes nothing.
        sidecars = (e for e in self.inventory.sidecars if e.kind != "testsuite")
        return {address_of(e): e for e in (*self.inventory.elements.values(), *sidecars)}

    def hash(self, like: "State | None" = None) -> str:
        """The hash of the documents as canonical JSON. Those shared with `like` cost nothing."""
        if not self._hash:
            self._encoded = {a: self._entry(a, like) for a in sorted(self.elements)}
            canonical = b"{%b}" % b",".join(self._encoded.values())
            self._hash = f"sha256:{hashlib.sha256(canonical).hexdigest()}"
        return self._hash

    def _entry(self, address: str, like: "State | None") -> bytes:
        element = self.elements[address]
        if like and address in like._encoded and is_same(like.elements[address], element):
            return like._encoded[address]
        # The format is how an element is written, and no part of what it means.
        document = element.document() | {"apiVersion": NETVIZ}
        return b"%b:%b" % (_canonical(address), _canonical(document))
