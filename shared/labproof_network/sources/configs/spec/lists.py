"""Access lists, route maps and their kin, and what a name that is not defined stands for."""

from collections.abc import Iterator
from typing import Any

from ...drafts import Stated, Text
from ..settings import Settings

LIST_KINDS = ("access_lists", "prefix_lists", "community_lists", "as_path_lists", "route_maps")
# The keys of a spec that name one list, with its kind.
_REFERENCES = {
    "route_map": "route_maps",
    "delete_communities": "community_lists",
    **{f"{kind[:-1]}_{way}": kind for kind in LIST_KINDS for way in ("in", "out")},
}


def add_lists(settings: Settings, spec: Stated) -> None:
    lists = {
        kind: {name: _in_order(named) for name, named in settings.lists[kind].items()}
        for kind in LIST_KINDS
    }
    for kind, name, line in list(references([spec, [*lists["route_maps"].values()]])):
        is_defined = name in settings.lists[kind]
        permits = kind in settings.dialect.undefined_permits
        named = lists[kind].setdefault(name, Stated(line, name=name, entries=[]))
        if permits and not named["entries"]:
            named["entries"] = [_permit_all(kind, name)]
        if not is_defined:
            effect = "permit everything" if permits else "deny everything"
            settings.doubt(line, f"{name} is not defined, and is taken to {effect}")
    for kind in LIST_KINDS:
        spec[kind] = list(lists[kind].values())


def references(value: Any) -> Iterator[tuple[str, str, int | None]]:
    """The kind, the name and the line of each list that something in `value` names."""
    if isinstance(value, list):
        for each in value:
            yield from references(each)
    elif isinstance(value, Stated):
        for key, entry in value.items():
            if key in _REFERENCES:
                yield _REFERENCES[key], entry, value.line_of(key)
            elif key in LIST_KINDS and entry and isinstance(entry[0], Text):
                yield from ((key, name, name.line) for name in entry)
            else:
                yield from references(entry)


def _in_order(named: Stated) -> Stated:
    entries = [entry for _, entry in sorted(named["entries"].items())]
    return Stated(named.line, name=named["name"], entries=entries)


def _permit_all(kind: str, name: str) -> dict[str, Any]:
    if kind != "prefix_lists":
        return {"action": "permit"}
    prefix, longest = ("::/0", 128) if name.startswith("ipv6:") else ("0.0.0.0/0", 32)
    return {"action": "permit", "prefix": prefix, "le": longest}
