"""Every rule that can be named on the command line, in netviz.toml or in an annotation."""

from .findings import Rule
from .rules import RULES
from .rules.impact import RULES as IMPACT_RULES
from .rules.peerings import one_sided_peering

CATALOGUE: tuple[Rule, ...] = (*RULES, *IMPACT_RULES, one_sided_peering)
REVIEW_RULES: tuple[Rule, ...] = (*RULES, one_sided_peering)
"""What a review runs on each side. `validate` runs only netviz's rules."""
WILDCARDS = ("*", "all", "any")

_BY_NAME = {name: rule for rule in CATALOGUE for name in (rule.id, *rule.aliases)}
_EVERY_ID = frozenset(rule.id for rule in CATALOGUE)


def find_rule(name: str) -> Rule | None:
    """By id or alias, in either case."""
    return _BY_NAME.get(name.strip().upper())


def select_rules(name: str) -> frozenset[str]:
    """The ids that a name or a wildcard stands for; none if it is unknown."""
    if name.strip().lower() in WILDCARDS:
        return _EVERY_ID
    rule = find_rule(name)
    return frozenset([rule.id] if rule else [])
