"""One side of a comparison: every element by its address, and a hash of what they mean."""

import hashlib
from functools import cached_property

import msgspec

from labproof_reviewer.network.changeset.model import address_of
from labproof_reviewer.network.inventory import Element, Inventory

_encode = msgspec.json.Encoder(order="sorted").encode


def is_same(before: Element, after: Element) -> bool:
    """This costs nothing for an unchanged file, whose parts the parse cache shares."""
    return (before.kind, before.spec, before.metadata) == (after.kind, after.spec, after.metadata)


class State:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._encoded: dict[str, bytes] = {}

    @cached_property
    def elements(self) -> dict[str, Element]:
        # A test suite is about the network and no part of it, so editing one changes nothing.
        sidecars = (e for e in self.inventory.sidecars if e.kind != "testsuite")
        return {address_of(e): e for e in (*self.inventory.elements.values(), *sidecars)}

    def hash(self, like: "State | None" = None) -> str:
        """The hash of the documents as canonical JSON. Those shared with `like` cost nothing."""
        if not self._encoded:
            self._encoded = {a: self._entry(a, like) for a in sorted(self.elements)}
        canonical = b"{" + b",".join(self._encoded.values()) + b"}"
        return f"sha256:{hashlib.sha256(canonical).hexdigest()}"

    def _entry(self, address: str, like: "State | None") -> bytes:
        element = self.elements[address]
        if like and address in like._encoded and is_same(like.elements[address], element):
            return like._encoded[address]
        return _encode(address) + b":" + _encode(element.document())
