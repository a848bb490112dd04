"""LP004: findings that the change puts out of sight instead of fixing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from labproof.formats.plaintext import counted
from labproof_network.inventory import Element, FileTree, Inventory, Place, load
from labproof_network.inventory.trees import CONFIG_FILE, IGNORE_FILE

from ..catalogue import CATALOGUE, select_rules
from ..config import Grading
from ..findings import SEVERITIES, Finding, Problem, Rule
from ..validation import grade
from .change import NetworkChange
from .wording import listed

ProblemsOf = Callable[[Rule], Iterable[Problem]]


class Suppression(NamedTuple):
    """One edit that hides findings. `element` carries the annotation, if that is what it is."""

    place: Place
    message: str
    subject: str
    element: Element | None = None


def regraded(base: Grading, head: Grading, problems_of: ProblemsOf) -> Iterator[Suppression]:
    """Rules that netviz.toml now switches off or grades lower."""
    lowered: defaultdict[str, list[Finding]] = defaultdict(list)
    for rule in CATALOGUE:
        was, now = base.severity_of(rule), head.severity_of(rule)
        if was is None or (now and SEVERITIES.index(now) <= SEVERITIES.index(was)):
            continue
        edit = f"downgrades {rule.id} from {was} to {now}" if now else f"silences {rule.id}"
        if now and base.severities.get(rule.id) == head.severities.get(rule.id):
            edit = "is no longer strict"
        lowered[edit].extend(grade(rule, problems_of(rule), base))
    for edit, hidden in lowered.items():
        if hidden:
            effect = "hides" if edit.startswith("silences") else "plays down"
            message = f"{CONFIG_FILE} {edit}, which {effect} {_summary(hidden)}"
            yield Suppression(Place(CONFIG_FILE), message, edit)


def annotated(
    change: NetworkChange, grading: Grading, problems_of: ProblemsOf
) -> Iterator[Suppression]:
    """Rules that `netviz/ignore` annotations newly silence."""
    before = ignored_before(change)
    gained = {
        element: ids
        for element in (*change.head.elements.values(), *change.head.sidecars)
        if element.metadata.annotations and (ids := _ignored(element) - before.get(element, set()))
    }
    hidden: defaultdict[Element, list[tuple[str, str]]] = defaultdict(list)
    named = set().union(*gained.values())
    for rule in CATALOGUE:
        if rule.id not in named or grading.severity_of(rule) is None:
            continue
        for problem in problems_of(rule):
            involved = (problem.element, *problem.others)
            culprit = next((each for each in involved if rule.id in gained.get(each, ())), None)
            if culprit and not any(rule.id in before.get(each, ()) for each in involved):
                hidden[culprit].append((rule.id, problem.message))
    for element, found in hidden.items():
        rules = listed(sorted({rule for rule, _ in found}))
        message = (
            f"the netviz/ignore annotation of {change.name(element)} now silences {rules}, "
            f"which hides {_tally(found)}"
        )
        yield Suppression(element.place("metadata", "annotations"), message, rules, element)


def ignored_before(change: NetworkChange) -> dict[Element, set[str]]:
    """For the head's elements, the rules that their annotations silenced in the base."""
    ignored = {
        successor: _ignored(element)
        for element in change.base.elements.values()
        if element.metadata.annotations and (successor := change.element_after(element))
    }
    sidecars = {(each.kind, each.metadata.name): each for each in change.base.sidecars}
    for sidecar in change.head.sidecars:
        if old := sidecars.get((sidecar.kind, sidecar.metadata.name)):
            ignored[sidecar] = _ignored(old)
    return ignored


def hidden_files(
    change: NetworkChange, findings_of: Callable[[Inventory], Iterable[Finding]]
) -> Iterator[Suppression]:
    """Files that are still in the tree and no longer loaded, or that arrive under a new pattern."""
    base, head = change.base, change.head
    moved = _moved_out_of_sight(change)
    if not moved and set(head.ignored) <= set(base.ignored):
        return
    restored = load(_in_plain_sight(base.tree, head.tree, moved))
    files = {moved.get(path, path) for path in set(restored.files) - set(head.files)}
    if not files:
        return
    shown = {finding.identity for finding in findings_of(head)}
    hidden = [finding for finding in findings_of(restored) if finding.identity not in shown]
    if hidden:
        names = sorted(files)
        how = "moving or renaming hides" if moved else f"{IGNORE_FILE} now excludes"
        message = (
            f"{how} {counted(len(names), 'file')} ({listed(names)}), and so {_summary(hidden)}"
        )
        edited = (p for p in _ignore_files(head.tree) if head.tree.ids[p] != base.tree.ids.get(p))
        yield Suppression(Place(next(edited, names[0])), message, names[0])


def _moved_out_of_sight(change: NetworkChange) -> dict[str, str]:
    """Old path to new, for each loaded file whose content now lies where nothing is loaded."""
    base, head = change.base.tree.ids, change.head.tree.ids
    gone = {base[path]: path for path in change.base.files if path not in head}
    if not gone:
        return {}
    loaded = set(change.head.files)
    for path in loaded:
        gone.pop(head[path], None)
    everything = {**head, **change.head.tree.skipped()} if gone else {}
    arrived = sorted(path for path in everything.keys() - loaded if path not in base)
    return {gone[everything[path]]: path for path in arrived if everything[path] in gone}


def _in_plain_sight(base: FileTree, head: FileTree, moved: Mapping[str, str]) -> FileTree:
    """The head's files under the base's ignore patterns, with those that moved put back."""
    from_base = {*_ignore_files(base), *moved}
    dropped = {*_ignore_files(head), *moved.values()}
    ids = {path: content for path, content in head.ids.items() if path not in dropped}

    def read(paths: Sequence[str]) -> list[bytes]:
        contents: dict[str, bytes] = {}
        for tree, is_base in ((base, True), (head, False)):
            if wanted := [path for path in paths if (path in from_base) == is_base]:
                contents.update(zip(wanted, tree.read(wanted), strict=True))
        return [contents[path] for path in paths]

    return head._replace(ids=ids | {path: base.ids[path] for path in from_base}, read=read)


def _ignore_files(tree: FileTree) -> list[str]:
    return [path for path in tree.ids if path.rpartition("/")[2] == IGNORE_FILE]


def _ignored(element: Element) -> set[str]:
    return {rule for name in element.metadata.directives("ignore") for rule in select_rules(name)}


def _summary(findings: list[Finding]) -> str:
    worst_first = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return _tally([(finding.rule, finding.message) for finding in worst_first])


def _tally(found: list[tuple[str, str]]) -> str:
    rules = listed([f"{count} {rule}" for rule, count in Counter(r for r, _ in found).items()])
    lead = "" if len(found) == 1 else ", among them"
    return f"{counted(len(found), 'finding')} ({rules}){lead}: {found[0][1]}"
