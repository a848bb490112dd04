"""Phrases that the rules' messages share."""

from collections.abc import Iterable

from labproof.formats.plaintext import first_few
from labproof_network.inventory import Element, Inventory
from labproof_network.inventory.schema.reading import suggestion

_MAX_LISTED = 8


def listing(things: Iterable[object]) -> str:
    return first_few(list(things), _MAX_LISTED)


def names(things: Iterable[Element | str]) -> str:
    return listing(f"'{thing if isinstance(thing, str) else thing.name}'" for thing in things)


def chain(loop: Iterable[str]) -> str:
    first, *rest = (f"'{name}'" for name in loop)
    return " -> ".join([first, *rest, first])


def choices(wanted: str, available: Iterable[str]) -> str:
    """What an element has, for a message about a port that it lacks."""
    available = list(available)
    hint = suggestion(wanted, available) if len(available) <= 256 else ""
    return f"it has {names(available)}{hint}"


def unfit(inventory: Inventory, reference: str, namespace: str, wanted: str) -> str | None:
    """As `unresolved`, for a reference that may also lead to the wrong kind of element."""
    found = inventory.resolve(reference, namespace)
    return f"{found} is no {wanted}" if found else unresolved(inventory, reference, namespace)


def unresolved(inventory: Inventory, reference: str, namespace: str) -> str | None:
    """Why a reference leads nowhere; None if it only names a document that was rejected."""
    if inventory.names.is_rejected(reference, namespace):
        return None
    if rivals := inventory.names.candidates(reference):
        return f"'{reference}' is ambiguous ({names(rivals)}); write it with its folder"
    return f"nothing in the inventory is named '{reference}'"
