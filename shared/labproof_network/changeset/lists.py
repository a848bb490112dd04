"""Finds each entry of a list again on the other side of a change."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

Entry = dict[str, Any]

_canonical = msgspec.json.Encoder(order="sorted").encode


class Keying(NamedTuple):
    """How the entries of one kind of list are told apart."""

    keys: tuple[str, ...]
    number: str | None = None
    """The key that only says where an entry stands, such as a rule's priority."""
    is_ordered: bool = False


_NAMED = Keying(("name",))
_BY_PRIORITY = Keying(("priority", "family", "name"), "priority", is_ordered=True)
# By the key that holds the list. An entry that is plain text stands for the first of `keys`.
KEYINGS = {
    **dict.fromkeys(("rules", "routing_policy"), _BY_PRIORITY),
    **dict.fromkeys(("zones", "vrfs", "route_tables", "netns", "interfaces"), _NAMED),
    **dict.fromkeys(("access_lists", "prefix_lists", "community_lists"), _NAMED),
    **dict.fromkeys(("as_path_lists", "route_maps"), _NAMED),
    **dict.fromkeys(("networks", "aggregates"), Keying(("prefix",))),
    "nat": Keying(("name",), is_ordered=True),
    "entries": Keying(("seq",), "seq", is_ordered=True),
    "neighbors": Keying(("address", "interface")),
    "routes": Keying(("prefix", "vrf", "table")),
    "redistribute": Keying(("source", "family")),
    "services": Keying(("port", "protocol", "address")),
    "virtual_addresses": Keying(("ip",)),
    "vlans": Keying(("id",)),
    "bss": Keying(("ssid",)),
    "inputs": Keying(("pdu", "outlet")),
}


def in_effective_order(entries: Sequence[Entry], keying: Keying) -> list[Entry]:
    """Rules apply by priority, however they are listed."""
    if keying.number == "priority":
        return sorted(entries, key=lambda entry: entry["priority"])
    return list(entries)


def pair_entries(old: Sequence[Entry], new: Sequence[Entry], keying: Keying) -> dict[int, int]:
    """For each index of `new` that continues an entry of `old`, the index of that one."""

    def content(entry: Entry) -> Hashable:
        return _canonical({key: value for key, value in entry.items() if key != keying.number})

    def identity(entry: Entry) -> Hashable:
        return tuple((key, entry[key]) for key in keying.keys if key in entry)

    if keying.number and list(map(content, old)) == list(map(content, new)):
        return {index: index for index in range(len(new))}
    evidence: list[Callable[[Entry], Hashable]] = [_canonical]
    evidence += [content, lambda entry: entry.get("name")] if keying.number else []
    pairs: dict[int, int] = {}
    olds, news = list(range(len(old))), list(range(len(new)))
    for key_of in (*evidence, identity):
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index in olds:
            waiting[key_of(old[index])].append(index)
        for index in news:
            if (key := key_of(new[index])) and (same := waiting.get(key)):
                # A number that another rule has taken over says nothing about either.
                is_reused = key_of is identity and keying.number
                if not is_reused or _differences(old[same[0]], new[index]) <= 2:
                    pairs[index] = same.popleft()
        taken = set(pairs.values())
        olds, news = [i for i in olds if i not in taken], [i for i in news if i not in pairs]
    if len(olds) == len(news) == 1:
        was, now = old[olds[0]], new[news[0]]
        if _differences(was, now, but=keying.number) == 1 and len(now) > 2:
            pairs[news[0]] = olds[0]
    return dict(sorted(pairs.items()))


def _differences(old: Entry, new: Entry, but: str | None = None) -> int:
    return sum(old.get(key) != new.get(key) for key in old | new if key != but)


def moved(pairs: dict[int, int], untouched: Callable[[int], bool]) -> set[int]:
    """The fewest indexes of `new` without which the other entries keep their order.

    An entry that is `untouched` kept its number, so it is the others that moved around it.
    """
    fixed = [(new, old) for new, old in pairs.items() if untouched(new)]
    anchors = [fixed[at] for at in _longest_rising([old for _, old in fixed])]
    anchored_new, anchored_old = [new for new, _ in anchors], [old for _, old in anchors]
    candidates = [
        (new, old)
        for new, old in pairs.items()
        if bisect_left(anchored_new, new) == bisect_left(anchored_old, old)
    ]
    kept = {candidates[at][0] for at in _longest_rising([old for _, old in candidates])}
    return pairs.keys() - kept


def _longest_rising(values: Sequence[int]) -> list[int]:
    """The positions of a longest rising subsequence, by patience sorting."""
    tails: list[int] = []
    previous: list[int | None] = []
    for position, value in enumerate(values):
        length = bisect_left(tails, value, key=values.__getitem__)
        previous.append(tails[length - 1] if length else None)
        tails[length : length + 1] = [position]

    def backwards(position: int | None) -> Iterator[int]:
        while position is not None:
            yield position
            position = previous[position]

    return list(backwards(tails[-1] if tails else None))[::-1]
