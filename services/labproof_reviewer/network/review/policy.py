"""What a change does to test suites and the grading of rules, and a grading that holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from labproof.formats.plaintext import counted, first_few
from labproof_network.inventory import Inventory
from labproof_network.inventory.trees import CONFIG_FILE
from labproof_reviewer.network.catalogue import CATALOGUE, select_rules
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.findings import SEVERITIES, Severity
from labproof_reviewer.network.impact.assertions import dropped_assertions, title_of

_STERNEST_FIRST = (*SEVERITIES, None)
_MAX_NAMED = 5

Annotated = Mapping[str, frozenset[str]]
"""The rules that `netviz/ignore` silences, by the qualified name of the element that has it."""


def annotated(inventory: Inventory, renames: Mapping[str, str]) -> Annotated:
    """An element that `renames` has is listed under both of its names."""
    return {
        name: frozenset().union(*map(select_rules, words))
        for element in (*inventory.elements.values(), *inventory.sidecars)
        if element.metadata.annotations and (words := element.metadata.directives("ignore"))
        for name in (element.name, renames.get(element.name, element.name))
    }


def sterner(base: Grading, head: Grading, honoured: Annotated) -> Grading:
    """Each rule as the sterner side grades it. Only the `honoured` annotations silence any."""
    grades = {
        rule.id: min(base.severity_of(rule), head.severity_of(rule), key=_STERNEST_FIRST.index)
        for rule in CATALOGUE
    }
    return Grading(
        ignored=frozenset(id for id, severity in grades.items() if severity is None),
        severities={id: severity for id, severity in grades.items() if severity},
        honoured=honoured,
    )


def lowered_grades(base: Grading, head: Grading) -> Iterator[str]:
    """A sentence for each way in which the head's netviz.toml is more lenient."""
    lowered: defaultdict[Severity | None, list[str]] = defaultdict(list)
    for rule in CATALOGUE:
        was, now = base.severity_of(rule), head.severity_of(rule)
        if _STERNEST_FIRST.index(now) > _STERNEST_FIRST.index(was):
            lowered[now].append(rule.id)
    for severity, ids in lowered.items():
        rules = first_few(ids, _MAX_NAMED)
        edit = f"downgrades {rules} to {severity}" if severity else f"silences {rules}"
        yield f"{CONFIG_FILE} {edit}"


def new_annotations(base: Annotated, head: Annotated) -> Iterator[str]:
    """A sentence for each set of rules that the head's annotations newly silence."""
    names: defaultdict[frozenset[str], list[str]] = defaultdict(list)
    for name, ids in head.items():
        if gained := ids - base.get(name, frozenset()):
            names[gained].append(name)
    for ids, elements in names.items():
        rules = first_few(sorted(ids), _MAX_NAMED)
        yield f"netviz/ignore silences {rules} on {first_few(elements, _MAX_NAMED)}"


def lost_assertions(base: Inventory, head: Inventory) -> Iterator[str]:
    """A sentence for each test suite whose assertions the head drops or alters."""
    titles: defaultdict[str, list[str]] = defaultdict(list)
    for suite, _, assertion in dropped_assertions(base, head):
        titles[suite.name].append(title_of(assertion))
    for name, lost in titles.items():
        yield (
            f"the test suite {name} drops or alters {counted(len(lost), 'assertion')}: "
            f"{first_few(lost, _MAX_NAMED)}"
        )
