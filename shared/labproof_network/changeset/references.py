"""Where a document names other elements, and what it reads like once they are renamed."""

from collections.abc import Callable
from typing import Any

from labproof_network.inventory import Element, Inventory

_EACH, _KEYS = "*", "*keys"
_LINK_ENDS = ("endpoints", _EACH)
_MEMBERS = ("members", _EACH)
_POWER_INPUTS = ("power", "inputs", _EACH, "pdu")
_SITES: dict[str, tuple[tuple[str, ...], ...]] = {
    "cable": (_LINK_ENDS,),
    "tunnel": (_LINK_ENDS, ("over",)),
    "adapter": (("upstream", "attached_to"),),
    "group": (_MEMBERS,),
    "area": (_MEMBERS,),
    "note": (("anchor", "element"), ("anchor", "link")),
    "layout": (("views", _EACH, "nodes", _KEYS), ("views", _EACH, "edges", _KEYS)),
}


def with_references(document: dict[str, Any], rewrite: Callable[[str], str]) -> dict[str, Any]:
    """A copy of the document in which each element's name has gone through `rewrite`."""

    def rewrite_name(reference: str) -> str:
        name, colon, port = reference.partition(":")
        return rewrite(name) + colon + port

    spec = document.get("spec", {})
    for site in _SITES.get(document["kind"], (_POWER_INPUTS,)):
        spec = _rewritten(spec, site, rewrite_name)
    if "endpoints" in spec:
        spec = spec | {"endpoints": sorted(spec["endpoints"])}
    return document | {"spec": spec}


def referenced_by(element: Element, inventory: Inventory) -> list[Element]:
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return name

    with_references(element.document(), note)
    return [found for name in names if (found := inventory.resolve(name, element.namespace))]


def qualifier(element: Element, inventory: Inventory) -> Callable[[str], str]:
    """Turns a name as the element wrote it into the qualified name that it resolves to."""

    def qualify(name: str) -> str:
        found = inventory.resolve(name, element.namespace)
        return found.name if found else name

    return qualify


def _rewritten(value: Any, site: tuple[str, ...], rewrite: Callable[[str], str]) -> Any:
    if not site:
        return rewrite(value)
    step, rest = site[0], site[1:]
    if step == _KEYS:
        return {rewrite(key): entry for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_rewritten(entry, rest, rewrite) for entry in value]
    return {
        key: _rewritten(entry, rest, rewrite) if step in (key, _EACH) else entry
        for key, entry in value.items()
    }
