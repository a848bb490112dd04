"""A surface is a mapping from each public thing's path to its traits. This compares two."""

import json

STEP = " > "
REQUIRED = "required"
READ_BY_USERS = "read by users"
"""Marks a value that programs read, which unlike one that they write may not gain a type."""


def path(*steps):
    return STEP.join(steps)


def breaks(recorded, current):
    """Each way in which a program written against `recorded` could fail on `current`."""
    found = []
    for name, traits in recorded.items():
        if name in current:
            found += [f"{name}: {change}" for change in _changes(set(traits), set(current[name]))]
        elif _parent(name) in current or _parent(name) not in recorded:
            found.append(f"{name}: removed or renamed")
    for name, traits in current.items():
        if name not in recorded and REQUIRED in traits and _parent(name) in recorded:
            found.append(f"{name}: new and required; give it a default")
    return found


def _parent(name):
    return name.rpartition(STEP)[0]


def _changes(old, new):
    lost, gained = old - new - {REQUIRED}, new - old
    for limit in ("type ", "choice "):
        had, has = ({trait for trait in traits if trait.startswith(limit)} for traits in (old, new))
        if has and not had:
            yield f"took anything, and takes only {_listed(has)}"
        elif had and not has and READ_BY_USERS not in old:
            lost -= had
    if lost:
        yield f"lost {_listed(lost)}" + (f"; gained {_listed(gained)}" if gained else "")
    elif READ_BY_USERS in old and (types := {t for t in gained if t.startswith("type ")}):
        yield f"may also be {_listed(types)}"
    if REQUIRED in gained:
        yield "was optional, and is required"


def _listed(traits):
    return ", ".join(sorted(traits))


def dumps(surface):
    """JSON with one thing on each line, so that a difference reads well."""
    lines = (f"{json.dumps(name)}: {json.dumps(sorted(surface[name]))}" for name in sorted(surface))
    return "{\n" + ",\n".join(lines) + "\n}\n"
