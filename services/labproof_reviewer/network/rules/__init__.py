"""The rules that judge one inventory, a module for each subject."""

from ..findings import Rule

RULES: tuple[Rule, ...] = ()
