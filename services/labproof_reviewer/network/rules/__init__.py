"""The rules that judge one inventory. Each module's docstring is its heading in the manual."""

from ..findings import Rule
from . import (
    adapters,
    addressing,
    cables,
    drawing,
    firewalls,
    identity,
    interfaces,
    plant,
    power,
    redundancy,
    routing,
    topology,
    tunnels,
    vlans,
    wireless,
)

_MODULES = (
    cables,
    topology,
    interfaces,
    vlans,
    addressing,
    adapters,
    tunnels,
    plant,
    wireless,
    routing,
    firewalls,
    power,
    redundancy,
    identity,
    drawing,
)

SUBJECTS: dict[str, list[Rule]] = {
    (module.__doc__ or module.__name__).rstrip("."): [
        value
        for value in vars(module).values()
        if isinstance(value, Rule) and value.check.__module__ == module.__name__
    ]
    for module in _MODULES
}
RULES: tuple[Rule, ...] = tuple(
    sorted(
        (rule for rules in SUBJECTS.values() for rule in rules),
        key=lambda rule: ("EWI".index(rule.id[0]), rule.id),
    )
)
