"""Every event that labproof defines."""

import pkgutil
from functools import cache
from importlib import import_module

import labproof.events
from labproof.events.envelope import Payload


@cache
def catalog() -> tuple[type[Payload], ...]:
    """The payload classes of this package, in the order of their subjects."""
    package = labproof.events
    kinds = {
        value
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        for value in vars(import_module(module.name)).values()
        if isinstance(value, type) and issubclass(value, Payload) and "event_type" in vars(value)
    }
    return tuple(sorted(kinds, key=lambda kind: kind.subject()))
