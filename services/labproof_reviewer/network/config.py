"""How findings are graded: `[validate]` in netviz.toml, then the command line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from labproof.errors import InputError, SourceError
from labproof.formats.text import decode
from labproof_network.inventory.schema.reading import describe, suggestion
from labproof_network.inventory.trees import CONFIG_FILE, FileTree

from .catalogue import CATALOGUE, WILDCARDS, select_rules
from .findings import SEVERITIES, Rule, Severity

_KEYS = ("strict", "ignore", "severity")


@dataclass(frozen=True)
class Grading:
    strict: bool = False
    ignored: frozenset[str] = frozenset()
    severities: Mapping[str, Severity] = field(default_factory=dict)
    honoured: Mapping[str, frozenset[str]] | None = None
    """If set, the only rules that each element's `netviz/ignore` annotation may silence."""

    def with_flags(self, strict: bool = False, disable: Iterable[str] = ()) -> Self:
        """Flags only add to the file: they cannot turn a rule back on, or strictness off."""
        ignored = self.ignored | _rule_ids(disable, "--disable")
        return replace(self, strict=self.strict or strict, ignored=ignored)

    def severity_of(self, rule: Rule) -> Severity | None:
        """None for a rule that is switched off."""
        if rule.id in self.ignored:
            return None
        severity = self.severities.get(rule.id, rule.severity)
        return "error" if self.strict and severity == "warning" else severity

    def honours_annotation(self, element: str, rule: Rule) -> bool:
        return self.honoured is None or rule.id in self.honoured.get(element, ())


def read_grading(tree: FileTree) -> Grading:
    if problem := tree.refused.get(CONFIG_FILE):
        raise SourceError(CONFIG_FILE, problem)
    if CONFIG_FILE not in tree.ids:
        return Grading()
    import tomllib

    try:
        settings = tomllib.loads(decode(tree.content(CONFIG_FILE), CONFIG_FILE))
    except (ValueError, RecursionError) as error:
        raise SourceError(CONFIG_FILE, f"this is not valid TOML: {error}") from None
    return _grading(_typed(settings.get("validate", {}), dict, "validate", "a table"))


def _grading(table: dict[str, Any]) -> Grading:
    for key in table:
        if key not in _KEYS:
            hint = suggestion(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise SourceError(CONFIG_FILE, f"[validate] has no key {key!r}{hint}")
    ignore = table.get("ignore", [])
    names = (
        [ignore] if isinstance(ignore, str) else _typed(ignore, list, "validate.ignore", "a list")
    )
    names = [_typed(name, str, "validate.ignore", "rule ids in quotes") for name in names]
    return Grading(
        strict=_typed(table.get("strict", False), bool, "validate.strict", "true or false"),
        ignored=_rule_ids(names, f"{CONFIG_FILE}: validate.ignore"),
        severities=_severities(
            _typed(table.get("severity", {}), dict, "validate.severity", "a table")
        ),
    )


def _severities(table: dict[str, Any]) -> dict[str, Severity]:
    severities: dict[str, Severity] = {}
    for name, value in table.items():
        severity = next((known for known in SEVERITIES if known == str(value).lower()), None)
        if severity is None:
            problem = f"validate.severity.{name} must be error, warning or info, not {value!r}"
            raise SourceError(CONFIG_FILE, problem)
        ids = _rule_ids([name], f"{CONFIG_FILE}: validate.severity")
        severities |= dict.fromkeys(ids, severity)
    return severities


def _typed(value: Any, kind: type, key: str, what: str) -> Any:
    if not isinstance(value, kind):
        raise SourceError(CONFIG_FILE, f"{key} must be {what}, not {describe(value)}")
    return value


def _rule_ids(names: Iterable[str], where: str) -> frozenset[str]:
    ids: set[str] = set()
    for name in names:
        if not (selected := select_rules(name)):
            known = [*WILDCARDS, *(n for rule in CATALOGUE for n in (rule.id, *rule.aliases))]
            hint = "load errors cannot be silenced" if name == "load" else "see `labproof rules`"
            raise InputError(
                f"{where}: {name!r} is not a rule id ({hint}){suggestion(name, known)}"
            )
        ids |= selected
    return frozenset(ids)
