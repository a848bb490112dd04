"""`--policy base`: the base's settings, plus whatever the head adds."""

from dataclasses import replace

from labproof.formats.plans import PlanFile
from labproof.gate_config import PlanEntry, Project
from labproof_cli.gate import weakening

_OF_BASE = "{} (base)"


def under_base_policy(base: Project, head: Project) -> Project:
    """The inventory and `apply` are the head's, because they are the change."""
    was, now, files = base.config, head.config, dict(head.plans)

    def from_base(path: str) -> str:
        """Both sides may have a plan at one path, so the base's is named apart if it differs."""
        name, file = path, base.plans[path]
        while name in files and not weakening.is_same(files[name].plan, file.plan):
            name = _OF_BASE.format(name)
        files[name] = file
        return name

    restore = now.restore
    if was.restore and (not restore or _is_weaker(files[restore], base.plans[was.restore])):
        restore = from_base(was.restore)
    plans = [entry.model_copy(update={"path": from_base(entry.path)}) for entry in was.plans]
    kept = {(entry.path, entry.lab) for entry in now.plans}
    left = {entry.path: entry.lab for entry in was.plans if (entry.path, entry.lab) not in kept}
    for entry in now.plans:
        is_moved = left.get(entry.path, entry.lab) != entry.lab
        # A twin covers fields, so a change cannot bring its own any more than take one away.
        if not is_moved and (was.twin or entry.lab != "twin"):
            _add(entry, plans, files)
    fuzz = [e for e in was.fuzz if not any(weakening.fuzzes_as_much(o, e) for o in now.fuzz)]
    untested = [
        pattern
        for pattern in dict.fromkeys(was.untested + now.untested)
        if all(weakening.is_within(pattern, side.untested) for side in (was, now))
    ]
    others = was.model_dump(exclude=weakening.OWN_RULES, exclude_defaults=True)
    settings = {key: getattr(was, key) for key in others} | {
        "apply": now.apply or (was.apply and from_base(was.apply)),
        "restore": restore,
        "twin": was.twin,
        "plans": plans,
        "untested": untested,
        "fuzz": now.fuzz + fuzz,
        "timeout": max(was.timeout, now.timeout),
    }
    if base.landscape and not was.landscape:  # The default one is the base's choice too.
        settings["landscape"] = None
    return replace(head, config=now.model_copy(update=settings), plans=files)


def _add(entry: PlanEntry, plans: list[PlanEntry], files: dict[str, PlanFile]) -> None:
    """A plan that is there already is not run twice, but for the changes of both entries."""
    alike = [
        (index, other)
        for index, other in enumerate(plans)
        if weakening.runs_alike(entry, other)
        and weakening.is_same(files[entry.path].plan, files[other.path].plan)
    ]
    if not alike:
        plans.append(entry)
    elif not any(weakening.runs_as_often(other.when, entry.when) for _, other in alike):
        index, other = alike[0]
        when = entry.when and other.when and list(dict.fromkeys(other.when + entry.when))
        plans[index] = other.model_copy(update={"when": when})


def _is_weaker(head: PlanFile, base: PlanFile) -> bool:
    return any(weakening.losses(base.plan, head.plan))
