"""Which entries of a list of rules a change took out or put in, whatever their numbers."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from operator import attrgetter
from typing import NamedTuple

from labproof_network.inventory import Device
from labproof_network.inventory.schema.access_lists import AccessEntry
from labproof_network.inventory.schema.firewall import FilterRule, NatRule

from ..routing import Origin
from .filters import access_match, rule_match
from .headers import ANY, Match

_LABELS = ("priority", "seq", "name", "description", "log_prefix")
_MEANING = {
    kind: attrgetter(*(field for field in kind.__struct_fields__ if field not in _LABELS))
    for kind in (FilterRule, AccessEntry, NatRule)
}
_Numbered = list[tuple[int, NatRule]]


class Listed(NamedTuple):
    """A firewall rule or an entry of an access list, and where its side declares it."""

    rule: FilterRule | AccessEntry
    origin: Origin

    @property
    def meaning(self) -> Hashable:
        meaning: Hashable = _MEANING[type(self.rule)](self.rule)
        return meaning

    def match(self, family: int) -> Match | None:
        """No packet outside this is affected by the rule. None if it is of the other family."""
        if f"ipv{family}" not in self.rule.families:
            return None
        if isinstance(self.rule, AccessEntry):
            return access_match(self.rule, family)
        return ANY if self.rule.invert else rule_match(self.rule)


def edited_rules(old: Device | None, new: Device) -> tuple[list[Listed], list[Listed]]:
    """Those that went and those that came. The rest stand in the same order on both sides."""
    went, came = list[Listed](), list[Listed]()
    was, now = dict(_lists(old) if old else ()), dict(_lists(new))
    for name in was | now:
        before, after = was.get(name, []), now.get(name, [])
        for i, j, k, m in _differences([e.meaning for e in before], [e.meaning for e in after]):
            went += before[i:j]
            came += after[k:m]
    return went, came


def edited_translations(old: Device | None, new: Device) -> tuple[_Numbered, _Numbered]:
    """The same for NAT rules, each with its place in its list."""
    before, after = (
        list(enumerate(each.spec.firewall.nat)) if each and each.spec.firewall else []
        for each in (old, new)
    )
    meanings = ([_MEANING[NatRule](rule) for _, rule in each] for each in (before, after))
    bounds = list(_differences(*meanings))
    went = [each for i, j, _, _ in bounds for each in before[i:j]]
    return went, [each for _, _, k, m in bounds for each in after[k:m]]


def _lists(device: Device) -> Iterator[tuple[str | None, list[Listed]]]:
    if firewall := device.spec.firewall:
        rules = sorted(enumerate(firewall.rules), key=lambda each: each[1].priority)
        path = "spec", "firewall", "rules"
        yield None, [Listed(r, Origin(device, (*path, n))) for n, r in rules if r.action != "log"]
    for number, each in enumerate(device.spec.access_lists):
        at = "spec", "access_lists", number, "entries"
        yield each.name, [Listed(e, Origin(device, (*at, n))) for n, e in enumerate(each.entries)]


def _differences(
    before: Sequence[Hashable], after: Sequence[Hashable]
) -> Iterator[tuple[int, int, int, int]]:
    if before != after:
        for tag, *bounds in SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal":
                yield bounds[0], bounds[1], bounds[2], bounds[3]
