"""How a change weakens labproof.yaml and its plans, each way as a sentence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from labproof.formats.plaintext import counted, first_few
from labproof.formats.plan import Plan
from labproof.gate_config import Config, FuzzEntry, PlanEntry, Project

OWN_RULES = {"inventory", "apply", "restore", "plans", "untested", "fuzz", "timeout", "twin"}
"""The settings that are compared one by one. Of any other, the base's value is the sterner."""

_WORDING = {"name", "description", "variables", "id", "line"}
_MAX_NAMED = 5


def weakenings(base: Project, head: Project) -> Iterator[str]:
    was, now = base.config, head.config
    if added := [pattern for pattern in now.untested if not is_within(pattern, was.untested)]:
        yield f"untested gains {first_few(added, _MAX_NAMED)}"
    if was.twin and not now.twin:
        yield "the twin is turned off"
    if now.twin and not was.twin:
        yield "the twin is turned on, and covers changes that needed a test on the Landscape"
    for entry in was.plans:
        yield from _of_plan(entry, base, head)
    for key in ("apply", "restore"):
        if (old := getattr(was, key)) and not getattr(now, key):
            yield f"{key} is dropped ({old})"
        elif old:
            new = getattr(now, key)
            # An apply says how to make each change, so it is expected to differ.
            find = _lost_assertions if key == "apply" else losses
            yield from (
                f"{new} {loss}" for loss in find(base.plans[old].plan, head.plans[new].plan)
            )
    for campaign in was.fuzz:
        if not any(fuzzes_as_much(other, campaign) for other in now.fuzz):
            is_kept = any(other.target == campaign.target for other in now.fuzz)
            edit = "is cut down or altered" if is_kept else "is dropped"
            yield f"the campaign on {campaign.target} {edit}"
    yield from (f"{key} is changed" for key in _other_settings(was, now))


def is_within(pattern: str, others: Sequence[str]) -> bool:
    """Whether one of `others` is sure to match all that the pattern does."""
    return pattern in others or any(
        ("=" in other) == ("=" in pattern) and fnmatchcase(pattern, other)
        for other in others
        if "?" not in other and "[" not in other + pattern
    )


def runs_as_often(when: Sequence[str] | None, other: Sequence[str] | None) -> bool:
    return when is None or (other is not None and all(is_within(each, when) for each in other))


def fuzzes_as_much(entry: FuzzEntry, other: FuzzEntry) -> bool:
    limits = ((entry.seconds, other.seconds), (entry.episodes, other.episodes))
    free = {"when", "seconds", "episodes", "fail_fast"}
    return (
        runs_as_often(entry.when, other.when)
        and all(own is None or (theirs is not None and own >= theirs) for own, theirs in limits)
        and entry.model_dump(exclude=free) == other.model_dump(exclude=free)
    )


def runs_alike(entry: PlanEntry, other: PlanEntry) -> bool:
    """Whether two entries differ at most in which plan they run, and for which changes."""
    return entry.model_dump(exclude={"path", "when"}) == other.model_dump(exclude={"path", "when"})


def is_same(plan: Plan, other: Plan) -> bool:
    """Whether two plans differ only in wording and layout."""
    return len(plan.steps) == len(other.steps) and not any(
        (*losses(plan, other), *losses(other, plan))
    )


def losses(base: Plan, head: Plan) -> Iterator[str]:
    """What the base's plan does and the head's does not, each to follow the plan's name."""
    yield from _lost_assertions(base, head)
    kept, at, lost = list(_steps(head)), 0, []
    for step, meaning in zip(base.steps, _steps(base), strict=True):
        found = (n for n in range(at, len(kept)) if _does_as_much(kept[n], meaning))
        if (place := next(found, None)) is None:
            lost.append(step.id)
        else:
            at = place + 1
    if lost:
        yield f"drops or alters {first_few(lost, _MAX_NAMED)}"
    rest = _WORDING | {"steps", "assertions", "optional"}
    now = head.model_dump(exclude=rest)
    for key, value in base.model_dump(exclude=rest, exclude_defaults=True).items():
        if not keeps(now[key], value):
            yield f"changes {key}"


def keeps(now: Any, was: Any) -> bool:
    """Whether plain data has only gained keys and items."""
    if isinstance(was, dict) and isinstance(now, dict):
        return all(key in now and keeps(now[key], value) for key, value in was.items())
    if isinstance(was, list) and isinstance(now, list):
        return all(item in now or any(keeps(each, item) for each in now) for item in was)
    return bool(now == was)


def _of_plan(entry: PlanEntry, base: Project, head: Project) -> Iterator[str]:
    plan = base.plans[entry.path].plan
    heirs = [
        other
        for other in head.config.plans
        if other.path == entry.path or is_same(plan, head.plans[other.path].plan)
    ]
    faults = [list(_of_heir(heir, entry, plan, head.plans[heir.path].plan)) for heir in heirs]
    yield from min(faults, key=len, default=[f"the plan {entry.path} is dropped"])


def _of_heir(heir: PlanEntry, entry: PlanEntry, was: Plan, now: Plan) -> Iterator[str]:
    if not runs_as_often(heir.when, entry.when):
        yield f"{heir.path} runs only when {first_few(heir.when or (), _MAX_NAMED)}"
    if heir.lab != entry.lab:
        yield f"{heir.path} moves from the {entry.lab} to the {heir.lab}"
    elif not runs_alike(heir, entry):
        yield f"{heir.path} runs with other settings"
    yield from (f"{heir.path} {loss}" for loss in losses(was, now))


def _lost_assertions(base: Plan, head: Plan) -> Iterator[str]:
    was, now = (Counter(each.text for each in plan.assertions) for plan in (base, head))
    if lost := list((was - now).elements()):
        yield f"loses {counted(len(lost), 'assertion')}: {first_few(lost, _MAX_NAMED)}"


def _steps(plan: Plan) -> Iterator[dict[str, Any]]:
    """What each step does and must show, without the numbers that a new step would shift."""
    asserted: dict[str, list[object]] = {step.id: [] for step in plan.steps}
    for each in plan.assertions:
        item = each.item.removeprefix(each.step.lower())
        asserted[each.step].append((item, each.model_dump(exclude={"id", "step", "item", "text"})))
    for step in plan.steps:
        own = step.id.lower()
        yield {
            "does": step.model_dump(exclude=_WORDING | {"evidence", "timeout"})
            | {"at": step.phase},
            "shows": [(e.id.removeprefix(own), e.type, e.action) for e in step.evidence]
            + asserted[step.id]
            + ["required"] * (step.id not in plan.optional),
        }


def _does_as_much(step: dict[str, Any], other: dict[str, Any]) -> bool:
    return step["does"] == other["does"] and all(each in step["shows"] for each in other["shows"])


def _other_settings(was: Config, now: Config) -> Iterator[str]:
    old = was.model_dump(exclude=OWN_RULES | {"title"}, exclude_defaults=True)
    return (key for key, value in old.items() if now.model_dump()[key] != value)
